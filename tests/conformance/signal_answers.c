/* An answer worked out by hand for every element-wise operation and reduction, so that reference,
 * which judges the other backends, is itself judged. */
#include "signal_case.h"

#include <math.h>

#define MAX_SCALARS 6
#define AWAY EPI_ROUND_AWAY
#define EVEN EPI_ROUND_EVEN
#define ZERO EPI_ROUND_ZERO
#define ANSWER(op_, type_, count_, ...)                                                            \
    {                                                                                              \
        .op = EPI_OP_##op_, .type = EPI_##type_, .count = (count_), .in = __VA_ARGS__              \
    }

typedef struct answer {
    epi_op op;
    epi_type type;
    int count; /* elements in each input */
    double in[EPI_MAX_OPERANDS][MAX_SCALARS];
    double out[MAX_SCALARS];
    int32_t scale;
    epi_rounding rounding;
    epi_type to; /* of a conversion */
} answer;

static const answer answers[] = {
    ANSWER(ADD, U8, 3, {{200, 1, 2}, {100, 2, 3}}, {255, 3, 5}),
    ANSWER(ADD, I16, 3, {{32767, -1, 2}, {32767, -2, 3}}, {32767, -2, 2}, 1, EVEN),
    ANSWER(ADD, F64, 2, {{1, 1}, {0x1p-53, 0x1.0000000000001p-53}}, {1, 0x1.0000000000001p0}),
    ANSWER(SUB, U16, 2, {{3, 5}, {5, 3}}, {0, 8}, -2),
    ANSWER(MUL, U32, 2, {{4294967295., 3}, {4294967295., 3}}, {4294967294., 0}, 32),
    ANSWER(MUL, CI32, 1, {{-0x1p31, -0x1p31}, {-0x1p31, -0x1p31}}, {0, 0x1p30}, 33),
    ANSWER(MUL, CF32, 1, {{1, 2}, {3, 4}}, {-5, 10}),
    ANSWER(DIV, I16, 6, {{7, -7, 5, -5, 0, -32768}, {2, 2, 0, 0, 0, -1}},
           {4, -4, 32767, -32768, 0, 32767}),
    ANSWER(DIV, I8, 3, {{5, 7, -5}, {2, 2, 2}}, {2, 4, -2}, 0, EVEN),
    ANSWER(DIV, U32, 2, {{1, 2}, {4294967295., 3}}, {1, 2863311530.}, -32, ZERO),
    ANSWER(DIV, CI16, 2, {{-5, 10, 3, -3}, {3, 4, 0, 0}}, {1, 2, 32767, -32768}),
    ANSWER(DIV, F32, 3, {{1, -1, 0}, {4, 0, 0}}, {0.25, -INFINITY, NAN}),
    ANSWER(DIV, CF32, 1, {{-0x5p100, 0xap100}, {0x3p100, 0x4p100}}, {1, 2}),
    ANSWER(ADD_PRODUCT, I16, 2, {{300, 3}, {300, 3}, {-30000, 2}}, {30000, 6}, 1),
    ANSWER(ADD_PRODUCT, CF32, 1, {{1, 2}, {3, 4}, {1, 1}}, {-4, 11}),
    ANSWER(MIN, F32, 3, {{1, NAN, 2}, {-1, 0, NAN}}, {-1, NAN, NAN}),
    ANSWER(MAX, U32, 2, {{4e9, 1}, {1, 2}}, {4e9, 2}),
    ANSWER(ABS, I8, 3, {{-128, -5, 5}}, {127, 5, 5}),
    ANSWER(NEG, CI16, 1, {{-32768, 5}}, {32767, -5}),
    ANSWER(SQRT, I16, 5, {{-4, 9, 25, 8, 1}}, {0, 2, 3, 1, 1}, 1),
    ANSWER(SQRT, I16, 3, {{9, 25, 1}}, {2, 2, 0}, 1, EVEN),
    ANSWER(SQRT, U32, 2, {{2, 4294967295.}}, {92681, 4294967295.}, -16, ZERO),
    ANSWER(SQRT, CF32, 3, {{-5, 12, -4, 0, -4, -0.0}}, {2, 3, 0, 2, 0, -2}),
    ANSWER(FLIP, CI16, 1, {{1, 2}}, {2, 1}),
    ANSWER(FLIP_CONJ, CI16, 2, {{1, 2, -32768, 3}}, {2, -1, 3, 32767}),
    ANSWER(CONJ, CI32, 1, {{1, -0x1p31}}, {1, 0x1p31 - 1}),
    ANSWER(MUL_I, CF32, 1, {{1, 2}}, {-2, 1}),
    ANSWER(MUL_CONJ, CI16, 1, {{1, 2}, {3, 4}}, {11, 2}),
    ANSWER(MUL_CONJ, CF32, 1, {{1, 2}, {3, 4}}, {11, 2}),
    ANSWER(REAL, CF32, 1, {{1, 2}}, {1}),
    ANSWER(IMAG, CI16, 1, {{1, 2}}, {2}),
    ANSWER(COMPOSE, I32, 1, {{1}, {2}}, {1, 2}),
    ANSWER(MAGNITUDE, CI16, 2, {{3, -4, -32768, -32768}}, {3, 23170}, 1),
    ANSWER(MAGNITUDE, CF32, 2, {{0x3p100, 0x4p100, 0x3p-100, 0x4p-100}}, {0x5p100, 0x5p-100}),
    ANSWER(POWER, CI16, 2, {{3, -4, -32768, -32768}}, {0, 16384}, 17),
    ANSWER(POWER, CF32, 1, {{3, -4}}, {25}),
    ANSWER(PHASE, CF32, 2, {{0, 2, -1, 0}}, {M_PI_2, M_PI}),
    ANSWER(FROM_POLAR, F32, 1, {{2}, {1}}, {1.0806046117362795, 1.682941969615793}),
    ANSWER(EXPJ, F64, 1, {{1}}, {0.5403023058681398, 0.8414709848078965}),
    ANSWER(EXP, F64, 3, {{1, -INFINITY, 1000}}, {M_E, 0, INFINITY}),
    ANSWER(LOG, F32, 3, {{2, 0, -1}}, {M_LN2, -INFINITY, NAN}),
    ANSWER(LOG10, F32, 1, {{1000}}, {3}),
    ANSWER(POW, F32, 3, {{2, -2, NAN}, {10, 3, 0}}, {1024, -8, 1}),
    ANSWER(CBRT, F32, 1, {{-27}}, {-3}),
    ANSWER(SIN, F64, 2, {{1, 1e22}}, {0.8414709848078965, -0.8522008497671888}),
    ANSWER(COS, F32, 1, {{1}}, {0.5403023058681398}),
    ANSWER(ATAN2, F32, 2, {{1, -1}, {0, -1}}, {M_PI_2, -3 * M_PI_4}),
    ANSWER(FLOOR, F32, 2, {{1.5, -1.5}}, {1, -2}),
    ANSWER(CEIL, F32, 2, {{1.5, -1.5}}, {2, -1}),
    ANSWER(TRUNC, F32, 2, {{1.5, -1.5}}, {1, -1}),
    ANSWER(ROUND, F32, 3, {{0.5, 1.5, -2.5}}, {1, 2, -3}),
    ANSWER(ROUND, F32, 3, {{0.5, 1.5, -2.5}}, {0, 2, -2}, 0, EVEN),
    ANSWER(DECIBELS, F32, 2, {{100, 0}}, {20, -INFINITY}),
    ANSWER(AND, I8, 2, {{12, -1}, {10, -128}}, {8, -128}),
    ANSWER(OR, U8, 1, {{12}, {10}}, {14}),
    ANSWER(XOR, U16, 1, {{12}, {10}}, {6}),
    ANSWER(NOT, U16, 1, {{1}}, {65534}),
    ANSWER(SHIFT_LEFT, I8, 4, {{65, 1, 1, 3}, {1, 8, -1, 2}}, {-126, 0, 0, 12}),
    ANSWER(SHIFT_RIGHT, I32, 3, {{-5, -5, 5}, {1, 32, 32}}, {-3, -1, 0}),
    ANSWER(CONVERT, F32, 6, {{0.5, -1.5, NAN, INFINITY, -1e9, 2.4}}, {1, -2, 0, 32767, -32768, 2},
           0, AWAY, EPI_I16),
    ANSWER(CONVERT, I16, 2, {{-32768, 1}}, {-1, 0x1p-15}, 15, AWAY, EPI_F32),
    ANSWER(CONVERT, U8, 1, {{200}}, {100, 0}, 1, AWAY, EPI_CI8),
    ANSWER(CONVERT, F64, 3, {{1 + 0x1p-11, 1 + 0x1p-11 + 0x1p-40, 65520}},
           {1, 1 + 0x1p-10, INFINITY}, 0, AWAY, EPI_F16),
    ANSWER(CONVERT, F32, 2, {{1 + 0x1p-8, 1 + 0x3p-8}}, {1, 1 + 0x1p-6}, 0, AWAY, EPI_BF16),
    ANSWER(THRESHOLD_BELOW, F32, 3, {{1, 2, NAN}, {2, 2, 2}, {9, 9, 9}}, {9, 2, NAN}),
    ANSWER(THRESHOLD_ABOVE, U8, 2, {{3, 2}, {2, 2}, {9, 9}}, {9, 2}),
    ANSWER(CLAMP, I16, 3, {{-5, 1, 5}, {-2, -2, -2}, {3, 3, 3}}, {-2, 1, 3}),
    ANSWER(SUM, U32, 3, {{4e9, 4e9, 1}}, {8000000001}),
    ANSWER(SUM, CI16, 2, {{32767, -1, 32767, -2}}, {65534, -3}),
    ANSWER(MEAN, U8, 4, {{1, 2, 3, 5}}, {2.75}),
    ANSWER(STDDEV, F32, 3, {{1e6 - 3, 1e6, 1e6 + 3}}, {3}),
    ANSWER(STDDEV, F32, 1, {{5}}, {NAN}),
    ANSWER(REDUCE_MIN, F32, 3, {{1, NAN, -1}}, {NAN}),
    ANSWER(REDUCE_MAX, I8, 3, {{-5, -2, -9}}, {-2}),
    ANSWER(ARGMIN, I16, 4, {{3, 1, 2, 1}}, {1}),
    ANSWER(ARGMAX, F32, 4, {{3, INFINITY, NAN, NAN}}, {2}),
    ANSWER(NORM_L1, I8, 2, {{-128, 3}}, {131}),
    ANSWER(NORM_L2, CI16, 2, {{1, 2, -2, 4}}, {5}),
    ANSWER(NORM_MAX, CF32, 2, {{3, 4, -4.5, 0}}, {5}),
    ANSWER(NORM_DIFF_L1, U8, 2, {{1, 255}, {3, 0}}, {257}),
    ANSWER(NORM_DIFF_L2, F32, 2, {{4, 1}, {1, 5}}, {5}),
    ANSWER(NORM_DIFF_MAX, I32, 2, {{-0x1p31, 0}, {0x1p31 - 1, 5}}, {0x1p32 - 1}),
    ANSWER(DOT, U16, 2, {{65535, 65535}, {65535, 65535}}, {8589672450}),
    ANSWER(DOT, CF32, 2, {{1, 2, 0, 1}, {3, 4, 0, 1}}, {-6, 10}),
    ANSWER(DOT_CONJ, CI16, 2, {{1, 2, 0, 1}, {3, 4, 0, 1}}, {12, 2}),
    ANSWER(COUNT_IN_RANGE, F32, 4, {{1, 2, NAN, 3}, {1, 1, 1, 1}, {2, 2, 2, 2}}, {2}),
    ANSWER(ZERO_CROSSINGS, F32, 6, {{1, 0, -1, -0.0, 2, -3}}, {3}),
    ANSWER(CUMSUM, I8, 3, {{127, 127, -1}}, {127, 254, 253}),
    ANSWER(ABS_DIFF, I8, 3, {{-128, 127, 5}, {127, -128, 7}}, {255, 255, 2}),
    ANSWER(ABS_DIFF, I32, 2, {{-0x1p31, 3}, {0x1p31 - 1, 3}}, {0x1p32 - 1, 0}),
    ANSWER(LESS, F32, 4, {{1, 2, NAN, -0.0}, {2, 2, 1, 0}}, {1, 0, 0, 0}),
    ANSWER(LESS_EQUAL, U32, 3, {{0x1p32 - 1, 2, 1}, {1, 2, 0x1p31}}, {0, 1, 1}),
    ANSWER(GREATER, I16, 3, {{-1, 2, 3}, {1, 2, -3}}, {0, 0, 1}),
    ANSWER(GREATER_EQUAL, F64, 3, {{2, NAN, INFINITY}, {2, NAN, 1}}, {1, 0, 1}),
    ANSWER(EQUAL, F32, 3, {{0, NAN, 1}, {-0.0, NAN, 2}}, {1, 0, 0}),
    ANSWER(NOT_EQUAL, F32, 3, {{0, NAN, 1}, {-0.0, NAN, 2}}, {0, 1, 1}),
    ANSWER(SELECT, F32, 3, {{0, NAN, -2}, {NAN, 2, 3}, {4, 5, NAN}}, {4, 2, 3}),
    ANSWER(SELECT, CI16, 2, {{0, 1, 1, 0}, {1, 2, 3, 4}, {5, 6, 7, 8}}, {5, 6, 3, 4}),
};

static void check_answer(const answer *known)
{
    const epi_op_info info = op_info(known->op);
    const epi_type to = known->to ? known->to : epi_op_result_type(known->op, known->type);
    const int results = info.kind == EPI_OP_KIND_REDUCTION ? 1 : known->count;
    double in[EPI_MAX_OPERANDS][MAX_SCALARS], out[MAX_SCALARS];
    epi_view views[EPI_MAX_OPERANDS];
    for (int k = 0; k < info.input_count; k++) {
        for (int i = 0; i < known->count * parts_of(known->type); i++)
            set_scalar(known->type, in[k], i, known->in[k][i]);
        views[k] = *EPI_ARRAY(known->type, in[k], known->count);
    }
    EXPECT_OK(epi_apply(test_queue(), known->op, (const epi_view *[]){views, views + 1, views + 2},
                        info.input_count, EPI_ARRAY(to, out, results),
                        EPI_OP_OPTIONS(.scale = known->scale, .rounding = known->rounding)));

    const bool is_exact =
        !epi_type_is_float(to) || known->op == EPI_OP_ADD || known->op == EPI_OP_CONVERT;
    const double relative = is_exact ? 0 : epi_type_scalar(to) == EPI_F32 ? 0x4p-23 : 0x4p-52;
    for (int i = 0; i < results * parts_of(to); i++) {
        const double actual = (double)scalar_at(to, out, i), expected = known->out[i];
        const bool is_near =
            isfinite(expected) && fabs(actual - expected) <= relative * fabs(expected);
        EXPECT(actual == expected || is_near || (isnan(actual) && isnan(expected)),
               "%s of %s has %.17g at %d, and not %.17g", info.name, epi_type_name(known->type),
               actual, i, expected);
    }
}

/* Each is a kernel of its own, so a GPU's quick suite takes one in twelve. */
TEST(operations_give_the_answers_worked_by_hand)
{
    const int step = compiles_kernels() && !is_full_run() ? 12 : 1;
    for (int k = 0; k < COUNT_OF(answers); k += step)
        if (device_takes(answers[k].op, answers[k].type)) check_answer(&answers[k]);
}

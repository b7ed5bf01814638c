/* The table of signal operations, and the public queries of it. */
#include "graph/operations.h"

#include <string.h>

#define BIT(type) (1u << EPI_##type)
#define SIGNED (BIT(I8) | BIT(I16) | BIT(I32))
#define INTEGERS (SIGNED | BIT(U8) | BIT(U16) | BIT(U32))
#define FLOATS (BIT(F32) | BIT(F64))
#define REALS (INTEGERS | FLOATS)
#define COMPLEX_FLOATS (BIT(CF32) | BIT(CF64))
#define COMPLEXES (COMPLEX_FLOATS | BIT(CI16) | BIT(CI32))
#define PARTS (COMPLEXES >> EPI_COMPLEX_BIT)
#define NUMBERS (REALS | COMPLEXES)
#define STORED                                                                                     \
    (NUMBERS | BIT(I64) | BIT(F16) | BIT(BF16) | BIT(CU8) | BIT(CI8) | BIT(CI64) | BIT(CF16) |     \
     BIT(CBF16))

#define MAP EPI_OP_KIND_ELEMENTWISE
#define MAKE EPI_OP_KIND_GENERATOR
#define MOVE EPI_OP_KIND_MOVEMENT
#define REDUCE EPI_OP_KIND_REDUCTION
#define SCAN EPI_OP_KIND_SCAN
#define SCALED true

#define ROW(op, name_, inputs, formula_, kind_, ...)                                               \
    [EPI_OP_##op] = {.name = (name_),                                                              \
                     .input_name = {UNWRAP inputs},                                                \
                     .formula = (formula_),                                                        \
                     .kind = (kind_),                                                              \
                     .types = __VA_ARGS__}
#define UNWRAP(...) __VA_ARGS__

static const op_row table[] = {
    ROW(SQR, "sqr", ("in"), "in * in", MAP, NUMBERS, RESULT_SAME, SCALED),
    ROW(ADD, "add", ("a", "b"), "a + b", MAP, NUMBERS, RESULT_SAME, SCALED),
    ROW(SUB, "sub", ("a", "b"), "a - b", MAP, NUMBERS, RESULT_SAME, SCALED),
    ROW(MUL, "mul", ("a", "b"), "a * b", MAP, NUMBERS, RESULT_SAME, SCALED),
    ROW(DIV, "div", ("a", "b"), "a / b", MAP, NUMBERS & ~BIT(CI32), RESULT_SAME, SCALED),
    ROW(ADD_PRODUCT, "add_product", ("a", "b", "c"), "a * b + c", MAP, NUMBERS, RESULT_SAME,
        SCALED),
    ROW(MIN, "min", ("a", "b"), "the lesser", MAP, REALS),
    ROW(MAX, "max", ("a", "b"), "the greater", MAP, REALS),
    ROW(ABS, "abs", ("in"), "abs(in)", MAP, SIGNED | FLOATS),
    ROW(NEG, "neg", ("in"), "-in", MAP, SIGNED | FLOATS | COMPLEXES),
    ROW(SQRT, "sqrt", ("in"), "sqrt(in)", MAP, REALS | COMPLEX_FLOATS, RESULT_SAME, SCALED),

    ROW(FLIP, "flip", ("in"), "a + bi to b + ai", MAP, COMPLEXES),
    ROW(FLIP_CONJ, "flip_conj", ("in"), "a + bi to b - ai", MAP, COMPLEXES),
    ROW(CONJ, "conj", ("in"), "a + bi to a - bi", MAP, COMPLEXES),
    ROW(MUL_I, "mul_i", ("in"), "a + bi to -b + ai", MAP, COMPLEXES),
    ROW(MUL_CONJ, "mul_conj", ("a", "b"), "a * conj(b)", MAP, COMPLEXES, RESULT_SAME, SCALED),
    ROW(REAL, "real", ("in"), "a + bi to a", MAP, COMPLEXES, RESULT_SCALAR),
    ROW(IMAG, "imag", ("in"), "a + bi to b", MAP, COMPLEXES, RESULT_SCALAR),
    ROW(COMPOSE, "compose", ("re", "im"), "re + i im", MAP, PARTS, RESULT_COMPLEX),
    ROW(MAGNITUDE, "magnitude", ("in"), "abs(in)", MAP, COMPLEXES, RESULT_SCALAR, SCALED),
    ROW(POWER, "power", ("in"), "abs(in)^2", MAP, COMPLEXES, RESULT_SCALAR, SCALED),
    ROW(PHASE, "phase", ("in"), "a + bi to atan2(b, a)", MAP, COMPLEX_FLOATS, RESULT_SCALAR),
    ROW(FROM_POLAR, "from_polar", ("magnitude", "phase"), "magnitude * exp(i phase)", MAP, FLOATS,
        RESULT_COMPLEX),
    ROW(EXPJ, "expj", ("phase"), "exp(i phase)", MAP, FLOATS, RESULT_COMPLEX),

    ROW(EXP, "exp", ("in"), "e^in", MAP, FLOATS),
    ROW(LOG, "log", ("in"), "the natural logarithm", MAP, FLOATS),
    ROW(LOG10, "log10", ("in"), "the common logarithm", MAP, FLOATS),
    ROW(POW, "pow", ("base", "exponent"), "base^exponent", MAP, FLOATS),
    ROW(CBRT, "cbrt", ("in"), "the cube root", MAP, FLOATS),
    ROW(SIN, "sin", ("in"), "sin(in)", MAP, FLOATS),
    ROW(COS, "cos", ("in"), "cos(in)", MAP, FLOATS),
    ROW(ATAN2, "atan2", ("y", "x"), "the phase of x + iy", MAP, FLOATS),
    ROW(FLOOR, "floor", ("in"), "rounded down", MAP, FLOATS),
    ROW(CEIL, "ceil", ("in"), "rounded up", MAP, FLOATS),
    ROW(TRUNC, "trunc", ("in"), "rounded toward zero", MAP, FLOATS),
    ROW(ROUND, "round", ("in"), "rounded as the options say", MAP, FLOATS),
    ROW(DECIBELS, "decibels", ("in"), "10 log10(in)", MAP, FLOATS),

    ROW(AND, "and", ("a", "b"), "bitwise and", MAP, INTEGERS),
    ROW(OR, "or", ("a", "b"), "bitwise or", MAP, INTEGERS),
    ROW(XOR, "xor", ("a", "b"), "bitwise exclusive or", MAP, INTEGERS),
    ROW(NOT, "not", ("in"), "bitwise not", MAP, INTEGERS),
    ROW(SHIFT_LEFT, "shift_left", ("in", "count"), "in << count", MAP, INTEGERS),
    ROW(SHIFT_RIGHT, "shift_right", ("in", "count"), "in >> count", MAP, INTEGERS),

    ROW(CONVERT, "convert", ("in"), "in, as the type of out", MAP, STORED, RESULT_SAME, SCALED),
    ROW(THRESHOLD_BELOW, "threshold_below", ("in", "level", "value"), "in < level ? value : in",
        MAP, REALS),
    ROW(THRESHOLD_ABOVE, "threshold_above", ("in", "level", "value"), "in > level ? value : in",
        MAP, REALS),
    ROW(CLAMP, "clamp", ("in", "low", "high"), "min(max(in, low), high)", MAP, REALS),

    ROW(COPY, "copy", ("in"), "in", MAP, STORED),
    ROW(FILL, "fill", ("value"), "value", MAKE, STORED),
    ROW(RAMP, "ramp", ("start", "step"), "start + step * i", MAKE, NUMBERS | BIT(I64), RESULT_SAME,
        SCALED),
    ROW(REVERSE, "reverse", ("in"), "in[n - 1 - i]", MOVE, STORED),
    ROW(ROTATE, "rotate", ("in", "shift"), "in[(i - shift) mod n]", MOVE, STORED),
    ROW(UPSAMPLE, "upsample", ("in", "factor", "phase"), "in[(i - phase) / factor] or 0", MOVE,
        STORED),
    ROW(DOWNSAMPLE, "downsample", ("in", "factor", "phase"), "in[factor * i + phase]", MOVE,
        STORED),

    ROW(SUM, "sum", ("in"), "sum(in)", REDUCE, NUMBERS, RESULT_SUM),
    ROW(MEAN, "mean", ("in"), "sum(in) / n", REDUCE, NUMBERS, RESULT_FLOAT),
    ROW(STDDEV, "stddev", ("in"), "sqrt(sum((in - mean)^2) / (n - 1))", REDUCE, REALS,
        RESULT_FLOAT),
    ROW(REDUCE_MIN, "reduce_min", ("in"), "the least", REDUCE, REALS),
    ROW(REDUCE_MAX, "reduce_max", ("in"), "the greatest", REDUCE, REALS),
    ROW(ARGMIN, "argmin", ("in"), "the first index of the least", REDUCE, REALS, RESULT_COUNT),
    ROW(ARGMAX, "argmax", ("in"), "the first index of the greatest", REDUCE, REALS, RESULT_COUNT),
    ROW(NORM_L1, "norm_l1", ("in"), "sum(abs(in))", REDUCE, NUMBERS, RESULT_NORM),
    ROW(NORM_L2, "norm_l2", ("in"), "sqrt(sum(abs(in)^2))", REDUCE, NUMBERS, RESULT_REAL_FLOAT),
    ROW(NORM_MAX, "norm_max", ("in"), "max(abs(in))", REDUCE, NUMBERS, RESULT_NORM),
    ROW(NORM_DIFF_L1, "norm_diff_l1", ("a", "b"), "norm_l1(a - b)", REDUCE, NUMBERS, RESULT_NORM),
    ROW(NORM_DIFF_L2, "norm_diff_l2", ("a", "b"), "norm_l2(a - b)", REDUCE, NUMBERS,
        RESULT_REAL_FLOAT),
    ROW(NORM_DIFF_MAX, "norm_diff_max", ("a", "b"), "norm_max(a - b)", REDUCE, NUMBERS,
        RESULT_NORM),
    ROW(DOT, "dot", ("a", "b"), "sum(a * b)", REDUCE, NUMBERS, RESULT_DOT),
    ROW(DOT_CONJ, "dot_conj", ("a", "b"), "sum(a * conj(b))", REDUCE, COMPLEXES, RESULT_DOT),
    ROW(COUNT_IN_RANGE, "count_in_range", ("in", "low", "high"), "count(low <= in <= high)", REDUCE,
        REALS, RESULT_COUNT),
    ROW(ZERO_CROSSINGS, "zero_crossings", ("in"), "count((in[i] < 0) != (in[i + 1] < 0))", REDUCE,
        SIGNED | FLOATS, RESULT_COUNT),
    ROW(CUMSUM, "cumsum", ("in"), "in[0] + ... + in[i]", SCAN, NUMBERS, RESULT_SUM),
};

int epi_op_count(void)
{
    return COUNT_OF(table) - 1;
}

const op_row *op_row_of(epi_op op)
{
    if (op >= 1 && (int)op < COUNT_OF(table)) return &table[op];
    set_error("op is %d; operations are numbered from 1 to %d", (int)op, epi_op_count());
    return NULL;
}

epi_status epi_op_describe(epi_op op, epi_op_info *info)
{
    REQUIRE(info);
    const op_row *row = op_row_of(op);
    if (!row) return EPI_ERROR_ARGUMENT;
    epi_op_info ours = {.kind = row->kind,
                        .input_count = op_input_count(row),
                        .is_scaled = row->is_scaled,
                        .types = row->types,
                        .name = row->name,
                        .formula = row->formula};
    memcpy(ours.input_name, row->input_name, sizeof ours.input_name);
    return write_struct("info", info, &ours, sizeof ours);
}

epi_status epi_op_find(const char *name, epi_op *op)
{
    REQUIRE(name);
    REQUIRE(op);
    for (int i = 1; i < COUNT_OF(table); i++) {
        if (strcmp(table[i].name, name) == 0) {
            *op = (epi_op)i;
            return EPI_OK;
        }
    }
    return FAIL(EPI_ERROR_ARGUMENT, "no operation is named \"%.64s\"", name);
}

epi_type epi_op_result_type(epi_op op, epi_type type)
{
    if (op < 1 || (int)op >= COUNT_OF(table)) return EPI_TYPE_DEFAULT;
    if (!epi_type_size(type) || !(table[op].types >> type & 1)) return EPI_TYPE_DEFAULT;

    const int complex_bit = (int)type & EPI_COMPLEX_BIT;
    const bool is_narrow = epi_type_size(epi_type_scalar(type)) < 4;
    const bool is_float = epi_type_is_float(type);
    const epi_type as_sum = is_float ? type : (epi_type)(EPI_I64 | complex_bit);
    const epi_type as_float =
        is_float ? type : (epi_type)((is_narrow ? EPI_F32 : EPI_F64) | complex_bit);
    switch (table[op].result) {
    case RESULT_SAME: break;
    case RESULT_SCALAR: return epi_type_scalar(type);
    case RESULT_COMPLEX: return epi_type_complex(type);
    case RESULT_COUNT: return EPI_I64;
    case RESULT_SUM: return as_sum;
    case RESULT_FLOAT: return as_float;
    case RESULT_REAL_FLOAT: return epi_type_scalar(as_float);
    case RESULT_NORM: return complex_bit ? epi_type_scalar(as_float) : as_sum;
    case RESULT_DOT: return is_narrow ? as_sum : as_float;
    }
    return type;
}

/* The butterfly passes of one instruction set and precision, in every radix and form. */
#include "cpu/fft/kernels/butterflies.h"

struct legs {
    pass_form form;
    const char *in;
    char *out;
    pass_side in_side, out_side;
    const real *twiddles;
    real scale;
};

INLINE cvec get(const legs *at, int j)
{
    const char *from = at->in + j * at->in_side.leg;
    switch (at->form) {
    case PASS_FIRST:
    case PASS_ONLY_TO_ROWS: return load_element(from);
    case PASS_FIRST_FROM_ROWS: return load_interleaved(from);
    default: break;
    }
    cvec x = load_element(from);
    if (j) return multiply(x, load_broadcast(at->twiddles + 2 * (j - 1)));
    return at->form == PASS_LAST_TO_ROWS ? times(x, at->scale) : x;
}

INLINE void put(const legs *at, int k, cvec x)
{
    char *to = k ? at->out + at->out_side.wrap + k * at->out_side.leg : at->out;
    if (at->form == PASS_LAST_TO_ROWS || at->form == PASS_ONLY_TO_ROWS)
        store_interleaved(to, x);
    else
        store_element(to, x);
}

/* odd_dft() for a radix that is not a constant. It makes outputs k and k + 1 together, so `roots`
 * has, for each odd k and then each j from 1, exp(-2 pi i jk/radix) and the same for k + 1. */
INLINE void prime_butterfly(int radix, const real *roots, const legs *at)
{
    int half = radix / 2;
    cvec sum[MAX_PRIME_RADIX / 2], difference[MAX_PRIME_RADIX / 2];
    cvec first = get(at, 0), total = first;
    for (int j = 0; j < half; j++) {
        cvec low = get(at, j + 1), high = get(at, radix - 1 - j);
        sum[j] = add(low, high);
        difference[j] = subtract(high, low);
        total = add(total, sum[j]);
    }
    put(at, 0, total);
    for (int k = 1; k <= half; k += 2) {
        cvec even[2] = {first, first}, odd[2] = {0};
        for (int j = 0; j < half; j++, roots += 4) {
            cvec cosine_part = load_element(&sum[j]), sine_part = load_element(&difference[j]);
            UNROLLED for (int i = 0; i < 2; i++)
            {
                even[i] = add(even[i], times(cosine_part, roots[2 * i]));
                odd[i] = add(odd[i], times(sine_part, roots[2 * i + 1]));
            }
        }
        UNROLLED for (int i = 0; i < 2; i++)
        {
            if (k + i > half) continue;
            put(at, k + i, add(even[i], quarter_turn(odd[i], 1)));
            put(at, radix - k - i, subtract(even[i], quarter_turn(odd[i], 1)));
        }
    }
}

/* A factor a of 0 stands for the pass's own prime radix. */
INLINE void run_pass(int a, int b, pass_form form, const butterfly_pass *pass, const char *in,
                     char *out, int64_t repeats, lookahead *ahead)
{
    bool is_first = form == PASS_FIRST || form == PASS_FIRST_FROM_ROWS;
    int radix = a ? a * b : pass->radix;
    legs at = {form, .in_side = pass->in, .out_side = pass->out, .twiddles = pass->twiddles,
               .scale = (real)pass->scale};
    for (int64_t i = 0, count = form == PASS_ONLY_TO_ROWS ? 1 : pass->count; i < count; i++) {
        at.in = in;
        at.out = is_first ? out + pass->position[i] * (int64_t)sizeof(cvec) : out;
        int64_t left = repeats;
        do {
            look_ahead(ahead, radix * (int64_t)sizeof(cvec));
            OPAQUE(at.in);
            OPAQUE(at.out);
            if (a)
                butterfly(a, b, &at);
            else
                prime_butterfly(radix, pass->roots, &at);
            at.in += at.in_side.repeat;
            at.out += at.out_side.repeat;
        } while (--left);
        in += at.in_side.step;
        if (is_first || form == PASS_ONLY_TO_ROWS) continue;
        out += at.out_side.step;
        at.twiddles += 2 * (radix - 1);
    }
}

#define DEFINE_PASS(name, form, radix, a, b)                                                       \
    static void name##_##radix(const butterfly_pass *pass, const char *in, char *out,              \
                               int64_t repeats, lookahead *ahead)                                  \
    {                                                                                              \
        run_pass(a, b, form, pass, in, out, repeats, ahead);                                       \
    }
#define DEFINE_PASSES(radix, a, b)                                                                 \
    DEFINE_PASS(first, PASS_FIRST, radix, a, b)                                                    \
    DEFINE_PASS(first_from_rows, PASS_FIRST_FROM_ROWS, radix, a, b)                                \
    DEFINE_PASS(next, PASS_NEXT, radix, a, b)                                                      \
    DEFINE_PASS(last_to_rows, PASS_LAST_TO_ROWS, radix, a, b)
#define LIST_PASSES(radix, a, b)                                                                   \
    [radix][PASS_FIRST] = first_##radix, [radix][PASS_FIRST_FROM_ROWS] = first_from_rows_##radix,  \
    [radix][PASS_NEXT] = next_##radix, [radix][PASS_LAST_TO_ROWS] = last_to_rows_##radix,

#define DEFINE_ONLY_PASS(radix, a, b) DEFINE_PASS(only_to_rows, PASS_ONLY_TO_ROWS, radix, a, b)
#define LIST_ONLY_PASS(radix, a, b) [radix][PASS_ONLY_TO_ROWS] = only_to_rows_##radix,

/* clang-format off */
#define EACH_RADIX(X)                                                                              \
    X(0, 0, 1) X(1, 1, 1) X(2, 2, 1) X(3, 3, 1) X(4, 4, 1) X(5, 5, 1) X(6, 3, 2) X(7, 7, 1)        \
    X(8, 4, 2) X(9, 3, 3) X(10, 5, 2) X(11, 11, 1) X(12, 4, 3) X(13, 13, 1) X(14, 7, 2)            \
    X(15, 5, 3) X(16, 4, 4)
#define EACH_POWER_OF_TWO(X) X(4, 4, 1) X(8, 4, 2) X(16, 4, 4)
/* clang-format on */

EACH_RADIX(DEFINE_PASSES)
EACH_POWER_OF_TWO(DEFINE_ONLY_PASS)

pass_kernel *const VARIANT(pass_kernels)[MAX_FIXED_RADIX + 1][PASS_FORMS] = {
    EACH_RADIX(LIST_PASSES) EACH_POWER_OF_TWO(LIST_ONLY_PASS)};

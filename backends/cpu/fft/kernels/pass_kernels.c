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
    case PASS_FIRST: return load_element(from);
    case PASS_FIRST_FROM_ROWS: return load_interleaved(from);
    default: break;
    }
    cvec x = load_element(from);
    if (j) return multiply(x, load_broadcast(at->twiddles + 2 * (j - 1)));
    return at->form == PASS_LAST_TO_ROWS ? times(x, at->scale) : x;
}

INLINE void put(const legs *at, int k, cvec x)
{
    char *to = at->out + leg_offset(&at->out_side, k);
    if (at->form == PASS_LAST_TO_ROWS)
        store_interleaved(to, x);
    else
        store_element(to, x);
}

/* A factor a of 0 stands for the pass's own prime radix. */
INLINE void run_pass(int a, int b, pass_form form, const butterfly_pass *pass, const char *in,
                     char *out, int64_t repeats, lookahead *ahead)
{
    bool is_first = form == PASS_FIRST || form == PASS_FIRST_FROM_ROWS;
    int radix = a ? a * b : pass->radix;
    legs at = {form, .in_side = pass->in, .out_side = pass->out, .twiddles = pass->twiddles,
               .scale = (real)pass->scale};
    for (int64_t i = 0, count = pass->count; i < count; i++) {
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
        if (is_first) continue;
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

/* clang-format off */
#define EACH_RADIX(X)                                                                              \
    X(0, 0, 1) X(1, 1, 1) X(2, 2, 1) X(3, 3, 1) X(4, 4, 1) X(5, 5, 1) X(6, 3, 2) X(7, 7, 1)        \
    X(8, 4, 2) X(9, 3, 3) X(10, 5, 2) X(11, 11, 1) X(12, 4, 3) X(13, 13, 1) X(14, 7, 2)            \
    X(15, 5, 3) X(16, 4, 4)
/* clang-format on */

EACH_RADIX(DEFINE_PASSES)

pass_kernel *const VARIANT(pass_kernels)[MAX_FIXED_RADIX + 1][PASS_FORMS] = {
    EACH_RADIX(LIST_PASSES)};

/* The passes over rows of one or two butterflies, on interleaved values. Where a factor is not a
 * whole number of vectors, its last vector overlaps the one before. */
#define INTERLEAVED
#include "cpu/fft/kernels/butterflies.h"

struct legs {
    short_form form;
    const void *in;
    void *out;
    pass_side row; /* the side that is not an array of vectors */
    const vec *twiddles;
    real scale;
};

INLINE int64_t leg_offset(const legs *at, int j)
{
    return j ? at->row.wrap + j * at->row.leg : 0;
}

INLINE vec get(const legs *at, int j)
{
    if (at->form == SHORT_FIRST) return load((const char *)at->in + leg_offset(at, j));
    const vec *from = (const vec *)at->in + j;
    return at->form == SHORT_LAST ? load(from) : *from;
}

INLINE void put(const legs *at, int k, vec x)
{
    if (at->form == SHORT_LAST)
        store((char *)at->out + leg_offset(at, k), x);
    else if (at->form == SHORT_FIRST && k)
        ((vec *)at->out)[k] = x * at->twiddles[2 * k - 2] + swap_parts(x) * at->twiddles[2 * k - 1];
    else
        ((vec *)at->out)[k] = x * at->scale;
}

INLINE int vectors_in(int values)
{
    return (values + PAIRS - 1) / PAIRS;
}

INLINE int vector_start(int i, int values)
{
    return (i + 1) * PAIRS < values ? i * PAIRS : values - PAIRS;
}

/* Gives each pair of lanes of x[start] to x[start + PAIRS - 1] a vector of its own. */
INLINE void turn_outputs(const vec *x, int start, vec turned[PAIRS])
{
    UNROLLED for (int i = 0; i < PAIRS; i++) turned[i] = x[start + i];
    transpose_pairs(turned);
}

INLINE void first_pass(int a, int b, const butterfly_pass *pass, const char *in, char *out,
                       int64_t rows, lookahead *ahead)
{
    const int64_t columns = pass->count, last = columns - PAIRS;
    const vec *twiddles = pass->twiddles;
    vec x[MAX_FIXED_RADIX], turned[PAIRS];
    legs at = {SHORT_FIRST, .out = x, pass->in, .scale = (real)pass->scale};
    do {
        look_ahead(ahead, a * b * columns * 2 * (int64_t)sizeof(real));
        at.twiddles = twiddles;
        for (int64_t column = 0;; column = min_i64(column + PAIRS, last)) {
            at.in = in + column * 2 * sizeof(real);
            OPAQUE(at.in);
            butterfly(a, b, &at);
            vec *to = (vec *)out + column;
            UNROLLED for (int i = 0; i < vectors_in(a * b); i++, to += columns)
            {
                turn_outputs(x, vector_start(i, a * b), turned);
                UNROLLED for (int pair = 0; pair < PAIRS; pair++) to[pair] = turned[pair];
            }
            if (column == last) break;
            at.twiddles += 2 * (a * b - 1);
        }
        in += at.row.repeat;
        out += vectors_in(a * b) * columns * sizeof(vec);
    } while (--rows);
}

INLINE void last_pass(int a, int b, const butterfly_pass *pass, const char *in, char *out,
                      int64_t rows, lookahead *ahead)
{
    const int64_t last = pass->count - PAIRS;
    legs at = {SHORT_LAST, in, .row = pass->out};
    do {
        look_ahead(ahead, a * b * pass->count * 2 * (int64_t)sizeof(real));
        for (int64_t column = 0;; column = min_i64(column + PAIRS, last)) {
            at.out = out + column * 2 * sizeof(real);
            OPAQUE(at.out);
            butterfly(a, b, &at);
            at.in = (const vec *)at.in + a * b;
            if (column == last) break;
        }
        out += at.row.repeat;
    } while (--rows);
}

/* Lanes past the last row repeat it. */
INLINE void whole_pass(int a, int b, const butterfly_pass *pass, const char *in, char *out,
                       int64_t rows, lookahead *ahead)
{
    (void)ahead; /* the processor follows a single pass by itself */
    const int radix = a * b;
    const int64_t in_pitch = pass->in.repeat, out_pitch = pass->out.repeat;
    const bool inverse = pass->inverse;
    vec x[MAX_FIXED_RADIX], turned[PAIRS];
    const legs at = {SHORT_WHOLE, x, x, .scale = (real)pass->scale};
    for (; rows > 0; rows -= PAIRS, in += PAIRS * in_pitch, out += PAIRS * out_pitch) {
        UNROLLED for (int i = 0; i < vectors_in(radix); i++)
        {
            const real *from = (const real *)in + 2 * vector_start(i, radix);
            UNROLLED for (int row = 0; row < PAIRS; row++) turned[row] =
                load((const char *)from + min_i64(row, rows - 1) * in_pitch);
            transpose_pairs(turned);
            UNROLLED for (int j = 0; j < PAIRS; j++) x[vector_start(i, radix) + j] = turned[j];
        }
        butterfly(a, b, &at);
        if (inverse) {
            UNROLLED for (int k = 1; 2 * k < radix; k++)
            {
                vec low = x[k];
                x[k] = x[radix - k];
                x[radix - k] = low;
            }
        }
        UNROLLED for (int i = 0; i < vectors_in(radix); i++)
        {
            real *to = (real *)out + 2 * vector_start(i, radix);
            turn_outputs(x, vector_start(i, radix), turned);
            UNROLLED for (int row = 0; row < PAIRS; row++)
                store((char *)to + min_i64(row, rows - 1) * out_pitch, turned[row]);
        }
    }
}

#define DEFINE_PASS(name, radix, a, b)                                                             \
    static void name##_##radix(const butterfly_pass *pass, const char *in, char *out,              \
                               int64_t rows, lookahead *ahead)                                     \
    {                                                                                              \
        name##_pass(a, b, pass, in, out, rows, ahead);                                             \
    }
#define DEFINE_WHOLE(radix, a, b) DEFINE_PASS(whole, radix, a, b)
#define DEFINE_FACTOR(radix, a, b) DEFINE_PASS(first, radix, a, b) DEFINE_PASS(last, radix, a, b)
#define LIST_WHOLE(radix, a, b) [radix][SHORT_WHOLE] = whole_##radix,
#define LIST_FACTOR(radix, a, b)                                                                   \
    [radix][SHORT_FIRST] = first_##radix, [radix][SHORT_LAST] = last_##radix,

/* A radix fills at least one vector. */
/* clang-format off */
#define FROM_2(X) X(2, 2, 1) X(3, 3, 1)
#define FROM_4(X) X(4, 4, 1) X(5, 5, 1) X(6, 3, 2) X(7, 7, 1)
#define FROM_8(X) X(8, 4, 2) X(9, 3, 3) X(10, 5, 2) X(11, 11, 1) X(12, 4, 3)    \
    X(13, 13, 1) X(14, 7, 2) X(15, 5, 3) X(16, 4, 4)
#if PAIRS <= 2
#define EACH_RADIX(X) FROM_2(X) FROM_4(X) FROM_8(X)
#elif PAIRS == 4
#define EACH_RADIX(X) FROM_4(X) FROM_8(X)
#else
#define EACH_RADIX(X) FROM_8(X)
#endif
/* clang-format on */

EACH_RADIX(DEFINE_WHOLE)
EACH_RADIX(DEFINE_FACTOR)

pass_kernel *const VARIANT(short_kernels)[MAX_FIXED_RADIX + 1][SHORT_FORMS] = {
    EACH_RADIX(LIST_WHOLE) EACH_RADIX(LIST_FACTOR)};

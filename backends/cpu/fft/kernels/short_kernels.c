/* The passes over lines of one or two butterflies, on interleaved values. Where a factor is not a
 * whole number of vectors, its last vector overlaps the one before. */
#define INTERLEAVED
#include "cpu/fft/kernels/butterflies.h"

#include <string.h>

struct legs {
    short_form form;
    const void *in;
    void *out;
    pass_side in_side, out_side; /* where that side is not an array of vectors */
    const vec *twiddles;
    real scale;
};

INLINE vec get(const legs *at, int j)
{
    if (at->form == SHORT_WHOLE) return ((const vec *)at->in)[j];
    if (at->form == SHORT_LAST) return load((const vec *)at->in + j);
    const vec x = load((const char *)at->in + leg_offset(&at->in_side, j));
    return at->form == SHORT_ACROSS_WHOLE ? x * at->scale : x;
}

INLINE void put(const legs *at, int k, vec x)
{
    if (at->form == SHORT_LAST || at->form == SHORT_ACROSS_WHOLE) {
        store((char *)at->out + leg_offset(&at->out_side, k), x);
        return;
    }
    x = k && at->form != SHORT_WHOLE ? times_wide(x, at->twiddles + 2 * (k - 1)) : x * at->scale;
    if (at->form == SHORT_ACROSS_FIRST)
        store((char *)at->out + k * at->out_side.leg, x);
    else
        ((vec *)at->out)[k] = x;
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
        in += at.in_side.repeat;
        out += vectors_in(a * b) * columns * sizeof(vec);
    } while (--rows);
}

INLINE void last_pass(int a, int b, const butterfly_pass *pass, const char *in, char *out,
                      int64_t rows, lookahead *ahead)
{
    const int64_t last = pass->count - PAIRS;
    legs at = {SHORT_LAST, in, .out_side = pass->out};
    do {
        look_ahead(ahead, a * b * pass->count * 2 * (int64_t)sizeof(real));
        for (int64_t column = 0;; column = min_i64(column + PAIRS, last)) {
            at.out = out + column * 2 * sizeof(real);
            OPAQUE(at.out);
            butterfly(a, b, &at);
            at.in = (const vec *)at.in + a * b;
            if (column == last) break;
        }
        out += at.out_side.repeat;
    } while (--rows);
}

/* These two move a row for each pair of lanes. */
#ifdef MOVES_HALVES
INLINE void read_rows(int radix, const char *in, int64_t pitch, vec *x)
{
    const char *second = in + pitch;
    OPAQUE(second);
    UNROLLED for (int j = 0; j < radix; j++) x[j] =
        _mm256_loadu2_m128d((const real *)second + 2 * j, (const real *)in + 2 * j);
}

INLINE void write_rows(int radix, char *out, int64_t pitch, const vec *x)
{
    char *second = out + pitch;
    OPAQUE(second);
    UNROLLED for (int k = 0; k < radix; k++)
        _mm256_storeu2_m128d((real *)second + 2 * k, (real *)out + 2 * k, x[k]);
}
#else
INLINE void read_rows(int radix, const char *in, int64_t pitch, vec *x)
{
    vec turned[PAIRS];
    UNROLLED for (int i = 0; i < vectors_in(radix); i++)
    {
        const real *from = (const real *)in + 2 * vector_start(i, radix);
        UNROLLED for (int row = 0; row < PAIRS; row++) turned[row] =
            load((const char *)from + row * pitch);
        transpose_pairs(turned);
        UNROLLED for (int j = 0; j < PAIRS; j++) x[vector_start(i, radix) + j] = turned[j];
    }
}

INLINE void write_rows(int radix, char *out, int64_t pitch, const vec *x)
{
    vec turned[PAIRS];
    UNROLLED for (int i = 0; i < vectors_in(radix); i++)
    {
        real *to = (real *)out + 2 * vector_start(i, radix);
        turn_outputs(x, vector_start(i, radix), turned);
        UNROLLED for (int row = 0; row < PAIRS; row++) store((char *)to + row * pitch, turned[row]);
    }
}
#endif

/* One value in every pair of lanes. */
INLINE vec load_pair(const char *from)
{
#if PRECISION == 32
    typedef int64_t wholes __attribute__((vector_size(VECTOR_BYTES)));
    int64_t whole;
    memcpy(&whole, from, sizeof whole);
    return (vec)((wholes){0} + whole);
#else
#define PART(l) ((const real *)from)[(l) % 2]
    return (vec){EACH_LANE(PART)};
#endif
}

/* Rows that do not fill a vector at the end go one at a time. */
INLINE void whole_pass(int a, int b, const butterfly_pass *pass, const char *in, char *out,
                       int64_t rows, lookahead *ahead)
{
    (void)ahead; /* the processor follows a single pass by itself */
    const int radix = a * b;
    const int64_t in_pitch = pass->in.repeat, out_pitch = pass->out.repeat;
    const vec turn = turn_of(pass->inverse);
    vec x[MAX_FIXED_RADIX];
    const legs at = {SHORT_WHOLE, x, x, .scale = (real)pass->scale};
    for (; rows >= PAIRS; rows -= PAIRS, in += PAIRS * in_pitch, out += PAIRS * out_pitch) {
        read_rows(radix, in, in_pitch, x);
        directed_butterfly(a, b, &at, turn);
        write_rows(radix, out, out_pitch, x);
    }
    for (; PAIRS > 1 && rows > 0; rows--, in += in_pitch, out += out_pitch) {
        UNROLLED for (int j = 0; j < radix; j++) x[j] = load_pair(in + 2 * sizeof(real) * j);
        directed_butterfly(a, b, &at, turn);
        UNROLLED for (int k = 0; k < radix; k++)
        {
            const vec value = x[k];
            memcpy(out + 2 * sizeof(real) * k, &value, 2 * sizeof(real));
        }
    }
}

INLINE void across_first_pass(int a, int b, const butterfly_pass *pass, const char *in, char *out,
                              int64_t repeats, lookahead *ahead)
{
    (void)ahead;
    const int64_t last = pass->count - PAIRS;
    legs at = {SHORT_ACROSS_FIRST, .in_side = pass->in, pass->out, pass->twiddles,
               (real)pass->scale};
    do {
        at.out = out;
        for (int64_t column = 0;; column = min_i64(column + PAIRS, last)) {
            at.in = in + column * 2 * sizeof(real);
            OPAQUE(at.in);
            OPAQUE(at.out);
            OPAQUE(at.twiddles);
            butterfly(a, b, &at);
            at.out = (char *)at.out + at.out_side.step;
            if (column == last) break;
        }
        in += at.in_side.repeat;
        out += sizeof(vec);
        at.twiddles += 2 * (a * b - 1);
    } while (--repeats);
}

/* In place, the lines are whole vectors. */
INLINE void across_whole_pass(int a, int b, const butterfly_pass *pass, const char *in, char *out,
                              int64_t runs, lookahead *ahead)
{
    (void)ahead;
    const int64_t last = (pass->count - PAIRS) * 2 * (int64_t)sizeof(real);
    legs at = {SHORT_ACROSS_WHOLE, .in_side = pass->in, pass->out, .scale = (real)pass->scale};
    do {
        for (int64_t offset = 0;; offset = min_i64(offset + VECTOR_BYTES, last)) {
            at.in = in + offset;
            at.out = out + offset;
            OPAQUE(at.in);
            OPAQUE(at.out);
            butterfly(a, b, &at);
            if (offset == last) break;
        }
        in += at.in_side.repeat;
        out += at.out_side.repeat;
    } while (--runs);
}

#define DEFINE_PASS(name, form, radix, a, b)                                                       \
    static void name##_##radix(const butterfly_pass *pass, const char *in, char *out,              \
                               int64_t rows, lookahead *ahead)                                     \
    {                                                                                              \
        name##_pass(a, b, pass, in, out, rows, ahead);                                             \
    }
#define LIST_PASS(name, form, radix, a, b) [radix][form] = name##_##radix,

/* Along a row, a radix that is transposed fills at least one vector. */
/* clang-format off */
#define FROM_2(X, ...) X(__VA_ARGS__, 2, 2, 1) X(__VA_ARGS__, 3, 3, 1)
#define FROM_4(X, ...) X(__VA_ARGS__, 4, 4, 1) X(__VA_ARGS__, 5, 5, 1) X(__VA_ARGS__, 6, 3, 2)     \
    X(__VA_ARGS__, 7, 7, 1)
#define COMMON_FROM_8(X, ...) X(__VA_ARGS__, 8, 4, 2) X(__VA_ARGS__, 9, 3, 3)                      \
    X(__VA_ARGS__, 10, 5, 2) X(__VA_ARGS__, 12, 4, 3) X(__VA_ARGS__, 16, 4, 4)
#define FROM_8(X, ...) COMMON_FROM_8(X, __VA_ARGS__) X(__VA_ARGS__, 11, 11, 1)                     \
    X(__VA_ARGS__, 13, 13, 1) X(__VA_ARGS__, 14, 7, 2) X(__VA_ARGS__, 15, 5, 3)
#define UP_TO_7(...) FROM_2(__VA_ARGS__) FROM_4(__VA_ARGS__)
#if PAIRS <= 2
#define TRANSPOSED(...) UP_TO_7(__VA_ARGS__) FROM_8(__VA_ARGS__)
#elif PAIRS == 4
#define TRANSPOSED(...) FROM_4(__VA_ARGS__) FROM_8(__VA_ARGS__)
#else
#define TRANSPOSED(...) FROM_8(__VA_ARGS__)
#endif
#define EACH_PASS(X)                                                                               \
    TRANSPOSED(X, whole, SHORT_WHOLE) TRANSPOSED(X, first, SHORT_FIRST)                            \
    UP_TO_7(X, last, SHORT_LAST) FROM_8(X, last, SHORT_LAST)                                       \
    X(across_first, SHORT_ACROSS_FIRST, 1, 1, 1) UP_TO_7(X, across_first, SHORT_ACROSS_FIRST)      \
    X(across_first, SHORT_ACROSS_FIRST, 8, 4, 2)                                                   \
    UP_TO_7(X, across_whole, SHORT_ACROSS_WHOLE) COMMON_FROM_8(X, across_whole, SHORT_ACROSS_WHOLE)
/* clang-format on */

EACH_PASS(DEFINE_PASS)

pass_kernel *const VARIANT(short_kernels)[MAX_FIXED_RADIX + 1][SHORT_FORMS] = {
    EACH_PASS(LIST_PASS)};

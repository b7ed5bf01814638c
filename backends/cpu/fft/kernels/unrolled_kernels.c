/* Whole transforms of short rows whose length is a power of two, each as straight-line code. */
#define INTERLEAVED
#include "cpu/fft/kernels/butterflies.h"

#include <string.h>

/* Each side is a row or an array of vectors, with legs so many vectors apart. */
struct legs {
    const void *in;
    void *out;
    int in_leg, out_leg;
    bool reads_row;
};

INLINE vec get(const legs *at, int j)
{
    const unaligned_vec *from = (const unaligned_vec *)at->in + j * at->in_leg;
    return at->reads_row ? load(from) : *from;
}

INLINE void put(const legs *at, int k, vec x)
{
    store((real *)at->out + k * at->out_leg * LANES, x);
}

INLINE void power_of_two_butterfly(int radix, const legs *at, vec turn)
{
    directed_butterfly(radix == 2 ? 2 : 4, radix == 2 ? 1 : radix / 4, at, turn);
}

/* The imaginary parts of terms 0 and n are ignored, whatever they hold. */
INLINE vec without_first_imaginary(vec x)
{
#define SECOND_OF_OTHER(l) ((l) == 1 ? LANES + 1 : (l))
    return SHUFFLE(x, (vec){0}, SECOND_OF_OTHER);
}

INLINE void pack(int vectors, const vec *phases, const real *spectrum, vec *z)
{
    const int n = vectors * PAIRS;
    vec previous = {0};
    UNROLLED for (int v = 0; v < vectors / 2; v++)
    {
        vec low = load(spectrum + v * LANES);
        vec high = reverse_pairs(load(spectrum + 2 * (n + 1) - (v + 1) * LANES));
        if (v == 0) low = without_first_imaginary(low), high = without_first_imaginary(high);
        mirror_pairs(&low, &high, phases + 2 * v);
        z[v] = low;
        if (v) z[vectors - v] = mirrored(previous, high);
        previous = high;
    }
    z[vectors / 2] = mirrored(previous, load(spectrum + n) * CONJUGATING);
}

INLINE void unpack(int vectors, const vec *phases, const vec *z, real *spectrum)
{
    const int n = vectors * PAIRS;
    const vec middle = z[vectors / 2] * CONJUGATING; /* term n/2 is its own mirror */
    memcpy(spectrum + n, &middle, 2 * sizeof(real));
    UNROLLED for (int v = 0; v < vectors / 2; v++)
    {
        vec low = z[v], high = mirrored(z[vectors - 1 - v], z[v ? vectors - v : 0]);
        mirror_pairs(&low, &high, phases + 2 * v);
        if (v == 0) low = without_first_imaginary(low), high = without_first_imaginary(high);
        store(spectrum + v * LANES, low);
        store_reversed(spectrum + 2 * (n + 1) - (v + 1) * LANES, high);
    }
}

INLINE void transform_row(epi_kind kind, int first, int last, const butterfly_pass *pass,
                          const char *in, char *out)
{
    const int vectors = first * last / PAIRS;
    const vec *twiddles = pass->twiddles;
    const real scale = (real)pass->scale;
    const vec turn = turn_of(kind == EPI_C2C ? pass->inverse : kind == EPI_C2R);
    vec z[MAX_UNROLLED_VECTORS], between[MAX_UNROLLED_VECTORS];
    if (kind == EPI_C2R) pack(vectors, pass->roots, (const real *)in, z);

    UNROLLED for (int v = 0; v < last / PAIRS; v++)
    {
        vec x[MAX_FIXED_RADIX];
        const void *from = kind == EPI_C2R ? (const void *)(z + v) : in + v * sizeof(vec);
        power_of_two_butterfly(first, &(legs){from, x, last / PAIRS, 1, kind != EPI_C2R}, turn);
        x[0] *= scale;
        UNROLLED for (int k = 1; k < first; k++) x[k] =
            times_wide(x[k], twiddles + 2 * (v * (first - 1) + k - 1));
        UNROLLED for (int k = 0; k < first; k += PAIRS)
        {
            transpose_pairs(x + k);
            UNROLLED for (int i = 0; i < PAIRS; i++) between[k / PAIRS * last + v * PAIRS + i] =
                x[k + i];
        }
    }
    UNROLLED for (int v = 0; v < first / PAIRS; v++)
    {
        void *to = kind == EPI_R2C ? (void *)(z + v) : out + v * sizeof(vec);
        power_of_two_butterfly(last, &(legs){between + v * last, to, 1, first / PAIRS, false},
                               turn);
    }
    if (kind == EPI_R2C) unpack(vectors, pass->roots, z, (real *)out);
}

#define DEFINE_KERNEL(kind, exponent)                                                              \
    static void kind##_##exponent(const butterfly_pass *pass, const char *in, char *out,           \
                                  int64_t rows, lookahead *ahead)                                  \
    {                                                                                              \
        do {                                                                                       \
            look_ahead(ahead, (int64_t)sizeof(real) * 4 << (exponent));                            \
            OPAQUE(pass);                                                                          \
            transform_row(kind, 1 << ((exponent) + 1) / 2, 1 << (exponent) / 2, pass, in, out);    \
            in += pass->in.repeat;                                                                 \
            out += pass->out.repeat;                                                               \
        } while (--rows);                                                                          \
    }
#define DEFINE_KERNELS(exponent)                                                                   \
    DEFINE_KERNEL(EPI_C2C, exponent)                                                               \
    DEFINE_KERNEL(EPI_R2C, exponent)                                                               \
    DEFINE_KERNEL(EPI_C2R, exponent)
#define LIST_KERNELS(exponent)                                                                     \
    [exponent] = {EPI_C2C_##exponent, EPI_R2C_##exponent, EPI_C2R_##exponent},

/* Each radix fills a vector. The narrowest vectors are for the rows that wider ones cannot take. */
#if VECTOR_BYTES == 16
#define EACH_EXPONENT(X) X(2) X(3) X(4)
#elif PAIRS == 2
#define EACH_EXPONENT(X) X(2) X(3) X(4) X(5) X(6)
#elif PAIRS == 4
#define EACH_EXPONENT(X) X(4) X(5) X(6) X(7)
#else
#define EACH_EXPONENT(X) X(6) X(7) X(8)
#endif

EACH_EXPONENT(DEFINE_KERNELS)

pass_kernel *const VARIANT(unrolled_kernels)[MAX_UNROLLED_EXPONENT + 1][EPI_C2R + 1] = {
    EACH_EXPONENT(LIST_KERNELS)};

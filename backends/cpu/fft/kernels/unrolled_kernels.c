/* Whole transforms of short rows whose length is a power of two, each as straight-line code. */
#define INTERLEAVED
#include "cpu/fft/kernels/butterflies.h"

/* Each side is the caller's row where its pointer is set, and otherwise an array of vectors. */
struct legs {
    const char *in;
    char *out;
    pass_side side;
    const vec *from;
    vec *to;
    int from_step, to_step;
    bool reads_row, writes_row;
    int reversed_in; /* the radix, where the legs in `from` are reversed; else 0 */
};

INLINE int leg_index(int j, int reversed)
{
    return j && reversed ? reversed - j : j;
}

INLINE vec get(const legs *at, int j)
{
    if (at->reads_row) return load(at->in + leg_offset(&at->side, j));
    return at->from[leg_index(j, at->reversed_in) * at->from_step];
}

INLINE void put(const legs *at, int k, vec x)
{
    if (at->writes_row)
        store(at->out + leg_offset(&at->side, k), x);
    else
        at->to[k * at->to_step] = x;
}

INLINE void power_of_two_butterfly(int radix, const legs *at)
{
    butterfly(radix == 2 ? 2 : 4, radix == 2 ? 1 : radix / 4, at);
}

/* The first pair of `upper`, and then those of `lower` from its last down to its second. */
INLINE vec mirrored(vec lower, vec upper)
{
#define FIRST_OF_UPPER(l) ((l) < 2 ? LANES + (l) : (l))
#define MIRRORED(l) ((l) < 2 ? (l) : LANES - (l) + (l) % 2 * 2)
    const vec both = SHUFFLE(lower, upper, FIRST_OF_UPPER);
    return SHUFFLE(both, both, MIRRORED);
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
    /* Term n/2 is its own mirror. The rest of this vector is overwritten. */
    store(spectrum + n, z[vectors / 2] * CONJUGATING);
    UNROLLED for (int v = 0; v < vectors / 2; v++)
    {
        vec low = z[v], high = mirrored(z[vectors - 1 - v], z[v ? vectors - v : 0]);
        mirror_pairs(&low, &high, phases + 2 * v);
        if (v == 0) low = without_first_imaginary(low), high = without_first_imaginary(high);
        store(spectrum + v * LANES, low);
        store(spectrum + 2 * (n + 1) - (v + 1) * LANES, reverse_pairs(high));
    }
}

INLINE pass_side constant_side(int radix, int columns, bool inverse)
{
    pass_side side = {.leg = 2 * (int64_t)sizeof(real) * columns};
    if (inverse) reverse_legs(&side, radix);
    return side;
}

INLINE void transform_row(epi_kind kind, int first, int last, const butterfly_pass *pass,
                          const char *in, char *out)
{
    const int vectors = first * last / PAIRS;
    const vec *twiddles = pass->twiddles;
    const real scale = (real)pass->scale;
    vec z[MAX_UNROLLED_VECTORS], between[MAX_UNROLLED_VECTORS];
    if (kind == EPI_C2R) pack(vectors, pass->roots, (const real *)in, z);

    UNROLLED for (int v = 0; v < last / PAIRS; v++)
    {
        vec x[MAX_FIXED_RADIX];
        power_of_two_butterfly(
            first,
            &(legs){in + v * sizeof(vec),
                    .side = kind == EPI_C2C ? pass->in : constant_side(first, last, false), z + v,
                    x, last / PAIRS, 1, .reads_row = kind != EPI_C2R, .reversed_in = first});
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
        power_of_two_butterfly(
            last, &(legs){.out = out + v * sizeof(vec),
                          kind == EPI_C2C ? pass->out : constant_side(last, first, true),
                          between + v * last,
                          z + v,
                          1,
                          first / PAIRS,
                          .writes_row = kind != EPI_R2C});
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

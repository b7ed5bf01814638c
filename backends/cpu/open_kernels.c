/* The first pass over a row. Its butterflies work on interleaved values, which halves the registers
 * that they need, and the transposition after them separates the parts at no cost. */
#include "cpu/butterflies.h"

#define PARTS_SWAPPED(l) ((l) ^ 1)
#define ALTERNATE_SIGN(l) ((l) % 2 ? -1 : 1)

/* -i x, times a factor. */
INLINE vec quarter_turn(vec x, real factor)
{
    return SHUFFLE(x, x, PARTS_SWAPPED) * ((vec){EACH_LANE(ALTERNATE_SIGN)} * factor);
}

/* x * exp(-2 pi i k/16) */
INLINE vec rotate_pairs(vec x, int k)
{
    if (k % 4 == 0) return k ? quarter_turn(x, 1) : x;
    if (k == 2) return (quarter_turn(x, 1) + x) * cosine(2, 16);
    if (k == 6) return (quarter_turn(x, 1) - x) * cosine(2, 16);
    if (k == 9) return x * -cosine(1, 16) + quarter_turn(x, -sine(1, 16));
    return x * cosine(k, 16) + quarter_turn(x, sine(k, 16));
}

/* Of x[0], x[step], x[2 * step] and x[3 * step], in place. */
INLINE void dft4_pairs(vec *x, int step)
{
    vec even_sum = x[0] + x[2 * step], even = x[0] - x[2 * step];
    vec odd_sum = x[step] + x[3 * step], odd = quarter_turn(x[step] - x[3 * step], 1);
    x[0] = even_sum + odd_sum;
    x[step] = even + odd;
    x[2 * step] = even_sum - odd_sum;
    x[3 * step] = even - odd;
}

/* As radix / 4 transforms of 4 values, and then 4 of radix / 4. */
INLINE void transform_columns(int radix, const char *in, pass_side side, vec x[MAX_FIXED_RADIX])
{
    int groups = radix / 4;
    UNROLLED for (int group = 0; group < groups; group++)
    {
        UNROLLED for (int i = 0; i < 4; i++)
        {
            int j = group + groups * i;
            x[4 * group + i] = load(j ? in + side.wrap + j * side.leg : in);
        }
        dft4_pairs(x + 4 * group, 1);
    }
    UNROLLED for (int k = 0; k < 4; k++)
    {
        UNROLLED for (int group = 1; group < groups; group++) x[4 * group + k] =
            rotate_pairs(x[4 * group + k], group * k * 16 / radix);
        if (groups == 4) dft4_pairs(x + k, 4);
        if (groups == 2) {
            vec sum = x[k] + x[k + 4];
            x[k + 4] = x[k] - x[k + 4];
            x[k] = sum;
        }
    }
}

INLINE void turn_columns(int radix, const vec x[MAX_FIXED_RADIX], const cvec *twiddles,
                         const int32_t *position, char *tiles, int64_t pitch)
{
    int tile_count = radix / LANES;
    UNROLLED for (int tile = 0; tile < tile_count; tile++)
    {
        vec v[LANES];
        UNROLLED for (int lane = 0; lane < LANES; lane++) v[lane] =
            x[tile * LANES + value_in(lane)];
        transpose(v);
        UNROLLED for (int i = 0; i < LANES / 2; i++)
            store_element((cvec *)(tiles + tile * pitch) + position[i],
                          multiply((cvec){v[2 * i], v[2 * i + 1]},
                                   load_element(twiddles + i * tile_count + tile)));
    }
}

/* The last columns overlap those before them where they are not a whole vector. */
INLINE void open_row(int radix, const butterfly_pass *pass, const char *row, char *tiles)
{
    const pass_side side = pass->in;
    const int32_t *position = pass->position;
    const cvec *twiddles = pass->twiddles;
    int64_t column = 0, last = pass->count - LANES / 2, pitch = pass->out.repeat;
    /* Transforming and turning are a chain too long for the processor to look past, so the next
     * columns go between them where there are registers for both. */
    bool looks_ahead = radix <= 8;
    vec x[MAX_FIXED_RADIX], ahead[MAX_FIXED_RADIX];
    transform_columns(radix, row, side, x);
    while (column < last) {
        int64_t next = min_i64(column + LANES / 2, last);
        const char *in = row + next * 2 * sizeof(real);
        OPAQUE(in);
        if (looks_ahead) transform_columns(radix, in, side, ahead);
        turn_columns(radix, x, twiddles + column * (radix / LANES), position + column, tiles,
                     pitch);
        if (!looks_ahead) transform_columns(radix, in, side, ahead);
        UNROLLED for (int k = 0; k < radix; k++) x[k] = ahead[k];
        column = next;
    }
    turn_columns(radix, x, twiddles + last * (radix / LANES), position + last, tiles, pitch);
}

#define DEFINE_OPEN(radix)                                                                         \
    static void open_##radix(const butterfly_pass *pass, const char *row, char *tiles)             \
    {                                                                                              \
        open_row(radix, pass, row, tiles);                                                         \
    }
#define LIST_OPEN(radix) [radix] = open_##radix,

#if LANES <= 4
#define EACH_RADIX(X) X(4) X(8) X(16)
#elif LANES == 8
#define EACH_RADIX(X) X(8) X(16)
#else
#define EACH_RADIX(X) X(16)
#endif

EACH_RADIX(DEFINE_OPEN)

open_kernel *const VARIANT(open_kernels)[MAX_FIXED_RADIX + 1] = {EACH_RADIX(LIST_OPEN)};

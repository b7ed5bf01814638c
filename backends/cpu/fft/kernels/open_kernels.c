/* The first pass over a row, and its transpose. Its butterflies work on interleaved values, which
 * halves the registers that they need, and the transposition after them separates the parts at no
 * cost. */
#define INTERLEAVED
#include "cpu/fft/kernels/butterflies.h"

struct legs {
    bool closes;
    const char *in; /* the row of a pass that opens */
    char *out;      /* or of one that closes */
    pass_side side;
    vec *turned;
};

INLINE int64_t leg_offset(const legs *at, int j)
{
    return j ? at->side.wrap + j * at->side.leg : 0;
}

INLINE vec get(const legs *at, int j)
{
    return at->closes ? at->turned[j] : load(at->in + leg_offset(at, j));
}

INLINE void put(const legs *at, int k, vec x)
{
    if (at->closes)
        store(at->out + leg_offset(at, k), x);
    else
        at->turned[k] = x;
}

INLINE void transform_columns(int radix, const char *in, pass_side side, vec x[MAX_FIXED_RADIX])
{
    butterfly(4, radix / 4, &(legs){.in = in, .side = side, .turned = x});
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
INLINE void open_row(int radix, const butterfly_pass *pass, const char *row, char *tiles,
                     lookahead *ahead)
{
    const pass_side side = pass->in;
    const int32_t *position = pass->position;
    const cvec *twiddles = pass->twiddles;
    int64_t column = 0, last = pass->count - LANES / 2, pitch = pass->out.repeat;
    /* Transforming and turning are a chain too long for the processor to look past, so the next
     * columns go between them where there are registers for both. */
    bool overlaps = radix <= 8;
    vec x[MAX_FIXED_RADIX], following[MAX_FIXED_RADIX];
    transform_columns(radix, row, side, x);
    while (column < last) {
        int64_t next = min_i64(column + LANES / 2, last);
        const char *in = row + next * 2 * sizeof(real);
        look_ahead(ahead, 2 * radix * (int64_t)sizeof(vec));
        OPAQUE(in);
        if (overlaps) transform_columns(radix, in, side, following);
        turn_columns(radix, x, twiddles + column * (radix / LANES), position + column, tiles,
                     pitch);
        if (!overlaps) transform_columns(radix, in, side, following);
        UNROLLED for (int k = 0; k < radix; k++) x[k] = following[k];
        column = next;
    }
    turn_columns(radix, x, twiddles + last * (radix / LANES), position + last, tiles, pitch);
}

INLINE void close_row(int radix, const butterfly_pass *pass, const char *tiles, char *row,
                      lookahead *ahead)
{
    const pass_side side = pass->in;
    const int32_t *position = pass->position;
    const cvec *twiddles = pass->twiddles;
    const int tile_count = radix / LANES;
    const int64_t count = pass->count, pitch = pass->out.repeat;
    for (int64_t next = 0; next < count; next += PAIRS) {
        const int64_t column = min_i64(next, count - PAIRS);
        look_ahead(ahead, 2 * radix * (int64_t)sizeof(vec));
        vec x[MAX_FIXED_RADIX];
        UNROLLED for (int tile = 0; tile < tile_count; tile++)
        {
            vec v[LANES];
            UNROLLED for (int i = 0; i < PAIRS; i++)
            {
                cvec value = multiply(
                    load_element((const cvec *)(tiles + tile * pitch) + position[column + i]),
                    load_element(twiddles + (column + i) * tile_count + tile));
                v[2 * i] = value.im;
                v[2 * i + 1] = value.re;
            }
            transpose(v);
            UNROLLED for (int lane = 0; lane < LANES; lane++) x[tile * LANES + value_in(lane)] =
                v[lane];
        }
        char *out = row + column * 2 * sizeof(real);
        OPAQUE(out);
        butterfly(4, radix / 4, &(legs){true, .out = out, .side = side, .turned = x});
    }
}

#define DEFINE_OPEN(radix)                                                                         \
    static void open_##radix(const butterfly_pass *pass, const char *row, char *tiles,             \
                             lookahead *ahead)                                                     \
    {                                                                                              \
        open_row(radix, pass, row, tiles, ahead);                                                  \
    }                                                                                              \
    static void close_##radix(const butterfly_pass *pass, const char *tiles, char *row,            \
                              lookahead *ahead)                                                    \
    {                                                                                              \
        close_row(radix, pass, tiles, row, ahead);                                                 \
    }
#define LIST_CLOSE(radix) [radix] = close_##radix,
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
close_kernel *const VARIANT(close_kernels)[MAX_FIXED_RADIX + 1] = {EACH_RADIX(LIST_CLOSE)};

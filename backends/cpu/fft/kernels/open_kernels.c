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

INLINE vec get(const legs *at, int j)
{
    return at->closes ? at->turned[j] : load(at->in + leg_offset(&at->side, j));
}

INLINE void put(const legs *at, int k, vec x)
{
    if (at->closes)
        store(at->out + leg_offset(&at->side, k), x);
    else
        at->turned[k] = x;
}

INLINE void turn_columns(int radix, const vec x[MAX_FIXED_RADIX], const int32_t *position,
                         char *split)
{
    UNROLLED for (int element = 0; element < radix / LANES; element++)
    {
        vec v[LANES];
        UNROLLED for (int lane = 0; lane < LANES; lane++) v[lane] =
            x[element * LANES + value_in(lane)];
        transpose(v);
        UNROLLED for (int i = 0; i < PAIRS; i++)
            store_element(split + (position[i] + (int64_t)element) * sizeof(cvec),
                          (cvec){v[2 * i], v[2 * i + 1]});
    }
}

/* The last columns overlap those before them where they are not a whole vector. */
INLINE void open_row(int radix, const butterfly_pass *pass, const char *row, char *split,
                     lookahead *ahead)
{
    const pass_side side = pass->in;
    const int32_t *position = pass->position;
    for (int64_t column = 0, last = pass->count - PAIRS;; column = min_i64(column + PAIRS, last)) {
        look_ahead(ahead, radix * (int64_t)sizeof(vec));
        const char *in = row + column * 2 * sizeof(real);
        OPAQUE(in);
        vec x[MAX_FIXED_RADIX];
        butterfly(4, radix / 4, &(legs){.in = in, .side = side, .turned = x});
        turn_columns(radix, x, position + column, split);
        if (column == last) break;
    }
}

INLINE void close_row(int radix, const butterfly_pass *pass, const char *split, char *row,
                      lookahead *ahead)
{
    const pass_side side = pass->out;
    const int32_t *position = pass->position;
    const int64_t count = pass->count;
    const real scale = (real)pass->scale;
    for (int64_t next = 0; next < count; next += PAIRS) {
        const int64_t column = min_i64(next, count - PAIRS);
        look_ahead(ahead, radix * (int64_t)sizeof(vec));
        vec x[MAX_FIXED_RADIX];
        UNROLLED for (int element = 0; element < radix / LANES; element++)
        {
            vec v[LANES];
            UNROLLED for (int i = 0; i < PAIRS; i++)
            {
                cvec value =
                    load_element(split + (position[column + i] + (int64_t)element) * sizeof(cvec));
                v[2 * i] = value.im;
                v[2 * i + 1] = value.re;
            }
            transpose(v);
            UNROLLED for (int lane = 0; lane < LANES; lane++) x[element * LANES + value_in(lane)] =
                v[lane] * scale;
        }
        char *out = row + column * 2 * sizeof(real);
        OPAQUE(out);
        butterfly(4, radix / 4, &(legs){true, .out = out, .side = side, .turned = x});
    }
}

#define DEFINE_END(name, radix)                                                                    \
    void VARIANT(name##_##radix)(const butterfly_pass *pass, const char *in, char *out,            \
                                 int64_t repeats, lookahead *ahead)                                \
    {                                                                                              \
        (void)repeats;                                                                             \
        name##_row(radix, pass, in, out, ahead);                                                   \
    }
#define DEFINE_ENDS(radix) DEFINE_END(open, radix) DEFINE_END(close, radix)

EACH_OPENING_RADIX(DEFINE_ENDS)

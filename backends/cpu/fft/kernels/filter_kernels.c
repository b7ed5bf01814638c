/* The passes that multiply a row's spectrum where it lies in tiles, and take it back from there. */
#include "cpu/fft/kernels/butterflies.h"

typedef enum route { TILE_TO_TILE, TILE_TO_PRODUCTS, PRODUCTS_TO_TILE } route;

struct legs {
    route route;
    char *tile;
    const char *factors;
    int64_t leg, factor_leg;
    const real *twiddles;
    cvec *products;
};

INLINE cvec exchanged(cvec x)
{
    return (cvec){x.im, x.re};
}

INLINE cvec twiddled(const legs *at, int j, cvec x)
{
    return j ? multiply(x, load_broadcast(at->twiddles + 2 * (j - 1))) : x;
}

INLINE cvec get(const legs *at, int j)
{
    if (at->route == PRODUCTS_TO_TILE) return at->products[j];
    cvec x = load_element(at->tile + j * at->leg);
    return at->route == TILE_TO_PRODUCTS ? twiddled(at, j, x) : x;
}

INLINE void put(const legs *at, int k, cvec x)
{
    if (at->route == TILE_TO_PRODUCTS)
        at->products[k] =
            exchanged(multiply(x, load_interleaved(at->factors + k * at->factor_leg)));
    else
        store_element(at->tile + k * at->leg, twiddled(at, k, x));
}

INLINE void run_pass(int radix, bool multiplies, const butterfly_pass *pass, const char *factors,
                     char *tiles, int64_t repeats, lookahead *ahead)
{
    const pass_side side = pass->in, factor_side = pass->out;
    cvec products[MAX_FIXED_RADIX];
    legs at = {.leg = side.leg,
               .factor_leg = factor_side.leg,
               .twiddles = pass->twiddles,
               .products = products};
    for (int64_t i = 0, count = pass->count; i < count; i++, at.twiddles += 2 * (radix - 1)) {
        for (int64_t r = 0; r < repeats; r++) {
            look_ahead(ahead, (1 + multiplies) * radix * (int64_t)sizeof(cvec));
            at.tile = tiles + i * side.step + r * side.repeat;
            OPAQUE(at.tile);
            if (multiplies) {
                at.factors = factors + i * factor_side.step + r * factor_side.repeat;
                OPAQUE(at.factors);
                at.route = TILE_TO_PRODUCTS;
                butterfly(4, radix / 4, &at);
                OPAQUE(at.twiddles);
                OPAQUE(at.tile);
            }
            at.route = multiplies ? PRODUCTS_TO_TILE : TILE_TO_TILE;
            butterfly(4, radix / 4, &at);
        }
    }
}

#define DEFINE_PASSES(radix)                                                                       \
    static void back_##radix(const butterfly_pass *pass, const char *in, char *out,                \
                             int64_t repeats, lookahead *ahead)                                    \
    {                                                                                              \
        run_pass(radix, false, pass, in, out, repeats, ahead);                                     \
    }                                                                                              \
    static void there_and_back_##radix(const butterfly_pass *pass, const char *in, char *out,      \
                                       int64_t repeats, lookahead *ahead)                          \
    {                                                                                              \
        run_pass(radix, true, pass, in, out, repeats, ahead);                                      \
    }

DEFINE_PASSES(4)
DEFINE_PASSES(8)
DEFINE_PASSES(16)

/* ---- Real rows ---- */

/* value_in_lane() and its inverse, as constants. */
#define VALUE_IN(l)                                                                                \
    ((l) / GROUP * (GROUP / 2) + (l) % (GROUP / 2) + (l) % GROUP / (GROUP / 2) * PAIRS)
#define LANE_OF(v)                                                                                 \
    ((v) % PAIRS / (GROUP / 2) * GROUP + (v) % (GROUP / 2) + (v) / PAIRS * (GROUP / 2))
/* Value v is value LANES - v of two vectors laid end to end. */
#define MIRRORED(l) ((l) ? LANE_OF(LANES - VALUE_IN(l)) : LANES)
#define REAL_DOWNWARDS(l) (2 * (LANES - 1 - VALUE_IN(l)))
#define IMAG_DOWNWARDS(l) (REAL_DOWNWARDS(l) + 1)

INLINE cvec mirrored(cvec lower, cvec upper)
{
    return (cvec){SHUFFLE(lower.re, upper.re, MIRRORED), SHUFFLE(lower.im, upper.im, MIRRORED)};
}

/* The interleaved values that end at `last`, from it downwards. */
INLINE cvec load_downwards(const real *last)
{
    cvec x = load_element(last - 2 * (LANES - 1));
    return (cvec){SHUFFLE(x.re, x.im, REAL_DOWNWARDS), SHUFFLE(x.re, x.im, IMAG_DOWNWARDS)};
}

/* Takes terms k and n - k of the transform of n pairs to those of the 2n reals, multiplies them,
 * and takes them back: see mirror_items(). `phase` is -i exp(-pi i k/n). */
INLINE void multiply_mirrored(cvec *low, cvec *high, cvec low_factor, cvec high_factor, cvec phase)
{
    cvec a = times(*low, 0.5f), b = times(conjugate(*high), 0.5f);
    cvec even = add(a, b), odd = multiply(subtract(a, b), phase);
    a = multiply(add(even, odd), low_factor);
    b = multiply(subtract(even, odd), conjugate(high_factor));
    even = add(a, b);
    odd = multiply(subtract(a, b), conjugate(phase));
    *low = exchanged(add(even, odd));
    *high = (cvec){odd.im - even.im, even.re - odd.re};
}

static void multiply_real(const real_spectrum *shape, const void *factors, char *tiles,
                          lookahead *ahead)
{
    const int64_t n = shape->n, vectors = n / LANES, pitch = shape->tile_pitch;
    const int shift = __builtin_ctzll((uint64_t)shape->tiles);
    const real *factor = factors;
    const cvec *phases = shape->phases;
#define VECTOR(v) ((cvec *)(tiles + ((v) & ((1 << shift) - 1)) * pitch) + ((v) >> shift))

    cvec above = load_element(tiles), finished = above;
    const real sum = above.re[0] + above.im[0], difference = above.re[0] - above.im[0];
    for (int64_t v = 0; v < vectors / 2; v++) {
        look_ahead(ahead, 2 * (int64_t)sizeof(cvec));
        cvec low = load_element(VECTOR(v)), below = load_element(VECTOR(vectors - 1 - v));
        cvec high = mirrored(below, above);
        multiply_mirrored(&low, &high, load_interleaved(factor + 2 * LANES * v),
                          load_downwards(factor + 2 * (n - LANES * v)), load_element(phases + v));
        store_element(VECTOR(v), low);
        if (v) store_element(VECTOR(vectors - v), mirrored(finished, high));
        above = below;
        finished = high;
    }
    /* Term n/2 is its own mirror. Terms 0 and n are real, and share the first place. */
    cvec middle = multiply(times(above, 2), conjugate(load_broadcast(factor + n)));
    store_element(VECTOR(vectors / 2), mirrored(finished, exchanged(middle)));
    const real first = sum * factor[0], last = difference * factor[2 * n];
    ((real *)tiles)[0] = first - last;
    ((real *)tiles)[LANES] = first + last;
#undef VECTOR
}

const filter_kernels VARIANT(filter_kernels) = {
    .back = {[4] = back_4, [8] = back_8, [16] = back_16},
    .there_and_back = {[4] = there_and_back_4, [8] = there_and_back_8, [16] = there_and_back_16},
    .multiply_real = multiply_real,
};

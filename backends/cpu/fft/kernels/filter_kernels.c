/* Multiplies the spectrum of a real row, which is held as the transform of its pairs. */
#include "cpu/fft/kernels/parts.h"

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

void VARIANT(multiply_real)(int64_t n, const void *phases, const void *factors, char *row,
                            lookahead *ahead)
{
    const int64_t vectors = n / LANES;
    const real *factor = factors;
#define VECTOR(v) (row + (v) * sizeof(cvec))

    cvec above = load_element(row), finished = above;
    const real sum = above.re[0] + above.im[0], difference = above.re[0] - above.im[0];
    for (int64_t v = 0; v < vectors / 2; v++) {
        look_ahead(ahead, 2 * (int64_t)sizeof(cvec));
        cvec low = load_element(VECTOR(v)), below = load_element(VECTOR(vectors - 1 - v));
        cvec high = mirrored(below, above);
        multiply_mirrored(&low, &high, load_interleaved(factor + 2 * LANES * v),
                          load_downwards(factor + 2 * (n - LANES * v)),
                          load_element((const cvec *)phases + v));
        store_element(VECTOR(v), low);
        if (v) store_element(VECTOR(vectors - v), mirrored(finished, high));
        above = below;
        finished = high;
    }
    /* Term n/2 is its own mirror. Terms 0 and n are real, and share the first place. */
    cvec middle = multiply(times(above, 2), conjugate(load_broadcast(factor + n)));
    store_element(VECTOR(vectors / 2), mirrored(finished, exchanged(middle)));
    const real first = sum * factor[0], last = difference * factor[2 * n];
    ((real *)row)[0] = first - last;
    ((real *)row)[LANES] = first + last;
#undef VECTOR
}

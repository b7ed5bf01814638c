/* Forward transforms of a few vectors in registers. Every argument but the values is a constant
 * where these are inlined, so their loops and tables fold away.
 *
 * They work on the elements of tiles, or on vectors of interleaved values in a file that defines
 * INTERLEAVED. The second kind needs half the registers, and a shuffle for each quarter turn. */
#ifndef EPICYCLE_CPU_FFT_KERNELS_BUTTERFLIES_H
#define EPICYCLE_CPU_FFT_KERNELS_BUTTERFLIES_H

#include "cpu/fft/kernels/interleaved.h"
#include "cpu/fft/kernels/parts.h"

#define MAX_SMALL_DFT 13

/* The cosine and sine of 2 pi k/n at [n][k], for k up to n/2. */
static const double circle[17][7][2] = {
    [3] = {{1, 0}, {-0.5, 0.8660254037844386}},
    [5] = {{1, 0},
           {0.30901699437494745, 0.9510565162951535},
           {-0.8090169943749475, 0.5877852522924731}},
    [7] = {{1, 0},
           {0.6234898018587335, 0.7818314824680298},
           {-0.2225209339563144, 0.9749279121818236},
           {-0.9009688679024191, 0.4338837391175581}},
    [9] = {{1, 0},
           {0.766044443118978, 0.6427876096865394},
           {0.17364817766693036, 0.984807753012208},
           {-0.5, 0.8660254037844386},
           {-0.9396926207859084, 0.3420201433256687}},
    [11] = {{1, 0},
            {0.8412535328311812, 0.5406408174555976},
            {0.41541501300188644, 0.9096319953545183},
            {-0.14231483827328514, 0.9898214418809327},
            {-0.6548607339452851, 0.7557495743542583},
            {-0.9594929736144974, 0.28173255684142967}},
    [13] = {{1, 0},
            {0.8854560256532099, 0.46472317204376856},
            {0.5680647467311558, 0.8229838658936564},
            {0.12053668025532305, 0.992708874098054},
            {-0.3546048870425356, 0.9350162426854148},
            {-0.7485107481711011, 0.6631226582407952},
            {-0.970941817426052, 0.23931566428755777}},
    [16] = {{1, 0},
            {0.9238795325112867, 0.3826834323650898},
            {0.7071067811865476, 0.7071067811865476},
            {0.3826834323650898, 0.9238795325112867}},
};

INLINE real cosine(int k, int n)
{
    k %= n;
    return (real)circle[n][2 * k < n ? k : n - k][0];
}

INLINE real sine(int k, int n)
{
    k %= n;
    return (real)(2 * k < n ? circle[n][k][1] : -circle[n][n - k][1]);
}

#ifdef INTERLEAVED
typedef vec operand;

INLINE operand plus(operand a, operand b)
{
    return a + b;
}

INLINE operand minus(operand a, operand b)
{
    return a - b;
}

INLINE operand scaled(operand x, real factor)
{
    return x * factor;
}

/* -i x, times a factor. `turn` is CONJUGATING, or its negative to make the butterflies inverse. */
INLINE operand quarter_turn(operand x, vec turn, real factor)
{
    return swap_parts(x) * (turn * factor);
}
#else
typedef cvec operand;
#define plus add
#define minus subtract
#define scaled times

INLINE operand quarter_turn(operand x, vec turn, real factor)
{
    (void)turn;
    return (cvec){x.im * factor, x.re * -factor};
}
#endif

/* x * exp(-2 pi i k/n), for the k that butterflies of 8, 9 and 16 have. */
INLINE operand rotate(operand x, vec turn, int k, int n)
{
    if (k == 0) return x;
    if (4 * k == n) return quarter_turn(x, turn, 1);
    if (8 * k == n) return scaled(plus(quarter_turn(x, turn, 1), x), cosine(2, 16));
    if (8 * k == 3 * n) return scaled(minus(quarter_turn(x, turn, 1), x), cosine(2, 16));
    if (k == 9) return minus(scaled(x, -cosine(1, n)), quarter_turn(x, turn, sine(1, n)));
    return plus(scaled(x, cosine(k, n)), quarter_turn(x, turn, sine(k, n)));
}

INLINE void dft2(operand *a, operand *b)
{
    operand sum = plus(*a, *b);
    *b = minus(*a, *b);
    *a = sum;
}

INLINE void dft4(operand *x, vec turn)
{
    dft2(&x[0], &x[2]);
    dft2(&x[1], &x[3]);
    operand even = x[2], odd = quarter_turn(x[3], turn, 1);
    x[2] = minus(x[0], x[1]);
    x[0] = plus(x[0], x[1]);
    x[1] = plus(even, odd);
    x[3] = minus(even, odd);
}

/* Inputs j and n - j share a cosine and have opposite sines, and so do outputs k and n - k. */
INLINE void odd_dft(int n, operand *x, vec turn)
{
    int half = n / 2;
    operand first = x[0], sum[MAX_SMALL_DFT / 2 + 1], difference[MAX_SMALL_DFT / 2 + 1];
    UNROLLED for (int j = 1; j <= half; j++)
    {
        sum[j] = plus(x[j], x[n - j]);
        difference[j] = minus(x[j], x[n - j]);
        x[0] = plus(x[0], sum[j]);
    }
    UNROLLED for (int k = 1; k <= half; k++)
    {
        operand even = first, odd = scaled(difference[1], sine(k, n));
        UNROLLED for (int j = 1; j <= half; j++)
        {
            even = plus(even, scaled(sum[j], cosine(j * k, n)));
            if (j > 1) odd = plus(odd, scaled(difference[j], sine(j * k, n)));
        }
        x[k] = plus(even, quarter_turn(odd, turn, 1));
        x[n - k] = minus(even, quarter_turn(odd, turn, 1));
    }
}

/* For n of 1, 4, or a prime up to MAX_SMALL_DFT. */
INLINE void small_dft(int n, operand *x, vec turn)
{
    if (n == 2)
        dft2(&x[0], &x[1]);
    else if (n == 4)
        dft4(x, turn);
    else if (n > 1)
        odd_dft(n, x, turn);
}

/* The including file says where a butterfly reads and writes. */
typedef struct legs legs;
INLINE operand get(const legs *at, int j);
INLINE void put(const legs *at, int k, operand x);

/* A butterfly of radix a * b, as b transforms of a values and then a of b. Factors with no common
 * divisor need no rotations between them (Good and Thomas). Values are read when first needed and
 * written when ready, which keeps few in registers; all reads come before all writes. */
INLINE void directed_butterfly(int a, int b, const legs *at, vec turn)
{
    int radix = a * b;
    bool coprime = b == 1 || a % b != 0;
    operand between[MAX_FIXED_RADIX], x[MAX_SMALL_DFT];
    UNROLLED for (int group = 0; group < b; group++)
    {
        UNROLLED for (int i = 0; i < a; i++) between[group * a + i] =
            get(at, (b * i + (coprime ? a : 1) * group) % radix);
        small_dft(a, between + group * a, turn);
    }
    UNROLLED for (int k = 0; k < a; k++)
    {
        UNROLLED for (int group = 0; group < b; group++)
        {
            x[group] = between[group * a + k];
            if (!coprime) x[group] = rotate(x[group], turn, group * k, radix);
        }
        small_dft(b, x, turn);
        UNROLLED for (int m = 0; m < b; m++) put(at, k + a * m, x[coprime ? (k + a * m) % b : m]);
    }
}

INLINE void butterfly(int a, int b, const legs *at)
{
    directed_butterfly(a, b, at, CONJUGATING);
}

#ifndef INTERLEAVED
/* odd_dft() for a radix that is not a constant. It makes outputs k and k + 1 together, so `roots`
 * has, for each odd k and then each j from 1, exp(-2 pi i jk/radix) and the same for k + 1. */
INLINE void prime_butterfly(int radix, const real *roots, const legs *at)
{
    int half = radix / 2;
    cvec sum[MAX_PRIME_RADIX / 2], difference[MAX_PRIME_RADIX / 2];
    cvec first = get(at, 0), total = first;
    for (int j = 0; j < half; j++) {
        cvec low = get(at, j + 1), high = get(at, radix - 1 - j);
        sum[j] = add(low, high);
        difference[j] = subtract(high, low);
        total = add(total, sum[j]);
    }
    put(at, 0, total);
    for (int k = 1; k <= half; k += 2) {
        cvec even[2] = {first, first}, odd[2] = {0};
        for (int j = 0; j < half; j++, roots += 4) {
            cvec cosine_part = load_element(&sum[j]), sine_part = load_element(&difference[j]);
            UNROLLED for (int i = 0; i < 2; i++)
            {
                even[i] = add(even[i], times(cosine_part, roots[2 * i]));
                odd[i] = add(odd[i], times(sine_part, roots[2 * i + 1]));
            }
        }
        UNROLLED for (int i = 0; i < 2; i++)
        {
            if (k + i > half) continue;
            put(at, k + i, add(even[i], quarter_turn(odd[i], CONJUGATING, 1)));
            put(at, radix - k - i, subtract(even[i], quarter_turn(odd[i], CONJUGATING, 1)));
        }
    }
}
#endif

#endif

/* Forward transforms of a few vectors in registers. Every argument but the values is a constant
 * where these are inlined, so their loops and tables fold away. */
#ifndef EPICYCLE_CPU_BUTTERFLIES_H
#define EPICYCLE_CPU_BUTTERFLIES_H

#include "cpu/vector.h"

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

/* x * exp(-2 pi i k/n), for n of 4, 8, 9 or 16. */
INLINE cvec rotate(cvec x, int k, int n)
{
    if (n != 9) {
        k *= 16 / n;
        n = 16;
        if (k & 8) x = (cvec){-x.re, -x.im};
        if (k & 4) x = times_minus_i(x);
        k &= 3;
        if (k == 2) return times((cvec){x.re + x.im, x.im - x.re}, cosine(k, n));
    }
    if (k == 0) return x;
    real c = cosine(k, n), s = sine(k, n);
    return (cvec){x.re * c + x.im * s, x.im * c - x.re * s};
}

INLINE void dft2(cvec *a, cvec *b)
{
    cvec sum = add(*a, *b);
    *b = subtract(*a, *b);
    *a = sum;
}

INLINE void dft4(cvec x[4])
{
    dft2(&x[0], &x[2]);
    dft2(&x[1], &x[3]);
    cvec even = x[2], odd = times_minus_i(x[3]);
    x[2] = subtract(x[0], x[1]);
    x[0] = add(x[0], x[1]);
    x[1] = add(even, odd);
    x[3] = subtract(even, odd);
}

/* Inputs j and n - j share a cosine and have opposite sines, and so do outputs k and n - k. */
INLINE void odd_dft(int n, cvec x[MAX_SMALL_DFT])
{
    int half = n / 2;
    cvec first = x[0], sum[MAX_SMALL_DFT / 2 + 1], difference[MAX_SMALL_DFT / 2 + 1];
    UNROLLED for (int j = 1; j <= half; j++)
    {
        sum[j] = add(x[j], x[n - j]);
        difference[j] = subtract(x[j], x[n - j]);
        x[0] = add(x[0], sum[j]);
    }
    UNROLLED for (int k = 1; k <= half; k++)
    {
        cvec even = first, odd = times(difference[1], sine(k, n));
        UNROLLED for (int j = 1; j <= half; j++)
        {
            even = add(even, times(sum[j], cosine(j * k, n)));
            if (j > 1) odd = add(odd, times(difference[j], sine(j * k, n)));
        }
        x[k] = add(even, times_minus_i(odd));
        x[n - k] = subtract(even, times_minus_i(odd));
    }
}

/* For n of 1, 4, or a prime up to MAX_SMALL_DFT. */
INLINE void small_dft(int n, cvec x[MAX_SMALL_DFT])
{
    if (n == 2)
        dft2(&x[0], &x[1]);
    else if (n == 4)
        dft4(x);
    else if (n > 1)
        odd_dft(n, x);
}

#endif

/* Emits small DFTs: primes by their symmetry, and other radices from their factors. */
#include "gpu/fft/emit/butterfly.h"

#include "common/numbers.h"
#include "gpu/fft/plan/schedule.h"

static void butterfly_of_two(ir_complex *x)
{
    ir_complex sum = ir_cadd(x[0], x[1]);
    x[1] = ir_csub(x[0], x[1]);
    x[0] = sum;
}

/* X[k], X[p-k] = x[0] + sum of cos(2 pi jk/p) (x[j] + x[p-j]) -+ i sin(2 pi jk/p) (x[j] - x[p-j]).
 */
static void butterfly_of_odd_prime(ir_complex *x, int prime)
{
    ir_complex first = x[0], sums[FFT_MAX_RADIX], differences[FFT_MAX_RADIX];
    for (int j = 1; 2 * j < prime; j++) {
        sums[j] = ir_cadd(x[j], x[prime - j]);
        differences[j] = ir_csub(x[j], x[prime - j]);
        x[0] = ir_cadd(x[0], sums[j]);
    }
    for (int k = 1; 2 * k < prime; k++) {
        ir_complex even = first, odd = {ir_like(first.re, 0), ir_like(first.re, 0)};
        for (int j = 1; 2 * j < prime; j++) {
            root w = unit_root(j * k, prime);
            even = ir_cfma(sums[j], ir_like(first.re, w.re), even);
            odd = ir_cfma(differences[j], ir_like(first.re, w.im), odd);
        }
        x[k] = ir_cadd(even, ir_cmul_i(odd));
        x[prime - k] = ir_csub(even, ir_cmul_i(odd));
    }
}

/* DFTs of `first` points, then of `second`. Coprime factors need no twiddles between (Good and
 * Thomas); others are Cooley and Tukey's. */
static void butterfly_of_product(ir_complex *x, int first, int second, bool coprime)
{
    int radix = first * second;
    ir_complex between[FFT_MAX_RADIX] = {0}, part[FFT_MAX_RADIX] = {0};
    for (int b = 0; b < second; b++) {
        for (int a = 0; a < first; a++)
            part[a] = x[(a * second + b * (coprime ? first : 1)) % radix];
        fft_butterfly(part, first);
        for (int a = 0; a < first; a++) {
            root w = unit_root(coprime ? 0 : a * b, radix);
            ir_complex twiddle = {ir_like(x->re, w.re), ir_like(x->re, w.im)};
            between[a * second + b] = ir_cmul(part[a], twiddle);
        }
    }
    for (int a = 0; a < first; a++) fft_butterfly(between + a * second, second);
    for (int k = 0; k < radix; k++)
        x[k] = between[k % first * second + (coprime ? k % second : k / first)];
}

void fft_butterfly(ir_complex *points, int radix)
{
    if (radix == 1) return;
    int prime = (int)largest_prime_factor(radix), power = prime;
    while (radix % (power * prime) == 0) power *= prime;
    if (radix == 2) {
        butterfly_of_two(points);
    } else if (radix == prime) {
        butterfly_of_odd_prime(points, prime);
    } else {
        int first = power < radix ? power : radix % 8 == 0 ? 4 : prime;
        butterfly_of_product(points, first, radix / first, power < radix);
    }
}

/* Designs an FIR and an IIR filter for a signal at 48 kHz, and checks their gains. */
#include <complex.h>
#include <epicycle/epicycle.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void check(epi_status status)
{
    if (status == EPI_OK) return;
    fprintf(stderr, "%s\n", epi_last_error());
    exit(EXIT_FAILURE);
}

static double gain_at(double frequency, const double *coefficients, int64_t count)
{
    double complex sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += coefficients[i] * cexp(-2 * acos(-1) * frequency * i * I);
    return cabs(sum);
}

int main(void)
{
    /* A low-pass filter that falls by 80 dB from 3.5 to 4.5 kHz. */
    const double rate = 48000, edge = 4000 / rate;
    int64_t n;
    check(epi_kaiser_length(80, 1000 / rate, &n));
    double *taps = malloc(n * sizeof *taps);
    check(epi_design_fir(EPI_FIR_DESIGN(.length = n, .edges = &edge, .attenuation = 80), taps));

    /* A Butterworth band-pass filter. Two edges double the order, so it has 4 sections. */
    double sections[4][6];
    check(epi_design_sos(
        EPI_IIR_DESIGN(.band = EPI_BANDPASS, .order = 4, .edges = {300 / rate, 3400 / rate}),
        sections[0]));

    const double fir = 20 * log10(gain_at(5000 / rate, taps, n));
    double iir = 0;
    for (int i = 0; i < 4; i++)
        iir += 20 *
               log10(gain_at(300 / rate, sections[i], 3) / gain_at(300 / rate, sections[i] + 3, 3));
    printf("FIR at 5 kHz: %.1f dB\nIIR at 300 Hz: %.2f dB\n", fir, iir);
    free(taps);
    return fir < -80 && fabs(iir + 3.01) < 0.01 ? EXIT_SUCCESS : EXIT_FAILURE;
}

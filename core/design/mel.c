/* Mel filter banks. */
#include "design/design.h"

/* Slaney's scale reaches 15 mels at 1 kHz. From there, each 27 mels multiply the frequency by 6.4.
 */
static double to_mel(epi_mel_scale scale, double hertz)
{
    if (scale == EPI_MEL_HTK) return 2595 * log10(1 + hertz / 700);
    return hertz < 1000 ? 15 * hertz / 1000 : 15 + 27 * log(hertz / 1000) / log(6.4);
}

static double to_hertz(epi_mel_scale scale, double mel)
{
    if (scale == EPI_MEL_HTK) return 700 * (pow(10, mel / 2595) - 1);
    return mel < 15 ? 1000 * mel / 15 : 1000 * pow(6.4, (mel - 15) / 27);
}

/* Band i rises from corner i, peaks at corner i + 1, and falls to corner i + 2. */
static double corner(const epi_mel_design *d, int64_t i)
{
    const double low = to_mel(d->scale, d->low), high = to_mel(d->scale, d->high);
    return to_hertz(d->scale, low + (high - low) * i / (d->bands + 1.0));
}

static epi_status check_design(const epi_mel_design *d)
{
    if ((unsigned)d->scale > EPI_MEL_HTK)
        return FAIL(EPI_ERROR_ARGUMENT, "scale is %d, which is no epi_mel_scale", (int)d->scale);
    if (!(d->rate > 0 && isfinite(d->rate)))
        return FAIL(EPI_ERROR_ARGUMENT, "rate is %g; it must be above 0 and finite", d->rate);
    TRY(check_count("fft_length", d->fft_length));
    TRY(check_count("bands", d->bands));
    if (d->fft_length / 2 + 1 > MAX_COUNT / d->bands)
        return FAIL(EPI_ERROR_SIZE, "the filter bank has more than 2^44 weights");
    if (d->low >= 0 && d->low < d->high && isfinite(d->high)) return EPI_OK;
    return FAIL(EPI_ERROR_ARGUMENT, "low is %g and high is %g; they must be 0 <= low < high",
                d->low, d->high);
}

epi_status epi_design_mel(const epi_mel_design *design, double *weights)
{
    REQUIRE(design);
    epi_mel_design d;
    TRY(read_struct("epi_mel_design", design, &d, sizeof d));
    if (d.high == 0) d.high = d.rate / 2;
    TRY(check_design(&d));
    TRY(check_array("weights", weights, EPI_F64));

    const int64_t bins = d.fft_length / 2 + 1;
    for (int64_t band = 0; band < d.bands; band++) {
        const double start = corner(&d, band), peak = corner(&d, band + 1);
        const double end = corner(&d, band + 2), height = d.unscaled ? 1 : 2 / (end - start);
        for (int64_t k = 0; k < bins; k++) {
            const double f = k * d.rate / d.fft_length;
            const double share = f < peak ? (f - start) / (peak - start) : (end - f) / (end - peak);
            weights[band * bins + k] = share > 0 ? height * share : 0;
        }
    }
    return EPI_OK;
}

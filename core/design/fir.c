/* FIR filters by the window method, Kaiser's estimates, and the default resampling filter. */
#include "design/design.h"

/* Kaiser's estimate for 100 dB is 64.1 periods of the lower rate on each side of the centre, but
 * that filter falls short. These two values reach 100 dB at every ratio. */
#define RESAMPLER_HALF_PERIODS 66
#define RESAMPLER_ATTENUATION 101.5

#define MAX_ATTENUATION 1000 /* far more than a double resolves */

double epi_kaiser_beta(double attenuation)
{
    if (attenuation <= 21) return 0;
    if (attenuation <= 50)
        return 0.5842 * pow(attenuation - 21, 0.4) + 0.07886 * (attenuation - 21);
    return 0.1102 * (attenuation - 8.7);
}

epi_status epi_kaiser_length(double attenuation, double width, int64_t *length)
{
    REQUIRE(length);
    if (!(attenuation >= 8 && attenuation <= MAX_ATTENUATION))
        return FAIL(EPI_ERROR_ARGUMENT, "attenuation is %g dB; it must be from 8 to %d",
                    attenuation, MAX_ATTENUATION);
    if (!(width > 0 && isfinite(width)))
        return FAIL(EPI_ERROR_ARGUMENT, "width is %g; it must be above 0 and finite", width);
    const double estimate = ceil((attenuation - 7.95) / 2.285 / (2 * M_PI * width) + 1);
    if (estimate > (double)MAX_COUNT)
        return FAIL(EPI_ERROR_SIZE, "a width of %g needs %g taps; the limit is 2^44", width,
                    estimate);
    *length = (int64_t)estimate;
    return EPI_OK;
}

static bool passes_zero(const epi_fir_design *d)
{
    return d->band == EPI_LOWPASS || d->band == EPI_BANDSTOP;
}

static bool passes_nyquist(const epi_fir_design *d)
{
    return passes_zero(d) == (d->edge_count % 2 == 0);
}

static epi_status check_design(const epi_fir_design *d)
{
    TRY(check_band(d->band));
    TRY(check_count("length", d->length));
    if (edges_of(d->band) == 1 ? d->edge_count != 1 : d->edge_count < 2)
        return FAIL(
            EPI_ERROR_SIZE,
            "edge_count is %d; a low-pass or high-pass filter has one edge, and a band-pass "
            "or band-stop filter has two or more",
            d->edge_count);
    TRY(check_array("edges", d->edges, EPI_F64));
    TRY(check_edges(d->edges, d->edge_count, false));
    if (passes_nyquist(d) && d->length % 2 == 0)
        return FAIL(EPI_ERROR_SIZE,
                    "length is %" PRId64 "; it must be odd to pass the Nyquist frequency",
                    d->length);
    if (!(d->attenuation >= 0 && d->attenuation <= MAX_ATTENUATION))
        return FAIL(EPI_ERROR_ARGUMENT, "attenuation is %g dB; it must be from 0 to %d",
                    d->attenuation, MAX_ATTENUATION);
    if (d->window && d->attenuation != 0)
        return FAIL(EPI_ERROR_ARGUMENT, "set either window or attenuation, not both");
    return d->window ? check_array("window", d->window, EPI_F64) : EPI_OK;
}

/* The ideal filter's impulse response at time t. Each edge adds or subtracts an ideal low-pass
 * filter, in turn. */
static double ideal_response(const epi_fir_design *d, double t)
{
    double sum = passes_nyquist(d) && t == 0, sign = passes_zero(d) ? 1 : -1;
    for (int i = 0; i < d->edge_count; i++, sign = -sign)
        sum += sign * 2 * d->edges[i] * sinc(2 * d->edges[i] * t);
    return sum;
}

/* The gain at the centre of the first pass band. A band that reaches 0 or 0.5 has its centre there,
 * since it continues in its mirror image. */
static double centre_gain(const epi_fir_design *d, const double *taps)
{
    const double frequency = passes_zero(d)       ? 0
                             : d->edge_count == 1 ? 0.5
                                                  : (d->edges[0] + d->edges[1]) / 2;
    double gain = 0;
    for (int64_t i = 0; i < d->length; i++)
        gain += taps[i] * cos(2 * M_PI * frequency * (i - (d->length - 1) / 2.0));
    return gain;
}

epi_status epi_design_fir(const epi_fir_design *design, double *taps)
{
    REQUIRE(design);
    epi_fir_design d;
    TRY(read_struct("epi_fir_design", design, &d, sizeof d));
    if (!d.edge_count) d.edge_count = edges_of(d.band);
    TRY(check_design(&d));
    TRY(check_array("taps", taps, EPI_F64));

    if (!d.window) {
        TRY(epi_window(d.attenuation != 0 ? EPI_WINDOW_KAISER : EPI_WINDOW_HAMMING,
                       epi_kaiser_beta(d.attenuation), EPI_SYMMETRIC, EPI_F64, d.length, taps));
        d.window = taps;
    }
    for (int64_t left = 0, right = d.length - 1; left <= right; left++, right--) {
        const double ideal = ideal_response(&d, (right - left) / 2.0);
        const double right_tap = ideal * d.window[right];
        taps[left] = ideal * d.window[left];
        taps[right] = right_tap;
    }
    if (d.unscaled) return EPI_OK;
    const double gain = centre_gain(&d, taps);
    if (!isnormal(gain))
        return FAIL(EPI_ERROR_ARGUMENT,
                    "with this window the pass band's gain is %g, which cannot be scaled to 1",
                    gain);
    for (int64_t i = 0; i < d.length; i++) taps[i] /= gain;
    return EPI_OK;
}

epi_status epi_resampler_length(int64_t up, int64_t down, int64_t *length)
{
    REQUIRE(length);
    if (up < 1 || down < 1 || up > INT32_MAX || down > INT32_MAX)
        return FAIL(EPI_ERROR_SIZE,
                    "the ratio is %" PRId64 "/%" PRId64 "; up and down must be from 1 to 2^31 - 1",
                    up, down);
    const int64_t period = up > down ? up : down;
    *length = period == 1 ? 1 : 2 * RESAMPLER_HALF_PERIODS * period + 1;
    return EPI_OK;
}

epi_status epi_design_resampler(int64_t up, int64_t down, double *taps)
{
    int64_t length;
    TRY(epi_resampler_length(up, down, &length));
    const double lower_nyquist = 0.5 / (up > down ? up : down), edge = 0.95 * lower_nyquist;
    TRY(epi_design_fir(
        EPI_FIR_DESIGN(.length = length, .edges = &edge, .attenuation = RESAMPLER_ATTENUATION),
        taps));
    for (int64_t i = 0; i < length; i++) taps[i] *= up;
    return EPI_OK;
}

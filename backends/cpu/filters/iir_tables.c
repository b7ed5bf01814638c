/* An IIR filter's tables: its coefficients, and what carries its state over a chunk. */
#include "cpu/filters/iir_tables.h"
#include "cpu/filters/scalars.h"

#include <complex.h>
#include <math.h>

#define TINY_GAIN 0x1p-20
#define MOST_PROBES 64
#define MOST_GROWTH 2 /* of an unstable filter's state in a chunk */

enum { B0, B1, B2, A0, A1, A2, BIQUAD };

static bool is_biquads(const epi_iir_step *iir)
{
    return iir->order <= 2 && !iir->is_complex;
}

/* Coefficient k of a section, as if it had order 2. */
static double biquad_coefficient(const epi_iir_step *iir, int64_t section, int k)
{
    if (iir->order == 2) return iir->coefficients[BIQUAD * section + k];
    return k % 3 == 2 ? 0 : iir->coefficients[k / 3 * 2 + k % 3];
}

static double complex outer_pole(const epi_iir_step *iir, int64_t section)
{
    const double centre = -biquad_coefficient(iir, section, A1) / 2;
    const double complex root = csqrt(centre * centre - biquad_coefficient(iir, section, A2));
    return centre < 0 ? centre - root : centre + root;
}

/* Carrying costs the square of the sections, and a chunk grows with them to keep it a small part.
 */
int64_t iir_chunk_length(const epi_iir_step *iir)
{
    if (!is_biquads(iir) || iir->section_count > MOST_CHUNKED_SECTIONS) return 0;
    int64_t chunk = 16;
    while (chunk < 128 && chunk < 16 * (int64_t)iir->section_count) chunk *= 2;
    for (int s = 0; s < iir->section_count; s++)
        if (!(pow(cabs(outer_pole(iir, s)), (double)chunk) <= MOST_GROWTH)) return 0;
    return chunk;
}

/* ---- Coefficients ---- */

static double log_magnitude(const double *c, double complex z)
{
    return log2(fmax(cabs((c[0] * z + c[1]) * z + c[2]), 0x1p-1000));
}

/* Designs put a narrow filter's whole gain in one section, and what follows could then be so small
 * that it is flushed to zero. Powers of two, which change no other bit, bring each section's peak
 * response to about 1. The peaks are sought at the angles of poles. */
static void balance_gains(const epi_iir_step *iir, double *scales)
{
    const int sections = iir->section_count, probes = (int)min_i64(sections, MOST_PROBES);
    bool has_tiny_gain = false;
    for (int s = 0; s < sections; s++) scales[s] = 1;
    for (int64_t s = 0; s + 1 < sections && is_biquads(iir); s++) {
        const double *b = iir->coefficients + BIQUAD * s;
        const double gain = fabs(b[B0]) + fabs(b[B1]) + fabs(b[B2]);
        if (gain == 0) return;
        has_tiny_gain |= gain < TINY_GAIN;
    }
    double response[MOST_PROBES] = {0};
    for (int64_t s = 0; s + 1 < sections && has_tiny_gain; s++) {
        const double *c = iir->coefficients + BIQUAD * s;
        double peak = -INFINITY;
        for (int i = 0; i < probes; i++) {
            const double complex z = cexp(I * carg(outer_pole(iir, i * sections / probes)));
            response[i] += log_magnitude(c, z) - fmax(log_magnitude(c + A0, z), -40);
            peak = fmax(peak, response[i]);
        }
        /* Nothing is scaled down, nor up by more than the least gain so far would be. */
        const double gain = fabs(c[B0]) + fabs(c[B1]) + fabs(c[B2]);
        const double most = (s ? log2(scales[s - 1]) : 0) - fmin(0, log2(gain));
        scales[s] = exp2(floor(fmax(0, fmin(-peak, fmin(most, 1000)))));
    }
}

static void round_coefficients(const epi_iir_step *iir, const double *scales, int64_t size,
                               void *rounded, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        const int64_t s = i / BIQUAD;
        double value =
            is_biquads(iir) ? biquad_coefficient(iir, s, (int)(i % BIQUAD)) : iir->coefficients[i];
        if (is_biquads(iir) && i % BIQUAD < A0) value *= scales[s] / (s ? scales[s - 1] : 1);
        write_scalar(size, rounded, i, value);
    }
}

/* ---- Chunks ---- */

typedef struct simulation {
    const iir_cascade *cascade;
    int64_t size;
    long double z[MOST_CHUNKED_SECTIONS][2];
} simulation;

static void simulate_sample(simulation *run, long double x)
{
    for (int64_t s = 0; s < run->cascade->sections; s++) {
        long double c[BIQUAD], *z = run->z[s];
        for (int k = 0; k < BIQUAD; k++)
            c[k] = read_scalar(run->size, run->cascade->coefficients, BIQUAD * s + k);
        const long double y = c[B0] * x + z[0];
        z[0] = c[B1] * x + z[1] - c[A1] * y;
        z[1] = c[B2] * x - c[A2] * y;
        x = y;
    }
}

static long double carried_value(const simulation *run, int64_t section, int k)
{
    const long double *z = run->z[section];
    return k ? z[1] + run->cascade->centres[section] * z[0] : z[0];
}

/* The response of the state to an impulse, backwards. */
static void find_weights(const iir_cascade *cascade, int64_t size, void *weights)
{
    simulation run = {cascade, size, {{0}}};
    for (int64_t n = cascade->chunk - 1; n >= 0; n--) {
        simulate_sample(&run, n == cascade->chunk - 1);
        for (int64_t s = 0; s < cascade->sections; s++)
            for (int k = 0; k < 2; k++)
                write_scalar(size, weights, 2 * (s * cascade->chunk + n) + k,
                             (double)carried_value(&run, s, k));
    }
}

/* Where a chunk of silence takes each value of the state. */
static void find_transitions(const iir_cascade *cascade, int64_t size, transition *transitions,
                             transition *remainders)
{
    for (int from = 0; from < cascade->sections; from++)
        for (int column = 0; column < 2; column++) {
            simulation run = {cascade, size, {{0}}};
            run.z[from][0] = !column;
            run.z[from][1] = column ? 1 : -cascade->centres[from];
            for (int64_t n = 0; n < cascade->chunk; n++) simulate_sample(&run, 0);
            for (int s = from; s < cascade->sections; s++)
                for (int k = 0; k < 2; k++) {
                    const long double exact = carried_value(&run, s, k);
                    transitions[s * (s + 1) / 2 + from].column[column][k] = (double)exact;
                    if (s == from)
                        remainders[s].column[column][k] = (double)(exact - (double)exact);
                }
        }
}

static epi_status make_chunk_tables(iir_cascade *cascade, arena *owner, int64_t size)
{
    const int64_t sections = cascade->sections, pairs = sections * (sections + 1) / 2;
    double *centres = arena_alloc(owner, (size_t)sections * sizeof *centres);
    void *weights = arena_alloc(owner, (size_t)(2 * sections * cascade->chunk * size));
    transition *transitions = arena_alloc(owner, (size_t)(pairs + sections) * sizeof *transitions);
    if (!centres || !weights || !transitions) return EPI_ERROR_MEMORY;
    /* A first-order section's z1 stays exactly zero. */
    for (int64_t s = 0; s < sections; s++)
        if (read_scalar(size, cascade->coefficients, BIQUAD * s + A2) != 0)
            centres[s] = -read_scalar(size, cascade->coefficients, BIQUAD * s + A1) / 2;
    cascade->centres = centres;
    cascade->weights = weights;
    cascade->transitions = transitions;
    cascade->remainders = transitions + pairs;
    find_weights(cascade, size, weights);
    find_transitions(cascade, size, transitions, transitions + pairs);
    return EPI_OK;
}

epi_status iir_make_tables(iir_cascade *cascade, const double **scales, arena *owner,
                           const epi_iir_step *iir, int64_t scalar_size, int64_t chunk)
{
    *cascade = (iir_cascade){iir->section_count, is_biquads(iir) ? 2 : iir->order,
                             iir->is_complex != 0, .chunk = chunk};
    const int64_t count = (int64_t)cascade->sections * 2 * (cascade->order + 1)
                          << cascade->is_complex;
    double *found = arena_alloc(owner, (size_t)cascade->sections * sizeof *found);
    void *coefficients = arena_alloc(owner, (size_t)(count * scalar_size));
    if (!found || !coefficients) return EPI_ERROR_MEMORY;
    balance_gains(iir, found);
    round_coefficients(iir, found, scalar_size, coefficients, count);
    *scales = found;
    cascade->coefficients = coefficients;
    return chunk ? make_chunk_tables(cascade, owner, scalar_size) : EPI_OK;
}

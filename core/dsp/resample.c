/* Resampling with the default filter. */
#include "dsp/dsp.h"

#define LONGEST_TABLE ((int64_t)1 << 18)

/* Samples of an interpolated filter for each period of the lower rate. Linear interpolation then
 * leaves images about 130 dB down. */
#define TABLE_RESOLUTION 1500

/* A table of the filter for up/down, after `zeros` zeros. */
static epi_status add_filter(graph *g, int64_t up, int64_t down, int64_t zeros, int64_t length,
                             int *taps)
{
    TRY(add_table(g, EPI_F64, 1, (int64_t[]){zeros + length}, taps));
    double *values = g->tables[g->nodes[*taps].memory.at.index].values;
    return epi_design_resampler(up, down, values + zeros);
}

static epi_status add_resampler(graph *g, int64_t up, int64_t down, int *value)
{
    if (up < 1 || down < 1 || up > MAX_FACTOR || down > MAX_FACTOR)
        return FAIL(EPI_ERROR_ARGUMENT,
                    "the ratio is %" PRId64 "/%" PRId64 "; both numbers must be from 1 to 2^31", up,
                    down);
    const int64_t divisor = common_divisor(up, down);
    epi_fir_step fir = {.up = up / divisor, .down = down / divisor};
    TRY(add_floats(g, EPI_TYPE_DEFAULT, value));
    if (up == down) return EPI_OK;

    int64_t length, zeros = 0, table_up = fir.up, table_down = fir.down;
    TRY(epi_resampler_length(fir.up, fir.down, &length));
    fir.offset = length / 2;
    const int64_t resolution = steps_to_cover(TABLE_RESOLUTION * lesser(up, down), down);
    if (length > LONGEST_TABLE && resolution < fir.up) {
        /* Rounding the ratio down moves the edges by less than a part in TABLE_RESOLUTION. */
        table_up = fir.resolution = resolution;
        table_down = steps_to_cover(resolution * down, up);
        if (up > down) table_down = 1;
        /* The filter for 1/1 would be a single tap, so the table's ratio must differ from it. */
        table_down += table_down == table_up;
        TRY(epi_resampler_length(table_up, table_down, &length));
        /* The centre must fall on an input sample, so that the timing is exact. */
        const int64_t samples_before = steps_to_cover(length / 2, resolution);
        zeros = samples_before * resolution - length / 2;
        fir.offset = samples_before * fir.up;
    }
    int taps;
    TRY(add_filter(g, table_up, table_down, zeros, length, &taps));
    TRY(add_conversion(g, epi_type_scalar(g->nodes[*value].type), &taps));
    return add_direct_fir(g, &fir, true, taps, value);
}

epi_value epi_pipe_resample(epi_pipeline *pipeline, epi_value a, int64_t up, int64_t down)
{
    PIPE_STEP_ON(pipeline, "resample", a, add_resampler(g, up, down, &value));
}

/* Transform lengths for filtering, and a filter's spectrum. */
#include "dsp/filter.h"

#include <stdlib.h>
#include <string.h>

int64_t fast_length(int64_t n)
{
    static const int odd_parts[] = {1, 3, 5};
    int64_t best = INT64_MAX;
    for (int i = 0; i < COUNT_OF(odd_parts); i++) {
        int64_t length = 2 * odd_parts[i];
        while (length < n) length *= 2;
        if (length < best) best = length;
    }
    return best;
}

int64_t overlap_save_length(int64_t taps)
{
    /* Eight times the taps wastes an eighth of each transform. Past 4096 points a row leaves the
     * first cache, or a GPU's shared memory, and wasting a quarter costs less. */
    int64_t length = 256;
    while (length < 4 * taps || (length < 8 * taps && length < 4096)) length *= 2;
    return length;
}

double complex tap_at(epi_type type, const void *taps, int64_t index)
{
    const float *singles = taps;
    const double *doubles = taps;
    switch (type) {
    case EPI_F32: return singles[index];
    case EPI_F64: return doubles[index];
    case EPI_CF32: return singles[2 * index] + I * singles[2 * index + 1];
    default: return doubles[2 * index] + I * doubles[2 * index + 1];
    }
}

/* More than MAX_ELEMENTS where the product would be. */
static int64_t element_count(int rank, const int64_t *n)
{
    int64_t count = 1;
    for (int d = 0; d < rank; d++)
        if (__builtin_mul_overflow(count, n[d], &count) || count > MAX_ELEMENTS)
            return MAX_ELEMENTS + 1;
    return count;
}

epi_status allocate_taps(padded_filter *filter)
{
    const int64_t count = element_count(filter->rank, filter->n);
    if (count > MAX_ELEMENTS)
        return FAIL(EPI_ERROR_SIZE, "the padded filter would pass 2^44 elements");
    filter->taps = calloc(count, sizeof *filter->taps);
    return filter->taps ? EPI_OK : OUT_OF_MEMORY();
}

static epi_pipe_fft_desc describe_transform(const padded_filter *filter, epi_direction direction)
{
    epi_pipe_fft_desc desc = *EPI_PIPE_FFT(.axis_count = filter->axis_count);
    memcpy(desc.axes, filter->axes, sizeof desc.axes);
    if (!epi_type_is_complex(filter->type))
        desc.kind = direction == EPI_FORWARD ? EPI_R2C : EPI_C2R;
    if (desc.kind == EPI_C2R) desc.n = filter->n[filter->axes[filter->axis_count - 1]];
    return desc;
}

epi_value transform_as(const padded_filter *filter, epi_pipeline *pipeline, epi_direction direction,
                       epi_value value)
{
    const epi_pipe_fft_desc desc = describe_transform(filter, direction);
    return epi_pipe_fft(pipeline, direction, value, &desc);
}

/* Like a table of twiddles, the spectrum is made on the host in double precision. That rounds it
 * once, and compiles no kernel that would never run again. */
static epi_status compute_spectrum(const padded_filter *filter, void *spectrum)
{
    epi_pipe_array taps = *EPI_PIPE_ARRAY(.type = EPI_CF64, .rank = filter->rank);
    memcpy(taps.n, filter->n, sizeof taps.n);
    epi_pipe_fft_desc forward = describe_transform(filter, EPI_FORWARD);
    forward.scaling = EPI_SCALE_FORWARD;

    epi_context *host = NULL;
    epi_pipeline *pipeline = NULL;
    epi_plan *plan = NULL;
    epi_status status = epi_context_create(
        &EPI_CONTEXT_OPTIONS(.backend = "cpu", .threads = 1, .log = EPI_LOG_OFF), &host);
    if (status == EPI_OK) status = epi_pipeline_create(host, 1, &pipeline);
    if (status == EPI_OK) {
        epi_value x = epi_pipe_load(pipeline, &taps);
        if (forward.kind == EPI_R2C) x = epi_pipe_unary(pipeline, EPI_OP_REAL, x);
        x = epi_pipe_fft(pipeline, EPI_FORWARD, x, &forward);
        epi_pipe_store(
            pipeline, x,
            EPI_PIPE_ARRAY(.slot = EPI_SLOT_OUT, .type = epi_type_complex(filter->type)));
        status = epi_pipeline_plan(pipeline, 0, &plan);
    }
    if (status == EPI_OK) status = epi_exec_host(plan, EPI_FORWARD, filter->taps, spectrum);
    epi_plan_destroy(plan);
    epi_pipeline_destroy(pipeline);
    epi_context_destroy(host);
    return status;
}

epi_status add_spectrum(const padded_filter *filter, epi_pipeline *pipeline, epi_value *spectrum)
{
    epi_pipe_array table =
        *EPI_PIPE_ARRAY(.type = epi_type_complex(filter->type), .rank = filter->rank);
    memcpy(table.n, filter->n, sizeof table.n);
    const int halved = filter->axes[filter->axis_count - 1];
    if (!epi_type_is_complex(filter->type)) table.n[halved] = table.n[halved] / 2 + 1;

    void *values = malloc(element_count(table.rank, table.n) * epi_type_size(table.type));
    const epi_status status = values ? compute_spectrum(filter, values) : OUT_OF_MEMORY();
    if (status == EPI_OK) *spectrum = epi_pipe_table(pipeline, &table, values);
    free(values);
    return status;
}

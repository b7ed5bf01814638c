/* Transform lengths for filtering, a filter's spectrum, and the end of a ready-made chain. */
#include "dsp/dsp.h"

int64_t block_length(int64_t n)
{
    static const int odd_parts[] = {1, 3, 5};
    int64_t best = INT64_MAX;
    for (int i = 0; i < COUNT_OF(odd_parts); i++) {
        int64_t length = 2 * (int64_t)odd_parts[i];
        while (length < n) length *= 2;
        best = lesser(best, length);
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

static epi_pipe_fft_desc describe_transform(const convolution_axes *along, epi_direction direction)
{
    epi_pipe_fft_desc desc = *EPI_PIPE_FFT(.axis_count = along->count);
    memcpy(desc.axes, along->axes, sizeof desc.axes);
    if (!epi_type_is_complex(along->type)) desc.kind = direction == EPI_FORWARD ? EPI_R2C : EPI_C2R;
    if (desc.kind == EPI_C2R) desc.n = along->last_length;
    return desc;
}

epi_status add_transform_along(graph *g, const convolution_axes *along, epi_direction direction,
                               int *value)
{
    const epi_pipe_fft_desc desc = describe_transform(along, direction);
    return add_transform(g, direction, &desc, value);
}

epi_status add_spectrum(graph *g, const convolution_axes *along, int *taps)
{
    epi_pipe_fft_desc desc = describe_transform(along, EPI_FORWARD);
    desc.scaling = EPI_SCALE_FORWARD;
    TRY(add_conversion(
        g, g->nodes[*taps].is_fixed ? with_scalar(along->type, EPI_F64) : along->type, taps));
    TRY(add_transform(g, EPI_FORWARD, &desc, taps));
    return add_conversion(g, epi_type_complex(along->type), taps);
}

epi_status finish_ready_made(epi_pipeline *pipeline, epi_stream **stream, epi_plan **plan)
{
    epi_status status = pipeline->status;
    if (status != EPI_OK)
        set_error("%s", strstr(pipeline->message, "): ") + strlen("): "));
    else
        status =
            stream ? epi_pipeline_stream(pipeline, stream) : epi_pipeline_plan(pipeline, 0, plan);
    epi_pipeline_destroy(pipeline);
    return status;
}

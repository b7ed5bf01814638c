/* A stream's life: its buffers, its intake of samples, and what can be asked of it. */
#include "dsp/stream.h"

#include <math.h>
#include <stdlib.h>

/* Elements in a run: enough to fill a GPU, and on a CPU few enough to stay in its cache. */
#define GPU_RUN_ELEMENTS ((int64_t)1 << 22)
#define CPU_RUN_ELEMENTS ((int64_t)1 << 17)
#define LONGEST_SIGNAL ((int64_t)1 << 60)

epi_status check_samples(epi_type type, double zero, double *gain)
{
    if (!epi_type_size(type))
        return FAIL(EPI_ERROR_TYPE, "type is %d, which is no type", (int)type);
    if (!isfinite(zero)) return FAIL(EPI_ERROR_ARGUMENT, "zero is %g; it must be finite", zero);
    if (!isfinite(*gain)) return FAIL(EPI_ERROR_ARGUMENT, "gain is %g; it must be finite", *gain);
    if (*gain == 0) *gain = 1;
    return EPI_OK;
}

/* The floating-point type that a stored sample becomes, with its parts unchanged. */
static epi_type sample_type(const epi_stream *stream)
{
    const epi_type precision = epi_type_scalar(stream->info.out_type);
    return epi_type_is_complex(stream->info.in_type) ? epi_type_complex(precision) : precision;
}

static epi_value load_centred(const epi_stream *stream, epi_pipeline *pipeline,
                              epi_pipe_array *array)
{
    const epi_type type = sample_type(stream);
    array->type = stream->info.in_type;
    const epi_value x = epi_pipe_convert(pipeline, epi_pipe_load(pipeline, array), type);
    if (stream->zero == 0) return x;
    const double imaginary = epi_type_is_complex(type) ? stream->zero : 0;
    return epi_pipe_binary(pipeline, EPI_OP_SUB, x,
                           epi_pipe_number(pipeline, type, stream->zero, imaginary));
}

epi_value stream_load(const epi_stream *stream, epi_pipeline *pipeline, epi_pipe_array *array,
                      epi_type type)
{
    array->type = stream->input.type;
    const epi_value x =
        stream->intake ? epi_pipe_load(pipeline, array) : load_centred(stream, pipeline, array);
    return epi_pipe_convert(pipeline, x, type);
}

static epi_status create_tape(epi_context *context, tape *made, epi_type type, int64_t capacity)
{
    *made = (tape){.type = type, .capacity = capacity};
    return epi_buffer_create(context, EPI_MEMORY_DEVICE, capacity * epi_type_size(type),
                             &made->buffer);
}

/* A zero such as 127.5 cannot be written in the stored type, so the tape holds floats. */
static epi_status create_intake(epi_stream *stream, epi_context *context)
{
    const int64_t rows = steps_to_cover(input_of_steps(stream, stream->max_steps), INTAKE_ROW);
    TRY(epi_buffer_create(context, EPI_MEMORY_DEVICE,
                          rows * INTAKE_ROW * epi_type_size(stream->info.in_type),
                          &stream->stored));
    epi_pipeline *pipeline = NULL;
    TRY(epi_pipeline_create(context, rows, &pipeline));
    const epi_value x =
        load_centred(stream, pipeline, EPI_PIPE_ARRAY(.rank = 1, .n = {INTAKE_ROW}));
    epi_pipe_store(pipeline, x, EPI_PIPE_ARRAY(.slot = EPI_SLOT_OUT));
    const epi_status status = epi_pipeline_plan(pipeline, 0, &stream->intake);
    epi_pipeline_destroy(pipeline);
    return status;
}

epi_status stream_open(epi_stream *stream, epi_context *context, int64_t step_cost,
                       epi_pipeline **pipeline)
{
    epi_device_info device = EPI_DEVICE_INFO();
    TRY(epi_context_device(context, &device));
    stream->works_on_host = device.kind == EPI_DEVICE_HOST;
    const bool is_gpu = !stream->works_on_host && device.kind != EPI_DEVICE_SOFTWARE;
    const int64_t steps = greater(1, (is_gpu ? GPU_RUN_ELEMENTS : CPU_RUN_ELEMENTS) / step_cost);
    stream->max_steps = steps;

    /* Each tape has room for one run, and before it for what a run leaves unread. */
    if (stream->pads && stream->zero != 0) TRY(create_intake(stream, context));
    TRY(create_tape(context, &stream->input,
                    stream->intake ? sample_type(stream) : stream->info.in_type,
                    stream->span + input_of_steps(stream, steps) + INTAKE_ROW));
    if (stream->history.type)
        TRY(create_tape(context, &stream->history, stream->history.type,
                        2 * stream->history_kept + steps * stream->history_step));
    TRY(create_tape(context, &stream->pending, stream->info.out_type,
                    (stream->works_on_host ? 1 : steps) * stream->info.out_step));
    return epi_pipeline_create(context, steps, pipeline);
}

void epi_stream_destroy(epi_stream *stream)
{
    if (!stream) return;
    epi_plan_destroy(stream->plan);
    epi_plan_destroy(stream->summary);
    epi_plan_destroy(stream->intake);
    epi_buffer_destroy(stream->input.buffer);
    epi_buffer_destroy(stream->history.buffer);
    epi_buffer_destroy(stream->pending.buffer);
    epi_buffer_destroy(stream->stored);
    epi_buffer_destroy(stream->weights);
    free(stream->window);
    free(stream->host_weights);
    free(stream);
}

epi_status epi_stream_describe(const epi_stream *stream, epi_stream_info *info)
{
    REQUIRE(stream);
    REQUIRE(info);
    return write_struct("info", info, &stream->info, sizeof stream->info);
}

epi_status epi_stream_length(const epi_stream *stream, int64_t in_count, int64_t *out_count)
{
    REQUIRE(stream);
    REQUIRE(out_count);
    if (in_count < 0 || in_count > LONGEST_SIGNAL ||
        in_count / stream->info.in_step > LONGEST_SIGNAL / stream->info.out_step)
        return FAIL(EPI_ERROR_SIZE,
                    "in_count is %" PRId64 "; it and its output must be from 0 to 2^60", in_count);
    if (stream->check_end) TRY(stream->check_end(stream, in_count));
    *out_count = stream->length(stream, in_count);
    return EPI_OK;
}

epi_status epi_stream_prepare(epi_stream *stream, epi_queue *queue)
{
    REQUIRE(stream);
    REQUIRE(queue);
    const epi_plan *const plans[] = {stream->plan, stream->summary, stream->intake};
    for (int i = 0; i < COUNT_OF(plans); i++)
        if (plans[i]) TRY(epi_prepare(plans[i], queue, EPI_FORWARD, EPI_OUT_OF_PLACE));
    /* A driver may set up a queue's transfers at the first one. */
    char byte;
    return epi_download(queue, &byte, stream->pending.buffer, 0, 1);
}

epi_status epi_stream_reset(epi_stream *stream)
{
    REQUIRE(stream);
    stream->started = stream->flushing = false;
    stream->info.consumed = stream->info.produced = 0;
    stream->info.ended = 0;
    return EPI_OK;
}

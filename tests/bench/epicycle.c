/* Epicycle as one of the libraries compared: plain pointers on the host, buffers on a device. */
#include "library.h"

typedef struct state {
    epi_plan *plan;
    epi_queue *queue; /* NULL on the host, as are the buffers */
    epi_buffer *in, *out;
} state;

static epi_direction direction_of(const fft_job *job)
{
    return job->shape.kind == EPI_C2R ? EPI_INVERSE : EPI_FORWARD;
}

static const char *allocate(fft_job *job)
{
    state *s = job->state;
    epi_device_info device = EPI_DEVICE_INFO();
    epi_status status = epi_context_device(job->context, &device);
    if (status != EPI_OK || device.kind == EPI_DEVICE_HOST) return problem_of(status);
    status = epi_queue_create(job->context, &s->queue);
    if (status == EPI_OK)
        status =
            epi_buffer_create(job->context, EPI_MEMORY_DEVICE, input_bytes(&job->shape), &s->in);
    if (job->shape.in_place)
        s->out = s->in;
    else if (status == EPI_OK)
        status =
            epi_buffer_create(job->context, EPI_MEMORY_DEVICE, output_bytes(&job->shape), &s->out);
    return problem_of(status);
}

/* The default plan: a schedule that pins nothing keeps wisdom out. */
static const char *plan(fft_job *job)
{
    state *s = job->state;
    const fft_shape *shape = &job->shape;
    epi_fft_desc desc =
        EPI_FFT(.kind = shape->kind, .precision = shape->precision, .rank = shape->rank,
                .batch = shape->batch, .schedule = EPI_SCHEDULE());
    memcpy(desc.n, shape->n, sizeof shape->n);
    epi_status status = epi_plan_fft(job->context, &desc, &s->plan);
    if (status == EPI_OK)
        status = epi_prepare(s->plan, s->queue ? s->queue : epi_context_queue(job->context),
                             direction_of(job), shape->in_place ? EPI_IN_PLACE : EPI_OUT_OF_PLACE);
    return problem_of(status);
}

static const char *write_input(fft_job *job, int64_t offset, const void *input, int64_t bytes)
{
    const state *s = job->state;
    if (s->queue) return problem_of(epi_upload(s->queue, s->in, offset, input, bytes));
    memcpy((char *)job->in + offset, input, (size_t)bytes);
    return NULL;
}

static const char *run(void *argument, int64_t repeats)
{
    const fft_job *job = argument;
    const state *s = job->state;
    epi_direction direction = direction_of(job);
    epi_status status = EPI_OK;
    for (int64_t i = 0; i < repeats && status == EPI_OK; i++)
        status = s->queue ? epi_exec(s->plan, s->queue, direction, s->in, s->out)
                          : epi_exec_host(s->plan, direction, job->in, job->out);
    if (status == EPI_OK && s->queue) status = epi_queue_finish(s->queue);
    return problem_of(status);
}

const char *epicycle_copy(void *job, int64_t repeats)
{
    const state *s = ((const fft_job *)job)->state;
    int64_t in = epi_buffer_size(s->in), out = epi_buffer_size(s->out);
    epi_status status = EPI_OK;
    for (int64_t i = 0; i < repeats && status == EPI_OK; i++)
        status = epi_copy(s->queue, s->out, 0, s->in, 0, in < out ? in : out);
    return problem_of(status == EPI_OK ? epi_queue_finish(s->queue) : status);
}

static const char *read_output(fft_job *job, int64_t offset, void *output, int64_t bytes)
{
    const state *s = job->state;
    if (s->queue) return problem_of(epi_download(s->queue, output, s->out, offset, bytes));
    memcpy(output, (const char *)job->out + offset, (size_t)bytes);
    return NULL;
}

static void release(fft_job *job)
{
    const state *s = job->state;
    epi_plan_destroy(s->plan);
    epi_buffer_destroy(s->in);
    if (s->out != s->in) epi_buffer_destroy(s->out);
    epi_queue_destroy(s->queue);
}

const fft_library epicycle_library = {
    .name = "Epicycle",
    .state_bytes = sizeof(state),
    .allocate = allocate,
    .plan = plan,
    .write = write_input,
    .run = run,
    .read = read_output,
    .release = release,
};

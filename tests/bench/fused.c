/* Chains of steps: fused, against a peer's separate calls and against our own steps in turn. */
#include "fused.h"

#include "library.h"

#include <complex.h>
#include <math.h>
#include <stdlib.h>

#define HOST_SAMPLES (INT64_C(1) << 24)
#define CHECKED_RESULTS 64

/* One way for Epicycle to run a chain. */
typedef struct runner {
    const struct trial *trial;
    epi_plan *plan;
    epi_stream *stream;
} runner;

typedef struct trial {
    bench *b;
    chain work;
    epi_queue *queue;
    epi_buffer *in, *out;
    runner fused, in_turn;
} trial;

static int64_t result_count(const chain *work)
{
    return work->frames * work->hop;
}

/* The samples before the signal, which only the first frame reads. */
static int64_t lead_of(const chain *work)
{
    return work->n - work->hop;
}

static double complex value_at(epi_type type, const void *values, int64_t i)
{
    const int16_t *integers = values;
    const float *floats = values;
    if (type == EPI_CI16) return integers[2 * i] + I * integers[2 * i + 1];
    return type == EPI_CF32 ? floats[2 * i] + I * floats[2 * i + 1] : floats[i];
}

static double complex by_definition(const chain *work, int64_t index)
{
    const int64_t n = work->n, k = index % work->hop, start = index - k;
    double complex sum = 0;
    for (int64_t j = 0; j < n && work->kind == CHAIN_POWER; j++)
        sum += value_at(EPI_CI16, work->in, start + j) * value_at(EPI_F32, work->weights, j) *
               cexp(-2 * M_PI * I * (double)(j * k % n) / (double)n);
    for (int64_t j = 0; j < work->taps; j++)
        sum += value_at(work->in_type, work->filter, j) *
               value_at(work->in_type, work->in, start + (lead_of(work) + k - j + n) % n);
    return work->kind == CHAIN_POWER ? sum * conj(sum) : sum;
}

/* Runs a contender once, and checks results from the first to the last. */
static const char *check(trial *t, const contender *who, bool leaves_result_on_device,
                         const chain_peer *peer)
{
    const chain *work = &t->work;
    const int64_t bytes = epi_buffer_size(t->out);
    memset(work->out, 0, (size_t)bytes);
    const char *problem = NULL;
    if (leaves_result_on_device)
        problem = problem_of(epi_upload(t->queue, t->out, 0, work->out, bytes));
    if (!problem) problem = who->run(who->state, 1);
    if (!problem && leaves_result_on_device)
        problem = problem_of(epi_download(t->queue, work->out, t->out, 0, bytes));
    if (!problem && peer && peer->fetch) problem = peer->fetch(work);
    if (problem) return problem;
    double error = 0, norm = 0;
    for (int i = 0; i < CHECKED_RESULTS; i++) {
        const int64_t index = (result_count(work) - 1) * i / (CHECKED_RESULTS - 1);
        const double complex expected = by_definition(work, index);
        error = hypot(error, cabs(value_at(work->out_type, work->out, index) - expected));
        norm = hypot(norm, cabs(expected));
    }
    return error < 1e-5 * norm ? NULL : "wrong result";
}

static epi_status run_stream(const trial *t, epi_stream *stream)
{
    const int64_t count = result_count(&t->work);
    int64_t consumed, produced = 0, flushed;
    epi_status status = epi_stream_reset(stream);
    if (status == EPI_OK)
        status = epi_stream_process(stream, t->queue,
                                    EPI_RANGE(EPI_F32, t->in, lead_of(&t->work), count),
                                    EPI_RANGE(EPI_F32, t->out, 0, count), &consumed, &produced);
    if (status != EPI_OK) return status;
    return epi_stream_flush(stream, t->queue,
                            EPI_RANGE(EPI_F32, t->out, produced, count - produced), &flushed);
}

static const char *run_ours(void *state, int64_t repeats)
{
    const runner *r = state;
    const trial *t = r->trial;
    epi_status status = EPI_OK;
    for (int64_t i = 0; i < repeats && status == EPI_OK; i++)
        status = r->stream ? run_stream(t, r->stream)
                           : epi_exec(r->plan, t->queue, EPI_FORWARD, t->in, t->out);
    return problem_of(status == EPI_OK ? epi_queue_finish(t->queue) : status);
}

static epi_status plan_steps(const trial *t, uint32_t flags, epi_plan **plan)
{
    const chain *work = &t->work;
    const bool is_real = work->kind == CHAIN_FIR;
    epi_pipeline *p = NULL;
    const epi_status created = epi_pipeline_create(t->b->context, work->frames, &p);
    if (created != EPI_OK) return created;
    epi_value x = epi_pipe_load(
        p, EPI_PIPE_ARRAY(.type = work->in_type, .rank = 1, .n = {work->n}, .hop = work->hop));
    const epi_value weights =
        epi_pipe_table(p,
                       EPI_PIPE_ARRAY(.type = work->kind == CHAIN_POWER ? EPI_F32 : EPI_CF32,
                                      .rank = 1, .n = {is_real ? work->n / 2 + 1 : work->n}),
                       work->weights);
    if (work->kind == CHAIN_POWER) {
        x = epi_pipe_binary(p, EPI_OP_MUL, epi_pipe_convert(p, x, EPI_CF32), weights);
        x = epi_pipe_unary(p, EPI_OP_POWER, epi_pipe_fft(p, EPI_FORWARD, x, NULL));
    } else {
        x = epi_pipe_fft(p, EPI_FORWARD, x, EPI_PIPE_FFT(.kind = is_real ? EPI_R2C : EPI_C2C));
        x = epi_pipe_binary(p, EPI_OP_MUL, x, weights);
        x = epi_pipe_fft(p, EPI_INVERSE, x, EPI_PIPE_FFT(.kind = is_real ? EPI_C2R : EPI_C2C));
    }
    epi_pipe_store(p, x, EPI_PIPE_ARRAY(.slot = EPI_SLOT_OUT, .first = {lead_of(work)}));
    const epi_status status = epi_pipeline_plan(p, flags, plan);
    epi_pipeline_destroy(p);
    return status;
}

/* As a user would: with the ready-made layer where it has the chain. */
static epi_status plan_fused(const trial *t, runner *r)
{
    const chain *work = &t->work;
    if (work->kind == CHAIN_POWER) return plan_steps(t, 0, &r->plan);
    if (work->kind == CHAIN_FIR)
        return epi_stream_create_fir(
            t->b->context, EPI_FIR(.taps = work->filter, .tap_count = work->taps), &r->stream);
    return epi_plan_convolve(t->b->context,
                             EPI_CONVOLVE(.type = EPI_CF32, .mode = EPI_CONVOLVE_CIRCULAR,
                                          .rank = 1, .n = {work->n}, .filter_n = {work->taps},
                                          .batch = work->frames, .filter = work->filter),
                             &r->plan);
}

/* Fills the input, and makes the window or the filter's spectrum. */
static const char *make_data(chain *work)
{
    const int64_t lead = lead_of(work), in_size = epi_type_size(work->in_type);
    work->in = bench_alloc((lead + result_count(work)) * in_size);
    work->out = bench_alloc(result_count(work) * epi_type_size(work->out_type));
    work->filter = bench_alloc(work->n * in_size);
    work->weights = bench_alloc(work->n * epi_type_size(EPI_CF32));
    if (!work->in || !work->out || !work->filter || !work->weights) return "out of memory";
    bench_random(work->in_type, work->in, lead + result_count(work));
    memset(work->in, 0, (size_t)(lead * in_size));
    if (work->kind == CHAIN_POWER)
        return problem_of(
            epi_window(EPI_WINDOW_HANN, 0, EPI_PERIODIC, EPI_F32, work->n, work->weights));

    memset(work->filter, 0, (size_t)(work->n * in_size));
    bench_random(work->in_type, work->filter, work->taps);
    fft_job job = {
        &epicycle_library,
        .shape = {work->kind == CHAIN_FIR ? EPI_R2C : EPI_C2C, EPI_F32, 1, {work->n}, .batch = 1}};
    const char *problem =
        problem_of(epi_context_create(&EPI_CONTEXT_OPTIONS(.backend = "reference"), &job.context));
    if (!problem) problem = transform_once(job, work->filter, work->weights);
    epi_context_destroy(job.context);
    for (int64_t i = 0; i < output_bytes(&job.shape) / 4 && !problem; i++)
        ((float *)work->weights)[i] /= (float)work->n;
    return problem;
}

static epi_status place(const trial *t, void *host, int64_t bytes, epi_buffer **buffer)
{
    if (t->b->place != ON_DEVICE) return epi_buffer_wrap(t->b->context, host, bytes, buffer);
    const epi_status status = epi_buffer_create(t->b->context, EPI_MEMORY_DEVICE, bytes, buffer);
    return status == EPI_OK ? epi_upload(t->queue, *buffer, 0, host, bytes) : status;
}

static const char *set_up(trial *t)
{
    chain *work = &t->work;
    const char *problem = make_data(work);
    if (problem) return problem;
    epi_status status = epi_queue_create(t->b->context, &t->queue);
    if (status == EPI_OK)
        status = place(t, work->in,
                       (lead_of(work) + result_count(work)) * epi_type_size(work->in_type), &t->in);
    if (status == EPI_OK)
        status = place(t, work->out, result_count(work) * epi_type_size(work->out_type), &t->out);
    if (status == EPI_OK) status = plan_fused(t, &t->fused);
    if (status == EPI_OK) status = plan_steps(t, EPI_STEPS_IN_TURN, &t->in_turn.plan);
    return problem_of(status);
}

static void run_chain(bench *b, const chain *spec)
{
    trial t = {b, *spec, .fused.trial = &t, .in_turn.trial = &t};
    chain *work = &t.work;
    const bool on_device = b->place == ON_DEVICE;
    work->device = b->device.index;
    work->frames =
        (on_device ? b->fill_bytes / epi_type_size(work->in_type) : HOST_SAMPLES) / work->hop;
    contender contenders[4] = {{.name = "Epicycle", .run = run_ours, .state = &t.fused},
                               {.name = "Steps in turn", .run = run_ours, .state = &t.in_turn}};
    const char *problem = set_up(&t);
    for (int i = 0; i < 2 && !problem; i++) problem = check(&t, &contenders[i], on_device, NULL);

    static const char *const families[] = {"fused", "single-kernel"};
    const chain_peer *peers[COUNT_OF(families)];
    int peer_count = 0;
    for (int i = 0; i < COUNT_OF(families) && !problem; i++) {
        char name[64], folder[PATH_MAX];
        snprintf(name, sizeof name, "%s-%s", families[i], b->device.backend);
        const chain_peer *peer = peer_symbol(name, "bench_chain_peer", folder);
        if (!peer) continue;
        contender *rival = &contenders[2 + peer_count];
        peers[peer_count++] = peer;
        *rival = (contender){peer->name, peer->run, work, .problem = peer->open(work)};
        if (!rival->problem) rival->problem = check(&t, rival, false, peer);
    }
    if (problem)
        bench_fail(b, work->name, problem);
    else
        bench_compare(b, work->name, 1e-6 * (double)result_count(work), contenders, 2 + peer_count);

    while (peer_count > 0) peers[--peer_count]->close();
    epi_queue_destroy(t.queue);
    epi_stream_destroy(t.fused.stream);
    epi_plan_destroy(t.fused.plan);
    epi_plan_destroy(t.in_turn.plan);
    epi_buffer_destroy(t.in);
    epi_buffer_destroy(t.out);
    free(work->in);
    free(work->out);
    free(work->filter);
    free(work->weights);
}

static void run_chains(bench *b)
{
    for (int i = 0; i < COUNT_OF(fused_chains); i++)
        if (bench_wants(b, fused_chains[i].name)) run_chain(b, &fused_chains[i]);
}

static const bench_class fused_classes[] = {
    {"fused", "Fused chains", "million samples/s", ON_ONE_THREAD | ON_DEVICE, .run = run_chains},
};
BENCH_CLASSES(fused_classes)

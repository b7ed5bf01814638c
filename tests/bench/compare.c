/* One transform case: plans each contender, checks its result, and has them timed. */
#include "transforms.h"

#include <math.h>
#include <stdlib.h>

/* A larger batch repeats a tile of random rows, and is checked at both ends. */
#define TILE_BYTES (INT64_C(8) << 20)

typedef struct trial {
    bench *b;
    fft_shape shape, tile;
    void *in, *out;                /* whole arrays, on the host only */
    void *input, *expected, *tail; /* a tile each */
    epi_context *one_thread;
    int count;
    fft_job jobs[MAX_CONTENDERS];
    void *results[MAX_CONTENDERS]; /* each job's first tile */
    char problems[MAX_CONTENDERS][256];
    contender contenders[MAX_CONTENDERS];
} trial;

static int64_t scalars_in(const trial *t, int64_t bytes)
{
    return bytes / epi_type_size(t->shape.precision);
}

/* Loose enough for a peer's fast sines. Accuracy is for the tests to hold. */
static bool tiles_agree(const trial *t, const void *result, const void *expected)
{
    epi_type type = t->shape.precision;
    int64_t count = scalars_in(t, output_bytes(&t->tile));
    return bench_distance(type, result, expected, count) < (type == EPI_F64   ? 1e-12
                                                            : type == EPI_F32 ? 1e-4
                                                                              : 1e-2);
}

static const char *write_tiles(const trial *t, fft_job *job)
{
    int64_t tile = input_bytes(&t->tile), last = input_bytes(&t->shape) - tile;
    for (int64_t offset = 0; offset < last; offset += tile) {
        const char *problem = job->library->write(job, offset, t->input, tile);
        if (problem) return problem;
    }
    return job->library->write(job, last, t->input, tile);
}

static const char *run_first_time(const trial *t, fft_job *job, void *result)
{
    int64_t tile = output_bytes(&t->tile), last = output_bytes(&t->shape) - tile;
    /* The previous contender's result must not pass for this one's. */
    if (t->out) memset(t->out, 0, (size_t)output_bytes(&t->shape));
    const char *problem = write_tiles(t, job);
    if (!problem) problem = job->library->run(job, 1);
    if (!problem) problem = job->library->read(job, 0, result, tile);
    if (!problem) problem = job->library->read(job, last, t->tail, tile);
    if (!problem && !tiles_agree(t, t->tail, result)) problem = "wrong result";
    return problem;
}

static void add_contender(trial *t, const char *name, const fft_library *library,
                          epi_context *context)
{
    int i = t->count++;
    fft_job *job = &t->jobs[i];
    contender *c = &t->contenders[i];
    *job = (fft_job){library, t->shape, context, t->b->threads, .in = t->in, .out = t->out};
    *c = (contender){.name = name, .run = library->run, .state = job};
    t->results[i] = bench_alloc(output_bytes(&t->tile));

    const char *problem = t->results[i] ? job_allocate(job) : "out of memory";
    double start = bench_now(t->b);
    if (!problem) problem = library->plan(job);
    if (!job->plan_recalled) c->plan_seconds = bench_now(t->b) - start;
    if (!problem) problem = run_first_time(t, job, t->results[i]);
    if (problem) {
        snprintf(t->problems[i], sizeof t->problems[i], "%s", problem);
        c->problem = t->problems[i];
    }
}

/* A peer that agrees with Epicycle vouches for both. Otherwise the slow reference decides. */
static const char *check_results(trial *t)
{
    const void *expected = t->results[0];
    const char *problem = NULL;
    if (!t->b->peer || t->contenders[1].problem || !tiles_agree(t, t->results[1], expected)) {
        fft_job job = {.library = &epicycle_library, .shape = t->tile};
        job.shape.in_place = false;
        problem = problem_of(
            epi_context_create(&EPI_CONTEXT_OPTIONS(.backend = "reference"), &job.context));
        if (!problem) problem = transform_once(job, t->input, t->expected);
        epi_context_destroy(job.context);
        expected = t->expected;
    }
    for (int i = 0; i < t->count && !problem; i++) {
        if (!t->contenders[i].problem && !tiles_agree(t, t->results[i], expected))
            t->contenders[i].problem = "wrong result";
    }
    return problem ? problem : t->contenders[0].problem;
}

/* Libraries differ on the imaginary parts that a real signal's spectrum lacks, so C2R is given a
 * true spectrum. */
static const char *make_input(trial *t)
{
    epi_type type = t->shape.precision;
    if (t->shape.kind != EPI_C2R) {
        bench_random(type, t->input, scalars_in(t, input_bytes(&t->tile)));
        return NULL;
    }
    fft_job job = {.library = &epicycle_library, .shape = t->tile};
    job.shape.kind = EPI_R2C;
    bench_random(type, t->tail, scalars_in(t, output_bytes(&t->tile)));
    const char *problem =
        problem_of(epi_context_create(&EPI_CONTEXT_OPTIONS(.backend = "cpu"), &job.context));
    if (!problem) problem = transform_once(job, t->tail, t->input);
    epi_context_destroy(job.context);
    return problem;
}

static const char *set_up(trial *t)
{
    bench *b = t->b;
    if (input_bytes(&t->shape) > 2 * TILE_BYTES) {
        int64_t rows = TILE_BYTES / side_row_bytes(&t->shape, EPI_R2C);
        t->tile.batch = rows > 1 ? rows : 1;
    }
    t->input = bench_alloc(input_bytes(&t->tile));
    t->expected = bench_alloc(output_bytes(&t->tile));
    t->tail = bench_alloc(output_bytes(&t->tile));
    if (!t->input || !t->expected || !t->tail) return "out of memory";
    if (b->place != ON_DEVICE) {
        t->in = bench_alloc(input_bytes(&t->shape));
        t->out = bench_alloc(output_bytes(&t->shape));
        if (!t->in || !t->out) return "out of memory";
    }
    const char *problem = make_input(t);
    if (problem) return problem;

    add_contender(t, epicycle_library.name, &epicycle_library, b->context);
    if (t->contenders[0].problem) return t->contenders[0].problem;
    if (b->peer) add_contender(t, b->peer->name, b->peer, NULL);
    for (int i = 0; i < COUNT_OF(b->intel); i++)
        if (b->intel[i]) add_contender(t, b->intel[i]->name, b->intel[i], NULL);
    if (b->place == ON_THREADS) {
        problem = problem_of(epi_context_create(
            &EPI_CONTEXT_OPTIONS(.backend = b->device.backend, .threads = 1), &t->one_thread));
        if (problem) return problem;
        add_contender(t, "One thread", &epicycle_library, t->one_thread);
    }
    problem = check_results(t);
    if (b->place == ON_DEVICE && !t->shape.in_place) {
        double moved = 2 * fmin((double)input_bytes(&t->shape), (double)output_bytes(&t->shape));
        t->contenders[t->count++] =
            (contender){"Copy, GB/s", epicycle_copy, &t->jobs[0], .work = 1e-9 * moved};
    }
    return problem;
}

void compare_transform(bench *b, const char *case_name, const fft_shape *shape)
{
    if (shape->precision == EPI_F64 && !(b->device.features & EPI_FEATURE_F64)) return;
    trial t = {.b = b, .shape = *shape, .tile = *shape};
    double points = (double)shape_points(shape);
    double flops = (shape->kind == EPI_C2C ? 5 : 2.5) * points * log2(points);

    const char *problem = set_up(&t);
    if (problem)
        bench_fail(b, case_name, problem);
    else
        bench_compare(b, case_name, 1e-9 * flops * (double)shape->batch, t.contenders, t.count);

    for (int i = 0; i < t.count; i++) {
        job_release(&t.jobs[i]);
        free(t.results[i]);
    }
    epi_context_destroy(t.one_thread);
    free(t.in);
    free(t.out);
    free(t.input);
    free(t.expected);
    free(t.tail);
}

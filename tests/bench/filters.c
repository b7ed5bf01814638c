/* Filters on streams: against IPP, soxr and zita-convolver, and on several threads. */
#include "filters.h"

#include "library.h"
#include "report.h"

#include <math.h>

#define LONG_BLOCK 65536
#define SHORT_BLOCK 64
#define AUDIO_RATE 48000
#define NAME_BYTES 64

typedef struct filter_case {
    filter_work work;
    int channels; /* 0 for one */
    bool is_planar;
} filter_case;

typedef struct streamed {
    const filter_case *test;
    epi_queue *queue;
    epi_stream *stream;
    float *out;
    int64_t produced; /* by the last repeat */
} streamed;

static int64_t channels_of(const filter_case *test)
{
    return test->channels ? test->channels : 1;
}

/* Of each channel, with enough to spare for a stream that works in blocks of its own. */
static int64_t output_room(const filter_work *work)
{
    return (int64_t)work->samples * work->up / work->down + LONG_BLOCK / 4;
}

static epi_view view_of(const filter_case *test, const float *values, int64_t count, int64_t pitch)
{
    if (!test->is_planar) return *EPI_ARRAY(EPI_F32, values, count * channels_of(test));
    return *EPI_VIEW(.type = EPI_F32, .host = values, .rank = 2, .shape = {test->channels, count},
                     .stride = {pitch, 1});
}

static const char *run_ours(void *state, int64_t repeats)
{
    streamed *self = state;
    const filter_work *work = &self->test->work;
    const int64_t room = output_room(work), block = work->block;
    epi_view in = view_of(self->test, work->in, block, work->samples);
    epi_view out = view_of(self->test, self->out,
                           room - (int64_t)(work->samples - block) * work->up / work->down, room);
    for (int64_t i = 0; i < repeats; i++) {
        int64_t made = 0, consumed, produced;
        for (int64_t taken = 0; taken < work->samples; taken += block, made += produced) {
            in.host = work->in + taken;
            out.host = self->out + made;
            if (epi_stream_process(self->stream, self->queue, &in, &out, &consumed, &produced))
                return epi_last_error();
            if (consumed != in.shape[in.rank - 1]) return "the stream left some of a block";
        }
        self->produced = made;
    }
    return NULL;
}

static epi_value add_filter(epi_pipeline *p, const filter_work *work, epi_value x)
{
    double sections[6 * EPI_MAX_IIR_ORDER];
    for (int i = 0; i < 6 * work->section_count; i++) sections[i] = work->coefficients[i];
    if (work->section_count)
        return epi_pipe_iir(p, x,
                            EPI_IIR(.section_count = work->section_count, .sections = sections));
    if (!work->tap_count) return epi_pipe_resample(p, x, work->up, work->down);
    const epi_value taps = epi_pipe_table(
        p, EPI_PIPE_ARRAY(.type = EPI_F32, .rank = 1, .n = {work->tap_count}), work->coefficients);
    return epi_pipe_fir(p, x, taps, work->up, work->down);
}

/* Makes the stream and runs it once. Like its peers, it answers a short block at once. */
static const char *open_ours(epi_context *context, const filter_case *test, streamed *self)
{
    const filter_work *work = &test->work;
    *self = (streamed){test, epi_context_queue(context),
                       .out = bench_alloc(channels_of(test) * output_room(work) * 4)};
    if (!self->out) return "out of memory";
    epi_pipeline *p = NULL;
    const char *problem = problem_of(epi_pipeline_create(context, channels_of(test), &p));
    if (problem) return problem;
    const epi_value x = epi_pipe_signal(
        p, EPI_PIPE_SIGNAL(.planar = test->is_planar,
                           .latency = work->block < LONG_BLOCK / 16 ? EPI_NO_LATENCY : 0));
    epi_pipe_store(p, add_filter(p, work, x), EPI_PIPE_ARRAY(.slot = 1));
    problem = problem_of(epi_pipeline_stream(p, &self->stream));
    epi_pipeline_destroy(p);
    if (!problem) problem = problem_of(epi_stream_prepare(self->stream, self->queue));
    return problem ? problem : run_ours(self, 1);
}

static void close_ours(streamed *self)
{
    epi_stream_destroy(self->stream);
    free(self->out);
}

static const char *make_data(filter_case *test)
{
    filter_work *work = &test->work;
    const int64_t channels = channels_of(test);
    work->up += !work->up;
    work->down += !work->down;
    if (!work->samples) work->samples = work->block * (LONG_BLOCK / work->block);
    work->in = bench_alloc(channels * work->samples * 4);
    work->out = bench_alloc(output_room(work) * 4);
    work->coefficients = bench_alloc((work->tap_count + 6 * (int64_t)work->section_count + 1) * 4);
    if (!work->in || !work->out || !work->coefficients) return "out of memory";
    bench_random(EPI_F32, work->in, channels * work->samples);
    bench_random(EPI_F32, work->coefficients, work->tap_count);
    if (!work->section_count) return NULL;
    double sections[6 * EPI_MAX_IIR_ORDER] = {0};
    const epi_status status =
        epi_design_sos(EPI_IIR_DESIGN(.order = 2 * work->section_count, .edges = {0.1}), sections);
    for (int i = 0; i < 6 * work->section_count; i++) work->coefficients[i] = (float)sections[i];
    return problem_of(status);
}

static void free_data(const filter_work *work)
{
    free(work->in);
    free(work->out);
    free(work->coefficients);
}

/* ---- Against peers ---- */

/* Each resampler has its own filter, so only the levels of their results can be compared. */
static bool results_agree(const streamed *ours)
{
    const filter_work *work = &ours->test->work;
    if (work->tap_count || work->section_count)
        return bench_distance(EPI_F32, work->out, ours->out, ours->produced) < 1e-4;
    double power[2] = {0};
    for (int64_t i = 0; i < ours->produced / 2; i++) {
        power[0] += ours->out[i] * ours->out[i];
        power[1] += work->out[i] * work->out[i];
    }
    return fabs(power[0] / power[1] - 1) < 0.05;
}

/* Adds a contender for each of the peer's methods, and returns how many there then are. */
static int open_peer(const filter_peer *peer, const streamed *ours, contender *contenders)
{
    const filter_work *work = &ours->test->work;
    int count = 1;
    for (; peer && count < MAX_CONTENDERS; count++) {
        contender *c = &contenders[count];
        *c = (contender){.run = peer->run};
        memset(work->out, 0, (size_t)output_room(work) * 4);
        c->problem = peer->open(work, count - 1, &c->name, &c->state);
        if (!c->name) break;
        if (!c->problem) c->problem = peer->run(c->state, 1);
        if (!c->problem && !results_agree(ours)) c->problem = "wrong result";
    }
    return count;
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The slowest block in a thousand, beside a tenth of the time that a block of audio lasts. */
static void report_slowest_block(bench *b, const char *name, streamed *ours)
{
    enum { BLOCKS = 20000 };
    static double seconds[BLOCKS];
    filter_case one = *ours->test;
    one.work.samples = one.work.block;
    streamed timed = *ours;
    timed.test = &one;
    contender contenders[] = {
        {.name = "Epicycle"},
        {.name = "A tenth of the period", .seconds = 0.1 * one.work.block / AUDIO_RATE}};
    for (int i = 0; i < BLOCKS && !contenders->problem; i++) {
        const filter_work *whole = &ours->test->work;
        one.work.in = whole->in + (int64_t)i * whole->block % whole->samples;
        const double start = bench_now(b);
        contenders->problem = run_ours(&timed, 1);
        seconds[i] = bench_now(b) - start;
    }
    qsort(seconds, BLOCKS, sizeof *seconds, compare_doubles);
    contenders->seconds = seconds[BLOCKS - BLOCKS / 1000];
    if (contenders->problem)
        bench_fail(b, name, contenders->problem);
    else
        report_case(b, name, 1e-6 * one.work.block, contenders, 2);
}

/* Without a peer's name, it times single blocks. */
static void compare_filter(bench *b, const char *name, filter_work work, const char *peer_name)
{
    if (!bench_wants(b, name)) return;
    char folder[PATH_MAX];
    const filter_peer *peer =
        peer_name ? peer_symbol(peer_name, "bench_filter_peer", folder) : NULL;
    filter_case test = {.work = work};
    streamed ours = {0};
    contender contenders[MAX_CONTENDERS] = {{.name = "Epicycle", .run = run_ours, .state = &ours}};
    const char *problem = make_data(&test);
    if (!problem) problem = open_ours(b->context, &test, &ours);
    const int count = problem ? 1 : open_peer(peer, &ours, contenders);
    if (problem)
        bench_fail(b, name, problem);
    else if (peer_name)
        bench_compare(b, name, 1e-6 * test.work.samples, contenders, count);
    else
        report_slowest_block(b, name, &ours);
    for (int i = 1; i < count; i++)
        if (contenders[i].state) peer->close(contenders[i].state);
    close_ours(&ours);
    free_data(&test.work);
}

static void run_firs(bench *b)
{
    static const int filters[][2] = {{4, 1},   {8, 1},   {16, 1},   {32, 1},   {64, 1},
                                     {101, 1}, {255, 1}, {1023, 1}, {7, 2},    {31, 2},
                                     {63, 4},  {128, 8}, {512, 64}, {1023, 16}};
    for (int is_long = 0; is_long < 2; is_long++)
        for (int i = 0; i < COUNT_OF(filters); i++) {
            const filter_work work = {filters[i][0], 1, filters[i][1],
                                      .block = is_long ? LONG_BLOCK : SHORT_BLOCK};
            char name[NAME_BYTES];
            snprintf(name, sizeof name, "%d/%d:%d", work.tap_count, work.down, work.block);
            compare_filter(b, name, work, "ipp-filters");
        }
}

static void run_resamplers(bench *b)
{
    compare_filter(b, "160/147:3201", (filter_work){3201, 160, 147, .block = 147 * 445},
                   "ipp-filters");
    compare_filter(b, "147/160:3201", (filter_work){3201, 147, 160, .block = 160 * 409},
                   "ipp-filters");
    compare_filter(b, "160/147", (filter_work){0, 160, 147, .block = 147 * 445}, "soxr");
    compare_filter(b, "147/160", (filter_work){0, 147, 160, .block = 160 * 409}, "soxr");
}

static void run_iirs(bench *b)
{
    for (int is_long = 0; is_long < 2; is_long++)
        for (int sections = 1; sections <= 8; sections *= 2) {
            const filter_work work = {.section_count = sections,
                                      .block = is_long ? LONG_BLOCK : SHORT_BLOCK};
            char name[NAME_BYTES];
            snprintf(name, sizeof name, "%d:%d", sections, work.block);
            compare_filter(b, name, work, "ipp-filters");
        }
}

/* zita-convolver does most of its work on other threads. */
static void run_reverbs(bench *b)
{
    bench counted = *b;
    counted.process_clock = true;
    compare_filter(&counted, "144000:64", (filter_work){3 * AUDIO_RATE, .block = 64}, "zita");
    compare_filter(&counted, "48000:256", (filter_work){AUDIO_RATE, .block = 256}, "zita");
    compare_filter(b, "slowest:144000:64", (filter_work){3 * AUDIO_RATE, .block = 64}, NULL);
}

/* ---- On several threads ---- */

static void compare_threads(bench *b, epi_context *one_thread, const char *name, filter_case test)
{
    if (!bench_wants(b, name)) return;
    streamed ours[2] = {0};
    test.work.samples = test.work.block;
    const char *problem = make_data(&test);
    if (!problem) problem = open_ours(b->context, &test, &ours[0]);
    if (!problem) problem = open_ours(one_thread, &test, &ours[1]);
    if (!problem && bench_distance(EPI_F32, ours[0].out, ours[1].out, ours[0].produced) != 0)
        problem = "the results differ from one thread's";
    contender contenders[] = {{.name = "Epicycle", .run = run_ours, .state = &ours[0]},
                              {.name = "One thread", .run = run_ours, .state = &ours[1]}};
    if (problem)
        bench_fail(b, name, problem);
    else
        bench_compare(b, name, 1e-6 * test.work.samples * (double)channels_of(&test), contenders,
                      2);
    close_ours(&ours[0]);
    close_ours(&ours[1]);
    free_data(&test.work);
}

static void run_threaded(bench *b)
{
    enum { ONE_BLOCK = 1 << 20, CHANNELS = 64, EACH = 4096 };
    static const struct {
        const char *name;
        filter_case test;
    } cases[] = {
        {"fir:64", {.work = {64, .block = ONE_BLOCK}}},
        {"fir:64:interleaved", {{64, .block = EACH}, CHANNELS, false}},
        {"fir:64:planar", {{64, .block = EACH}, CHANNELS, true}},
        {"resample", {.work = {0, 160, 147, .block = ONE_BLOCK}}},
        {"resample:interleaved", {{0, 160, 147, .block = EACH}, CHANNELS, false}},
        {"resample:planar", {{0, 160, 147, .block = EACH}, CHANNELS, true}},
        {"iir:8", {.work = {.section_count = 8, .block = ONE_BLOCK}}},
        {"iir:8:interleaved", {{.section_count = 8, .block = EACH}, CHANNELS, false}},
        {"iir:8:planar", {{.section_count = 8, .block = EACH}, CHANNELS, true}},
    };
    epi_context *one_thread = NULL;
    const char *problem = problem_of(epi_context_create(
        &EPI_CONTEXT_OPTIONS(.backend = b->device.backend, .threads = 1), &one_thread));
    if (problem) bench_fail(b, "one thread", problem);
    for (int i = 0; i < COUNT_OF(cases) && !problem; i++)
        compare_threads(b, one_thread, cases[i].name, cases[i].test);
    epi_context_destroy(one_thread);
}

#define UNIT "million samples/s"
static const bench_class filter_classes[] = {
    {"fir", "FIR filters, as taps/decimation:block", UNIT, ON_ONE_THREAD, .run = run_firs},
    {"resample", "Resampling, as up/down:taps, or with each library's own filter", UNIT,
     ON_ONE_THREAD, .run = run_resamplers},
    {"iir", "IIR filters, as sections:block", UNIT, ON_ONE_THREAD, .run = run_iirs},
    {"reverb", "Long responses with no latency, as taps:block, by processor time", UNIT,
     ON_ONE_THREAD, .run = run_reverbs},
    {"filter-threads", "Filters on one long block, or on 64 channels", UNIT, ON_THREADS,
     .run = run_threaded},
};
BENCH_CLASSES(filter_classes)

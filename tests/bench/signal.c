/* Signal operations: against VOLK in cache, and against a plain copy of as many bytes beyond it. */
#include "bench.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef HAS_VOLK
#include <volk/volk.h>
#endif

#define HOST_BYTES ((int64_t)256 << 20) /* of all operands together, beyond the cache */
#define CHECKED_ELEMENTS 32768

typedef struct signal_state signal_state;

typedef struct signal_case {
    const char *name;
    epi_op op;
    epi_type a, b; /* b is 0 for one input, and CONSTANT for the constant 3 */
    epi_type out;  /* 0: the operation's own */
    int32_t scale;
    const char *(*peer)(void *state, int64_t repeats);
    bool rounds_away; /* the default; other cases round to even, as VOLK does */
} signal_case;
#define CONSTANT ((epi_type)31)

struct signal_state {
    const signal_case *test;
    epi_queue *queue;
    int input_count;
    int64_t count, bytes; /* elements, and bytes read and written */
    epi_view view[3];     /* the inputs, and then the output */
    void *host[3];
    char *copied; /* the plain copy's two halves */
    epi_buffer *copied_on_device;
};

static epi_status apply(epi_queue *queue, const signal_state *s, const epi_view *view,
                        int64_t repeats)
{
    const epi_op_options *options =
        EPI_OP_OPTIONS(.scale = s->test->scale,
                       .rounding = s->test->rounds_away ? EPI_ROUND_AWAY : EPI_ROUND_EVEN);
    const epi_view *const inputs[] = {view, view + 1};
    epi_status status = EPI_OK;
    for (int64_t i = 0; i < repeats && status == EPI_OK; i++)
        status = epi_apply(queue, s->test->op, inputs, s->input_count, view + 2, options);
    return status;
}

static const char *run_ours(void *state, int64_t repeats)
{
    const signal_state *s = state;
    const epi_status status = apply(s->queue, s, s->view, repeats);
    return problem_of(status == EPI_OK ? epi_queue_finish(s->queue) : status);
}

static const char *run_copy(void *state, int64_t repeats)
{
    const signal_state *s = state;
    const int64_t half = s->bytes / 2;
    for (int64_t i = 0; i < repeats; i++) {
        if (s->copied)
            memcpy(s->copied + half, s->copied, (size_t)half);
        else if (epi_copy(s->queue, s->copied_on_device, half, s->copied_on_device, 0, half) !=
                 EPI_OK)
            return epi_last_error();
        __asm__ volatile("" ::: "memory");
    }
    return problem_of(epi_queue_finish(s->queue));
}

/* Describes the operands, as `count` elements each at no place yet. */
static void describe(signal_state *s, int64_t count)
{
    const signal_case *test = s->test;
    epi_op_info info = EPI_OP_INFO();
    epi_op_describe(test->op, &info);
    const epi_type types[3] = {test->a, test->b,
                               test->out ? test->out : epi_op_result_type(test->op, test->a)};
    s->input_count = info.input_count;
    s->count = count;
    s->bytes = 0;
    for (int i = 0; i < 3; i++) {
        const int64_t length = i == 2 && info.kind == EPI_OP_KIND_REDUCTION ? 1 : count;
        s->view[i] =
            epi_type_size(types[i]) ? *EPI_ARRAY(types[i], NULL, length) : *EPI_CONSTANT(3);
        s->bytes += length * epi_type_size(types[i]);
    }
}

static int64_t bytes_of(const epi_view *view)
{
    return view->shape[0] * epi_type_size(view->type);
}

static const char *place_operand(const bench *b, signal_state *s, int index)
{
    epi_view *view = &s->view[index];
    if (view->is_constant) return NULL;
    view->host = s->host[index] = bench_alloc(bytes_of(view));
    if (!view->host) return "out of memory";
    bench_random(view->type, s->host[index], view->shape[0]);
    if (s->test->op == EPI_OP_SQRT || s->test->op == EPI_OP_DECIBELS) {
        if (epi_abs(s->queue, view, view, NULL) != EPI_OK) return epi_last_error();
    }
    if (b->place != ON_DEVICE) return NULL;
    view->host = NULL;
    if (epi_buffer_create(b->context, EPI_MEMORY_DEVICE, bytes_of(view), &view->buffer) != EPI_OK)
        return epi_last_error();
    return problem_of(epi_upload(s->queue, view->buffer, 0, s->host[index], bytes_of(view)));
}

/* Runs a contender once, and compares the start of its result with the reference backend's. */
static const char *check(signal_state *s, const contender *who, double tolerance)
{
    epi_view *out = &s->view[2], views[3];
    const char *problem = who->run(s, 1);
    if (!problem && out->buffer)
        problem = problem_of(epi_download(s->queue, s->host[2], out->buffer, 0, bytes_of(out)));
    if (problem) return problem;

    static double expected[2 * CHECKED_ELEMENTS];
    for (int i = 0; i < 3; i++) {
        views[i] = s->view[i];
        views[i].buffer = NULL;
        views[i].host = i < 2 ? s->host[i] : expected;
        if (out->shape[0] > CHECKED_ELEMENTS) views[i].shape[0] = CHECKED_ELEMENTS;
    }
    epi_context *reference = NULL;
    epi_status status =
        epi_context_create(&EPI_CONTEXT_OPTIONS(.backend = "reference"), &reference);
    if (status == EPI_OK) status = apply(epi_context_queue(reference), s, views, 1);
    epi_context_destroy(reference);
    if (status != EPI_OK) return epi_last_error();
    const bool is_right =
        epi_type_is_float(out->type)
            ? bench_distance(out->type, s->host[2], expected, views[2].shape[0]) <= tolerance
            : memcmp(s->host[2], expected, (size_t)bytes_of(&views[2])) == 0;
    memset(s->host[2], 0, (size_t)bytes_of(&views[2]));
    return is_right ? NULL : "wrong result";
}

static const char *set_up(const bench *b, signal_state *s, bool against_copy)
{
    const char *problem = problem_of(epi_queue_create(b->context, &s->queue));
    for (int i = 0; i < 3 && !problem; i++) problem = place_operand(b, s, i);
    if (problem || !against_copy) return problem;
    if (b->place == ON_DEVICE)
        return problem_of(
            epi_buffer_create(b->context, EPI_MEMORY_DEVICE, s->bytes, &s->copied_on_device));
    s->copied = bench_alloc(s->bytes);
    if (!s->copied) return "out of memory";
    memset(s->copied, 1, (size_t)s->bytes);
    return NULL;
}

static void run_case(bench *b, const signal_case *test, const char *name, int64_t count)
{
    if (!bench_wants(b, name)) return;
    signal_state s = {.test = test};
    describe(&s, count);
    contender contenders[2] = {
        {.name = "Epicycle", .run = run_ours, .state = &s},
        {.name = b->place == ON_DEVICE ? "device copy" : "memcpy", .run = run_copy, .state = &s}};
    const char *problem = set_up(b, &s, !test->peer);
    /* A sum of random signs is far smaller than its terms, so its relative error is larger. */
    const bool sums = s.view[2].shape[0] == 1 || test->op == EPI_OP_CUMSUM;
    if (!problem) problem = check(&s, &contenders[0], sums ? 1e-4 : 5e-7);
    if (!problem && test->peer) {
        contenders[1] = (contender){.name = "VOLK", .run = test->peer, .state = &s};
        contenders[1].problem = check(&s, &contenders[1], 1e-3);
    }
    if (problem)
        bench_fail(b, name, problem);
    else
        bench_compare(b, name, 1e-9 * (double)s.bytes, contenders, 2);

    for (int i = 0; i < 3; i++) {
        epi_buffer_destroy(s.view[i].buffer);
        free(s.host[i]);
    }
    free(s.copied);
    epi_buffer_destroy(s.copied_on_device);
    epi_queue_destroy(s.queue);
}

static void run_beyond_cache(bench *b)
{
    static const signal_case cases[] = {
        {.name = "sqr_u8", EPI_OP_SQR, EPI_U8, .scale = 8},
        {.name = "sqr_i16", EPI_OP_SQR, EPI_I16, .scale = 15},
        {.name = "sqr_ci16", EPI_OP_SQR, EPI_CI16, .scale = 16},
        {.name = "sqr_u8_away", EPI_OP_SQR, EPI_U8, .scale = 8, .rounds_away = true},
        {.name = "sqr_i16_away", EPI_OP_SQR, EPI_I16, .scale = 15, .rounds_away = true},
        {.name = "sqr_ci16_away", EPI_OP_SQR, EPI_CI16, .scale = 16, .rounds_away = true},
        {.name = "sqr_f32", EPI_OP_SQR, EPI_F32},
        {.name = "sqr_cf32", EPI_OP_SQR, EPI_CF32},
        {.name = "flip_cf32", EPI_OP_FLIP, EPI_CF32},
        {.name = "add_i16", EPI_OP_ADD, EPI_I16, EPI_I16},
        {.name = "add_f32", EPI_OP_ADD, EPI_F32, EPI_F32},
        {.name = "mul_f32_constant", EPI_OP_MUL, EPI_F32, CONSTANT},
        {.name = "mul_cf32", EPI_OP_MUL, EPI_CF32, EPI_CF32},
        {.name = "power_cf32", EPI_OP_POWER, EPI_CF32},
        {.name = "convert_i16_f32", EPI_OP_CONVERT, EPI_I16, .out = EPI_F32, 15},
        {.name = "sum_f32", EPI_OP_SUM, EPI_F32},
        {.name = "argmax_f32", EPI_OP_ARGMAX, EPI_F32},
        {.name = "cumsum_f32", EPI_OP_CUMSUM, EPI_F32},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        signal_state sample = {.test = &cases[i]};
        describe(&sample, CHECKED_ELEMENTS);
        const int64_t blocks = (b->place == ON_DEVICE ? b->fill_bytes : HOST_BYTES) / sample.bytes;
        run_case(b, &cases[i], cases[i].name, (blocks ? blocks : 1) * CHECKED_ELEMENTS);
    }
}

#ifdef HAS_VOLK
/* Each row: the case, then VOLK's kernel with its arguments, in terms of out, a, b and n. */
/* clang-format off */
#define VOLK_CASES(X) \
    X(add_f32, ADD, EPI_F32, EPI_F32, 0, 0, volk_32f_x2_add_32f(out, a, b, n)) \
    X(mul_f32, MUL, EPI_F32, EPI_F32, 0, 0, volk_32f_x2_multiply_32f(out, a, b, n)) \
    X(mul_f32_constant, MUL, EPI_F32, CONSTANT, 0, 0, volk_32f_s32f_multiply_32f(out, a, 3, n)) \
    X(div_f32, DIV, EPI_F32, EPI_F32, 0, 0, volk_32f_x2_divide_32f(out, a, b, n)) \
    X(max_f32, MAX, EPI_F32, EPI_F32, 0, 0, volk_32f_x2_max_32f(out, a, b, n)) \
    X(sqrt_f32, SQRT, EPI_F32, 0, 0, 0, volk_32f_sqrt_32f(out, a, n)) \
    X(add_f64, ADD, EPI_F64, EPI_F64, 0, 0, volk_64f_x2_add_64f(out, a, b, n)) \
    X(and_i32, AND, EPI_I32, EPI_I32, 0, 0, volk_32i_x2_and_32i(out, a, b, n)) \
    X(mul_cf32, MUL, EPI_CF32, EPI_CF32, 0, 0, volk_32fc_x2_multiply_32fc(out, a, b, n)) \
    X(mul_cf32_f32, MUL, EPI_CF32, EPI_F32, 0, 0, volk_32fc_32f_multiply_32fc(out, a, b, n)) \
    X(mul_conj_cf32, MUL_CONJ, EPI_CF32, EPI_CF32, 0, 0, \
      volk_32fc_x2_multiply_conjugate_32fc(out, a, b, n)) \
    X(conj_cf32, CONJ, EPI_CF32, 0, 0, 0, volk_32fc_conjugate_32fc(out, a, n)) \
    X(real_cf32, REAL, EPI_CF32, 0, 0, 0, volk_32fc_deinterleave_real_32f(out, a, n)) \
    X(compose_f32, COMPOSE, EPI_F32, EPI_F32, 0, 0, volk_32f_x2_interleave_32fc(out, a, b, n)) \
    X(power_cf32, POWER, EPI_CF32, 0, 0, 0, volk_32fc_magnitude_squared_32f(out, a, n)) \
    X(magnitude_cf32, MAGNITUDE, EPI_CF32, 0, 0, 0, volk_32fc_magnitude_32f(out, a, n)) \
    X(phase_cf32, PHASE, EPI_CF32, 0, 0, 0, volk_32fc_s32f_atan2_32f(out, a, 1, n)) \
    X(exp_f32, EXP, EPI_F32, 0, 0, 0, volk_32f_exp_32f(out, a, n)) \
    X(sin_f32, SIN, EPI_F32, 0, 0, 0, volk_32f_sin_32f(out, a, n)) \
    X(convert_i8_f32, CONVERT, EPI_I8, 0, EPI_F32, 7, volk_8i_s32f_convert_32f(out, a, 128, n)) \
    X(convert_i16_f32, CONVERT, EPI_I16, 0, EPI_F32, 15, \
      volk_16i_s32f_convert_32f(out, a, 32768, n)) \
    X(convert_f32_i16, CONVERT, EPI_F32, 0, EPI_I16, -15, \
      volk_32f_s32f_convert_16i(out, a, 32768, n)) \
    X(convert_f32_f64, CONVERT, EPI_F32, 0, EPI_F64, 0, volk_32f_convert_64f(out, a, n)) \
    X(sum_f32, SUM, EPI_F32, 0, 0, 0, volk_32f_accumulator_s32f(out, a, n)) \
    X(dot_f32, DOT, EPI_F32, EPI_F32, 0, 0, volk_32f_x2_dot_prod_32f(out, a, b, n)) \
    X(dot_cf32, DOT, EPI_CF32, EPI_CF32, 0, 0, volk_32fc_x2_dot_prod_32fc(out, a, b, n)) \
    X(argmax_f32, ARGMAX, EPI_F32, 0, 0, 0, volk_32f_index_max_32u(out, a, n))
/* clang-format on */

#define DEFINE_PEER(name, op, first, second, result, scale, call)                                  \
    static const char *peer_##name(void *state, int64_t repeats)                                   \
    {                                                                                              \
        const signal_state *s = state;                                                             \
        __attribute__((unused)) void *a = s->host[0], *b = s->host[1], *out = s->host[2];          \
        const unsigned n = (unsigned)s->count;                                                     \
        for (int64_t i = 0; i < repeats; i++) (call);                                              \
        return NULL;                                                                               \
    }
VOLK_CASES(DEFINE_PEER)

/* The class's cases are its lengths, and end with 0. */
static void run_in_cache(bench *b)
{
#define CASE(name, op, first, second, result, scale, call)                                         \
    {#name, EPI_OP_##op, first, second, result, scale, .peer = peer_##name},
    static const signal_case cases[] = {VOLK_CASES(CASE)};
    for (const int64_t *count = b->running->cases; *count; count++) {
        for (int i = 0; i < COUNT_OF(cases); i++) {
            char name[64];
            snprintf(name, sizeof name, "%s:%d", cases[i].name, (int)*count);
            run_case(b, &cases[i], name, *count);
        }
    }
}
#endif

static const bench_class signal_classes[] = {
#ifdef HAS_VOLK
    {.name = "signal",
     "Signal operations in cache",
     "GB/s",
     ON_ONE_THREAD,
     .run = run_in_cache,
     .cases = (const int64_t[]){4096, CHECKED_ELEMENTS, 0}},
    {.name = "small",
     "Signal operations on 64 values",
     "GB/s",
     ON_ONE_THREAD,
     .run = run_in_cache,
     .cases = (const int64_t[]){64, 0}},
#endif
    {.name = "bandwidth",
     "Signal operations beyond the cache",
     "GB/s",
     ON_ONE_THREAD | ON_DEVICE,
     .run = run_beyond_cache},
};
BENCH_CLASSES(signal_classes)

/* Calls that could give a wrong result and no error: each gives the right one, or is refused. */
#include "chain_case.h"

#include <fenv.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define QUEUE epi_context_queue(test_context())

TEST(a_view_that_contradicts_the_plan_is_refused)
{
    static float in[4][128][2], out[4][64][2];
    epi_plan *plan;
    EXPECT_OK(epi_plan_fft(test_context(), &EPI_FFT(.rank = 1, .n = {64}, .batch = 4), &plan));
#define RUN(rows_, from, to) epi_run(plan, QUEUE, rows_, EPI_RUN(.slot = {from, to}))
#define SHAPED(pointer, ...) EPI_VIEW(.type = EPI_CF32, .host = pointer, __VA_ARGS__)
    EXPECT_ERROR(RUN(1, HOST(in), EPI_ARRAY(EPI_CF32, out, 8)), EPI_ERROR_RANGE,
                 "that view has 64");
    EXPECT_ERROR(RUN(3, HOST(in), EPI_ARRAY(EPI_CF32, out, 128)), EPI_ERROR_RANGE, "of out");
    EXPECT_ERROR(RUN(1, SHAPED(in, .rank = 1, .shape = {64}, .stride = {2}), HOST(out)),
                 EPI_ERROR_ARGUMENT, "strides");
    EXPECT_ERROR(RUN(1, SHAPED(in, .rank = 1, .shape = {64}, .repeats = 1), HOST(out)),
                 EPI_ERROR_ARGUMENT, "strides");
    EXPECT_OK(RUN(2, SHAPED(in, .rank = 3, .shape = {2, 8, 8}), EPI_ARRAY(EPI_CF32, out, 200)));
    epi_plan_destroy(plan);

    EXPECT_OK(epi_plan_fft(
        test_context(), &EPI_FFT(.rank = 1, .n = {64}, .batch = 4, .in = EPI_LAYOUT(.stride = {2})),
        &plan));
    EXPECT_OK(RUN(2, SHAPED(in, .rank = 2, .shape = {3, 64}, .stride = {128, 2}), HOST(out)));
    EXPECT_ERROR(RUN(2, SHAPED(in, .rank = 2, .shape = {3, 64}, .stride = {130, 2}), HOST(out)),
                 EPI_ERROR_ARGUMENT, "strides");
    epi_plan_destroy(plan);
}

TEST(a_view_or_a_layout_can_repeat_one_element)
{
    const float three[2] = {3, 0};
    float sum, spectrum[2][8][2];
    EXPECT_OK(epi_sum(
        QUEUE, EPI_VIEW(.type = EPI_F32, .host = three, .rank = 1, .shape = {100}, .repeats = 1),
        EPI_ARRAY(EPI_F32, &sum, 1), NULL));
    ck_assert(sum == 300);
    epi_plan *plan;
    EXPECT_OK(epi_plan_fft(
        test_context(), &EPI_FFT(.rank = 1, .n = {8}, .batch = 2, .in = EPI_LAYOUT(.repeats = 1)),
        &plan));
    EXPECT_OK(epi_exec_host(plan, EPI_FORWARD, three, spectrum));
    ck_assert(spectrum[0][0][0] == 24 && spectrum[1][0][0] == 24 && spectrum[1][3][0] == 0);
    epi_plan_destroy(plan);
}

TEST(a_compensated_total_does_not_drift)
{
    const int64_t runs = on_backend("cpu") || is_full_run() ? 1000000 : 2000;
    const float terms[] = {0.1f, INFINITY};
    float kept[2][2] = {{0}};
    epi_buffer *memory;
    epi_queue *queue;
    EXPECT_OK(epi_queue_create(test_context(), &queue));
    EXPECT_OK(epi_buffer_create(test_context(), EPI_MEMORY_DEVICE, sizeof kept, &memory));
    EXPECT_OK(epi_upload(queue, memory, 0, kept, sizeof kept));
    epi_pipeline *p = new_pipeline(1);
    epi_pipe_total(p,
                   epi_pipe_table(p, EPI_PIPE_ARRAY(.type = EPI_F32, .rank = 1, .n = {2}), terms),
                   EPI_PIPE_ARRAY(.slot = 0), EPI_PIPE_ARRAY(.slot = 0, .offset = 2));
    epi_plan *plan = finish_pipeline(p, 0);
    const epi_run_desc *run = EPI_RUN(.slot = {EPI_VIEW(.buffer = memory)});
    for (int64_t i = 0; i < runs; i++)
        EXPECT(!epi_run(plan, queue, 1, run), "%s", epi_last_error());
    EXPECT_OK(epi_download(queue, kept, memory, 0, sizeof kept));
    ck_assert(kept[0][0] == (float)((double)runs * 0.1f) && kept[0][1] == INFINITY);
    epi_plan_destroy(plan);
    epi_buffer_destroy(memory);
    epi_queue_destroy(queue);
}

static float *welch(const epi_spectral_desc *desc, const void *samples, int64_t count)
{
    epi_stream *stream;
    int64_t taken, given;
    float *density = test_alloc((desc->segment / 2 + 1) * (int64_t)sizeof(float));
    const epi_view *out = EPI_ARRAY(EPI_F32, density, desc->segment / 2 + 1);
    EXPECT_OK(epi_stream_create_spectral(test_context(), desc, &stream));
    EXPECT_OK(epi_stream_process(stream, QUEUE, EPI_ARRAY(desc->type, samples, count), out, &taken,
                                 &given));
    EXPECT_OK(epi_stream_flush(stream, QUEUE, out, &given));
    ck_assert(taken == count && given == out->shape[0]);
    epi_stream_destroy(stream);
    return density;
}

TEST(a_density_that_fits_does_not_overflow)
{
    const rows x = random_rows(1, EPI_F32, 1, 1000000);
    for (int i = 0; i < x.n; i++) ((float *)x.values)[i] *= 5e18f;
    float *density = welch(
        EPI_SPECTRAL(.kind = EPI_WELCH, .type = EPI_F32, .segment = 16, .hop = 16), x.values, x.n);
    /* Uniform noise of amplitude a has a one-sided density of 2 a^2 / 3. */
    ck_assert_double_eq_tol(density[4] / (2 * 25e36 / 3), 1, 0.05);
    free(density);
    free(x.values);
}

TEST(the_zero_is_taken_off_before_samples_are_rounded)
{
    static uint32_t tone[256];
    for (int i = 0; i < 256; i++) tone[i] = 0x80000001u + (uint32_t)(i % 2 ? 0 : i % 4 ? -20 : 20);
    float *power = welch(EPI_SPECTRAL(.kind = EPI_WELCH, .type = EPI_U32, .segment = 64,
                                      .zero = 0x1p31 + 1, .scaling = EPI_SPECTRAL_SPECTRUM),
                         tone, 256);
    ck_assert_float_eq_tol(power[16], 200, 1e-3);
    ck_assert_float_eq_tol(power[0], 0, 1e-6);
    free(power);
}

/* Gives a conversion, a transform and a subnormal product, from a new context. */
static void compute_in_mode(bool is_unusual, int32_t whole[3], float spectrum[14], float *tiny)
{
    static const float in[14] = {0.25f, 1.25f, -1.75f, 0.1f, 0.7f}, least = 0x1p-126f;
    fenv_t usual;
    fegetenv(&usual);
    if (is_unusual) fesetround(FE_UPWARD);
#ifdef __x86_64__
    if (is_unusual) __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040); /* flush to zero */
#endif
    epi_context *context;
    epi_plan *plan;
    EXPECT_OK(epi_context_create(NULL, &context));
    epi_queue *queue = epi_context_queue(context);
    EXPECT_OK(epi_convert(queue, EPI_ARRAY(EPI_F32, in, 3), EPI_ARRAY(EPI_I32, whole, 3),
                          EPI_OP_OPTIONS(.rounding = EPI_ROUND_EVEN)));
    EXPECT_OK(epi_mul(queue, EPI_ARRAY(EPI_F32, &least, 1), EPI_CONSTANT(0.5),
                      EPI_ARRAY(EPI_F32, tiny, 1), NULL));
    EXPECT_OK(epi_plan_fft(
        context, &EPI_FFT(.rank = 1, .n = {7}, .batch = 1, .scaling = EPI_SCALE_ORTHO), &plan));
    for (int run = 0; run < 2; run++) EXPECT_OK(epi_exec_host(plan, EPI_FORWARD, in, spectrum));
    epi_plan_destroy(plan);
    epi_context_destroy(context);
    const int rounding = fegetround();
    fesetenv(&usual);
    ck_assert_int_eq(rounding, is_unusual ? FE_UPWARD : FE_TONEAREST);
}

TEST(results_do_not_depend_on_the_floating_point_mode)
{
    int32_t whole[2][3];
    float spectrum[2][14], tiny[2];
    for (int mode = 1; mode >= 0; mode--)
        compute_in_mode(mode, whole[mode], spectrum[mode], &tiny[mode]);
    ck_assert(!memcmp(whole[1], (int32_t[]){0, 1, -2}, sizeof whole[1]));
    for (int i = 0; i < 14; i++) ck_assert(spectrum[0][i] == spectrum[1][i]);
    ck_assert(tiny[0] == tiny[1] && (tiny[1] == 0x1p-127f || !keeps_subnormals(EPI_F32)));
}

static void *run_long_chain(void *result)
{
    const float one = 1;
    epi_pipeline *p = new_pipeline(1);
    const epi_value x = epi_pipe_load(p, EPI_PIPE_ARRAY(.type = EPI_F32, .rank = 1, .n = {1}));
    epi_value sum = x;
    for (int i = 0; i < 400; i++) sum = epi_pipe_binary(p, EPI_OP_ADD, sum, x);
    epi_pipe_store(p, sum, EPI_PIPE_ARRAY(.slot = 1));
    epi_plan *plan = finish_pipeline(p, 0);
    EXPECT_OK(epi_exec_host(plan, EPI_FORWARD, &one, result));
    epi_plan_destroy(plan);
    return NULL;
}

TEST(a_long_chain_runs_on_a_small_stack)
{
    float result = 0;
    pthread_attr_t attributes;
    pthread_t thread;
    test_context();
    ck_assert(!pthread_attr_init(&attributes) &&
              !pthread_attr_setstacksize(&attributes, 128 << 10));
    ck_assert(!pthread_create(&thread, &attributes, run_long_chain, &result) &&
              !pthread_join(thread, NULL));
    pthread_attr_destroy(&attributes);
    ck_assert(result == 401);
}

TEST(a_convolution_takes_nothing_from_the_environment)
{
    const float taps[] = {1, 2}, in[] = {1, 1};
    float out[3];
    epi_context *context;
    epi_plan *plan;
    EXPECT_OK(epi_context_create(&EPI_CONTEXT_OPTIONS(.cache_dir = "off"), &context));
    const char *before = getenv("EPICYCLE_CACHE_DIR");
    char *kept = before ? strdup(before) : NULL;
    setenv("EPICYCLE_CACHE_DIR", "not/absolute", 1);
    const epi_status status = epi_plan_convolve(
        context, EPI_CONVOLVE(.rank = 1, .n = {2}, .filter_n = {2}, .batch = 1, .filter = taps),
        &plan);
    ck_assert(!(kept ? setenv("EPICYCLE_CACHE_DIR", kept, 1) : unsetenv("EPICYCLE_CACHE_DIR")));
    free(kept);
    EXPECT_OK(status);
    EXPECT_OK(epi_exec_host(plan, EPI_FORWARD, in, out));
    expect_close("the convolution", EPI_F32, out, (double complex[]){1, 3, 2}, 3);
    epi_plan_destroy(plan);
    epi_context_destroy(context);
}

/* The bytes are a long run of one value, with another at the very end. */
TEST_IF(a_maximum_may_have_more_terms_than_an_exact_sum, on_backend("cpu"))
{
    const int64_t n = ((int64_t)1 << 30) + 1;
    uint8_t *bytes = test_alloc(n), greatest = 0;
    bytes[n - 1] = 7;
    epi_pipeline *p = new_pipeline(1);
    const epi_value x = epi_pipe_load(p, EPI_PIPE_ARRAY(.type = EPI_U8, .rank = 1, .n = {n}));
    epi_pipe_store(p, epi_pipe_reduce(p, EPI_OP_REDUCE_MAX, x, 0), EPI_PIPE_ARRAY(.slot = 1));
    epi_plan *plan = finish_pipeline(p, 0);
    EXPECT_OK(epi_exec_host(plan, EPI_FORWARD, bytes, &greatest));
    ck_assert_int_eq(greatest, 7);
    epi_plan_destroy(plan);
    free(bytes);
}

/* Pipelines against their definitions. Each test runs fused, and on the host in turn as well. */
#include "pipeline_case.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Steps in turn cost a kernel each, so where those are compiled only the full suite takes them. */
#define FOR_EACH_CUTTING(flags)                                                                    \
    for (uint32_t flags = 0; (flags) <= (!compiles_kernels() || is_full_run()); (flags)++)

static void run(const epi_plan *plan, int64_t rows, const epi_run_desc *slots)
{
    EXPECT_OK(epi_run(plan, epi_context_queue(test_context()), rows, slots));
}

/* Where a position of a padded signal is stored, or -1. */
static int64_t padded_position(epi_padding padding, int64_t position, int64_t extent)
{
    while (position < 0 || position >= extent) {
        if (padding == EPI_PAD_ZERO) return -1;
        const int64_t end = position < 0 ? 0 : extent - 1;
        position = padding == EPI_PAD_CLAMP || extent == 1 ? end : 2 * end - position;
    }
    return position;
}

TEST_EACH(loads_pad_on_every_side, 3)
{
    enum { ROWS = 2, HEIGHT = 9, WIDTH = 23, STORED_HEIGHT = 4, STORED_WIDTH = 3 };
    const epi_padding padding = (epi_padding)_i;
    int16_t in[ROWS][STORED_HEIGHT][STORED_WIDTH], out[ROWS][HEIGHT][WIDTH];
    fill_randomly(&(random_source){1}, EPI_I16, in, sizeof in / sizeof(int16_t));
    FOR_EACH_CUTTING(flags)
    {
        epi_pipeline *p = new_pipeline(ROWS);
        const epi_value x = epi_pipe_load(
            p, EPI_PIPE_ARRAY(.type = EPI_I16, .rank = 2, .n = {HEIGHT, WIDTH}, .padding = padding,
                              .first = {-1, 11}, .extent = {STORED_HEIGHT, STORED_WIDTH}));
        epi_pipe_store(p, x, EPI_PIPE_ARRAY(.slot = 1));
        epi_plan *plan = finish_pipeline(p, flags);
        EXPECT_OK(epi_exec_host(plan, EPI_FORWARD, in, out));
        for (int i = 0; i < ROWS * HEIGHT * WIDTH; i++) {
            const int row = i / (HEIGHT * WIDTH), y = i / WIDTH % HEIGHT, column = i % WIDTH;
            const int64_t from_y = padded_position(padding, y + 1, STORED_HEIGHT);
            const int64_t from_x = padded_position(padding, column - 11, STORED_WIDTH);
            ck_assert_int_eq(out[row][y][column],
                             from_y < 0 || from_x < 0 ? 0 : in[row][from_y][from_x]);
        }
        epi_plan_destroy(plan);
    }
}

/* The input is just as long as the rows that are run need, so reading more would be refused. */
TEST_EACH(frames_overlap_and_fewer_need_less_signal, 3)
{
    enum { FRAMES = 9, N = 16, HOP = 5, FIRST = 8, LENGTH = 43 };
    const epi_padding padding = (epi_padding)_i;
    float signal[LENGTH];
    fill_randomly(&(random_source){2}, EPI_F32, signal, LENGTH);
    FOR_EACH_CUTTING(flags)
    {
        epi_pipeline *p = new_pipeline(FRAMES);
        epi_value x = epi_pipe_load(p, EPI_PIPE_ARRAY(.type = EPI_F32, .rank = 1, .n = {N},
                                                      .hop = HOP, .first = {FIRST},
                                                      .extent = {LENGTH}, .padding = padding));
        x = epi_pipe_fft(p, EPI_FORWARD, x, EPI_PIPE_FFT(.kind = EPI_R2C));
        epi_pipe_store(p, x, EPI_PIPE_ARRAY(.slot = 1));
        epi_plan *plan = finish_pipeline(p, flags);
        for (int rows = 1; rows <= FRAMES; rows += 4) {
            const int64_t needed =
                (int64_t)fmin(LENGTH, fmax(FIRST + 1, (rows - 1) * HOP + N - FIRST));
            guarded in = guarded_create(test_context(), IN_DEVICE, needed * 4, 0);
            guarded out = guarded_create(test_context(), IN_DEVICE, rows * (N / 2 + 1) * 8, 0);
            memcpy(in.data, signal, in.bytes);
            guarded_send(&in);
            guarded_send(&out);
            run(plan, rows, EPI_RUN(.slot = {&in.view, &out.view}));
            guarded_fetch(&out);
            double complex frame[N], expected[FRAMES][N / 2 + 1];
            for (int row = 0; row < rows; row++) {
                for (int j = 0; j < N; j++) {
                    const int64_t at = padded_position(padding, row * HOP + j - FIRST, LENGTH);
                    frame[j] = at < 0 ? 0 : signal[at];
                }
                for (int k = 0; k <= N / 2; k++) expected[row][k] = dft_bin(frame, N, k);
            }
            expect_close("frames", EPI_CF32, out.data, (double complex *)expected,
                         rows * (N / 2 + 1));
            guarded_destroy(&in);
            guarded_destroy(&out);
        }
        epi_plan_destroy(plan);
    }
}

enum { MONITOR_ROWS = 12, MONITOR_N = 64 };

/* Slots: samples, waterfall, average in decibels, max-hold, gain. */
static epi_plan *plan_monitor(const float *window, uint32_t flags)
{
    epi_pipeline *p = new_pipeline(MONITOR_ROWS);
    epi_value x = epi_pipe_load(p, EPI_PIPE_ARRAY(.type = EPI_CI16, .rank = 1, .n = {MONITOR_N}));
    const epi_value weights =
        epi_pipe_table(p, EPI_PIPE_ARRAY(.type = EPI_F32, .rank = 1, .n = {MONITOR_N}), window);
    x = epi_pipe_binary(p, EPI_OP_MUL, weights, epi_pipe_convert(p, x, EPI_CF32));
    x = epi_pipe_unary(p, EPI_OP_POWER, epi_pipe_fft(p, EPI_FORWARD, x, NULL));
    x = epi_pipe_binary(p, EPI_OP_MUL, x, epi_pipe_constant(p, EPI_F32, 4));
    epi_pipe_store(p, x, EPI_PIPE_ARRAY(.slot = 1));
    const epi_value mean = epi_pipe_reduce(p, EPI_OP_MEAN, x, EPI_AXIS_BATCH);
    epi_pipe_store(p, epi_pipe_unary(p, EPI_OP_DECIBELS, mean), EPI_PIPE_ARRAY(.slot = 2));
    epi_pipe_accumulate(p, EPI_OP_MAX, epi_pipe_reduce(p, EPI_OP_REDUCE_MAX, x, EPI_AXIS_BATCH),
                        EPI_PIPE_ARRAY(.slot = 3));
    return finish_pipeline(p, flags);
}

TEST(one_transform_feeds_a_waterfall_an_average_and_a_max_hold)
{
    enum { ROWS = MONITOR_ROWS, N = MONITOR_N };
    random_source random = {3};
    float window[N], waterfall[ROWS * N], average[N];
    int16_t samples[ROWS * N * 2];
    fill_randomly(&random, EPI_F32, window, N);
    FOR_EACH_CUTTING(flags)
    {
        epi_plan *plan = plan_monitor(window, flags);
        float held[N] = {0};
        double complex frame[N], power[ROWS * N], decibels[N], most[N] = {0};
        for (int rows = ROWS; rows > 0; rows -= 5) {
            const double gain = 1.0 / (1 + rows % 3);
            fill_randomly(&random, EPI_CI16, samples, ROWS * N);
            run(plan, rows,
                EPI_RUN(.slot = {HOST(samples), HOST(waterfall), HOST(average), HOST(held),
                                 EPI_CONSTANT(gain)}));
            for (int i = 0; i < rows * N; i++) {
                for (int j = 0; j < N; j++)
                    frame[j] = element_at(EPI_CI16, samples, i / N * N + j) * window[j];
                power[i] = gain * pow(cabs(dft_bin(frame, N, i % N)), 2);
            }
            for (int k = 0; k < N; k++) {
                double sum = 0;
                for (int row = 0; row < rows; row++) {
                    sum += creal(power[row * N + k]);
                    most[k] = fmax(creal(most[k]), creal(power[row * N + k]));
                }
                decibels[k] = 10 * log10(sum / rows);
            }
            expect_close("waterfall", EPI_F32, waterfall, power, rows * N);
            expect_close("average", EPI_F32, average, decibels, N);
            expect_close("max-hold", EPI_F32, held, most, N);
        }
        epi_plan_destroy(plan);
    }
}

TEST(groups_of_rows_reduce_and_the_result_broadcasts_back)
{
    enum { GROUPS = 3, SIZE = 4, N = 10 };
    float in[GROUPS][SIZE][N], centred[GROUPS][SIZE][N];
    int64_t peak[GROUPS][SIZE];
    fill_randomly(&(random_source){4}, EPI_F32, in, GROUPS * SIZE * N);
    FOR_EACH_CUTTING(flags)
    {
        epi_pipeline *p = new_pipeline(GROUPS);
        epi_value x = epi_pipe_load(p, EPI_PIPE_ARRAY(.type = EPI_F32, .rank = 2, .n = {SIZE, N}));
        x = epi_pipe_binary(p, EPI_OP_SUB, x, epi_pipe_reduce(p, EPI_OP_MEAN, x, 0));
        epi_pipe_store(p, x, EPI_PIPE_ARRAY(.slot = 1));
        epi_pipe_store(p, epi_pipe_reduce(p, EPI_OP_ARGMAX, x, -1), EPI_PIPE_ARRAY(.slot = 2));
        epi_plan *plan = finish_pipeline(p, flags);
        run(plan, EPI_ALL_ROWS, EPI_RUN(.slot = {HOST(in), HOST(centred), HOST(peak)}));
        for (int line = 0; line < GROUPS * SIZE; line++) {
            const int group = line / SIZE, member = line % SIZE;
            double complex expected[N];
            int best = 0;
            for (int k = 0; k < N; k++) {
                expected[k] = in[group][member][k];
                for (int other = 0; other < SIZE; other++)
                    expected[k] -= in[group][other][k] / SIZE;
                if (creal(expected[k]) > creal(expected[best])) best = k;
            }
            expect_close("centred", EPI_F32, centred[group][member], expected, N);
            ck_assert_int_eq(peak[group][member], best);
        }
        epi_plan_destroy(plan);
    }
}

TEST(memory_changes_in_the_order_of_the_steps)
{
    enum { N = 50 };
    FOR_EACH_CUTTING(flags)
    {
        int32_t data[N], before[N], after[N];
        for (int i = 0; i < N; i++) data[i] = i;
        epi_pipeline *p = new_pipeline(1);
        const epi_pipe_array *forwards = EPI_PIPE_ARRAY(.type = EPI_I32, .rank = 1, .n = {N});
        const epi_value old = epi_pipe_load(p, forwards);
        epi_pipe_store(p, epi_pipe_unary(p, EPI_OP_SQR, old),
                       EPI_PIPE_ARRAY(.offset = N - 1, .stride = {-1}));
        const epi_value reversed = epi_pipe_load(p, forwards);
        epi_pipe_store(p, epi_pipe_unary(p, EPI_OP_NEG, reversed),
                       EPI_PIPE_ARRAY(.first = {N - 5}));
        epi_pipe_store(p, old, EPI_PIPE_ARRAY(.slot = 1));
        epi_pipe_store(p, reversed, EPI_PIPE_ARRAY(.slot = 2));
        epi_plan *plan = finish_pipeline(p, flags);
        run(plan, 1, EPI_RUN(.slot = {HOST(data), HOST(before), HOST(after)}));
        for (int i = 0; i < N; i++) {
            ck_assert_int_eq(before[i], i);
            ck_assert_int_eq(after[i], (N - 1 - i) * (N - 1 - i));
            ck_assert_int_eq(data[i], i < 5 ? -(4 - i) * (4 - i) : after[i]);
        }
        epi_plan_destroy(plan);
    }
}

TEST(two_spectra_multiply_and_invert_in_place)
{
    enum { ROWS = 3, N = 32 };
    FOR_EACH_CUTTING(flags)
    {
        random_source random = {5};
        float *a = random_array(&random, EPI_CF32, ROWS * N),
              *b = random_array(&random, EPI_CF32, ROWS * N);
        double complex product[ROWS * N], expected[ROWS * N];
        for (int i = 0; i < ROWS * N; i++)
            product[i] = element_at(EPI_CF32, a, i) * element_at(EPI_CF32, b, i);
        for (int i = 0; i < ROWS * N; i++)
            expected[i] = dft_bin(product + i / N * N, N, N - i % N) / N;

        epi_pipeline *p = new_pipeline(ROWS);
        epi_pipe_array spectrum = *EPI_PIPE_ARRAY(.type = EPI_CF32, .rank = 1, .n = {N});
        epi_value x = epi_pipe_load(p, &spectrum);
        spectrum.slot = 1;
        x = epi_pipe_binary(p, EPI_OP_MUL, x, epi_pipe_load(p, &spectrum));
        x = epi_pipe_fft(p, EPI_INVERSE, x, EPI_PIPE_FFT(.scaling = EPI_SCALE_INVERSE));
        epi_pipe_store(p, x, EPI_PIPE_ARRAY(.slot = 0));
        epi_plan *plan = finish_pipeline(p, flags);
        run(plan, EPI_ALL_ROWS, EPI_RUN(.slot = {HOST(a), HOST(b)}));
        expect_close("in place", EPI_CF32, a, expected, ROWS * N);
        epi_plan_destroy(plan);
        free(a);
        free(b);
    }
}

TEST(a_chain_may_be_longer_than_any_stage)
{
    enum { N = 7, LINKS = 40 };
    FOR_EACH_CUTTING(flags)
    {
        int32_t in[N] = {-3, -2, -1, 0, 1, 2, 3}, out[N];
        epi_pipeline *p = new_pipeline(1);
        epi_value x = epi_pipe_load(p, EPI_PIPE_ARRAY(.type = EPI_I32, .rank = 1, .n = {N}));
        for (int link = 1; link <= LINKS; link++)
            x = epi_pipe_binary(p, EPI_OP_ADD, x, epi_pipe_number(p, EPI_I32, link, 0));
        epi_pipe_store(p, x, EPI_PIPE_ARRAY(.slot = 1));
        epi_plan *plan = finish_pipeline(p, flags);
        EXPECT_OK(epi_exec_host(plan, EPI_INVERSE, in, out));
        for (int i = 0; i < N; i++) ck_assert_int_eq(out[i], in[i] + LINKS * (LINKS + 1) / 2);
        int64_t scratch;
        EXPECT_OK(epi_plan_scratch(plan, EPI_FORWARD, EPI_OUT_OF_PLACE, &scratch));
        /* A fused stage on cpu has tiles besides, within a thread's allowance. */
        const bool has_tiles = !flags && !strcmp(test_device()->backend, "cpu");
        ck_assert_msg(scratch <= (has_tiles ? 1 << 20 : 1024),
                      "temporaries are not reused: %lld bytes", (long long)scratch);
        epi_plan_destroy(plan);
    }
}

TEST(a_run_of_no_rows_writes_nothing)
{
    float window[MONITOR_N] = {0}, data[MONITOR_N] = {7};
    epi_plan *plan = plan_monitor(window, 0);
    run(plan, 0,
        EPI_RUN(.slot = {HOST(data), HOST(data), HOST(data), HOST(data), EPI_CONSTANT(1)}));
    ck_assert_float_eq(data[0], 7);
    epi_slot_info info = EPI_SLOT_INFO();
    EXPECT_OK(epi_plan_layout(plan, 2, EPI_OUT_OF_PLACE, &info));
    ck_assert(info.type == EPI_F32 && info.rank == 2 && info.shape[0] == 1 &&
              info.shape[1] == MONITOR_N && info.bytes == sizeof data);
    epi_plan_destroy(plan);
}

/* Each wrong call to plan or run a transform has its own error, and writes nothing. */
#include "guarded.h"

#include <math.h>

static epi_status try_plan(epi_fft_desc desc)
{
    epi_plan *plan;
    epi_status status = epi_plan_fft(test_context(), &desc, &plan);
    ck_assert((status == EPI_OK) == (plan != NULL));
    epi_plan_destroy(plan);
    return status;
}

#define ROWS_OF_8(...) try_plan(EPI_FFT(.rank = 1, .n = {8}, .batch = 2, __VA_ARGS__))

TEST(sizes_that_are_zero_or_overflow)
{
    EXPECT_ERROR(try_plan(EPI_FFT(.n = {8}, .batch = 1)), EPI_ERROR_SIZE, "rank is 0");
    EXPECT_ERROR(try_plan(EPI_FFT(.rank = 9, .n = {8}, .batch = 1)), EPI_ERROR_SIZE, "rank is 9");
    EXPECT_ERROR(try_plan(EPI_FFT(.rank = 2, .n = {8}, .batch = 1)), EPI_ERROR_SIZE, "n[1] is 0");
    EXPECT_ERROR(try_plan(EPI_FFT(.rank = 1, .n = {-8}, .batch = 1)), EPI_ERROR_SIZE, "n[0] is -8");
    EXPECT_ERROR(try_plan(EPI_FFT(.rank = 1, .n = {8})), EPI_ERROR_SIZE, "batch is 0");
    EXPECT_ERROR(try_plan(EPI_FFT(.rank = 1, .n = {8}, .batch = INT64_MAX)), EPI_ERROR_SIZE,
                 "overflows");
    EXPECT_ERROR(try_plan(EPI_FFT(.rank = 3, .n = {1 << 30, 1 << 30, 16}, .batch = 1)),
                 EPI_ERROR_SIZE, "overflows");
    EXPECT_ERROR(ROWS_OF_8(.in = EPI_LAYOUT(.stride = {INT64_MIN})), EPI_ERROR_SIZE, "overflows");
    EXPECT_ERROR(ROWS_OF_8(.out = EPI_LAYOUT(.distance = INT64_MAX)), EPI_ERROR_SIZE, "overflows");
    EXPECT_ERROR(ROWS_OF_8(.out = EPI_LAYOUT(.offset = INT64_MAX)), EPI_ERROR_SIZE, "out->offset");
    EXPECT_ERROR(ROWS_OF_8(.in = EPI_LAYOUT(.first = {4}, .extent = {5})), EPI_ERROR_SIZE,
                 "in->first[0]");
    EXPECT_ERROR(try_plan(EPI_FFT(.kind = EPI_DCT1, .rank = 1, .n = {1}, .batch = 1)),
                 EPI_ERROR_SIZE, "type I");
    epi_buffer *buffer;
    EXPECT_ERROR(epi_buffer_create(test_context(), EPI_MEMORY_DEVICE, 0, &buffer), EPI_ERROR_SIZE,
                 "bytes is 0");
    EXPECT_ERROR(epi_buffer_create(test_context(), EPI_MEMORY_DEVICE, (int64_t)1 << 50, &buffer),
                 EPI_ERROR_LIMIT, "bytes");
}

TEST(descriptions_that_make_no_sense)
{
    EXPECT_ERROR(ROWS_OF_8(.kind = (epi_kind)99), EPI_ERROR_ARGUMENT, "kind is 99");
    EXPECT_ERROR(ROWS_OF_8(.precision = EPI_I16), EPI_ERROR_TYPE, "precision is i16");
    EXPECT_ERROR(ROWS_OF_8(.in = EPI_LAYOUT(.storage = EPI_CF32)), EPI_ERROR_TYPE, "in->storage");
    EXPECT_ERROR(ROWS_OF_8(.factor = NAN), EPI_ERROR_ARGUMENT, "factor");
    EXPECT_ERROR(ROWS_OF_8(.kind = EPI_R2C, .in = EPI_LAYOUT(.split = 1)), EPI_ERROR_ARGUMENT,
                 "is real");
    EXPECT_ERROR(ROWS_OF_8(.axis_count = 1, .axes = {1}), EPI_ERROR_ARGUMENT, "axes[0] is 1");
    EXPECT_ERROR(
        try_plan(EPI_FFT(.rank = 2, .n = {4, 4}, .batch = 1, .axis_count = 2, .axes = {1, -1})),
        EPI_ERROR_ARGUMENT, "repeats axis 1");
    EXPECT_ERROR(try_plan((epi_fft_desc){.rank = 1, .n = {8}, .batch = 1}), EPI_ERROR_ARGUMENT,
                 "desc->size is 0");
}

TEST(an_output_that_overlaps_itself)
{
    EXPECT_ERROR(ROWS_OF_8(.out = EPI_LAYOUT(.distance = 7)), EPI_ERROR_OVERLAP, "overlaps itself");
    EXPECT_ERROR(ROWS_OF_8(.out = EPI_LAYOUT(.stride = {3}, .distance = -6)), EPI_ERROR_OVERLAP,
                 "overlaps itself");
    EXPECT_OK(ROWS_OF_8(.out = EPI_LAYOUT(.stride = {3}, .distance = 7)));
}

TEST(null_pointers)
{
    epi_plan *plan;
    float data[16];
    epi_fft_desc desc = EPI_FFT(.rank = 1, .n = {8}, .batch = 1);
    EXPECT_ERROR(epi_context_create(NULL, NULL), EPI_ERROR_NULL, "context is NULL");
    EXPECT_ERROR(epi_plan_fft(NULL, &desc, &plan), EPI_ERROR_NULL, "context is NULL");
    EXPECT_ERROR(epi_plan_fft(test_context(), NULL, &plan), EPI_ERROR_NULL, "desc is NULL");
    EXPECT_ERROR(epi_plan_fft(test_context(), &desc, NULL), EPI_ERROR_NULL, "plan is NULL");
    EXPECT_ERROR(epi_exec_host(NULL, EPI_FORWARD, data, data), EPI_ERROR_NULL, "plan is NULL");
    EXPECT_OK(epi_plan_fft(test_context(), &desc, &plan));
    EXPECT_ERROR(epi_exec_host(plan, EPI_FORWARD, NULL, data), EPI_ERROR_NULL, "in is NULL");
    EXPECT_ERROR(epi_exec_host(plan, EPI_FORWARD, data, NULL), EPI_ERROR_NULL, "out is NULL");
    EXPECT_ERROR(epi_prepare(plan, NULL, EPI_FORWARD, EPI_IN_PLACE), EPI_ERROR_NULL,
                 "queue is NULL");
    epi_queue *queue = epi_context_queue(test_context());
    EXPECT_ERROR(epi_run(plan, queue, 1, EPI_RUN(.slot = {EPI_VIEW(.host = data)})), EPI_ERROR_NULL,
                 "out is NULL");
    EXPECT_ERROR(epi_run(plan, queue, 1, EPI_RUN(.slot = {EPI_VIEW(.host = NULL)})), EPI_ERROR_NULL,
                 "in has a NULL");
    epi_plan_destroy(plan);
}

static epi_status run_at(const epi_plan *plan, int64_t rows, const guarded *memory, int64_t in,
                         int64_t out)
{
    epi_view views[2] = {memory->view, memory->view};
    views[0].offset += in;
    views[1].offset += out;
    return epi_run(plan, epi_context_queue(test_context()), rows,
                   EPI_RUN(.slot = {&views[0], &views[1]}));
}

TEST_EACH(runs_on_the_wrong_memory, MEMORY_KINDS)
{
    epi_plan *plan;
    EXPECT_OK(epi_plan_fft(test_context(), &EPI_FFT(.rank = 1, .n = {8}, .batch = 2), &plan));
    guarded memory = guarded_create(test_context(), (memory_kind)_i, 256, 0);
    guarded_send(&memory);
    EXPECT_ERROR(run_at(plan, 2, &memory, 0, 120), EPI_ERROR_OVERLAP, "out overlaps in");
    EXPECT_ERROR(run_at(plan, 2, &memory, 8, 0), EPI_ERROR_OVERLAP, "out overlaps in");
    EXPECT_ERROR(run_at(plan, 2, &memory, 0, 130), EPI_ERROR_ALIGNMENT, "out starts 2 bytes");
    EXPECT_ERROR(run_at(plan, 3, &memory, 0, 128), EPI_ERROR_SIZE, "rows is 3");
    if (_i != IN_PLAIN) {
        EXPECT_ERROR(run_at(plan, 2, &memory, 0, 132 + GUARD_BYTES), EPI_ERROR_RANGE,
                     "out takes bytes");
        EXPECT_ERROR(run_at(plan, 2, &memory, -4 - GUARD_BYTES, 128), EPI_ERROR_RANGE,
                     "in takes bytes -4");
        epi_queue *queue = epi_context_queue(test_context());
        epi_buffer *buffer = memory.view.buffer;
        EXPECT_ERROR(epi_upload(queue, buffer, epi_buffer_size(buffer) - 3, "abc", 4),
                     EPI_ERROR_RANGE, "destination");
        EXPECT_ERROR(epi_copy(queue, buffer, 0, buffer, 3, 4), EPI_ERROR_OVERLAP, "apart");
    }
    guarded_expect_untouched(&memory);
    guarded_destroy(&memory);
    epi_plan_destroy(plan);
}

TEST(a_layout_that_leaves_its_buffer)
{
    epi_plan *plan;
    epi_buffer *buffer;
    const epi_layout *reversed = EPI_LAYOUT(.offset = 6, .stride = {-1});
    EXPECT_OK(epi_plan_fft(
        test_context(), &EPI_FFT(.rank = 1, .n = {8}, .batch = 1, .in = reversed, .out = reversed),
        &plan));
    EXPECT_OK(epi_buffer_create(test_context(), EPI_MEMORY_DEVICE, 1024, &buffer));
    EXPECT_ERROR(epi_exec(plan, epi_context_queue(test_context()), EPI_FORWARD, buffer, buffer),
                 EPI_ERROR_RANGE, "bytes -8");
    epi_buffer_destroy(buffer);
    epi_plan_destroy(plan);
}

TEST(the_direction_that_a_real_transform_lacks)
{
    float data[10] = {0};
    for (epi_kind kind = EPI_R2C; kind <= EPI_C2R; kind++) {
        epi_plan *plan;
        EXPECT_OK(epi_plan_fft(test_context(),
                               &EPI_FFT(.kind = kind, .rank = 1, .n = {8}, .batch = 1), &plan));
        EXPECT_ERROR(epi_exec_host(plan, kind == EPI_R2C ? EPI_INVERSE : EPI_FORWARD, data, data),
                     EPI_ERROR_ARGUMENT, "only");
        epi_plan_destroy(plan);
    }
}

TEST(objects_of_another_context)
{
    epi_plan *plan;
    epi_buffer *ours, *theirs;
    epi_event *event;
    epi_queue *queue = epi_context_queue(test_context());
    EXPECT_OK(epi_plan_fft(test_context(), &EPI_FFT(.rank = 1, .n = {8}, .batch = 1), &plan));
    EXPECT_OK(epi_buffer_create(test_context(), EPI_MEMORY_DEVICE, 64, &ours));
    EXPECT_OK(epi_buffer_create(reference_context(), EPI_MEMORY_DEVICE, 64, &theirs));
    EXPECT_OK(epi_event_create(reference_context(), &event));
    EXPECT_ERROR(epi_exec(plan, queue, EPI_FORWARD, ours, theirs), EPI_ERROR_CONTEXT,
                 "out belongs");
    EXPECT_ERROR(epi_exec(plan, epi_context_queue(reference_context()), EPI_FORWARD, ours, ours),
                 EPI_ERROR_CONTEXT, "queue");
    EXPECT_ERROR(epi_copy(queue, ours, 0, theirs, 0, 8), EPI_ERROR_CONTEXT, "source");
    EXPECT_ERROR(epi_event_record(event, queue), EPI_ERROR_CONTEXT, "event");
    epi_event_destroy(event);
    epi_buffer_destroy(ours);
    epi_buffer_destroy(theirs);
    epi_plan_destroy(plan);
}

TEST(scratch_that_is_too_small_or_covers_the_data)
{
    epi_plan *plan;
    epi_buffer *in, *out, *small;
    EXPECT_OK(epi_plan_fft(test_context(),
                           &EPI_FFT(.kind = EPI_C2R, .rank = 2, .n = {8, 8}, .batch = 1), &plan));
    EXPECT_OK(epi_buffer_create(test_context(), EPI_MEMORY_DEVICE, 1 << 22, &in));
    EXPECT_OK(epi_buffer_create(test_context(), EPI_MEMORY_DEVICE, 256, &out));
    EXPECT_OK(epi_buffer_create(test_context(), EPI_MEMORY_DEVICE, 8, &small));
    epi_run_desc *run =
        EPI_RUN(.direction = EPI_INVERSE, .slot = {EPI_VIEW(.buffer = in), EPI_VIEW(.buffer = out)},
                .scratch = EPI_VIEW(.buffer = small));
    EXPECT_ERROR(epi_run(plan, epi_context_queue(test_context()), 1, run), EPI_ERROR_RANGE,
                 "scratch takes");
    run->scratch = run->slot[0];
    EXPECT_ERROR(epi_run(plan, epi_context_queue(test_context()), 1, run), EPI_ERROR_OVERLAP,
                 "scratch overlaps in");
    epi_buffer_destroy(in);
    epi_buffer_destroy(out);
    epi_buffer_destroy(small);
    epi_plan_destroy(plan);
}

/* Once a transform is prepared, a run on bare pointers takes a shorter path through the checks. */
TEST(a_prepared_split_transform_still_checks_its_pointers)
{
    enum { N = 64 };
    static float data[5 * N] = {1};
    epi_queue *queue = epi_context_queue(test_context());
    epi_plan *plan;
    epi_fft_desc desc = EPI_FFT(.rank = 1, .n = {N}, .batch = 1, .in = EPI_LAYOUT(.split = 1),
                                .out = EPI_LAYOUT(.split = 1));
    EXPECT_OK(epi_plan_fft(test_context(), &desc, &plan));
    EXPECT_OK(epi_prepare(plan, queue, EPI_FORWARD, EPI_OUT_OF_PLACE));
    const epi_view *in = EPI_VIEW(.host = data), *in_imag = EPI_VIEW(.host = &data[N]);
    const epi_view *out = EPI_VIEW(.host = &data[2 * N]),
                   *out_imag = EPI_VIEW(.host = &data[3 * N]);
    const epi_view *wrong[] = {NULL, out, in, EPI_VIEW(.host = &data[3 * N - 1]),
                               EPI_VIEW(.host = (char *)&data[3 * N] + 1)};
    for (int i = 0; i < COUNT_OF(wrong); i++)
        ck_assert(epi_run(plan, queue, 1, EPI_RUN(.slot = {in, out, in_imag, wrong[i]})) != EPI_OK);
    EXPECT_ERROR(epi_run(plan, queue, 1, EPI_RUN(.slot = {in, out, in_imag, out_imag, in})),
                 EPI_ERROR_ARGUMENT, "does not use it");
    ck_assert(data[2 * N] == 0);
    EXPECT_OK(epi_run(plan, queue, 1, EPI_RUN(.slot = {in, out, in_imag, out_imag})));
    for (int k = 0; k < N; k++) ck_assert(data[2 * N + k] == 1 && data[3 * N + k] == 0);
    epi_plan_destroy(plan);
}

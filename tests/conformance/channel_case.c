/* Running a chain on channels of samples: as the rows of an array, or as a stream in blocks. */
#include "channel_case.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static epi_value add_chain(epi_pipeline *p, const channel_case *test, epi_value x)
{
    if (test->is_fused) x = epi_pipe_unary(p, EPI_OP_NEG, x);
    x = test->add_steps(p, x, test->user);
    if (test->is_fused) x = epi_pipe_unary(p, EPI_OP_NEG, x);
    return epi_pipe_store(p, x, EPI_PIPE_ARRAY(.slot = EPI_SLOT_OUT));
}

static void *run_array(epi_pipeline *p, epi_queue *queue, const channel_case *test, int64_t *length)
{
    epi_value_info info = EPI_VALUE_INFO();
    const epi_value x =
        epi_pipe_load(p, EPI_PIPE_ARRAY(.type = test->type, .rank = 1, .n = {test->n}));
    EXPECT_OK(epi_pipe_describe(p, add_chain(p, test, x), &info));
    *length = info.n[0];
    void *results = test_alloc(test->channels * *length * epi_type_size(test->type));
    epi_plan *plan = finish_pipeline(p, 0);
    EXPECT_OK(epi_run(plan, queue, EPI_ALL_ROWS,
                      EPI_RUN(.slot = {HOST((void *)test->samples), HOST(results)})));
    epi_plan_destroy(plan);
    return results;
}

static char *transposed(const char *values, int64_t rows, int64_t columns, int64_t size)
{
    char *made = test_alloc(rows * columns * size);
    for (int64_t i = 0; i < rows * columns; i++)
        memcpy(made + (i % columns * rows + i / columns) * size, values + i * size, (size_t)size);
    return made;
}

/* Instants [first, first + count) of channels that have `length` each. */
static epi_view block_of(const channel_case *test, const char *values, int64_t length,
                         int64_t first, int64_t count)
{
    const int64_t size = epi_type_size(test->type);
    if (test->form == AS_INTERLEAVED)
        return *EPI_ARRAY(test->type, (char *)values + first * test->channels * size,
                          count * test->channels);
    return *EPI_VIEW(.type = test->type, .host = (char *)values + first * size, .rank = 2,
                     .shape = {test->channels, count}, .stride = {length, 1});
}

static void *run_stream(epi_pipeline *p, epi_queue *queue, const channel_case *test,
                        int64_t longest_block, int64_t *length)
{
    const bool is_planar = test->form == AS_PLANAR;
    const int64_t instant = is_planar ? 1 : test->channels, size = epi_type_size(test->type);
    epi_stream *stream;
    add_chain(p, test,
              epi_pipe_signal(p, EPI_PIPE_SIGNAL(.type = test->type, .planar = is_planar)));
    EXPECT_OK(epi_pipeline_stream(p, &stream));
    epi_pipeline_destroy(p);
    EXPECT_OK(epi_stream_length(stream, test->n * instant, length));
    *length /= instant;

    char *in = transposed(test->samples, instant, test->n * (test->channels / instant), size);
    char *out = test_alloc(test->channels * *length * size);
    random_source random = {(uint64_t)longest_block};
    int64_t taken = 0, made = 0, consumed, produced;
    for (; taken < test->n; taken += consumed / instant, made += produced / instant) {
        const int64_t left = test->n - taken;
        const int64_t count = longest_block ? random_between(&random, 1, longest_block) : left;
        const epi_view from = block_of(test, in, test->n, taken, count < left ? count : left);
        const epi_view to = block_of(test, out, *length, made, *length - made);
        const epi_status status =
            epi_stream_process(stream, queue, &from, &to, &consumed, &produced);
        EXPECT(status == EPI_OK && consumed > 0, "the stream stopped: %s", epi_last_error());
    }
    const epi_view rest = block_of(test, out, *length, made, *length - made);
    EXPECT_OK(epi_stream_flush(stream, queue, &rest, &produced));
    ck_assert_int_eq(made + produced / instant, *length);

    char *results = transposed(out, test->channels * *length / instant, instant, size);
    epi_stream_destroy(stream);
    free(in);
    free(out);
    return results;
}

void *run_channels(epi_context *context, const channel_case *test, int64_t longest_block,
                   int64_t *length)
{
    epi_pipeline *p;
    EXPECT_OK(epi_pipeline_create(context, test->channels, &p));
    epi_queue *queue = epi_context_queue(context);
    return test->form == AS_ARRAY ? run_array(p, queue, test, length)
                                  : run_stream(p, queue, test, longest_block, length);
}

/* Which NaN a sum gives depends on the order of an instruction's operands. */
static void expect_same_bits(const char *way, epi_type type, const void *actual,
                             const void *expected, int64_t count)
{
    const epi_type scalar = epi_type_scalar(type);
    const int64_t size = epi_type_size(scalar);
    for (int64_t i = 0; i < count << epi_type_is_complex(type); i++) {
        if (!memcmp((const char *)actual + i * size, (const char *)expected + i * size,
                    (size_t)size))
            continue;
        const double a = creal(element_at(scalar, actual, i));
        const double b = creal(element_at(scalar, expected, i));
        EXPECT(isnan(a) && isnan(b), "%s, scalar %ld is %a and not %a", way, (long)i, a, b);
    }
}

void expect_same_bits_every_way(const channel_case *test, const void *results)
{
    const struct {
        const char *name;
        int threads;
        int64_t longest_block;
    } ways[] = {{"on one thread", 1, 0},
                {"on three threads", 3, 0},
                {"in short blocks", 1, 1 + test->n / 300},
                {"in long blocks", 3, test->n}};
    for (int i = 0; i < COUNT_OF(ways) && (test->form != AS_ARRAY || !ways[i].longest_block); i++) {
        epi_context *context;
        int64_t length;
        EXPECT_OK(epi_context_create(&EPI_CONTEXT_OPTIONS(.threads = ways[i].threads), &context));
        void *again = run_channels(context, test, ways[i].longest_block, &length);
        expect_same_bits(ways[i].name, test->type, again, results, test->channels * length);
        free(again);
        epi_context_destroy(context);
    }
}

void check_against_reference(channel_case test)
{
    void *samples = random_array(&(random_source){1}, test.type, test.channels * test.n);
    test.samples = samples;
    int64_t length;
    void *wanted = run_channels(reference_context(), &test, 0, &length);
    void *results = run_channels(test_context(), &test, 0, &length);
    const int64_t count = test.channels * length;
    double complex *expected = test_alloc(count * (int64_t)sizeof *expected);
    for (int64_t i = 0; i < count; i++) expected[i] = element_at(test.type, wanted, i);
    expect_close("the results", test.type, results, expected, count);
    expect_same_bits_every_way(&test, results);
    free(expected);
    free(results);
    free(wanted);
    free(samples);
}

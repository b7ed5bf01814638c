/* Running one chain of steps on arrays, and as a stream. */
#include "chain_case.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

rows random_rows(uint64_t seed, epi_type type, int64_t count, int64_t n)
{
    return (rows){type, count, n, random_array(&(random_source){seed}, type, count * n)};
}

static rows blank_rows(epi_type type, int64_t count, int64_t n)
{
    return (rows){type, count, n, test_alloc(count * n * epi_type_size(type) + 1)};
}

rows expected_rows(int64_t count, int64_t n)
{
    return blank_rows(EPI_CF64, count, n);
}

rows run_on_rows(epi_context *context, chain_builder *build, const void *parameters, const rows *in)
{
    epi_pipeline *p;
    EXPECT_OK(epi_pipeline_create(context, in->count, &p));
    const epi_value x = epi_pipe_load(p, EPI_PIPE_ARRAY(.type = in->type, .rank = 1, .n = {in->n}));
    epi_pipe_store(p, build(p, x, parameters), EPI_PIPE_ARRAY(.slot = 1));
    epi_plan *plan = finish_pipeline(p, 0);
    epi_slot_info slot = EPI_SLOT_INFO();
    EXPECT_OK(epi_plan_layout(plan, 1, EPI_OUT_OF_PLACE, &slot));
    rows out =
        blank_rows(slot.type, slot.shape[0], slot.bytes / epi_type_size(slot.type) / slot.shape[0]);
    EXPECT_OK(epi_exec_host(plan, EPI_FORWARD, in->values, out.values));
    epi_plan_destroy(plan);
    return out;
}

chain_stream make_stream(chain_builder *build, const void *parameters, const rows *in,
                         bool is_planar, int64_t latency)
{
    epi_pipeline *p = new_pipeline(in->count);
    const epi_value x = epi_pipe_signal(
        p, EPI_PIPE_SIGNAL(.type = in->type, .planar = is_planar, .latency = latency));
    const epi_value y = epi_pipe_store(p, build(p, x, parameters), EPI_PIPE_ARRAY(.slot = 1));
    epi_value_info info = EPI_VALUE_INFO();
    chain_stream made = {.is_planar = is_planar, .frame = 1};
    EXPECT_OK(epi_pipe_describe(p, y, &info));
    for (int d = 0; d < info.rank; d++) made.frame *= info.n[d];
    EXPECT_OK(epi_pipeline_stream(p, &made.stream));
    epi_pipeline_destroy(p);
    return made;
}

/* Exchanges the first two axes of [a][b][size] bytes. */
static void *exchanged(void *values, int64_t a, int64_t b, int64_t size)
{
    char *result = test_alloc(a * b * size + 1);
    for (int64_t i = 0; i < a * b; i++)
        memcpy(result + (i % b * a + i / b) * size, (char *)values + i * size, size);
    return result;
}

/* The next block of each of the lines, which have `n` elements. */
static epi_view next_block(const rows *lines, int64_t used, random_source *random)
{
    int64_t count = lines->n - used;
    if (random->state) {
        const int64_t mosts[] = {3, 70, 700, lines->n};
        const int64_t wanted = random_between(random, 0, mosts[random_between(random, 0, 3)]);
        if (wanted < count) count = wanted;
    }
    return *EPI_VIEW(.type = lines->type,
                     .host = (char *)lines->values + used * epi_type_size(lines->type), .rank = 2,
                     .shape = {lines->count, count}, .stride = {lines->n, 1});
}

static rows stream_lines(epi_stream *stream, const rows *in, int64_t out_lines, uint64_t seed)
{
    epi_queue *queue = epi_context_queue(test_context());
    epi_stream_info info = EPI_STREAM_INFO();
    int64_t length, consumed = 0, produced = 0, taken = 0, given;
    EXPECT_OK(epi_stream_reset(stream));
    EXPECT_OK(epi_stream_describe(stream, &info));
    EXPECT_OK(epi_stream_length(stream, in->n, &length));
    const rows out = blank_rows(info.out_type, out_lines, length);
    for (random_source random = {seed}; !info.ended; consumed += taken, produced += given) {
        const epi_view source = next_block(in, consumed, &random);
        const epi_view target = next_block(&out, produced, &random);
        if (consumed < in->n) {
            EXPECT_OK(epi_stream_process(stream, queue, &source, &target, &taken, &given));
            EXPECT(taken == source.shape[1] || given == target.shape[1], "the stream has stalled");
        } else {
            EXPECT_OK(epi_stream_flush(stream, queue, &target, &given));
            taken = 0;
        }
        EXPECT_OK(epi_stream_describe(stream, &info));
        EXPECT(consumed < in->n || info.ended || given == target.shape[1], "the flush has stalled");
    }
    ck_assert_int_eq(produced, length);
    return out;
}

rows run_on_stream(const chain_stream *chain, const rows *in, uint64_t seed)
{
    epi_stream *stream = chain->stream;
    const int64_t frame = chain->frame;
    epi_stream_info info = EPI_STREAM_INFO();
    EXPECT_OK(epi_stream_describe(stream, &info));
    if (chain->is_planar) return stream_lines(stream, in, info.out_channels, seed);
    const rows mixed = {in->type, 1, in->count * in->n,
                        exchanged(in->values, in->count, in->n, epi_type_size(in->type))};
    const rows out = stream_lines(stream, &mixed, 1, seed);
    const int64_t channels = info.out_channels;
    const rows result = {
        out.type, channels, out.n / channels,
        exchanged(out.values, out.n / channels / frame, channels, frame * epi_type_size(out.type))};
    free(mixed.values);
    free(out.values);
    return result;
}

void expect_rows_near(const char *what, const rows *actual, const rows *expected, double tolerance)
{
    EXPECT(actual->count == expected->count && actual->n == expected->n,
           "%s: %lld rows of %lld, and not %lld of %lld", what, (long long)actual->count,
           (long long)actual->n, (long long)expected->count, (long long)expected->n);
    double largest = 0;
    for (int64_t i = 0; i < expected->count * expected->n; i++)
        largest = fmax(largest, cabs(element_at(expected->type, expected->values, i)));
    for (int64_t i = 0; i < expected->count * expected->n; i++) {
        const double complex found = element_at(actual->type, actual->values, i);
        const double complex right = element_at(expected->type, expected->values, i);
        EXPECT(cabs(found - right) <= tolerance * largest,
               "%s: element %lld of row %lld is %.9g%+.9gi and not %.9g%+.9gi, to within %.3g",
               what, (long long)(i % actual->n), (long long)(i / actual->n), creal(found),
               cimag(found), creal(right), cimag(right), tolerance * largest);
    }
}

void check_chain(chain_builder *build, const void *parameters, const rows *in, rows expected,
                 bool also_streams, double tolerance)
{
    const rows on_array = run_on_rows(test_context(), build, parameters, in);
    expect_rows_near("on an array", &on_array, &expected, tolerance);
    free(on_array.values);
    /* Where kernels are compiled, the quick suite takes one of the two layouts. */
    const bool takes_one = compiles_kernels() && !is_full_run();
    for (int is_planar = takes_one && in->n % 2; is_planar < 2 && also_streams;
         is_planar += 1 + takes_one) {
        const chain_stream chain = make_stream(build, parameters, in, is_planar, 0);
        const rows whole = run_on_stream(&chain, in, 0);
        expect_rows_near(is_planar ? "planar" : "interleaved", &whole, &expected, tolerance);
        for (uint64_t seed = 1; seed < (takes_one ? 2 : 4); seed++) {
            const rows cut = run_on_stream(&chain, in, seed + (uint64_t)in->n);
            expect_rows_near("cut, against whole", &cut, &whole, 0);
            free(cut.values);
        }
        free(whole.values);
        epi_stream_destroy(chain.stream);
    }
    free(expected.values);
}

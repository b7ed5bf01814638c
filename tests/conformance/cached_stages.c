/* Stages on cpu, at sizes that cut their work into tiles, blocks, bands and pieces. */
#include "pipeline_case.h"

#include <stdlib.h>
#include <string.h>

#define RANK 3
#define MOST_ELEMENTS 60000
#define MOST_BYTES                                                                                 \
    ((size_t)MOST_ELEMENTS * 16 * 4) /* of a result, however its chain lengthens it */

typedef struct chain {
    uint64_t seed;
    random_source random;
    epi_pipeline *pipeline;
    epi_value value;
    epi_value_info info;
    bool is_exact; /* no step has rounded, so a search has one right answer */
} chain;

static int64_t pick(chain *c, int64_t count)
{
    return random_between(&c->random, 0, count - 1);
}

static void advance(chain *c, epi_value value)
{
    c->value = value;
    EXPECT_OK(epi_pipe_describe(c->pipeline, value, &c->info));
}

static epi_value add_table(chain *c, epi_type type)
{
    epi_pipe_array array = *EPI_PIPE_ARRAY(.type = type, .rank = RANK);
    int64_t count = 1;
    for (int d = 0; d < RANK; d++) count *= array.n[d] = pick(c, 4) ? c->info.n[d] : 1;
    void *values = random_array(&c->random, type, count);
    const epi_value table = epi_pipe_table(c->pipeline, &array, values);
    free(values);
    return table;
}

static epi_value add_matrix(chain *c)
{
    const int64_t n = c->info.n[RANK - 1], rows = 1 + pick(c, n < 20 ? n + 1 : 20);
    const epi_type type = pick(c, 2) ? c->info.type : epi_type_scalar(c->info.type);
    void *values = random_array(&c->random, type, rows * n);
    for (int64_t i = 0; i < rows * n; i++)
        if (pick(c, n / 50 + 2)) set_element(type, values, i, 0);
    const epi_value product = epi_pipe_matrix(c->pipeline, c->value, rows, type, values);
    free(values);
    return product;
}

static epi_value add_reduction(chain *c, int32_t axis)
{
    static const epi_op ops[] = {EPI_OP_SUM,        EPI_OP_MEAN,   EPI_OP_DOT,
                                 EPI_OP_NORM_L2,    EPI_OP_STDDEV, EPI_OP_REDUCE_MIN,
                                 EPI_OP_REDUCE_MAX, EPI_OP_ARGMIN, EPI_OP_ARGMAX};
    const epi_op op = ops[pick(c, epi_type_is_complex(c->info.type) ? 4 : c->is_exact ? 9 : 7)];
    return epi_pipe_op(
        c->pipeline,
        EPI_PIPE_OP(.op = op, .axis = axis,
                    .operand = {c->value, op == EPI_OP_DOT ? add_table(c, c->info.type) : 0}));
}

static void add_link(chain *c)
{
    epi_pipeline *p = c->pipeline;
    const epi_type type = c->info.type;
    const int32_t axis = (int32_t)pick(c, RANK);
    const int64_t kind = pick(c, 6), n = c->info.n[axis];
    if (c->is_exact && !epi_type_is_complex(type) && kind < 2) {
        const int64_t count = 1 + pick(c, n < 9 ? n : 9);
        const epi_value rare = epi_pipe_binary(p, EPI_OP_EQUAL, c->value,
                                               epi_pipe_reduce(p, EPI_OP_REDUCE_MAX, c->value, 0));
        const epi_value places =
            kind ? epi_pipe_top(p, c->value, axis, count) : epi_pipe_find(p, rare, axis, count);
        advance(c, epi_pipe_take(p, c->value, places, axis));
        return;
    }
    c->is_exact = false;
    if (!epi_type_is_float(type))
        advance(c, epi_pipe_convert(p, epi_pipe_reduce(p, EPI_OP_CUMSUM, c->value, axis), EPI_F64));
    else if (kind == 0)
        advance(c, epi_pipe_mix(p, c->value, random_unit(&c->random)));
    else if (kind == 1 && epi_type_is_complex(type) && n <= 1024)
        advance(c, epi_pipe_fft(p, EPI_FORWARD, c->value,
                                EPI_PIPE_FFT(.axis_count = 1, .axes = {axis})));
    else if (kind == 1 && n <= 1024)
        advance(c, epi_pipe_fft(p, EPI_FORWARD, c->value,
                                EPI_PIPE_FFT(.kind = EPI_R2C, .axis_count = 1, .axes = {axis})));
    else if (kind == 2)
        advance(c, add_matrix(c));
    else if (kind == 3)
        advance(c, epi_pipe_reduce(p, EPI_OP_CUMSUM, c->value, axis));
    else
        advance(c, epi_pipe_reduce(
                       p, EPI_OP_SUM,
                       epi_pipe_binary(p, EPI_OP_MUL, c->value,
                                       add_table(c, kind == 4 ? type : epi_type_scalar(type))),
                       axis));
}

/* A run of some rows from the middle must give the bits that they had among all. */
static void check_some_rows(chain *c, const epi_plan *plan, epi_context *context, int64_t batch,
                            const char *samples, int64_t row_bytes, const char *results)
{
    epi_slot_info out = EPI_SLOT_INFO();
    EXPECT_OK(epi_plan_layout(plan, 1, EPI_OUT_OF_PLACE, &out));
    const int64_t first = pick(c, batch),
                  rows = 1 + pick(c, pick(c, 2) || batch - first < 3 ? batch - first : 3);
    char *again = test_alloc(out.bytes);
    EXPECT_OK(epi_run(plan, epi_context_queue(context), rows,
                      EPI_RUN(.slot = {HOST(samples + first * row_bytes), HOST(again)})));
    EXPECT(memcmp(again, results + first * (out.bytes / batch),
                  (size_t)(rows * (out.bytes / batch))) == 0,
           "seed %d depends on the rows that are run", (int)c->seed);
    free(again);
}

/* Runs the seed's chain into `results`. One seed in three stores to slot 2 as well as slot 1. */
static void run_chain(epi_context *context, uint64_t seed, char *results)
{
    static const int64_t lengths[] = {1,  1,  2,  3,   4,   7,    8,    16,
                                      17, 33, 64, 100, 257, 1024, 5000, 40000};
    static const epi_type types[] = {EPI_F32,  EPI_F32,  EPI_F64, EPI_CF32,
                                     EPI_CF32, EPI_CF64, EPI_I16, EPI_U8};
    chain c = {seed, {seed}, .info = EPI_VALUE_INFO(), .is_exact = true};
    epi_pipe_array in = *EPI_PIPE_ARRAY(.type = types[pick(&c, COUNT_OF(types))], .rank = RANK);
    int64_t batch, count;
    do {
        count = batch = lengths[pick(&c, COUNT_OF(lengths))];
        for (int d = 0; d < RANK; d++) count *= in.n[d] = lengths[pick(&c, COUNT_OF(lengths))];
    } while (count > MOST_ELEMENTS || count < (seed % 4 ? 1000 : MOST_ELEMENTS / 2));

    EXPECT_OK(epi_pipeline_create(context, batch, &c.pipeline));
    advance(&c, epi_pipe_load(c.pipeline, &in));
    for (int64_t links = pick(&c, 3); links > 0; links--) add_link(&c);
    bool keeps_rows = seed % 3;
    for (int slot = 1; slot <= 1 + (seed % 3 == 0); slot++) {
        const int32_t axis = (int32_t)pick(&c, RANK + 2);
        keeps_rows &= axis != RANK;
        epi_pipe_store(c.pipeline,
                       axis > RANK ? c.value
                                   : add_reduction(&c, axis < RANK ? axis : EPI_AXIS_BATCH),
                       EPI_PIPE_ARRAY(.slot = slot));
    }
    epi_plan *plan = finish_pipeline(c.pipeline, 0);
    void *samples = random_array(&c.random, in.type, count);
    memset(results, 0, 2 * MOST_BYTES);
    const int64_t rows = keeps_rows || pick(&c, 2) ? batch : 1 + pick(&c, batch);
    const epi_status status =
        epi_run(plan, epi_context_queue(context), rows,
                EPI_RUN(.slot = {HOST(samples), HOST(results),
                                 seed % 3 ? NULL : HOST(results + MOST_BYTES)}));
    EXPECT(status == EPI_OK, "seed %d: %s", (int)seed, epi_last_error());
    if (keeps_rows)
        check_some_rows(&c, plan, context, batch, samples, count / batch * epi_type_size(in.type),
                        results);
    epi_plan_destroy(plan);
    free(samples);
}

TEST_EACH(random_links_match_reference_whatever_the_threads_and_rows, 4)
{
    epi_context *validating, *threaded;
    EXPECT_OK(
        epi_context_create(&EPI_CONTEXT_OPTIONS(.threads = 1, .validate = EPI_ON), &validating));
    EXPECT_OK(epi_context_create(&EPI_CONTEXT_OPTIONS(.threads = 5), &threaded));
    char *alone = test_alloc(2 * MOST_BYTES), *shared = test_alloc(2 * MOST_BYTES);
    const uint64_t seeds = is_full_run() ? 500 : 20;
    for (uint64_t seed = seeds * (uint64_t)_i; seed < seeds * (uint64_t)(_i + 1); seed++) {
        run_chain(validating, seed, alone);
        run_chain(threaded, seed, shared);
        EXPECT(memcmp(alone, shared, 2 * MOST_BYTES) == 0, "seed %d depends on the threads",
               (int)seed);
    }
    free(alone);
    free(shared);
    epi_context_destroy(validating);
    epi_context_destroy(threaded);
}

/* Plans the pipeline on one thread, as one stage that takes at most 1 MiB of scratch. */
static void expect_in_cache(epi_pipeline *p, epi_value result)
{
    epi_pipe_store(p, result, EPI_PIPE_ARRAY(.slot = 1));
    epi_plan *plan = finish_pipeline(p, 0);
    epi_plan_info info = EPI_PLAN_INFO();
    EXPECT_OK(epi_plan_describe(plan, EPI_FORWARD, EPI_OUT_OF_PLACE, &info));
    ck_assert_int_eq(info.passes, 1);
    ck_assert_int_le(info.scratch_bytes, 1 << 20);
    epi_plan_destroy(plan);
}

static epi_pipeline *many_rows(epi_context *context)
{
    epi_pipeline *p;
    EXPECT_OK(epi_pipeline_create(context, 100000, &p));
    return p;
}

TEST(reductions_before_and_after_a_transform_stay_in_cache)
{
    static const epi_op ops[] = {EPI_OP_SUM,     EPI_OP_REDUCE_MAX, EPI_OP_ARGMAX,
                                 EPI_OP_NORM_L1, EPI_OP_NORM_L2,    EPI_OP_STDDEV};
    epi_context *context;
    EXPECT_OK(epi_context_create(&EPI_CONTEXT_OPTIONS(.threads = 1), &context));
    for (int i = 0; i < 2 * COUNT_OF(ops); i++) {
        epi_pipeline *p = many_rows(context);
        epi_value x = epi_pipe_load(p, EPI_PIPE_ARRAY(.type = EPI_CF32, .rank = 1, .n = {1024}));
        x = epi_pipe_unary(p, EPI_OP_POWER, epi_pipe_fft(p, EPI_FORWARD, x, NULL));
        expect_in_cache(p, epi_pipe_reduce(p, ops[i / 2], x, i % 2 ? EPI_AXIS_BATCH : 0));
    }

    epi_pipeline *p = many_rows(context); /* a channelizer */
    epi_value x =
        epi_pipe_load(p, EPI_PIPE_ARRAY(.type = EPI_CF32, .rank = 2, .n = {8, 64}, .distance = 64));
    epi_value y = epi_pipe_load(
        p, EPI_PIPE_ARRAY(.slot = 2, .type = EPI_F32, .rank = 2, .n = {8, 64}, .shared = 1));
    x = epi_pipe_reduce(p, EPI_OP_SUM, epi_pipe_binary(p, EPI_OP_MUL, x, y), 0);
    expect_in_cache(p, epi_pipe_fft(p, EPI_FORWARD, x, NULL));

    p = many_rows(context); /* a correlator */
    x = epi_pipe_load(p, EPI_PIPE_ARRAY(.type = EPI_CF32, .rank = 2, .n = {4, 1024}));
    y = epi_pipe_reshape(p, x, 3, (int64_t[]){4, 1, 1024});
    expect_in_cache(p, epi_pipe_reduce(p, EPI_OP_SUM, epi_pipe_binary(p, EPI_OP_MUL_CONJ, x, y),
                                       EPI_AXIS_BATCH));
    epi_context_destroy(context);
}

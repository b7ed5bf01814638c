/* Forward, multiply and inverse along rows, which cpu does without putting the spectrum in order.
 */
#include "pipeline_case.h"

#include <stdlib.h>
#include <string.h>

enum { ROWS = 3, FACTOR_SLOT = 2 };

typedef struct filter_case {
    epi_type type;
    int64_t n;
    bool shares_factors;
    epi_scaling scaling;
    int64_t dropped; /* from the start of each result */
} filter_case;

static int64_t bin_count(const filter_case *test)
{
    return epi_type_is_complex(test->type) ? test->n : test->n / 2 + 1;
}

static epi_plan *plan_filter(epi_context *context, const filter_case *test)
{
    const bool is_complex = epi_type_is_complex(test->type);
    epi_pipeline *p;
    EXPECT_OK(epi_pipeline_create(context, ROWS, &p));
    epi_value x = epi_pipe_load(p, EPI_PIPE_ARRAY(.type = test->type, .rank = 1, .n = {test->n}));
    x = epi_pipe_fft(
        p, EPI_FORWARD, x,
        EPI_PIPE_FFT(.kind = is_complex ? EPI_C2C : EPI_R2C, .scaling = test->scaling));
    const epi_value factors = epi_pipe_load(
        p, EPI_PIPE_ARRAY(.slot = FACTOR_SLOT, .type = epi_type_complex(test->type), .rank = 1,
                          .n = {bin_count(test)}, .shared = test->shares_factors));
    x = epi_pipe_fft(p, EPI_INVERSE, epi_pipe_binary(p, EPI_OP_MUL, x, factors),
                     EPI_PIPE_FFT(.kind = is_complex ? EPI_C2C : EPI_C2R, .scaling = test->scaling,
                                  .n = is_complex ? 0 : test->n));
    epi_pipe_store(p, x, EPI_PIPE_ARRAY(.slot = EPI_SLOT_OUT, .first = {test->dropped}));
    return finish_pipeline(p, 0);
}

static guarded random_memory(random_source *random, epi_type type, int64_t count)
{
    guarded memory =
        guarded_create(test_context(), IN_PLAIN, count * epi_type_size(type), epi_type_size(type));
    fill_randomly(random, type, memory.data, count);
    guarded_send(&memory);
    return memory;
}

/* Returns whether the spectrum stayed in the tiles. */
static bool check_filter(const filter_case *test)
{
    random_source random = {(uint64_t)test->n};
    const int64_t count = ROWS * (test->n - test->dropped);
    guarded in = random_memory(&random, test->type, ROWS * test->n);
    guarded out = random_memory(&random, test->type, count);
    guarded factors = random_memory(&random, epi_type_complex(test->type),
                                    (test->shares_factors ? 1 : ROWS) * bin_count(test));
    epi_plan *plan = plan_filter(test_context(), test);
    EXPECT_OK(epi_run(plan, epi_context_queue(test_context()), ROWS,
                      EPI_RUN(.slot = {&in.view, &out.view, &factors.view})));
    guarded_fetch(&out);
    guarded_expect_untouched(&in);
    guarded_expect_untouched(&factors);

    void *judged = test_alloc(count * epi_type_size(test->type));
    epi_plan *judge = plan_filter(reference_context(), test);
    EXPECT_OK(epi_run(judge, epi_context_queue(reference_context()), ROWS,
                      EPI_RUN(.slot = {HOST(in.data), HOST(judged), HOST(factors.data)})));
    double complex *expected = test_alloc(count * (int64_t)sizeof *expected);
    for (int64_t i = 0; i < count; i++) expected[i] = element_at(test->type, judged, i);
    expect_close("filtered rows", test->type, out.data, expected, count);

    const bool stayed = count_explained(plan, "    multiply, and go back");
    epi_plan_destroy(plan);
    epi_plan_destroy(judge);
    free(judged);
    free(expected);
    guarded_destroy(&in);
    guarded_destroy(&out);
    guarded_destroy(&factors);
    return stayed;
}

/* Each odd part is another first pass. Real rows' factors have imaginary parts at both ends, which
 * an inverse transform ignores. */
TEST_EACH(rows_times_any_spectrum_agree_with_reference, 4)
{
    const epi_type type = (epi_type[]){EPI_CF32, EPI_F32, EPI_CF64, EPI_F64}[_i];
    const bool has_tiles = strcmp(test_device()->backend, "cpu") == 0;
    int variety = 0;
    for (int64_t odd = 1; odd <= 17; odd += 2) {
        const int64_t longest = odd <= 5 || is_full_run() ? 1 << 15 : 1 << 12;
        for (int64_t n = odd == 1 ? 2 : odd; n <= longest; n *= 2, variety++) {
            const bool stayed =
                check_filter(&(filter_case){type, n, variety % 3 != 0, (epi_scaling)(variety % 4),
                                            variety % 5 == 0 ? n / 3 : 0});
            if (has_tiles && odd == 1 && n >= 1024 && n <= 4096)
                ck_assert_msg(stayed, "the spectrum of %d points left its tiles", (int)n);
        }
    }
}

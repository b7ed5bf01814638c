/* Random chains of the steps that work in time: validation accepts them, they agree with the
 * reference's on arrays, and as streams they give the same bits however they are cut. */
#include "chain_case.h"

#include <stdlib.h>

static epi_value random_taps(epi_pipeline *p, random_source *random, int64_t most)
{
    const int64_t n = random_between(random, 1, most);
    void *values = random_array(random, EPI_F32, n);
    const epi_value taps =
        epi_pipe_table(p, EPI_PIPE_ARRAY(.type = EPI_F32, .rank = 1, .n = {n}), values);
    free(values);
    return taps;
}

/* A step that keeps the length, so that its result can meet its operand. */
static epi_value keep_length(epi_pipeline *p, epi_value x, random_source *random)
{
    const double section[] = {random_unit(random), 0.5, 0.25, 1, random_unit(random), 0.4};
    switch (random_between(random, 0, 3)) {
    case 0: return epi_pipe_delay(p, x, random_between(random, -9, 200));
    case 1: return epi_pipe_iir(p, x, EPI_IIR(.sections = section, .section_count = 1));
    case 2:
        return epi_pipe_upfirdn(p, x,
                                EPI_PIPE_FIR(.taps = random_taps(p, random, 20),
                                             .keeps_duration = 1,
                                             .offset = random_between(random, 0, 30)));
    default:
        return epi_pipe_upfirdn(p, x,
                                EPI_PIPE_FIR(.taps = random_taps(p, random, 150),
                                             .keeps_duration = 1, .method = EPI_FIR_FFT));
    }
}

static epi_value any_step(epi_pipeline *p, epi_value x, random_source *random)
{
    const int64_t a = random_between(random, 1, 3), b = random_between(random, 1, 3);
    switch (random_between(random, 0, 6)) {
    case 0: return epi_pipe_fir(p, x, random_taps(p, random, 40), a, b);
    case 1: return epi_pipe_mix(p, x, random_unit(random));
    case 2: return epi_pipe_slice(p, x, EPI_AXIS_TIME, a - 1, EPI_TO_END, b);
    case 3: return epi_pipe_pad(p, x, EPI_AXIS_TIME, a, b, EPI_PAD_ZERO);
    case 4: return keep_length(p, x, random);
    default:
        return epi_pipe_binary(p, a == 1 ? EPI_OP_MUL : EPI_OP_ADD, keep_length(p, x, random), x);
    }
}

static epi_value build_random(epi_pipeline *p, epi_value x, const void *seed)
{
    random_source random = {*(const uint64_t *)seed};
    for (int64_t steps = random_between(&random, 1, 4); steps > 0; steps--)
        x = any_step(p, x, &random);
    const int64_t ending = random_between(&random, 0, 5);
    if (ending == 0) return epi_pipe_reduce(p, EPI_OP_SUM, x, EPI_AXIS_TIME);
    if (ending == 1) return epi_pipe_reduce(p, EPI_OP_SUM, x, EPI_AXIS_BATCH);
    if (ending > 2) return x;
    x = epi_pipe_convert(p, epi_pipe_frame(p, x, 8, random_between(&random, 1, 11)), EPI_CF32);
    return epi_pipe_fft(p, EPI_FORWARD, x, NULL);
}

TEST_EACH(random_chains_in_time_agree_with_reference, 6)
{
    epi_context *validating;
    EXPECT_OK(epi_context_create(&EPI_CONTEXT_OPTIONS(.validate = EPI_ON), &validating));
    const int count = (compiles_kernels() ? 1 : 10) * (is_full_run() ? 10 : 1);
    for (int k = 0; k < count; k++) {
        const uint64_t seed = 1000 * (uint64_t)_i + (uint64_t)k;
        const rows x =
            random_rows(seed, seed % 3 ? EPI_F32 : EPI_CF32, 1 + (int64_t)(seed / 2 % 3), 1200 + k);
        free(run_on_rows(validating, build_random, &seed, &x).values);
        check_chain(build_random, &seed, &x,
                    run_on_rows(reference_context(), build_random, &seed, &x), true, 1e-4);
        free(x.values);
    }
    epi_context_destroy(validating);
}

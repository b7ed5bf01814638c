/* The analytic signal: a real row's spectrum without its negative frequencies. */
#include "dsp/dsp.h"

#include <stdlib.h>

/* One complex transform each way, which fuses into one pass. A real pair would do half the
 * arithmetic, but needs the row again at the end, and so a second pass. */
static epi_status build(epi_pipeline *pipeline, epi_type precision, int64_t n)
{
    void *weights = calloc(n, epi_type_size(precision));
    if (!weights) return OUT_OF_MEMORY();
    for (int64_t k = 0; 2 * k <= n; k++)
        set_real(precision, weights, k, one_sided_weight(k, n) / n);
    const epi_pipe_array *row = EPI_PIPE_ARRAY(.type = precision, .rank = 1, .n = {n});
    const epi_value weight = epi_pipe_table(pipeline, row, weights);
    free(weights);

    epi_value x = epi_pipe_load(pipeline, row);
    x = epi_pipe_convert(pipeline, x, epi_type_complex(precision));
    x = epi_pipe_fft(pipeline, EPI_FORWARD, x, NULL);
    x = epi_pipe_binary(pipeline, EPI_OP_MUL, x, weight);
    x = epi_pipe_fft(pipeline, EPI_INVERSE, x, NULL);
    epi_pipe_store(pipeline, x, EPI_PIPE_ARRAY(.slot = EPI_SLOT_OUT));
    return EPI_OK;
}

epi_status epi_plan_analytic(epi_context *context, epi_type precision, int64_t n, int64_t batch,
                             epi_plan **plan)
{
    REQUIRE(plan);
    *plan = NULL;
    REQUIRE(context);
    if (precision != EPI_F32 && precision != EPI_F64)
        return FAIL(EPI_ERROR_TYPE, "precision is %s; it must be f32 or f64",
                    epi_type_name(precision));
    TRY(check_length("n", n));

    epi_pipeline *pipeline = NULL;
    epi_status status = epi_pipeline_create(context, batch, &pipeline);
    if (status == EPI_OK) status = build(pipeline, precision, n);
    if (status == EPI_OK) status = epi_pipeline_plan(pipeline, 0, plan);
    epi_pipeline_destroy(pipeline);
    return status;
}

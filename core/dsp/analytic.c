/* The analytic signal: a real row's spectrum without its negative frequencies. */
#include "dsp/dsp.h"

/* One complex transform each way, which fuses into one pass. A real pair would do half the
 * arithmetic, but needs the row again at the end, and so a second pass. */
static epi_status add_analytic(graph *g, int *value)
{
    const epi_type precision = g->nodes[*value].type;
    const int64_t n = g->nodes[*value].shape[LAST_DIM];
    const convolution_axes along = {1, {-1}, n, epi_type_complex(precision)};
    int weights;
    TRY(add_table(g, precision, 1, &n, &weights));
    for (int64_t k = 0; 2 * k <= n; k++)
        set_entry(g, weights, k, one_sided_weight(k, n) / (double)n, 0);
    TRY(add_conversion(g, along.type, value));
    TRY(add_transform_along(g, &along, EPI_FORWARD, value));
    TRY(add_binary(g, EPI_OP_MUL, value, weights));
    return add_transform_along(g, &along, EPI_INVERSE, value);
}

static epi_value analytic_step(epi_pipeline *pipeline, epi_value a)
{
    PIPE_STEP_ON(pipeline, "analytic", a, add_analytic(g, &value));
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
    TRY(check_count("n", n));
    epi_pipeline *p;
    TRY(epi_pipeline_create(context, batch, &p));
    const epi_value x = epi_pipe_load(p, EPI_PIPE_ARRAY(.type = precision, .rank = 1, .n = {n}));
    epi_pipe_store(p, analytic_step(p, x), EPI_PIPE_ARRAY(.slot = EPI_SLOT_OUT));
    return finish_ready_made(p, NULL, plan);
}

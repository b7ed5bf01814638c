/* Planning a graph for its device, and for the reference that validates it. */
#include "plan/executable.h"

#include "tuning/parameters.h"

epi_status executable_make(const graph *g, const task_options *options, executable *made)
{
    TRY(tasks_make(g->context, g, options, &made->work));
    if (options->pins && pins_anything(options->pins)) {
        const epi_schedule chosen = tasks_schedule(&made->work);
        TRY(check_pins(g->context, options->pins, &chosen));
    }
    return context_check_fits(g->context, "the plan's scratch", made->work.scratch_bytes);
}

epi_status executable_add_reference(const graph *g, executable *made)
{
    epi_context *reference = g->context->reference;
    if (!reference) return EPI_OK;
    for (int index = 0; index < g->node_count; index++) {
        const node *n = &g->nodes[index];
        /* The host cannot read an image, nor the state that a driver keeps for a stream. */
        if (n->bytes.image.type || (n->kind == EPI_STEP_IIR && n->axis == 0)) return EPI_OK;
    }
    TRY(graph_copy(g, &made->checked));
    TRY(graph_own_tables(&made->checked));
    for (int index = 0; index < g->node_count; index++)
        made->checked.nodes[index].may_use_f16 = false;
    TRY(tasks_make(reference, &made->checked, &(task_options){.how = FUSE_NONE_AND_KEEP},
                   &made->reference));
    for (int index = 0; index < g->node_count; index++)
        made->checked.nodes[index].may_use_f16 = g->nodes[index].may_use_f16;
    return EPI_OK;
}

epi_status executable_prepare(const executable *made)
{
    if (made->reference.tasks) TRY(tasks_prepare(&made->reference));
    return tasks_prepare(&made->work);
}

void executable_free(executable *doomed)
{
    tasks_free(&doomed->work);
    tasks_free(&doomed->reference);
    graph_free(&doomed->checked);
}

/* Computing on the host the values that depend only on tables. */
#include "plan/precompute.h"

#include "graph/steps.h"

#include <stdlib.h>

/* A cheap value that is this many times larger than its tables is left to the runs. */
#define MOST_GROWTH 16

typedef struct candidate {
    int64_t most_elements; /* that it is worth keeping; 0 if there is nothing to compute */
    bool is_needed;
    int table; /* that receives it, or -1 */
} candidate;

static bool is_computed(const node *n)
{
    return n->kind != EPI_STEP_CONSTANT && (n->kind != EPI_STEP_LOAD || n->operand_count);
}

static void weigh(const graph *g, candidate *of)
{
    const bool lacks_doubles = !(g->context->info.features & EPI_FEATURE_F64);
    for (int index = 0; index < g->node_count; index++) {
        const node *n = &g->nodes[index];
        int64_t *most = &of[index].most_elements;
        of[index].table = -1;
        if (n->kind == EPI_STEP_LOAD && n->memory.at.kind == HOME_TABLE)
            *most = MOST_GROWTH * g->tables[n->memory.at.index].bytes / epi_type_size(n->type);
        for (int i = 0; i < n->operand_count; i++)
            *most = greater(*most, of[n->operand[i]].most_elements);
        if (n->kind == EPI_STEP_FIR && n->axis == TIME_DIM)
            of[n->operand[1]].most_elements = INT64_MAX;
        if (*most &&
            (role_of(n) == ROLE_LINK || (lacks_doubles && epi_type_scalar(n->type) == EPI_F64)))
            *most = INT64_MAX;
    }
}

/* Gives a table to each fixed value that the rest of the graph uses. */
static epi_status add_tables(graph *g, candidate *of, bool *has_any)
{
    for (int index = g->node_count - 1; index >= 0; index--) {
        const node *n = &g->nodes[index];
        if (!of[index].is_needed && n->kind != EPI_STEP_STORE) continue;
        const int64_t count = count_of_shape(n->shape);
        if (n->is_fixed && is_computed(n) && count <= of[index].most_elements) {
            TRY(context_check_fits(g->context, "a table", count * epi_type_size(n->type)));
            TRY(graph_add_table(g, count * epi_type_size(n->type), &of[index].table));
            *has_any = true;
            continue;
        }
        for (int i = 0; i < n->operand_count; i++) of[n->operand[i]].is_needed = true;
    }
    return EPI_OK;
}

/* Makes `setup` store the values in their tables, and `g` load them from there. */
static epi_status split_graph(graph *g, const candidate *of, graph *setup)
{
    TRY(graph_copy(g, setup));
    for (int index = 0, added; index < g->node_count; index++) {
        node *n = &g->nodes[index];
        if (n->kind == EPI_STEP_STORE) setup->nodes[index] = (node){.kind = EPI_STEP_CONSTANT};
        if (of[index].table < 0) continue;
        node kept = {
            EPI_STEP_STORE,
            n->type,
            n->number,
            n->row_rank,
            .operand_count = 1,
            .operand = {index},
            .is_fixed = true,
            .memory = {{HOME_TABLE, of[index].table, 0}, packed_access(n->type, n->shape)}};
        memcpy(kept.shape, n->shape, sizeof kept.shape);
        TRY(graph_append(setup, &kept, &added));
        kept.kind = EPI_STEP_LOAD;
        kept.operand_count = 0;
        *n = kept;
    }
    return EPI_OK;
}

/* Every option is given, so that the environment plays no part. */
static epi_status open_host(epi_context *context, epi_context **host)
{
    if (context->in_host_memory && context->info.features & EPI_FEATURE_F64) {
        *host = context_retain(context);
        return EPI_OK;
    }
    return epi_context_create(&EPI_CONTEXT_OPTIONS(.backend = "cpu", .threads = 1,
                                                   .validate = EPI_OFF, .log = EPI_LOG_OFF,
                                                   .cpu_isa = "baseline", .cache_dir = "off"),
                              host);
}

static epi_status plan_setup(graph *g, const candidate *of, precomputation *made)
{
    graph setup = {0};
    epi_status status = split_graph(g, of, &setup);
    if (status == EPI_OK) status = open_host(g->context, &made->host);
    if (status == EPI_OK)
        status =
            tasks_make(made->host, &setup, &(task_options){.uses_graph_tables = true}, &made->work);
    graph_free(&setup);
    TRY(status);
    TRY(tasks_prepare(&made->work));
    made->scratch = aligned_alloc(64, made->work.scratch_bytes + 64);
    return made->scratch ? precompute_again(made) : OUT_OF_MEMORY();
}

epi_status precompute(graph *g, precomputation *made)
{
    if (!g->table_count) return EPI_OK;
    candidate *of = calloc(g->node_count, sizeof *of);
    if (!of) return OUT_OF_MEMORY();
    bool has_any = false;
    weigh(g, of);
    epi_status status = add_tables(g, of, &has_any);
    if (status == EPI_OK && has_any) status = plan_setup(g, of, made);
    free(of);
    return status;
}

epi_status precompute_again(const precomputation *made)
{
    if (!made->host) return EPI_OK;
    return tasks_run(&made->work, NULL,
                     &(epi_launch){made->work.batch, .scratch = {made->scratch, 0}});
}

void precomputation_free(precomputation *doomed)
{
    tasks_free(&doomed->work);
    free(doomed->scratch);
    epi_context_destroy(doomed->host);
}

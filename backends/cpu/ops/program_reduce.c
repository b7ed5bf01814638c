/* A program's reductions. Work is cut into chunks whose number depends on its size alone. Each adds
 * up its own results in order, with compensation, and the chunks are then joined in order. */
#include "cpu/ops/program_parts.h"

#include <math.h>
#include <string.h>

#define MAX_CHUNKS 64

int64_t chunk_limit(const program *code, int64_t total)
{
    /* A chunk has work enough to pay for starting and joining its results. */
    const int64_t least_length = max_i64(16 * code->widest_result, 16384);
    return max_i64(1, min_i64(MAX_CHUNKS, total / least_length));
}

static int64_t span_of(const program_state *state, const accumulator *totals)
{
    return totals->span ? totals->span : state->total;
}

static char *results_at(const program_state *state, const accumulator *totals, int64_t row,
                        int64_t index)
{
    return state->scratch + totals->offset +
           (row * totals->width + index) * epi_type_size(totals->type);
}

static int64_t scalars_in(const accumulator *totals, int64_t count)
{
    return epi_type_is_complex(totals->type) ? 2 * count : count;
}

static void combine(const accumulator *totals, char *results, const void *values, int64_t count)
{
    if (totals->op == EPI_OP_SUM)
        totals->fold->accumulate(results, results + totals->bytes, values,
                                 scalars_in(totals, count));
    else
        tile_op_run(&totals->choose, results, (const void *[EPI_MAX_OPERANDS]){results, values},
                    count);
}

void accumulator_start(const program_state *state, const accumulator *totals, int64_t chunk)
{
    const int64_t span = span_of(state, totals), first_group = chunk * state->chunk_length / span;
    const int64_t end = min_i64(state->total, (chunk + 1) * state->chunk_length);
    const int64_t count = (divide_up(end, span) - first_group) * totals->width;
    char *results = results_at(state, totals, first_group + chunk, 0);
    if (totals->op == EPI_OP_SUM) {
        memset(results, 0, (size_t)(count * epi_type_size(totals->type)));
        memset(results + totals->bytes, 0, (size_t)(count * epi_type_size(totals->type)));
        return;
    }
    const double identity[2] = {totals->op == EPI_OP_REDUCE_MIN ? INFINITY : -INFINITY};
    tile_fill(totals->choose.move, results, totals->type, identity, count);
}

/* Adds neighbouring values to the one result that they share. */
static void add_run(const program_state *state, const accumulator *totals, char *result,
                    const void *values, int64_t count)
{
    double folded[2] = {0};
    if (totals->op == EPI_OP_SUM) {
        totals->fold->sum(values, scalars_in(totals, count), folded);
        if (!epi_type_is_complex(totals->type)) folded[0] += folded[1];
    } else {
        folded[0] = (totals->op == EPI_OP_REDUCE_MIN ? totals->fold->least
                                                     : totals->fold->greatest)(values, count);
    }
    char element[16] __attribute__((aligned(16)));
    tile_fill(move_kernels_for(state->code->device->isa), element, totals->type, folded, 1);
    combine(totals, result, element, 1);
}

void accumulator_add(const program_state *state, const accumulator *totals, int64_t chunk,
                     int64_t first, int64_t count, const char *values)
{
    const int64_t span = span_of(state, totals);
    for (int64_t end = first + count, length; first < end; first += length) {
        const int64_t index = first % totals->width;
        char *results = results_at(state, totals, first / span + chunk, index);
        length =
            min_i64(end - first, totals->width == 1 ? span - first % span : totals->width - index);
        if (totals->width == 1)
            add_run(state, totals, results, values, length);
        else
            combine(totals, results, values, length);
        values += length * epi_type_size(totals->type);
    }
}

typedef struct finishing {
    const program_state *state;
    const node *reduction;
} finishing;

/* A group is finished by the first chunk that touches it, in that chunk's row. */
static void finish_chunks(void *user, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const program_state *state = ((const finishing *)user)->state;
    const node *reduction = ((const finishing *)user)->reduction;
    const accumulator *totals = &reduction->totals;
    const int64_t span = span_of(state, totals), length = state->chunk_length,
                  width = totals->width;
    for (int64_t chunk = begin; chunk < end; chunk++) {
        const int64_t first_group = divide_up(chunk * length, span);
        const int64_t end_group = divide_up(min_i64(state->total, (chunk + 1) * length), span);
        if (first_group == end_group) continue;

        char *last = results_at(state, totals, end_group - 1 + chunk, 0);
        for (int64_t later = chunk + 1; later * length < end_group * span; later++) {
            char *theirs = results_at(state, totals, end_group - 1 + later, 0);
            if (totals->op == EPI_OP_SUM)
                totals->fold->settle(theirs, theirs + totals->bytes, scalars_in(totals, width));
            combine(totals, last, theirs, width);
        }
        char *results = results_at(state, totals, first_group + chunk, 0);
        const int64_t count = (end_group - first_group) * width;
        if (totals->op == EPI_OP_SUM)
            totals->fold->settle(results, results + totals->bytes, scalars_in(totals, count));
        tile_scatter(&reduction->memory.array,
                     ref_address(state->launch->slot[reduction->memory.slot]), first_group * width,
                     count, results);
    }
}

void accumulator_finish(const program_state *state, const node *reduction, int workers)
{
    finishing work = {state, reduction};
    const bool has_one_group = span_of(state, &reduction->totals) == state->total;
    pool_run(state->code->device->pool, has_one_group ? 1 : workers,
             divide_up(state->total, state->chunk_length), finish_chunks, &work);
}

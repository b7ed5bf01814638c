/* Reductions. Each tile of a row is folded with SIMD, and the tiles are joined in a binary tree
 * that depends on the row's length alone, so threads cannot change the result.
 *
 * Integers are folded as floats that hold them exactly: a tile's terms are below 2^32 and fewer
 * than 2^11, so its sum is exact in f64. The tiles' sums are then joined as integers. */
#include "cpu/ops/operations.h"

#include <math.h>

/* A long row is shared among threads in at most this many subtrees. */
#define MAX_SUBTREES 256

typedef enum fold_kind { SUM, SQUARES, DOT, LEAST, GREATEST, IN_RANGE, CROSSINGS } fold_kind;

/* The reduction of some tiles. */
typedef struct partial {
    double value[2];  /* a sum's parts, or the extreme */
    int64_t whole[2]; /* an exact sum's parts or a count, or the first tile to hold the extreme */
} partial;

typedef struct reduction {
    const cpu_device *device;
    const epi_signal_call *call;
    const fold_kernels *fold;
    fold_kind kind;
    epi_type type; /* in which terms are computed */
    bool converts, subtracts, takes_magnitudes, is_exact;
    tile_op convert, subtract, magnitude;
    int64_t n;        /* terms in a row */
    int64_t capacity; /* terms in a tile */
    int64_t tiles;    /* in a row */
} reduction;

/* One pass over one row. */
typedef struct row_pass {
    const reduction *work;
    int64_t row;
    fold_kind kind;
    const double *mean; /* subtracted from each term, or NULL */
    int64_t subtree_tiles;
    partial *subtrees;
} row_pass;

typedef struct tile_space {
    tile input[EPI_MAX_OPERANDS], stored;
} tile_space;

static const void *load_input(const reduction *work, int index, int64_t first, int64_t count,
                              tile_space *space)
{
    const epi_operand *input = &work->call->input[index];
    const tile_array array = operand_array(work->device, work->call, input);
    tile *to = &space->input[index];
    if (input->is_constant) {
        tile_fill(array.move, to, work->type, input->constant, count);
        return to;
    }
    const void *stored[EPI_MAX_OPERANDS] = {tile_load(&array, ref_address(input->ref), first, count,
                                                      work->converts ? &space->stored : to)};
    if (!work->converts) return stored[0];
    tile_op_run(&work->convert, to, stored, count);
    return to;
}

/* Sets in[] to what the fold takes from a tile, and returns how many terms that is. */
static int64_t load_terms(const row_pass *pass, int64_t index, tile_space *space, const void **in)
{
    const reduction *work = pass->work;
    const int64_t start = index * work->capacity;
    /* A crossing may lie between two tiles, so each takes in the first term of the next. */
    const int64_t count = min_i64(work->capacity + (pass->kind == CROSSINGS), work->n - start);
    for (int i = 0; i < work->call->input_count; i++)
        in[i] = load_input(work, i, pass->row * work->n + start, count, space);
    if (pass->mean) {
        tile_fill(work->subtract.move, &space->input[1], work->type, pass->mean, count);
        in[1] = &space->input[1];
    }
    if (pass->mean || work->subtracts) {
        tile_op_run(&work->subtract, &space->input[0], in, count);
        in[0] = &space->input[0];
    }
    if (work->takes_magnitudes) {
        tile_op_run(&work->magnitude, &space->stored, in, count);
        in[0] = &space->stored;
    }
    return count;
}

static void fold_products(const reduction *work, const void **in, int64_t count, double *result)
{
    if (!epi_type_is_complex(work->type)) {
        work->fold->dot(in[0], in[1], count, result);
        return;
    }
    /* For a + bi and c + di, the sums of ac, bd, ad and bc. */
    double sums[4];
    work->fold->dot_crossed(in[0], in[1], 2 * count, sums);
    const double sign = work->call->op == EPI_OP_DOT_CONJ ? -1 : 1;
    result[0] = sums[0] - sign * sums[1];
    result[1] = sums[3] + sign * sums[2];
}

static partial fold_tile(const row_pass *pass, int64_t index, tile_space *space)
{
    const reduction *work = pass->work;
    const fold_kernels *fold = work->fold;
    const void *in[EPI_MAX_OPERANDS] = {0};
    const int64_t count = load_terms(pass, index, space, in);
    const int64_t scalars =
        epi_type_is_complex(work->type) && !work->takes_magnitudes ? 2 * count : count;
    partial result = {{0}, {0}};
    switch (pass->kind) {
    case LEAST: return (partial){{fold->least(in[0], count)}, {index}};
    case GREATEST: return (partial){{fold->greatest(in[0], count)}, {index}};
    case IN_RANGE: return (partial){.whole = {fold->count_in_range(in[0], in[1], in[2], count)}};
    case CROSSINGS:
        return (partial){.whole = {count > 1 ? fold->count_crossings(in[0], count - 1) : 0}};
    case SUM: fold->sum(in[0], scalars, result.value); break;
    case SQUARES: fold->dot(in[0], in[0], scalars, result.value); break;
    case DOT: fold_products(work, in, count, result.value); break;
    }
    if (!epi_type_is_complex(work->call->out.type)) {
        result.value[0] += result.value[1];
        result.value[1] = 0;
    }
    for (int part = 0; work->is_exact && part < 2; part++)
        result.whole[part] = (int64_t)result.value[part];
    return result;
}

static partial join(fold_kind kind, partial a, partial b)
{
    if (kind != LEAST && kind != GREATEST)
        return (partial){{a.value[0] + b.value[0], a.value[1] + b.value[1]},
                         {a.whole[0] + b.whole[0], a.whole[1] + b.whole[1]}};
    const bool first_holds = kind == LEAST ? a.value[0] <= b.value[0] : a.value[0] >= b.value[0];
    return first_holds || isnan(a.value[0]) ? a : b;
}

/* The left branch is the largest power of two, so any aligned power of two is a subtree. With no
 * `space`, the leaves are the pass's subtrees, already folded. */
static partial fold_tree(const row_pass *pass, int64_t first, int64_t count, tile_space *space)
{
    if (count == 1) return space ? fold_tile(pass, first, space) : pass->subtrees[first];
    const int64_t left = (int64_t)1 << (63 - __builtin_clzll((uint64_t)count - 1));
    const partial earlier = fold_tree(pass, first, left, space);
    return join(pass->kind, earlier, fold_tree(pass, first + left, count - left, space));
}

static void fold_subtrees(void *user, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const row_pass *pass = user;
    tile_space space;
    for (int64_t i = begin; i < end; i++) {
        const int64_t first = i * pass->subtree_tiles;
        pass->subtrees[i] =
            fold_tree(pass, first, min_i64(pass->subtree_tiles, pass->work->tiles - first), &space);
    }
}

static partial fold_row(row_pass pass, int workers, tile_space *space)
{
    const reduction *work = pass.work;
    if (workers == 1) return fold_tree(&pass, 0, work->tiles, space);
    partial subtrees[MAX_SUBTREES];
    pass.subtrees = subtrees;
    for (pass.subtree_tiles = 1; pass.subtree_tiles * MAX_SUBTREES < work->tiles;)
        pass.subtree_tiles *= 2;
    const int64_t count = divide_up(work->tiles, pass.subtree_tiles);
    pool_run(work->device->pool, workers, count, fold_subtrees, &pass);
    return fold_tree(&pass, 0, count, NULL);
}

static partial reduce_row(const reduction *work, int64_t row, int workers, tile_space *space)
{
    const row_pass pass = {.work = work, .row = row, .kind = work->kind};
    const double n = (double)work->n;
    partial result = fold_row(pass, workers, space);
    switch (work->call->op) {
    case EPI_OP_MEAN: return (partial){.value = {result.value[0] / n, result.value[1] / n}};
    case EPI_OP_STDDEV: {
        const double mean[2] = {result.value[0] / n};
        result = fold_row((row_pass){.work = work, .row = row, .kind = SQUARES, .mean = mean},
                          workers, space);
        return (partial){.value = {sqrt(result.value[0] / (n - 1))}};
    }
    case EPI_OP_NORM_L2:
    case EPI_OP_NORM_DIFF_L2: return (partial){.value = {sqrt(result.value[0])}};
    case EPI_OP_ARGMIN:
    case EPI_OP_ARGMAX: {
        const void *in[EPI_MAX_OPERANDS] = {0};
        const int64_t index = result.whole[0], count = load_terms(&pass, index, space, in);
        return (partial){
            .whole = {index * work->capacity + work->fold->find(in[0], count, result.value[0])}};
    }
    case EPI_OP_NORM_MAX:
    case EPI_OP_NORM_DIFF_MAX:
        if (work->is_exact) result.whole[0] = (int64_t)result.value[0];
        return result;
    default: return result;
    }
}

static void reduce_rows(const reduction *work, int64_t begin, int64_t end, int workers)
{
    const epi_operand *out = &work->call->out;
    const tile_array array = operand_array(work->device, work->call, out);
    tile_space space;
    for (int64_t row = begin; row < end; row++) {
        const partial result = reduce_row(work, row, workers, &space);
        char *to = tile_address(&array, ref_address(out->ref), row * work->n, 1);
        if (epi_type_scalar(out->type) == EPI_I64)
            array.move->copy(to, 1, result.whole, 1, 1, array.size);
        else
            tile_fill(array.move, to, out->type, result.value, 1);
    }
}

static void reduce_rows_task(void *user, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    reduce_rows(user, begin, end, 1);
}

static void choose_fold(reduction *work)
{
    const epi_op op = work->call->op;
    work->subtracts =
        op == EPI_OP_NORM_DIFF_L1 || op == EPI_OP_NORM_DIFF_L2 || op == EPI_OP_NORM_DIFF_MAX;
    switch (op) {
    case EPI_OP_NORM_L1:
    case EPI_OP_NORM_DIFF_L1: work->takes_magnitudes = true; break;
    case EPI_OP_NORM_MAX:
    case EPI_OP_NORM_DIFF_MAX:
        work->takes_magnitudes = true;
        work->kind = GREATEST;
        break;
    case EPI_OP_NORM_L2:
    case EPI_OP_NORM_DIFF_L2: work->kind = SQUARES; break;
    case EPI_OP_DOT:
    case EPI_OP_DOT_CONJ: work->kind = DOT; break;
    case EPI_OP_REDUCE_MIN:
    case EPI_OP_ARGMIN: work->kind = LEAST; break;
    case EPI_OP_REDUCE_MAX:
    case EPI_OP_ARGMAX: work->kind = GREATEST; break;
    case EPI_OP_COUNT_IN_RANGE: work->kind = IN_RANGE; break;
    case EPI_OP_ZERO_CROSSINGS: work->kind = CROSSINGS; break;
    default: break;
    }
}

static void choose_type(reduction *work)
{
    const cpu_isa isa = work->device->isa;
    const epi_type in = work->call->input[0].type;
    work->converts = !epi_type_is_float(in);
    work->is_exact = !epi_type_is_float(work->call->out.type);
    const bool sums_exactly = work->is_exact && (work->kind == SUM || work->kind == DOT);
    const epi_type scalar =
        sums_exactly || epi_type_size(epi_type_scalar(in)) >= 4 ? EPI_F64 : EPI_F32;
    const epi_type type = work->type =
        work->converts ? (epi_type)(scalar | (in & EPI_COMPLEX_BIT)) : in;

    work->fold = fold_kernels_for(isa, type);
    if (work->converts) work->convert = tile_conversion(isa, in, type);
    if (work->subtracts || work->call->op == EPI_OP_STDDEV)
        work->subtract = tile_op_make(isa, EPI_OP_SUB, type, type, type, (block_options){0});
    if (work->takes_magnitudes)
        work->magnitude =
            tile_op_make(isa, epi_type_is_complex(type) ? EPI_OP_MAGNITUDE : EPI_OP_ABS, type, type,
                         epi_type_scalar(type), (block_options){0});
}

void signal_reduce(const cpu_device *device, const epi_signal_call *call)
{
    reduction work = {.device = device,
                      .call = call,
                      .kind = SUM,
                      .n = call_elements(call, call->rank - call->inner_rank)};
    choose_fold(&work);
    choose_type(&work);
    work.capacity = TILE_BYTES / epi_type_size(work.type) - (work.kind == CROSSINGS);
    work.tiles = divide_up(work.n, work.capacity);

    const int64_t total = call_elements(call, 0), rows = total / work.n;
    const int workers =
        pool_workers(device->pool, (double)total * op_nanoseconds(call->op, work.type));
    if (rows >= work.tiles)
        pool_run(device->pool, workers, rows, reduce_rows_task, &work);
    else
        reduce_rows(
            &work, 0, rows,
            pool_workers(device->pool, (double)work.n * op_nanoseconds(call->op, work.type)));
}

/* Writes the kernel of one level of a problem that has no transform. */
#include "gpu/dialects/print.h"
#include "gpu/ops/stage.h"
#include "ir/formulas/formulas.h"
#include "ir/formulas/integers.h"

#include <math.h>

#define MAX_FOLDS (EPI_MAX_STAGE_STEPS / 2)

/* One reduction, and a thread's total for it so far. */
typedef struct fold {
    int number;
    const epi_step *step;
    ir_variable total[2];
    ir_shared shared;
} fold;

typedef struct kernel {
    const stage_level *level;
    ir_builder *builder;
    gpu_step_writer writer;
    int fold_count;
    fold fold[MAX_FOLDS];
} kernel;

static ir_value word(const kernel *k, int number)
{
    return ir_parameter(k->builder, IR_U32, number);
}

/* Sets the indices of the reduced dimensions, or of the others, from their row-major number. */
static void spread(const kernel *k, bool reduced, ir_value number, ir_value *index)
{
    const stage_level *level = k->level;
    int last = level->steps.rank - 1, outermost = 0;
    while (outermost <= last && is_reduced(level, outermost) != reduced) outermost++;
    for (int d = last; d >= outermost; d--) {
        if (is_reduced(level, d) != reduced) continue;
        int run = d == last ? level->run : 1;
        ir_value count = ir_div_k(ir_add_k(word(k, STAGE_WORD_COUNTS + d), run - 1), run);
        ir_value outer = d == outermost ? ir_like(number, 0) : ir_div(number, count);
        index[d] = ir_mul_k(ir_sub(number, ir_mul(outer, count)), run);
        number = outer;
    }
}

static void write_elementwise(const kernel *k)
{
    const stage_level *level = k->level;
    int last = level->steps.rank - 1;
    ir_value number =
        ir_add(ir_mul_k(ir_group_id(k->builder, 0), level->group_size), ir_thread_id(k->builder));
    ir_if(ir_lt(number, word(k, STAGE_WORD_OUTPUTS)));
    gpu_point point = {.writer = &k->writer, .run = level->run};
    spread(k, false, number, point.index);
    point.live = ir_sub(word(k, STAGE_WORD_COUNTS + last), point.index[last]);
    gpu_point_store(&point);
    ir_end(k->builder);
}

/* ---- Totals ---- */

static epi_op combining_op(const fold *f)
{
    if (f->step->op == EPI_OP_REDUCE_MIN) return EPI_OP_MIN;
    return f->step->op == EPI_OP_REDUCE_MAX ? EPI_OP_MAX : EPI_OP_ADD;
}

static long double identity(const fold *f)
{
    epi_type type = f->step->type;
    switch (combining_op(f)) {
    case EPI_OP_MIN: return epi_type_is_float(type) ? INFINITY : integer_max(type);
    case EPI_OP_MAX: return epi_type_is_float(type) ? -INFINITY : integer_min(type);
    default: return 0;
    }
}

static int parts_of(const fold *f)
{
    return epi_type_is_complex(f->step->type) ? 2 : 1;
}

static void start_folds(kernel *k)
{
    const gpu_steps *steps = &k->level->steps;
    for (int i = 0; i < steps->end; i++) {
        if (steps->step[i].step.kind != EPI_STEP_REDUCE) continue;
        fold *f = &k->fold[k->fold_count++];
        *f = (fold){.number = i, .step = &steps->step[i].step};
        ir_value start = ir_real(k->builder, ir_loaded_type(f->step->type), identity(f));
        for (int part = 0; part < parts_of(f); part++) f->total[part] = ir_declare(start);
    }
}

static ir_complex total_of(const fold *f)
{
    return (ir_complex){ir_get(f->total[0]), parts_of(f) == 2 ? ir_get(f->total[1]) : NULL};
}

static void take_in(const fold *f, ir_complex term)
{
    ir_value zero = ir_int(ir_builder_of(term.re), IR_I32, 0);
    epi_type type = f->step->type;
    ir_complex total = formula_result(&(formula){
        combining_op(f), type, type, {total_of(f), term}, .scale = zero, .rounding = zero});
    ir_set(f->total[0], total.re);
    if (total.im) ir_set(f->total[1], total.im);
}

/* ---- Reductions ---- */

static void fold_terms(const kernel *k, const gpu_point *result, ir_value chunk, ir_value lane)
{
    ir_value lanes = ir_shl(ir_like(lane, 1), word(k, STAGE_WORD_LANE_BITS));
    ir_value length = ir_mul_k(lanes, GPU_SERIAL_TERMS), first = ir_mul(chunk, length);
    ir_value end = ir_min(ir_add(first, length), word(k, STAGE_WORD_TERMS));

    gpu_point point = *result;
    spread(k, true, ir_loop(ir_add(first, lane), end, lanes), point.index);
    for (int i = 0; i < k->fold_count; i++) {
        const fold *f = &k->fold[i];
        take_in(f, gpu_point_value(&point, f->step->operand[0]));
        if (k->level->is_scan) gpu_point_give(&point, f->number, total_of(f));
    }
    gpu_point_store(&point);
    ir_end(k->builder);
}

/* In each round the upper half of the lanes that are left hand their totals to the lower half. */
static void fold_lanes(kernel *k, ir_value lane)
{
    for (int i = 0; i < k->fold_count; i++) {
        fold *f = &k->fold[i];
        f->shared = ir_new_shared(k->builder, ir_loaded_type(f->step->type), parts_of(f),
                                  k->level->group_size);
    }
    ir_value thread = ir_thread_id(k->builder), rounds = word(k, STAGE_WORD_LANE_BITS);
    ir_value round = ir_loop(ir_like(rounds, 0), rounds, ir_like(rounds, 1));
    ir_value half = ir_shl(ir_like(lane, 1), ir_sub(ir_sub_k(rounds, 1), round));

    /* Each thread writes its place at most once, so one barrier a round is enough. */
    ir_if(ir_lt(ir_sub(lane, half), half));
    for (int i = 0; i < k->fold_count; i++)
        ir_shared_cstore(k->fold[i].shared, thread, total_of(&k->fold[i]));
    ir_end(k->builder);
    ir_barrier(k->builder);
    ir_if(ir_lt(lane, half));
    ir_value partner = ir_add(thread, ir_shl(half, word(k, STAGE_WORD_LANE_SHIFT)));
    for (int i = 0; i < k->fold_count; i++) {
        ir_value parts[2] = {NULL, NULL};
        ir_shared_load(k->fold[i].shared, partner, parts);
        take_in(&k->fold[i], (ir_complex){parts[0], parts[1]});
    }
    ir_end(k->builder);
    ir_end(k->builder);
}

static void write_reduction(kernel *k)
{
    ir_value thread = ir_thread_id(k->builder), group = ir_group_id(k->builder, 0);
    ir_value lane_bits = word(k, STAGE_WORD_LANE_BITS), chunks = word(k, STAGE_WORD_CHUNKS);
    ir_value outputs_in_group = ir_shr(ir_like(thread, k->level->group_size), lane_bits);
    ir_value lane = ir_and(ir_shr(thread, word(k, STAGE_WORD_LANE_SHIFT)),
                           ir_sub_k(ir_shl(ir_like(thread, 1), lane_bits), 1));
    ir_value output =
        ir_and(ir_shr(thread, word(k, STAGE_WORD_OUTPUT_SHIFT)), ir_sub_k(outputs_in_group, 1));
    output = ir_add(ir_mul(ir_div(group, chunks), outputs_in_group), output);
    ir_value chunk = ir_mod(group, chunks), exists = ir_lt(output, word(k, STAGE_WORD_OUTPUTS));

    gpu_point result = {.writer = &k->writer};
    spread(k, false, output, result.index);
    start_folds(k);
    ir_if(exists);
    fold_terms(k, &result, chunk, lane);
    ir_end(k->builder);
    if (k->level->is_scan) return;

    fold_lanes(k, lane);
    ir_if(ir_and(exists, ir_eq_k(lane, 0)));
    result.index[last_reduced(k->level)] = chunk;
    for (int i = 0; i < k->fold_count; i++)
        gpu_point_give(&result, k->fold[i].number, total_of(&k->fold[i]));
    gpu_point_store_results(&result);
    ir_end(k->builder);
}

epi_status stage_generate(const stage_level *level, const gpu_caps *caps, gpu_source *source)
{
    kernel k = {.level = level, .builder = ir_create()};
    if (!k.builder) return EPI_ERROR_MEMORY;
    k.writer = gpu_steps_open(&level->steps, k.builder, STAGE_WORD_COUNTS + level->steps.rank);
    if (!level->may_be_wide) k.writer.alignment = GPU_UNALIGNED;
    if (level->reduced)
        write_reduction(&k);
    else
        write_elementwise(&k);
    epi_status status = gpu_print(k.builder, caps, level->group_size, source);
    ir_destroy(k.builder);
    return status;
}

/* Emits a problem's steps at one index, or at a run of neighbouring ones. */
#include "gpu/ops/step_words.h"
#include "ir/formulas/formulas.h"

#define MAX_RUN_SCALARS (2 * GPU_MAX_RUN)

gpu_step_writer gpu_steps_open(const gpu_steps *steps, ir_builder *builder, int first_word)
{
    gpu_step_writer writer = {steps, builder, ir_buffer_count(builder), first_word,
                              GPU_ALIGNED_IF_POSSIBLE};
    for (int i = steps->first; i < steps->end; i++) {
        const gpu_step *step = &steps->step[i];
        /* A compiler may then start a load before the stores of earlier elements. */
        bool unchanging = steps->loads_are_apart && step->step.kind == EPI_STEP_LOAD;
        if (is_access(step))
            ir_new_buffer(builder, (step->by_address ? IR_BY_ADDRESS : 0) |
                                       (unchanging ? IR_UNCHANGING : 0));
    }
    return writer;
}

static int run_of(const gpu_point *point)
{
    return point->run > 1 ? point->run : 1;
}

static ir_value number(const gpu_step_writer *writer, const gpu_step *step, int which)
{
    return ir_parameter(writer->builder, number_type(writer->steps, step),
                        writer->first_word + number_word(writer->steps, step, which));
}

static ir_value layout_number(const gpu_step_writer *writer, const gpu_step *step, int which,
                              int64_t planned)
{
    if (writer->steps->any_layout) return number(writer, step, which);
    return ir_int(writer->builder, number_type(writer->steps, step), planned);
}

/* Along dimension d, of the run's element `element`, in the type of the step's numbers. */
static ir_value index_of(const gpu_point *point, const gpu_step *step, int d, int element)
{
    const gpu_steps *steps = point->writer->steps;
    ir_type type = number_type(steps, step);
    ir_value index = point->index[d] ? point->index[d] : ir_int(point->writer->builder, type, 0);
    return ir_add_k(ir_convert(index, type), d == steps->rank - 1 ? element : 0);
}

/* ---- Accesses ---- */

typedef struct place {
    ir_value offset; /* in scalars */
    ir_value exists;
} place;

static ir_value mirrored(ir_value position, ir_value extent)
{
    ir_value period = ir_max_k(ir_mul_k(ir_sub_k(extent, 1), 2), 1);
    ir_value phase = ir_mod(ir_abs(position), period);
    return ir_min(phase, ir_sub(period, phase));
}

/* Leaves the position within the extent, or else clears `exists`. */
static ir_value padded_position(const gpu_point *point, const gpu_step *step, int d, int element,
                                ir_value *exists)
{
    const gpu_step_writer *writer = point->writer;
    const epi_access *access = &step->access;
    int corner = corner_number(writer->steps, step, d);
    ir_value position = ir_add(index_of(point, step, d, element), number(writer, step, corner));
    if (d == writer->steps->rank - 1 && access->hop)
        position = ir_add(position,
                          ir_mul_k(index_of(point, step, (int)access->frame_dim, 0), access->hop));

    ir_value extent = layout_number(writer, step, corner + 1, access->extent[d]);
    if (step->step.kind == EPI_STEP_LOAD && access->padding == EPI_PAD_MIRROR)
        return mirrored(position, extent);
    if (step->step.kind == EPI_STEP_LOAD && access->padding == EPI_PAD_CLAMP)
        return ir_min(ir_max_k(position, 0), ir_sub_k(extent, 1));
    ir_type unsigned_type = writer->steps->wide ? IR_U64 : IR_U32; /* negative ones wrap past it */
    *exists = ir_and(*exists, ir_lt(ir_convert(position, unsigned_type), extent));
    return position;
}

static place place_of(const gpu_point *point, const gpu_step *step, int element)
{
    const gpu_step_writer *writer = point->writer;
    place at = {ir_int(writer->builder, IR_I32, 0), ir_int(writer->builder, IR_BOOL, true)};
    if (element > 0) at.exists = ir_gt_k(point->live, element);
    for (int d = 0; d < writer->steps->rank; d++) {
        ir_value position = step->padded >> d & 1
                                ? padded_position(point, step, d, element, &at.exists)
                                : index_of(point, step, d, element);
        ir_value stride = layout_number(writer, step, d, step->access.stride[d]);
        at.offset = ir_add(at.offset, ir_mul(position, stride));
    }
    at.offset = ir_mul_k(at.offset, part_count(step->access.stored));
    return at;
}

/* Loads or stores the scalars of the whole run, in one access or one by one. */
static void move(const gpu_point *point, const gpu_step *step, bool at_once, ir_value *scalars)
{
    ir_buffer buffer = {point->writer->builder, point->writer->first_buffer + step->buffer};
    epi_type stored = step->access.stored;
    int parts = part_count(stored), total = run_of(point) * parts, width = at_once ? total : 1;
    for (int i = 0; i < total; i += width) {
        place at = place_of(point, step, i / parts);
        ir_value offset = ir_add_k(at.offset, i % parts);
        if (step->step.kind == EPI_STEP_LOAD)
            ir_load(buffer, stored, offset, at.exists, width, &scalars[i]);
        else
            ir_store(buffer, stored, offset, at.exists, width, &scalars[i]);
    }
}

static ir_value may_move_at_once(const gpu_point *point, const gpu_step *step)
{
    const gpu_step_writer *writer = point->writer;
    bool is_single = run_of(point) * part_count(step->access.stored) == 1;
    ir_value may =
        ir_int(writer->builder, IR_BOOL, writer->alignment != GPU_UNALIGNED && !is_single);
    if (writer->alignment == GPU_ALIGNED_IF_POSSIBLE) {
        ir_value bits = ir_parameter(writer->builder, IR_U32, writer->first_word + ALIGNED_WORD);
        may = ir_and(may, ir_ne_k(ir_and_k(bits, 1u << step->buffer), 0));
    }
    return point->run > 1 ? ir_and(may, ir_ge_k(point->live, point->run)) : may;
}

static void move_as_aligned(const gpu_point *point, const gpu_step *step, ir_value *scalars)
{
    ir_value at_once = may_move_at_once(point, step);
    int64_t known;
    if (ir_is_constant(at_once, &known)) {
        move(point, step, known, scalars);
        return;
    }
    ir_builder *builder = point->writer->builder;
    epi_type stored = step->access.stored;
    int loaded = step->step.kind == EPI_STEP_LOAD ? run_of(point) * part_count(stored) : 0;
    ir_variable kept[MAX_RUN_SCALARS];
    for (int i = 0; i < loaded; i++)
        kept[i] = ir_declare(ir_int(builder, ir_loaded_type(stored), 0));
    ir_if(at_once);
    move(point, step, true, scalars);
    for (int i = 0; i < loaded; i++) ir_set(kept[i], scalars[i]);
    ir_else(builder);
    move(point, step, false, scalars);
    for (int i = 0; i < loaded; i++) ir_set(kept[i], scalars[i]);
    ir_end(builder);
    for (int i = 0; i < loaded; i++) scalars[i] = ir_get(kept[i]);
}

static void load(const gpu_point *point, const gpu_step *step, ir_complex *values)
{
    ir_value scalars[MAX_RUN_SCALARS] = {0};
    move_as_aligned(point, step, scalars);
    ir_type type = ir_loaded_type(step->step.type);
    int parts = part_count(step->access.stored);
    for (int i = 0; i < run_of(point); i++) {
        values[i].re = ir_convert(scalars[i * parts], type);
        if (parts == 2) values[i].im = ir_convert(scalars[i * parts + 1], type);
    }
}

static void store(const gpu_point *point, const gpu_step *step)
{
    ir_value scalars[MAX_RUN_SCALARS] = {0};
    const ir_complex *values = point->value[step->step.operand[0]];
    int parts = part_count(step->access.stored);
    for (int i = 0; i < run_of(point); i++) {
        scalars[i * parts] = values[i].re;
        if (parts == 2) scalars[i * parts + 1] = values[i].im;
    }
    move_as_aligned(point, step, scalars);
}

/* ---- Values ---- */

/* A narrow value that another operation takes must first become what it would be in memory. */
static ir_complex as_operand(const gpu_step *step, ir_complex value)
{
    if (step->step.kind != EPI_STEP_OP) return value;
    return (ir_complex){ir_as_stored(step->step.type, value.re),
                        value.im ? ir_as_stored(step->step.type, value.im) : NULL};
}

static ir_complex operate(const gpu_point *point, const gpu_step *step, int element)
{
    const gpu_step_writer *writer = point->writer;
    const gpu_step *all = writer->steps->step;
    const epi_step *op = &step->step;
    formula use = {.op = (epi_op)op->op,
                   .type = all[op->operand[0]].step.type,
                   .result_type = op->type,
                   .scale = ir_int(writer->builder, IR_I32, op->scale),
                   .rounding = ir_int(writer->builder, IR_I32, op->rounding)};
    if (writer->steps->any_scale) {
        use.scale = number(writer, step, SCALE_NUMBER);
        use.rounding = number(writer, step, ROUNDING_NUMBER);
    }
    for (int i = 0; i < op->operand_count; i++)
        use.in[i] = as_operand(&all[op->operand[i]], point->value[op->operand[i]][element]);
    return formula_result(&use);
}

static ir_complex compute(const gpu_point *point, const gpu_step *step, int element)
{
    const gpu_step_writer *writer = point->writer;
    if (step->step.kind == EPI_STEP_OP) return operate(point, step, element);
    if (step->step.kind == EPI_STEP_CONSTANT)
        return (ir_complex){number(writer, step, 0),
                            epi_type_is_complex(step->step.type) ? number(writer, step, 1) : NULL};
    ir_value sum = number(writer, step, writer->steps->rank);
    for (int d = 0; d < writer->steps->rank; d++)
        sum = ir_add(sum, ir_mul(index_of(point, step, d, element), number(writer, step, d)));
    return (ir_complex){sum, NULL};
}

void gpu_point_give(gpu_point *point, int step, ir_complex value)
{
    if (!epi_type_is_complex(point->writer->steps->step[step].step.type)) value.im = NULL;
    point->value[step][0] = value;
}

ir_complex gpu_point_value(gpu_point *point, int step)
{
    const gpu_step *own = &point->writer->steps->step[step];
    ir_complex *values = point->value[step];
    if (values[0].re) return values[0];
    for (int i = 0; i < own->step.operand_count; i++) gpu_point_value(point, own->step.operand[i]);
    if (own->step.kind == EPI_STEP_LOAD)
        load(point, own, values);
    else
        for (int i = 0; i < run_of(point); i++) values[i] = compute(point, own, i);
    return values[0];
}

/* All is loaded before anything is stored, since a store may replace what a load reads. */
static void store_all(gpu_point *point, bool results)
{
    const gpu_steps *steps = point->writer->steps;
    for (int turn = 0; turn < 2; turn++) {
        for (int i = steps->first; i < steps->end; i++) {
            const gpu_step *step = &steps->step[i];
            if (step->step.kind != EPI_STEP_STORE || step->is_result != results) continue;
            if (turn == 0)
                gpu_point_value(point, step->step.operand[0]);
            else
                store(point, step);
        }
    }
}

void gpu_point_store(gpu_point *point)
{
    store_all(point, false);
}

void gpu_point_store_results(gpu_point *point)
{
    store_all(point, true);
}

/* Emits the kernels of an IIR filter. */
#include "gpu/filters/iir.h"
#include "gpu/filters/products.h"
#include "ir/formulas/floats.h"

#include <string.h>

#define MOST_UNROLLED_STATES 4
#define MOST_KEPT_COEFFICIENTS 96 /* in registers; more are loaded at each use */

typedef struct kernel {
    const iir_pass *self;
    const iir_layout *layout;
    const gpu_step_writer *writer;
    const gpu_step *link;
    ir_value line[EPI_MAX_DIMS];
    ir_value chunk;
    number_variable *state;
    ir_complex coefficient[MOST_KEPT_COEFFICIENTS];
} kernel;

static ir_value word(const kernel *k, int number)
{
    return gpu_pass_word(&k->self->pass, k->writer->builder, number);
}

static ir_value is_set(const kernel *k, int number)
{
    return ir_ne_k(word(k, number), 0);
}

static void place(const kernel *k, ir_value index, gpu_point *point)
{
    *point = (gpu_point){.writer = k->writer};
    memcpy(point->index, k->line, sizeof point->index);
    point->index[k->layout->axis] = index;
}

/* Opens the block of the threads that have work: one for each line, and each of `chunks`. */
static kernel open_kernel(const gpu_pass *pass, const gpu_step_writer *writer, bool has_chunks)
{
    const iir_pass *self = (const iir_pass *)pass;
    kernel k = {self, &self->layout, writer, .link = &pass->steps.step[self->layout.link]};
    unsigned others = ~(1u << k.layout->axis);
    ir_value number = gpu_pass_thread(pass, writer->builder);
    ir_value lines = gpu_pass_points(pass, writer->builder, others);
    k.chunk = ir_div(number, lines);
    gpu_pass_spread(pass, others, ir_sub(number, ir_mul(k.chunk, lines)), k.line);
    ir_if(ir_lt(k.chunk, has_chunks ? word(&k, IIR_WORD_CHUNKS) : ir_like(number, 1)));
    return k;
}

/* ---- State vectors in memory ---- */

typedef struct vector {
    ir_buffer buffer;
    ir_value first; /* in scalars */
} vector;

static vector vector_in(const kernel *k, const gpu_step *array, ir_value index, int unit)
{
    gpu_point point;
    place(k, index, &point);
    int scalars = array->size / epi_type_size(epi_type_scalar(k->link->step.type));
    return (vector){gpu_step_buffer(k->writer, array),
                    ir_add_k(ir_mul_k(gpu_point_offset(&point, array, 0), scalars),
                             unit * k->layout->states * k->layout->parts)};
}

static vector in_memory(const kernel *k, int unit)
{
    return vector_in(k, k->self->memory, NULL, k->layout->chunk ? unit : 0);
}

static vector in_record(const kernel *k, ir_value chunk)
{
    return vector_in(k, k->self->records, chunk, 0);
}

static ir_complex load_state(const kernel *k, vector from, ir_value i, ir_value guard)
{
    ir_value parts[2] = {NULL, NULL};
    ir_load(from.buffer, k->link->step.type, ir_add(from.first, ir_mul_k(i, k->layout->parts)),
            guard, k->layout->parts, parts);
    return (ir_complex){parts[0], parts[1]};
}

static ir_value constant(const kernel *k, int number)
{
    return ir_int(k->writer->builder, IR_I32, number);
}

static void store_state(const kernel *k, vector to, int i, ir_value guard, ir_complex value)
{
    ir_store(to.buffer, k->link->step.type, ir_add_k(to.first, i * k->layout->parts), guard,
             k->layout->parts, (ir_value[]){value.re, value.im});
}

static ir_complex select_number(ir_value condition, ir_complex a, ir_complex b)
{
    return (ir_complex){ir_select(condition, a.re, b.re),
                        a.im ? ir_select(condition, a.im, b.im) : NULL};
}

/* The state before the signal's first sample. */
static ir_complex initial_state(const kernel *k, int i)
{
    if (k->link->step.operand_count < 2) return zero_of(k->writer->builder, k->link->step.type);
    gpu_point point;
    place(k, constant(k, i), &point);
    return gpu_point_value(&point, k->link->step.operand[1], 0);
}

/* ---- Filtering a chunk ---- */

static ir_complex coefficient(const kernel *k, int number)
{
    if (number < MOST_KEPT_COEFFICIENTS && k->coefficient[number].re) return k->coefficient[number];
    int parts = k->link->step.iir->is_complex ? 2 : 1;
    ir_value value[2] = {NULL, NULL};
    ir_load(gpu_step_buffer(k->writer, k->link), k->link->step.type,
            constant(k, iir_matrix_scalars(k->layout) + number * parts), NULL, parts, value);
    return (ir_complex){value[0], value[1]};
}

/* Transposed direct form II: y = b0 x + z0, and z[i-1] = b[i] x - a[i] y + z[i]. */
static ir_complex filter_sample(const kernel *k, ir_complex x)
{
    const epi_iir_step *iir = k->link->step.iir;
    ir_complex zero = zero_of(k->writer->builder, k->link->step.type);
    bool fuses = k->layout->fuses;
    for (int section = 0; section < iir->section_count; section++) {
        const number_variable *z = &k->state[section * iir->order];
        int b = 2 * section * (iir->order + 1), a = b + iir->order + 1;
        ir_complex y =
            multiply_add(fuses, x, coefficient(k, b), iir->order ? get_number(*z) : zero);
        for (int i = 1; i <= iir->order; i++) {
            ir_complex next = i < iir->order ? get_number(z[i]) : zero;
            next = multiply_add(fuses, x, coefficient(k, b + i), next);
            set_number(z[i - 1], multiply_add(fuses, y, coefficient(k, a + i), next));
        }
        x = y;
    }
    return x;
}

static void filter_samples(const kernel *k, ir_value first, ir_value end, int batch)
{
    int operand = k->link->step.operand[0];
    ir_value index = ir_loop(first, end, ir_like(first, batch));
    gpu_point points[GPU_BATCH];
    for (int i = 0; i < batch; i++) place(k, ir_add_k(index, i), &points[i]);
    gpu_points_load(points, batch, operand);
    for (int i = 0; i < batch; i++) {
        ir_complex y = filter_sample(k, gpu_point_value(&points[i], operand, 0));
        gpu_point_give(&points[i], k->layout->link, 0, y);
        gpu_point_store(&points[i]);
    }
    ir_end(k->writer->builder);
}

static void filter_chunk(kernel *k)
{
    int count = iir_coefficient_count(k->link->step.iir), batch = k->layout->batch;
    for (int i = 0; count <= MOST_KEPT_COEFFICIENTS && i < count; i++)
        k->coefficient[i] = coefficient(k, i);
    ir_value length = word(k, IIR_WORD_CHUNK), skipped = word(k, IIR_WORD_SKIPPED);
    ir_value start = ir_mul(k->chunk, length), first = ir_sub(ir_max(start, skipped), skipped);
    ir_value end = ir_min(ir_sub(ir_add(start, length), skipped),
                          gpu_pass_count(k->writer->builder, k->layout->axis));
    ir_value rest = batch > 1 ? ir_sub(end, ir_mod_k(ir_sub(end, first), batch)) : first;
    if (batch > 1) filter_samples(k, first, rest, batch);
    filter_samples(k, rest, end, 1);
}

/* False if memory runs out, which the builder then reports. */
static bool allocate_state(kernel *k)
{
    k->state = ir_allocate(k->writer->builder, (size_t)(k->layout->states + 1) * sizeof *k->state);
    return k->state != NULL;
}

void iir_emit_from_rest(const gpu_pass *pass, gpu_step_writer *writer)
{
    kernel k = open_kernel(pass, writer, true);
    if (!allocate_state(&k)) return;
    ir_value continues = ir_and(ir_eq_k(k.chunk, 0), is_set(&k, IIR_WORD_SKIPPED));
    vector earlier = in_memory(&k, IIR_MEMORY_FROM_REST), record = in_record(&k, k.chunk);
    for (int i = 0; i < k.layout->states; i++)
        k.state[i] = declare_number(load_state(&k, earlier, constant(&k, i), continues));
    filter_chunk(&k);
    for (int i = 0; i < k.layout->states; i++)
        store_state(&k, record, i, NULL, get_number(k.state[i]));
    ir_end(writer->builder);
}

/* The thread reads back what it has stored, so that the steps after the link are emitted once. */
static void append_state(const kernel *k, vector state)
{
    ir_value count = gpu_pass_count(k->writer->builder, k->layout->axis);
    ir_if(is_set(k, IIR_WORD_IS_LAST));
    ir_value i = ir_loop(constant(k, 0), constant(k, k->layout->states), constant(k, 1));
    gpu_point point;
    place(k, ir_add(count, i), &point);
    gpu_point_give(&point, k->layout->link, 0, load_state(k, state, i, NULL));
    gpu_point_store(&point);
    ir_end(k->writer->builder);
    ir_end(k->writer->builder);
}

static ir_complex starting_state(const kernel *k, int i)
{
    if (k->layout->chunk) return load_state(k, in_record(k, k->chunk), constant(k, i), NULL);
    if (!k->self->memory->is_held) return initial_state(k, i);
    ir_value is_first = is_set(k, IIR_WORD_IS_FIRST);
    return select_number(
        is_first, initial_state(k, i),
        load_state(k, in_memory(k, IIR_MEMORY_STATE), constant(k, i), ir_not(is_first)));
}

void iir_emit_results(const gpu_pass *pass, gpu_step_writer *writer)
{
    kernel k = open_kernel(pass, writer, true);
    if (!allocate_state(&k)) return;
    for (int i = 0; i < k.layout->states; i++) k.state[i] = declare_number(starting_state(&k, i));
    filter_chunk(&k);
    if (k.self->memory->is_held) {
        ir_if(ir_eq(ir_add_k(k.chunk, 1), word(&k, IIR_WORD_CHUNKS)));
        vector state = in_memory(&k, IIR_MEMORY_STATE);
        for (int i = 0; i < k.layout->states; i++)
            store_state(&k, state, i, NULL, get_number(k.state[i]));
        if (k.link->step.shape[k.layout->axis] > pass->shape[k.layout->axis])
            append_state(&k, state);
        ir_end(writer->builder);
    }
    ir_end(writer->builder);
}

/* ---- Carrying the state ----
 *
 * The products in M s cancel heavily in a narrow filter, so they have twice the precision: an f64,
 * which has no `low`, or a double word. */

static double_word widened(const kernel *k, ir_value a)
{
    return k->layout->carries_in_f64 ? (double_word){ir_convert(a, IR_F64), NULL}
                                     : double_word_of(a);
}

static double_word load_wide(const kernel *k, vector from, int i, ir_value guard)
{
    ir_value parts[2] = {NULL, NULL}, index = ir_add_k(from.first, 2 * i);
    if (k->layout->carries_in_f64)
        ir_load(from.buffer, EPI_F64, ir_div_k(index, 2), guard, 1, parts);
    else
        ir_load(from.buffer, k->link->step.type, index, guard, 2, parts);
    return (double_word){parts[0], parts[1]};
}

static void store_wide(const kernel *k, vector to, int i, ir_complex wide)
{
    ir_value parts[2] = {wide.re, wide.im}, index = ir_add_k(to.first, 2 * i);
    if (k->layout->carries_in_f64)
        ir_store(to.buffer, EPI_F64, ir_div_k(index, 2), NULL, 1, parts);
    else
        ir_store(to.buffer, k->link->step.type, index, NULL, 2, parts);
}

/* A number_variable holds each wide scalar: `re` is its high word, and `im` any low one. */
static ir_complex as_pair(double_word a)
{
    return (ir_complex){a.high, a.low};
}

static ir_value part_of(ir_complex value, int part)
{
    return part ? value.im : value.re;
}

/* Each part of the states, in twice the precision. */
typedef struct wide_vector {
    ir_complex part[2][IIR_MOST_CARRIED];
} wide_vector;

typedef struct wide_variables {
    number_variable part[2][IIR_MOST_CARRIED];
} wide_variables;

/* Row i of M s + z, for one part of the states. No section depends on a later one. */
static ir_complex carried(const kernel *k, const ir_complex *s, ir_value i, ir_value z)
{
    int states = k->layout->states, order = k->link->step.iir->order;
    vector row = {gpu_step_buffer(k->writer, k->link), ir_mul_k(i, 2 * states)};
    bool was_precise = ir_set_precise(k->writer->builder, true);
    double_word sum = widened(k, z);
    for (int j = 0; j < states; j++) {
        ir_value depends = ir_ge_k(i, j - j % order);
        double_word entry = load_wide(k, row, j, NULL), more = {NULL, NULL};
        if (entry.low)
            more = double_word_add(sum, double_word_mul(entry, (double_word){s[j].re, s[j].im}));
        else
            more.high = ir_fma(entry.high, s[j].re, sum.high);
        ir_complex chosen = select_number(depends, as_pair(more), as_pair(sum));
        sum = (double_word){chosen.re, chosen.im};
    }
    if (sum.low) sum = exact_sum(sum.high, sum.low);
    ir_set_precise(k->writer->builder, was_precise);
    return as_pair(sum);
}

static void carry_row(const kernel *k, const wide_variables *carry, const wide_vector *s,
                      vector record, ir_value i)
{
    ir_complex z = load_state(k, record, i, NULL);
    for (int part = 0; part < k->layout->parts; part++) {
        ir_complex next = carried(k, s->part[part], i, part_of(z, part));
        for (int j = 0; j < k->layout->states; j++) {
            int64_t is_own;
            ir_value own = ir_eq_k(i, j);
            if (ir_is_constant(own, &is_own) && !is_own) continue;
            set_number(carry->part[part][j],
                       select_number(own, next, get_number(carry->part[part][j])));
        }
    }
}

/* A large matrix of double words takes a loop, since compilers are slow on so much code. */
static void carry_rows(const kernel *k, const wide_variables *carry, const wide_vector *s,
                       vector record)
{
    int states = k->layout->states;
    if (k->layout->carries_in_f64 || states <= MOST_UNROLLED_STATES) {
        for (int i = 0; i < states; i++) carry_row(k, carry, s, record, constant(k, i));
        return;
    }
    carry_row(k, carry, s, record, ir_loop(constant(k, 0), constant(k, states), constant(k, 1)));
    ir_end(k->writer->builder);
}

static void copy_states(const kernel *k, vector to, vector from)
{
    for (int i = 0; i < k->layout->states; i++)
        store_state(k, to, i, NULL, load_state(k, from, constant(k, i), NULL));
}

/* Moves s to the chunk's end, if the box reaches that. Then it replaces the record's z with the
 * state from which the chunk is filtered. */
static void carry_over_chunk(const kernel *k, const wide_variables *carry, ir_value chunk)
{
    const iir_layout *layout = k->layout;
    ir_builder *builder = k->writer->builder;
    ir_value skipped = word(k, IIR_WORD_SKIPPED);
    vector record = in_record(k, chunk);
    wide_vector s = {0};
    for (int part = 0; part < layout->parts; part++)
        for (int i = 0; i < layout->states; i++) s.part[part][i] = get_number(carry->part[part][i]);

    ir_if(ir_le(ir_mul(ir_add_k(chunk, 1), word(k, IIR_WORD_CHUNK)),
                ir_add(gpu_pass_count(builder, layout->axis), skipped)));
    carry_rows(k, carry, &s, record);
    ir_else(builder);
    copy_states(k, in_memory(k, IIR_MEMORY_FROM_REST), record);
    ir_end(builder);

    ir_if(ir_and(ir_eq_k(chunk, 0), ir_ne_k(skipped, 0)));
    copy_states(k, record, in_memory(k, IIR_MEMORY_STATE));
    ir_else(builder);
    for (int i = 0; i < layout->states; i++)
        store_state(k, record, i, NULL, (ir_complex){s.part[0][i].re, s.part[1][i].re});
    ir_end(builder);
}

void iir_emit_carry(const gpu_pass *pass, gpu_step_writer *writer)
{
    kernel k = open_kernel(pass, writer, false);
    int states = k.layout->states, parts = k.layout->parts;
    ir_value is_first = is_set(&k, IIR_WORD_IS_FIRST);
    vector kept = in_memory(&k, IIR_MEMORY_CARRY);
    wide_variables carry = {0};
    for (int i = 0; i < states; i++) {
        ir_complex initial = initial_state(&k, i);
        for (int part = 0; part < parts; part++)
            carry.part[part][i] = declare_number(
                select_number(is_first, as_pair(widened(&k, part_of(initial, part))),
                              as_pair(load_wide(&k, kept, i * parts + part, ir_not(is_first)))));
    }
    ir_value chunks = word(&k, IIR_WORD_CHUNKS);
    carry_over_chunk(&k, &carry, ir_loop(ir_like(chunks, 0), chunks, ir_like(chunks, 1)));
    ir_end(writer->builder);
    for (int i = 0; i < states; i++)
        for (int part = 0; part < parts; part++)
            store_wide(&k, kept, i * parts + part, get_number(carry.part[part][i]));
    ir_end(writer->builder);
}

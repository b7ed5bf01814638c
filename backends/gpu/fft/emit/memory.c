/* Emits a kernel's accesses to its arrays and tables. */
#include "gpu/fft/emit/kernel.h"

static unsigned address_flag(const fft_kernel *kernel, int64_t bytes)
{
    return bytes > kernel->schedule->caps.binding_bytes ? IR_BY_ADDRESS : 0;
}

void fft_declare_buffers(fft_kernel *kernel)
{
    const fft_axis_pass *pass = kernel->pass;
    for (int side = 0; side < FFT_SIDES; side++) {
        const fft_array *array = kernel->launch->array[side];
        if (array->slot == STEPS_SLOT) continue;
        fft_span span = fft_array_span(pass, array, pass->chunk);
        unsigned flags =
            address_flag(kernel, (span.high - span.low) * fft_scalar_bytes(array->stored));
        ir_buffer *parts = kernel->buffer[side];
        parts[0] =
            array->image ? fft_declare_image(kernel, side) : ir_new_buffer(kernel->ir, flags);
        parts[1] = array->imag_slot < 0 ? parts[0] : ir_new_buffer(kernel->ir, flags);
    }
    int64_t bytes = fft_table_bytes(pass, kernel->launch);
    if (bytes)
        kernel->tables =
            ir_new_buffer(kernel->ir, IR_UNCHANGING | IR_TABLE | address_flag(kernel, bytes));
    if (fft_has_steps(kernel->launch))
        kernel->steps = gpu_steps_open(&kernel->launch->steps, kernel->ir, FFT_WORD_STEPS);
}

/* ---- Arrays ---- */

/* Whether every element is aligned as a pair if the origin is. */
static bool moves_in_pairs(const fft_kernel *kernel, fft_side side)
{
    const fft_launch *launch = kernel->launch;
    const fft_array *array = launch->array[side];
    if (kernel->tile->vector_width == 1 || array->image) return false;
    if (array->slot == STEPS_SLOT) return fft_steps_move_pairs(kernel, side);
    int64_t strides = array->stride[kernel->pass->spec.axis];
    for (int i = 0; i < launch->digit_count; i++) strides |= launch->digit[i].stride[side];
    return array->imag_offset == 1 && strides % 2 == 0;
}

bool fft_each_alignment(fft_kernel *kernel, fft_side side, int turn)
{
    bool pairs = moves_in_pairs(kernel, side);
    kernel->aligned[side] = pairs && turn == 0;
    if (!pairs || kernel->tile->assumes_alignment ||
        kernel->launch->array[side]->slot == SCRATCH_SLOT)
        return turn == 0;

    ir_value aligned = ir_parameter(kernel->ir, IR_U32, FFT_WORD_ALIGNED);
    if (turn == 0)
        ir_if(ir_ne_k(ir_and_k(aligned, 1 << side), 0));
    else if (turn == 1)
        ir_else(kernel->ir);
    else
        ir_end(kernel->ir);
    return turn < 2;
}

typedef struct place {
    ir_value offset;
    ir_value stored; /* NULL if all elements are */
} place;

static place place_of(const fft_kernel *kernel, fft_side side, const fft_line *line, ir_value index)
{
    const fft_array *array = kernel->launch->array[side];
    place found = {line->offset[side], NULL};
    if (!array->whole) {
        index = ir_sub_k(index, array->first); /* wraps round, past the extent, before `first` */
        found.stored = ir_lt_k(index, array->extent);
        index = ir_min_k(index, array->extent - 1);
    }
    if (array->extent > 1) {
        ir_value wide = ir_convert(index, ir_type_of(found.offset));
        found.offset = ir_add(found.offset, ir_mul_k(wide, array->stride[kernel->pass->spec.axis]));
    }
    return found;
}

ir_complex fft_load(const fft_kernel *kernel, const fft_line *line, ir_value index)
{
    const fft_array *array = kernel->launch->array[FFT_SOURCE];
    if (array->slot == STEPS_SLOT) return fft_load_through_steps(kernel, line, index);
    const ir_buffer *parts = kernel->buffer[FFT_SOURCE];
    place at = place_of(kernel, FFT_SOURCE, line, index);
    if (array->image) return fft_load_texel(kernel, at.offset, at.stored);
    ir_complex value = ir_cconstant(kernel->ir, kernel->type, 0, 0);
    if (kernel->aligned[FFT_SOURCE]) {
        value = ir_cload(parts[0], array->stored, at.offset, at.stored, true);
    } else {
        ir_load(parts[0], array->stored, at.offset, at.stored, 1, &value.re);
        if (epi_type_is_complex(array->stored))
            ir_load(parts[1], array->stored, ir_add_k(at.offset, array->imag_offset), at.stored, 1,
                    &value.im);
    }
    return ir_cconvert(value, kernel->type);
}

void fft_store(const fft_kernel *kernel, const fft_line *line, ir_value index, ir_complex value)
{
    const fft_array *array = kernel->launch->array[FFT_TARGET];
    const ir_buffer *parts = kernel->buffer[FFT_TARGET];
    if (kernel->launch->scale != 1)
        value = ir_cscale(value, ir_parameter(kernel->ir, kernel->type, FFT_WORD_SCALE));
    if (array->slot == STEPS_SLOT) {
        fft_store_through_steps(kernel, line, index, value);
        return;
    }
    place at = place_of(kernel, FFT_TARGET, line, index);
    if (array->image) {
        fft_store_texel(kernel, at.offset, at.stored, value);
    } else if (kernel->aligned[FFT_TARGET]) {
        ir_cstore(parts[0], array->stored, at.offset, at.stored, true, value);
    } else {
        ir_store(parts[0], array->stored, at.offset, at.stored, 1, &value.re);
        if (epi_type_is_complex(array->stored))
            ir_store(parts[1], array->stored, ir_add_k(at.offset, array->imag_offset), at.stored, 1,
                     &value.im);
    }
}

/* ---- Tables ---- */

ir_complex fft_table_entry(const fft_kernel *kernel, int64_t table, ir_value index)
{
    ir_type type = 2 * kernel->launch->tables.size > INT32_MAX ? IR_I64 : IR_I32;
    ir_value at = ir_add_k(ir_mul_k(ir_convert(index, type), 2), 2 * table);
    return ir_cload(kernel->tables, fft_outer_precision(kernel->pass), at, NULL,
                    kernel->tile->vector_width == 2);
}

/* Emits the places of a tile's points in shared memory, and the accesses to them. */
#include "gpu/fft/emit/kernel.h"

ir_value fft_cell_address(const fft_kernel *kernel, ir_value in_tile, fft_cell at, int offset)
{
    const fft_tile *tile = kernel->tile;
    if (tile->swizzle) {
        ir_value key = ir_add(at.row, ir_mul_k(in_tile, tile->twist));
        key = ir_and_k(ir_shr_k(key, tile->key_shift), tile->swizzle);
        at.column = ir_xor(ir_add_k(at.column, offset), key);
        offset = 0;
    }
    ir_value column = ir_mul_k(ir_convert(at.column, IR_I32), tile->point_pitch);
    ir_value row = ir_mul_k(ir_convert(at.row, IR_I32), tile->row_pitch * tile->point_pitch);
    ir_value line = ir_mul_k(ir_convert(in_tile, IR_I32), tile->line_pitch);
    return ir_add_k(ir_add(ir_add(column, line), row), offset * tile->point_pitch);
}

ir_complex fft_load_point(const fft_kernel *kernel, ir_value at)
{
    if (!kernel->tile->in_lanes) return ir_shared_cload(kernel->shared, at);
    ir_complex value;
    ir_shared_load(kernel->shared, at, &value.re);
    ir_shared_load(kernel->shared, ir_add_k(at, kernel->tile->lines), &value.im);
    return value;
}

void fft_store_point(const fft_kernel *kernel, ir_value at, ir_complex value)
{
    if (kernel->tile->in_lanes) {
        ir_shared_store(kernel->shared, at, &value.re);
        ir_shared_store(kernel->shared, ir_add_k(at, kernel->tile->lines), &value.im);
    } else {
        ir_shared_cstore(kernel->shared, at, value);
    }
}

ir_value fft_natural_address(const fft_kernel *kernel, ir_value in_tile, ir_value index)
{
    const fft_tile *tile = kernel->tile;
    int columns = fft_stage_span(tile, 0);
    fft_cell at = {ir_div_k(index, columns), ir_mod_k(index, columns)};
    if (tile->axes.count) {
        int length = tile->axes.length[0], span = fft_shape_of_stage(tile, 0).span;
        at = (fft_cell){ir_div_k(ir_mod_k(index, length), span),
                        ir_add(ir_mod_k(index, span), ir_mul_k(ir_div_k(index, length), span))};
    } else if (tile->row_pitch == columns && !tile->swizzle) {
        at = (fft_cell){fft_unsigned(kernel, 0), index};
    }
    return fft_cell_address(kernel, in_tile, at, 0);
}

fft_cell fft_reversed_cell(const fft_kernel *kernel, ir_value number, int stages, ir_value *rest)
{
    const fft_tile *tile = kernel->tile;
    ir_value zero = fft_unsigned(kernel, 0);
    fft_cell at = {zero, zero};
    for (int t = 0; t < stages; t++) {
        bool is_top = t == stages - 1 && stages >= tile->stage_count - 1;
        ir_value digit = is_top ? number : ir_mod_k(number, tile->radix[t]);
        number = is_top ? zero : ir_div_k(number, tile->radix[t]);
        fft_stage_shape shape = fft_shape_of_stage(tile, t);
        if (t == 0)
            at.row = digit;
        else
            at.column = ir_add(at.column, ir_mul_k(digit, shape.span * shape.unit));
    }
    *rest = number;
    if (stages == tile->stage_count) return at;
    fft_stage_shape shape = fft_shape_of_stage(tile, stages);
    if (shape.outer_unit) *rest = ir_mod_k(number, shape.span);
    if (stages > 0) {
        ir_value outer = ir_mul_k(ir_div_k(number, shape.span), shape.outer_unit);
        number = ir_add(ir_mul_k(*rest, shape.unit), outer);
    }
    at.column = ir_add(at.column, number);
    return at;
}

ir_value fft_spectrum_address(const fft_kernel *kernel, ir_value in_tile, ir_value frequency)
{
    ir_value rest;
    fft_cell at = fft_reversed_cell(kernel, frequency, kernel->tile->stage_count, &rest);
    return fft_cell_address(kernel, in_tile, at, 0);
}

ir_complex fft_load_spectrum(const fft_kernel *kernel, ir_value in_tile, ir_value index)
{
    return fft_load_point(kernel, fft_spectrum_address(kernel, in_tile, index));
}

void fft_store_spectrum(const fft_kernel *kernel, ir_value in_tile, ir_value index,
                        ir_complex value)
{
    fft_store_point(kernel, fft_spectrum_address(kernel, in_tile, index), value);
}

/* Rader's algorithm orders both of its ends by the index's logarithm, whose place is in a table. */
ir_value fft_element_address(const fft_kernel *kernel, ir_value in_tile, ir_value index)
{
    if (kernel->tile->method != FFT_RADER) return fft_natural_address(kernel, in_tile, index);
    int64_t word = kernel->launch->tables.logarithm * ir_type_bytes(kernel->type) / 2;
    ir_value place;
    ir_load(kernel->tables, EPI_I32, ir_add_k(index, word), NULL, 1, &place);
    return ir_add(place, ir_mul_k(ir_convert(in_tile, IR_I32), kernel->tile->line_pitch));
}

/* Plans and emits a kernel's accesses to images.
 *
 * The planner sees an image as the array that epi_access describes, and only the access itself
 * turns an offset into a texel and a channel. A texel is written at once, so the lines that share
 * one form a bundle: they are neighbours in a tile, and one thread writes them all in a loop. */
#include "gpu/fft/emit/kernel.h"

#define CHANNELS 4

/* A plain transform has no steps, so their words hold each side's first channel, x and y. */
#define FIRST_WORD(side) (FFT_WORD_STEPS + 3 * (int)(side))

/* ---- Planning and running ---- */

static int parts_of(const fft_array *array)
{
    return epi_type_is_complex(array->stored) ? 2 : 1;
}

static int channels_of(const fft_array *array)
{
    return (int)array->image->extent[0] * parts_of(array);
}

const epi_access *fft_image_in(const epi_problem *problem, int slot)
{
    if (!problem->is_plain || (slot != EPI_SLOT_IN && slot != EPI_SLOT_OUT)) return NULL;
    const epi_access *access = problem->steps[slot == EPI_SLOT_IN ? 0 : 2]->access;
    return access->image ? access : NULL;
}

gpu_binding fft_bind_image(const fft_array *array, fft_side side, epi_ref image, int64_t offset,
                           uint32_t *words)
{
    int64_t texel = offset / CHANNELS, pitch = array->image->image_pitch;
    words += FIRST_WORD(side);
    words[0] = (uint32_t)(offset % CHANNELS);
    words[1] = (uint32_t)((image.offset & UINT32_MAX) + texel % pitch);
    words[2] = (uint32_t)((image.offset >> 32) + texel / pitch);
    return (gpu_binding){.origin = {image.memory, 0}};
}

/* ---- Emitting ---- */

ir_buffer fft_declare_image(const fft_kernel *kernel, fft_side side)
{
    const fft_array *array = kernel->launch->array[side];
    return ir_new_image(kernel->ir, array->image->image,
                        side == FFT_TARGET ? channels_of(array) : 0);
}

typedef struct texel_place {
    ir_value channel, x, y;
} texel_place;

static texel_place locate(const fft_kernel *kernel, fft_side side, ir_value offset)
{
    const fft_array *array = kernel->launch->array[side];
    ir_value first[3];
    for (int i = 0; i < 3; i++) first[i] = ir_parameter(kernel->ir, IR_I32, FIRST_WORD(side) + i);
    ir_value texel = ir_shr_k(offset, 2);
    int pitch = array->image->image_pitch;
    ir_value channel = ir_add(first[0], ir_convert(ir_and_k(offset, CHANNELS - 1), IR_I32));
    ir_value x = ir_convert(ir_and_k(texel, pitch - 1), IR_I32);
    ir_value y = ir_convert(ir_shr_k(texel, __builtin_ctz((unsigned)pitch)), IR_I32);
    return (texel_place){array->image->extent[0] > 1 ? channel : ir_like(channel, 0),
                         ir_add(first[1], x), ir_add(first[2], y)};
}

ir_complex fft_load_texel(const fft_kernel *kernel, ir_value offset, ir_value stored)
{
    const fft_array *array = kernel->launch->array[FFT_SOURCE];
    texel_place at = locate(kernel, FFT_SOURCE, offset);
    ir_value texel[CHANNELS], zero = ir_real(kernel->ir, kernel->type, 0), part[2] = {zero, zero};
    ir_load_texel(kernel->buffer[FFT_SOURCE][0], at.x, at.y, texel);
    for (int p = 0; p < parts_of(array); p++) {
        ir_value value = texel[p];
        for (int c = parts_of(array); c < channels_of(array); c += parts_of(array))
            value = ir_select(ir_eq_k(at.channel, c), texel[c + p], value);
        value = ir_convert(value, kernel->type);
        part[p] = stored ? ir_select(stored, value, zero) : value;
    }
    return (ir_complex){part[0], part[1]};
}

ir_value fft_open_bundle(const fft_kernel *kernel, fft_item *item, ir_value bundle)
{
    fft_texels *held = kernel->texels;
    held->stores = 0;
    for (int i = 0; i < COUNT_OF(held->channel); i++)
        for (int c = 0; c < COUNT_OF(held->channel[i]); c++)
            held->channel[i][c] = ir_declare(ir_real(kernel->ir, IR_F32, 0));
    ir_value lines = fft_unsigned(kernel, kernel->tile->bundle);
    ir_value line = ir_loop(ir_like(lines, 0), lines, ir_like(lines, 1));
    item->open_blocks++;
    return ir_add(ir_mul(bundle, lines), line);
}

/* Each turn of a bundle's loop shifts its values in after those of the turns before. */
static void gather(const fft_kernel *kernel, int parts, int channels, ir_value *texel)
{
    fft_texels *held = kernel->texels;
    const ir_variable *earlier = held->channel[held->stores++];
    for (int p = 0; p < parts; p++) texel[channels - parts + p] = texel[p];
    for (int c = 0; c < channels - parts; c++) texel[c] = ir_get(earlier[c]);
    for (int c = 0; c < channels - parts; c++) ir_set(earlier[c], texel[c + parts]);
}

void fft_store_texel(const fft_kernel *kernel, ir_value offset, ir_value stored, ir_complex value)
{
    const fft_array *array = kernel->launch->array[FFT_TARGET];
    int parts = parts_of(array), channels = channels_of(array);
    texel_place at = locate(kernel, FFT_TARGET, offset);
    ir_value zero = ir_real(kernel->ir, IR_F32, 0), texel[CHANNELS] = {zero, zero, zero, zero};
    /* A device may round to f16 towards zero, so it is given values that are exact already. */
    for (int p = 0; p < parts; p++)
        texel[p] = ir_as_stored(array->image->image, p ? value.im : value.re);
    if (channels > parts) {
        gather(kernel, parts, channels, texel);
        ir_value is_last = ir_eq_k(at.channel, channels - parts);
        stored = stored ? ir_and(stored, is_last) : is_last;
    }
    if (stored) ir_if(stored);
    ir_store_texel(kernel->buffer[FFT_TARGET][0], at.x, at.y, texel);
    if (stored) ir_end(kernel->ir);
}

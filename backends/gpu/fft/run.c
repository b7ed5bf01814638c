/* Runs a schedule: each axis pass chunk by chunk, and each launch in as many grids as it needs. */
#include "gpu/fft/run.h"

#include "gpu/fft/emit/kernel.h"

#include <string.h>

typedef struct chunk {
    const gpu_device *device;
    void *queue;
    const epi_launch *operands;
    const fft_schedule *schedule;
    const fft_axis_pass *pass;
    int64_t first[EPI_MAX_DIMS], rows;
} chunk;

static int64_t offset_in(const chunk *part, const fft_array *array)
{
    int64_t offset = array->offset;
    for (int d = 0; d <= part->pass->split && !array->reused; d++)
        offset += part->first[d] * array->stride[d];
    return offset;
}

static gpu_binding bind_array(const chunk *part, const fft_array *array, int slot)
{
    int64_t bytes = fft_scalar_bytes(array->stored), offset = offset_in(part, array);
    epi_ref origin = slot == SCRATCH_SLOT ? part->operands->scratch : part->operands->slot[slot];
    origin.offset += offset * bytes;
    fft_span span = fft_array_span(part->pass, array, part->rows);
    return (gpu_binding){origin, span.low * bytes, span.high * bytes};
}

static void bind_steps(const chunk *part, const fft_launch *launch, gpu_binding *buffers,
                       uint32_t *words)
{
    gpu_box box = part->schedule->box;
    box.count[0] = part->rows;
    uint32_t *own = words + FFT_WORD_STEPS;
    gpu_steps_bind(&launch->steps, part->operands, (gpu_box[]){box, box}, 1, buffers, own);
    for (int side = 0; side < FFT_SIDES; side++) {
        fft_segment segment = fft_side_steps(part->schedule, side);
        if (launch->array[side]->slot == STEPS_SLOT &&
            gpu_steps_are_aligned(&launch->steps, own, segment.first, segment.end))
            words[FFT_WORD_ALIGNED] |= 1u << side;
    }
}

static const gpu_kernel *kernel_for(const fft_launch *launch, const uint32_t *words)
{
    const gpu_steps *steps = &launch->steps;
    if (!launch->unaligned_kernel) return launch->kernel;
    bool aligned = words[FFT_WORD_ALIGNED] == (1u << FFT_SIDES) - 1 &&
                   gpu_steps_are_aligned(steps, words + FFT_WORD_STEPS, 0, steps->count);
    return aligned ? launch->kernel : launch->unaligned_kernel;
}

static epi_status run_launch(const chunk *part, const fft_launch *launch)
{
    gpu_binding buffers[GPU_MAX_BUFFERS];
    uint32_t words[GPU_MAX_PARAMETERS] = {0};
    int count = 0;
    for (int side = 0; side < FFT_SIDES; side++) {
        const fft_array *array = launch->array[side];
        if (array->slot == STEPS_SLOT) continue;
        buffers[count] = array->image
                             ? fft_bind_image(array, side, part->operands->slot[array->slot],
                                              offset_in(part, array), words)
                             : bind_array(part, array, array->slot);
        if ((buffers[count++].origin.offset & (epi_type_size(array->stored) - 1)) == 0)
            words[FFT_WORD_ALIGNED] |= 1u << side;
        if (array->imag_slot >= 0) buffers[count++] = bind_array(part, array, array->imag_slot);
    }
    if (launch->table_memory)
        buffers[count++] =
            (gpu_binding){{launch->table_memory, 0}, 0, fft_table_bytes(part->pass, launch)};

    int64_t lines = fft_launch_lines(launch, part->rows);
    if (fft_has_steps(launch)) bind_steps(part, launch, buffers + count, words);
    fft_fill_parameters(part->pass, launch, part->rows, words);
    return gpu_launch_groups(part->device, part->queue, kernel_for(launch, words),
                             divide_up(lines, fft_numbered_lines(&launch->tile)), buffers, words);
}

/* Takes each chunk through the passes from `pass` up to `end`. */
static epi_status run_chunks(chunk *part, const fft_axis_pass *pass, const fft_axis_pass *end,
                             int dimension)
{
    if (dimension > pass->split) {
        for (part->pass = pass; part->pass < end; part->pass++)
            for (int i = 0; i < part->pass->launch_count; i++)
                TRY(run_launch(part, &part->pass->launch[i]));
        return EPI_OK;
    }
    int64_t count = dimension ? pass->spec.lines[dimension] : part->operands->rows;
    int64_t step = dimension == pass->split ? pass->chunk : 1;
    for (int64_t first = 0; first < count; first += step) {
        part->first[dimension] = first;
        part->rows = min_i64(step, count - first);
        TRY(run_chunks(part, pass, end, dimension + 1));
    }
    return EPI_OK;
}

/* Whether each chunk of the later pass needs only the same chunk of the earlier. */
static bool share_chunks(const fft_axis_pass *a, const fft_axis_pass *b)
{
    if (a->split != b->split || a->chunk != b->chunk || a->spec.axis <= a->split ||
        b->spec.axis <= a->split)
        return false;
    return memcmp(a->spec.lines, b->spec.lines, (size_t)(a->split + 1) * sizeof(int64_t)) == 0;
}

epi_status fft_run(const gpu_device *device, const fft_schedule *schedule, void *queue,
                   const epi_launch *operands)
{
    const fft_axis_pass *last = schedule->pass + schedule->axis_pass_count - 1;
    for (const fft_axis_pass *pass = schedule->pass, *end; pass <= last; pass = end) {
        for (end = pass + 1; end <= last && share_chunks(pass, end);) end++;
        TRY(run_chunks(&(chunk){device, queue, operands, .schedule = schedule}, pass, end, 0));
    }
    return EPI_OK;
}

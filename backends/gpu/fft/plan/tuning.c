/* A schedule as parameters: what its launches have, and what is worth measuring. */
#include "gpu/fft/plan/tuning.h"

static void report_tile(const fft_tile *tile, epi_schedule *chosen)
{
    const epi_schedule *pinned = tile->pinned;
    report_parameter(&chosen->group_size, pinned->group_size, tile->group_size);
    report_parameter(&chosen->vector_width, pinned->vector_width, tile->vector_width);
    report_parameter(&chosen->lines, pinned->lines, tile->lines);
    if (tile->shared_elements)
        report_parameter(&chosen->banked, pinned->banked, tile->banked ? EPI_ON : EPI_OFF);
    for (int t = 0; t < tile->stage_count; t++)
        report_parameter(&chosen->radix, pinned->radix, tile->radix[t]);
}

void fft_report(const fft_schedule *schedule, epi_schedule *chosen)
{
    if (schedule->data_bytes) {
        int32_t pinned = schedule->pinned->chunk_kib;
        report_parameter(&chosen->chunk_kib, pinned,
                         pinned ? pinned : divide_up(schedule->data_bytes, 1024));
    }
    for (int i = 0; i < schedule->axis_pass_count; i++) {
        const fft_axis_pass *pass = &schedule->pass[i];
        if (pass->factor_count > 1)
            report_parameter(&chosen->first_factor, schedule->pinned->first_factor,
                             pass->factor[0]);
        for (int j = 0; j < pass->launch_count; j++) report_tile(&pass->launch[j].tile, chosen);
    }
}

const int32_t *gpu_choices(void *device, epi_parameter parameter)
{
    static const int32_t group_size[] = {64, 128, 256, 512, 1024, 0};
    static const int32_t cpu_group_size[] = {1, 8, 32, 128, 0};
    static const int32_t radix[] = {4, 5, 6, 8, 9, 10, 12, 16, 25, 27, 32, 0};
    static const int32_t vector_width[] = {1, 2, 0}, banked[] = {EPI_ON, EPI_OFF, 0};
    static const int32_t lines[] = {1, 2, 4, 8, 16, 32, 0}, first_factor[] = {16, 4096, 0};
    static const int32_t chunk_kib[] = {1024, 2048, 4096, 8192, 16384, 32768, 0};
    switch (parameter) {
    case EPI_PARAMETER_GROUP_SIZE:
        return ((const gpu_device *)device)->caps.runs_on_cpu ? cpu_group_size : group_size;
    case EPI_PARAMETER_RADIX: return radix;
    case EPI_PARAMETER_VECTOR_WIDTH: return vector_width;
    case EPI_PARAMETER_BANKED: return banked;
    case EPI_PARAMETER_LINES: return lines;
    case EPI_PARAMETER_FIRST_FACTOR: return first_factor;
    case EPI_PARAMETER_CHUNK_KIB: return chunk_kib;
    default: return NULL;
    }
}

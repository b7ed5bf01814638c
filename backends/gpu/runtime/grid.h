/* Launches any number of groups, whatever the device's limit on a grid's width. */
#ifndef EPICYCLE_GPU_RUNTIME_GRID_H
#define EPICYCLE_GPU_RUNTIME_GRID_H

#include "gpu/runtime/target.h"
#include "ir/ir.h"

/* The first words of such a kernel's parameters. */
enum { GPU_WORD_FIRST_GROUP, GPU_WORD_GRID_WIDTH, GPU_GRID_WORDS };

/* Launches whole rectangles of groups, until all are done. */
static inline epi_status gpu_launch_groups(const gpu_device *device, void *queue,
                                           const gpu_kernel *kernel, int64_t groups,
                                           const gpu_binding *buffers, uint32_t *words)
{
    const int64_t *most = device->caps.max_groups;
    for (int64_t done = 0; done < groups;) {
        int64_t width = min_i64(groups - done, most[0]);
        int64_t grid[3] = {width, min_i64((groups - done) / width, most[1]), 1};
        words[GPU_WORD_FIRST_GROUP] = (uint32_t)done;
        words[GPU_WORD_GRID_WIDTH] = (uint32_t)width;
        TRY(gpu_launch(device, queue, kernel, grid, buffers, words));
        done += grid[0] * grid[1];
    }
    return EPI_OK;
}

/* The group's number among them all, as an IR_U32. */
static inline ir_value gpu_group_number(ir_builder *builder)
{
    ir_value row =
        ir_mul(ir_group_id(builder, 1), ir_parameter(builder, IR_U32, GPU_WORD_GRID_WIDTH));
    return ir_add(ir_add(ir_group_id(builder, 0), row),
                  ir_parameter(builder, IR_U32, GPU_WORD_FIRST_GROUP));
}

#endif

/* What the two halves of a tile's planning share. */
#ifndef EPICYCLE_GPU_FFT_PLAN_TILE_H
#define EPICYCLE_GPU_FFT_PLAN_TILE_H

#include "gpu/fft/plan/schedule.h"

#define FFT_GPU_RADIX 16  /* its points and twiddles fill a thread's registers */
#define FFT_LANE_BYTES 32 /* of a processor's vector */
#define FFT_CACHE_BYTES (256 * 1024)

void fft_choose_radices(const gpu_caps *caps, fft_tile *tile);

static inline int fft_element_bytes(const fft_tile *tile)
{
    return 2 * fft_scalar_bytes(tile->arithmetic);
}

/* A processor's OpenCL offers a cache as local memory, and vectorises loops better than threads. */
static inline bool fft_works_in_lanes(const gpu_caps *caps, const fft_tile *tile)
{
    const epi_schedule *pinned = tile->pinned;
    return caps->runs_on_cpu && caps->dialect == GPU_OPENCL &&
           caps->shared_bytes >= FFT_CACHE_BYTES && pinned->group_size <= 1 &&
           pinned->vector_width != 2 && pinned->banked != EPI_ON;
}

/* A processor's Vulkan runs a subgroup in a vector's lanes. An access to memory is then a loop over
 * them for each of its scalars, whatever their size, and both arms of every branch are run. */
static inline bool fft_moves_lane_by_lane(const gpu_caps *caps)
{
    return caps->runs_on_cpu && caps->dialect == GPU_GLSL;
}

static inline int fft_lane_count(const fft_tile *tile)
{
    return FFT_LANE_BYTES / fft_scalar_bytes(tile->arithmetic);
}

#endif

/* The capabilities of an NVIDIA H100 SXM with 80 GB, as the CUDA module would find them. */
#ifndef EPICYCLE_H100_CAPS_H
#define EPICYCLE_H100_CAPS_H

#include "gpu/runtime/target.h"

#define H100_MEMORY_BYTES INT64_C(80000000000)

static inline gpu_caps h100_caps(void)
{
    return (gpu_caps){GPU_CUDA,
                      .has_f64 = true,
                      .has_f16 = true,
                      .has_i64 = true,
                      .has_8bit_storage = true,
                      .has_16bit_storage = true,
                      .has_addresses = true,
                      .compute_units = 132,
                      .subgroup_size = 32,
                      .max_group_size = 1024,
                      .max_buffers = GPU_MAX_BUFFERS,
                      .shared_bytes = INT64_C(227) * 1024,
                      .max_groups = {INT32_MAX, 65535, 65535},
                      .binding_bytes = H100_MEMORY_BYTES,
                      .max_buffer_bytes = H100_MEMORY_BYTES};
}

#endif

/* Completing the SPIR-V that glslang makes. */
#ifndef EPICYCLE_VULKAN_SPIRV_H
#define EPICYCLE_VULKAN_SPIRV_H

#include "vulkan/module.h"

/* From the SPIR-V specification. An instruction's first word is its length << 16 | its opcode. */
enum {
    SPIRV_HEADER_WORDS = 5,
    OP_EXT_INST = 12,
    OP_ENTRY_POINT = 15,
    OP_EXECUTION_MODE = 16,
    OP_CAPABILITY = 17,
    OP_TYPE_POINTER = 32,
    OP_VARIABLE = 59,
    OP_DECORATE = 71,
    OP_MEMBER_DECORATE = 72,
    STORAGE_BUFFER = 12,
    DECORATION_RESTRICT = 19,
    DECORATION_ALIASED = 20,
    DECORATION_NON_WRITABLE = 24,
    DECORATION_BINDING = 33,
    DECORATION_NO_CONTRACTION = 42,
    GLSL_FMA = 50, /* of GLSL.std.450, the one extended set that kernels use */
    MODE_DENORM_PRESERVE = 4459,
    MODE_SIGNED_ZERO_INF_NAN_PRESERVE = 4461,
    MODE_ROUNDING_MODE_RTE = 4462,
    CAPABILITY_DENORM_PRESERVE = 4464,
    CAPABILITY_SIGNED_ZERO_INF_NAN_PRESERVE = 4466,
    CAPABILITY_ROUNDING_MODE_RTE = 4467
};

/* Copies the module, with the floating-point modes that the device has, its aliasing, and each fma
 * kept in its place. */
epi_status vulkan_complete_spirv(const vulkan_adapter *adapter, const uint32_t *words, size_t count,
                                 gpu_binary *binary);

#endif

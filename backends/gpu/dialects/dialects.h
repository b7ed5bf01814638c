/* All that differs between CUDA C, OpenCL C and GLSL. */
#ifndef EPICYCLE_GPU_DIALECTS_DIALECTS_H
#define EPICYCLE_GPU_DIALECTS_DIALECTS_H

#include "gpu/runtime/target.h"
#include "ir/print.h"

#define GPU_DEEPEST_EXPRESSION 6

typedef struct gpu_language {
    ir_dialect dialect;
    /* Adds what stands between the helpers and the statements: the interface that gpu_source
     * describes, the shared arrays, and the opening of the kernel. */
    void (*print_opening)(ir_builder *builder, const ir_dialect *dialect, const gpu_source *source,
                          ir_text *text);
    /* Adds statements after the kernel's own, which end `text`. May be NULL. */
    void (*print_closing)(ir_text *text);
    /* Changes the dialect to suit a device and a kernel's interface. May be NULL. */
    void (*adapt)(ir_dialect *dialect, const gpu_caps *caps, const gpu_source *source);
    const char *first_line;
} gpu_language;

extern const gpu_language gpu_cuda_c, gpu_opencl_c, gpu_glsl;

void glsl_emulate_int64(ir_dialect *dialect);

/* Each shared array starts at a multiple of 16 bytes. */
static inline int shared_array_bytes(const ir_shared_array *array)
{
    return (int)round_up((int64_t)array->length * array->width * ir_type_bytes(array->type), 16);
}

static inline const char *shared_array_type(const ir_dialect *dialect, const ir_shared_array *array)
{
    return dialect->type[array->type][array->width / 2];
}

#endif

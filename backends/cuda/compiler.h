/* NVRTC, opened at run time. It needs no GPU. */
#ifndef EPICYCLE_CUDA_COMPILER_H
#define EPICYCLE_CUDA_COMPILER_H

#include <nvrtc.h>

#include "gpu/runtime/target.h"

#define NVRTC_FUNCTIONS(X)                                                                         \
    X(nvrtcVersion)                                                                                \
    X(nvrtcGetErrorString)                                                                         \
    X(nvrtcGetNumSupportedArchs)                                                                   \
    X(nvrtcGetSupportedArchs)                                                                      \
    X(nvrtcCreateProgram)                                                                          \
    X(nvrtcDestroyProgram)                                                                         \
    X(nvrtcCompileProgram)                                                                         \
    X(nvrtcGetProgramLogSize)                                                                      \
    X(nvrtcGetProgramLog)                                                                          \
    X(nvrtcGetCUBINSize)                                                                           \
    X(nvrtcGetCUBIN)                                                                               \
    X(nvrtcGetPTXSize)                                                                             \
    X(nvrtcGetPTX)

/* A member that points to the function of its name, and its look-up, which notes the name in
 * `missing` if it fails. The headers rename some functions by macros, and so both of these follow.
 */
#define FUNCTION_POINTER(name) __typeof__(name) *(name);
#define SYMBOL_NAME(name) #name
#define LOOK_UP(table, name)                                                                       \
    (table).name = (__typeof__(name) *)dlsym(library, SYMBOL_NAME(name));                          \
    if (!(table).name) missing = SYMBOL_NAME(name);

#define MAX_ARCHITECTURES 64

/* An architecture is 10 * major + minor of a compute capability. */
typedef struct cuda_compiler {
    NVRTC_FUNCTIONS(FUNCTION_POINTER)
    int major, minor;
    int architecture_count;
    int architectures[MAX_ARCHITECTURES]; /* rising */
} cuda_compiler;

/* A handle of dlopen for the NVRTC of this major version, or NULL. */
void *cuda_open_nvrtc(int major);

/* NVRTC opens its builtins by name, and so misses them unless their folder is on the loader's path
 * or they are loaded already. This loads those that lie beside it, if any do. */
void cuda_open_nvrtc_builtins(const cuda_compiler *compiler);

/* Takes its functions from a handle of dlopen, which must stay open. */
epi_status cuda_compiler_init(cuda_compiler *compiler, void *library);

/* The newest architecture that NVRTC knows, up to the device's own; else EPI_ERROR_NO_DEVICE. */
epi_status cuda_compiler_target(const cuda_compiler *compiler, int architecture, int *target);

/* Makes a cubin if NVRTC knows the architecture, and otherwise PTX, which the driver compiles.
 * Unless `report` is NULL, it gets ptxas's account of registers and spills, to be freed. */
epi_status cuda_compiler_run(const cuda_compiler *compiler, int architecture, const char *text,
                             gpu_binary *binary, char **report);

#endif

/* A libnvrtc that checks its options and passes the source on: libcuda builds it when loading. */
#include "image.h"

#include <cuda.h>
#include <nvrtc.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ARCHITECTURE_OPTION "--gpu-architecture="

struct _nvrtcProgram {
    char *source, *image;
    bool is_cubin;
};

static const int architectures[] = {75, 80, STANDIN_ARCHITECTURE};

nvrtcResult nvrtcVersion(int *major, int *minor)
{
    *major = CUDA_VERSION / 1000;
    *minor = CUDA_VERSION % 1000 / 10;
    return NVRTC_SUCCESS;
}

const char *nvrtcGetErrorString(nvrtcResult result)
{
    return result == NVRTC_ERROR_INVALID_OPTION ? "NVRTC_ERROR_INVALID_OPTION" : "an NVRTC error";
}

nvrtcResult nvrtcGetNumSupportedArchs(int *numArchs)
{
    *numArchs = sizeof architectures / sizeof architectures[0];
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int *supportedArchs)
{
    memcpy(supportedArchs, architectures, sizeof architectures);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram *prog, const char *src, const char *name,
                               int numHeaders, const char *const *headers,
                               const char *const *includeNames)
{
    (void)name;
    if (!prog || !src || numHeaders || headers || includeNames) return NVRTC_ERROR_INVALID_INPUT;
    *prog = calloc(1, sizeof **prog);
    if (!*prog) return NVRTC_ERROR_OUT_OF_MEMORY;
    (*prog)->source = strdup(src);
    if ((*prog)->source) return NVRTC_SUCCESS;
    nvrtcDestroyProgram(prog);
    return NVRTC_ERROR_OUT_OF_MEMORY;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *prog)
{
    if (!*prog) return NVRTC_ERROR_INVALID_PROGRAM;
    free((*prog)->source);
    free((*prog)->image);
    free(*prog);
    *prog = NULL;
    return NVRTC_SUCCESS;
}

/* Any other option might change what a kernel computes, unseen, so it is refused. */
nvrtcResult nvrtcCompileProgram(nvrtcProgram prog, int numOptions, const char *const *options)
{
    size_t prefix = strlen(ARCHITECTURE_OPTION);
    if (numOptions != 2 || strncmp(options[0], ARCHITECTURE_OPTION, prefix) != 0 ||
        strcmp(options[1], STANDIN_LANGUAGE) != 0)
        return NVRTC_ERROR_INVALID_OPTION;
    const char *target = options[0] + prefix;
    prog->is_cubin = strncmp(target, "sm_", 3) == 0;
    if (asprintf(&prog->image, STANDIN_IMAGE_PREFIX "%s\n%s", target, prog->source) >= 0)
        return NVRTC_SUCCESS;
    prog->image = NULL;
    return NVRTC_ERROR_OUT_OF_MEMORY;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram prog, size_t *logSizeRet)
{
    *logSizeRet = 1;
    return prog ? NVRTC_SUCCESS : NVRTC_ERROR_INVALID_PROGRAM;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram prog, char *log)
{
    *log = '\0';
    return prog ? NVRTC_SUCCESS : NVRTC_ERROR_INVALID_PROGRAM;
}

nvrtcResult nvrtcGetPTXSize(nvrtcProgram prog, size_t *ptxSizeRet)
{
    if (!prog->image) return NVRTC_ERROR_INVALID_PROGRAM;
    *ptxSizeRet = strlen(prog->image) + 1;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetPTX(nvrtcProgram prog, char *ptx)
{
    if (!prog->image) return NVRTC_ERROR_INVALID_PROGRAM;
    memcpy(ptx, prog->image, strlen(prog->image) + 1);
    return NVRTC_SUCCESS;
}

/* A virtual architecture has no cubin. */
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram prog, size_t *cubinSizeRet)
{
    *cubinSizeRet = 0;
    return prog->is_cubin ? nvrtcGetPTXSize(prog, cubinSizeRet) : NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram prog, char *cubin)
{
    return prog->is_cubin ? nvrtcGetPTX(prog, cubin) : NVRTC_SUCCESS;
}

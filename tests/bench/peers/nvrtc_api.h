/* NVRTC for the peers that bring kernels of their own. */
#ifndef EPICYCLE_BENCH_NVRTC_API_H
#define EPICYCLE_BENCH_NVRTC_API_H

#include "looked_up.h"

#include <nvrtc.h>

#define MAX_NVRTC_OPTIONS 24

/* clang-format off */
#define NVRTC_CALLS(X)                                                                             \
    X(nvrtcCreateProgram) X(nvrtcCompileProgram) X(nvrtcGetCUBINSize) X(nvrtcGetCUBIN)             \
    X(nvrtcGetProgramLogSize) X(nvrtcGetProgramLog) X(nvrtcDestroyProgram)
/* clang-format on */

static struct {
    NVRTC_CALLS(DECLARE)
} nvrtc;

/* The one that Epicycle has opened, which suits the driver. */
static inline bool find_nvrtc(void)
{
    static const char *const names[] = {"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2"};
    void *library = NULL;
    for (int i = 0; i < COUNT_OF(names) && !library; i++)
        library = dlopen(names[i], RTLD_NOW | RTLD_NOLOAD);
    bool found = library;
#define FIND_NVRTC(name) FIND_IN(nvrtc, name)
    NVRTC_CALLS(FIND_NVRTC)
    return found;
}

static inline const char *report_nvrtc_log(nvrtcProgram program)
{
    size_t bytes = 0;
    REQUIRE(nvrtc.nvrtcGetProgramLogSize(program, &bytes));
    char *log = calloc(bytes + 1, 1);
    if (log && nvrtc.nvrtcGetProgramLog(program, log) == NVRTC_SUCCESS)
        fprintf(stderr, "%.2000s\n", log);
    free(log);
    return "NVRTC refused its kernel";
}

static inline const char *fetch_cubin(nvrtcProgram program, char **cubin)
{
    size_t bytes = 0;
    REQUIRE(nvrtc.nvrtcGetCUBINSize(program, &bytes));
    if (!(*cubin = malloc(bytes))) return "out of memory";
    REQUIRE(nvrtc.nvrtcGetCUBIN(program, *cubin));
    return NULL;
}

/* `architecture` is such as 90, and `more` ends with NULL. The caller frees the cubin. */
static inline const char *compile_cuda(const char *text, int architecture, const char *const *more,
                                       char **cubin)
{
    char target[48];
    snprintf(target, sizeof target, "--gpu-architecture=sm_%d", architecture);
    const char *options[MAX_NVRTC_OPTIONS] = {target, "--std=c++17"};
    int count = 2;
    while (*more && count < MAX_NVRTC_OPTIONS) options[count++] = *more++;
    nvrtcProgram program = NULL;
    REQUIRE(nvrtc.nvrtcCreateProgram(&program, text, "chain.cu", 0, NULL, NULL));
    const char *problem = nvrtc.nvrtcCompileProgram(program, count, options) == NVRTC_SUCCESS
                              ? fetch_cubin(program, cubin)
                              : report_nvrtc_log(program);
    nvrtc.nvrtcDestroyProgram(&program);
    return problem;
}

#endif

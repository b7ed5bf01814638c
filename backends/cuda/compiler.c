/* Compiles CUDA C with NVRTC. */
#include "cuda/compiler.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#define NVRTC_CALL(function, ...) check(compiler, compiler->function(__VA_ARGS__), #function)

static epi_status check(const cuda_compiler *compiler, nvrtcResult result, const char *call)
{
    if (result == NVRTC_SUCCESS) return EPI_OK;
    return FAIL(result == NVRTC_ERROR_OUT_OF_MEMORY ? EPI_ERROR_MEMORY : EPI_ERROR_DRIVER,
                "%s failed with %s", call, compiler->nvrtcGetErrorString(result));
}

epi_status cuda_compiler_init(cuda_compiler *compiler, void *library)
{
    const char *missing = NULL;
#define LOOK_UP_NVRTC(name) LOOK_UP(*compiler, name)
    NVRTC_FUNCTIONS(LOOK_UP_NVRTC)
    if (missing)
        return FAIL(EPI_ERROR_NO_DEVICE, "libnvrtc lacks %s: install CUDA 11.2 or later", missing);

    TRY(NVRTC_CALL(nvrtcVersion, &compiler->major, &compiler->minor));
    cuda_open_nvrtc_builtins(compiler);
    TRY(NVRTC_CALL(nvrtcGetNumSupportedArchs, &compiler->architecture_count));
    if (compiler->architecture_count < 1 || compiler->architecture_count > MAX_ARCHITECTURES)
        return FAIL(EPI_ERROR_DRIVER, "NVRTC claims %d architectures",
                    compiler->architecture_count);
    return NVRTC_CALL(nvrtcGetSupportedArchs, compiler->architectures);
}

epi_status cuda_compiler_target(const cuda_compiler *compiler, int architecture, int *target)
{
    for (int i = compiler->architecture_count - 1; i >= 0; i--)
        if (compiler->architectures[i] <= architecture) {
            *target = compiler->architectures[i];
            return EPI_OK;
        }
    return FAIL(EPI_ERROR_NO_DEVICE,
                "the GPU is sm_%d, but NVRTC %d.%d builds for sm_%d and later: use an older NVRTC",
                architecture, compiler->major, compiler->minor, compiler->architectures[0]);
}

/* The caller frees the data, even after a failure. */
static epi_status fetch(const cuda_compiler *compiler, nvrtcProgram program,
                        nvrtcResult (*measure)(nvrtcProgram, size_t *),
                        nvrtcResult (*copy)(nvrtcProgram, char *), gpu_binary *output)
{
    TRY(check(compiler, measure(program, &output->bytes), "measuring NVRTC's output"));
    output->data = calloc(output->bytes + 1, 1);
    if (!output->data) return FAIL(EPI_ERROR_MEMORY, "out of host memory compiling a kernel");
    return check(compiler, copy(program, output->data), "reading NVRTC's output");
}

static epi_status compile(const cuda_compiler *compiler, nvrtcProgram program, int architecture,
                          bool verbose, gpu_binary *binary, gpu_binary *log)
{
    int target = 0;
    TRY(cuda_compiler_target(compiler, architecture, &target));
    bool is_native = target == architecture;
    char target_option[48];
    snprintf(target_option, sizeof target_option, "--gpu-architecture=%s_%d",
             is_native ? "sm" : "compute", target);
    /* NVRTC 11 defaults to a C++ without alignas. */
    const char *options[] = {target_option, "--std=c++17", "--ptxas-options=-v"};

    nvrtcResult result = compiler->nvrtcCompileProgram(program, verbose ? 3 : 2, options);
    TRY(fetch(compiler, program, compiler->nvrtcGetProgramLogSize, compiler->nvrtcGetProgramLog,
              log));
    if (result != NVRTC_SUCCESS)
        return FAIL(result == NVRTC_ERROR_OUT_OF_MEMORY ? EPI_ERROR_MEMORY : EPI_ERROR_DRIVER,
                    "NVRTC refused a kernel with %s: %s", compiler->nvrtcGetErrorString(result),
                    (const char *)log->data);
    if (is_native)
        return fetch(compiler, program, compiler->nvrtcGetCUBINSize, compiler->nvrtcGetCUBIN,
                     binary);
    return fetch(compiler, program, compiler->nvrtcGetPTXSize, compiler->nvrtcGetPTX, binary);
}

epi_status cuda_compiler_run(const cuda_compiler *compiler, int architecture, const char *text,
                             gpu_binary *binary, char **report)
{
    nvrtcProgram program = NULL;
    TRY(NVRTC_CALL(nvrtcCreateProgram, &program, text, "epi_kernel.cu", 0, NULL, NULL));
    gpu_binary log = {0};
    epi_status status = compile(compiler, program, architecture, report != NULL, binary, &log);
    compiler->nvrtcDestroyProgram(&program);
    if (report)
        *report = log.data;
    else
        free(log.data);
    return status;
}

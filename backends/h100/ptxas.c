/* Asks NVRTC, which needs no GPU, for a kernel's registers and spills on an H100. */
#include "h100/ptxas.h"

#define UNKNOWN "  registers and spills: unknown, because "

#ifdef HAS_NVRTC_HEADER
#include "cuda/compiler.h"

#include <stdlib.h>
#include <string.h>

enum { OLDEST_NVRTC = 11, NEWEST_NVRTC = 14 };

/* A multiprocessor of compute capability 9.0. Each of its quarters holds whole warps. */
enum {
    ARCHITECTURE = 90,
    WARP = 32,
    QUARTER_REGISTERS = 16384,
    REGISTER_GRAIN = 8,
    MOST_WARPS = 64,
    MOST_GROUPS = 32,
    SHARED_BYTES = 228 * 1024,
    RESERVED_SHARED_BYTES = 1024 /* for each group */
};

static int64_t resident_groups(const gpu_source *source, int64_t registers)
{
    int64_t warps = 4 * (QUARTER_REGISTERS / (WARP * round_up(registers, REGISTER_GRAIN)));
    int64_t groups = min_i64(warps, MOST_WARPS) / divide_up(source->group_size, WARP);
    return min_i64(min_i64(groups, MOST_GROUPS),
                   SHARED_BYTES / (source->shared_bytes + RESERVED_SHARED_BYTES));
}

/* The number before `words` in ptxas's report, or -1. */
static long reported(const char *report, const char *words)
{
    const char *digits = strstr(report, words);
    if (!digits) return -1;
    while (digits > report && digits[-1] != ' ') digits--;
    return strtol(digits, NULL, 10);
}

static void write_report(const gpu_source *source, const char *report, epi_text_writer *write,
                         void *user)
{
    long registers = reported(report, " registers"),
         spilled = reported(report, " bytes spill stores");
    if (registers < 1 || spilled < 0)
        write(user, UNKNOWN "this NVRTC does not report them for sm_90\n");
    else
        write_text(write, user,
                   "  ptxas: %ld registers a thread, %ld bytes spilled; resident groups: %d\n",
                   registers, spilled, (int)resident_groups(source, registers));
}

epi_status h100_explain_kernel(const gpu_source *source, epi_text_writer *write, void *user)
{
    void *library = NULL;
    for (int major = NEWEST_NVRTC; major >= OLDEST_NVRTC && !library; major--)
        library = cuda_open_nvrtc(major);
    if (!library) {
        write(user, UNKNOWN "libnvrtc.so is not on the library path\n");
        return EPI_OK;
    }
    cuda_compiler compiler;
    gpu_binary binary = {0};
    char *report = NULL;
    epi_status status = cuda_compiler_init(&compiler, library);
    if (status == EPI_OK)
        status = cuda_compiler_run(&compiler, ARCHITECTURE, source->text, &binary, &report);
    if (status == EPI_OK) write_report(source, report, write, user);
    free(report);
    free(binary.data);
    return status;
}

#else

epi_status h100_explain_kernel(const gpu_source *source, epi_text_writer *write, void *user)
{
    (void)source;
    write(user, UNKNOWN "Epicycle was built without the CUDA toolkit\n");
    return EPI_OK;
}

#endif

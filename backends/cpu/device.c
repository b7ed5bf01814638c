/* The cpu backend's one device: its instruction set and its threads. */
#include "cpu/device.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#ifdef CPU_DISPATCH
#include <cpuid.h>
#endif

#define UNNAMED "host processor"

static const char *const isa_names[] = {"baseline", "avx2", "avx512"};

const char *cpu_isa_name(cpu_isa isa)
{
    return isa_names[isa];
}

#ifdef CPU_DISPATCH
static cpu_isa best_isa(void)
{
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    bool has_f16c = __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_F16C);
    if (!has_f16c || !__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return CPU_BASELINE;
    if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512dq") ||
        !__builtin_cpu_supports("avx512bw") || !__builtin_cpu_supports("avx512vl"))
        return CPU_AVX2;
    return CPU_AVX512;
}

static void name_processor(char *name, size_t size)
{
    uint32_t brand[13] = {0};
    for (unsigned i = 0; i < 3; i++)
        __get_cpuid(0x80000002 + i, &brand[4 * i], &brand[4 * i + 1], &brand[4 * i + 2],
                    &brand[4 * i + 3]);
    const char *text = (const char *)brand + strspn((const char *)brand, " ");
    int length = (int)strlen(text);
    while (length > 0 && text[length - 1] == ' ') length--;
    snprintf(name, size, "%.*s", length ? length : (int)sizeof UNNAMED, length ? text : UNNAMED);
}
#else
static cpu_isa best_isa(void)
{
    return CPU_BASELINE;
}

static void name_processor(char *name, size_t size)
{
    snprintf(name, size, UNNAMED);
}
#endif

static cpu_isa capped_isa(const char *cap)
{
    cpu_isa best = best_isa();
    for (cpu_isa isa = CPU_BASELINE; cap && isa < best; isa++)
        if (strcasecmp(cap, isa_names[isa]) == 0) return isa;
    return best;
}

static int usable_cores(void)
{
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
    return (int)max_i64(1, sysconf(_SC_NPROCESSORS_ONLN));
}

epi_status cpu_device_count(int32_t *count)
{
    *count = 1;
    return EPI_OK;
}

epi_status cpu_device_info(int32_t index, epi_device_info *info)
{
    (void)index;
    info->kind = EPI_DEVICE_HOST;
    info->features = EPI_FEATURE_F64 | EPI_FEATURE_F32_SUBNORMALS | EPI_FEATURE_F64_SUBNORMALS;
    info->memory_bytes = (uint64_t)(max_i64(0, sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE));
    name_processor(info->name, sizeof info->name);
    snprintf(info->version, sizeof info->version, "%s", isa_names[best_isa()]);
    return EPI_OK;
}

epi_status cpu_device_open(int32_t index, const epi_context_options *options, void **device)
{
    (void)index;
    cpu_device *self = calloc(1, sizeof *self);
    if (!self) return FAIL(EPI_ERROR_MEMORY, "out of host memory for the cpu device");
    self->isa = capped_isa(options->cpu_isa);
    epi_status status =
        pool_create(options->threads > 0 ? options->threads : usable_cores(), &self->pool);
    if (status == EPI_OK)
        *device = self;
    else
        cpu_device_close(self);
    return status;
}

void cpu_device_close(void *device)
{
    cpu_device *self = device;
    pool_destroy(self->pool);
    free(self);
}

/* The cpu backend's one device: its instruction set and its threads. */
#ifndef EPICYCLE_CPU_DEVICE_H
#define EPICYCLE_CPU_DEVICE_H

#include "cpu/pool.h"

typedef enum cpu_isa { CPU_BASELINE, CPU_AVX2, CPU_AVX512 } cpu_isa;

/* Applies X to the name of each instruction set that was built, in the order of cpu_isa. */
#if defined(__x86_64__) && !defined(CPU_BASELINE_ONLY)
#define CPU_DISPATCH
#define FOR_EACH_ISA(X) X(baseline) X(avx2) X(avx512)
#else
#define FOR_EACH_ISA(X) X(baseline)
#endif

typedef struct cpu_device {
    cpu_isa isa;
    thread_pool *pool;
} cpu_device;

const char *cpu_isa_name(cpu_isa isa);

/* The driver's device slots. */
epi_status cpu_device_count(int32_t *count);
epi_status cpu_device_info(int32_t index, epi_device_info *info);
epi_status cpu_device_open(int32_t index, const epi_context_options *options, void **device);
void cpu_device_close(void *device);

#endif

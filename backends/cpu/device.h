/* The cpu backend's one device: its instruction set and its threads. */
#ifndef EPICYCLE_CPU_DEVICE_H
#define EPICYCLE_CPU_DEVICE_H

#include "cpu/pool.h"

typedef enum cpu_isa { CPU_BASELINE, CPU_AVX2, CPU_AVX512 } cpu_isa;

/* Applies X to the name of each instruction set that was built, in the order of cpu_isa. */
#if defined(__x86_64__) && !defined(CPU_BASELINE_ONLY)
#define CPU_DISPATCH
#define FOR_EACH_ISA_WITH(X, ...)                                                                  \
    X(baseline, __VA_ARGS__) X(avx2, __VA_ARGS__) X(avx512, __VA_ARGS__)
#else
#define FOR_EACH_ISA_WITH(X, ...) X(baseline, __VA_ARGS__)
#endif
#define APPLY_TO_ISA(isa, X) X(isa)
#define FOR_EACH_ISA(X) FOR_EACH_ISA_WITH(APPLY_TO_ISA, X)

/* Declares a struct of kernels for each instruction set and precision, and NAME_for(isa, type). */
#define DECLARE_PRECISIONS(isa, name) extern const struct name name##_f32_##isa, name##_f64_##isa;
#define LIST_PRECISIONS(isa, name) {&name##_f32_##isa, &name##_f64_##isa},
#define KERNELS_BY_PRECISION(name)                                                                 \
    FOR_EACH_ISA_WITH(DECLARE_PRECISIONS, name)                                                    \
    static inline const struct name *name##_for(cpu_isa isa, epi_type type)                        \
    {                                                                                              \
        static const struct name *const tables[][2] = {FOR_EACH_ISA_WITH(LIST_PRECISIONS, name)};  \
        return tables[isa][epi_type_scalar(type) == EPI_F64];                                      \
    }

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

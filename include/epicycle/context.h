/* Finding devices, and opening a context on one. */
#ifndef EPICYCLE_CONTEXT_H
#define EPICYCLE_CONTEXT_H

#include <epicycle/types.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum epi_device_kind {
    EPI_DEVICE_HOST = 0, /* the calling process's own processors */
    /* A GPU interface to something that is not a GPU: the CPU, as with PoCL and lavapipe, or an
     * OpenCL accelerator. Such a device is opened only when its backend is named. */
    EPI_DEVICE_SOFTWARE = 1,
    EPI_DEVICE_INTEGRATED_GPU = 2,
    EPI_DEVICE_DISCRETE_GPU = 3
} epi_device_kind;

/* Bits of epi_device_info.features. */
#define EPI_FEATURE_F64 1u /* double-precision arithmetic */
/* Half-precision arithmetic that keeps subnormals. Every device has half-precision storage. */
#define EPI_FEATURE_F16 2u
#define EPI_FEATURE_IMAGES 4u /* transforms can read and write the images of its API */
/* Arithmetic in this precision keeps subnormals. Other devices may take them for zero. */
#define EPI_FEATURE_F32_SUBNORMALS 8u
#define EPI_FEATURE_F64_SUBNORMALS 16u

typedef struct epi_device_info {
    uint32_t size;
    int32_t index; /* N in "backend:N" */
    epi_device_kind kind;
    uint32_t features;
    uint64_t memory_bytes;     /* 0 where unknown */
    uint64_t max_buffer_bytes; /* 0 where only memory limits a buffer */
    char backend[32];
    char name[128];
    char version[128]; /* of the vendor's driver; on cpu, the instruction set */
} epi_device_info;
#define EPI_DEVICE_INFO() ((epi_device_info){.size = sizeof(epi_device_info)})

typedef enum epi_switch { EPI_SWITCH_DEFAULT = 0, EPI_ON = 1, EPI_OFF = 2 } epi_switch;

typedef enum epi_log_level {
    EPI_LOG_DEFAULT = 0,
    EPI_LOG_OFF = 1,
    EPI_LOG_ERROR = 2,
    EPI_LOG_INFO = 3,
    EPI_LOG_DEBUG = 4
} epi_log_level;

/* A field left at zero takes the value of the environment variable named beside it. */
typedef struct epi_context_options {
    uint32_t size;
    int32_t threads; /* EPICYCLE_THREADS, else the usable cores. Small work uses one */

    /* EPICYCLE_BACKEND: "cuda", "opencl", "vulkan", "cpu" or "reference"; a device as "vulkan:1";
     * a preference list as "cuda,cpu". Any letter case. With neither: a real GPU, else cpu. */
    const char *backend;
    const char *driver_path; /* EPICYCLE_DRIVER_PATH: absolute folders, with ':' between */
    const char *cpu_isa; /* EPICYCLE_CPU_ISA: "baseline", "avx2" or "avx512", as an upper limit */
    epi_switch validate; /* EPICYCLE_VALIDATE: check every call against the reference */
    epi_log_level log;   /* EPICYCLE_LOG: "off", "error", "info" or "debug"; to stderr */

    /* Lower the GPU's limits to these values, to inspect or test the plans of a smaller GPU. They
     * cannot raise a limit. Backends that run on the host ignore them. */
    int64_t shared_bytes;  /* shared memory of a work-group */
    int64_t binding_bytes; /* the largest range of one buffer that a launch can address */
    int32_t grid_limit;    /* work-groups along one axis of a launch */
    int32_t subgroup_size; /* threads that run in lockstep: a warp or wavefront */

    /* EPICYCLE_CACHE_DIR: an absolute folder in which compiled kernels and wisdom are kept, or
     * "off". With neither: epicycle in XDG_CACHE_HOME, else in ~/.cache. */
    const char *cache_dir;

    /* EPI_FEATURE_ bits that the device must have. Devices that lack one are skipped. If that
     * leaves none, the call fails with EPI_ERROR_UNSUPPORTED. Listing devices ignores it. */
    uint64_t required_features;
} epi_context_options;
#define EPI_CONTEXT_OPTIONS(...)                                                                   \
    ((epi_context_options){.size = sizeof(epi_context_options), __VA_ARGS__})

/* Opens a device; `options` may be NULL. The caller destroys the context. Any number of threads
 * may use one context at once. */
EPI_API epi_status epi_context_create(const epi_context_options *options, epi_context **context);

/* Releases the caller's handle. The device stays open until the context's last object is gone. */
EPI_API void epi_context_destroy(epi_context *context);

/* Describes the context's device. Set info->size first. */
EPI_API epi_status epi_context_device(const epi_context *context, epi_device_info *info);

/* Calls `visit` for each device of the backends that options->backend names, or of all backends,
 * regardless of EPICYCLE_BACKEND; `options` may be NULL. `problem` is NULL for a usable device. A
 * backend that cannot start is visited once, with the reason in `problem` and only its name in
 * `info`. Both pointers are valid until `visit` returns. Thread-safe. */
typedef void epi_device_visitor(void *user, const epi_device_info *info, const char *problem);
EPI_API epi_status epi_list_devices(const epi_context_options *options, epi_device_visitor *visit,
                                    void *user);

#ifdef __cplusplus
}
#endif
#endif

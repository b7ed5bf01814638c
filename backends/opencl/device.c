/* Finds the OpenCL devices of every platform, and opens one, in a new context or the caller's. */
#include "gpu/runtime/vendor.h"
#include "opencl/module.h"

#include <CL/cl_ext.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#define MAX_PLATFORMS 16
#define MAX_DEVICES 64
#define VENDOR_NVIDIA 0x10de
#define VENDOR_AMD 0x1002
#define NVIDIA_RESERVED_LOCAL_BYTES 64 /* its compiler adds a few bytes to every kernel's */

#define QUERY(id, name, value) OPENCL_CALL(clGetDeviceInfo, id, name, sizeof(value), &(value), NULL)

/* Constant once a device is found. Some platforms are not safe to start from two threads. */
static struct {
    pthread_mutex_t lock;
    int count;
    cl_device_id ids[MAX_DEVICES];
} found = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* The caller frees the text. */
static epi_status query_text(cl_device_id id, cl_device_info name, char **text)
{
    size_t bytes = 0;
    TRY(OPENCL_CALL(clGetDeviceInfo, id, name, 0, NULL, &bytes));
    *text = calloc(bytes + 1, 1);
    if (!*text) return FAIL(EPI_ERROR_MEMORY, "out of host memory describing an OpenCL device");
    return OPENCL_CALL(clGetDeviceInfo, id, name, bytes, *text, NULL);
}

static epi_status copy_text(cl_device_id id, cl_device_info name, char *to, size_t size)
{
    char *text = NULL;
    epi_status status = query_text(id, name, &text);
    if (status == EPI_OK) snprintf(to, size, "%s", text);
    free(text);
    return status;
}

static epi_status query_features(cl_device_id id, uint32_t *features)
{
    char *extensions = NULL;
    epi_status status = query_text(id, CL_DEVICE_EXTENSIONS, &extensions);
    bool has_f64 = status == EPI_OK && strstr(extensions, "cl_khr_fp64");
    bool has_f16 = status == EPI_OK && strstr(extensions, "cl_khr_fp16");
    free(extensions);
    TRY(status);

    /* Doubles always have subnormals and round to nearest. Halves may do neither. */
    const cl_device_fp_config ieee = CL_FP_DENORM | CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN;
    cl_device_fp_config single = 0, half = 0;
    cl_bool has_images = CL_FALSE;
    TRY(QUERY(id, CL_DEVICE_IMAGE_SUPPORT, has_images));
    TRY(QUERY(id, CL_DEVICE_SINGLE_FP_CONFIG, single));
    if (has_f16) TRY(QUERY(id, CL_DEVICE_HALF_FP_CONFIG, half));
    *features = (has_f64 ? EPI_FEATURE_F64 | EPI_FEATURE_F64_SUBNORMALS : 0) |
                ((half & ieee) == ieee ? EPI_FEATURE_F16 : 0) |
                (single & CL_FP_DENORM ? EPI_FEATURE_F32_SUBNORMALS : 0) |
                (has_images ? EPI_FEATURE_IMAGES : 0);
    return EPI_OK;
}

static epi_status query_kind(cl_device_id id, epi_device_kind *kind)
{
    cl_device_type type = 0;
    cl_bool unified = CL_FALSE;
    TRY(QUERY(id, CL_DEVICE_TYPE, type));
    TRY(QUERY(id, CL_DEVICE_HOST_UNIFIED_MEMORY, unified));
    /* A simulator claims every type. */
    if (!(type & CL_DEVICE_TYPE_GPU) || type & CL_DEVICE_TYPE_CPU)
        *kind = EPI_DEVICE_SOFTWARE;
    else
        *kind = unified ? EPI_DEVICE_INTEGRATED_GPU : EPI_DEVICE_DISCRETE_GPU;
    return EPI_OK;
}

/* The full profile promises a compiler and 64-bit integers. Tables and parameters go to the device
 * in the host's byte order. */
static epi_status check_usable(cl_device_id id)
{
    char profile[32], version[32];
    cl_bool available = CL_FALSE, little_endian = CL_FALSE;
    TRY(copy_text(id, CL_DEVICE_PROFILE, profile, sizeof profile));
    TRY(copy_text(id, CL_DEVICE_VERSION, version, sizeof version));
    TRY(QUERY(id, CL_DEVICE_AVAILABLE, available));
    TRY(QUERY(id, CL_DEVICE_ENDIAN_LITTLE, little_endian));
    if (available && !little_endian == (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__) &&
        strcmp(profile, "FULL_PROFILE") == 0 && strcmp(version, "OpenCL 1.2") >= 0)
        return EPI_OK;
    return FAIL(EPI_ERROR_NO_DEVICE,
                "the device is not available, or lacks the full profile of OpenCL 1.2");
}

/* A broken platform or device is skipped, but running out of memory must not hide a working one. */
static epi_status only_memory(epi_status status)
{
    return status == EPI_ERROR_MEMORY ? status : EPI_OK;
}

/* Discrete GPUs come first and software devices last, so that device 0 is the best. */
static epi_status list_devices(void *unused)
{
    (void)unused;
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint platform_count = 0;
    epi_status status = OPENCL_CALL(clGetPlatformIDs, MAX_PLATFORMS, platforms, &platform_count);
    if (status != EPI_OK) platform_count = 0;
    TRY(only_memory(status));

    cl_device_id ids[MAX_DEVICES];
    cl_uint total = 0;
    for (int i = 0; i < min_i64(platform_count, MAX_PLATFORMS) && total < MAX_DEVICES; i++) {
        cl_uint count = 0;
        status = OPENCL_CALL(clGetDeviceIDs, platforms[i], CL_DEVICE_TYPE_ALL, MAX_DEVICES - total,
                             ids + total, &count);
        TRY(only_memory(status));
        if (status == EPI_OK) total = min_i64(total + count, MAX_DEVICES);
    }
    int count = 0;
    for (int wanted = EPI_DEVICE_DISCRETE_GPU; wanted >= EPI_DEVICE_SOFTWARE; wanted--)
        for (cl_uint i = 0; i < total; i++) {
            epi_device_kind kind;
            status = query_kind(ids[i], &kind);
            if (status == EPI_OK && (int)kind != wanted) continue;
            if (status == EPI_OK) status = check_usable(ids[i]);
            TRY(only_memory(status));
            if (status == EPI_OK) found.ids[count++] = ids[i];
        }
    found.count = count;
    if (count) return EPI_OK;
    if (platform_count == 0)
        return FAIL(EPI_ERROR_NO_DEVICE,
                    "no OpenCL platform is installed: install the GPU vendor's OpenCL driver");
    return FAIL(EPI_ERROR_NO_DEVICE,
                "none of the %u OpenCL platforms has an available device with the full "
                "profile of OpenCL 1.2 or later",
                platform_count);
}

/* A failure is tried afresh each time. */
static epi_status find_devices(void)
{
    pthread_mutex_lock(&found.lock);
    epi_status status = found.count ? EPI_OK : gpu_call_vendor(list_devices, NULL);
    pthread_mutex_unlock(&found.lock);
    return status;
}

epi_status opencl_device_count(int32_t *count)
{
    if (getauxval(AT_SECURE) && environ && *environ)
        return FAIL(EPI_ERROR_NO_DEVICE,
                    "OpenCL's loader and drivers load code that the environment names, so a "
                    "set-user-ID or otherwise privileged program must call clearenv() first");
    TRY(find_devices());
    *count = found.count;
    return EPI_OK;
}

static epi_status describe(cl_device_id id, epi_device_info *info)
{
    TRY(query_kind(id, &info->kind));
    TRY(query_features(id, &info->features));
    TRY(QUERY(id, CL_DEVICE_GLOBAL_MEM_SIZE, info->memory_bytes));
    TRY(QUERY(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE, info->max_buffer_bytes));
    info->max_buffer_bytes -= info->max_buffer_bytes % GPU_MEMORY_GRAIN; /* sizes are rounded up */
    TRY(copy_text(id, CL_DEVICE_NAME, info->name, sizeof info->name));
    return copy_text(id, CL_DRIVER_VERSION, info->version, sizeof info->version);
}

epi_status opencl_device_info(int32_t index, epi_device_info *info)
{
    TRY(find_devices());
    return describe(found.ids[index], info);
}

/* OpenCL 1.2 has no query for it, but AMD has an extension, and a CPU runs threads in lanes. */
static epi_status query_subgroup_size(cl_device_id id, cl_uint vendor, bool on_cpu, int *result)
{
    cl_uint size = 0;
    cl_device_info name =
        on_cpu ? CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT : CL_DEVICE_WAVEFRONT_WIDTH_AMD;
    epi_status status = on_cpu || vendor == VENDOR_AMD ? QUERY(id, name, size) : EPI_OK;
    *result = status == EPI_OK && size ? (int)size : 32;
    return only_memory(status);
}

static epi_status query_caps(opencl_device *device, const epi_device_info *info)
{
    cl_uint vendor = 0, units = 0;
    cl_ulong local_bytes = 0;
    cl_device_fp_config single = 0;
    cl_device_type type = 0;
    size_t group_size = 0, item_sizes[8] = {0};
    char maker[32];
    TRY(copy_text(device->id, CL_DEVICE_VENDOR, maker, sizeof maker));
    TRY(QUERY(device->id, CL_DEVICE_TYPE, type));
    TRY(QUERY(device->id, CL_DEVICE_VENDOR_ID, vendor));
    TRY(QUERY(device->id, CL_DEVICE_MAX_COMPUTE_UNITS, units));
    TRY(QUERY(device->id, CL_DEVICE_LOCAL_MEM_SIZE, local_bytes));
    TRY(QUERY(device->id, CL_DEVICE_SINGLE_FP_CONFIG, single));
    TRY(QUERY(device->id, CL_DEVICE_MAX_WORK_GROUP_SIZE, group_size));
    TRY(QUERY(device->id, CL_DEVICE_MAX_WORK_ITEM_SIZES, item_sizes));

    /* A simulator, which is of both types, is there to check the schedules of a GPU. */
    bool on_cpu = (type & CL_DEVICE_TYPE_CPU) && !(type & CL_DEVICE_TYPE_GPU);
    bool is_nvidia = vendor == VENDOR_NVIDIA;
    device->rounds_division = single & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    /* NVIDIA reports 256 for any kernel, yet fits the registers to reqd_work_group_size. */
    device->trust_group_size = !is_nvidia;
    device->runs_on_cpu = on_cpu;
    device->local_bytes = (int64_t)local_bytes;
    device->gpu.caps = (gpu_caps){
        .dialect = GPU_OPENCL,
        .has_f64 = info->features & EPI_FEATURE_F64,
        .has_f16 = info->features & EPI_FEATURE_F16,
        .has_i64 = true,
        .emulates_fma = !(single & CL_FP_FMA),
        .loses_negations = info->kind == EPI_DEVICE_SOFTWARE && strstr(maker, "Intel") == maker,
        .has_8bit_storage = true,
        .has_16bit_storage = true,
        .has_addresses = true,
        .runs_on_cpu = on_cpu,
        .compute_units = (int)units,
        .max_group_size = (int)min_i64((int64_t)group_size, (int64_t)item_sizes[0]),
        .max_buffers = GPU_MAX_BUFFERS,
        .shared_bytes = (int64_t)local_bytes - (is_nvidia ? NVIDIA_RESERVED_LOCAL_BYTES : 0),
        /* OpenCL states no limit. These keep the work-items of an axis within 32 bits, as AMD
         * needs, and the groups within CUDA's grid. */
        .max_groups = {UINT32_MAX / GPU_MAX_GROUP_SIZE, UINT16_MAX, UINT16_MAX},
        .binding_bytes = (int64_t)info->max_buffer_bytes,
        .max_buffer_bytes = (int64_t)info->max_buffer_bytes,
    };
    return query_subgroup_size(device->id, vendor, on_cpu, &device->gpu.caps.subgroup_size);
}

static epi_status create_context(void *argument)
{
    opencl_device *device = argument;
    cl_platform_id platform = NULL;
    TRY(OPENCL_CALL(clGetDeviceInfo, device->id, CL_DEVICE_PLATFORM, sizeof(cl_platform_id),
                    &platform, NULL));
    cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform, 0};
    cl_int code = CL_SUCCESS;
    device->context = clCreateContext(properties, 1, &device->id, NULL, NULL, &code);
    return opencl_check(code, "clCreateContext");
}

static epi_status retain_context(opencl_device *device, cl_context context)
{
    TRY(OPENCL_CALL(clRetainContext, context));
    device->context = context;
    return EPI_OK;
}

static epi_status start_device(opencl_device *device, cl_context context,
                               const epi_context_options *options)
{
    epi_device_info info = EPI_DEVICE_INFO();
    TRY(describe(device->id, &info));
    TRY(query_caps(device, &info));
    snprintf(device->gpu.identity, sizeof device->gpu.identity, "%s; %s", info.name, info.version);
    TRY(gpu_device_init(&device->gpu, options));
    TRY(context ? retain_context(device, context) : gpu_call_vendor(create_context, device));
    cl_int code = CL_SUCCESS;
    device->map_queue = clCreateCommandQueue(device->context, device->id, 0, &code);
    return opencl_check(code, "clCreateCommandQueue");
}

/* `context` is NULL for a new one. */
static epi_status open_in(cl_device_id id, cl_context context, const epi_context_options *options,
                          void **opened)
{
    opencl_device *device = calloc(1, sizeof *device);
    if (!device) return FAIL(EPI_ERROR_MEMORY, "out of host memory opening an OpenCL device");
    device->gpu.target = &opencl_target;
    device->id = id;
    pthread_mutex_init(&device->lock, NULL);

    epi_status status = start_device(device, context, options);
    if (status == EPI_OK)
        *opened = device;
    else
        opencl_device_close(device);
    return status;
}

epi_status opencl_device_open(int32_t index, const epi_context_options *options, void **opened)
{
    TRY(find_devices());
    return open_in(found.ids[index], NULL, options, opened);
}

/* Takes the context's first device in place of NULL. */
static epi_status find_in_context(cl_context context, cl_device_id *id)
{
    cl_device_id ids[MAX_DEVICES];
    size_t bytes = 0;
    TRY(OPENCL_CALL(clGetContextInfo, context, CL_CONTEXT_DEVICES, sizeof ids, ids, &bytes));
    for (size_t i = 0; i < bytes / sizeof(cl_device_id); i++) {
        if (!*id) *id = ids[i];
        if (*id == ids[i]) return EPI_OK;
    }
    return FAIL(EPI_ERROR_CONTEXT, "device is not one of the OpenCL context's");
}

epi_status opencl_device_adopt(const void *native, const epi_context_options *options,
                               epi_device_info *info, void **opened)
{
    cl_context context = ((void *const *)native)[0];
    cl_device_id id = ((void *const *)native)[1];
    TRY(find_in_context(context, &id));
    TRY(describe(id, info));
    TRY(check_usable(id));
    TRY(only_memory(find_devices()));
    for (int i = 0; i < found.count; i++)
        if (found.ids[i] == id) info->index = i;
    return open_in(id, context, options, opened);
}

void opencl_device_close(void *opened)
{
    opencl_device *device = opened;
    gpu_device_release(&device->gpu);
    if (device->map_queue) clReleaseCommandQueue(device->map_queue);
    if (device->context) clReleaseContext(device->context);
    pthread_mutex_destroy(&device->lock);
    free(device);
}

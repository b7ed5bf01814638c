/* Builds and launches OpenCL kernels. */
#include "opencl/module.h"

#include <inttypes.h>
#include <stdlib.h>

/* -w, because some compilers print their count of warnings to the program's standard error. */
#define BUILD_OPTIONS "-cl-std=CL1.2 -w"

/* PoCL compiles a kernel again for grids of this many threads or more, and that code serves all. */
#define LARGE_GRID 65536

typedef struct opencl_kernel {
    cl_program program;
    cl_kernel handle;
    /* Arguments are state of the kernel object, from clSetKernelArg until it is enqueued. */
    pthread_mutex_t lock;
    int group_size, buffer_count, parameter_count;
    uint32_t images; /* a bit for each buffer */
} opencl_kernel;

static epi_status report_build_log(const opencl_device *device, cl_program program)
{
    size_t bytes = 0;
    TRY(OPENCL_CALL(clGetProgramBuildInfo, program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL,
                    &bytes));
    char *log = calloc(bytes + 1, 1);
    if (log) clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, bytes, log, NULL);
    support_set_error("the OpenCL compiler refused a kernel: %s", log ? log : "no log");
    free(log);
    return EPI_ERROR_DRIVER;
}

static epi_status check_parameter_bytes(const opencl_device *device, const gpu_source *source)
{
    size_t most = 0;
    TRY(OPENCL_CALL(clGetDeviceInfo, device->id, CL_DEVICE_MAX_PARAMETER_SIZE, sizeof most, &most,
                    NULL));
    size_t bytes = source->buffer_count * (sizeof(cl_mem) + sizeof(cl_long)) +
                   source->parameter_count * sizeof(cl_uint);
    if (bytes <= most) return EPI_OK;
    return FAIL(EPI_ERROR_LIMIT, "a kernel has %zu bytes of arguments; the limit is %zu", bytes,
                most);
}

static epi_status build(const opencl_device *device, const gpu_source *source,
                        opencl_kernel *kernel)
{
    TRY(check_parameter_bytes(device, source));
    cl_int code = CL_SUCCESS;
    const char *text = source->text;
    kernel->program = clCreateProgramWithSource(device->context, 1, &text, NULL, &code);
    TRY(opencl_check(code, "clCreateProgramWithSource"));

    const char *options = device->rounds_division ? BUILD_OPTIONS
                              " -cl-fp32-correctly-rounded-divide-sqrt"
                                                  : BUILD_OPTIONS;
    code = clBuildProgram(kernel->program, 1, &device->id, options, NULL, NULL);
    if (code == CL_BUILD_PROGRAM_FAILURE) return report_build_log(device, kernel->program);
    TRY(opencl_check(code, "clBuildProgram"));
    kernel->handle = clCreateKernel(kernel->program, "epi_kernel", &code);
    TRY(opencl_check(code, "clCreateKernel"));

    size_t most = 0;
    TRY(OPENCL_CALL(clGetKernelWorkGroupInfo, kernel->handle, device->id, CL_KERNEL_WORK_GROUP_SIZE,
                    sizeof most, &most, NULL));
    if (device->trust_group_size && (size_t)source->group_size > most)
        return FAIL(EPI_ERROR_LIMIT,
                    "a kernel needs work-groups of %d threads; its registers allow %zu",
                    source->group_size, most);

    /* A compiler may add local memory of its own, and a launch would fail as a fault does. */
    cl_ulong local_bytes = 0;
    TRY(OPENCL_CALL(clGetKernelWorkGroupInfo, kernel->handle, device->id, CL_KERNEL_LOCAL_MEM_SIZE,
                    sizeof local_bytes, &local_bytes, NULL));
    if ((int64_t)local_bytes > device->local_bytes)
        return FAIL(EPI_ERROR_LIMIT,
                    "a kernel needs %" PRId64 " bytes of local memory, and the device has %" PRId64
                    "; lower options.shared_bytes",
                    (int64_t)local_bytes, device->local_bytes);
    return EPI_OK;
}

epi_status opencl_kernel_create(gpu_device *gpu, const gpu_source *source, const gpu_binary *binary,
                                void **created)
{
    (void)binary;
    opencl_kernel *kernel = calloc(1, sizeof *kernel);
    if (!kernel) return FAIL(EPI_ERROR_MEMORY, "out of host memory building a kernel");
    pthread_mutex_init(&kernel->lock, NULL);
    kernel->group_size = source->group_size;
    kernel->buffer_count = source->buffer_count;
    kernel->parameter_count = source->parameter_count;
    kernel->images = source->read_images | source->written_images;

    epi_status status = build((opencl_device *)gpu, source, kernel);
    if (status == EPI_OK)
        *created = kernel;
    else
        opencl_kernel_destroy(gpu, kernel);
    return status;
}

/* OpenCL keeps both objects until the launches already queued are done. */
void opencl_kernel_destroy(gpu_device *gpu, void *handle)
{
    (void)gpu;
    opencl_kernel *kernel = handle;
    if (kernel->handle) clReleaseKernel(kernel->handle);
    if (kernel->program) clReleaseProgram(kernel->program);
    pthread_mutex_destroy(&kernel->lock);
    free(kernel);
}

static epi_status set_arguments(const opencl_kernel *kernel, const gpu_binding *buffers,
                                const uint32_t *parameters)
{
    cl_uint argument = 0;
    for (int i = 0; i < kernel->buffer_count; i++) {
        const opencl_memory *memory = buffers[i].origin.memory;
        cl_long origin = buffers[i].origin.offset;
        TRY(OPENCL_CALL(clSetKernelArg, kernel->handle, argument++, sizeof(cl_mem),
                        &memory->buffer));
        TRY(OPENCL_CALL(clSetKernelArg, kernel->handle, argument++, sizeof origin, &origin));
    }
    return OPENCL_CALL(clSetKernelArg, kernel->handle, argument,
                       kernel->parameter_count * sizeof *parameters, parameters);
}

static cl_int enqueue(const void *queue, const opencl_kernel *kernel, const int64_t groups[3])
{
    size_t local[3] = {kernel->group_size, 1, 1};
    size_t global[3] = {groups[0] * local[0], groups[1], groups[2]};
    return clEnqueueNDRangeKernel(opencl_handle(queue), kernel->handle, 3, NULL, global, local, 0,
                                  NULL, NULL);
}

epi_status opencl_launch(void *queue, void *handle, const int64_t groups[3],
                         const gpu_binding *buffers, const uint32_t *parameters)
{
    opencl_kernel *kernel = handle;
    pthread_mutex_lock(&kernel->lock);
    epi_status status = set_arguments(kernel, buffers, parameters);
    if (status == EPI_OK)
        status = opencl_check(enqueue(queue, kernel, groups), "clEnqueueNDRangeKernel");
    pthread_mutex_unlock(&kernel->lock);
    return status;
}

/* Buffers may be NULL, but images may not, so a kernel that takes one is not tried. */
epi_status opencl_try_kernel(void *queue, void *handle)
{
    const opencl_kernel *kernel = handle;
    if (kernel->images) return EPI_OK;
    static const uint32_t parameters[GPU_MAX_PARAMETERS];
    opencl_memory none = {0};
    gpu_binding buffers[GPU_MAX_BUFFERS] = {0};
    for (int i = 0; i < kernel->buffer_count; i++) buffers[i].origin = (epi_ref){&none, INT64_MIN};
    TRY(set_arguments(kernel, buffers, parameters));

    bool on_cpu = ((const opencl_device *)((gpu_queue *)queue)->device)->runs_on_cpu;
    int64_t groups[3] = {on_cpu ? divide_up(LARGE_GRID, kernel->group_size) : 1, 1, 1};
    cl_int code = enqueue(queue, kernel, groups);
    /* Here that means too few registers or too little local memory for so large a group. */
    if (code == CL_OUT_OF_RESOURCES) code = CL_INVALID_WORK_GROUP_SIZE;
    return opencl_check(code, "clEnqueueNDRangeKernel");
}

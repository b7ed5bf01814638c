/* VkFFT as the peer of opencl. */
#define CL_TARGET_OPENCL_VERSION 120
#define VKFFT_BACKEND 3
#include "vkfft.h"

#define MAX_LISTED 16

typedef struct state {
    cl_mem buffers[2];
    uint64_t bytes[2];
    VkFFTApplication application;
    bool planned;
} state;

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;

static bool find_device(cl_platform_id platform, const char *wanted)
{
    cl_device_id devices[MAX_LISTED];
    cl_uint count = 0;
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MAX_LISTED, devices, &count) != CL_SUCCESS)
        return false;
    for (cl_uint i = 0; i < count && i < MAX_LISTED; i++) {
        char name[256];
        device = devices[i];
        if (clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL) == CL_SUCCESS &&
            strcmp(wanted, name) == 0)
            return true;
    }
    return false;
}

static const char *open_peer(const epi_device_info *ours, const char *folder, char *about)
{
    (void)folder;
    cl_platform_id platforms[MAX_LISTED];
    cl_uint count = 0;
    REQUIRE(clGetPlatformIDs(MAX_LISTED, platforms, &count));
    bool found = false;
    for (cl_uint i = 0; i < count && i < MAX_LISTED && !found; i++)
        found = find_device(platforms[i], ours->name);
    if (!found) return "OpenCL lists no device of that name";

    cl_int code = CL_SUCCESS;
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &code);
    if (code != CL_SUCCESS) return problem_of_code("clCreateContext", code);
    queue = clCreateCommandQueue(context, device, 0, &code);
    describe_vkfft(about);
    return problem_of_code("clCreateCommandQueue", code);
}

static void close_peer(void)
{
    if (queue) clReleaseCommandQueue(queue);
    if (context) clReleaseContext(context);
    queue = NULL;
    context = NULL;
}

static const char *allocate(fft_job *job)
{
    state *s = job->state;
    cl_int code = CL_SUCCESS;
    measure_buffers(job, s->bytes);
    for (int i = 0; i < 2 && code == CL_SUCCESS; i++)
        s->buffers[i] = clCreateBuffer(context, CL_MEM_READ_WRITE, s->bytes[i], NULL, &code);
    return problem_of_code("clCreateBuffer", code);
}

static bool has_f16(void)
{
    cl_uint width = 0;
    clGetDeviceInfo(device, CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF, sizeof width, &width, NULL);
    return width > 0;
}

static const char *plan(fft_job *job)
{
    state *s = job->state;
    if (job->shape.precision == EPI_F16 && !has_f16()) return "no f16";
    VkFFTConfiguration configuration = vkfft_configuration(&job->shape, s->bytes);
    configuration.device = &device;
    configuration.context = &context;
    configuration.inputBuffer = &s->buffers[VKFFT_INPUT];
    configuration.buffer = &s->buffers[VKFFT_MAIN];
    REQUIRE(initializeVkFFT(&s->application, configuration));
    s->planned = true;
    return NULL;
}

static const char *write_input(fft_job *job, int64_t offset, const void *input, int64_t bytes)
{
    const state *s = job->state;
    REQUIRE(clEnqueueWriteBuffer(queue, s->buffers[source_buffer(job)], CL_TRUE, (size_t)offset,
                                 (size_t)bytes, input, 0, NULL, NULL));
    return NULL;
}

static const char *run(void *argument, int64_t repeats)
{
    const fft_job *job = argument;
    state *s = job->state;
    VkFFTLaunchParams launch = {.commandQueue = &queue};
    for (int64_t i = 0; i < repeats; i++)
        REQUIRE(VkFFTAppend(&s->application, vkfft_direction(job), &launch));
    REQUIRE(clFinish(queue));
    return NULL;
}

static const char *read_output(fft_job *job, int64_t offset, void *output, int64_t bytes)
{
    const state *s = job->state;
    REQUIRE(clEnqueueReadBuffer(queue, s->buffers[result_buffer(job)], CL_TRUE, (size_t)offset,
                                (size_t)bytes, output, 0, NULL, NULL));
    return NULL;
}

static void release(fft_job *job)
{
    state *s = job->state;
    if (s->planned) deleteVkFFT(&s->application);
    for (int i = 0; i < 2; i++)
        if (s->buffers[i]) clReleaseMemObject(s->buffers[i]);
}

DEFINE_PEER("VkFFT");

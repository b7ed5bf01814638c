/* Transforms an OpenCL program's own buffer on one of its queues, between a write and a read on
 * another. Events order the three, and the host waits only at the end. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <epicycle/epicycle.h>
#include <epicycle/opencl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 256, CYCLES = 10 };

static void check(epi_status status)
{
    if (status == EPI_OK) return;
    fprintf(stderr, "%s\n", epi_last_error());
    exit(EXIT_FAILURE);
}

static void check_cl(cl_int code)
{
    if (code == CL_SUCCESS) return;
    fprintf(stderr, "OpenCL error %d\n", code);
    exit(EXIT_FAILURE);
}

int main(void)
{
    static float values[N][2];
    for (int j = 0; j < N; j++) {
        values[j][0] = (float)cos(2 * acos(-1) * CYCLES * j / N);
        values[j][1] = (float)sin(2 * acos(-1) * CYCLES * j / N);
    }
    cl_platform_id platform;
    cl_device_id device;
    cl_int code;
    check_cl(clGetPlatformIDs(1, &platform, NULL));
    check_cl(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    cl_context native = clCreateContext(NULL, 1, &device, NULL, NULL, &code);
    check_cl(code);
    cl_command_queue transfers = clCreateCommandQueue(native, device, 0, &code);
    check_cl(code);
    cl_command_queue kernels = clCreateCommandQueue(native, device, 0, &code);
    check_cl(code);
    cl_mem memory = clCreateBuffer(native, CL_MEM_READ_WRITE, sizeof values, NULL, &code);
    check_cl(code);

    epi_context *context;
    epi_queue *queue;
    epi_buffer *data;
    epi_plan *plan;
    check(epi_opencl_adopt_context(native, device, NULL, &context));
    check(epi_opencl_adopt_queue(context, kernels, &queue));
    check(epi_opencl_adopt_buffer(context, memory, &data));
    check(epi_plan_fft(
        context, &EPI_FFT(.rank = 1, .n = {N}, .batch = 1, .scaling = EPI_SCALE_FORWARD), &plan));

    cl_event written, transformed;
    epi_event *event;
    check_cl(clEnqueueWriteBuffer(transfers, memory, CL_FALSE, 0, sizeof values, values, 0, NULL,
                                  &written));
    check(epi_opencl_adopt_event(context, written, &event));
    check(epi_queue_wait(queue, event));
    check(epi_exec(plan, queue, EPI_FORWARD, data, data));
    check(epi_event_record(event, queue));
    check(epi_opencl_event_handle(event, &transformed));
    check_cl(clEnqueueReadBuffer(transfers, memory, CL_TRUE, 0, sizeof values, values, 1,
                                 &transformed, NULL));

    int wrong = 0;
    for (int k = 0; k < N; k++)
        wrong += !(hypotf(values[k][0] - (float)(k == CYCLES), values[k][1]) < 1e-6f);
    printf("bin %d: %.6f\n", CYCLES, values[CYCLES][0]);

    epi_event_destroy(event);
    epi_plan_destroy(plan);
    epi_buffer_destroy(data);
    epi_queue_destroy(queue);
    epi_context_destroy(context);
    check_cl(clReleaseEvent(written));
    check_cl(clReleaseMemObject(memory));
    check_cl(clReleaseCommandQueue(kernels));
    check_cl(clReleaseCommandQueue(transfers));
    check_cl(clReleaseContext(native));
    return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}

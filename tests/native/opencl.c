/* An OpenCL program and the library share a context, queues, buffers and events. */
#define CL_TARGET_OPENCL_VERSION 120
#include "shared.h"

#include <CL/cl.h>
#include <epicycle/opencl.h>
#include <stdalign.h>
#include <string.h>

#define CL_OK(call) ck_assert_int_eq(call, CL_SUCCESS)

/* The program's own context, on the device that the tests use. */
typedef struct program {
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
} program;

static program open_program(void)
{
    program made;
    cl_int code;
    EXPECT_OK(epi_opencl_context_handle(test_context(), &made.context, &made.device));
    made.context = clCreateContext(NULL, 1, &made.device, NULL, NULL, &code);
    CL_OK(code);
    made.queue = clCreateCommandQueue(made.context, made.device, 0, &code);
    CL_OK(code);
    return made;
}

static void close_program(program own)
{
    CL_OK(clReleaseCommandQueue(own.queue));
    CL_OK(clReleaseContext(own.context));
}

static cl_mem create_buffer(cl_context context, cl_mem_flags flags, void *host)
{
    cl_int code;
    cl_mem made = clCreateBuffer(context, flags, BYTES, host, &code);
    CL_OK(code);
    return made;
}

static cl_uint references_to(cl_mem buffer)
{
    cl_uint count = 0;
    CL_OK(clGetMemObjectInfo(buffer, CL_MEM_REFERENCE_COUNT, sizeof count, &count, NULL));
    return count;
}

TEST(a_run_on_the_programs_objects_waits_for_its_event)
{
    float values[2 * POINTS * ROWS];
    fill_tone(values, POINTS, ROWS, 3);
    program own = open_program();
    cl_mem source = create_buffer(own.context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, values);
    cl_mem target = create_buffer(own.context, CL_MEM_READ_WRITE, NULL);
    cl_event gate = clCreateUserEvent(own.context, NULL), finished;

    epi_context *context;
    epi_queue *queue;
    epi_buffer *in, *out;
    epi_event *opened, *done;
    EXPECT_OK(epi_opencl_adopt_context(own.context, NULL, NULL, &context));
    EXPECT_OK(epi_opencl_adopt_queue(context, own.queue, &queue));
    EXPECT_OK(epi_opencl_adopt_buffer(context, source, &in));
    EXPECT_OK(epi_opencl_adopt_buffer(context, target, &out));
    EXPECT_OK(epi_opencl_adopt_event(context, gate, &opened));
    EXPECT_OK(epi_event_create(context, &done));
    EXPECT_OK(epi_opencl_event_handle(done, &finished));
    ck_assert_ptr_null(finished);
    ck_assert_int_eq(epi_buffer_size(out), BYTES);
    epi_plan *plan = plan_rows(context);
    EXPECT_ERROR(epi_exec(plan, queue, EPI_FORWARD, out, in), EPI_ERROR_ARGUMENT, "read-only");

    int complete;
    EXPECT_OK(epi_queue_wait(queue, opened));
    EXPECT_OK(epi_exec(plan, queue, EPI_FORWARD, in, out));
    EXPECT_OK(epi_event_record(done, queue));
    EXPECT_OK(epi_event_poll(done, &complete));
    ck_assert(!complete);
    CL_OK(clSetUserEventStatus(gate, CL_COMPLETE));
    EXPECT_OK(epi_opencl_event_handle(done, &finished));
    CL_OK(clWaitForEvents(1, &finished));

    epi_event_destroy(opened);
    epi_event_destroy(done);
    epi_buffer_destroy(in);
    epi_buffer_destroy(out);
    epi_queue_destroy(queue);
    epi_plan_destroy(plan);
    epi_context_destroy(context);
    CL_OK(clEnqueueReadBuffer(own.queue, target, CL_TRUE, 0, BYTES, values, 0, NULL, NULL));
    expect_peak(values, POINTS, ROWS, 3);
    CL_OK(clReleaseEvent(gate));
    CL_OK(clReleaseMemObject(source));
    CL_OK(clReleaseMemObject(target));
    close_program(own);
}

TEST(adopting_takes_one_reference_and_gives_it_back)
{
    cl_context context;
    cl_device_id device;
    epi_buffer *buffer;
    cl_mem same;
    EXPECT_OK(epi_opencl_context_handle(test_context(), &context, &device));
    cl_mem native = create_buffer(context, CL_MEM_READ_WRITE, NULL);
    EXPECT_OK(epi_opencl_adopt_buffer(test_context(), native, &buffer));
    EXPECT_OK(epi_opencl_buffer_handle(buffer, &same));
    ck_assert_ptr_eq(same, native);
    ck_assert_uint_eq(references_to(native), 2);
    epi_buffer_destroy(buffer);
    ck_assert_uint_eq(references_to(native), 1);
    CL_OK(clReleaseMemObject(native));
}

TEST(the_program_works_on_the_librarys_queue_and_buffer)
{
    epi_queue *queue;
    epi_buffer *buffer, *pinned;
    cl_command_queue native_queue;
    cl_mem native_buffer;
    EXPECT_OK(epi_queue_create(test_context(), &queue));
    EXPECT_OK(epi_buffer_create(test_context(), EPI_MEMORY_DEVICE, 4, &buffer));
    EXPECT_OK(epi_buffer_create(test_context(), EPI_MEMORY_PINNED, 4, &pinned));
    EXPECT_ERROR(epi_opencl_buffer_handle(pinned, &native_buffer), EPI_ERROR_ARGUMENT, "no handle");
    EXPECT_OK(epi_opencl_queue_handle(queue, &native_queue));
    EXPECT_OK(epi_opencl_buffer_handle(buffer, &native_buffer));
    uint32_t pattern = 0x12345678, found = 0;
    CL_OK(clEnqueueFillBuffer(native_queue, native_buffer, &pattern, 4, 0, 4, 0, NULL, NULL));
    EXPECT_OK(epi_download(queue, &found, buffer, 0, 4));
    ck_assert_uint_eq(found, pattern);
    epi_buffer_destroy(buffer);
    epi_buffer_destroy(pinned);
    epi_queue_destroy(queue);
}

TEST(objects_that_would_give_wrong_results_are_refused)
{
    static alignas(128) char host[BYTES + 4];
    program own = open_program();
    epi_context *context;
    epi_queue *queue;
    epi_buffer *first, *second;
    EXPECT_OK(epi_opencl_adopt_context(own.context, own.device, NULL, &context));
    cl_mem plain = create_buffer(own.context, CL_MEM_READ_WRITE, NULL);
    cl_mem blind = create_buffer(own.context, CL_MEM_WRITE_ONLY, NULL);
    cl_mem askew = create_buffer(own.context, CL_MEM_USE_HOST_PTR, host + 4);
    EXPECT_ERROR(epi_opencl_adopt_queue(test_context(), own.queue, &queue), EPI_ERROR_CONTEXT,
                 "another OpenCL context");
    EXPECT_ERROR(epi_opencl_adopt_buffer(test_context(), plain, &first), EPI_ERROR_CONTEXT,
                 "another OpenCL context");
    EXPECT_ERROR(epi_opencl_adopt_buffer(reference_context(), plain, &first), EPI_ERROR_CONTEXT,
                 "need one on opencl");
    EXPECT_ERROR(epi_opencl_adopt_buffer(context, blind, &first), EPI_ERROR_ARGUMENT, "WRITE_ONLY");
    EXPECT_ERROR(epi_opencl_adopt_buffer(context, askew, &first), EPI_ERROR_ALIGNMENT, "16 bytes");
    EXPECT_ERROR(epi_opencl_adopt_image(context, plain, 0, 0, &first), EPI_ERROR_TYPE, "2-D image");
    cl_command_queue unordered =
        clCreateCommandQueue(own.context, own.device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    if (unordered) {
        EXPECT_ERROR(epi_opencl_adopt_queue(context, unordered, &queue), EPI_ERROR_UNSUPPORTED,
                     "out of order");
        CL_OK(clReleaseCommandQueue(unordered));
    }

    /* Adopted twice, it is still one memory. */
    EXPECT_OK(epi_opencl_adopt_buffer(context, plain, &first));
    EXPECT_OK(epi_opencl_adopt_buffer(context, plain, &second));
    EXPECT_ERROR(epi_copy(epi_context_queue(context), first, 0, second, 4, 8), EPI_ERROR_OVERLAP,
                 "4 bytes apart");
    epi_buffer_destroy(first);
    epi_buffer_destroy(second);
    epi_context_destroy(context);
    ck_assert(references_to(plain) == 1 && references_to(blind) == 1 && references_to(askew) == 1);
    clReleaseMemObject(plain);
    clReleaseMemObject(blind);
    clReleaseMemObject(askew);
    close_program(own);
}

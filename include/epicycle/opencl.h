/* Sharing an OpenCL context, queues, buffers, images and events with the rest of a program.
 * epicycle.h does not include this header, and this one needs none of OpenCL's: a cl_mem is a
 * struct _cl_mem *, and so on.
 *
 * Nothing is copied and nothing changes owner. The library retains what it adopts, and releases it
 * when the caller destroys the object made from it. A handle that it returns is not retained, and
 * is valid as long as the object that it came from. Every call is thread-safe. */
#ifndef EPICYCLE_OPENCL_H
#define EPICYCLE_OPENCL_H

#include <epicycle/buffer.h>
#include <epicycle/context.h>

#ifdef __cplusplus
extern "C" {
#endif

struct _cl_context;
struct _cl_device_id;
struct _cl_command_queue;
struct _cl_mem;
struct _cl_event;

/* Opens a context on one device of the OpenCL context `native`, or on its first device if `device`
 * is NULL. `options` may be NULL, and its backend is ignored. */
EPI_API epi_status epi_opencl_adopt_context(struct _cl_context *native,
                                            struct _cl_device_id *device,
                                            const epi_context_options *options,
                                            epi_context **context);

/* Makes a queue whose work goes to an in-order queue of that device, in order with the caller's
 * own. Every call on the new queue flushes `native`, and destroying it waits for `native`. */
EPI_API epi_status epi_opencl_adopt_queue(epi_context *context, struct _cl_command_queue *native,
                                          epi_queue **queue);

/* Makes a buffer of a whole buffer or sub-buffer. One that is CL_MEM_READ_ONLY can only be an
 * input. One that is CL_MEM_WRITE_ONLY is refused, because kernels read their outputs back. */
EPI_API epi_status epi_opencl_adopt_buffer(epi_context *context, struct _cl_mem *native,
                                           epi_buffer **buffer);

/* Makes a buffer of a 2-D image, from texel (x, y) on, for a transform whose layout says `image`.
 * An input has any format. An output is CL_R, CL_RG or CL_RGBA, of CL_HALF_FLOAT or CL_FLOAT. */
EPI_API epi_status epi_opencl_adopt_image(epi_context *context, struct _cl_mem *native, int32_t x,
                                          int32_t y, epi_buffer **image);

/* Makes an event that is complete when `native` is, and flushes the command queue of `native`. */
EPI_API epi_status epi_opencl_adopt_event(epi_context *context, struct _cl_event *native,
                                          epi_event **event);

/* The handles behind the library's objects. The context's blocking queue has none, nor has pinned
 * or wrapped memory. */
EPI_API epi_status epi_opencl_context_handle(const epi_context *context,
                                             struct _cl_context **native,
                                             struct _cl_device_id **device);
EPI_API epi_status epi_opencl_queue_handle(const epi_queue *queue,
                                           struct _cl_command_queue **native);
EPI_API epi_status epi_opencl_buffer_handle(const epi_buffer *buffer, struct _cl_mem **native);

/* The handle is valid until the event is next recorded. It is NULL for an event that is complete
 * because it was never recorded, or was recorded on the blocking queue. */
EPI_API epi_status epi_opencl_event_handle(const epi_event *event, struct _cl_event **native);

#ifdef __cplusplus
}
#endif
#endif

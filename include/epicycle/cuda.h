/* Sharing a CUDA context, streams and memory with the rest of a program. epicycle.h does not
 * include this header, and this one needs none of CUDA's: a CUstream or cudaStream_t is a
 * struct CUstream_st *, and a CUcontext is a struct CUctx_st *.
 *
 * Nothing is copied and nothing changes owner. The caller keeps each adopted handle alive until the
 * object made from it is destroyed. A handle that the library returns is valid as long as the
 * object that it came from. Every call is thread-safe, and leaves the thread's current context
 * unchanged. Stream 0 is the legacy default stream, regardless of the compiler's flags.
 *
 * Graphs. Work that has been prepared, or has run once, may be queued while its stream is being
 * captured. A call that would wait, or read or write a plain pointer, then fails, and the capture
 * stays valid. The queue holds the library's resources that the graph uses, so destroy it only
 * after the graph's last launch is done. Like cudaFree, destroying a plan, buffer or queue waits
 * for the whole context, which invalidates a capture on any stream that has not been adopted as a
 * queue. Destroying a wrapped buffer invalidates every capture. */
#ifndef EPICYCLE_CUDA_H
#define EPICYCLE_CUDA_H

#include <epicycle/context.h>
#include <epicycle/plan.h>

#ifdef __cplusplus
extern "C" {
#endif

struct CUctx_st;
struct CUstream_st;

/* Opens a context that works in the CUDA context `native`, or in the thread's current one if that
 * is NULL. `options` may be NULL, and its backend is ignored. Programs that use CUDA's runtime API
 * do not need this: the backend "cuda:N" already works in the runtime's context for device N. */
EPI_API epi_status epi_cuda_adopt_context(struct CUctx_st *native,
                                          const epi_context_options *options,
                                          epi_context **context);

/* Makes a queue whose work goes to a stream of the context, in order with the caller's own. The
 * caller destroys the queue, which waits for the stream. */
EPI_API epi_status epi_cuda_adopt_stream(epi_context *context, struct CUstream_st *stream,
                                         epi_queue **queue);

/* Makes a buffer of device, managed or mapped host memory, which the caller destroys. */
EPI_API epi_status epi_cuda_adopt_memory(epi_context *context, void *pointer, int64_t bytes,
                                         epi_buffer **buffer);

/* The handles behind the library's objects. The context's blocking queue has no stream. */
EPI_API epi_status epi_cuda_context_handle(const epi_context *context, struct CUctx_st **native);
EPI_API epi_status epi_cuda_queue_handle(const epi_queue *queue, struct CUstream_st **stream);
EPI_API epi_status epi_cuda_buffer_handle(const epi_buffer *buffer, void **pointer);

/* ---- Bare pointers. These calls cannot tell whether an array stays inside its allocation ---- */

/* A pseudo-buffer whose offsets are device addresses, so that any view can refer to a device
 * pointer. The context owns it. Returns NULL if the context's backend is not cuda. */
EPI_API epi_buffer *epi_cuda_address_space(epi_context *context);

/* A view of `count` elements at a device pointer. */
#define EPI_CUDA_ARRAY(context, type_, pointer, count)                                             \
    EPI_VIEW(.type = (type_), .buffer = epi_cuda_address_space(context),                           \
             .offset = (int64_t)(uintptr_t)(pointer), .rank = 1, .shape = {(count)})

/* Compiles what epi_cuda_exec needs, and gives the bytes of scratch that it takes. */
EPI_API epi_status epi_cuda_prepare(const epi_plan *plan, epi_direction direction,
                                    epi_placement placement, int64_t *scratch_bytes);

/* Queues a run on any stream of the context, with no queue or buffer. in == out is in place.
 * `scratch` is device memory at a multiple of 64 bytes that no other unfinished run uses, or NULL
 * if the run takes none. Once prepared, the call allocates nothing. A graph that captures it needs
 * the plan. A run in place whose two layouts differ fails here: use a queue for it. */
EPI_API epi_status epi_cuda_exec(const epi_plan *plan, struct CUstream_st *stream,
                                 epi_direction direction, const void *in, void *out, void *scratch);

#ifdef __cplusplus
}
#endif
#endif

/* Memory that a device works on, views into it, and transfers. */
#ifndef EPICYCLE_BUFFER_H
#define EPICYCLE_BUFFER_H

#include <epicycle/types.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum epi_memory {
    EPI_MEMORY_DEVICE = 0, /* the device's own memory, which is the fastest */
    EPI_MEMORY_PINNED = 1  /* host memory that the device can access asynchronously */
} epi_memory;

/* Allocates `bytes` bytes, at least 1, with undefined contents. The caller destroys the buffer.
 * Threads and queues can share a buffer, but the caller must order their writes. */
EPI_API epi_status epi_buffer_create(epi_context *context, epi_memory memory, int64_t bytes,
                                     epi_buffer **buffer);

/* Makes a buffer of the caller's memory, which must outlive it. It behaves as a pinned buffer,
 * except that calls on it block where the device cannot pin it. */
EPI_API epi_status epi_buffer_wrap(epi_context *context, void *host, int64_t bytes,
                                   epi_buffer **buffer);

/* Work that is already queued on the buffer still completes. The call may wait for it. */
EPI_API void epi_buffer_destroy(epi_buffer *buffer);

/* The host address of a pinned or wrapped buffer, valid until the buffer is destroyed. The host
 * can access any bytes that no unfinished work uses. */
EPI_API epi_status epi_buffer_host(const epi_buffer *buffer, void **host);

/* The buffer's size in bytes; 0 for NULL. */
EPI_API int64_t epi_buffer_size(const epi_buffer *buffer);

/* Transfers run in order with the queue's other work. As in memcpy(), the destination comes first,
 * whereas runs and operations take their output last. Offsets are in bytes, and `bytes` may be 0.
 * - epi_upload has read `host` when it returns, so that memory may be reused at once.
 * - epi_download returns when `host` holds the data.
 * - epi_copy does not wait. Pinned or wrapped memory on either side may be reused once an event
 *   recorded after the copy completes. Its two ranges must not overlap. */
EPI_API epi_status epi_upload(epi_queue *queue, epi_buffer *to, int64_t offset, const void *host,
                              int64_t bytes);
EPI_API epi_status epi_download(epi_queue *queue, void *host, const epi_buffer *from,
                                int64_t offset, int64_t bytes);
EPI_API epi_status epi_copy(epi_queue *queue, epi_buffer *to, int64_t to_offset,
                            const epi_buffer *from, int64_t from_offset, int64_t bytes);

/* An operand: an array in a buffer, an array at a plain pointer, or a constant. It owns nothing.
 * A call with a plain pointer among its operands returns when its work is done.
 *
 * An array's type, rank and shape have no default. The rank is 1 to EPI_MAX_RANK, so one value is
 * a vector of 1. A plan's runs need only `buffer` or `host`, and `offset`: it knows the rest. If
 * such a view has a shape, it must either be packed and cover the rows that are run, or have the
 * plan's own layout. */
typedef struct epi_view {
    uint32_t size;
    epi_type type;
    epi_buffer *buffer;
    const void *host; /* instead of `buffer`. Despite the const, an output is written here */
    int64_t offset;   /* in bytes, from `buffer` or `host` to the element at index 0 */
    int32_t rank;
    int32_t is_constant;          /* non-zero: the operand is `constant`, at every index */
    int64_t shape[EPI_MAX_RANK];  /* row-major */
    int64_t stride[EPI_MAX_RANK]; /* in elements, of either sign. All zero: packed */
    double constant[2];           /* real and imaginary parts, captured when a call is queued */
    int64_t repeats;              /* non-zero: strides that are all zero repeat one element */
} epi_view;

/* Each gives a pointer to a view that is valid until the end of the enclosing block. */
#define EPI_VIEW(...) (&(epi_view){.size = sizeof(epi_view), __VA_ARGS__})
/* `count` elements of a buffer, from element `first`. */
#define EPI_RANGE(type_, buffer_, first, count)                                                    \
    EPI_VIEW(.type = (type_), .buffer = (buffer_),                                                 \
             .offset = (int64_t)(first)*epi_type_size(type_), .rank = 1, .shape = {(count)})
/* `count` elements at a plain pointer. */
#define EPI_ARRAY(type_, pointer, count)                                                           \
    EPI_VIEW(.type = (type_), .host = (pointer), .rank = 1, .shape = {(count)})
/* A real constant, or a complex one as two parts. */
#define EPI_CONSTANT(...) EPI_VIEW(.is_constant = 1, .constant = {__VA_ARGS__})

#ifdef __cplusplus
}
#endif
#endif

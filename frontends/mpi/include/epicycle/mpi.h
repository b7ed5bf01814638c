/* Transforms of 2-D and 3-D arrays that are spread over the ranks of an MPI communicator. They are
 * in libepicycle-mpi, for which `pkg-config epicycle-mpi` gives the flags.
 *
 * Every rank makes a collective call, and makes them all in the same order. Such a call succeeds on
 * all of them, or fails on all with one status and one epi_last_error(), which starts "rank N: " if
 * only some ranks failed. Only a rank that cannot reach the others fails alone: one whose
 * communicator or plan is null, or whose MPI reports a failure (EPI_ERROR_DRIVER).
 *
 * The functions call MPI from the calling thread, so MPI's level of thread support says which
 * threads may use them. The backends' own threads never call it. */
#ifndef EPICYCLE_MPI_H
#define EPICYCLE_MPI_H

#include <epicycle/context.h>
#include <epicycle/fft.h>
#include <mpi.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Collective. As epi_context_create(), but the ranks on one machine divide its resources. The
 * backend's best kind of device is assigned to them round-robin, and each rank's default number of
 * threads is its share of the cores that it may run on. The caller destroys the context with
 * epi_context_destroy(). */
EPI_API epi_status epi_mpi_context_create(MPI_Comm comm, const epi_context_options *options,
                                          epi_context **context);

/* Collective. Spreads any rank's failure to all ranks. It returns the `status` of the lowest rank
 * where that is not EPI_OK, with that rank's epi_last_error(). */
EPI_API epi_status epi_mpi_agree(MPI_Comm comm, epi_status status);

/* The part of an array that a rank holds: `extent` indices from `first` along each axis. Its values
 * lie packed and row-major in that rank's memory. With an extent of 0 the rank holds nothing. A 2-D
 * array's third extent is ignored where it is read, and 1 where it is written. */
typedef struct epi_mpi_box {
    int64_t first[3];
    int64_t extent[3];
} epi_mpi_box;

/* The calling rank's box in an array of lengths `n`, divided as evenly as possible. Slabs are cut
 * across `axis` alone. Pencils keep `axis` whole, and cut the others on the squarest grid of those
 * that leave the fewest ranks empty. Neither call communicates. */
EPI_API epi_status epi_mpi_slab(MPI_Comm comm, int dimensions, const int64_t *n, int axis,
                                epi_mpi_box *box);
EPI_API epi_status epi_mpi_pencil(MPI_Comm comm, int dimensions, const int64_t *n, int axis,
                                  epi_mpi_box *box);

/* Fields mean what those of epi_fft_desc do, and all but the boxes are the same on every rank. */
typedef struct epi_mpi_fft_desc {
    uint32_t size;
    epi_kind kind;      /* EPI_C2C, EPI_R2C or EPI_C2R */
    epi_type precision; /* EPI_F32 (the default) or EPI_F64 */
    int32_t rank;       /* the array's dimensions: 2 or 3 */
    int64_t n[3];       /* of the whole array; of its real side, for a real transform */
    epi_scaling scaling;
    int32_t axis_count; /* default: all axes, in order */
    int32_t axes[3];
    /* Non-zero: the result stays on the ranks that computed its last axis, which saves an exchange.
     * Leave `out` zero, and ask epi_mpi_plan_describe() for it. Its axes keep their order. */
    int32_t transposed;
    double factor;
    /* This rank's boxes. Those of all ranks hold each element of that side just once. The complex
     * side of a real transform has n/2+1 values along the last axis transformed. */
    epi_mpi_box in, out;
} epi_mpi_fft_desc;
#define EPI_MPI_FFT(...) ((epi_mpi_fft_desc){.size = sizeof(epi_mpi_fft_desc), __VA_ARGS__})

typedef struct epi_mpi_plan epi_mpi_plan;

/* Collective. Each rank's context may be on any backend. The plan works on a duplicate of `comm`,
 * so its messages never mix with the caller's. The caller destroys it. */
EPI_API epi_status epi_mpi_plan_fft(epi_context *context, MPI_Comm comm,
                                    const epi_mpi_fft_desc *desc, epi_mpi_plan **plan);

typedef struct epi_mpi_plan_info {
    uint32_t size;
    int32_t exchanges;  /* in a run */
    epi_mpi_box out;    /* this rank's */
    int64_t sent_bytes; /* by this rank to others, in a run */
    int64_t work_bytes; /* that this rank's plan allocated: between steps, and for messages */
} epi_mpi_plan_info;
#define EPI_MPI_PLAN_INFO() ((epi_mpi_plan_info){.size = sizeof(epi_mpi_plan_info)})

/* Set info->size first. It does not communicate, and any thread may call it. */
EPI_API epi_status epi_mpi_plan_describe(const epi_mpi_plan *plan, epi_mpi_plan_info *info);

/* Collective. Transforms `in`, which holds the plan's input box, into `out`, and returns when that
 * is done. in == out is in place, in memory that is large enough for either box; otherwise `in` is
 * never changed. Either may be NULL if its box is empty. A plan owns its work memory, so it takes
 * one run at a time. */
EPI_API epi_status epi_mpi_exec_host(epi_mpi_plan *plan, epi_direction direction, const void *in,
                                     void *out);

/* The same for data at the start of each buffer, after the queue's earlier work. Some ranks may
 * call one form while others call the other. */
EPI_API epi_status epi_mpi_exec(epi_mpi_plan *plan, epi_queue *queue, epi_direction direction,
                                const epi_buffer *in, epi_buffer *out);

/* Collective, unless MPI has been finalised. */
EPI_API void epi_mpi_plan_destroy(epi_mpi_plan *plan);

#ifdef __cplusplus
}
#endif
#endif

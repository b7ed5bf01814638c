/* One distributed transform, compared with reference's transform of the whole array. */
#ifndef EPICYCLE_TESTS_MPI_DISTRIBUTED_CASE_H
#define EPICYCLE_TESTS_MPI_DISTRIBUTED_CASE_H

#include "runner.h"

typedef enum memory_kind { IN_POINTERS, IN_DEVICE_BUFFERS, IN_PINNED_BUFFERS } memory_kind;

typedef struct distributed_case {
    epi_mpi_fft_desc desc;
    bool inverse; /* of a C2C */
    bool in_place;
    memory_kind memory;
} distributed_case;

/* The shape of the input or the output. */
void side_shape(const epi_mpi_fft_desc *desc, bool is_output, int64_t shape[3]);

/* Sets both boxes by epi_mpi_slab or epi_mpi_pencil; the input's alone, if it is transposed. */
typedef epi_status box_helper(MPI_Comm comm, int dimensions, const int64_t *n, int axis,
                              epi_mpi_box *box);
void set_boxes(epi_mpi_fft_desc *desc, box_helper *helper, int in_axis, int out_axis);

/* Collective. Checks the result, that nothing else was written, and that the plan's description is
 * what MPI was asked to do, and returns that. */
epi_mpi_plan_info check_case(epi_context *context, MPI_Comm comm, const distributed_case *test);

#endif

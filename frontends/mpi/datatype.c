/* MPI datatypes for parts of boxes, of any size. */
#include "datatype.h"

#include <limits.h>

int largest_count = INT_MAX;

static void release(MPI_Datatype type)
{
    if (type != MPI_DATATYPE_NULL && type != MPI_FLOAT && type != MPI_DOUBLE) MPI_Type_free(&type);
}

/* `count` items, `stride` bytes apart: past the limit, so many full blocks and then the rest. */
static epi_status repeat(MPI_Datatype item, int64_t count, int64_t stride, MPI_Datatype *made)
{
    if (count <= largest_count)
        return CALL_MPI(MPI_Type_create_hvector, (int)count, 1, stride, item, made);

    const int64_t blocks = count / largest_count, rest = count % largest_count;
    const MPI_Aint start[] = {0, (count - rest) * stride};
    MPI_Datatype block = MPI_DATATYPE_NULL, piece[] = {MPI_DATATYPE_NULL, MPI_DATATYPE_NULL};
    epi_status status = repeat(item, largest_count, stride, &block);
    if (status == EPI_OK) status = repeat(block, blocks, largest_count * stride, &piece[0]);
    if (status == EPI_OK && rest) status = repeat(item, rest, stride, &piece[1]);
    if (status == EPI_OK)
        status = CALL_MPI(MPI_Type_create_struct, rest ? 2 : 1, (int[]){1, 1}, start, piece, made);
    release(block);
    release(piece[0]);
    release(piece[1]);
    return status;
}

static epi_status replace_with_repeats(MPI_Datatype *type, int64_t count, int64_t stride)
{
    MPI_Datatype item = *type;
    *type = MPI_DATATYPE_NULL;
    const epi_status status = repeat(item, count, stride, type);
    release(item);
    return status;
}

epi_status part_datatype(epi_type type, const epi_mpi_box *part, const epi_mpi_box *whole,
                         int64_t offset, MPI_Datatype *made)
{
    const int64_t size = epi_type_size(type), scalar_size = epi_type_size(epi_type_scalar(type));
    const int parts = epi_type_is_complex(type) ? 2 : 1;
    int64_t stride[AXES];
    box_strides(whole, stride);

    /* The last axes make one run, as far out as the first that the part does not span. */
    int axis = AXES - 1;
    while (axis > 0 && part->extent[axis] == whole->extent[axis]) axis--;
    MPI_Datatype values = epi_type_scalar(type) == EPI_F32 ? MPI_FLOAT : MPI_DOUBLE;
    TRY(replace_with_repeats(&values, part->extent[axis] * stride[axis] * parts, scalar_size));
    while (axis-- > 0) TRY(replace_with_repeats(&values, part->extent[axis], stride[axis] * size));

    const MPI_Aint start = offset + box_offset(part, whole) * size;
    const epi_status status = CALL_MPI(MPI_Type_create_struct, 1, &(int){1}, &start, &values, made);
    release(values);
    return status == EPI_OK ? CALL_MPI(MPI_Type_commit, made) : status;
}

/* MPI datatypes for runs of values, of any length. */
#include "datatype.h"

#include <limits.h>

int largest_count = INT_MAX;

/* `count` items of `size` bytes, from byte `start`. Past the limit they are so many full blocks,
 * which may themselves be too many, and then the rest. */
static epi_status repeat(MPI_Datatype item, int64_t size, int64_t start, int64_t count,
                         MPI_Datatype *made)
{
    if (count <= largest_count)
        return CALL_MPI(MPI_Type_create_struct, 1, &(int){(int)count}, &(MPI_Aint){start}, &item,
                        made);

    const int64_t rest = count % largest_count;
    const int lengths[] = {1, (int)rest};
    const MPI_Aint starts[] = {start, start + (count - rest) * size};
    MPI_Datatype block, pieces[] = {MPI_DATATYPE_NULL, item};
    TRY(repeat(item, size, 0, largest_count, &block));
    epi_status status = repeat(block, largest_count * size, 0, count / largest_count, &pieces[0]);
    MPI_Type_free(&block);
    TRY(status);
    status = CALL_MPI(MPI_Type_create_struct, rest ? 2 : 1, lengths, starts, pieces, made);
    MPI_Type_free(&pieces[0]);
    return status;
}

epi_status run_datatype(epi_type type, int64_t first, int64_t count, MPI_Datatype *made)
{
    const epi_type scalar = epi_type_scalar(type);
    TRY(repeat(scalar == EPI_F32 ? MPI_FLOAT : MPI_DOUBLE, epi_type_size(scalar),
               first * epi_type_size(type), count * (type == scalar ? 1 : 2), made));
    return CALL_MPI(MPI_Type_commit, made);
}

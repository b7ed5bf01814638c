/* Validation mode: host copies of a job's operands, and reading values from them. */
#ifndef EPICYCLE_CORE_VALIDATE_SNAPSHOT_H
#define EPICYCLE_CORE_VALIDATE_SNAPSHOT_H

#include "run/job.h"

typedef struct snapshot {
    epi_ref operand[EPI_MAX_SLOTS];
} snapshot;

/* Copies the job's operands, or just those that it writes, as they are at the queue's present end.
 * The snapshot starts zeroed, and is freed even after a failure. */
epi_status snapshot_take(const epi_context *context, void *queue, const job *work,
                         bool only_written, snapshot *copies);
void snapshot_free(snapshot *copies);

/* Part 0 (real) or 1 (imaginary) of an element in host memory. */
long double read_part(epi_type type, const char *element, int part);

/* Half the distance from 1 to the next number of a floating-point type, and its least normal one.
 */
double unit_roundoff(epi_type type);
double least_normal(epi_type type);

/* Writes a row-major position as its indices, such as "[3, 17]". */
#define INDEX_TEXT_BYTES 200
void format_index(const region *area, int64_t position, char text[INDEX_TEXT_BYTES]);

#endif

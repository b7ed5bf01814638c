/* The steps of a stage other than its transforms, evaluated tile by tile in cache.
 *
 * A stage's segments are numbered from 0, and a segment's elements row-major over its shape. The
 * last segment is cut into units of equal length, which are shared among the workers. */
#ifndef EPICYCLE_CPU_OPS_PROGRAM_H
#define EPICYCLE_CPU_OPS_PROGRAM_H

#include "cpu/device.h"
#include "cpu/lookahead.h"

typedef struct program program;
typedef struct program_worker program_worker;

bool has_transform(const epi_problem *problem);

/* A unit has `unit_length` elements of the last segment: what one transform gives, say. The
 * program lives in `owner`, and the device and the problem outlive it. */
epi_status program_create(arena *owner, const cpu_device *device, const epi_problem *problem,
                          int64_t unit_length, program **created);

/* About how long one thread takes over all the planned rows, for pool_workers(). */
double program_nanoseconds(const program *code);

/* What program_execute() needs for up to `workers` workers: a multiple of 64. */
int64_t program_scratch_bytes(const program *code, int workers);

/* Does units [begin, end) in rising order, by calls of program_run(). `index` is the pool's. */
typedef void program_task(void *user, program_worker *worker, int64_t begin, int64_t end,
                          int index);

/* Runs `task` over the units of the launch's rows, then stores the reductions. Their order does
 * not depend on `workers`. `scratch` is aligned to 64 bytes. */
void program_execute(const program *code, const epi_launch *launch, void *scratch, int workers,
                     program_task *task, void *user);

/* Evaluates `count` elements of a segment from element `first`, across any number of lines. `in`
 * holds them as the transform before it gave them, and `out` has room for the operand of the one
 * after: both packed and interleaved, the same or apart, and NULL where there is no such
 * transform. Returns where that operand is: at `out`, or, where the segment has nothing to
 * compute, perhaps at `in` or in the caller's own memory. */
const void *program_run(program_worker *worker, int segment_index, int64_t first, int64_t count,
                        const void *in, void *out);

/* Where the last segment only stores what the transform gives, and stores these elements packed:
 * their place, which the transform may then write in place of running the segment. Else NULL. */
void *program_target(const program_worker *worker, int segment_index, int64_t first, int64_t count);

/* Whether a segment between transforms only multiplies by an array of its own type, whose lines
 * are packed and whole. program_factors() then finds the line that starts at element `first`. */
bool program_only_multiplies(const program *code, int segment_index);
const char *program_factors(const program_worker *worker, int segment_index, int64_t first);

/* Adds the memory that program_run() will load or store for these elements, where it is dense. */
void program_look_ahead(const program_worker *worker, int segment_index, int64_t first,
                        int64_t count, lookahead *ahead);

/* A whole plan for a stage with no transform. Its scratch is the launch's. */
typedef struct program_plan {
    program *code;
    int workers;
} program_plan;

epi_status program_plan_init(program_plan *plan, arena *owner, const cpu_device *device,
                             const epi_problem *problem, int64_t *scratch_bytes);
void program_plan_exec(const program_plan *plan, const epi_launch *launch);

#endif

/* What solves a problem. All plans of the same problem share one solver, and so its tables. */
#ifndef EPICYCLE_FFTW_SOLVER_H
#define EPICYCLE_FFTW_SOLVER_H

#include "problem.h"

#define MAX_WORK_ARRAYS 64

typedef struct solver {
    problem problem;
    epi_context *context;
    bool in_place;
    int users; /* guarded by the lock on the list of solvers */

    /* One of these, or neither for a problem with no data. */
    epi_plan *whole; /* where one Epicycle plan does it all */
    struct passes *passes;

    /* Work arrays that no execution is using. Threads may execute one plan at once. */
    _Atomic(real *) work[MAX_WORK_ARRAYS];
} solver;

struct X(plan_s) {
    _Atomic int copies; /* handles to it from copy_plan, besides the first */
    arrays arrays;
    solver *solver;
};

/* ---- solver.c ---- */

/* Finds or makes the solver, or gives NULL. With time to measure, it always makes a new one. */
solver *solver_acquire(const problem *task, epi_context *context, bool in_place,
                       double tune_seconds);
void solver_release(solver *self);

/* Later plans share nothing with those that exist. */
void forget_solvers(void);

/* Plans and prepares a transform of `kind` over dimensions [first_axis, end_axis). The first
 * dimension is the batch unless it is transformed. */
typedef struct transform_request {
    epi_kind kind;
    epi_direction direction;
    const dimension *dimension;
    int count, first_axis, end_axis;
    bool splits_in, splits_out, in_place;
    double tune_seconds;
} transform_request;
epi_status plan_transform(epi_context *context, const transform_request *request, epi_plan **plan);

/* Whether plan_transform() can describe dimensions like these, of which `loops` come first. */
bool fits_one_layout(const dimension *dims, int count, int loops);

/* Epicycle's kind for one of FFTW's cosine and sine kinds. */
epi_kind trigonometric_kind(int64_t kind);

/* ---- passes.c: any problem, one dimension at a time ---- */

epi_status plan_passes(solver *self);
epi_status run_passes(solver *self, const arrays *data);
void explain_passes(const solver *self, epi_text_writer *write, void *user);
void destroy_passes(solver *self);

#endif

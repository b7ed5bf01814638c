/* The reference backend's parts. It is plain and slow, computes in long double, and shares no
 * arithmetic with the backends that it validates. */
#ifndef EPICYCLE_REFERENCE_REFERENCE_H
#define EPICYCLE_REFERENCE_REFERENCE_H

#include <epicycle/driver.h>
#include <stdbool.h>

epi_driver_entry epi_reference_driver;

/* Sets the thread's error message, and returns `status`. */
epi_status reference_fail(epi_status status, const char *message);

epi_status reference_plan(void *device, const epi_problem *problem, void **plan,
                          int64_t *scratch_bytes);
epi_status reference_prepare(void *plan);
epi_status reference_exec(const void *plan, void *queue, const epi_launch *launch);
epi_status reference_explain(const void *plan, uint32_t flags, epi_text_writer *write, void *user);
void reference_plan_destroy(void *plan);
int64_t reference_state_bytes(const void *plan);
epi_status reference_signal(void *device, void *queue, const epi_signal_call *call,
                            epi_ref scratch);

/* Whether the stage is one step of steps.c, with its loads and its store. */
bool is_single_step(const epi_problem *problem);

/* The state of an IIR filter: in a stream, that between runs, and otherwise that of one line. */
int64_t step_state_bytes(const epi_problem *problem, bool between_runs);
void run_single_step(const epi_problem *problem, const epi_launch *launch);

#endif

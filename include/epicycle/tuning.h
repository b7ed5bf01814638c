/* Schedules: pinning them, reading them back, and keeping measured ones as wisdom.
 *
 * A schedule decides how fast a transform runs and how its result is rounded, never what it means.
 * epi_fft_desc pins one, or asks for the planner to measure. */
#ifndef EPICYCLE_TUNING_H
#define EPICYCLE_TUNING_H

#include <epicycle/context.h>
#include <epicycle/plan.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A parameter left at zero is the planner's choice. One that is set is pinned: each pass over
 * memory that can have that value has it, and planning fails with EPI_ERROR_UNSUPPORTED if none
 * can, or if the backend has no such parameter. */
typedef struct epi_schedule {
    uint32_t size;
    int32_t group_size; /* threads of a work-group; on GPU backends */
    /* Stages have this radix as often as it divides their length. What remains takes smaller
     * radices, or its own prime factors. */
    int32_t radix;
    int32_t vector_width; /* scalars: of an access to a GPU's buffer, or of a vector on cpu */
    int32_t banked;       /* EPI_ON or EPI_OFF: a GPU's shared memory avoids bank conflicts */
    int32_t lines; /* transformed side by side: by a work-group, or in a vector's lanes on cpu */
    int32_t first_factor; /* of a length that is cut into shorter transforms */
} epi_schedule;
#define EPI_SCHEDULE(...) (&(epi_schedule){.size = sizeof(epi_schedule), __VA_ARGS__})

/* Gives the schedule of such a run of a plan from epi_plan_fft. Where its passes differ, a
 * parameter has the value that was pinned or measured, else the largest; one that plays no part is
 * zero. Set schedule->size first. Thread-safe. */
EPI_API epi_status epi_plan_schedule(const epi_plan *plan, epi_direction direction,
                                     epi_placement placement, epi_schedule *schedule);

/* Wisdom is a context's list of measured schedules, each for one transform on one device and
 * driver. A context starts with the file `wisdom` of its cache_dir, and adds what it measures to
 * both. It keeps other devices' entries, and uses only its own.
 *
 * Any threads may make these calls, and plan, on one context at once. Plans already made keep
 * their schedules. */

/* Adds the entries of a file, or of text; they replace the context's for the same transform and
 * device. A NULL path is the file in cache_dir. After a failure the wisdom is as it was. */
EPI_API epi_status epi_wisdom_import_file(epi_context *context, const char *path);
EPI_API epi_status epi_wisdom_import_text(epi_context *context, const char *text);

/* Adds the context's entries to the file, which is made if it is not there. Processes may share
 * it. A NULL path is the file in cache_dir. After a failure the file is as it was. */
EPI_API epi_status epi_wisdom_export_file(epi_context *context, const char *path);

/* `write` is given the text in pieces, each good until it returns. */
EPI_API epi_status epi_wisdom_export_text(epi_context *context, epi_text_writer *write, void *user);

/* Empties the context's wisdom, and changes no file. */
EPI_API epi_status epi_wisdom_forget(epi_context *context);

#ifdef __cplusplus
}
#endif
#endif

/* Schedules: pinning them, reading them back, and keeping measured ones as wisdom.
 *
 * A schedule affects a transform's speed and rounding errors, but not what it computes.
 * A transform or a pipeline can pin (fix) a schedule, or ask the planner to find one by timing. */
#ifndef EPICYCLE_TUNING_H
#define EPICYCLE_TUNING_H

#include <epicycle/context.h>
#include <epicycle/plan.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The planner chooses each parameter that is zero. Any other is pinned, which means that every pass
 * over memory uses that value if it can. Planning fails with EPI_ERROR_UNSUPPORTED if no pass can,
 * or if the backend has no such parameter. */
typedef struct epi_schedule {
    uint32_t size;
    int32_t group_size; /* threads of a work-group; on GPU backends */
    /* Butterfly stages use this radix as often as it divides the length. The remaining factor
     * uses smaller radices, or its own prime factors. */
    int32_t radix;
    int32_t vector_width; /* scalars in one GPU memory access, or in one SIMD vector on cpu */
    int32_t banked;       /* EPI_ON or EPI_OFF: avoid bank conflicts in a GPU's shared memory */
    int32_t lines;        /* 1-D transforms in one work-group, or in one SIMD vector on cpu */
    int32_t first_factor; /* n1, where a length is split into n1 * n2 */
    /* On GPU backends, a transform of several passes takes about this many KiB of its data through
     * all of them before the next, so that they stay in cache. By default it takes all at once. */
    int32_t chunk_kib;
} epi_schedule;
#define EPI_SCHEDULE(...) (&(epi_schedule){.size = sizeof(epi_schedule), __VA_ARGS__})

/* Gives the schedule that a plan's transforms use in that direction and placement. If its
 * passes differ in a parameter, the value is the pinned or measured one, or else the largest. An
 * unused parameter is zero. Set schedule->size first. Thread-safe. */
EPI_API epi_status epi_plan_schedule(const epi_plan *plan, epi_direction direction,
                                     epi_placement placement, epi_schedule *schedule);

/* Wisdom is a context's list of measured schedules, each for one transform or chain on one device
 * and driver. A new context reads the file `wisdom` in its cache_dir, and adds what it measures to
 * both the list and the file. It keeps the entries of other devices, but uses only its own.
 *
 * Threads can make these calls, and plan, on one context at once. Existing plans keep their
 * schedules. */

/* Adds the entries of a file, or of text; they replace the context's for the same transform and
 * device. A NULL path is the file in cache_dir. After a failure the wisdom is unchanged. */
EPI_API epi_status epi_wisdom_import_file(epi_context *context, const char *path);
EPI_API epi_status epi_wisdom_import_text(epi_context *context, const char *text);

/* Adds the context's entries to the file, which is created if necessary. Processes can share
 * it. A NULL path is the file in cache_dir. After a failure the file is unchanged. */
EPI_API epi_status epi_wisdom_export_file(epi_context *context, const char *path);

/* Calls `write` with the text in pieces. Each piece is valid until `write` returns. */
EPI_API epi_status epi_wisdom_export_text(epi_context *context, epi_text_writer *write, void *user);

/* Empties the context's wisdom, and changes no file. */
EPI_API epi_status epi_wisdom_forget(epi_context *context);

#ifdef __cplusplus
}
#endif
#endif

/* Memory for a call under test, between guard regions, with a copy on the host to fill and check.
 */
#ifndef EPICYCLE_TESTS_GUARDED_H
#define EPICYCLE_TESTS_GUARDED_H

#include "harness.h"

/* Guards, and data until it is set, hold this byte: NaN in every floating-point type, so that
 * reading one spoils a result. */
#define GUARD_BYTE 0xff
#define GUARD_BYTES 256

typedef enum memory_kind { IN_DEVICE, IN_PINNED, IN_WRAPPED, IN_PLAIN, MEMORY_KINDS } memory_kind;

typedef struct guarded {
    char *data; /* the host's copy of the bytes between the guards */
    int64_t bytes;
    epi_view view; /* of the first of those bytes; the test adds a type and a shape */
    epi_context *context;
    char *copy, *sent, *plain; /* whole, guards included */
    int64_t lead;
} guarded;

/* The data starts `misalignment` bytes past a multiple of 64. */
guarded guarded_create(epi_context *context, memory_kind kind, int64_t bytes, int misalignment);

/* Sends `data` to where the view points, and returns when it is there. */
void guarded_send(guarded *memory);

/* Brings `data` back, after the test has finished its queue, and fails if a guard has changed. */
void guarded_fetch(guarded *memory);

/* What `data` held when it was sent. */
static inline const char *guarded_before(const guarded *memory)
{
    return memory->sent + memory->lead;
}

/* Fetches, and fails if any byte has changed. */
void guarded_expect_untouched(guarded *memory);

void guarded_destroy(guarded *memory);

#endif

/* What every part of the cpu and GPU backends needs: errors, text and an arena. */
#ifndef EPICYCLE_COMMON_SUPPORT_H
#define EPICYCLE_COMMON_SUPPORT_H

#include <epicycle/driver.h>
#include <stdbool.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* A driver's entry point calls this before anything can fail. */
void support_init(const epi_services *services);

/* Sets the thread's error message, and has the value `status`. */
#define FAIL(status, ...) (support_set_error(__VA_ARGS__), (status))
__attribute__((format(printf, 1, 2))) void support_set_error(const char *format, ...);

/* From now on this thread's messages go to `text`, so that a helper thread can hand them over. */
#define SUPPORT_TEXT_BYTES 1024
void support_redirect_errors(char text[SUPPORT_TEXT_BYTES]);

/* Returns a failure to the caller. Only for functions that have nothing to release. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        epi_status tried = (call);                                                                 \
        if (tried != EPI_OK) return tried;                                                         \
    } while (0)

/* Gives one formatted piece, of up to 1023 bytes, to an `explain` slot's writer. */
__attribute__((format(printf, 3, 4))) void write_text(epi_text_writer *write, void *user,
                                                      const char *format, ...);

/* Memory that lives as long as its owner. A zeroed arena is empty. */
#define ARENA_ALIGNMENT 64
typedef struct arena {
    struct arena_block *blocks;
    char *spare; /* the owner's own aligned memory, if any, which is used before the heap */
    size_t spare_bytes;
    int64_t taken_bytes; /* so far */
} arena;

/* Zeroed and aligned to 64 bytes; NULL, with the error message set, when memory runs out. */
void *arena_alloc(arena *owner, size_t bytes);
/* The same. arena_free() passes this memory to `release` before it frees it. */
void *arena_alloc_with_release(arena *owner, size_t bytes, void (*release)(void *memory));
void arena_free(arena *owner);

static inline int64_t min_i64(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t max_i64(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t divide_up(int64_t a, int64_t b)
{
    return (a + b - 1) / b;
}

static inline int64_t round_up(int64_t a, int64_t multiple)
{
    return divide_up(a, multiple) * multiple;
}

/* For the `schedule` slot: merges one pass's `value` into what the plan reports. */
static inline void report_parameter(int32_t *reported, int32_t pinned, int64_t value)
{
    if (pinned && *reported == pinned) return;
    if ((pinned && value == pinned) || value > *reported)
        *reported = (int32_t)min_i64(value, INT32_MAX);
}

#endif

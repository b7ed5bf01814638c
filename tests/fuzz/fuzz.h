/* What each fuzz target defines, and how it fails. libFuzzer calls it, and so does replay.c. */
#ifndef EPICYCLE_TESTS_FUZZ_H
#define EPICYCLE_TESTS_FUZZ_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define HOLDS(condition, ...)                                                                      \
    ((condition) ? (void)0                                                                         \
                 : (fprintf(stderr, "%s:%d: ", __FILE__, __LINE__), fprintf(stderr, __VA_ARGS__),  \
                    fputc('\n', stderr), abort()))
#define SUCCEEDS(call) HOLDS((call) == EPI_OK, "%s: %s", #call, epi_last_error())

/* The input up to its first zero byte. The caller frees it. */
static inline char *text_of(const uint8_t *data, size_t size)
{
    char *text = strndup(size ? (const char *)data : "", size);
    HOLDS(text, "out of memory");
    return text;
}

#endif

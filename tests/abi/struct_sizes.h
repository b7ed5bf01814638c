/* Trying a call with the struct of an older program and of a newer one. Each copy ends at a page
 * that cannot be touched, so the library faults if it passes the stated size. Include this after a
 * harness that has EXPECT. */
#ifndef EPICYCLE_TESTS_ABI_STRUCT_SIZES_H
#define EPICYCLE_TESTS_ABI_STRUCT_SIZES_H

#include <epicycle/epicycle.h>
#include <string.h>
#include <sys/mman.h>

enum { FENCED_BYTES = 65536, UNKNOWN_BYTES = 16 };

/* Makes one call with the struct. If that succeeds with an input, it also checks the effect. */
typedef epi_status struct_user(void *given);

/* `bytes` bytes of `fill` before the fence, with that size at their start. The next call reuses
 * them. The size is a multiple of 8 or the struct's alignment, so the start is aligned. */
static inline unsigned char *fenced_struct(uint32_t bytes, int fill)
{
    static unsigned char *pages;
    if (!pages) {
        pages = mmap(NULL, 2 * FENCED_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        EXPECT(pages != MAP_FAILED && !mprotect(pages, FENCED_BYTES, PROT_READ | PROT_WRITE),
               "cannot map pages");
    }
    unsigned char *start = memset(pages + FENCED_BYTES - bytes, fill, bytes);
    return memcpy(start, &bytes, sizeof bytes);
}

/* The sizes, in the first release, of the structs that have grown since. */
#define RELEASED_SIZE(type)                                                                        \
    _Generic((type){0}, epi_context_options                                                        \
             : offsetof(epi_context_options, required_features), epi_convolve_desc : 128,          \
               epi_fir_desc : 56, epi_layout : 232, epi_pipe_array : 240, epi_pipe_fft_desc : 56,  \
               epi_schedule : 28, epi_spectral_desc : 80, epi_stream_info : 56, epi_view : 184,    \
               default                                                                             \
             : sizeof(type))

static inline void check_too_small(const char *name, struct_user *use, uint32_t least,
                                   uint32_t step)
{
    for (uint32_t size = step; size < least; size += step)
        EXPECT(use(fenced_struct(size, 0)) == EPI_ERROR_ARGUMENT &&
                   strstr(epi_last_error(), "size"),
               "%s of %u bytes was not refused", name, size);
}

/* The struct works at every size from the first release's. Past the known fields, zeros are
 * accepted and any other byte is refused. */
#define CHECK_INPUT(type, use, ...)                                                                \
    check_input(#type, use, &(type){__VA_ARGS__}, RELEASED_SIZE(type), sizeof(type), _Alignof(type))
static inline void check_input(const char *name, struct_user *use, const void *example,
                               uint32_t least, uint32_t known, uint32_t step)
{
    const unsigned char *fields = example;
    const uint32_t skip = sizeof(uint32_t);
    check_too_small(name, use, least, step);
    for (uint32_t size = least; size <= known + UNKNOWN_BYTES; size += step) {
        unsigned char *given = fenced_struct(size, 0);
        memcpy(given + skip, fields + skip, least - skip);
        EXPECT(use(given) == EPI_OK, "%s of %u bytes: %s", name, size, epi_last_error());
    }
    for (uint32_t at = known; at < known + UNKNOWN_BYTES; at++) {
        unsigned char *given = fenced_struct(known + UNKNOWN_BYTES, 0);
        memcpy(given + skip, fields + skip, least - skip);
        given[at] = 1;
        EXPECT(use(given) == EPI_ERROR_UNSUPPORTED && strstr(epi_last_error(), "newer library"),
               "byte %u of %s was not refused", at, name);
    }
}

/* A struct of any such size gets the start of the whole answer, and zeros past it. */
#define CHECK_OUTPUT(type, use)                                                                    \
    check_output(#type, use, &(type){0}, RELEASED_SIZE(type), sizeof(type), _Alignof(type))
static inline void check_output(const char *name, struct_user *use, void *answer, uint32_t least,
                                uint32_t known, uint32_t step)
{
    const unsigned char *whole = memcpy(answer, &known, sizeof known);
    EXPECT(use(answer) == EPI_OK, "%s: %s", name, epi_last_error());
    check_too_small(name, use, least, step);
    for (uint32_t size = least; size <= known + UNKNOWN_BYTES; size += step) {
        unsigned char *given = fenced_struct(size, 0xa5);
        EXPECT(use(given) == EPI_OK, "%s of %u bytes: %s", name, size, epi_last_error());
        EXPECT(!memcmp(given, &size, sizeof size), "the size of %s was changed", name);
        for (uint32_t at = sizeof size; at < size; at++)
            EXPECT(given[at] == (at < known ? whole[at] : 0), "byte %u of %u in %s is wrong", at,
                   size, name);
    }
    memset(answer, 0, known);
    EXPECT(use(answer) == EPI_ERROR_ARGUMENT, "%s was taken with no size", name);
}

#endif

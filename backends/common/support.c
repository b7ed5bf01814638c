/* Errors, text and the arena. */
#include "common/support.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const epi_services *_Atomic library;
static _Thread_local char *redirected;

void support_init(const epi_services *services)
{
    library = services;
}

void support_set_error(const char *format, ...)
{
    char text[SUPPORT_TEXT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    const epi_services *services = library;
    if (redirected)
        memcpy(redirected, text, strlen(text) + 1);
    else if (services)
        services->set_error(text);
}

void support_redirect_errors(char text[SUPPORT_TEXT_BYTES])
{
    redirected = text;
}

void write_text(epi_text_writer *write, void *user, const char *format, ...)
{
    char text[SUPPORT_TEXT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    write(user, text);
}

struct arena_block {
    struct arena_block *next;
};

void *arena_alloc(arena *owner, size_t bytes)
{
    owner->taken_bytes += (int64_t)bytes;
    if (bytes < owner->spare_bytes) {
        size_t taken = (size_t)round_up((int64_t)bytes, ARENA_ALIGNMENT);
        owner->spare += taken;
        owner->spare_bytes -= taken;
        return memset(owner->spare - taken, 0, bytes);
    }
    size_t header = sizeof(struct arena_block) + ARENA_ALIGNMENT;
    struct arena_block *block = bytes < SIZE_MAX - header ? calloc(1, header + bytes) : NULL;
    if (!block) {
        support_set_error("out of host memory: a plan needs %zu bytes more", bytes);
        return NULL;
    }
    block->next = owner->blocks;
    owner->blocks = block;
    char *end_of_header = (char *)block + header;
    return end_of_header - (uintptr_t)end_of_header % ARENA_ALIGNMENT;
}

void arena_free(arena *owner)
{
    while (owner->blocks) {
        struct arena_block *next = owner->blocks->next;
        free(owner->blocks);
        owner->blocks = next;
    }
}

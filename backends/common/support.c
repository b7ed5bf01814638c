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
    void (*release)(void *memory);
};

#define BLOCK_HEADER_BYTES (sizeof(struct arena_block) + ARENA_ALIGNMENT)

static void *memory_of(struct arena_block *block)
{
    char *end_of_header = (char *)block + BLOCK_HEADER_BYTES;
    return end_of_header - (uintptr_t)end_of_header % ARENA_ALIGNMENT;
}

void *arena_alloc_with_release(arena *owner, size_t bytes, void (*release)(void *memory))
{
    owner->taken_bytes += (int64_t)bytes;
    struct arena_block *block =
        bytes < SIZE_MAX - BLOCK_HEADER_BYTES ? calloc(1, BLOCK_HEADER_BYTES + bytes) : NULL;
    if (!block) {
        support_set_error("out of host memory: a plan needs %zu bytes more", bytes);
        return NULL;
    }
    *block = (struct arena_block){owner->blocks, release};
    owner->blocks = block;
    return memory_of(block);
}

void *arena_alloc(arena *owner, size_t bytes)
{
    if (bytes >= owner->spare_bytes) return arena_alloc_with_release(owner, bytes, NULL);
    size_t taken = (size_t)round_up((int64_t)bytes, ARENA_ALIGNMENT);
    owner->taken_bytes += (int64_t)bytes;
    owner->spare += taken;
    owner->spare_bytes -= taken;
    return memset(owner->spare - taken, 0, bytes);
}

void arena_free(arena *owner)
{
    while (owner->blocks) {
        struct arena_block *block = owner->blocks;
        owner->blocks = block->next;
        if (block->release) block->release(memory_of(block));
        free(block);
    }
}

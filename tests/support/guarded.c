/* Memory for a call under test, between guard regions. */
#include "guarded.h"

#include <stdlib.h>
#include <string.h>

static int64_t whole_bytes(const guarded *memory)
{
    return memory->lead + memory->bytes + GUARD_BYTES;
}

guarded guarded_create(epi_context *context, memory_kind kind, int64_t bytes, int misalignment)
{
    guarded memory = {.bytes = bytes, .context = context, .lead = GUARD_BYTES + misalignment};
    int64_t whole = whole_bytes(&memory);
    memory.copy = memset(test_alloc(whole), GUARD_BYTE, (size_t)whole);
    memory.sent = test_alloc(whole);
    memory.data = memory.copy + memory.lead;
    memory.view = (epi_view){.size = sizeof(epi_view), .offset = memory.lead};
    if (kind == IN_DEVICE || kind == IN_PINNED) {
        epi_memory where = kind == IN_DEVICE ? EPI_MEMORY_DEVICE : EPI_MEMORY_PINNED;
        EXPECT_OK(epi_buffer_create(context, where, whole, &memory.view.buffer));
        return memory;
    }
    EXPECT(!posix_memalign((void **)&memory.plain, 64, (size_t)whole), "out of memory");
    if (kind == IN_WRAPPED)
        EXPECT_OK(epi_buffer_wrap(context, memory.plain, whole, &memory.view.buffer));
    else
        memory.view.host = memory.plain;
    return memory;
}

void guarded_send(guarded *memory)
{
    int64_t whole = whole_bytes(memory);
    memcpy(memory->sent, memory->copy, (size_t)whole);
    if (memory->plain)
        memcpy(memory->plain, memory->copy, (size_t)whole);
    else
        EXPECT_OK(epi_upload(epi_context_queue(memory->context), memory->view.buffer, 0,
                             memory->copy, whole));
}

void guarded_fetch(guarded *memory)
{
    int64_t whole = whole_bytes(memory);
    if (memory->plain)
        memcpy(memory->copy, memory->plain, (size_t)whole);
    else
        EXPECT_OK(epi_download(epi_context_queue(memory->context), memory->copy,
                               memory->view.buffer, 0, whole));
    for (int64_t i = 1; i <= memory->lead; i++)
        EXPECT(memory->data[-i] == (char)GUARD_BYTE, "a write %lld bytes before the data",
               (long long)i);
    for (int i = 0; i < GUARD_BYTES; i++)
        EXPECT(memory->data[memory->bytes + i] == (char)GUARD_BYTE,
               "a write %d bytes past the data", i);
}

void guarded_expect_untouched(guarded *memory)
{
    guarded_fetch(memory);
    EXPECT(!memcmp(memory->data, guarded_before(memory), (size_t)memory->bytes),
           "data was written to");
}

void guarded_destroy(guarded *memory)
{
    epi_buffer_destroy(memory->view.buffer);
    free(memory->plain);
    free(memory->copy);
    free(memory->sent);
}

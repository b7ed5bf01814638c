/* Adds to a SPIR-V module what kernels need and GLSL cannot say. Without it, Vulkan may assume that
 * no NaN, infinity or negative zero occurs, may round towards zero or flush subnormals, may
 * reassociate a chain of fma, which ruins an argument reduction, and may assume that no two buffer
 * variables are the same memory, as they are in a run in place. */
#include "vulkan/spirv.h"

#include <stdlib.h>
#include <string.h>

#define BOUND_WORD 3 /* of the header: every id is less */
#define WIDTHS 3     /* of floats: 16, 32 and 64 bits */

#define MODES 3

typedef struct float_mode {
    uint32_t capability, mode;
    unsigned widths;
} float_mode;

enum { IS_RESTRICT = 1, MAY_ALIAS = 2, IS_FMA = 3 };

/* Decorations come before types, and types before variables. */
static void mark_ids(const uint32_t *words, size_t count, uint8_t *marks)
{
    for (const uint32_t *at = words + SPIRV_HEADER_WORDS; at < words + count; at += *at >> 16) {
        uint32_t opcode = *at & 0xffff;
        if ((opcode == OP_DECORATE && at[2] == DECORATION_RESTRICT) ||
            (opcode == OP_MEMBER_DECORATE && at[3] == DECORATION_RESTRICT))
            marks[at[1]] = IS_RESTRICT;
        else if (opcode == OP_TYPE_POINTER)
            marks[at[1]] = marks[at[3]];
        else if (opcode == OP_VARIABLE && at[3] == STORAGE_BUFFER && !marks[at[1]] && !marks[at[2]])
            marks[at[2]] = MAY_ALIAS;
        else if (opcode == OP_EXT_INST && at[4] == GLSL_FMA)
            marks[at[2]] = IS_FMA;
    }
}

#define ADD(end, opcode, ...)                                                                      \
    do {                                                                                           \
        uint32_t added[] = {opcode, __VA_ARGS__};                                                  \
        added[0] |= (uint32_t)COUNT_OF(added) << 16;                                               \
        (end) = mempcpy(end, added, sizeof added);                                                 \
    } while (0)

static uint32_t *copy_completed(const float_mode modes[MODES], const uint32_t *words, size_t count,
                                const uint8_t *marks, uint32_t *end)
{
    end = mempcpy(end, words, SPIRV_HEADER_WORDS * sizeof *words);
    for (const float_mode *each = modes; each < modes + MODES; each++)
        if (each->widths) ADD(end, OP_CAPABILITY, each->capability);
    uint32_t id = 0; /* all are seen at the first decoration, which every kernel has */
    for (const uint32_t *at = words + SPIRV_HEADER_WORDS; at < words + count; at += *at >> 16) {
        uint32_t opcode = *at & 0xffff;
        end = mempcpy(end, at, (*at >> 16) * sizeof *words);
        for (; opcode == OP_DECORATE && id < words[BOUND_WORD]; id++)
            if (marks[id] == IS_FMA) ADD(end, OP_DECORATE, id, DECORATION_NO_CONTRACTION);
        if (opcode == OP_DECORATE && at[2] == DECORATION_BINDING && marks[at[1]] == MAY_ALIAS)
            ADD(end, OP_DECORATE, at[1], DECORATION_ALIASED);
        for (int i = 0; opcode == OP_ENTRY_POINT && i < MODES * WIDTHS; i++)
            if (modes[i / WIDTHS].widths >> i % WIDTHS & 1)
                ADD(end, OP_EXECUTION_MODE, at[2], modes[i / WIDTHS].mode, 16u << i % WIDTHS);
    }
    return end;
}

epi_status vulkan_complete_spirv(const vulkan_adapter *adapter, const uint32_t *words, size_t count,
                                 gpu_binary *binary)
{
    /* An added decoration is shorter than what calls for it, and the modes fit in the rest. */
    uint32_t *start = malloc(2 * count * sizeof *words + MODES * (2 + 4 * WIDTHS) * sizeof *words);
    uint8_t *marks = calloc(words[BOUND_WORD], 1);
    if (!start || !marks) {
        free(start);
        free(marks);
        return FAIL(EPI_ERROR_MEMORY, "out of host memory compiling a kernel");
    }
    vulkan_float_modes set = vulkan_adapter_float_modes(adapter);
    const float_mode modes[MODES] = {
        {CAPABILITY_SIGNED_ZERO_INF_NAN_PRESERVE, MODE_SIGNED_ZERO_INF_NAN_PRESERVE,
         set.keeps_specials},
        {CAPABILITY_ROUNDING_MODE_RTE, MODE_ROUNDING_MODE_RTE, set.rounds_to_nearest},
        {CAPABILITY_DENORM_PRESERVE, MODE_DENORM_PRESERVE, set.keeps_subnormals},
    };
    mark_ids(words, count, marks);
    const uint32_t *end = copy_completed(modes, words, count, marks, start);
    free(marks);
    *binary = (gpu_binary){start, (end - start) * sizeof *words};
    return EPI_OK;
}

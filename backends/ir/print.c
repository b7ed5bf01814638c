/* Prints the IR's statements in a language of the C family, which a table describes. */
#include "ir/print.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_HELPERS 64

/* ---- Text ---- */

static bool reserve(ir_text *text, size_t more)
{
    if (!text->failed && text->length + more >= text->capacity) {
        size_t capacity = 2 * (text->length + more) + 1024;
        char *characters = realloc(text->characters, capacity);
        text->failed = !characters;
        if (characters) *text = (ir_text){characters, text->length, capacity, false};
    }
    return !text->failed;
}

static void add_characters(ir_text *text, const char *characters, size_t count)
{
    if (!reserve(text, count)) return;
    memcpy(text->characters + text->length, characters, count);
    text->length += count;
    text->characters[text->length] = '\0';
}

static void add_string(ir_text *text, const char *string)
{
    add_characters(text, string, strlen(string));
}

void ir_text_add(ir_text *text, const char *format, ...)
{
    /* Most pieces fit in the room that is there, and are formatted only once. */
    for (size_t count = 0; reserve(text, count);) {
        size_t room = text->capacity - text->length;
        va_list arguments;
        va_start(arguments, format);
        count = (size_t)vsnprintf(text->characters + text->length, room, format, arguments);
        va_end(arguments);
        if (count >= room) continue;
        text->length += count;
        return;
    }
}

void ir_text_join(ir_text *text, const ir_text *more)
{
    if (more->length) add_characters(text, more->characters, more->length);
}

/* Names are most of a kernel, and printf is slow. */
static void add_name(ir_text *text, unsigned id)
{
    char name[16], *first = name + sizeof name;
    do *--first = (char)('0' + id % 10);
    while (id /= 10);
    *--first = 'v';
    add_characters(text, first, (size_t)(name + sizeof name - first));
}

bool ir_text_has(const ir_text *text, const char *word)
{
    return text->length > 0 && strstr(text->characters, word) != NULL;
}

/* ---- Constants ---- */

/* Enough digits to name one number of the type, with a point whatever the locale's is. */
static void print_decimal(ir_text *text, double number, int digits)
{
    char printed[64];
    snprintf(printed, sizeof printed, "%.*e", digits - 1, fabs(number));
    const char *exponent = strchr(printed, 'e'), *fraction = exponent - (digits - 1);
    int kept = digits - 1;
    while (kept > 0 && fraction[kept - 1] == '0') kept--;
    ir_text_add(text, "%s%c.%.*s%s", number < 0 ? "-" : "", printed[0], kept, fraction,
                strcmp(exponent, "e+00") == 0 ? "" : exponent);
}

/* Infinities, NaN, subnormals and -0, which not every compiler reads from digits. */
static bool needs_bits(ir_value node)
{
    long double number = ir_decode(node->type, node->bits);
    if (node->type == IR_F64) return node->bits != 0 && !isnormal((double)number);
    return node->type == IR_F32 && node->bits != 0 && !isnormal((float)number);
}

static void print_constant(const ir_dialect *dialect, ir_value node, ir_text *text)
{
    uint32_t low = (uint32_t)node->bits, high = (uint32_t)(node->bits >> 32);
    if (node->type == IR_BOOL) {
        add_string(text, low ? "true" : "false");
        return;
    }
    if (needs_bits(node)) {
        if (node->type == IR_F32) ir_text_add(text, "as_float(0x%" PRIx32 "u)", low);
        if (node->type == IR_F64)
            ir_text_add(text, "make_double(0x%" PRIx32 "u,0x%" PRIx32 "u)", low, high);
        return;
    }
    long double number = ir_decode(node->type, node->bits);
    const char *const *literal = dialect->literal[node->type];
    if (!literal[0]) {
        ir_text_add(text, "%s(%" PRIu32 "u,%" PRIu32 "u)", dialect->type[node->type][0], low, high);
        return;
    }
    /* The least signed integer has no literal: its magnitude does not fit. */
    bool least =
        ir_is_signed(node->type) && number == -ldexpl(1, 8 * ir_type_bytes(node->type) - 1);
    ir_text_add(text, "%s%s", number < 0 ? "(" : "", literal[0]);
    if (ir_is_float(node->type))
        print_decimal(text, (double)number, node->type == IR_F64 ? 17 : 9);
    else if (number < 0)
        ir_text_add(text, "%" PRId64, (int64_t)node->bits + least);
    else
        ir_text_add(text, "%" PRIu64, node->bits);
    ir_text_add(text, "%s%s%s", literal[1], least ? "-1" : "", number < 0 ? ")" : "");
}

/* ---- Expressions ---- */

static const ir_spelling shared_spellings[] = {
    {IR_PARAMETER, .pattern = "p.word[$P]"},
    {IR_ADD, .pattern = "($0+$1)"},
    {IR_SUB, .pattern = "($0-$1)"},
    {IR_MUL, .pattern = "($0*$1)"},
    {IR_DIV, .pattern = "($0/$1)"},
    {IR_MOD, .pattern = "($0%$1)"},
    {IR_NEG, .pattern = "(-$0)"},
    {IR_ABS, .pattern = "fabs$F($0)"},
    {IR_MIN, .pattern = "min($0,$1)"},
    {IR_MAX, .pattern = "max($0,$1)"},
    {IR_MUL_HIGH, .pattern = "mul_hi($0,$1)"},
    {IR_FMA, .pattern = "fma$F($0,$1,$2)"},
    {IR_SQRT, .pattern = "sqrt$F($0)"},
    {IR_FLOOR, .pattern = "floor$F($0)"},
    {IR_CEIL, .pattern = "ceil$F($0)"},
    {IR_TRUNC, .pattern = "trunc$F($0)"},
    {IR_ROUND_EVEN, .pattern = "rint$F($0)"},
    {IR_AND, "($0&&$1)", .types = IR_MASK(IR_BOOL)},
    {IR_OR, "($0||$1)", .types = IR_MASK(IR_BOOL)},
    {IR_XOR, "($0!=$1)", .types = IR_MASK(IR_BOOL)},
    {IR_NOT, "(!$0)", .types = IR_MASK(IR_BOOL)},
    {IR_AND, .pattern = "($0&$1)"},
    {IR_OR, .pattern = "($0|$1)"},
    {IR_XOR, .pattern = "($0^$1)"},
    {IR_NOT, .pattern = "(~$0)"},
    {IR_SHL, .pattern = "($0<<$1)"},
    {IR_SHR, .pattern = "($0>>$1)"},
    {IR_EQ, .pattern = "($0==$1)"},
    {IR_NE, .pattern = "($0!=$1)"},
    {IR_LT, .pattern = "($0<$1)"},
    {IR_LE, .pattern = "($0<=$1)"},
    {IR_IS_NAN, .pattern = "($0!=$0)"},
    {IR_SELECT, .pattern = "($0?$1:$2)"},
    {IR_CONVERT, .pattern = "($T)$0"},
    {IR_BITCAST, "as_uint($0)", .types = IR_MASK(IR_U32)},
    {IR_BITCAST, "as_ulong($0)", .types = IR_MASK(IR_U64)},
    {IR_BITCAST, "as_float($0)", .types = IR_MASK(IR_F32)},
    {IR_BITCAST, "as_double($0)", .types = IR_MASK(IR_F64)},
    {IR_LOW_WORD, .pattern = "low_word($0)"},
    {IR_HIGH_WORD, .pattern = "high_word($0)"},
    {IR_FROM_WORDS, .pattern = "make_double($0,$1)"},
    {IR_EXTEND_8, .pattern = "(int)(signed char)$0"},
    {IR_EXTEND_16, .pattern = "(int)(short)$0"},
    {IR_FROM_HALF, .pattern = "half_to_float($0)"},
    {IR_TO_HALF, .pattern = "float_to_half($0)"},
    {IR_PART, .pattern = "$0.$X"},
    {IR_DECLARE, .pattern = "$T $N=$0;"},
    {IR_GET, .pattern = "$T $N=$0;"},
    {IR_SET, .pattern = "$0=$1;"},
    /* A narrow access; print_access sees to the others. */
    {IR_LOAD, .pattern = "(uint)$M"},
    {IR_STORE, .pattern = "$M=($E)$V;"},
    {IR_SHARED_LOAD, .pattern = "$T $N=s$#[$0];"},
    {IR_SHARED_STORE, .pattern = "s$#[$0]=$V;"},
    {IR_IF, .pattern = "if($0){"},
    {IR_ELSE, .pattern = "}else{"},
    {IR_LOOP, .pattern = "for($T $N=$0;$N<$1;$N+=$2){"},
    {IR_END, .pattern = "}"},
    {0},
};

static const char *find_pattern(const ir_spelling *spelling, ir_value node)
{
    unsigned from = node->operand[0] ? IR_MASK(node->operand[0]->type) : 0;
    for (; spelling && spelling->pattern; spelling++)
        if (spelling->opcode == node->opcode && (!spelling->precise || node->precise) &&
            (!spelling->types || spelling->types & IR_MASK(node->type)) &&
            (!spelling->from || spelling->from & from))
            return spelling->pattern;
    return NULL;
}

static void print_spelling(const ir_dialect *dialect, ir_value node, ir_text *text)
{
    const char *pattern = find_pattern(dialect->device_spellings[0], node);
    if (!pattern) pattern = find_pattern(dialect->device_spellings[1], node);
    if (!pattern) pattern = find_pattern(dialect->spellings, node);
    ir_print_pattern(dialect, node, pattern ? pattern : find_pattern(shared_spellings, node), text);
}

static void print_value(const ir_dialect *dialect, ir_value node, ir_text *text)
{
    if (node->opcode == IR_CONSTANT)
        print_constant(dialect, node, text);
    else if (ir_is_leaf(node->opcode) || node->depth > 0)
        print_spelling(dialect, node, text);
    else
        ir_print_pattern(dialect, node, "$N", text);
}

/* The values that the node stores, or for a load as many zeros. */
static void print_parts(const ir_dialect *dialect, ir_value node, ir_text *text)
{
    struct ir_node zero = {.opcode = IR_CONSTANT, .type = node->type};
    if (node->width > 1) ir_print_pattern(dialect, node, dialect->vector[0], text);
    for (int i = 0; i < node->width; i++) {
        ir_value part = node->operand[IR_VALUE_OPERAND + i];
        if (i > 0) add_string(text, ",");
        print_value(dialect, part ? part : &zero, text);
    }
    if (node->width > 1) add_string(text, dialect->vector[1]);
}

static const char *narrow_type(const ir_dialect *dialect, ir_value node)
{
    return node->narrow_bytes ? dialect->narrow_type[node->narrow_bytes - 1] : NULL;
}

static bool goes_by_word(const ir_dialect *dialect, ir_value node)
{
    return node->narrow_bytes && !narrow_type(dialect, node);
}

static const ir_addressing *addressing(const ir_dialect *dialect, ir_value node)
{
    bool by_address = node->builder->buffer_flags[node->bits] & IR_BY_ADDRESS;
    return by_address && dialect->by_address.address ? &dialect->by_address : &dialect->bound;
}

static void print_field(const ir_dialect *dialect, ir_value node, char field, ir_text *text)
{
    const char *type = dialect->type[node->type][node->width / 2];
    const char *narrow = narrow_type(dialect, node);
    switch (field) {
    case 'T': add_string(text, type); break;
    case 'N': add_name(text, (unsigned)node->id); break;
    case 'F': add_string(text, node->type == IR_F32 ? dialect->f32_suffix : ""); break;
    case '#': ir_text_add(text, "%d", (int)node->bits); break;
    case 'P': ir_text_add(text, "%d", dialect->first_parameter + (int)node->bits); break;
    case 'X': add_characters(text, &"xyzw"[node->bits], 1); break;
    case 'V': print_parts(dialect, node, text); break;
    case 'A': ir_print_pattern(dialect, node, addressing(dialect, node)->address, text); break;
    case 'U': ir_text_add(text, "%d", node->index_bytes); break;
    case 'B': ir_text_add(text, "%d", 8 * node->narrow_bytes); break;
    case 'E': add_string(text, narrow ? narrow : type); break;
    case 'S':
        ir_text_add(text, "%d",
                    narrow ? node->narrow_bytes : node->width * ir_type_bytes(node->type));
        break;
    case 'M': {
        const ir_addressing *way = addressing(dialect, node);
        ir_print_pattern(dialect, node, goes_by_word(dialect, node) ? way->word : way->memory,
                         text);
        break;
    }
    default: print_value(dialect, node->operand[field - '0'], text);
    }
}

void ir_print_pattern(const ir_dialect *dialect, ir_value node, const char *pattern, ir_text *text)
{
    for (const char *mark; (mark = strchr(pattern, '$')); pattern = mark + 2) {
        add_characters(text, pattern, (size_t)(mark - pattern));
        print_field(dialect, node, mark[1], text);
    }
    add_string(text, pattern);
}

/* ---- Statements ---- */

static void print_access(const ir_dialect *dialect, ir_value node, ir_text *text)
{
    bool load = node->opcode == IR_LOAD, guarded = node->operand[IR_GUARD_OPERAND] != NULL;
    /* Not with ?:, since each branch of two arms in a loop doubles SwiftShader's time to compile.
     */
    if (load) ir_print_pattern(dialect, node, guarded ? "$T $N=$V;if($1)$N=" : "$T $N=", text);
    if (!load && guarded) ir_print_pattern(dialect, node, "if($1)", text);
    if (goes_by_word(dialect, node))
        ir_print_pattern(dialect, node, load ? dialect->word_load : dialect->word_store, text);
    else if (node->narrow_bytes)
        print_spelling(dialect, node, text);
    else
        ir_print_pattern(dialect, node, load ? "$M" : "$M=$V;", text);
    if (load) add_string(text, ";");
}

static bool has_effect(ir_value node)
{
    switch (node->opcode) {
    case IR_STORE:
    case IR_SHARED_STORE:
    case IR_TEXEL_STORE:
    case IR_BARRIER:
    case IR_BUFFER_BARRIER: return true;
    case IR_SET:
    case IR_END: return node->operand[0]->live;
    default: return false;
    }
}

/* A node is live if it has an effect, or if a live node uses it or stands in it. What is set late
 * in a loop may be read early in it, so the walk is repeated. */
static void mark_live(ir_builder *builder)
{
    for (ir_value node = builder->first; node; node = node->next) {
        node->live = false;
        node->uses = 0;
    }
    for (bool changed = true; changed;) {
        changed = false;
        for (ir_value node = builder->last; node; node = node->previous) {
            if (node->live || !(node->uses > 0 || has_effect(node))) continue;
            node->live = changed = true;
            if (node->block) node->block->uses++;
            for (int i = 0; i < IR_MAX_OPERANDS; i++)
                if (node->operand[i]) node->operand[i]->uses++;
        }
    }
}

static int depth_in_place(const ir_dialect *dialect, ir_value node)
{
    if (node->opcode == IR_PART) return 1;
    if (ir_is_leaf(node->opcode) || ir_is_statement(node->opcode) || node->uses > 1) return 0;
    int depth = 0;
    for (int i = 0; i < IR_MAX_OPERANDS && node->operand[i]; i++)
        depth = (int)max_i64(depth, node->operand[i]->depth);
    return depth < dialect->deepest_expression ? depth + 1 : 0;
}

unsigned ir_print_statements(ir_builder *builder, const ir_dialect *dialect, ir_text *text)
{
    if (builder->block) ir_fail(builder, EPI_ERROR_ARGUMENT, "a block has no end");
    if (builder->status != EPI_OK) return 0;
    mark_live(builder);
    unsigned types = 0;
    for (ir_value node = builder->first; node; node = node->next) {
        if (!node->live) continue;
        types |= IR_MASK(node->type);
        node->depth = depth_in_place(dialect, node);
        if (ir_is_leaf(node->opcode) || node->depth > 0) continue;
        if (node->opcode == IR_LOAD || node->opcode == IR_STORE) {
            print_access(dialect, node, text);
        } else if (ir_is_statement(node->opcode)) {
            print_spelling(dialect, node, text);
        } else {
            ir_print_pattern(dialect, node, "$T $N=", text);
            print_spelling(dialect, node, text);
            add_string(text, ";");
        }
        add_string(text, "\n");
    }
    return types;
}

static void print_needed(const ir_helper *helper, const ir_text *code, unsigned types,
                         ir_text *text)
{
    int count = 0;
    while (helper[count].text) count++;
    bool needed[MAX_HELPERS] = {false};
    for (int i = count - 1; i >= 0; i--) {
        const char *name = helper[i].name;
        needed[i] = helper[i].types & types || (name && ir_text_has(code, name));
        for (int later = i + 1; name && later < count; later++)
            needed[i] |= needed[later] && strstr(helper[later].text, name) != NULL;
    }
    for (int i = 0; i < count; i++)
        if (needed[i]) ir_text_add(text, "%s\n", helper[i].text);
}

void ir_print_helpers(const ir_dialect *dialect, const ir_text *code, unsigned types, ir_text *text)
{
    print_needed(dialect->helpers, code, types, text);
    if (dialect->device_helpers) print_needed(dialect->device_helpers, code, types, text);
}

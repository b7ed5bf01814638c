/* The IR's builder: nodes, their reuse, inputs, variables and blocks. */
#include "ir/node.h"

#include <stdlib.h>
#include <string.h>

#define NODES_AT_A_TIME 256

ir_builder *ir_create(void)
{
    ir_builder *builder = calloc(1, sizeof *builder);
    if (!builder) {
        support_set_error("out of host memory while writing a kernel");
        return NULL;
    }
    builder->harmless = (struct ir_node){.opcode = IR_CONSTANT, .type = IR_I32, .builder = builder};
    return builder;
}

void ir_destroy(ir_builder *builder)
{
    if (!builder) return;
    arena_free(&builder->memory);
    free(builder);
}

epi_status ir_status(const ir_builder *builder)
{
    if (builder->status == EPI_OK) return EPI_OK;
    return FAIL(builder->status, "cannot write a kernel: %s", builder->error);
}

ir_value ir_fail(ir_builder *builder, epi_status status, const char *error)
{
    if (builder->status == EPI_OK) {
        builder->status = status;
        builder->error = error;
    }
    return &builder->harmless;
}

void *ir_allocate(ir_builder *builder, size_t bytes)
{
    void *memory = arena_alloc(&builder->memory, bytes);
    if (!memory) ir_fail(builder, EPI_ERROR_MEMORY, "out of host memory");
    return memory;
}

ir_builder *ir_builder_of(ir_value value)
{
    return value->builder;
}

ir_type ir_type_of(ir_value value)
{
    return value->type;
}

static bool in_scope(ir_value value)
{
    return !value->block || !value->block->closed;
}

static ir_value *bucket_of(ir_builder *builder, const struct ir_node *node)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15u;
    uint64_t hash =
        (node->bits + (uint64_t)node->opcode * IR_TYPE_COUNT + node->type) * golden_ratio;
    for (int i = 0; i < IR_MAX_OPERANDS && node->operand[i]; i++)
        hash = (hash + (uint64_t)node->operand[i]->id) * golden_ratio;
    return &builder->bucket[(hash >> 52) % IR_HASH_BUCKETS];
}

static bool same_function(const struct ir_node *a, const struct ir_node *b)
{
    return a->opcode == b->opcode && a->type == b->type && a->precise == b->precise &&
           a->bits == b->bits && memcmp(a->operand, b->operand, sizeof a->operand) == 0;
}

static bool varies_in(const struct ir_node *node, ir_value loop)
{
    for (int i = 0; i < IR_MAX_OPERANDS && node->operand[i]; i++)
        if (node->operand[i] == loop || node->operand[i]->block == loop) return true;
    return ir_is_statement(node->opcode);
}

/* At the end of the open block, or before the loops that it does not depend on. */
static void place(ir_builder *builder, ir_value node)
{
    ir_value next = NULL, block = builder->block;
    while (block && block->opcode == IR_LOOP && !varies_in(node, block)) {
        next = block;
        block = block->block;
    }
    if (ir_is_leaf(node->opcode)) {
        next = builder->first;
        block = NULL;
    }
    node->block = block;
    node->next = next;
    node->previous = next ? next->previous : builder->last;
    *(node->previous ? &node->previous->next : &builder->first) = node;
    *(next ? &next->previous : &builder->last) = node;
}

static ir_value append(ir_builder *builder, const struct ir_node *model)
{
    if (builder->spare_count == 0) {
        builder->spare = arena_alloc(&builder->memory, NODES_AT_A_TIME * sizeof *builder->spare);
        if (!builder->spare) return ir_fail(builder, EPI_ERROR_MEMORY, "out of host memory");
        builder->spare_count = NODES_AT_A_TIME;
    }
    ir_value node = &builder->spare[--builder->spare_count];
    *node = *model;
    node->builder = builder;
    node->id = builder->node_count++;
    node->evaluated = node->bits;
    place(builder, node);
    return node;
}

ir_value ir_make(ir_builder *builder, struct ir_node model)
{
    if (builder->status != EPI_OK) return &builder->harmless;
    bool all_constant = true;
    for (int i = 0; i < IR_MAX_OPERANDS; i++) {
        ir_value operand = model.operand[i];
        if (!operand) continue;
        if (operand->builder != builder || !in_scope(operand))
            return ir_fail(builder, EPI_ERROR_ARGUMENT, "a value is used outside its block");
        all_constant &= operand->opcode == IR_CONSTANT;
    }
    if (ir_is_statement(model.opcode)) return append(builder, &model);

    uint64_t bits;
    if (all_constant && !ir_is_leaf(model.opcode) && ir_fold(&model, &bits))
        model = (struct ir_node){.opcode = IR_CONSTANT, .type = model.type, .bits = bits};

    ir_value *bucket = bucket_of(builder, &model);
    for (ir_value node = *bucket; node; node = node->next_in_bucket)
        if (same_function(node, &model) && in_scope(node)) return node;
    model.next_in_bucket = *bucket;
    return *bucket = append(builder, &model);
}

ir_value ir_apply(ir_opcode opcode, ir_type type, ir_value a, ir_value b, ir_value c)
{
    bool may_fuse = ir_is_float(type) && (opcode == IR_ADD || opcode == IR_SUB || opcode == IR_MUL);
    return ir_make(a->builder, (struct ir_node){.opcode = opcode,
                                                .type = type,
                                                .precise = may_fuse && a->builder->precise,
                                                .operand = {a, b, c}});
}

bool ir_set_precise(ir_builder *builder, bool precise)
{
    bool earlier = builder->precise;
    builder->precise = precise;
    return earlier;
}

/* ---- Constants and inputs ---- */

static ir_value leaf(ir_builder *builder, ir_opcode opcode, ir_type type, uint64_t bits)
{
    return ir_make(builder, (struct ir_node){.opcode = opcode, .type = type, .bits = bits});
}

ir_value ir_int(ir_builder *builder, ir_type type, int64_t number)
{
    return ir_real(builder, type, (long double)number);
}

ir_value ir_real(ir_builder *builder, ir_type type, long double number)
{
    return leaf(builder, IR_CONSTANT, type, ir_encode(type, number));
}

ir_value ir_like(ir_value model, long double number)
{
    return ir_real(model->builder, model->type, number);
}

bool ir_is_constant(ir_value value, int64_t *number)
{
    if (value->opcode != IR_CONSTANT || ir_is_float(value->type)) return false;
    *number = (int64_t)value->bits;
    return true;
}

ir_value ir_thread_id(ir_builder *builder)
{
    return leaf(builder, IR_THREAD_ID, IR_U32, 0);
}

ir_value ir_group_id(ir_builder *builder, int axis)
{
    return leaf(builder, IR_GROUP_ID, IR_U32, (uint64_t)axis);
}

ir_value ir_parameter(ir_builder *builder, ir_type type, int word)
{
    if (ir_type_bytes(type) == 8) {
        ir_value low = ir_parameter(builder, IR_U32, word);
        return ir_from_words(type, low, ir_parameter(builder, IR_U32, word + 1));
    }
    if (builder->parameter_count <= word) builder->parameter_count = word + 1;
    ir_value bits = leaf(builder, IR_PARAMETER, IR_U32, (uint64_t)word);
    return ir_convert(ir_is_float(type) ? ir_bitcast(bits, IR_F32) : bits, type);
}

/* ---- Variables and control ---- */

ir_variable ir_declare(ir_value initial)
{
    return (ir_variable){ir_apply(IR_DECLARE, initial->type, initial, NULL, NULL)};
}

ir_value ir_get(ir_variable variable)
{
    return ir_apply(IR_GET, variable.declaration->type, variable.declaration, NULL, NULL);
}

void ir_set(ir_variable variable, ir_value value)
{
    ir_type type = variable.declaration->type;
    ir_apply(IR_SET, type, variable.declaration, ir_convert(value, type), NULL);
}

void ir_if(ir_value condition)
{
    ir_value block = ir_apply(IR_IF, IR_BOOL, ir_convert(condition, IR_BOOL), NULL, NULL);
    condition->builder->block = block;
}

ir_value ir_loop(ir_value first, ir_value end, ir_value step)
{
    ir_type type = first->type > end->type ? first->type : end->type;
    first = ir_convert(first, type);
    end = ir_convert(end, type);
    return first->builder->block = ir_apply(IR_LOOP, type, first, end, ir_convert(step, type));
}

/* Returns the IR_IF or IR_LOOP that began what it closes. */
static ir_value close_block(ir_builder *builder)
{
    ir_value block = builder->block;
    if (!block) return ir_fail(builder, EPI_ERROR_ARGUMENT, "no block is open");
    block->closed = true;
    builder->block = block->block;
    return block->opcode == IR_ELSE ? block->operand[0] : block;
}

void ir_else(ir_builder *builder)
{
    if (builder->block && builder->block->opcode != IR_IF)
        ir_fail(builder, EPI_ERROR_ARGUMENT, "an else follows no if");
    ir_value head = close_block(builder);
    builder->block = ir_apply(IR_ELSE, IR_BOOL, head, NULL, NULL);
}

void ir_end(ir_builder *builder)
{
    ir_apply(IR_END, IR_BOOL, close_block(builder), NULL, NULL);
}

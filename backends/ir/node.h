/* The IR as its own files and its printers see it: a list of nodes, each after its operands. */
#ifndef EPICYCLE_IR_NODE_H
#define EPICYCLE_IR_NODE_H

#include "ir/ir.h"

#define IR_MAX_OPERANDS 6 /* a store's index, guard and four values */
#define IR_MAX_BUFFERS 32
#define IR_MAX_SHARED 16
#define IR_HASH_BUCKETS 4096

typedef enum ir_opcode {
    /* Leaves, which belong to no block. `bits` is the value, the axis or the word. */
    IR_CONSTANT,
    IR_THREAD_ID,
    IR_GROUP_ID,
    IR_PARAMETER,

    /* Functions of their operands alone. */
    IR_ADD,
    IR_SUB,
    IR_MUL,
    IR_DIV,
    IR_MOD,
    IR_NEG,
    IR_ABS,
    IR_MIN,
    IR_MAX,
    IR_MUL_HIGH,
    IR_FMA,
    IR_SQRT,
    IR_FLOOR,
    IR_CEIL,
    IR_TRUNC,
    IR_ROUND_EVEN,
    IR_AND,
    IR_OR,
    IR_XOR,
    IR_NOT,
    IR_SHL,
    IR_SHR,
    IR_EQ,
    IR_NE,
    IR_LT,
    IR_LE,
    IR_IS_NAN,
    IR_SELECT,
    IR_CONVERT,
    IR_BITCAST,
    IR_LOW_WORD,
    IR_HIGH_WORD,
    IR_FROM_WORDS,
    IR_EXTEND_8, /* the low bits of an IR_U32, as a signed number */
    IR_EXTEND_16,
    IR_FROM_HALF, /* between IR_F32 and the bits of an f16 in an IR_U32 */
    IR_TO_HALF,
    IR_PART, /* scalar number `bits` of a wide load */

    /* Statements, which keep their order. `bits` numbers the buffer or the shared array. */
    IR_DECLARE,      /* initial value */
    IR_GET,          /* declaration */
    IR_SET,          /* declaration, value */
    IR_LOAD,         /* index, guard */
    IR_STORE,        /* index, guard, values */
    IR_SHARED_LOAD,  /* index */
    IR_SHARED_STORE, /* index, nothing, values */
    IR_TEXEL_LOAD,   /* x, y */
    IR_TEXEL_STORE,  /* x, y, values */
    IR_BARRIER,
    IR_BUFFER_BARRIER,
    IR_IF,   /* condition */
    IR_ELSE, /* the IR_IF */
    IR_LOOP, /* first, end, step */
    IR_END   /* the IR_IF or IR_LOOP */
} ir_opcode;

enum { IR_INDEX_OPERAND, IR_GUARD_OPERAND, IR_VALUE_OPERAND };

struct ir_node {
    ir_opcode opcode;
    ir_type type;
    bool precise;
    ir_value operand[IR_MAX_OPERANDS]; /* NULL where there is none */
    /* A constant: an integer extended to 64 bits, or a float's bits, with IR_F16 held as IR_F32. */
    uint64_t bits;
    int width;        /* scalars that an access moves */
    int index_bytes;  /* what one step of a buffer access's index is worth */
    int narrow_bytes; /* 1 or 2 where the access is of an IR_U32's low bytes; else 0 */

    ir_builder *builder;
    int id;
    ir_value block; /* the IR_IF, IR_ELSE or IR_LOOP that it stands in, if any */
    bool closed;    /* of a block: it has ended */
    ir_value previous, next, next_in_bucket;

    /* Working space of the printer and the evaluator. */
    bool live, known;
    int uses;
    int depth; /* of the expression that stands for it; 0 if it has a name */
    uint64_t evaluated;
};

typedef struct ir_shared_array {
    ir_type type;
    int width, length;
    bool packed; /* each IR_U64 is two IR_F32 */
} ir_shared_array;

typedef struct ir_image {
    epi_type channel; /* 0 for a buffer */
    int written_channels;
} ir_image;

struct ir_builder {
    arena memory;
    struct ir_node *spare;
    int spare_count, node_count;
    ir_value first, last, block;
    ir_value bucket[IR_HASH_BUCKETS];
    bool precise, packs_pairs;
    int parameter_count, buffer_count, shared_count;
    unsigned buffer_flags[IR_MAX_BUFFERS];
    ir_image image[IR_MAX_BUFFERS];
    ir_shared_array shared[IR_MAX_SHARED];
    epi_status status;
    const char *error;
    struct ir_node harmless; /* every value, once there is an error */
};

static inline bool ir_is_leaf(ir_opcode opcode)
{
    return opcode <= IR_PARAMETER;
}

static inline bool ir_is_statement(ir_opcode opcode)
{
    return opcode >= IR_DECLARE;
}

static inline bool ir_is_signed(ir_type type)
{
    return type == IR_I32 || type == IR_I64;
}

/* Adds a node like `model`, unless it folds to a constant or an equal one is in scope. */
ir_value ir_make(ir_builder *builder, struct ir_node model);
ir_value ir_apply(ir_opcode opcode, ir_type type, ir_value a, ir_value b, ir_value c);
ir_value ir_fail(ir_builder *builder, epi_status status, const char *error);

/* The node's result, given its operands' `evaluated`. False if only a device can compute it. */
bool ir_fold(const struct ir_node *node, uint64_t *bits);
uint64_t ir_encode(ir_type type, long double number);
long double ir_decode(ir_type type, uint64_t bits);
uint64_t ir_wrap(ir_type type, uint64_t bits); /* an integer's low bits, extended again */

#endif

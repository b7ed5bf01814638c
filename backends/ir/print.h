/* Prints the IR's statements in a language of the C family, which a table describes. */
#ifndef EPICYCLE_IR_PRINT_H
#define EPICYCLE_IR_PRINT_H

#include "ir/node.h"

/* Text that grows. A zeroed one is empty; its owner frees `characters`. */
typedef struct ir_text {
    char *characters;
    size_t length, capacity;
    bool failed; /* memory ran out */
} ir_text;

__attribute__((format(printf, 2, 3))) void ir_text_add(ir_text *text, const char *format, ...);
void ir_text_join(ir_text *text, const ir_text *more);
bool ir_text_has(const ir_text *text, const char *word);

#define IR_MASK(type) (1u << (type))
#define IR_FLOATS (IR_MASK(IR_F16) | IR_MASK(IR_F32) | IR_MASK(IR_F64))

/* Patterns are printed as they stand, but for these:
 *   $0 $1 $2  an operand               $T  the node's type, as wide as its access
 *   $N        its name                 $F  f32_suffix, if that is its type
 *   $#        its `bits`               $P  the same, counted from the dialect's first_parameter
 *   $X        x, y, z or w, by `bits`  $V  the values that it stores, as one
 *   $A        its access's address     $U  the bytes of one step of its index
 *   $M        the memory accessed      $E  that memory's type, and $S its bytes
 *   $B        the bits of a narrow access */
typedef struct ir_spelling {
    ir_opcode opcode;
    const char *pattern; /* NULL ends a list */
    unsigned types;      /* a mask of the result's; 0 for any */
    unsigned from;       /* the same of the first operand's */
    bool precise;        /* only for precise nodes */
} ir_spelling;

/* Text that goes before the code if that uses one of the types, or if it or a later helper has the
 * name. Every dialect has uint, as_uint, as_float, low_word, high_word, make_double, float_to_half
 * and half_to_float, and starts its functions with FUNCTION. */
typedef struct ir_helper {
    const char *name;
    const char *text; /* NULL ends a list */
    unsigned types;
} ir_helper;

typedef struct ir_addressing {
    const char *address;
    const char *memory;
    const char
        *word; /* the word that holds a narrow access's bytes, for word_load and word_store */
} ir_addressing;

typedef struct ir_dialect {
    const char *type[IR_TYPE_COUNT][3]; /* of width 1, 2 and 4 */
    /* What stands before and after the digits. NULL: a 64-bit type is built from its two words. */
    const char *literal[IR_TYPE_COUNT][2];
    const char *narrow_type[2];         /* unsigned, of 1 and 2 bytes; NULL if there is none */
    const char *word_load, *word_store; /* for narrow accesses that have no type */
    const char *f32_suffix;             /* of the functions of <math.h> */
    const char *vector[2];              /* what stands before and after a wide value's parts */
    ir_addressing bound, by_address;
    const ir_spelling *spellings; /* tried before those that the dialects share */
    const ir_helper *helpers;
    /* For what one device lacks or gets wrong, or NULL. These spellings are tried first of all. */
    const ir_spelling *device_spellings[2];
    const ir_helper *device_helpers;
    int first_parameter;
    int deepest_expression; /* values used once are printed where they are used, up to this depth */
} ir_dialect;

/* Conversions of f16 in integer arithmetic, for a dialect's helpers. */
#define IR_FLOAT_TO_HALF_BODY                                                                      \
    "uint bits=as_uint(x),size=bits&0x7fffffffu;\n"                                                \
    "uint subnormal=as_uint(as_float(size)+0.5f)-0x3f000000u;\n"                                   \
    "uint normal=(size-0x37fff001u+((size>>13)&1u))>>13;\n"                                        \
    "uint finite=size<0x38800000u?subnormal:normal,large=size>0x7f800000u?0x7e00u:0x7c00u;\n"      \
    "return((bits>>16)&0x8000u)|(size<0x47800000u?finite:large);\n"
#define IR_HALF_TO_FLOAT_BODY                                                                      \
    "uint size=(h&0x7fffu)<<13;\n"                                                                 \
    "uint subnormal=as_uint(as_float(size+0x38800000u)-as_float(0x38800000u));\n"                  \
    "uint normal=size+(size<0x0f800000u?0x38000000u:0x70000000u);\n"                               \
    "return as_float((size<0x00800000u?subnormal:normal)|((h&0x8000u)<<16));\n"

/* Adds the statements that the builder's stores depend on, and leaves their nodes marked `live`.
 * Returns a mask of the types in which they compute. */
unsigned ir_print_statements(ir_builder *builder, const ir_dialect *dialect, ir_text *text);

void ir_print_pattern(const ir_dialect *dialect, ir_value node, const char *pattern, ir_text *text);
void ir_print_helpers(const ir_dialect *dialect, const ir_text *code, unsigned types,
                      ir_text *text);

#endif

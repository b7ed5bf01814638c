/* Computes the IR's operations on the host: to fold constants, and to follow one thread. */
#include "ir/node.h"

#include <math.h>
#include <string.h>

#define HALF_DIGITS 11
#define HALF_MIN_EXPONENT (-13) /* as frexp counts it */
#define HALF_MAX 65504

static long double round_to_half(long double number)
{
    int exponent;
    frexpl(number, &exponent);
    int last_place = (int)max_i64(exponent, HALF_MIN_EXPONENT) - HALF_DIGITS;
    long double rounded = ldexpl(rintl(ldexpl(number, -last_place)), last_place);
    return fabsl(rounded) > HALF_MAX ? rounded * INFINITY : rounded;
}

uint64_t ir_wrap(ir_type type, uint64_t bits)
{
    switch (type) {
    case IR_BOOL: return bits & 1;
    case IR_I32: return (uint64_t)(int64_t)(int32_t)bits;
    case IR_I64:
    case IR_U64:
    case IR_F64: return bits;
    default: return (uint32_t)bits;
    }
}

uint64_t ir_encode(ir_type type, long double number)
{
    if (type == IR_BOOL) return number != 0;
    if (type == IR_F64) {
        double real = (double)number;
        uint64_t bits;
        memcpy(&bits, &real, sizeof bits);
        return bits;
    }
    if (ir_is_float(type)) {
        float real = (float)(type == IR_F16 ? round_to_half(number) : number);
        uint32_t bits;
        memcpy(&bits, &real, sizeof bits);
        return bits;
    }
    if (!(number >= -0x1p63L && number < 0x1p64L)) return 0;
    return ir_wrap(type, number < 0 ? (uint64_t)(int64_t)number : (uint64_t)number);
}

long double ir_decode(ir_type type, uint64_t bits)
{
    if (type == IR_F64) {
        double real;
        memcpy(&real, &bits, sizeof real);
        return real;
    }
    if (ir_is_float(type)) {
        uint32_t word = (uint32_t)bits;
        float real;
        memcpy(&real, &word, sizeof real);
        return real;
    }
    return ir_is_signed(type) ? (long double)(int64_t)bits : (long double)bits;
}

/* A double has more than twice the digits of the narrower types, so rounding twice is harmless. */
static bool fold_float(ir_opcode opcode, double a, double b, double c, double *result)
{
    switch (opcode) {
    case IR_ADD: *result = a + b; return true;
    case IR_SUB: *result = a - b; return true;
    case IR_MUL: *result = a * b; return true;
    case IR_DIV: *result = a / b; return true;
    case IR_NEG: *result = -a; return true;
    case IR_ABS: *result = fabs(a); return true;
    case IR_FMA: *result = fma(a, b, c); return true;
    case IR_SQRT: *result = sqrt(a); return true;
    case IR_FLOOR: *result = floor(a); return true;
    case IR_CEIL: *result = ceil(a); return true;
    case IR_TRUNC: *result = trunc(a); return true;
    case IR_ROUND_EVEN: *result = rint(a); return true;
    default: return false;
    }
}

static bool fold_integer(ir_opcode opcode, ir_type type, uint64_t a, uint64_t b, uint64_t *result)
{
    switch (opcode) {
    case IR_ADD: *result = a + b; return true;
    case IR_SUB: *result = a - b; return true;
    case IR_MUL: *result = a * b; return true;
    case IR_DIV: *result = b ? a / b : 0; return true;
    case IR_MOD: *result = b ? a % b : 0; return true;
    case IR_NEG: *result = -a; return true;
    case IR_MUL_HIGH: *result = a * b >> 32; return true;
    case IR_AND: *result = a & b; return true;
    case IR_OR: *result = a | b; return true;
    case IR_XOR: *result = a ^ b; return true;
    case IR_NOT: *result = ~a; return true;
    case IR_SHL: *result = a << b % 64; return true;
    case IR_SHR:
        *result = ir_is_signed(type) ? (uint64_t)((int64_t)a >> b % 64) : a >> b % 64;
        return true;
    case IR_LOW_WORD: *result = a; return true;
    case IR_HIGH_WORD: *result = a >> 32; return true;
    case IR_EXTEND_8: *result = ((a & 0xff) ^ 0x80) - 0x80; return true;
    case IR_EXTEND_16: *result = ((a & 0xffff) ^ 0x8000) - 0x8000; return true;
    default: return false;
    }
}

bool ir_fold(const struct ir_node *node, uint64_t *bits)
{
    uint64_t word[3] = {0};
    long double number[3] = {0};
    for (int i = 0; i < 3 && node->operand[i]; i++) {
        word[i] = node->operand[i]->evaluated;
        number[i] = ir_decode(node->operand[i]->type, word[i]);
    }
    switch (node->opcode) {
    case IR_EQ: *bits = number[0] == number[1]; return true;
    case IR_NE: *bits = number[0] != number[1]; return true;
    case IR_LT: *bits = number[0] < number[1]; return true;
    case IR_LE: *bits = number[0] <= number[1]; return true;
    case IR_IS_NAN: *bits = isnan(number[0]) != 0; return true;
    case IR_MIN: *bits = number[0] < number[1] ? word[0] : word[1]; return true;
    case IR_MAX: *bits = number[0] > number[1] ? word[0] : word[1]; return true;
    case IR_SELECT: *bits = word[0] ? word[1] : word[2]; return true;
    case IR_CONVERT: *bits = ir_encode(node->type, number[0]); return true;
    case IR_BITCAST: *bits = ir_wrap(node->type, word[0]); return true;
    case IR_FROM_WORDS: *bits = word[0] | word[1] << 32; return true;
    default: break;
    }
    if (ir_is_float(node->type)) {
        double result;
        if (!fold_float(node->opcode, (double)number[0], (double)number[1], (double)number[2],
                        &result))
            return false;
        *bits = ir_encode(node->type, result);
        return true;
    }
    if (!fold_integer(node->opcode, node->type, word[0], word[1], bits)) return false;
    *bits = ir_wrap(node->type, *bits);
    return true;
}

static bool evaluate_node(ir_value node, const ir_thread *thread)
{
    for (int i = 0; i < IR_MAX_OPERANDS; i++)
        if (node->operand[i] && !node->operand[i]->known) return false;
    switch (node->opcode) {
    case IR_CONSTANT: return true;
    case IR_THREAD_ID: node->evaluated = thread->thread; return true;
    case IR_GROUP_ID: node->evaluated = thread->group[node->bits]; return true;
    case IR_PARAMETER: node->evaluated = thread->parameters[node->bits]; return true;
    case IR_LOOP: node->evaluated = node->operand[0]->evaluated; return true;
    default: return !ir_is_statement(node->opcode) && ir_fold(node, &node->evaluated);
    }
}

bool ir_evaluate(ir_value value, const ir_thread *thread, long double *result)
{
    for (ir_value node = value->builder->first; node && node != value->next; node = node->next)
        node->known = evaluate_node(node, thread);
    *result = ir_decode(value->type, value->evaluated);
    return value->known;
}

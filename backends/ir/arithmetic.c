/* The IR's operations on scalars, with the identities that shorten them. */
#include "ir/node.h"

/* Converts both to the later type, and returns it. */
static ir_type unify(ir_value *a, ir_value *b)
{
    ir_type type = (*a)->type > (*b)->type ? (*a)->type : (*b)->type;
    *a = ir_convert(*a, type);
    *b = ir_convert(*b, type);
    return type;
}

static bool constant(ir_value a)
{
    return a->opcode == IR_CONSTANT;
}

/* The same for operands that commute, which it puts in one order, with a constant second. */
static ir_type unify_commuting(ir_value *a, ir_value *b)
{
    ir_type type = unify(a, b);
    if (!constant(*b) && (constant(*a) || (*a)->id > (*b)->id)) {
        ir_value first = *b;
        *b = *a;
        *a = first;
    }
    return type;
}

static bool may_simplify(ir_value a)
{
    return !ir_is_float(a->type) || !a->builder->precise;
}

static bool equals(ir_value a, int number)
{
    return constant(a) && may_simplify(a) && ir_decode(a->type, a->bits) == number;
}

static bool negated(ir_value a)
{
    return a->opcode == IR_NEG && may_simplify(a);
}

/* Whether a is an integer (x op k), so that a further constant can join k. */
static bool ends_in_constant(ir_value a, ir_opcode opcode)
{
    return a->opcode == opcode && !ir_is_float(a->type) && constant(a->operand[1]);
}

static bool is_power_of_two(ir_value a)
{
    return constant(a) && !ir_is_float(a->type) && __builtin_popcountll(a->bits) == 1;
}

/* Devices offer little more than sums and products in IR_F16. */
static ir_value widen_half(ir_value a)
{
    return a->type == IR_F16 ? ir_convert(a, IR_F32) : a;
}

static ir_value function_of_one(ir_opcode opcode, ir_value a)
{
    ir_value wide = widen_half(a);
    return ir_convert(ir_apply(opcode, wide->type, wide, NULL, NULL), a->type);
}

static ir_value function_of_two(ir_opcode opcode, ir_value a, ir_value b)
{
    ir_value wide = widen_half(a);
    return ir_convert(ir_apply(opcode, wide->type, wide, widen_half(b), NULL), a->type);
}

ir_value ir_add(ir_value a, ir_value b)
{
    ir_type type = unify_commuting(&a, &b);
    if (equals(b, 0)) return a;
    if (negated(b)) return ir_sub(a, b->operand[0]);
    if (negated(a)) return ir_sub(b, a->operand[0]);
    if (constant(b) && ends_in_constant(a, IR_ADD))
        return ir_add(a->operand[0], ir_add(a->operand[1], b));
    return ir_apply(IR_ADD, type, a, b, NULL);
}

ir_value ir_sub(ir_value a, ir_value b)
{
    ir_type type = unify(&a, &b);
    if (equals(b, 0)) return a;
    if (equals(a, 0)) return ir_neg(b);
    if (negated(b)) return ir_add(a, b->operand[0]);
    if (a == b && !ir_is_float(type)) return ir_like(a, 0);
    return ir_apply(IR_SUB, type, a, b, NULL);
}

ir_value ir_mul(ir_value a, ir_value b)
{
    ir_type type = unify_commuting(&a, &b);
    if (equals(b, 0)) return b;
    if (equals(b, 1)) return a;
    if (equals(b, -1)) return ir_neg(a);
    if (constant(b) && negated(a)) return ir_mul(a->operand[0], ir_neg(b));
    if (constant(b) && ends_in_constant(a, IR_MUL))
        return ir_mul(a->operand[0], ir_mul(a->operand[1], b));
    return ir_apply(IR_MUL, type, a, b, NULL);
}

ir_value ir_div(ir_value a, ir_value b)
{
    unify(&a, &b);
    if (equals(b, 1)) return a;
    if (is_power_of_two(b)) return ir_shr_k(a, __builtin_ctzll(b->bits));
    return function_of_two(IR_DIV, a, b);
}

ir_value ir_mod(ir_value a, ir_value b)
{
    ir_type type = unify(&a, &b);
    if (is_power_of_two(b)) return ir_and(a, ir_sub_k(b, 1));
    return ir_apply(IR_MOD, type, a, b, NULL);
}

ir_value ir_neg(ir_value a)
{
    return a->opcode == IR_NEG ? a->operand[0] : ir_apply(IR_NEG, a->type, a, NULL, NULL);
}

ir_value ir_abs(ir_value a)
{
    if (ir_is_float(a->type)) return function_of_one(IR_ABS, a);
    return ir_is_signed(a->type) ? ir_max(a, ir_neg(a)) : a;
}

ir_value ir_min(ir_value a, ir_value b)
{
    unify_commuting(&a, &b);
    return a == b ? a : function_of_two(IR_MIN, a, b);
}

ir_value ir_max(ir_value a, ir_value b)
{
    unify_commuting(&a, &b);
    return a == b ? a : function_of_two(IR_MAX, a, b);
}

ir_value ir_mul_high(ir_value a, ir_value b)
{
    a = ir_convert(a, IR_U32);
    return ir_apply(IR_MUL_HIGH, IR_U32, a, ir_convert(b, IR_U32), NULL);
}

ir_value ir_fma(ir_value a, ir_value b, ir_value c)
{
    unify(&a, &c);
    ir_type type = unify_commuting(&a, &b);
    bool trivial = equals(b, 0) || equals(b, 1) || equals(b, -1) || equals(c, 0) || constant(a);
    if (trivial || type < IR_F32) return ir_add(ir_mul(a, b), c);
    return ir_apply(IR_FMA, type, a, b, ir_convert(c, type));
}

ir_value ir_sqrt(ir_value a)
{
    return function_of_one(IR_SQRT, a);
}

ir_value ir_floor(ir_value a)
{
    return function_of_one(IR_FLOOR, a);
}

ir_value ir_ceil(ir_value a)
{
    return function_of_one(IR_CEIL, a);
}

ir_value ir_trunc(ir_value a)
{
    return function_of_one(IR_TRUNC, a);
}

ir_value ir_round_even(ir_value a)
{
    return function_of_one(IR_ROUND_EVEN, a);
}

/* ---- Bits ---- */

static bool all_ones(ir_value a)
{
    return constant(a) && a->bits == ir_wrap(a->type, UINT64_MAX);
}

ir_value ir_and(ir_value a, ir_value b)
{
    ir_type type = unify_commuting(&a, &b);
    if (equals(b, 0)) return b;
    return a == b || all_ones(b) ? a : ir_apply(IR_AND, type, a, b, NULL);
}

ir_value ir_or(ir_value a, ir_value b)
{
    ir_type type = unify_commuting(&a, &b);
    if (all_ones(b)) return b;
    return a == b || equals(b, 0) ? a : ir_apply(IR_OR, type, a, b, NULL);
}

ir_value ir_xor(ir_value a, ir_value b)
{
    ir_type type = unify_commuting(&a, &b);
    return equals(b, 0) ? a : ir_apply(IR_XOR, type, a, b, NULL);
}

ir_value ir_not(ir_value a)
{
    return a->opcode == IR_NOT ? a->operand[0] : ir_apply(IR_NOT, a->type, a, NULL, NULL);
}

static ir_value shift(ir_opcode opcode, ir_value a, ir_value count)
{
    if (equals(count, 0) || equals(a, 0)) return a;
    return ir_apply(opcode, a->type, a, ir_convert(count, IR_U32), NULL);
}

ir_value ir_shl(ir_value a, ir_value count)
{
    return shift(IR_SHL, a, count);
}

ir_value ir_shr(ir_value a, ir_value count)
{
    return shift(IR_SHR, a, count);
}

/* ---- Comparisons ---- */

/* The IR_I32 that an IR_I64 is known to equal, or NULL. */
static ir_value as_i32(ir_value a)
{
    if (a->opcode == IR_CONVERT && a->operand[0]->type == IR_I32) return a->operand[0];
    int64_t number = (int64_t)a->bits;
    bool fits = constant(a) && number >= INT32_MIN && number <= INT32_MAX;
    return fits ? ir_int(a->builder, IR_I32, number) : NULL;
}

static ir_value compare(ir_opcode opcode, ir_value a, ir_value b)
{
    ir_type type = unify(&a, &b);
    /* This is cheaper, and lavapipe 22.3 finds the widened -1 not less than 0. */
    if (type == IR_I64 && as_i32(a) && as_i32(b)) return compare(opcode, as_i32(a), as_i32(b));
    bool is_unsigned = type == IR_U32 || type == IR_U64;
    bool below_zero = opcode == IR_LT ? equals(b, 0) : opcode == IR_LE && equals(a, 0);
    if ((a == b && !ir_is_float(type)) || (is_unsigned && below_zero))
        return ir_int(a->builder, IR_BOOL, opcode == IR_EQ || opcode == IR_LE);
    a = widen_half(a);
    return ir_apply(opcode, IR_BOOL, a, widen_half(b), NULL);
}

ir_value ir_eq(ir_value a, ir_value b)
{
    return compare(IR_EQ, a, b);
}

ir_value ir_ne(ir_value a, ir_value b)
{
    return compare(IR_NE, a, b);
}

ir_value ir_lt(ir_value a, ir_value b)
{
    return compare(IR_LT, a, b);
}

ir_value ir_le(ir_value a, ir_value b)
{
    return compare(IR_LE, a, b);
}

ir_value ir_gt(ir_value a, ir_value b)
{
    return compare(IR_LT, b, a);
}

ir_value ir_ge(ir_value a, ir_value b)
{
    return compare(IR_LE, b, a);
}

ir_value ir_is_nan(ir_value a)
{
    if (!ir_is_float(a->type)) return ir_int(a->builder, IR_BOOL, false);
    return ir_apply(IR_IS_NAN, IR_BOOL, widen_half(a), NULL, NULL);
}

ir_value ir_select(ir_value condition, ir_value if_true, ir_value if_false)
{
    ir_type type = unify(&if_true, &if_false);
    condition = ir_convert(condition, IR_BOOL);
    if (constant(condition)) return condition->bits ? if_true : if_false;
    if (if_true == if_false) return if_true;
    if (type == IR_BOOL) {
        ir_value chosen = ir_and(condition, if_true);
        return ir_or(chosen, ir_and(ir_not(condition), if_false));
    }
    return ir_apply(IR_SELECT, type, condition, if_true, if_false);
}

/* ---- Types ---- */

/* Whether a is a conversion from `type` that lost nothing. */
static bool widened_from(ir_value a, ir_type type)
{
    return a->opcode == IR_CONVERT && a->operand[0]->type == type &&
           ir_is_float(type) == ir_is_float(a->type) &&
           ir_type_bytes(a->type) >= ir_type_bytes(type);
}

ir_value ir_convert(ir_value a, ir_type type)
{
    if (a->type == type || a->builder->status != EPI_OK) return a;
    if (type == IR_BOOL) return ir_ne_k(a, 0);
    if (widened_from(a, type)) return a->operand[0];
    if ((type == IR_F16 || a->type == IR_F16) && type != IR_F32) a = ir_convert(a, IR_F32);
    return ir_apply(IR_CONVERT, type, a, NULL, NULL);
}

ir_value ir_bitcast(ir_value a, ir_type type)
{
    if (ir_type_bytes(a->type) != ir_type_bytes(type))
        return ir_fail(a->builder, EPI_ERROR_ARGUMENT, "a bitcast changes a value's size");
    if (ir_is_float(a->type) == ir_is_float(type)) return ir_convert(a, type);
    ir_type word = ir_type_bytes(type) == 8 ? IR_U64 : IR_U32;
    if (ir_is_float(type)) return ir_apply(IR_BITCAST, type, ir_convert(a, word), NULL, NULL);
    if (a->opcode == IR_BITCAST) return ir_convert(a->operand[0], type);
    return ir_convert(ir_apply(IR_BITCAST, word, a, NULL, NULL), type);
}

ir_value ir_low_word(ir_value a)
{
    if (a->opcode == IR_FROM_WORDS) return a->operand[0];
    return ir_apply(IR_LOW_WORD, IR_U32, a, NULL, NULL);
}

ir_value ir_high_word(ir_value a)
{
    if (a->opcode == IR_FROM_WORDS) return a->operand[1];
    return ir_apply(IR_HIGH_WORD, IR_U32, a, NULL, NULL);
}

ir_value ir_from_words(ir_type type, ir_value low, ir_value high)
{
    low = ir_convert(low, IR_U32);
    high = ir_convert(high, IR_U32);
    if (type == IR_F64) return ir_apply(IR_FROM_WORDS, type, low, high, NULL);
    return ir_convert(ir_or(ir_shl_k(ir_convert(high, IR_U64), 32), low), type);
}

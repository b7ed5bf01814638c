/* The table of signal operations, and the public queries of it. */
#include "graph/operations.h"

#include <string.h>

#define BIT(type) (1u << EPI_##type)
#define SIGNED (BIT(I8) | BIT(I16) | BIT(I32))
#define INTEGERS (SIGNED | BIT(U8) | BIT(U16) | BIT(U32))
#define FLOATS (BIT(F32) | BIT(F64))
#define REALS (INTEGERS | FLOATS)
#define COMPLEX_FLOATS (BIT(CF32) | BIT(CF64))
#define COMPLEXES (COMPLEX_FLOATS | BIT(CI16) | BIT(CI32))
#define PARTS (COMPLEXES >> EPI_COMPLEX_BIT)
#define NUMBERS (REALS | COMPLEXES)
#define STORED                                                                                     \
    (NUMBERS | BIT(I64) | BIT(F16) | BIT(BF16) | BIT(CU8) | BIT(CI8) | BIT(CI64) | BIT(CF16) |     \
     BIT(CBF16))

#define MAP EPI_OP_KIND_ELEMENTWISE
#define MAKE EPI_OP_KIND_GENERATOR
#define MOVE EPI_OP_KIND_MOVEMENT
#define REDUCE EPI_OP_KIND_REDUCTION
#define SCAN EPI_OP_KIND_SCAN
#define SCALED true
#define EXACT .exactness = ALWAYS_EXACT
#define EXACT_IF_REAL .exactness = EXACT_FOR_REALS
#define MIXES_PARTS .mixes_parts = true

#define UNWRAP(...) __VA_ARGS__
#define SPECIAL(op, name_, inputs, formula_, kind_, ...)                                           \
    [EPI_OP_##op] = {.name = #name_,                                                               \
                     .input_name = {UNWRAP inputs},                                                \
                     .formula = (formula_),                                                        \
                     .kind = (kind_),                                                              \
                     .types = __VA_ARGS__},
#define OP1(op, name, a, ...) SPECIAL(op, name, (#a), __VA_ARGS__)
#define OP2(op, name, a, b, ...) SPECIAL(op, name, (#a, #b), __VA_ARGS__)
#define OP3(op, name, a, b, c, ...) SPECIAL(op, name, (#a, #b, #c), __VA_ARGS__)

static const op_row table[] = {
#include "graph/operation_list.h"
};

int epi_op_count(void)
{
    return COUNT_OF(table) - 1;
}

const op_row *op_row_of(epi_op op)
{
    if (op >= 1 && (int)op < COUNT_OF(table)) return &table[op];
    set_error("op is %d; operations are numbered from 1 to %d", (int)op, epi_op_count());
    return NULL;
}

epi_status epi_op_describe(epi_op op, epi_op_info *info)
{
    REQUIRE(info);
    const op_row *row = op_row_of(op);
    if (!row) return EPI_ERROR_ARGUMENT;
    epi_op_info ours = {.kind = row->kind,
                        .input_count = op_input_count(row),
                        .is_scaled = row->is_scaled,
                        .types = row->types,
                        .name = row->name,
                        .formula = row->formula};
    memcpy(ours.input_name, row->input_name, sizeof ours.input_name);
    return write_struct("info", info, &ours, sizeof ours);
}

epi_status epi_op_find(const char *name, epi_op *op)
{
    REQUIRE(name);
    REQUIRE(op);
    for (int i = 1; i < COUNT_OF(table); i++) {
        if (strcmp(table[i].name, name) == 0) {
            *op = (epi_op)i;
            return EPI_OK;
        }
    }
    return FAIL(EPI_ERROR_ARGUMENT, "no operation is named \"%.64s\"", name);
}

epi_type epi_op_result_type(epi_op op, epi_type type)
{
    if (op < 1 || (int)op >= COUNT_OF(table)) return EPI_TYPE_DEFAULT;
    if (!epi_type_size(type) || !(table[op].types >> type & 1)) return EPI_TYPE_DEFAULT;

    const int complex_bit = (int)type & EPI_COMPLEX_BIT;
    const bool is_narrow = epi_type_size(epi_type_scalar(type)) < 4;
    const bool is_float = epi_type_is_float(type);
    const epi_type as_sum = is_float ? type : (epi_type)(EPI_I64 | complex_bit);
    const epi_type as_float =
        is_float ? type : (epi_type)((is_narrow ? EPI_F32 : EPI_F64) | complex_bit);
    switch (table[op].result) {
    case RESULT_SAME: break;
    case RESULT_SCALAR: return epi_type_scalar(type);
    case RESULT_COMPLEX: return epi_type_complex(type);
    case RESULT_UNSIGNED: return SIGNED >> type & 1 ? (epi_type)(type - EPI_I8 + EPI_U8) : type;
    case RESULT_COUNT: return EPI_I64;
    case RESULT_SUM: return as_sum;
    case RESULT_FLOAT: return as_float;
    case RESULT_REAL_FLOAT: return epi_type_scalar(as_float);
    case RESULT_NORM: return complex_bit ? epi_type_scalar(as_float) : as_sum;
    case RESULT_DOT: return is_narrow ? as_sum : as_float;
    }
    return type;
}

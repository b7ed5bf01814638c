/* Runs when the library is built, and prints a loop in C for each element-wise operation and type.
 * The loops have no branches, so that the compiler vectorises them. */
#include "cpu/ops/kernels/complex_products.h"
#include "ir/formulas/formulas.h"
#include "ir/print.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TYPE_LIMIT (2 * EPI_COMPLEX_BIT)

/* ---- The dialect ---- */

static const ir_spelling spellings[] = {
    {IR_PARAMETER, .pattern = "p$#"},
    {IR_MIN, .pattern = "($0<$1?$0:$1)"},
    {IR_MAX, .pattern = "($0>$1?$0:$1)"},
    {IR_FMA, .pattern = "multiply_add$F($0,$1,$2)"},
    {IR_AND, .pattern = "($0&$1)"},
    {IR_OR, .pattern = "($0|$1)"},
    {IR_LOOP, .pattern = "INDEPENDENT for($T $N=$0;$N<$1;$N+=$2){"},
    {0},
};

static const ir_helper helpers[] = {
    {"uint", .text = "#define uint uint32_t"},
    {"float_to_half",
     .text = "static inline uint float_to_half(float x){\n" IR_FLOAT_TO_HALF_BODY "}"},
    {"half_to_float",
     .text = "static inline float half_to_float(uint h){\n" IR_HALF_TO_FLOAT_BODY "}"},
    {0},
};

static const ir_dialect dialect = {
    .type =
        {{"bool"}, {"int32_t"}, {"uint"}, {"int64_t"}, {"uint64_t"}, {NULL}, {"float"}, {"double"}},
    .literal =
        {[IR_I32] = {"", ""}, {"", "u"}, {"", "ll"}, {"", "ull"}, {NULL}, {"", "f"}, {"", ""}},
    .narrow_type = {"uint8_t", "uint16_t"},
    .f32_suffix = "f",
    .bound = {.address = "$0", .memory = "(($E*)b$#)[$A]"},
    .spellings = spellings,
    .helpers = helpers,
};

/* Buffers are the inputs and then the output, and parameters are in this order. */
enum { COUNT_WORD, SCALE_WORD = 2, ROUNDING_WORD };
static const char opening[] =
    "(void*b3,const void*const in[EPI_MAX_OPERANDS],int64_t count,const void*given){\n"
    "const block_options*options=given;\n"
    "const void*b0=in[0],*b1=in[1],*b2=in[2];\n"
    "uint p0=(uint)count,p1=(uint)(count>>32),p2=(uint)options->scale,p3=(uint)options->rounding;\n"
    "(void)b1,(void)b2,(void)p2,(void)p3;\n";

/* ---- One kernel ---- */

typedef struct kernel {
    epi_op op;
    int input_count;
    epi_type first, second, out;
    ir_builder *builder;
    ir_buffer buffer[EPI_MAX_OPERANDS + 1];
} kernel;

static ir_value open_loop(ir_builder *builder)
{
    return ir_loop(ir_int(builder, IR_I64, 0), ir_parameter(builder, IR_I64, COUNT_WORD),
                   ir_int(builder, IR_I64, 1));
}

static ir_complex result_at(const kernel *k, ir_value i, ir_value scale, ir_value *unusual)
{
    formula use = {.op = k->op,
                   .type = k->first,
                   .result_type = k->out,
                   .scale = scale,
                   .rounding = ir_parameter(k->builder, IR_I32, ROUNDING_WORD),
                   .unusual = unusual};
    for (int n = 0; n < k->input_count; n++) {
        epi_type type = n == 1 ? k->second : k->first;
        if (epi_type_is_complex(type))
            use.in[n] = ir_cload(k->buffer[n], type, ir_mul_k(i, 2), NULL, false);
        else
            ir_load(k->buffer[n], type, i, NULL, 1, &use.in[n].re);
    }
    return formula_result(&use);
}

static void write_loop(const kernel *k, ir_value scale, bool all_usual)
{
    ir_value i = open_loop(k->builder), unusual;
    ir_complex result = result_at(k, i, scale, all_usual ? &unusual : NULL);
    ir_buffer out = k->buffer[EPI_MAX_OPERANDS];
    if (result.im)
        ir_cstore(out, k->out, ir_mul_k(i, 2), NULL, false, result);
    else
        ir_store(out, k->out, i, NULL, 1, &result.re);
    ir_end(k->builder);
}

/* Whether any element needs the formula's branches; NULL if it has none. */
static ir_value find_unusual(const kernel *k, ir_value scale)
{
    ir_variable found = ir_declare(ir_int(k->builder, IR_U32, 0));
    ir_value unusual = NULL;
    result_at(k, open_loop(k->builder), scale, &unusual);
    if (unusual) ir_set(found, ir_or(ir_get(found), unusual));
    ir_end(k->builder);
    return unusual ? ir_get(found) : NULL;
}

/* A block with no scale and no unusual element takes a shorter loop than others. */
static void write_kernel(const kernel *k, bool is_scaled)
{
    ir_value no_scale = ir_int(k->builder, IR_I32, 0);
    ir_value scale = is_scaled ? ir_parameter(k->builder, IR_I32, SCALE_WORD) : no_scale;
    ir_value general = find_unusual(k, scale);
    if (is_scaled) general = general ? ir_or(general, scale) : scale;
    if (general) {
        ir_if(general);
        write_loop(k, scale, false);
        ir_else(k->builder);
    }
    write_loop(k, no_scale, true);
    if (general) ir_end(k->builder);
}

/* ---- The file ---- */

typedef struct generated {
    ir_text functions, cases;
} generated;

static void add_kernel(generated *file, epi_op op, const epi_op_info *info, epi_type first,
                       epi_type second, epi_type out)
{
    kernel k = {op, info->input_count, first, second, out, .builder = ir_create()};
    if (!k.builder) {
        file->functions.failed = true;
        return;
    }
    for (int n = 0; n < COUNT_OF(k.buffer); n++) k.buffer[n] = ir_new_buffer(k.builder, 0);
    write_kernel(&k, info->is_scaled && (op == EPI_OP_CONVERT || !epi_type_is_float(first)));

    char name[64];
    snprintf(name, sizeof name, "%s_%s_%s_%s", info->name, epi_type_name(first),
             epi_type_name(second), epi_type_name(out));
    ir_text_add(&file->functions, "static void %s%s", name, opening);
    ir_print_statements(k.builder, &dialect, &file->functions);
    ir_text_add(&file->functions, "}\n");
    ir_text_add(&file->cases, "case BLOCK_KEY(%d,%d,%d,%d):return %s;\n", (int)op, (int)first,
                (int)second, (int)out, name);
    file->functions.failed |= ir_status(k.builder) != EPI_OK;
    ir_destroy(k.builder);
}

static void add_kernels(generated *file, epi_op op, const epi_op_info *info, epi_type type)
{
    if (op != EPI_OP_CONVERT) {
        if (!is_complex_product(op, type, type))
            add_kernel(file, op, info, type, type, epi_op_result_type(op, type));
    } else if (!epi_type_is_complex(type)) {
        for (epi_type out = EPI_U8; out <= EPI_F64; out++)
            add_kernel(file, op, info, type, type, out);
    }
    if ((op == EPI_OP_MUL || op == EPI_OP_DIV) && (type == EPI_CF32 || type == EPI_CF64))
        add_kernel(file, op, info, type, epi_type_scalar(type), type);
}

static bool write_file(const char *path, const generated *file)
{
    ir_text whole = {0};
    ir_text_add(&whole, "#include \"cpu/ops/kernels/block_support.h\"\n");
    ir_print_helpers(&dialect, &file->functions, 0, &whole);
    ir_text_add(&whole,
                "%sblock_kernel*ISA_VARIANT(block_kernel_find)(epi_op op,epi_type first,"
                "epi_type second,epi_type out){\nswitch(BLOCK_KEY(op,first,second,out)){\n"
                "%sdefault:return NULL;}}\n",
                file->functions.characters, file->cases.characters);
    FILE *stream = whole.failed ? NULL : fopen(path, "w");
    bool written = stream && fputs(whole.characters, stream) >= 0;
    free(whole.characters);
    return stream && fclose(stream) == 0 && written;
}

static void print_error(const char *message)
{
    fprintf(stderr, "%s\n", message);
}

int main(int argc, char **argv)
{
    static const epi_services services = {sizeof services, print_error};
    support_init(&services);
    generated file = {0};
    for (epi_op op = 1; (int)op <= epi_op_count(); op++) {
        epi_op_info info = EPI_OP_INFO();
        if (epi_op_describe(op, &info) != EPI_OK) return EXIT_FAILURE;
        if (info.kind != EPI_OP_KIND_ELEMENTWISE || op == EPI_OP_COPY) continue;
        for (epi_type type = 1; type < TYPE_LIMIT; type++)
            if (info.types >> type & 1) add_kernels(&file, op, &info, type);
    }
    bool written =
        argc == 2 && !file.functions.failed && !file.cases.failed && write_file(argv[1], &file);
    free(file.functions.characters);
    free(file.cases.characters);
    if (!written) print_error("cannot write the block kernels to the file named as the argument");
    return written ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* OpenCL C 1.2. */
#include "gpu/dialects/dialects.h"

#define F32_AND_F64 (IR_MASK(IR_F32) | IR_MASK(IR_F64))

static const ir_spelling spellings[] = {
    {IR_THREAD_ID, .pattern = "(uint)get_local_id(0)"},
    {IR_GROUP_ID, .pattern = "(uint)get_group_id($#)"},
    {IR_ADD, "add_$T($0,$1)", F32_AND_F64, .precise = true},
    {IR_SUB, "add_$T($0,-$1)", F32_AND_F64, .precise = true},
    {IR_MUL, "mul_$T($0,$1)", F32_AND_F64, .precise = true},
    {IR_MIN, "fmin($0,$1)", .types = IR_FLOATS},
    {IR_MAX, "fmax($0,$1)", .types = IR_FLOATS},
    {IR_TEXEL_LOAD, "$T $N=read_imageui(b$#,(int2)($0,$1));", .types = IR_MASK(IR_U32)},
    {IR_TEXEL_LOAD, "$T $N=read_imagei(b$#,(int2)($0,$1));", .types = IR_MASK(IR_I32)},
    {IR_TEXEL_LOAD, .pattern = "$T $N=read_imagef(b$#,(int2)($0,$1));"},
    {IR_TEXEL_STORE, .pattern = "write_imagef(b$#,(int2)($0,$1),$V);"},
    {IR_BARRIER, .pattern = "barrier(CLK_LOCAL_MEM_FENCE);"},
    {IR_BUFFER_BARRIER, .pattern = "barrier(CLK_LOCAL_MEM_FENCE|CLK_GLOBAL_MEM_FENCE);"},
    {0},
};

#define UNFUSED(name, type, sign)                                                                  \
    name "_" type, .text = "FUNCTION " type " " name "_" type "(" type " a," type " b){\n"         \
                           "#pragma OPENCL FP_CONTRACT OFF\nreturn a" sign "b;}"

static const ir_helper helpers[] = {
    {NULL, "#pragma OPENCL EXTENSION cl_khr_fp64:enable", IR_MASK(IR_F64)},
    {NULL, "#pragma OPENCL EXTENSION cl_khr_fp16:enable", IR_MASK(IR_F16)},
    {"FUNCTION", .text = "#define FUNCTION static inline"},
    {UNFUSED("add", "float", "+")},
    {UNFUSED("mul", "float", "*")},
    {UNFUSED("add", "double", "+")},
    {UNFUSED("mul", "double", "*")},
    {"low_word", .text = "#define low_word(x) (uint)as_ulong(x)"},
    {"high_word", .text = "#define high_word(x) (uint)(as_ulong(x)>>32)"},
    {"make_double", .text = "#define make_double(l,h) as_double((ulong)(h)<<32|(l))"},
    {"float_to_half", .text = "FUNCTION uint float_to_half(float x){"
                              "ushort h;vstore_half_rte(x,0,(half*)&h);return h;}"},
    {"half_to_float", .text = "FUNCTION float half_to_float(uint bits){"
                              "ushort h=(ushort)bits;return vload_half(0,(const half*)&h);}"},
    {0},
};

static const char *argument_type(const ir_builder *builder, int buffer)
{
    const ir_image *image = &builder->image[buffer];
    if (image->channel)
        return image->written_channels ? "write_only image2d_t " : "read_only image2d_t ";
    return builder->buffer_flags[buffer] & IR_UNCHANGING ? "global uchar*restrict "
                                                         : "global uchar*";
}

static void print_opening(ir_builder *builder, const ir_dialect *dialect, const gpu_source *source,
                          ir_text *text)
{
    ir_text_add(text, "typedef struct{uint word[%d];}parameters;\n", source->parameter_count);
    ir_text_add(text, "kernel __attribute__((reqd_work_group_size(%d,1,1))) void epi_kernel(",
                source->group_size);
    for (int i = 0; i < builder->buffer_count; i++)
        ir_text_add(text, "%sb%d,long o%d,", argument_type(builder, i), i, i);
    ir_text_add(text, "parameters p){\n");
    for (int i = 0; i < builder->shared_count; i++)
        ir_text_add(text, "local %s s%d[%d];\n", shared_array_type(dialect, &builder->shared[i]), i,
                    builder->shared[i].length);
    if (builder->buffer_count > 0) ir_text_add(text, "if(o0==LONG_MIN)return;\n");
    for (int i = 0; i < builder->buffer_count; i++)
        if (!builder->image[i].channel) ir_text_add(text, "b%d+=o%d;\n", i, i);
}

/* If the code after the last barrier joins the early return directly, PoCL 3.1 may take one
 * thread's branches for all of them. A barrier keeps the two apart. */
static void print_closing(ir_text *text)
{
    if (ir_text_has(text, "barrier")) ir_text_add(text, "barrier(CLK_LOCAL_MEM_FENCE);\n");
}

/* Intel's compiler for CPUs takes a negated float that is kept across a barrier to be the same in
 * every thread. So it is shown no negation: not the operator, whose place is taken by a sign bit
 * that it cannot know, nor the one that it makes to contract a - b * c. */
static const ir_spelling hidden_negation[] = {
    {IR_NEG, "as_half((ushort)(as_ushort($0)^(SIGN_BIT>>16)))", .types = IR_MASK(IR_F16)},
    {IR_NEG, "as_float(as_uint($0)^SIGN_BIT)", .types = IR_MASK(IR_F32)},
    {IR_NEG, "as_double(as_ulong($0)^(ulong)SIGN_BIT<<32)", .types = IR_MASK(IR_F64)},
    {0},
};

static const ir_helper hidden_negation_helpers[] = {
    {NULL, "#pragma OPENCL FP_CONTRACT OFF", IR_FLOATS},
    {"SIGN_BIT", .text = "#define SIGN_BIT (0x80000000u|(uint)get_global_offset(0))"},
    {0},
};

static const ir_spelling unfused_fma[] = {{IR_FMA, "($0*$1+$2)", .types = IR_MASK(IR_F32)}, {0}};

static void adapt(ir_dialect *dialect, const gpu_caps *caps, const gpu_source *source)
{
    (void)source;
    if (caps->emulates_fma) dialect->device_spellings[0] = unfused_fma;
    if (!caps->loses_negations) return;
    dialect->device_spellings[1] = hidden_negation;
    dialect->device_helpers = hidden_negation_helpers;
}

#define WIDTHS(name) name, name "2", name "4"

const gpu_language gpu_opencl_c = {
    .dialect =
        {
            .type = {{"bool"},
                     {WIDTHS("int")},
                     {WIDTHS("uint")},
                     {WIDTHS("long")},
                     {WIDTHS("ulong")},
                     {WIDTHS("half")},
                     {WIDTHS("float")},
                     {WIDTHS("double")}},
            .literal = {[IR_I32] = {"", ""},
                        {"", "u"},
                        {"", "l"},
                        {"", "ul"},
                        {"(half)", "f"},
                        {"", "f"},
                        {"", ""}},
            .narrow_type = {"uchar", "ushort"},
            .f32_suffix = "",
            .vector = {"($T)(", ")"},
            .bound = {.address = "b$#+$0*$Ul", .memory = "*(global $E*)($A)"},
            .spellings = spellings,
            .helpers = helpers,
            .deepest_expression = GPU_DEEPEST_EXPRESSION,
        },
    .print_opening = print_opening,
    .print_closing = print_closing,
    .adapt = adapt,
    /* Oclgrind counts this warning on standard error in spite of -w. */
    .first_line = "#pragma clang diagnostic ignored \"-Wparentheses-equality\"\n",
};

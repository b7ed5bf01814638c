/* GLSL 4.50 for Vulkan. */
#include "gpu/dialects/dialects.h"

#include <stdlib.h>

#define PUSH_CONSTANT_WORDS 32
#define F32_AND_F64 (IR_MASK(IR_F32) | IR_MASK(IR_F64))

static const ir_spelling spellings[] = {
    {IR_THREAD_ID, .pattern = "gl_LocalInvocationID.x"},
    {IR_GROUP_ID, .pattern = "gl_WorkGroupID.$X"},
    {IR_ADD, "add_$T($0,$1)", F32_AND_F64, .precise = true},
    {IR_SUB, "add_$T($0,-$1)", F32_AND_F64, .precise = true},
    {IR_MUL, "mul_$T($0,$1)", F32_AND_F64, .precise = true},
    {IR_DIV, "div_$T($0,$1)", .types = F32_AND_F64},
    {IR_TRUNC, "trunc_double($0)", .types = IR_MASK(IR_F64)},
    {IR_ROUND_EVEN, "rint_double($0)", .types = IR_MASK(IR_F64)},
    {IR_ABS, .pattern = "abs($0)"},
    {IR_ROUND_EVEN, .pattern = "roundEven($0)"},
    {IR_IS_NAN, .pattern = "isnan($0)"},
    {IR_SELECT, .pattern = "mix($2,$1,$0)"},
    {IR_CONVERT, "uint_to_float($0)", IR_MASK(IR_F32), .from = IR_MASK(IR_U32)},
    {IR_CONVERT, .pattern = "$T($0)"},
    {IR_EXTEND_8, .pattern = "bitfieldExtract(int($0),0,8)"},
    {IR_EXTEND_16, .pattern = "bitfieldExtract(int($0),0,16)"},
    {IR_LOAD, .pattern = "uint($M)"},
    {IR_STORE, .pattern = "$M=$E($V);"},
    {IR_TEXEL_LOAD, .pattern = "$T $N=texelFetch(b$#,ivec2($0,$1),0);"},
    {IR_TEXEL_STORE, .pattern = "imageStore(b$#,ivec2($0,$1),$V);"},
    {IR_BARRIER, .pattern = "barrier();"},
    {IR_BUFFER_BARRIER, .pattern = "groupMemoryBarrier();barrier();"},
    {0},
};

#define EXTENSION(name) "#extension GL_EXT_" name ":require"

/* Within a function, `precise` does not spread to all that its operands came from. */
#define UNFUSED(name, type, sign)                                                                  \
    name "_" type, .text = type " " name "_" type "(" type " a," type " b){"                       \
                                "precise " type " c=a" sign "b;return c;}"

/* Devices multiply by the reciprocal, so a divisor is scaled to where that is a normal number. */
#define DIVISION(type, huge, tiny)                                                                 \
    "div_" type, .text = type " div_" type "(" type " a," type " b){" type " s=abs(b)>" huge       \
                              "?0.25:1.0;"                                                         \
                              "s=abs(b)<" tiny "?18014398509481984.0:s;"                           \
                              "precise " type " c=(a*s)/(b*s);return c;}"

static const ir_helper helpers[] = {
    {"int64_t", EXTENSION("shader_explicit_arithmetic_types_int64"),
     IR_MASK(IR_I64) | IR_MASK(IR_U64)},
    {NULL, EXTENSION("shader_explicit_arithmetic_types_float16"), IR_MASK(IR_F16)},
    {"uint8_t", .text = EXTENSION("shader_8bit_storage")},
    {"uint16_t", .text = EXTENSION("shader_16bit_storage")},
    {"buffer_reference", .text = EXTENSION("buffer_reference")},
    {"texture2D", .text = EXTENSION("samplerless_texture_functions")},
    {UNFUSED("add", "float", "+")},
    {UNFUSED("mul", "float", "*")},
    {UNFUSED("add", "double", "+")},
    {UNFUSED("mul", "double", "*")},
    {DIVISION("float", "8e37", "2e-38")},
    {DIVISION("double", "4e307lf", "3e-308lf")},
    /* Lavapipe, on a host without AVX-512, gets trunc and roundEven of doubles wrong, but not
       floor. */
    {"with_sign", .text = "double with_sign(double size,double a){uvec2 w=unpackDouble2x32(size);"
                          "w.y|=unpackDouble2x32(a).y&0x80000000u;return packDouble2x32(w);}"},
    {"trunc_double", .text = "double trunc_double(double a){return with_sign(floor(abs(a)),a);}"},
    {"rint_double", .text =
                        "double rint_double(double a){precise double f=floor(abs(a)),d=abs(a)-f;"
                        "bool odd=f!=2.0*floor(0.5*f),up=mix(d>0.5,d>=0.5,odd);"
                        "return with_sign(mix(f,f+1.0,up),a);}"},
    /* SwiftShader rounds twice from 2^31 up. Here only the sum rounds. */
    {"uint_to_float", .text = "float uint_to_float(uint a){precise float c="
                              "fma(float(int(a>>16)),65536.0,float(int(a&0xffffu)));return c;}"},
    {"mul_hi", .text = "uint mul_hi(uint a,uint b){uint h,l;umulExtended(a,b,h,l);return h;}"},
    {"as_uint", .text = "#define as_uint floatBitsToUint"},
    {"as_float", .text = "#define as_float uintBitsToFloat"},
    {"as_ulong", .text = "#define as_ulong doubleBitsToUint64"},
    {"as_double", .text = "#define as_double uint64BitsToDouble"},
    {"low_word", .text = "#define low_word(d) unpackDouble2x32(d).x"},
    {"high_word", .text = "#define high_word(d) unpackDouble2x32(d).y"},
    {"make_double", .text = "#define make_double(l,h) packDouble2x32(uvec2(l,h))"},
    /* packHalf2x16 may round either way, and unpackHalf2x16 may flush subnormals. */
    {"float_to_half", .text = "uint float_to_half(float x){\n" IR_FLOAT_TO_HALF_BODY "}"},
    {"half_to_float", .text = "float half_to_float(uint h){\n" IR_HALF_TO_FLOAT_BODY "}"},
    {0},
};

static bool is_access(ir_value node)
{
    return node->live && (node->opcode == IR_LOAD || node->opcode == IR_STORE);
}

/* A buffer is declared once for each type that it is accessed as. In Vulkan `readonly` says that
 * the kernel does not write the memory through any buffer, which is false of an input in place. */
static void print_buffers(ir_builder *builder, const ir_dialect *dialect, ir_text *text)
{
    bool coherent = false;
    for (ir_value node = builder->first; node; node = node->next)
        if (node->opcode == IR_BUFFER_BARRIER) coherent = true;
    ir_text line = {0};
    for (ir_value node = builder->first; node; node = node->next) {
        if (!is_access(node)) continue;
        unsigned flags = builder->buffer_flags[node->bits];
        line.length = 0;
        ir_print_pattern(dialect, node,
                         flags & IR_BY_ADDRESS
                             ? "layout(buffer_reference,buffer_reference_align=$S,std430)"
                             : "layout(binding=$#,std430)",
                         &line);
        if (flags & IR_UNCHANGING) ir_text_add(&line, "readonly restrict ");
        if (coherent && !(flags & IR_UNCHANGING)) ir_text_add(&line, "coherent ");
        ir_print_pattern(dialect, node,
                         flags & IR_BY_ADDRESS ? "buffer B$#_$E{$E at;};\n"
                                               : "buffer B$#_$E{$E b$#_$E[];};\n",
                         &line);
        if (!line.failed && !ir_text_has(text, line.characters))
            ir_text_add(text, "%s", line.characters);
    }
    text->failed |= line.failed;
    free(line.characters);
}

static void print_images(const ir_builder *builder, ir_text *text)
{
    for (int i = 0; i < builder->buffer_count; i++) {
        epi_type type = builder->image[i].channel;
        int written = builder->image[i].written_channels;
        if (written)
            ir_text_add(text, "layout(binding=%d,%.*s%df)uniform writeonly image2D b%d;\n", i,
                        written, "rgba", 8 * epi_type_size(type), i);
        else if (type)
            ir_text_add(text, "layout(binding=%d)uniform %stexture2D b%d;\n", i,
                        type == EPI_U32   ? "u"
                        : type == EPI_I32 ? "i"
                                          : "",
                        i);
    }
}

static void print_opening(ir_builder *builder, const ir_dialect *dialect, const gpu_source *source,
                          ir_text *text)
{
    ir_text_add(text, "layout(local_size_x=%d)in;\n", source->group_size);
    int words = dialect->first_parameter + source->parameter_count;
    if (words <= PUSH_CONSTANT_WORDS)
        ir_text_add(text, "layout(push_constant)uniform");
    else
        ir_text_add(text, "layout(binding=%d,std430)readonly restrict buffer",
                    source->buffer_count);
    ir_text_add(text, " parameters{uint word[%d];}p;\n", words);
    print_buffers(builder, dialect, text);
    print_images(builder, text);
    for (int i = 0; i < builder->shared_count; i++)
        ir_text_add(text, "shared %s s%d[%d];\n", shared_array_type(dialect, &builder->shared[i]),
                    i, builder->shared[i].length);
    ir_text_add(text, "void main(){\n");
    for (int i = 0, word = 0; i < builder->buffer_count; i++, word++) {
        if (source->by_address >> i & 1) {
            ir_text_add(text, "uint64_t o%d=packUint2x32(uvec2(p.word[%d],p.word[%d]));\n", i, word,
                        word + 1);
            word++;
        } else {
            ir_text_add(text, "uint o%d=p.word[%d];\n", i, word);
        }
    }
}

static void adapt(ir_dialect *dialect, const gpu_caps *caps, const gpu_source *source)
{
    dialect->first_parameter = source->buffer_count + __builtin_popcount(source->by_address);
    if (!caps->has_8bit_storage) dialect->narrow_type[0] = NULL;
    if (!caps->has_16bit_storage) dialect->narrow_type[1] = NULL;
    if (!caps->has_i64) glsl_emulate_int64(dialect);
}

#define WIDTHS(name, prefix) name, prefix "vec2", prefix "vec4"

const gpu_language gpu_glsl = {
    .dialect =
        {
            .type = {{"bool"},
                     {WIDTHS("int", "i")},
                     {WIDTHS("uint", "u")},
                     {WIDTHS("int64_t", "i64")},
                     {WIDTHS("uint64_t", "u64")},
                     {WIDTHS("float16_t", "f16")},
                     {WIDTHS("float", "")},
                     {WIDTHS("double", "d")}},
            .literal = {[IR_I32] = {"", ""},
                        {"", "u"},
                        {"", "l"},
                        {"", "ul"},
                        {"", "hf"},
                        {"", ""},
                        {"", "lf"}},
            .narrow_type = {"uint8_t", "uint16_t"},
            .word_load = "bitfieldExtract($M,int(uint($A)&3u)*8,$B)",
            /* Other threads change only other bytes of the word, so this flips exactly the bits in
             * which ours differ from the new value. */
            .word_store = "{uint at=(uint($A)&3u)*8u;"
                          "atomicXor($M,bitfieldExtract(($M>>at)^$V,0,$B)<<at);}",
            .f32_suffix = "",
            .vector = {"$T(", ")"},
            .bound = {.address = "o$#+uint($0)*$Uu",
                      .memory = "b$#_$E[($A)/$Su]",
                      .word = "b$#_uint[($A)/4u]"},
            .by_address = {.address = "o$#+uint64_t(int64_t($0)*$Ul)",
                           .memory = "B$#_$E($A).at",
                           .word = "B$#_uint(($A)&~3ul).at"},
            .spellings = spellings,
            .helpers = helpers,
            .deepest_expression = GPU_DEEPEST_EXPRESSION,
        },
    .print_opening = print_opening,
    .adapt = adapt,
    .first_line = "#version 450\n",
};

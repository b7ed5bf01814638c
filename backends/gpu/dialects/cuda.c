/* CUDA C that needs no header. */
#include "gpu/dialects/dialects.h"

#define F16 IR_MASK(IR_F16)
#define F32 IR_MASK(IR_F32)
#define F64 IR_MASK(IR_F64)

static const ir_spelling spellings[] = {
    {IR_THREAD_ID, .pattern = "threadIdx.x"},
    {IR_GROUP_ID, .pattern = "blockIdx.$X"},
    {IR_ADD, "__fadd_rn($0,$1)", F32, .precise = true},
    {IR_SUB, "__fsub_rn($0,$1)", F32, .precise = true},
    {IR_MUL, "__fmul_rn($0,$1)", F32, .precise = true},
    {IR_ADD, "__dadd_rn($0,$1)", F64, .precise = true},
    {IR_SUB, "__dsub_rn($0,$1)", F64, .precise = true},
    {IR_MUL, "__dmul_rn($0,$1)", F64, .precise = true},
    {IR_MIN, "fmin$F($0,$1)", .types = IR_FLOATS},
    {IR_MAX, "fmax$F($0,$1)", .types = IR_FLOATS},
    {IR_MIN, .pattern = "least($0,$1)"},
    {IR_MAX, .pattern = "greatest($0,$1)"},
    {IR_MUL_HIGH, .pattern = "__umulhi($0,$1)"},
    {IR_CONVERT, "make_half($0)", .types = F16},
    {IR_CONVERT, "half_to_float($0.bits)", .from = F16},
    {IR_BARRIER, .pattern = "__syncthreads();"},
    {IR_BUFFER_BARRIER, .pattern = "__syncthreads();"},
    {0},
};

#define HALF_OPERATOR(sign, name)                                                                  \
    "FUNCTION f16 operator" sign "(f16 a,f16 b){f16 c;asm(\"" name ".f16 %0,%1,%2;\""              \
    ":\"=h\"(c.bits):\"h\"(a.bits),\"h\"(b.bits));return c;}\n"

static const ir_helper helpers[] = {
    {"FUNCTION", .text = "#define FUNCTION __device__ __forceinline__"},
    {"uint", .text = "typedef unsigned uint;"},
    {"i64", .text = "typedef long long i64;"},
    {"u64", .text = "typedef unsigned long long u64;"},
    {"pair<", .text = "template<class T>struct alignas(2*sizeof(T)) pair{T x,y;};"},
    {"quad<", .text = "template<class T>struct alignas(sizeof(T)<4?8:16) quad{T x,y,z,w;};"},
    {"least", .text = "template<class T>FUNCTION T least(T a,T b){return a<b?a:b;}"},
    {"greatest", .text = "template<class T>FUNCTION T greatest(T a,T b){return a>b?a:b;}"},
    {"as_uint", .text = "#define as_uint __float_as_uint"},
    {"as_float", .text = "#define as_float __uint_as_float"},
    {"as_ulong", .text = "#define as_ulong(x) (u64)__double_as_longlong(x)"},
    {"as_double", .text = "#define as_double(x) __longlong_as_double((i64)(x))"},
    {"low_word", .text = "#define low_word(x) (uint)as_ulong(x)"},
    {"high_word", .text = "#define high_word(x) (uint)(as_ulong(x)>>32)"},
    {"make_double", .text = "#define make_double(l,h) as_double((u64)(h)<<32|(l))"},
    {"float_to_half", .text = "FUNCTION uint float_to_half(float x){unsigned short h;"
                              "asm(\"cvt.rn.f16.f32 %0,%1;\":\"=h\"(h):\"f\"(x));return h;}"},
    {"half_to_float", .text =
                          "FUNCTION float half_to_float(uint bits){float x;unsigned short h=bits;"
                          "asm(\"cvt.f32.f16 %0,%1;\":\"=f\"(x):\"h\"(h));return x;}"},
    {NULL,
     "struct f16{unsigned short bits;};\n"
     "FUNCTION f16 make_half(float x){return f16{(unsigned short)float_to_half(x)};}\n"
     "FUNCTION f16 operator-(f16 a){return f16{(unsigned short)(a.bits^0x8000)};}\n" HALF_OPERATOR(
         "+", "add") HALF_OPERATOR("-", "sub") HALF_OPERATOR("*", "mul"),
     F16},
    {0},
};

static void print_opening(ir_builder *builder, const ir_dialect *dialect, const gpu_source *source,
                          ir_text *text)
{
    if (builder->shared_count > 0)
        ir_text_add(text, "extern __shared__ __align__(16) char epi_shared[];\n");
    ir_text_add(text, "struct parameters{uint word[%d];};\n", source->parameter_count);
    ir_text_add(text, "extern \"C\" __global__ void __launch_bounds__(%d) epi_kernel(",
                source->group_size);
    for (int i = 0; i < builder->buffer_count; i++)
        ir_text_add(text, "char*%sb%d,",
                    builder->buffer_flags[i] & IR_UNCHANGING ? "__restrict__ " : "", i);
    ir_text_add(text, "parameters p){\n");
    for (int i = 0, offset = 0; i < builder->shared_count; i++) {
        const char *type = shared_array_type(dialect, &builder->shared[i]);
        ir_text_add(text, "%s*s%d=(%s*)(epi_shared+%d);\n", type, i, type, offset);
        offset += shared_array_bytes(&builder->shared[i]);
    }
}

#define WIDTHS(name) name, "pair<" name ">", "quad<" name ">"

const gpu_language gpu_cuda_c = {
    .dialect =
        {
            .type = {{"bool"},
                     {WIDTHS("int")},
                     {WIDTHS("uint")},
                     {WIDTHS("i64")},
                     {WIDTHS("u64")},
                     {WIDTHS("f16")},
                     {WIDTHS("float")},
                     {WIDTHS("double")}},
            .literal = {[IR_I32] = {"", ""},
                        {"", "u"},
                        {"", "ll"},
                        {"", "ull"},
                        {"make_half(", "f)"},
                        {"", "f"},
                        {"", ""}},
            .narrow_type = {"unsigned char", "unsigned short"},
            .f32_suffix = "f",
            .vector = {"$T{", "}"},
            .bound = {.address = "b$#+$0*$Ull", .memory = "*($E*)($A)"},
            .spellings = spellings,
            .helpers = helpers,
            .deepest_expression = GPU_DEEPEST_EXPRESSION,
        },
    .print_opening = print_opening,
    .first_line = "",
};

/* 64-bit integers in GLSL for devices without shaderInt64. Each is a uvec2, low word first, which
 * is also how it lies in memory. Equality and the bitwise operators work on that as they stand.
 * Choices are made with mix(), which does not branch. */
#include "gpu/dialects/dialects.h"

#define I64 IR_MASK(IR_I64)
#define U64 IR_MASK(IR_U64)
#define F32 IR_MASK(IR_F32)
#define F64 IR_MASK(IR_F64)
#define WIDE (I64 | U64)

static const ir_spelling spellings[] = {
    {IR_ADD, "wide_add($0,$1)", .types = WIDE},
    {IR_SUB, "wide_sub($0,$1)", .types = WIDE},
    {IR_NEG, "wide_sub(uvec2(0u),$0)", .types = WIDE},
    {IR_MUL, "wide_mul($0,$1)", .types = WIDE},
    {IR_DIV, "wide_divide($0,$1).xy", .types = WIDE},
    {IR_MOD, "wide_divide($0,$1).zw", .types = WIDE},
    {IR_MIN, "wide_min($0,$1,true)", .types = I64},
    {IR_MIN, "wide_min($0,$1,false)", .types = U64},
    {IR_MAX, "wide_max($0,$1,true)", .types = I64},
    {IR_MAX, "wide_max($0,$1,false)", .types = U64},
    {IR_SHL, "wide_shl($0,$1)", .types = WIDE},
    {IR_SHR, "wide_sar($0,$1)", .types = I64},
    {IR_SHR, "wide_shr($0,$1)", .types = U64},
    {IR_LT, "wide_less($0,$1,true)", .from = I64},
    {IR_LT, "wide_less($0,$1,false)", .from = U64},
    {IR_LE, "(!wide_less($1,$0,true))", .from = I64},
    {IR_LE, "(!wide_less($1,$0,false))", .from = U64},
    {IR_SELECT, "mix($2,$1,bvec2($0))", .types = WIDE},
    {IR_CONVERT, "$0", WIDE, .from = WIDE},
    {IR_CONVERT, "wide_of_int($0)", WIDE, .from = IR_MASK(IR_I32)},
    {IR_CONVERT, "wide_of_float($0)", WIDE, .from = F32},
    {IR_CONVERT, "wide_of_double($0)", WIDE, .from = F64},
    {IR_CONVERT, "uvec2(uint($0),0u)", .types = WIDE},
    {IR_CONVERT, "signed_to_float($0)", F32, .from = I64},
    {IR_CONVERT, "wide_to_float($0)", F32, .from = U64},
    {IR_CONVERT, "wide_to_double($0,true)", F64, .from = I64},
    {IR_CONVERT, "wide_to_double($0,false)", F64, .from = U64},
    {IR_CONVERT, "$T($0.x)", .from = WIDE},
    {IR_BITCAST, "unpackDouble2x32($0)", .types = U64},
    {IR_BITCAST, "packDouble2x32($0)", .types = F64},
    {IR_PART, "wide_part($0,$#)", .types = WIDE},
    {IR_LOOP, "for($T $N=$0;wide_less($N,$1,true);$N=wide_add($N,$2)){", .types = I64},
    {IR_LOOP, "for($T $N=$0;wide_less($N,$1,false);$N=wide_add($N,$2)){", .types = U64},
    {0},
};

/* The product by 2^32 and the difference are exact. */
#define WIDE_OF(type)                                                                              \
    "wide_of_" type, .text = "uvec2 wide_of_" type "(" type " a){" type " size=floor(abs(a)),"     \
                             "high=floor(size*(1.0/4294967296.0));"                                \
                             "uvec2 w=uvec2(uint(size-high*4294967296.0),uint(high));"             \
                             "return mix(w,wide_sub(uvec2(0u),w),bvec2(a<0.0));}"

static const ir_helper helpers[] = {
    /* Four at once are only ever in shared memory. */
    {"wide4", .text = "struct wide4{uvec2 x,y,z,w;};"},
    {"wide_part", .text = "uvec2 wide_part(uvec4 a,int i){return i==0?a.xy:a.zw;}"
                          "uvec2 wide_part(wide4 a,int i){return i==0?a.x:i==1?a.y:i==2?a.z:a.w;}"},
    {"wide_add", .text = "uvec2 wide_add(uvec2 a,uvec2 b){"
                         "uvec2 c=a+b;return uvec2(c.x,c.y+uint(c.x<a.x));}"},
    {"wide_sub", .text = "uvec2 wide_sub(uvec2 a,uvec2 b){"
                         "uvec2 c=a-b;return uvec2(c.x,c.y-uint(a.x<b.x));}"},
    {"wide_mul", .text = "uvec2 wide_mul(uvec2 a,uvec2 b){uint h,l;umulExtended(a.x,b.x,h,l);"
                         "return uvec2(l,h+a.x*b.y+a.y*b.x);}"},
    {"wide_less", .text = "bool wide_less(uvec2 a,uvec2 b,bool is_signed){"
                          "uint flip=is_signed?0x80000000u:0u;"
                          "return mix((a.y^flip)<(b.y^flip),a.x<b.x,a.y==b.y);}"},
    {"wide_min", .text = "uvec2 wide_min(uvec2 a,uvec2 b,bool is_signed){"
                         "return mix(b,a,bvec2(wide_less(a,b,is_signed)));}"},
    {"wide_max", .text = "uvec2 wide_max(uvec2 a,uvec2 b,bool is_signed){"
                         "return mix(a,b,bvec2(wide_less(a,b,is_signed)));}"},
    /* A shift by 32 is undefined, so the bits that cross between the words move in two steps. */
    {"wide_shl", .text = "uvec2 wide_shl(uvec2 a,uint n){uint k=n&31u,low=a.x<<k;"
                         "return mix(uvec2(low,a.y<<k|a.x>>1>>(31u-k)),uvec2(0u,low),"
                         "bvec2(n>31u));}"},
    {"wide_shr", .text = "uvec2 wide_shr(uvec2 a,uint n){uint k=n&31u,high=a.y>>k;"
                         "return mix(uvec2(a.x>>k|a.y<<1<<(31u-k),high),uvec2(high,0u),"
                         "bvec2(n>31u));}"},
    {"wide_sar", .text = "uvec2 wide_sar(uvec2 a,uint n){uint fill=uint(int(a.y)>>31);"
                         "return wide_shr(a^fill,n)^fill;}"},
    /* The quotient and the remainder. Unless both operands fit a word, they are found bit by bit.
     */
    {"wide_divide", .text =
                        "uvec4 wide_divide(uvec2 a,uvec2 b){"
                        "bool small=(a.y|b.y)==0u;uint by=mix(1u,b.x,small),low=mix(0u,a.x,small);"
                        "uvec2 q=uvec2(low/by,0u),r=uvec2(low%by,0u);"
                        "for(int i=mix(32+findMSB(a.y),-1,small);i>=0;i--){"
                        "r=wide_shl(r,1u)|uvec2(wide_shr(a,uint(i)).x&1u,0u);"
                        "bool fits=!wide_less(r,b,false);"
                        "r=mix(r,wide_sub(r,b),bvec2(fits));"
                        "q=wide_shl(q,1u)|uvec2(uint(fits),0u);}"
                        "return uvec4(q,r);}"},
    {"wide_of_int", .text = "uvec2 wide_of_int(int a){return uvec2(a,a>>31);}"},
    {WIDE_OF("float")},
    {WIDE_OF("double")},
    /* The leading 31 bits, with the lowest set if any was dropped, round as the whole would. */
    {"wide_to_float", .text = "float wide_to_float(uvec2 a){"
                              "uint n=uint(mix(int(a.x>>31),findMSB(a.y)+2,a.y!=0u));"
                              "uvec2 top=wide_shr(a,n);"
                              "return float(int(top.x)|int(wide_shl(top,n)!=a))*"
                              "uintBitsToFloat((127u+n)<<23);}"},
    {"signed_to_float",
     .text = "float signed_to_float(uvec2 a){bool negative=int(a.y)<0;"
             "float size=wide_to_float(mix(a,wide_sub(uvec2(0u),a),bvec2(negative)));"
             "return mix(size,-size,negative);}"},
    {"wide_to_double", .text = "double wide_to_double(uvec2 a,bool is_signed){"
                               "precise double c=(is_signed?double(int(a.y)):double(a.y))*"
                               "4294967296.0lf+double(a.x);return c;}"},
    {0},
};

void glsl_emulate_int64(ir_dialect *dialect)
{
    static const char *const widths[] = {"uvec2", "uvec4", "wide4"};
    for (ir_type type = IR_I64; type <= IR_U64; type++) {
        for (int i = 0; i < COUNT_OF(widths); i++) dialect->type[type][i] = widths[i];
        dialect->literal[type][0] = NULL;
    }
    dialect->device_spellings[0] = spellings;
    dialect->device_helpers = helpers;
}

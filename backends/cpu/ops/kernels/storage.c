/* Converts runs of floating-point scalars between storage and the precision of arithmetic. */
#include "cpu/ops/kernels/storage.h"

#include "cpu/variant.h"

#include <math.h>

#ifdef __F16C__
#include <immintrin.h>
#endif

#define BLOCK 256
#define SIGN 0x80000000U
#define INFINITY_BITS 0x7f800000U
#define F16_REBIAS ((127U - 15) << 23)

typedef union single {
    float value;
    uint32_t bits;
} single;

static inline float from_f16(uint16_t half)
{
    uint32_t rest = half & 0x7fffU;
    single result = {.bits = (rest << 13) + F16_REBIAS};
    if (rest >= 0x7c00) result.bits |= INFINITY_BITS;
    if (rest < 0x400) result.value = (float)(int32_t)rest * 0x1p-24F;
    result.bits |= (uint32_t)(half & 0x8000U) << 16;
    return result.value;
}

static inline uint16_t to_f16(float value)
{
    uint32_t bits = (single){value}.bits, rest = bits & ~SIGN;
    uint32_t half = (rest - F16_REBIAS + 0xfff + (rest >> 13 & 1)) >> 13;
    /* The last place of a sum with 1/2 is that of a subnormal half. */
    if (rest < (single){0x1p-14F}.bits)
        half = (single){fabsf(value) + 0.5F}.bits - (single){0.5F}.bits;
    if (rest >= (single){0x1p16F}.bits) half = rest > INFINITY_BITS ? 0x7e00 : 0x7c00;
    return (uint16_t)(half | (bits & SIGN) >> 16);
}

static inline uint16_t to_bf16(float value)
{
    uint32_t bits = (single){value}.bits;
    bool is_nan = (bits & ~SIGN) > INFINITY_BITS;
    return (uint16_t)((is_nan ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

/* Truncates, and sets the last bit if anything was lost: a second, coarser rounding of that is
 * the correct rounding of the double. */
static inline float round_to_odd(double value)
{
    single result = {(float)value};
    if (fabs((double)result.value) > fabs(value)) result.bits--;
    if ((double)result.value != value) result.bits |= 1;
    return result.value;
}

static void widen(float *out, epi_type from, const uint16_t *in, int64_t count)
{
    int64_t i = 0;
    if (from == EPI_BF16)
        for (; i < count; i++) out[i] = (single){.bits = (uint32_t)in[i] << 16}.value;
#ifdef __F16C__
    for (; i + 8 <= count; i += 8)
        _mm256_storeu_ps(out + i, _mm256_cvtph_ps(_mm_loadu_si128((const void *)(in + i))));
#endif
    for (; i < count; i++) out[i] = from_f16(in[i]);
}

static void narrow(epi_type to, uint16_t *out, const float *in, int64_t count)
{
    int64_t i = 0;
    if (to == EPI_BF16)
        for (; i < count; i++) out[i] = to_bf16(in[i]);
#ifdef __F16C__
    for (; i + 8 <= count; i += 8)
        _mm_storeu_si128((void *)(out + i),
                         _mm256_cvtps_ph(_mm256_loadu_ps(in + i), _MM_FROUND_TO_NEAREST_INT));
#endif
    for (; i < count; i++) out[i] = to_f16(in[i]);
}

static void to_double(double *out, epi_type from, const void *in, int64_t count)
{
    float block[BLOCK];
    const float *singles = from == EPI_F32 ? in : block;
    if (from != EPI_F32) widen(block, from, in, count);
    for (int64_t i = 0; i < count; i++) out[i] = singles[i];
}

static void from_double(epi_type to, void *out, const double *in, int64_t count)
{
    if (to == EPI_F32) {
        for (int64_t i = 0; i < count; i++) ((float *)out)[i] = (float)in[i];
        return;
    }
    float block[BLOCK];
    for (int64_t i = 0; i < count; i++) block[i] = round_to_odd(in[i]);
    narrow(to, out, block, count);
}

void ISA_VARIANT(convert_floats)(epi_type to, void *out, epi_type from, const void *in,
                                 int64_t count)
{
    for (int64_t done = 0; done < count; done += BLOCK) {
        void *target = (char *)out + done * epi_type_size(to);
        const void *source = (const char *)in + done * epi_type_size(from);
        int64_t now = min_i64(BLOCK, count - done);
        if (to == EPI_F64)
            to_double(target, from, source, now);
        else if (from == EPI_F64)
            from_double(to, target, source, now);
        else if (to == EPI_F32)
            widen(target, from, source, now);
        else
            narrow(to, target, source, now);
    }
}

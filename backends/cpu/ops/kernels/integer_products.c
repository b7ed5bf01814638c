/* Block kernels for scaled products of 8- and 16-bit integers, whose widening products and packs
 * compilers do not find in the generated loops. Compiled for each instruction set from AVX2 on. */
#include "cpu/ops/kernels/shuffled_blocks.h"

#ifdef __AVX2__
#include "cpu/ops/kernels/block_steps.h"

/* An integer v is scaled to v + bias >> shift, with `if_negative` added to the bias where v is, and
 * the quotient's last bit where ties go to even. */
typedef struct divisor {
    bit_vector shift, low_bits, bias, if_negative, last_bit;
} divisor;

struct setting {
    divisor whole, half; /* `half` divides by half as much */
    __m128i shift, lesser_shift;
    bool is_scaled;
    bool rounds_away; /* the default has shorter ways */
};

/* Products of bytes are scaled in 16 bits, and others in 32. */
INLINE bit_vector spread(int value, int size)
{
    return size == 1 ? WIDE(set1_epi16)((short)value) : WIDE(set1_epi32)(value);
}

INLINE divisor divide_by(int shift, epi_rounding rounding, int size)
{
    const int low_bits = (1 << shift) - 1;
    const bool to_even = shift && rounding == EPI_ROUND_EVEN;
    const bool away = shift && rounding == EPI_ROUND_AWAY;
    return (divisor){spread(shift, size), spread(low_bits, size),
                     spread(away || to_even ? low_bits / 2 + away : 0, size),
                     spread(away      ? -1
                            : to_even ? 0
                                      : low_bits,
                            size),
                     spread(to_even, size)};
}

INLINE setting settle(const block_options *options, int size)
{
    const int shift = options->scale;
    return (setting){divide_by(shift, options->rounding, size),
                     divide_by(shift ? shift - 1 : 0, options->rounding, size),
                     _mm_cvtsi32_si128(shift),
                     _mm_cvtsi32_si128(shift - 1),
                     shift > 0,
                     shift > 1 && options->rounding == EPI_ROUND_AWAY};
}

/* Unsigned products have no room for the bias, so it is added to their low bits alone. */
INLINE bit_vector scale_u16(bit_vector v, const setting *with)
{
    const bit_vector most = WIDE(set1_epi16)(UINT8_MAX), zero = {0};
    if (with->rounds_away)
        return WIDE(min_epu16)(WIDE(avg_epu16)(WIDE(srl_epi16)(v, with->lesser_shift), zero), most);
    const divisor *by = &with->whole;
    const bit_vector quotient = WIDE(srl_epi16)(v, with->shift);
    const bit_vector rest =
        WIDE(add_epi16)(v & by->low_bits, WIDE(add_epi16)(by->bias, quotient & by->last_bit));
    return WIDE(min_epu16)(WIDE(add_epi16)(quotient, WIDE(srl_epi16)(rest, with->shift)), most);
}

INLINE bit_vector scale_32(bit_vector v, bool is_signed, const divisor *by)
{
    const bit_vector quotient =
        is_signed ? WIDE(srav_epi32)(v, by->shift) : WIDE(srlv_epi32)(v, by->shift);
    bit_vector rest =
        WIDE(add_epi32)(v & by->low_bits, WIDE(add_epi32)(by->bias, quotient & by->last_bit));
    if (is_signed) rest = WIDE(add_epi32)(rest, WIDE(srai_epi32)(v, 31) & by->if_negative);
    const bit_vector scaled = WIDE(add_epi32)(quotient, WIDE(srlv_epi32)(rest, by->shift));
    return is_signed ? scaled : WIDE(min_epu32)(scaled, WIDE(set1_epi32)(UINT16_MAX));
}

/* For a magnitude of at most 2^30, which has room for the bias. */
INLINE bit_vector scale_small(bit_vector v, bool may_be_negative, const divisor *by,
                              const setting *with)
{
    const bit_vector sign = may_be_negative ? WIDE(srai_epi32)(v, 31) : (bit_vector){0};
    const bit_vector nudge = with->rounds_away
                                 ? sign
                                 : WIDE(add_epi32)(sign & by->if_negative,
                                                   WIDE(srav_epi32)(v, by->shift) & by->last_bit);
    return WIDE(srav_epi32)(WIDE(add_epi32)(WIDE(add_epi32)(v, by->bias), nudge), by->shift);
}

STEP(u8_product)
{
    const bit_vector x = integers(a), y = integers(b), zero = {0};
    const bit_vector low =
        WIDE(mullo_epi16)(WIDE(unpacklo_epi8)(x, zero), WIDE(unpacklo_epi8)(y, zero));
    const bit_vector high =
        WIDE(mullo_epi16)(WIDE(unpackhi_epi8)(x, zero), WIDE(unpackhi_epi8)(y, zero));
    store_integers(out, WIDE(packus_epi16)(scale_u16(low, with), scale_u16(high, with)));
}

INLINE bit_vector signed_product(bit_vector x, bit_vector y, bool may_be_negative,
                                 const setting *with)
{
    const bit_vector bottom = WIDE(mullo_epi16)(x, y), top = WIDE(mulhi_epi16)(x, y);
    return WIDE(packs_epi32)(
        scale_small(WIDE(unpacklo_epi16)(bottom, top), may_be_negative, &with->whole, with),
        scale_small(WIDE(unpackhi_epi16)(bottom, top), may_be_negative, &with->whole, with));
}

STEP(i16_product)
{
    store_integers(out, signed_product(integers(a), integers(b), true, with));
}

STEP(i16_square)
{
    store_integers(out, signed_product(integers(a), integers(a), false, with));
}

STEP(u16_product)
{
    const bit_vector x = integers(a), y = integers(b);
    const bit_vector bottom = WIDE(mullo_epi16)(x, y), top = WIDE(mulhi_epu16)(x, y);
    store_integers(
        out, WIDE(packus_epi32)(scale_32(WIDE(unpacklo_epi16)(bottom, top), false, &with->whole),
                                scale_32(WIDE(unpackhi_epi16)(bottom, top), false, &with->whole)));
}

INLINE void store_parts(void *out, bit_vector re, bit_vector im)
{
    store_integers(out,
                   WIDE(packs_epi32)(WIDE(unpacklo_epi32)(re, im), WIDE(unpackhi_epi32)(re, im)));
}

/* a c + b (-d - 1) + b, since -d may not fit. */
INLINE bit_vector real_part(bit_vector x, bit_vector y)
{
    return WIDE(add_epi32)(WIDE(madd_epi16)(x, y ^ WIDE(set1_epi32)(~0xffff)),
                           WIDE(srai_epi32)(x, 16));
}

STEP(ci16_product)
{
    typedef int32_t words __attribute__((vector_size(VECTOR_BYTES)));
    const bit_vector x = integers(a), y = integers(b);
    const bit_vector cross = WIDE(madd_epi16)(x, WIDE(slli_epi32)(y, 16) | WIDE(srli_epi32)(y, 16));
    /* Only 2^31 does not fit, and it comes as -2^31. With no scale, its complement saturates too.
     */
    const bit_vector wrapped = (bit_vector)((words)cross == INT32_MIN);
    store_parts(out, scale_32(real_part(x, y), true, &with->whole),
                WIDE(add_epi32)(scale_32(cross, true, &with->whole) ^ wrapped,
                                wrapped & with->whole.low_bits & WIDE(set1_epi32)(1)));
}

/* The imaginary part can pass 2^30, so its half is shifted by one place fewer. */
STEP(ci16_square)
{
    if (!with->is_scaled) {
        ci16_product(out, a, a, with);
        return;
    }
    const bit_vector x = integers(a), half = WIDE(madd_epi16)(x, WIDE(srli_epi32)(x, 16));
    store_parts(out, scale_small(real_part(x, x), true, &with->whole, with),
                scale_small(half, true, &with->half, with));
}

KERNEL(sqr_u8, u8_product, 0, VECTOR_BYTES, 1, 1, 1)
KERNEL(mul_u8, u8_product, 1, VECTOR_BYTES, 1, 1, 1)
KERNEL(sqr_i16, i16_square, 0, 2 * WORDS, 2, 2, 2)
KERNEL(mul_i16, i16_product, 1, 2 * WORDS, 2, 2, 2)
KERNEL(sqr_u16, u16_product, 0, 2 * WORDS, 2, 2, 2)
KERNEL(mul_u16, u16_product, 1, 2 * WORDS, 2, 2, 2)
KERNEL(sqr_ci16, ci16_square, 0, WORDS, 4, 4, 4)
KERNEL(mul_ci16, ci16_product, 1, WORDS, 4, 4, 4)

block_kernel *ISA_VARIANT(integer_product_find)(bool is_square, epi_type type, int32_t scale)
{
    if (scale < 0 || scale > (type == EPI_U8 ? 15 : 30)) return NULL;
    switch (type) {
    case EPI_U8: return is_square ? sqr_u8 : mul_u8;
    case EPI_I16: return is_square ? sqr_i16 : mul_i16;
    case EPI_U16: return is_square ? sqr_u16 : mul_u16;
    case EPI_CI16: return is_square ? sqr_ci16 : mul_ci16;
    default: return NULL;
    }
}
#endif

/* Block kernels that need shuffles, packs or widening products which compilers do not find in the
 * generated loops. Compiled for each instruction set; those before AVX2 have none. */
#include "cpu/shuffled_blocks.h"
#include "cpu/variant.h"

#ifdef __AVX2__
#include <immintrin.h>
#include <math.h>
#include <string.h>

/* Undoes what working in 16-byte halves did to quarters. */
#define IN_ORDER _MM_SHUFFLE(3, 1, 2, 0)
#define EXCHANGED _MM_SHUFFLE(2, 3, 0, 1)

/* What a kernel works out from its options before its loop. An integer v is scaled to
 * (v >> shift) + ((v & low_bits) + bias >> shift), with `if_negative` added to the bias where v is,
 * and the quotient's last bit where ties go to even. */
typedef struct setting {
    __m256 factor; /* 2^-scale */
    __m128i shift;
    __m256i low_bits, bias, if_negative, last_bit;
    int rounding;
    /* The default rounding has shorter ways, from a shift of one place fewer. */
    bool shifts_away;
    __m128i lesser_shift;
} setting;

INLINE __m256i spread(int value, int size)
{
    return size == 1 ? _mm256_set1_epi16((short)value) : _mm256_set1_epi32(value);
}

/* Products of bytes are scaled in 16 bits, and others in 32. */
INLINE setting settle(const block_options *options, int size)
{
    const int shift = options->scale & 31, low_bits = (int)((1U << shift) - 1);
    const bool to_even = shift && options->rounding == EPI_ROUND_EVEN;
    const bool away = shift && options->rounding == EPI_ROUND_AWAY;
    return (setting){.factor = _mm256_castsi256_ps(_mm256_set1_epi32((127 - options->scale) << 23)),
                     .shift = _mm_cvtsi32_si128(shift),
                     .low_bits = spread(low_bits, size),
                     .bias = spread(away || to_even ? low_bits / 2 + away : 0, size),
                     .if_negative = spread(away      ? -1
                                           : to_even ? 0
                                                     : low_bits,
                                           size),
                     .last_bit = spread(to_even, size),
                     .rounding = options->rounding,
                     .shifts_away = away,
                     .lesser_shift = _mm_cvtsi32_si128(shift - 1)};
}

/* Does `width` elements, whose inputs and result each take at most 64 bytes. */
typedef void step_function(void *out, const void *a, const void *b, const setting *with);

/* The last few elements go through the same step, so that no result depends on its place. */
INLINE void run_steps(step_function *step, int width, int a_size, int b_size, int out_size,
                      char *out, const char *a, const char *b, int64_t count,
                      const block_options *options)
{
    const setting with = settle(options, a_size);
    int64_t i = 0;
#pragma GCC unroll 2
    for (; i + width <= count; i += width)
        step(out + i * out_size, a + i * a_size, b + i * b_size, &with);
    if (i == count) return;
    char padded[3][64] = {{0}};
    memcpy(padded[0], a + i * a_size, (size_t)((count - i) * a_size));
    memcpy(padded[1], b + i * b_size, (size_t)((count - i) * b_size));
    step(padded[2], padded[0], padded[1], &with);
    memcpy(out + i * out_size, padded[2], (size_t)((count - i) * out_size));
}

/* A kernel whose step takes in[0] and in[second]. */
#define KERNEL(name, step, second, ...)                                                            \
    static void name(void *out, const void *const in[EPI_MAX_OPERANDS], int64_t count,             \
                     const block_options *options)                                                 \
    {                                                                                              \
        run_steps(step, __VA_ARGS__, out, in[0], in[second], count, options);                      \
    }
#define STEP(name)                                                                                 \
    INLINE void name(void *out, const void *a, __attribute__((unused)) const void *b,              \
                     __attribute__((unused)) const setting *with)

INLINE __m256 floats(const void *from, int vector)
{
    return _mm256_loadu_ps((const float *)from + 8 * vector);
}

INLINE __m256i integers(const void *from)
{
    return _mm256_loadu_si256(from);
}

/* ---- Complex floats ---- */

/* Both products of x with y's imaginary part, each in the place of the part that it adds to. */
INLINE __m256 cross_terms(__m256 x, __m256 y)
{
    return _mm256_permute_ps(x, EXCHANGED) * _mm256_movehdup_ps(y);
}

STEP(complex_product)
{
    const __m256 x = floats(a, 0), y = floats(b, 0);
    _mm256_storeu_ps(out, _mm256_fmaddsub_ps(x, _mm256_moveldup_ps(y), cross_terms(x, y)));
}

STEP(conjugate_product)
{
    const __m256 x = floats(a, 0), y = floats(b, 0);
    _mm256_storeu_ps(out, _mm256_fmsubadd_ps(x, _mm256_moveldup_ps(y), cross_terms(x, y)));
}

STEP(real_product)
{
    const __m256 y =
        _mm256_castpd_ps(_mm256_permute4x64_pd(_mm256_castps_pd(floats(b, 0)), IN_ORDER));
    const __m256 low = floats(a, 0) * _mm256_unpacklo_ps(y, y),
                 high = floats(a, 1) * _mm256_unpackhi_ps(y, y);
    _mm256_storeu_ps(out, low);
    _mm256_storeu_ps((float *)out + 8, high);
}

STEP(conjugate)
{
    _mm256_storeu_si256(out, integers(a) ^ _mm256_set1_epi64x(INT64_MIN));
}

INLINE __m256 powers(const void *from)
{
    const __m256 low = floats(from, 0), high = floats(from, 1);
    const __m256 re = _mm256_shuffle_ps(low, high, _MM_SHUFFLE(2, 0, 2, 0));
    const __m256 im = _mm256_shuffle_ps(low, high, _MM_SHUFFLE(3, 1, 3, 1));
    return _mm256_castpd_ps(
        _mm256_permute4x64_pd(_mm256_castps_pd(_mm256_fmadd_ps(re, re, im * im)), IN_ORDER));
}

STEP(power)
{
    _mm256_storeu_ps(out, powers(a));
}

/* Where a square has overflowed or underflowed, double precision has the range for it. */
static __attribute__((noinline)) __m256 mend_magnitudes(__m256 roots, int usual, const char *from)
{
    for (int lane = 0; lane < 8; lane++) {
        float z[2];
        memcpy(z, from + lane * sizeof z, sizeof z);
        if (!(usual >> lane & 1))
            roots[lane] = (float)sqrt((double)z[0] * z[0] + (double)z[1] * z[1]);
    }
    return roots;
}

STEP(magnitude)
{
    const __m256 squares = powers(a), roots = _mm256_sqrt_ps(squares);
    const int usual = _mm256_movemask_ps((__m256)((squares > 0x1p-100f) & (squares < INFINITY)));
    _mm256_storeu_ps(out,
                     __builtin_expect(usual == 0xff, 1) ? roots : mend_magnitudes(roots, usual, a));
}

/* ---- Conversions ---- */

STEP(i8_to_f32)
{
    _mm256_storeu_ps(out,
                     _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadl_epi64(a))) * with->factor);
}

STEP(i16_to_f32)
{
    _mm256_storeu_ps(out,
                     _mm256_cvtepi32_ps(_mm256_cvtepi16_epi32(_mm_loadu_si128(a))) * with->factor);
}

/* What is too low becomes INT32_MIN, and packing saturates. Adding just under a half rounds ties
 * away, and carries nothing smaller up with them. */
INLINE __m256i to_whole(__m256 x, const setting *with)
{
    x = _mm256_and_ps(x * with->factor, _mm256_cmp_ps(x, x, _CMP_ORD_Q));
    x = _mm256_min_ps(x, _mm256_set1_ps(INT16_MAX));
    if (with->rounding == EPI_ROUND_EVEN) return _mm256_cvtps_epi32(x);
    const __m256 half = _mm256_set1_ps(with->rounding == EPI_ROUND_AWAY ? 0x1.fffffep-2f : 0);
    return _mm256_cvttps_epi32(x + _mm256_or_ps(_mm256_and_ps(x, _mm256_set1_ps(-0.0f)), half));
}

STEP(f32_to_i16)
{
    const __m256i packed =
        _mm256_packs_epi32(to_whole(floats(a, 0), with), to_whole(floats(a, 1), with));
    _mm256_storeu_si256(out, _mm256_permute4x64_epi64(packed, IN_ORDER));
}

/* ---- Scaled products of integers ---- */

INLINE __m256i scale_16(__m256i v, const setting *with)
{
    const __m256i most = _mm256_set1_epi16(UINT8_MAX), zero = {0};
    if (with->shifts_away)
        return _mm256_min_epu16(_mm256_avg_epu16(_mm256_srl_epi16(v, with->lesser_shift), zero),
                                most);
    const __m256i quotient = _mm256_srl_epi16(v, with->shift);
    const __m256i rest = _mm256_add_epi16(v & with->low_bits,
                                          _mm256_add_epi16(with->bias, quotient & with->last_bit));
    return _mm256_min_epu16(_mm256_add_epi16(quotient, _mm256_srl_epi16(rest, with->shift)), most);
}

INLINE __m256i scale_32(__m256i v, bool is_signed, const setting *with)
{
    const __m256i quotient =
        is_signed ? _mm256_sra_epi32(v, with->shift) : _mm256_srl_epi32(v, with->shift);
    __m256i rest = _mm256_add_epi32(v & with->low_bits,
                                    _mm256_add_epi32(with->bias, quotient & with->last_bit));
    if (is_signed) rest = _mm256_add_epi32(rest, _mm256_srai_epi32(v, 31) & with->if_negative);
    const __m256i scaled = _mm256_add_epi32(quotient, _mm256_srl_epi32(rest, with->shift));
    return is_signed ? scaled : _mm256_min_epu32(scaled, _mm256_set1_epi32(UINT16_MAX));
}

/* For a magnitude of at most 2^30, which has room for the bias. */
INLINE __m256i shift_away(__m256i v, const setting *with)
{
    return _mm256_sra_epi32(
        _mm256_add_epi32(_mm256_add_epi32(v, with->bias), _mm256_srai_epi32(v, 31)), with->shift);
}

INLINE __m256i scale_product(__m256i v, bool is_signed, const setting *with)
{
    return is_signed && with->shifts_away ? shift_away(v, with) : scale_32(v, is_signed, with);
}

STEP(u8_product)
{
    const __m256i x = integers(a), y = integers(b), zero = {0};
    const __m256i low =
        _mm256_mullo_epi16(_mm256_unpacklo_epi8(x, zero), _mm256_unpacklo_epi8(y, zero));
    const __m256i high =
        _mm256_mullo_epi16(_mm256_unpackhi_epi8(x, zero), _mm256_unpackhi_epi8(y, zero));
    _mm256_storeu_si256(out, _mm256_packus_epi16(scale_16(low, with), scale_16(high, with)));
}

INLINE __m256i product_16(__m256i x, __m256i y, bool is_signed, const setting *with)
{
    const __m256i bottom = _mm256_mullo_epi16(x, y),
                  top = is_signed ? _mm256_mulhi_epi16(x, y) : _mm256_mulhi_epu16(x, y);
    const __m256i low = scale_product(_mm256_unpacklo_epi16(bottom, top), is_signed, with);
    const __m256i high = scale_product(_mm256_unpackhi_epi16(bottom, top), is_signed, with);
    return is_signed ? _mm256_packs_epi32(low, high) : _mm256_packus_epi32(low, high);
}

STEP(i16_product)
{
    _mm256_storeu_si256(out, product_16(integers(a), integers(b), true, with));
}

STEP(u16_product)
{
    _mm256_storeu_si256(out, product_16(integers(a), integers(b), false, with));
}

STEP(ci16_product)
{
    const __m256i x = integers(a), y = integers(b), real_part = _mm256_set1_epi32(0xffff);
    const __m256i re = scale_32(
        _mm256_sub_epi32(_mm256_madd_epi16(x, y & real_part), _mm256_madd_epi16(x, y & ~real_part)),
        true, with);
    const __m256i cross = _mm256_madd_epi16(x, _mm256_slli_epi32(y, 16) | _mm256_srli_epi32(y, 16));
    /* Only 2^31 does not fit, and it comes as -2^31. With no scale, its complement saturates too.
     */
    const __m256i wrapped = _mm256_cmpeq_epi32(cross, _mm256_set1_epi32(INT32_MIN));
    const __m256i im = _mm256_add_epi32(scale_32(cross, true, with) ^ wrapped,
                                        wrapped & with->low_bits & _mm256_set1_epi32(1));
    _mm256_storeu_si256(
        out, _mm256_packs_epi32(_mm256_unpacklo_epi32(re, im), _mm256_unpackhi_epi32(re, im)));
}

/* a a + b (-b - 1) + b is the real part. The imaginary one can pass 2^30, so
 * its half is shifted by one place fewer. */
STEP(ci16_square)
{
    if (!with->shifts_away || _mm_cvtsi128_si32(with->lesser_shift) == 0) {
        ci16_product(out, a, a, with);
        return;
    }
    const __m256i x = integers(a), flipped = x ^ _mm256_set1_epi32((int)0xffff0000);
    const __m256i re =
        shift_away(_mm256_add_epi32(_mm256_madd_epi16(x, flipped), _mm256_srai_epi32(x, 16)), with);
    const __m256i half = _mm256_madd_epi16(x, _mm256_srli_epi32(x, 16));
    const __m256i im =
        _mm256_sra_epi32(_mm256_add_epi32(_mm256_add_epi32(half, _mm256_srli_epi32(with->bias, 1)),
                                          _mm256_srai_epi32(half, 31)),
                         with->lesser_shift);
    _mm256_storeu_si256(
        out, _mm256_packs_epi32(_mm256_unpacklo_epi32(re, im), _mm256_unpackhi_epi32(re, im)));
}

/* After the step: its second input, its width, and the sizes of its inputs' and result's elements.
 */
KERNEL(sqr_cf32, complex_product, 0, 4, 8, 8, 8)
KERNEL(mul_cf32, complex_product, 1, 4, 8, 8, 8)
KERNEL(mul_conj_cf32, conjugate_product, 1, 4, 8, 8, 8)
KERNEL(mul_cf32_f32, real_product, 1, 8, 8, 4, 8)
KERNEL(conj_cf32, conjugate, 0, 4, 8, 8, 8)
KERNEL(power_cf32, power, 0, 8, 8, 8, 4)
KERNEL(magnitude_cf32, magnitude, 0, 8, 8, 8, 4)
KERNEL(convert_i8_f32, i8_to_f32, 0, 8, 1, 1, 4)
KERNEL(convert_i16_f32, i16_to_f32, 0, 8, 2, 2, 4)
KERNEL(convert_f32_i16, f32_to_i16, 0, 16, 4, 4, 2)
KERNEL(sqr_u8, u8_product, 0, 32, 1, 1, 1)
KERNEL(mul_u8, u8_product, 1, 32, 1, 1, 1)
KERNEL(sqr_i16, i16_product, 0, 16, 2, 2, 2)
KERNEL(mul_i16, i16_product, 1, 16, 2, 2, 2)
KERNEL(sqr_u16, u16_product, 0, 16, 2, 2, 2)
KERNEL(mul_u16, u16_product, 1, 16, 2, 2, 2)
KERNEL(sqr_ci16, ci16_square, 0, 8, 4, 4, 4)
KERNEL(mul_ci16, ci16_product, 1, 8, 4, 4, 4)

static block_kernel *find_product(bool is_square, epi_type first, epi_type second, int32_t scale)
{
    if (scale < 0 || scale > (first == EPI_U8 ? 15 : 30)) return NULL;
    switch (first) {
    case EPI_U8: return is_square ? sqr_u8 : mul_u8;
    case EPI_I16: return is_square ? sqr_i16 : mul_i16;
    case EPI_U16: return is_square ? sqr_u16 : mul_u16;
    case EPI_CI16: return is_square ? sqr_ci16 : mul_ci16;
    case EPI_CF32: return is_square ? sqr_cf32 : second == EPI_F32 ? mul_cf32_f32 : mul_cf32;
    default: return NULL;
    }
}

static block_kernel *find_conversion(epi_type from, epi_type to, int32_t scale)
{
    if (scale < -100 || scale > 100) return NULL;
    if (to == EPI_F32)
        return from == EPI_I16 ? convert_i16_f32 : from == EPI_I8 ? convert_i8_f32 : NULL;
    return from == EPI_F32 && to == EPI_I16 ? convert_f32_i16 : NULL;
}

block_kernel *ISA_VARIANT(shuffled_kernel_find)(epi_op op, epi_type first, epi_type second,
                                                epi_type out, int32_t scale)
{
    switch (op) {
    case EPI_OP_SQR:
    case EPI_OP_MUL: return find_product(op == EPI_OP_SQR, first, second, scale);
    case EPI_OP_CONVERT: return find_conversion(first, out, scale);
    case EPI_OP_MUL_CONJ: return first == EPI_CF32 ? mul_conj_cf32 : NULL;
    case EPI_OP_CONJ: return first == EPI_CF32 ? conj_cf32 : NULL;
    case EPI_OP_POWER: return first == EPI_CF32 ? power_cf32 : NULL;
    case EPI_OP_MAGNITUDE: return first == EPI_CF32 ? magnitude_cf32 : NULL;
    default: return NULL;
    }
}
#else
block_kernel *ISA_VARIANT(shuffled_kernel_find)(epi_op op, epi_type first, epi_type second,
                                                epi_type out, int32_t scale)
{
    (void)op, (void)first, (void)second, (void)out, (void)scale;
    return NULL;
}
#endif

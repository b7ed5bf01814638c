/* Signal operations: element-wise arithmetic, conversion, movement and reductions.
 *
 * Operands are views (buffer.h): whole buffers, ranges, matrices, plain pointers or constants. On
 * epi_context_queue() a call returns when it is done. `options` may be NULL. A call keeps no view,
 * and any threads may call at once, each on its own queue or on that one.
 *
 * - Shapes. Input arrays broadcast against each other as NumPy's do, and `out` has just that
 *   shape. No length may be 0. A row is a line along the last dimension.
 * - Types. Input arrays have one type, and `out` has the one that epi_op_result_type() gives. A
 *   constant takes the inputs' type: it is rounded to a float, and refused if an integer type
 *   cannot hold it exactly. At least one input is an array, except in a fill or a ramp.
 * - In place. `out` may start at the same byte as an input of the same shape and strides, or as
 *   the input of a resampling. Any other overlap is an error, as is any at all in a reduction.
 * - Integers. A result is computed exactly, multiplied by 2^-scale if the operation says "scaled",
 *   rounded, and then saturated, each part of a complex value on its own. Every backend gives the
 *   same bits.
 * - Floats. Real sums, differences and products round correctly, and the rest are within 4 ulp;
 *   complex results within 4 ulp of their magnitude. A GPU may take a subnormal for zero.
 * - Reductions. `out` has the inputs' shape with 1 for each dimension to reduce, or without the
 *   last dimension to reduce each row, or is a vector of one element to reduce everything. The
 *   order is fixed, and the error grows as log n. Where the result is a float, 8- and 16-bit
 *   integers are first converted to f32, and 32-bit ones to f64.
 */
#ifndef EPICYCLE_SIGNAL_H
#define EPICYCLE_SIGNAL_H

#include <epicycle/buffer.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum epi_rounding {
    EPI_ROUND_AWAY = 0, /* to nearest, ties away from zero */
    EPI_ROUND_EVEN = 1, /* to nearest, ties to even */
    EPI_ROUND_ZERO = 2  /* toward zero */
} epi_rounding;

typedef struct epi_op_options {
    uint32_t size;
    /* Any value, for a conversion or a scaled operation on integers. For all others, 0. */
    int32_t scale;
    epi_rounding rounding;
} epi_op_options;
#define EPI_OP_OPTIONS(...) (&(epi_op_options){.size = sizeof(epi_op_options), __VA_ARGS__})

/* ---- Arithmetic ---- */

/* in * in: of a complex value too, whose |in|^2 is epi_power. Scaled. */
EPI_API epi_status epi_sqr(epi_queue *queue, const epi_view *in, const epi_view *out,
                           const epi_op_options *options);

/* a + b, a - b and a * b. Scaled. One operand of a product of complex floats may be real. */
EPI_API epi_status epi_add(epi_queue *queue, const epi_view *a, const epi_view *b,
                           const epi_view *out, const epi_op_options *options);
EPI_API epi_status epi_sub(epi_queue *queue, const epi_view *a, const epi_view *b,
                           const epi_view *out, const epi_op_options *options);
EPI_API epi_status epi_mul(epi_queue *queue, const epi_view *a, const epi_view *b,
                           const epi_view *out, const epi_op_options *options);

/* a / b. Scaled. The divisor of a complex float may be real. In integers x / 0 saturates by the
 * sign of x, and 0 / 0 is 0, part by part. */
EPI_API epi_status epi_div(epi_queue *queue, const epi_view *a, const epi_view *b,
                           const epi_view *out, const epi_op_options *options);

/* a * b + c, fused or not. Scaled as a whole. With c as `out` it accumulates. */
EPI_API epi_status epi_add_product(epi_queue *queue, const epi_view *a, const epi_view *b,
                                   const epi_view *c, const epi_view *out,
                                   const epi_op_options *options);

/* NaN if either is; a if they are equal. */
EPI_API epi_status epi_min(epi_queue *queue, const epi_view *a, const epi_view *b,
                           const epi_view *out, const epi_op_options *options);
EPI_API epi_status epi_max(epi_queue *queue, const epi_view *a, const epi_view *b,
                           const epi_view *out, const epi_op_options *options);

/* |in| and -in, saturated. */
EPI_API epi_status epi_abs(epi_queue *queue, const epi_view *in, const epi_view *out,
                           const epi_op_options *options);
EPI_API epi_status epi_neg(epi_queue *queue, const epi_view *in, const epi_view *out,
                           const epi_op_options *options);

/* |a - b|. Integers give the unsigned type of their width, which always holds it. */
EPI_API epi_status epi_abs_diff(epi_queue *queue, const epi_view *a, const epi_view *b,
                                const epi_view *out, const epi_op_options *options);

/* Scaled. The root of a negative integer is 0, and that of a complex value the principal one. */
EPI_API epi_status epi_sqrt(epi_queue *queue, const epi_view *in, const epi_view *out,
                            const epi_op_options *options);

/* ---- Complex values ---- */

/* Of a + bi: b + ai, b - ai, a - bi and -b + ai, saturated. */
EPI_API epi_status epi_flip(epi_queue *queue, const epi_view *in, const epi_view *out,
                            const epi_op_options *options);
EPI_API epi_status epi_flip_conj(epi_queue *queue, const epi_view *in, const epi_view *out,
                                 const epi_op_options *options);
EPI_API epi_status epi_conj(epi_queue *queue, const epi_view *in, const epi_view *out,
                            const epi_op_options *options);
EPI_API epi_status epi_mul_i(epi_queue *queue, const epi_view *in, const epi_view *out,
                             const epi_op_options *options);

/* a * conj(b). Scaled. */
EPI_API epi_status epi_mul_conj(epi_queue *queue, const epi_view *a, const epi_view *b,
                                const epi_view *out, const epi_op_options *options);

/* The parts, and the value that they make. */
EPI_API epi_status epi_real(epi_queue *queue, const epi_view *in, const epi_view *out,
                            const epi_op_options *options);
EPI_API epi_status epi_imag(epi_queue *queue, const epi_view *in, const epi_view *out,
                            const epi_op_options *options);
EPI_API epi_status epi_compose(epi_queue *queue, const epi_view *re, const epi_view *im,
                               const epi_view *out, const epi_op_options *options);

/* |in|, with no overflow or underflow on the way, and |in|^2. Scaled. */
EPI_API epi_status epi_magnitude(epi_queue *queue, const epi_view *in, const epi_view *out,
                                 const epi_op_options *options);
EPI_API epi_status epi_power(epi_queue *queue, const epi_view *in, const epi_view *out,
                             const epi_op_options *options);

/* atan2(imaginary part, real part). */
EPI_API epi_status epi_phase(epi_queue *queue, const epi_view *in, const epi_view *out,
                             const epi_op_options *options);

/* magnitude * exp(i phase), and exp(i phase). */
EPI_API epi_status epi_from_polar(epi_queue *queue, const epi_view *magnitude,
                                  const epi_view *phase, const epi_view *out,
                                  const epi_op_options *options);
EPI_API epi_status epi_expj(epi_queue *queue, const epi_view *phase, const epi_view *out,
                            const epi_op_options *options);

/* ---- Real floating point ---- */

/* As in C's math.h, zeros, infinities and NaN included. */
EPI_API epi_status epi_exp(epi_queue *queue, const epi_view *in, const epi_view *out,
                           const epi_op_options *options);
EPI_API epi_status epi_log(epi_queue *queue, const epi_view *in, const epi_view *out,
                           const epi_op_options *options);
EPI_API epi_status epi_log10(epi_queue *queue, const epi_view *in, const epi_view *out,
                             const epi_op_options *options);
EPI_API epi_status epi_pow(epi_queue *queue, const epi_view *base, const epi_view *exponent,
                           const epi_view *out, const epi_op_options *options);
EPI_API epi_status epi_cbrt(epi_queue *queue, const epi_view *in, const epi_view *out,
                            const epi_op_options *options);
EPI_API epi_status epi_sin(epi_queue *queue, const epi_view *in, const epi_view *out,
                           const epi_op_options *options);
EPI_API epi_status epi_cos(epi_queue *queue, const epi_view *in, const epi_view *out,
                           const epi_op_options *options);
EPI_API epi_status epi_atan2(epi_queue *queue, const epi_view *y, const epi_view *x,
                             const epi_view *out, const epi_op_options *options);
EPI_API epi_status epi_floor(epi_queue *queue, const epi_view *in, const epi_view *out,
                             const epi_op_options *options);
EPI_API epi_status epi_ceil(epi_queue *queue, const epi_view *in, const epi_view *out,
                            const epi_op_options *options);
EPI_API epi_status epi_trunc(epi_queue *queue, const epi_view *in, const epi_view *out,
                             const epi_op_options *options);

/* To a whole number, by the options' rounding. */
EPI_API epi_status epi_round(epi_queue *queue, const epi_view *in, const epi_view *out,
                             const epi_op_options *options);

/* 10 log10(in), so `in` is a power. */
EPI_API epi_status epi_decibels(epi_queue *queue, const epi_view *in, const epi_view *out,
                                const epi_op_options *options);

/* ---- Bits ---- */

EPI_API epi_status epi_and(epi_queue *queue, const epi_view *a, const epi_view *b,
                           const epi_view *out, const epi_op_options *options);
EPI_API epi_status epi_or(epi_queue *queue, const epi_view *a, const epi_view *b,
                          const epi_view *out, const epi_op_options *options);
EPI_API epi_status epi_xor(epi_queue *queue, const epi_view *a, const epi_view *b,
                           const epi_view *out, const epi_op_options *options);
EPI_API epi_status epi_not(epi_queue *queue, const epi_view *in, const epi_view *out,
                           const epi_op_options *options);

/* Bits shifted out are lost, and a signed type fills from the left with its sign. A count that
 * is negative, or at least the type's width, shifts every bit out. */
EPI_API epi_status epi_shift_left(epi_queue *queue, const epi_view *in, const epi_view *count,
                                  const epi_view *out, const epi_op_options *options);
EPI_API epi_status epi_shift_right(epi_queue *queue, const epi_view *in, const epi_view *count,
                                   const epi_view *out, const epi_op_options *options);

/* ---- Conversion and limits ---- */

/* in * 2^-scale, rounded once to the type of `out`, which may be complex where `in` is real.
 * A float rounds to nearest, and overflows to infinity. NaN becomes the integer 0. */
EPI_API epi_status epi_convert(epi_queue *queue, const epi_view *in, const epi_view *out,
                               const epi_op_options *options);

/* `value` where in < level, or where in > level; elsewhere `in`. */
EPI_API epi_status epi_threshold_below(epi_queue *queue, const epi_view *in, const epi_view *level,
                                       const epi_view *value, const epi_view *out,
                                       const epi_op_options *options);
EPI_API epi_status epi_threshold_above(epi_queue *queue, const epi_view *in, const epi_view *level,
                                       const epi_view *value, const epi_view *out,
                                       const epi_op_options *options);

/* min(max(in, low), high). */
EPI_API epi_status epi_clamp(epi_queue *queue, const epi_view *in, const epi_view *low,
                             const epi_view *high, const epi_view *out,
                             const epi_op_options *options);

/* ---- Comparing and selecting ---- */

/* 1 where the comparison holds and 0 elsewhere, in the type of the inputs. With a NaN, only
 * epi_not_equal gives 1. */
EPI_API epi_status epi_less(epi_queue *queue, const epi_view *a, const epi_view *b,
                            const epi_view *out, const epi_op_options *options);
EPI_API epi_status epi_less_equal(epi_queue *queue, const epi_view *a, const epi_view *b,
                                  const epi_view *out, const epi_op_options *options);
EPI_API epi_status epi_greater(epi_queue *queue, const epi_view *a, const epi_view *b,
                               const epi_view *out, const epi_op_options *options);
EPI_API epi_status epi_greater_equal(epi_queue *queue, const epi_view *a, const epi_view *b,
                                     const epi_view *out, const epi_op_options *options);
EPI_API epi_status epi_equal(epi_queue *queue, const epi_view *a, const epi_view *b,
                             const epi_view *out, const epi_op_options *options);
EPI_API epi_status epi_not_equal(epi_queue *queue, const epi_view *a, const epi_view *b,
                                 const epi_view *out, const epi_op_options *options);

/* `a` where `condition` is not zero, and elsewhere `b`. Of a complex condition, the real part. */
EPI_API epi_status epi_select(epi_queue *queue, const epi_view *condition, const epi_view *a,
                              const epi_view *b, const epi_view *out,
                              const epi_op_options *options);

/* ---- Making and moving elements ---- */

/* Keeps every bit, as do all that follow but the ramp. */
EPI_API epi_status epi_copy_view(epi_queue *queue, const epi_view *in, const epi_view *out,
                                 const epi_op_options *options);

/* `value` is a constant, or an array that is repeated to the shape of `out`. */
EPI_API epi_status epi_fill(epi_queue *queue, const epi_view *value, const epi_view *out,
                            const epi_op_options *options);

/* out[i] = start + step * i in each row, from two constants. Scaled. For an integer type they
 * are whole numbers, of either sign, and need not fit it. */
EPI_API epi_status epi_ramp(epi_queue *queue, const epi_view *start, const epi_view *step,
                            const epi_view *out, const epi_op_options *options);

/* out[i] = in[n - 1 - i] in each row. */
EPI_API epi_status epi_reverse(epi_queue *queue, const epi_view *in, const epi_view *out,
                               const epi_op_options *options);

/* out[(i + shift) mod n] = in[i] in each row. fftshift is a shift of n/2, and ifftshift -(n/2). */
EPI_API epi_status epi_rotate(epi_queue *queue, const epi_view *in, int64_t shift,
                              const epi_view *out, const epi_op_options *options);

/* out[factor * i + phase] = in[i], and 0 elsewhere, in rows of factor * n; 0 <= phase < factor. */
EPI_API epi_status epi_upsample(epi_queue *queue, const epi_view *in, int64_t factor, int64_t phase,
                                const epi_view *out, const epi_op_options *options);

/* out[i] = in[factor * i + phase], in rows of as many as there are; 0 <= phase < factor. */
EPI_API epi_status epi_downsample(epi_queue *queue, const epi_view *in, int64_t factor,
                                  int64_t phase, const epi_view *out,
                                  const epi_op_options *options);

/* ---- Reductions ---- */

/* Integers give an exact i64 or ci64. */
EPI_API epi_status epi_sum(epi_queue *queue, const epi_view *in, const epi_view *out,
                           const epi_op_options *options);

/* The deviation is the sample's, over n - 1, and so NaN for one element. */
EPI_API epi_status epi_mean(epi_queue *queue, const epi_view *in, const epi_view *out,
                            const epi_op_options *options);
EPI_API epi_status epi_stddev(epi_queue *queue, const epi_view *in, const epi_view *out,
                              const epi_op_options *options);

/* NaN if any element is. Zeros of either sign are equal. */
EPI_API epi_status epi_reduce_min(epi_queue *queue, const epi_view *in, const epi_view *out,
                                  const epi_op_options *options);
EPI_API epi_status epi_reduce_max(epi_queue *queue, const epi_view *in, const epi_view *out,
                                  const epi_op_options *options);

/* The first place that holds the result above, counted row-major over the reduced dimensions. */
EPI_API epi_status epi_argmin(epi_queue *queue, const epi_view *in, const epi_view *out,
                              const epi_op_options *options);
EPI_API epi_status epi_argmax(epi_queue *queue, const epi_view *in, const epi_view *out,
                              const epi_op_options *options);

/* sum |in|, sqrt(sum |in|^2) and max |in|; then the same of a - b. The first and last are an
 * exact i64 for real integers. */
EPI_API epi_status epi_norm_l1(epi_queue *queue, const epi_view *in, const epi_view *out,
                               const epi_op_options *options);
EPI_API epi_status epi_norm_l2(epi_queue *queue, const epi_view *in, const epi_view *out,
                               const epi_op_options *options);
EPI_API epi_status epi_norm_max(epi_queue *queue, const epi_view *in, const epi_view *out,
                                const epi_op_options *options);
EPI_API epi_status epi_norm_diff_l1(epi_queue *queue, const epi_view *a, const epi_view *b,
                                    const epi_view *out, const epi_op_options *options);
EPI_API epi_status epi_norm_diff_l2(epi_queue *queue, const epi_view *a, const epi_view *b,
                                    const epi_view *out, const epi_op_options *options);
EPI_API epi_status epi_norm_diff_max(epi_queue *queue, const epi_view *a, const epi_view *b,
                                     const epi_view *out, const epi_op_options *options);

/* sum a * b, and sum a * conj(b). 8- and 16-bit integers give an exact i64 or ci64. */
EPI_API epi_status epi_dot(epi_queue *queue, const epi_view *a, const epi_view *b,
                           const epi_view *out, const epi_op_options *options);
EPI_API epi_status epi_dot_conj(epi_queue *queue, const epi_view *a, const epi_view *b,
                                const epi_view *out, const epi_op_options *options);

/* How many elements have low <= in <= high. */
EPI_API epi_status epi_count_in_range(epi_queue *queue, const epi_view *in, const epi_view *low,
                                      const epi_view *high, const epi_view *out,
                                      const epi_op_options *options);

/* How many neighbours in each row have just one of the two below zero. */
EPI_API epi_status epi_zero_crossings(epi_queue *queue, const epi_view *in, const epi_view *out,
                                      const epi_op_options *options);

/* out[i] = in[0] + ... + in[i] in each row, so `out` has the shape of `in`. Types as the sum's. */
EPI_API epi_status epi_cumsum(epi_queue *queue, const epi_view *in, const epi_view *out,
                              const epi_op_options *options);

/* ---- Operations by number, for tools and bindings ---- */

/* One for each function above. They are numbered from 1 without gaps. */
typedef enum epi_op {
    EPI_OP_SQR = 1,
    EPI_OP_ADD = 2,
    EPI_OP_SUB = 3,
    EPI_OP_MUL = 4,
    EPI_OP_DIV = 5,
    EPI_OP_ADD_PRODUCT = 6,
    EPI_OP_MIN = 7,
    EPI_OP_MAX = 8,
    EPI_OP_ABS = 9,
    EPI_OP_NEG = 10,
    EPI_OP_SQRT = 11,
    EPI_OP_FLIP = 12,
    EPI_OP_FLIP_CONJ = 13,
    EPI_OP_CONJ = 14,
    EPI_OP_MUL_I = 15,
    EPI_OP_MUL_CONJ = 16,
    EPI_OP_REAL = 17,
    EPI_OP_IMAG = 18,
    EPI_OP_COMPOSE = 19,
    EPI_OP_MAGNITUDE = 20,
    EPI_OP_POWER = 21,
    EPI_OP_PHASE = 22,
    EPI_OP_FROM_POLAR = 23,
    EPI_OP_EXPJ = 24,
    EPI_OP_EXP = 25,
    EPI_OP_LOG = 26,
    EPI_OP_LOG10 = 27,
    EPI_OP_POW = 28,
    EPI_OP_CBRT = 29,
    EPI_OP_SIN = 30,
    EPI_OP_COS = 31,
    EPI_OP_ATAN2 = 32,
    EPI_OP_FLOOR = 33,
    EPI_OP_CEIL = 34,
    EPI_OP_TRUNC = 35,
    EPI_OP_ROUND = 36,
    EPI_OP_DECIBELS = 37,
    EPI_OP_AND = 38,
    EPI_OP_OR = 39,
    EPI_OP_XOR = 40,
    EPI_OP_NOT = 41,
    EPI_OP_SHIFT_LEFT = 42,
    EPI_OP_SHIFT_RIGHT = 43,
    EPI_OP_CONVERT = 44,
    EPI_OP_THRESHOLD_BELOW = 45,
    EPI_OP_THRESHOLD_ABOVE = 46,
    EPI_OP_CLAMP = 47,
    EPI_OP_COPY = 48,
    EPI_OP_FILL = 49,
    EPI_OP_RAMP = 50,
    EPI_OP_REVERSE = 51,
    EPI_OP_ROTATE = 52,
    EPI_OP_UPSAMPLE = 53,
    EPI_OP_DOWNSAMPLE = 54,
    EPI_OP_SUM = 55,
    EPI_OP_MEAN = 56,
    EPI_OP_STDDEV = 57,
    EPI_OP_REDUCE_MIN = 58,
    EPI_OP_REDUCE_MAX = 59,
    EPI_OP_ARGMIN = 60,
    EPI_OP_ARGMAX = 61,
    EPI_OP_NORM_L1 = 62,
    EPI_OP_NORM_L2 = 63,
    EPI_OP_NORM_MAX = 64,
    EPI_OP_NORM_DIFF_L1 = 65,
    EPI_OP_NORM_DIFF_L2 = 66,
    EPI_OP_NORM_DIFF_MAX = 67,
    EPI_OP_DOT = 68,
    EPI_OP_DOT_CONJ = 69,
    EPI_OP_COUNT_IN_RANGE = 70,
    EPI_OP_ZERO_CROSSINGS = 71,
    EPI_OP_CUMSUM = 72,
    EPI_OP_ABS_DIFF = 73,
    EPI_OP_LESS = 74,
    EPI_OP_LESS_EQUAL = 75,
    EPI_OP_GREATER = 76,
    EPI_OP_GREATER_EQUAL = 77,
    EPI_OP_EQUAL = 78,
    EPI_OP_NOT_EQUAL = 79,
    EPI_OP_SELECT = 80
} epi_op;

typedef enum epi_op_kind {
    EPI_OP_KIND_ELEMENTWISE = 0,
    EPI_OP_KIND_GENERATOR = 1, /* fill and ramp */
    EPI_OP_KIND_MOVEMENT = 2,  /* reverse, rotate, upsample and downsample */
    EPI_OP_KIND_REDUCTION = 3,
    EPI_OP_KIND_SCAN = 4 /* the cumulative sum */
} epi_op_kind;

#define EPI_MAX_OPERANDS 3

typedef struct epi_op_info {
    uint32_t size;
    epi_op_kind kind;
    int32_t input_count;
    int32_t is_scaled; /* non-zero: it takes a scale, for integers at least */
    uint64_t types;    /* bit t is set if it takes inputs of epi_type t */
    const char *name;  /* "sqr" for EPI_OP_SQR. The strings are static */
    const char *formula;
    const char *input_name[EPI_MAX_OPERANDS];
} epi_op_info;
#define EPI_OP_INFO() ((epi_op_info){.size = sizeof(epi_op_info)})

/* How many operations this library has, and so the number of the last. */
EPI_API int epi_op_count(void);

/* Set info->size first. This call and the two below need no context. */
EPI_API epi_status epi_op_describe(epi_op op, epi_op_info *info);

/* Looks an operation up by its function's name without "epi_"; epi_copy_view's is "copy". */
EPI_API epi_status epi_op_find(const char *name, epi_op *op);

/* The type of `out` for inputs of `type`; EPI_TYPE_DEFAULT if the operation does not take them.
 * For a conversion, whose `out` may have other types too, it is `type`. */
EPI_API epi_type epi_op_result_type(epi_op op, epi_type type);

/* Calls the operation's function, with its inputs in order. Where that takes an int64_t, pass a
 * constant. */
EPI_API epi_status epi_apply(epi_queue *queue, epi_op op, const epi_view *const *inputs,
                             int input_count, const epi_view *out, const epi_op_options *options);

#ifdef __cplusplus
}
#endif
#endif

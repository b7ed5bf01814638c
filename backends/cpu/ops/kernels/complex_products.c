/* Products of interleaved complex floats. Compiled for each precision and instruction set. */
#include "cpu/ops/kernels/complex_products.h"
#include "cpu/ops/kernels/lanes.h"

#define BATCH 4 /* vectors that share a check for overflow */

#define REAL_PART(l) ((l) & ~1)
#define IMAGINARY_PART(l) ((l) | 1)

INLINE vec product(epi_op op, vec a, vec b, vec c)
{
#if defined(INTRINSIC) && PRECISION == 32 /* which are done as b is loaded */
    const vec re = INTRINSIC(moveldup)(b), crossed = swap_parts(a) * INTRINSIC(movehdup)(b);
#else
    const vec re = SHUFFLE(b, b, REAL_PART),
              crossed = swap_parts(a) * SHUFFLE(b, b, IMAGINARY_PART);
#endif
#ifdef INTRINSIC
    const vec result = op == EPI_OP_MUL_CONJ ? INTRINSIC(fmsubadd)(a, re, crossed)
                                             : INTRINSIC(fmaddsub)(a, re, crossed);
#else
    const vec result = multiply_add(
        a, re, crossed * ((vec){EACH_LANE(MINUS_PLUS)} * (real)(op == EPI_OP_MUL_CONJ ? -1 : 1)));
#endif
    return op == EPI_OP_ADD_PRODUCT ? result + c : result;
}

INLINE lane_mask is_not_finite(vec x)
{
    return nan_lanes(x * 0);
}

/* Of a vector's worth of scalars from `i`, or fewer. */
INLINE vec product_at(epi_op op, const real *const in[EPI_MAX_OPERANDS], int64_t i, int64_t count,
                      real scale)
{
#define OPERAND(k)                                                                                 \
    (count == LANES ? (vec) * (const unaligned_vec *)(in[k] + i) : load_rest(in[k] + i, count, 0))
    const vec a = OPERAND(0), b = op == EPI_OP_SQR ? a : OPERAND(1);
    const vec c = op == EPI_OP_ADD_PRODUCT ? OPERAND(2) : a;
    return scale == 1 ? product(op, a, b, c) : product(op, a * scale, b, c * scale);
}

/* Where a result fits, its terms are less than 4 times the largest number. */
INLINE vec careful_product(epi_op op, const real *const in[EPI_MAX_OPERANDS], int64_t i,
                           int64_t count)
{
    const vec usual = product_at(op, in, i, count, 1);
    if (__builtin_expect(!any_lane(is_not_finite(usual)), 1)) return usual;
    return blend(is_not_finite(usual), product_at(op, in, i, count, (real)0.25) * 4, usual);
}

/* Does whole batches from scalar `i`, until one may have overflowed. Returns where it stopped. */
INLINE int64_t multiply_batches(epi_op op, real *out, const void *const operands[EPI_MAX_OPERANDS],
                                int64_t i, int64_t count)
{
    const real *const in[EPI_MAX_OPERANDS] = {operands[0], operands[1], operands[2]};
    for (; i + BATCH * LANES <= count; i += BATCH * LANES) {
        vec batch[BATCH];
        UNROLLED for (int k = 0; k < BATCH; k++) batch[k] =
            product_at(op, in, i + k * LANES, LANES, 1);
        /* A sum is finite only if all its terms are. */
        if (__builtin_expect(any_lane(is_not_finite((batch[0] + batch[1]) + (batch[2] + batch[3]))),
                             0))
            break;
        UNROLLED for (int k = 0; k < BATCH; k++) store(out + i + k * LANES, batch[k]);
    }
    return i;
}

INLINE void multiply_rest(epi_op op, real *out, const void *const operands[EPI_MAX_OPERANDS],
                          int64_t i, int64_t count)
{
    const real *const in[EPI_MAX_OPERANDS] = {operands[0], operands[1], operands[2]};
    for (; i + LANES <= count; i = multiply_batches(op, out, operands, i, count))
        for (const int64_t end = min_i64(count, i + BATCH * LANES); i + LANES <= end; i += LANES)
            store(out + i, careful_product(op, in, i, LANES));
    if (i < count) store_rest(out + i, count - i, careful_product(op, in, i, (count - i) % LANES));
}

/* The rest is a function of its own, so that the usual case needs no stack frame. */
#define KERNEL(name, op)                                                                           \
    static __attribute__((noinline)) void name##_from(                                             \
        void *out, const void *const in[EPI_MAX_OPERANDS], int64_t i, int64_t count)               \
    {                                                                                              \
        multiply_rest(op, out, in, i, count);                                                      \
    }                                                                                              \
    static void name(void *out, const void *const in[EPI_MAX_OPERANDS], int64_t count,             \
                     const void *options)                                                          \
    {                                                                                              \
        (void)options;                                                                             \
        const int64_t done = multiply_batches(op, out, in, 0, 2 * count);                          \
        if (done < 2 * count) name##_from(out, in, done, 2 * count);                               \
    }
KERNEL(squares, EPI_OP_SQR)
KERNEL(products, EPI_OP_MUL)
KERNEL(conjugate_products, EPI_OP_MUL_CONJ)
KERNEL(added_products, EPI_OP_ADD_PRODUCT)

block_kernel *VARIANT(complex_product_find)(epi_op op)
{
    if (op == EPI_OP_SQR) return squares;
    if (op == EPI_OP_MUL) return products;
    return op == EPI_OP_MUL_CONJ ? conjugate_products : added_products;
}

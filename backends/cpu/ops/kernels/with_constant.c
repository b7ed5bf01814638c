/* Arithmetic of floats with a constant. Compiled for each precision and instruction set. */
#include "cpu/ops/kernels/with_constant.h"
#include "cpu/ops/kernels/lanes.h"

INLINE vec apply(epi_op op, vec x, vec y)
{
    return op == EPI_OP_ADD ? x + y : op == EPI_OP_SUB ? x - y : op == EPI_OP_MUL ? x * y : x / y;
}

INLINE void apply_all(epi_op op, int parts, real *out, const real *x, const double *constant,
                      int64_t count)
{
    const real part[2] = {(real)constant[0],
                          (real)constant[parts == 2 && (op == EPI_OP_ADD || op == EPI_OP_SUB)]};
#define PART(l) part[(l) % 2]
    const vec y = {EACH_LANE(PART)};
    int64_t i = 0;
    count *= parts;
    for (; i + 4 * LANES <= count; i += 4 * LANES)
        UNROLLED for (int k = 0; k < 4 * LANES; k += LANES)
            store(out + i + k, apply(op, load(x + i + k), y));
    for (; i + LANES <= count; i += LANES) store(out + i, apply(op, load(x + i), y));
    if (i < count) store_rest(out + i, count - i, apply(op, load_rest(x + i, count - i, 1), y));
}

#define KERNEL(name, op, parts)                                                                    \
    static void name(void *out, const void *const in[EPI_MAX_OPERANDS], int64_t count,             \
                     const void *options)                                                          \
    {                                                                                              \
        (void)options;                                                                             \
        apply_all(op, parts, out, in[0], in[1], count);                                            \
    }
KERNEL(add_real, EPI_OP_ADD, 1)
KERNEL(add_complex, EPI_OP_ADD, 2)
KERNEL(subtract_real, EPI_OP_SUB, 1)
KERNEL(subtract_complex, EPI_OP_SUB, 2)
KERNEL(multiply_real, EPI_OP_MUL, 1)
KERNEL(multiply_complex, EPI_OP_MUL, 2)
KERNEL(divide_real, EPI_OP_DIV, 1)
KERNEL(divide_complex, EPI_OP_DIV, 2)

block_kernel *VARIANT(with_constant_find)(epi_op op, bool is_complex)
{
    if (op == EPI_OP_ADD) return is_complex ? add_complex : add_real;
    if (op == EPI_OP_SUB) return is_complex ? subtract_complex : subtract_real;
    if (op == EPI_OP_MUL) return is_complex ? multiply_complex : multiply_real;
    if (op == EPI_OP_DIV) return is_complex ? divide_complex : divide_real;
    return NULL;
}

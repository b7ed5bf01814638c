/* Transforms of the shortest real lines as products with a matrix, which need no shuffle. */
#include "cpu/fft/kernels/parts.h"

#define MAX_ROWS_TOGETHER 4

/* Sums start from +0, so that the imaginary parts that are always zero have no sign. */
INLINE void multiply_rows(int vectors, int rows, const butterfly_pass *pass, const char *in,
                          char *out)
{
    const int64_t in_pitch = pass->in.repeat, out_pitch = pass->out.repeat;
    const int64_t last = pass->count - LANES;
    const vec *matrix = pass->twiddles;
    vec sum[MAX_ROWS_TOGETHER][MAX_MATRIX_VECTORS];
    UNROLLED for (int row = 0; row < rows; row++)
    {
        UNROLLED for (int v = 0; v < vectors; v++) sum[row][v] = (vec){0};
    }
    const int32_t *position = pass->position, *end = position + pass->radix;
    do {
        const char *from = in + *position;
        OPAQUE(from);
        vec column[MAX_MATRIX_VECTORS];
        UNROLLED for (int v = 0; v < vectors; v++) column[v] = load(matrix++);
        UNROLLED for (int row = 0; row < rows; row++)
        {
            const vec x = broadcast(*(const real *)(from + row * in_pitch));
            UNROLLED for (int v = 0; v < vectors; v++) sum[row][v] += x * column[v];
        }
    } while (++position < end);
    UNROLLED for (int row = 0; row < rows; row++)
    {
        UNROLLED for (int v = 0; v < vectors; v++) store(
            (real *)(out + row * out_pitch) + (v + 1 < vectors ? v * LANES : last), sum[row][v]);
    }
}

/* A plan's only row has no others to work on meanwhile, so it is summed as two halves at once. */
INLINE void multiply_only_row(int vectors, const butterfly_pass *pass, const char *in, char *out)
{
    const int32_t *position = pass->position;
    const vec *matrix = pass->twiddles;
    vec sum[2][MAX_MATRIX_VECTORS];
    UNROLLED for (int v = 0; v < vectors; v++) sum[0][v] = sum[1][v] = (vec){0};
    for (int left = pass->radix; left > 0; left -= 2) {
        UNROLLED for (int half = 0; half < 2; half++)
        {
            if (half == left) continue;
            const vec x = broadcast(*(const real *)(in + *position++));
            UNROLLED for (int v = 0; v < vectors; v++) sum[half][v] += x * *matrix++;
        }
    }
    UNROLLED for (int v = 0; v < vectors; v++) store(
        (real *)out + (v + 1 < vectors ? v * LANES : pass->count - LANES), sum[0][v] + sum[1][v]);
}

INLINE void along(int vectors, const butterfly_pass *pass, const char *in, char *out, int64_t rows)
{
    if (pass->out.repeat == 0) {
        multiply_only_row(vectors, pass, in, out);
        return;
    }
    const int together = vectors <= 3 ? MAX_ROWS_TOGETHER : 2;
    for (; rows >= together; rows -= together) {
        multiply_rows(vectors, together, pass, in, out);
        in += together * pass->in.repeat;
        out += together * pass->out.repeat;
    }
    for (; rows; rows--, in += pass->in.repeat, out += pass->out.repeat)
        multiply_rows(vectors, 1, pass, in, out);
}

INLINE void across(int steps, const butterfly_pass *pass, const char *in, char *out, int64_t runs)
{
    const int n = pass->radix, padded = steps * MATRIX_ROWS_STEP;
    const int64_t in_stride = pass->in.leg, out_stride = pass->out.leg;
    const int64_t bytes = pass->count * (int64_t)sizeof(real);
    for (; runs; runs--, in += pass->in.repeat, out += pass->out.repeat) {
        for (int64_t offset = 0; offset < bytes; offset += VECTOR_BYTES) {
            vec sum[MAX_MATRIX_ROWS];
            UNROLLED for (int k = 0; k < padded; k++) sum[k] = (vec){0};
            const real *matrix = pass->twiddles;
            const char *from = in + offset;
            for (int j = 0; j < n; j++, from += in_stride, matrix += padded) {
                const vec x = load(from);
                UNROLLED for (int k = 0; k < padded; k++) sum[k] += x * matrix[k];
            }
            char *to = out + offset;
            OPAQUE(to);
            UNROLLED for (int k = 0; k < padded; k++, to += out_stride)
            {
                if (k <= padded - MATRIX_ROWS_STEP || k < n) store(to, sum[k]);
            }
        }
    }
}

#define DEFINE_KERNEL(name, size)                                                                  \
    static void name##_##size(const butterfly_pass *pass, const char *in, char *out,               \
                              int64_t repeats, lookahead *ahead)                                   \
    {                                                                                              \
        (void)ahead; /* the processor follows a single pass by itself */                           \
        name(size, pass, in, out, repeats);                                                        \
    }
#define LIST_KERNEL(name, size) [size] = name##_##size,
#define UP_TO_4(X, name) X(name, 1) X(name, 2) X(name, 3) X(name, 4)

UP_TO_4(DEFINE_KERNEL, along)
DEFINE_KERNEL(along, 5)
UP_TO_4(DEFINE_KERNEL, across)

pass_kernel *const VARIANT(matrix_along)[MAX_MATRIX_VECTORS + 1] = {UP_TO_4(LIST_KERNEL, along)
                                                                        LIST_KERNEL(along, 5)};
pass_kernel *const VARIANT(matrix_across)[MAX_MATRIX_ROWS / MATRIX_ROWS_STEP + 1] = {
    UP_TO_4(LIST_KERNEL, across)};

/* The matrices of real, cosine and sine transforms, from their definitions. */
#include "cpu/fft/short/matrices.h"

#include "cpu/fft/tables.h"

#include <math.h>

/* Every entry is a cosine or a sine of a multiple of one turn divided by this. */
static int64_t period_of(const short_shape *shape)
{
    if (shape->kind == EPI_R2C || shape->kind == EPI_C2R) return shape->n;
    if (shape->kind == EPI_DCT1) return 2 * (shape->n - 1);
    return shape->kind == EPI_DST1 ? 2 * (shape->n + 1) : 8 * shape->n;
}

/* C2R's input j is this real value of the spectrum. It skips the imaginary part of term 0. */
static int64_t spectrum_place(int64_t j)
{
    return j ? j + 1 : 0;
}

static long double wave(const root_table *roots, bool is_sine, int64_t multiple)
{
    /* A product from the table is not exactly zero on an axis. */
    const int64_t k = (multiple % roots->n + roots->n) % roots->n;
    const root value = 4 * k % roots->n ? root_at(roots, k) : unit_root(k, roots->n);
    return is_sine ? -value.im : value.re;
}

/* The weight of input j in output k. */
static long double entry(const short_shape *shape, const root_table *roots, int64_t k, int64_t j)
{
    const int64_t n = shape->n, term = spectrum_place(j) / 2;
    const long double end = shape->orthogonal ? M_SQRT2l : 1;
    const bool is_sine = shape->kind >= EPI_DST1;
    /* Types II and III have one term that counts half. */
    const int64_t half = is_sine ? n - 1 : 0;
    switch (shape->kind) {
    case EPI_R2C: return wave(roots, k % 2, -(k / 2) * j);
    case EPI_C2R: return (2 * term % n ? 2 : 1) * wave(roots, spectrum_place(j) % 2, -term * k);
    case EPI_DCT1:
        return (j % (n - 1) ? 2 : end) / (k % (n - 1) ? 1 : end) * wave(roots, false, j * k);
    case EPI_DST1: return 2 * wave(roots, true, (j + 1) * (k + 1));
    case EPI_DCT2:
    case EPI_DST2:
        return 2 / (k == half ? end : 1) * wave(roots, is_sine, 2 * (k + is_sine) * (2 * j + 1));
    case EPI_DCT3:
    case EPI_DST3:
        return (j == half ? end : 2) * wave(roots, is_sine, 2 * (j + is_sine) * (2 * k + 1));
    default: return 2 * wave(roots, is_sine, (2 * j + 1) * (2 * k + 1));
    }
}

epi_status matrix_pass_init(butterfly_pass *pass, arena *owner, const cpu_kernels *kernels,
                            const short_shape *shape)
{
    const int n = (int)shape->n, step = shape->neighbours ? MATRIX_ROWS_STEP : kernels->lanes;
    const int64_t outputs = matrix_outputs(shape), steps = divide_up(outputs, step);
    void *matrix = arena_alloc(owner, (size_t)(n * steps * step * kernels->scalar_bytes));
    int32_t *position = arena_alloc(owner, (size_t)n * sizeof *position);
    if (!matrix || !position) return EPI_ERROR_MEMORY;
    root_table roots;
    TRY(root_table_init(&roots, period_of(shape)));
    for (int j = 0; j < n; j++) {
        for (int64_t i = 0; i < (shape->neighbours ? outputs : steps * step); i++) {
            const bool overlaps = !shape->neighbours && i / step == steps - 1;
            const int64_t k = overlaps ? outputs - step + i % step : i;
            set_scalar(kernels, matrix, j * steps * step + i,
                       (double)(entry(shape, &roots, k, j) * shape->scale));
        }
        const int64_t place = spectrum_place(j);
        if (!shape->neighbours)
            position[j] = (int32_t)(shape->kind == EPI_C2R ? place / 2 * shape->source_stride +
                                                                 place % 2 * kernels->scalar_bytes
                                                           : j * shape->source_stride);
    }
    root_table_free(&roots);
    *pass = (butterfly_pass){
        (shape->neighbours ? kernels->matrix_across : kernels->matrix_along)[steps],
        n,
        shape->neighbours ? shape->neighbours : outputs,
        {shape->source_stride, .repeat = shape->source_pitch},
        {shape->target_stride, .repeat = shape->target_pitch},
        position,
        .twiddles = matrix};
    return EPI_OK;
}

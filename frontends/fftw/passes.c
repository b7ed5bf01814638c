/* Problems that no one Epicycle plan solves: half-complex and Hartley transforms, different kinds
 * on different axes, and very many dimensions. The data is gathered into packed work arrays,
 * transformed there one dimension at a time, and scattered. */
#include "problem.h"

/* A packed array, seen from one of its dimensions. */
typedef struct lines {
    int64_t outer, n, inner;
} lines;

static int64_t stored_length(const problem *task, int d, bool is_complex)
{
    int64_t n = task->dimension[d].n;
    return is_complex && task->family != COMPLEX && d == task->count - 1 ? n / 2 + 1 : n;
}

/* Saturates, so that Epicycle's planner refuses a size that overflows. */
static int64_t product(int64_t a, int64_t b)
{
    return __builtin_mul_overflow(a, b, &a) ? INT64_MAX : a;
}

static lines lines_along(const problem *task, int axis)
{
    lines shape = {1, task->dimension[axis].n, 1};
    for (int d = 0; d < task->count; d++) {
        int64_t n = stored_length(task, d, task->family != REAL_TO_REAL);
        if (d < axis) shape.outer = product(shape.outer, n);
        if (d > axis) shape.inner = product(shape.inner, n);
    }
    return shape;
}

static epi_kind kind_of_pass(const problem *task, int axis)
{
    int64_t kind = task->dimension[axis].kind;
    if (task->family == REAL_TO_REAL)
        return kind > FFTW_DHT ? trigonometric_kind(kind) : kind == FFTW_HC2R ? EPI_C2R : EPI_R2C;
    if (task->family == COMPLEX || axis < task->count - 1) return EPI_C2C;
    return task->family == REAL_TO_COMPLEX ? EPI_R2C : EPI_C2R;
}

epi_status plan_passes(X(plan) plan)
{
    const problem *task = &plan->problem;
    epi_status status = EPI_OK;
    for (int axis = task->loops; axis < task->count && status == EPI_OK; axis++) {
        lines shape = lines_along(task, axis);
        epi_fft_desc desc =
            EPI_FFT(.kind = kind_of_pass(task, axis), .precision = PRECISION, .rank = 2,
                    .n = {shape.n, shape.inner}, .batch = shape.outer, .axis_count = 1);
        status = epi_plan_fft(plan->context, &desc, &plan->pass[axis]);
    }
    return status;
}

/* One side of the caller's, as scalars. */
typedef struct strided {
    real *part[2]; /* the second is NULL for real data */
    int64_t unit;  /* scalars in one step of a stride */
    bool is_output;
} strided;

static strided side_of(const problem *task, const arrays *data, bool is_output)
{
    real *first = is_output ? data->out : data->in,
         *second = is_output ? data->out_imag : data->in_imag;
    bool is_interleaved =
        (is_output ? output_is_complex(task) : input_is_complex(task)) && !task->is_split;
    return (strided){
        {first, is_interleaved ? first + 1 : second}, is_interleaved ? 2 : 1, is_output};
}

/* Gathers or scatters dimensions `d` and up, and returns where the packed data goes on. */
static real *move(const problem *task, const strided *side, int d, int64_t offset, real *packed)
{
    int parts = side->part[1] ? 2 : 1;
    int64_t n = stored_length(task, d, parts == 2);
    int64_t step = side->unit *
                   (side->is_output ? task->dimension[d].out_stride : task->dimension[d].in_stride);
    for (int64_t i = 0; i < n; i++, offset += step) {
        if (d < task->count - 1) {
            packed = move(task, side, d + 1, offset, packed);
            continue;
        }
        for (int part = 0; part < parts; part++, packed++)
            if (side->is_output)
                side->part[part][offset] = *packed;
            else
                *packed = side->part[part][offset];
    }
    return packed;
}

/* Half-complex order has bin k's real part at k, and its imaginary part at n - k. A Hartley
 * transform has their difference at k, and their sum at n - k. */
static void reorder(int64_t kind, lines shape, real *values, real *spectrum)
{
    for (int64_t line = 0; line < shape.outer; line++, values += shape.n * shape.inner)
        for (int64_t k = 0; k <= shape.n / 2; k++) {
            bool has_mirror = 2 * k % shape.n != 0;
            real *low = values + k * shape.inner, *high = values + (shape.n - k) * shape.inner;
            for (int64_t i = 0; i < shape.inner; i++, spectrum += 2) {
                if (kind == FFTW_HC2R) {
                    spectrum[0] = low[i];
                    spectrum[1] = has_mirror ? high[i] : 0;
                    continue;
                }
                bool mixes = kind == FFTW_DHT && has_mirror;
                low[i] = mixes ? spectrum[0] - spectrum[1] : spectrum[0];
                if (has_mirror) high[i] = mixes ? spectrum[0] + spectrum[1] : spectrum[1];
            }
        }
}

static epi_status run_pass(X(plan) plan, int axis, real *values, real *spectrum)
{
    const problem *task = &plan->problem;
    const epi_plan *pass = plan->pass[axis];
    epi_kind kind = kind_of_pass(task, axis);
    if (kind == EPI_C2C) return epi_exec_host(pass, task->direction, spectrum, spectrum);
    if (kind >= EPI_DCT1) return epi_exec_host(pass, EPI_FORWARD, values, values);
    epi_status status =
        kind == EPI_R2C ? epi_exec_host(pass, EPI_FORWARD, values, spectrum) : EPI_OK;
    if (status != EPI_OK) return status;
    if (task->family == REAL_TO_REAL)
        reorder(task->dimension[axis].kind, lines_along(task, axis), values, spectrum);
    return kind == EPI_C2R ? epi_exec_host(pass, EPI_INVERSE, spectrum, values) : EPI_OK;
}

/* The work arrays are the call's own, because threads may execute one plan at once. */
epi_status run_passes(X(plan) plan, const arrays *data)
{
    const problem *task = &plan->problem;
    lines rows = lines_along(task, task->count - 1);
    size_t count = (size_t)(rows.outer * rows.n);
    real *values = X(alloc_real)(3 * count);
    if (!values) return EPI_ERROR_MEMORY;
    real *spectrum = values + count;
    strided in = side_of(task, data, false), out = side_of(task, data, true);
    move(task, &in, 0, 0, in.part[1] ? spectrum : values);
    /* The halved dimension, the last, comes first from real data and last to it. */
    epi_status status = EPI_OK;
    for (int i = task->loops; i < task->count && status == EPI_OK; i++)
        status =
            run_pass(plan, task->family == COMPLEX_TO_REAL ? i : task->count - 1 - i + task->loops,
                     values, spectrum);
    if (status == EPI_OK) move(task, &out, 0, 0, out.part[1] ? spectrum : values);
    X(free)(values);
    return status;
}

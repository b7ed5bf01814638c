/* The cumulative sum, in i64 or f64. */
#include "cpu/ops/link.h"

#include <math.h>

/* A sum that has come near overflow goes on at this scale, so that later sums are right if they
 * fit.
 */
#define LARGE 0x1p1020
#define SHRINK 0x1p-64
/* So many additions in f64 err by less than one in f32. Longer lines are compensated. */
#define MOST_PLAIN_FLOATS (1 << 28)

/* What one scalar of a line has summed to so far. */
typedef struct running_sum {
    double sum;
    int64_t whole;
    double error;
    bool is_shrunk;
} running_sum;

/* Knuth's two-sum keeps the error from growing along the line. It is NaN once the sum is infinite.
 */
static inline double rounding_error(double sum, double x, double next)
{
    const double taken = next - sum;
    return (sum - (next - taken)) + (x - taken);
}

static double add_large(running_sum *sofar, double x)
{
    if (!sofar->is_shrunk)
        *sofar = (running_sum){sofar->sum * SHRINK, 0, sofar->error * SHRINK, true};
    const double next = sofar->sum + x * SHRINK;
    sofar->error += rounding_error(sofar->sum, x * SHRINK, next);
    sofar->sum = next;
    return (isnan(sofar->error) ? next : next + sofar->error) / SHRINK;
}

/* Each of these sums `count` scalars that are `stride` apart. */
typedef void scalar_scan(running_sum *sofar, const void *in, void *out, int64_t stride,
                         int64_t count);

static void scan_integers(running_sum *sofar, const void *in, void *out, int64_t stride,
                          int64_t count)
{
    int64_t sum = sofar->whole;
    for (int64_t i = 0; i < count * stride; i += stride)
        ((int64_t *)out)[i] = sum += ((const int64_t *)in)[i];
    sofar->whole = sum;
}

static void scan_floats(running_sum *sofar, const void *in, void *out, int64_t stride,
                        int64_t count)
{
    double sum = sofar->sum;
    for (int64_t i = 0; i < count * stride; i += stride) {
        sum += ((const float *)in)[i];
        ((float *)out)[i] = (float)sum;
    }
    sofar->sum = sum;
}

static void scan_doubles(running_sum *sofar, const void *in, void *out, int64_t stride,
                         int64_t count)
{
    const double *x = in;
    double *sums = out, sum = sofar->sum, error = sofar->error;
    int64_t i = 0;
    for (const int64_t end = sofar->is_shrunk ? 0 : count * stride; i < end; i += stride) {
        const double next = sum + x[i];
        if (!(fabs(next) < LARGE)) break;
        error += rounding_error(sum, x[i], next);
        sums[i] = next + error;
        sum = next;
    }
    sofar->sum = sum;
    sofar->error = error;
    for (; i < count * stride; i += stride) sums[i] = add_large(sofar, x[i]);
}

static int64_t scalars_in_line(const stage_link *self)
{
    return self->inner * (epi_type_is_complex(self->result_type) ? 2 : 1);
}

static epi_status init(stage_link *self, arena *owner)
{
    (void)owner;
    const epi_type type = self->step->type;
    if (epi_type_scalar(type) != EPI_F32 || self->length > MOST_PLAIN_FLOATS)
        self->operand_type = self->result_type =
            (epi_type)((epi_type_is_float(type) ? EPI_F64 : EPI_I64) | (type & EPI_COMPLEX_BIT));
    self->worker_bytes = scalars_in_line(self) * (int64_t)sizeof(running_sum);
    self->nanoseconds = (double)(self->units * self->length * scalars_in_line(self));
    return link_cut(self, self->inner, self->length * self->inner,
                    TILE_BYTES / epi_type_size(self->result_type));
}

static void run(const stage_link *self, stage_worker *worker, int64_t first, int64_t count,
                void *out)
{
    const char *in = link_pull(self, worker, first, count, link_buffer(self, worker));
    running_sum *carried = (running_sum *)link_memory(self, worker);
    const int64_t scalars = scalars_in_line(self), lines = count / self->inner;
    const epi_type scalar = epi_type_scalar(self->result_type);
    scalar_scan *scan = scalar == EPI_F32   ? scan_floats
                        : scalar == EPI_F64 ? scan_doubles
                                            : scan_integers;
    for (int64_t line = 0, index = first / self->inner % self->length, length; line < lines;
         line += length, index = 0) {
        length = min_i64(lines - line, self->length - index);
        for (int64_t i = 0; i < scalars; i++) {
            const int64_t at = (line * scalars + i) * epi_type_size(scalar);
            if (index == 0) carried[i] = (running_sum){0};
            scan(&carried[i], in + at, (char *)out + at, scalars, length);
        }
    }
}

const link_kind scan_link = {init, .run = run};

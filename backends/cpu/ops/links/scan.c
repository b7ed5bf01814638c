/* The cumulative sum, in i64 or in compensated f64. */
#include "cpu/ops/link.h"

#include <math.h>

/* A sum that has come near overflow goes on at this scale, so that later sums are right if they
 * fit.
 */
#define LARGE 0x1p1020
#define SHRINK 0x1p-64

/* What one scalar of a line has summed to so far. */
typedef struct running_sum {
    int64_t whole;
    double sum, error;
    bool is_shrunk;
} running_sum;

/* Knuth's two-sum keeps the error from growing along the line. It is NaN once the sum is infinite.
 */
static inline double add_float(running_sum *sofar, double x)
{
    const double next = sofar->sum + x, taken = next - sofar->sum;
    sofar->error += (sofar->sum - (next - taken)) + (x - taken);
    sofar->sum = next;
    return next + sofar->error;
}

static __attribute__((noinline)) double add_large(running_sum *sofar, double x)
{
    if (!sofar->is_shrunk)
        *sofar = (running_sum){0, sofar->sum * SHRINK, sofar->error * SHRINK, true};
    const double sum = add_float(sofar, x * SHRINK);
    return (isnan(sofar->error) ? sofar->sum : sum) / SHRINK;
}

/* Sums `count` scalars that are `stride` apart. */
static inline void scan_scalars(bool is_float, running_sum *carried, const char *in, char *out,
                                int64_t stride, int64_t count)
{
    running_sum sofar = *carried;
    int64_t i = 0;
    for (; !is_float && i < count * stride; i += stride)
        ((int64_t *)out)[i] = sofar.whole += ((const int64_t *)in)[i];
    for (; i < count * stride && !sofar.is_shrunk; i += stride) {
        const double x = ((const double *)in)[i];
        if (!(fabs(sofar.sum + x) < LARGE)) break;
        ((double *)out)[i] = add_float(&sofar, x);
    }
    *carried = sofar;
    for (; i < count * stride; i += stride)
        ((double *)out)[i] = add_large(carried, ((const double *)in)[i]);
}

static int64_t scalars_in_line(const stage_link *self)
{
    return self->inner * (epi_type_is_complex(self->result_type) ? 2 : 1);
}

static epi_status init(stage_link *self, arena *owner)
{
    (void)owner;
    const epi_type type = self->step->type;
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
    const bool is_float = epi_type_is_float(self->result_type);
    for (int64_t line = 0, index = first / self->inner % self->length, length; line < lines;
         line += length, index = 0) {
        length = min_i64(lines - line, self->length - index);
        for (int64_t i = 0; i < scalars; i++) {
            const int64_t at = (line * scalars + i) * (int64_t)sizeof(double);
            if (index == 0) carried[i] = (running_sum){0};
            scan_scalars(is_float, &carried[i], in + at, (char *)out + at, scalars, length);
        }
    }
}

const link_kind scan_link = {init, .run = run};

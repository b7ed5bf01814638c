/* Operations that run along each row: the ramp and the cumulative sum. Both compute in i64 or f64,
 * and convert a tile at a time. */
#include "cpu/ops/operations.h"

#include <math.h>

#define CAPACITY (TILE_BYTES / 16)

typedef struct row_work {
    const cpu_device *device;
    const epi_signal_call *call;
    bool is_float;
    tile_op widen, narrow;
    int64_t n, tiles_in_row;
} row_work;

typedef union wide_tile {
    _Alignas(64) double floats[2 * CAPACITY];
    int64_t integers[2 * CAPACITY];
} wide_tile;

static void store(const row_work *work, int64_t first, int64_t count, const wide_tile *values)
{
    const tile_array out = operand_array(work->device, work->call, &work->call->out);
    char *base = ref_address(work->call->out.ref), *direct = tile_address(&out, base, first, count);
    tile spare;
    tile_op_run(&work->narrow, direct ? direct : spare.bytes,
                (const void *[EPI_MAX_OPERANDS]){values}, count);
    if (!direct) tile_scatter(&out, base, first, count, &spare);
}

static void ramp_tiles(void *user, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const row_work *work = user;
    double start = work->call->input[0].constant[0], step = work->call->input[1].constant[0];
    if (work->call->out.type == EPI_F32) {
        start = (float)start;
        step = (float)step;
    }
    wide_tile values;
    for (int64_t t = begin; t < end; t++) {
        const int64_t index = t % work->tiles_in_row * CAPACITY;
        const int count = (int)min_i64(CAPACITY, work->n - index);
        if (work->is_float)
            for (int i = 0; i < count; i++) values.floats[i] = start + step * ((double)index + i);
        else
            for (int i = 0; i < count; i++)
                values.integers[i] = (int64_t)start + (int64_t)step * (index + i);
        store(work, t / work->tiles_in_row * work->n + index, count, &values);
    }
}

/* What one part of a row has summed to so far. */
typedef struct running_sum {
    int64_t whole;
    double sum, error;
} running_sum;

static void scan_part(const row_work *work, wide_tile *values, int part, int parts, int64_t count,
                      running_sum *carried)
{
    running_sum so_far = *carried;
    if (!work->is_float) {
        for (int64_t i = part; i < count * parts; i += parts)
            values->integers[i] = so_far.whole += values->integers[i];
    } else {
        /* Knuth's two-sum keeps the error from growing along the row. It is NaN once the sum is
         * infinite. */
        for (int64_t i = part; i < count * parts; i += parts) {
            const double x = values->floats[i], next = so_far.sum + x, taken = next - so_far.sum;
            so_far.error += (so_far.sum - (next - taken)) + (x - taken);
            so_far.sum = next;
            values->floats[i] = isnan(so_far.error) ? next : next + so_far.error;
        }
    }
    *carried = so_far;
}

static void scan_rows(void *user, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const row_work *work = user;
    const epi_operand *input = &work->call->input[0];
    const tile_array in = operand_array(work->device, work->call, input);
    const int parts = epi_type_is_complex(input->type) ? 2 : 1;
    tile spare;
    wide_tile values;
    for (int64_t row = begin; row < end; row++) {
        running_sum carried[2] = {{0}};
        for (int64_t index = 0; index < work->n; index += CAPACITY) {
            const int64_t first = row * work->n + index, count = min_i64(CAPACITY, work->n - index);
            const void *stored[EPI_MAX_OPERANDS] = {
                tile_load(&in, ref_address(input->ref), first, count, &spare)};
            tile_op_run(&work->widen, &values, stored, count);
            for (int part = 0; part < parts; part++)
                scan_part(work, &values, part, parts, count, &carried[part]);
            store(work, first, count, &values);
        }
    }
}

void signal_along_rows(const cpu_device *device, const epi_signal_call *call)
{
    const epi_type out = call->out.type;
    row_work work = {device, call, epi_type_is_float(out), .n = call->shape[call->rank - 1]};
    const epi_type wide = (epi_type)((work.is_float ? EPI_F64 : EPI_I64) | (out & EPI_COMPLEX_BIT));
    work.widen = tile_conversion(device->isa, call->input[0].type, wide);
    work.narrow = tile_op_make(device->isa, EPI_OP_CONVERT, wide, wide, out,
                               (block_options){call->scale, call->rounding});
    work.tiles_in_row = divide_up(work.n, CAPACITY);

    const int64_t total = call_elements(call, 0), rows = total / work.n;
    const int workers = pool_workers(device->pool, (double)total * op_nanoseconds(call->op, wide));
    if (call->op == EPI_OP_RAMP)
        pool_run(device->pool, workers, rows * work.tiles_in_row, ramp_tiles, &work);
    else
        pool_run(device->pool, workers, rows, scan_rows, &work);
}

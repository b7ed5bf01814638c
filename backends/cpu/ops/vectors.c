/* Signal operations on packed vectors that are too short to be worth a plan. Most are one call of a
 * block kernel, which the library then makes itself. */
#include "cpu/ops/vectors.h"
#include "cpu/ops/kernels/with_constant.h"
#include "cpu/ops/reduction.h"

#include <string.h>

#define PIECE_BYTES 2048
/* The same for any number of threads, because a stage sums in another order. */
#define MOST_REDUCED_BYTES (1 << 20)

typedef struct piece {
    _Alignas(64) char bytes[PIECE_BYTES];
} piece;

/* The longest vector, up to `limit`, that a stage would not share among threads. */
static int64_t most_for_one_thread(const cpu_device *device, const epi_signal_call *call,
                                   int64_t limit)
{
    const double each = step_nanoseconds(call->cost, call->input[0].type);
    while (pool_workers(device->pool, (double)limit * each) > 1) limit = limit * 3 / 4;
    return limit;
}

/* ---- Element-wise operations ---- */

typedef struct map_argument {
    tile_op op;
    epi_type type[EPI_MAX_OPERANDS]; /* 0 past the inputs */
    unsigned constants;              /* a bit for each */
} map_argument;

static void map_pieces(void *out, const void *const in[EPI_MAX_OPERANDS], int64_t count,
                       const void *argument)
{
    const map_argument *self = argument;
    const int64_t step = self->constants ? PIECE_BYTES / self->op.in_size : count;
    piece filled[EPI_MAX_OPERANDS];
    for (int i = 0; i < EPI_MAX_OPERANDS; i++)
        if (self->constants >> i & 1)
            tile_fill(self->op.move, &filled[i], self->type[i], in[i], min_i64(step, count));
    for (int64_t done = 0; done < count; done += step) {
        const void *part[EPI_MAX_OPERANDS] = {0};
        for (int i = 0; i < EPI_MAX_OPERANDS && self->type[i]; i++)
            part[i] = self->constants >> i & 1
                          ? filled[i].bytes
                          : (const char *)in[i] + done * epi_type_size(self->type[i]);
        tile_op_run(&self->op, (char *)out + done * self->op.out_size, part,
                    min_i64(step, count - done));
    }
}

#define SET_KERNEL(found, function, value)                                                         \
    do {                                                                                           \
        _Static_assert(sizeof(value) <= sizeof(found)->argument, "the argument fits");             \
        (found)->run = (function);                                                                 \
        memcpy((found)->argument, &(value), sizeof(value));                                        \
    } while (0)

static void find_map(const cpu_device *device, const epi_signal_call *call,
                     epi_vector_kernel *found)
{
    const epi_type first = call->input[0].type, second = call->input[call->input_count > 1].type;
    map_argument self = {.op = tile_op_make(device->isa, call->op, first, second, call->out.type,
                                            (block_options){call->scale, call->rounding})};
    for (int i = 0; i < call->input_count; i++) {
        self.type[i] = call->input[i].type;
        self.constants |= (call->input[i].is_constant ? 1U : 0) << i;
    }
    block_kernel *with_constant =
        self.constants == 2 ? with_constant_find(device->isa, call->op, first, second) : NULL;
    if (with_constant)
        found->run = with_constant;
    else if (self.op.kernel && self.op.parts == 1 && !self.op.widens && !self.constants)
        SET_KERNEL(found, self.op.kernel, self.op.options);
    else
        SET_KERNEL(found, map_pieces, self);

    /* A stage can write past the cache. */
    found->most = most_for_one_thread(device, call, STREAM_BYTES / self.op.out_size - 1);
}

/* ---- Reductions ---- */

/* Terms are the inputs after any of these: conversions of both, a difference, a magnitude. */
typedef struct reduce_argument {
    const reduce_kernels *kernels;
    fold_spec spec;
    block_kernel *convert, *subtract, *magnitude;
    int input_count, parts, in_size, term_size;
} reduce_argument;

static void reduce_whole(void *out, const void *const in[EPI_MAX_OPERANDS], int64_t count,
                         const void *argument)
{
    const reduce_argument *self = argument;
    self->kernels->reduce_runs(&self->spec, out, in[0], in[self->input_count - 1], count, 1);
}

static void reduce_pieces(void *out, const void *const in[EPI_MAX_OPERANDS], int64_t count,
                          const void *argument)
{
    static const block_options plain;
    const reduce_argument *self = argument;
    const int64_t step = PIECE_BYTES / self->term_size;
    piece made[2];
    long double memory[TOTAL_PLANES][2];
    const totals sofar = {{(char *)memory[0], (char *)memory[1], (char *)memory[2]}};
    for (int64_t done = 0; done < count; done += step) {
        const int64_t length = min_i64(step, count - done);
        const void *terms[EPI_MAX_OPERANDS] = {0};
        for (int i = 0; i < self->input_count; i++) {
            const void *stored[EPI_MAX_OPERANDS] = {(const char *)in[i] + done * self->in_size};
            if (self->convert) self->convert(&made[i], stored, length * self->parts, &plain);
            terms[1] = terms[i] = self->convert ? &made[i] : stored[0];
        }
        if (self->subtract) self->subtract(&made[0], terms, length, &plain);
        if (self->subtract) terms[0] = &made[0];
        if (self->magnitude) self->magnitude(&made[1], terms, length, &plain);
        if (self->magnitude) terms[0] = &made[1];
        self->kernels->add_run(&self->spec, &sofar, done, terms[0], terms[1], length);
    }
    self->kernels->finish(&self->spec, out, &sofar, count, 1);
}

/* A range's bounds are constants. A crossing may lie between two pieces, so they then overlap. */
static void count_pieces(void *out, const void *const in[EPI_MAX_OPERANDS], int64_t count,
                         const void *argument)
{
    const reduce_argument *self = argument;
    const int64_t step = self->convert ? PIECE_BYTES / self->term_size : count;
    const bool crosses = self->input_count == 1;
    int64_t found = 0;
    piece made;
    for (int64_t done = 0; done + crosses < count; done += step - crosses) {
        const int64_t length = min_i64(step, count - done);
        const void *stored[EPI_MAX_OPERANDS] = {(const char *)in[0] + done * self->in_size};
        if (self->convert) self->convert(&made, stored, length, &(block_options){0});
        const void *x = self->convert ? &made : stored[0];
        found += crosses ? self->kernels->count_crossings(x, length)
                         : self->kernels->count_in_range(x, length, *(const double *)in[1],
                                                         *(const double *)in[2]);
    }
    *(int64_t *)out = found;
}

static block_kernel *kernel_of(const cpu_device *device, epi_op op, epi_type in, epi_type out)
{
    return tile_op_make(device->isa, op, in, in, out, (block_options){0}).kernel;
}

static void find_count(const cpu_device *device, const epi_signal_call *call,
                       epi_vector_kernel *found)
{
    for (int i = 1; i < call->input_count; i++)
        if (!call->input[i].is_constant) return;
    const epi_type in = call->input[0].type, type = reduction_term_type(EPI_OP_REDUCE_MAX, in, in);
    const reduce_argument self = {
        reduce_kernels_for(device->isa, type),
        .convert = in == type ? NULL : kernel_of(device, EPI_OP_CONVERT, in, type),
        .input_count = (int)call->input_count, .in_size = epi_type_size(in),
        .term_size = epi_type_size(type)};
    SET_KERNEL(found, count_pieces, self);
    found->most = most_for_one_thread(device, call, INT32_MAX);
}

static void find_reduction(const cpu_device *device, const epi_signal_call *call,
                           epi_vector_kernel *found)
{
    const epi_type in = call->input[0].type, out = call->out.type;
    const epi_op asked = call->op;
    const bool is_l1 = asked == EPI_OP_NORM_L1 || asked == EPI_OP_NORM_DIFF_L1;
    const bool is_max = asked == EPI_OP_NORM_MAX || asked == EPI_OP_NORM_DIFF_MAX;
    const epi_op op = is_l1                          ? EPI_OP_SUM
                      : is_max                       ? EPI_OP_REDUCE_MAX
                      : asked == EPI_OP_NORM_DIFF_L2 ? EPI_OP_NORM_L2
                                                     : asked;
    const epi_type type = op != asked && epi_type_is_float(out)
                              ? (epi_type)(out | (in & EPI_COMPLEX_BIT))
                              : reduction_term_type(op, in, out);
    if (!type || call->input[call->input_count - 1].is_constant) return;

    const bool has_pair = call->input_count == 2, is_complex = epi_type_is_complex(in);
    const epi_type scalar = epi_type_scalar(type);
    const reduce_argument self = {
        reduce_kernels_for(device->isa, type),
        reduction_spec(op, is_l1 || is_max ? scalar : type,
                       has_pair && op == asked ? type : EPI_TYPE_DEFAULT, out),
        in == type ? NULL : kernel_of(device, EPI_OP_CONVERT, in, type),
        has_pair && op != asked ? kernel_of(device, EPI_OP_SUB, type, type) : NULL,
        is_l1 || is_max
            ? kernel_of(device, is_complex ? EPI_OP_MAGNITUDE : EPI_OP_ABS, type, scalar)
            : NULL,
        (int)call->input_count,
        is_complex ? 2 : 1,
        epi_type_size(in),
        epi_type_size(type)};
    SET_KERNEL(found, self.convert || op != asked ? reduce_pieces : reduce_whole, self);
    found->most = MOST_REDUCED_BYTES / self.term_size;
}

void cpu_vector_kernel(void *device, const epi_signal_call *call, epi_vector_kernel *found)
{
    if (call->kind == EPI_OP_KIND_ELEMENTWISE)
        find_map(device, call, found);
    else if (call->op == EPI_OP_COUNT_IN_RANGE || call->op == EPI_OP_ZERO_CROSSINGS)
        find_count(device, call, found);
    else
        find_reduction(device, call, found);
}

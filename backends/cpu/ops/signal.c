/* The signal slot, and element-wise operations. */
#include "cpu/lookahead.h"
#include "cpu/ops/operations.h"

/* Short tiles keep reads and streamed writes in flight together. */
#define STREAM_TILE_BYTES 1024
/* The processor's own fetching stops at the end of each page. */
#define PREFETCH_DISTANCE 4096

epi_status cpu_signal(void *device, void *queue, const epi_signal_call *call, epi_ref scratch)
{
    (void)queue;
    (void)scratch;
    if (call->kind == EPI_OP_KIND_ELEMENTWISE)
        signal_map(device, call);
    else if (call->kind == EPI_OP_KIND_REDUCTION)
        signal_reduce(device, call);
    else
        signal_along_rows(device, call);
    return EPI_OK;
}

double op_nanoseconds(epi_op op, epi_type type)
{
    const double simple = 0.04 * epi_type_size(type);
    switch (op) {
    case EPI_OP_DIV:
    case EPI_OP_SQRT:
    case EPI_OP_MAGNITUDE:
    case EPI_OP_CUMSUM: return 4 * simple;
    case EPI_OP_PHASE:
    case EPI_OP_FROM_POLAR:
    case EPI_OP_EXPJ:
    case EPI_OP_EXP:
    case EPI_OP_LOG:
    case EPI_OP_LOG10:
    case EPI_OP_POW:
    case EPI_OP_CBRT:
    case EPI_OP_SIN:
    case EPI_OP_COS:
    case EPI_OP_ATAN2:
    case EPI_OP_DECIBELS: return 12 * simple;
    default: return simple;
    }
}

typedef struct map_work {
    const cpu_device *device;
    const epi_signal_call *call;
    tile_op op;
    int64_t total;
    int64_t capacity; /* of a tile, in elements */
    int64_t lead; /* elements that the first tile lacks, so that the rest start on cache lines */
    bool streams;
} map_work;

static void map_tiles(void *user, int64_t first_tile, int64_t end_tile, int worker)
{
    (void)worker;
    const map_work *work = user;
    const epi_signal_call *call = work->call;
    const move_kernels *move = work->op.move;
    const int64_t begin = max_i64(0, first_tile * work->capacity - work->lead);
    const int64_t end = min_i64(work->total, end_tile * work->capacity - work->lead);

    tile spare[EPI_MAX_OPERANDS], result;
    tile_array arrays[EPI_MAX_OPERANDS] = {0};
    const void *in[EPI_MAX_OPERANDS] = {spare, spare + 1, spare + 2};
    for (int i = 0; i < call->input_count; i++) {
        const epi_operand *input = &call->input[i];
        arrays[i] = operand_array(work->device, call, input);
        if (input->is_constant)
            tile_fill(move, &spare[i], input->type, input->constant,
                      min_i64(work->capacity, end - begin));
    }
    const tile_array out = operand_array(work->device, call, &call->out);
    char *out_base = ref_address(call->out.ref);

    for (int64_t first = begin, count; first < end; first += count) {
        count = tile_length(first, end, call->shape[call->rank - 1],
                            work->capacity - (first ? 0 : work->lead));
        for (int i = 0; i < call->input_count; i++) {
            if (call->input[i].is_constant) continue;
            in[i] = tile_load(&arrays[i], ref_address(call->input[i].ref), first, count, &spare[i]);
            if (!work->streams || in[i] == &spare[i]) continue;
            for (int64_t done = 0; done < count * arrays[i].size; done += CACHE_LINE)
                prefetch((uintptr_t)in[i] + PREFETCH_DISTANCE + (uintptr_t)done);
        }

        char *direct = tile_address(&out, out_base, first, count);
        if (direct && !work->streams) {
            tile_op_run(&work->op, direct, in, count);
            continue;
        }
        if (work->op.kernel) tile_op_run(&work->op, &result, in, count);
        const void *finished = work->op.kernel ? &result : in[0];
        if (direct)
            move->stream(direct, finished, count * out.size);
        else
            tile_scatter(&out, out_base, first, count, finished);
    }
    if (work->streams) move->fence();
}

void signal_map(const cpu_device *device, const epi_signal_call *call)
{
    const epi_type first = call->input[0].type, second = call->input[call->input_count > 1].type;
    map_work work = {device, call,
                     tile_op_make(device->isa, call->op, first, second, call->out.type,
                                  (block_options){call->scale, call->rounding}),
                     .total = call_elements(call, 0)};
    const int out_size = work.op.out_size, widest = (int)max_i64(work.op.in_size, out_size);
    char *out = ref_address(call->out.ref);

    const void *in[EPI_MAX_OPERANDS] = {0};
    bool is_packed = call->rank == 1 && call->out.stride[0] == 1, in_place = false;
    for (int i = 0; i < call->input_count; i++) {
        const epi_operand *input = &call->input[i];
        is_packed &= !input->is_constant && input->stride[0] == 1;
        if (!input->is_constant) in[i] = ref_address(input->ref);
        in_place |= in[i] == out;
    }
    work.streams = !in_place && work.total * out_size >= STREAM_BYTES;
    const int workers =
        pool_workers(device->pool, (double)work.total * op_nanoseconds(call->op, first));
    if (is_packed && workers == 1 && !work.streams) {
        tile_op_run(&work.op, out, in, work.total);
        return;
    }
    work.capacity = (work.streams ? STREAM_TILE_BYTES : TILE_BYTES / 2) / widest;
    work.lead = (int64_t)((uintptr_t)out % 64) / out_size;
    pool_run(device->pool, workers, divide_up(work.total + work.lead, work.capacity), map_tiles,
             &work);
}

/* Totals in variables, in buffers and in shared memory, and their exchange among threads. */
#include "gpu/ops/totals.h"

#include <math.h>

/* ---- Variables ---- */

gpu_total_variable gpu_total_declare(const gpu_reducers *reducers, gpu_total initial)
{
    gpu_total_variable variable = {.reducers = reducers};
    for (int i = 0; i < reducers->field_count; i++)
        variable.field[i] = ir_declare(ir_convert(initial.field[i], reducers->type[i]));
    return variable;
}

gpu_total gpu_total_get(const gpu_total_variable *variable)
{
    gpu_total total = {0};
    for (int i = 0; i < variable->reducers->field_count; i++)
        total.field[i] = ir_get(variable->field[i]);
    return total;
}

void gpu_total_set(const gpu_total_variable *variable, gpu_total total)
{
    for (int i = 0; i < variable->reducers->field_count; i++)
        ir_set(variable->field[i], total.field[i]);
}

/* ---- Running totals ---- */

static bool is_float_sum(const gpu_reducers *reducers, int field)
{
    return reducers->float_sums >> field & 1;
}

gpu_running_total gpu_running_start(const gpu_reducers *reducers, ir_builder *builder)
{
    gpu_total empty = gpu_total_empty(reducers, builder);
    gpu_running_total running = {.total = gpu_total_declare(reducers, empty)};
    for (int i = 0; i < reducers->field_count; i++)
        if (is_float_sum(reducers, i)) running.error[i] = ir_declare(empty.field[i]);
    return running;
}

/* Dekker's error term is exact where the sum so far is the larger. Elsewhere it is wrong by no more
 * than a rounding of the new term, which does not add up with the count of terms. */
void gpu_running_add(const gpu_running_total *running, gpu_total more)
{
    const gpu_reducers *reducers = running->total.reducers;
    gpu_total old = gpu_total_get(&running->total), next = old;
    for (int i = 0; i < reducers->field_count; i++)
        if (is_float_sum(reducers, i)) next.field[i] = NULL;
    next = gpu_total_merge(reducers, next, more);

    ir_builder *builder = ir_builder_of(more.field[0]);
    bool was_precise = ir_set_precise(builder, true);
    for (int i = 0; i < reducers->field_count; i++) {
        if (!is_float_sum(reducers, i)) continue;
        ir_value term = next.field[i], sum = next.field[i] = ir_add(old.field[i], term);
        ir_value error = ir_add(ir_sub(old.field[i], sum), term);
        ir_set(running->error[i], ir_add(ir_get(running->error[i]), error));
    }
    ir_set_precise(builder, was_precise);
    gpu_total_set(&running->total, next);
}

static gpu_total corrected(const gpu_running_total *running, gpu_total *remainder)
{
    const gpu_reducers *reducers = running->total.reducers;
    gpu_total total = gpu_total_get(&running->total);
    ir_builder *builder = ir_builder_of(total.field[0]);
    *remainder = gpu_total_empty(reducers, builder);
    bool was_precise = ir_set_precise(builder, true);
    for (int i = 0; i < reducers->field_count; i++) {
        if (!is_float_sum(reducers, i)) continue;
        ir_value plain = total.field[i], error = ir_get(running->error[i]);
        ir_value sum = ir_add(plain, error), is_finite = ir_lt_k(ir_abs(sum), INFINITY);
        total.field[i] = ir_select(is_finite, sum, plain);
        remainder->field[i] =
            ir_select(is_finite, ir_add(ir_sub(plain, sum), error), remainder->field[i]);
    }
    ir_set_precise(builder, was_precise);
    return total;
}

gpu_total gpu_running_get(const gpu_running_total *running)
{
    gpu_total remainder;
    return corrected(running, &remainder);
}

gpu_total gpu_running_remainder(const gpu_running_total *running)
{
    gpu_total remainder;
    corrected(running, &remainder);
    return remainder;
}

/* ---- Records ---- */

static epi_type stored_type(ir_type type)
{
    static const epi_type types[IR_TYPE_COUNT] = {[IR_I32] = EPI_I32,
                                                  [IR_U32] = EPI_U32,
                                                  [IR_I64] = EPI_I64,
                                                  [IR_F32] = EPI_F32,
                                                  [IR_F64] = EPI_F64};
    return types[type];
}

static ir_value field_index(const gpu_reducers *reducers, int field, ir_value record)
{
    int size = ir_type_bytes(reducers->type[field]);
    int pitch = reducers->record_bytes / size, first = reducers->offset[field] / size;
    return ir_add_k(ir_mul_k(record, pitch), first);
}

/* Two neighbouring fields of one type are moved together where they are aligned. */
static int access_width(const gpu_reducers *reducers, int field)
{
    int pair = 2 * ir_type_bytes(reducers->type[field]);
    bool is_pair = field + 1 < reducers->field_count &&
                   reducers->type[field + 1] == reducers->type[field] &&
                   (reducers->offset[field] | reducers->record_bytes) % pair == 0;
    return is_pair ? 2 : 1;
}

gpu_total gpu_record_load(const gpu_reducers *reducers, ir_buffer buffer, ir_value index,
                          ir_value guard)
{
    gpu_total total = {0};
    for (int i = 0; i < reducers->field_count; i += access_width(reducers, i))
        ir_load(buffer, stored_type(reducers->type[i]), field_index(reducers, i, index), guard,
                access_width(reducers, i), &total.field[i]);
    if (!guard) return total;
    return gpu_total_select(reducers, guard, total, gpu_total_empty(reducers, buffer.builder));
}

void gpu_record_store(const gpu_reducers *reducers, ir_buffer buffer, ir_value index,
                      ir_value guard, gpu_total total)
{
    for (int i = 0; i < reducers->field_count; i += access_width(reducers, i))
        ir_store(buffer, stored_type(reducers->type[i]), field_index(reducers, i, index), guard,
                 access_width(reducers, i), &total.field[i]);
}

/* ---- Shared memory: one array for each type ---- */

static int fields_of_type(const gpu_reducers *reducers, ir_type type)
{
    int count = 0;
    for (int i = 0; i < reducers->field_count; i++) count += reducers->type[i] == type;
    return count;
}

int64_t gpu_shared_totals_bytes(const gpu_reducers *reducers, int length)
{
    int64_t bytes = 0;
    for (ir_type type = 0; type < IR_TYPE_COUNT; type++)
        bytes += round_up(fields_of_type(reducers, type) * length * ir_type_bytes(type), 16);
    return bytes;
}

gpu_shared_totals gpu_new_shared_totals(const gpu_reducers *reducers, ir_builder *builder,
                                        int length)
{
    gpu_shared_totals shared = {reducers, .length = length};
    for (ir_type type = 0; type < IR_TYPE_COUNT; type++) {
        int count = fields_of_type(reducers, type), placed = 0;
        if (count == 0) continue;
        ir_shared array = ir_new_shared(builder, type, 1, count * length);
        for (int i = 0; i < reducers->field_count; i++) {
            if (reducers->type[i] != type) continue;
            shared.array[i] = array;
            shared.first[i] = placed++ * length;
        }
    }
    return shared;
}

static gpu_total load_shared(const gpu_shared_totals *shared, ir_value index)
{
    gpu_total total = {0};
    for (int i = 0; i < shared->reducers->field_count; i++)
        ir_shared_load(shared->array[i], ir_add_k(index, shared->first[i]), &total.field[i]);
    return total;
}

static void store_shared(const gpu_shared_totals *shared, ir_value index, gpu_total total)
{
    for (int i = 0; i < shared->reducers->field_count; i++)
        ir_shared_store(shared->array[i], ir_add_k(index, shared->first[i]), &total.field[i]);
}

/* ---- Among lanes ---- */

static ir_value open_rounds(const gpu_lanes *lanes)
{
    return ir_loop(ir_like(lanes->bits, 0), lanes->bits, ir_like(lanes->bits, 1));
}

/* In each round the upper half of the lanes that are left hand their totals to the lower half. */
gpu_total gpu_merge_lanes(const gpu_reducers *reducers, const gpu_lanes *lanes, gpu_total total)
{
    ir_builder *builder = ir_builder_of(lanes->lane);
    gpu_shared_totals shared = gpu_new_shared_totals(reducers, builder, lanes->threads);
    gpu_total_variable own = gpu_total_declare(reducers, total);
    ir_value thread = ir_thread_id(builder), round = open_rounds(lanes);
    ir_value half = ir_shl(ir_like(thread, 1), ir_sub(ir_sub_k(lanes->bits, 1), round));

    /* Each thread writes its place at most once, so one barrier a round is enough. */
    ir_if(ir_lt(ir_sub(lanes->lane, half), half));
    store_shared(&shared, thread, gpu_total_get(&own));
    ir_end(builder);
    ir_barrier(builder);
    ir_if(ir_lt(lanes->lane, half));
    gpu_total other = load_shared(&shared, ir_add(thread, ir_mul(half, lanes->pitch)));
    gpu_total_set(&own, gpu_total_merge(reducers, gpu_total_get(&own), other));
    ir_end(builder);
    ir_end(builder);
    return gpu_total_get(&own);
}

static void publish(const gpu_shared_totals *shared, const gpu_lanes *lanes, int count,
                    const gpu_total_variable *own)
{
    ir_builder *builder = ir_builder_of(lanes->lane);
    ir_barrier(builder);
    for (int i = 0; i < count; i++)
        store_shared(shared, ir_add_k(ir_thread_id(builder), i * lanes->threads),
                     gpu_total_get(&own[i]));
    ir_barrier(builder);
}

/* Total i of the lane so many before this one; empty if there is none. */
static gpu_total from_earlier(const gpu_shared_totals *shared, const gpu_lanes *lanes, int i,
                              ir_value distance)
{
    ir_builder *builder = ir_builder_of(distance);
    ir_value back = ir_mul(ir_min(distance, lanes->lane), lanes->pitch);
    gpu_total total =
        load_shared(shared, ir_add_k(ir_sub(ir_thread_id(builder), back), i * lanes->threads));
    return gpu_total_select(shared->reducers, ir_ge(lanes->lane, distance), total,
                            gpu_total_empty(shared->reducers, builder));
}

/* The scan of Hillis and Steele: in round r each lane takes in the lane 2^r before it. */
void gpu_scan_lanes(const gpu_shared_totals *shared, const gpu_lanes *lanes, int count,
                    gpu_total *totals, gpu_total *all)
{
    const gpu_reducers *reducers = shared->reducers;
    ir_builder *builder = ir_builder_of(lanes->lane);
    ir_value one = ir_like(lanes->lane, 1);
    gpu_total_variable own[GPU_BATCH] = {0};
    for (int i = 0; i < count; i++) own[i] = gpu_total_declare(reducers, totals[i]);
    ir_value distance = ir_shl(one, open_rounds(lanes));
    publish(shared, lanes, count, own);
    for (int i = 0; i < count; i++)
        gpu_total_set(&own[i], gpu_total_merge(reducers, from_earlier(shared, lanes, i, distance),
                                               gpu_total_get(&own[i])));
    ir_end(builder);

    publish(shared, lanes, count, own);
    ir_value ahead = ir_sub(ir_sub_k(ir_shl(one, lanes->bits), 1), lanes->lane);
    ir_value last = ir_add(ir_thread_id(builder), ir_mul(ahead, lanes->pitch));
    for (int i = 0; i < count; i++) {
        totals[i] = from_earlier(shared, lanes, i, one);
        all[i] = load_shared(shared, ir_add_k(last, i * lanes->threads));
    }
}

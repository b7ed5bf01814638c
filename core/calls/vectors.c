/* Running a call on packed vectors by the driver's kernel for it.
 *
 * The operation, the types and the options make a key. They are checked only when a key is new. The
 * kernel then goes in a hash table, whose entries never change, so that threads share it with no
 * lock. What is left for each call is where its vectors lie. */
#include "calls/vectors.h"

#include "base/float_mode.h"
#include "calls/request.h"

#define BEING_FILLED UINT64_MAX
#define OUT EPI_MAX_OPERANDS /* the output's index among the operands */
#define CONSTANT_CODE 0xfe   /* in place of a type. It is one more if the constant is not real */

#define INLINE static inline __attribute__((always_inline))
#define RARELY(condition) __builtin_expect(condition, 0)

/* ---- The table ---- */

static bool describe_call(epi_op op, const epi_view *const *inputs, int input_count,
                          const epi_view *out, const epi_op_options *options, epi_signal_call *call)
{
    const op_row *row = op_row_of(op);
    const epi_type type = inputs[0]->type, result = epi_op_result_type(op, type);
    if (!result || input_count != op_input_count(row) || inputs[0]->is_constant ||
        (row->kind != EPI_OP_KIND_REDUCTION && row->kind != EPI_OP_KIND_ELEMENTWISE))
        return false;
    *call = (epi_signal_call){op,
                              row->kind,
                              options->scale,
                              options->rounding,
                              .input_count = input_count,
                              .out.type = out->type,
                              .cost = op_cost(row)};
    for (int i = 0; i < input_count; i++) {
        epi_operand *input = &call->input[i];
        input->is_constant = inputs[i]->is_constant;
        input->type = input->is_constant ? signal_constant_type(op, i, inputs[i]->constant, type)
                                         : inputs[i]->type;
        if (input->is_constant && inputs[i]->constant[1] != 0 && !epi_type_is_complex(input->type))
            return false;
        const bool may_be_real = i == 1 && (op == EPI_OP_MUL || op == EPI_OP_DIV);
        if (input->type != type && !(may_be_real && is_complex_by_real(type, input->type)))
            return false;
    }
    return signal_check_output(op, result, out->type, options) == EPI_OK;
}

/* Finds the entry, or makes it. NULL if the table is too full, or the call is wrong. */
static __attribute__((noinline)) const vector_entry *
find_entry(const epi_context *context, vector_entry *entry, uint64_t key,
           const epi_view *const *inputs, int input_count, const epi_view *out,
           const epi_op_options *options)
{
    const vector_entry *end = entry + VECTOR_TABLE_PROBES;
    for (; entry < end && entry->key; entry++)
        if (entry->key == key) return entry;
    epi_signal_call call;
    uint64_t free_key = 0;
    if (entry == end ||
        !describe_call((epi_op)(key & UINT8_MAX), inputs, input_count, out, options, &call) ||
        !atomic_compare_exchange_strong(&entry->key, &free_key, BEING_FILLED))
        return NULL;
    for (int i = 0; i <= OUT; i++) {
        if (i >= input_count && i < OUT) continue;
        const epi_type type = i == OUT ? call.out.type : call.input[i].type;
        if (i < OUT) entry->type[i] = (uint8_t)type;
        entry->size[i] = (uint8_t)epi_type_size(type);
        entry->misaligned[i] = (uint8_t)(epi_type_size(epi_type_scalar(type)) - 1);
    }
    entry->reduces = call.kind == EPI_OP_KIND_REDUCTION;
    context->driver.vector_kernel(context->device, &call, &entry->kernel);
    entry->key = key;
    return entry;
}

/* ---- Each call ---- */

/* Whether the fields can be read, and zero strides mean a packed view. */
INLINE bool is_ordinary(const epi_view *view)
{
    return view &&
           (RARELY(view->size != sizeof *view) ? view->size == FIRST_SIZE(view) : !view->repeats);
}

/* The start of a view that is `count` packed elements within the context's reach; else NULL. */
INLINE char *vector_start(const epi_context *context, const epi_view *view, int64_t count,
                          const vector_entry *entry, int index)
{
    if (RARELY(view->rank != 1 || view->is_constant ||
               ((view->shape[0] ^ count) | view->stride[0] >> 1)))
        return NULL;
    char *start = (char *)view->host;
    const epi_buffer *buffer = view->buffer;
    if (RARELY((uintptr_t)buffer | (uintptr_t)view->offset)) {
        if ((uint64_t)view->offset > MAX_BYTES || !buffer == !start) return NULL;
        if (buffer && (buffer->context != context ||
                       view->offset + count * entry->size[index] > buffer->allocation.bytes))
            return NULL;
        start = (buffer ? (char *)buffer->allocation.memory : start) + view->offset;
    }
    return RARELY((uintptr_t)start & entry->misaligned[index]) ? NULL : start;
}

static __attribute__((noinline)) void run_in_default_mode(const epi_vector_kernel *kernel,
                                                          void *out, const void *const *in,
                                                          int64_t count)
{
    IN_DEFAULT_FLOAT_MODE;
    kernel->run(out, in, count, kernel->argument);
}

INLINE bool run(const epi_context *context, epi_op op, const epi_view *const *inputs,
                int input_count, const epi_view *out, const epi_op_options *options)
{
    static const epi_op_options defaults = {.size = sizeof defaults};
    if (RARELY(!context->vector_table || !is_ordinary(out))) return false;
    uint32_t fields = (uint32_t)op | out->type; /* each must fit a byte of the key */
    uint64_t key = (uint32_t)op | (uint32_t)out->type << 8 | (uint64_t)input_count << 56;
    if (options) {
        if (RARELY(options->size != sizeof *options)) return false;
        fields |= (uint32_t)options->rounding | ((uint32_t)options->scale + INTEGER_SCALE_LIMIT);
        key |= (uint64_t)options->rounding << 40 | (uint64_t)(uint8_t)options->scale << 48;
    }
#pragma GCC unroll 3
    for (int i = 0; i < input_count; i++) {
        const epi_view *view = inputs[i];
        if (RARELY(!is_ordinary(view))) return false;
        const bool is_constant = RARELY(i && view->is_constant);
        if (!is_constant) fields |= (uint32_t)view->type | (uint32_t)view->type << 1;
        key |= (uint64_t)(is_constant ? CONSTANT_CODE + (view->constant[1] != 0)
                                      : (uint32_t)view->type)
               << (16 + 8 * i);
    }
    if (RARELY(fields > UINT8_MAX)) return false;

    vector_entry *first =
        context->vector_table + (key * 0x9e3779b97f4a7c15 >> (64 - VECTOR_TABLE_BITS));
    const vector_entry *entry = first;
    if (RARELY(atomic_load_explicit(&first->key, memory_order_acquire) != key) &&
        !(entry = find_entry(context, first, key, inputs, input_count, out,
                             options ? options : &defaults)))
        return false;

    const int64_t count = inputs[0]->shape[0], results = entry->reduces ? 1 : count;
    if (RARELY((uint64_t)count - 1 >= (uint64_t)entry->kernel.most)) return false;
    char *to = vector_start(context, out, results, entry, OUT);
    if (RARELY(!to)) return false;
    const void *in[EPI_MAX_OPERANDS] = {0};
#pragma GCC unroll 3
    for (int i = 0; i < input_count; i++) {
        const epi_view *view = inputs[i];
        if (RARELY(i && view->is_constant)) {
            const epi_type type = entry->type[i];
            if (RARELY(view->buffer || view->host ||
                       (!epi_type_is_float(type) &&
                        signal_check_constant("", view->constant, type) != EPI_OK)))
                return false;
            in[i] = view->constant;
            continue;
        }
        in[i] = vector_start(context, view, count, entry, i);
        const int64_t distance = (int64_t)((uintptr_t)to - (uintptr_t)in[i]);
        const int64_t before = results * entry->size[OUT];
        const bool overlaps =
            (uint64_t)(distance + before - 1) < (uint64_t)(before + count * entry->size[i] - 1);
        if (RARELY(!in[i])) return false;
        if (RARELY(overlaps) && (distance || entry->size[i] != entry->size[OUT] || entry->reduces))
            return false;
    }
    if (RARELY(!float_mode_is_default()))
        run_in_default_mode(&entry->kernel, to, in, count);
    else
        entry->kernel.run(to, in, count, entry->kernel.argument);
    return true;
}

#define RUNNER(count)                                                                              \
    epi_status apply_to_##count(epi_queue *queue, epi_op op, const epi_view *const *inputs,        \
                                const epi_view *out, const epi_op_options *options)                \
    {                                                                                              \
        if (RARELY(!queue || !run(queue->context, op, inputs, count, out, options)))               \
            return apply_generally(queue, op, inputs, count, out, options);                        \
        return EPI_OK;                                                                             \
    }
RUNNER(1)
RUNNER(2)
RUNNER(3)

/* A driver as it was built against release 0.1. It includes none of the library's headers, and must
 * never be changed to suit them. It has memory and queues of its own, complex transforms of single
 * precision along one axis, and subtraction.
 *
 * TABLE_BYTES is the size that its table states. Every slot past the ones that it then has aborts.
 */
#include <complex.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { OK = 0, UNSUPPORTED = 14, NO_MEMORY = 16, F32 = 10, CF32 = 26, SUB = 3 };

typedef struct {
    uint32_t size;
    int32_t index, kind;
    uint32_t features;
    uint64_t memory_bytes, max_buffer_bytes;
    char backend[32], name[128], version[128];
} device_info;

typedef struct {
    void *memory;
    int64_t offset;
} ref;

typedef struct {
    int32_t slot, imag_slot, stored, padding;
    int64_t stride[9], first[9], extent[9];
} access;

typedef struct {
    int32_t kind, direction, orthogonal, axis_count, axes[8];
    double scale;
} transform;

typedef struct {
    int32_t kind, type, rank, operand_count, operand[3], op, scale, rounding;
    int64_t shape[9];
    const access *access;
    const transform *transform;
} step;

typedef struct {
    uint32_t size;
    int32_t step_count;
    const step *const *steps;
    int32_t in_place, is_plain;
} problem;

typedef struct {
    int64_t rows;
    const ref *slot;
    const void *constant;
    ref scratch;
} launch;

typedef struct {
    int32_t type, is_constant;
    ref ref;
    int64_t stride[9];
    double constant[2];
} operand;

typedef struct {
    int32_t op, kind, scale, rounding, rank, inner_rank;
    int64_t shape[9], input_count;
    operand out, input[3];
} signal_call;

typedef struct {
    int32_t kind, copy_only;
    int64_t bytes;
    void *host, *memory;
} allocation;

typedef struct {
    uint64_t size;
    void (*set_error)(const char *message);
} services;

typedef void any_slot(void);
enum { RELEASED_SLOTS = 37, MEMORY_CREATE = 15, ALL_SLOTS = 100 };
static struct table {
    uint32_t abi, size;
    any_slot *slot[ALL_SLOTS];
} table;

#ifndef TABLE_BYTES
#define TABLE_BYTES offsetof(struct table, slot[RELEASED_SLOTS])
#endif

static const services *library;

static int32_t fail(int32_t status, const char *message)
{
    library->set_error(message);
    return status;
}

/* A handle of the driver's own memory is not an address, so the library cannot take it for one. */
static void *address(ref at)
{
    const int has_memory = TABLE_BYTES > offsetof(struct table, slot[MEMORY_CREATE]);
    return (has_memory ? *(char **)at.memory : (char *)at.memory) + at.offset;
}

static int32_t device_count(int32_t *count)
{
    *count = 1;
    return OK;
}

static int32_t describe(int32_t index, device_info *info)
{
    info->kind = 1 + index;
    memcpy(info->name, "frozen", sizeof "frozen");
    return OK;
}

static int32_t device_open(int32_t index, const void *options, void **device)
{
    (void)index, (void)options;
    *device = &table;
    return OK;
}

static void release(void *object)
{
    (void)object;
}

static int32_t plan(void *device, const problem *asked, void **made, int64_t *scratch_bytes)
{
    (void)device;
    if (!asked->is_plain) return fail(UNSUPPORTED, "frozen fuses nothing");
    const step *middle = asked->steps[1];
    int is_simple = middle->rank == 2 && middle->transform->kind == 0;
    for (int side = 0; side <= 2; side += 2) {
        const access *data = asked->steps[side]->access;
        is_simple &=
            data->stored == CF32 && data->imag_slot < 0 && data->extent[1] == middle->shape[1];
    }
    if (!is_simple) return fail(UNSUPPORTED, "frozen has only rows of cf32");
    *made = (void *)asked;
    *scratch_bytes = middle->shape[1] * (int64_t)sizeof(float complex);
    return OK;
}

static int32_t exec(const problem *planned, void *queue, const launch *run)
{
    (void)queue;
    const access *from = planned->steps[0]->access, *to = planned->steps[2]->access;
    const transform *how = planned->steps[1]->transform;
    const int64_t n = planned->steps[1]->shape[1];
    const double turn = (how->direction ? 2 : -2) * acos(-1) / (double)n;
    const float complex *in = address(run->slot[from->slot]);
    float complex *out = address(run->slot[to->slot]), *line = address(run->scratch);
    for (int64_t row = 0; row < run->rows; row++) {
        for (int64_t j = 0; j < n; j++) line[j] = in[row * from->stride[0] + j * from->stride[1]];
        for (int64_t k = 0; k < n; k++) {
            double complex sum = 0;
            for (int64_t j = 0; j < n; j++) sum += line[j] * cexp(I * turn * (double)(j * k % n));
            out[row * to->stride[0] + k * to->stride[1]] = (float complex)(sum * how->scale);
        }
    }
    return OK;
}

static float value(const operand *input, int64_t i)
{
    if (input->is_constant) return (float)input->constant[0];
    return ((const float *)address(input->ref))[i * input->stride[0]];
}

static int32_t subtract(void *device, void *queue, const signal_call *call, ref scratch)
{
    (void)device, (void)queue, (void)scratch;
    if (call->op != SUB || call->out.type != F32 || call->rank != 1 || call->input_count != 2)
        return fail(UNSUPPORTED, "frozen only subtracts vectors of f32");
    float *out = address(call->out.ref);
    for (int64_t i = 0; i < call->shape[0]; i++)
        out[i * call->out.stride[0]] = value(&call->input[0], i) - value(&call->input[1], i);
    return OK;
}

static int32_t memory_create(void *device, allocation *asked)
{
    (void)device;
    enum { PINNED = 1, WRAP = 2, HEADER_BYTES = 64 };
    if (asked->kind == WRAP) return fail(UNSUPPORTED, "frozen pins nothing");
    char **block = malloc(HEADER_BYTES + (size_t)asked->bytes);
    if (!block) return fail(NO_MEMORY, "frozen is out of memory");
    *block = (char *)block + HEADER_BYTES;
    asked->memory = block;
    if (asked->kind == PINNED) asked->host = *block;
    return OK;
}

static void memory_destroy(void *device, void *memory)
{
    (void)device;
    free(memory);
}

static int32_t upload(void *queue, ref to, const void *from, int64_t bytes)
{
    (void)queue;
    memcpy(address(to), from, (size_t)bytes);
    return OK;
}

static int32_t download(void *queue, void *to, ref from, int64_t bytes)
{
    (void)queue;
    memcpy(to, address(from), (size_t)bytes);
    return OK;
}

static int32_t copy(void *queue, ref to, ref from, int64_t bytes)
{
    return upload(queue, to, address(from), bytes);
}

/* All work is done at once, so queues and events hold nothing. */
static int32_t create(void *device, void **object)
{
    *object = device;
    return OK;
}

static int32_t finish(void *object)
{
    return object == &table ? OK : fail(UNSUPPORTED, "frozen did not make this object");
}

static int32_t order(void *first, void *second)
{
    return finish(first) | finish(second);
}

static int32_t poll_event(void *event, int *complete)
{
    *complete = 1;
    return finish(event);
}

#define SLOT(index, function) [index] = ((any_slot *)(function))

__attribute__((constructor)) static void fill_table(void)
{
    static any_slot *const released[RELEASED_SLOTS] = {
        SLOT(0, device_count),    SLOT(1, describe),  SLOT(2, device_open),
        SLOT(3, release),         SLOT(4, plan),      SLOT(6, exec),
        SLOT(8, release),         SLOT(10, subtract), SLOT(MEMORY_CREATE, memory_create),
        SLOT(16, memory_destroy), SLOT(17, upload),   SLOT(18, download),
        SLOT(19, copy),           SLOT(20, create),   SLOT(21, release),
        SLOT(22, finish),         SLOT(23, order),    SLOT(24, create),
        SLOT(25, release),        SLOT(26, order),    SLOT(27, finish),
        SLOT(28, poll_event)};
    table = (struct table){.abi = 1, .size = TABLE_BYTES};
    const size_t stated = (TABLE_BYTES - offsetof(struct table, slot)) / sizeof *table.slot;
    for (size_t i = 0; i < ALL_SLOTS; i++)
        table.slot[i] = i < RELEASED_SLOTS && i < stated ? released[i] : abort;
}

const void *epicycle_driver(const services *offered);
const void *epicycle_driver(const services *offered)
{
    library = offered;
    return &table;
}

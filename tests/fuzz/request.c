/* Reads and mutates requests, and checks what every backend must answer about one. */
#include "request.h"

#include <inttypes.h>
#include <math.h>
#include <stddef.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

#define AT(member) offsetof(request, member), .bytes = sizeof(((request *)NULL)->member)
#define EACH_AXIS(member)                                                                          \
    offsetof(request, member), .per_axis = true, .bytes = sizeof(((request *)NULL)->member[0])
#define SIDE(name, side)                                                                           \
    {name ".storage", AT(layout[side].storage), EPI_CF64},                                         \
        {name ".split", AT(layout[side].split), 1}, {name ".offset", AT(layout[side].offset), 64}, \
        {name ".distance", AT(layout[side].distance), 4096},                                       \
        {name ".stride", EACH_AXIS(layout[side].stride), 256},                                     \
        {name ".first", EACH_AXIS(layout[side].first), 8},                                         \
    {                                                                                              \
        name ".extent", EACH_AXIS(layout[side].extent), 32                                         \
    }

static const struct field {
    const char *name;
    size_t offset, bytes;
    int64_t usual; /* most mutations give it at most this */
    bool per_axis; /* the axis follows the name, as a digit */
} fields[] = {
    {"kind", AT(desc.kind), EPI_DST4},
    {"precision", AT(desc.precision), EPI_F64},
    {"rank", AT(desc.rank), 4},
    {"n", EACH_AXIS(desc.n), 4096},
    {"batch", AT(desc.batch), 40},
    {"scaling", AT(desc.scaling), EPI_SCALE_ORTHO},
    {"axis_count", AT(desc.axis_count), 3},
    {"axes", EACH_AXIS(desc.axes), 3},
    {"factor", AT(desc.factor), 4}, /* as an integer: read_request() makes it 0.75 * 2^factor */
    SIDE("in", 0),
    SIDE("out", 1),
    {"group_size", AT(schedule.group_size), 1024},
    {"radix", AT(schedule.radix), 32},
    {"vector_width", AT(schedule.vector_width), 16},
    {"banked", AT(schedule.banked), EPI_OFF},
    {"lines", AT(schedule.lines), 64},
    {"first_factor", AT(schedule.first_factor), 256},
    {"chunk_kib", AT(schedule.chunk_kib), 64},
    {"direction", AT(direction), 1},
    {"placement", AT(placement), 1},
    {"device", AT(device), 8},
    {"unused_rows", AT(unused_rows), 3},
    {"margin", AT(margin), 64},
};

typedef int64_t field_values[COUNT_OF(fields)][EPI_MAX_RANK];

static void read_word(const char *word, field_values values)
{
    for (int f = 0; f < COUNT_OF(fields); f++) {
        size_t length = strlen(fields[f].name);
        if (strncmp(word, fields[f].name, length) != 0) continue;
        const char *rest = word + length;
        int axis = fields[f].per_axis && *rest ? *rest++ - '0' : 0;
        if (axis >= 0 && axis < EPI_MAX_RANK && *rest == '=')
            values[f][axis] = strtoll(rest + 1, NULL, 10);
    }
}

static void read_values(const uint8_t *data, size_t size, field_values values)
{
    memset(values, 0, sizeof(field_values));
    char *text = text_of(data, size), *rest = text;
    for (const char *word; (word = strsep(&rest, " \n"));) read_word(word, values);
    free(text);
}

void read_request(const uint8_t *data, size_t size, request *want)
{
    field_values values;
    read_values(data, size, values);
    *want = (request){.desc = EPI_FFT(.in = &want->layout[0], .out = &want->layout[1],
                                      .schedule = &want->schedule),
                      .layout = {*EPI_LAYOUT(), *EPI_LAYOUT()},
                      .schedule = *EPI_SCHEDULE()};
    for (int f = 0; f < COUNT_OF(fields); f++)
        for (int axis = 0; axis < (fields[f].per_axis ? EPI_MAX_RANK : 1); axis++) {
            uint32_t narrow = (uint32_t)values[f][axis];
            memcpy((char *)want + fields[f].offset + axis * fields[f].bytes,
                   fields[f].bytes == sizeof narrow ? (void *)&narrow : &values[f][axis],
                   fields[f].bytes);
        }
    int64_t exponent;
    memcpy(&exponent, &want->desc.factor, sizeof exponent);
    want->desc.factor = exponent ? 0.75 * exp2((double)exponent) : 0;
}

/* ---- Mutation ---- */

static uint64_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return *state >> 24;
}

static int64_t mutate_value(const struct field *field, int64_t old, uint64_t *state)
{
    uint64_t choice = next_random(state), bits = next_random(state), value = (uint64_t)old;
    uint64_t usual = (uint64_t)field->usual;
    switch (choice % 12) {
    case 0: return 0;
    case 1: return (int64_t)(0 - value);
    case 2: return (int64_t)(value + bits % 5 - 2);
    case 3: return (int64_t)(value * (bits % 16 + 2));
    case 4: return (int64_t)(((uint64_t)1 << bits % 64) + bits / 64 % 3 - 1);
    case 5: return (int64_t)1 << bits % (64 - __builtin_clzll(usual));
    case 6: return (int64_t)(bits % 8 + 1);
    case 7: return (int64_t)(bits % (usual / 16 + 2));
    default: return (int64_t)(bits % (usual + 1));
    }
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    field_values values;
    read_values(data, size, values);
    uint64_t state = seed;
    int changed = (int)(next_random(&state) % (COUNT_OF(fields) + 8));
    if (changed >= COUNT_OF(fields)) changed = 3; /* lengths decide the most */
    int axes = !fields[changed].per_axis ? 1 : next_random(&state) % 4 ? 3 : EPI_MAX_RANK;
    int64_t *value = &values[changed][next_random(&state) % (uint64_t)axes];
    *value = mutate_value(&fields[changed], *value, &state);

    size = 0;
    for (int f = 0; f < COUNT_OF(fields); f++)
        for (int axis = 0; axis < EPI_MAX_RANK; axis++) {
            if (!values[f][axis]) continue;
            char word[64], digit[] = {(char)(fields[f].per_axis ? '0' + axis : 0), 0};
            size_t length = (size_t)snprintf(word, sizeof word, "%s%s=%" PRId64 " ", fields[f].name,
                                             digit, values[f][axis]);
            if (size + length > most) continue;
            memcpy(data + size, word, length);
            size += length;
        }
    if (size) data[size - 1] = '\n';
    return size;
}

/* ---- Planning ---- */

static bool is_refused(epi_status status)
{
    switch (status) {
    case EPI_OK: return false;
    case EPI_ERROR_SIZE:
    case EPI_ERROR_TYPE:
    case EPI_ERROR_OVERLAP:
    case EPI_ERROR_ARGUMENT:
    case EPI_ERROR_UNSUPPORTED:
    case EPI_ERROR_LIMIT: break;
    default: HOLDS(false, "%s: %s", epi_status_name(status), epi_last_error());
    }
    HOLDS(*epi_last_error(), "%s came with no message", epi_status_name(status));
    return true;
}

static void check_pins(const epi_plan *plan, const request *want)
{
    epi_schedule *has = EPI_SCHEDULE();
    const epi_schedule *pin = &want->schedule;
    SUCCEEDS(epi_plan_schedule(plan, want->direction, want->placement, has));
#define KEPT(field) (!pin->field || pin->field == has->field)
    HOLDS(KEPT(group_size) && KEPT(radix) && KEPT(vector_width) && KEPT(banked) && KEPT(lines) &&
              KEPT(first_factor) && KEPT(chunk_kib),
          "a pin was dropped");
}

epi_plan *plan_request(epi_context *context, const request *want)
{
    epi_plan *plan;
    int64_t scratch_bytes;
    if (is_refused(epi_plan_fft(context, &want->desc, &plan))) return NULL;
    if (is_refused(epi_plan_scratch(plan, want->direction, want->placement, &scratch_bytes))) {
        epi_plan_destroy(plan);
        return NULL;
    }
    HOLDS(scratch_bytes >= 0, "the scratch is %" PRId64 " bytes", scratch_bytes);
    check_pins(plan, want);
    return plan;
}

int64_t request_points(const request *want)
{
    int64_t points = want->desc.batch;
    for (int d = 0; d < want->desc.rank; d++) points *= want->desc.n[d];
    return points;
}

int64_t request_rows(const request *want)
{
    return want->desc.batch - want->unused_rows % (want->desc.batch + 1);
}

void measure_slots(const epi_plan *plan, const request *want, slot_span span[SLOTS])
{
    for (int slot = 0; slot < SLOTS; slot++) {
        slot_span *made = &span[slot];
        *made = (slot_span){slot < EPI_SLOT_IN_IMAG || want->layout[slot % 2].split,
                            .info = EPI_SLOT_INFO()};
        if (!made->is_used) continue;
        const epi_slot_info *info = &made->info;
        SUCCEEDS(epi_plan_layout(plan, slot, want->placement, &made->info));
        made->low = info->offset;
        for (int d = 0; d < info->rank; d++)
            if (info->stride[d] < 0) made->low += info->stride[d] * (info->shape[d] - 1);
        made->low *= epi_type_size(info->type);
        made->high = info->bytes;
        slot_span *input = made - slot % 2;
        if (want->placement != EPI_IN_PLACE || !input->is_used) continue;
        input->low = made->low = input->low < made->low ? input->low : made->low;
        input->high = made->high = input->high > made->high ? input->high : made->high;
    }
}

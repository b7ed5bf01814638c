/* Fuzzes descriptions on cpu. Each is planned, and a small one is run in validation mode, on arrays
 * of which nothing but the output's elements may change. */
#include "reference/element.h"
#include "request.h"

#include <math.h>

#define MOST_POINTS 40000
#define MOST_BYTES (1 << 20)
#define MOST_MARGIN 64

typedef struct array {
    char *memory, *before;
    int64_t bytes;
    int64_t origin; /* where its view points, in bytes from `memory`, and perhaps outside it */
} array;

/* `device` selects the instruction set. */
static epi_context *context_of(const request *want)
{
    static const char *const isas[] = {"avx512", "avx2", "baseline"};
    static epi_context *contexts[3];
    uint32_t i = want->device % 3;
    epi_context_options options =
        EPI_CONTEXT_OPTIONS(.backend = "cpu", .threads = 2, .cpu_isa = isas[i], .validate = EPI_ON,
                            .cache_dir = "off");
    if (!contexts[i]) SUCCEEDS(epi_context_create(&options, &contexts[i]));
    return contexts[i];
}

/* With no margin, AddressSanitizer is the guard, and sees reads too. */
static array make_array(const slot_span *span, int64_t margin)
{
    int64_t size = sizeof(double), lead = margin * size + (span->low % size + size) % size;
    array made = {.bytes = lead + span->high - span->low + margin * size};
    made.memory = malloc((size_t)made.bytes);
    made.before = malloc((size_t)made.bytes);
    HOLDS(made.memory && made.before, "out of memory");
    made.origin = lead - span->low;
    memset(made.memory, 0xff, (size_t)made.bytes); /* NaN, so that a stray read spoils the result */
    return made;
}

/* Where element `position` of the slot lies, in bytes from the start of the array's memory. */
static int64_t locate(const epi_slot_info *info, const array *data, int64_t position)
{
    int64_t offset = info->offset;
    for (int64_t d = info->rank - 1; d >= 0; position /= info->shape[d--])
        offset += position % info->shape[d] * info->stride[d];
    return data->origin + offset * epi_type_size(info->type);
}

static int64_t element_count(const epi_slot_info *info, int64_t rows)
{
    for (int d = 1; d < info->rank; d++) rows *= info->shape[d];
    return rows;
}

static void fill(const epi_slot_info *info, const array *data, int64_t rows)
{
    epi_type scalar = epi_type_scalar(info->type);
    uint32_t random = 1;
    for (int64_t i = 0, count = element_count(info, rows); i < count; i++) {
        char *element = data->memory + locate(info, data, i);
        for (int at = 0; at < epi_type_size(info->type); at += epi_type_size(scalar)) {
            random = random * 1664525 + 1013904223;
            element_write(scalar, element + at, ((int)(random >> 24) - 128) / 128.0);
        }
    }
}

static void restore(const epi_slot_info *info, const array *data, int64_t rows)
{
    for (int64_t i = 0, count = element_count(info, rows); i < count; i++) {
        int64_t at = locate(info, data, i);
        memcpy(data->memory + at, data->before + at, (size_t)epi_type_size(info->type));
    }
}

static void run(epi_context *context, const epi_plan *plan, const request *want,
                const slot_span span[SLOTS])
{
    bool in_place = want->placement == EPI_IN_PLACE;
    int64_t rows = request_rows(want);
    array owned[SLOTS] = {0};
    const array *data[SLOTS] = {0};
    epi_view views[SLOTS];
    epi_run_desc desc = {.size = sizeof desc, .direction = want->direction};
    for (int slot = 0; slot < SLOTS; slot++) {
        if (!span[slot].is_used) continue;
        bool is_output = slot % 2, shares = in_place && is_output && data[slot - 1];
        if (!shares) owned[slot] = make_array(&span[slot], want->margin % MOST_MARGIN);
        data[slot] = &owned[slot - shares];
        if (!is_output) fill(&span[slot].info, data[slot], rows);
        memcpy(data[slot]->before, data[slot]->memory, (size_t)data[slot]->bytes);
        views[slot] = (epi_view){
            .size = sizeof(epi_view), .host = data[slot]->memory, .offset = data[slot]->origin};
        desc.slot[slot] = &views[slot];
    }
    SUCCEEDS(epi_run(plan, epi_context_queue(context), rows, &desc));
    for (int slot = 0; slot < SLOTS; slot++)
        if (data[slot] && (slot % 2 || in_place)) restore(&span[slot].info, data[slot], rows);
    for (const array *each = owned; each < owned + SLOTS; each++) {
        HOLDS(!each->memory || !memcmp(each->memory, each->before, (size_t)each->bytes),
              "the input, a gap or a guard of slot %d was written to", (int)(each - owned));
        free(each->memory);
        free(each->before);
    }
}

static void measure_text(void *user, const char *text)
{
    *(size_t *)user += strlen(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    request want;
    read_request(data, size, &want);
    epi_context *context = context_of(&want);
    epi_plan *plan = plan_request(context, &want);
    if (!plan) return 0;
    size_t explained = 0;
    SUCCEEDS(epi_plan_explain(plan, want.direction, want.placement, 0, measure_text, &explained));

    slot_span span[SLOTS];
    measure_slots(plan, &want, span);
    /* Past this factor, results overflow or vanish in half precision. */
    bool is_small = request_points(&want) <= MOST_POINTS &&
                    (want.desc.factor == 0 || fabs(log2(want.desc.factor)) < 4);
    for (int slot = 0; slot < SLOTS; slot++)
        is_small &= span[slot].low >= -MOST_BYTES && span[slot].high <= MOST_BYTES;
    if (is_small) run(context, plan, &want, span);
    epi_plan_destroy(plan);
    return 0;
}

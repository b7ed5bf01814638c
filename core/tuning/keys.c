/* The words by which wisdom knows a device, a plan and a schedule. */
#include "tuning/keys.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LIMIT_NAME "limit_ms"
#define MAX_FIELD_BYTES 256

typedef struct writer {
    char *at, *end;
} writer;

__attribute__((format(printf, 2, 3))) static void put(writer *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text->at, (size_t)(text->end - text->at), format, arguments);
    va_end(arguments);
    text->at += strlen(text->at);
}

/* A vendor's name for its device may hold anything. */
static void put_quoted(writer *text, const char *before, const char *field, size_t most)
{
    put(text, "%s\"", before);
    for (size_t i = 0; i < most && field[i]; i++) {
        unsigned char c = (unsigned char)field[i];
        if (c < ' ' || c > '~' || c == '"' || c == '\\')
            put(text, "\\x%02x", c);
        else
            put(text, "%c", c);
    }
    put(text, "\"");
}

void write_device_key(const epi_context *context, char key[KEY_BYTES])
{
    const epi_device_info *info = &context->info;
    const epi_driver *driver = &context->driver;
    const char *settings = driver->planning_key ? driver->planning_key(context->device) : NULL;
    writer text = {key, key + KEY_BYTES};
    put_quoted(&text, "", info->backend, sizeof info->backend);
    put_quoted(&text, " ", info->name, sizeof info->name);
    put_quoted(&text, " ", info->version, sizeof info->version);
    put_quoted(&text, " ", settings ? settings : "", MAX_FIELD_BYTES);
}

static void put_numbers(writer *text, const char *side, const char *name, const int64_t *numbers,
                        int count)
{
    put(text, " %s%s", side, name);
    for (int i = 0; i < count; i++) put(text, "%c%" PRId64, i ? ',' : '=', numbers[i]);
}

/* Only what differs from packed, whole data of the arithmetic's type. */
static void put_side(writer *text, const char *name, const node *side, epi_type precision)
{
    const region *area = &side->bytes.area;
    bool is_packed = true;
    int64_t stride[EPI_MAX_DIMS], row = 1;
    for (int d = area->rank - 1; d >= 0; row *= area->shape[d--]) {
        stride[d] = area->shape[d] > 1 ? area->stride[d] : 0;
        is_packed &= stride[d] == row || area->shape[d] == 1;
    }
    if (epi_type_scalar(side->type) != precision)
        put(text, " %sstorage=%s", name, epi_type_name(epi_type_scalar(side->type)));
    if (side->memory.access.imag_slot >= 0) put(text, " %ssplit", name);
    if (!is_packed) put_numbers(text, name, "stride", stride, area->rank);
    if (is_whole_array(side)) return;
    const int rank = side->row_rank;
    put_numbers(text, name, "first", side->memory.access.first + DIMS - rank, rank);
    put_numbers(text, name, "extent", area->shape + 1, rank);
}

void write_plan_key(const epi_plan *plan, epi_direction direction, epi_placement placement,
                    char key[KEY_BYTES])
{
    static const char *const kinds[] = {"c2c",  "r2c",  "c2r",  "dct1", "dct2", "dct3",
                                        "dct4", "dst1", "dst2", "dst3", "dst4"};
    writer text = {key, key + KEY_BYTES};
    const fft_spec *spec = plan->transform;
    if (!spec) {
        put(&text, "chain %016" PRIx64 " batch=%" PRId64, graph_hash(plan->chain), plan->rows);
        return;
    }
    const epi_transform *transform = &spec->transform;
    const int rank = spec->load->row_rank;
    int64_t axes[EPI_MAX_RANK];
    for (int i = 0; i < transform->axis_count; i++) axes[i] = transform->axes[i] - (DIMS - rank);
    put(&text, "%s %s", kinds[transform->kind], epi_type_name(spec->precision));
    put_numbers(&text, "", "n", full_shape(spec) + DIMS - rank, rank);
    put_numbers(&text, "", "batch", full_shape(spec), 1);
    put_numbers(&text, "", "axes", axes, transform->axis_count);
    put_side(&text, "in.", &spec->load[placement], spec->precision);
    put_side(&text, "out.", &spec->store[placement], spec->precision);
    put(&text, " %s %s", direction == EPI_FORWARD ? "forward" : "inverse",
        placement == EPI_IN_PLACE ? "in-place" : "out-of-place");
}

static void put_parameter(writer *text, const char *start, const char *name, int32_t value)
{
    if (value) put(text, "%s%s=%" PRId32, text->at == start ? "" : " ", name, value);
}

void write_finding(const finding *found, char text[PARAMETERS_BYTES])
{
    writer out = {text, text + PARAMETERS_BYTES};
    for (epi_parameter p = 0; p < PARAMETER_COUNT; p++)
        put_parameter(&out, text, parameter_name(p), parameter_value(&found->pins, p));
    put_parameter(&out, text, LIMIT_NAME, found->limit_ms);
    if (out.at == text) put(&out, NO_PARAMETERS);
}

static bool is_named(const char *word, const char *name)
{
    return strncmp(word, name, strlen(name)) == 0 && word[strlen(name)] == '=';
}

bool read_finding(const char *text, finding *found)
{
    *found = (finding){.pins.size = sizeof found->pins};
    for (const char *equals; (equals = strchr(text, '='));) {
        char *end;
        int32_t value = (int32_t)strtol(equals + 1, &end, 10);
        epi_parameter p = 0;
        while (p < PARAMETER_COUNT && !is_named(text, parameter_name(p))) p++;
        if (p < PARAMETER_COUNT)
            set_parameter(&found->pins, p, value);
        else if (is_named(text, LIMIT_NAME))
            found->limit_ms = value;
        else
            return false;
        text = end + (*end == ' ');
    }
    return found->pins.banked <= EPI_OFF;
}

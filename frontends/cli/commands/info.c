/* The command info. */
#include "cli/commands/commands.h"
#include "cli/io/files.h"
#include "cli/io/source.h"

#include <inttypes.h>
#include <jansson.h>

static phrase type_of(const source *input)
{
    const npy_number number = input->encoding;
    return number.kind == 'b' ? phrase_of("bool") : sample_type_phrase(number);
}

static double duration_of(const source *input)
{
    return source_time_at(input, input->first_frame + shape_row_length(&input->shape)) -
           input->start_time;
}

static void print_text(const source *input)
{
    const int64_t length = shape_row_length(&input->shape), channels = shape_rows(&input->shape);
    printf("Format:    %s\nType:      %s, %s\n", input->format_name, type_of(input).text,
           input->number.is_complex ? "complex" : "real");
    if (input->kind == SOURCE_NPY) printf("Shape:     %s\n", shape_phrase(&input->shape).text);
    printf("Channels:  %" PRId64 "\n", channels);
    for (int64_t row = 0; input->names && row < channels; row++)
        if (source_row_name(input, row))
            printf("  %" PRId64 ": %s\n", row, printable_phrase(source_row_name(input, row)).text);
    if (input->rate > 0)
        printf("Rate:      %.15g Hz\nLength:    %" PRId64 " samples, %.9g s\n", input->rate, length,
               duration_of(input));
    else
        printf("Rate:      not stated\nLength:    %" PRId64 " samples\n", length);
    if (input->centre_frequency != 0)
        printf("Center:    %s\n", hertz_phrase(input->centre_frequency).text);

    for (int64_t i = 0; i < input->capture_count; i++) {
        const capture *each = &input->captures[i];
        printf("Capture %" PRId64 ": from sample %" PRId64, i, each->first);
        if (input->rate > 0) printf(", %.15g s", source_time_at(input, each->first));
        if (each->frequency != 0) printf("; tuned to %s", hertz_phrase(each->frequency).text);
        if (each->rate != input->rate) printf("; sampled at %s", hertz_phrase(each->rate).text);
        if (*each->datetime) printf("; %s", printable_phrase(each->datetime).text);
        putchar('\n');
    }
}

static json_t *number_if(bool is_known, double value)
{
    return is_known ? json_real(value) : json_null();
}

static json_t *text_if_any(const char *text)
{
    return text && *text ? json_string(printable_phrase(text).text) : json_null();
}

static bool print_json(const source *input)
{
    const bool has_rate = input->rate > 0;
    json_t *shape = json_array(), *names = input->names ? json_array() : NULL,
           *captures = json_array();
    for (int d = 0; d < input->shape.rank; d++)
        json_array_append_new(shape, json_integer(input->shape.length[d]));
    for (int64_t row = 0; names && row < shape_rows(&input->shape); row++)
        json_array_append_new(names, text_if_any(source_row_name(input, row)));
    for (const capture *each = input->captures;
         each && each < input->captures + input->capture_count; each++)
        json_array_append_new(
            captures,
            json_pack("{sI so so so so}", "sample_start", (json_int_t)each->first, "start",
                      number_if(has_rate, source_time_at(input, each->first)), "frequency",
                      number_if(each->frequency != 0, each->frequency), "rate",
                      number_if(has_rate, each->rate), "datetime", text_if_any(each->datetime)));
    json_t *root = json_pack(
        "{ss ss sb so sI so* so sI so so so}", "format", input->format_name, "type",
        type_of(input).text, "complex", input->number.is_complex, "shape", shape, "channels",
        (json_int_t)shape_rows(&input->shape), "names", names, "rate",
        number_if(has_rate, input->rate), "length", (json_int_t)shape_row_length(&input->shape),
        "duration", number_if(has_rate, duration_of(input)), "center",
        number_if(input->centre_frequency != 0, input->centre_frequency), "captures", captures);
    if (!root) return FAIL("cannot put the description of %s into JSON", input->path);
    json_dumpf(root, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    putchar('\n');
    json_decref(root);
    return true;
}

bool run_info(const command_line *call)
{
    source input;
    bool ok = source_open(&input, call->operand[0], call, SOURCE_DESCRIBED);
    if (ok && call->value[OPTION_JSON])
        ok = print_json(&input);
    else if (ok)
        print_text(&input);
    source_close(&input);
    return ok;
}

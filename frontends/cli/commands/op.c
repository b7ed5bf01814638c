/* The command op: any row of the library's table of operations, on files and constants. */
#include "cli/commands/commands.h"
#include "cli/commands/operation.h"
#include "cli/io/output.h"
#include "cli/io/source.h"

#include <stdlib.h>

static phrase usage_of(const epi_op_info *info)
{
    phrase usage = phrase_of("%s", info->name);
    for (int i = 0; i < info->input_count; i++)
        usage = phrase_of("%s %s", usage.text, info->input_name[i]);
    return usage;
}

void print_operations(void)
{
    puts("\nOperations, with their inputs:");
    for (int op = 1; op <= epi_op_count(); op++) {
        operation work;
        operation_init(&work, (epi_op)op);
        printf("  %-32s%s\n", usage_of(&work.info).text, work.info.formula);
    }
}

static bool read_options(operation *work, const command_line *call)
{
    if (call->operand_count != work->info.input_count + 2)
        return WRONG_CALL("%s takes %d input%s: epicycle op %s OUT", work->info.name,
                          work->info.input_count, work->info.input_count == 1 ? "" : "s",
                          usage_of(&work->info).text);
    const bool generates = work->info.kind == EPI_OP_KIND_GENERATOR;
    if (generates != (call->value[OPTION_N] != NULL))
        return WRONG_CALL("%s %s --n", work->info.name, generates ? "needs" : "takes no");
    const bool makes_type = generates || work->op == EPI_OP_CONVERT;
    if (makes_type != (call->value[OPTION_TO] != NULL))
        return WRONG_CALL("%s %s --to", work->info.name, makes_type ? "needs" : "takes no");

    int64_t scale = 0;
    int rounding = EPI_ROUND_AWAY;
    if (!option_integer(call, OPTION_SCALE, INT32_MIN, INT32_MAX, &scale) ||
        !option_choice(call, OPTION_ROUND, &rounding))
        return false;
    work->options.scale = (int32_t)scale;
    work->options.rounding = (epi_rounding)rounding;
    return option_type(call, OPTION_TO, &work->made_type) &&
           option_integer(call, OPTION_N, 1, INT64_MAX, &work->made_length);
}

/* "RE" or "RE,IM". */
static bool parse_constant(const char *text, double constant[2])
{
    for (int part = 0; part < 2; part++) {
        char *end;
        constant[part] = strtod(text, &end);
        if (end == text || (*end && *end != ',')) return false;
        if (!*end) return true;
        text = end + 1;
    }
    return false;
}

/* NumPy has no complex integers, so a file holds them as a last axis of 2. */
static bool join_parts(array *values, const char *path)
{
    if (epi_type_is_complex(values->type)) return true;
    if (values->shape.rank == 0 || shape_row_length(&values->shape) != 2)
        return FAIL("%s has shape %s, and --complex needs a last axis of 2", path,
                    shape_phrase(&values->shape).text);
    if (!epi_type_size(epi_type_complex(values->type)))
        return FAIL("%s holds %s, which has no complex type", path, epi_type_name(values->type));
    values->type = epi_type_complex(values->type);
    values->shape.rank--;
    return true;
}

static bool split_parts(array *values)
{
    if (!epi_type_is_complex(values->type) || values->type == EPI_CF32 || values->type == EPI_CF64)
        return true;
    if (values->shape.rank == EPI_MAX_RANK)
        return FAIL("with its axis of 2, the result would pass the limit of 8 dimensions");
    values->type = epi_type_scalar(values->type);
    values->shape.length[values->shape.rank++] = 2;
    return true;
}

static bool load_array(const char *path, array *values)
{
    source input;
    bool ok = source_open(&input, path);
    if (ok && source_exact_type(&input) == EPI_TYPE_DEFAULT)
        ok = FAIL("%s holds %s, which no operation takes; save it in a narrower type", path,
                  input.number.kind == 'u' ? "unsigned 64-bit integers" : "long doubles");
    ok = ok && source_load(&input, source_exact_type(&input), values);
    source_close(&input);
    return ok;
}

static bool read_inputs(operation *work, const command_line *call)
{
    for (int i = 0; i < work->info.input_count; i++) {
        const char *text = call->operand[i + 1];
        operand *input = &work->input[i];
        if (parse_constant(text, input->constant)) continue;
        if (operation_needs_constant(work, i))
            return WRONG_CALL("%s's %s is \"%s\"; it must be a number", work->info.name,
                              work->info.input_name[i], text);
        if (!load_array(text, &input->values)) return false;
        if (call->value[OPTION_COMPLEX] && !join_parts(&input->values, text)) return false;
    }
    return true;
}

static bool write_result(output *out, array *result)
{
    const coordinate along = {.axis = (int)larger(result->shape.rank - 1, 0),
                              .quantity = AXIS_INDEX};
    return (out->format == FORMAT_CSV || split_parts(result)) &&
           write_array(out, result, &along, "value");
}

bool run_op(const command_line *call)
{
    epi_op op;
    if (epi_op_find(call->operand[0], &op) != EPI_OK)
        return WRONG_CALL("%s; epicycle op --help lists them", epi_last_error());
    operation work;
    operation_init(&work, op);
    array result = {0};
    output out = {0};
    epi_context *context = NULL;
    bool ok = read_options(&work, call) &&
              output_choose(&out, call->operand[call->operand_count - 1], false) &&
              read_inputs(&work, call) && operation_allocate_result(&work, &result) &&
              open_context(call, call->value[OPTION_BACKEND], &context) && output_open(&out) &&
              succeeded(operation_apply(&work, context, &result)) && write_result(&out, &result);
    ok = output_close(&out, ok);
    epi_context_destroy(context);
    array_free(&result);
    operation_free(&work);
    return ok;
}

/* The table of operations: the manual that is printed from it, and validation mode's judgement. */
#include "core/device/context.h"
#include "harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Each input type, with an arrow to the result where that differs. */
static void print_types(FILE *to, epi_op op, const epi_op_info *info)
{
    int count = 0;
    for (int type = 0; type < 64; type++) count += (int)(info->types >> type & 1);
    if (info->types >> EPI_CBF16 & 1) {
        ck_assert_int_eq(count, 20);
        fputs(" all", to);
        return;
    }
    for (epi_type type = EPI_U8; type <= EPI_CF64; type++) {
        const epi_type result = epi_op_result_type(op, type);
        ck_assert_int_eq(result != EPI_TYPE_DEFAULT, info->types >> type & 1);
        if (!result) continue;
        fprintf(to, " %s", epi_type_name(type));
        if (result != type) fprintf(to, "→%s", epi_type_name(result));
    }
}

static char *operations_table(void)
{
    char *text;
    size_t length;
    FILE *to = open_memstream(&text, &length);
    ck_assert_ptr_nonnull(to);
    fputs("| Operation | Result | Scaled | Types |\n|---|---|---|---|\n", to);
    for (int op = 1; op <= epi_op_count(); op++) {
        epi_op_info info = EPI_OP_INFO();
        EXPECT_OK(epi_op_describe((epi_op)op, &info));
        fprintf(to, "| `%s(", info.name);
        for (int i = 0; i < info.input_count; i++)
            fprintf(to, "%s%s", i ? ", " : "", info.input_name[i]);
        fprintf(to, ")` | `%s` | %s |", info.formula, info.is_scaled ? "yes" : "");
        print_types(to, (epi_op)op, &info);
        fputs(" |\n", to);
    }
    fputs("\n", to);
    ck_assert_int_eq(fclose(to), 0);
    return text;
}

TEST(the_manual_lists_the_table)
{
    static char manual[65536];
    FILE *file = fopen(SIGNAL_MANUAL, "r");
    ck_assert_ptr_nonnull(file);
    ck_assert_int_gt(fread(manual, 1, sizeof manual - 1, file), 0);
    fclose(file);
    char *table = operations_table();
    const bool is_listed = strstr(manual, table);
    if (!is_listed) fputs(table, stderr);
    free(table);
    ck_assert_msg(is_listed, "docs/signal.md does not hold the table above; paste it in");
}

TEST(every_operation_is_found_by_its_name)
{
    epi_op found;
    for (int op = 1; op <= epi_op_count(); op++) {
        epi_op_info info = EPI_OP_INFO();
        EXPECT_OK(epi_op_describe((epi_op)op, &info));
        EXPECT_OK(epi_op_find(info.name, &found));
        ck_assert_int_eq(found, op);
    }
    EXPECT_ERROR(epi_op_find("square", &found), EPI_ERROR_ARGUMENT, "\"square\"");
    EXPECT_ERROR(epi_op_describe((epi_op)(epi_op_count() + 1), &EPI_OP_INFO()), EPI_ERROR_ARGUMENT,
                 "numbered from 1");
}

/* The cpu driver, with one result then moved by some steps of its last place. */
static epi_status (*right_exec)(const void *, void *, const epi_launch *);
static int32_t *spoiled;
static int32_t spoiled_by;

static epi_status wrong_exec(const void *plan, void *queue, const epi_launch *launch)
{
    const epi_status status = right_exec(plan, queue, launch);
    *spoiled += spoiled_by;
    return status;
}

TEST(validation_allows_what_the_operation_promises_and_no_more)
{
    static const struct {
        epi_op op;
        epi_type type;
        int32_t allowed, refused;
        const char *index;
    } cases[] = {
        {EPI_OP_XOR, EPI_I32, 0, 1, "[1, 2]"},      {EPI_OP_ADD, EPI_F32, 0, 1, "[1, 2]"},
        {EPI_OP_REVERSE, EPI_F32, 0, 1, "[1, 2]"},  {EPI_OP_EXP, EPI_F32, 2, 13, "[1, 2]"},
        {EPI_OP_CUMSUM, EPI_F32, 4, 100, "[1, 2]"}, {EPI_OP_SUM, EPI_F32, 4, 100, "[1]"},
    };
    epi_context *context;
    EXPECT_OK(
        epi_context_create(&EPI_CONTEXT_OPTIONS(.backend = "cpu", .validate = EPI_ON), &context));
    right_exec = context->driver.exec;
    context->driver.exec = wrong_exec;

    const float in[2][4] = {{1, 2, 3, 4}, {0.5f, 1.5f, 2.25f, 3.5f}};
    int32_t out[8];
    for (int k = 0; k < COUNT_OF(cases); k++) {
        epi_op_info info = EPI_OP_INFO();
        EXPECT_OK(epi_op_describe(cases[k].op, &info));
        const bool reduces = info.kind == EPI_OP_KIND_REDUCTION;
        const epi_view *table =
                           EPI_VIEW(.type = cases[k].type, .host = in, .rank = 2, .shape = {2, 4}),
                       *inputs[] = {table, table};
        const epi_view *result =
            EPI_VIEW(.type = cases[k].type, .host = out, .rank = reduces ? 1 : 2, .shape = {2, 4});
        spoiled = &out[reduces ? 1 : 6];
        spoiled_by = cases[k].allowed;
        EXPECT_OK(epi_apply(epi_context_queue(context), cases[k].op, inputs, info.input_count,
                            result, NULL));
        spoiled_by = cases[k].refused;
        EXPECT_ERROR(epi_apply(epi_context_queue(context), cases[k].op, inputs, info.input_count,
                               result, NULL),
                     EPI_ERROR_VALIDATION, cases[k].index);
    }
    epi_context_destroy(context);
}

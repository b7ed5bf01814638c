/* The command explain. */
#include "cli/commands/commands.h"
#include "cli/commands/workload.h"

#include <jansson.h>
#include <stdio.h>

static void print_text(void *stream, const char *text)
{
    fputs(text, stream);
}

static bool print_explanation(const workload *work, const epi_plan *plan, bool with_source)
{
    puts(workload_phrase(work).text);
    return succeeded(epi_plan_explain(plan, workload_direction(work), workload_placement(work),
                                      with_source ? EPI_EXPLAIN_SOURCE : 0, print_text, stdout));
}

static json_t *json_of_launch(const epi_launch_info *launch)
{
    return json_pack("{si sb sI si sI sI sI}", "stage", launch->stage, "is_pass", launch->is_pass,
                     "groups", (json_int_t)launch->groups, "threads", launch->threads,
                     "shared_bytes", (json_int_t)launch->shared_bytes, "table_bytes",
                     (json_int_t)launch->table_bytes, "repeats", (json_int_t)launch->repeats);
}

static bool print_json(const workload *work, const epi_plan *plan)
{
    const epi_direction direction = workload_direction(work);
    const epi_placement placement = workload_placement(work);
    epi_plan_info info = EPI_PLAN_INFO();
    if (!succeeded(epi_plan_describe(plan, direction, placement, &info))) return false;
    json_t *launches = json_array();
    epi_launch_info launch = EPI_LAUNCH_INFO();
    epi_status status;
    for (int64_t i = 0;
         (status = epi_plan_launch(plan, direction, placement, i, &launch)) == EPI_OK; i++)
        json_array_append_new(launches, json_of_launch(&launch));
    json_t *root = json_pack("{ss si sI sI sI so}", "work", workload_phrase(work).text, "stages",
                             info.stages, "passes", (json_int_t)info.passes, "scratch_bytes",
                             (json_int_t)info.scratch_bytes, "table_bytes",
                             (json_int_t)info.table_bytes, "launches", launches);
    const bool ok =
        (status == EPI_ERROR_RANGE || succeeded(status)) && (root || FAIL("out of memory"));
    if (ok) {
        json_dumpf(root, stdout, JSON_INDENT(2));
        putchar('\n');
    }
    json_decref(root);
    return ok;
}

bool run_explain(const command_line *call)
{
    const bool as_json = call->value[OPTION_JSON], with_source = call->value[OPTION_SOURCE];
    if (as_json && with_source) return WRONG_CALL("explain takes --json or --source, not both");
    workload work;
    epi_context *context = NULL;
    epi_plan *plan = NULL;
    const bool ok =
        workload_from_options(call, &work) && open_context_for(call, work.precision, &context) &&
        succeeded(workload_plan(&work, context, &plan)) &&
        (as_json ? print_json(&work, plan) : print_explanation(&work, plan, with_source));
    epi_plan_destroy(plan);
    epi_context_destroy(context);
    return ok;
}

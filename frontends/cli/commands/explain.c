/* The command explain. */
#include "cli/commands/commands.h"
#include "cli/commands/workload.h"

#include <stdio.h>

static void print_text(void *stream, const char *text)
{
    fputs(text, stream);
}

bool run_explain(const command_line *call)
{
    workload work;
    epi_context *context = NULL;
    epi_plan *plan = NULL;
    bool ok = workload_from_options(call, &work) &&
              open_context_for(call, work.precision, &context) &&
              succeeded(workload_plan(&work, context, &plan));
    if (ok) {
        puts(workload_phrase(&work).text);
        ok = succeeded(epi_plan_explain(plan, workload_direction(&work), workload_placement(&work),
                                        call->value[OPTION_SOURCE] ? EPI_EXPLAIN_SOURCE : 0,
                                        print_text, stdout));
    }
    epi_plan_destroy(plan);
    epi_context_destroy(context);
    return ok;
}

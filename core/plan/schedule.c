/* Making, running and describing a schedule. */
#include "plan/partitioner.h"

#include "device/place.h"
#include "graph/operations.h"

#include <stdio.h>
#include <stdlib.h>

static epi_status upload_tables(const graph *g, schedule *made)
{
    if (g->table_count == 0) return EPI_OK;
    made->tables = calloc(g->table_count, sizeof(epi_buffer *));
    if (!made->tables) return OUT_OF_MEMORY();
    made->table_count = g->table_count;
    for (int i = 0; i < g->table_count; i++) {
        const table *source = &g->tables[i];
        TRY(epi_buffer_create(made->context, EPI_MEMORY_DEVICE, source->bytes, &made->tables[i]));
        TRY(epi_upload(&made->context->blocking, made->tables[i], 0, source->values,
                       source->bytes));
    }
    return EPI_OK;
}

epi_status schedule_make(epi_context *context, const graph *g, cutting how, schedule *made)
{
    made->context = context;
    made->batch = g->batch;
    TRY(cut_graph(g, how, made));
    return upload_tables(g, made);
}

void schedule_free(schedule *doomed)
{
    for (task *next = doomed->tasks; next;) {
        task *freed = next;
        next = freed->next;
        if (freed->fused) doomed->context->driver.plan_destroy(freed->fused->driver_plan);
        free(freed->fused);
        free(freed);
    }
    for (int i = 0; i < doomed->table_count; i++) epi_buffer_destroy(doomed->tables[i]);
    free(doomed->tables);
    free(doomed->values);
}

epi_status schedule_prepare(const schedule *s)
{
    const epi_driver *driver = &s->context->driver;
    for (task *t = s->tasks; t; t = t->next) {
        if (t->is_prepared) continue;
        if (t->fused && driver->prepare) TRY(driver->prepare(t->fused->driver_plan));
        if (!t->fused && driver->signal_prepare) {
            const epi_signal_call call = shape_lone_call(&t->lone, s->batch);
            TRY(driver->signal_prepare(s->context->device, &call));
        }
        t->is_prepared = true;
    }
    return EPI_OK;
}

void read_constant_value(const constant *source, const epi_launch *run, double value[2])
{
    memcpy(value, source->slot >= 0 ? run->constant[source->slot] : source->value,
           sizeof source->value);
    if (source->slot == CONSTANT_ROWS) value[0] = (double)run->rows;
}

static epi_ref find_home(const schedule *s, const epi_launch *run, home at)
{
    epi_ref ref = at.kind == HOME_SLOT    ? run->slot[at.index]
                  : at.kind == HOME_TABLE ? place_ref(&(place){.buffer = s->tables[at.index]})
                                          : run->scratch;
    ref.offset += at.offset;
    return ref;
}

static epi_status run_stage(const schedule *s, const stage *fused, void *queue,
                            const epi_launch *run, epi_ref scratch)
{
    epi_ref slots[EPI_MAX_SLOTS];
    double constants[EPI_MAX_SLOTS][2];
    for (int i = 0; i < fused->slot_count; i++) slots[i] = find_home(s, run, fused->slot[i]);
    for (int i = 0; i < fused->constant_count; i++)
        read_constant_value(&fused->constant[i], run, constants[i]);
    const epi_launch launch = {fused->step[0].shape[0] > 1 ? run->rows : 1, slots,
                               (const double(*)[2])constants, .scratch = scratch};
    return s->context->driver.exec(fused->driver_plan, queue, &launch);
}

static epi_status run_lone_call(const schedule *s, const lone_call *lone, void *queue,
                                const epi_launch *run, epi_ref scratch)
{
    epi_signal_call call = shape_lone_call(lone, run->rows);
    call.out.ref = find_home(s, run, lone->out);
    for (int i = 0; i < call.input_count; i++) {
        if (call.input[i].is_constant)
            read_constant_value(&lone->constant[i], run, call.input[i].constant);
        else
            call.input[i].ref = find_home(s, run, lone->input[i]);
    }
    return s->context->driver.signal(s->context->device, queue, &call, scratch);
}

epi_status schedule_run(const schedule *s, void *queue, const epi_launch *run)
{
    for (const task *t = s->tasks; t; t = t->next) {
        const epi_ref scratch = find_home(s, run, (home){HOME_SCRATCH, 0, t->scratch_offset});
        TRY(t->fused ? run_stage(s, t->fused, queue, run, scratch)
                     : run_lone_call(s, &t->lone, queue, run, scratch));
    }
    return EPI_OK;
}

static void explain_step(const stage *fused, const epi_step *step, char *text, size_t size)
{
    if (step->kind == EPI_STEP_LOAD || step->kind == EPI_STEP_STORE) {
        const home at = fused->slot[step->access->slot];
        char where[32];
        snprintf(where, sizeof where, "slot %d", at.index);
        snprintf(text, size, step->kind == EPI_STEP_LOAD ? "load %s from %s" : "store %s to %s",
                 epi_type_name(step->access->stored),
                 at.kind == HOME_SLOT    ? where
                 : at.kind == HOME_TABLE ? "a table"
                                         : "scratch");
    } else if (step->kind == EPI_STEP_TRANSFORM) {
        snprintf(text, size, "%sfft", step->transform->direction == EPI_INVERSE ? "inverse " : "");
    } else {
        snprintf(text, size, "%s",
                 step->kind == EPI_STEP_CONSTANT ? "constant" : op_row_of(step->op)->name);
    }
}

epi_status schedule_explain(const schedule *s, uint32_t flags, epi_text_writer *write, void *user)
{
    const epi_driver *driver = &s->context->driver;
    int number = 0;
    for (const task *t = s->tasks; t; t = t->next) {
        char text[80];
        snprintf(text, sizeof text, "stage %d: ", ++number);
        write(user, text);
        if (!t->fused) {
            snprintf(text, sizeof text, "%s to %s, by itself\n", op_row_of(t->lone.call.op)->name,
                     epi_type_name(t->lone.call.out.type));
            write(user, text);
            continue;
        }
        const int count = t->fused->problem.step_count;
        for (int i = 0; i < count; i++) {
            explain_step(t->fused, &t->fused->step[i], text, sizeof text);
            write(user, text);
            write(user, i + 1 < count ? ", " : "\n");
        }
        if (driver->explain) TRY(driver->explain(t->fused->driver_plan, flags, write, user));
    }
    return EPI_OK;
}

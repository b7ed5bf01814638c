/* Preparing and running plans. */
#include "plan/plan.h"

/* One run, as the work of a job. */
typedef struct run {
    const variant *variant;
    int64_t rows;
    double constant[EPI_MAX_SLOTS][2];
} run;

static epi_launch launch_of(const job *self, const epi_ref *slots, epi_ref scratch)
{
    const run *work = self->work;
    return (epi_launch){work->rows, slots, work->constant, .scratch = scratch};
}

static epi_status launch_run(const job *self, void *queue, const epi_ref *slots, epi_ref scratch)
{
    const variant *chosen = ((const run *)self->work)->variant;
    epi_launch launch = launch_of(self, slots, scratch);
    return chosen->class->launch(chosen, queue, &launch);
}

static epi_status judge_run(const job *self, epi_context *reference, const epi_ref *before,
                            const epi_ref *after)
{
    const variant *chosen = ((const run *)self->work)->variant;
    epi_launch launch = launch_of(self, before, (epi_ref){0});
    return chosen->class->judge(chosen, reference, &launch, after, self->operand);
}

epi_status prepare_variant(const epi_plan *plan, variant *chosen)
{
    if (chosen->is_prepared) return EPI_OK;
    pthread_mutex_t *lock = &((epi_plan *)plan)->lock;
    pthread_mutex_lock(lock);
    epi_status status =
        chosen->is_prepared ? EPI_OK : ON_DEVICE(plan->context, chosen->class->prepare(chosen));
    chosen->is_prepared = status == EPI_OK;
    pthread_mutex_unlock(lock);
    return status;
}

static job_operand operand_of(const plan_slot *slot)
{
    return (job_operand){slot->name,
                         .area = slot->use == SLOT_ARRAY ? &slot->area : NULL,
                         .reads = slot->reads,
                         .writes = slot->writes,
                         .is_private = slot->is_private,
                         .may_share = slot->may_share,
                         .image = slot->image};
}

epi_status epi_prepare(const epi_plan *plan, epi_queue *queue, epi_direction direction,
                       epi_placement placement)
{
    REQUIRE(plan);
    REQUIRE(queue);
    TRY(context_check_owner(plan->context, queue->context, "queue"));
    variant *chosen;
    TRY(plan_variant(plan, direction, placement, &chosen));
    TRY(prepare_variant(plan, chosen));
    job_operand operands[EPI_MAX_SLOTS];
    for (int i = 0; i < chosen->slot_count; i++) operands[i] = operand_of(&chosen->slot[i]);
    return job_reserve(
        queue, &(job){chosen->slot_count, operands, .scratch_bytes = chosen->scratch_bytes});
}

static epi_status choose_variant(const epi_plan *plan, epi_direction direction, const place *in,
                                 const place *out, variant **chosen)
{
    return plan_variant(plan, direction, same_place(in, out) ? EPI_IN_PLACE : EPI_OUT_OF_PLACE,
                        chosen);
}

/* `places` has one for each of the variant's slots. */
static epi_status submit(const epi_plan *plan, const epi_queue *queue, variant *chosen, run *work,
                         const place *places, const place *scratch)
{
    job_operand operands[EPI_MAX_SLOTS];
    region shrunk[EPI_MAX_SLOTS];
    for (int i = 0; i < chosen->slot_count; i++) {
        const plan_slot *slot = &chosen->slot[i];
        operands[i] = operand_of(slot);
        if (slot->use != SLOT_ARRAY) continue;
        operands[i].at = places[i];
        operands[i].at.offset = (int64_t)((uint64_t)places[i].offset + (uint64_t)slot->offset);
        for (int other = 0; slot->may_share >> other; other++)
            if (!same_place(&places[i], &places[other])) operands[i].may_share &= ~(1u << other);
        if (work->rows == plan->rows) continue;
        shrunk[i] = slot->area;
        chosen->class->shrink(chosen, i, work->rows, &shrunk[i]);
        TRY(region_measure(slot->name, &shrunk[i]));
        operands[i].area = &shrunk[i];
    }
    work->variant = chosen;
    job whole = {chosen->slot_count, operands, chosen->scratch_bytes, scratch, work, NULL,
                 judge_run};
    if (!chosen->is_prepared && work->rows) {
        /* Preparing can take seconds, so a wrong call is refused first. */
        TRY(job_submit(queue, &whole));
        TRY(prepare_variant(plan, chosen));
    }
    if (work->rows) whole.launch = launch_run;
    return job_submit(queue, &whole);
}

static bool has_input_and_output(const variant *chosen)
{
    const plan_slot *in = &chosen->slot[EPI_SLOT_IN], *out = &chosen->slot[EPI_SLOT_OUT];
    return chosen->slot_count == 2 && in->use == SLOT_ARRAY && !in->writes && out->writes;
}

epi_status exec_pair(const epi_plan *plan, const epi_queue *queue, epi_direction direction,
                     place in, place out, const place *scratch)
{
    variant *chosen;
    TRY(choose_variant(plan, direction, &in, &out, &chosen));
    if (!has_input_and_output(chosen))
        return FAIL(EPI_ERROR_ARGUMENT,
                    "this plan's slots are not just an input and then an output; "
                    "bind them with epi_run");
    run work;
    work.rows = plan->rows;
    return submit(plan, queue, chosen, &work, (place[]){in, out}, scratch);
}

/* A short transform on the host takes less time than a job's checks. This finds the variant where
 * a few comparisons show that they would all pass and that nothing is left to prepare. */
static const variant *plainly_ready(const epi_plan *plan, epi_direction direction, uintptr_t in,
                                    uintptr_t out)
{
    if (!plan->context->in_host_memory || plan->context->judge || (unsigned)direction > EPI_INVERSE)
        return NULL;
    const variant *chosen = plan->variants[direction][in == out ? EPI_IN_PLACE : EPI_OUT_OF_PLACE];
    if (!chosen || !chosen->is_prepared || !has_input_and_output(chosen)) return NULL;
    const plan_slot *from = &chosen->slot[EPI_SLOT_IN], *to = &chosen->slot[EPI_SLOT_OUT];
    if (in & (epi_type_size(epi_type_scalar(from->area.type)) - 1) ||
        out & (epi_type_size(epi_type_scalar(to->area.type)) - 1) || from->is_private ||
        from->offset || to->offset)
        return NULL;
    bool are_apart =
        in + from->area.high <= out + to->area.low || out + to->area.high <= in + from->area.low;
    return are_apart || (in == out && (from->may_share | to->may_share)) ? chosen : NULL;
}

epi_status epi_exec_host(const epi_plan *plan, epi_direction direction, const void *in, void *out)
{
    REQUIRE(plan);
    REQUIRE(in);
    REQUIRE(out);
    const variant *ready = plainly_ready(plan, direction, (uintptr_t)in, (uintptr_t)out);
    lane *used;
    if (ready && queue_lane(&plan->context->blocking, &used) == EPI_OK &&
        used->scratch.bytes >= ready->scratch_bytes) {
        epi_ref slots[] = {{(void *)in, 0}, {out, 0}};
        return ready->class->launch(
            ready, used->queue,
            &(epi_launch){plan->rows, slots, .scratch = {used->scratch.memory, 0}});
    }
    return exec_pair(plan, &plan->context->blocking, direction, (place){.host = in},
                     (place){.host = out}, NULL);
}

epi_status epi_exec(const epi_plan *plan, epi_queue *queue, epi_direction direction,
                    const epi_buffer *in, epi_buffer *out)
{
    REQUIRE(plan);
    REQUIRE(queue);
    REQUIRE(in);
    REQUIRE(out);
    TRY(context_check_owner(plan->context, queue->context, "queue"));
    return exec_pair(plan, queue, direction, (place){.buffer = in}, (place){.buffer = out}, NULL);
}

static epi_status read_place(const char *name, const epi_view *theirs, epi_type type, place *at)
{
    epi_view view;
    TRY(read_view(name, theirs, &view));
    if (view.is_constant)
        return FAIL(EPI_ERROR_ARGUMENT, "%s is a constant, and must be an array", name);
    if (type && view.type && view.type != type)
        return FAIL(EPI_ERROR_TYPE, "%s is a view of %s, and the plan has %s there", name,
                    epi_type_name(view.type), epi_type_name(type));
    *at = view_place(&view);
    return EPI_OK;
}

static epi_status read_constant(const char *name, const epi_view *theirs, double constant[2])
{
    epi_view view;
    TRY(read_view(name, theirs, &view));
    if (!view.is_constant)
        return FAIL(EPI_ERROR_ARGUMENT, "%s is an array, and must be a constant", name);
    constant[0] = view.constant[0];
    constant[1] = view.constant[1];
    return EPI_OK;
}

static epi_status read_slots(const variant *chosen, const epi_run_desc *desc, place *places,
                             run *work)
{
    for (int i = 0; i < EPI_MAX_SLOTS; i++) {
        const plan_slot *slot = &chosen->slot[i];
        if (slot->use == SLOT_ARRAY)
            TRY(read_place(slot->name, desc->slot[i], slot->area.type, &places[i]));
        else if (slot->use == SLOT_CONSTANT)
            TRY(read_constant(slot->name, desc->slot[i], work->constant[i]));
        else if (desc->slot[i])
            return FAIL(EPI_ERROR_ARGUMENT, "run->slot[%d] is set, and the plan does not use it",
                        i);
    }
    return EPI_OK;
}

epi_status epi_run(const epi_plan *plan, epi_queue *queue, int64_t rows,
                   const epi_run_desc *run_desc)
{
    REQUIRE(plan);
    REQUIRE(queue);
    REQUIRE(run_desc);
    TRY(context_check_owner(plan->context, queue->context, "queue"));
    epi_run_desc desc;
    TRY(read_struct("run", run_desc, &desc, sizeof desc));
    if (rows < EPI_ALL_ROWS || rows > plan->rows)
        return FAIL(EPI_ERROR_SIZE,
                    "rows is %" PRId64 "; use 0 to the %" PRId64 " planned, or EPI_ALL_ROWS", rows,
                    plan->rows);
    place places[EPI_MAX_SLOTS] = {0}, scratch;
    if (plan->class->has_placement) {
        TRY(read_place("in", desc.slot[EPI_SLOT_IN], EPI_TYPE_DEFAULT, &places[EPI_SLOT_IN]));
        TRY(read_place("out", desc.slot[EPI_SLOT_OUT], EPI_TYPE_DEFAULT, &places[EPI_SLOT_OUT]));
    }
    variant *chosen;
    run work = {.rows = rows == EPI_ALL_ROWS ? plan->rows : rows};
    TRY(choose_variant(plan, desc.direction, &places[EPI_SLOT_IN], &places[EPI_SLOT_OUT], &chosen));
    TRY(read_slots(chosen, &desc, places, &work));
    if (desc.scratch) TRY(read_place("scratch", desc.scratch, EPI_TYPE_DEFAULT, &scratch));
    return submit(plan, queue, chosen, &work, places, desc.scratch ? &scratch : NULL);
}

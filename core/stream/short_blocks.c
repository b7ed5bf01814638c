/* A quick way through epi_stream_process() for short blocks in host memory, when the whole stream
 * is one stage. The general way costs several times what a short filter does. This one leaves the
 * stream just as that would, and leaves to it every call that is unusual or wrong. */
#include "stream/stream.h"

void plan_short_blocks(epi_stream *stream)
{
    const section *s = stream->sections;
    const tape_read *read = &stream->reads[s->first_read];
    const task_list *work = &s->runs->run.work;
    if (!stream->context->in_host_memory || stream->context->reference ||
        stream->section_count > 1 || s->total || s->read_count != 1 || read->span != 1 ||
        read->hop != 1 || read->lead || read->is_before_filter != s->has_fir ||
        stream->tapes[INPUT_TAPE].lines > 1 || stream->tapes[OUTPUT_TAPE].lines > 1 ||
        work->tasks->next || !work->tasks->fused || work->tasks->scratch_offset)
        return;
    const stage *fused = work->tasks->fused;
    bound_stage *path = &stream->short_blocks;
    int slots = 0;
    for (int i = 0; i < fused->slot_count; i++) {
        const home *at = &fused->slot[i];
        if (at->kind == HOME_TABLE) {
            path->slot[i] = place_ref(&(place){work->tables[at->index], .offset = at->offset});
            continue;
        }
        if (at->kind != HOME_SLOT || slots++ == 2) return;
        path->slot[i].offset = at->offset;
        *(at->index ? &path->in : &path->out) = &path->slot[i];
    }
    for (int i = 0; i < fused->constant_count; i++)
        memcpy(path->constant[i], fused->constant[i].value, sizeof path->constant[i]);
    path->launch = (epi_launch){.slot = path->slot, .constant = (const double(*)[2])path->constant};
    if (s->state) path->launch.state = place_ref(&(place){.buffer = s->state});
    const epi_ref history = place_ref(&(place){.buffer = stream->tapes[INPUT_TAPE].buffer});
    path->history = (char *)history.memory + history.offset;
    path->most = SMALL_BLOCK_BYTES / stream->tapes[INPUT_TAPE].size;
    if (path->in) path->driver_plan = fused->driver_plan;
}

/* Whether the view is a packed vector at an aligned pointer, with from 1 to `most` elements. */
static inline bool is_plain_vector(const epi_view *view, const tape *t, int64_t most)
{
    if (!view || view->size != sizeof *view) return false;
    const uintptr_t misaligned =
        (uintptr_t)view->host & (uintptr_t)((t->size >> epi_type_is_complex(t->type)) - 1);
    return view->type == t->type && view->rank == 1 && view->host &&
           !((uintptr_t)view->buffer | misaligned | (uint64_t)view->offset |
             (uint32_t)view->is_constant | (uint64_t)view->repeats |
             (uint64_t)view->stride[0] >> 1) &&
           (uint64_t)view->shape[0] - 1 < (uint64_t)most;
}

static inline bool may_be_short(const epi_stream *stream, const epi_view *in, const epi_view *out)
{
    const tape *from = &stream->tapes[INPUT_TAPE], *to = &stream->tapes[OUTPUT_TAPE];
    if (!stream->is_started || stream->is_flushing || to->start != to->end ||
        !is_plain_vector(in, from, stream->short_blocks.most) ||
        !is_plain_vector(out, to, MAX_VALUES - 1))
        return false;
    const int64_t distance = (int64_t)((uintptr_t)out->host - (uintptr_t)in->host);
    return distance >= in->shape[0] * from->size || distance <= -out->shape[0] * to->size ||
           (distance == 0 && stream->works_in_place);
}

/* Drops what precedes element `first`, and puts the block after the rest. Returns where that
 * element then is. A block that no later run needs is read where it lies. */
static inline const char *join_history(epi_stream *stream, int64_t first, const epi_view *in,
                                       bool may_lend)
{
    tape *t = &stream->tapes[INPUT_TAPE];
    char *history = stream->short_blocks.history;
    const int64_t count = in->shape[0], end = t->end, size = t->size;
    t->end += count;
    if (may_lend && first == end) {
        t->start = t->origin = t->end;
        return in->host;
    }
    t->start = lesser(first, end);
    if (must_slide(t, end - t->start, count)) {
        memcpy(history, history + (t->start - t->origin) * size, (end - t->start) * size);
        t->origin = t->start;
    }
    memcpy(history + (end - t->origin) * size, in->host, count * size);
    return history + (lesser(first, t->end) - t->origin) * size;
}

bool process_short_block(epi_stream *stream, const lane *used, const epi_view *in,
                         const epi_view *out, int64_t *produced, epi_status *status)
{
    if (!may_be_short(stream, in, out)) return false;
    const tape *from = &stream->tapes[INPUT_TAPE], *to = &stream->tapes[OUTPUT_TAPE];
    bound_stage *path = &stream->short_blocks;
    section *s = stream->sections;
    epi_launch *run = &path->launch;
    const int64_t end = from->end + in->shape[0], instants = quotient(end, from->instant);
    find_lengths(&stream->chain, instants, stream->length);
    const int64_t inputs = s->has_fir ? lesser(instants, stream->length[s->input_timing]) : 0;
    const int64_t rows =
        lesser(stream->length[s->timing], s->has_fir ? fir_rows_covered(s, inputs) : instants) -
        s->done;
    const int64_t first = (s->has_fir ? fir_first_input(s, s->done) : s->done) * from->instant;
    if (rows < 0 || rows > s->most_rows || rows * to->row > out->shape[0] ||
        end - lesser(first, from->end) > from->most_held) {
        find_lengths(&stream->chain, quotient(from->end, from->instant), stream->length);
        return false;
    }
    const bool may_lend =
        !s->has_fir && in->host != out->host && (s->done + rows) * from->instant == end;
    path->in->memory = (void *)join_history(stream, first, in, may_lend);
    *produced = rows * to->row;
    stream->info.consumed += in->shape[0];
    stream->info.produced += *produced;
    *status = EPI_OK;
    if (rows == 0) return true;

    IN_DEFAULT_FLOAT_MODE;
    path->out->memory = (void *)out->host;
    run->scratch.memory = used->scratch.memory;
    place_run(stream, s, rows, run);
    s->done += rows;
    s->has_new_taps = false;
    *status = stream->context->driver.exec(path->driver_plan, used->queue, run);
    return true;
}

/* Running a stream: input onto the tape, whole steps through the plan, output to the caller. */
#include "dsp/stream.h"

#include "device/lane.h"
#include "device/place.h"

/* The part of a caller's view that has not been used yet. */
typedef struct block {
    epi_buffer *buffer;
    char *host;
    int64_t offset; /* bytes */
    int64_t count;  /* elements */
    int size;       /* of an element */
    int64_t used;   /* elements */
    /* Of input: what the tape holds is the elements just before this part, and was not copied. */
    bool is_lent;
} block;

static void use(block *from, int64_t count)
{
    from->offset += count * from->size;
    from->count -= count;
    from->used += count;
}

static epi_view view_of(const block *part, int64_t index)
{
    return *EPI_VIEW(.buffer = part->buffer, .host = part->host,
                     .offset = part->offset + index * part->size);
}

static place place_of(const block *b)
{
    return (place){b->buffer, b->host, b->offset};
}

/* Checks all that a later transfer or run would, since by then the stream may have moved on. */
static epi_status read_block(const epi_context *context, const char *name, const epi_view *theirs,
                             epi_type type, block *made)
{
    *made = (block){.size = epi_type_size(type)};
    if (!theirs) return EPI_OK;
    epi_view view;
    TRY(read_struct(name, theirs, &view, sizeof view));
    if (view.type != type)
        return FAIL(EPI_ERROR_TYPE, "%s is %s, but this stream's is %s", name,
                    epi_type_name(view.type), epi_type_name(type));
    if (view.is_constant || view.rank != 1 || (view.stride[0] != 0 && view.stride[0] != 1))
        return FAIL(EPI_ERROR_ARGUMENT, "%s must be a packed array of rank 1", name);
    if (view.shape[0] == 0) return EPI_OK;
    TRY(check_length(name, view.shape[0]));
    if (!view.buffer == !view.host)
        return FAIL(view.buffer ? EPI_ERROR_ARGUMENT : EPI_ERROR_NULL,
                    "%s must have either a buffer or a host pointer", name);
    const place at = view_place(&view);
    if (((uintptr_t)view.host + view.offset) & (epi_type_size(epi_type_scalar(type)) - 1))
        return FAIL(EPI_ERROR_ALIGNMENT, "%s is not aligned for %s", name, epi_type_name(type));
    TRY(check_place(context, name, &at, 0, view.shape[0] * made->size));
    made->buffer = view.buffer;
    made->host = (char *)view.host;
    made->offset = view.offset;
    made->count = view.shape[0];
    return EPI_OK;
}

static bool blocks_overlap(const block *a, const block *b)
{
    const place from = place_of(a), to = place_of(b);
    int64_t distance;
    return a->count && b->count && place_distance(&from, &to, &distance) &&
           distance < a->count * a->size && distance > -b->count * b->size;
}

static epi_status check_queue(const epi_stream *stream, const epi_queue *queue)
{
    TRY(context_check_owner(stream->input.buffer->context, queue->context, "queue"));
    return queue_check_runs_now(queue, "a stream");
}

/* ---- Tapes ---- */

static int64_t held(const tape *t)
{
    return t->end - t->start;
}

static int64_t bytes_of(const tape *t, int64_t count)
{
    return count * epi_type_size(t->type);
}

static epi_view view_at(const tape *t, int64_t index)
{
    return *EPI_VIEW(.buffer = t->buffer, .offset = bytes_of(t, index));
}

static epi_status append_zeros(tape *t, epi_queue *queue, int64_t count)
{
    static char zeros[1 << 16]; /* never written; as a constant it would take room in the library */
    const int64_t end = bytes_of(t, t->end + count);
    for (int64_t at = bytes_of(t, t->end); at < end; at += sizeof zeros)
        TRY(epi_upload(queue, t->buffer, at, zeros, lesser(sizeof zeros, end - at)));
    t->end += count;
    return EPI_OK;
}

/* Makes room for `count` elements from the start. A tape's capacity is such that what it holds
 * by then does not reach its new place. */
static epi_status make_room(tape *t, epi_queue *queue, int64_t count)
{
    if (t->start + count <= t->capacity) return EPI_OK;
    if (held(t))
        TRY(epi_copy(queue, t->buffer, 0, t->buffer, bytes_of(t, t->start), bytes_of(t, held(t))));
    t->end = held(t);
    t->start = 0;
    return EPI_OK;
}

/* ---- Input ---- */

static epi_status start_signal(epi_stream *stream, epi_queue *queue)
{
    if (stream->started) return EPI_OK;
    tape *const tapes[] = {&stream->input, &stream->history, &stream->pending};
    for (int i = 0; i < COUNT_OF(tapes); i++) tapes[i]->start = tapes[i]->end = 0;
    TRY(append_zeros(&stream->input, queue, stream->lead));
    /* All of it, since steps may leave gaps that later ones read. */
    TRY(append_zeros(&stream->history, queue, stream->history.capacity));
    stream->history.end = stream->history_kept;
    stream->steps_run = 0;
    stream->to_skip = stream->skip;
    stream->started = true;
    return EPI_OK;
}

static epi_status make_input_room(epi_stream *stream, epi_queue *queue)
{
    return make_room(&stream->input, queue, input_of_steps(stream, stream->max_steps) + INTAKE_ROW);
}

static epi_status copy_input(epi_queue *queue, epi_buffer *to, int64_t at, const block *in,
                             int64_t index, int64_t count)
{
    const int64_t from = in->offset + index * in->size, bytes = count * in->size;
    return in->buffer ? epi_copy(queue, to, at, in->buffer, from, bytes)
                      : epi_upload(queue, to, at, in->host + from, bytes);
}

/* Ends a loan, as the call that made it returns. */
static epi_status keep_input(tape *input, epi_queue *queue, const block *in)
{
    if (!in->is_lent || !held(input)) return EPI_OK;
    return copy_input(queue, input->buffer, bytes_of(input, input->start), in, -held(input),
                      held(input));
}

static epi_status take_input(epi_stream *stream, epi_queue *queue, block *in)
{
    tape *input = &stream->input;
    TRY(make_input_room(stream, queue));
    const int64_t count =
        lesser(in->count, input_of_steps(stream, stream->max_steps) - held(input));
    epi_buffer *to = stream->intake ? stream->stored : input->buffer;
    const int64_t at = stream->intake ? 0 : bytes_of(input, input->end);
    /* A long block would otherwise cross memory twice. */
    in->is_lent = stream->works_on_host && !stream->intake && in->used >= held(input);
    if (!in->is_lent) TRY(copy_input(queue, to, at, in, 0, count));
    if (stream->intake) {
        const epi_view end = view_at(input, input->end);
        TRY(epi_run(stream->intake, queue, steps_to_cover(count, INTAKE_ROW),
                    EPI_RUN(.slot = {EPI_VIEW(.buffer = to), &end})));
    }
    input->end += count;
    stream->info.consumed += count;
    use(in, count);
    return EPI_OK;
}

/* ---- Steps and output ---- */

static int64_t steps_ready(const epi_stream *stream)
{
    const int64_t spare = held(&stream->input) - stream->span;
    return spare < 0 ? 0 : spare / stream->info.in_step + 1;
}

/* Output that the signal so far is sure to have, and that the caller has not been given. */
static int64_t output_owed(const epi_stream *stream)
{
    return stream->length(stream, stream->info.consumed) - stream->info.produced;
}

/* `out` is NULL for a plan that only adds to the history. */
static epi_status run_plan(epi_stream *stream, epi_queue *queue, int64_t steps, const block *in,
                           const epi_view *out)
{
    const epi_view input = in && in->is_lent ? view_of(in, -held(&stream->input))
                                             : view_at(&stream->input, stream->input.start);
    const epi_view history = view_at(&stream->history, stream->history.start);
    const epi_view *weights = EPI_VIEW(.buffer = stream->weights);
    return epi_run(stream->plan, queue, steps,
                   EPI_RUN(.slot = {[EPI_SLOT_IN] = &input,
                                    [EPI_SLOT_OUT] = out,
                                    [SLOT_HISTORY] = history.buffer ? &history : NULL,
                                    [SLOT_WEIGHTS] = weights->buffer ? weights : NULL}));
}

static epi_status run_summary(epi_stream *stream, epi_queue *queue)
{
    const epi_view history = view_at(&stream->history, 0), out = view_at(&stream->pending, 0);
    TRY(epi_run(stream->summary, queue, 1,
                EPI_RUN(.slot = {[EPI_SLOT_OUT] = &out,
                                 [SLOT_HISTORY] = &history,
                                 [SLOT_STEP_COUNT] = EPI_CONSTANT((double)stream->steps_run)})));
    stream->pending.start = 0;
    stream->pending.end = stream->info.out_step;
    return EPI_OK;
}

/* Runs some of the steps that are ready: straight into `out` where whole steps belong there. */
static epi_status run_steps(epi_stream *stream, epi_queue *queue, const block *in, block *out)
{
    const int64_t out_step = stream->summary ? 0 : stream->info.out_step;
    int64_t steps = steps_ready(stream);
    bool is_direct = false;
    if (out_step) {
        const int64_t room = lesser(out->count, output_owed(stream)) / out_step;
        is_direct = room && !stream->to_skip && (out->buffer || stream->works_on_host);
        steps = lesser(steps, is_direct ? room : stream->pending.capacity / out_step);
    }
    if (stream->before_run) TRY(stream->before_run(stream, queue, &steps));

    tape *history = &stream->history;
    TRY(make_room(history, queue, stream->history_kept + stream->max_steps * stream->history_step));
    const epi_view target = is_direct ? view_of(out, 0) : view_at(&stream->pending, 0);
    TRY(run_plan(stream, queue, steps, in, out_step ? &target : NULL));
    stream->steps_run += steps;
    stream->input.start += steps * stream->info.in_step;
    history->start += steps * stream->history_step;
    history->end += steps * stream->history_step;

    if (is_direct) {
        use(out, steps * out_step);
        stream->info.produced += steps * out_step;
    } else {
        stream->pending.end = steps * out_step;
        stream->pending.start = lesser(stream->to_skip, stream->pending.end);
        stream->to_skip -= stream->pending.start;
    }
    return EPI_OK;
}

static epi_status give_pending(epi_stream *stream, epi_queue *queue, block *out)
{
    tape *pending = &stream->pending;
    const int64_t count = lesser(held(pending), lesser(out->count, output_owed(stream)));
    if (count == 0) return EPI_OK;
    const int64_t from = bytes_of(pending, pending->start), bytes = bytes_of(pending, count);
    TRY(out->buffer ? epi_copy(queue, out->buffer, out->offset, pending->buffer, from, bytes)
                    : epi_download(queue, out->host + out->offset, pending->buffer, from, bytes));
    pending->start += count;
    stream->info.produced += count;
    use(out, count);
    return EPI_OK;
}

static epi_status process(epi_stream *stream, epi_queue *queue, block *in, block *out)
{
    TRY(start_signal(stream, queue));
    /* A summary's sums are grouped by runs, so those too must start at fixed places. */
    const int64_t least_steps = stream->summary ? stream->max_steps : 1;
    for (;;) {
        TRY(give_pending(stream, queue, out));
        const bool is_ready = steps_ready(stream) >= least_steps;
        if (is_ready && !held(&stream->pending))
            TRY(run_steps(stream, queue, in, out));
        else if (!is_ready && in->count)
            TRY(take_input(stream, queue, in));
        else
            return EPI_OK;
    }
}

epi_status epi_stream_process(epi_stream *stream, epi_queue *queue, const epi_view *in,
                              const epi_view *out, int64_t *consumed, int64_t *produced)
{
    REQUIRE(stream);
    REQUIRE(queue);
    REQUIRE(consumed);
    REQUIRE(produced);
    *consumed = *produced = 0;
    TRY(check_queue(stream, queue));
    block source, target;
    TRY(read_block(queue->context, "in", in, stream->info.in_type, &source));
    TRY(read_block(queue->context, "out", out, stream->info.out_type, &target));
    if (blocks_overlap(&source, &target))
        return FAIL(EPI_ERROR_OVERLAP, "in and out overlap; a stream cannot work in place");
    if (stream->flushing)
        return FAIL(EPI_ERROR_ARGUMENT, "the stream was flushed; reset it to start another signal");

    const epi_stream_info before = stream->info;
    const epi_status status = process(stream, queue, &source, &target);
    const epi_status kept = keep_input(&stream->input, queue, &source);
    *consumed = stream->info.consumed - before.consumed;
    *produced = stream->info.produced - before.produced;
    return status == EPI_OK ? kept : status;
}

/* Does the next thing that brings the signal's last output nearer. */
static epi_status flush_more(epi_stream *stream, epi_queue *queue, block *out)
{
    if (held(&stream->pending)) return give_pending(stream, queue, out);
    if (steps_ready(stream)) return run_steps(stream, queue, NULL, out);
    if (stream->summary) return run_summary(stream, queue);
    const int64_t steps =
        steps_to_cover(stream->to_skip + output_owed(stream), stream->info.out_step);
    TRY(make_input_room(stream, queue));
    return append_zeros(&stream->input, queue,
                        input_of_steps(stream, lesser(steps, stream->max_steps)) -
                            held(&stream->input));
}

epi_status epi_stream_flush(epi_stream *stream, epi_queue *queue, const epi_view *out,
                            int64_t *produced)
{
    REQUIRE(stream);
    REQUIRE(queue);
    REQUIRE(produced);
    *produced = 0;
    TRY(check_queue(stream, queue));
    block target;
    TRY(read_block(queue->context, "out", out, stream->info.out_type, &target));
    if (stream->check_end) TRY(stream->check_end(stream, stream->info.consumed));
    TRY(start_signal(stream, queue));
    stream->flushing = true;

    const int64_t before = stream->info.produced;
    epi_status status = EPI_OK;
    while (status == EPI_OK && target.count && output_owed(stream))
        status = flush_more(stream, queue, &target);
    stream->info.ended = output_owed(stream) == 0;
    *produced = stream->info.produced - before;
    return status;
}

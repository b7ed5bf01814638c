/* A stream's tapes: what they must keep, and moving their elements. */
#include "stream/stream.h"

static int64_t first_needed(const epi_stream *stream, const tape_read *read)
{
    const section *s = &stream->sections[read->section];
    tape *written = &stream->tapes[s->tape];
    int64_t row = s->done;
    if (written->is_provisional) {
        release_history(stream, written);
        if (written->start < written->end) /* new taps would compute these rows again */
            row = lesser(row, written->start / written->row);
    }
    if (row == s->done && is_finished(stream, s)) return INT64_MAX;
    if (read->is_before_filter) row = fir_first_input(s, row);
    return (row * read->hop - read->lead) * stream->tapes[read->tape].instant;
}

void release_history(const epi_stream *stream, tape *t)
{
    int64_t first = t->end;
    for (int r = t->first_read; r >= 0; r = stream->reads[r].next)
        first = lesser(first, first_needed(stream, &stream->reads[r]));
    if (t->is_provisional) first -= first % t->row;
    t->start = greater(t->start, first);
}

/* On a driver that works in host memory. */
static inline char *address_of(const place *at)
{
    const epi_ref ref = place_ref(at);
    return (char *)ref.memory + ref.offset;
}

epi_status copy_lines(const epi_stream *stream, const stream_queue *q, const tape *t, place to,
                      int64_t to_pitch, place from, int64_t from_pitch, int64_t count)
{
    for (int64_t line = 0; line < t->lines;
         line++, to.offset += to_pitch, from.offset += from_pitch) {
        if (stream->context->in_host_memory)
            memcpy(address_of(&to), address_of(&from), count * t->size);
        else
            TRY(transfer(stream->context, q->used->queue, &to, &from, count * t->size));
    }
    return EPI_OK;
}

epi_status make_room(const epi_stream *stream, const stream_queue *q, tape *t, int64_t count)
{
    const int64_t held = t->end - t->start;
    if (!must_slide(t, held, count)) return EPI_OK;
    const int64_t pitch = t->pitch * t->size;
    if (held) TRY(copy_lines(stream, q, t, t->base, pitch, tape_place(t, t->start), pitch, held));
    t->origin = t->start;
    return EPI_OK;
}

epi_status write_zeros(const epi_context *context, void *queue, epi_ref to, int64_t bytes)
{
    static char zeros[1 << 16]; /* never written; as a constant it would take room in the library */
    for (int64_t at = 0; at < bytes; at += sizeof zeros)
        TRY(context->driver.upload(queue, (epi_ref){to.memory, to.offset + at}, zeros,
                                   lesser(sizeof zeros, bytes - at)));
    return EPI_OK;
}

epi_status append_zeros(const epi_stream *stream, const stream_queue *q, tape *t, int64_t count)
{
    TRY(make_room(stream, q, t, count));
    place at = tape_place(t, t->end);
    for (int64_t line = 0; line < t->lines; line++, at.offset += t->pitch * t->size)
        TRY(write_zeros(stream->context, q->used->queue, place_ref(&at), count * t->size));
    t->end += count;
    return EPI_OK;
}

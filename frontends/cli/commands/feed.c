/* Rings of pinned buffers on three queues: reading, uploading, computing, downloading and writing
 * each work on a different block at once. */
#include "cli/commands/feed.h"

#include <string.h>

enum { RING = 3, BLOCK_VALUES = 1 << 18 };

typedef struct {
    epi_buffer *pinned, *device;
    array host;          /* the pinned memory, and how much of it is in use */
    epi_event *copied;   /* the transfer between the two */
    epi_event *computed; /* the stream's use of `device` */
    int64_t row, first;  /* of output that is on its way to the sink */
} block;

typedef struct {
    block blocks[RING];
    int next;
    int64_t capacity; /* values in a block */
    epi_queue *queue;
} ring;

typedef struct {
    source *input;
    array resident; /* the whole input, where its rows are too mixed to be read in turn */
    epi_stream *stream;
    epi_queue *compute;
    ring in, out;
    int64_t row, produced; /* so far, in this row */
    feed_sink *sink;
    void *user;
} feeder;

sample_form feed_form(const source *input)
{
    const epi_type stored = npy_type_of(input->number);
    if (stored != EPI_TYPE_DEFAULT && input->number.scalar_bytes <= 2)
        return (sample_form){stored, input->zero, 1 / input->full_scale};
    return (sample_form){source_float_type(input), 0, 1};
}

static bool ring_create(ring *blocks, epi_context *context, epi_type type, int64_t capacity)
{
    const int64_t bytes = capacity * epi_type_size(type);
    blocks->capacity = capacity;
    bool ok = succeeded(epi_queue_create(context, &blocks->queue));
    for (block *each = blocks->blocks; ok && each < blocks->blocks + RING; each++) {
        each->host = (array){.type = type, .shape = {1, {0}}};
        ok = succeeded(epi_buffer_create(context, EPI_MEMORY_PINNED, bytes, &each->pinned)) &&
             succeeded(epi_buffer_host(each->pinned, &each->host.data)) &&
             succeeded(epi_buffer_create(context, EPI_MEMORY_DEVICE, bytes, &each->device)) &&
             succeeded(epi_event_create(context, &each->copied)) &&
             succeeded(epi_event_create(context, &each->computed));
    }
    return ok;
}

static void ring_destroy(ring *blocks)
{
    epi_queue_destroy(blocks->queue);
    for (block *each = blocks->blocks; each < blocks->blocks + RING; each++) {
        epi_event_destroy(each->computed);
        epi_event_destroy(each->copied);
        epi_buffer_destroy(each->device);
        epi_buffer_destroy(each->pinned);
    }
}

static block *oldest_block(ring *blocks)
{
    block *oldest = &blocks->blocks[blocks->next];
    blocks->next = (blocks->next + 1) % RING;
    return oldest;
}

/* Copies `count` values on the ring's queue, once the stream is done with the block. */
static bool transfer(ring *blocks, block *moved, epi_buffer *to, const epi_buffer *from,
                     int64_t count)
{
    return succeeded(epi_queue_wait(blocks->queue, moved->computed)) &&
           succeeded(
               epi_copy(blocks->queue, to, 0, from, 0, count * epi_type_size(moved->host.type))) &&
           succeeded(epi_event_record(moved->copied, blocks->queue));
}

/* Hands what the block holds to the sink, which frees it for more. */
static bool deliver(feeder *job, block *out)
{
    if (out->host.shape.length[0] == 0) return true;
    const bool ok = succeeded(epi_event_wait(out->copied)) &&
                    job->sink(job->user, out->row, out->first, &out->host);
    out->host.shape.length[0] = 0;
    return ok;
}

/* Runs the stream until it has taken `count` values of `in`, or if that is NULL, to its end. */
static bool advance(feeder *job, const block *in, int64_t count)
{
    const int64_t capacity = job->out.capacity;
    for (int64_t taken = 0, produced = capacity; taken < count || produced == capacity;) {
        block *out = oldest_block(&job->out);
        if (!deliver(job, out)) return false;
        const epi_view *room = EPI_RANGE(out->host.type, out->device, 0, capacity);
        const epi_view *rest =
            taken < count ? EPI_RANGE(in->host.type, in->device, taken, count - taken) : NULL;
        int64_t consumed = 0;
        if (!succeeded(
                in ? epi_stream_process(job->stream, job->compute, rest, room, &consumed, &produced)
                   : epi_stream_flush(job->stream, job->compute, room, &produced)))
            return false;
        taken += consumed;
        if (produced == 0) continue;

        out->host.shape.length[0] = produced;
        out->row = job->row;
        out->first = job->produced;
        job->produced += produced;
        if (!succeeded(epi_event_record(out->computed, job->compute)) ||
            !transfer(&job->out, out, out->pinned, out->device, produced))
            return false;
    }
    return true;
}

static bool read_block(feeder *job, block *in, int64_t first, int64_t count)
{
    const epi_type type = in->host.type;
    if (!job->resident.data)
        return source_read_row(job->input, job->row, first, count, type, in->host.data);
    first += job->row * shape_row_length(&job->input->shape);
    memcpy(in->host.data, (char *)job->resident.data + first * epi_type_size(type),
           count * epi_type_size(type));
    return true;
}

static bool feed_row(feeder *job)
{
    const array_shape *shape = &job->input->shape;
    const int64_t length = shape_row_length(shape);
    job->produced = 0;
    for (int64_t first = 0; first < length; first += job->in.capacity) {
        const int64_t count = smaller(length - first, job->in.capacity);
        block *in = oldest_block(&job->in);
        if (!succeeded(epi_event_wait(in->copied)) || !read_block(job, in, first, count) ||
            !transfer(&job->in, in, in->device, in->pinned, count) ||
            !succeeded(epi_queue_wait(job->compute, in->copied)) || !advance(job, in, count) ||
            !succeeded(epi_event_record(in->computed, job->compute)))
            return false;
        show_progress(job->row * length + first + count, shape_count(shape));
    }
    return advance(job, NULL, 0) && succeeded(epi_stream_reset(job->stream));
}

bool feed(source *input, epi_context *context, epi_stream *stream, feed_sink *sink, void *user)
{
    epi_stream_info info = EPI_STREAM_INFO();
    if (!succeeded(epi_stream_describe(stream, &info))) return false;
    const int64_t rows = shape_rows(&input->shape), length = shape_row_length(&input->shape);
    const int64_t steps =
        smaller(BLOCK_VALUES / larger(info.in_step, info.out_step), length / info.in_step) + 1;
    const bool too_mixed =
        source_is_interleaved(input) && (input->shape.rank > 2 || rows > MAX_INTERLEAVED_ROWS);

    feeder job = {.input = input, .stream = stream, .sink = sink, .user = user};
    bool ok = (!too_mixed || source_load(input, info.in_type, &job.resident)) &&
              succeeded(epi_queue_create(context, &job.compute)) &&
              ring_create(&job.in, context, info.in_type, steps * info.in_step) &&
              ring_create(&job.out, context, info.out_type, (steps + 1) * info.out_step);
    for (; ok && job.row < rows; job.row++) ok = feed_row(&job);
    for (int i = 0; ok && i < RING; i++) ok = deliver(&job, oldest_block(&job.out));

    epi_queue_destroy(job.compute);
    ring_destroy(&job.out);
    ring_destroy(&job.in);
    array_free(&job.resident);
    return ok;
}

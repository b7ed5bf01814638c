/* The stand-in's streams and events. Work runs as late as CUDA allows: when the host waits. */
#include "standin.h"

#include <stdint.h>
#include <stdlib.h>

#define MAX_BACKLOG 1024

struct CUstream_st {
    CUstream next;
    uint64_t id, queued, done;
    standin_work *first, *last;
};

/* The moment when a stream has done so much work. It has passed if that stream is gone. */
typedef struct point {
    uint64_t stream, count;
} point;

struct CUevent_st {
    point recorded;
    bool was_polled;
};

typedef struct stream_wait {
    standin_work work;
    point until;
} stream_wait;

static CUstream streams;
static uint64_t streams_made;

static CUstream stream_before(point moment)
{
    CUstream stream = streams;
    while (stream && stream->id != moment.stream) stream = stream->next;
    return stream && stream->done < moment.count ? stream : NULL;
}

/* A wait is only ever for work queued before it, so this never comes back to the same work. */
static CUresult run_until(point moment)
{
    for (CUstream stream = stream_before(moment); stream && stream->done < moment.count;) {
        standin_work *work = stream->first;
        if (standin_fault_so_far() == CUDA_SUCCESS) standin_fault(work->run(work));
        stream->first = work->next;
        stream->done++;
        free(work);
    }
    return standin_fault_so_far();
}

static point end_of(CUstream stream)
{
    return (point){stream->id, stream->queued};
}

/* The default stream is refused too: its implicit waits are not emulated. */
static CUresult check_stream(CUstream stream)
{
    for (CUstream each = streams; each; each = each->next)
        if (each == stream) return CUDA_SUCCESS;
    return standin_refuse(CUDA_ERROR_INVALID_HANDLE, "%p is not a stream", (void *)stream);
}
#define ON_STREAM(stream, body)                                                                    \
    IN_CONTEXT(check_stream(stream) == CUDA_SUCCESS ? (body) : CUDA_ERROR_INVALID_HANDLE)

CUresult standin_enqueue(CUstream stream, standin_work *work)
{
    if (check_stream(stream) != CUDA_SUCCESS) {
        free(work);
        return CUDA_ERROR_INVALID_HANDLE;
    }
    work->next = NULL;
    *(stream->first ? &stream->last->next : &stream->first) = work;
    stream->last = work;
    stream->queued++;
    if (stream->queued - stream->done > MAX_BACKLOG) run_until(end_of(stream));
    return CUDA_SUCCESS;
}

static CUresult create_stream(CUstream *created)
{
    CUstream stream = calloc(1, sizeof *stream);
    if (!stream) return CUDA_ERROR_OUT_OF_MEMORY;
    stream->id = ++streams_made;
    stream->next = streams;
    *created = streams = stream;
    return CUDA_SUCCESS;
}

static CUresult destroy_stream(CUstream stream)
{
    run_until(end_of(stream));
    CUstream *link = &streams;
    while (*link != stream) link = &(*link)->next;
    *link = stream->next;
    free(stream);
    return CUDA_SUCCESS;
}

void standin_drop_streams(void)
{
    standin_fault(CUDA_ERROR_CONTEXT_IS_DESTROYED);
    while (streams) destroy_stream(streams);
}

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags)
{
    return IN_CONTEXT(Flags > CU_STREAM_NON_BLOCKING ? CUDA_ERROR_INVALID_VALUE
                                                     : create_stream(phStream));
}

CUresult cuStreamDestroy(CUstream hStream)
{
    return ON_STREAM(hStream, destroy_stream(hStream));
}

CUresult cuStreamSynchronize(CUstream hStream)
{
    return ON_STREAM(hStream, run_until(end_of(hStream)));
}

/* The newest stream goes first, as it is the likeliest to lack a wait for an older one. */
static CUresult run_all(void)
{
    for (CUstream each = streams; each; each = each->next) run_until(end_of(each));
    return standin_fault_so_far();
}

CUresult cuCtxSynchronize(void)
{
    return IN_CONTEXT(run_all());
}

static CUresult run_wait(standin_work *work)
{
    return run_until(((stream_wait *)work)->until);
}

static CUresult enqueue_wait(CUstream stream, CUevent event)
{
    stream_wait *job = malloc(sizeof *job);
    if (!job) return CUDA_ERROR_OUT_OF_MEMORY;
    *job = (stream_wait){{.run = run_wait}, event->recorded};
    return standin_enqueue(stream, &job->work);
}

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned Flags)
{
    return IN_CONTEXT(Flags ? CUDA_ERROR_INVALID_VALUE : enqueue_wait(hStream, hEvent));
}

CUresult cuEventCreate(CUevent *phEvent, unsigned Flags)
{
    (void)Flags;
    return IN_CONTEXT((*phEvent = calloc(1, sizeof **phEvent)) ? CUDA_SUCCESS
                                                               : CUDA_ERROR_OUT_OF_MEMORY);
}

CUresult cuEventDestroy(CUevent hEvent)
{
    return IN_CONTEXT((free(hEvent), CUDA_SUCCESS));
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream)
{
    return ON_STREAM(hStream,
                     (*hEvent = (struct CUevent_st){.recorded = end_of(hStream)}, CUDA_SUCCESS));
}

CUresult cuEventSynchronize(CUevent hEvent)
{
    return IN_CONTEXT(run_until(hEvent->recorded));
}

/* The first poll finds pending work unfinished, and the second lets it run. */
static CUresult poll_event(CUevent event)
{
    if (event->was_polled || !stream_before(event->recorded)) return run_until(event->recorded);
    event->was_polled = true;
    return CUDA_ERROR_NOT_READY;
}

CUresult cuEventQuery(CUevent hEvent)
{
    return IN_CONTEXT(poll_event(hEvent));
}

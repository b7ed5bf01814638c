/* The stand-in's streams and events. Work runs as late as CUDA allows: when the host waits. */
#include "standin.h"

#include <stdint.h>
#include <stdlib.h>

#define MAX_BACKLOG 1024

struct CUstream_st {
    CUstream next;
    uint64_t id, queued, done;
    standin_work *first, *last;
    CUcontext context;
    bool is_legacy, is_blocking;
};

/* The moment when a stream has done so much work. It has passed if that stream is gone. */
typedef struct point {
    uint64_t stream, count;
} point;

struct CUevent_st {
    point recorded;
    bool was_polled;
    bool is_captured;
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

static CUresult create_stream(unsigned flags, CUstream *created)
{
    CUstream stream = calloc(1, sizeof *stream);
    if (!stream) return CUDA_ERROR_OUT_OF_MEMORY;
    stream->id = ++streams_made;
    stream->context = standin_current();
    stream->is_blocking = flags != CU_STREAM_NON_BLOCKING;
    stream->next = streams;
    *created = streams = stream;
    return CUDA_SUCCESS;
}

bool standin_find_stream(CUstream *stream)
{
    bool is_default =
        !*stream || *stream == CU_STREAM_LEGACY; /* NOLINT(performance-no-int-to-ptr) */
    for (CUstream each = streams; each; each = each->next)
        if (is_default ? each->is_legacy && each->context == standin_current() : each == *stream) {
            *stream = each;
            return true;
        }
    if (!is_default)
        standin_refuse(CUDA_ERROR_INVALID_HANDLE, "%p is not a stream", (void *)*stream);
    if (!is_default || create_stream(CU_STREAM_NON_BLOCKING, stream) != CUDA_SUCCESS) return false;
    (*stream)->is_legacy = true;
    return true;
}

CUcontext standin_context_of(CUstream stream)
{
    return stream->context;
}

bool standin_is_legacy(CUstream stream)
{
    return stream->is_legacy;
}

/* Only the rules of capture heed this: no test counts on the order that it gives. */
bool standin_waits_implicitly(CUstream stream, CUstream other)
{
    return stream->is_legacy && other->is_blocking && stream->context == other->context;
}

CUresult standin_enqueue(CUstream stream, standin_work *work)
{
    work->next = NULL;
    CUresult result = standin_find_stream(&stream) ? standin_capture_work(stream, work)
                                                   : CUDA_ERROR_INVALID_HANDLE;
    if (result != CUDA_SUCCESS) {
        free(work);
        return result;
    }
    if (work->is_captured) return CUDA_SUCCESS;
    *(stream->first ? &stream->last->next : &stream->first) = work;
    stream->last = work;
    stream->queued++;
    if (stream->queued - stream->done > MAX_BACKLOG) run_until(end_of(stream));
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
                                                     : create_stream(Flags, phStream));
}

CUresult cuStreamDestroy(CUstream hStream)
{
    return ON_STREAM(hStream, destroy_stream(hStream));
}

CUresult cuStreamGetCtx(CUstream hStream, CUcontext *pctx)
{
    return ON_STREAM(hStream, (*pctx = hStream->context, CUDA_SUCCESS));
}

static CUresult finish_stream(CUstream stream)
{
    const char *call = "cuStreamSynchronize";
    CUresult result = standin_check_uncaptured(stream, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, call);
    if (result == CUDA_SUCCESS) result = standin_check_unsafe(call);
    return result == CUDA_SUCCESS ? run_until(end_of(stream)) : result;
}

CUresult cuStreamSynchronize(CUstream hStream)
{
    return ON_STREAM(hStream, finish_stream(hStream));
}

/* The newest stream goes first, as it is the likeliest to lack a wait for an older one. */
static CUresult run_all(void)
{
    CUresult result =
        standin_check_uncaptured(NULL, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "cuCtxSynchronize");
    if (result != CUDA_SUCCESS) return result;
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
    if (event->is_captured)
        return standin_refuse(CUDA_ERROR_NOT_SUPPORTED, "captures do not fork here");
    CUresult result =
        standin_check_uncaptured(stream, CUDA_ERROR_STREAM_CAPTURE_ISOLATION, "cuStreamWaitEvent");
    if (result != CUDA_SUCCESS) return result;
    stream_wait *job = malloc(sizeof *job);
    if (!job) return CUDA_ERROR_OUT_OF_MEMORY;
    *job = (stream_wait){{.run = run_wait}, event->recorded};
    return standin_enqueue(stream, &job->work);
}

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned Flags)
{
    return ON_STREAM(hStream, Flags ? CUDA_ERROR_INVALID_VALUE : enqueue_wait(hStream, hEvent));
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
                     (*hEvent = (struct CUevent_st){.recorded = end_of(hStream),
                                                    .is_captured = standin_is_capturing(hStream)},
                      CUDA_SUCCESS));
}

CUresult cuEventSynchronize(CUevent hEvent)
{
    return UNSAFE(hEvent->is_captured ? CUDA_ERROR_CAPTURED_EVENT : run_until(hEvent->recorded));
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
    return UNSAFE(hEvent->is_captured ? CUDA_ERROR_CAPTURED_EVENT : poll_event(hEvent));
}

/* The stand-in's stream capture and graphs. A graph is a list of work: forks are not emulated. */
#include "standin.h"

#include <pthread.h>
#include <stdlib.h>

struct CUgraph_st {
    int holders; /* its handle, each executable graph, and each queued launch */
    size_t count;
    standin_work *first, *last;
};

struct CUgraphExec_st {
    CUgraph graph;
};

typedef struct capture {
    struct capture *next;
    CUstream stream;
    CUcontext context;
    CUstreamCaptureMode mode;
    pthread_t thread;
    bool is_invalidated;
    CUgraph graph;
} capture;

typedef struct graph_launch {
    standin_work work;
    CUgraph graph;
} graph_launch;

static capture *captures;
static _Thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

static capture *capture_of(CUstream stream)
{
    capture *each = captures;
    while (each && each->stream != stream) each = each->next;
    return each;
}

static CUresult invalidate(capture *ruined, CUresult result, const char *call)
{
    ruined->is_invalidated = true;
    return standin_refuse(result, "%s invalidated a stream's capture", call);
}

/* ---- The rules ---- */

bool standin_is_capturing(CUstream stream)
{
    return capture_of(stream) != NULL;
}

static bool prohibits_unsafe_calls(const capture *each)
{
    if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return false;
    if (pthread_equal(each->thread, pthread_self()))
        return each->mode != CU_STREAM_CAPTURE_MODE_RELAXED;
    return each->mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
           thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
}

CUresult standin_check_unsafe(const char *call)
{
    CUresult result = CUDA_SUCCESS;
    for (capture *each = captures; each; each = each->next)
        if (prohibits_unsafe_calls(each))
            result = invalidate(each, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, call);
    return result;
}

CUresult standin_check_uncaptured(CUstream stream, CUresult refusal, const char *call)
{
    CUresult result = CUDA_SUCCESS;
    for (capture *each = captures; each; each = each->next)
        if (stream ? each->stream == stream : each->context == standin_current())
            result = invalidate(each, refusal, call);
    return result;
}

/* The capture that use of a legacy stream would have to wait for. */
static capture *capture_before(CUstream stream)
{
    capture *each = captures;
    while (each && !standin_waits_implicitly(stream, each->stream)) each = each->next;
    return each;
}

CUresult standin_capture_work(CUstream stream, standin_work *work)
{
    capture *implicit = capture_before(stream), *open = capture_of(stream);
    if (implicit)
        return invalidate(implicit, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "the legacy stream");
    if (!open) return CUDA_SUCCESS;
    if (open->is_invalidated) return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    CUgraph graph = open->graph;
    work->is_captured = true;
    *(graph->first ? &graph->last->next : &graph->first) = work;
    graph->last = work;
    graph->count++;
    return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    CUstreamCaptureMode earlier = thread_mode;
    if ((unsigned)*mode > CU_STREAM_CAPTURE_MODE_RELAXED) return CUDA_ERROR_INVALID_VALUE;
    thread_mode = *mode;
    *mode = earlier;
    return CUDA_SUCCESS;
}

/* ---- Capturing ---- */

static CUresult release_graph(CUgraph graph)
{
    if (--graph->holders > 0) return CUDA_SUCCESS;
    for (standin_work *work = graph->first, *next; work; work = next) {
        next = work->next;
        free(work);
    }
    free(graph);
    return CUDA_SUCCESS;
}

static CUresult begin_capture(CUstream stream, CUstreamCaptureMode mode)
{
    if (standin_is_legacy(stream))
        return standin_refuse(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                              "the legacy stream cannot be captured");
    if (capture_of(stream)) return CUDA_ERROR_ILLEGAL_STATE;
    capture *begun = malloc(sizeof *begun);
    CUgraph graph = calloc(1, sizeof *graph);
    if (!begun || !graph) {
        free(begun);
        free(graph);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    graph->holders = 1;
    *begun = (capture){captures, stream, standin_current(), mode, pthread_self(), .graph = graph};
    captures = begun;
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode)
{
    return ON_STREAM(hStream, begin_capture(hStream, mode));
}

static CUresult end_capture(CUstream stream, CUgraph *graph)
{
    capture **link = &captures;
    while (*link && (*link)->stream != stream) link = &(*link)->next;
    capture *ended = *link;
    *graph = NULL;
    if (!ended) return CUDA_ERROR_ILLEGAL_STATE;
    if (ended->mode != CU_STREAM_CAPTURE_MODE_RELAXED &&
        !pthread_equal(ended->thread, pthread_self()))
        return CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
    *link = ended->next;
    if (ended->is_invalidated)
        release_graph(ended->graph);
    else
        *graph = ended->graph;
    free(ended);
    return *graph ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph)
{
    return ON_STREAM(hStream, end_capture(hStream, phGraph));
}

static CUresult report_capture(CUstream stream, CUstreamCaptureStatus *status)
{
    const capture *open = capture_of(stream);
    if (capture_before(stream)) return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    *status = !open                  ? CU_STREAM_CAPTURE_STATUS_NONE
              : open->is_invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                     : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream hStream, CUstreamCaptureStatus *captureStatus)
{
    return ON_STREAM(hStream, report_capture(hStream, captureStatus));
}

/* ---- Graphs ---- */

/* Only the count is given. */
CUresult cuGraphGetNodes(CUgraph hGraph, CUgraphNode *nodes, size_t *numNodes)
{
    *numNodes = hGraph->count;
    return nodes ? CUDA_ERROR_NOT_SUPPORTED : CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph hGraph)
{
    return IN_CONTEXT(release_graph(hGraph));
}

static CUresult instantiate(CUgraph graph, CUgraphExec *made)
{
    *made = malloc(sizeof **made);
    if (!*made) return CUDA_ERROR_OUT_OF_MEMORY;
    (*made)->graph = graph;
    graph->holders++;
    return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *phGraphExec, CUgraph hGraph,
                                     unsigned long long flags)
{
    return IN_CONTEXT(flags ? CUDA_ERROR_NOT_SUPPORTED : instantiate(hGraph, phGraphExec));
}

CUresult cuGraphExecDestroy(CUgraphExec hGraphExec)
{
    CUgraph graph = hGraphExec->graph;
    free(hGraphExec);
    return IN_CONTEXT(release_graph(graph));
}

static CUresult run_graph(standin_work *work)
{
    CUgraph graph = ((graph_launch *)work)->graph;
    CUresult result = CUDA_SUCCESS;
    for (standin_work *node = graph->first; node && result == CUDA_SUCCESS; node = node->next)
        result = node->run(node);
    release_graph(graph);
    return result;
}

static CUresult enqueue_graph(CUgraph graph, CUstream stream)
{
    if (capture_of(stream))
        return standin_refuse(CUDA_ERROR_NOT_SUPPORTED, "graphs do not nest here");
    graph_launch *job = malloc(sizeof *job);
    if (!job) return CUDA_ERROR_OUT_OF_MEMORY;
    *job = (graph_launch){{.run = run_graph}, graph};
    graph->holders++;
    CUresult result = standin_enqueue(stream, &job->work);
    if (result != CUDA_SUCCESS) graph->holders--;
    return result;
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream)
{
    return ON_STREAM(hStream, enqueue_graph(hGraphExec->graph, hStream));
}

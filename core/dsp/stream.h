/* The machine that every stream runs on. It gathers input on a tape, runs a plan for each whole
 * step that the tape holds, and hands the results out. A kind of stream supplies the plan and the
 * numbers below. Steps start at fixed places in the signal, so cutting it changes nothing. */
#ifndef EPICYCLE_CORE_DSP_STREAM_H
#define EPICYCLE_CORE_DSP_STREAM_H

#include "dsp/dsp.h"

/* The slots of a stream's plans, besides EPI_SLOT_IN and EPI_SLOT_OUT. */
enum { SLOT_HISTORY = 2, SLOT_WEIGHTS = 3, SLOT_STEP_COUNT = 4 };

/* The intake converts whole rows of so many samples, and so may write past the tape's end. */
#define INTAKE_ROW 256

/* A window that slides along a buffer. Counts are of elements. */
typedef struct tape {
    epi_buffer *buffer;
    epi_type type;
    int64_t capacity;
    int64_t start, end;
} tape;

struct epi_stream {
    epi_stream_info info;

    /* ---- Set by the kind, before stream_open() ---- */
    int64_t lead; /* zeros that stand before the signal */
    int64_t span; /* elements of input that one step reads */
    int64_t skip; /* elements dropped from the start of the output */
    double zero;  /* the stored value of a zero sample */
    bool pads;    /* zeros may follow the signal */
    /* All the output for a signal that ends here. It never shrinks as the signal grows. */
    int64_t (*length)(const epi_stream *stream, int64_t in_count);
    epi_status (*check_end)(const epi_stream *stream, int64_t in_count); /* may be NULL */
    /* Called before each run, which it may shorten. May be NULL. */
    epi_status (*before_run)(epi_stream *stream, epi_queue *queue, int64_t *steps);
    /* Results that later steps read again: a run reads history_kept elements, zero at first, and
     * writes history_step more for each step. */
    int64_t history_kept, history_step;
    tape history;
    int64_t taps, decimation; /* of a filter */
    int64_t segment;          /* of the others */

    /* ---- Set by the kind, after stream_open(). The stream frees them ---- */
    epi_plan *plan; /* a row of the batch is a step */
    /* Where there is one, steps give no output, and this makes it from the history at the end. */
    epi_plan *summary;
    epi_buffer *weights;
    double *window;
    void *host_weights;
    int64_t weighted_from, weighted_to; /* the overlapping frames that `weights` allows for */

    /* ---- The machine's own ---- */
    int64_t max_steps;
    bool works_on_host;
    tape input;
    tape pending; /* output that the caller has not taken */
    /* Where samples have an offset and zeros join them, `intake` converts them from `stored`. */
    epi_plan *intake;
    epi_buffer *stored;
    int64_t steps_run;
    int64_t to_skip;
    bool started, flushing;
};

static inline int64_t input_of_steps(const epi_stream *stream, int64_t steps)
{
    return stream->span + (steps - 1) * stream->info.in_step;
}

/* Makes the buffers, and starts the pipeline that the kind will fill and plan. `step_cost` is the
 * elements that one step works on. On failure too, the caller destroys stream and pipeline. */
epi_status stream_open(epi_stream *stream, epi_context *context, int64_t step_cost,
                       epi_pipeline **pipeline);

/* Loads samples from the input tape as `type`, less their offset. Sets array->type. */
epi_value stream_load(const epi_stream *stream, epi_pipeline *pipeline, epi_pipe_array *array,
                      epi_type type);

/* Checks the fields that describe samples as stored, and applies the default gain. */
epi_status check_samples(epi_type type, double zero, double *gain);

#endif

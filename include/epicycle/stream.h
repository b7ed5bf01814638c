/* Running a chain on a signal that arrives in blocks of any size.
 *
 *     epi_value x = epi_pipe_signal(p, EPI_PIPE_SIGNAL(.type = EPI_I16, .gain = 1 / 32768.0));
 *     x = epi_pipe_resample(p, epi_pipe_iir(p, x, highpass), 160, 147);
 *     epi_pipe_store(p, x, EPI_PIPE_ARRAY(.slot = 1));
 *     epi_status status = epi_pipeline_stream(p, &stream);
 *
 * A stream's output has the same bits however its input is cut. A stream holds the signal's
 * history, so one thread at a time may use it, and calls that change queue must be ordered by the
 * caller. The caller destroys it. */
#ifndef EPICYCLE_STREAM_H
#define EPICYCLE_STREAM_H

#include <epicycle/design.h>
#include <epicycle/pipeline.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct epi_stream epi_stream;

/* ---- Chains ---- */

/* A signal is a value that has a row for each instant. The pipeline's batch counts its channels.
 * All steps take signals: those of filter.h and shape.h work along time, and the others on the row
 * of each instant. Signals that meet in a step must have one rate. A signal is zero before its
 * start and after its end, and the result of several lasts as long as the longest. */
typedef struct epi_pipe_signal_desc {
    uint32_t size;
    /* Of the samples as stored: any, and by default f32. The value is complex if they are. */
    epi_type type;
    /* Of the value: EPI_F32 or EPI_F64. Default: f64 for types that f32 cannot hold, else f32. */
    epi_type precision;
    int32_t planar;    /* non-zero: each channel's samples lie together. Default: interleaved */
    double zero, gain; /* each part of a sample is (stored - zero) * gain. Default gain: 1 */
    int64_t n;         /* values in the row of an instant, such as a frame's bins. Default: 1 */
    int64_t shared;    /* non-zero: the input is one channel, which serves the whole batch */
    /* The most input samples by which FIR filters may hold their output back, to work in blocks.
     * Default: short filters have none, and long ones what is fastest. */
    int64_t latency;
} epi_pipe_signal_desc;
#define EPI_NO_LATENCY (-1)
#define EPI_PIPE_SIGNAL(...)                                                                       \
    (&(epi_pipe_signal_desc){.size = sizeof(epi_pipe_signal_desc), __VA_ARGS__})

/* The input of a stream. A pipeline has at most one. */
EPI_API epi_value epi_pipe_signal(epi_pipeline *pipeline, const epi_pipe_signal_desc *desc);

/* Makes a stream of a chain that has a signal, tables and numbers, and one store. Of the store's
 * array only the type counts: the output is interleaved or planar, as the input is. */
EPI_API epi_status epi_pipeline_stream(const epi_pipeline *pipeline, epi_stream **stream);

/* Replaces the contents of a table of the chain, such as a filter's taps, from the next output on.
 * `values` is laid out as when epi_pipe_table() gave `table`. The history is kept. On a prepared
 * stream this allocates nothing. */
EPI_API epi_status epi_stream_set_table(epi_stream *stream, epi_queue *queue, epi_value table,
                                        const void *values);

/* ---- Ready-made streams, and the same as steps ---- */

/* As scipy.signal.upfirdn(taps, x, down=decimation): what lfilter would give, and at the flush the
 * filter's tail. The output has the precision of the taps, and is complex if they or the samples
 * are. taps and tap_count have no default. */
typedef struct epi_fir_desc {
    uint32_t size;
    epi_type type;      /* of the samples as stored: any. Default: tap_type */
    epi_type tap_type;  /* f32 (the default), f64, cf32 or cf64 */
    int32_t decimation; /* keeps every so many outputs, from the first. Default: 1 */
    const void *taps;   /* in host memory */
    int64_t tap_count;
    /* The most outputs that may be made at a time, which bounds the latency. Default: short filters
     * have no latency, and long ones what is fastest. */
    int64_t block;
    double zero, gain; /* each part of a sample is (stored - zero) * gain. Default gain: 1 */
    int32_t channels;  /* default: 1 */
    int32_t planar;    /* as in epi_pipe_signal_desc */
} epi_fir_desc;
#define EPI_FIR(...) (&(epi_fir_desc){.size = sizeof(epi_fir_desc), __VA_ARGS__})

/* For epi_stream_set_table(): the taps of such a stream. */
#define EPI_FIR_TAPS 1

EPI_API epi_status epi_stream_create_fir(epi_context *context, const epi_fir_desc *desc,
                                         epi_stream **stream);

/* Each is the scipy.signal function of its name. Frames follow one another in memory, so SciPy's
 * array is their transpose. A frame has fft_length values for complex samples, and
 * fft_length/2 + 1 for real ones. */
typedef enum epi_spectral_kind {
    EPI_STFT = 0,        /* half a segment of zeros stands before and after the signal */
    EPI_ISTFT = 1,       /* from such frames to samples */
    EPI_SPECTROGRAM = 2, /* the power of each whole segment */
    EPI_WELCH = 3        /* the mean of those, as one frame, at the flush */
} epi_spectral_kind;

typedef enum epi_spectral_scaling {
    EPI_SPECTRAL_DEFAULT = 0,  /* spectrum for the STFT and its inverse, else density */
    EPI_SPECTRAL_SPECTRUM = 1, /* a complex tone of amplitude 1 reads 1 */
    EPI_SPECTRAL_DENSITY = 2   /* power is for each unit of frequency */
} epi_spectral_scaling;

/* What is taken from each segment before it is windowed. */
typedef enum epi_detrend {
    EPI_DETREND_NONE = 0,
    EPI_DETREND_CONSTANT = 1, /* its mean, as SciPy's welch and spectrogram do by default */
    EPI_DETREND_LINEAR = 2    /* the line that fits it best */
} epi_detrend;

/* segment has no default. */
typedef struct epi_spectral_desc {
    uint32_t size;
    epi_spectral_kind kind;
    /* Of the samples as stored: any. The default is f32. The arithmetic and the frames are in
     * double precision for f64 and cf64, else in single. EPI_ISTFT takes only floats of those two
     * precisions. */
    epi_type type;
    epi_spectral_scaling scaling;
    int64_t segment;
    int64_t hop;          /* segment less the overlap. Default: segment - segment/2 */
    int64_t fft_length;   /* to pad each segment to. Default: segment */
    const double *window; /* `segment` values in host memory. Default: periodic Hann */
    double rate;          /* samples in a unit of time. Default: 1 */
    double zero, gain;    /* as for a filter; not for EPI_ISTFT */
    int64_t detrend;      /* an epi_detrend; not for EPI_ISTFT */
    int32_t channels;     /* default: 1 */
    int32_t planar;       /* as in epi_pipe_signal_desc */
} epi_spectral_desc;
#define EPI_SPECTRAL(...) (&(epi_spectral_desc){.size = sizeof(epi_spectral_desc), __VA_ARGS__})

EPI_API epi_status epi_stream_create_spectral(epi_context *context, const epi_spectral_desc *desc,
                                              epi_stream **stream);

/* The same as a step, on a signal or along the last axis of an array. The description's type,
 * channels and planar play no part, and its zero and gain belong in epi_pipe_signal(). An array
 * gains an axis that counts the frames, which has one for EPI_WELCH. EPI_ISTFT takes only a signal.
 */
EPI_API epi_value epi_pipe_spectral(epi_pipeline *pipeline, epi_value a,
                                    const epi_spectral_desc *desc);

/* As scipy.signal.csd: the mean over segments of conj(A) * B. The kind plays no part either. */
EPI_API epi_value epi_pipe_csd(epi_pipeline *pipeline, epi_value a, epi_value b,
                               const epi_spectral_desc *desc);

/* As librosa.feature.melspectrogram of real samples, with frames first and bands last. */
typedef struct epi_mel_desc {
    uint32_t size;
    int32_t uncentred;           /* if 0, half a frame of zeros stands at each end of the signal */
    const epi_mel_design *bands; /* which also gives the frames' length */
    int64_t hop;                 /* default: a quarter of the length */
    const double *window;        /* a frame's length of values. Default: periodic Hann */
    double power;                /* of the magnitudes. Default: 2 */
} epi_mel_desc;
#define EPI_MEL(...) (&(epi_mel_desc){.size = sizeof(epi_mel_desc), __VA_ARGS__})
EPI_API epi_value epi_pipe_mel(epi_pipeline *pipeline, epi_value a, const epi_mel_desc *desc);

/* ---- Running ---- */

EPI_API void epi_stream_destroy(epi_stream *stream);

/* Counts here and below are of elements: samples, or the values of frames. They include all the
 * channels of an interleaved stream, and one channel of a planar one. */
typedef struct epi_stream_info {
    uint32_t size;
    epi_type in_type, out_type;
    uint32_t ended;  /* non-zero once a flush has given the last of the output */
    int64_t in_step; /* each in_step elements of input give out_step of output: a hop and a frame */
    int64_t out_step; /* EPI_WELCH gives one frame in all */
    /* The most input that must follow an element before the first output that it affects. */
    int64_t latency;
    int64_t consumed, produced; /* since the signal's start */
    int32_t in_channels, out_channels;
} epi_stream_info;
#define EPI_STREAM_INFO() ((epi_stream_info){.size = sizeof(epi_stream_info)})

/* Set info->size first. */
EPI_API epi_status epi_stream_describe(const epi_stream *stream, epi_stream_info *info);

/* All the output, the flush's included, of a signal of `in_count` elements. A signal that is too
 * short for one segment of a spectrogram or of Welch's density is an error, as is one that ends
 * inside a frame; epi_stream_flush() refuses the same. */
EPI_API epi_status epi_stream_length(const epi_stream *stream, int64_t in_count,
                                     int64_t *out_count);

/* Compiles the stream's kernels and reserves its scratch on `queue`. After it, calls on that queue
 * allocate and compile nothing. */
EPI_API epi_status epi_stream_prepare(epi_stream *stream, epi_queue *queue);

/* Takes input and gives the output that is ready. The views have the stream's types, and are in
 * buffers or at plain pointers. An interleaved view is packed, and has any shape. A planar one has
 * a row for each channel, and the rows may be any distance apart. NULL or a length of 0 is an empty
 * view. The two do not overlap, except that they may be the same memory if the output has as many
 * bytes as the input for each instant.
 *
 * All of `in` is consumed unless `out` fills: then call again with the rest, until there is
 * room left over.
 *
 * The counts are set at once. Buffers are read and written in the queue's turn; a plain pointer is
 * done with when the call returns. After a failure of the device, reset the stream. */
EPI_API epi_status epi_stream_process(epi_stream *stream, epi_queue *queue, const epi_view *in,
                                      const epi_view *out, int64_t *consumed, int64_t *produced);

/* Ends the signal, and gives the output that remains. If `out` fills, call again. The stream then
 * takes no input until it is reset. */
EPI_API epi_status epi_stream_flush(epi_stream *stream, epi_queue *queue, const epi_view *out,
                                    int64_t *produced);

/* Forgets the signal, so that another can start. */
EPI_API epi_status epi_stream_reset(epi_stream *stream);

/* Copies the stream's state to host memory, and back into a stream that was made in the same way,
 * in any process. That stream then goes on as this one would. The state is not a file format: only
 * the same release on the same kind of device takes it. Its size changes as the stream runs. */
EPI_API epi_status epi_stream_state_size(const epi_stream *stream, int64_t *bytes);
EPI_API epi_status epi_stream_save(const epi_stream *stream, epi_queue *queue, void *state,
                                   int64_t bytes);
EPI_API epi_status epi_stream_restore(epi_stream *stream, epi_queue *queue, const void *state,
                                      int64_t bytes);

#ifdef __cplusplus
}
#endif
#endif

/* Filters and spectra of one long signal that arrives in blocks of any size.
 *
 * A stream's output does not depend on how its input is cut. A stream holds the signal's history,
 * so one thread at a time may use it, and calls that change queue must be ordered by the caller.
 * The caller destroys it. Use one stream for each channel. */
#ifndef EPICYCLE_STREAM_H
#define EPICYCLE_STREAM_H

#include <epicycle/buffer.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct epi_stream epi_stream;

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
    /* Outputs made at a time, which sets the latency. A filter that is longer is partitioned.
     * Default: what is fastest. */
    int64_t block;
    double zero, gain; /* each part of a sample is (stored - zero) * gain. Default gain: 1 */
} epi_fir_desc;
#define EPI_FIR(...) (&(epi_fir_desc){.size = sizeof(epi_fir_desc), __VA_ARGS__})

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
     * double precision for f64 and cf64, else in single. EPI_ISTFT takes only those four. */
    epi_type type;
    epi_spectral_scaling scaling;
    int64_t segment;
    int64_t hop;          /* segment less the overlap. Default: segment - segment/2 */
    int64_t fft_length;   /* to pad each segment to. Default: segment */
    const double *window; /* `segment` values in host memory. Default: periodic Hann */
    double rate;          /* samples in a unit of time. Default: 1 */
    double zero, gain;    /* as for a filter; not for EPI_ISTFT */
    int64_t detrend;      /* an epi_detrend; not for EPI_ISTFT */
} epi_spectral_desc;
#define EPI_SPECTRAL(...) (&(epi_spectral_desc){.size = sizeof(epi_spectral_desc), __VA_ARGS__})

EPI_API epi_status epi_stream_create_spectral(epi_context *context, const epi_spectral_desc *desc,
                                              epi_stream **stream);

EPI_API void epi_stream_destroy(epi_stream *stream);

/* Counts here and below are of elements: samples, or the values of frames. */
typedef struct epi_stream_info {
    uint32_t size;
    epi_type in_type, out_type;
    uint32_t ended;  /* non-zero once a flush has given the last of the output */
    int64_t in_step; /* each in_step elements of input give out_step of output: a hop and a frame */
    int64_t out_step; /* EPI_WELCH gives one frame in all */
    /* The most input that must follow an element before the first output that it affects. */
    int64_t latency;
    int64_t consumed, produced; /* since the signal's start */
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

/* Takes input and gives the output that is ready. The views are packed, of rank 1 and the stream's
 * types, in buffers or at plain pointers, and do not overlap. NULL or a length of 0 is an empty
 * one. All of `in` is consumed unless `out` fills: then call again with the rest, until there is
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

#ifdef __cplusplus
}
#endif
#endif

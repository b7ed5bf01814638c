/* Filter design: FIR and IIR filters as scipy.signal designs them, a resampling filter, and mel
 * filter banks.
 *
 * These functions need no context. They compute in double precision and write to host memory that
 * the caller provides. Frequencies are in cycles per sample, so the Nyquist frequency is 0.5:
 * divide a frequency in hertz by the sample rate. That is SciPy's `fs=1`.
 */
#ifndef EPICYCLE_DESIGN_H
#define EPICYCLE_DESIGN_H

#include <epicycle/types.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum epi_band {
    EPI_LOWPASS = 0,  /* one edge */
    EPI_HIGHPASS = 1, /* one edge */
    EPI_BANDPASS = 2, /* two edges */
    EPI_BANDSTOP = 3  /* two edges */
} epi_band;

/* A linear-phase FIR filter, by the window method. It delays by (length - 1) / 2 samples. */
typedef struct epi_fir_design {
    uint32_t size;
    epi_band band;
    int64_t length;      /* must be odd if the filter passes the Nyquist frequency */
    const double *edges; /* where the gain is one half: increasing, and between 0 and 0.5 */
    /* By default, the number that `band` names. EPI_BANDPASS and EPI_BANDSTOP also take more than
     * two. Pass bands and stop bands then alternate, and EPI_BANDSTOP starts with a pass band. */
    int32_t edge_count;
    int32_t unscaled; /* if 0, the gain is exactly 1 at the centre of the first pass band */
    /* The window is Hamming's, unless one of these two is set. */
    double attenuation;   /* in dB: use the Kaiser window that epi_kaiser_beta() gives for it */
    const double *window; /* `length` values, which may be in the array that receives the taps */
} epi_fir_design;
#define EPI_FIR_DESIGN(...) (&(const epi_fir_design){.size = sizeof(epi_fir_design), __VA_ARGS__})

/* Writes `length` taps, as scipy.signal.firwin. */
EPI_API epi_status epi_design_fir(const epi_fir_design *design, double *taps);

/* Kaiser's estimate of the length that gives `attenuation` dB, which is at least 8, with transition
 * bands of `width` centred on the edges. It equals that of scipy.signal.kaiserord. The filter can
 * fall a few dB short of the estimate, and the length can be even. */
EPI_API epi_status epi_kaiser_length(double attenuation, double width, int64_t *length);

/* The beta of the Kaiser window that gives `attenuation` dB, as scipy.signal.kaiser_beta. */
EPI_API double epi_kaiser_beta(double attenuation);

/* The default filter for resampling by up/down, which runs at `up` times the input's rate. It is
 * flat within 0.0001 dB to 0.9 of the lower Nyquist frequency, and at least 100 dB down from that
 * Nyquist frequency upward. Its gain is `up`, so that the signal keeps its level.
 *
 * The length is odd and about 132 times the greater of `up` and `down`, so reduce the ratio to its
 * lowest terms first. The filter for 1/1 is a single tap. */
EPI_API epi_status epi_resampler_length(int64_t up, int64_t down, int64_t *length);
EPI_API epi_status epi_design_resampler(int64_t up, int64_t down, double *taps);

typedef enum epi_iir_family {
    EPI_BUTTERWORTH = 0, /* the gain at an edge is -3 dB */
    EPI_CHEBYSHEV1 = 1   /* the gain at an edge is -ripple dB */
} epi_iir_family;

#define EPI_MAX_IIR_ORDER 128

/* An IIR filter, as scipy.signal.butter or cheby1. It has P poles, where P is `order` for a filter
 * with one edge, and twice `order` for a filter with two. */
typedef struct epi_iir_design {
    uint32_t size;
    epi_iir_family family;
    epi_band band;
    int32_t order;   /* from 1 to EPI_MAX_IIR_ORDER */
    double edges[2]; /* increasing, and between 0 and 0.5 */
    double ripple;   /* for EPI_CHEBYSHEV1: the pass band's ripple in dB, above 0 */
    int64_t analog;  /* if not 0, design a filter in s, with edges in radians per second */
} epi_iir_design;
#define EPI_IIR_DESIGN(...) (&(const epi_iir_design){.size = sizeof(epi_iir_design), __VA_ARGS__})

/* Writes (P + 1) / 2 second-order sections, each as b0 b1 b2 a0 a1 a2. They are paired and ordered
 * as SciPy's output="sos": the first has the whole gain, and the last the sharpest resonance. */
EPI_API epi_status epi_design_sos(const epi_iir_design *design, double *sections);

/* Writes the P + 1 coefficients of the numerator, and as many of the denominator, as output="ba".
 * An analog numerator of lower degree starts with zeros. This form loses accuracy quickly as the
 * order rises, so prefer sections. */
EPI_API epi_status epi_design_ba(const epi_iir_design *design, double *b, double *a);

/* Writes P poles and `zero_count` zeros as pairs of real and imaginary parts, as output="zpk".
 * `zero_count` is P for a digital filter, and at most P for an analog one. */
EPI_API epi_status epi_design_zpk(const epi_iir_design *design, double *zeros, int32_t *zero_count,
                                  double *poles, double *gain);

/* The state that a filter reaches when its input has always been 1. Multiply it by a signal's first
 * sample to start without a transient. All arrays have `type`, which is EPI_F64 or EPI_CF64. A
 * filter with a pole at z = 1 has no such state, and is refused.
 *
 * epi_sosfilt_zi() writes 2 values for each section. epi_lfilter_zi() writes one value fewer than
 * the greater of `b_count` and `a_count`. Both equal SciPy's functions of those names. */
EPI_API epi_status epi_sosfilt_zi(epi_type type, const void *sections, int64_t section_count,
                                  void *state);
EPI_API epi_status epi_lfilter_zi(epi_type type, const void *b, int64_t b_count, const void *a,
                                  int64_t a_count, void *state);

typedef enum epi_mel_scale {
    EPI_MEL_SLANEY = 0, /* linear below 1 kHz, and logarithmic above */
    EPI_MEL_HTK = 1     /* 2595 log10(1 + f / 700) */
} epi_mel_scale;

/* Triangular filters, evenly spaced on a mel scale. Here frequencies are in hertz. */
typedef struct epi_mel_design {
    uint32_t size;
    epi_mel_scale scale;
    double rate;        /* the sample rate */
    int64_t fft_length; /* of the real transform whose bins the filters weigh */
    int32_t bands;
    int32_t unscaled; /* if 0, each triangle has an area of 1 (Slaney's norm); else a peak of 1 */
    double low, high; /* where the first band starts and the last ends; by default 0 and rate / 2 */
} epi_mel_design;
#define EPI_MEL_DESIGN(...) (&(const epi_mel_design){.size = sizeof(epi_mel_design), __VA_ARGS__})

/* Writes `bands` rows of fft_length / 2 + 1 weights, as librosa.filters.mel. As there, a band that
 * is too narrow to contain a bin is a row of zeros. */
EPI_API epi_status epi_design_mel(const epi_mel_design *design, double *weights);

/* The least length from `n` upward that transforms quickly, as scipy.fft.next_fast_len: it has no
 * prime factor above 11, or above 5 if `is_real` is not 0. Returns 0, and sets epi_last_error(), if
 * `n` is not from 1 to 2^60. */
EPI_API int64_t epi_next_fast_len(int64_t n, int is_real);

#ifdef __cplusplus
}
#endif
#endif

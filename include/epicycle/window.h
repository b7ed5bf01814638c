/* Window functions, as scipy.signal.windows defines them. */
#ifndef EPICYCLE_WINDOW_H
#define EPICYCLE_WINDOW_H

#include <epicycle/types.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum epi_window_kind {
    EPI_WINDOW_HANN = 0,
    EPI_WINDOW_HAMMING = 1,
    EPI_WINDOW_BLACKMAN = 2,
    EPI_WINDOW_BLACKMAN_HARRIS = 3,
    EPI_WINDOW_FLAT_TOP = 4,
    EPI_WINDOW_KAISER = 5, /* the parameter is beta, from 0 to 700 */
    EPI_WINDOW_TUKEY = 6,  /* the parameter is alpha, the tapered share, from 0 to 1 */
    EPI_WINDOW_BOXCAR = 7
} epi_window_kind;

typedef enum epi_window_form {
    EPI_PERIODIC = 0, /* for spectra, as scipy.signal.get_window */
    EPI_SYMMETRIC = 1 /* for filter design */
} epi_window_form;

/* Writes n values of `type`, which is EPI_F32 or EPI_F64, to host memory. Kinds with no parameter
 * ignore it. Thread-safe. */
EPI_API epi_status epi_window(epi_window_kind kind, double parameter, epi_window_form form,
                              epi_type type, int64_t n, void *values);

#ifdef __cplusplus
}
#endif
#endif

/* How a subroutine of FFTW's legacy Fortran interface is named. */
#ifndef EPICYCLE_FFTW_FORTRAN_H
#define EPICYCLE_FFTW_FORTRAN_H

#include "precision.h"

#ifdef SINGLE_PRECISION
#define FORTRAN_NAME(name, suffix) sfftw_##name##suffix
#define FORTRAN_PREFIX "sfftw_"
#else
#define FORTRAN_NAME(name, suffix) dfftw_##name##suffix
#define FORTRAN_PREFIX "dfftw_"
#endif

/* Starts a definition. gfortran adds one underscore to a name, and g77 or -fsecond-underscore two,
 * so each subroutine is exported under both. */
#define SUBROUTINE(name, ...)                                                                      \
    EPI_API void FORTRAN_NAME(name, _)(__VA_ARGS__);                                               \
    EPI_API void FORTRAN_NAME(name, __)(__VA_ARGS__)                                               \
        __attribute__((alias(FORTRAN_PREFIX #name "_")));                                          \
    void FORTRAN_NAME(name, _)(__VA_ARGS__)

#endif

/* A forward DFT in long double, for the filters of Rader's and Bluestein's algorithms. */
#ifndef EPICYCLE_COMMON_EXACT_DFT_H
#define EPICYCLE_COMMON_EXACT_DFT_H

#include "common/numbers.h"

/* In place. It takes time in proportion to n times the sum of n's prime factors. */
epi_status exact_dft(root *values, int64_t n);

#endif

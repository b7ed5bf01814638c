/* Keeps the filters' kernels to one order of rounding. */
#ifndef EPICYCLE_CPU_FILTERS_ROUNDED_H
#define EPICYCLE_CPU_FILTERS_ROUNDED_H

/* Stops the compiler from fusing a product with a later sum. Of two products it may choose one in
 * one copy of a loop, and the other in the next. */
#if defined(__x86_64__)
#define KEEP_ROUNDED(value) __asm__("" : "+v"(value))
#elif defined(__aarch64__)
#define KEEP_ROUNDED(value) __asm__("" : "+w"(value))
#else
#define KEEP_ROUNDED(value) __asm__("" : "+m"(value))
#endif

#endif

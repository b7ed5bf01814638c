/* For sources that are compiled once for each instruction set, or for each set and precision. The
 * build defines ISA, VECTOR_BYTES and, in the second case, PRECISION. */
#ifndef EPICYCLE_CPU_VARIANT_H
#define EPICYCLE_CPU_VARIANT_H

#define JOIN_EXPANDED(a, b) a##b
#define JOIN(a, b) JOIN_EXPANDED(a, b)

/* Without constant folding, forced inlining only multiplies the time to compile. */
#ifdef __NO_INLINE__
#define INLINE static inline
#else
#define INLINE static inline __attribute__((always_inline))
#endif

/* name_avx2 */
#define ISA_VARIANT(name) JOIN(name##_, ISA)

#ifdef PRECISION
/* name_f32_avx2 */
#define VARIANT(name) JOIN(JOIN(name##_f, PRECISION), JOIN(_, ISA))

#if PRECISION == 32
typedef float real;
#else
typedef double real;
#endif
#define LANES (VECTOR_BYTES * 8 / PRECISION)
#endif

#endif

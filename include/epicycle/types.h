/* Element types, and the handles that the other headers share. */
#ifndef EPICYCLE_TYPES_H
#define EPICYCLE_TYPES_H

#include <epicycle/status.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define EPI_MAX_RANK 8   /* dimensions of an array, not counting a plan's batch */
#define EPI_MAX_SLOTS 16 /* arrays and constants that one run can bind */

typedef struct epi_context epi_context;
typedef struct epi_buffer epi_buffer;
typedef struct epi_queue epi_queue;
typedef struct epi_event epi_event;
typedef struct epi_plan epi_plan;

/* A complex element is a pair of scalars, with the real part first. Its enum value is that of its
 * scalar type plus EPI_COMPLEX_BIT. */
#define EPI_COMPLEX_BIT 16
typedef enum epi_type {
    EPI_TYPE_DEFAULT = 0,
    EPI_U8 = 1,
    EPI_I8 = 2,
    EPI_U16 = 3,
    EPI_I16 = 4,
    EPI_U32 = 5,
    EPI_I32 = 6,
    EPI_I64 = 7,
    EPI_F16 = 8,  /* IEEE 754 binary16 */
    EPI_BF16 = 9, /* the upper half of an EPI_F32 */
    EPI_F32 = 10,
    EPI_F64 = 11,
    EPI_CU8 = 17,
    EPI_CI8 = 18,
    EPI_CI16 = 20,
    EPI_CI32 = 22,
    EPI_CI64 = 23,
    EPI_CF16 = 24,
    EPI_CBF16 = 25,
    EPI_CF32 = 26,
    EPI_CF64 = 27
} epi_type;

/* The library also exports the next five functions, for foreign-function interfaces. */
#ifndef EPI_INLINE
#define EPI_INLINE static inline
#endif

EPI_INLINE int epi_type_is_complex(epi_type type)
{
    return ((int)type & EPI_COMPLEX_BIT) != 0;
}

EPI_INLINE epi_type epi_type_scalar(epi_type type)
{
    return (epi_type)((int)type & ~EPI_COMPLEX_BIT);
}

EPI_INLINE epi_type epi_type_complex(epi_type type)
{
    return (epi_type)((int)type | EPI_COMPLEX_BIT);
}

EPI_INLINE int epi_type_is_float(epi_type type)
{
    return epi_type_scalar(type) >= EPI_F16 && epi_type_scalar(type) <= EPI_F64;
}

/* Bytes in one element; 0 for a value that is not a type. */
EPI_INLINE int epi_type_size(epi_type type)
{
    static const unsigned char sizes[] = {0, 1, 1, 2, 2, 4, 4, 8, 2, 2,  4, 8, 0, 0,
                                          0, 0, 0, 2, 2, 0, 4, 0, 8, 16, 4, 4, 8, 16};
#ifdef __clang_analyzer__ /* which would otherwise report each division by a size */
    if ((unsigned)type >= sizeof sizes || !sizes[type]) __builtin_unreachable();
#endif
    return (unsigned)type < sizeof sizes ? sizes[type] : 0;
}

/* "u8", "cf32" and so on; "unknown" for a value that is not a type. The string is static. */
EPI_API const char *epi_type_name(epi_type type);

#ifdef __cplusplus
}
#endif
#endif

/* A context's hash table of its driver's kernels for packed vectors. calls/vectors.c fills it. */
#ifndef EPICYCLE_CORE_DEVICE_VECTOR_TABLE_H
#define EPICYCLE_CORE_DEVICE_VECTOR_TABLE_H

#include <epicycle/driver.h>
#include <stdbool.h>

#define VECTOR_TABLE_BITS 8
#define VECTOR_TABLE_PROBES 8
#define VECTOR_TABLE_ENTRIES ((1 << VECTOR_TABLE_BITS) + VECTOR_TABLE_PROBES)

typedef struct vector_entry {
    _Atomic uint64_t key; /* 0 while the entry is free */
    /* For each input, and then the output: the bytes of an element, and the low bits that its
     * address may not have. */
    uint8_t size[EPI_MAX_OPERANDS + 1], misaligned[EPI_MAX_OPERANDS + 1];
    uint8_t type[EPI_MAX_OPERANDS];
    bool reduces;
    epi_vector_kernel kernel; /* its `most` is 0 where the driver has none */
} vector_entry;

#endif

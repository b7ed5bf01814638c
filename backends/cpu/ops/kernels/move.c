/* Copies of elements between strided arrays. Compiled for each instruction set. */
#include "cpu/ops/kernels/move.h"

#define PRECISION 32 /* for the shuffles, which move any bits */
#include "cpu/ops/kernels/lanes.h"

#include <string.h>
#if defined(INTRINSIC)
#define STREAM_VECTOR INTRINSIC(stream)
#elif defined(__x86_64__)
#include <emmintrin.h>
#define STREAM_VECTOR _mm_stream_ps
#endif

INLINE void copy_loop(char *restrict to, int64_t to_stride, const char *restrict from,
                      int64_t from_stride, int64_t count, int size)
{
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * to_stride * size, from + i * from_stride * size, (size_t)size);
}

/* The strides that the compiler can vectorise, once it knows them: a fill, a reversal and a part
 * of complex values. */
INLINE void copy_sized(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                       int64_t count, int size)
{
    if (to_stride == 1 && from_stride == 0)
        copy_loop(to, 1, from, 0, count, size);
    else if (to_stride == 1 && from_stride == -1)
        copy_loop(to, 1, from, -1, count, size);
    else if (to_stride == 1 && from_stride == 2)
        copy_loop(to, 1, from, 2, count, size);
    else
        copy_loop(to, to_stride, from, from_stride, count, size);
}

static void copy(void *to, int64_t to_stride, const void *from, int64_t from_stride, int64_t count,
                 int size)
{
    if (to == from && to_stride == from_stride) return;
    if (to_stride == 1 && from_stride == 1) {
        memcpy(to, from, (size_t)(count * size));
        return;
    }
    switch (size) {
    case 1: copy_sized(to, to_stride, from, from_stride, count, 1); break;
    case 2: copy_sized(to, to_stride, from, from_stride, count, 2); break;
    case 4: copy_sized(to, to_stride, from, from_stride, count, 4); break;
    case 8: copy_sized(to, to_stride, from, from_stride, count, 8); break;
    default: copy_sized(to, to_stride, from, from_stride, count, 16); break;
    }
}

/* In squares of a vector a side. The last in each direction may overlap the one before. */
INLINE void transpose_squares(char *to, int64_t to_pitch, const char *from, int64_t from_pitch,
                              int64_t rows, int64_t columns, int size)
{
    const int side = VECTOR_BYTES / size;
    for (int64_t r = 0; r < rows; r += side) {
        r = min_i64(r, rows - side);
        for (int64_t c = 0; c < columns; c += side) {
            c = min_i64(c, columns - side);
            vec square[LANES];
            UNROLLED for (int i = 0; i < side; i++) square[i] =
                load(from + ((r + i) * from_pitch + c) * size);
            if (size == 4)
                transpose(square);
            else
                transpose_pairs(square);
            UNROLLED for (int i = 0; i < side; i++)
                store(to + ((c + i) * to_pitch + r) * size, square[i]);
        }
    }
}

static void transpose_any(void *to, int64_t to_pitch, const void *from, int64_t from_pitch,
                          int64_t rows, int64_t columns, int64_t size)
{
    const bool has_squares = min_i64(rows, columns) * size >= VECTOR_BYTES;
    if (size == 4 && has_squares) {
        transpose_squares(to, to_pitch, from, from_pitch, rows, columns, 4);
        return;
    }
    if (size == 8 && has_squares) {
        transpose_squares(to, to_pitch, from, from_pitch, rows, columns, 8);
        return;
    }
    /* An element is `parts` pieces of a size that copy() takes. Each copy is along the longer side.
     */
    const int piece = (int)min_i64(size & -size, 16);
    const int64_t parts = size / piece;
    for (int64_t at = 0; at < size; at += piece) {
        char *first_to = (char *)to + at;
        const char *first_from = (const char *)from + at;
        for (int64_t c = 0; rows >= columns && c < columns; c++)
            copy(first_to + c * to_pitch * size, parts, first_from + c * size, from_pitch * parts,
                 rows, piece);
        for (int64_t r = 0; rows < columns && r < rows; r++)
            copy(first_to + r * size, to_pitch * parts, first_from + r * from_pitch * size, parts,
                 columns, piece);
    }
}

static void stream(void *to, const void *from, int64_t bytes)
{
    int64_t done = 0;
#if defined(__x86_64__)
    done = min_i64(bytes, (int64_t)(-(uintptr_t)to % CACHE_LINE));
    if (done) memcpy(to, from, (size_t)done);
    for (; done + CACHE_LINE <= bytes; done += CACHE_LINE)
        UNROLLED for (int i = 0; i < CACHE_LINE; i += VECTOR_BYTES)
            STREAM_VECTOR((float *)((char *)to + done + i), load((const char *)from + done + i));
#endif
    if (done < bytes) memcpy((char *)to + done, (const char *)from + done, (size_t)(bytes - done));
}

static void fence(void)
{
#if defined(__x86_64__)
    _mm_sfence();
#endif
}

const move_kernels ISA_VARIANT(move_kernels) = {copy, transpose_any, stream, fence};

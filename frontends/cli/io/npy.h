/* The header of NumPy's .npy format, versions 1 to 3. It does no I/O and prints nothing. */
#ifndef EPICYCLE_CLI_IO_NPY_H
#define EPICYCLE_CLI_IO_NPY_H

#include <epicycle/types.h>
#include <stdbool.h>

/* No header of a numeric array comes near this, and NumPy itself refuses any past 10,000. */
#define NPY_MAX_HEADER_BYTES 16384

/* How one number is stored. */
typedef struct {
    char kind;        /* 'b'ool, 'i'nteger, 'u'nsigned or 'f'loating point */
    int scalar_bytes; /* of each part, if it is complex */
    bool is_complex;
    bool big_endian;
} npy_number;

static inline int npy_number_bytes(npy_number number)
{
    return number.scalar_bytes * (number.is_complex ? 2 : 1);
}

typedef struct {
    npy_number number;
    bool fortran_order;
    int rank;
    int64_t shape[EPI_MAX_RANK];
    int64_t data_offset; /* bytes from the start of the file */
    int64_t data_bytes;  /* data_offset + data_bytes does not overflow */
} npy_header;

/* Parses the first `length` bytes of a file: NPY_MAX_HEADER_BYTES of them, or all that it has.
 * Returns NULL, or a static text that completes a sentence whose subject is the file. */
const char *npy_parse_header(const unsigned char *bytes, size_t length, npy_header *header);

/* Writes a version 1 header from number, fortran_order, rank and shape. Returns its length. */
size_t npy_format_header(const npy_header *header, char bytes[NPY_MAX_HEADER_BYTES]);

/* How this machine stores `type`. */
npy_number npy_number_of(epi_type type);

/* The library's type for such numbers in either byte order, or EPI_TYPE_DEFAULT if it has none. */
epi_type npy_type_of(npy_number number);

#endif

/* Fuzzes the .npy header: one that is accepted is within its limits, and survives being written. */
#include "frontends/cli/io/npy.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    npy_header header, again;
    if (size > NPY_MAX_HEADER_BYTES) size = NPY_MAX_HEADER_BYTES;
    if (npy_parse_header(data, size, &header)) return 0;
    HOLDS(header.rank >= 0 && header.rank <= EPI_MAX_RANK, "the rank is %d", header.rank);
    HOLDS(header.data_offset > 0 && (size_t)header.data_offset <= size, "the data is elsewhere");
    HOLDS(header.data_bytes >= 0 && header.data_bytes <= INT64_MAX - header.data_offset,
          "the file's size overflows");
    npy_type_of(header.number);

    char bytes[NPY_MAX_HEADER_BYTES];
    size_t length = npy_format_header(&header, bytes);
    if (header.data_bytes > INT64_MAX - (int64_t)length) return 0;
    const char *problem = npy_parse_header((const unsigned char *)bytes, length, &again);
    /* An empty array's other lengths are bounded as if it were full. */
    if (problem && header.data_bytes == 0 && strstr(problem, "2^63")) return 0;
    HOLDS(!problem, "our own header %s", problem);
    const npy_number *a = &header.number, *b = &again.number;
    HOLDS(a->kind == b->kind && a->scalar_bytes == b->scalar_bytes &&
              a->is_complex == b->is_complex && a->big_endian == b->big_endian &&
              header.fortran_order == again.fortran_order && header.rank == again.rank &&
              header.data_bytes == again.data_bytes &&
              !memcmp(header.shape, again.shape, sizeof header.shape),
          "the header changed on being written");
    return 0;
}

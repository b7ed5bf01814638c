/* The header of NumPy's .npy format: a magic string, a version, a length and a Python literal. */
#include "cli/io/npy.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define MAGIC "\x93NUMPY"
#define HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)
enum { MAGIC_BYTES = 6, VERSION_BYTES = 2, DATA_ALIGNMENT = 64 };

static const char malformed[] = "has a damaged .npy header";
static const char truncated[] = "is truncated: it ends inside its .npy header";
static const char too_large[] = "has a header that claims more than 2^63 bytes of data";
static const char not_numbers[] =
    "holds text, dates, records or objects; save an array of numbers or bools";

static const char scalar_kinds[] = {
    [EPI_U8] = 'u',  [EPI_I8] = 'i',  [EPI_U16] = 'u', [EPI_I16] = 'i', [EPI_U32] = 'u',
    [EPI_I32] = 'i', [EPI_I64] = 'i', [EPI_F16] = 'f', [EPI_F32] = 'f', [EPI_F64] = 'f',
};

npy_number npy_number_of(epi_type type)
{
    const epi_type scalar = epi_type_scalar(type);
    return (npy_number){scalar_kinds[scalar], epi_type_size(scalar), epi_type_is_complex(type),
                        HOST_IS_BIG_ENDIAN};
}

epi_type npy_type_of(npy_number number)
{
    const char kind = number.kind == 'b' ? 'u' : number.kind;
    for (epi_type scalar = EPI_U8; scalar <= EPI_F64; scalar++) {
        if (scalar_kinds[scalar] != kind || epi_type_size(scalar) != number.scalar_bytes) continue;
        const epi_type type = number.is_complex ? epi_type_complex(scalar) : scalar;
        return epi_type_size(type) ? type : EPI_TYPE_DEFAULT;
    }
    return EPI_TYPE_DEFAULT;
}

/* The text that is still to be read. */
typedef struct {
    const char *at, *end;
} cursor;

static bool take(cursor *text, const char *token)
{
    while (text->at < text->end && *text->at && strchr(" \t\r\n", *text->at)) text->at++;
    const size_t length = strlen(token);
    if ((size_t)(text->end - text->at) < length || memcmp(text->at, token, length) != 0)
        return false;
    text->at += length;
    return true;
}

static bool take_string(cursor *text, cursor *contents)
{
    if (!take(text, "'") && !take(text, "\"")) return false;
    const char *quote = memchr(text->at, text->at[-1], text->end - text->at);
    if (!quote) return false;
    *contents = (cursor){text->at, quote};
    text->at = quote + 1;
    return true;
}

static bool equals(cursor text, const char *word)
{
    return take(&text, word) && text.at == text.end;
}

static const char *take_integer(cursor *text, int64_t *value)
{
    take(text, "");
    const char *first = text->at;
    for (*value = 0; text->at < text->end && *text->at >= '0' && *text->at <= '9'; text->at++)
        if (__builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, *text->at - '0', value))
            return too_large;
    return text->at == first ? malformed : NULL;
}

/* A type string such as '<c16'. */
static const char *parse_descr(cursor *text, npy_header *header)
{
    cursor descr;
    if (!take_string(text, &descr)) return take(text, "[") ? not_numbers : malformed;

    npy_number *number = &header->number;
    if (take(&descr, ">"))
        number->big_endian = true;
    else if (!take(&descr, "<") && (take(&descr, "|") || take(&descr, "=")))
        number->big_endian = HOST_IS_BIG_ENDIAN;

    if (descr.at == descr.end) return malformed;
    const char kind = *descr.at++;
    if (!kind || !strchr("biufc", kind)) return not_numbers;
    int64_t bytes;
    if (take_integer(&descr, &bytes) || descr.at != descr.end) return malformed;
    number->is_complex = kind == 'c';
    number->kind = number->is_complex ? 'f' : kind;

    const int parts = number->is_complex ? 2 : 1;
    const int smallest = number->kind == 'f' ? 2 : 1;
    const int largest = kind == 'b' ? 1 : number->kind == 'f' ? (int)sizeof(long double) : 8;
    for (int size = smallest; size <= largest; size *= 2)
        if (bytes == size * parts) number->scalar_bytes = size;
    return number->scalar_bytes ? NULL : "holds numbers of a size that this machine does not have";
}

static const char *parse_fortran_order(cursor *text, npy_header *header)
{
    header->fortran_order = take(text, "True");
    return header->fortran_order || take(text, "False") ? NULL : malformed;
}

static const char *parse_shape(cursor *text, npy_header *header)
{
    if (!take(text, "(")) return malformed;
    while (!take(text, ")")) {
        if (header->rank == EPI_MAX_RANK) return "has more than 8 dimensions, which is the limit";
        const char *problem = take_integer(text, &header->shape[header->rank++]);
        if (problem) return problem;
        take(text, "L"); /* as Python 2 wrote long integers */
        if (!take(text, ",")) return take(text, ")") ? NULL : malformed;
    }
    return NULL;
}

static const char *parse_dictionary(cursor text, npy_header *header)
{
    enum { FIELD_COUNT = 3 };
    static const struct {
        const char *key;
        const char *(*parse)(cursor *, npy_header *);
    } fields[FIELD_COUNT] = {
        {"descr", parse_descr}, {"fortran_order", parse_fortran_order}, {"shape", parse_shape}};
    bool seen[FIELD_COUNT] = {false};

    if (!take(&text, "{")) return malformed;
    for (int count = 1; count <= FIELD_COUNT; count++) {
        cursor key;
        if (!take_string(&text, &key) || !take(&text, ":")) return malformed;
        int field = 0;
        while (field < FIELD_COUNT && !equals(key, fields[field].key)) field++;
        if (field == FIELD_COUNT || seen[field]) return malformed;
        seen[field] = true;
        const char *problem = fields[field].parse(&text, header);
        if (problem) return problem;
        if (!take(&text, ",") && count < FIELD_COUNT) return malformed;
    }
    return take(&text, "}") ? NULL : malformed;
}

/* Lengths of 0 are left out of the check, so that any product of the others is safe. */
static const char *measure_data(npy_header *header)
{
    int64_t bytes = npy_number_bytes(header->number);
    bool empty = false;
    for (int d = 0; d < header->rank; d++) {
        if (header->shape[d] == 0)
            empty = true;
        else if (__builtin_mul_overflow(bytes, header->shape[d], &bytes))
            return too_large;
    }
    header->data_bytes = empty ? 0 : bytes;
    return bytes > INT64_MAX - header->data_offset ? too_large : NULL;
}

const char *npy_parse_header(const unsigned char *bytes, size_t length, npy_header *header)
{
    *header = (npy_header){0};
    if (length >= 2 && memcmp(bytes, "PK", 2) == 0)
        return "is a .npz archive; save one array with numpy.save";
    if (memcmp(bytes, MAGIC, length < MAGIC_BYTES ? length : MAGIC_BYTES) != 0)
        return "is not a .npy file: it does not start as numpy.save starts one";
    if (length < MAGIC_BYTES + VERSION_BYTES) return truncated;

    const int major = bytes[MAGIC_BYTES];
    if (major < 1 || major > 3) return "has a .npy format version other than 1, 2 or 3";
    const size_t start = MAGIC_BYTES + VERSION_BYTES + (major == 1 ? 2 : 4);
    if (length < start) return truncated;
    size_t text_bytes = 0;
    for (size_t i = start; i-- > MAGIC_BYTES + VERSION_BYTES;)
        text_bytes = text_bytes << 8 | bytes[i];
    if (text_bytes > NPY_MAX_HEADER_BYTES - start)
        return "claims a .npy header of more than 16 KiB, which is the limit";
    if (text_bytes > length - start) return truncated;

    header->data_offset = (int64_t)(start + text_bytes);
    const char *text = (const char *)bytes + start;
    const char *problem = parse_dictionary((cursor){text, text + text_bytes}, header);
    return problem ? problem : measure_data(header);
}

size_t npy_format_header(const npy_header *header, char bytes[NPY_MAX_HEADER_BYTES])
{
    enum { START = MAGIC_BYTES + VERSION_BYTES + 2 };
    const npy_number number = header->number;
    char *at = bytes + START;
    at += sprintf(at, "{'descr': '%c%c%d', 'fortran_order': %s, 'shape': (",
                  number.big_endian ? '>' : '<', number.is_complex ? 'c' : number.kind,
                  npy_number_bytes(number), header->fortran_order ? "True" : "False");
    for (int d = 0; d < header->rank; d++) at += sprintf(at, "%" PRId64 ", ", header->shape[d]);
    at += sprintf(at, "), }");
    while ((at + 1 - bytes) % DATA_ALIGNMENT != 0) *at++ = ' ';
    *at++ = '\n';

    const size_t length = at - bytes;
    const unsigned char version_and_length[] = {1, 0, (length - START) & 255,
                                                (length - START) >> 8};
    memcpy(mempcpy(bytes, MAGIC, MAGIC_BYTES), version_and_length, sizeof version_and_length);
    return length;
}

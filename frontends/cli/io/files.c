/* File names, the raw sample formats that they stand for, and temporary files. */
#include "cli/io/files.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool has_extension(const char *path, const char *extensions)
{
    const char *dot = strrchr(path, '.');
    while (dot && *extensions) {
        const size_t length = strcspn(extensions, " ");
        if (strncasecmp(dot, extensions, length) == 0 && !dot[length]) return true;
        extensions += length + (extensions[length] == ' ');
    }
    return false;
}

void sigmf_sibling(const char *path, const char *ending, char sibling[PATH_MAX])
{
    snprintf(sibling, PATH_MAX, "%s", path);
    for (char *letter = sibling + strlen(sibling) - 4; *letter; letter++, ending++)
        *letter = isupper((unsigned char)*letter) ? (char)toupper(*ending) : *ending;
}

bool parse_sample_type(const char *text, npy_number *number)
{
    const int domain = tolower((unsigned char)*text);
    if (domain == 'c' || domain == 'r') text++;
    const int kind = tolower((unsigned char)*text);
    if (!kind || !strchr("usif", kind) || !isdigit((unsigned char)text[1])) return false;
    char *order;
    const long bits = strtol(text + 1, &order, 10);
    if (*order == '_' && order[1]) order++;
    const bool big_endian = strcasecmp(order, "be") == 0;
    if (*order && !big_endian && strcasecmp(order, "le") != 0) return false;

    *number =
        (npy_number){kind == 's' ? 'i' : (char)kind, (int)(bits / 8), domain == 'c', big_endian};
    if (kind == 'f') return bits == 32 || bits == 64;
    return bits == 8 || bits == 16 || bits == 32 || (bits == 24 && kind != 'u');
}

phrase sample_type_phrase(npy_number number)
{
    return phrase_of("%s%c%d%s", number.is_complex ? "c" : "",
                     number.kind == 'i' ? 's' : number.kind, 8 * number.scalar_bytes,
                     number.big_endian && number.scalar_bytes > 1 ? "be" : "");
}

bool sample_type_of_path(const char *path, npy_number *number)
{
    static const struct {
        const char *type, *extensions;
    } formats[] = {{"cu8", ".cu8 .complex16u"},
                   {"cs8", ".cs8 .complex16s"},
                   {"cs16", ".cs16 .sc16 .complex32s"},
                   {"cf32", ".cf32 .cfile .fc32 .complex"}};
    for (int i = 0; i < COUNT_OF(formats); i++)
        if (has_extension(path, formats[i].extensions))
            return parse_sample_type(formats[i].type, number);
    return false;
}

void sample_scale(npy_number number, double *zero, double *full_scale)
{
    const double half_range = ldexp(1, 8 * number.scalar_bytes - 1);
    *zero = number.kind == 'u' ? half_range - 0.5 : 0;
    *full_scale = number.kind == 'u' ? *zero : number.kind == 'i' ? half_range : 1;
}

void swap_if_foreign(npy_number number, void *scalars, int64_t count)
{
    if (number.big_endian == npy_number_of(EPI_F32).big_endian) return;
    const int size = number.scalar_bytes;
    for (unsigned char *scalar = scalars; count > 0; count--, scalar += size)
        for (int low = 0, high = size - 1; low < high; low++, high--) {
            const unsigned char byte = scalar[low];
            scalar[low] = scalar[high];
            scalar[high] = byte;
        }
}

FILE *open_temporary(void)
{
    const char *folder = getenv("TMPDIR");
    if (!folder || !*folder) folder = "/tmp";
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/epicycle-XXXXXX", folder);
    const int descriptor = mkstemp(path);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w+b");
    if (!file)
        report(EXIT_FAILED, "cannot make a temporary file in %s: %s", folder, strerror(errno));
    if (descriptor >= 0) unlink(path);
    if (descriptor >= 0 && !file) close(descriptor);
    return file;
}

void copy_file(FILE *to, FILE *from)
{
    char bytes[1 << 16];
    for (size_t count; !ferror(to) && (count = fread(bytes, 1, sizeof bytes, from)) > 0;)
        fwrite(bytes, 1, count, to);
}

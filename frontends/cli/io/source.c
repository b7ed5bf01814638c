/* Opening an input file in the format that its name gives. */
#include "cli/io/source.h"

#include <sndfile.h>

bool source_open(source *input, const char *path)
{
    static const struct {
        const char *extension;
        char kind;
        int scalar_bytes;
    } raw_formats[] = {{".cu8", 'u', 1}, {".cs8", 'i', 1}, {".cs16", 'i', 2}, {".cf32", 'f', 4}};

    *input = (source){.path = path, .full_scale = 1};
    if (has_extension(path, ".sigmf-meta") || has_extension(path, ".sigmf-data"))
        return source_open_sigmf(input);
    if (has_extension(path, ".sigmf"))
        return FAIL("%s is a SigMF archive; unpack it with tar, and name either of its files",
                    path);
    if (!source_open_file(input, path)) return false;
    if (has_extension(path, ".npy") || has_extension(path, ".npz")) return source_open_npy(input);
    for (int i = 0; i < COUNT_OF(raw_formats); i++) {
        if (!has_extension(path, raw_formats[i].extension)) continue;
        input->number = (npy_number){raw_formats[i].kind, raw_formats[i].scalar_bytes,
                                     .is_complex = true, .big_endian = false};
        return source_take_samples(input, 1, input->file_bytes);
    }
    return source_open_audio(input);
}

void source_close(source *input)
{
    if (input->decoder) sf_close(input->decoder);
    if (input->file) fclose(input->file);
}

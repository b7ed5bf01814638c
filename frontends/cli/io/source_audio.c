/* Opening and decoding audio files, through libsndfile. */
#include "cli/io/source.h"

#include <sndfile.h>
#include <stdlib.h>
#include <string.h>

/* libsndfile reads what is left of a file that was cut short, and says so only in its log. */
static bool is_truncated(SNDFILE *decoder)
{
    char log[16384];
    sf_command(decoder, SFC_GET_LOG_INFO, log, sizeof log);
    if (strstr(log, "Last page lacks an end-of-stream bit")) return true;

    /* "data : 96000 (should be 512)", as WAV, AIFF, AU, Wave64 and RF64 put it. A writer that could
     * not seek leaves about 2^31 or 2^32. */
    static const char *const labels[] = {
        "\ndata : ", "\n SSND : ", "\n  Data Size   : ", "\nriff : ", "\n  Riff size : "};
    static const char remark[] = " (should be ";
    for (int i = 0; i < COUNT_OF(labels); i++) {
        char *text = strstr(log, labels[i]);
        if (!text) continue;
        const long long claimed = strtoll(text + strlen(labels[i]), &text, 10);
        const bool is_placeholder =
            llabs(claimed - (1LL << 31)) < 1 << 25 || llabs(claimed - (1LL << 32)) < 1 << 25;
        if (strncmp(text, remark, strlen(remark)) == 0 && !is_placeholder &&
            strtoll(text + strlen(remark), NULL, 10) < claimed)
            return true;
    }
    return false;
}

bool source_open_audio(source *input)
{
    SF_INFO info = {0};
    input->decoder = sf_open(input->path, SFM_READ, &info);
    if (!input->decoder && sf_error(NULL) == SF_ERR_UNRECOGNISED_FORMAT)
        return FAIL("%s is not audio that libsndfile knows, and its name does not end in .npy, "
                    ".cu8, .cs8, .cs16, .cf32, .sigmf-meta or .sigmf-data",
                    input->path);
    if (!input->decoder) return FAIL("cannot read %s as audio: %s", input->path, sf_strerror(NULL));
    if (info.frames == SF_COUNT_MAX)
        return FAIL("%s is truncated, or does not say how long it is", input->path);
    if (is_truncated(input->decoder))
        return FAIL("%s is truncated: it ends before its audio does", input->path);

    const bool is_double = (info.format & SF_FORMAT_SUBMASK) == SF_FORMAT_DOUBLE;
    input->number = npy_number_of(is_double ? EPI_F64 : EPI_F32);
    input->shape = info.channels == 1 ? (array_shape){1, {info.frames}}
                                      : (array_shape){2, {info.channels, info.frames}};
    input->first_axis_fastest = true;
    input->rate = info.samplerate;
    return true;
}

bool source_read_audio(source *input, int64_t count, void *to)
{
    const sf_count_t got = input->number.scalar_bytes == sizeof(double)
                               ? sf_read_double(input->decoder, to, count)
                               : sf_read_float(input->decoder, to, count);
    input->decoded += got;
    return got == count ||
           FAIL("%s is truncated or damaged: it has fewer frames than its header says",
                input->path);
}

/* By opening it again: some codecs cannot seek, and others then decode a little differently. */
bool source_rewind_audio(source *input)
{
    SF_INFO info = {0};
    sf_close(input->decoder);
    input->decoder = sf_open(input->path, SFM_READ, &info);
    input->decoded = 0;
    return input->decoder || FAIL("cannot read %s again: %s", input->path, sf_strerror(NULL));
}

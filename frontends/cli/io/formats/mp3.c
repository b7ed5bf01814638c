/* Decoding MP3 through libmpg123. libsndfile estimates the length of a file that has no Xing frame,
 * and stops at its estimate. Here the frames are counted. */
#include "cli/io/formats/formats.h"

#include <mpg123.h>
#include <unistd.h>

static bool read_mp3(source *input, int64_t count, void *to)
{
    const size_t wanted = count * input->frame_scalars * sizeof(float);
    size_t got = 0;
    const int status = mpg123_read(input->decoder_state, to, wanted, &got);
    if (status == MPG123_NEW_FORMAT)
        return FAIL("%s changes its sample rate or its channels part of the way through",
                    input->path);
    return got == wanted || FAIL("%s is damaged: %s", input->path, mpg123_plain_strerror(status));
}

static bool seek_mp3(source *input, int64_t frame)
{
    return mpg123_seek(input->decoder_state, frame, SEEK_SET) == frame ||
           FAIL("cannot seek in %s: %s", input->path, mpg123_strerror(input->decoder_state));
}

static void close_mp3(void *state)
{
    mpg123_delete(state);
}

bool mp3_open(source *input, bool is_certain)
{
    static const decoder calls = {read_mp3, seek_mp3, close_mp3};
    mpg123_init();
    mpg123_handle *mp3 = mpg123_new(NULL, NULL);
    if (!mp3) return FAIL("out of memory");
    input->decoder = &calls;
    input->decoder_state = mp3;
    mpg123_param(mp3, MPG123_ADD_FLAGS, MPG123_FORCE_FLOAT | MPG123_GAPLESS | MPG123_QUIET, 0);
    mpg123_param(mp3, MPG123_REMOVE_FLAGS, MPG123_AUTO_RESAMPLE, 0);
    mpg123_param(mp3, MPG123_RESYNC_LIMIT, -1, 0); /* or damage would end the count early */
    mpg123_param(mp3, MPG123_PREFRAMES, 10, 0);    /* refills the bit reservoir after a seek */

    long rate = 0;
    int channels = 0, encoding = 0;
    lseek(fileno(input->file), 0, SEEK_SET);
    if (!is_certain) mpg123_param(mp3, MPG123_RESYNC_LIMIT, 0, 0);
    const bool has_frames = mpg123_open_fd(mp3, fileno(input->file)) == MPG123_OK &&
                            mpg123_getformat(mp3, &rate, &channels, &encoding) == MPG123_OK;
    if (!is_certain && (!has_frames || mpg123_framepos(mp3) > 4096))
        return refuse_unknown_format(input);

    /* Without the file's size there is no estimate, so a length is the Xing frame's. */
    mpg123_set_filesize(mp3, -1);
    const int64_t stated = mpg123_length(mp3);
    if (!has_frames || encoding != MPG123_ENC_FLOAT_32 || mpg123_scan(mp3) != MPG123_OK)
        return FAIL("cannot read %s as MPEG audio: it has no valid frames", input->path);
    const int64_t counted = mpg123_length(mp3);
    if (counted < stated)
        return FAIL("%s is truncated or damaged: it has fewer frames than its header says",
                    input->path);

    input->kind = SOURCE_AUDIO;
    input->format_name = "MPEG audio";
    input->number = npy_number_of(EPI_F32);
    input->rate = (double)rate;
    source_set_frames(input, channels, counted);
    return true;
}

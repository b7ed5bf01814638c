/* Encoding audio through libsndfile, and the header of a WAV that goes to a pipe. */
#include "cli/io/writer.h"

#include <endian.h>
#include <sndfile.h>
#include <unistd.h>

static const struct {
    const char *extensions;
    int format; /* with its codec, if that is lossy */
} containers[] = {{".wav", SF_FORMAT_WAV},
                  {".flac", SF_FORMAT_FLAC},
                  {".aiff .aif", SF_FORMAT_AIFF},
                  {".au", SF_FORMAT_AU},
                  {".caf", SF_FORMAT_CAF},
                  {".w64", SF_FORMAT_W64},
                  {".rf64", SF_FORMAT_RF64},
                  {".ogg .oga", SF_FORMAT_OGG | SF_FORMAT_VORBIS},

                  {".mp3", SF_FORMAT_MPEG | SF_FORMAT_MPEG_LAYER_III}};

static int format_of_name(const char *path)
{
    for (int i = 0; i < COUNT_OF(containers); i++)
        if (has_extension(path, containers[i].extensions)) return containers[i].format;
    return 0;
}

bool is_audio_name(const char *path)
{
    return format_of_name(path) != 0;
}

/* WAV's 8-bit samples are unsigned, and all others here signed. FLAC has at most 24 bits. */
static int settle_encoding(npy_number *encoding, int container)
{
    static const int integers[] = {0, SF_FORMAT_PCM_S8, SF_FORMAT_PCM_16, SF_FORMAT_PCM_24,
                                   SF_FORMAT_PCM_32};
    if (container == SF_FORMAT_FLAC && encoding->scalar_bytes > 3)
        *encoding = (npy_number){.kind = 'i', .scalar_bytes = 3};
    if (encoding->kind == 'f')
        return encoding->scalar_bytes == 4 ? SF_FORMAT_FLOAT : SF_FORMAT_DOUBLE;
    const bool is_wav =
        container == SF_FORMAT_WAV || container == SF_FORMAT_W64 || container == SF_FORMAT_RF64;
    encoding->kind = is_wav && encoding->scalar_bytes == 1 ? 'u' : 'i';
    return encoding->kind == 'u' ? SF_FORMAT_PCM_U8 : integers[encoding->scalar_bytes];
}

static double data_bytes(const writer *to)
{
    return (double)shape_row_length(&to->signal.shape) * (double)writer_frame_scalars(to) *
           to->encoding.scalar_bytes;
}

enum { HEADER_ROOM = 1 << 16 };

bool audio_create(writer *to)
{
    int format = format_of_name(to->out.path);
    to->is_lossy = format & SF_FORMAT_SUBMASK;
    if (to->is_lossy) to->encoding = npy_number_of(EPI_F32);
    const int codec = to->is_lossy ? 0 : settle_encoding(&to->encoding, format);
    const bool may_pass_4_gib =
        format == SF_FORMAT_WAV && data_bytes(to) > UINT32_MAX - HEADER_ROOM;
    if (may_pass_4_gib) format = SF_FORMAT_RF64;

    SF_INFO info = {.samplerate = (int)to->signal.rate,
                    .channels = (int)smaller(writer_frame_scalars(to), INT32_MAX),
                    .format = format | codec};
    const bool is_possible = sf_format_check(&info);
    if (is_possible) to->sound = sf_open_fd(fileno(to->out.file), SFM_WRITE, &info, SF_FALSE);
    if (!to->sound)
        return FAIL("cannot write %s with %d channel%s at %s: %s", to->out.path, info.channels,
                    info.channels == 1 ? "" : "s", hertz_phrase(to->signal.rate).text,
                    is_possible ? sf_strerror(NULL) : "the format does not allow it");
    if (may_pass_4_gib) sf_command(to->sound, SFC_RF64_AUTO_DOWNGRADE, NULL, SF_TRUE);
    return true;
}

bool audio_write(writer *to, const double *scalars, int64_t count)
{
    const bool has_32_bit_sizes = has_extension(to->out.path, ".aiff .aif");
    if (has_32_bit_sizes &&
        (double)to->frames * (double)writer_frame_scalars(to) * to->encoding.scalar_bytes >
            INT32_MAX)
        return FAIL("cannot write %s: AIFF holds at most 2 GiB; write a .wav", to->out.path);

    /* libsndfile takes integers at the top of a short or an int, and whole frames. */
    enum { CAPACITY = 1 << 14 };
    const int64_t most = CAPACITY - CAPACITY % writer_frame_scalars(to);
    const int size = to->encoding.scalar_bytes;
    const double zero = to->encoding.kind == 'u' ? 128 : 0, scale = size % 2 ? 256 : 1;
    for (int64_t done = 0; done < count; done += most) {
        const int64_t now = smaller(count - done, most);
        int64_t written;
        if (to->encoding.kind == 'f') {
            written = sf_write_double(to->sound, scalars + done, now);
        } else if (size <= 2) {
            short samples[CAPACITY];
            for (int64_t i = 0; i < now; i++)
                samples[i] = (short)((scalars[done + i] - zero) * scale);
            written = sf_write_short(to->sound, samples, now);
        } else {
            int samples[CAPACITY];
            for (int64_t i = 0; i < now; i++) samples[i] = (int)(scalars[done + i] * scale);
            written = sf_write_int(to->sound, samples, now);
        }
        if (written != now || sf_error(to->sound))
            return FAIL("cannot write %s: %s", to->out.path, sf_strerror(to->sound));
    }
    return true;
}

/* Encoders write their last block as they close, and do not report a failure then. It shows as a
 * file that can no longer grow. */
bool audio_finish(writer *to, bool ok)
{
    const int error = sf_close(to->sound);
    if (!ok || error)
        return ok && FAIL("cannot write %s: %s", to->out.path, sf_error_number(error));
    const int descriptor = fileno(to->out.file);
    const off_t end = lseek(descriptor, 0, SEEK_END);
    return (write(descriptor, "", 1) == 1 && ftruncate(descriptor, end) == 0) ||
           FAIL("cannot write %s: %m", to->out.path);
}

/* libsndfile cannot write WAV without seeking. An unknown size is written as 2^32 - 1. */
void wav_write_stream_header(writer *to)
{
    settle_encoding(&to->encoding, SF_FORMAT_WAV);
    const uint32_t channels = writer_frame_scalars(to), size = to->encoding.scalar_bytes;
    const uint32_t rate = (uint32_t)to->signal.rate, tag = to->encoding.kind == 'f' ? 3 : 1;
    const bool is_known = !to->input->is_pipe && data_bytes(to) < UINT32_MAX - HEADER_ROOM;
    const uint32_t bytes = is_known ? (uint32_t)data_bytes(to) : UINT32_MAX;
    const struct __attribute__((packed)) {
        char riff[4];
        uint32_t riff_bytes;
        char wave_fmt[8];
        uint32_t fmt_bytes;
        uint16_t tag, channels;
        uint32_t rate, bytes_a_second;
        uint16_t frame_bytes, bits, extension_bytes;
        char data[4];
        uint32_t data_bytes;
    } header = {{'R', 'I', 'F', 'F'},
                htole32(is_known ? bytes + sizeof header - 8 : bytes),
                {'W', 'A', 'V', 'E', 'f', 'm', 't', ' '},
                htole32(18),
                htole16(tag),
                htole16(channels),
                htole32(rate),
                htole32(rate * channels * size),
                htole16(channels * size),
                htole16(8 * size),
                0,
                {'d', 'a', 't', 'a'},
                htole32(bytes)};
    fwrite(&header, sizeof header, 1, to->out.file);
}

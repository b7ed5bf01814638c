/* Opening an input, in the format that the options, its name or its first bytes give. */
#include "cli/io/formats/formats.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void source_set_frames(source *input, int64_t channels, int64_t frames)
{
    input->shape =
        channels == 1 ? (array_shape){1, {frames}} : (array_shape){2, {channels, frames}};
    input->first_axis_fastest = true;
    input->stored_length = frames;
    input->frame_scalars = channels * (input->number.is_complex ? 2 : 1);
}

void source_set_samples(source *input, int64_t channels, int64_t bytes)
{
    const int64_t frame_bytes = channels * npy_number_bytes(input->number);
    source_set_frames(input, channels, bytes == ENDLESS ? ENDLESS : bytes / frame_bytes);
    input->spare_bytes = bytes == ENDLESS ? 0 : bytes % frame_bytes;
    sample_scale(input->number, &input->zero, &input->full_scale);
}

bool source_add_extent(source *input, int64_t start, int64_t offset)
{
    const int64_t count = input->extent_count;
    if ((count & (count - 1)) == 0) {
        extent *grown = reallocarray(input->extents, larger(2 * count, 1), sizeof *grown);
        if (!grown) return FAIL("out of memory");
        input->extents = grown;
    }
    input->extents[input->extent_count++] = (extent){start, offset};
    return true;
}

bool source_adopt_file(source *input, FILE *copy)
{
    const bool was_read = !ferror(input->file);
    fclose(input->file);
    input->file = copy;
    input->is_pipe = false;
    input->position = -1;
    if (!was_read) return FAIL("cannot read %s: %s", input->path, strerror(errno));
    if (fflush(copy) != 0 || ferror(copy))
        return FAIL("cannot copy %s to a temporary file: %s; set TMPDIR to a folder with room",
                    input->path, strerror(errno));
    input->file_bytes = ftello(copy);
    rewind(copy);
    return true;
}

bool refuse_unknown_format(const source *input)
{
    return FAIL("%s is not audio, and its name does not give a type of samples. For raw samples, "
                "give --format, such as cu8, cs16, cf32 or s16, and --channels or --skip-bytes if "
                "needed",
                input->path);
}

bool refuse_stated_size(const source *input, const char *problem)
{
    const npy_number number = input->encoding.kind ? input->encoding : input->number;
    const int64_t channels = shape_rows(&input->shape);
    const int64_t bytes = input->file_bytes - input->data_offset;
    const int64_t frame_bytes = channels * npy_number_bytes(number), frames = bytes / frame_bytes;
    const phrase duration = phrase_of(" --duration %.15g", (double)frames / input->rate);
    return FAIL("%s %s. To read the samples that it has, give --format %s --channels %" PRId64
                " --skip-bytes %" PRId64 " --rate %.15g%s",
                input->path, problem, sample_type_phrase(number).text, channels, input->data_offset,
                input->rate, bytes % frame_bytes ? duration.text : "");
}

static bool open_standard_input(source *input)
{
    struct stat status;
    if (fstat(STDIN_FILENO, &status) != 0)
        return FAIL("cannot read standard input: %s", strerror(errno));
    if (isatty(STDIN_FILENO)) return WRONG_CALL("IN is -, but standard input is a terminal");
    input->file = stdin;
    input->is_pipe = !S_ISREG(status.st_mode) || lseek(STDIN_FILENO, 0, SEEK_CUR) != 0;
    input->file_bytes = input->is_pipe ? ENDLESS : status.st_size;
    input->position = 0;
    return true;
}

static bool open_raw(source *input, const command_line *call)
{
    int64_t channels = 1;
    if (!option_integer(call, OPTION_CHANNELS, 1, 1 << 20, &channels) ||
        !option_integer(call, OPTION_SKIP_BYTES, 0, ENDLESS - 1, &input->data_offset))
        return false;
    if (input->data_offset >= input->file_bytes)
        return FAIL("%s has %" PRId64 " bytes, so none follow the first %" PRId64, input->path,
                    input->file_bytes, input->data_offset);
    input->kind = SOURCE_RAW;
    input->format_name = "raw samples";
    source_set_samples(input, channels,
                       input->is_pipe ? ENDLESS : input->file_bytes - input->data_offset);
    return true;
}

static bool starts_with(const char *magic, const char *text)
{
    return memcmp(magic, text, strlen(text)) == 0;
}

/* The formats that cannot be mistaken for raw samples. libsndfile recognises others by so few bytes
 * that noise can pass for them. */
static bool has_signature(const char *magic)
{
    static const char *const signatures[] = {"RIFF", "RF64", "RIFX", "riff", "FORM",     "fLaC",
                                             "OggS", ".snd", "caff", "ID3",  "\x93NUMPY"};
    for (int i = 0; i < COUNT_OF(signatures); i++)
        if (starts_with(magic, signatures[i])) return true;
    return false;
}

/* A pipe that is not a plain WAV is copied to a file, because the other readers seek. */
static bool open_wav_or_copy(source *input, const char *magic, bool *is_plain)
{
    const bool is_wav = (starts_with(magic, "RIFF") || starts_with(magic, "RF64")) &&
                        starts_with(magic + 8, "WAVE");
    if (!input->is_pipe) return !is_wav || wav_open(input, NULL, is_plain);
    FILE *copy = open_temporary();
    if (!copy) return false;
    fwrite(magic, 1, input->position, copy);
    const bool ok = !is_wav || wav_open(input, copy, is_plain);
    if (!ok || *is_plain) {
        fclose(copy);
        return ok;
    }
    copy_file(copy, input->file);
    return source_adopt_file(input, copy);
}

static bool open_by_contents(source *input, const char *path)
{
    char magic[MAGIC_BYTES] = {0};
    if (source_read_bytes(input, 0, magic, sizeof magic) == 0)
        return FAIL("%s is empty", input->path);
    const bool starts_as_mpeg = (unsigned char)magic[0] == 0xff && (magic[1] & 0xe0) == 0xe0;
    if (!has_signature(magic) && (input->is_pipe || has_extension(path, UNTYPED_EXTENSIONS)))
        return refuse_unknown_format(input);

    bool is_plain = false;
    if (!open_wav_or_copy(input, magic, &is_plain)) return false;
    if (is_plain) return true;
    rewind(input->file);
    input->position = -1;
    if (starts_with(magic, "\x93NUMPY")) return source_open_npy(input);
    const bool is_mpeg = (has_extension(path, ".mp3 .mp2") && !has_signature(magic)) ||
                         (starts_with(magic, "ID3") && !has_extension(path, ".flac .wav .aiff"));
    return is_mpeg || starts_as_mpeg ? mp3_open(input, is_mpeg) : audio_open(input);
}

static bool open_table(source *input, const command_line *call)
{
    if (input->is_pipe) {
        FILE *copy = open_temporary();
        if (!copy) return false;
        copy_file(copy, input->file);
        if (!source_adopt_file(input, copy)) return false;
    }
    return table_open(input, call->value[OPTION_RATE]);
}

static bool open_format(source *input, const char *path, const command_line *call)
{
    const char *format = call->value[OPTION_FORMAT];
    const bool is_table = format ? has_extension(phrase_of(".%s", format).text, TABLE_EXTENSIONS)
                                 : has_extension(path, TABLE_EXTENSIONS);
    const bool is_raw = format ? !is_table : sample_type_of_path(path, &input->number);
    if (format && is_raw && !parse_sample_type(format, &input->number))
        return refuse_value(
            call, OPTION_FORMAT,
            "a type such as cu8, cs8, cs16, cf32, s16, s24, f32 or ci16_be, or csv");
    if (!is_raw && (call->value[OPTION_CHANNELS] || call->value[OPTION_SKIP_BYTES]))
        return WRONG_CALL(
            "--channels and --skip-bytes describe raw samples, so they need --format. "
            "To read one channel, give --channel");

    if (!format && has_extension(path, SIGMF_EXTENSIONS)) return sigmf_open(input);
    if (!(strcmp(path, "-") == 0 ? open_standard_input(input) : source_open_file(input, path)))
        return false;
    if (is_raw) return open_raw(input, call);
    if (is_table) return open_table(input, call);
    if (has_extension(path, ".sigmf")) return sigmf_open_archive(input);
    if (has_extension(path, ".npy .npz")) return source_open_npy(input);
    return open_by_contents(input, path);
}

bool source_open(source *input, const char *path, const command_line *call, source_use use)
{
    static const command_line no_options;
    if (!call) call = &no_options;
    *input = (source){
        .path = strcmp(path, "-") == 0 ? "standard input" : path, .full_scale = 1, .position = -1};
    if (!open_format(input, path, call)) return false;
    if (!input->encoding.kind) input->encoding = input->number;
    return source_select(input, call, use) &&
           (use == SOURCE_STREAMED || source_make_seekable(input));
}

void source_close(source *input)
{
    if (input->decoder_state) input->decoder->close(input->decoder_state);
    if (input->file) fclose(input->file);
    for (int64_t i = 0; input->names && input->names[i]; i++) free(input->names[i]);
    free(input->names);
    free(input->captures);
    free(input->extents);
}

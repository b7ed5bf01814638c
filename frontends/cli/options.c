/* The command line: its options, and reading their values. */
#include "cli/options.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const option_info options[OPTION_COUNT] = {
    [OPTION_AXES] = {"axes", "0,1", "the axes to transform; -1 is the last"},
    [OPTION_N] = {"n", "N", "the length of the last axis that is transformed or made"},
    [OPTION_NORM] = {"norm", "backward|ortho|forward",
                     "which direction is scaled by 1/n (default backward); ortho splits it"},
    [OPTION_TYPE] = {"type", "1|2|3|4", "the type of the transform (default 2)"},
    [OPTION_SCALE] = {"scale", "S", "multiply an integer result by 2^-S before it is rounded"},
    [OPTION_ROUND] = {"round", "away|even|zero",
                      "ties away from zero (the default), ties to even, or toward zero"},
    [OPTION_COMPLEX] = {"complex", NULL, "read a last axis of 2 as real and imaginary parts"},
    [OPTION_TO] = {"to", "TYPE", "the type that convert, fill and ramp make: i16, cf32 and so on"},
    [OPTION_SEGMENT] = {"segment", "N", "samples in a segment (default 256)"},
    [OPTION_OVERLAP] = {"overlap", "N", "samples that neighbouring segments share (default half)"},
    [OPTION_WINDOW] = {"window", "NAME",
                       "hann (the default), hamming, blackman, blackmanharris, flattop,\n"
                       "boxcar, kaiser:BETA or tukey:ALPHA"},
    [OPTION_RATE] = {"rate", "HZ", "samples a second (default: the file's own, else 1)"},
    [OPTION_KIND] = {"kind", "c2c|r2c|c2r|dct1|dct2|dct3|dct4|dst1|dst2|dst3|dst4|power|convolve",
                     "a transform (default c2c), or a fused chain: power is complex i16,\n"
                     "window, FFT, power; convolve meets every row with one filter"},
    [OPTION_SHAPE] = {"shape", "512x512", "the lengths of one array of the batch (default 1024)"},
    [OPTION_BATCH] = {"batch", "N", "how many such arrays (default: about 2^20 values in all)"},
    [OPTION_PRECISION] = {"precision", "f32|f64|f16", "of the arithmetic (default f32)"},
    [OPTION_INVERSE] = {"inverse", NULL, "run the transform backward"},
    [OPTION_IN_PLACE] = {"in-place", NULL, "write the result over the input"},
    [OPTION_TAPS] = {"taps", "N", "the filter's length along each axis (default 255, at most n)"},
    [OPTION_MODE] = {"mode", "full|same|valid|circular", "the part of a convolution to keep"},
    [OPTION_GROUP_SIZE] = {"group-size", "N", "pin the threads of a work-group"},
    [OPTION_RADIX] = {"radix", "N", "pin the radix of the stages"},
    [OPTION_VECTOR_WIDTH] = {"vector-width", "N", "pin the scalars of a vector"},
    [OPTION_BANKED] = {"banked", "on|off", "pin whether shared memory avoids bank conflicts"},
    [OPTION_LINES] = {"lines", "N", "pin how many lines are transformed side by side"},
    [OPTION_FIRST_FACTOR] = {"first-factor", "N", "pin the first factor of a long transform"},
    [OPTION_SECONDS] = {"seconds", "S", "the time limit of the search (default 10)"},
    [OPTION_EXPORT] = {"export", "FILE", "add what is found to this wisdom file as well"},
    [OPTION_IMPORT] = {"import", "FILE", "add this wisdom file to the cache, and measure nothing"},
    [OPTION_SOURCE] = {"source", NULL, "add the source of each kernel"},
    [OPTION_SHARED_BYTES] = {"shared-bytes", "N", "plan for this much shared memory a work-group"},
    [OPTION_BINDING_BYTES] = {"binding-bytes", "N", "plan for this much of a buffer a launch"},
    [OPTION_GRID_LIMIT] = {"grid-limit", "N", "plan for this many work-groups along an axis"},
    [OPTION_SUBGROUP_SIZE] = {"subgroup-size", "N", "plan for a GPU with warps of this size"},
    [OPTION_ALL] = {"all", NULL, "check every operation on every type: minutes on a GPU backend"},
    [OPTION_JSON] = {"json", NULL, "print JSON"},
    [OPTION_BACKEND] = {"backend", "NAME",
                        "cuda, opencl, vulkan, cpu or reference; a device as vulkan:1;\n"
                        "a list as cuda,cpu"},
    [OPTION_HELP] = {"help", NULL, "show this help"},
    [OPTION_VERSION] = {"version", NULL, "show the version"},
};

/* Takes "--name", "--name=value" or "--name value" from words[0] on, and counts the words used. */
static bool take_option(char **words, command_line *call, int *used)
{
    const char *name = strcmp(words[0], "-h") == 0 ? "help" : words[0] + 2;
    const int length = (int)strcspn(name, "=");
    for (option which = 0; which < OPTION_COUNT; which++) {
        const option_info *info = &options[which];
        if (strncmp(info->name, name, length) != 0 || info->name[length]) continue;
        if (!info->value && name[length]) return WRONG_CALL("--%s takes no value", info->name);
        *used = info->value && !name[length] ? 2 : 1;
        call->value[which] = *used == 2 ? words[1] : name[length] ? name + length + 1 : "";
        return call->value[which] ||
               WRONG_CALL("--%s needs a value, as in --%s %s", name, name, info->value);
    }
    return WRONG_CALL("there is no option %s; see %s %s%s--help", words[0], program_name,
                      call->command ? call->command : "", call->command ? " " : "");
}

/* Any other word that starts with one dash is an operand, such as -1 or -inf. */
static bool lacks_a_dash(const char *word)
{
    for (option which = 0; *word == '-' && which < OPTION_COUNT; which++)
        if (strcmp(options[which].name, word + 1) == 0) return true;
    return false;
}

bool parse_command_line(int argc, char **argv, command_line *call)
{
    *call = (command_line){0};
    bool options_ended = false;
    for (int i = 1, used; i < argc; i += used) {
        const char *word = argv[i];
        used = 1;
        if (!options_ended && strcmp(word, "--") == 0) {
            options_ended = true;
        } else if (!options_ended && (strncmp(word, "--", 2) == 0 || strcmp(word, "-h") == 0)) {
            if (!take_option(argv + i, call, &used)) return false;
        } else if (!options_ended && lacks_a_dash(word)) {
            return WRONG_CALL("there is no option %s; write -%s", word, word);
        } else if (!call->command) {
            call->command = word;
        } else if (call->operand_count++ < MAX_OPERANDS) {
            call->operand[call->operand_count - 1] = word;
        }
    }
    return true;
}

bool takes_its_options(const command_line *call, option_set taken)
{
    taken |= TAKES(BACKEND) | TAKES(HELP) | TAKES(VERSION);
    for (option which = 0; which < OPTION_COUNT; which++)
        if (call->value[which] && !(taken >> which & 1))
            return WRONG_CALL("%s takes no --%s; see %s %s --help", call->command,
                              options[which].name, program_name, call->command);
    return true;
}

static void print_option(const option_info *info)
{
    enum { COLUMN = 22 };
    int used = printf("  --%s %s", info->name, info->value ? info->value : "");
    if (used >= COLUMN - 1) used = printf("\n") - 1;
    for (const char *line = info->help; *line; used = 0) {
        const int length = (int)strcspn(line, "\n");
        printf("%*s%.*s\n", COLUMN - used, "", length, line);
        line += length + (line[length] == '\n');
    }
}

void print_options(option_set taken)
{
    for (option which = 0; which < OPTION_COUNT; which++)
        if ((taken | TAKES(BACKEND)) >> which & 1) print_option(&options[which]);
}

/* At most `capacity` integers with one of `separators` between them. Returns how many, or 0. */
static int parse_integers(const char *text, const char *separators, int64_t *values, int capacity)
{
    for (int count = 0; count < capacity;) {
        char *end;
        errno = 0;
        values[count++] = strtoll(text, &end, 10);
        if (errno || end == text) return 0;
        if (!*end) return count;
        if (!strchr(separators, *end)) return 0;
        text = end + 1;
    }
    return 0;
}

static bool refuse_value(const command_line *call, option which, const char *wanted)
{
    return WRONG_CALL("--%s is \"%s\"; it must be %s", options[which].name, call->value[which],
                      wanted);
}

bool option_integer(const command_line *call, option which, int64_t least, int64_t most,
                    int64_t *value)
{
    const char *text = call->value[which];
    if (!text || (parse_integers(text, "", value, 1) && *value >= least && *value <= most))
        return true;
    return refuse_value(call, which,
                        phrase_of("a whole number from %" PRId64 " to %" PRId64, least, most).text);
}

bool option_positive(const command_line *call, option which, double *value)
{
    if (!call->value[which]) return true;
    char *end;
    *value = strtod(call->value[which], &end);
    return (!*end && isnormal(*value) && *value > 0) ||
           refuse_value(call, which, "a positive number, such as 48000 or 2.4e6");
}

bool option_choice(const command_line *call, option which, int *index)
{
    const char *text = call->value[which], *choice = options[which].value;
    if (!text) return true;
    for (int i = 0; *choice; i++) {
        const size_t length = strcspn(choice, "|");
        if (strncasecmp(choice, text, length) == 0 && !text[length]) {
            *index = i;
            return true;
        }
        choice += length + (choice[length] == '|');
    }
    return refuse_value(call, which, phrase_of("one of %s", options[which].value).text);
}

bool option_type(const command_line *call, option which, epi_type *type)
{
    if (!call->value[which]) return true;
    phrase names = {"one of"};
    for (epi_type each = EPI_U8; each <= EPI_CF64; each++) {
        const bool npy_has_it = epi_type_scalar(each) != EPI_BF16 && each != EPI_CF16;
        if (!epi_type_size(each) || !npy_has_it) continue;
        if (strcasecmp(call->value[which], epi_type_name(each)) == 0) {
            *type = each;
            return true;
        }
        names = phrase_of("%s %s", names.text, epi_type_name(each));
    }
    return refuse_value(call, which, names.text);
}

bool option_shape(const command_line *call, option which, array_shape *shape)
{
    if (!call->value[which]) return true;
    shape->rank = parse_integers(call->value[which], "x,", shape->length, EPI_MAX_RANK);
    bool ok = shape->rank > 0;
    int64_t count = 1;
    for (int d = 0; ok && d < shape->rank; d++)
        ok = shape->length[d] > 0 && !__builtin_mul_overflow(count, shape->length[d], &count);
    return ok || refuse_value(call, which,
                              "up to 8 positive lengths, such as 1024 or 512x512, "
                              "whose product is under 2^63");
}

bool option_axes(const command_line *call, int rank, int32_t axes[EPI_MAX_RANK], int32_t *count)
{
    if (!call->value[OPTION_AXES]) return true;
    int64_t given[EPI_MAX_RANK];
    *count = parse_integers(call->value[OPTION_AXES], ",", given, EPI_MAX_RANK);
    if (*count == 0) return refuse_value(call, OPTION_AXES, "up to 8 axes, such as 0 or 0,-1");
    for (int i = 0; i < *count; i++) {
        if (given[i] < -rank || given[i] >= rank)
            return WRONG_CALL("--axes names axis %" PRId64 ", but the array has %d dimension%s",
                              given[i], rank, rank == 1 ? "" : "s");
        axes[i] = (int32_t)(given[i] < 0 ? given[i] + rank : given[i]);
        for (int earlier = 0; earlier < i; earlier++)
            if (axes[earlier] == axes[i]) return WRONG_CALL("--axes repeats axis %d", axes[i]);
    }
    return true;
}

bool open_context(const command_line *call, const char *backend, epi_context **context)
{
    epi_context_options settings = EPI_CONTEXT_OPTIONS(.backend = backend);
    int64_t grid_limit = 0, subgroup_size = 0;
    if (!option_integer(call, OPTION_SHARED_BYTES, 1, INT64_MAX, &settings.shared_bytes) ||
        !option_integer(call, OPTION_BINDING_BYTES, 1, INT64_MAX, &settings.binding_bytes) ||
        !option_integer(call, OPTION_GRID_LIMIT, 1, INT32_MAX, &grid_limit) ||
        !option_integer(call, OPTION_SUBGROUP_SIZE, 1, INT32_MAX, &subgroup_size))
        return false;
    settings.grid_limit = (int32_t)grid_limit;
    settings.subgroup_size = (int32_t)subgroup_size;

    const epi_status status = epi_context_create(&settings, context);
    if (status == EPI_ERROR_BACKEND && backend) return WRONG_CALL("%s", epi_last_error());
    return succeeded(status);
}

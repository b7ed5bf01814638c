/* The table of options, and splitting the command line into options and operands. */
#include "cli/options.h"
#include "cli/suggestion.h"

#include <stdio.h>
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
    [OPTION_OVERLAP] =
        {"overlap", "N",
         "samples that neighbouring segments share, or a share such as 75%\n(default half)"},
    [OPTION_WINDOW] = {"window", "NAME",
                       "hann (the default), hamming, blackman, blackmanharris, flattop,\n"
                       "boxcar, kaiser:BETA or tukey:ALPHA"},
    [OPTION_BAND] = {"band", "LO:HI", "keep only these frequencies, such as 20:2k"},
    [OPTION_MEL] = {"mel", "N", "sum the frequencies into N mel bands, as librosa's filters do"},
    [OPTION_REDUCE] = {"reduce", "mean|max",
                       "how segments, and bins that share a pixel, are combined (default\n"
                       "mean); max keeps a short burst visible"},
    [OPTION_LOG_FREQUENCY] = {"log-frequency", NULL, "plot frequency on a logarithmic axis"},
    [OPTION_DB_RANGE] = {"db-range", "LO:HI", "the ends of the plot's dB scale, such as -120:-20"},
    [OPTION_SIZE] = {"size", "WxH", "the plot's size in pixels (default 1280x720)"},
    [OPTION_LOWPASS] = {"lowpass", "HZ", "keep what is below this frequency"},
    [OPTION_HIGHPASS] = {"highpass", "HZ", "keep what is above this frequency"},
    [OPTION_BANDPASS] = {"bandpass", "LO:HI", "keep this band"},
    [OPTION_BANDSTOP] = {"bandstop", "LO:HI", "remove this band"},
    [OPTION_WIDTH] = {"width", "HZ",
                      "of the transition from pass band to stop band (default: a tenth of\n"
                      "the edge's frequency)"},
    [OPTION_ORDER] = {"order", "N",
                      "use a Butterworth filter of this order, as butter and sosfilt"},
    [OPTION_TO_RATE] = {"to-rate", "HZ", "the sample rate of OUT"},
    [OPTION_SHIFT] = {"shift", "HZ",
                      "first add this to every frequency: -250k brings +250 kHz to 0 Hz"},
    [OPTION_TAPS_FILE] = {"taps", "FILE", "use these FIR taps, from a .npy file or a table"},
    [OPTION_SOS] = {"sos", "FILE", "use these second-order sections, 6 numbers each, as sosfilt"},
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
    [OPTION_CHUNK_KIB] = {"chunk-kib", "N", "pin the data that goes through all passes at a time"},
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
    [OPTION_TO_FORMAT] =
        {"to", "TYPE", "the samples of audio, raw or SigMF output: s16, s24, f32, cs8 and so on"},
    [OPTION_GAIN] = {"gain", "DB", "amplify audio, raw or SigMF output; -6 halves it"},
    [OPTION_START] = {"start", "T", "read from this time: seconds, or with ms, us or min"},
    [OPTION_DURATION] = {"duration", "T", "read for this long"},
    [OPTION_CHANNEL] = {"channel", "K", "read one channel, counted from 0"},
    [OPTION_IQ] = {"iq", NULL, "read two channels as I and Q"},
    [OPTION_RATE] = {"rate", "HZ", "samples a second, such as 2.4M (default: the file's own)"},
    [OPTION_CENTER] = {"center", "HZ", "the tuned frequency, which is added to frequency axes"},
    [OPTION_FORMAT] = {"format", "TYPE",
                       "read raw samples, whatever the name: cu8, cs8, cs16, cf32, s16, f32\n"
                       "and so on, or a SigMF datatype; csv reads a table"},
    [OPTION_CHANNELS] = {"channels", "N", "of raw samples, interleaved (default 1)"},
    [OPTION_SKIP_BYTES] = {"skip-bytes", "N", "the header before raw samples (default 0)"},
    [OPTION_BACKEND] = {"backend", "NAME",
                        "cuda, opencl, vulkan, cpu or reference; a device as vulkan:1;\n"
                        "a list as cuda,cpu"},
    [OPTION_HELP] = {"help", NULL, "show this help"},
    [OPTION_VERSION] = {"version", NULL, "show the version"},
};

/* Takes "--name", "--name=value" or "--name value" from words[0] on, and counts the words used. */
static bool take_option(char **words, command_line *call, int *used)
{
    const char *word = strcmp(words[0], "-h") == 0 ? "help" : words[0] + 2;
    const int length = (int)strcspn(word, "=");
    const phrase name = phrase_of("%.*s", length, word);
    suggestion nearest = {.word = name.text};
    bool found = false;
    for (option which = 0; which < OPTION_COUNT; which++) {
        const option_info *info = &options[which];
        suggestion_offer(&nearest, info->name);
        if (strcmp(info->name, name.text) != 0) continue;
        if (!info->value && word[length]) return WRONG_CALL("--%s takes no value", info->name);
        *used = info->value && !word[length] ? 2 : 1;
        call->value[which] = *used == 2 ? words[1] : word[length] ? word + length + 1 : "";
        if (!call->value[which])
            return WRONG_CALL("--%s needs a value, as in --%s %s", word, word, info->value);
        found = true;
    }
    return found || WRONG_CALL("there is no option %s%s; see %s %s%s--help", words[0],
                               suggestion_phrase(&nearest, "--").text, program_name,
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
    for (option given = 0; given < OPTION_COUNT; given++) {
        if (!call->value[given]) continue;
        suggestion nearest = {.word = options[given].name};
        for (option which = 0; which < OPTION_COUNT; which++)
            if (taken >> which & 1) suggestion_offer(&nearest, options[which].name);
        if (!nearest.name || nearest.edits > 0)
            return WRONG_CALL("%s takes no --%s%s; see %s %s --help", call->command, nearest.word,
                              suggestion_phrase(&nearest, "--").text, program_name, call->command);
    }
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

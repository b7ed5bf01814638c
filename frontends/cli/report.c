/* What the tool says on standard error: failures, wrong calls and progress. */
#include "cli/report.h"

#include <iconv.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

const char *program_name = "epicycle";

static bool is_silent;
static int first_status;
static char first_text[1024];
static double bar_drawn_at; /* 0 while no bar is on the screen */

static void erase_progress(void)
{
    if (bar_drawn_at != 0) fputs("\r\033[K", stderr);
    bar_drawn_at = 0;
}

void report(int status, const char *format, ...)
{
    va_list arguments;
    if (first_status == 0) {
        first_status = status;
        va_start(arguments, format);
        vsnprintf(first_text, sizeof first_text, format, arguments);
        va_end(arguments);
    }
    if (is_silent) return;
    erase_progress();
    fflush(stdout);
    va_start(arguments, format);
    fprintf(stderr, "%s: ", program_name);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
}

int exit_status(void)
{
    return first_status;
}

void silence_reports(void)
{
    is_silent = true;
}

const char *first_report(void)
{
    return first_text;
}

void show_progress(int64_t done, int64_t total)
{
    static const char full[] = "########################################";
    const int width = sizeof full - 1;
    const double now = seconds_now();
    if (done >= total) {
        erase_progress();
    } else if (now - bar_drawn_at > 0.1 && isatty(STDERR_FILENO)) {
        const double share = (double)done / (double)total;
        if (total >= ENDLESS)
            fprintf(stderr, "\r%lld samples", (long long)done);
        else
            fprintf(stderr, "\r[%-*.*s] %3d%%", width, (int)(share * width), full,
                    (int)(share * 100));
        bar_drawn_at = now;
    }
}

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

phrase phrase_of(const char *format, ...)
{
    phrase result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

phrase bytes_phrase(double bytes)
{
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    int unit = 0;
    for (; bytes >= 1024 && unit + 1 < COUNT_OF(units); unit++) bytes /= 1024;
    return phrase_of("%.4g %s", bytes, units[unit]);
}

phrase prefixed_phrase(double value, const char *gap)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T"};
    int prefix = 0;
    for (; fabs(value) >= 1000 && prefix + 1 < COUNT_OF(prefixes); prefix++) value /= 1000;
    return phrase_of("%.10g%s%s", value, gap, prefixes[prefix]);
}

phrase hertz_phrase(double hertz)
{
    return phrase_of("%sHz", prefixed_phrase(hertz, " ").text);
}

phrase printable_phrase(const char *text)
{
    phrase result = phrase_of("%s", text);
    char decoded[4 * sizeof result.text], *in = result.text, *out = decoded;
    size_t left = strlen(result.text), room = sizeof decoded;
    iconv_t validator = iconv_open("UTF-32", "UTF-8");
    const bool can_validate = (intptr_t)validator != -1;
    while (can_validate && iconv(validator, &in, &left, &out, &room) == (size_t)-1 && *in != '?')
        *in = '?';
    if (can_validate) iconv_close(validator);
    for (unsigned char *byte = (unsigned char *)result.text; *byte; byte++)
        if (*byte < ' ' || *byte == 127 || (*byte > 127 && !can_validate)) *byte = '?';
    return result;
}

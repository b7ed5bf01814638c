/* What the tool says on standard error: failures, wrong calls and progress. */
#ifndef EPICYCLE_CLI_REPORT_H
#define EPICYCLE_CLI_REPORT_H

#include <epicycle/epicycle.h>
#include <stdbool.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

enum { EXIT_FAILED = 1, EXIT_WRONG_CALL = 2 };

extern const char *program_name; /* which starts each report */

/* Prints one line, and keeps the first such status for exit_status(). */
__attribute__((format(printf, 2, 3))) void report(int status, const char *format, ...);
int exit_status(void);

/* For processes that must choose one report among them: after silence_reports() none is printed,
 * and first_report() has the text of the one that set the status. */
void silence_reports(void);
const char *first_report(void);

/* Throughout the tool, a function that returns false has already said why. */
#define FAIL(...) (report(EXIT_FAILED, __VA_ARGS__), false)
#define WRONG_CALL(...) (report(EXIT_WRONG_CALL, __VA_ARGS__), false)

/* Reports the library's message, unless the cause has been given already. */
static inline bool succeeded(epi_status status)
{
    if (status != EPI_OK && exit_status() == 0) report(EXIT_FAILED, "%s", epi_last_error());
    return status == EPI_OK;
}

/* The length of a signal from a pipe, until it ends. */
#define ENDLESS (INT64_C(1) << 48)

/* Draws a bar, if standard error is a terminal, and erases it once `done` reaches `total`. With a
 * total that is ENDLESS it shows a count. */
void show_progress(int64_t done, int64_t total);

/* Seconds on a clock that never goes back. */
double seconds_now(void);

/* A short text that is returned by value, and so lasts until the end of the calling statement. */
typedef struct {
    char text[320];
} phrase;
__attribute__((format(printf, 1, 2))) phrase phrase_of(const char *format, ...);
phrase bytes_phrase(double bytes);                     /* "1.5 GiB" */
phrase prefixed_phrase(double value, const char *gap); /* 48000 as "48 k", or "48k" with no gap */
phrase hertz_phrase(double hertz);                     /* "48 kHz" */

/* Text from a user's file or its name, with '?' for control characters and invalid UTF-8. */
phrase printable_phrase(const char *text);

#endif

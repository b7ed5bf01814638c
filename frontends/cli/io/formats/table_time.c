/* The first column of a table: whether it is time, and the sample rate that it gives. */
#include "cli/io/formats/table.h"

#include <ctype.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char word_gaps[] = " _-/()[].#%:";

/* Whether `word`, which ends at a gap, is in a list such as " time second ". */
static bool is_listed(const char *word, const char *list)
{
    return strcasestr(list, phrase_of(" %.*s ", (int)strcspn(word, word_gaps), word).text);
}

column_role role_of_heading(const char *heading)
{
    const char *first = heading + strspn(heading, word_gaps);
    for (const char *word = first; *word; word += strspn(word, word_gaps)) {
        if (is_listed(word, " time timestamp datetime date zeit ")) return COLUMN_TIME;
        word += strcspn(word, word_gaps);
    }
    if (is_listed(first, " second seconds ") || strcasecmp(first, "x-axis") == 0 ||
        strcmp(first, "t") == 0 || (is_listed(first, " t x ") && unit_of_heading(first) > 0))
        return COLUMN_TIME;
    if (is_listed(first, " frequency freq ")) return COLUMN_FREQUENCY;
    const bool is_index = is_listed(first, " index sample samples sequence n nr no ");
    return is_index ? COLUMN_INDEX : COLUMN_UNKNOWN;
}

double unit_of_heading(const char *heading)
{
    static const struct {
        const char *words;
        double seconds;
    } units[] = {{" s sec secs second seconds ", 1},
                 {" ms msec millis millisecond milliseconds ", 1e-3},
                 {" us \xc2\xb5s \xce\xbcs \xb5s usec micros microsecond microseconds ", 1e-6},
                 {" ns nsec nanosecond nanoseconds ", 1e-9},
                 {" ps ", 1e-12},
                 {" min minute minutes ", 60},
                 {" h hr hour hours ", 3600},
                 {" day days ", 86400}};
    const char *last = strchr(heading, 0);
    while (last > heading && strchr(word_gaps, last[-1])) last--;
    while (last > heading && !strchr(word_gaps, last[-1])) last--;
    if (last >= heading + 2 && strncmp(last - 2, "m/", 2) == 0) return 0; /* a speed */
    for (int i = 0; i < COUNT_OF(units); i++)
        if (is_listed(last, units[i].words)) return units[i].seconds;
    return 0;
}

static int significant_digits(const char *cell)
{
    int digits = 0;
    for (; *cell && tolower((unsigned char)*cell) != 'e'; cell++)
        digits += isdigit((unsigned char)*cell) && (digits > 0 || *cell != '0');
    return digits;
}

void time_column_add(time_column *column, const char *cell, long double value, int64_t line)
{
    enum { DAY = 86400 };
    if (column->count++ == 0) column->first = column->last = value;
    if (column->has_timestamps && value < DAY) /* a clock with no date passes midnight */
        value += DAY * roundl((column->last - value) / DAY);
    const double step = (double)(value - column->last);
    column->last = value;
    column->digits = (int)larger(column->digits, significant_digits(cell));
    if (column->count == 1) return;
    column->rises += step > 0;
    if (column->count == 2 || step < column->shortest.step || isnan(step)) {
        column->shortest.step = step;
        column->shortest.line = line;
    }
    if (column->count == 2 || step > column->longest.step) {
        column->longest.step = step;
        column->longest.line = line;
    }
}

/* Steps may differ by the rounding of the printed times, and by 1% more, but never by so much that
 * a missing row could hide. */
static double step_tolerance(const time_column *column, double step)
{
    const double largest = (double)fmaxl(fabsl(column->first), fabsl(column->last));
    const double last_place =
        column->has_timestamps ? 1e-3 : pow(10, floor(log10(largest)) + 1 - column->digits);
    return fmin(0.01 * step + last_place + 2 * DBL_EPSILON * largest, 0.45 * step);
}

/* The number with the fewest digits that is within a relative `doubt` of `value`. */
static double roundest(double value, double doubt)
{
    for (int digits = 1; digits <= DBL_DIG; digits++) {
        const double rounded = strtod(phrase_of("%.*g", digits, value).text, NULL);
        if (fabs(rounded - value) <= doubt * value) return rounded;
    }
    return value;
}

/* Spreadsheets store a date as the days since 1900. These are the years 1970 to 2099, with a whole
 * number of rows an hour. */
static bool could_be_serial_dates(const time_column *column, double step)
{
    const double per_hour = 1 / (24 * step);
    return column->unit == 0 && !column->has_timestamps && column->first >= 25569 &&
           column->first < 73051 && fabs(per_hour - round(per_hour)) < 1e-3 * per_hour;
}

bool time_column_finish(const time_column *column, source *input, bool has_rate, bool *is_axis)
{
    const int64_t steps = column->count - 1;
    *is_axis = column->role != COLUMN_UNKNOWN;
    if (column->role == COLUMN_FREQUENCY || steps < (*is_axis ? 1 : 2)) return true;

    const double span = (double)(column->last - column->first), step = span / (double)steps;
    const double under = step - column->shortest.step, over = column->longest.step - step;
    if (step > 0 && under <= step_tolerance(column, step) && over <= step_tolerance(column, step)) {
        *is_axis = true;
        if (column->role == COLUMN_INDEX) return true;
        if (!has_rate && could_be_serial_dates(column, step))
            return FAIL("%s: time is ambiguous: %.8Lg could be seconds, or a spreadsheet's date in "
                        "days. Head the column \"time (s)\" or \"time (days)\", or give --rate",
                        input->path, column->first);
        const double unit = column->unit > 0 ? column->unit : 1;
        input->rate = roundest(1 / (step * unit), (under + over) / span + 1e-12);
        input->time_origin = column->has_timestamps ? 0 : (double)column->first * unit;
        return true;
    }
    const bool mostly_rises = steps >= 4 && 5 * column->rises >= 4 * steps;
    if (*is_axis ? has_rate : !mostly_rises) return true;
    const bool is_gap = over >= under;
    return FAIL(
        "%s, line %" PRId64 ": %s is uneven: it steps by %.6g here, and by %.6g on average. %s",
        input->path,
        is_gap && column->shortest.step > 0 ? column->longest.line : column->shortest.line,
        column->role == COLUMN_INDEX ? "the index"
        : *is_axis                   ? "time"
                                     : "the first column rises like time, but",
        is_gap && column->shortest.step > 0 ? column->longest.step : column->shortest.step, step,
        *is_axis ? "To take the rows as evenly spaced, give --rate"
                 : "If it is time, head it \"time\" and give --rate. If it is a channel, put a "
                   "time or index column before it");
}

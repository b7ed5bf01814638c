/* The parts of the reader of text tables. */
#ifndef EPICYCLE_CLI_IO_FORMATS_TABLE_H
#define EPICYCLE_CLI_IO_FORMATS_TABLE_H

#include "cli/io/formats/formats.h"

/* ---- Cells ---- */

/* A row that is not empty, without the empty cells at its end. */
typedef struct {
    int64_t line; /* counted from 1 */
    int count;
    char **cell;
} table_row;

/* Gives each row to `visit`, until that returns false. With the delimiter ' ', a run of spaces is
 * one delimiter. Returns false if the file cannot be read as text. */
typedef bool row_visitor(void *user, const table_row *row);
bool table_split(source *input, char delimiter, row_visitor *visit, void *user);

/* Takes a decimal point or a decimal comma. */
bool parse_cell_number(const char *cell, double *value);

/* "2024-05-17 14:03:07.25", with or without the date or the time, in seconds. */
bool parse_cell_timestamp(const char *cell, long double *seconds);

/* ---- The column that may be time ---- */

typedef enum { COLUMN_UNKNOWN, COLUMN_TIME, COLUMN_INDEX, COLUMN_FREQUENCY } column_role;
column_role role_of_heading(const char *heading);

/* Seconds in the unit that a heading ends with, as in "Time (ms)"; 0 if it names none. */
double unit_of_heading(const char *heading);

typedef struct {
    column_role role;
    double unit; /* in seconds, or 0 if no heading names one */
    bool has_timestamps;
    int64_t count, rises;
    long double first, last;
    int digits; /* the most significant digits of any cell */
    struct {
        double step;
        int64_t line;
    } shortest, longest;
} time_column;

void time_column_add(time_column *column, const char *cell, long double value, int64_t line);

/* Decides whether the column is an axis or a channel. If it is time, this sets the input's rate. */
bool time_column_finish(const time_column *column, source *input, bool has_rate, bool *is_axis);

#endif

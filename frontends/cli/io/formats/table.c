/* Finding the table of numbers in an instrument's or a spreadsheet's export. Its columns are
 * channels. They are converted once into a temporary file of doubles, which is then read as raw
 * samples are. */
#include "cli/io/formats/table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static bool is_number(const char *cell)
{
    double value;
    return parse_cell_number(cell, &value);
}

static bool is_number_or_timestamp(const char *cell)
{
    long double value;
    return is_number(cell) || parse_cell_timestamp(cell, &value);
}

/* Whether the cells from `first` on are numbers, timestamps or empty. */
static bool is_numeric(const table_row *row, int first)
{
    for (int i = first; i < row->count; i++)
        if (*row->cell[i] && !is_number_or_timestamp(row->cell[i])) return false;
    return row->count > first;
}

/* ---- The layout, from the first rows ---- */

enum { ROWS_SAMPLED = 1000, CELLS_SAMPLED = 100000 };

typedef struct {
    char delimiter;
    int first,
        end; /* the columns that most numeric rows fill. Tektronix writes notes to their left */
    int votes;
    int rows, numeric_rows, numeric_cells, rows_with_number_first;
    int heading_cells;
    int64_t first_numeric_line;
    time_column first_column;
} layout;

static bool sample_row(void *user, const table_row *row)
{
    layout *guess = user;
    int first = 0;
    while (!*row->cell[first]) first++;
    guess->rows_with_number_first += is_number_or_timestamp(row->cell[first]);
    if (is_numeric(row, first)) {
        if (guess->numeric_rows++ == 0) guess->first_numeric_line = row->line;
        guess->first_column.has_timestamps = !is_number(row->cell[first]);
        guess->numeric_cells += row->count - first;
        time_column_add(&guess->first_column, "", strtod(row->cell[first], NULL), row->line);
        /* Boyer and Moore's majority vote. */
        const bool agrees = guess->first == first && guess->end == row->count;
        if (guess->votes == 0) {
            guess->first = first;
            guess->end = row->count;
        }
        guess->votes += agrees || guess->votes == 0 ? 1 : -1;
    } else if (guess->numeric_rows == 0) {
        guess->heading_cells = row->count;
    }
    return ++guess->rows < ROWS_SAMPLED && guess->numeric_cells < CELLS_SAMPLED;
}

static bool is_better(const layout *a, const layout *b)
{
    if (a->numeric_rows != b->numeric_rows) return a->numeric_rows > b->numeric_rows;
    if (a->numeric_cells != b->numeric_cells) return a->numeric_cells > b->numeric_cells;
    return a->rows_with_number_first > b->rows_with_number_first;
}

/* The delimiter is the one that gives the most rows of numbers. */
static bool find_layout(source *input, layout *best)
{
    layout guesses[] = {
        {.delimiter = '\t'}, {.delimiter = ';'}, {.delimiter = ','}, {.delimiter = ' '}};
    for (int i = 0; i < COUNT_OF(guesses); i++) {
        if (!table_split(input, guesses[i].delimiter, sample_row, &guesses[i])) return false;
        if (i == 0 || is_better(&guesses[i], best)) *best = guesses[i];
    }
    /* Rows such as "1,5" can also be one column with a decimal comma. */
    const layout *unsplit = &guesses[1];
    const time_column *column = &best->first_column;
    const bool counts_up =
        column->shortest.step > 0 && column->shortest.step == column->longest.step;
    if (best->delimiter != ',' || best->numeric_rows == 0 ||
        unsplit->numeric_rows < best->numeric_rows || best->heading_cells > 1 || counts_up ||
        column->has_timestamps)
        return true;
    const bool has_heading = best->heading_cells == 1;
    *best = *unsplit;
    return has_heading || FAIL("%s, line %" PRId64
                               ": the comma is ambiguous: it may separate two columns, or be a "
                               "decimal comma. Add a first line with a heading for each column",
                               input->path, best->first_numeric_line);
}

/* ---- The rows ---- */

typedef struct {
    source *input;
    layout where;
    table_row heading, above; /* copies of the last two rows before the numbers */
    FILE *values;
    int64_t frames, first_line, last_line;
    int width,
        *columns; /* the cells that the first row fills, with the one that may be time first */
    int axes;     /* how many of those are not channels, if the first is not */
    time_column time;
    int64_t point_line, comma_line; /* the first with each decimal mark */
    bool comma_is_decimal;          /* some comma cannot be a thousands separator */
    int64_t footer_line;
    phrase footer;
    bool failed;
} table;

#define REFUSE(job, line, format, ...)                                                             \
    FAIL("%s, line %" PRId64 ": " format, (job)->input->path, line, __VA_ARGS__)

static const char *cell_at(const table_row *row, int column)
{
    return column < row->count ? row->cell[column] : "";
}

static void free_row(table_row *row)
{
    for (int i = 0; i < row->count; i++) free(row->cell[i]);
    free(row->cell);
}

static bool keep_heading(table *job, const table_row *row)
{
    free_row(&job->above);
    job->above = job->heading;
    table_row *copy = &job->heading;
    *copy = (table_row){row->line, 0, calloc(row->count, sizeof *row->cell)};
    while (copy->cell && copy->count < row->count &&
           (copy->cell[copy->count] = strdup(row->cell[copy->count])))
        copy->count++;
    return copy->count == row->count || FAIL("out of memory");
}

static bool check_decimal_mark(table *job, const char *cell, int64_t line)
{
    const char *comma = strchr(cell, ',');
    if (comma) {
        const char *digits = cell + strspn(cell, "+-");
        const bool may_be_thousands = *digits != '0' && comma - digits <= 3 && strlen(comma) == 4;
        job->comma_is_decimal |= !may_be_thousands || job->where.delimiter == ';';
        if (!job->comma_line) job->comma_line = line;
    } else if (!job->point_line && strchr(cell, '.')) {
        job->point_line = line;
    }
    return !job->comma_line || !job->point_line ||
           REFUSE(job, line,
                  "\"%s\" is ambiguous, because line %" PRId64 " has a decimal %s; save the "
                  "numbers with no thousands separators",
                  cell, comma ? job->point_line : job->comma_line, comma ? "point" : "comma");
}

static bool convert_cell(table *job, const table_row *row, int index)
{
    const int column = job->columns[index];
    const char *cell = cell_at(row, column);
    const bool is_timestamp = index == 0 && job->time.has_timestamps;
    double value = 0;
    long double seconds = 0;
    if (!*cell) return REFUSE(job, row->line, "the cell in column %d is empty", column + 1);
    if (is_timestamp ? !parse_cell_timestamp(cell, &seconds) : !parse_cell_number(cell, &value))
        return REFUSE(job, row->line, "\"%.60s\" in column %d is not a %s",
                      printable_phrase(cell).text, column + 1, is_timestamp ? "time" : "number");
    if (index == 0) time_column_add(&job->time, cell, is_timestamp ? seconds : value, row->line);
    fwrite(&value, sizeof value, 1, job->values);
    return is_timestamp || check_decimal_mark(job, cell, row->line);
}

static bool convert_row(table *job, const table_row *row)
{
    int filled = 0;
    for (int column = job->where.first; column < row->count; column++)
        filled += *row->cell[column] != 0;
    for (int index = 0; index < job->width; index++)
        if (!convert_cell(job, row, index)) return false;
    if (filled > job->width)
        return REFUSE(job, row->line,
                      "it has %d values, and line %" PRId64 " has %d, so a cell there is empty",
                      filled, job->first_line, job->width);
    job->frames++;
    job->last_line = row->line;
    return true;
}

/* Many instruments put a row of units under the names: "second,Volt" or "(ms),(V)". */
static const table_row *row_of_names(const table *job)
{
    const char *name = cell_at(&job->above, job->where.first);
    const bool is_axis = role_of_heading(name) != COLUMN_UNKNOWN || strcmp(name, "X") == 0;
    const bool has_units =
        is_axis && job->above.count >= job->where.end && !strchr(name, ':') &&
        (!is_number(cell_at(&job->above, job->where.end - 1)) || strcasecmp(name, "x-axis") == 0);
    return has_units ? &job->above : &job->heading;
}

static void move_column(table *job, int from, int to)
{
    const int column = job->columns[from];
    memmove(job->columns + to + 1, job->columns + to, (from - to) * sizeof column);
    job->columns[to] = column;
}

/* A column that is headed "time" may follow an index or the channels, and may be repeated. */
static void gather_axes(table *job, const table_row *names)
{
    const char *first = cell_at(names, job->columns[0]);
    const column_role role = *first ? role_of_heading(first) : COLUMN_INDEX;
    const char *time = role == COLUMN_TIME ? first : NULL;
    job->axes = role != COLUMN_UNKNOWN;
    for (int i = 1; i < job->width && job->axes + 1 < job->width; i++) {
        const char *name = cell_at(names, job->columns[i]);
        const bool is_time = role_of_heading(name) == COLUMN_TIME &&
                             (role == COLUMN_INDEX ? i == 1 : strncasecmp(name, "time", 4) == 0);
        if (time ? strcmp(name, time) != 0 : !is_time) continue;
        move_column(job, i, time ? job->axes : 0);
        job->axes++;
        time = name;
    }
}

static void find_axis(table *job, const table_row *first_row)
{
    const table_row *names = row_of_names(job);
    const bool has_names = names->count >= job->where.end; /* otherwise it is a title */
    if (has_names) gather_axes(job, names);
    const char *name = cell_at(names, job->columns[0]),
               *unit = cell_at(&job->heading, job->columns[0]);
    time_column *time = &job->time;
    *time = (time_column){.has_timestamps = !is_number(first_row->cell[job->columns[0]])};
    if (time->has_timestamps) time->role = COLUMN_TIME;
    if (time->has_timestamps || !has_names) return;
    time->role = role_of_heading(role_of_heading(name) == COLUMN_UNKNOWN ? unit : name);
    time->unit = unit_of_heading(unit_of_heading(unit) > 0 ? unit : name);
}

static int count_numbers(const table *job, const table_row *row)
{
    int count = 0;
    for (int i = 0; i < job->width; i++)
        count += is_number_or_timestamp(cell_at(row, job->columns[i]));
    return count;
}

/* Whether the row before the numbers is a damaged row of them, which must not pass for a heading.
 * Headings do hold numbers ("x-axis,1,2"), and so do notes ("Record Length,1000"). */
static bool follows_damaged_row(const table *job)
{
    const table_row *row = &job->heading, *above = &job->above;
    const int first = job->where.first;
    const char *lead = cell_at(row, first);
    if (row->count == first + 1 && row->line + 1 < job->first_line) return false; /* a title */
    if (is_number_or_timestamp(lead) || is_numeric(row, first) ||
        strcasestr(" n/a #n/a na null none - ? #ref! #value! #div/0! ",
                   phrase_of(" %s ", lead).text))
        return true;
    const bool is_under_heading = above->count == job->where.end && count_numbers(job, above) == 0;
    return count_numbers(job, row) > 0 && role_of_heading(lead) == COLUMN_UNKNOWN &&
           strcmp(lead, "channel") != 0 && (is_under_heading || strpbrk(lead, "0123456789"));
}

static bool start_table(table *job, const table_row *row)
{
    const int first = job->where.first;
    job->columns = calloc(row->count, sizeof *job->columns);
    if (!job->columns) return FAIL("out of memory");
    for (int column = first; column < row->count; column++)
        if (*row->cell[column]) job->columns[job->width++] = column;
    job->first_line = row->line;
    find_axis(job, row);
    return (!follows_damaged_row(job) || convert_row(job, &job->heading)) && convert_row(job, row);
}

/* Text may follow the table, unless it could be a damaged row of it. */
static bool is_footer(const table *job, const table_row *row)
{
    const char *lead = cell_at(row, job->where.first);
    if (row->count <= job->where.first) return true;
    if (!*lead || strchr("+-.0123456789", *lead) || is_number(lead)) return false;
    if (job->footer_line || row->line > job->last_line + 1) return true;
    return job->width > 1 && count_numbers(job, row) == 0;
}

static bool take_row(table *job, const table_row *row)
{
    const layout *where = &job->where;
    if (job->frames == 0) {
        const char *lead = cell_at(row, where->first);
        const bool starts = where->numeric_rows
                                ? *lead && row->count == where->end && is_numeric(row, where->first)
                                : is_number_or_timestamp(lead);
        return starts ? start_table(job, row) : keep_heading(job, row);
    }
    if (!is_footer(job, row))
        return job->footer_line
                   ? REFUSE(job, job->footer_line, "\"%.60s\" interrupts the table of numbers",
                            job->footer.text)
                   : convert_row(job, row);
    if (!job->footer_line) {
        job->footer_line = row->line;
        job->footer = printable_phrase(cell_at(row, (int)smaller(where->first, row->count - 1)));
    }
    return true;
}

static bool visit_row(void *user, const table_row *row)
{
    table *job = user;
    job->failed = !take_row(job, row);
    return !job->failed;
}

/* ---- The result ---- */

/* Rigol numbers the rows, and gives the time step under the heading "Increment". */
static void take_increment(const table *job)
{
    for (int column = job->where.end; column < job->above.count; column++) {
        double step;
        if (strcasecmp(job->above.cell[column], "Increment") == 0 &&
            parse_cell_number(cell_at(&job->heading, column), &step) && step > 0)
            job->input->rate = strtod(phrase_of("%.15g", 1 / step).text, NULL);
    }
}

/* The tool's own default headings are not names. It writes complex values as pairs of columns. */
static bool take_names(const table *job, int skipped)
{
    source *input = job->input;
    const table_row *names = row_of_names(job);
    bool has_pairs = (job->width - skipped) % 2 == 0;
    input->names = calloc(job->width + 1, sizeof *input->names);
    for (int i = 0; input->names && i < job->width; i++) {
        const char *name = names->count >= job->where.end ? cell_at(names, job->columns[i]) : "";
        if (i >= skipped)
            has_pairs &=
                strncmp(name, (i - skipped) % 2 ? "imag" : "real", 4) == 0 && strchr("_", name[4]);
        if (strncmp(name, "value", 5) == 0 && strchr("_", name[5])) name = "";
        if (name[0] == '\'' && name[1] && strchr("=+-@", name[1])) name++;
        if (!(input->names[i] = strdup(name))) break;
    }
    input->number.is_complex = has_pairs;
    return (input->names && input->names[job->width - 1]) || FAIL("out of memory");
}

static bool finish_table(table *job, bool has_rate)
{
    source *input = job->input;
    if (job->frames == 0)
        return FAIL("%s has no row of numbers. Only the first column may hold times, as "
                    "14:03:07.25 or 2024-05-17 14:03:07.25",
                    input->path);
    if (job->comma_line && !job->comma_is_decimal)
        return REFUSE(
            job, job->comma_line, "%s",
            "the comma is ambiguous: it may be a decimal comma or a "
            "thousands separator. Save the numbers with a decimal point and no separator");
    if (job->width == 1 && job->time.has_timestamps)
        return FAIL("%s has times, but no values", input->path);
    bool is_axis = false;
    if (job->width > 1 && !time_column_finish(&job->time, input, has_rate, &is_axis)) return false;
    if (job->time.role == COLUMN_INDEX) take_increment(job);

    const int skipped = is_axis ? (int)larger(job->axes, 1) : 0;
    input->kind = SOURCE_TABLE;
    input->format_name = "table";
    input->number = npy_number_of(EPI_F64);
    if (!take_names(job, skipped)) return false;
    source_set_frames(input, (job->width - skipped) / (input->number.is_complex ? 2 : 1),
                      job->frames);
    input->frame_scalars = job->width;
    input->first_scalar = skipped;
    return true;
}

bool table_open(source *input, bool has_rate)
{
    table job = {.input = input};
    bool ok = find_layout(input, &job.where) && (job.values = open_temporary()) != NULL &&
              table_split(input, job.where.delimiter, visit_row, &job) && !job.failed &&
              finish_table(&job, has_rate);
    if (job.values && !source_adopt_file(input, job.values)) ok = false;
    free(job.columns);
    free_row(&job.heading);
    free_row(&job.above);
    return ok;
}

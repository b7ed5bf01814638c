/* Spectra as curves, one for each channel. */
#include "cli/plot/figure.h"

#include <inttypes.h>
#include <math.h>

enum { HEIGHT = 720, WIDTH = FIGURE_WIDTH - MARGIN_LEFT - 44 };

/* Where bins outnumber pixels, each column of pixels keeps these of its bins. */
enum { LEAST, MEAN, MOST, SUMMARIES };

static double power_at(const array *values, int64_t element)
{
    if (!epi_type_is_complex(values->type)) return array_scalar(values, element);
    const double re = array_scalar(values, 2 * element), im = array_scalar(values, 2 * element + 1);
    return re * re + im * im;
}

static double *summary_of(const array *curves, int64_t line, int summary)
{
    return (double *)curves->data + (line * SUMMARIES + summary) * curves->shape.length[2];
}

static void summarize(const array *values, const coordinate *along, int64_t line, array *curves)
{
    const int64_t bins = values->shape.length[along->axis], columns = curves->shape.length[2];
    double *least = summary_of(curves, line, LEAST), *mean = summary_of(curves, line, MEAN),
           *most = summary_of(curves, line, MOST);
    int64_t counts[WIDTH] = {0};
    for (int64_t bin = 0; bin < bins; bin++) {
        const int64_t column = coordinate_rank(along, bin) * columns / bins;
        const double power = power_at(values, line_element(&values->shape, along->axis, line, bin));
        least[column] = counts[column]++ ? fmin(least[column], power) : power;
        most[column] = fmax(most[column], power);
        mean[column] += (power - mean[column]) / (double)counts[column];
    }
}

static void use_colour(cairo_t *page, int64_t line, double opacity)
{
    static const double colours[MAX_CHANNELS_PLOTTED][3] = {
        {0.05, 0.36, 0.68}, {0.88, 0.42, 0.04}, {0.05, 0.56, 0.38}, {0.72, 0.20, 0.52},
        {0.30, 0.66, 0.88}, {0.72, 0.60, 0.05}, {0.45, 0.30, 0.20}, {0.35, 0.35, 0.35}};
    cairo_set_source_rgba(page, colours[line][0], colours[line][1], colours[line][2], opacity);
}

static void trace(cairo_t *page, box frame, const plot_axis *level, const double *decibels,
                  int64_t columns, bool backward)
{
    const int64_t points = larger(columns, 2); /* a single bin is a level line */
    for (int64_t i = 0; i < points; i++) {
        const int64_t point = backward ? points - 1 - i : i;
        const double share = fmax(axis_share(level, decibels[smaller(point, columns - 1)]), -0.01);
        cairo_line_to(page, frame.x + frame.width * (double)point / (double)(points - 1),
                      frame.y + frame.height * (1 - share));
    }
}

static void draw_curves(cairo_t *page, box frame, const plot_axis *level, const array *curves,
                        bool with_range)
{
    const int64_t lines = curves->shape.length[0], columns = curves->shape.length[2];
    cairo_save(page);
    cairo_rectangle(page, frame.x, frame.y, frame.width, frame.height);
    cairo_clip(page);
    cairo_set_line_join(page, CAIRO_LINE_JOIN_ROUND);
    for (int64_t line = 0; with_range && line < lines; line++) {
        use_colour(page, line, 0.22);
        trace(page, frame, level, summary_of(curves, line, MOST), columns, false);
        cairo_stroke_preserve(page);
        trace(page, frame, level, summary_of(curves, line, LEAST), columns, true);
        cairo_fill(page);
    }
    cairo_set_line_width(page, columns > WIDTH / 2 ? 1.2 : 1.8);
    for (int64_t line = 0; line < lines; line++) {
        use_colour(page, line, lines > 1 ? 0.85 : 1);
        trace(page, frame, level, summary_of(curves, line, MEAN), columns, false);
        cairo_stroke(page);
    }
    cairo_restore(page);
}

static void draw_legend(cairo_t *page, box frame, int64_t lines)
{
    const double spacing = 22, width = 130;
    const box legend = {frame.x + frame.width - width - 12, frame.y + 12, width,
                        spacing * (double)lines + 10};
    cairo_set_source_rgba(page, 1, 1, 1, 0.88);
    cairo_rectangle(page, legend.x, legend.y, legend.width, legend.height);
    cairo_fill(page);
    for (int64_t line = 0; line < lines; line++) {
        const double y = legend.y + 16 + spacing * (double)line;
        use_colour(page, line, 1);
        cairo_rectangle(page, legend.x + 10, y - 1.5, 24, 3);
        cairo_fill(page);
        draw_text(page, phrase_of("Channel %" PRId64, line).text, TICK_POINTS, legend.x + 42, y, 0);
    }
}

static bool plot_curves(output *out, plot_text text, const array *values, const coordinate *along,
                        int64_t lines)
{
    const int64_t bins = values->shape.length[along->axis];
    array curves = {EPI_F64, {3, {lines, SUMMARIES, smaller(bins, WIDTH)}}, NULL};
    if (!array_allocate(&curves, "the plot")) return false;
    for (int64_t line = 0; line < lines; line++) summarize(values, along, line, &curves);
    const plot_axis level =
        to_decibels(curves.data, shape_count(&curves.shape), 0, 160, text.level);
    const plot_axis frequency = coordinate_axis(along, bins, 0);
    if (bins > WIDTH)
        text.method = phrase_of("%s · mean and range of each pixel's bins", text.method.text);

    const box frame = {MARGIN_LEFT, MARGIN_TOP, WIDTH, HEIGHT - MARGIN_TOP - MARGIN_BOTTOM};
    cairo_t *page = figure_start(HEIGHT, &text);
    draw_axis(page, frame, SIDE_BOTTOM, &frequency, true);
    draw_axis(page, frame, SIDE_LEFT, &level, true);
    draw_curves(page, frame, &level, &curves, bins > WIDTH);
    if (lines > 1) draw_legend(page, frame, lines);
    draw_frame(page, frame);
    array_free(&curves);
    return figure_finish(page, out);
}

bool plot_spectra(output *out, const plot_text *text, const array *values, const coordinate *along,
                  const coordinate *across)
{
    const int64_t bins = values->shape.length[along->axis];
    const int64_t lines = shape_count(&values->shape) / bins;
    if (lines == 0) return FAIL("%s is empty, so there is nothing to plot", text->input->path);
    if (!across && lines <= MAX_CHANNELS_PLOTTED)
        return plot_curves(out, *text, values, along, lines);

    static const coordinate row_numbers = {.quantity = AXIS_INDEX};
    if (!across) across = &row_numbers;
    heat_map map;
    if (!heat_map_create(&map, 1, bins, lines)) return false;
    for (int64_t line = 0; line < lines; line++)
        for (int64_t bin = 0; bin < bins; bin++)
            heat_map_add(&map, 0, coordinate_rank(along, bin), coordinate_rank(across, line),
                         power_at(values, line_element(&values->shape, along->axis, line, bin)));
    const plot_axis x = coordinate_axis(along, bins, 0.5), y = coordinate_axis(across, lines, 0.5);
    const bool ok = heat_map_plot(&map, out, text, &x, &y);
    array_free(&map.cells);
    return ok;
}

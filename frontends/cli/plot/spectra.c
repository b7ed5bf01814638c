/* Spectra as curves, one for each channel. */
#include "cli/plot/figure.h"

#include <math.h>

enum { MARGIN_RIGHT = 44 };

/* The bins that fall on one column of pixels make one point, which keeps these of their powers. */
enum { LEAST, MEAN, MOST, SUMMARIES };

typedef struct {
    array powers; /* lines x SUMMARIES x points */
    array shares; /* of the frequency axis, for each point */
    array ends;   /* the bin after each point's last */
    int64_t first_bin, points;
    bool has_ranges; /* some point has several bins */
} curves;

static double power_at(const array *values, int64_t element)
{
    if (!epi_type_is_complex(values->type)) return array_scalar(values, element);
    const double re = array_scalar(values, 2 * element), im = array_scalar(values, 2 * element + 1);
    return re * re + im * im;
}

/* The element of a line's bin, with bins counted in rising order of frequency. */
static int64_t element_of(const array *values, const coordinate *along, int64_t line, int64_t bin)
{
    if (along->two_sided) bin = (bin + (along->points + 1) / 2) % along->points;
    return line_element(&values->shape, along->axis, line, bin);
}

/* Bins beyond the axis are left out, except the nearest at each end, which leads the curve there.
 */
static bool group_bins(curves *plot, const plot_axis *axis, int64_t width)
{
    plot->shares = (array){EPI_F64, {1, {width + 3}}, NULL};
    plot->ends = (array){EPI_I64, {1, {width + 3}}, NULL};
    if (!array_allocate(&plot->shares, "the plot") || !array_allocate(&plot->ends, "the plot"))
        return false;
    double *shares = plot->shares.data, last_column = NAN;
    int64_t *ends = plot->ends.data, bin = 0;
    while (bin + 1 < axis->count &&
           (!(axis_share_of_bin(axis, bin + 1) > 1e-9) || !isfinite(axis_share_of_bin(axis, bin))))
        bin++;
    plot->first_bin = bin;
    for (double share = 0; bin < axis->count && share < 1 - 1e-9; bin++) {
        share = axis_share_of_bin(axis, bin);
        const double column = floor(share * (double)width);
        plot->has_ranges |= column == last_column;
        if (column != last_column) shares[plot->points++] = share;
        ends[plot->points - 1] = bin + 1;
        last_column = column;
    }
    return true;
}

static double *summary_of(const curves *plot, int64_t line, int summary)
{
    return (double *)plot->powers.data + (line * SUMMARIES + summary) * plot->points;
}

static void summarize(const curves *plot, const array *values, const coordinate *along,
                      int64_t line)
{
    const int64_t *ends = plot->ends.data;
    for (int64_t point = 0, bin = plot->first_bin; point < plot->points; point++) {
        const double count = (double)(ends[point] - bin);
        double least = INFINITY, mean = 0, most = 0;
        for (; bin < ends[point]; bin++) {
            const double power = power_at(values, element_of(values, along, line, bin));
            least = fmin(least, power);
            most = fmax(most, power);
            mean += power / count;
        }
        summary_of(plot, line, LEAST)[point] = least;
        summary_of(plot, line, MEAN)[point] = mean;
        summary_of(plot, line, MOST)[point] = most;
    }
}

static void use_colour(cairo_t *page, int64_t line, double opacity)
{
    static const double colours[MAX_CHANNELS_PLOTTED][3] = {
        {0.05, 0.36, 0.68}, {0.88, 0.42, 0.04}, {0.05, 0.56, 0.38}, {0.72, 0.20, 0.52},
        {0.30, 0.66, 0.88}, {0.72, 0.60, 0.05}, {0.45, 0.30, 0.20}, {0.35, 0.35, 0.35}};
    cairo_set_source_rgba(page, colours[line][0], colours[line][1], colours[line][2], opacity);
}

static void trace(cairo_t *page, box frame, const plot_axis *level, const curves *plot,
                  const double *decibels, bool backward)
{
    const int64_t count = larger(plot->points, 2); /* a single point is a level line */
    for (int64_t i = 0; i < count; i++) {
        const int64_t point = smaller(backward ? count - 1 - i : i, plot->points - 1);
        const double x = plot->points == 1 ? (double)i : ((double *)plot->shares.data)[point];
        const double y = fmin(fmax(axis_share(level, decibels[point]), -10), 10);
        cairo_line_to(page, frame.x + frame.width * fmin(fmax(x, -10), 10),
                      frame.y + frame.height * (1 - y));
    }
}

static void draw_curves(cairo_t *page, box frame, const plot_axis *level, const curves *plot,
                        int summary)
{
    const int64_t lines = plot->powers.shape.length[0];
    cairo_save(page);
    cairo_rectangle(page, frame.x, frame.y, frame.width, frame.height);
    cairo_clip(page);
    cairo_set_line_join(page, CAIRO_LINE_JOIN_ROUND);
    for (int64_t line = 0; plot->has_ranges && line < lines; line++) {
        use_colour(page, line, 0.22);
        trace(page, frame, level, plot, summary_of(plot, line, MOST), false);
        cairo_stroke_preserve(page);
        trace(page, frame, level, plot, summary_of(plot, line, LEAST), true);
        cairo_fill(page);
    }
    cairo_set_line_width(page, (double)plot->points > frame.width / 2 ? 1.2 : 1.8);
    for (int64_t line = 0; line < lines; line++) {
        use_colour(page, line, lines > 1 ? 0.85 : 1);
        trace(page, frame, level, plot, summary_of(plot, line, summary), false);
        cairo_stroke(page);
    }
    cairo_restore(page);
}

static void draw_legend(cairo_t *page, box frame, const source *input, int64_t lines)
{
    const double spacing = 22;
    double width = 0;
    for (int64_t line = 0; line < lines; line++)
        width = fmax(width, 52 + text_width(page, channel_label(input, line).text, TICK_POINTS));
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
        draw_text(page, channel_label(input, line).text, TICK_POINTS, legend.x + 42, y, 0);
    }
}

static bool plot_curves(output *out, plot_style style, const array *values, const coordinate *along,
                        int64_t lines)
{
    const int width = style.look.width ? style.look.width : DEFAULT_WIDTH;
    const int height = style.look.height ? style.look.height : DEFAULT_HEIGHT;
    const double zoom = figure_zoom(width, height);
    const box frame = {MARGIN_LEFT, MARGIN_TOP, width / zoom - MARGIN_LEFT - MARGIN_RIGHT,
                       height / zoom - MARGIN_TOP - MARGIN_BOTTOM};
    curves plot = {0};
    plot_axis frequency, level;
    bool ok = coordinate_axis(&frequency, &style, along, values->shape.length[along->axis], 0) &&
              group_bins(&plot, &frequency, (int64_t)(frame.width * zoom));
    plot.powers = (array){EPI_F64, {3, {lines, SUMMARIES, plot.points}}, NULL};
    ok = ok && array_allocate(&plot.powers, "the plot");
    for (int64_t line = 0; ok && line < lines; line++) summarize(&plot, values, along, line);
    ok = ok &&
         to_decibels(plot.powers.data, shape_count(&plot.powers.shape), 0, 160, &style, &level);
    if (ok) {
        if (plot.has_ranges)
            style.method = phrase_of("%s · %s and range of each pixel's bins", style.method.text,
                                     style.look.takes_max ? "peak" : "mean");
        cairo_t *page = figure_start(width, height, &style);
        draw_axis(page, frame, SIDE_BOTTOM, &frequency, true);
        draw_axis(page, frame, SIDE_LEFT, &level, true);
        draw_curves(page, frame, &level, &plot, style.look.takes_max ? MOST : MEAN);
        const bool are_channels = along->axis == values->shape.rank - 1;
        if (lines > 1 || (are_channels && source_row_name(style.input, 0)))
            draw_legend(page, frame, are_channels ? style.input : &(source){0}, lines);
        draw_frame(page, frame);
        ok = figure_finish(page, out);
    }
    array_free(&plot.powers);
    array_free(&plot.ends);
    array_free(&plot.shares);
    return ok;
}

bool plot_spectra(output *out, const plot_style *style, const array *values,
                  const coordinate *along, const coordinate *across)
{
    const int64_t bins = values->shape.length[along->axis];
    const int64_t lines = shape_count(&values->shape) / bins;
    if (lines == 0) return FAIL("%s is empty, so there is nothing to plot", style->input->path);
    if (!across && lines <= MAX_CHANNELS_PLOTTED)
        return plot_curves(out, *style, values, along, lines);

    static const coordinate row_numbers = {.quantity = AXIS_INDEX};
    const coordinate *rows = across ? across : &row_numbers;
    heat_map map = {0};
    array column = {EPI_F64, {1, {lines}}, NULL};
    plot_axis x, y;
    bool ok = coordinate_axis(&x, style, along, bins, 0.5) &&
              coordinate_axis(&y, style, rows, lines, 0.5) &&
              heat_map_create(&map, style, 1, &x, &y, across) &&
              array_allocate(&column, "the plot");
    for (int64_t bin = 0; ok && bin < bins; bin++) {
        for (int64_t line = 0; line < lines; line++)
            ((double *)column.data)[coordinate_rank(rows, line)] =
                power_at(values, element_of(values, along, line, bin));
        heat_map_add(&map, 0, bin, column.data);
    }
    ok = ok && heat_map_plot(&map, out);
    array_free(&column);
    heat_map_free(&map);
    return ok;
}

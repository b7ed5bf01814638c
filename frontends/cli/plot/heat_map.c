/* Heat maps, in panels one above another, with a colour bar. */
#include "cli/plot/figure.h"

#include <math.h>
#include <string.h>

enum {
    MARGIN_RIGHT = 150,
    PANEL_GAP = 22,
    BAR_GAP = 22,
    BAR_WIDTH = 22,
    STACKED_PANEL_HEIGHT = 290
};

/* In pixels. */
static box panel_frame(const heat_map *map, int64_t panel)
{
    const double zoom = figure_zoom(map->page_width, map->page_height);
    const double width = (double)map->pixels.shape.length[1],
                 height = (double)map->pixels.shape.length[2];
    const double gap = round(fmin(PANEL_GAP * zoom, map->page_height / 34.0));
    return (box){round(MARGIN_LEFT * zoom),
                 round(MARGIN_TOP * zoom) + (height + gap) * (double)panel, width, height};
}

static void lay_out(heat_map *map, int64_t panels, bool keeps_proportions)
{
    enum {
        ACROSS = MARGIN_LEFT + MARGIN_RIGHT,
        DOWN = MARGIN_TOP + MARGIN_BOTTOM,
        NARROWEST_PAGE = 640
    };
    const plot_options *look = &map->style->look;
    map->page_width = look->width ? look->width : DEFAULT_WIDTH;
    map->page_height = look->height        ? look->height
                       : keeps_proportions ? DEFAULT_WIDTH - ACROSS + DOWN
                       : panels == 1
                           ? DEFAULT_HEIGHT
                           : (int)panels * (STACKED_PANEL_HEIGHT + PANEL_GAP) - PANEL_GAP + DOWN;
    const double zoom = figure_zoom(map->page_width, map->page_height);
    const double gaps = panel_frame(map, panels - 1).y - panel_frame(map, 0).y; /* no heights yet */
    double width = floor(map->page_width - ACROSS * zoom);
    double height = floor((map->page_height - DOWN * zoom - gaps) / (double)panels);
    if (keeps_proportions) {
        const double columns = (map->x.high - map->x.low) / map->x.step,
                     rows = (map->y.high - map->y.low) / map->y.step;
        const double scale = fmin(width / columns, height / rows), thinnest = 32 * zoom;
        width = round(fmax(scale * columns, thinnest));
        height = round(fmax(scale * rows, thinnest));
        if (!look->width) {
            map->page_width = (int)fmax(width + ACROSS, NARROWEST_PAGE);
            map->page_height = (int)fmax(height + DOWN, 400);
        }
    }
    map->pixels = (array){EPI_F64, {3, {panels, (int64_t)width, (int64_t)height}}, NULL};
}

bool heat_map_create(heat_map *map, const plot_style *style, int64_t panels, const plot_axis *x,
                     const plot_axis *y, bool keeps_proportions)
{
    *map = (heat_map){style, *x, *y, .pending = {EPI_F64, {2, {panels, y->count}}, NULL}};
    lay_out(map, panels, keeps_proportions);
    const int64_t height = map->pixels.shape.length[2];
    map->row_bins = (array){EPI_I64, {2, {height, 2}}, NULL};
    if (!array_allocate(&map->pixels, "the plot") || !array_allocate(&map->pending, "the plot") ||
        !array_allocate(&map->row_bins, "the plot"))
        return false;
    for (int64_t row = 0; row < height; row++)
        axis_bins_of_pixel(y, row, height, (int64_t *)map->row_bins.data + 2 * row);
    return true;
}

void heat_map_free(heat_map *map)
{
    array_free(&map->row_bins);
    array_free(&map->pending);
    array_free(&map->pixels);
}

/* A NaN is kept, so that it is noticed. */
static double greater(double a, double b)
{
    return b > a || isnan(b) ? b : a;
}

/* Reduces the sums or maxima of some columns to one column of pixels. */
static void fill_pixels(const heat_map *map, const double *pending, int64_t columns, double *pixels)
{
    const bool takes_max = map->style->look.takes_max;
    const int64_t *bins = map->row_bins.data;
    for (int64_t row = 0; row < map->row_bins.shape.length[0]; row++, bins += 2) {
        double value = 0;
        for (int64_t bin = bins[0]; bin < bins[1]; bin++)
            value = takes_max ? greater(value, pending[bin]) : value + pending[bin];
        pixels[row] = takes_max ? value : value / (double)(columns * (bins[1] - bins[0]));
    }
}

/* A peak is drawn three pixels wide, because one pixel is easy to miss. */
static void columns_of_pixel(const heat_map *map, int64_t x, int64_t range[2])
{
    const int64_t width = map->pixels.shape.length[1];
    const int64_t cells =
        map->style->look.takes_max && map->x.count > width ? (width + 2) / 3 : width;
    axis_bins_of_pixel(&map->x, x * cells / width, cells, range);
}

void heat_map_add(heat_map *map, int64_t panel, int64_t column, const double *powers)
{
    const int64_t width = map->pixels.shape.length[1], height = map->pixels.shape.length[2],
                  bins = map->y.count;
    double *pending = (double *)map->pending.data + panel * bins;
    int64_t *x = &map->next_x[panel], range[2];
    if (*x == width) return;
    columns_of_pixel(map, *x, range);
    if (column < range[0]) return;
    if (column == range[0])
        memcpy(pending, powers, bins * sizeof *pending);
    else if (map->style->look.takes_max)
        for (int64_t bin = 0; bin < bins; bin++) pending[bin] = greater(pending[bin], powers[bin]);
    else
        for (int64_t bin = 0; bin < bins; bin++) pending[bin] += powers[bin];

    /* Where a column is wider than a pixel, it completes several. */
    while (*x < width && range[1] == column + 1) {
        fill_pixels(map, pending, range[1] - range[0],
                    (double *)map->pixels.data + (panel * width + *x) * height);
        columns_of_pixel(map, ++*x, range);
        if (range[0] == column) memcpy(pending, powers, bins * sizeof *pending);
    }
}

/* Black through violet and orange to pale yellow. Lightness only rises, so it survives grey print.
 */
static uint32_t colour_of(double share)
{
    static const double stops[][3] = {{2, 2, 12},     {30, 14, 72},   {82, 20, 112},
                                      {134, 36, 112}, {186, 56, 88},  {228, 92, 52},
                                      {248, 146, 24}, {250, 204, 64}, {253, 252, 184}};
    const double position = (share > 1 ? 1 : share > 0 ? share : 0) * (COUNT_OF(stops) - 1);
    const int stop = (int)smaller((int)position, COUNT_OF(stops) - 2);
    uint32_t pixel = 0;
    for (int i = 0; i < 3; i++)
        pixel = pixel << 8 | (uint32_t)(stops[stop][i] +
                                        (position - stop) * (stops[stop + 1][i] - stops[stop][i]));
    return pixel;
}

/* Paints a frame that is given in pixels, and returns it in units of drawing. Its columns of levels
 * start at the bottom, and lie `column_step` apart. */
static box paint(cairo_t *page, double zoom, box frame, const plot_axis *level,
                 const double *decibels, int64_t column_step)
{
    cairo_surface_t *surface = cairo_get_target(page);
    cairo_surface_flush(surface);
    unsigned char *pixels =
        cairo_image_surface_get_data(surface); /* if NULL, figure_finish() says why */
    const int64_t bottom = (int64_t)(frame.y + frame.height) - 1;
    const double scale = 1 / (level->high - level->low);
    for (int y = 0; pixels && y < frame.height; y++) {
        uint32_t *line =
            (uint32_t *)(pixels + (bottom - y) * cairo_image_surface_get_stride(surface));
        for (int x = 0; x < frame.width; x++)
            line[(int)frame.x + x] =
                colour_of((decibels[x * column_step + y] - level->low) * scale);
    }
    cairo_surface_mark_dirty(surface);
    const box drawn = {frame.x / zoom, frame.y / zoom, frame.width / zoom, frame.height / zoom};
    draw_frame(page, drawn);
    return drawn;
}

static void draw_channel_label(cairo_t *page, box frame, const char *label)
{
    cairo_set_source_rgba(page, 0, 0, 0, 0.55);
    cairo_rectangle(page, frame.x, frame.y, text_width(page, label, TICK_POINTS) + 20, 28);
    cairo_fill(page);
    cairo_set_source_rgb(page, 1, 1, 1);
    draw_text(page, label, TICK_POINTS, frame.x + 10, frame.y + 14, 0);
}

bool heat_map_plot(heat_map *map, output *out)
{
    const int64_t panels = map->pixels.shape.length[0], height = map->pixels.shape.length[2];
    const double zoom = figure_zoom(map->page_width, map->page_height);
    const box top = panel_frame(map, 0), last = panel_frame(map, panels - 1);
    const box bar = {round(top.x + top.width + BAR_GAP * zoom), top.y, round(BAR_WIDTH * zoom),
                     last.y + last.height - top.y};
    array shades = {EPI_F64, {1, {(int64_t)bar.height}}, NULL};
    plot_axis level;
    if (!to_decibels(map->pixels.data, shape_count(&map->pixels.shape), 0.02, 110, map->style,
                     &level) ||
        !array_allocate(&shades, "the plot"))
        return false;

    cairo_t *page = figure_start(map->page_width, map->page_height, map->style);
    for (int64_t panel = 0; panel < panels; panel++) {
        const double *decibels =
            (double *)map->pixels.data + panel * shape_span(&map->pixels.shape, 1, 3);
        const box frame = paint(page, zoom, panel_frame(map, panel), &level, decibels, height);
        plot_axis bottom = map->x;
        if (panel + 1 < panels) bottom.label = NULL;
        draw_axis(page, frame, SIDE_BOTTOM, &bottom, false);
        draw_axis(page, frame, SIDE_LEFT, &map->y, false);
        if (panels > 1)
            draw_channel_label(page, frame, channel_label(map->style->input, panel).text);
    }
    for (int i = 0; i < bar.height; i++)
        ((double *)shades.data)[i] = level.low + (level.high - level.low) * (i + 0.5) / bar.height;
    draw_axis(page, paint(page, zoom, bar, &level, shades.data, 0), SIDE_RIGHT, &level, false);
    array_free(&shades);
    return figure_finish(page, out);
}

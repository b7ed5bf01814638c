/* Heat maps, in panels one above another, with a colour bar. */
#include "cli/plot/figure.h"

#include <inttypes.h>
#include <math.h>

enum { WIDTH = FIGURE_WIDTH - MARGIN_LEFT - 150, PANEL_GAP = 22, BAR_GAP = 22, BAR_WIDTH = 22 };

static int64_t panel_height(int64_t panels)
{
    return panels == 1 ? 558 : 290;
}

bool heat_map_create(heat_map *map, int64_t panels, int64_t columns, int64_t rows)
{
    const array_shape shape = {
        3, {panels, smaller(rows, panel_height(panels)), smaller(columns, WIDTH)}};
    *map = (heat_map){columns, rows, {EPI_F64, shape, NULL}};
    return array_allocate(&map->cells, "the plot");
}

void heat_map_add(heat_map *map, int64_t panel, int64_t column, int64_t row, double power)
{
    const int64_t height = map->cells.shape.length[1], width = map->cells.shape.length[2];
    const int64_t y = row * height / map->rows, x = column * width / map->columns;
    ((double *)map->cells.data)[(panel * height + y) * width + x] += power;
}

/* How many of `count` positions fall in one of `cells` cells. */
static int64_t cell_size(int64_t cell, int64_t cells, int64_t count)
{
    return ((cell + 1) * count + cells - 1) / cells - (cell * count + cells - 1) / cells;
}

static void take_means(heat_map *map)
{
    const int64_t height = map->cells.shape.length[1], width = map->cells.shape.length[2];
    double *sums = map->cells.data;
    for (int64_t y = 0; y < shape_rows(&map->cells.shape); y++)
        for (int64_t x = 0; x < width; x++)
            sums[y * width + x] /= (double)(cell_size(y % height, height, map->rows) *
                                            cell_size(x, width, map->columns));
}

/* Black through violet and orange to pale yellow. Lightness only rises, so it survives grey print.
 */
static uint32_t colour_of(double share)
{
    static const double stops[][3] = {{2, 2, 12},     {30, 14, 72},   {82, 20, 112},
                                      {134, 36, 112}, {186, 56, 88},  {228, 92, 52},
                                      {248, 146, 24}, {250, 204, 64}, {253, 252, 184}};
    const double position = fmin(fmax(share, 0), 1) * (COUNT_OF(stops) - 1);
    const int stop = (int)fmin(position, COUNT_OF(stops) - 2);
    uint32_t pixel = 0;
    for (int i = 0; i < 3; i++)
        pixel = pixel << 8 | (uint32_t)(stops[stop][i] +
                                        (position - stop) * (stops[stop + 1][i] - stops[stop][i]));
    return pixel;
}

/* Stretches height x width levels over the frame, with the first row at the bottom. */
static void paint_cells(cairo_t *page, box frame, const plot_axis *level, const double *decibels,
                        int64_t height, int64_t width)
{
    cairo_surface_t *surface = cairo_get_target(page);
    cairo_surface_flush(surface);
    unsigned char *pixels = cairo_image_surface_get_data(surface);
    if (!pixels) return; /* figure_finish() says why */
    const int64_t bottom = (int64_t)(frame.y + frame.height) - 1;
    for (int y = 0; y < frame.height; y++) {
        uint32_t *line =
            (uint32_t *)(pixels + (bottom - y) * cairo_image_surface_get_stride(surface));
        const double *row = decibels + (int64_t)((y + 0.5) * (double)height / frame.height) * width;
        for (int x = 0; x < frame.width; x++)
            line[(int)frame.x + x] =
                colour_of(axis_share(level, row[(int)((x + 0.5) * (double)width / frame.width)]));
    }
    cairo_surface_mark_dirty(surface);
    draw_frame(page, frame);
}

static void draw_colour_bar(cairo_t *page, box frame, const plot_axis *level)
{
    enum { SHADES = 256 };
    double shades[SHADES];
    for (int i = 0; i < SHADES; i++)
        shades[i] = level->low + (level->high - level->low) * (i + 0.5) / SHADES;
    paint_cells(page, frame, level, shades, SHADES, 1);
    draw_axis(page, frame, SIDE_RIGHT, level, false);
}

bool heat_map_plot(heat_map *map, output *out, const plot_text *text, const plot_axis *x,
                   const plot_axis *y)
{
    const int64_t panels = map->cells.shape.length[0], height = map->cells.shape.length[1],
                  width = map->cells.shape.length[2];
    take_means(map);
    const plot_axis level =
        to_decibels(map->cells.data, shape_count(&map->cells.shape), 0.02, 110, text->level);

    const double pitch = (double)panel_height(panels) + PANEL_GAP;
    const double extent = pitch * (double)panels - PANEL_GAP;
    cairo_t *page = figure_start(MARGIN_TOP + (int)extent + MARGIN_BOTTOM, text);
    for (int64_t panel = 0; panel < panels; panel++) {
        const box frame = {MARGIN_LEFT, MARGIN_TOP + pitch * (double)panel, WIDTH,
                           pitch - PANEL_GAP};
        paint_cells(page, frame, &level, (double *)map->cells.data + panel * height * width, height,
                    width);
        plot_axis bottom = *x;
        if (panel + 1 < panels) bottom.label = NULL;
        draw_axis(page, frame, SIDE_BOTTOM, &bottom, false);
        draw_axis(page, frame, SIDE_LEFT, y, false);
        if (panels == 1) continue;
        cairo_set_source_rgba(page, 0, 0, 0, 0.55);
        cairo_rectangle(page, frame.x, frame.y, 96, 28);
        cairo_fill(page);
        cairo_set_source_rgb(page, 1, 1, 1);
        draw_text(page, phrase_of("Channel %" PRId64, panel).text, TICK_POINTS, frame.x + 10,
                  frame.y + 14, 0);
    }
    draw_colour_bar(page, (box){MARGIN_LEFT + WIDTH + BAR_GAP, MARGIN_TOP, BAR_WIDTH, extent},
                    &level);
    return figure_finish(page, out);
}

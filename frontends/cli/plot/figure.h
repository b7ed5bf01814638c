/* What every plot has: a page, a title, framed axes with ticks, and saving as PNG. */
#ifndef EPICYCLE_CLI_PLOT_FIGURE_H
#define EPICYCLE_CLI_PLOT_FIGURE_H

#include "cli/plot/plot.h"

#include <cairo.h>

enum { DEFAULT_WIDTH = 1280, DEFAULT_HEIGHT = 720 };
enum { MARGIN_LEFT = 108, MARGIN_TOP = 90, MARGIN_BOTTOM = 72 };
enum { LABEL_POINTS = 17, TICK_POINTS = 15 };

typedef struct {
    double x, y, width, height;
} box;

typedef enum { SIDE_BOTTOM, SIDE_LEFT, SIDE_RIGHT } box_side;

/* Pixels in a unit of drawing: 1, or less on a small page, so that the text still fits. */
double figure_zoom(int width, int height);

/* Starts a white page with its title. figure_finish() reports any failure, and frees it. */
cairo_t *figure_start(int width, int height, const plot_style *style);
bool figure_finish(cairo_t *page, output *out);

/* `align` is the share of the text that lies left of x; y is the middle of its capitals. Returns
 * its width. */
double draw_text(cairo_t *page, const char *text, double points, double x, double y, double align);
double text_width(cairo_t *page, const char *text, double points);

/* A table's heading for the channel, or "Channel 1". */
phrase channel_label(const source *input, int64_t channel);

void draw_frame(cairo_t *page, box frame);
void draw_axis(cairo_t *page, box frame, box_side side, const plot_axis *axis, bool with_grid);

/* The share of the axis that lies below `value`, or below the middle of a bin. */
double axis_share(const plot_axis *axis, double value);
double axis_share_of_bin(const plot_axis *axis, int64_t bin);

/* The bins that a pixel shows, of `pixels` along the axis: at least one, from range[0] up to but
 * not including range[1]. */
void axis_bins_of_pixel(const plot_axis *axis, int64_t pixel, int64_t pixels, int64_t range[2]);

/* Turns powers into dB. Unless the options give it, the axis runs from the highest down to where
 * only the share `clipped` lies below, or by `span` dB if that is less. Fails if one is not finite.
 */
bool to_decibels(double *powers, int64_t count, double clipped, double span,
                 const plot_style *style, plot_axis *axis);

#endif

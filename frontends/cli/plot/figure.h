/* What every plot has: a page, a title, framed axes with ticks, and saving as PNG. */
#ifndef EPICYCLE_CLI_PLOT_FIGURE_H
#define EPICYCLE_CLI_PLOT_FIGURE_H

#include "cli/plot/plot.h"

#include <cairo.h>

enum { FIGURE_WIDTH = 1280, MARGIN_LEFT = 108, MARGIN_TOP = 90, MARGIN_BOTTOM = 72 };
enum { LABEL_POINTS = 17, TICK_POINTS = 15 };

typedef struct {
    double x, y, width, height;
} box;

typedef enum { SIDE_BOTTOM, SIDE_LEFT, SIDE_RIGHT } box_side;

/* Starts a white page with its title. figure_finish() reports any failure, and frees it. */
cairo_t *figure_start(int height, const plot_text *text);
bool figure_finish(cairo_t *page, output *out);

/* `align` is the share of the text that lies left of x; y is the middle of its capitals. Returns
 * its width. */
double draw_text(cairo_t *page, const char *text, double points, double x, double y, double align);

void draw_frame(cairo_t *page, box frame);
void draw_axis(cairo_t *page, box frame, box_side side, const plot_axis *axis, bool with_grid);

/* The share of the axis that lies below `value`. */
double axis_share(const plot_axis *axis, double value);

/* Turns powers into dB, and gives an axis from the highest down to where only the share `clipped`
 * lies below, or by `span` dB if that is less. What is not finite becomes -infinity. */
plot_axis to_decibels(double *powers, int64_t count, double clipped, double span,
                      const char *label);

#endif

/* Plots of power in dB: curves against frequency, and heat maps. */
#ifndef EPICYCLE_CLI_PLOT_PLOT_H
#define EPICYCLE_CLI_PLOT_PLOT_H

#include "cli/io/output.h"

enum { MAX_CHANNELS_PLOTTED = 8 }; /* curves in one plot, or panels of one heat map */

/* What the command line asks of a plot. Each pair is 0, 0 if it was not given. */
typedef struct {
    int width, height;
    double band[2]; /* as offsets from the centre frequency */
    double decibels[2];
    bool log_frequency;
    bool takes_max; /* of the values that share a pixel, rather than their mean */
} plot_options;

/* Reads the options and checks the band against the spectrum of `input`, which is complex if
 * `two_sided`. Options that only a plot takes are refused for other output. */
bool plot_options_read(plot_options *look, const command_line *call, const output *out,
                       const source *input, bool two_sided);

typedef struct {
    plot_options look;
    const char *subject; /* "Spectrum", for the title */
    const source *input;
    phrase method;
    const char *level; /* the label of the dB scale */
} plot_style;

/* Plots powers, or the squared magnitudes of complex values. A few lines along the axis are curves,
 * and more are a heat map, as is any matrix whose other axis is the frequency `across`. */
bool plot_spectra(output *out, const plot_style *style, const array *values,
                  const coordinate *along, const coordinate *across);

typedef struct {
    double low, high;
    const char *label; /* NULL: ticks alone, with no numbers */
    enum { SCALE_LINEAR, SCALE_LOG, SCALE_MEL } scale;
    double unit; /* of the numbers on a linear axis; 0 counts as 1 */
    bool whole_numbers;

    /* The data has `count` bins in rising order, centred at first + i * step. On a mel axis those
     * two are in mel. */
    int64_t count;
    double first, step;
} plot_axis;

/* An axis that reaches `margin` bins past the first and the last, or that covers the band. */
bool coordinate_axis(plot_axis *axis, const plot_style *style, const coordinate *along,
                     int64_t count, double margin);

/* An axis of `count` segments, in seconds, or in samples if there is no rate. */
plot_axis time_axis(double first, double step, int64_t count, bool has_rate);

/* Panels of powers, reduced as they come to one value a pixel. */
typedef struct {
    const plot_style *style;
    plot_axis x, y;
    int page_width, page_height;
    array pixels;  /* panels x width x height */
    array pending; /* panels x y.count: the columns so far of each panel's next pixels */
    int64_t next_x[MAX_CHANNELS_PLOTTED];
    array row_bins; /* height x 2: the first bin of each row of pixels, and the end */
} heat_map;

/* With `keeps_proportions`, bins are square. Free the map whether or not this succeeds. */
bool heat_map_create(heat_map *map, const plot_style *style, int64_t panels, const plot_axis *x,
                     const plot_axis *y, bool keeps_proportions);
void heat_map_free(heat_map *map);

/* Takes y.count powers. Each panel's columns must come in order. */
void heat_map_add(heat_map *map, int64_t panel, int64_t column, const double *powers);
bool heat_map_plot(heat_map *map, output *out);

#endif

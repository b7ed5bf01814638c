/* Plots of power in dB: curves against frequency, and heat maps. */
#ifndef EPICYCLE_CLI_PLOT_PLOT_H
#define EPICYCLE_CLI_PLOT_PLOT_H

#include "cli/io/output.h"
#include "cli/io/source.h"

enum { MAX_CHANNELS_PLOTTED = 8 }; /* curves in one plot, or panels of one heat map */

typedef struct {
    const char *subject; /* "Spectrum", for the title */
    const source *input;
    phrase method;
    const char *level; /* the label of the dB scale */
} plot_text;

/* Plots powers, or the squared magnitudes of complex values. A few lines along the axis are curves,
 * and more are a heat map, as is any matrix whose other axis is the frequency `across`. */
bool plot_spectra(output *out, const plot_text *text, const array *values, const coordinate *along,
                  const coordinate *across);

/* Panels of columns x rows powers, averaged as they come into no more cells than there are pixels.
 */
typedef struct {
    int64_t columns, rows;
    array cells; /* panels x height x width */
} heat_map;

typedef struct {
    double low, high;
    const char *label; /* NULL: ticks alone, with no numbers */
    bool whole_numbers;
} plot_axis;

/* An axis for `count` positions, reaching `margin` positions past the first and the last. */
plot_axis coordinate_axis(const coordinate *along, int64_t count, double margin);

/* The caller frees map->cells. */
bool heat_map_create(heat_map *map, int64_t panels, int64_t columns, int64_t rows);
void heat_map_add(heat_map *map, int64_t panel, int64_t column, int64_t row, double power);
bool heat_map_plot(heat_map *map, output *out, const plot_text *text, const plot_axis *x,
                   const plot_axis *y);

#endif

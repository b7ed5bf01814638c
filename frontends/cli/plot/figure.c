/* What every plot has: a page, a title, framed axes with ticks, and saving as PNG. */
#include "cli/plot/figure.h"

#include <math.h>
#include <string.h>

static void use_ink(cairo_t *page, double grey)
{
    cairo_set_source_rgb(page, grey, grey, grey);
}

static double text_width(cairo_t *page, const char *text)
{
    cairo_text_extents_t extents;
    cairo_text_extents(page, text, &extents);
    return extents.x_advance;
}

double draw_text(cairo_t *page, const char *text, double points, double x, double y, double align)
{
    cairo_set_font_size(page, points);
    const double width = text_width(page, text);
    cairo_move_to(page, round(x - align * width), round(y + 0.36 * points));
    cairo_show_text(page, text);
    cairo_new_path(page);
    return width;
}

/* A file's name may be any bytes, and one that is not UTF-8 would spoil the whole page. */
static phrase printable(cairo_t *page, phrase words)
{
    cairo_t *trial = cairo_create(cairo_get_target(page));
    text_width(trial, words.text);
    const bool is_utf8 = cairo_status(trial) == CAIRO_STATUS_SUCCESS;
    cairo_destroy(trial);
    for (char *byte = words.text; *byte; byte++)
        if ((unsigned char)*byte < ' ' || (!is_utf8 && (unsigned char)*byte > '~')) *byte = '?';
    return words;
}

/* 48000 as "48 k", or as "48k" with no gap. */
static phrase with_prefix(double value, const char *gap)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T"};
    int prefix = 0;
    for (; fabs(value) >= 1000 && prefix + 1 < COUNT_OF(prefixes); prefix++) value /= 1000;
    return phrase_of("%.9g%s%s", value, gap, prefixes[prefix]);
}

cairo_t *figure_start(int height, const plot_text *text)
{
    cairo_surface_t *surface = cairo_image_surface_create(CAIRO_FORMAT_RGB24, FIGURE_WIDTH, height);
    cairo_t *page = cairo_create(surface);
    cairo_surface_destroy(surface);
    use_ink(page, 1);
    cairo_paint(page);
    cairo_font_options_t *font = cairo_font_options_create();
    cairo_font_options_set_antialias(font, CAIRO_ANTIALIAS_GRAY);
    cairo_set_font_options(page, font);
    cairo_font_options_destroy(font);

    const source *input = text->input;
    const phrase title =
        printable(page, phrase_of("%s of %s", text->subject, basename(input->path)));
    const double points = 22, room = FIGURE_WIDTH - 2 * MARGIN_LEFT;
    use_ink(page, 0.1);
    cairo_select_font_face(page, "sans-serif", CAIRO_FONT_SLANT_NORMAL, CAIRO_FONT_WEIGHT_BOLD);
    cairo_set_font_size(page, points);
    draw_text(page, title.text, points * fmin(1, room / text_width(page, title.text)), MARGIN_LEFT,
              32, 0);

    phrase notes = text->method;
    if (input->rate > 0)
        notes = phrase_of("%s · sampled at %sHz", notes.text, with_prefix(input->rate, " ").text);
    if (input->centre_frequency != 0)
        notes = phrase_of("%s · 0 Hz is %sHz", notes.text,
                          with_prefix(input->centre_frequency, " ").text);
    use_ink(page, 0.38);
    cairo_select_font_face(page, "sans-serif", CAIRO_FONT_SLANT_NORMAL, CAIRO_FONT_WEIGHT_NORMAL);
    draw_text(page, notes.text, TICK_POINTS, MARGIN_LEFT, 61, 0);
    return page;
}

static cairo_status_t write_bytes(void *file, const unsigned char *bytes, unsigned int count)
{
    fwrite(bytes, 1, count, file); /* output_check() finds a failure, with its cause */
    return CAIRO_STATUS_SUCCESS;
}

bool figure_finish(cairo_t *page, output *out)
{
    cairo_status_t status = cairo_status(page);
    if (status == CAIRO_STATUS_SUCCESS)
        status = cairo_surface_write_to_png_stream(cairo_get_target(page), write_bytes, out->file);
    const bool ok = status == CAIRO_STATUS_SUCCESS
                        ? output_check(out)
                        : FAIL("cannot draw %s: %s", out->path, cairo_status_to_string(status));
    cairo_destroy(page);
    return ok;
}

void draw_frame(cairo_t *page, box frame)
{
    use_ink(page, 0.25);
    cairo_set_line_width(page, 1);
    cairo_rectangle(page, frame.x - 0.5, frame.y - 0.5, frame.width + 1, frame.height + 1);
    cairo_stroke(page);
}

double axis_share(const plot_axis *axis, double value)
{
    return (value - axis->low) / (axis->high - axis->low);
}

/* The least of 1, 2 or 5 times a power of ten that is at least `least`. */
static double round_step(double least)
{
    const double power = pow(10, floor(log10(least))), leading = least / power;
    return power * (leading <= 1 ? 1 : leading <= 2 ? 2 : leading <= 5 ? 5 : 10);
}

static phrase tick_label(const plot_axis *axis, double value)
{
    const bool is_large = fmax(fabs(axis->low), fabs(axis->high)) >= 1e5;
    const phrase digits = is_large ? with_prefix(fabs(value), "") : phrase_of("%g", fabs(value));
    return phrase_of("%s%s", value < 0 ? "−" : "", digits.text);
}

static void draw_line(cairo_t *page, double grey, double x, double y, double dx, double dy)
{
    use_ink(page, grey);
    cairo_move_to(page, x, y);
    cairo_rel_line_to(page, dx, dy);
    cairo_stroke(page);
}

void draw_axis(cairo_t *page, box frame, box_side side, const plot_axis *axis, bool with_grid)
{
    const bool level = side == SIDE_BOTTOM;
    const double outward = side == SIDE_LEFT ? -1 : 1;
    const double edge = level ? frame.y + frame.height : frame.x + (outward > 0 ? frame.width : 0);
    const double length = level ? frame.width : frame.height, spacing = level ? 72 : 36;
    double step = round_step((axis->high - axis->low) * spacing / length), widest = 0;
    if (axis->whole_numbers) step = fmax(step, 1);

    cairo_set_line_width(page, 1);
    const double first = ceil(axis->low / step - 1e-9);
    for (int i = 0; i < length && (first + i - 1e-9) * step <= axis->high; i++) {
        const double value = (first + i) * step;
        const double along = round(axis_share(axis, value) * (length + 1)) - 0.5;
        const double x = level ? frame.x + along : edge;
        const double y = level ? edge : frame.y + frame.height - along;
        if (with_grid)
            draw_line(page, 0.9, x, y, level ? 0 : frame.width, level ? -frame.height : 0);
        draw_line(page, 0.15, x, y, level ? 0 : 6 * outward, level ? 6 : 0);
        if (!axis->label) continue;
        const phrase number = tick_label(axis, value);
        widest =
            fmax(widest, draw_text(page, number.text, TICK_POINTS, level ? x : x + 11 * outward,
                                   level ? y + 19 : y, level ? 0.5 : outward < 0));
    }
    if (!axis->label) return;

    cairo_save(page);
    use_ink(page, 0.1);
    if (level) {
        cairo_translate(page, frame.x + frame.width / 2, edge + 48);
    } else {
        cairo_translate(page, round(edge + outward * (widest + 30)), frame.y + frame.height / 2);
        cairo_rotate(page, -M_PI / 2);
    }
    draw_text(page, axis->label, LABEL_POINTS, 0, 0, 0.5);
    cairo_restore(page);
}

plot_axis coordinate_axis(const coordinate *along, int64_t count, double margin)
{
    if (count == 1) margin = 0.5;
    if (along->quantity == AXIS_INDEX)
        return (plot_axis){-margin, (double)count - 1 + margin, "Row", .whole_numbers = true};
    const double step = (along->rate ? along->rate : 1) / (double)along->points;
    const int64_t first = along->two_sided ? -(along->points / 2) : 0;
    return (plot_axis){((double)first - margin) * step,
                       ((double)(first + count - 1) + margin) * step,
                       along->rate ? "Frequency (Hz)" : "Frequency (cycles per sample)", false};
}

plot_axis to_decibels(double *powers, int64_t count, double clipped, double span, const char *label)
{
    enum { STEP = 5, MOST_STEPS = 64 };
    double peak = -INFINITY;
    for (int64_t i = 0; i < count; i++) {
        powers[i] = isfinite(powers[i]) && powers[i] > 0 ? 10 * log10(powers[i]) : -INFINITY;
        peak = fmax(peak, powers[i]);
    }
    const double high = isfinite(peak) ? STEP * (floor(peak / STEP) + 1) : 0;

    int64_t histogram[MOST_STEPS] = {0}, finite = 0;
    int steps = (int)fmin(span / STEP, MOST_STEPS);
    for (int64_t i = 0; i < count; i++) {
        if (!isfinite(powers[i])) continue;
        histogram[(int)fmin((high - powers[i]) / STEP, steps - 1)]++;
        finite++;
    }
    for (int64_t below = 0; steps > 2; steps--) {
        below += histogram[steps - 1];
        if ((double)below > clipped * (double)finite) break;
    }
    return (plot_axis){high - STEP * steps, high, label, false};
}

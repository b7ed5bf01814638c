/* What every plot has: a page, a title, framed axes with ticks, and saving as PNG. */
#include "cli/plot/figure.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static void use_ink(cairo_t *page, double grey)
{
    cairo_set_source_rgb(page, grey, grey, grey);
}

double text_width(cairo_t *page, const char *text, double points)
{
    cairo_text_extents_t extents;
    cairo_set_font_size(page, points);
    cairo_text_extents(page, text, &extents);
    return extents.x_advance;
}

double draw_text(cairo_t *page, const char *text, double points, double x, double y, double align)
{
    const double width = text_width(page, text, points);
    cairo_move_to(page, round(x - align * width), round(y + 0.36 * points));
    cairo_show_text(page, text);
    cairo_new_path(page);
    return width;
}

/* Shrinks the text to fit in `room`. */
static void draw_line_of_text(cairo_t *page, const char *text, double points, double y, double room)
{
    draw_text(page, text, points * fmin(1, room / text_width(page, text, points)), MARGIN_LEFT, y,
              0);
}

phrase channel_label(const source *input, int64_t channel)
{
    const char *name = source_row_name(input, channel);
    return name ? printable_phrase(phrase_of("%.48s", name).text)
                : phrase_of("Channel %" PRId64, channel);
}

double figure_zoom(int width, int height)
{
    return fmin(1, fmin(width / 640.0, height / 400.0));
}

cairo_t *figure_start(int width, int height, const plot_style *style)
{
    cairo_surface_t *surface = cairo_image_surface_create(CAIRO_FORMAT_RGB24, width, height);
    cairo_t *page = cairo_create(surface);
    cairo_surface_destroy(surface);
    use_ink(page, 1);
    cairo_paint(page);
    cairo_font_options_t *font = cairo_font_options_create();
    cairo_font_options_set_antialias(font, CAIRO_ANTIALIAS_GRAY);
    cairo_set_font_options(page, font);
    cairo_font_options_destroy(font);

    const double zoom = figure_zoom(width, height), room = width / zoom - MARGIN_LEFT - 24;
    cairo_scale(page, zoom, zoom);

    const source *input = style->input;
    const phrase title = phrase_of("%s of %s", style->subject, basename(input->path));
    use_ink(page, 0.1);
    cairo_select_font_face(page, "sans-serif", CAIRO_FONT_SLANT_NORMAL, CAIRO_FONT_WEIGHT_BOLD);
    draw_line_of_text(page, printable_phrase(title.text).text, 22, 32, room);

    phrase notes = style->method;
    if (input->rate > 0)
        notes = phrase_of("%s · sampled at %s", notes.text, hertz_phrase(input->rate).text);
    if (input->centre_frequency != 0)
        notes =
            phrase_of("%s · tuned to %s", notes.text, hertz_phrase(input->centre_frequency).text);
    use_ink(page, 0.38);
    cairo_select_font_face(page, "sans-serif", CAIRO_FONT_SLANT_NORMAL, CAIRO_FONT_WEIGHT_NORMAL);
    draw_line_of_text(page, notes.text, TICK_POINTS, 61, room);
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

/* The least of 1, 2 or 5 times a power of ten that is at least `least`. */
static double round_step(double least)
{
    const double power = pow(10, floor(log10(least))), leading = least / power;
    return power * (leading <= 1 ? 1 : leading <= 2 ? 2 : leading <= 5 ? 5 : 10);
}

enum { MOST_TICKS = 512 };

/* Ticks that are at least the share `gap` of the axis apart. A warped axis that spans several
 * octaves has them at 1, 2 and 5 times the powers of ten. Returns how many. */
static int choose_ticks(const plot_axis *axis, double gap, double ticks[MOST_TICKS])
{
    static const double leads[] = {1, 2, 5};
    int count = 0;
    if (axis->scale != SCALE_LINEAR && axis->high > 8 * axis->low &&
        (axis->scale == SCALE_LOG || axis->high > 2000)) {
        const bool has_room = axis_share(axis, axis->high / 2) < 1 - 0.7 * gap;
        double last = -1;
        for (int power = (int)floor(log10(axis->scale == SCALE_LOG ? axis->low : 100));
             pow(10, power) <= axis->high; power++)
            for (int i = 0; i < (has_room ? COUNT_OF(leads) : 1) && count < MOST_TICKS; i++) {
                const double value = leads[i] * pow(10, power), share = axis_share(axis, value);
                if (share < -1e-9 || share > 1 + 1e-9 || share < last + 0.6 * gap) continue;
                ticks[count++] = value;
                last = share;
            }
        return count;
    }
    double step =
        round_step((axis->high - axis->low) * gap * (axis->scale == SCALE_LINEAR ? 1 : 2));
    if (axis->whole_numbers) step = fmax(step, 1);
    const double first = ceil(axis->low / step - 1e-9);
    for (; count < MOST_TICKS && (first + count - 1e-9) * step <= axis->high; count++)
        ticks[count] = (first + count) * step;
    return count;
}

static phrase tick_label(const plot_axis *axis, double value)
{
    const double unit = axis->unit ? axis->unit : 1, magnitude = fabs(value) / unit;
    const bool has_prefix = axis->scale != SCALE_LINEAR || axis->high / unit >= 1e5;
    const phrase digits =
        has_prefix ? prefixed_phrase(magnitude, "") : phrase_of("%.12g", magnitude);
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
    const double length = level ? frame.width : frame.height;
    /* A narrow range far from zero has long numbers. */
    const bool is_long = fabs(axis->high) > 100 * (axis->high - axis->low);
    double ticks[MOST_TICKS], widest = 0;
    const int count = choose_ticks(axis, (!level ? 36 : is_long ? 110 : 72) / length, ticks);

    cairo_set_line_width(page, 1);
    for (int i = 0; i < count; i++) {
        const double value = ticks[i];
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
        cairo_translate(page, fmax(round(edge + outward * (widest + 30)), 12),
                        frame.y + frame.height / 2);
        cairo_rotate(page, -M_PI / 2);
    }
    const double fit = fmin(1, length / text_width(page, axis->label, LABEL_POINTS));
    draw_text(page, axis->label, LABEL_POINTS * fmax(fit, 0.5), 0, 0, 0.5);
    cairo_restore(page);
}

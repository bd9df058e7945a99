#include "plot.h"

#include "text.h"

#include <math.h>

// In SVG units. The legend lies under the axes and adds to the height.
enum { WIDTH = 440, LEFT = 62, RIGHT = WIDTH - 18, TOP = 10, BOTTOM = 220, LEGEND_TOP = BOTTOM + 58 };
enum { LEGEND_ROW = 18, LETTER_WIDTH = 7, KEY_WIDTH = 24, MOST_MARKED = 30 };

// Okabe and Ito's colour-blind-safe palette, without its yellow, which is faint on white.
static const char *const colours[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                      "#e69f00", "#56b4e9", "#000000"};
static const char *const dashes[] = {"none", "7 5", "1 4"};

static const char *colour_of(const sb_line *line) {
    return colours[line->style % SB_COUNT(colours)];
}

static const char *dashes_of(const sb_line *line) {
    return dashes[line->style / SB_COUNT(colours) % SB_COUNT(dashes)];
}

// False for NaN too. The bound keeps sums and spans finite.
static bool is_drawable(double value) {
    return fabs(value) < 1e150;
}

// ---- Thinning

typedef struct {
    sb_point points[SB_MOST_PLOTTED];
    int count;
} path;

static sb_point merge(const sb_point *points, size_t count) {
    sb_point merged = {0, 0, INFINITY, -INFINITY};
    double used = 0;
    for (const sb_point *point = points; point < points + count; point++) {
        if (!is_drawable(point->y))
            continue;
        merged = (sb_point){merged.x + point->x, merged.y + point->y, fmin(merged.low, point->low),
                            fmax(merged.high, point->high)};
        used++;
    }
    merged.x = used ? merged.x / used : points->x;
    merged.y = used ? merged.y / used : NAN;
    return merged;
}

static void thin(const sb_line *line, path *out) {
    size_t count = SB_MIN(line->count, SB_MOST_PLOTTED);
    for (size_t i = 0; i < count; i++) {
        size_t begin = i * line->count / count, end = (i + 1) * line->count / count;
        out->points[i] = merge(line->points + begin, end - begin);
    }
    out->count = (int)count;
}

// ---- Axes

typedef struct {
    double low, high, step;
    double from, to; // where low and high are drawn
} axis;

static double place(const axis *along, double value) {
    return along->from + (value - along->low) / (along->high - along->low) * (along->to - along->from);
}

static void include(axis *along, double value) {
    along->low = fmin(along->low, value);
    along->high = fmax(along->high, value);
}

// Gives the axis some length, and a step of 1, 2 or 5 times a power of ten.
static void choose_step(axis *along) {
    if (along->low > along->high)
        along->low = along->high = 0;
    double size = fmax(fabs(along->low), fabs(along->high));
    if (along->high - along->low <= fmax(size * 1e-4, 1e-150)) {
        along->low -= size > 1e-150 ? size / 10 : 0;
        along->high += size > 1e-150 ? size / 10 : 1;
    }
    double rough = (along->high - along->low) / 6, power = pow(10, floor(log10(rough)));
    along->step = power * (rough <= power ? 1 : rough <= 2 * power ? 2 : rough <= 5 * power ? 5 : 10);
}

static void fit_axes(const sb_plot *plot, const path *paths, axis *x, axis *y) {
    *x = (axis){0, 1, .from = LEFT, .to = RIGHT};
    *y = (axis){INFINITY, -INFINITY, .from = BOTTOM, .to = TOP};
    for (int i = 0; i < plot->count; i++) {
        if (plot->lines[i].count)
            include(x, plot->lines[i].points[plot->lines[i].count - 1].x);
        for (const sb_point *point = paths[i].points; point < paths[i].points + paths[i].count; point++) {
            include(x, point->x);
            if (isnan(point->y))
                continue;
            include(y, point->low);
            include(y, point->high);
        }
    }
    const char *label;
    const json_t *level;
    json_object_foreach (plot->levels, label, level)
        if (is_drawable(json_number_value(level)))
            include(y, json_number_value(level));
    choose_step(x);
    x->step = fmax(x->step, 1);
    choose_step(y);
    y->low = floor(y->low / y->step + 1e-6) * y->step;
    y->high = ceil(y->high / y->step - 1e-6) * y->step;
}

static sb_numeral tick_label(const axis *along, double value) {
    double size = fmax(fabs(along->low), fabs(along->high));
    bool scaled = value != 0 && size >= 1e4 && size < 1e9;
    double unit = !scaled ? 1 : size < 1e6 ? 1e3 : 1e6;
    sb_numeral out;
    snprintf(out.text, sizeof out.text, "%g%s", value / unit, !scaled ? "" : size < 1e6 ? "k" : "M");
    return out;
}

static void draw_ticks(GString *out, const axis *along, bool vertical) {
    for (long i = lround(ceil(along->low / along->step - 1e-6));
         (double)i <= along->high / along->step + 1e-6; i++) {
        double value = (double)i * along->step, at = place(along, value);
        if (vertical)
            sb_markup(out, "<path d='M%d %.1fH%d' stroke='#e4e6ea'/><text x='%d' y='%.1f' text-anchor='end'>",
                      LEFT, at, RIGHT, LEFT - 7, at + 4);
        else
            sb_markup(out,
                      "<path d='M%.1f %dv4' stroke='#80868f'/><text x='%.1f' y='%d' text-anchor='middle'>",
                      at, BOTTOM, at, BOTTOM + 18);
        sb_markup(out, "%s</text>", tick_label(along, value).text);
    }
}

static void draw_axes(GString *out, const sb_plot *plot, const axis *x, const axis *y) {
    draw_ticks(out, y, true);
    draw_ticks(out, x, false);
    sb_markup(out, "<path d='M%d %dH%d' stroke='#80868f'/>", LEFT, BOTTOM, RIGHT);
    sb_markup(out, "<text x='%d' y='%d' text-anchor='middle'>%s</text>", (LEFT + RIGHT) / 2, BOTTOM + 36,
              plot->x_label);
    sb_markup(out, "<text transform='translate(12 %d) rotate(-90)' text-anchor='middle'>%s</text>\n",
              (TOP + BOTTOM) / 2, plot->y_label);
}

// ---- Lines

static void trace(GString *out, bool first, double x, double y) {
    g_string_append_printf(out, "%c%.1f %.1f", first ? 'M' : 'L', x, y);
}

static void draw_band(GString *out, const sb_line *line, const sb_point *points, int count, const axis *x,
                      const axis *y) {
    bool wide = false;
    for (int i = 0; i < count; i++)
        wide |= points[i].low < points[i].high;
    if (!wide)
        return;
    sb_markup(out, "<path class='band' fill='%s' fill-opacity='.16' d='", colour_of(line));
    for (int i = 0; i < count; i++)
        trace(out, i == 0, place(x, points[i].x), place(y, points[i].high));
    for (int i = count - 1; i >= 0; i--)
        trace(out, false, place(x, points[i].x), place(y, points[i].low));
    g_string_append(out, "Z'/>");
}

static void open_stroke(GString *out, const char *role, const sb_line *line) {
    sb_markup(out, "<path class='%s' fill='none' stroke='%s' stroke-width='1.8' stroke-dasharray='%s' d='",
              role, colour_of(line), dashes_of(line));
}

// Points with no gap among them.
static void draw_stretch(GString *out, const sb_line *line, const sb_point *points, int count, const axis *x,
                         const axis *y) {
    draw_band(out, line, points, count, x, y);
    open_stroke(out, "line", line);
    for (int i = 0; i < count; i++)
        trace(out, i == 0, place(x, points[i].x), place(y, points[i].y));
    g_string_append(out, "'/>\n");
    for (int i = 0; i < count && (count == 1 || line->count <= MOST_MARKED); i++)
        sb_markup(out, "<circle cx='%.1f' cy='%.1f' r='2.6' fill='%s'><title>%s: %s at %.0f</title></circle>",
                  place(x, points[i].x), place(y, points[i].y), colour_of(line), line->label,
                  sb_format_number(points[i].y).text, points[i].x);
}

static void draw_line(GString *out, const sb_line *line, const path *thinned, const axis *x, const axis *y) {
    for (int begin = 0, end = 0; end <= thinned->count; end++)
        if (end == thinned->count || isnan(thinned->points[end].y)) {
            if (end > begin)
                draw_stretch(out, line, thinned->points + begin, end - begin, x, y);
            begin = end + 1;
        }
}

static void open_level(GString *out, const char *role, int number) {
    static const char *const patterns[] = {"8 4", "3 4", "1 3", "8 3 1 3"};
    sb_markup(out, "<path class='%s' stroke='#60666f' stroke-dasharray='%s' d='", role,
              patterns[number % SB_COUNT(patterns)]);
}

static void draw_levels(GString *out, const sb_plot *plot, const axis *y) {
    int number = 0;
    const char *label;
    const json_t *level;
    json_object_foreach (plot->levels, label, level) {
        if (!is_drawable(json_number_value(level)))
            continue;
        open_level(out, "level", number++);
        sb_markup(out, "M%d %.1fH%d'/>\n", LEFT, place(y, json_number_value(level)), RIGHT);
    }
}

// One that is too long for a row runs on below. Returns where its last row is.
static int draw_label(GString *out, const char *label, int x, int y) {
    enum { ROW_LETTERS = (WIDTH - LEFT - KEY_WIDTH) / LETTER_WIDTH };
    const long length = g_utf8_strlen(label, -1);
    for (long first = 0; first < length; first += ROW_LETTERS) {
        g_autofree char *part = g_utf8_substring(label, first, MIN(first + ROW_LETTERS, length));
        y += first ? LEGEND_ROW : 0;
        sb_markup(out, "<text x='%d' y='%d'>%s</text>", x, y, part);
    }
    return y;
}

// Ends the path of a key at (*x, *y) or on a new row, labels it, and moves on.
static void finish_key(GString *out, const char *label, int *x, int *y) {
    int width = KEY_WIDTH + LETTER_WIDTH * (int)g_utf8_strlen(label, -1);
    if (*x > LEFT && *x + width > WIDTH) {
        *x = LEFT;
        *y += LEGEND_ROW;
    }
    sb_markup(out, "M%d %dh%d'/>", *x, *y - 4, KEY_WIDTH - 6);
    *y = draw_label(out, label, *x + KEY_WIDTH, *y);
    *x += width + 12;
}

// Returns the height that the plot needs.
static int draw_legend(GString *out, const sb_plot *plot) {
    int x = LEFT, y = LEGEND_TOP, number = 0;
    for (const sb_line *line = plot->lines; line < plot->lines + plot->count; line++) {
        open_stroke(out, "key", line);
        finish_key(out, line->label, &x, &y);
    }
    const char *label;
    const json_t *level;
    json_object_foreach (plot->levels, label, level) {
        if (!is_drawable(json_number_value(level)))
            continue;
        g_autofree char *text = g_strdup_printf("%s %.4g", label, json_number_value(level));
        open_level(out, "key", number++);
        finish_key(out, text, &x, &y);
    }
    return y + 8;
}

void sb_draw_plot(GString *out, const sb_plot *plot) {
    path *paths = g_new(path, plot->count);
    for (int i = 0; i < plot->count; i++)
        thin(&plot->lines[i], &paths[i]);
    axis x, y;
    fit_axes(plot, paths, &x, &y);
    g_autoptr(GString) legend = g_string_new(NULL);
    int height = draw_legend(legend, plot);

    sb_markup(out,
              "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 %d %d' role='img' aria-label='%s by %s' "
              "font-family='system-ui, sans-serif' font-size='12' fill='#3d434c' stroke-linejoin='round' "
              "stroke-linecap='round'>\n",
              WIDTH, height, plot->y_label, plot->x_label);
    draw_axes(out, plot, &x, &y);
    draw_levels(out, plot, &y);
    for (int i = 0; i < plot->count; i++)
        draw_line(out, &plot->lines[i], &paths[i], &x, &y);
    g_string_append_printf(out, "%s</svg>\n", legend->str);
    g_free(paths);
}

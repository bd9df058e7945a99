// Clips that play without a script: a clip is a strip of SVG frames, which the style sheet rolls past a
// window.
#include "sections.h"
#include "text.h"

#include <sabir/metric.h>

enum { SIDE = 200, MOST_CELLS = 100 }; // of a frame

typedef struct {
    int shape, colour, hollow;
    double x, y, size, to_x, to_y;
    const char *label;
} mark;

static bool read_mark(const json_t *frame, size_t number, mark *m) {
    return !json_unpack(json_array_get(json_object_get(frame, "marks"), number), "[i FFFFF i b s]", &m->shape,
                        &m->x, &m->y, &m->size, &m->to_x, &m->to_y, &m->colour, &m->hollow, &m->label) &&
           m->shape >= 0 && m->shape <= SB_LINE;
}

// Each within a circle of diameter 20 around the origin.
static const char *const outlines[] = {
    [SB_CIRCLE] = "M10 0A10 10 0 0 0-10 0A10 10 0 0 0 10 0Z",
    [SB_TRIANGLE] = "M0-10L8.7 5H-8.7Z",
    [SB_SQUARE] = "M-7-7H7V7H-7Z",
    [SB_STAR] = "M0-10L2.4-3.2 9.5-3.1 3.8 1.2 5.9 8.1 0 4-5.9 8.1-3.8 1.2-9.5-3.1-2.4-3.2Z",
    [SB_CROSS] = "M-3-9.5H3V-3H9.5V3H3V9.5H-3V3H-9.5V-3H-3Z",
};

static void append_mark(GString *page, const mark *m, const mark *from) {
    sb_markup(page, "<g transform='translate(%.1f %.1f)' color='#%06x'>", SIDE * m->x, SIDE * m->y,
              m->colour);
    sb_markup(page, "<g style='--x:%.1fpx;--y:%.1fpx'>", SIDE * (from->x - m->x), SIDE * (from->y - m->y));
    if (m->shape == SB_LINE)
        sb_markup(page, "<path class='hollow' d='M0 0L%.1f %.1f'/>", SIDE * (m->to_x - m->x),
                  SIDE * (m->to_y - m->y));
    else
        sb_markup(page, "<path class='%s' transform='scale(%.3f)' d='%s'/>", m->hollow ? "hollow" : "solid",
                  SIDE * m->size / 20, outlines[m->shape]);
    const char *anchor = m->x < 0.25 ? "start" : m->x > 0.75 ? "end" : "middle"; // away from the edges
    if (*m->label)
        sb_markup(page, "<text y='%.1f' text-anchor='%s'>%s</text>", -SIDE * m->size / 2 - 3, anchor,
                  m->label);
    g_string_append(page, "</g></g>");
}

static void append_grid(GString *page, json_int_t cells) {
    if (cells < 2 || cells > MOST_CELLS)
        return;
    g_string_append(page, "<path class='cells' d='");
    for (int line = 1; line < cells; line++) {
        const double at = (double)SIDE * line / (double)cells;
        sb_markup(page, "M%.1f 0V%dM0 %.1fH%d", at, SIDE, at, SIDE);
    }
    g_string_append(page, "'/>");
}

static void append_frame(GString *page, const json_t *frame, const json_t *before, json_int_t cells) {
    sb_markup(page, "<div><svg viewBox='0 0 %d %d'>", SIDE, SIDE);
    append_grid(page, cells);
    mark m, from;
    for (size_t i = 0; read_mark(frame, i, &m); i++) {
        const bool glides = read_mark(before, i, &from) && from.shape == m.shape && from.colour == m.colour;
        append_mark(page, &m, glides ? &from : &m);
    }
    sb_markup(page, "</svg><p>%s</p></div>\n", sb_text_at(frame, "caption"));
}

void sb_append_clips(GString *page, const json_t *figure) {
    g_string_append(
        page, "<label><input type='checkbox' class='pause'> Pause</label> "
              "<label><input type='checkbox' class='unroll'> Show every frame</label><div class='reels'>\n");
    const json_t *clip, *frame;
    size_t c, f;
    json_array_foreach (json_object_get(figure, "clips"), c, clip) {
        const json_t *frames = json_object_get(clip, "frames");
        const json_t *picture = json_object_get(clip, "picture");
        g_string_append(page, "<figure>");
        if (picture)
            sb_markup(page, "<img alt='%s' src='data:image/png;base64,%s'>", sb_text_at(picture, "caption"),
                      sb_text_at(picture, "png"));
        sb_markup(page, "<div class='window'><div class='strip' style='--frames:%zu'>\n",
                  json_array_size(frames));
        json_array_foreach (frames, f, frame)
            append_frame(page, frame, f ? json_array_get(frames, f - 1) : NULL,
                         json_integer_value(json_object_get(clip, "grid")));
        sb_markup(page, "</div></div><figcaption>%s</figcaption></figure>\n", sb_text_at(clip, "caption"));
    }
    g_string_append(page, "</div>");
}

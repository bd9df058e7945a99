// Learning curves: for each stage, one plot for each measure, with a line for each evaluation that has it.
#include "folder.h"
#include "sections.h"
#include "text.h"

#include <math.h>
#include <string.h>

typedef struct {
    const GPtrArray *series;
    GPtrArray *evaluations; // names; the place of one is its lines' style
    bool *drawn;            // for each series
    const json_t *guides;   // {STAGE: {MEASURE: levels}}
} curves;

static const sb_series *series_at(const curves *all, guint i) {
    return g_ptr_array_index(all->series, i);
}

static sb_line line_of(curves *all, const sb_series *series) {
    g_autofree char *evaluation = g_strndup(series->name, strcspn(series->name, "/"));
    guint style = all->evaluations->len;
    if (!g_ptr_array_find_with_equal_func(all->evaluations, evaluation, g_str_equal, &style))
        g_ptr_array_add(all->evaluations, g_strdup(evaluation));
    return (sb_line){g_ptr_array_index(all->evaluations, style), (int)style, (sb_point *)series->points->data,
                     series->points->len};
}

static bool is_curve(const sb_line *line) {
    int defined = 0;
    for (size_t i = 0; i < line->count && defined < 2; i++)
        defined += isfinite(line->points[i].y) != 0;
    return defined == 2;
}

// Plots series `first` with the later ones of its stage and measure, unless they are all lone points.
static void append_plot(GString *out, curves *all, guint first) {
    const char *stage = series_at(all, first)->stage, *measure = sb_measure_of(series_at(all, first)->name);
    g_autoptr(GArray) lines = g_array_new(false, false, sizeof(sb_line));
    bool any_curve = false, thinned = false;
    for (guint i = first; i < all->series->len; i++) {
        const sb_series *series = series_at(all, i);
        if (!g_str_equal(series->stage, stage) || !g_str_equal(sb_measure_of(series->name), measure))
            continue;
        sb_line line = line_of(all, series);
        g_array_append_val(lines, line);
        any_curve |= is_curve(&line);
        thinned |= line.count > SB_MOST_PLOTTED;
        all->drawn[i] = true;
    }
    if (!any_curve)
        return;
    sb_markup(out, "<figure class='card'><figcaption>%s <small>%s</small></figcaption>\n", measure,
              thinned ? "local mean and range" : "");
    sb_draw_plot(out, &(sb_plot){"step", measure, (sb_line *)lines->data, (int)lines->len,
                                 json_object_get(json_object_get(all->guides, stage), measure)});
    g_string_append(out, "</figure>\n");
}

static bool has_company(const curves *all, guint i) {
    const char *measure = sb_measure_of(series_at(all, i)->name);
    for (guint other = i + 1; other < all->series->len; other++)
        if (g_str_equal(series_at(all, other)->stage, series_at(all, i)->stage) &&
            g_str_equal(sb_measure_of(series_at(all, other)->name), measure))
            return true;
    return false;
}

// Plots that compare lines come first, as they are what a reader looks for.
static GString *stage_plots(curves *all, const char *stage, bool details) {
    GString *plots = g_string_new(NULL);
    for (int lone_too = 0; lone_too < 2; lone_too++)
        for (guint i = 0; i < all->series->len; i++)
            if (!all->drawn[i] && g_str_equal(series_at(all, i)->stage, stage) &&
                sb_is_detail(series_at(all, i)->name) == details && (lone_too || has_company(all, i)))
                append_plot(plots, all, i);
    return plots;
}

static void append_stage(GString *page, curves *all, const char *stage) {
    g_autoptr(GString) plots = stage_plots(all, stage, false), details = stage_plots(all, stage, true);
    if (plots->len + details->len == 0)
        return;
    sb_markup(page, "<section><h2>Learning curves <small>stage %s</small></h2>\n", stage);
    g_string_append_printf(page, "<div class='plots'>%s</div>\n", plots->str);
    if (details->len)
        g_string_append_printf(
            page, "<details><summary>Curves in detail</summary><div class='plots'>%s</div></details>\n",
            details->str);
    g_string_append(page, "</section>\n");
}

void sb_append_curves(GString *page, const GPtrArray *series, const json_t *guides) {
    g_autoptr(GPtrArray) evaluations = g_ptr_array_new_with_free_func(g_free);
    bool *drawn = g_new0(bool, series->len);
    curves all = {series, evaluations, drawn, guides};
    for (guint i = 0; i < series->len; i++)
        line_of(&all, series_at(&all, i)); // hands out styles in the file's order
    for (guint i = 0; i < series->len; i++)
        if (!drawn[i])
            append_stage(page, &all, series_at(&all, i)->stage);
    g_free(drawn);
}

// The figures of figures.json (runtime/figures.h) as HTML, in a section for each evaluation.
#include "sections.h"
#include "text.h"

#include <math.h>

static void append_cells(GString *page, const char *tag, const json_t *cells) {
    for (size_t i = 0; i < json_array_size(cells); i++)
        sb_markup(page, "<%s>%s</%s>", tag, sb_text_of(json_array_get(cells, i)), tag);
}

static void append_table(GString *page, const json_t *table) {
    const json_t *rows = json_object_get(table, "rows");
    g_string_append(page, "<table class='rows'><thead><tr>");
    append_cells(page, "th", json_object_get(table, "headings"));
    g_string_append(page, "</tr></thead><tbody>\n");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        g_string_append(page, "<tr>");
        append_cells(page, "td", json_array_get(rows, i));
        g_string_append(page, "</tr>\n");
    }
    g_string_append(page, "</tbody></table>");
}

typedef struct {
    double largest; // in size
    bool whole;     // counts rather than shares
} shading;

static shading shading_of(const json_t *values) {
    shading scale = {0, true};
    for (size_t row = 0; row < json_array_size(values); row++)
        for (size_t i = 0; i < json_array_size(json_array_get(values, row)); i++) {
            double value = json_number_value(json_array_get(json_array_get(values, row), i));
            scale = (shading){fmax(scale.largest, fabs(value)), scale.whole && value == floor(value)};
        }
    return scale;
}

static void append_shaded_cell(GString *page, const json_t *cell, shading scale) {
    if (!json_is_number(cell)) {
        g_string_append(page, "<td class='faint'>&ndash;</td>");
        return;
    }
    double value = json_number_value(cell), shade = value == 0 ? 0 : fabs(value) / scale.largest;
    const char *ink = shade > 0.7 ? "dark" : shade < 0.005 ? "faint" : "";
    int decimals = scale.whole && scale.largest > 1 ? 0 : 2;
    g_string_append_printf(page, "<td class='%s%s' style='--shade:%.2f'>%.*f</td>", ink,
                           value < 0 ? " negative" : "", shade, decimals, value);
}

static void append_heatmap(GString *page, const json_t *heatmap) {
    const json_t *values = json_object_get(heatmap, "values");
    const json_t *columns = json_object_get(heatmap, "column_names");
    shading scale = shading_of(values);
    sb_markup(page, "<table class='grid'><tr><th></th><th class='axis' colspan='%zu'>%s</th></tr>\n",
              json_array_size(columns), sb_text_at(heatmap, "column_title"));
    sb_markup(page, "<tr><th class='axis'>%s</th>", sb_text_at(heatmap, "row_title"));
    append_cells(page, "th", columns);
    for (size_t row = 0; row < json_array_size(values); row++) {
        const json_t *cells = json_array_get(values, row);
        sb_markup(page, "</tr>\n<tr><th>%s</th>",
                  sb_text_of(json_array_get(json_object_get(heatmap, "row_names"), row)));
        for (size_t i = 0; i < json_array_size(cells); i++)
            append_shaded_cell(page, json_array_get(cells, i), scale);
    }
    g_string_append(page, "</tr></table>");
}

static void append_gallery(GString *page, const json_t *gallery) {
    const json_t *pictures = json_object_get(gallery, "pictures");
    const char *group = NULL;
    g_string_append(page, "<div class='groups'>");
    for (size_t i = 0; i < json_array_size(pictures); i++) {
        const json_t *picture = json_array_get(pictures, i);
        if (g_strcmp0(group, sb_text_at(picture, "group")) != 0) {
            g_string_append(page, group ? "</div>\n" : "");
            group = sb_text_at(picture, "group");
            sb_markup(page, "<div class='group'><h3>%s</h3>\n", group);
        }
        sb_markup(
            page,
            "<figure><img alt='%s' src='data:image/png;base64,%s'><figcaption>%s</figcaption></figure>\n",
            group, sb_text_at(picture, "png"), sb_text_at(picture, "caption"));
    }
    g_string_append(page, group ? "</div></div>" : "</div>");
}

// In the order that a section shows them.
static const struct {
    const char *type;
    void (*append)(GString *page, const json_t *figure);
} kinds[] = {{"clips", sb_append_clips},
             {"gallery", append_gallery},
             {"table", append_table},
             {"heatmap", append_heatmap}};

static bool same_evaluation(const json_t *a, const json_t *b) {
    return g_str_equal(sb_text_at(a, "stage"), sb_text_at(b, "stage")) &&
           g_str_equal(sb_text_at(a, "evaluation"), sb_text_at(b, "evaluation"));
}

static void append_section(GString *page, const json_t *figures, size_t begin, size_t end) {
    const json_t *first = json_array_get(figures, begin);
    sb_markup(page,
              "<section><h2>Evaluation: %s <small>at the end of stage %s</small></h2><div class='figures'>\n",
              sb_text_at(first, "evaluation"), sb_text_at(first, "stage"));
    for (int kind = 0; kind < SB_COUNT(kinds); kind++)
        for (size_t i = begin; i < end; i++) {
            const json_t *figure = json_array_get(figures, i);
            if (!g_str_equal(sb_text_at(figure, "type"), kinds[kind].type))
                continue;
            sb_markup(page, "<figure class='card %s'><figcaption>%s</figcaption><div class='scroll'>\n",
                      kinds[kind].type, sb_text_at(figure, "title"));
            kinds[kind].append(page, figure);
            g_string_append(page, "</div></figure>\n");
        }
    g_string_append(page, "</div></section>\n");
}

void sb_append_figures(GString *page, const json_t *figures) {
    size_t count = json_array_size(figures);
    for (size_t begin = 0, end = 1; end <= count; end++)
        if (end == count || !same_evaluation(json_array_get(figures, begin), json_array_get(figures, end))) {
            append_section(page, figures, begin, end);
            begin = end;
        }
}

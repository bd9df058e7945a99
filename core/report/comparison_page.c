// What a comparison leaves in its folder: the page, the table in three formats, and each plot as a file.
#include "bands.h"
#include "folder.h"
#include "results.h"
#include "sections.h"
#include "tables.h"
#include "text.h"

#include <errno.h>
#include <string.h>

// Past these, a plot is linked rather than shown, and a list is cut short.
enum { MOST_PLOT_BYTES = 3500000, MOST_SETTING_CELLS = 20000, MOST_LISTED_RUNS = 1000 };

typedef struct {
    const sb_comparison *comparison;
    const char *folder;
    GString *page;
    size_t plot_bytes;
    GHashTable *plot_files;
} writer;

static void save_table(const writer *w, const char *name, void (*append)(GString *, const json_t *),
                       const json_t *table) {
    g_autoptr(GString) text = g_string_new(NULL);
    append(text, table);
    sb_save_text(w->folder, name, text);
}

static void append_results(const writer *w, const json_t *table) {
    const sb_comparison *c = w->comparison;
    sb_markup(w->page,
              "<header><h1>%s</h1><ul class='facts'><li>variants <b>%u</b></li><li>runs <b>%u</b></li></ul>"
              "</header>\n<section><h2>Results <small>mean ± standard error over seeds &middot; "
              "<a href='table.csv'>CSV</a> <a href='table.md'>Markdown</a> <a href='table.tex'>LaTeX</a>"
              "</small></h2>\n",
              c->title, c->variants->len, c->runs->len);
    sb_append_html(w->page, table);
    g_string_append(w->page, "</section>\n");
}

// ---- Plots

static const char *new_plot_file(writer *w, const sb_banded_plot *plot) {
    g_autofree char *stem = g_strdup_printf("%.64s-%.128s", plot->stage, plot->name);
    g_strcanon(stem, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_", '-');
    char *file = g_strdup_printf("plots/%s.svg", stem);
    if (g_hash_table_contains(w->plot_files, file)) {
        g_free(file);
        file = g_strdup_printf("plots/%s.%u.svg", stem, g_hash_table_size(w->plot_files));
    }
    g_hash_table_add(w->plot_files, file);
    return file;
}

// The level lines of the first variant that has any, such as chance and the best possible.
static json_t *levels_of(const sb_comparison *c, const sb_banded_plot *plot) {
    json_t *levels = NULL;
    for (guint i = 0; i < c->runs->len && !levels; i++) {
        const json_t *guides = json_object_get(((sb_compared_run *)c->runs->pdata[i])->summary, "guides");
        levels = json_object_get(json_object_get(guides, plot->stage), sb_measure_of(plot->name));
    }
    return levels;
}

static void append_plot(writer *w, const sb_banded_plot *plot) {
    g_autoptr(GString) svg = g_string_new(NULL);
    sb_draw_plot(svg, &(sb_plot){.x_label = "step",
                                 .y_label = plot->name,
                                 .levels = levels_of(w->comparison, plot),
                                 .lines = (sb_line *)plot->lines->data,
                                 .count = (int)plot->lines->len});
    const char *file = new_plot_file(w, plot);
    sb_save_text(w->folder, file, svg);
    const bool fits = w->plot_bytes + svg->len <= MOST_PLOT_BYTES;
    w->plot_bytes += fits ? svg->len : 0;
    sb_markup(w->page,
              "<figure class='card'><figcaption>%s <small>stage %s &middot; <a href='%s'>SVG</a></small>"
              "</figcaption>\n",
              plot->name, plot->stage, file);
    g_string_append_printf(w->page, "%s</figure>\n", fits ? svg->str : "");
}

typedef enum { IN_THE_TABLE, OTHER, DETAIL } plot_rank;

static bool append_plots(writer *w, const GPtrArray *plots, plot_rank rank) {
    const size_t before = w->page->len;
    for (guint i = 0; i < plots->len; i++) {
        const sb_banded_plot *plot = plots->pdata[i];
        const bool in_table = json_object_get(w->comparison->metrics, plot->name);
        if (rank == (in_table ? IN_THE_TABLE : sb_is_detail(plot->name) ? DETAIL : OTHER))
            append_plot(w, plot);
    }
    return w->page->len > before;
}

static void append_curves(writer *w) {
    g_autoptr(GPtrArray) plots = sb_read_bands(w->comparison);
    if (!plots->len)
        return;
    g_autofree char *folder = g_build_filename(w->folder, "plots", NULL);
    if (g_mkdir_with_parents(folder, 0777))
        sb_mistake("cannot make the folder %s: %s", folder, g_strerror(errno));
    g_string_append(w->page, "<section><h2>Learning curves <small>mean over seeds, in a band of one standard "
                             "error</small></h2>\n<div class='plots'>");
    append_plots(w, plots, IN_THE_TABLE);
    append_plots(w, plots, OTHER);
    const size_t before = w->page->len;
    if (append_plots(w, plots, DETAIL)) {
        g_string_insert(w->page, (gssize)before,
                        "</div><details><summary>Curves in detail</summary><div class='plots'>");
        g_string_append(w->page, "</div></details></section>\n");
    } else {
        g_string_append(w->page, "</div></section>\n");
    }
}

// ---- Settings and runs

static void append_settings(const writer *w) {
    const sb_comparison *c = w->comparison;
    const size_t all = json_array_size(c->differing), shown = MIN(all, MOST_SETTING_CELLS / c->variants->len);
    if (all <= json_object_size(c->labels))
        return;
    json_auto_t *table = json_array();
    for (size_t i = 0; i <= shown; i++) {
        const char *key = i ? sb_text_of(json_array_get(c->differing, i - 1)) : "";
        json_t *row = json_pack("[s]", key);
        for (guint v = 0; v < c->variants->len; v++) {
            const sb_variant *variant = c->variants->pdata[v];
            json_array_append_new(row, json_string(i ? sb_text_at(variant->settings, key) : variant->label));
        }
        json_array_append_new(table, row);
    }
    sb_markup(w->page, "<details><summary>Settings that differ <small>%zu of %zu</small></summary>\n", shown,
              all);
    sb_append_html(w->page, table);
    g_string_append(w->page, "</details>\n");
}

// Relative where the run lies under the page, so that the folder can be moved.
static char *link_to(const writer *w, const sb_compared_run *run) {
    g_autofree char *page = sb_report_path(run->folder), *base = realpath(w->folder, NULL);
    if (!base || !g_file_test(page, G_FILE_TEST_EXISTS))
        return NULL;
    const bool is_inside = g_str_has_prefix(page, base) && page[strlen(base)] == '/';
    return is_inside ? g_uri_escape_string(page + strlen(base) + 1, "/", false)
                     : g_filename_to_uri(page, NULL, NULL);
}

static void append_run(const writer *w, const sb_variant *variant, const sb_compared_run *run) {
    g_autofree char *link = link_to(w, run), *name = g_filename_display_basename(run->folder);
    if (link)
        sb_markup(w->page, "<tr><td><a href='%s'>%s</a>", link, name);
    else
        sb_markup(w->page, "<tr><td>%s", name);
    sb_markup(w->page, "<td>%s<td>%" JSON_INTEGER_FORMAT "<td>%s%s <small>%s</small>\n", variant->label,
              json_integer_value(json_object_get(run->summary, "seed")), sb_text_at(run->summary, "status"),
              run->is_repeat ? ", a repeat" : "", sb_text_at(run->summary, "error"));
}

static void append_runs(const writer *w) {
    const sb_comparison *c = w->comparison;
    sb_markup(w->page,
              "<details><summary>Runs <small>%u of %u</small></summary><div class='card scroll'>"
              "<table class='rows'>\n<tr><th>folder<th>variant<th>seed<th>status\n",
              MIN(c->runs->len, MOST_LISTED_RUNS), c->runs->len);
    for (guint v = 0, listed = 0; v < c->variants->len; v++) {
        const sb_variant *variant = c->variants->pdata[v];
        for (guint i = 0; i < variant->runs->len && listed < MOST_LISTED_RUNS; i++, listed++)
            append_run(w, variant, variant->runs->pdata[i]);
    }
    g_string_append(w->page, "</table></div></details>\n");
}

void sb_publish_comparison(const sb_comparison *c, const char *out, FILE *terminal) {
    g_autoptr(GString) page = g_string_new(NULL);
    g_autoptr(GHashTable) plot_files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    writer w = {c, out, page, 0, plot_files};
    json_auto_t *table = sb_results_table(c), *long_table = sb_long_results_table(c);
    sb_append_head(page, c->title);
    g_string_append(page, "<body><main>\n");
    append_results(&w, table);
    append_curves(&w);
    g_string_append(page, "<section><h2>Record</h2>\n");
    append_settings(&w);
    append_runs(&w);
    g_string_append(page, "</section></main></body></html>\n");

    save_table(&w, "table.csv", sb_append_csv, long_table);
    save_table(&w, "table.md", sb_append_markdown, table);
    save_table(&w, "table.tex", sb_append_latex, table);
    sb_save_text(out, "report.html", page);
    sb_print_folded(terminal, table, json_object_size(c->labels));
    g_autofree char *path = sb_report_path(out);
    fprintf(terminal, "Report: %s\n", path);
}

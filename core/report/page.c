// report.html: the headline numbers, the curves, the figures, and what it takes to repeat the run.
#include "folder.h"
#include "report.h"
#include "sections.h"
#include "text.h"

static const unsigned char style[] = {
#include "style.inc"
    0};

// The policy forbids scripts and the network, whatever a run folder holds.
void sb_append_head(GString *page, const char *title) {
    sb_markup(page,
              "<!DOCTYPE html>\n<html lang='en'><head><meta charset='utf-8'>\n"
              "<meta http-equiv='Content-Security-Policy' "
              "content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">\n"
              "<meta name='viewport' content='width=device-width, initial-scale=1'>\n"
              "<title>%s &middot; Sabir</title>\n",
              title);
    g_string_append_printf(page, "<style>\n%s</style></head>\n", (const char *)style);
}

static void append_header(GString *page, const json_t *summary) {
    const char *status = sb_text_at(summary, "status"), *name;
    const json_t *value;
    sb_markup(page, "<header><h1>%s</h1><ul class='facts'><li data-status='%s'>%s</li>",
              sb_text_at(summary, "name"), status, status);
    sb_markup(page, "<li>%s</li><li>seed <b>%" JSON_INTEGER_FORMAT "</b></li>",
              sb_format_duration(json_number_value(json_object_get(summary, "seconds"))).text,
              json_integer_value(json_object_get(summary, "seed")));
    json_object_foreach (json_object_get(summary, "vars"), name, value)
        sb_markup(page, "<li>%s <b>%s</b></li>", name, sb_text_of(value));
    g_string_append(page, "</ul></header>\n");
    if (*sb_text_at(summary, "error"))
        sb_markup(page, "<pre class='error'>%s</pre>\n", sb_text_at(summary, "error"));
}

static bool is_evaluated(const char *name) {
    return !g_str_has_prefix(name, "train/");
}

static bool any_evaluated(json_t *metrics) {
    const char *name;
    const json_t *value;
    json_object_foreach (metrics, name, value)
        if (is_evaluated(name))
            return true;
    return false;
}

// Training's own numbers are headlines only when no evaluation has given any.
static void append_headlines(GString *page, const json_t *summary) {
    const json_t *reasons = json_object_get(summary, "undefined"), *value;
    const char *name;
    bool evaluated = any_evaluated(json_object_get(summary, "metrics"));
    g_string_append(page, "<dl class='headlines'>\n");
    json_object_foreach (json_object_get(summary, "metrics"), name, value) {
        if (!sb_is_detail(name) && is_evaluated(name) == evaluated)
            sb_markup(page, "<div class='card'><dt>%s</dt><dd>%s <small>%s</small></dd></div>\n", name,
                      sb_format_metric(value).text, sb_text_at(reasons, name));
    }
    g_string_append(page, "</dl>\n");
}

static void append_row(GString *page, const char *name, const char *value, const char *remark) {
    sb_markup(page, "<tr><td>%s</td><td>%s <small>%s</small></td></tr>\n", name, value, remark);
}

static void open_list(GString *page, const char *title) {
    sb_markup(page, "<details><summary>%s</summary><div class='card scroll'><table class='rows'>\n", title);
}

static void close_list(GString *page) {
    g_string_append(page, "</table></div></details>\n");
}

static void append_all_metrics(GString *page, const json_t *summary) {
    json_t *metrics = json_object_get(summary, "metrics"), *value;
    const char *name;
    if (json_object_size(metrics) == 0)
        return;
    open_list(page, "All final metrics");
    json_object_foreach (metrics, name, value)
        append_row(page, name, sb_format_metric(value).text,
                   sb_text_at(json_object_get(summary, "undefined"), name));
    close_list(page);
}

static void append_provenance(GString *page, const json_t *summary) {
    const char *path;
    const json_t *hash;
    g_autofree char *threads =
        g_strdup_printf("%.0f", json_number_value(json_object_get(summary, "threads")));
    open_list(page, "Version, machine and inputs");
    append_row(page, "Sabir", sb_text_at(json_object_get(summary, "versions"), "sabir"), "");
    append_row(page, "threads", threads, "");
    append_row(page, "instruction set", sb_text_at(summary, "instruction_set"), "");
    json_object_foreach (json_object_get(summary, "inputs"), path, hash)
        append_row(page, path, sb_text_of(hash), "SHA-256");
    close_list(page);
}

static void append_record(GString *page, const json_t *summary, const char *recipe) {
    g_string_append(page, "<section><h2>Record</h2>\n");
    append_all_metrics(page, summary);
    if (recipe)
        sb_markup(
            page,
            "<details><summary>Recipe, with all defaults</summary><pre class='card'>%s</pre></details>\n",
            recipe);
    append_provenance(page, summary);
    g_string_append(page, "</section>\n");
}

void sb_write_report(const char *folder) {
    json_auto_t *summary = sb_read_summary(folder);
    json_auto_t *figures = sb_read_figures(folder);
    g_autoptr(GPtrArray) series = sb_read_series(folder);
    g_autofree char *recipe = sb_read_recipe(folder);

    g_autoptr(GString) page = g_string_new(NULL);
    sb_append_head(page, sb_text_at(summary, "name"));
    g_string_append(page, "<body><main>\n");
    append_header(page, summary);
    append_headlines(page, summary);
    sb_append_curves(page, series, json_object_get(summary, "guides"));
    sb_append_figures(page, figures);
    append_record(page, summary, recipe);
    g_string_append(page, "</main></body></html>\n");
    sb_save_text(folder, "report.html", page);
}

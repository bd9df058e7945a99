// The text that closes a run.
#include "folder.h"
#include "report.h"
#include "tables.h"
#include "text.h"

static void print_metrics(FILE *out, const json_t *summary) {
    json_auto_t *rows = json_array();
    const char *name;
    const json_t *value;
    json_object_foreach (json_object_get(summary, "metrics"), name, value) {
        const char *reason = sb_text_at(json_object_get(summary, "undefined"), name);
        if (!sb_is_detail(name))
            json_array_append_new(
                rows, json_pack("[ss++]", name, sb_format_metric(value).text, *reason ? ": " : "", reason));
    }
    sb_print_aligned(out, rows);
}

static void print_table(FILE *out, const json_t *table) {
    const json_t *all = json_object_get(table, "rows");
    json_int_t shown =
        MIN(json_integer_value(json_object_get(table, "terminal_rows")), (json_int_t)json_array_size(all));
    if (shown <= 0)
        return;
    json_auto_t *rows = json_array();
    json_array_append(rows, json_object_get(table, "headings"));
    for (json_int_t row = 0; row < shown; row++)
        json_array_append(rows, json_array_get(all, row));
    g_autofree char *title =
        g_strdup_printf("%s: %s", sb_text_at(table, "evaluation"), sb_text_at(table, "title"));
    sb_print_text(out, title);
    fputc('\n', out);
    sb_print_aligned(out, rows);
}

void sb_print_findings(const json_t *summary, const json_t *figures, FILE *out) {
    print_metrics(out, summary);
    for (size_t i = 0; i < json_array_size(figures); i++)
        if (g_str_equal(sb_text_at(json_array_get(figures, i), "type"), "table"))
            print_table(out, json_array_get(figures, i));
}

void sb_print_results(const char *folder, FILE *out) {
    json_auto_t *summary = sb_read_summary(folder), *figures = sb_read_figures(folder);
    sb_print_findings(summary, figures, out);
    g_autofree char *path = sb_report_path(folder);
    fprintf(out, "Report: %s\n", path);
}

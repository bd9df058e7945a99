#include "results.h"
#include "mean.h"
#include "text.h"

static const char *const other_statuses[] = {"failed", "skipped", "stopped", "running", "waiting"};

// The runs behind a variant's row.
typedef struct {
    GPtrArray *summaries;
    GString *note; // on those that are missing from it
} evidence;

static void add_runs(GPtrArray *summaries, const sb_variant *variant, const char *status) {
    for (guint i = 0; i < variant->runs->len; i++) {
        const sb_compared_run *run = variant->runs->pdata[i];
        if (g_str_equal(run->is_repeat ? "repeated" : sb_text_at(run->summary, "status"), status))
            g_ptr_array_add(summaries, run->summary);
    }
}

static void note_runs(GString *note, const sb_variant *variant, const char *status) {
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    add_runs(found, variant, status);
    if (found->len)
        g_string_append_printf(note, "%s%u %s", note->len ? ", " : "", found->len, status);
}

// Final and interim values are never averaged together, and a failed run's are never used.
static evidence evidence_for(const sb_variant *variant) {
    evidence e = {g_ptr_array_new(), g_string_new(NULL)};
    for (int i = 0; i < SB_COUNT(other_statuses); i++)
        note_runs(e.note, variant, other_statuses[i]);
    note_runs(e.note, variant, "repeated");
    add_runs(e.summaries, variant, "done");
    if (!e.summaries->len) {
        add_runs(e.summaries, variant, "stopped");
        add_runs(e.summaries, variant, "running");
        g_string_prepend(e.note, e.summaries->len ? "unfinished: " : "");
    }
    return e;
}

static void free_evidence(evidence e) {
    g_ptr_array_unref(e.summaries);
    g_string_free(e.note, true);
}

// Of a metric, or with NULL of the seconds.
static sb_seed_mean mean_of(evidence e, const char *metric) {
    sb_seed_mean mean = {0};
    for (guint i = 0; i < e.summaries->len; i++) {
        const json_t *value = json_object_get(e.summaries->pdata[i], metric ? "metrics" : "seconds");
        value = metric ? json_object_get(value, metric) : value;
        if (json_is_number(value))
            sb_add_seed(&mean, json_number_value(value));
    }
    return mean;
}

static json_t *mean_cell(sb_seed_mean mean, guint seeds) {
    const double size = fabs(mean.value), error = sb_standard_error(mean);
    const bool is_ordinary = size == 0 || (size >= 0.01 && size < 1e9);
    const int decimals = size >= 1000 ? 0 : size >= 100 ? 1 : size >= 10 ? 2 : 3;
    g_autoptr(GString) cell = g_string_new(NULL);
    if (mean.count)
        g_string_append_printf(cell, is_ordinary ? "%.*f" : "%.*g", is_ordinary ? decimals : 3, mean.value);
    if (mean.count > 1)
        g_string_append_printf(cell, is_ordinary ? " ± %.*f" : " ± %.*g", is_ordinary ? decimals : 2, error);
    if (mean.count && (guint)mean.count < seeds)
        g_string_append_printf(cell, " (n=%d)", mean.count);
    return json_string(cell->str);
}

static void add_cell(json_t *row, const char *text) {
    json_array_append_new(row, json_string(text));
}

// Starts a row with the variant's labels, or with NULL with their headings.
static json_t *add_row(json_t *table, const sb_comparison *c, const sb_variant *variant) {
    json_t *row = json_array(), *heading;
    const char *key;
    json_object_foreach (c->labels, key, heading)
        add_cell(row, variant ? sb_text_at(variant->settings, key) : sb_text_of(heading));
    json_array_append_new(table, row);
    return row;
}

static void drop_if_empty(json_t *table, size_t column) {
    for (size_t i = 1; i < json_array_size(table); i++)
        if (*sb_text_of(json_array_get(json_array_get(table, i), column)))
            return;
    for (size_t i = 0; i < json_array_size(table); i++)
        json_array_remove(json_array_get(table, i), column);
}

// Seeds and notes come before the metrics, so that a wide table cannot hide a failure.
json_t *sb_results_table(const sb_comparison *c) {
    json_t *table = json_array(), *row = add_row(table, c, NULL), *unused;
    const char *metric;
    add_cell(row, "seeds");
    add_cell(row, "note");
    json_object_foreach (c->metrics, metric, unused)
        add_cell(row, metric);
    add_cell(row, "time");
    for (guint i = 0; i < c->variants->len; i++) {
        const evidence e = evidence_for(c->variants->pdata[i]);
        row = add_row(table, c, c->variants->pdata[i]);
        json_array_append_new(row, json_sprintf("%u", e.summaries->len));
        add_cell(row, e.note->str);
        json_object_foreach (c->metrics, metric, unused)
            json_array_append_new(row, mean_cell(mean_of(e, metric), e.summaries->len));
        add_cell(row, mean_of(e, NULL).count ? sb_format_duration(mean_of(e, NULL).value).text : "");
        free_evidence(e);
    }
    drop_if_empty(table, json_object_size(c->labels) + 1);
    return table;
}

static void add_long_row(json_t *row, const char *metric, sb_seed_mean mean, const char *note) {
    add_cell(row, metric);
    json_array_append_new(row, mean.count ? json_sprintf("%.7g", mean.value) : json_string(""));
    json_array_append_new(row,
                          mean.count > 1 ? json_sprintf("%.7g", sb_standard_error(mean)) : json_string(""));
    json_array_append_new(row, json_sprintf("%d", mean.count));
    add_cell(row, note);
}

json_t *sb_long_results_table(const sb_comparison *c) {
    static const char *const headings[] = {"metric", "mean", "standard_error", "seeds", "note"};
    json_t *table = json_array(), *first = add_row(table, c, NULL), *unused;
    for (int i = 0; i < SB_COUNT(headings); i++)
        add_cell(first, headings[i]);
    for (guint i = 0; i < c->variants->len; i++) {
        const sb_variant *variant = c->variants->pdata[i];
        const evidence e = evidence_for(variant);
        json_auto_t *metrics = json_object();
        for (guint run = 0; run < e.summaries->len; run++)
            json_object_update(metrics, json_object_get(e.summaries->pdata[run], "metrics"));
        const char *metric;
        json_object_foreach (metrics, metric, unused)
            add_long_row(add_row(table, c, variant), metric, mean_of(e, metric), e.note->str);
        add_long_row(add_row(table, c, variant), "seconds", mean_of(e, NULL), e.note->str);
        free_evidence(e);
    }
    return table;
}

#include "folder.h"
#include "runtime/files.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// NULL if an optional file is absent.
static FILE *open_file(const char *path, bool optional) {
    FILE *file = fopen(path, "r");
    if (!file && !(optional && errno == ENOENT))
        sb_mistake("cannot read %s: %s", path, g_strerror(errno));
    return file;
}

static json_t *read_json(const char *folder, const char *name, json_type type, bool optional) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    FILE *file = open_file(path, optional);
    if (!file)
        return NULL;
    json_error_t error;
    json_t *value = json_loadf(file, 0, &error);
    fclose(file);
    if (!value)
        sb_mistake("%s:%d: %s", path, error.line, error.text);
    if (json_typeof(value) != type)
        sb_mistake("%s:1: expected a JSON %s", path, type == JSON_ARRAY ? "array" : "object");
    return value;
}

char *sb_report_path(const char *folder) {
    return g_build_filename(folder, "report.html", NULL);
}

void sb_save_text(const char *folder, const char *name, const GString *text) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    sb_write_derived_file(path, text->str, text->len);
}

json_t *sb_read_summary(const char *folder) {
    return read_json(folder, "summary.json", JSON_OBJECT, false);
}

json_t *sb_read_figures(const char *folder) {
    json_t *figures = read_json(folder, "figures.json", JSON_ARRAY, true);
    return figures ? figures : json_array();
}

char *sb_read_recipe(const char *folder) {
    g_autofree char *path = g_build_filename(folder, "recipe.yaml", NULL), *text = NULL;
    g_autoptr(GError) error = NULL;
    if (g_file_get_contents(path, &text, NULL, &error))
        return g_utf8_make_valid(text, -1);
    if (error->code != G_FILE_ERROR_NOENT)
        sb_mistake("%s", error->message);
    return NULL;
}

// ---- metrics.csv, whose fields are never quoted

enum { STAGE, STEP, SECONDS, NAME, VALUE, COLUMNS };

static void free_series(gpointer item) {
    sb_series *series = item;
    g_free(series->stage);
    g_free(series->name);
    g_array_unref(series->points);
    g_free(series);
}

static guint hash_series(gconstpointer item) {
    const sb_series *series = item;
    return g_str_hash(series->stage) * 31 + g_str_hash(series->name);
}

static gboolean same_series(gconstpointer left, gconstpointer right) {
    const sb_series *a = left, *b = right;
    return g_str_equal(a->name, b->name) && g_str_equal(a->stage, b->stage);
}

static sb_series *find_series(GPtrArray *all, GHashTable *known, char *stage, char *name) {
    sb_series *series = g_hash_table_lookup(known, &(sb_series){stage, name, NULL});
    if (!series) {
        series = g_new(sb_series, 1);
        *series = (sb_series){g_strdup(stage), g_strdup(name), g_array_new(false, false, sizeof(sb_point))};
        g_ptr_array_add(all, series);
        g_hash_table_add(known, series);
    }
    return series;
}

// An empty field is NaN.
static bool parse_number(const char *field, double *value) {
    char *end;
    *value = *field ? g_ascii_strtod(field, &end) : NAN;
    return !*field || !*end;
}

// Returns what is wrong with the line, or NULL.
static const char *add_line(GPtrArray *all, GHashTable *known, char *line) {
    if (!g_utf8_validate(line, -1, NULL))
        return "the line is not UTF-8";
    char *fields[COLUMNS];
    for (int i = 0; i < COLUMNS; i++)
        fields[i] = strsep(&line, ",");
    if (!fields[VALUE] || line)
        return "expected five fields: stage,step,seconds,name,value";
    double step, value;
    if (!parse_number(fields[STEP], &step) || !(step >= 0 && step <= (double)INT64_MAX))
        return "the step is not a count";
    if (!parse_number(fields[VALUE], &value))
        return "the value is not a number";
    sb_point point = {step, value, value, value};
    g_array_append_val(find_series(all, known, fields[STAGE], fields[NAME])->points, point);
    return NULL;
}

GPtrArray *sb_read_series(const char *folder) {
    g_autofree char *path = g_build_filename(folder, "metrics.csv", NULL);
    GPtrArray *all = g_ptr_array_new_with_free_func(free_series);
    FILE *file = open_file(path, true);
    if (!file)
        return all;
    g_autoptr(GHashTable) known = g_hash_table_new(hash_series, same_series);
    char *line = NULL;
    const char *fault = NULL;
    size_t room = 0, number = 0;
    ssize_t length;
    // A line without its end was cut short when the run was killed.
    while (!fault && (length = getline(&line, &room, file)) > 0 && line[length - 1] == '\n')
        if (++number > 1 && *g_strchomp(line))
            fault = add_line(all, known, line);
    if (ferror(file))
        fault = g_strerror(errno);
    free(line);
    fclose(file);
    if (fault)
        sb_mistake("%s:%zu: %s", path, number, fault);
    return all;
}

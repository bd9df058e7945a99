#include "comparison.h"
#include "gather.h"
#include "text.h"

#include <stdlib.h>
#include <string.h>

enum { FEW_SETTINGS = 3 }; // so few that a label can name them all

static void free_variant(gpointer item) {
    sb_variant *variant = item;
    json_decref(variant->settings);
    g_ptr_array_unref(variant->runs);
    g_free(variant->label);
    g_free(variant);
}

// ---- Grouping

static void keep_shared(json_t *settings, const json_t *other) {
    const char *key;
    json_t *value;
    void *next;
    json_object_foreach_safe(settings, next, key, value) if (!json_equal(value, json_object_get(other, key)))
        json_object_del(settings, key);
}

// Sweeps and their rows have their own keys; any other run is a row to itself.
static char *row_key(const sb_compared_run *run) {
    if (!json_is_object(sb_sweep_note(run, "row")))
        return g_strdup(run->folder);
    g_autofree char *sweep = g_path_get_dirname(run->folder), *row = json_dumps(sb_sweep_note(run, "row"), 0);
    return g_strconcat(sweep, "//", row, NULL);
}

// What differs within a sweep's row follows from the seed, as the path of an earlier run does, and is
// dropped.
static GPtrArray *rows_of(const GPtrArray *runs) {
    GPtrArray *rows = g_ptr_array_new();
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < runs->len; i++) {
        json_auto_t *settings = sb_read_settings(runs->pdata[i]);
        g_autofree char *key = row_key(runs->pdata[i]);
        sb_variant *row = g_hash_table_lookup(known, key);
        if (row) {
            keep_shared(row->settings, settings);
        } else {
            row = g_memdup2(&(sb_variant){json_incref(settings), g_ptr_array_new(), NULL}, sizeof *row);
            g_hash_table_insert(known, g_strdup(key), row);
            g_ptr_array_add(rows, row);
        }
        g_ptr_array_add(row->runs, runs->pdata[i]);
    }
    return rows;
}

static GPtrArray *variants_of(const GPtrArray *runs) {
    GPtrArray *variants = g_ptr_array_new_with_free_func(free_variant);
    g_autoptr(GPtrArray) rows = rows_of(runs);
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, free, NULL);
    for (guint i = 0; i < rows->len; i++) {
        sb_variant *row = rows->pdata[i];
        g_autofree char *key = json_dumps(row->settings, JSON_SORT_KEYS | JSON_COMPACT);
        sb_variant *same = g_hash_table_lookup(known, key);
        if (same) {
            g_ptr_array_extend(same->runs, row->runs, NULL, NULL);
            free_variant(row);
        } else {
            g_hash_table_insert(known, g_steal_pointer(&key), row);
            g_ptr_array_add(variants, row);
        }
    }
    return variants;
}

// A second run of one seed is no new evidence, and would shrink the error. A finished run is preferred.
static void mark_repeats(const sb_variant *variant) {
    g_autoptr(GHashTable) seeds = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    for (int finished = 1; finished >= 0; finished--) {
        for (guint i = 0; i < variant->runs->len; i++) {
            sb_compared_run *run = variant->runs->pdata[i];
            const gint64 seed = json_integer_value(json_object_get(run->summary, "seed"));
            if (g_str_equal(sb_text_at(run->summary, "status"), "done") == finished)
                run->is_repeat = !g_hash_table_add(seeds, g_memdup2(&seed, sizeof seed));
        }
    }
}

// ---- Labels

static const sb_variant *variant_at(const sb_comparison *c, guint i) {
    return c->variants->pdata[i];
}

// A sweep's variant and axes come first, then the recipe's name, the vars and the paths.
static json_t *differing_keys(const sb_comparison *c, const json_t *axes) {
    json_auto_t *shared = json_copy(variant_at(c, 0)->settings), *all = json_copy((json_t *)axes);
    for (guint i = 0; i < c->variants->len; i++) {
        keep_shared(shared, variant_at(c, i)->settings);
        json_object_update_missing(all, variant_at(c, i)->settings);
    }
    json_t *keys = json_array(), *value;
    const char *key;
    for (int paths = 0; paths < 2; paths++)
        json_object_foreach (all, key, value)
            if (!json_object_get(shared, key) && (strchr(key, '.') && !json_object_get(axes, key)) == paths)
                json_array_append_new(keys, json_string(key));
    return keys;
}

// Splits each class of variants by a setting, and returns how many classes there then are.
static guint split_classes(const sb_comparison *c, guint *classes, const char *key) {
    g_autoptr(GHashTable) firsts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < c->variants->len; i++) {
        const json_t *value = json_object_get(variant_at(c, i)->settings, key);
        char *name = g_strdup_printf("%u %d %s", classes[i], value != NULL, sb_text_of(value));
        guint *first = g_hash_table_lookup(firsts, name) ?: &classes[i];
        classes[i] = first == &classes[i] ? i : *first;
        g_hash_table_insert(firsts, name, first);
    }
    return g_hash_table_size(firsts);
}

// nodes.speaker.length is headed speaker.length, and stages.train.learners.both.rate is headed both.rate.
static const char *short_name(const char *key) {
    const char *last = strrchr(key, '.'), *before = last ? memrchr(key, '.', last - key) : NULL;
    return before ? before + 1 : key;
}

static json_t *choose_labels(const sb_comparison *c, const json_t *axes) {
    json_t *labels = json_object(), *item;
    json_auto_t *headings = json_object();
    guint *classes = g_new0(guint, c->variants->len);
    const bool name_all = !json_object_size(axes) && json_array_size(c->differing) <= FEW_SETTINGS;
    guint told_apart = 1;
    size_t at;
    json_array_foreach (c->differing, at, item) {
        const char *key = sb_text_of(item), *heading = short_name(key);
        const guint now = split_classes(c, classes, key);
        if (now > told_apart || name_all || json_object_get(axes, key)) {
            json_object_set_new(labels, key, json_string(json_object_get(headings, heading) ? key : heading));
            json_object_set(headings, heading, json_true());
        }
        told_apart = now;
    }
    g_free(classes);
    if (!json_object_size(labels))
        json_object_set_new(labels, "name", json_string("name"));
    return labels;
}

static char *label_of(const sb_comparison *c, const sb_variant *variant) {
    GString *label = g_string_new(NULL);
    const char *key;
    json_t *heading;
    json_object_foreach (c->labels, key, heading) {
        const bool is_name = g_str_equal(key, "variant") || g_str_equal(key, "name");
        if (json_object_get(variant->settings, key))
            g_string_append_printf(label, "%s%s%s%s", label->len ? ", " : "",
                                   is_name ? "" : sb_text_of(heading), is_name ? "" : "=",
                                   sb_text_at(variant->settings, key));
    }
    return g_string_free(label->len ? label : g_string_append(label, "(unset)"), false);
}

// ---- Columns

// Those that the run's sweep asked for; or else what its evaluations measured; or else its training means.
static void add_metrics_of(json_t *names, const sb_compared_run *run) {
    const char *name;
    json_t *value;
    size_t at;
    json_array_foreach (sb_sweep_note(run, "metrics"), at, value)
        json_object_set(names, sb_text_of(value), json_true());
    for (int training = 0; training < 2 && !at; training++)
        json_object_foreach (json_object_get(run->summary, "metrics"), name, value)
            if (!sb_is_detail(name) && g_str_has_prefix(name, "train/") == training)
                at += !json_object_set(names, name, json_true());
}

sb_comparison *sb_compare_runs(char *const *folders, int count) {
    sb_comparison *c = g_new0(sb_comparison, 1);
    c->runs = sb_find_runs(folders, count);
    c->variants = variants_of(c->runs);
    c->metrics = json_object();
    c->title = sb_text_of(sb_sweep_note(c->runs->pdata[0], "name"));
    json_auto_t *axes = json_object();
    for (guint i = 0; i < c->runs->len; i++) {
        json_object_update_missing(axes, sb_sweep_note(c->runs->pdata[i], "row"));
        add_metrics_of(c->metrics, c->runs->pdata[i]);
        if (!*c->title || !g_str_equal(c->title, sb_text_of(sb_sweep_note(c->runs->pdata[i], "name"))))
            c->title = "Comparison";
    }
    c->differing = differing_keys(c, axes);
    c->labels = choose_labels(c, axes);
    for (guint i = 0; i < c->variants->len; i++) {
        sb_variant *variant = c->variants->pdata[i];
        mark_repeats(variant);
        variant->label = label_of(c, variant);
    }
    return c;
}

void sb_comparison_free(sb_comparison *c) {
    g_ptr_array_unref(c->variants);
    g_ptr_array_unref(c->runs);
    json_decref(c->differing);
    json_decref(c->labels);
    json_decref(c->metrics);
    g_free(c);
}

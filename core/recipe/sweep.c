#include "recipe/sweep.h"
#include "recipe/axes.h"
#include "recipe/growth.h"
#include "recipe/merge.h"
#include "recipe/read_options.h"
#include "recipe/shipped.h"
#include "recipe/vars.h"
#include "recipe/yaml_text.h"

#include <sabir/threads.h>

#include <glib.h>
#include <string.h>

typedef struct {
    sb_arena *arena;
    const char *path;
    sb_value *section;
    sb_value *typed; // the command line's axes
    sb_sweep_variant *variants;
    int variant_count;
} expansion;

static const sb_option sweep_options[] = {
    SB_INT(sb_sweep, threads, 0, 0, SB_MAX_THREADS, "for each job; 0 shares the cores out"),
    SB_TEXTS(sb_sweep, metrics, "[]", "the table's columns; none for what the evaluations measure"),
    {0},
};

static void check_keys(sb_value *map, const char *problem, const sb_option *table,
                       const char *const *others) {
    sb_names keys = {0};
    sb_add_names(&keys, others);
    sb_add_option_names(&keys, table);
    sb_check_keys(sb_as_map(map), problem, &keys);
}

// ---- Variants

static const sb_sweep_variant *find_variant(const expansion *e, int among, const sb_value *name,
                                            const char *problem) {
    sb_names names = {0};
    for (int i = 0; i < among; i++) {
        if (!strcmp(e->variants[i].name, sb_as_text(name)))
            return &e->variants[i];
        sb_add_name(&names, e->variants[i].name);
    }
    sb_refuse_name(name->place, problem, name->text, &names);
}

static bool is_some_variants_axis(const expansion *e, const char *key) {
    SB_EACH (variant, sb_get(e->section, "variants"))
        if (sb_get(sb_get(variant, "grid"), key))
            return true;
    return false;
}

// The sweep's axes but those that the variant sets, then its own, then the command line's.
static sb_value *grid_of(const expansion *e, const sb_sweep_variant *variant, sb_value *own) {
    sb_value *grid = sb_read_axes(e->arena, sb_get(e->section, "grid"));
    SB_EACH (axis, grid)
        if (!axis->count)
            sb_refuse(axis->place, "the axis '%s' has no values; give it some, or remove it", axis->key);
    SB_EACH (setting, variant->set)
        sb_remove(grid, setting->key);
    SB_EACH (axis, sb_read_axes(e->arena, own))
        sb_put(e->arena, grid, axis->key, axis);
    SB_EACH (axis, e->typed) {
        const sb_value *old = sb_get(grid, axis->key);
        const bool is_for_all =
            sb_get(sb_get(e->section, "grid"), axis->key) || !is_some_variants_axis(e, axis->key);
        if (old ? old->count > 0 : is_for_all)
            sb_put(e->arena, grid, axis->key, axis);
    }
    for (int i = grid->count - 1; i >= 0; i--)
        if (!grid->items[i]->count)
            sb_remove(grid, grid->items[i]->key);
    return grid;
}

static void add_variant(expansion *e, const char *name, sb_value *written) {
    sb_value *recipe = written && written->kind == SB_STRING ? written : sb_get(written, "recipe");
    if (written && recipe != written)
        check_keys(written, "a variant has no key", NULL,
                   (const char *[]){"recipe", "set", "grid", "needs", NULL});
    sb_sweep_variant *variant = &e->variants[e->variant_count];
    *variant = (sb_sweep_variant){name, e->path, .set = sb_as_map(sb_get(written, "set")),
                                  .needs = sb_as_map(sb_get(written, "needs")), .job_count = 1};
    if (recipe)
        variant->recipe =
            sb_find_recipe(e->arena, sb_as_text(recipe), sb_absolute_path(e->arena, recipe), recipe->place);
    if (recipe && !g_file_test(variant->recipe, G_FILE_TEST_IS_REGULAR))
        sb_refuse(recipe->place, "there is no recipe %s", variant->recipe);
    variant->grid = grid_of(e, variant, sb_get(written, "grid"));
    SB_EACH (need, variant->needs) {
        find_variant(e, e->variant_count, need, "`needs` takes a variant that is listed earlier, not");
        if (sb_get(variant->grid, need->key))
            sb_refuse(need->place, "'%s' is an axis too, so it cannot also name an earlier run", need->key);
    }
    SB_EACH (axis, variant->grid)
        variant->job_count = SB_MIN(variant->job_count * axis->count, SB_MOST_JOBS + 1);
    e->variant_count++;
}

// Those that they need stay too.
static void keep_variants(expansion *e, const sb_value *names) {
    bool *kept = sb_arena_zeros(e->arena, e->variant_count, sizeof *kept);
    SB_EACH (name, names)
        kept[find_variant(e, e->variant_count, name, "the sweep has no variant") - e->variants] = true;
    for (int i = e->variant_count - 1; i >= 0; i--) {
        SB_EACH (need, e->variants[i].needs)
            kept[find_variant(e, i, need, "") - e->variants] |= kept[i];
        e->variants[i].job_count *= kept[i];
    }
}

static void read_variants(expansion *e) {
    const sb_value *written = sb_as_map(sb_get(e->section, "variants"));
    const sb_value *chosen = written ? sb_get(e->typed, "variant") : NULL;
    if (chosen)
        sb_remove(e->typed, "variant");
    e->variants = sb_arena_alloc(e->arena, written ? written->count + 1 : 1, sizeof *e->variants);
    const sb_growth growth = sb_watch_growth(e->arena);
    SB_EACH (variant, written) {
        sb_check_growth(growth, variant->place);
        sb_check_name(variant);
        add_variant(e, variant->key, variant);
    }
    if (!e->variant_count)
        add_variant(e, "", NULL);
    if (chosen)
        keep_variants(e, chosen);
}

// ---- Jobs

// The last axis varies fastest.
static sb_value *point_at(sb_arena *arena, const sb_sweep_variant *variant, int index) {
    sb_value *point = sb_value_new(arena, SB_MAP, variant->grid->place);
    int stride = variant->job_count;
    SB_EACH (axis, variant->grid) {
        stride /= axis->count;
        sb_value *value = axis->items[index / stride % axis->count];
        value->key = axis->key;
        sb_append(arena, point, value);
    }
    return point;
}

static int place_on_axis(const expansion *e, const sb_job *job, const sb_value *need, const sb_value *axis) {
    if (axis->count == 1)
        return 0;
    const sb_value *own = sb_get(job->point, axis->key) ?: sb_get(job->variant->set, axis->key);
    if (!own)
        sb_refuse(need->place,
                  "%s runs once for each '%s', and %s does not say which it needs; give both that axis",
                  need->text, axis->key, job->variant->name);
    const char *line = sb_value_line(e->arena, own);
    for (int i = 0; i < axis->count; i++) {
        const sb_value *value = axis->items[i];
        if (!strcmp(line, value->kind == SB_STRING ? value->text : sb_value_line(e->arena, value)))
            return i;
    }
    sb_refuse(need->place, "%s needs a run of %s with %s=%s, and there is none; add that value to its axis",
              job->variant->name, need->text, axis->key, line);
}

// The job of the earlier variant that agrees with this one on all of that variant's axes.
static int needed_job(const expansion *e, const sb_job *job, const sb_value *need) {
    const sb_sweep_variant *earlier = find_variant(e, e->variant_count, need, "");
    int index = 0;
    SB_EACH (axis, earlier->grid)
        index = index * axis->count + place_on_axis(e, job, need, axis);
    return earlier->first_job + index;
}

static const char *after_last(const char *text, char mark) {
    const char *found = strrchr(text, mark);
    return found && found[1] ? found + 1 : text;
}

// Such as frozen_dataset-random_seed-0. `taken` counts the uses of each.
static const char *name_job(sb_arena *arena, const sb_job *job, GHashTable *taken) {
    g_autoptr(GString) name = g_string_new(job->variant->name);
    SB_EACH (value, job->point)
        if (sb_get(job->variant->grid, value->key)->count > 1)
            g_string_append_printf(name, "%s%.24s-%.24s", name->len ? "_" : "", after_last(value->key, '.'),
                                   after_last(sb_value_line(arena, value), '/'));
    char *stem = sb_arena_printf(arena, "%.200s", name->len ? name->str : "job");
    g_strcanon(stem, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-.", '_');
    if (!g_ascii_isalnum(*stem))
        *stem = 'x';
    int *uses = g_hash_table_lookup(taken, stem) ?: sb_arena_zeros(arena, 1, sizeof *uses);
    g_hash_table_insert(taken, stem, uses);
    return ++*uses > 1 ? sb_arena_printf(arena, "%s+%d", stem, *uses) : stem;
}

static void add_jobs(const expansion *e, const sb_sweep_variant *variant, sb_job *jobs) {
    for (int i = 0; i < variant->job_count; i++) {
        sb_job *job = &jobs[variant->first_job + i];
        *job = (sb_job){.variant = variant, .point = point_at(e->arena, variant, i)};
        job->needs = sb_arena_alloc(e->arena, variant->needs ? variant->needs->count : 0, sizeof(int));
        SB_EACH (need, variant->needs)
            job->needs[job->need_count++] = needed_job(e, job, need);
    }
}

static void list_jobs(const expansion *e, sb_sweep *sweep) {
    for (sb_sweep_variant *variant = e->variants; variant < e->variants + e->variant_count; variant++) {
        variant->first_job = sweep->job_count;
        sweep->job_count += variant->job_count;
    }
    if (sweep->job_count > SB_MOST_JOBS)
        sb_refuse(e->section->place, "the sweep passes the limit of %d jobs; split it", SB_MOST_JOBS);
    sweep->jobs = sb_arena_alloc(e->arena, sweep->job_count, sizeof *sweep->jobs);
    for (int i = 0; i < e->variant_count; i++)
        add_jobs(e, &e->variants[i], sweep->jobs);
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    for (int i = 0; i < sweep->job_count; i++)
        sweep->jobs[i].name = name_job(e->arena, &sweep->jobs[i], taken);
}

bool sb_has_sweep(sb_arena *arena, const char *path) {
    const sb_place place = {path, 0};
    path = sb_find_recipe(arena, path, path, place);
    return g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
           sb_get(sb_read_yaml(arena, path, place), "sweep"); // a pipe cannot be read twice
}

sb_sweep sb_expand_sweep(sb_arena *arena, const char *path, char *const *arguments, int count) {
    char **settings = sb_arena_alloc(arena, count, sizeof *settings);
    char **axes = sb_arena_alloc(arena, count, sizeof *axes);
    int setting_count = 0, axis_count = 0;
    for (int i = 0; i < count; i++) {
        const bool is_setting =
            g_str_has_prefix(arguments[i], "sweep.") || g_str_has_prefix(arguments[i], "sweep=");
        *(is_setting ? &settings[setting_count++] : &axes[axis_count++]) = arguments[i];
    }
    const sb_recipe recipe = sb_load_recipe(arena, path, sb_parse_settings(arena, settings, setting_count));
    if (!recipe.sweep && !axis_count)
        sb_refuse(recipe.root->place,
                  "the recipe has no `sweep`; add one, or give an axis such as seed=0,1,2");
    expansion e = {arena, path, recipe.sweep ?: sb_value_new(arena, SB_MAP, recipe.root->place),
                   .typed = sb_parse_axes(arena, axes, axis_count)};
    check_keys(e.section, "a sweep has no key", sweep_options,
               (const char *[]){"grid", "variants", "slurm", NULL});
    sb_sweep sweep = {sb_as_text(sb_expand(arena, recipe.root, sb_get(recipe.root, "name"))),
                      .slurm = sb_as_map(sb_get(e.section, "slurm"))};
    sb_read_options(&(sb_option_reader){.arena = arena}, sweep_options, e.section, &sweep);
    read_variants(&e);
    list_jobs(&e, &sweep);
    return sweep;
}

sb_recipe sb_job_recipe(sb_arena *arena, const sb_sweep *sweep, const sb_job *job, const char *folder) {
    sb_value *settings = sb_value_new(arena, SB_MAP, job->point->place);
    SB_EACH (setting, job->variant->set)
        sb_put(arena, settings, setting->key, sb_value_copy(arena, setting));
    SB_EACH (setting, job->point)
        sb_put(arena, settings, setting->key, sb_value_copy(arena, setting));
    for (int i = 0; i < job->need_count; i++) {
        const sb_value *need = job->variant->needs->items[i];
        const char *run = sb_arena_printf(arena, "%s/%s", folder, sweep->jobs[job->needs[i]].name);
        sb_put(arena, settings, need->key, sb_text_new(arena, sb_literal(arena, run), need->place));
    }
    return sb_load_recipe(arena, job->variant->recipe, settings);
}

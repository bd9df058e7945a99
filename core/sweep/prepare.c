#include "sweep/prepare.h"
#include "recipe/axes.h"
#include "recipe/yaml_text.h"
#include "runtime/files.h"
#include "runtime/run_folder.h"
#include "runtime/weights.h"

#include <sabir/progress.h>

#include <glib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    sb_arena *arena;
    const sb_sweep *sweep;
    int steps;
    const char *folder;     // absolute
    const char *own_folder; // one that was made for the sweep, or NULL
    const sb_job *job;      // being checked
    char *scratch;          // a temporary folder for the stand-ins, once there are any
    const char **stand_ins; // for each job, or NULL
    sb_progress progress;
} checker;

static void finish_checking(checker *c) {
    sb_on_failure(NULL, NULL);
    sb_progress_end(&c->progress);
    for (int i = 0; i < c->sweep->job_count; i++)
        if (c->stand_ins[i])
            remove(c->stand_ins[i]);
    if (c->scratch)
        rmdir(c->scratch);
    g_free(c->scratch);
}

static void give_up(sb_status status, const char *message, void *context) {
    (void)status, (void)message;
    checker *c = context;
    finish_checking(c);
    if (c->own_folder)
        rmdir(c->own_folder);
    fprintf(stderr, "The sweep's job %s is unsound, and no job was started.\n", c->job->name);
}

static void start_checking(checker *c) {
    c->stand_ins = sb_arena_zeros(c->arena, c->sweep->job_count, sizeof *c->stand_ins);
    c->progress = sb_progress_start("checking", "jobs", 0, c->sweep->job_count);
    sb_on_failure(give_up, c);
}

// ---- Building a job

static sb_experiment *build(checker *c, sb_arena *arena, const sb_job *job);

// The checkpoint of a job that has not run yet: all that it will hold, but with zeros for weights. With it, a
// job that would fail to load from an earlier one is refused now, not hours on.
static const char *stand_in(checker *c, int index) {
    if (c->stand_ins[index])
        return c->stand_ins[index];
    GError *error = NULL;
    c->scratch = c->scratch ?: g_dir_make_tmp("sabir-XXXXXX", &error);
    SB_REQUIRE(c->scratch, "%s", error->message);
    sb_arena *arena = sb_arena_new();
    sb_experiment *experiment = build(c, arena, &c->sweep->jobs[index]);
    for (int i = 0; i < experiment->plan->stage_count; i++)
        sb_begin_stage(experiment, &experiment->stages[i]);
    c->stand_ins[index] = sb_arena_printf(c->arena, "%s/%s", c->scratch, c->sweep->jobs[index].name);
    json_auto_t *none = json_object();
    sb_save_checkpoint(c->stand_ins[index], experiment, &(sb_position){.metrics = none, .undefined = none});
    sb_experiment_free(experiment);
    sb_arena_free(arena);
    return c->stand_ins[index];
}

static void load_stand_ins(checker *c, const sb_job *job, const sb_plan *plan) {
    for (int i = 0; i < job->need_count; i++) {
        const char *run =
            sb_arena_printf(plan->recipe.arena, "%s/%s", c->folder, c->sweep->jobs[job->needs[i]].name);
        for (const sb_stage_plan *stage = plan->stages; stage < plan->stages + plan->stage_count; stage++)
            for (sb_load_plan *load = stage->loads; load < stage->loads + stage->load_count; load++)
                if (g_str_has_prefix(load->settings.from, run) &&
                    strchr("/", load->settings.from[strlen(run)]))
                    load->settings.from = stand_in(c, job->needs[i]);
    }
}

static sb_experiment *build(checker *c, sb_arena *arena, const sb_job *job) {
    const sb_recipe recipe = sb_job_recipe(arena, c->sweep, job, c->folder);
    sb_set_steps(recipe, c->steps);
    sb_plan *plan = sb_make_plan(recipe);
    load_stand_ins(c, job, plan);
    sb_experiment *experiment = sb_experiment_new(plan);
    sb_check_beginnings(experiment, 0);
    return experiment;
}

// ---- Describing a job

// What sets the job apart, other than its seed.
static json_t *row_of(sb_arena *arena, const sb_job *job) {
    json_t *row = json_object();
    if (*job->variant->name)
        json_object_set_new(row, "variant", json_string(job->variant->name));
    SB_EACH (value, job->point)
        if (strcmp(value->key, "seed") != 0 && sb_get(job->variant->grid, value->key)->count > 1)
            json_object_set_new(row, value->key, sb_text_json(sb_value_line(arena, value)));
    return row;
}

static json_t *row_text(json_t *row) {
    g_autoptr(GString) text = g_string_new(NULL);
    const char *key;
    json_t *value;
    json_object_foreach (row, key, value) {
        const bool is_name = !strcmp(key, "variant");
        g_string_append_printf(text, "%s%s%s%s", text->len ? " " : "", is_name ? "" : key, is_name ? "" : "=",
                               json_string_value(value));
    }
    return json_string(text->str);
}

static json_t *metrics_of(const sb_sweep *sweep) {
    json_t *names = json_array();
    for (int i = 0; i < sweep->metrics.count; i++)
        json_array_append_new(names, sb_text_json(sweep->metrics.items[i]));
    return names;
}

// Its entry in sweep.json, and the text of its recipe and its first summary.
static json_t *describe(const checker *c, const sb_job *job, const sb_plan *plan, int threads) {
    json_t *row = row_of(plan->recipe.arena, job), *needs = json_array(), *stages = json_object();
    for (int i = 0; i < job->need_count; i++)
        json_array_append_new(needs, json_integer(job->needs[i]));
    for (int i = 0; i < plan->stage_count; i++)
        json_object_set_new(stages, plan->stages[i].name, json_integer(plan->stages[i].settings.steps));
    json_t *entry = json_pack("{ss so si so so}", "name", job->name, "row", row_text(row), "seed",
                              plan->settings.seed, "needs", needs, "stages", stages);
    json_t *summary = json_pack("{ss so si si s{so si so so}}", "status", "waiting", "name",
                                sb_text_json(plan->settings.name), "seed", plan->settings.seed, "threads",
                                threads, "sweep", "name", sb_text_json(c->sweep->name), "job",
                                (int)(job - c->sweep->jobs), "row", row, "metrics", metrics_of(c->sweep));
    return json_pack("{so so}", "entry", entry, "summary", summary);
}

// ---- The whole sweep

static json_t *check_job(checker *c, const sb_job *job, int threads) {
    sb_arena *arena = sb_arena_new();
    c->job = job;
    sb_experiment *experiment = build(c, arena, job);
    const char *recipe = sb_yaml_text(arena, experiment->plan->recipe.root);
    json_t *described = describe(c, job, experiment->plan, threads);
    json_object_set_new(described, "recipe", json_string(recipe));
    sb_experiment_free(experiment);
    sb_arena_free(arena);
    sb_progress_update(&c->progress, job - c->sweep->jobs + 1);
    return described;
}

static bool has_first_seed(const sb_job *job) {
    const sb_value *seeds = sb_get(job->variant->grid, "seed");
    return !seeds || sb_get(job->point, "seed") == seeds->items[0];
}

void sb_check_sweep(sb_arena *arena, const sb_sweep *sweep, int steps) {
    checker c = {arena, sweep, steps, .folder = "/SWEEP"};
    start_checking(&c);
    for (const sb_job *job = sweep->jobs; job < sweep->jobs + sweep->job_count; job++)
        if (has_first_seed(job))
            json_decref(check_job(&c, job, 1));
    finish_checking(&c);
}

// The draft of sweep.json is there from before the first job's folder until the sweep can be resumed.
static const char *draft_of_record(sb_arena *arena, const char *path) {
    return sb_arena_printf(arena, "%s/" SB_SWEEP_FILE SB_DRAFT, path);
}

// Removes the folders of jobs that a sweep had laid out, and not begun, when it was killed.
static void clear_false_start(sb_arena *arena, const char *path) {
    if (sb_is_sweep_folder(path) || !g_file_test(draft_of_record(arena, path), G_FILE_TEST_EXISTS))
        return;
    g_autoptr(GDir) jobs = g_dir_open(path, 0, NULL);
    for (const char *name; jobs && (name = g_dir_read_name(jobs));) {
        const char *job = sb_arena_printf(arena, "%s/%s", path, name);
        if (g_file_test(sb_arena_printf(arena, "%s/metrics.csv", job), G_FILE_TEST_EXISTS))
            continue;
        sb_remove_drafts(job);
        remove(sb_arena_printf(arena, "%s/recipe.yaml", job));
        remove(sb_arena_printf(arena, "%s/summary.json", job));
        rmdir(job);
    }
    sb_remove_drafts(path);
}

static void refuse_unless_empty(const char *path) {
    if (sb_is_sweep_folder(path))
        sb_mistake(
            "%s already holds a sweep, which is never overwritten; choose another --out, or continue it "
            "with `sabir resume`",
            path);
    GDir *files = g_dir_open(path, 0, NULL);
    const bool is_empty = !files || !g_dir_read_name(files);
    if (files)
        g_dir_close(files);
    if (!is_empty)
        sb_mistake("%s is not empty, and a sweep needs a folder to itself; choose another --out", path);
}

// Returns its entry in sweep.json.
static json_t *write_job(sb_arena *arena, const char *path, const sb_job *job, const json_t *described) {
    const char *folder = sb_make_folder(arena, sb_arena_printf(arena, "%s/%s", path, job->name), NULL);
    const json_t *recipe = json_object_get(described, "recipe");
    sb_write_file(sb_arena_printf(arena, "%s/recipe.yaml", folder), json_string_value(recipe),
                  json_string_length(recipe));
    sb_write_json(sb_arena_printf(arena, "%s/summary.json", folder), json_object_get(described, "summary"));
    return json_object_get(described, "entry");
}

sb_queue sb_prepare_sweep(sb_arena *arena, const sb_sweep *sweep, sb_sweep_request request) {
    const bool is_new = !request.out || !g_file_test(request.out, G_FILE_TEST_EXISTS);
    const char *path = sb_make_folder(arena, request.out, sweep->name);
    const int lock = sb_lock_folder(path);
    clear_false_start(arena, path);
    refuse_unless_empty(path);

    const char *absolute = sb_absolute_path(arena, sb_text_new(arena, path, (sb_place){path, 0}));
    checker c = {arena, sweep, request.steps, absolute, .own_folder = is_new ? path : NULL};
    json_auto_t *described = json_array();
    start_checking(&c);
    for (int i = 0; i < sweep->job_count; i++)
        json_array_append_new(described, check_job(&c, &sweep->jobs[i], request.threads));
    finish_checking(&c);

    FILE *draft = fopen(draft_of_record(arena, path), "we");
    SB_REQUIRE(draft && !fclose(draft), "cannot write in %s: %m", path);
    json_t *jobs = json_array();
    for (int i = 0; i < sweep->job_count; i++)
        json_array_append(jobs, write_job(arena, path, &sweep->jobs[i], json_array_get(described, i)));
    json_auto_t *record =
        json_pack("{si si so so so}", "threads", request.threads, "at_once", request.at_once, "metrics",
                  metrics_of(sweep), "slurm", request.slurm, "jobs", jobs);
    sb_write_json(sb_arena_printf(arena, "%s/" SB_SWEEP_FILE, path), record);
    return sb_open_queue(arena, path, lock);
}

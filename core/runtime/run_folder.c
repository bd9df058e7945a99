#include "runtime/run_folder.h"
#include "recipe/vars.h"
#include "recipe/yaml_text.h"
#include "runtime/files.h"
#include "tensor/isa.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static const char METRICS_HEADER[] = "stage,step,seconds,name,value\n";
static const char *const run_files[] = {"recipe.yaml",  "metrics.csv", SB_CHECKPOINT,    "summary.json",
                                        "figures.json", "report.html", "messages.jsonl", "sweep.json"};

const char *sb_in_folder(const sb_run_folder *folder, const char *name) {
    return sb_arena_printf(folder->arena, "%s/%s", folder->path, name);
}

int sb_lock_folder(const char *path) {
    const int lock = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock < 0 || access(path, W_OK))
        sb_mistake("cannot use the folder %s: %s", path, strerror(errno));
    if (flock(lock, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
        sb_mistake("another sabir is running in %s; wait for it, or stop it", path);
    return lock;
}

static sb_run_folder lock_folder(sb_arena *arena, const char *path) {
    const int lock = sb_lock_folder(path);
    return (sb_run_folder){.arena = arena, .path = path, .lock = lock, .figures = json_array()};
}

static const char *new_folder_for(sb_arena *arena, const char *name) {
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *time = g_date_time_format(now, "%Y%m%d-%H%M%S");
    const char *safe =
        g_strcanon(sb_arena_printf(arena, "%.100s", name), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_", '-');
    const char *stem = sb_arena_printf(arena, "runs/%s-%s", safe, time), *path = stem;
    g_mkdir_with_parents("runs", 0777);
    for (int copy = 2; mkdir(path, 0777); copy++) {
        if (errno != EEXIST)
            sb_mistake("cannot make the folder %s: %s; choose another with --out", path, strerror(errno));
        path = sb_arena_printf(arena, "%s-%d", stem, copy);
    }
    return path;
}

const char *sb_make_folder(sb_arena *arena, const char *path, const char *name) {
    if (path && g_mkdir_with_parents(path, 0777))
        sb_mistake("cannot make the folder %s: %s", path, strerror(errno));
    return path ?: new_folder_for(arena, name);
}

static void add_hashes(json_t *hashes, const sb_value *paths) {
    SB_EACH (path, paths) {
        const bool is_hashed = path->key && g_str_has_prefix(path->key, "xxh3:"); // by sb_depends_on_hash
        if (!is_hashed && !g_file_test(path->text, G_FILE_TEST_IS_REGULAR)) // a pipe cannot be read twice
            continue;
        g_autofree char *hash = is_hashed ? g_strdup(path->key) : sb_file_hash(path->text);
        g_autofree char *name = g_utf8_make_valid(path->text, -1);
        json_object_set_new(hashes, name, json_string(hash));
    }
}

static json_t *first_summary(const sb_experiment *experiment) {
    const sb_plan *plan = experiment->plan;
    sb_arena *arena = plan->recipe.arena;
    json_t *vars = json_object(), *inputs = json_object();
    SB_EACH (var, sb_expand(arena, plan->recipe.root, sb_get(plan->recipe.root, "vars"))) {
        g_autofree char *text = g_strdup(var->kind == SB_STRING ? var->text : sb_yaml_text(arena, var));
        json_object_set_new(vars, var->key, sb_text_json(g_strchomp(text)));
    }
    add_hashes(inputs, plan->recipe.files);
    add_hashes(inputs, experiment->workspace.inputs);
    return json_pack("{ss so si so s{ss si} so}", "status", "running", "name",
                     sb_text_json(plan->settings.name), "seed", plan->settings.seed, "vars", vars, "versions",
                     "sabir", SB_VERSION, "format", SB_FORMAT_VERSION, "inputs", inputs);
}

static void open_metrics(sb_run_folder *folder, const char *mode) {
    folder->metrics = fopen(sb_in_folder(folder, "metrics.csv"), mode);
    SB_REQUIRE(folder->metrics, "cannot open %s/metrics.csv: %s", folder->path, strerror(errno));
}

static void open_events(sb_run_folder *folder, const sb_experiment *experiment) {
    folder->events = sb_open_events(sb_in_folder(folder, SB_EVENTS), experiment->plan->stage_count > 1);
}

sb_run_folder sb_create_run_folder(const char *path, const sb_experiment *experiment) {
    sb_arena *arena = experiment->workspace.arena;
    const char *recipe = sb_yaml_text(arena, experiment->plan->recipe.root);
    sb_run_folder folder = lock_folder(arena, sb_make_folder(arena, path, experiment->plan->settings.name));
    for (int i = 0; i < SB_COUNT(run_files); i++)
        if (g_file_test(sb_in_folder(&folder, run_files[i]), G_FILE_TEST_EXISTS))
            sb_mistake("%s already holds a run (it has %s), and a run is never overwritten; choose another "
                       "--out, or "
                       "continue that run with `sabir resume`",
                       path, run_files[i]);
    folder.summary = first_summary(experiment);
    sb_write_file(sb_in_folder(&folder, "recipe.yaml"), recipe, strlen(recipe));
    open_events(&folder, experiment);
    open_metrics(&folder, "we");
    fputs(METRICS_HEADER, folder.metrics);
    return folder;
}

sb_run_folder sb_reopen_run_folder(sb_arena *arena, const char *path) {
    sb_run_folder folder = lock_folder(arena, path);
    struct stat metrics;
    if (!g_file_test(sb_in_folder(&folder, SB_CHECKPOINT), G_FILE_TEST_EXISTS) &&
        !stat(sb_in_folder(&folder, "metrics.csv"), &metrics) &&
        metrics.st_size > (off_t)strlen(METRICS_HEADER))
        sb_mistake("%s has results but no %s, and starting over would erase them; put the checkpoint back, "
                   "or run its "
                   "recipe.yaml into another folder",
                   path, SB_CHECKPOINT);
    return folder;
}

static void replay_row(sb_run_folder *folder, char *line) {
    enum { STAGE, STEP, SECONDS, NAME, VALUE, CELLS };
    g_auto(GStrv) cells = g_strsplit(g_strchomp(line), ",", 0);
    if (g_strv_length(cells) != CELLS)
        return;
    folder->earlier_seconds = g_ascii_strtod(cells[SECONDS], NULL);
    if (*cells[VALUE])
        sb_add_event(&folder->events, cells[STAGE], g_ascii_strtoll(cells[STEP], NULL, 10),
                     folder->earlier_seconds, cells[NAME], (float)g_ascii_strtod(cells[VALUE], NULL));
}

static void keep_rows(sb_run_folder *folder, int64_t rows) {
    open_metrics(folder, rows ? "r+e" : "we");
    if (!rows) {
        fputs(METRICS_HEADER, folder->metrics);
        return;
    }
    char *line = NULL;
    size_t capacity = 0;
    for (int64_t row = 0; row <= rows; row++) {
        const ssize_t length = getline(&line, &capacity, folder->metrics);
        if (length <= 0 || line[length - 1] != '\n')
            sb_mistake("%s/metrics.csv has lost rows: it ends at line %lld, and the checkpoint counts %lld",
                       folder->path, (long long)row, (long long)rows + 1);
        if (row)
            replay_row(folder, line);
    }
    free(line);
    const off_t end = ftello(folder->metrics);
    SB_REQUIRE(!fseeko(folder->metrics, end, SEEK_SET) && !ftruncate(fileno(folder->metrics), end),
               "cannot write %s/metrics.csv: %s", folder->path, strerror(errno));
}

static void keep_figures(sb_run_folder *folder, const sb_plan *plan, int finished_stages) {
    const char *path = sb_in_folder(folder, "figures.json");
    json_auto_t *figures = g_file_test(path, G_FILE_TEST_EXISTS) ? sb_read_json(path) : NULL;
    size_t at;
    json_t *figure;
    json_array_foreach (figures, at, figure)
        for (int i = 0; i < finished_stages; i++)
            if (!g_strcmp0(json_string_value(json_object_get(figure, "stage")), plan->stages[i].name))
                json_array_append(folder->figures, figure);
}

// An atomic write that was killed leaves NAME.XXXXXX behind.
static void remove_drafts(const sb_run_folder *folder) {
    g_autoptr(GDir) files = g_dir_open(folder->path, 0, NULL);
    for (const char *name; files && (name = g_dir_read_name(files));)
        for (int i = 0; i < SB_COUNT(run_files); i++)
            if (g_str_has_prefix(name, run_files[i]) &&
                g_regex_match_simple("^\\.[A-Z0-9]{6}$", name + strlen(run_files[i]), 0, 0))
                remove(sb_in_folder(folder, name));
}

static void check_inputs_stand(const sb_run_folder *folder, const sb_experiment *experiment) {
    json_auto_t *now = json_object();
    add_hashes(now, experiment->workspace.inputs);
    const char *path;
    json_t *hash;
    json_object_foreach (now, path, hash) {
        const json_t *before = json_object_get(json_object_get(folder->summary, "inputs"), path);
        if (before && !json_equal(before, hash))
            sb_mistake("%s has changed since the run in %s began; put the old file back, or start a new run",
                       path, folder->path);
    }
}

void sb_rewind_run_folder(sb_run_folder *folder, const sb_experiment *experiment,
                          const sb_position *position) {
    const char *summary = sb_in_folder(folder, "summary.json");
    folder->summary = g_file_test(summary, G_FILE_TEST_EXISTS) ? sb_read_json(summary) : json_object();
    if (!json_object_get(folder->summary,
                         "inputs")) // the run never began, like a sweep's job that is waiting
        json_object_update_new(folder->summary, first_summary(experiment));
    if (position->stage < experiment->plan->stage_count)
        check_inputs_stand(folder, experiment);
    keep_figures(folder, experiment->plan, position->stage);
    open_events(folder, experiment);
    keep_rows(folder, position->rows);
    remove_drafts(folder);
}

void sb_close_run_folder(sb_run_folder *folder) {
    fclose(folder->metrics);
    sb_close_events(&folder->events, folder->path);
    close(folder->lock);
    json_decref(folder->summary);
    json_decref(folder->figures);
}

void sb_write_metrics(sb_run_folder *folder, const char *stage, double seconds, json_t *values,
                      sb_position *position) {
    const char *name;
    json_t *value;
    json_object_foreach (values, name, value) {
        fprintf(folder->metrics, "%s,%d,%.3f,%s,", stage, position->step, seconds, name);
        if (json_is_number(value)) {
            fprintf(folder->metrics, "%.7g", json_number_value(value));
            sb_add_event(&folder->events, stage, position->step, seconds, name,
                         (float)json_number_value(value));
            json_object_del(position->undefined, name);
        } else {
            json_object_set(position->undefined, name, value);
        }
        fputc('\n', folder->metrics);
        json_object_set(position->metrics, name, json_is_number(value) ? value : json_null());
        position->rows++;
    }
    fflush(folder->events.file);
    SB_REQUIRE(!fflush(folder->metrics), "cannot write %s/metrics.csv: %s", folder->path, strerror(errno));
}

void sb_sync_metrics(sb_run_folder *folder) {
    SB_REQUIRE(!fflush(folder->metrics) && !fdatasync(fileno(folder->metrics)),
               "cannot write %s/metrics.csv: %s", folder->path, strerror(errno));
}

void sb_write_figures(sb_run_folder *folder, json_t *more) {
    if (!json_array_size(more))
        return;
    json_array_extend(folder->figures, more);
    sb_write_json(sb_in_folder(folder, "figures.json"), folder->figures);
}

void sb_write_summary(sb_run_folder *folder, const char *status, const char *error, double seconds,
                      const sb_position *position) {
    json_object_update_new(folder->summary,
                           json_pack("{ss sf si ss sO sO}", "status", status, "seconds", seconds, "threads",
                                     position->threads, "instruction_set", sb_isa_name(sb_current_isa()),
                                     "metrics", position->metrics, "undefined", position->undefined));
    if (error)
        json_object_set_new(folder->summary, "error", sb_text_json(error));
    else
        json_object_del(folder->summary, "error");
    sb_write_json(sb_in_folder(folder, "summary.json"), folder->summary);
}

#include "runtime/run_folder.h"
#include "recipe/vars.h"
#include "recipe/yaml_text.h"
#include "runtime/files.h"
#include "runtime/inputs.h"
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

static json_t *first_summary(const sb_experiment *experiment) {
    const sb_plan *plan = experiment->plan;
    sb_arena *arena = plan->recipe.arena;
    json_t *vars = json_object();
    SB_EACH (var, sb_expand(arena, plan->recipe.root, sb_get(plan->recipe.root, "vars"))) {
        g_autofree char *text = g_strdup(var->kind == SB_STRING ? var->text : sb_yaml_text(arena, var));
        json_object_set_new(vars, var->key, sb_text_json(g_strchomp(text)));
    }
    return json_pack("{ss so si so s{ss si} so}", "status", "waiting", "name",
                     sb_text_json(plan->settings.name), "seed", plan->settings.seed, "vars", vars, "versions",
                     "sabir", SB_VERSION, "format", SB_FORMAT_VERSION, "inputs", sb_hash_inputs(experiment));
}

static void open_metrics(sb_run_folder *folder, const char *mode) {
    folder->metrics = fopen(sb_in_folder(folder, "metrics.csv"), mode);
    SB_REQUIRE(folder->metrics, "cannot open %s/metrics.csv: %s", folder->path, strerror(errno));
}

static void flush(const sb_run_folder *folder, FILE *file, const char *name) {
    SB_REQUIRE(!fflush(file) && !ferror(file), "cannot write %s/%s: %m", folder->path, name);
}

static void flush_metrics(sb_run_folder *folder) {
    flush(folder, folder->metrics, "metrics.csv");
    flush(folder, folder->events.file, SB_EVENTS);
}

static void open_events(sb_run_folder *folder, const sb_experiment *experiment) {
    folder->events = sb_open_events(sb_in_folder(folder, SB_EVENTS), experiment->plan->stage_count > 1);
}

// All that is left of a run that was killed before it had written its recipe.
static bool is_false_start(const sb_run_folder *folder, const char *name) {
    json_auto_t *summary =
        strcmp(name, "summary.json") ? NULL : json_load_file(sb_in_folder(folder, name), 0, NULL);
    return !g_strcmp0(json_string_value(json_object_get(summary, "status")), "waiting") &&
           json_object_get(summary, "versions");
}

sb_run_folder sb_create_run_folder(const char *path, const sb_experiment *experiment, int threads) {
    sb_arena *arena = experiment->workspace.arena;
    const char *recipe = sb_yaml_text(arena, experiment->plan->recipe.root);
    sb_run_folder folder = lock_folder(arena, sb_make_folder(arena, path, experiment->plan->settings.name));
    for (int i = 0; i < SB_COUNT(run_files); i++)
        if (g_file_test(sb_in_folder(&folder, run_files[i]), G_FILE_TEST_EXISTS) &&
            !is_false_start(&folder, run_files[i]))
            sb_mistake("%s already holds a run (it has %s), and a run is never overwritten; choose another "
                       "--out, or continue that run with `sabir resume`",
                       path, run_files[i]);
    sb_remove_drafts(folder.path);
    folder.summary = first_summary(experiment);
    json_object_set_new(folder.summary, "threads", json_integer(threads));
    sb_write_json(sb_in_folder(&folder, "summary.json"), folder.summary);
    // From here on the run can be resumed, so the summary had to come first.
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

// Reads the header and `rows` lines more, and hands each of those to `use`, if there is one.
static void read_rows(sb_run_folder *folder, int64_t rows, void (*use)(sb_run_folder *, char *)) {
    char *line = NULL;
    size_t capacity = 0;
    rewind(folder->metrics);
    for (int64_t row = 0; row <= rows; row++) {
        const ssize_t length = getline(&line, &capacity, folder->metrics);
        SB_REQUIRE(length >= 0 || feof(folder->metrics), "cannot read %s/metrics.csv: %m", folder->path);
        if (length <= 0 || line[length - 1] != '\n')
            sb_mistake("%s/metrics.csv has lost rows: it ends at line %lld, and the checkpoint counts %llu",
                       folder->path, (long long)row, (unsigned long long)rows + 1);
        if (row && use)
            use(folder, line);
    }
    free(line);
}

static void keep_rows(sb_run_folder *folder, const sb_experiment *experiment, int64_t rows) {
    open_metrics(folder, rows ? "r+e" : "we");
    if (rows) // first, since if rows are lost, the events are their only copy
        read_rows(folder, rows, NULL);
    open_events(folder, experiment);
    if (!rows) {
        fputs(METRICS_HEADER, folder->metrics);
        return;
    }
    read_rows(folder, rows, replay_row);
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

// The run goes on, though its numbers may differ in their last digits from those of an unbroken one.
static void note_new_surroundings(json_t *summary) {
    json_t *versions = json_object_get(summary, "versions");
    const char *version = json_string_value(json_object_get(versions, "sabir")) ?: SB_VERSION;
    const char *isa = sb_isa_name(sb_current_isa());
    const char *former_isa = json_string_value(json_object_get(summary, "instruction_set")) ?: isa;
    if (!strcmp(version, SB_VERSION) && !strcmp(former_isa, isa))
        return;
    fprintf(stderr,
            "note: the run comes from Sabir %s on %s and goes on under %s on %s, so it may not match an "
            "unbroken one bit for bit\n",
            version, former_isa, SB_VERSION, isa);
    json_object_set_new(versions, "resumed_by", json_string(SB_VERSION));
}

void sb_rewind_run_folder(sb_run_folder *folder, const sb_experiment *experiment, const sb_position *position,
                          bool despite_changes) {
    const char *summary = sb_in_folder(folder, "summary.json");
    folder->summary = g_file_test(summary, G_FILE_TEST_EXISTS) ? sb_read_json(summary) : json_object();
    if (!json_is_object(folder->summary))
        sb_mistake("%s is damaged: it is not a JSON object; remove it, and resume again", summary);
    if (!json_object_get(folder->summary,
                         "inputs")) // the run never began, like a sweep's job that is waiting
        json_object_update_new(folder->summary, first_summary(experiment));
    if (position->stage < experiment->plan->stage_count) {
        sb_check_inputs(folder->summary, experiment, folder->path, despite_changes);
        note_new_surroundings(folder->summary);
    }
    keep_figures(folder, experiment->plan, position->stage);
    keep_rows(folder, experiment, position->rows);
    flush_metrics(folder);
    sb_remove_drafts(folder->path);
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
            char digits[G_ASCII_DTOSTR_BUF_SIZE]; // the event has what a resumed run would read back
            fputs(g_ascii_formatd(digits, sizeof digits, "%.7g", json_number_value(value)), folder->metrics);
            sb_add_event(&folder->events, stage, position->step, seconds, name,
                         (float)g_ascii_strtod(digits, NULL));
            json_object_del(position->undefined, name);
        } else {
            json_object_set(position->undefined, name, value);
        }
        fputc('\n', folder->metrics);
        json_object_set(position->metrics, name, json_is_number(value) ? value : json_null());
        position->rows++;
    }
    flush_metrics(folder);
}

void sb_sync_metrics(sb_run_folder *folder) {
    flush_metrics(folder);
    SB_REQUIRE(!fdatasync(fileno(folder->metrics)), "cannot write %s/metrics.csv: %m", folder->path);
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

#include "runtime/run.h"
#include "runtime/evaluate.h"
#include "runtime/files.h"
#include "runtime/run_folder.h"
#include "runtime/thresholds.h"
#include "runtime/turns.h"
#include "runtime/weights.h"
#include "tensor/isa.h"

#include <sabir/progress.h>

#include <glib.h>
#include <string.h>
#include <time.h>

enum { MOST_DEFAULT_THREADS = 16, PATIENCE_SECONDS = 2 };

typedef struct {
    sb_experiment *experiment;
    sb_run_folder folder;
    sb_position at;
    const char *checkpoint;
    double started, saved; // by sb_clock
    int saved_step;
    sb_progress progress;
    GString *status;
} run;

static volatile sig_atomic_t stopping;

// Tools often send a signal twice in a moment, so only one that comes later means "now".
static void ask_to_stop(int number) {
    static time_t first;
    if (!stopping)
        first = time(NULL);
    stopping = 1;
    if (time(NULL) - first > PATIENCE_SECONDS) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

static double seconds(const run *r) {
    return r->folder.earlier_seconds + sb_clock() - r->started;
}

static void save(run *r) {
    sb_sync_metrics(&r->folder);
    sb_save_checkpoint(r->checkpoint, r->experiment, &r->at);
    r->saved = sb_clock();
    r->saved_step = r->at.step;
}

static void recall_failure(sb_status status, const char *message, void *first_message) {
    (void)status, (void)message;
    fprintf(stderr, "error: %s\n", (const char *)first_message);
}

static void note_failure(sb_status status, const char *message, void *context) {
    (void)status;
    run *r = context;
    sb_progress_end(&r->progress);
    if (r->saved > 0)
        fprintf(stderr, "The run failed; %s keeps the last good state, from step %d.\n", r->checkpoint,
                r->saved_step);
    sb_on_failure(recall_failure, (void *)message); // on a full disk, the summary fails too
    sb_write_summary(&r->folder, "failed", message, seconds(r), &r->at);
}

// Values other than details, two spaces apart.
static void add_values(GString *text, json_t *values, bool of_training) {
    const char *name;
    json_t *value;
    json_object_foreach (values, name, value) {
        const char *own_name = strchr(name, '/') + 1;
        if (json_is_number(value) && !strchr(own_name, '/') &&
            of_training == g_str_has_prefix(name, "train/"))
            g_string_append_printf(text, "%s%s %.3f", text->len ? "  " : "", of_training ? own_name : name,
                                   json_number_value(value));
    }
}

static void show(run *r, json_t *values, bool is_final) {
    g_autoptr(GString) training = g_string_new(NULL);
    g_autoptr(GString) evaluated = g_string_new(NULL);
    add_values(training, values, true);
    add_values(evaluated, values, false);
    if (training->len)
        r->progress.status = g_string_assign(r->status, training->str)->str;
    if (evaluated->len &&
        !(is_final && r->at.stage == r->experiment->plan->stage_count - 1)) // the closing text has those
        sb_progress_note(&r->progress, r->at.step, evaluated->str);
}

static bool is_due(const sb_position *at, int every) {
    return every && at->step / every > SB_MAX(at->reported, 0) / every;
}

// A folder that `sabir eval` and `load` take for a run that stopped at this step.
static char *start_history(const run *r, const sb_stage_plan *plan) {
    const int digits = snprintf(NULL, 0, "%d", plan->settings.steps);
    char *folder = g_strdup_printf("%s/history/%s-%0*d", r->folder.path, plan->name, digits, r->at.step);
    g_autofree char *from = g_build_filename(r->folder.path, "recipe.yaml", NULL);
    g_autofree char *to = g_build_filename(folder, "recipe.yaml", NULL), *recipe = NULL;
    gsize size;
    SB_REQUIRE(g_mkdir_with_parents(folder, 0777) == 0, "cannot make %s: %m", folder);
    sb_remove_drafts(folder);
    SB_REQUIRE(g_file_get_contents(from, &recipe, &size, NULL), "cannot read %s: %m", from);
    sb_write_file(to, recipe, size);
    return folder;
}

static void keep_checkpoint(const run *r, const char *folder) {
    g_autofree char *path = g_build_filename(folder, SB_CHECKPOINT, NULL);
    sb_save_checkpoint(path, r->experiment, &r->at);
}

// Writes the means and evaluations that are due: all of them, or none if the run is told to stop.
static void report(run *r, sb_stage *stage) {
    const sb_stage_plan *plan = stage->plan;
    const bool is_final = r->at.step >= plan->settings.steps;
    const bool is_kept = !is_final && is_due(&r->at, plan->settings.keep_every);
    bool any = is_final || is_kept || is_due(&r->at, plan->settings.log_every);
    for (int i = 0; i < plan->evaluation_count; i++)
        any |= is_due(&r->at, plan->evaluations[i].settings.every);
    if (!any)
        return;

    g_autofree char *history = is_kept ? start_history(r, plan) : NULL;
    sb_results results = sb_results_new(is_final ? r->folder.path : history, plan->name, is_final);
    for (int i = 0; i < plan->evaluation_count; i++) {
        if (!is_final && !is_kept && !is_due(&r->at, plan->evaluations[i].settings.every))
            continue;
        sb_evaluate(stage, i, r->at.step, &results, &stopping);
        if (plan->settings.steps) // a stage that only tests says nothing of how long learning took
            sb_note_thresholds(&plan->evaluations[i], &r->at, &results);
    }
    const bool whole = !stopping;
    if (whole) {
        if (is_final || is_due(&r->at, plan->settings.log_every))
            sb_take_means(&results, "train", &r->at.means);
        sb_write_metrics(&r->folder, plan->name, seconds(r), results.values, &r->at);
        sb_write_figures(&r->folder, results.figures);
        show(r, results.values, is_final);
        r->at.reported = r->at.step;
        if (is_kept)
            keep_checkpoint(r, history);
    }
    sb_results_close(&results, whole);
}

// False if it was stopped first.
static bool finish_stage(run *r, sb_stage *stage) {
    const sb_stage_settings *settings = &stage->plan->settings;
    r->progress = sb_progress_start(stage->plan->name, "steps", r->at.step, settings->steps);
    for (report(r, stage); r->at.step < settings->steps && !stopping; report(r, stage)) {
        if (sb_clock() - r->saved >= settings->checkpoint_seconds)
            save(r);
        r->at.step = sb_take_turn(stage, r->at.step, &r->at.means);
        sb_progress_update(&r->progress, r->at.step);
    }
    sb_progress_end(&r->progress);
    return r->at.reported >= settings->steps;
}

static void enter_stage(run *r, int index) {
    r->at.stage = index;
    r->at.step = 0;
    r->at.reported = -1;
    r->at.means.first = NULL;
    if (index < r->experiment->plan->stage_count) {
        sb_begin_stage(r->experiment, &r->experiment->stages[index]);
        sb_forget_thresholds(&r->experiment->plan->stages[index], &r->at);
    }
    save(r);
}

static sb_outcome carry_on(run *r, bool from_the_start) {
    const int stage_count = r->experiment->plan->stage_count;
    const struct sigaction action = {.sa_handler = ask_to_stop, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sb_on_failure(note_failure, r);
    sb_set_threads(r->at.threads);
    sb_allow_bf16(r->experiment->plan->settings.precision == SB_BF16);
    sb_tape *tape = sb_tape_new(), *former_tape = sb_tape_use(tape);
    r->status = g_string_new(NULL);

    json_object_set_new(r->folder.summary, "guides", sb_guide_levels(r->experiment->plan));
    sb_write_summary(&r->folder, "running", NULL, seconds(r), &r->at);
    remove(
        sb_in_folder(&r->folder, "report.html")); // of an earlier stop, which is no longer how things stand
    if (from_the_start) {
        sb_initialise_experiment(r->experiment);
        enter_stage(r, 0);
    }
    while (r->at.stage < stage_count && finish_stage(r, &r->experiment->stages[r->at.stage]))
        enter_stage(r, r->at.stage + 1);
    const sb_outcome outcome = {r->folder.path, r->at.stage == stage_count};
    if (!outcome.is_done)
        save(r);
    sb_write_summary(&r->folder, outcome.is_done ? "done" : "stopped", NULL, seconds(r), &r->at);

    sb_on_failure(NULL, NULL);
    sb_tape_use(former_tape);
    sb_tape_free(tape);
    g_string_free(r->status, TRUE);
    json_decref(r->at.metrics);
    json_decref(r->at.undefined);
    sb_close_run_folder(&r->folder);
    return outcome;
}

int sb_usual_threads(void) {
    return SB_MIN(sb_cores(), MOST_DEFAULT_THREADS);
}

static run new_run(sb_experiment *experiment, sb_run_folder folder, int threads) {
    run r = {experiment, folder, .checkpoint = sb_in_folder(&folder, SB_CHECKPOINT), .started = sb_clock()};
    r.at = (sb_position){.threads = threads,
                         .metrics = json_object(),
                         .undefined = json_object(),
                         .means = {.arena = folder.arena}};
    return r;
}

sb_outcome sb_run(sb_experiment *experiment, const char *folder, int threads) {
    sb_check_beginnings(experiment, 0);
    threads = threads ?: sb_usual_threads();
    run r = new_run(experiment, sb_create_run_folder(folder, experiment, threads), threads);
    return carry_on(&r, true);
}

sb_outcome sb_resume(sb_experiment *experiment, const char *folder, bool despite_changes) {
    run r =
        new_run(experiment, sb_reopen_run_folder(experiment->workspace.arena, folder), sb_usual_threads());
    const bool has_begun = g_file_test(r.checkpoint, G_FILE_TEST_EXISTS);
    if (has_begun) {
        sb_restore_checkpoint(r.checkpoint, experiment, &r.at);
        r.saved = r.started;
        r.saved_step = r.at.step;
    }
    sb_check_beginnings(experiment, has_begun ? r.at.stage + 1 : 0);
    sb_rewind_run_folder(&r.folder, experiment, &r.at, despite_changes);
    const json_int_t threads = json_integer_value(json_object_get(r.folder.summary, "threads"));
    if (!has_begun && threads >= 1 && threads <= SB_MAX_THREADS) // killed in its first moments
        r.at.threads = (int)threads;
    return carry_on(&r, !has_begun);
}

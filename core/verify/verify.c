// A trial is a few updates and evaluations that note a hash of everything sent, learnt and measured. A second
// trial, and one that starts from the first's checkpoint, must note the same.
#include "verify/verify.h"
#include "runtime/checkpoint.h"
#include "runtime/evaluate.h"
#include "runtime/play.h"
#include "runtime/turns.h"
#include "runtime/weights.h"
#include "verify/checks.h"

#include <sabir/dataset.h>

#include <ftw.h>
#include <glib.h>
#include <string.h>

enum { UPDATES = 2, DIRTY_BYTES = 1 << 25 };

typedef struct {
    const char *what;
    uint64_t hash;
} note;

typedef struct {
    const sb_output *output;
    sb_message message;
    uint64_t hash;
} sending;

typedef struct {
    sb_plan *plan;
    const char *name; // of the plugin
    int stage;        // the first that uses it
    char *folder, *checkpoint;
} subject;

typedef struct {
    const subject *subject;
    sb_experiment *experiment;
    sb_stage *stage;
    sb_position at;
    int dirt; // the byte that the tape's memory holds before each use
    GArray *notes, *sendings;
} trial;

static bool is_of(const sb_node *node, const char *name) {
    return node->is_set_up && !strcmp(node->loaded.name, name);
}

static bool graph_uses(const sb_graph *graph, const char *name) {
    for (int n = 0; graph && n < graph->node_count; n++)
        if (is_of(&graph->nodes[n], name))
            return true;
    return false;
}

static bool stage_uses(const sb_stage *stage, const char *name) {
    for (int g = 0; g < stage->graph_count; g++)
        if (graph_uses(stage->graphs[g], name))
            return true;
    return false;
}

static void add_note(trial *t, const char *what, const char *whose, uint64_t hash) {
    const note fresh = {sb_arena_printf(t->subject->plan->recipe.arena, "%s %s", what, whose), hash};
    g_array_append_val(t->notes, fresh);
}

static uint64_t hash_message(sb_message message) {
    sb_tensor **parts[] = SB_PARTS(&message);
    uint64_t hash = 0;
    for (int i = 0; i < SB_PART_COUNT; i++)
        hash = *parts[i] ? sb_hash((*parts[i])->data, sb_bytes_of(*parts[i]), hash) : hash;
    return hash;
}

static void watch(void *context, const sb_output *output, sb_message *message) {
    trial *t = context;
    const sending sent = {output, *message, hash_message(*message)};
    sb_verify_values(output, message);
    add_note(t, "the message", sb_output_name(output), sent.hash);
    g_array_append_val(t->sendings, sent);
}

static void dirty_tape(const trial *t) {
    sb_tape_reset();
    memset(sb_scratch(DIRTY_BYTES, 1), t->dirt, DIRTY_BYTES);
    sb_tape_reset();
}

static void begin(trial *t, const subject *s, int dirt) {
    *t = (trial){.subject = s, .experiment = sb_experiment_new(s->plan), .dirt = dirt};
    t->stage = &t->experiment->stages[s->stage];
    t->at = (sb_position){.stage = s->stage,
                          .threads = 1,
                          .metrics = json_object(),
                          .undefined = json_object(),
                          .means = {.arena = s->plan->recipe.arena}};
    t->notes = g_array_new(FALSE, FALSE, sizeof(note));
    t->sendings = g_array_new(FALSE, FALSE, sizeof(sending));
    sb_initialise_experiment(t->experiment);
    for (const sb_stage *stage = t->experiment->stages; stage <= t->stage; stage++)
        sb_begin_stage(t->experiment, stage);
    for (int g = 0; g < t->stage->graph_count; g++)
        t->stage->graphs[g]->tap = (sb_tap){watch, t};
    dirty_tape(t); // the first time only grows it
}

static void end(trial *t) {
    g_array_unref(t->notes);
    g_array_unref(t->sendings);
    json_decref(t->at.metrics);
    json_decref(t->at.undefined);
    sb_experiment_free(t->experiment);
}

static void train(trial *t) {
    for (int i = 0; t->stage->training && i < UPDATES && t->at.step < t->stage->plan->settings.steps; i++) {
        dirty_tape(t);
        t->at.step = sb_take_turn(t->stage, t->at.step, &t->at.means);
        for (const sb_entry *entry = sb_store_first(t->experiment->workspace.store); entry;
             entry = entry->next)
            add_note(t, "the updated", entry->name,
                     sb_hash(entry->tensor->data, sb_bytes_of(entry->tensor), 0));
    }
}

static void note_json(trial *t, const char *what, const char *name, const json_t *json) {
    char *text = json_dumps(json, JSON_ENCODE_ANY);
    add_note(t, what, name, sb_hash(text, strlen(text), 0));
    free(text);
}

static void evaluate(trial *t) {
    static const volatile sig_atomic_t never;
    sb_results results = sb_results_new(t->subject->folder, t->stage->plan->name, true);
    for (int i = 0; i < t->stage->plan->evaluation_count; i++) {
        dirty_tape(t);
        t->stage->plan->evaluations[i].settings.final_episodes =
            t->stage->graphs[i]->rows + 1; // and a batch of one
        sb_evaluate(t->stage, i, t->at.step, &results, &never);
    }
    const char *name;
    json_t *value;
    json_object_foreach (results.values, name, value) {
        SB_REQUIRE(g_strcmp0(json_string_value(value), SB_NOT_FINITE) != 0,
                   "the result %s is not finite; where there is none, a metric calls sb_undefined", name);
        note_json(t, "the result", name, value);
    }
    note_json(t, "the figures of", t->stage->plan->name, results.figures);
    sb_results_close(&results, false);
}

static void compare(const trial *first, guint from, const trial *second, const char *when,
                    const char *advice) {
    for (guint i = 0; from + i < first->notes->len && i < second->notes->len; i++) {
        const note a = g_array_index(first->notes, note, from + i), b = g_array_index(second->notes, note, i);
        SB_REQUIRE(a.hash == b.hash, "%s, %s is the first thing to differ; %s", when, a.what, advice);
    }
    SB_REQUIRE(first->notes->len - from == second->notes->len, "%s, other results are given; %s", when,
               advice);
}

// Does `check` on each graph of the stage, as an evaluation that keeps nothing.
static void on_each_graph(const subject *s, void (*check)(trial *, sb_graph *, void *), void *context) {
    trial t;
    begin(&t, s, 0);
    sb_results results = sb_results_new(s->folder, t.stage->plan->name, false);
    for (int g = 0; g < t.stage->graph_count; g++) {
        sb_graph *graph = t.stage->graphs[g];
        graph->means = &t.at.means;
        graph->results = graph->learner_count ? NULL : &results;
        sb_follow_schedules(graph->schedules, 0);
        check(&t, graph, context);
    }
    sb_results_close(&results, false);
    end(&t);
}

static void check_messages(trial *t, sb_graph *graph, void *count) {
    g_array_set_size(t->sendings, 0);
    sb_play(graph, SB_MIN(graph->rows, SB_ODD_ROWS), 0);
    for (guint i = 0; i < t->sendings->len; i++) {
        const sending sent = g_array_index(t->sendings, sending, i);
        SB_REQUIRE(hash_message(sent.message) == sent.hash,
                   "%s changed after it was sent; neither its sender (%s) nor a reader may write to it",
                   sb_output_name(sent.output), sent.output->node->loaded.name);
    }
    *(guint *)count += t->sendings->len;
}

static void check_gradients(trial *t, sb_graph *graph, void *tally) {
    const bool is_in_training = graph_uses(t->stage->training, t->subject->name);
    for (sb_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        if (is_of(node, t->subject->name) && node->output_count && (graph->learner_count || !is_in_training))
            sb_verify_gradients(node, tally);
}

static void check_trials(const subject *s, FILE *out) {
    trial first, again, resumed;
    begin(&first, s, 0);
    train(&first);
    sb_save_checkpoint(s->checkpoint, first.experiment, &first.at);
    const guint saved_at = first.notes->len;
    train(&first);
    evaluate(&first);
    fprintf(out, "  values      finite and within their types, over %d steps and the evaluations\n",
            first.at.step);

    begin(&again, s, 0xFF);
    train(&again);
    train(&again);
    evaluate(&again);
    compare(&first, 0, &again, "in a second run with the same seed",
            "draw only from the core's random streams, keep no globals, and set all of an sb_empty");
    fprintf(out, "  repeats     a second run gives the same bits\n");

    begin(&resumed, s, 0);
    sb_restore_checkpoint(s->checkpoint, resumed.experiment, &resumed.at);
    train(&resumed);
    evaluate(&resumed);
    compare(&first, saved_at, &resumed, "in a run resumed from a checkpoint",
            "keep whatever lasts from one step to the next in an sb_variable, not in the plugin's state");
    fprintf(out, "  resumes     a run from a checkpoint gives the same bits\n");
    end(&resumed);
    end(&again);
    end(&first);
}

static void print_tally(sb_gradient_tally tally, FILE *out) {
    if (tally.agreed + tally.undecided)
        fprintf(out, "  gradients   finite differences agree on %d of %d parameters and inputs%s\n",
                tally.agreed, tally.agreed + tally.undecided,
                tally.undecided ? ", and cannot judge the rest" : "");
    else
        fprintf(out, "  gradients   not checked: it sends nothing differentiable\n");
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void remove_folder(sb_status status, const char *message, void *folder) {
    (void)status, (void)message;
    nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

// Refuses a recipe that could not run, or that does not use the plugin.
static subject find_subject(sb_plan *plan, const char *name) {
    const sb_texts path = sb_search_path(plan->recipe.arena, plan->plugin_path);
    sb_verify_tables(sb_open_plugin(plan->recipe.arena, path, name, (sb_place){name, 0}));
    sb_experiment *experiment = sb_experiment_new(plan);
    sb_check_beginnings(experiment, 0);
    subject s = {.plan = plan, .name = name};
    while (s.stage < plan->stage_count && !stage_uses(&experiment->stages[s.stage], name))
        s.stage++;
    if (s.stage == plan->stage_count)
        sb_mistake("no stage of %s runs %s; name a recipe that does", plan->recipe.root->place.file, name);
    sb_experiment_free(experiment);
    return s;
}

void sb_verify_plugin(sb_plan *plan, const char *name, FILE *out) {
    subject s = find_subject(plan, name);
    fprintf(out, "%s, in stage '%s' of %s:\n", name, plan->stages[s.stage].name,
            plan->recipe.root->place.file);
    fprintf(out, "  tables      options and ports have help texts and names of their own\n");
    GError *error = NULL;
    g_autofree char *folder = s.folder = g_dir_make_tmp("sabir-check-XXXXXX", &error);
    SB_REQUIRE(folder, "%s", error->message);
    s.checkpoint = sb_arena_printf(plan->recipe.arena, "%s/" SB_CHECKPOINT, folder);
    sb_on_failure(remove_folder, folder);
    sb_tape *tape = sb_tape_new(), *former_tape = sb_tape_use(tape);

    guint messages = 0;
    on_each_graph(&s, check_messages, &messages);
    fprintf(out, "  shapes      %u messages are as declared, and nobody writes to one\n", messages);
    check_trials(&s, out);
    sb_gradient_tally tally = {0};
    on_each_graph(&s, check_gradients, &tally);
    print_tally(tally, out);

    sb_tape_use(former_tape);
    sb_tape_free(tape);
    sb_on_failure(NULL, NULL);
    remove_folder(SB_DONE, NULL, folder);
}

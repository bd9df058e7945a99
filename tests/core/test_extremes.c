// Whatever its options' tables allow, a shipped plugin works or refuses: it never crashes, and under UBSan,
// never overflows. SABIR_TEST_EXTREMES sets how many cases each recipe gets, and SABIR_TEST_SEED picks them.
#include "support.h"

#include "recipe/merge.h"
#include "runtime/evaluate.h"
#include "runtime/turns.h"

#include <glib.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define ENDURANCE "tests/fixtures/endurance/"

enum { USUAL_CASES = 6, MOST_SETTINGS = 64, PATIENCE_MICROSECONDS = SANITIZED ? 300000 : 100000 };
enum { BROKE = 3 }; // an exit status

// Small, and between them they run every shipped plugin.
static const char *const *const recipes[] = {
    SETTINGS(ENDURANCE "stages.yaml", "stages.more=null"),
    SETTINGS(ENDURANCE "turns.yaml", "stages.train.alternate=1"),
    SETTINGS(ENDURANCE "population.yaml", "end_symbol=true",
             "stages.train.evaluate.language.metrics=[topsim, disentanglement, information, usage, examples, "
             "lexicon]"),
    SETTINGS(ENDURANCE "particles.yaml"),
    SETTINGS("recipes/dialogue/ask.yaml", "nodes.game.batch=4"),
    SETTINGS("recipes/referential/simclr.yaml", "nodes.data.side=64", "nodes.pairs={batch: 2, candidates: 2}",
             "nodes.eyes.channels=[2, 2, 2, 2, 2]",
             "nodes.other_eyes={use: agents/mlp, share: null, layers: [2]}",
             "nodes.other_projector.share=null",
             "nodes.unit={use: agents/normalise, in: {features: projector}}", "nodes.contrast.in.one=unit"),
    SETTINGS("recipes/images/folder.yaml", "data=" SOURCE_DIR "/tests/fixtures/data/classes",
             "nodes.data={side: 8, test_share: 0.5}", "nodes.game.batch=4",
             "nodes.speaker_eyes={use: agents/mlp, layers: [2]}",
             "nodes.listener_eyes={use: agents/mlp, layers: [2]}", "nodes.speaker.hidden=2",
             "nodes.ears.hidden=2"),
    SETTINGS("recipes/analysis/corpus.yaml", "corpus=" SOURCE_DIR "/tests/fixtures/format-1/messages.jsonl",
             "nodes.dump={use: metrics/episodes, in: {wires: game.message}}",
             "metrics=[dump, topsim, positional_lexicon]"),
};

typedef struct {
    const char *path; // in the recipe, of the node or the learner
    const sb_option *option;
} knob;

static int number_from(const char *variable, int usual) {
    return g_getenv(variable) ? (int)g_ascii_strtoll(g_getenv(variable), NULL, 10) : usual;
}

static void add_knobs(GArray *knobs, GHashTable *plugins, const sb_stage *stage, const sb_node *node) {
    const char *path = node->trainer
                           ? sb_arena_printf(arena, "stages.%s.learners.%s", stage->plan->name, node->name)
                           : sb_arena_printf(arena, "nodes.%s", node->name);
    for (guint i = 0; i < knobs->len; i++)
        if (!strcmp(g_array_index(knobs, knob, i).path, path))
            return;
    g_hash_table_add(plugins, g_strdup(node->loaded.name));
    for (const sb_option *option = node->plugin->options; option && option->name; option++)
        if (option->type != SB_OPTION_TEXT && option->type != SB_OPTION_PATH &&
            option->type != SB_OPTION_TEXTS)
            g_array_append_val(knobs, ((knob){path, option}));
}

// Those of one node are neighbours.
static GArray *knobs_of(const char *const *recipe, GHashTable *plugins) {
    GArray *knobs = g_array_new(false, false, sizeof(knob));
    const sb_stage *stage = open_experiment(recipe[0], recipe + 1)->stages;
    for (sb_graph *const *graph = stage->graphs; graph < stage->graphs + stage->graph_count; graph++) {
        for (int i = 0; i < (*graph)->order_count; i++)
            add_knobs(knobs, plugins, stage, (*graph)->order[i]);
        for (int i = 0; i < (*graph)->learner_count; i++)
            add_knobs(knobs, plugins, stage, (*graph)->learners[i]);
    }
    return knobs;
}

static const char *extreme_number(const sb_option *option, sb_random *random) {
    const bool is_real = option->type == SB_OPTION_REAL || option->type == SB_OPTION_SCHEDULED;
    const double step = is_real ? 1e-6 : 1, high = fmin(option->high, 1e38), low = fmax(option->low, -1e38);
    const double between = low + floor(pow(high - low, sb_between(random, 1, 9) / 10.0));
    const double choices[] = {low, low, low + step, between, high - step, high, high, high};
    return sb_arena_printf(arena, "%.17g",
                           CLAMP(choices[sb_between(random, 0, SB_COUNT(choices) - 1)], low, high));
}

static const char *extreme_value(const sb_option *option, sb_random *random) {
    if (option->type == SB_OPTION_BOOL)
        return sb_between(random, 0, 1) ? "true" : "false";
    if (option->choices) {
        g_auto(GStrv) choices = g_strsplit(option->choices, "|", 0);
        return sb_arena_printf(arena, "%s", choices[sb_between(random, 0, (int)g_strv_length(choices) - 1)]);
    }
    if (option->type != SB_OPTION_INTS)
        return extreme_number(option, random);
    const char *list = "";
    for (int left = sb_between(random, 0, 5); left; left--)
        list = sb_arena_printf(arena, "%s%s%s", list, *list ? ", " : "", extreme_number(option, random));
    return sb_arena_printf(arena, "[%s]", list);
}

// Knob `first`, often its neighbours, since sizes multiply, and now and then any other.
static void pick_settings(const char **settings, const GArray *knobs, int first, sb_random *random) {
    const int count = (int)knobs->len, company = sb_between(random, 0, 2);
    for (int i = 0, used = 0; i < count && used < MOST_SETTINGS / 2; i++) {
        const knob *k = &g_array_index(knobs, knob, i);
        const int odds = k->path == g_array_index(knobs, knob, first).path ? 3 : count / SB_MAX(company, 1);
        if (i == first || (company && sb_between(random, 1, odds) == 1))
            settings[used++] = sb_arena_printf(arena, "%s.%s=%s", k->path, k->option->name,
                                               extreme_value(k->option, random));
    }
}

// Extreme weights and rates rightly end a run.
static void judge_failure(sb_status status, const char *message, void *context) {
    (void)context;
    if (status == SB_MISTAKE || strstr(message, "not finite"))
        _exit(SB_MISTAKE);
    fprintf(stderr, "error: %s\n", message);
    _exit(BROKE);
}

static _Noreturn void train_and_evaluate(const char *const *recipe, const char *const *more) {
    static const sig_atomic_t never;
    static const int crashes[] = {SIGSEGV, SIGFPE, SIGBUS, SIGILL};
    for (int i = 0; i < SB_COUNT(crashes); i++)
        signal(crashes[i], SIG_DFL); // or cmocka would carry on in this process
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value = {0, PATIENCE_MICROSECONDS}}, NULL);
    sb_on_failure(judge_failure, NULL);
    const char *settings[MOST_SETTINGS] = {0}, **next = settings;
    for (const char *const *each = recipe + 1; *each; each++)
        *next++ = *each;
    while (*more)
        *next++ = *more++;
    sb_stage *stage = open_experiment(recipe[0], settings)->stages;
    sb_means means = {.arena = arena};
    for (int turn = 0; turn < stage->turn_count; turn++)
        sb_take_turn(stage, turn, &means);
    sb_results results = sb_results_new(NULL, stage->plan->name, true);
    for (int i = 0; i < stage->plan->evaluation_count; i++) {
        stage->plan->evaluations[i].settings.final_episodes = 5;
        sb_evaluate(stage, i, 0, &results, &never);
    }
    _exit(SB_DONE);
}

typedef enum { WORKED, REFUSED, TOO_SLOW, FAULTY, ENDINGS } ending;

static ending try_settings(const char *const *recipe, const char *const *more) {
    int status;
    fflush(NULL);
    const pid_t child = fork();
    if (!child)
        train_and_evaluate(recipe, more);
    assert_int_equal(waitpid(child, &status, 0), child);
    if (WIFEXITED(status) && (WEXITSTATUS(status) == SB_DONE || WEXITSTATUS(status) == SB_MISTAKE))
        return WEXITSTATUS(status) == SB_DONE ? WORKED : REFUSED;
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGPROF)
        return TOO_SLOW;
    g_autofree char *line = g_strjoinv(" ", (char **)more);
    print_error("wait status %#x from %s with %s\n", status, recipe[0], line);
    return FAULTY;
}

static void extreme_options_work_or_are_refused(void **state) {
    (void)state;
    g_autoptr(GHashTable) plugins = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    sb_random random = sb_seed(number_from("SABIR_TEST_SEED", 1));
    int endings[ENDINGS] = {0};
    for (int r = 0; r < SB_COUNT(recipes); r++) {
        g_autoptr(GArray) knobs = knobs_of(recipes[r], plugins);
        assert_int_equal(try_settings(recipes[r], (const char *[]){NULL}), WORKED);
        const int start = sb_between(&random, 0, (int)knobs->len - 1),
                  stride = 1009; // a prime, so all get a turn
        for (int i = 0; i < number_from("SABIR_TEST_EXTREMES", USUAL_CASES); i++) {
            const char *settings[MOST_SETTINGS] = {0};
            pick_settings(settings, knobs, (int)((start + (int64_t)i * stride) % knobs->len), &random);
            endings[try_settings(recipes[r], settings)]++;
        }
    }
    print_message("%d cases worked, %d were refused, and %d were cut short\n", endings[WORKED],
                  endings[REFUSED], endings[TOO_SLOW]);
    assert_int_equal(endings[FAULTY], 0);
    const sb_texts shipped = sb_list_plugins(arena, sb_search_path(arena, (sb_texts){0}));
    for (int i = 0; i < shipped.count; i++)
        if (!g_hash_table_contains(plugins, shipped.items[i]))
            fail_msg("none of this test's recipes runs %s", shipped.items[i]);
}

int main(void) {
    setenv("SABIR_MEMORY_GIB", "0.125", true);
    unsetenv("SABIR_PLUGIN_PATH");
    const struct CMUnitTest tests[] = {CORE_TEST(extreme_options_work_or_are_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

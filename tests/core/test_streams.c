// The channel, the penalties on words and the lexicon, on speech that follows a script.
#include "support.h"

#include "runtime/evaluate.h"
#include "runtime/play.h"

#include <math.h>
#include <string.h>

enum { ACTION_WORDS = 1, COLOUR_WORDS = 5, FILLER = 9, SYNONYMS = 12, VOCABULARY = 20 };

static void (*real_forward)(sb_node *, void *);
static bool has_synonyms; // every other speaker then has words of its own for the colours

// Each agent says its goal's action, then its landmark, then nothing, then a word that means nothing.
static void recite(sb_node *node, void *state) {
    real_forward(node, state);
    const sb_tensor *meanings = sent(node->graph, "world", "meaning")->value;
    sb_tensor *ids = sb_empty(SB_I32, SB_SHAPE(sb_rows(meanings), 2));
    for (size_t i = 0; i < ids->size; i++) {
        const int *meaning = meanings->i32 + 4 * i;
        const int colour_word = (has_synonyms && i % 2 ? SYNONYMS : COLOUR_WORDS) + meaning[2];
        ids->i32[i] = (int[]){ACTION_WORDS + meaning[1], colour_word, 0, FILLER}[sb_tick(node)];
    }
    sb_send(node, 0, ids);
}

static sb_stage *scripted_stage(void) {
    static sb_plugin plugin;
    sb_stage *stage =
        open_experiment("recipes/particles/fast.yaml",
                        SETTINGS("world=1x2x3", "nodes.world.ticks=4", "nodes.words.alpha=3",
                                 "stages.train.evaluate.test={final_episodes: 300, log: {words: words}}"))
            ->stages;
    sb_node *policy = sb_find_node(stage->graphs[0], "policy");
    plugin = *policy->plugin;
    real_forward = plugin.forward;
    plugin.forward = recite;
    policy->plugin = &plugin;
    return stage;
}

static double last_mean(const sb_graph *graph, const char *node, int output) {
    return sb_mean(sb_traced(&sb_find_node(graph, node)->outputs[output], graph->ticks - 1)->value)->f32[0];
}

static void popular_words_earn_more(void **unused) {
    (void)unused;
    sb_graph *graph = scripted_stage()->graphs[0];
    sb_play(graph, 50, 0);
    double counts[VOCABULARY] = {[FILLER] = 100}, total = 0;
    for (int speaker = 0; speaker < 100; speaker++) {
        const int *meaning = sent(graph, "world", "meaning")->value->i32 + (size_t)4 * speaker;
        counts[ACTION_WORDS + meaning[1]]++;
        counts[COLOUR_WORDS + meaning[2]]++;
    }
    for (int word = 1; word < VOCABULARY; word++)
        total += counts[word] > 0 ? counts[word] * log(counts[word] / (3 + 300 - 1)) : 0;
    assert_float_equal(last_mean(graph, "words", 0), total / 400, 1e-5);
    assert_float_equal(last_mean(graph, "words", 1), 0.75, 1e-6);
}

static void a_speaker_with_no_preference_is_least_certain(void **unused) {
    (void)unused;
    const sb_experiment *experiment = open_experiment(
        "tests/fixtures/particles.yaml", SETTINGS("stages.train.log={certainty: words.certainty}"));
    sb_graph *graph = experiment->stages[0].training;
    sb_play(graph, graph->rows, 0);
    assert_true(last_mean(graph, "words", 2) > log(5) + 0.01);
    for (const sb_entry *entry = sb_store_first(experiment->workspace.store); entry; entry = entry->next)
        memset(entry->tensor->data, 0, entry->tensor->size * sb_dtype_size(entry->tensor->dtype));
    sb_play(graph, graph->rows, 0);
    assert_float_equal(last_mean(graph, "words", 2), log(5), 1e-5);
}

static void the_lexicon_recovers_the_script(void **unused) {
    (void)unused;
    sb_results results = sb_results_new(NULL, "train", true);
    sb_evaluate(scripted_stage(), 0, 0, &results, &(sig_atomic_t){0});
    const struct {
        const char *name;
        double value;
    } expected[] = {{"test/active_words", 6},          {"test/active_words/action", 2},
                    {"test/active_words/landmark", 3}, {"test/active_words/addressee", 0},
                    {"test/mean_tick/action", 0},      {"test/mean_tick/landmark", 1},
                    {"test/speaking", 0.75},           {"test/speaking/action go_to", 0.75},
                    {"test/purity", 2 / 3.0},          {"test/one_word_each/landmark", 1}};
    for (int i = 0; i < SB_COUNT(expected); i++) {
        const json_t *value = json_object_get(results.values, expected[i].name);
        assert_true(json_is_number(value));
        assert_float_equal(json_number_value(value), expected[i].value, 1e-6);
    }
    char *figures = json_dumps(results.figures, 0);
    assert_non_null(strstr(figures, "[\"9\", \"nothing clear\", \"\", \"33%\", \"3.0\"]"));
    assert_non_null(strstr(figures, "[\"6\", \"landmark green\", \"100%\""));
    assert_non_null(strstr(figures, "\"1: \u201cword 9\u201d\"")); // in the replay
    assert_non_null(strstr(figures, "\"2: \u201caction "));
    free(figures);
    sb_results_close(&results, false);
}

static void synonyms_are_not_one_word_each(void **unused) {
    (void)unused;
    sb_results results = sb_results_new(NULL, "train", true);
    has_synonyms = true;
    sb_evaluate(scripted_stage(), 0, 0, &results, &(sig_atomic_t){0});
    has_synonyms = false;
    const json_t *colours = json_object_get(results.values, "test/one_word_each/landmark");
    assert_true(json_is_number(colours) && json_number_value(colours) == 0);
    assert_true(json_number_value(json_object_get(results.values, "test/one_word_each/action")) == 1);
    sb_results_close(&results, false);
}

// ---- The channel, with five symbols in each message

typedef struct {
    const sb_message *in, *out;
    int changed; // symbols, of 1,000
} passage;

static passage through(const char *options) {
    sb_graph *graph = open_experiment("tests/fixtures/particles.yaml",
                                      SETTINGS("nodes.world={batch: 200, agents: [5], ticks: 1}",
                                               "stages.train.learners.all.symbols=straight_through",
                                               sb_arena_printf(arena, "nodes.channel={%s}", options)))
                          ->stages[0]
                          .training;
    sb_play(graph, graph->rows, 0);
    passage p = {sent(graph, "policy", "speech"), sent(graph, "channel", "message"), 0};
    for (size_t i = 0; i < p.in->value->size; i++)
        p.changed += p.in->value->i32[i] != p.out->value->i32[i];
    if (p.out->relaxed) {
        assert_true(p.out->relaxed->tracked);
        assert_memory_equal(p.out->relaxed->f32, sb_one_hot(p.out->value, 5)->f32, 5000 * sizeof(float));
    }
    return p;
}

static void a_channel_passes_mutes_and_replaces(void **unused) {
    (void)unused;
    assert_int_equal(through("").changed, 0);
    passage p = through("change: mute, with: 2");
    assert_null(p.out->relaxed);
    assert_null(p.out->log_probs);
    for (size_t i = 0; i < p.out->value->size; i++)
        assert_int_equal(p.out->value->i32[i], 2);
    p = through("change: replace, symbol: 3, with: 1");
    assert_true(p.changed > 0);
    for (size_t i = 0; i < p.out->value->size; i++)
        assert_int_equal(p.out->value->i32[i], p.in->value->i32[i] == 3 ? 1 : p.in->value->i32[i]);
}

static void noise_redraws_its_share_of_symbols(void **unused) {
    (void)unused;
    assert_in_range(through("noise: 0.25").changed, 160, 240); // a fifth of the draws change nothing
}

// A row's symbols as one number, with or without their order.
static int code_of(const sb_message *message, int row, bool ordered) {
    int code = 0;
    for (int i = 0; i < 5; i++) {
        const int symbol = message->value->i32[5 * row + i];
        code = ordered ? 5 * code + symbol : code + (1 << 3 * symbol);
    }
    return code;
}

static void shuffling_keeps_the_messages_and_scrambling_their_symbols(void **unused) {
    (void)unused;
    passage p = through("change: shuffle");
    assert_true(p.changed > 300);
    int balance[5 * 5 * 5 * 5 * 5] = {0};
    for (int row = 0; row < 200; row++) {
        balance[code_of(p.in, row, true)]++;
        balance[code_of(p.out, row, true)]--;
    }
    for (int code = 0; code < SB_COUNT(balance); code++)
        assert_int_equal(balance[code], 0);
    p = through("change: scramble");
    assert_true(p.changed > 300);
    for (int row = 0; row < 200; row++)
        assert_int_equal(code_of(p.in, row, false), code_of(p.out, row, false));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CORE_TEST(popular_words_earn_more),
        CORE_TEST(a_speaker_with_no_preference_is_least_certain),
        CORE_TEST(the_lexicon_recovers_the_script),
        CORE_TEST(synonyms_are_not_one_word_each),
        CORE_TEST(a_channel_passes_mutes_and_replaces),
        CORE_TEST(noise_redraws_its_share_of_symbols),
        CORE_TEST(shuffling_keeps_the_messages_and_scrambling_their_symbols),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

// The whole referential model against PyTorch, on inputs that tests/fixtures/referential.py makes the same
// way.
#include "support.h"

#include "runtime/files.h"
#include "runtime/learn.h"
#include "runtime/play.h"
#include "tensor/isa.h"

#include <glib.h>
#include <math.h>
#include <stdlib.h>

static const double TOLERANCE = 1e-4;

static double uniform(uint32_t key, size_t index) {
    uint32_t x = (uint32_t)index * 0x9E3779B1U + key * 0x85EBCA77U;
    x = (x ^ (x >> 16)) * 0x7FEB352DU;
    x = (x ^ (x >> 15)) * 0x846CA68BU;
    return (((x ^ (x >> 16)) >> 9) + 0.5) / (1 << 23);
}

static int item_of(const int *attributes) {
    return attributes[0] * 8 + attributes[1] * 2 + attributes[2];
}

static void render(const sb_source *source, int index, sb_random showing, int viewer, void *out) {
    (void)showing;
    const int item = item_of(source->attributes + 3 * index);
    for (int i = 0; i < 128 * 128 * 3; i++) {
        const bool patch =
            abs(i / 3 % 128 - 20 - 11 * (item % 8)) < 15 && abs(i / 3 / 128 - 25 - 24 * (item / 8)) < 18;
        ((uint8_t *)out)[i] = (uint8_t)((int)(uniform(1000 + 2 * item + viewer, i) * 64) + 191 * patch);
    }
}

// The learner's own draw, but with each item's Gumbel noise fixed, whichever row the game deals it to.
static void (*real_sample)(sb_node *, void *, sb_draw *, sb_random *);

static void sample(sb_node *learner, void *state, sb_draw *draw, sb_random *random) {
    const int *meanings = sent(learner->graph, "game", "meaning")->value->i32;
    const size_t vocabulary = sb_width(draw->log_probs);
    sb_tensor *log_probs = draw->log_probs, *shift = sb_empty(SB_F32, log_probs->shape);
    sb_random replay = *random;
    sb_fill_gumbel(&replay, shift->f32, shift->size);
    for (size_t i = 0; i < shift->size; i++) {
        const size_t at = item_of(meanings + 3 * (i / vocabulary)) * vocabulary + i % vocabulary;
        shift->f32[i] = (float)-log(-log(uniform(2000 + learner->trainer->draw_count, at))) - shift->f32[i];
    }
    draw->log_probs = sb_add(log_probs, shift);
    if (real_sample)
        real_sample(learner, state, draw, random);
    else
        sb_draw_plainly(draw, random);
    draw->log_probs = log_probs;
}

static void set_weights(const sb_store *store) {
    for (const sb_entry *entry = sb_store_first(store); entry; entry = entry->next) {
        sb_tensor *x = entry->tensor;
        uint32_t key = 0;
        for (const char *letter = entry->name; *letter; letter++)
            key += *letter;
        const double bound = x->shape.rank > 1 ? sqrt(6.0 * sb_width(x) / (double)x->size) : 0.1;
        for (size_t i = 0; entry->is_parameter && i < x->size; i++)
            x->f32[i] =
                (float)((2 * uniform(key, i) - 1) * bound + g_str_has_suffix(entry->name, "norm.weight"));
    }
}

// A product with random signs is off by about the norm of the error.
static void check_gradient(const sb_entry *entry, const json_t *expected) {
    const float *gradient = sb_leaf_grad(entry->tensor);
    assert_non_null(gradient);
    assert_int_equal(json_array_size(expected), 9);
    const double norm = json_number_value(json_array_get(expected, 0));
    assert_true(norm > 0);
    for (size_t k = 1; k < json_array_size(expected); k++) {
        double product = 0;
        for (size_t i = 0; i < entry->tensor->size; i++)
            product += uniform(3000 + k - 1, i) > 0.5 ? gradient[i] : -gradient[i];
        const double error = fabs(product - json_number_value(json_array_get(expected, k))) / norm;
        if (!(error < TOLERANCE))
            fail_msg("the gradient of %s is off by %g on %s", entry->name, error,
                     sb_isa_name(sb_current_isa()));
    }
}

static void check_case(const char *name, const char *recipe) {
    const sb_experiment *experiment = open_experiment(
        recipe,
        SETTINGS(
            "nodes.data={shapes: [circle, triangle, square, star], relations: [right, top], held_out: 0}",
            "stages.train.evaluate=null"));
    sb_graph *graph = experiment->stages[0].training;
    set_weights(experiment->workspace.store);
    ((sb_source *)sb_find_node(graph, "data")->outputs[0].type.source)->render = render;
    static sb_plugin plugin;
    static sb_learner learner;
    plugin = *graph->learners[0]->plugin;
    learner = *plugin.learner;
    real_sample = learner.sample;
    learner.sample = sample;
    plugin.learner = &learner;
    graph->learners[0]->plugin = &plugin;

    json_auto_t *fixture = sb_read_json(SOURCE_DIR "/tests/fixtures/referential.json");
    const json_t *expected = json_object_get(fixture, name),
                 *gradients = json_object_get(expected, "gradients");
    for (int isa = SB_BASELINE; isa <= (int)sb_best_isa(); isa++) {
        sb_use_isa(isa);
        sb_play(graph, graph->rows, isa);
        const double loss = json_number_value(json_object_get(expected, "loss"));
        assert_float_equal(sb_find_gradients(graph), loss, TOLERANCE * loss);
        size_t checked = 0;
        for (const sb_entry *entry = sb_store_first(experiment->workspace.store); entry;
             entry = entry->next) {
            if (entry->is_parameter)
                check_gradient(entry, json_object_get(gradients, entry->name));
            checked += entry->is_parameter;
        }
        assert_int_equal(checked, json_object_size(gradients));
    }
}

static void the_papers_model_matches_pytorch(void **state) {
    (void)state;
    check_case("paper", "recipes/referential/paper.yaml");
}

static void gumbel_distinctness_and_batch_norm_match_pytorch(void **state) {
    (void)state;
    check_case("gumbel", "tests/fixtures/gumbel.yaml");
}

int main(void) {
    sb_set_threads(2);
    const struct CMUnitTest tests[] = {
        CORE_TEST(the_papers_model_matches_pytorch),
        CORE_TEST(gumbel_distinctness_and_batch_norm_match_pytorch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

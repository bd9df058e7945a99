// How recipes combine: includes, merging, vars, overrides and schedules.
#include "support.h"

#include "recipe/merge.h"
#include "recipe/vars.h"
#include "recipe/yaml_text.h"

#include <glib.h>
#include <string.h>

static sb_value *yaml(const char *text) {
    return sb_parse_yaml(arena, text, strlen(text), (sb_place){"test", 1});
}

static void assert_yaml(const sb_value *value, const char *expected) {
    assert_string_equal(sb_yaml_text(arena, value), sb_yaml_text(arena, yaml(expected)));
}

static sb_value *merged(const char *base, const char *patch) {
    sb_value *value = yaml(base);
    sb_merge(arena, value, yaml(patch));
    return value;
}

static sb_value *overridden(const char *base, const char *const *arguments) {
    sb_value *value = yaml(base);
    sb_apply_settings(
        arena, value,
        sb_parse_settings(arena, (char *const *)arguments, (int)g_strv_length((char **)arguments)));
    return value;
}

static void maps_merge_lists_replace_and_null_deletes(void **state) {
    (void)state;
    assert_yaml(merged("{a: {x: 1, y: [1, 2], z: 3}, b: 1}", "{a: {y: [9], z: null, w: 4}, b: {c: 2}}"),
                "{a: {x: 1, y: [9], w: 4}, b: {c: 2}}");
    assert_yaml(merged("{a: 1}", "{a: 'null'}"), "{a: 'null'}");
    assert_yaml(merged("{set: {p: 1}}", "{set: {q.r: null}}"), "{set: {p: 1, q.r: null}}");
}

static void a_new_plugin_keeps_the_wiring_and_the_optimiser(void **state) {
    (void)state;
    const char *base = "{nodes: {n: {use: a/x, size: 1, rate: 2, in: {p: q}}}}";
    assert_yaml(merged(base, "{nodes: {n: {use: a/x}}}"), base);
    assert_yaml(overridden(base, SETTINGS("nodes.n.depth=3", "nodes.n.use=a/y")),
                "{nodes: {n: {use: a/y, rate: 2, in: {p: q}, depth: 3}}}");
}

static void settings_reach_vars_paths_and_dotted_keys(void **state) {
    (void)state;
    assert_yaml(overridden("{vars: {data: a}, stages: {s: {set: {nodes.n.x: 1}}}}",
                           SETTINGS("data=my file: #1.csv", "stages.s.set.nodes.n.x=[1, 2]",
                                    "stages.s.minimise.game.loss=2")),
                "{vars: {data: 'my file: #1.csv'}, stages: {s: {set: {nodes.n.x: [1, 2]}, minimise: "
                "{game.loss: 2}}}}");
}

static void vars_fill_text_and_stand_for_whole_values(void **state) {
    (void)state;
    sb_value *recipe = yaml("{seed: 7, vars: {a: $seed, sizes: [1, $a]}, x: [$sizes, '${a}b/$a', $$a, 5$]}");
    assert_yaml(sb_expand(arena, recipe, sb_get(recipe, "x")), "[[1, 7], 7b/7, $a, 5$]");
    assert_string_equal(
        sb_expand(arena, recipe, sb_text_new(arena, sb_literal(arena, "a$a$$"), recipe->place))->text,
        "a$a$$");
}

static void schedules_run_straight_between_their_points(void **state) {
    (void)state;
    static const sb_option rate = {"rate", SB_OPTION_SCHEDULED, .low = 0, .high = 100};
    sb_option_reader reader = {arena, 200, NULL};
    float value;
    sb_read_option(&reader, &rate, yaml("[10: 1, 20: 3, 50%: 3, 50%: 8, 75%: 0]"), &value);
    const float expected[][2] = {{0, 1}, {10, 1}, {15, 2}, {99, 3}, {100, 8}, {125, 4}, {150, 0}, {200, 0}};
    for (int i = 0; i < SB_COUNT(expected); i++) {
        sb_follow_schedules(reader.schedules, (int)expected[i][0]);
        assert_float_equal(value, expected[i][1], 1e-6);
    }
}

static sb_value *random_tree(sb_random *random, int depth) {
    static const char *const texts[] = {"a", "",     "null", "~",     "x: y",       "- é",
                                        "#", "1e-3", "[",    " pad ", "two\nlines", "'\""};
    const sb_place place = {"random", 1};
    if (depth && (depth > 3 || sb_between(random, 0, 1)))
        return sb_text_new(arena, texts[sb_between(random, 0, SB_COUNT(texts) - 1)], place);
    sb_value *tree = sb_value_new(arena, depth && sb_between(random, 0, 2) == 0 ? SB_LIST : SB_MAP, place);
    for (int left = sb_between(random, 0, 4); left; left--) {
        if (tree->kind == SB_LIST)
            sb_append(arena, tree, random_tree(random, depth + 1));
        else
            sb_put(arena, tree, texts[sb_between(random, 0, 5)], random_tree(random, depth + 1));
    }
    return tree;
}

// Every value of `part` stands at the same place in `whole`.
static void assert_within(const sb_value *part, const sb_value *whole) {
    assert_non_null(whole);
    assert_int_equal(part->kind, whole->kind);
    if (part->kind == SB_STRING)
        assert_string_equal(part->text, whole->text);
    assert_true(part->kind == SB_MAP ? part->count <= whole->count : part->count == whole->count);
    for (int i = 0; i < part->count; i++)
        assert_within(part->items[i],
                      part->kind == SB_MAP ? sb_get(whole, part->items[i]->key) : whole->items[i]);
}

static void any_tree_survives_saving_and_any_patch_wins(void **state) {
    (void)state;
    sb_random random = sb_seed(1);
    for (int trial = 0; trial < 300; trial++) {
        sb_value *base = random_tree(&random, 0), *patch = random_tree(&random, 0),
                 *result = yaml(sb_yaml_text(arena, base));
        assert_within(base, result);
        assert_within(result, base);
        sb_merge(arena, result, sb_value_copy(arena, patch));
        assert_within(patch, result);
        SB_EACH (item, base)
            if (!sb_get(patch, item->key))
                assert_within(item, sb_get(result, item->key));
    }
}

static void assert_same(const sb_value *one, const sb_value *other) {
    assert_within(one, other);
    assert_within(other, one);
}

static sb_value *laid_over(sb_value *base, sb_value *patch) {
    sb_value *result = sb_value_copy(arena, base);
    sb_merge(arena, result, sb_value_copy(arena, patch));
    return result;
}

// A setting for each value of `map` that has no keys of its own.
static void add_paths(sb_value *settings, const char *prefix, sb_value *map) {
    SB_EACH (item, map) {
        const char *path = sb_arena_printf(arena, "%s.%s", prefix, item->key);
        if (item->kind == SB_MAP && item->count)
            add_paths(settings, path, item);
        else
            sb_put(arena, settings, path, sb_value_copy(arena, item));
    }
}

static void patches_repeat_harmlessly_and_equal_their_dotted_paths(void **state) {
    (void)state;
    sb_random random = sb_seed(2);
    for (int trial = 0; trial < 300; trial++) {
        sb_value *base = random_tree(&random, 0), *patch = random_tree(&random, 0),
                 *result = laid_over(base, patch);
        assert_same(laid_over(result, patch), result);

        sb_value *recipe = yaml("{}"), *settings = yaml("{}"), *nulls = yaml("{}");
        sb_put(arena, recipe, "nodes", sb_value_copy(arena, base));
        add_paths(settings, "nodes", patch);
        sb_apply_settings(arena, recipe, settings);
        assert_same(sb_get(recipe, "nodes"), result);

        SB_EACH (item, patch) {
            sb_put(arena, nulls, item->key, yaml("null"));
            sb_remove(base, item->key);
        }
        assert_same(laid_over(result, nulls), base);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CORE_TEST(maps_merge_lists_replace_and_null_deletes),
        CORE_TEST(a_new_plugin_keeps_the_wiring_and_the_optimiser),
        CORE_TEST(settings_reach_vars_paths_and_dotted_keys),
        CORE_TEST(vars_fill_text_and_stand_for_whole_values),
        CORE_TEST(schedules_run_straight_between_their_points),
        CORE_TEST(any_tree_survives_saving_and_any_patch_wins),
        CORE_TEST(patches_repeat_harmlessly_and_equal_their_dotted_paths),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

// Tables that are large enough for threads to share, against what the tests put into them.
#include "sources.h"

#include <sabir/threads.h>

#include <math.h>
#include <string.h>

enum { ROWS = 12000, THREADS = 3 };

static const sb_source *open_text(const GString *text) {
    save("t.csv", text->str);
    sb_set_threads(THREADS);
    return open_table("data=t.csv", NO_TEST, "nodes.data.standardise=false");
}

// Every other one is as near to halfway between two floats as its digits allow.
static const char *any_number(sb_random *random) {
    const float near = sb_normal(random) * powf(10, (float)sb_between(random, -9, 11));
    const double number = sb_between(random, 0, 1) ? near : ((double)near + nextafterf(near, 0)) / 2;
    const int digits = sb_between(random, 0, 22), style = sb_between(random, 0, 3);
    return style == 0   ? sb_arena_printf(arena, "%.*f", digits, number)
           : style == 1 ? sb_arena_printf(arena, "%.*e", digits, number)
           : style == 2 ? sb_arena_printf(arena, "%.*G", digits, number)
                        : sb_arena_printf(arena, "%d", sb_between(random, -12, 120));
}

static void features_round_as_strtod_does(void **state) {
    (void)state;
    sb_random random = sb_seed(3);
    g_autoptr(GString) text = g_string_new("a,b,c\n");
    float *expected = sb_arena_alloc(arena, ROWS, 3 * sizeof *expected);
    for (int i = 0; i < 3 * ROWS; i++) {
        const char *number = any_number(&random);
        expected[i] = (float)g_ascii_strtod(number, NULL);
        g_string_append_printf(text, "%s%c", number, i % 3 == 2 ? '\n' : ',');
    }
    const sb_source *source = open_text(text);
    assert_int_equal(source->items, ROWS);
    for (int item = 0; item < ROWS; item++)
        for (int i = 0; i < 3; i++)
            assert_true(view_of(source, item, 0, 0)->f32[i] == expected[3 * item + i]);
}

// With many line breaks between quotes, some thread's piece of the text starts within a cell.
static void words_come_back_wherever_the_text_is_cut(void **state) {
    (void)state;
    static const char *const words[][2] = {
        {"x", "x"},
        {" two words ", "two words"},
        {"\"a, \"\"b\"\"\"", "a, \"b\""},
        {"fifteen_letters", "fifteen_letters"},
        {"sixteen_letters1", "sixteen_letters1"},
        {"sixteen_letters2", "sixteen_letters2"},
        {"crème", "crème"},
        {"\"1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11\n12\"", "1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11\n12"},
    };
    for (int trial = 0; trial < 4; trial++) {
        sb_random random = sb_seed(trial);
        g_autoptr(GString) text = g_string_new("word,code\n");
        int chosen[ROWS];
        for (int row = 0; row < ROWS; row++) {
            chosen[row] = sb_between(&random, 0, SB_COUNT(words) - 1 - !trial);
            g_string_append_printf(text, "%s,n%d%s", words[chosen[row]][0], row % 5000,
                                   row % 7 ? "\n" : "\r\n\n");
        }
        const sb_source *source = open_text(text);
        assert_int_equal(source->items, ROWS);
        assert_int_equal(source->meaning.fields[1].count, 5000);
        for (int row = 0; row < ROWS; row++)
            assert_string_equal(
                meaning_text(source, row),
                sb_arena_printf(arena, "word=%s code=n%d", words[chosen[row]][1], row % 5000));
    }
}

static int compare_items(const sb_source *source, int a, int b) {
    for (int i = 0; i < source->meaning.shape.dim[0]; i++)
        if (sb_attributes(source, a)[i] != sb_attributes(source, b)[i])
            return sb_attributes(source, a)[i] - sb_attributes(source, b)[i];
    return 0;
}

// The wider meanings need several keys.
static void groups_are_in_the_order_of_their_attributes(void **state) {
    (void)state;
    enum { ITEMS = 50000, WIDEST = 5 };
    static const sb_field fields[WIDEST] = {
        {"a", 3, NULL}, {"b", 1 << 20, NULL}, {"c", 70000, NULL}, {"d", 1, NULL}, {"e", 1 << 24, NULL}};
    sb_set_threads(THREADS);
    sb_random random = sb_seed(4);
    int *attributes = sb_arena_alloc(arena, ITEMS, WIDEST * sizeof *attributes);
    for (int width = 1; width <= WIDEST; width += 2) {
        for (int i = 0; i < ITEMS * width; i++)
            attributes[i] = (fields[i % width].count - 1) * sb_between(&random, 0, 20) / 20;
        const sb_source source = {
            .meaning = sb_choice_type(fields, width), .items = ITEMS, .attributes = attributes};
        const sb_groups *groups = sb_group_by_meaning(arena, &source);
        int meaning = -1;
        for (int i = 0; i < ITEMS; i++) {
            const int order = i ? compare_items(&source, groups->items[i - 1], groups->items[i]) : -1;
            assert_true(order < 0 || (!order && groups->items[i - 1] < groups->items[i]));
            if (order)
                assert_int_equal(groups->starts[++meaning], i);
            assert_int_equal(groups->meanings[groups->items[i]], meaning);
        }
        assert_int_equal(groups->count, meaning + 1);
        assert_int_equal(groups->starts[groups->count], ITEMS);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        DATA_TEST(features_round_as_strtod_does),
        DATA_TEST(words_come_back_wherever_the_text_is_cut),
        DATA_TEST(groups_are_in_the_order_of_their_attributes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

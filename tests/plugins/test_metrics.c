// The accuracy, corpus and examples metrics, and through them the figures' JSON.
#include "host.h"

#include <glib.h>
#include <png.h>

static const sb_field fields[] = {{"shape", 3, (const char *[]){"circle", "star", "cr\xffss"}},
                                  {"size", 2, NULL}};

static const json_t *figure_part(const sb_node *node, int figure, const char *key) {
    return json_object_get(json_array_get(node->figures, figure), key);
}

// Four trials in two batches.
static sb_node *run_accuracy(const char *options, const float *correct) {
    static const int meanings[4][2] = {{0, 0}, {0, 1}, {1, 1}, {1, 1}};
    static const int guesses[4][2] = {{0, 0}, {2, 1}, {1, 0}, {1, 0}};
    sb_type inputs[MOST_PORTS] = {sb_choice_type(fields, 2), sb_choice_type(fields, 2)};
    if (correct)
        inputs[2] = sb_real_type(SB_SCALAR);
    sb_node *node = start_node("metrics/accuracy", options, inputs);
    for (int begin = 0, rows = 1; begin < 4; begin += rows, rows = 3) {
        node->batch[0].value = sb_wrap(SB_I32, SB_SHAPE(rows, 2), meanings[begin]);
        node->batch[1].value = sb_wrap(SB_I32, SB_SHAPE(rows, 2), guesses[begin]);
        node->batch[2].value = correct ? sb_wrap(SB_F32, SB_SHAPE(rows), correct + begin) : NULL;
        feed(node);
    }
    finish(node);
    return node;
}

static void accuracy_counts_trials_and_attributes(void **state) {
    (void)state;
    sb_node *node = run_accuracy("", NULL);
    assert_json(node->results, "{'accuracy': 0.25, 'accuracy/shape': 0.75, 'accuracy/size': 0.5}");
    assert_json(figure_part(node, 0, "values"), "[[0.5, 0.0, 0.5], [0.0, 1.0, 0.0], [null, null, null]]");
    assert_json(figure_part(node, 0, "row_names"), "['circle', 'star', 'cr\\ufffdss']");
    assert_json(figure_part(node, 1, "column_names"), "['0', '1']");
    stop_node(node);
}

static void accuracy_defers_to_the_game(void **state) {
    (void)state;
    sb_node *node = run_accuracy("confusion=false", (float[]){0, 1, 1, 1});
    assert_result(node, "accuracy", 0.75, 0);
    assert_json(node->figures, "[]");
    stop_node(node);
}

static void accuracy_needs_matching_types_and_trials(void **state) {
    (void)state;
    sb_type inputs[MOST_PORTS] = {sb_choice_type(fields, 2), sb_choice_type(fields, 1)};
    assert_rejected("metrics/accuracy", "", inputs, "guess: ");
    inputs[1] = inputs[0];
    sb_node *node = start_node("metrics/accuracy", "", inputs);
    finish(node);
    assert_json(node->results, "{'accuracy': 'there were no trials'}");
    stop_node(node);
}

static sb_node *start_listening(const char *plugin, const char *options, sb_type view) {
    return start_node(plugin, options,
                      (sb_type[MOST_PORTS]){sb_choice_type(fields, 2), sb_symbols_type(3, 20), view});
}

static void corpus_writes_rows_in_order(void **state) {
    (void)state;
    sb_node *node = start_listening("metrics/corpus", "", (sb_type){0});
    say(node, (int[]){2, 1}, (int[]){4, 0, 13}, 3);
    say(node, (int[]){0, 1}, NULL, 0);
    say(node, (int[]){2, 1}, (int[]){4}, 1);
    finish(node);
    char text[200] = "";
    rewind(node->file);
    assert_true(fread(text, 1, sizeof text - 1, node->file) > 0);
    assert_string_equal(node->file_name, "messages.jsonl");
    assert_string_equal(text, "{\"meaning\": [2, 1], \"message\": [4, 0, 13]}\n"
                              "{\"meaning\": [0, 1], \"message\": []}\n"
                              "{\"meaning\": [2, 1], \"message\": [4]}\n");
    stop_node(node);
}

static void corpus_cannot_overwrite_other_files(void **state) {
    (void)state;
    sb_type inputs[MOST_PORTS] = {sb_choice_type(fields, 2), sb_symbols_type(3, 20)};
    assert_rejected("metrics/corpus", "file=summary.json", inputs, "ends in .jsonl");
    assert_rejected("metrics/corpus", "file=../messages.jsonl", inputs, "without a folder");
}

static void only_the_final_evaluation_leaves_anything(void **state) {
    (void)state;
    for (int i = 0; i < 2; i++) {
        sb_node *node = start_listening(i ? "metrics/corpus" : "metrics/examples", "", (sb_type){0});
        node->final = false;
        say(node, (int[]){0, 0}, (int[]){1}, 1);
        finish(node);
        assert_null(node->file);
        assert_json(node->figures, "[]");
        stop_node(node);
    }
}

static void examples_list_commonest_messages_with_varied_ones_first(void **state) {
    (void)state;
    sb_node *node = start_listening("metrics/examples", "terminal_rows=2;rows=3", sb_real_type(SB_SHAPE(4)));
    say(node, (int[]){1, 1}, (int[]){9}, 1);
    say(node, (int[]){0, 1}, NULL, 0);
    say(node, (int[]){0, 0}, (int[]){1, 2, 3}, 3);
    say(node, (int[]){2, 0}, (int[]){5}, 1);
    say(node, (int[]){1, 1}, (int[]){7, 12}, 2);
    say(node, (int[]){1, 1}, (int[]){7, 12}, 2);
    finish(node);
    assert_json(node->figures, "[{'type': 'table', 'terminal_rows': 2,"
                               "  'title': 'The commonest message of each meaning (3 of 4 meanings)',"
                               "  'headings': ['shape', 'size', 'message', 'share'],"
                               "  'rows': [['circle', '0', '1 2 3', '100%'], ['star', '1', '7 12', '67%'],"
                               "           ['circle', '1', '(empty)', '100%']]}]");
    stop_node(node);
}

// Expects 8 x 5 RGB pixels, whose channels are `level`, `level` + 1 and `level` + 2.
static void assert_picture(const json_t *picture, const char *group, const char *caption, int level) {
    assert_string_equal(json_string_value(json_object_get(picture, "group")), group);
    assert_string_equal(json_string_value(json_object_get(picture, "caption")), caption);
    gsize size;
    g_autofree guchar *png = g_base64_decode(json_string_value(json_object_get(picture, "png")), &size);
    png_image image = {.version = PNG_IMAGE_VERSION};
    assert_true(png_image_begin_read_from_memory(&image, png, size));
    assert_true(image.height == 8 && image.width == 5 && image.format == PNG_FORMAT_RGB);
    uint8_t pixels[8 * 5 * 3];
    assert_true(png_image_finish_read(&image, NULL, pixels, 0, NULL));
    for (int i = 0; i < SB_COUNT(pixels); i++)
        assert_int_equal(pixels[i], level + i % 3);
}

static void examples_keep_a_few_shrunken_images(void **state) {
    (void)state;
    sb_type view = {.kind = SB_IMAGE, .shape = SB_SHAPE(16, 9, 3)};
    sb_node *node =
        start_listening("metrics/examples", "pictures=2;pictured_meanings=2;picture_side=8", view);
    static const int shapes[] = {1, 0, 1, 2, 1, 2};
    for (int i = 0; i < SB_COUNT(shapes); i++) {
        node->batch[2].value = sb_empty(SB_U8, sb_with_rows(1, view.shape));
        for (int k = 0; k < 16 * 9 * 3; k++) // rows alternate about their mean
            node->batch[2].value->u8[k] = (uint8_t)(20 + 10 * i + k % 3 + (k / 27 % 2 ? 7 : -7));
        say(node, (int[]){shapes[i], 0}, &i, 1);
    }
    finish(node);
    const json_t *pictures = figure_part(node, 0, "pictures");
    assert_int_equal(json_array_size(pictures), 3);
    assert_picture(json_array_get(pictures, 0), "circle, 0", "1", 30);
    assert_picture(json_array_get(pictures, 1), "star, 0", "0", 20);
    assert_picture(json_array_get(pictures, 2), "star, 0", "2", 40);
    stop_node(node);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(accuracy_counts_trials_and_attributes),
        cmocka_unit_test(accuracy_defers_to_the_game),
        cmocka_unit_test(accuracy_needs_matching_types_and_trials),
        cmocka_unit_test(corpus_writes_rows_in_order),
        cmocka_unit_test(corpus_cannot_overwrite_other_files),
        cmocka_unit_test(only_the_final_evaluation_leaves_anything),
        cmocka_unit_test(examples_list_commonest_messages_with_varied_ones_first),
        cmocka_unit_test(examples_keep_a_few_shrunken_images),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

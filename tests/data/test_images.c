// What envs/images reads and shows. Pillow wrote the pictures and their expected pixels: see
// fixtures/data/make.py.
#include "sources.h"

#include "runtime/play.h"

#include <stdlib.h>
#include <string.h>

static void save_shade(const char *path, int shade) {
    uint8_t pixels[4 * 6];
    save_png(path, 6, 4, 1, memset(pixels, shade, sizeof pixels));
}

static int shade_of(const sb_source *source, int item, int showing, int viewer) {
    return view_of(source, item, showing, viewer)->u8[0];
}

static void every_kind_of_picture_matches_pillow(void **state) {
    (void)state;
    const sb_source *source = open_images("data=" FIXTURES "pictures", "side=8", "dataset=fixed");
    size_t size;
    g_autofree char *expected = NULL;
    assert_true(g_file_get_contents(FIXTURES "pictures_8x8.rgb", &expected, &size, NULL));
    assert_int_equal(size, source->items * 8 * 8 * 3);
    assert_true(sb_same_shape(source->view.shape, SB_SHAPE(8, 8, 3)));
    for (int item = 0; item < source->items; item++) {
        const sb_tensor *view = view_of(source, item, 0, 0);
        for (size_t i = 0; i < view->size; i++) // Pillow rounds between its two passes
            assert_in_range(abs(view->u8[i] - (uint8_t)expected[item * view->size + i]), 0, 2);
    }
}

static void the_size_and_channels_suit_the_images(void **state) {
    (void)state;
    for (int i = 0; i < 40; i++)
        save_shade(sb_arena_printf(arena, "f/%02d.png", i), i);
    assert_true(sb_same_shape(open_images("data=f")->view.shape, SB_SHAPE(4, 6, 1)));

    static const uint8_t red[200 * 100 * 3] = {255};
    save_png("f/39.png", 6, 4, 3, red); // the last, so that no sample of the folder meets it
    const sb_source *source = open_images("data=f", "dataset=fixed");
    assert_memory_equal(view_of(source, 39, 0, 0)->u8, red, 6);
    assert_memory_equal(view_of(source, 7, 0, 0)->u8, ((uint8_t[]){7, 7, 7}), 3);
    assert_int_equal(shade_of(open_images("data=f", "dataset=fixed", "nodes.data.channels=1"), 39, 0, 0), 76);

    save_png("f/00.png", 200, 100, 3, red);
    assert_true(sb_same_shape(open_images("data=f")->view.shape, SB_SHAPE(64, 64, 3)));
}

static void centring_keeps_the_middle(void **state) {
    (void)state;
    save_png("f/a.png", 3, 1, 1, (uint8_t[]){0, 90, 255});
    save_shade("f/b.png", 1);
    assert_int_equal(shade_of(open_images("data=f", "side=1", "nodes.data.fit=centre", NO_TEST), 0, 0, 0),
                     90);
}

static void folders_give_classes_and_splits(void **state) {
    (void)state;
    static const char *const paths[] = {"test/chat noir/1.png", "test/éléphant/1.PNG",
                                        "train/chat noir/1.png", "train/chat noir/2.png",
                                        "train/éléphant/1.png"};
    for (int i = 0; i < SB_COUNT(paths); i++)
        save_shade(sb_arena_printf(arena, "my photos/%s", paths[i]), i);
    save("my photos/train/.DS_Store", "?");
    save("my photos/train/éléphant/._1.png", "?");
    save("my photos/__MACOSX/train/1.png", "?");
    save("my photos/test/Thumbs.db", "?");
    const sb_source *source = open_images("data=my photos");
    assert_string_equal(
        all_meanings(source),
        "class=chat noir\nclass=éléphant\nclass=chat noir\nclass=chat noir\nclass=éléphant\n");
    assert_memory_equal(source->splits, ((uint8_t[]){SB_TEST, SB_TEST, SB_TRAIN, SB_TRAIN, SB_TRAIN}), 5);
    assert_string_equal(meaning_text(open_images("data=my photos", "nodes.data.label_by=none"), 4), "item=4");
}

static void a_class_may_be_called_train(void **state) {
    (void)state;
    save_shade("f/bus/1.png", 0);
    save_shade("f/train/1.png", 1);
    assert_string_equal(all_meanings(open_images("data=f", NO_TEST)), "class=bus\nclass=train\n");
}

static void a_sheet_gives_attributes(void **state) {
    (void)state;
    static const char *const sheets[] = {
        "file,colour,size\nall/b é.png,red,2\nall/a.png,blue,1\n",
        "\uFEFFLabels\r\ncolour;size;image\r\n\r\nred;2;\"all\\b e\u0301.png\"\r\nblue;1;./all/a.png\r\n",
        "id\tname\tcolour\tsize\n1\ta\tblue\t1\n2\tb é\tred\t2\n",
    };
    save_shade("f/all/a.png", 10);
    save_shade("f/all/aa has no row.png", 15);
    save_shade("f/all/b é.png", 20);
    for (int i = 0; i < SB_COUNT(sheets); i++) {
        save("f/Labels.CSV", sheets[i]);
        const sb_source *source = open_images("data=f", NO_TEST);
        assert_string_equal(all_meanings(source), "colour=blue size=1\ncolour=red size=2\n");
        assert_int_equal(shade_of(source, 1, 0, 0), 20);
    }
    save("bare.csv", "a.png,cat\nb é.png,dog\n");
    assert_string_equal(all_meanings(open_images("data=f", "nodes.data.labels_path=bare.csv", NO_TEST)),
                        "column_2=cat\ncolumn_2=dog\n");
}

static void the_listener_sees_another_image_of_the_class_and_split(void **state) {
    (void)state;
    for (int i = 0; i < 20; i++)
        save_shade(sb_arena_printf(arena, "f/%d/%d.png", i / 10, i % 10), i);
    const sb_source *source = open_images("data=f");
    bool seen[20] = {0};
    for (int showing = 0; showing < 400; showing++) {
        const int item = showing % 20, other = shade_of(source, item, showing, 1);
        assert_int_equal(shade_of(source, item, showing, 0), item);
        assert_int_not_equal(other, item);
        assert_int_equal(other / 10, item / 10);
        assert_int_equal(source->splits[other], source->splits[item]);
        seen[other] = true;
    }
    assert_null(memchr(seen, false, sizeof seen));
}

static bool same_view(const sb_tensor *a, const sb_tensor *b) {
    return !memcmp(a->u8, b->u8, a->size);
}

static void the_three_regimes(void **state) {
    (void)state;
    save_shade("f/a.png", 100);
    save_shade("f/b.png", 200);
    static const char *const regimes[] = {"dataset=fixed", "dataset=variation", "dataset=random"};
    for (int i = 0; i < SB_COUNT(regimes); i++) {
        const sb_source *source = open_images("data=f", regimes[i], "nodes.data.noise=16", NO_TEST);
        assert_int_equal(same_view(view_of(source, 0, 0, 0), view_of(source, 0, 1, 0)), i == 0);
        assert_int_equal(same_view(view_of(source, 0, 0, 0), view_of(source, 0, 0, 1)), i < 2);
    }
}

static void crops_and_flips_are_the_expected_few(void **state) {
    (void)state;
    static const uint8_t views[][4] = {{1, 2, 3, 4}, {1, 1, 2, 3}, {2, 3, 4, 4},
                                       {4, 3, 2, 1}, {3, 2, 1, 1}, {4, 4, 3, 2}};
    for (int is_tall = 0; is_tall < 2; is_tall++) {
        save_png("f/a.png", is_tall ? 1 : 4, is_tall ? 4 : 1, 1, views[0]);
        save_png("f/b.png", is_tall ? 1 : 4, is_tall ? 4 : 1, 1, views[1]);
        const sb_source *source = open_images("data=f", "nodes.data={crop: 0.25, flip: true}", NO_TEST);
        unsigned seen = 0;
        for (int showing = 0; showing < 100; showing++) {
            int which = 0;
            while (which < SB_COUNT(views) &&
                   memcmp(view_of(source, 0, showing, 0)->u8, views[which], 4) != 0)
                which++;
            seen |= 1U << which;
        }
        assert_int_equal(seen, is_tall ? 007 : 077);
    }
}

static void alexnet_takes_any_size(void **state) {
    (void)state;
    save_shade("f/a.png", 100);
    save_shade("f/b.png", 200);
    static const int sides[][2] = {{1, 24},   {2, 96},  {3, 24},   {7, 24},   {28, 216},
                                   {47, 600}, {48, 96}, {64, 216}, {128, 216}};
    for (int i = 0; i < SB_COUNT(sides); i++) {
        sb_graph *graph =
            open_graph(IMAGES, SETTINGS("data=f", sb_arena_printf(arena, "side=%d", sides[i][0]), NO_TEST));
        sb_play(graph, 2, 0);
        assert_int_equal(sb_width(sent(graph, "speaker_eyes", "features")->value), sides[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        DATA_TEST(every_kind_of_picture_matches_pillow),
        DATA_TEST(the_size_and_channels_suit_the_images),
        DATA_TEST(centring_keeps_the_middle),
        DATA_TEST(folders_give_classes_and_splits),
        DATA_TEST(a_class_may_be_called_train),
        DATA_TEST(a_sheet_gives_attributes),
        DATA_TEST(the_listener_sees_another_image_of_the_class_and_split),
        DATA_TEST(the_three_regimes),
        DATA_TEST(crops_and_flips_are_the_expected_few),
        DATA_TEST(alexnet_takes_any_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

// Users' own data, through the program: what it shows, what it refuses, and that the recipes learn.
#include "harness.h"

#include <glib/gstdio.h>
#include <string.h>
#include <unistd.h>

#define FIXTURES SOURCE_DIR "/tests/fixtures/data/"
#define TABLES RECIPES "symbolic/discrimination.yaml"
#define IMAGES RECIPES "images/folder.yaml"
#define BRIEF_TEST "stages.train.evaluate.test={every: 0, final_episodes: 200}"

// Keeps a share of the fixture's bytes, and inverts the one at `spoilt` unless that is 0.
static void copy_fixture(const char *name, const char *to, double share, size_t spoilt) {
    g_autofree char *bytes = NULL;
    size_t size;
    assert_true(g_file_get_contents(text(FIXTURES "%s", name), &bytes, &size, NULL));
    if (spoilt)
        bytes[spoilt] = (char)~bytes[spoilt];
    write_text(to, "");
    assert_true(g_file_set_contents_full(to, bytes, (gssize)((double)size * share), G_FILE_SET_CONTENTS_NONE,
                                         0666, NULL));
}

static void make_folder(void) {
    for (int i = 0; i < 5; i++) {
        copy_fixture("pictures/colour.png", text("f/colour/%d.png", i), 1, 0);
        copy_fixture("pictures/grey.jpeg", text("f/grey/%d.JPG", i), 1, 0);
    }
}

static void check_shows_what_was_read(void **state) {
    (void)state;
    write_text("t.csv", "My things\ncolour,size\nred,1\nred,2\nblue,1\nblue,2\nRed,1\n");
    const outcome result = sabir_ok("check", TABLES, "data=t.csv");
    assert_mentions(result.out, "5, with 5 meanings", "4 train, 0 validation, 1 test",
                    "3 values: Red, blue, red", "2 values: 1, 2");
    assert_mentions(result.err, "t.csv:1: left out as a title", "'Red' and 'red' look alike");
}

static void data_that_is_numbered_or_scaled_differently_is_not_misread(void **state) {
    (void)state;
    write_text("first.csv", "colour,size\nblue,1\nblue,2\ngreen,1\ngreen,2\nred,1\nred,2\n");
    write_text("alike.csv", "colour,size\nred,2\nblue,1\ngreen,1\nblue,2\ngreen,2\nred,1\nred,1\n");
    write_text("other.csv", "colour,size\ngreen,1\ngreen,2\nred,1\nred,2\nwhite,1\nwhite,2\n");
    sabir_ok("run", TABLES, "data=first.csv", BRIEF_TEST, "--steps", "1", "--out", "words");
    sabir_ok("eval", "words", "data=alike.csv");
    assert_refused(sabir("eval", "words", "data=other.csv"), "numbered or scaled differently");
    assert_refused(sabir("check", TABLES, "data=first.csv", "stages.train.evaluate.test.set.data=other.csv"),
                   "'test'", "numbered or scaled differently");

    write_text("near.csv", "0.1,0.2\n0.3,0.5\n0.7,0.1\n0.2,0.9\n0.8,0.6\n");
    write_text("far.csv", "9.1,0.2\n9.3,0.5\n9.7,0.1\n9.2,0.9\n9.8,0.6\n");
    sabir_ok("run", TABLES, "data=near.csv", "nodes.data.numbers=features", BRIEF_TEST, "--steps", "1",
             "--out", "numbers");
    assert_refused(sabir("eval", "numbers", "data=far.csv"), "numbered or scaled differently");
}

static void bad_text_is_refused_at_its_place(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"a,b\nx,1\n\ny\nx,2\n", "t.txt:4:", "ragged"},
        {"a,b\r\n\"x\r\nx\",1\r\ny,2,3\r\nx,2\r\n", "t.txt:4:", "ragged"},
        {"0 1 2\n1 1 0\n2 0", "t.txt:3:", "ragged"},
        {"0 1\n1 1 0\n2 0 1\n", "t.txt:2:", "ragged"},
        {"a,b\nx,1\n\"y,2\nz,3\n", "t.txt:3:", "never closed"},
        {"a,b\nx,1\ncr\xE8me,2\n", "t.txt:3:", "not UTF-8"},
        {"a,b\nx,1\n,2\n", "t.txt:3: in column 'a'", "missing"},
        {"a,b\nx,1\ny,NA\n", "t.txt:3: in column 'b'", "missing"},
        {"a,b\n0.5,x\n1.5,y\noops,x\n", "t.txt:4: in column 'a'", "'oops' is not a plain number"},
        {"a,b\n\"1,500.5\",x\n\"1,600.5\",y\n\"1,700.5\",x\n", "t.txt:2: in column 'a'",
         "not a plain number"},
        {"a;b\n0,5;x\n1.250;y\n", "t.txt:3: in column 'a'", "decimal mark"},
        {"a,b\n0.5,x\n1e99,y\n2.5,x\n", "t.txt:3: in column 'a'", "too large"},
        {"a,split\nx,train\ny,tset\n", "t.txt:3:", "'tset' is not train"},
        {"a,a\nx,1\ny,2\n", "t.txt", "two columns named 'a'"},
        {"0 1 . 1 0 . 2\n", "t.txt:1:", "from 0 to 1"},
        {"0 1 . 1 0 . 1\n0 . 1 1 0 . 1\n", "t.txt:2:", "periods"},
        {"a,b\nx,1\ny,2\n", "t.txt", "no combination can be held out"},
        {"a,b\n", "t.txt", "no rows"},
        {"", "t.txt", "empty"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        write_text("t.txt", cases[i][0]);
        assert_refused(sabir("check", TABLES, "data=t.txt"), cases[i][1], cases[i][2]);
    }
}

static void bad_arrays_are_refused(void **state) {
    (void)state;
    assert_refused(sabir("check", TABLES, "data=" FIXTURES "arrays/nan.npy"), "nan.npy: at [3, 1]", "'nan'");
    assert_refused(sabir("check", TABLES, "data=" FIXTURES "arrays/objects.npy"), "objects.npy", "pickled");
    assert_refused(sabir("check", TABLES, "data=" FIXTURES "arrays/unclear.npz"), "'first' and 'second'",
                   "arrays:");
    for (int tenths = 0; tenths < 10; tenths += 3) {
        copy_fixture("arrays/f8.npy", "a.npy", tenths / 10., 0);
        assert_refused(sabir("check", TABLES, "data=a.npy"), "a.npy");
        copy_fixture("arrays/packed_f8.npz", "a.npz", tenths / 10., 0);
        assert_refused(sabir("check", TABLES, "data=a.npz"), "a.npz", "cut short");
    }
    copy_fixture("arrays/stored_f8.npz", "a.npz", 1, 250);
    assert_refused(sabir("check", TABLES, "data=a.npz"), "a.npz, array 'arr_0'", "damaged");
    copy_fixture("arrays/packed_f8.npz", "a.npz", 1, 150);
    assert_refused(sabir("check", TABLES, "data=a.npz"), "a.npz, array 'features'", "damaged");
}

static void sizes_that_cannot_work_are_refused(void **state) {
    (void)state;
    write_text("t.txt", "0 0\n0 1\n1 0\n1 1\n");
    assert_refused(sabir("check", TABLES, "data=t.txt", "candidates=5"), "5 candidates", "there are 3",
                   "t.txt");
    assert_refused(sabir("check", TABLES, "data=t.txt", "shared=2"), "at most 1 of the 2");
    assert_refused(sabir("check", TABLES, "data=missing.csv"), "missing.csv", "no such file");
    assert_refused(sabir("check", TABLES, "attributes=20"), "1e+20 combinations", "limit");
    assert_refused(sabir("check", TABLES, "data=" FIXTURES "arrays/objects_game.npz", "candidates=4"),
                   "own trials, of 3", "own_trials: false");
}

static void bad_images_are_refused_by_name(void **state) {
    (void)state;
    assert_refused(sabir("check", IMAGES), "data=FOLDER");
    make_folder();
    static const struct {
        const char *fixture;
        double share;
        size_t spoilt;
        const char *cause;
    } cases[] = {{"pictures/colour.png", 0.7, 0, "cut short"},
                 {"pictures/colour.png", 1, 60, "damaged"},
                 {"pictures/large.jpg", 0.8, 0, "cut short"},
                 {"pictures/colour.png", 0, 0, "empty"},
                 {"make.py", 1, 0, "neither a PNG nor a JPEG"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        copy_fixture(cases[i].fixture, "f/grey/bad one.png", cases[i].share, cases[i].spoilt);
        assert_refused(sabir("check", IMAGES, "data=f"), "f/grey/bad one.png", cases[i].cause);
    }
    copy_fixture("huge_header.png", "f/grey/bad one.png", 1, 0);
    assert_refused(sabir("check", IMAGES, "data=f"), "bad one.png", "9000 x 9000 pixels pass the limit");
}

static void unclear_labels_are_refused(void **state) {
    (void)state;
    make_folder();
    static const char *const cases[][2] = {
        {"file,a\ngrey/0.JPG,x\ngrey/9.JPG,y\n", "no image 'grey/9.JPG'"},
        {"file,a\ngrey/0.JPG,x\n0,y\n", "several images named '0'"},
        {"file,a\ngrey/0.JPG,x\n0.JPG,y\n", "already, on line 2"},
        {"file,a\ngrey/0.JPG,x\ngrey/1.JPG,\n", "missing"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        write_text("f/labels.csv", cases[i][0]);
        assert_refused(sabir("check", IMAGES, "data=f"), "labels.csv:3:", cases[i][1]);
    }
    copy_fixture("pictures/grey.png", "f/loose.png", 1, 0);
    assert_refused(sabir("check", IMAGES, "data=f", "nodes.data.label_by=folders"), "loose.png",
                   "not equally deep");
    assert_int_equal(symlink("..", "f/grey/up"), 0);
    assert_refused(sabir("check", IMAGES, "data=f"), "nested folders");
}

static void the_image_recipe_learns_two_classes(void **state) {
    (void)state;
    make_folder();
    write_text("f/.DS_Store", "?");
    const outcome result = sabir_ok("run", IMAGES, "data=f", "side=8", "nodes.game.batch=16", BRIEF_TEST,
                                    "--steps", "80", "--threads", "1", "--out", "r");
    assert_mentions(result.err, "left out", ".DS_Store");
    assert_true(final_metric("r", "test/accuracy") > 0.9);
    assert_mentions(read_text("r/report.html"), "Samples, as each agent sees them", "2 values: colour, grey");
    assert_mentions(read_text("r/summary.json"), "/f\": \"xxh3:");
}

static void the_table_recipe_learns_new_combinations(void **state) {
    (void)state;
    sabir_ok("run", TABLES, "values=6", "nodes.speaker.hidden=32", "nodes.ears.hidden=32", BRIEF_TEST,
             "--steps", "300", "--threads", "1", "--out", "r");
    assert_true(final_metric("r", "test/accuracy") > 0.5); // chance is 0.1
    assert_mentions(read_text("r/report.html"), "173 train, 0 validation, 43 test");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        PRODUCT_TEST(check_shows_what_was_read),
        PRODUCT_TEST(data_that_is_numbered_or_scaled_differently_is_not_misread),
        PRODUCT_TEST(bad_text_is_refused_at_its_place),
        PRODUCT_TEST(bad_arrays_are_refused),
        PRODUCT_TEST(sizes_that_cannot_work_are_refused),
        PRODUCT_TEST(bad_images_are_refused_by_name),
        PRODUCT_TEST(unclear_labels_are_refused),
        PRODUCT_TEST(the_image_recipe_learns_two_classes),
        PRODUCT_TEST(the_table_recipe_learns_new_combinations),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

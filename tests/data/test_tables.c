// What envs/table reads. NumPy wrote the arrays: see fixtures/data/make.py.
#include "sources.h"

#include <math.h>
#include <string.h>

#define RAW NO_TEST, "nodes.data.standardise=false"

static void assert_sizes(const sb_source *source, int train, int validation, int test) {
    assert_memory_equal(source->split_sizes, ((int[]){train, validation, test}), sizeof source->split_sizes);
}

static void files_as_people_save_them_read_alike(void **state) {
    (void)state;
    static const char *const files[] = {
        "colour,size\nlight blue,1\ncrème,2\ncrème,10\n",
        "\uFEFFcolour,size\r\nlight blue,1\r\ncrème,2\r\ncrème,10",
        "colour,size\rlight blue,1\rcrème,2\rcrème,10\r",
        "colour;size\nlight blue;1,0\ncrème;2,0\ncrème;10,0\n",
        "sep=;\ncolour;size\nlight blue;1\ncrème;2\ncrème;10\n",
        "colour\tsize\nlight blue\t1\ncrème\t2\ncrème\t10\n",
        "\"colour\",\"size\"\n\"light blue\",\"1\"\n\"crème\",\"2\"\n\"crème\",\"10\"\n",
        "\n\ncolour , size\n\n light blue ,01\n,\ncre\u0300me\u00A0,2.0\ncrème,1e1\n\n",
        "My things\ncolour,size\nlight blue,1\ncrème,2\ncrème,10\n",
        "My things,,\n,,\ncolour,size,\nlight blue,1,\ncrème,2,\ncrème,10,\n",
        "Things, as of May, by me\nSecond try\ncolour,size\nlight blue,1\ncrème,2\ncrème,10\n",
        "# colour,size\nlight blue,1\ncrème,2\ncrème,10\n",
        ",colour,size\n0,light blue,1\n1,crème,2\n2,crème,10\n",
        "colour,size\nlight blue,1\ncolour,size\ncrème,2\ncrème,10\n",
    };
    for (int i = 0; i < SB_COUNT(files); i++) {
        save("mes données/Table 1.CSV", files[i]);
        const sb_source *source = open_table("data=mes données/Table 1.CSV", NO_TEST);
        assert_string_equal(all_meanings(source),
                            "colour=light blue size=1\ncolour=crème size=2\ncolour=crème size=10\n");
        assert_int_equal(source->view.kind, SB_CHOICE);
        assert_memory_equal(view_of(source, 2, 0, 0)->i32, ((int[]){0, 2}), 2 * sizeof(int));
    }
}

static void another_encoding_can_be_named(void **state) {
    (void)state;
    save("t.csv", "a,b\ncr\xE8me,1\nred,2\n");
    assert_string_equal(
        meaning_text(open_table("data=t.csv", "nodes.data.encoding=WINDOWS-1252", NO_TEST), 0),
        "a=crème b=1");
}

static void a_first_row_of_values_is_no_header(void **state) {
    (void)state;
    static const char *const files[] = {"red,star\nred,cross\nblue,star\n", "0,1\n0,0\n1,1\n",
                                        "cat,1\ndog,2\nfox,1\n"};
    for (int i = 0; i < SB_COUNT(files); i++) {
        save("t.csv", files[i]);
        assert_int_equal(open_table("data=t.csv", NO_TEST)->items, 3);
    }
    assert_int_equal(open_table("data=t.csv", "nodes.data.header=yes", NO_TEST)->items, 2);
}

static void eggs_reconstruction_files(void **state) {
    (void)state;
    static const char *const files[] = {"2 1 0\n0 1 1\n", "\uFEFF 2  1\t0 \r\n\r\n0 1 1",
                                        "Objects for a test run\n2 1 0\n0 1 1\n",
                                        "2.0e+00 1.0e+00 0.0e+00\n0.0e+00 1.0e+00 1.0e+00\n"};
    for (int i = 0; i < SB_COUNT(files); i++) {
        save("t.txt", files[i]);
        assert_string_equal(all_meanings(open_table("data=t.txt", NO_TEST)),
                            "column_1=2 column_2=1 column_3=0\ncolumn_1=0 column_2=1 column_3=1\n");
    }
}

static void eggs_discrimination_files(void **state) {
    (void)state;
    save("t.txt", "1 0 . 0 2 . 1\n0 0 . 1 2 . 0\n");
    const sb_source *source = open_table("data=t.txt", NO_TEST);
    assert_int_equal(source->lineup, 2);
    assert_int_equal(source->chosen_count, 2);
    assert_string_equal(meaning_text(source, source->chosen[0]), "column_1=0 column_2=2");
    assert_string_equal(meaning_text(source, source->chosen[1]), "column_1=0 column_2=0");

    source = open_table("data=" FIXTURES "arrays/objects_game.npz");
    assert_int_equal(source->lineup, 3);
    assert_sizes(source, 5, 1, 2);
    for (int trial = 0; trial < 5; trial++)
        assert_memory_equal(sb_attributes(source, source->chosen[trial]), ((int[]){trial, trial % 3}),
                            2 * sizeof(int));
}

static void every_dtype_order_and_container(void **state) {
    (void)state;
    static const char *const names[] = {
        "u1.npy",         "u2.npy",          "big_u4.npy",    "u8.npy",        "i1.npy",      "big_i2.npy",
        "i4.npy",         "i8.npy",          "f2.npy",        "f4.npy",        "big_f4.npy",  "f8.npy",
        "fortran_f4.npy", "version2_f4.npy", "stored_f8.npz", "packed_f8.npz", "zip64_f8.npz"};
    for (int i = 0; i < SB_COUNT(names); i++) {
        const char kind = strchr(names[i], '.')[-2];
        const float shift = kind == 'u' ? 0 : kind == 'i' ? -20 : -19.75F;
        const sb_source *source = open_table(sb_arena_printf(arena, "data=" FIXTURES "arrays/%s", names[i]),
                                             "nodes.data.numbers=features", RAW);
        assert_int_equal(source->items, 5);
        assert_int_equal(source->view.shape.dim[0], 3);
        for (int row = 0; row < 5; row++)
            for (int column = 0; column < 3; column++)
                assert_true(view_of(source, row, 0, 0)->f32[column] == (float)(10 * row + column) + shift);
    }
}

static void arrays_with_labels_or_images(void **state) {
    (void)state;
    const sb_source *source = open_table("data=" FIXTURES "arrays/labelled.npz", RAW);
    assert_string_equal(all_meanings(source),
                        "label=été\nlabel=hiver\nlabel=été\nlabel=printemps\nlabel=hiver\n");
    assert_true(view_of(source, 3, 0, 0)->f32[1] == 31.5F);

    source = open_table("data=" FIXTURES "arrays/unclear.npz", "nodes.data.arrays=[second]", RAW);
    assert_int_equal(source->items, 5);

    source = open_images("nodes.data={use: envs/table, path: " FIXTURES "arrays/digits.npz}");
    assert_true(sb_same_shape(source->view.shape, SB_SHAPE(2, 4, 1)));
    assert_sizes(source, 4, 0, 2);
    for (int i = 0; i < 6 * 8; i++)
        assert_int_equal(view_of(source, i / 8, 0, 0)->u8[i % 8], i);
}

static void fractions_are_features_and_words_are_labels(void **state) {
    (void)state;
    save("t.csv", "id;length;legs;kind\n1;0,5;4;cat\n2;1,250;2;hen\n3;-3,5;4;cat\n4;7;0;eel\n");
    const sb_source *source = open_table("data=t.csv", RAW);
    assert_string_equal(all_meanings(source), "kind=cat\nkind=hen\nkind=cat\nkind=eel\n");
    assert_memory_equal(view_of(source, 1, 0, 0)->f32, ((float[]){1.25F, 2}), 2 * sizeof(float));

    source = open_table("data=t.csv", "nodes.data={labels: [legs], ignore: [kind]}", RAW);
    assert_string_equal(meaning_text(source, 1), "legs=2");
    assert_int_equal(source->view.shape.dim[0], 1);
}

static void without_labels_equal_rows_mean_the_same(void **state) {
    (void)state;
    save("t.csv", "0.5,1\n1.5,1\n0.5,1\n2.5,1\n");
    assert_string_equal(all_meanings(open_table("data=t.csv", RAW)), "item=0\nitem=1\nitem=0\nitem=2\n");
}

static void features_are_scaled_by_the_training_split_alone(void **state) {
    (void)state;
    save("t.csv", "x,same,kind,split\n1.5,7,a,train\n5.5,7,b,Train\n103.5,8,a,test\n9.5,7,b,test\n");
    const sb_source *source = open_table("data=t.csv");
    assert_sizes(source, 2, 0, 2);
    assert_memory_equal(view_of(source, 0, 0, 0)->f32, ((float[]){-1, 0}), 2 * sizeof(float));
    assert_memory_equal(view_of(source, 2, 0, 0)->f32, ((float[]){50, 1}), 2 * sizeof(float));
}

static void own_files_share_one_dictionary(void **state) {
    (void)state;
    save("set/train.csv", "a,b\nred,x\nblue,y\nred,y\n");
    save("set/dev.csv", "a,b\nblue,x\n");
    save("set/test.csv", "a;b\nred;x\namber;y\n");
    save("set/.DS_Store", "?");
    const sb_source *source = open_table("data=set");
    assert_sizes(source, 3, 1, 2);
    assert_int_equal(source->meaning.fields[0].count, 3);
    assert_int_equal(sb_attributes(source, 0)[0], sb_attributes(source, 4)[0]);
    const uint64_t id = source->data_id;
    source = open_table("data=set/train.csv",
                        "nodes.data={validation_path: set/dev.csv, test_path: set/test.csv}");
    assert_sizes(source, 3, 1, 2);
    assert_int_equal(source->data_id, id);
}

static void a_run_loads_its_data_once(void **state) {
    (void)state;
    const sb_stage *stage =
        open_experiment(TABLES, SETTINGS("data=" FIXTURES "arrays/objects_game.npz"))->stages;
    assert_ptr_not_equal(source_of(stage->graphs[0]), source_of(stage->training));
    assert_ptr_equal(source_of(stage->graphs[0])->attributes, source_of(stage->training)->attributes);
}

static void numbers_are_read_whole_or_not_at_all(void **state) {
    (void)state;
    static const char *const words[] = {"",     "-",   ".",   "1,234", "1,234.5", "1.2.3",
                                        "0x10", "inf", "nan", "1e",    "12 kg",   "1 2"};
    for (int i = 0; i < SB_COUNT(words); i++)
        assert_true(isnan(sb_read_number(words[i], '.')));
    assert_true(sb_read_number("1,234", ',') == 1.234);
    assert_true(sb_read_number("0,234", '.') == 0.234);
    sb_random random = sb_seed(1);
    for (int i = 0; i < 2000; i++) {
        const char *text =
            sb_arena_printf(arena, "%.*f", i % 18, (double)sb_normal(&random) * pow(10, i % 7));
        assert_true(sb_read_number(text, '.') == g_ascii_strtod(text, NULL));
    }
    assert_true(sb_read_number("-12", '.') == -12);
    assert_true(sb_read_number("12345678901234567890", '.') == 12345678901234567890.0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        DATA_TEST(files_as_people_save_them_read_alike),
        DATA_TEST(another_encoding_can_be_named),
        DATA_TEST(a_first_row_of_values_is_no_header),
        DATA_TEST(eggs_reconstruction_files),
        DATA_TEST(eggs_discrimination_files),
        DATA_TEST(every_dtype_order_and_container),
        DATA_TEST(arrays_with_labels_or_images),
        DATA_TEST(fractions_are_features_and_words_are_labels),
        DATA_TEST(without_labels_equal_rows_mean_the_same),
        DATA_TEST(features_are_scaled_by_the_training_split_alone),
        DATA_TEST(own_files_share_one_dictionary),
        DATA_TEST(a_run_loads_its_data_once),
        DATA_TEST(numbers_are_read_whole_or_not_at_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

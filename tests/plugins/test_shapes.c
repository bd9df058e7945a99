// The generator against Appendix B, measured from its pixels.
#include "host.h"

#include <math.h>
#include <string.h>

enum { SIDE = 128, FIELDS = 3 };

static uint8_t image[256 * 256 * 3], other[SIDE * SIDE * 3];

static const sb_source *render(const sb_node *node, int item, int showing, int viewer, uint8_t *out) {
    const sb_source *source = node->output.source;
    source->render(source, item, sb_fork(sb_seed(7), showing), viewer, out);
    return source;
}

// A connected patch of white, with y up.
typedef struct {
    int area;
    double x, y;
    int pixels[90 * 90][2];
} blob;

static blob blobs[2];

static void take_pixel(blob *patch, int side, int x, int y) {
    uint8_t *pixel = x >= 0 && x < side && y >= 0 && y < side ? &image[(side - 1 - y) * side + x] : NULL;
    if (!pixel || !*pixel)
        return;
    assert_int_equal(*pixel, 255);
    *pixel = 0;
    memcpy(patch->pixels[patch->area++], (int[]){x, y}, sizeof *patch->pixels);
}

// Steps over gaps of two pixels, since a sharp tip may come loose.
static void take_blob(blob *patch, int side, int x, int y) {
    patch->area = 0;
    take_pixel(patch, side, x, y);
    double sum_x = 0, sum_y = 0;
    for (int i = 0; i < patch->area; i++) {
        sum_x += patch->pixels[i][0] + 0.5;
        sum_y += patch->pixels[i][1] + 0.5;
        for (int dy = -3; dy <= 3; dy++)
            for (int dx = -3; dx <= 3; dx++)
                take_pixel(patch, side, patch->pixels[i][0] + dx, patch->pixels[i][1] + dy);
    }
    patch->x = sum_x / patch->area;
    patch->y = sum_y / patch->area;
}

// Renders a clean one-channel image, and finds its two shapes from left to right.
static void measure(const sb_node *node, int item, int showing) {
    int side = render(node, item, showing, 0, image)->view.shape.dim[0], found = 0;
    for (int x = 0; x < side; x++)
        for (int y = 0; y < side; y++)
            if (image[(side - 1 - y) * side + x]) {
                assert_true(found < 2);
                take_blob(&blobs[found++], side, x, y);
            }
    assert_int_equal(found, 2);
}

static double circle_size(const blob *circle) {
    return 2 * sqrt(circle->area / M_PI);
}

typedef struct {
    double values[1000];
    int count;
} sample;

static void note(sample *seen, double value) {
    seen->values[seen->count++] = value;
}

// All values are in the range, give or take `slack`, and each quarter of it has about a quarter of them.
static void assert_uniform(const sample *seen, double low, double high, double slack) {
    int quarters[4] = {0};
    double least = INFINITY, most = -INFINITY;
    for (int i = 0; i < seen->count; i++) {
        least = fmin(least, seen->values[i]);
        most = fmax(most, seen->values[i]);
        quarters[(int)fmin(fmax(4 * (seen->values[i] - low) / (high - low), 0), 3)]++;
    }
    double gap = 8 * (high - low) / seen->count;
    if (least < low - slack || least > low + slack + gap || most > high + slack || most < high - slack - gap)
        fail_msg("values span %g to %g, not %g to %g", least, most, low, high);
    for (int i = 0; i < 4; i++)
        assert_true(fabs(quarters[i] - seen->count / 4.0) < 4 * sqrt(seen->count * 3.0 / 16));
}

static void check_geometry(const char *options, double scale, int trials) {
    static const double offsets[4][4] = {
        {50, 88, -5, 5}, {50, 88, 50, 88}, {-5, 5, 50, 88}, {-88, -50, 50, 88}};
    sb_node *node = start_node("envs/shapes", options, NULL);
    for (int relation = 0; relation < 4; relation++) {
        sample sizes = {0}, across = {0}, up = {0};
        for (int showing = 0; showing < trials; showing++) {
            measure(node, relation, relation * trials + showing);
            int first = relation == 0 ? 0 : blobs[1].y < blobs[0].y;
            note(&across, (blobs[!first].x - blobs[first].x) / scale);
            note(&up, (blobs[!first].y - blobs[first].y) / scale);
            note(&sizes, circle_size(&blobs[0]) / scale);
            note(&sizes, circle_size(&blobs[1]) / scale);
        }
        assert_uniform(&sizes, 28, 40, 0.3);
        assert_uniform(&across, offsets[relation][0], offsets[relation][1], 0.3);
        assert_uniform(&up, offsets[relation][2], offsets[relation][3], 0.3);
    }
    stop_node(node);
}

static void sizes_and_offsets_follow_the_paper(void **state) {
    (void)state;
    check_geometry("shapes=[circle];held_out=0;noise=0;channels=1", 1, 200);
}

static void geometry_scales_with_the_side(void **state) {
    (void)state;
    check_geometry("shapes=[circle];held_out=0;noise=0;channels=1;side=256", 2, 40);
}

static void the_largest_layout_is_whole(void **state) {
    (void)state;
    sb_node *node =
        start_node("envs/shapes",
                   "shapes=[circle];held_out=0;noise=0;channels=1;sizes=[40, 40];far_offsets=[88, 88]", NULL);
    for (int showing = 0; showing < 40; showing++) {
        measure(node, showing % 4, showing);
        assert_float_equal(circle_size(&blobs[0]), 40, 0.2);
        assert_float_equal(circle_size(&blobs[1]), 40, 0.2);
    }
    stop_node(node);
}

// Areas inside a circle of radius 1: circle, triangle, square, pentagram, and two bars of 1.92 x 0.56.
static const double areas[] = {M_PI, 1.29904, 2, 1.12257, 1.8368};

static void each_meaning_shows_its_shapes_in_order(void **state) {
    (void)state;
    sb_node *node = start_node("envs/shapes", "noise=0;channels=1;side=256;sizes=[80, 80]", NULL);
    const sb_source *source = node->output.source;
    for (int item = 0; item < source->items; item++) {
        const int *meaning = source->attributes + (size_t)item * FIELDS;
        measure(node, item, item);
        int first = meaning[2] == 0 ? 0 : blobs[1].y < blobs[0].y;
        assert_float_equal(blobs[first].area / 1600.0 / areas[meaning[0]], 1, 0.035);
        assert_float_equal(blobs[!first].area / 1600.0 / areas[meaning[1]], 1, 0.035);
    }
    assert_string_equal(source->meaning.fields[1].name, "second");
    assert_string_equal(source->meaning.fields[1].values[3], "star");
    assert_string_equal(source->meaning.fields[2].values[3], "top_left");
    stop_node(node);
}

// The direction of a triangle's corners, from its third moment: -60 to 60 degrees.
static double triangle_angle(const blob *triangle) {
    double real = 0, imaginary = 0;
    for (int i = 0; i < triangle->area; i++) {
        double x = triangle->pixels[i][0] + 0.5 - triangle->x, y = triangle->pixels[i][1] + 0.5 - triangle->y;
        real += x * x * x - 3 * x * y * y;
        imaginary += 3 * x * x * y - y * y * y;
    }
    return atan2(imaginary, real) * 60 / M_PI;
}

static void angles_are_uniform_and_independent(void **state) {
    (void)state;
    sb_node *node = start_node("envs/shapes", "shapes=[triangle];held_out=0;noise=0;channels=1", NULL);
    sample angles = {0}, differences = {0};
    for (int showing = 0; showing < 400; showing++) {
        measure(node, 0, showing);
        note(&angles, triangle_angle(&blobs[0]));
        note(&differences, remainder(triangle_angle(&blobs[1]) - triangle_angle(&blobs[0]), 120));
    }
    assert_uniform(&angles, -60, 60, 1);
    assert_uniform(&differences, -60, 60, 1);
    stop_node(node);
}

// Clamping leaves half of N(0, 16): a mean of 16 / sqrt(2 pi), and a mean square of 128.
static void noise_has_deviation_16_on_each_channel(void **state) {
    (void)state;
    sb_node *noisy = start_node("envs/shapes", "", NULL), *clean = start_node("envs/shapes", "noise=0", NULL);
    double count = 0, sum = 0, squares = 0, products = 0, previous = 0;
    for (int showing = 0; showing < 10; showing++) {
        render(noisy, showing, showing, 0, image);
        render(clean, showing, showing, 0, other);
        for (size_t i = 0; i < sizeof other; i++, count++) {
            double noise = fabs((double)image[i] - other[i]);
            assert_int_equal(other[i], other[i - i % 3]);
            sum += noise;
            squares += noise * noise;
            products += noise * previous;
            previous = noise;
        }
    }
    assert_float_equal(sum / count, 6.383, 0.06);
    assert_float_equal(squares / count, 128, 2);
    assert_float_equal(products / count, 6.383 * 6.383, 1);
    stop_node(noisy);
    stop_node(clean);
}

static bool same_image(const char *options, int showing, int viewer) {
    sb_node *node = start_node("envs/shapes", options, NULL);
    render(node, 37, 0, 0, image);
    render(node, 37, showing, viewer, other);
    stop_node(node);
    return memcmp(image, other, sizeof other) == 0;
}

static void datasets_differ_in_what_viewers_share(void **state) {
    (void)state;
    static const struct {
        const char *options;
        bool across_viewers, across_showings;
    } cases[] = {
        {"dataset=fixed", true, false},
        {"dataset=fixed;noise=0", true, true},
        {"dataset=fixed;separate_noise=true", false, false},
        {"dataset=variation", true, false},
        {"dataset=variation;noise=0", true, false},
        {"dataset=variation;separate_noise=true", false, false},
        {"dataset=variation;separate_noise=true;noise=0", true, false},
        {"dataset=random;noise=0", false, false},
    };
    for (int i = 0; i < SB_COUNT(cases); i++) {
        assert_true(same_image(cases[i].options, 0, 0));
        assert_int_equal(same_image(cases[i].options, 0, 1), cases[i].across_viewers);
        assert_int_equal(same_image(cases[i].options, 1, 0), cases[i].across_showings);
    }
}

static sb_node *start_split(const char *split, int seed, int held_out) {
    char options[80];
    snprintf(options, sizeof options, "split=%s;split_seed=%d;held_out=%d", split, seed, held_out);
    return start_node("envs/shapes", options, NULL);
}

// Returns the split's id.
static uint64_t check_split(int seed, int held_out, int *times_held) {
    sb_node *nodes[] = {start_split("train", seed, held_out), start_split("test", seed, held_out)};
    const sb_source *train = nodes[0]->output.source, *test = nodes[1]->output.source;
    assert_int_equal(train->chosen_count, 100 - held_out);
    assert_int_equal(test->chosen_count, held_out);
    int uses[100] = {0}, values[FIELDS] = {0};
    for (int i = 0; i < train->chosen_count; i++) {
        uses[train->chosen[i]]++;
        for (int field = 0; field < FIELDS; field++)
            values[field] |= 1 << train->attributes[train->chosen[i] * FIELDS + field];
    }
    for (int i = 0; i < test->chosen_count; i++) {
        uses[test->chosen[i]]++;
        times_held[test->chosen[i]]++;
    }
    for (int item = 0; item < 100; item++)
        assert_int_equal(uses[item], 1);
    assert_true(values[0] == 31 && values[1] == 31 && values[2] == 15);
    uint64_t id = train->split_id;
    assert_int_equal(id, test->split_id);
    stop_node(nodes[0]);
    stop_node(nodes[1]);
    return id;
}

static void splits_are_disjoint_random_and_cover_every_value(void **state) {
    (void)state;
    int times_held[100] = {0};
    uint64_t previous = 0;
    for (int seed = 0; seed < 300; seed++) {
        uint64_t id = check_split(seed, 20, times_held);
        assert_true(id != 0 && id != previous);
        previous = id;
    }
    for (int item = 0; item < 100; item++)
        assert_in_range(times_held[item], 30, 90);
    for (int seed = 0; seed < 50; seed++)
        check_split(seed, 88, times_held);

    sb_node *all = start_split("all", 299, 20), *none = start_split("train", 0, 0);
    assert_int_equal(all->output.source->chosen_count, 100);
    assert_int_equal(all->output.source->split_id, previous);
    assert_int_equal(none->output.source->split_id, 0);
    stop_node(all);
    stop_node(none);
}

static void impossible_settings_are_refused(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"sizes=[28, 41]", "sizes: shapes of size 41 at an offset of 88 need a side of 129"},
        {"side=64;far_offsets=[50, 88]", "far_offsets: "},
        {"sizes=[40, 28]", "sizes: sizes takes two numbers"},
        {"sizes=[30]", "sizes: sizes takes two numbers"},
        {"near_offsets=[-50, 5]", "two relations"},
        {"shapes=[]", "shapes: the list is empty"},
        {"relations=[]", "relations: the list is empty"},
        {"held_out=96", "held_out: holding out 96 of the 100"},
        {"shapes=[star]", "set held_out to 0"},
        {"held_out=0;split=test", "the test split is empty"},
    };
    for (int i = 0; i < SB_COUNT(cases); i++)
        assert_rejected("envs/shapes", cases[i][0], NULL, cases[i][1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_and_offsets_follow_the_paper),
        cmocka_unit_test(geometry_scales_with_the_side),
        cmocka_unit_test(the_largest_layout_is_whole),
        cmocka_unit_test(each_meaning_shows_its_shapes_in_order),
        cmocka_unit_test(angles_are_uniform_and_independent),
        cmocka_unit_test(noise_has_deviation_16_on_each_channel),
        cmocka_unit_test(datasets_differ_in_what_viewers_share),
        cmocka_unit_test(splits_are_disjoint_random_and_cover_every_value),
        cmocka_unit_test(impossible_settings_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

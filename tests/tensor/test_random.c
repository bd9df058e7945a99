#include <sabir/random.h>

#include "tensor/isa.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { SAMPLES = 1 << 21, BINS = 256 };

static float values[SAMPLES];
static uint8_t pixels[SAMPLES];

// A correct generator misses a bound of this many standard errors about once in a million.
static void assert_near(double got, double expected, double standard_error) {
    if (!(fabs(got - expected) <= 5 * standard_error))
        fail_msg("%g is not within 5 x %g of %g", got, standard_error, expected);
}

// Pearson's test. Bins that expect few are joined to the next, and the last few to the one before.
static void assert_counts(const int *counts, const double *chances, int bins, int total) {
    double statistic = 0, got = 0, expected = 0, left = total;
    int freedom = -1;
    for (int i = 0; i < bins; i++) {
        got += counts[i];
        expected += chances[i] * total;
        left -= chances[i] * total;
        if (i == bins - 1 || (expected >= 20 && left >= 20)) {
            statistic += (got - expected) * (got - expected) / expected;
            got = expected = 0;
            freedom++;
        }
    }
    // Its cube root is close to normal (Wilson and Hilferty).
    double variance = 2. / (9 * freedom);
    assert_true(cbrt(statistic / freedom) < 1 - variance + 5 * sqrt(variance));
}

static void assert_even(const int *counts, int bins, int total) {
    double chances[BINS];
    for (int i = 0; i < bins; i++)
        chances[i] = 1. / bins;
    assert_counts(counts, chances, bins, total);
}

typedef double distribution(double x);

static double uniform_below(double x) {
    return (x + 2) / 5;
}

static double normal_below(double x) {
    return erfc(-x / M_SQRT2) / 2;
}

static double gumbel_below(double x) {
    return exp(-exp(-x));
}

// The outer bins take the tails.
static void assert_distributed(distribution *below, double low, double high) {
    int counts[BINS] = {0};
    double chances[BINS], width = (high - low) / BINS;
    for (int i = 0; i < SAMPLES; i++) {
        assert_true(isfinite(values[i]));
        counts[SB_MAX(0, SB_MIN(BINS - 1, (int)((values[i] - low) / width)))]++;
    }
    for (int i = 0; i < BINS; i++)
        chances[i] =
            (i == BINS - 1 ? 1 : below(low + (i + 1) * width)) - (i == 0 ? 0 : below(low + i * width));
    assert_counts(counts, chances, BINS, SAMPLES);
}

static double moment(int power) {
    double sum = 0;
    for (int i = 0; i < SAMPLES; i++)
        sum += power == 1   ? values[i]
               : power == 2 ? values[i] * values[i]
                            : (values[i] * values[i]) * (values[i] * values[i]);
    return sum / SAMPLES;
}

// For values of mean 0 and deviation 1. Squares show two values that share a radius but are not independent.
static void assert_normal_and_independent(void) {
    double error = 1 / sqrt(SAMPLES);
    assert_near(moment(1), 0, error);
    assert_near(moment(2), 1, sqrt(2) * error);
    assert_near(moment(4), 3, sqrt(96) * error);
    const int lags[] = {1, 2, 3, 4, 16, 32, 64, 384, 1024};
    for (int l = 0; l < SB_COUNT(lags); l++) {
        double products = 0, squares = 0;
        for (int i = lags[l]; i < SAMPLES; i++) {
            double a = values[i], b = values[i - lags[l]];
            products += a * b;
            squares += (a * a - 1) * (b * b - 1);
        }
        assert_near(products / SAMPLES, 0, error);
        assert_near(squares / SAMPLES, 0, 2 * error);
    }
}

static void a_stream_replays_and_its_forks_differ(void **state) {
    (void)state;
    sb_random parent = sb_seed(1), copy = parent, early = sb_fork(parent, 7);
    assert_true(sb_bits(&parent) == sb_bits(&copy));
    assert_true(sb_fork(parent, 7).key == early.key);
    sb_random streams[] = {parent,
                           sb_seed(0),
                           sb_seed(2),
                           early,
                           sb_fork(parent, 0),
                           sb_fork(early, 0),
                           sb_fork(sb_fork(parent, 0), 7),
                           sb_fork(parent, 'a'),
                           sb_fork_named(parent, ""),
                           sb_fork_named(parent, "a"),
                           sb_fork_named(parent, "ab"),
                           sb_fork_named(parent, "ba")};
    uint64_t draws[SB_COUNT(streams) * 8];
    for (int i = 0; i < SB_COUNT(draws); i++) {
        draws[i] = sb_bits(&streams[i / 8]);
        for (int j = 0; j < i; j++)
            assert_true(draws[i] != draws[j]);
    }
}

static void single_draws_follow_their_distributions(void **state) {
    (void)state;
    sb_random random = sb_seed(2);
    for (int i = 0; i < SAMPLES; i++) {
        sb_random fork = sb_fork(random, i);
        values[i] = sb_normal(i < SAMPLES / 2 ? &fork : &random);
    }
    assert_distributed(normal_below, -5, 5);
    assert_normal_and_independent();
    for (int i = 0; i < SAMPLES; i++)
        values[i] = 5 * sb_uniform(&random) - 2;
    assert_distributed(uniform_below, -2, 3);
}

static void between_covers_its_range_evenly(void **state) {
    (void)state;
    sb_random random = sb_seed(3);
    int small[7] = {0}, wide[16] = {0}, draws = 70000;
    for (int i = 0; i < draws; i++) {
        int index = sb_between(&random, -3, 3) + 3;
        assert_in_range(index, 0, 6);
        small[index]++;
        wide[(uint32_t)sb_between(&random, INT32_MIN, INT32_MAX) >> 28]++;
    }
    assert_even(small, 7, draws);
    assert_even(wide, 16, draws);
}

static void a_shuffle_chooses_each_ordered_pair_equally(void **state) {
    (void)state;
    sb_random random = sb_seed(4);
    int counts[20] = {0}, draws = 100000;
    for (int i = 0; i < draws; i++) {
        int items[] = {0, 1, 2, 3, 4}, seen = 0;
        sb_shuffle(&random, items, 5, 2);
        for (int k = 0; k < 5; k++)
            seen |= 1 << items[k];
        assert_int_equal(seen, 31);
        counts[items[0] * 4 + items[1] - (items[1] > items[0])]++;
    }
    assert_even(counts, 20, draws);
}

static void bulk_draws_follow_their_distributions(void **state) {
    (void)state;
    sb_random random = sb_seed(5);
    sb_fill_uniform(&random, values, SAMPLES, -2, 3);
    assert_distributed(uniform_below, -2, 3);
    sb_fill_gumbel(&random, values, SAMPLES);
    assert_distributed(gumbel_below, -3, 13);
    for (int i = 0; i < SAMPLES; i += 1024) // separate fills are independent too
        sb_fill_normal(&random, values + i, 1024, 4);
    for (int i = 0; i < SAMPLES; i++)
        values[i] /= 4;
    assert_distributed(normal_below, -5, 5);
    assert_normal_and_independent();
}

static void add_noise_to_flat(sb_random *random, uint8_t level, float deviation) {
    memset(pixels, level, SAMPLES);
    sb_add_pixel_noise(random, pixels, SAMPLES, deviation);
}

static void pixel_noise_is_a_rounded_and_clamped_normal(void **state) {
    (void)state;
    sb_random random = sb_seed(6);
    const struct {
        uint8_t level;
        float deviation;
    } cases[] = {{128, 0.2F}, {128, 1}, {128, 16}, {0, 16}, {255, 50}, {40, 255}, {9, SB_MAX_PIXEL_NOISE}};
    for (int c = 0; c < SB_COUNT(cases); c++) {
        add_noise_to_flat(&random, cases[c].level, cases[c].deviation);
        int counts[BINS] = {0};
        for (int i = 0; i < SAMPLES; i++)
            counts[pixels[i]]++;
        double chances[BINS], below = 0;
        for (int i = 0; i < BINS; i++) {
            chances[i] =
                (i == 255 ? 1 : normal_below((i + 0.5 - cases[c].level) / cases[c].deviation)) - below;
            below += chances[i];
        }
        assert_counts(counts, chances, BINS, SAMPLES);
    }
}

static void pixel_noise_has_normal_tails_and_no_correlation(void **state) {
    (void)state;
    sb_random random = sb_seed(7);
    add_noise_to_flat(&random, 128, 20);
    int far = 0;
    for (int i = 0; i < SAMPLES; i++) {
        values[i] = (float)((pixels[i] - 128) / sqrt(400 + 1. / 12)); // rounding adds its own variance
        far += abs(pixels[i] - 128) > 80;
    }
    double expected = 2 * SAMPLES * normal_below(-80.5 / 20);
    assert_near(far, expected, sqrt(expected));
    assert_normal_and_independent();
}

static void no_noise_leaves_pixels_alone(void **state) {
    (void)state;
    sb_random random = sb_seed(8);
    for (int i = 0; i < SAMPLES; i++)
        pixels[i] = (uint8_t)i;
    sb_add_pixel_noise(&random, pixels, SAMPLES, 0);
    for (int i = 0; i < SAMPLES; i++)
        assert_int_equal(pixels[i], i % 256);
}

enum { ROOM = 1100 };

typedef struct {
    float uniform[ROOM], normal[ROOM], gumbel[ROOM];
    uint8_t pixels[ROOM];
} fills;

static fills fill_all(sb_isa isa, size_t count) {
    sb_use_isa(isa);
    sb_random random = sb_seed(9);
    fills made = {0};
    memset(made.pixels, 100, ROOM);
    sb_fill_uniform(&random, made.uniform, count, 0, 1);
    sb_fill_normal(&random, made.normal, count, 1);
    sb_fill_gumbel(&random, made.gumbel, count);
    sb_add_pixel_noise(&random, made.pixels, count, 30);
    return made;
}

// Apart from rounding, since only some instruction sets fuse a multiply and an add.
static void a_fill_is_the_start_of_a_longer_one_on_each_isa(void **state) {
    (void)state;
    fills whole = fill_all(SB_BASELINE, ROOM);
    for (sb_isa isa = SB_BASELINE; isa <= sb_best_isa(); isa++)
        for (size_t count = 0; count < ROOM; count += 1 + count / 20) {
            fills part = fill_all(isa, count);
            for (size_t i = 0; i < ROOM; i++) {
                bool filled = i < count;
                assert_true(part.uniform[i] == (filled ? whole.uniform[i] : 0));
                assert_true(fabsf(part.normal[i] - (filled ? whole.normal[i] : 0)) < 1e-5);
                assert_true(fabsf(part.gumbel[i] - (filled ? whole.gumbel[i] : 0)) < 1e-5);
                assert_true(filled ? abs(part.pixels[i] - whole.pixels[i]) <= 1 : part.pixels[i] == 100);
            }
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stream_replays_and_its_forks_differ),
        cmocka_unit_test(single_draws_follow_their_distributions),
        cmocka_unit_test(between_covers_its_range_evenly),
        cmocka_unit_test(a_shuffle_chooses_each_ordered_pair_equally),
        cmocka_unit_test(bulk_draws_follow_their_distributions),
        cmocka_unit_test(pixel_noise_is_a_rounded_and_clamped_normal),
        cmocka_unit_test(pixel_noise_has_normal_tails_and_no_correlation),
        cmocka_unit_test(no_noise_leaves_pixels_alone),
        cmocka_unit_test(a_fill_is_the_start_of_a_longer_one_on_each_isa),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

// Sweeps, from the command line to the table.
#include "harness.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

#define TINY SOURCE_DIR "/tests/fixtures/tiny.yaml"

static void write_sweep(const char *section) {
    write_text("sweep.yaml", text("include: ['" TINY "']\nvars: {length: 2}\n"
                                  "nodes: {speaker: {length: $length}}\nsweep:\n%s\n",
                                  section));
}

static const char *status_of(const char *folder) {
    return json_string_value(json_object_get(summary_of(folder), "status"));
}

static bool same_weights(const char *folder, const char *other) {
    return same_bytes(text("%s/checkpoint.safetensors", folder), text("%s/checkpoint.safetensors", other));
}

static off_t events_size(const char *folder) {
    struct stat file;
    assert_int_equal(stat(text("%s/events.out.tfevents.sabir", folder), &file), 0);
    return file.st_size;
}

static void await_text(const char *path, const char *part) {
    for (int tries = 0; !exists(path) || !strstr(read_text(path), part); tries++) {
        assert_true(tries < 6000);
        g_usleep(10000);
    }
}

static void each_job_is_the_run_that_its_settings_give(void **state) {
    (void)state;
    write_text("other/wide.yaml", "include: [../sweep.yaml]\nnodes: {ears: {hidden: 24}}\n");
    write_sweep("  grid: {seed: 0..1, length: [1, 3]}\n"
                "  variants:\n"
                "    wide: other/wide.yaml\n"
                "    pinned: {set: {length: 4, nodes.eyes.batch_norm: null}}\n");
    assert_mentions(sabir_ok("check", "sweep.yaml").out, "6 jobs", "is sound");
    const outcome swept = sabir_ok("sweep", "sweep.yaml", "--steps", "9", "--threads", "1", "--out", "all");
    sabir_ok("run", "other/wide.yaml", "seed=1", "length=3", "--steps", "9", "--threads", "1", "--out",
             "wide");
    sabir_ok("run", "sweep.yaml", "length=4", "nodes.eyes.batch_norm=null", "--steps", "9", "--threads", "1",
             "--out", "pinned");
    assert_true(same_weights("wide", "all/wide_seed-1_length-3"));
    assert_true(same_weights("pinned", "all/pinned_seed-0"));
    assert_string_equal(metrics_without_times("pinned"), metrics_without_times("all/pinned_seed-0"));
    assert_null(strstr(read_text("pinned/recipe.yaml"), "sweep:"));

    // Of two values, the standard error is half their distance.
    const double a = final_metric("all/pinned_seed-0", "test/accuracy");
    const double b = final_metric("all/pinned_seed-1", "test/accuracy");
    assert_mentions(swept.out, text("%.3f ± %.3f", (a + b) / 2, fabs(a - b) / 2), "all/report.html");
    assert_refused(sabir("sweep", "sweep.yaml", "--out", "all"), "already holds a sweep");
    assert_refused(sabir("run", "sweep.yaml", "--out", "all"), "never overwritten");
}

static void the_command_line_adds_and_replaces_axes(void **state) {
    (void)state;
    write_sweep("  grid: {seed: [0, 1, 2]}\n  variants: {a: {}, b: {}}");
    sabir_ok("sweep", "sweep.yaml", "seed=7", "variant=b", "nodes.eyes.layers=[8,4],[6]", "name=x\\,y",
             "--steps=1", "--out", "all");
    assert_mentions(read_text("all/table.csv"), "eyes.layers,metric", "\n\"[8, 4]\",", "\n[6],");
    assert_mentions(read_text("all/b_layers-_6_/recipe.yaml"), "seed: 7", "x,y");
    assert_false(exists("all/a_layers-_6_"));
    write_text("bare.yaml", "sweep: {variants: {only: '" TINY "'}}\n");
    assert_refused(sabir("run", "bare.yaml"), "sabir sweep");
    sabir_ok("sweep", "bare.yaml", "--steps=1");
}

static void variants_share_one_earlier_run_a_seed(void **state) {
    (void)state;
    write_text("later.yaml", "include: ['" TINY "']\nvars: {earlier: '', rate: 0}\n"
                             "stages: {train: {learners: {both: {rate: $rate}},\n"
                             "                 load: {it: {from: $earlier, nodes: [eyes, speaker]}}}}\n");
    write_sweep("  grid: {seed: [3, 4], rate: [0.01, 0.02]}\n"
                "  variants:\n"
                "    first: {grid: {rate: []}}\n"
                "    idle: {grid: {rate: []}}\n"
                "    later: {recipe: later.yaml, needs: {earlier: first}}\n");
    const outcome swept = sabir_ok("sweep", "sweep.yaml", "variant=later", "--jobs=3", "--out", "a$ll");
    assert_mentions(swept.err, "6 of 6 jobs");
    sabir_ok("run", "later.yaml", "seed=4", "rate=0.02", "earlier=a$$ll/first_seed-4", "--threads",
             text("%d", (int)json_integer_value(json_object_get(summary_of("a$ll/first_seed-4"), "threads"))),
             "--out", "alone");
    assert_true(same_weights("alone", "a$ll/later_seed-4_rate-0.02"));
    assert_true(g_regex_match_simple("later +0.02 +2 +[0-9.]+ ± ", swept.out, 0, 0)); // one row, of two seeds

    // What the earlier run will save is checked before it has run.
    assert_refused(
        sabir("sweep", "sweep.yaml", "sweep.variants.later.set.nodes.speaker.hidden=9", "--out", "no"),
        "later_seed-3_rate-0.01", "sizes that it was trained with");
    assert_refused(sabir("sweep", "sweep.yaml", "sweep.variants.later.set.split_seed=9", "--out", "no"),
                   "another split");
    assert_false(exists("no"));
}

static void mistakes_are_found_before_any_job(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"  gird: {seed: [0]}", "sweep.yaml:5", "did you mean 'grid'"},
        {"  grid: {lenght: [1, 2]}", "sweep.yaml:5", "did you mean 'length'"},
        {"  grid: {length: [1, 2, many]}", "length-many", "whole number"},
        {"  grid: {seed: []}", "sweep.yaml:5", "no values"},
        {"  grid: {seed: [0..2, 1]}", "sweep.yaml:5", "'1' twice"},
        {"  grid: {seed: 5..2}", "sweep.yaml:5", "is empty"},
        {"  grid: {seed: 0..99999999999999999999999}", "sweep.yaml:5", "limit of 10000"},
        {"  grid: {seed: 0..9999, length: 1..9999, name: 0..9999}", "sweep.yaml:4", "limit of 10000"},
        {"  variants: {../up: {}}", "sweep.yaml:5", "cannot be a name"},
        {"  variants: {a: absent.yaml}", "sweep.yaml:5", "absent.yaml"},
        {"  variants: {a: {length: 3}}", "sweep.yaml:5", "a variant has no key 'length'"},
        {"  variants: {a: {needs: {name: b}}, b: {}}", "sweep.yaml:5", "listed earlier"},
        {"  variants: {a: {grid: {seed: 0..1}}, b: {needs: {name: a}}}", "sweep.yaml:5",
         "once for each 'seed'"},
        {"  variants: {a: {grid: {seed: 0..1}}, b: {needs: {name: a}, set: {seed: 2}}}", "seed=2", "is none"},
        {"  slurm: {'time=1 --wrap': x}", "sweep.yaml:5", "sbatch option"},
        {"  slurm: {array: 0-9}", "sweep.yaml:5", "itself"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        write_sweep(cases[i][0]);
        assert_refused(sabir("sweep", "sweep.yaml", "--out", "all"), cases[i][1], cases[i][2]);
        assert_refused(sabir("check", "sweep.yaml"), cases[i][1], cases[i][2]);
        assert_false(exists("all"));
    }
    assert_refused(sabir("sweep", TINY), "no `sweep`");
    assert_refused(sabir("sweep", TINY, "seed"), "KEY=VALUE");
    assert_refused(sabir("sweep", TINY, "seed=0,1", "--out", "."), "not empty");
    write_text("old/sweep.json", "{\"threads\": 1, \"at_once\": 0, \"jobs\": [{\"name\": \"../x\"}]}");
    assert_refused(sabir("resume", "old"), "sweep.json is damaged");
}

static void a_failure_stops_only_what_needs_it(void **state) {
    (void)state;
    write_sweep("  variants:\n"
                "    weak: {set: {plugin_path: '" BUILD_DIR
                "/tests/fragile', nodes.speaker.in.features: weak,\n"
                "                 nodes.weak: {use: agents/fragile, in: {input: eyes}}}}\n"
                "    after: {needs: {stages.train.load.it.from: weak}}\n"
                "    sound: {}\n");
    write_text("trigger", "");
    const outcome swept = expect_status(sabir("sweep", "sweep.yaml", "--jobs=1", "--out", "all"), 1);
    assert_mentions(swept.err, "weak failed: ", "after skipped: it needs weak", "sabir resume");
    assert_mentions(swept.out, "1 failed", "1 skipped");
    assert_mentions(read_text("all/weak/log.txt"), "fragile.so");
    assert_string_equal(status_of("all/sound"), "done");

    // Only what is missing runs again, and from the recipes as they were.
    const char *log = read_text("all/sound/log.txt");
    assert_int_equal(remove("trigger") + remove("sweep.yaml"), 0);
    assert_mentions(expect_status(sabir("resume", "all", "--only", "after"), 1).err, "it needs weak");
    const outcome resumed = sabir_ok("resume", "all");
    assert_mentions(resumed.err, "2 of 3 jobs");
    assert_null(strstr(resumed.out, "failed"));
    assert_string_equal(status_of("all/after"), "done");
    assert_string_equal(read_text("all/sound/log.txt"), log);
}

static void an_interrupted_sweep_resumes_to_the_same_bytes(void **state) {
    (void)state;
    write_sweep("  grid: {seed: 0..1, stages.train.steps: 1500, stages.train.log_every: 20}\n  threads: 1");
    sabir_ok("sweep", "sweep.yaml", "--out", "whole");
    const int signals[] = {SIGINT, SIGKILL};
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
        const char *cut = text("cut%zu", i);
        GSubprocess *process = start_sabir(LIST("sweep", "sweep.yaml", "--jobs=1", "--out", cut));
        await_text(text("%s/seed-0/metrics.csv", cut), "train,20,");
        g_subprocess_send_signal(process, signals[i]);
        expect_status(wait_for(process), signals[i] == SIGINT ? 1 : 128 + SIGKILL);
        assert_string_equal(status_of(text("%s/seed-1", cut)), "waiting");
        sabir_ok("resume", cut, "--jobs=2");
        for (int seed = 0; seed < 2; seed++) {
            const char *ours = text("%s/seed-%d", cut, seed), *theirs = text("whole/seed-%d", seed);
            assert_true(same_weights(ours, theirs));
            assert_int_equal(events_size(ours), events_size(theirs));
            assert_string_equal(metrics_without_times(ours), metrics_without_times(theirs));
        }
    }
}

static void jobs_share_the_cores(void **state) {
    (void)state;
    const int cores = (int)g_get_num_processors();
    assert_mentions(sabir_ok("sweep", TINY, text("seed=0..%d", cores), "--steps=0").err,
                    text("%d at a time on 1 thread", cores));
    sabir_ok("sweep", TINY, "seed=0,1", "--jobs=1", "--steps=0", "--out", "all");
    assert_int_equal(json_integer_value(json_object_get(summary_of("all/seed-1"), "threads")),
                     MIN(cores, 16));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        PRODUCT_TEST(each_job_is_the_run_that_its_settings_give),
        PRODUCT_TEST(the_command_line_adds_and_replaces_axes),
        PRODUCT_TEST(variants_share_one_earlier_run_a_seed),
        PRODUCT_TEST(mistakes_are_found_before_any_job),
        PRODUCT_TEST(a_failure_stops_only_what_needs_it),
        PRODUCT_TEST(an_interrupted_sweep_resumes_to_the_same_bytes),
        PRODUCT_TEST(jobs_share_the_cores),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

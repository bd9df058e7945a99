// `sabir report`, on run folders written here.
#include "harness.h"

#include <stdio.h>

// A run whose test/score is `score` at step 100, and 0 at step 0.
static void write_run(const char *folder, const char *status, int seed, const char *recipe, double score) {
    write_text(text("%s/summary.json", folder),
               text("{\"status\": \"%s\", \"name\": \"game\", \"seed\": %d, \"seconds\": 2, \"metrics\":"
                    " {\"train/loss\": 1, \"test/score\": %g, \"test/odd\": %s}}",
                    status, seed, score, seed ? "0.5" : "null"));
    write_text(text("%s/recipe.yaml", folder),
               text("seed: %d\nnodes: {ears: {use: agents/reader}}\n%s\n", seed, recipe));
    write_text(text("%s/metrics.csv", folder),
               text("stage,step,seconds,name,value\nt,0,0,test/score,0\nt,100,1,test/score,%g\nt,20", score));
}

static void seeds_are_averaged_and_settings_that_differ_are_named(void **state) {
    (void)state;
    const double scores[] = {2, 4, 9}; // scipy.stats.sem gives 2.081666
    for (int seed = 0; seed < 3; seed++)
        write_run(text("runs/low%d", seed), "done", seed, "vars: {rate: 0.1, same: 7}", scores[seed]);
    write_run("runs/low_again", "done", 2, "vars: {same: 7, rate: 0.1}", 100);
    write_run("runs/low_failed", "failed", 3, "vars: {rate: 0.1, same: 7}", 5);
    write_run("runs/low_running", "running", 4, "vars: {rate: 0.1, same: 7}", 5);
    write_run("runs/more/high", "stopped", 1, "vars: {rate: 0.5, same: 7}", -3);
    assert_mentions(sabir_ok("report", "runs", "runs/low0", "--out", "page").out, "5.000 ± 2.082");
    assert_string_equal(
        read_text("page/table.md"),
        "| rate | seeds | note | test/score | test/odd | time |\n|---|---|---|---|---|---|\n"
        "| 0.1 | 3 | 1 failed, 1 running, 1 repeated | 5.000 ± 2.082 | 0.500 ± 0.000 (n=2) | 2.0 s |\n"
        "| 0.5 | 1 | unfinished: 1 stopped | -3.000 | 0.500 | 2.0 s |\n");
    assert_mentions(read_text("page/table.csv"), "rate,metric,mean,standard_error,seeds,note\n",
                    "\n0.1,test/score,5,2.081666,3,", "\n0.5,test/score,-3,,1,");
    assert_mentions(read_text("page/table.tex"), "repeated & 5.000 $\\pm$ 2.082 &", "$-$3.000");
    assert_mentions(read_text("page/plots/t-test-score.svg"), "rate=0.1", "rate=0.5", "class='band'");
    assert_null(strstr(read_text("page/report.html"), "same"));
}

// The axis runs from 0 at y = 220 to 6 at y = 10, so 3 lies at 115, and 3 ± 3 spans it.
static void a_band_is_one_standard_error(void **state) {
    (void)state;
    write_run("a", "done", 0, "", 0);
    write_run("b", "done", 1, "", 6);
    sabir_ok("report", "a", "b", "--out", "page");
    assert_mentions(read_text("page/plots/t-test-score.svg"),
                    "M62.0 220.0L422.0 10.0L422.0 220.0L62.0 220.0Z", "M62.0 220.0L422.0 115.0");
}

// Both runs zigzag between 0 and 2, out of step and at different steps. Over any stretch their means agree.
static void long_curves_are_averaged_over_stretches(void **state) {
    (void)state;
    for (int seed = 0; seed < 2; seed++) {
        g_autoptr(GString) rows = g_string_new("stage,step,seconds,name,value\n");
        for (int i = 0; i < 8192 / (1 + seed); i++)
            g_string_append_printf(rows, "t,%d,0,test/score,%d\n", 2 * i + seed, (i + seed) % 2 * 2);
        write_run(text("%d", seed), "running", seed, "", 1);
        write_text(text("%d/metrics.csv", seed), rows->str);
    }
    sabir_ok("report", "0", "1", "--out", "page");
    const char *plot = read_text("page/plots/t-test-score.svg");
    assert_true(strlen(plot) < 6000);
    assert_null(strstr(plot, "class='band'"));
}

static void a_users_words_stay_text(void **state) {
    (void)state;
    write_run("a", "done", 0, "vars: {'<b>': \"=1+1,\\\"x\\\"\"}", 1);
    write_run("<i>'", "done", 0, "vars: {'<b>': \"[a](b)|</svg><script>\\\\input{x}$%&#_^~\\e\\n\"}", 2);
    write_text("a/metrics.csv", "stage,step,seconds,name,value\n../..,0,0,../<u>,1\n../..,1,0,../<u>,2\n");
    assert_null(strchr(sabir_ok("report", ".", "--out", "page").out, '\033'));
    for (const char *const *file = LIST("report.html", "plots/t-test-score.svg", "plots/----------u-.svg");
         *file; file++)
        for (const char *const *tag = LIST("<b>=", "<th><b>", "<i>", "<u>", "<script", "&#x1b;"); *tag; tag++)
            assert_null(strstr(read_text(text("page/%s", *file)), *tag));
    assert_mentions(read_text("page/table.csv"), "\n\"'=1+1,\"\"x\"\"\",test/score");
    assert_mentions(read_text("page/table.md"),
                    "| \\[a\\](b)\\|\\</svg\\>\\<script\\>\\\\input{x}\\$%\\&\\#\\_^\\~   |");
    assert_mentions(read_text("page/table.tex"), "\n{[}a](b)\\textbar{}\\textless{}/svg",
                    "\\textbackslash{}input\\{x\\}\\$\\%\\&\\#\\_\\textasciicircum{}\\textasciitilde{}   & ");
}

// Loading the plugin would fail, and following the include would too.
static void nothing_that_a_recipe_names_is_opened(void **state) {
    (void)state;
    write_text("a/mine/agents/reader.so", "not a library");
    write_run("a", "done", 0, "plugin_path: [mine]\ninclude: [absent.yaml]", 1);
    write_run("b", "done", 0, "", 1);
    sabir_ok("report", "a");
    assert_true(exists("a/report.html"));
    assert_mentions(sabir_ok("report", "a", "b").out, "[mine]", "Report: runs/report-");
}

static void what_is_no_run_is_refused(void **state) {
    (void)state;
    write_run("a", "done", 0, "", 1);
    write_text("empty/notes.txt", "");
    assert_refused(sabir("report", "a", "absent"), "absent is not a folder");
    assert_refused(sabir("report", "a", "empty"), "no run in empty");
    assert_refused(sabir("report", "a", "--out", "a"), "holds a run");
    assert_false(exists("runs"));
    write_text("a/metrics.csv", "stage,step,seconds,name,value\nt,1,0,x,y\n");
    assert_refused(sabir("report", "a", "--out", "page"), "a/metrics.csv:2");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        PRODUCT_TEST(seeds_are_averaged_and_settings_that_differ_are_named),
        PRODUCT_TEST(a_band_is_one_standard_error),
        PRODUCT_TEST(long_curves_are_averaged_over_stretches),
        PRODUCT_TEST(a_users_words_stay_text),
        PRODUCT_TEST(nothing_that_a_recipe_names_is_opened),
        PRODUCT_TEST(what_is_no_run_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

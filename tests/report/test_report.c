// The page and the closing text, from run folders written here.
#include "report/plot.h"
#include "report/report.h"

#include <sabir/base.h>

#include <glib/gstdio.h>
#include <math.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#define HEADER "stage,step,seconds,name,value\n"

static char *folder, *text; // `text` is what a test last produced

static void put(const char *name, const char *contents) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    assert_true(g_file_set_contents(path, contents, -1, NULL));
}

// With ' for ", and `words` for @.
static void put_json(const char *name, const char *pattern, const char *words) {
    g_autoptr(GString) json = g_string_new(pattern);
    g_string_replace(json, "'", "\"", 0);
    g_string_replace(json, "@", words, 0);
    put(name, json->str);
}

static int make_folder(void **state) {
    (void)state;
    folder = g_dir_make_tmp("sabir report XXXXXX", NULL);
    put_json(
        "summary.json",
        "{'status': 'done', 'name': 'a/b', 'seed': 3, 'seconds': 81.2, 'metrics': {'test/accuracy': 0.8734,"
        " 'test/accuracy/relation': 0.99, 'swapped/topsim': null}, 'undefined': {'swapped/topsim': 'why'}}",
        "");
    return 0;
}

static int remove_folder(void **state) {
    (void)state;
    g_autoptr(GDir) files = g_dir_open(folder, 0, NULL);
    for (const char *name; (name = g_dir_read_name(files));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_remove(path);
    }
    int status = g_rmdir(folder);
    g_clear_pointer(&folder, g_free);
    g_clear_pointer(&text, g_free);
    return status;
}

static void make_page(void) {
    sb_write_report(folder);
    g_autofree char *path = g_build_filename(folder, "report.html", NULL);
    g_free(text);
    assert_true(g_file_get_contents(path, &text, NULL, NULL));
    assert_true(g_utf8_validate(text, -1, NULL));
}

static void print_results(void) {
    size_t size;
    g_free(text);
    FILE *out = open_memstream(&text, &size);
    sb_print_results(folder, out);
    fclose(out);
}

static int occurrences(const char *words) {
    int count = 0;
    for (const char *at = text; (at = strstr(at, words)); at++)
        count++;
    return count;
}

static void a_summary_is_enough_for_a_page(void **state) {
    (void)state;
    make_page();
    assert_int_equal(occurrences("<dt>test/accuracy</dt><dd>0.873 "), 1);
    assert_int_equal(occurrences("<dd>undefined <small>why"), 1);
    assert_int_equal(occurrences("<dt>"), 2);
    assert_int_equal(occurrences("<td>test/accuracy/relation</td><td>0.990"), 1);
    assert_int_equal(occurrences(".headlines {") > 0, 1);
    assert_int_equal(occurrences("<svg"), 0);
}

static void training_is_a_headline_only_without_evaluations(void **state) {
    (void)state;
    put_json("summary.json", "{'metrics': {'train/loss': 2.5@}}", "");
    make_page();
    assert_int_equal(occurrences("<dt>train/loss"), 1);
    put_json("summary.json", "{'metrics': {'train/loss': 2.5@}}", ", \"test/loss\": 3");
    make_page();
    assert_int_equal(occurrences("<dt>"), 1);
    assert_int_equal(occurrences("<dt>test/loss"), 1);
}

static void series_share_a_plot_by_stage_and_measure(void **state) {
    (void)state;
    put("metrics.csv", HEADER "one,1,0,train/accuracy,0.1\none,1,0,train/loss,3\none,1,0,test/accuracy,0.2\n"
                              "one,2,0,train/accuracy,0.3\none,2,0,train/loss,2\none,2,0,test/accuracy,0.4\n"
                              "one,2,0,test/once,1\none,2,0,swapped/accuracy,0.5\n"
                              "two,1,0,train/accuracy,0.5\ntwo,2,0,train/accuracy,0.6\n"
                              "two,3,0,train/accuracy,0.");
    make_page();
    assert_int_equal(occurrences("<svg"), 3);
    assert_int_equal(occurrences("aria-label='accuracy by step'"), 2);
    assert_int_equal(occurrences("class='line'"), 5);
    assert_int_equal(occurrences("<circle"), 9); // none for the half line
    assert_int_equal(occurrences("<title>test: 0.400 at 2<"), 1);
}

static void undefined_values_leave_gaps(void **state) {
    (void)state;
    put("metrics.csv",
        HEADER "s,1,0,a/x,1\ns,2,0,a/x,2\ns,3,0,a/x,\ns,4,0,a/x,1\ns,5,0,a/x,inf\ns,6,0,a/x,1\n");
    make_page();
    assert_int_equal(occurrences("class='line'"), 3);
    assert_int_equal(occurrences("<circle"), 4);
}

static void draw(const sb_point *points, size_t count) {
    GString *svg = g_string_new(NULL);
    sb_draw_plot(svg, &(sb_plot){"x", "y", &(sb_line){"a & b", 9, points, count}, 1, NULL});
    g_autoptr(GMarkupParseContext) parser = g_markup_parse_context_new(&(GMarkupParser){0}, 0, NULL, NULL);
    assert_true(g_markup_parse_context_parse(parser, svg->str, -1, NULL));
    assert_true(g_markup_parse_context_end_parse(parser, NULL));
    g_free(text);
    text = g_string_free(svg, false);
    assert_int_equal(occurrences("nan") + occurrences("inf"), 0);
}

// The number in the first group of a pattern.
static double number_in(const char *pattern) {
    g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    assert_true(g_regex_match(regex, text, 0, &match));
    g_autofree char *number = g_match_info_fetch(match, 1);
    return g_ascii_strtod(number, NULL);
}

static void points_lie_on_their_ticks(void **state) {
    (void)state;
    draw((sb_point[]){{4000, 0.6, 0.6, 0.6}, {10000, 1, 1, 1}, {12000, 0, 0, 0}}, 3);
    assert_float_equal(number_in("<circle cx='([0-9.]+)'"), number_in("<text x='([0-9.]+)'[^>]*>4k<"), 0.11);
    assert_float_equal(number_in("cy='([0-9.]+)'"), number_in(" ([0-9.]+)H[^>]*><text[^>]*>0\\.6<"), 0.11);
    assert_true(number_in("y='([0-9.]+)'[^>]*>1<") < number_in("y='([0-9.]+)'[^>]*>0\\.2<"));
}

static void long_series_are_thinned_and_keep_their_extremes(void **state) {
    (void)state;
    enum { COUNT = 100000 };
    g_autofree sb_point *points = g_new(sb_point, COUNT);
    for (int i = 0; i < COUNT; i++) {
        double y = i == 54321 ? 50 : i % 2;
        points[i] = (sb_point){i, y, y, y};
    }
    draw(points, COUNT);
    assert_in_range(strlen(text), 1000, 15000);
    assert_int_equal(occurrences("class='band'"), 1);
    assert_int_equal(occurrences(">50<"), 1);
}

static void any_values_give_a_sound_plot(void **state) {
    (void)state;
    static const double values[] = {0, 1, 1 + 1e-15, -3, 1e-320, 1e-140, 1e140, 1e308, -1e308, NAN};
    draw(NULL, 0);
    for (int i = 0; i < SB_COUNT(values); i++)
        for (int j = 0; j < SB_COUNT(values); j++) {
            double a = values[i], b = values[j];
            draw((sb_point[]){{0, a, a, a}, {j, b, b, b}}, 2);
            assert_in_range(occurrences("text-anchor='end'"), 2, 9);
        }
}

static const char figures[] =
    "[{'type': 'table', 'title': '@', 'stage': '@', 'evaluation': 'test', 'terminal_rows': 2,"
    "  'headings': ['@', 'message'], 'rows': [['\\u661f', '1 2'], ['caf\\u00e9 @', '3'], ['hidden', '4']]},"
    " {'type': 'heatmap', 'title': '@', 'evaluation': '@', 'row_title': '@', 'column_title': '@',"
    "  'row_names': ['@'], 'column_names': ['@', '', ''], 'values': [[0.25, 0.5, null]]},"
    " {'type': 'gallery', 'title': '@', 'pictures': [{'group': '@', 'caption': '@', 'png': '@'},"
    "  {'group': '@', 'png': 'AAAA'}, {'group': 'other'}]},"
    " {'type': 'clips', 'title': '@', 'clips': [{'caption': '@', 'grid': 2, 'frames': ["
    "  {'caption': '@', 'marks': [[2, 0.25, 0.5, 0.1, 0, 0, 255, false, '@']]},"
    "  {'marks': [[2, 0.75, 0.25, 0.1, 0, 0, 255, true, ''], [99, 0, 0, 0, 0, 0, 0, true, '']]}]}]},"
    " {'type': 'unknown'}, 7]";

static void figures_are_drawn(void **state) {
    (void)state;
    put_json("figures.json", figures, "x");
    make_page();
    assert_int_equal(occurrences("<tr><td>hidden</td><td>4</td></tr>"), 1);
    assert_int_equal(occurrences("--shade:0.50'>0.25<"), 1);
    assert_int_equal(occurrences("--shade:1.00'>0.50<"), 1);
    assert_int_equal(occurrences("class='group'"), 2);
    assert_int_equal(occurrences("--frames:2"), 1);
    assert_int_equal(occurrences("d='M100.0 0V200M0 100.0H200'"), 2);
    assert_int_equal(occurrences("(150.0 50.0)' color='#0000ff'><g style='--x:-100.0px;--y:50.0px'>"), 1);
    assert_int_equal(occurrences("<g transform"), 2);
    assert_int_equal(occurrences("src='data:image/png;base64,AAAA'"), 1);
    assert_int_equal(occurrences("<div"), occurrences("</div>"));
}

static void user_text_stays_text(void **state) {
    (void)state;
#define HOSTILE "'><script>&%s"
    put_json("figures.json", figures, HOSTILE);
    put_json(
        "summary.json",
        "{'status': '@', 'error': '@', 'name': '@', 'vars': {'@': '@'}, 'instruction_set': '@',"
        " 'versions': {'sabir': '@'}, 'inputs': {'@': '@'}, 'metrics': {'@': null}, 'undefined': {'@': '@'}}",
        HOSTILE);
    put("recipe.yaml", "name: \xff" HOSTILE);
    put("metrics.csv",
        HEADER HOSTILE ",1,0," HOSTILE "/" HOSTILE ",1\n" HOSTILE ",2,0," HOSTILE "/" HOSTILE ",2\n");
    make_page();
    assert_int_equal(occurrences("<script"), 0);
    assert_true(occurrences("script&gt;") > 30);
    assert_int_equal(occurrences("&apos;&gt;&lt;script&gt;&amp;%s"), occurrences("script&gt;"));
}

static void the_terminal_gets_aligned_harmless_text(void **state) {
    (void)state;
    put_json("figures.json", figures, "\\u001b[1m");
    print_results();
    g_autofree char *expected = g_strdup_printf("  test/accuracy   0.873\n"
                                                "  swapped/topsim  undefined: why\n\n"
                                                "test:  [1m\n"
                                                "   [1m       message\n"
                                                "  \u661f         1 2\n"
                                                "  caf\u00e9  [1m  3\n\n"
                                                "Report: %s/report.html\n",
                                                folder);
    assert_string_equal(text, expected);
}

// In a child process, since a mistake ends the program.
static void assert_refused(const char *name, const char *contents, const char *words) {
    put(name, contents);
    g_autofree char *errors = g_build_filename(folder, "errors", NULL);
    fflush(NULL);
    if (fork() == 0) {
        if (freopen(errors, "w", stderr))
            sb_write_report(folder);
        _exit(0);
    }
    int status;
    wait(&status);
    assert_int_equal(WEXITSTATUS(status), SB_MISTAKE);
    g_free(text);
    assert_true(g_file_get_contents(errors, &text, NULL, NULL));
    assert_int_equal(occurrences(words), 1);
}

static void damaged_files_are_named(void **state) {
    (void)state;
    assert_refused("metrics.csv", HEADER "s,1,0,a/x,1\ns,2,0\n", "metrics.csv:3: expected five fields");
    assert_refused("metrics.csv", HEADER "s,,0,a/x,1\n", "metrics.csv:2: the step");
    assert_refused("metrics.csv", HEADER "s,1,0,a/x,1x\n", "metrics.csv:2: the value");
    assert_refused("metrics.csv", HEADER "s,1,0,a/\xff,1\n", "metrics.csv:2: the line is not UTF-8");
    put("metrics.csv", HEADER);
    assert_refused("figures.json", "{}", "figures.json:1: expected a JSON array");
    put("figures.json", "[]");
    assert_refused("summary.json", "{\n\"status\": ", "summary.json:2: ");
}

int main(void) {
#define TEST(name) cmocka_unit_test_setup_teardown(name, make_folder, remove_folder)
    const struct CMUnitTest tests[] = {
        TEST(a_summary_is_enough_for_a_page),
        TEST(training_is_a_headline_only_without_evaluations),
        TEST(series_share_a_plot_by_stage_and_measure),
        TEST(undefined_values_leave_gaps),
        TEST(points_lie_on_their_ticks),
        TEST(long_series_are_thinned_and_keep_their_extremes),
        TEST(any_values_give_a_sound_plot),
        TEST(figures_are_drawn),
        TEST(user_text_stays_text),
        TEST(the_terminal_gets_aligned_harmless_text),
        TEST(damaged_files_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

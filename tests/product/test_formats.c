// Run folders of every released format must open and resume. The fixtures are never regenerated.
#include "harness.h"

static void copy_folder(const char *from, const char *to) {
    g_autoptr(GDir) files = g_dir_open(from, 0, NULL);
    g_mkdir_with_parents(to, 0777);
    for (const char *name; (name = g_dir_read_name(files));) {
        g_autofree char *bytes = NULL;
        gsize size;
        assert_true(g_file_get_contents(text("%s/%s", from, name), &bytes, &size, NULL));
        assert_true(g_file_set_contents(text("%s/%s", to, name), bytes, (gssize)size, NULL));
    }
}

// It was stopped part of the way through its second stage, with all 9 meanings understood.
static void format_1_opens_and_resumes(void **state) {
    (void)state;
    copy_folder(SOURCE_DIR "/tests/fixtures/format-1", "run");
    const char *metrics = read_text("run/metrics.csv");
    sabir_ok("report", "run");
    assert_mentions(read_text("run/report.html"), "format-1", "Confusion");

    sabir_ok("eval", "run", "--out", "tested");
    assert_true(final_metric("tested", "test/accuracy") == 1);

    sabir_ok("resume", "run");
    assert_string_equal(json_string_value(json_object_get(summary_of("run"), "status")), "done");
    assert_true(g_str_has_prefix(read_text("run/metrics.csv"), metrics));
    assert_mentions(read_text("run/metrics.csv"), "\nsecond,2000,", "\nsecond,3000,");
    assert_true(final_metric("run", "test/accuracy") > 0.8);
}

int main(void) {
    const struct CMUnitTest tests[] = {PRODUCT_TEST(format_1_opens_and_resumes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

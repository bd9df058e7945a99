// Plugin projects, from `sabir new` to a run; recipes by name; and the list of plugins.
#include "harness.h"

#include <unistd.h>

static outcome shell(const char *script) {
    return wait_for(g_subprocess_new(G_SUBPROCESS_FLAGS_STDOUT_PIPE | G_SUBPROCESS_FLAGS_STDERR_PIPE, NULL,
                                     "sh", "-ec", script, NULL));
}

static void three_commands_run_a_new_plugin(void **state) {
    (void)state;
    assert_mentions(sabir_ok("new", "metrics/stutter", "my metric").out, "sabir run 'my metric'/recipe.yaml");
    assert_refused(sabir("run", "my metric/recipe.yaml"), "metrics/stutter", "must be built");
    expect_status(shell("cmake -S 'my metric' -B 'my metric/build' && cmake --build 'my metric/build'"), 0);
    sabir_ok("run", "my metric/recipe.yaml", "--steps", "1", "--out", "run",
             "stages.train.evaluate.test.final_episodes=100");
    assert_in_range(100 * final_metric("run", "test/repetition"), 1, 100);

    // The project's test passes, and fails once the metric is out of its bounds.
    expect_status(shell("cd 'my metric/build'; ctest -R at_chance --no-tests=error"), 0);
    const outcome failed = shell("cd 'my metric'; sed -i 's/AT_MOST 0.1/AT_MOST 0.041/' tests.cmake;"
                                 "cmake -B build; cd build; ctest -R at_chance --output-on-failure");
    assert_int_not_equal(failed.status, 0);
    assert_mentions(failed.out, "test/repetition is 0.0", "above 0.041");
}

// Builds the edited agent template as the guide does without CMake, and checks it.
static outcome check_edited(const char *edit) {
    expect_status(shell(text("export PKG_CONFIG_PATH='" BUILD_DIR "/lib/pkgconfig'; mkdir -p build/agents;"
                             "sed '%s' mine.c >edited.c; pkg-config --cflags --libs sabir |"
                             "xargs cc -shared -fPIC edited.c -o build/agents/mine.so",
                             edit)),
                  0);
    return expect_status(sabir("check", "agents/mine"), 1);
}

static void faults_in_tables_are_found(void **state) {
    (void)state;
    sabir_ok("new", "agents/mine", ".");
    assert_mentions(check_edited("s/what it says//").err, "the output 'message' has no help text");
    assert_mentions(check_edited("s/hidden/share/g").err, "the option 'share' has the name of");
}

static void new_refuses_bad_names_and_keeps_files(void **state) {
    (void)state;
    assert_refused(sabir("new", "agent/mine", "p"), "did you mean 'agents'");
    const char *const *bad = LIST("mine", "agents/", "agents/a/b", "agents/../x", "agents/a b", "agents/-x");
    for (; *bad; bad++)
        assert_refused(sabir("new", *bad, "p"), "KIND/NAME");
    assert_false(exists("p"));

    write_text("p/recipe.yaml", "mine");
    assert_refused(sabir("new", "agents/mine", "p"), "p/recipe.yaml already exists");
    assert_string_equal(read_text("p/recipe.yaml"), "mine");
    assert_false(exists("p/CMakeLists.txt"));
    assert_refused(sabir("new", "agents/mine", "p/recipe.yaml"), "cannot make the folder");
    assert_mentions(sabir_ok("new", "agents/speaker", "q").err, "hides the shipped agents/speaker");
}

static void recipes_are_found_by_name(void **state) {
    (void)state;
    assert_mentions(sabir_ok("check", "referential/paper").out, "80000 steps");
    assert_refused(sabir("check", "referential/papr"), "did you mean 'referential/paper'");
    assert_refused(sabir("check", "zzz"), "referential/fast");
    assert_refused(sabir("check", "referential/paper.yaml"), "cannot read");

    write_text("mine/long.yaml", "include: [referential/paper]\nnodes: {speaker: {length: 9}}\n");
    assert_mentions(sabir_ok("check", "mine/long.yaml").out, "symbols [9]");
    write_text("mine/slip.yaml", "seed: 1\ninclude: [referential/fsat]\n");
    assert_refused(sabir("check", "mine/slip.yaml"), "mine/slip.yaml:2", "'referential/fast'");

    // A file of that name comes first; a folder, such as a run's, does not.
    write_text("referential/paper/summary.json", "{}");
    assert_mentions(sabir_ok("check", "referential/paper").out, "80000 steps");
    write_text("referential/fast", "include: [../mine/long.yaml]\n");
    assert_mentions(sabir_ok("check", "referential/fast").out, "symbols [9]");
}

static void broken_libraries_spoil_only_their_own_lines(void **state) {
    (void)state;
    write_text("path/agents/text.so", "not a library");
    write_text("aborts.c",
               "#include <stdlib.h>\n__attribute__((constructor)) static void f(void) { abort(); }");
    assert_int_equal(symlink(BUILD_DIR "/lib/sabir/agents/mlp.so", "whole.so"), 0);
    expect_status(
        shell(
            "head -c 5000 whole.so >path/agents/cut.so; cc -shared -fPIC aborts.c -o path/agents/aborts.so"),
        0);
    g_setenv("SABIR_PLUGIN_PATH", "path", TRUE);
    const outcome list = sabir("plugins"), cut = sabir("plugins", "agents/cut");
    g_unsetenv("SABIR_PLUGIN_PATH");
    expect_status(list, 0);
    for (const char *const *name = LIST("aborts", "cut", "text"); *name; name++)
        assert_mentions(list.out, text("agents/%-19s (broken", *name));
    assert_mentions(list.out, "A recurrent speaker", "Topographic similarity");
    assert_mentions(list.err, "path/agents/text.so");
    assert_refused(cut, "path/agents/cut.so is cut short");
}

static void the_reference_has_each_table(void **state) {
    (void)state;
    assert_mentions(sabir_ok("reference").out, "[agents/speaker](#agentsspeaker)", "### agents/speaker",
                    "| `cell` | `lstm` | rnn, gru, lstm |", "| `message` | symbols |",
                    "| `steps` | required |");
}

static void the_guide_quotes_real_code(void **state) {
    (void)state;
    const char *code = "";
    for (const char *const *file =
             LIST("templates/envs/plugin.c", "templates/agents/plugin.c", "templates/algos/plugin.c",
                  "templates/metrics/plugin.c", "plugins/envs/dialogue.c", "plugins/agents/memory.c");
         *file; file++)
        code = text("%s%s", code, read_text(text(SOURCE_DIR "/%s", *file)));
    g_auto(GStrv) pieces = g_strsplit(read_text(SOURCE_DIR "/docs/plugins.md"), "```", 0);
    int quotes = 0;
    for (char **piece = pieces; *piece; piece++) {
        if (g_str_has_prefix(*piece, "c\n")) {
            assert_mentions(code, *piece + 1);
            quotes++;
        }
    }
    assert_true(quotes > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        PRODUCT_TEST(three_commands_run_a_new_plugin),
        PRODUCT_TEST(faults_in_tables_are_found),
        PRODUCT_TEST(new_refuses_bad_names_and_keeps_files),
        PRODUCT_TEST(recipes_are_found_by_name),
        PRODUCT_TEST(broken_libraries_spoil_only_their_own_lines),
        PRODUCT_TEST(the_reference_has_each_table),
        PRODUCT_TEST(the_guide_quotes_real_code),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

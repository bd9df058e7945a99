// Each limit in docs/reliability.md gives a refusal that names it, under a cap on memory and time.
#include "harness.h"

#include <sys/resource.h>
#include <unistd.h>

#define FIXTURES SOURCE_DIR "/tests/fixtures/"
#define TINY FIXTURES "tiny.yaml"
#define TABLES RECIPES "symbolic/discrimination.yaml"
#define IMAGES RECIPES "images/folder.yaml"

enum { MOST_MIB = 768, MOST_SECONDS = SANITIZED ? 15 : 3 };

static void cap(void *context) {
    (void)context;
    setrlimit(RLIMIT_CPU, &(struct rlimit){MOST_SECONDS, MOST_SECONDS});
    if (!SANITIZED) // a sanitizer reserves terabytes
        setrlimit(RLIMIT_DATA, &(struct rlimit){MOST_MIB << 20, MOST_MIB << 20});
}

#define capped(...) wait_for(start_sabir_in((surroundings){.prepare = cap}, LIST(__VA_ARGS__)))

// `count` copies of `piece`, each with its number for any '#', and the number before for any '@'.
static const char *many(int count, const char *piece) {
    g_autoptr(GString) all = g_string_new(NULL);
    for (int i = 1; i <= count; i++)
        for (const char *letter = piece; *letter; letter++)
            if (*letter == '#' || *letter == '@')
                g_string_append_printf(all, "%d", i - (*letter == '@'));
            else
                g_string_append_c(all, *letter);
    return text("%s", all->str);
}

static void refuses(const char *lines, const char *limit) {
    write_text("large.yaml", text("include: ['%s']\n%s\n", TINY, lines));
    assert_refused(capped(strstr(lines, "sweep:") ? "sweep" : "run", "large.yaml", "--out=run"), "large.yaml",
                   limit);
    assert_false(exists("run"));
}

static void one_recipe_file(void **state) {
    (void)state;
    refuses(text("#%2000000s", ""), "limit of 1 MiB");
    refuses(text("vars: {a: %s}", many(400000, "[")), "limit of 32 levels");
    refuses(text("vars:\n  a0: &a0 x\n%s", many(40, "  a#: &a# [*a@]\n")), "limit of 32 levels");
    refuses(text("vars: {%s}", many(501, "a#: 1, ")), "limit of 500 keys");
    refuses(text("vars: {a: [%s]}", many(501, "&a# 1, ")), "limit of 500 anchors");
    refuses(text("vars:\n  a0: &a0 x\n%s", many(20, "  a#: &a# [*a@, *a@, *a@, *a@]\n")),
            "limit of 100000 values");
    refuses(text("vars: {a: &a %s, b: [%s]}", many(500000, "x"), many(50000, "*a, ")),
            "limit of 100000 values");
    assert_refused(capped("run", TINY, text("nodes%s=1", many(40, ".a"))), "limit of 32 levels");
}

static void vars(void **state) {
    (void)state;
    refuses(text("vars:\n  a0: x\n%s", many(20, "  a#: [$a@, $a@, $a@, $a@]\n")), "limit of 100000 values");
    refuses(text("vars:\n  a0: xxxxxxxx\n%s", many(20, "  a#: $a@$a@$a@$a@\n")), "limit of 8192 bytes");
    refuses(text("vars: {a: %s, b: [%s]}", many(8000, "x"), many(45000, "x$a, ")), "limit of 100000 values");
}

static void includes_and_stages(void **state) {
    (void)state;
    for (int i = 0; i <= 101; i++)
        assert_true(g_file_set_contents_full(text("%d.yaml", i), text("include: [%d.yaml]", i + 1), -1, 0,
                                             0666, NULL));
    assert_refused(capped("run", "0.yaml"), "limit of 100 includes");
    refuses(text("stages: {%s}", many(200, "s#: {steps: 0}, ")), "limit of 200 stages and evaluations");
    refuses(text("vars: {a: [%s]}\nstages: {%s}", many(90000, "1, "), many(190, "s#: {steps: 0}, ")),
            "limit of 256 MiB");
}

static void sweeps(void **state) {
    (void)state;
    refuses("sweep: {grid: {seed: 0..10000}}", "limit of 10000 jobs");
    refuses("sweep: {grid: {seed: 1..9999, name: 1..9999, split_seed: 1..9999}}", "limit of 10000 jobs");
    refuses(text("sweep: {grid: {%s}}", many(500, "a#: 1..9999, ")), "limit of 256 MiB");
}

static void models_and_batches(void **state) {
    (void)state;
    assert_refused(capped("run", TINY, "nodes.eyes.layers=[16, 65536, 65536]"), "eyes.layers.2.weight",
                   "model and its optimisers pass the limit of 16 GiB");
    assert_refused(capped("run", TINY, text("nodes.eyes.layers=[%s]", many(16, "1, "))), "limit of 15");
    write_text("wordy.yaml", "include: ['" TINY
                             "']\nnodes: {game: {batch: 16384}, speaker: {vocabulary: 65536, length: 8}}");
    assert_refused(capped("check", "wordy.yaml"), "speaker.message",
                   "batch of 16384 pass the limit of 16 GiB");
    // Only playing shows how large a pool of candidates is.
    assert_refused(capped("run", TINY, "nodes.data={side: 1024, channels: 3, dataset: random}",
                          "nodes.game={batch: 96, candidates: 64, draw: items}", "nodes.eyes.layers=[1]",
                          "nodes.looks.layers=[1]", "stages.train.evaluate=null", "--out=pool"),
                   "activations", "limit of 16 GiB");
    assert_refused(capped("check", RECIPES "placement/raw-pixel.yaml",
                          "stages.train.learners.listening.rollout=1000000"),
                   "rollout passes the limit of 16 GiB");
    assert_refused(capped("check", RECIPES "placement/state.yaml",
                          "stages.train.learners.listening={rollout: 1e7, environments: 1e4}"),
                   "limit of 67108864 steps");
}

static void the_user_may_move_the_limit_on_memory(void **state) {
    (void)state;
    const surroundings little = {.wrapper = LIST("env", "SABIR_MEMORY_GIB=0.0001220703125")},
                       wrong = {.wrapper = LIST("env", "SABIR_MEMORY_GIB=8GB")};
    assert_refused(wait_for(start_sabir_in(little, LIST("check", TINY))),
                   "limit of 0.00012207 GiB (SABIR_MEMORY_GIB)");
    assert_refused(wait_for(start_sabir_in(wrong, LIST("check", TINY))), "SABIR_MEMORY_GIB", "'8GB'");
}

static void data(void **state) {
    (void)state;
    assert_refused(capped("check", TABLES, "attributes=20"), "limit of 16777216");
    assert_refused(capped("check", TABLES, "data=" FIXTURES "data/huge_member.npz"), "limit of 4 GiB");
    assert_refused(capped("check", TABLES, "data=" FIXTURES "data/false_size.npz"), "its size is wrong");
    write_text("huge.csv", "");
    assert_int_equal(truncate("huge.csv", (1 << 30) + 1), 0);
    assert_refused(capped("check", TABLES, "data=huge.csv"), "huge.csv", "limit of 1 GiB");
    write_text("long.jsonl", text("[%s 1]\n", many(65535, "1,")));
    assert_refused(capped("analyze", "long.jsonl"), "long.jsonl:1", "limit of 65535 symbols");
}

static void images(void **state) {
    (void)state;
    g_mkdir_with_parents("large/a", 0777);
    g_mkdir_with_parents("large/b", 0777);
    assert_int_equal(symlink(FIXTURES "data/huge_header.png", "large/a/1.png"), 0);
    assert_int_equal(symlink(FIXTURES "data/huge_header.png", "large/b/1.png"), 0);
    assert_refused(capped("check", IMAGES, "data=large"), "1.png", "limit of 67108864");
    g_mkdir_with_parents(text("deep%s", many(20, "/a")), 0777);
    assert_refused(capped("check", IMAGES, "data=deep"), "limit of 16 nested folders");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        PRODUCT_TEST(one_recipe_file),
        PRODUCT_TEST(vars),
        PRODUCT_TEST(includes_and_stages),
        PRODUCT_TEST(sweeps),
        PRODUCT_TEST(models_and_batches),
        PRODUCT_TEST(the_user_may_move_the_limit_on_memory),
        PRODUCT_TEST(data),
        PRODUCT_TEST(images),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

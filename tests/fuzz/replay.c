// Drives a target over its kept inputs, a process each: those in accepted/ must be read to the end, and those
// in refused/ must be refused as mistakes.
#include "fuzz.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_SECONDS = 10 };

static const char *inputs;

static _Noreturn void read_in_child(const char *path) {
    char *bytes;
    gsize size;
    setrlimit(RLIMIT_CPU, &(struct rlimit){MOST_SECONDS, MOST_SECONDS});
    SB_REQUIRE(freopen("output.txt", "w", stdout) && dup2(STDOUT_FILENO, STDERR_FILENO) >= 0 &&
                   g_file_get_contents(path, &bytes, &size, NULL),
               "cannot read %s", path);
    sb_arena *arena = sb_arena_new();
    read_input(arena, bytes, size);
    sb_arena_free(arena);
    g_free(bytes);
    _exit(SB_DONE);
}

static bool ends_with(const char *path, sb_status wanted) {
    int status;
    fflush(NULL);
    const pid_t child = fork();
    if (!child) {
        signal(SIGSEGV, SIG_DFL); // or cmocka would carry on in the child
        signal(SIGFPE, SIG_DFL);
        read_in_child(path);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    if (WIFEXITED(status) && WEXITSTATUS(status) == (int)wanted)
        return true;
    g_autofree char *said = NULL;
    g_file_get_contents("output.txt", &said, NULL, NULL);
    fprintf(stderr, "%s did not exit with %d (wait status %#x):\n%s\n", path, wanted, status, said ?: "");
    return false;
}

static void replay(const char *kind, sb_status wanted) {
    g_autofree char *folder = g_build_filename(inputs, kind, NULL);
    g_autoptr(GDir) files = g_dir_open(folder, 0, NULL);
    int count = 0, right = 0;
    for (const char *name; files && (name = g_dir_read_name(files)); count++) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        right += ends_with(path, wanted);
    }
    assert_true(count > 0);
    assert_int_equal(right, count);
}

static void sound_inputs_are_read(void **state) {
    (void)state;
    replay("accepted", SB_DONE);
}

static void damaged_inputs_are_refused(void **state) {
    (void)state;
    replay("refused", SB_MISTAKE);
}

int main(int argc, char **argv) {
    SB_REQUIRE(argc == 2 && *argv[1] == '/', "give the absolute path of the target's folder");
    inputs = argv[1];
    start_target();
    const struct CMUnitTest tests[] = {cmocka_unit_test(sound_inputs_are_read),
                                       cmocka_unit_test(damaged_inputs_are_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

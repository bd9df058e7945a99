// Drives the built `sabir` as a user would. Each test has an empty folder of its own as its working folder.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <gio/gio.h>
#include <jansson.h>
#include <stdbool.h>

#define RECIPES SOURCE_DIR "/recipes/"
#define PRODUCT_TEST(test) cmocka_unit_test_setup_teardown(test, enter_scratch_folder, leave_scratch_folder)

int enter_scratch_folder(void **state);
int leave_scratch_folder(void **state);

// Everything that these return lasts until the test ends.
const char *text(const char *format, ...) G_GNUC_PRINTF(1, 2);

typedef struct {
    int status; // 128 + the signal, if one ended it
    const char *out, *err;
} outcome;

typedef struct {
    const char *const *wrapper;   // a command that starts sabir, such as `env` or `strace`; or NULL
    GSpawnChildSetupFunc prepare; // runs in the new process first; or NULL
    void *context;
} surroundings;

GSubprocess *start_sabir_in(surroundings around, const char *const *arguments);
outcome run_sabir(const char *const *arguments); // NULL-terminated
GSubprocess *start_sabir(const char *const *arguments);
outcome wait_for(GSubprocess *process);
outcome expect_status(outcome result, int status);
void expect_mentions(const char *whole, const char *const *parts); // NULL-terminated

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})
#define sabir(...) run_sabir(LIST(__VA_ARGS__))
#define sabir_ok(...) expect_status(sabir(__VA_ARGS__), 0)
#define assert_mentions(whole, ...) expect_mentions(whole, LIST(__VA_ARGS__))
#define assert_refused(result, ...) assert_mentions(expect_status(result, 2).err, __VA_ARGS__)

void write_text(const char *path, const char *contents); // makes the folders too
const char *read_text(const char *path);
int remove_tree(const char *path); // as `remove` does
bool exists(const char *path);
bool same_bytes(const char *path, const char *other);

json_t *summary_of(const char *folder);
double final_metric(const char *folder, const char *name);
const char *metrics_without_times(const char *folder);
size_t metrics_size(const char *folder);

// Signals the process once it has written `bytes` of metrics.
outcome interrupt(GSubprocess *process, const char *folder, size_t bytes, int signal);

// How a test is made longer, or given another seed.
int number_from(const char *variable, int usual);

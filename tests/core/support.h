// For tests that call the core in their own process.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "runtime/experiment.h"

// Gives each test an arena and a tape, and frees the experiment that it opened.
#define CORE_TEST(test) cmocka_unit_test_setup_teardown(test, begin_core_test, end_core_test)
int begin_core_test(void **state);
int end_core_test(void **state);
extern sb_arena *arena;

// `recipe` is a path from the top of the source tree; `settings` are KEY=VALUE, NULL-terminated.
sb_experiment *open_experiment(const char *recipe, const char *const *settings);
#define SETTINGS(...) ((const char *const[]){__VA_ARGS__, NULL})

// What the node's named output held on the first tick of the last sb_play.
const sb_message *sent(const sb_graph *graph, const char *node, const char *port);

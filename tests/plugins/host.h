// Stands in for the runtime, so that a test can hand one built plugin exact inputs and read what it gives.
#pragma once

#include <sabir/plugin.h>

#include <jansson.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { MOST_PORTS = 4 };

struct sb_node {
    const sb_plugin *plugin;
    void *state;
    sb_arena *arena;
    sb_type inputs[MOST_PORTS], output; // an unwired input has no kind
    sb_message batch[MOST_PORTS];
    bool final;

    json_t *results; // name -> a number, or the reason why there is none
    json_t *figures;
    FILE *file;
    const char *file_name;
    const char *rejection; // "key: message", if setup refused
};

// Sets up a plugin. `options` is "key=value;key=[a, b]", and `inputs` has MOST_PORTS types or is NULL.
sb_node *start_node(const char *plugin, const char *options, const sb_type *inputs);
void stop_node(sb_node *node);

// Runs `forward` on node->batch, and then resets the tape.
void feed(sb_node *node);
void finish(sb_node *node);

// Feeds one row. A message is padded to its type's length with symbols that must not count.
void say(sb_node *node, const int *meaning, const int *message, int length);

void assert_result(const sb_node *node, const char *name, double expected, double tolerance);
void assert_json(const json_t *value, const char *expected); // with ' for "
void assert_rejected(const char *plugin, const char *options, const sb_type *inputs, const char *words);

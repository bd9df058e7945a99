#include "host.h"

#include "runtime/figures.h"

#include <dlfcn.h>
#include <glib.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static jmp_buf on_rejection;
static sb_tape *tape;
static sb_random padding;

__attribute__((constructor)) static void use_tape(void) {
    padding = sb_seed(1);
    tape = sb_tape_new();
    sb_tape_use(tape);
}

// ---- What a plugin calls

const char *sb_node_name(const sb_node *node) {
    return node->plugin->doc;
}

sb_arena *sb_node_arena(sb_node *node) {
    return node->arena;
}

int sb_wires(const sb_node *node, int input) {
    return node->inputs[input].kind != 0;
}

const sb_type *sb_input_type(const sb_node *node, int input) {
    return &node->inputs[input];
}

const sb_message *sb_input(sb_node *node, int input) {
    return sb_wires(node, input) ? &node->batch[input] : NULL;
}

void sb_reject(const sb_node *node, const char *key, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    ((sb_node *)node)->rejection = sb_arena_printf(node->arena, "%s: %s", key, message);
    g_free(message);
    longjmp(on_rejection, 1);
}

void sb_set_type(sb_node *node, int output, sb_type type) {
    assert_int_equal(output, 0);
    node->output = type;
}

void sb_expect(sb_node *node, int input, sb_type type) {
    if (node->inputs[input].kind != type.kind || !sb_same_shape(node->inputs[input].shape, type.shape))
        sb_reject(node, node->plugin->inputs[input].name, "wrong type");
}

bool sb_is_final(const sb_node *node) {
    return node->final;
}

void sb_result(sb_node *node, const char *name, double value) {
    assert_int_equal(json_object_set_new(node->results, name, json_real(value)), 0);
}

void sb_undefined(sb_node *node, const char *name, const char *reason) {
    json_object_set_new(node->results, name, json_string(reason));
}

FILE *sb_result_file(sb_node *node, const char *name) {
    assert_null(node->file);
    node->file_name = name;
    node->file = node->final ? tmpfile() : NULL;
    return node->file;
}

void sb_add_figure(sb_node *node, json_t *figure) {
    assert_int_equal(json_array_append_new(node->figures, figure), 0);
}

// ---- Options

static int parse_int(const sb_option *option, const char *text) {
    if (option->type == SB_OPTION_INT || option->type == SB_OPTION_INTS)
        return (int)strtol(text, NULL, 10);
    g_auto(GStrv) choices = g_strsplit(option->choices, "|", 0);
    int place = 0;
    while (choices[place] && strcmp(choices[place], text) != 0)
        place++;
    assert_non_null(choices[place]);
    return place;
}

static sb_ints parse_list(sb_node *node, const sb_option *option, const char *text) {
    g_auto(GStrv) words = g_strsplit_set(text, "[], ", 0);
    int *items = sb_arena_alloc(node->arena, g_strv_length(words), sizeof *items), count = 0;
    for (char **word = words; *word; word++)
        if (**word)
            items[count++] = parse_int(option, *word);
    return (sb_ints){items, count};
}

static void set_option(sb_node *node, const sb_option *option, const char *text) {
    void *field = (char *)node->state + option->offset;
    if (option->type == SB_OPTION_REAL)
        *(float *)field = strtof(text, NULL);
    else if (option->type == SB_OPTION_BOOL)
        *(bool *)field = strcmp(text, "true") == 0;
    else if (option->type == SB_OPTION_TEXT)
        *(const char **)field = sb_arena_printf(node->arena, "%s", text);
    else if (option->type == SB_OPTION_INTS || option->type == SB_OPTION_ENUMS)
        *(sb_ints *)field = parse_list(node, option, text);
    else
        *(int *)field = parse_int(option, text);
}

static void set_options(sb_node *node, const char *options) {
    g_auto(GStrv) words = g_strsplit_set(options, ";=", 0);
    guint used = 0;
    for (const sb_option *option = node->plugin->options; option->name; option++) {
        set_option(node, option, option->preset);
        for (char **word = words; *word; word += 2)
            if (strcmp(word[0], option->name) == 0) {
                set_option(node, option, word[1]);
                used += 2;
            }
    }
    assert_int_equal(used, g_strv_length(words));
}

// ---- What a test calls

static void try_setup(sb_node *node) {
    if (setjmp(on_rejection) == 0)
        node->plugin->setup(node, node->state);
}

static sb_node *try_node(const char *plugin, const char *options, const sb_type *inputs) {
    sb_arena *arena = sb_arena_new();
    void *library = dlopen(sb_arena_printf(arena, BUILD_DIR "/lib/sabir/%s.so", plugin), RTLD_NOW);
    if (!library)
        sb_fail("%s", dlerror());
    sb_node *node = sb_arena_alloc(arena, 1, sizeof *node);
    *node = (sb_node){.plugin = dlsym(library, "sabir_plugin"),
                      .arena = arena,
                      .final = true,
                      .results = json_object(),
                      .figures = json_array()};
    node->state = sb_arena_zeros(arena, 1, node->plugin->state_size);
    if (inputs)
        memcpy(node->inputs, inputs, sizeof node->inputs);
    set_options(node, options);
    try_setup(node);
    return node;
}

sb_node *start_node(const char *plugin, const char *options, const sb_type *inputs) {
    sb_node *node = try_node(plugin, options, inputs);
    if (node->rejection)
        fail_msg("%s", node->rejection);
    return node;
}

void stop_node(sb_node *node) {
    if (node->plugin->destroy)
        node->plugin->destroy(node, node->state);
    if (node->file)
        fclose(node->file);
    json_decref(node->results);
    json_decref(node->figures);
    sb_arena_free(node->arena);
}

void feed(sb_node *node) {
    node->plugin->forward(node, node->state);
    sb_tape_reset();
}

void finish(sb_node *node) {
    node->plugin->finish(node, node->state);
}

void say(sb_node *node, const int *meaning, const int *message, int length) {
    sb_tensor *symbols = sb_empty(SB_I32, sb_with_rows(1, node->inputs[1].shape));
    for (int i = 0; i < sb_width(symbols); i++)
        symbols->i32[i] = i < length ? message[i] : sb_between(&padding, 0, node->inputs[1].vocabulary - 1);
    node->batch[0].value = sb_wrap(SB_I32, sb_with_rows(1, node->inputs[0].shape), meaning);
    node->batch[1] = (sb_message){
        .value = symbols, .lengths = sb_wrap(SB_I32, SB_SHAPE(1), sb_scratch_copy(&length, sizeof length))};
    feed(node);
}

void assert_result(const sb_node *node, const char *name, double expected, double tolerance) {
    const json_t *value = json_object_get(node->results, name);
    if (!json_is_real(value) || !(fabs(json_real_value(value) - expected) <= tolerance))
        fail_msg("%s is %s, not %.9g", name, json_dumps(value, JSON_ENCODE_ANY), expected);
}

void assert_json(const json_t *value, const char *expected) {
    g_autofree char *text = g_strdelimit(g_strdup(expected), "'", '"');
    json_auto_t *wanted = json_loads(text, JSON_DECODE_ANY, NULL);
    if (!json_equal(value, wanted))
        fail_msg("got %s\nnot %s", json_dumps(value, JSON_ENCODE_ANY), text);
}

void assert_rejected(const char *plugin, const char *options, const sb_type *inputs, const char *words) {
    sb_node *node = try_node(plugin, options, inputs);
    if (!node->rejection || !strstr(node->rejection, words))
        fail_msg("'%s' gave '%s', without '%s'", options, node->rejection ? node->rejection : "", words);
    stop_node(node);
}

// Writes every meaning with its message to the run folder, as JSON Lines.
#include <sabir/corpus.h>
#include <sabir/plugin.h>

#include <string.h>

enum { MEANING, MESSAGE };

typedef struct {
    const char *file;
    bool bare;
    FILE *out;
} state;

static const sb_option options[] = {
    SB_TEXT(state, file, "messages.jsonl", "the file's name in the run folder"),
    SB_BOOL(state, bare, false, "write each message as an array alone, the form that XferBench takes"),
    {0},
};

static void setup(sb_node *node, void *context) {
    const state *s = context;
    const char *suffix = strrchr(s->file, '.');
    if (strchr(s->file, '/') || !suffix || strcmp(suffix, ".jsonl") != 0)
        sb_reject(node, "file", "'%s' must be a name without a folder that ends in .jsonl", s->file);
}

static void write_list(FILE *out, const char *before, sb_phrase list) {
    fputs(before, out);
    for (int i = 0; i < list.length; i++)
        fprintf(out, i ? ", %d" : "%d", list.values[i]);
}

static void forward(sb_node *node, void *context) {
    state *s = context;
    s->out = s->out ?: sb_result_file(node, s->file);
    if (!s->out)
        return;
    const sb_message *meanings = sb_input(node, MEANING), *messages = sb_input(node, MESSAGE);
    for (int row = 0; row < sb_rows(meanings->value); row++) {
        if (!s->bare)
            write_list(s->out, "{\"meaning\": [", sb_row_phrase(meanings, row));
        write_list(s->out, s->bare ? "[" : "], \"message\": [", sb_row_phrase(messages, row));
        fputs(s->bare ? "]\n" : "]}\n", s->out);
    }
}

static void finish(sb_node *node, void *context) {
    const state *s = context;
    SB_REQUIRE(!s->out || (fflush(s->out) == 0 && !ferror(s->out)), "node '%s' cannot write %s: %m",
               sb_node_name(node), s->file);
}

static const sb_port inputs[] = {
    [MEANING] = {"meaning", SB_CHOICE, 0, "what each message is about"},
    [MESSAGE] = {"message", SB_SYMBOLS, 0, "what was said"},
    {0},
};

SB_PLUGIN(.doc = "Writes each meaning and its message to a JSON Lines file", .state_size = sizeof(state),
          .options = options, .inputs = inputs, .setup = setup, .forward = forward, .finish = finish);

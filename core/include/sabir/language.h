// The common part of a language metric: its ports, and callbacks that gather what it hears into a corpus.
//
//     static void finish(sb_node *node, void *self) {
//         const sb_corpus *corpus = ((sb_listening *)self)->corpus;
//         sb_result(node, "messages", corpus->message_count);
//     }
//
//     SB_PLUGIN(.doc = "Counts distinct messages", .state_size = sizeof(sb_listening), SB_LISTENS, .finish =
//     finish);
#pragma once

#include <sabir/corpus.h>
#include <sabir/plugin.h>

// The plugin's state, or its first member.
typedef struct {
    sb_corpus *corpus;
    const sb_type *meaning, *message;
} sb_listening;

enum { SB_MEANING, SB_MESSAGE };

static const sb_port sb_language_inputs[] = {
    [SB_MEANING] = {"meaning", SB_CHOICE, 0, "what each message is about"},
    [SB_MESSAGE] = {"message", SB_SYMBOLS, 0, "what was said"},
    {0},
};

static inline void sb_start_listening(sb_node *node, void *self) {
    *(sb_listening *)self =
        (sb_listening){sb_corpus_new(0), sb_input_type(node, SB_MEANING), sb_input_type(node, SB_MESSAGE)};
}

static inline void sb_listen(sb_node *node, void *self) {
    sb_corpus_add_rows(((sb_listening *)self)->corpus, sb_input(node, SB_MEANING),
                       sb_input(node, SB_MESSAGE));
}

static inline void sb_stop_listening(sb_node *node, void *self) {
    (void)node;
    sb_corpus_free(((sb_listening *)self)->corpus);
}

#define SB_LISTENS                                                                   \
    .inputs = sb_language_inputs, .setup = sb_start_listening, .forward = sb_listen, \
    .destroy = sb_stop_listening

// A corpus: the (meaning, message) pairs that a language metric has seen, with repeats merged.
#pragma once

#include <sabir/message.h>

// A distinct meaning or message.
typedef struct {
    const int *values; // attributes, or the symbols that count
    int length;
    int64_t count; // how often it occurred
} sb_phrase;

typedef struct {
    int meaning, message; // places in the corpus's lists
    int64_t count;
} sb_pair;

// Each list is in order of first occurrence, and may move when something is added.
typedef struct {
    const sb_phrase *meanings, *messages;
    const sb_pair *pairs;
    int meaning_count, message_count, pair_count;
    int64_t total; // of all pairs' counts
} sb_corpus;

// It keeps only the first `per_meaning` messages of each meaning, or with 0 all of them.
SB_API sb_corpus *sb_corpus_new(int per_meaning);
SB_API void sb_corpus_free(sb_corpus *corpus); // takes NULL

// Copies a pair that occurred `times` times, and returns the place of its meaning.
SB_API int sb_corpus_add(sb_corpus *corpus, sb_phrase meaning, sb_phrase message, int64_t times);

// Adds each row of a choice with the same row of a batch of symbols.
SB_API void sb_corpus_add_rows(sb_corpus *corpus, const sb_message *meanings, const sb_message *messages);

// One row of a choice or of symbols, borrowed.
static inline sb_phrase sb_row_phrase(const sb_message *batch, int row) {
    int width = sb_width(batch->value);
    return (sb_phrase){batch->value->i32 + (size_t)row * width,
                       batch->lengths ? batch->lengths->i32[row] : width, 1};
}

// The name of an attribute's value, or its number if it has no name.
SB_API const char *sb_value_name(sb_arena *arena, const sb_field *field, int value);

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

// The entropy of a list of meanings or messages, in bits.
SB_API double sb_phrase_entropy(const sb_phrase *phrases, int count);

// Why nothing can be said of how messages relate to meanings, or NULL.
SB_API const char *sb_why_meaningless(const sb_corpus *corpus);

// A pair's message has `value` in `slot`: a word at a position or, in a bag, a number of times for a word.
typedef struct {
    int slot, value;
    int pair;
} sb_token;

typedef enum { SB_BY_POSITION, SB_AS_BAG } sb_reading;

// Those of all pairs, sorted by slot and then by value. Free them with free().
SB_API sb_token *sb_corpus_tokens(const sb_corpus *corpus, sb_reading reading, size_t *count);

// The end of the run of tokens that share the first one's slot and, if asked, its value.
static inline const sb_token *sb_run_end(const sb_token *first, const sb_token *end, bool same_value) {
    const sb_token *next = first;
    while (next < end && next->slot == first->slot && (!same_value || next->value == first->value))
        next++;
    return next;
}

// One row of a choice or of symbols, borrowed.
static inline sb_phrase sb_row_phrase(const sb_message *batch, int row) {
    int width = sb_width(batch->value);
    return (sb_phrase){batch->value->i32 + (size_t)row * width,
                       batch->lengths ? batch->lengths->i32[row] : width, 1};
}

// The name of an attribute's value, or its number if it has no name.
SB_API const char *sb_value_name(sb_arena *arena, const sb_field *field, int value);

// Likewise for a word of a symbols type.
static inline const char *sb_word_name(sb_arena *arena, const sb_type *type, int word) {
    return sb_value_name(arena, &(sb_field){.values = type->words}, word);
}

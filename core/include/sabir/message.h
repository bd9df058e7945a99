// What travels along a wire, and its type.
#pragma once

#include <sabir/tensor.h>

// Bits, so that a port can accept several.
typedef enum {
    SB_REAL = 1 << 0,    // F32
    SB_IMAGE = 1 << 1,   // U8 [height, width, channels]
    SB_SYMBOLS = 1 << 2, // I32 [length], each below the vocabulary
    SB_CHOICE = 1 << 3,  // I32 [fields] or [SB_ANY, fields], each below its field's count
    SB_MASK = 1 << 4,    // U8, 0 or 1
    SB_SOURCE = 1 << 5,  // no tensor: a data source, see source.h
} sb_kind;

#define SB_DATA (SB_REAL | SB_IMAGE | SB_SYMBOLS | SB_CHOICE | SB_MASK)

// In a type's shape: an axis whose length may differ from one batch of episodes to the next.
#define SB_ANY (-1)

// One column of a choice: an attribute of a meaning, or a part of an action.
typedef struct {
    const char *name;
    int count;
    const char *const *values; // `count` names, or NULL
} sb_field;

// The type of one row. The number of rows is free on every call.
typedef struct {
    sb_kind kind;
    sb_shape shape;
    int vocabulary;                 // symbols
    const sb_field *fields;         // a choice; they outlive the graph
    const struct sb_source *source; // a source
    int lineup;                     // a pool: how many of its rows each episode chooses among

    // Symbols: a row may end early. Its relaxed form then fades, each position summing to the chance that the
    // row reaches it.
    bool is_ragged;
    const char *const *words; // symbols: `vocabulary` names, or NULL
} sb_type;

// A handle to tensors on the tape, valid until it is reset. A receiver never writes to them.
typedef struct {
    sb_tensor *value; // [rows, ...shape]

    // Symbols only.
    sb_tensor *lengths;   // I32 [rows]: how many of a row's symbols count
    sb_tensor *log_probs; // [rows, length, vocabulary]: what they were drawn from; may be NULL
    sb_tensor *relaxed;   // [rows, length, vocabulary]: a differentiable one-hot form; may be NULL

    // A pool only: I32 [episodes, lineup], each episode's rows of the pool. The core carries it, and the
    // type's lineup, through any node that reads nothing but the pool.
    sb_tensor *index;

    int group; // set by the core: this many neighbouring rows are samples for one episode
} sb_message;

static inline sb_type sb_real_type(sb_shape shape) {
    return (sb_type){.kind = SB_REAL, .shape = shape};
}

static inline sb_type sb_symbols_type(int length, int vocabulary) {
    return (sb_type){.kind = SB_SYMBOLS, .shape = SB_SHAPE(length), .vocabulary = vocabulary};
}

static inline sb_type sb_choice_type(const sb_field *fields, int count) {
    return (sb_type){.kind = SB_CHOICE, .shape = SB_SHAPE(count), .fields = fields};
}

SB_API sb_dtype sb_kind_dtype(sb_kind kind);

// Any message as F32 [rows, sb_feature_count(type)]: reals flattened, pixels / 255, symbols and choices
// one-hot.
SB_API int sb_feature_count(const sb_type *type);
SB_API sb_tensor *sb_features(const sb_type *type, const sb_message *message);

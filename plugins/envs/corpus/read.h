// Reads a corpus from JSON Lines. A line is {"meaning": ..., "message": [...]}, or a bare array of symbols.
#pragma once

#include <sabir/message.h>

#include <glib.h>

typedef struct {
    int rows, longest;
    sb_field words; // numbered in order of first occurrence, as is each attribute's values
    sb_field *fields;
    int field_count;  // 0 for bare arrays
    GArray *meanings; // int [rows, field_count]
    GArray *symbols;  // int: all messages, end to end
    GArray *ends;     // size_t [rows]: where each message ends in `symbols`
} corpus_file;

// A message stops before its first `end_symbol`, which may be NULL. Names live in the arena. Any fault is a
// mistake that names the line.
corpus_file read_corpus(sb_arena *arena, const char *path, const char *end_symbol);
void free_corpus(corpus_file *file);

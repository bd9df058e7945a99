// A NumPy array, read in place.
#pragma once

#include <sabir/base.h>

enum { MOST_AXES = 4 };

typedef struct {
    const char *place; // for messages: a file, and the array's name in it
    const char *bytes;
    char kind;   // NumPy's: b, i, u, f, or for text S and U
    size_t size; // of an element
    bool is_swapped;
    int rank;
    int shape[MOST_AXES];
    size_t strides[MOST_AXES]; // in bytes
} array;

array read_npy(const char *place, const char *bytes, size_t size);

typedef struct {
    const char *name;
    array array;
} member;

// An array that is stored without compression stays where it is; the others are unpacked into `arena`.
int read_npz(sb_arena *arena, const char *path, const char *bytes, size_t size, member **members);

static inline bool is_text(const array *a) {
    return a->kind == 'S' || a->kind == 'U';
}

double number_at(const array *a, const char *element);

// A number or a string; free it with g_free.
char *word_at(const array *a, const char *element);

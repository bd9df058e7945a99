// A source's items, grouped by meaning.
#pragma once

#include <sabir/plugin.h>

typedef struct {
    const sb_source *source;
    const sb_groups *groups; // of all its items
    int count;
    const int *starts; // [count + 1]: where each meaning's items start
    const int *items;  // sorted by meaning
    int *deck;         // 0, 1, 2, ... between deals
} catalogue;

catalogue catalogue_of(sb_arena *arena, const sb_source *source, const int *items, int count);
catalogue catalogue_of_all(sb_arena *arena, const sb_source *source);
catalogue catalogue_of_rest(sb_arena *arena, const catalogue *own); // the meanings that `own` lacks

const int *meaning_at(const catalogue *c, int meaning);
int find_meaning(const catalogue *c, const int *attributes); // or -1

// Draws `count` different meanings, in time that does not grow with the catalogue.
void deal_meanings(catalogue *c, sb_random *random, int *meanings, int count);

int any_item(const catalogue *c, int meaning, sb_random *random);

// 0, 1, 2, ... on the tape.
int *counting(int count);

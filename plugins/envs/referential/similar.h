// Distractors that have attributes in common with their target.
#pragma once

#include "catalogue.h"

int shared_attributes(const catalogue *c, const int *a, const int *b);

// Draws `count` different meanings, none of them `target`, that each share `shared` or more of its
// attributes. Where there are too few, the likest of the others make up the number.
void deal_similar(catalogue *c, const int *target, int shared, sb_random *random, int *meanings, int count);

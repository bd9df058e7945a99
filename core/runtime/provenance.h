// What data some weights were trained on, so that they are not tested on what they have seen, or on values
// that mean something else to them.
#pragma once

#include "runtime/graph.h"

// "DATA:SPLIT:CODING", the ids of the graph's first source that has a split or a coding; or NULL.
const char *sb_provenance(const sb_graph *graph);

// What the training data was, to end "trained on ...", with the fix; NULL if nothing clashes or either is
// NULL.
const char *sb_provenance_clash(const char *trained, const char *now);

// Playing episodes on a graph.
#pragma once

#include "runtime/graph.h"

// Resets the tape, and plays `rows` whole episodes at once. Their messages stay in the graph's trace.
// `batch` keys the random streams.
SB_API void sb_play(sb_graph *graph, int rows, uint64_t batch);

// What an output held on a tick; NULL if nothing was sent.
SB_API const sb_message *sb_traced(const sb_output *output, int tick);

// The parts of sb_play, for rollouts.
void sb_clear_trace(sb_graph *graph, int ticks, int rows); // and resets the tape
void sb_begin_tick(sb_graph *graph, int tick);
void sb_run_node(sb_node *node); // an environment steps
void sb_log_wires(sb_graph *graph);

// A wire's mean over rows and over the ticks on which it was sent, as a scalar; NULL if it never was.
sb_tensor *sb_wire_mean(const sb_wire *wire);

static inline int sb_checked_id(int id, int count) {
    SB_REQUIRE(id >= 0 && id < count, "a message holds %d, where its type allows 0 to %d", id, count - 1);
    return id;
}

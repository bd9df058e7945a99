// The descriptor that a plugin exports, and the one header that most plugins need.
//
// A recipe makes nodes of plugins. Each stage and each evaluation builds its own graph, so a node has
// one `state` for each: zeroed, with its options filled in. Only parameters and variables (nn.h) are shared.
#pragma once

#include <sabir/environment.h>
#include <sabir/learner.h>
#include <sabir/metric.h>
#include <sabir/nn.h>
#include <sabir/node.h>
#include <sabir/options.h>
#include <sabir/population.h>
#include <sabir/rollout.h>
#include <sabir/source.h>
#include <sabir/tape.h>
#include <sabir/threads.h>

// Changes whenever a built plugin would misread the core.
#define SB_ABI 2

enum {
    SB_OPTIONAL = 1 << 0,    // an input that may be left unwired
    SB_MANY = 1 << 1,        // an input that takes a list of wires
    SB_POOL = 1 << 2,        // its rows are a pool of things, such as candidates, rather than episodes
    SB_OUTCOME = 1 << 3,     // an environment's output that its step makes; the others are observations
    SB_PER_EPISODE = 1 << 4, // an observation that is made once an episode, not on every tick
    SB_ANY_SIZE = 1 << 5,    // an input that takes types with SB_ANY axes
};

// A port's number is its place in its table. The first output is the one that a bare node name wires.
typedef struct {
    const char *name; // NULL ends a table
    unsigned kinds;   // sb_kind bits
    unsigned flags;
    const char *help;
} sb_port;

typedef struct {
    int abi;
    const char *doc; // one line
    size_t state_size;
    const sb_option *options;
    const sb_port *inputs, *outputs;

    // Before any setup: types the outputs that the options alone decide. Then a wire from the previous tick
    // can carry them to a node that takes its sizes from its wires.
    void (*declare)(sb_node *node, void *state);
    // Before any work, in the order of the wires: check options, type the outputs, make parameters.
    void (*setup)(sb_node *node, void *state);
    // Frees what setup took from anywhere but sb_node_arena.
    void (*destroy)(sb_node *node, void *state);

    // Agents, loss terms and metrics: on every tick, or once an episode if all inputs are per-episode.
    void (*forward)(sb_node *node, void *state);

    // An environment that steps its whole batch with tensor ops. `observe` sends the observations, and starts
    // new episodes on tick 0; `step` reads the inputs and sends the outcomes.
    void (*observe)(sb_node *node, void *state);
    void (*step)(sb_node *node, void *state);

    // A metric: gives results for all that `forward` has seen (metric.h). The state is not used again.
    void (*finish)(sb_node *node, void *state);

    // A population (population.h): before each update, returns the member that plays in it.
    int (*pick)(sb_node *node, void *state, sb_random random);

    const sb_learner *learner;         // learner.h
    const sb_environment *environment; // environment.h: a plain one, in place of `observe` and `step`
} sb_plugin;

// Ends a plugin's file:  SB_PLUGIN(.doc = "...", .state_size = sizeof(state), ...);
#define SB_PLUGIN(...) SB_API const sb_plugin sabir_plugin = {.abi = SB_ABI, __VA_ARGS__}

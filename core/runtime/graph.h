// A graph: the nodes of one stage or evaluation, wired, typed and put in order.
#pragma once

#include "recipe/plan.h"
#include "runtime/loader.h"
#include "runtime/means.h"

typedef struct sb_graph sb_graph;
typedef struct sb_rollout sb_rollout;

typedef struct {
    sb_node *node;
    const sb_port *port;
    sb_type type; // of kind 0 until setup gives it
    bool is_read, is_pool, is_per_episode;
    int slot; // its place among one tick's messages
} sb_output;

typedef struct {
    sb_output *from;
    bool is_previous; // carries the message of the tick before
    const sb_value *written;
} sb_wire;

typedef struct {
    sb_wire *wires;
    int count;
    sb_type expected; // of kind 0 if there is no expectation
} sb_input_port;

// A wire whose mean is logged and, in a learner, weighed into the loss.
typedef struct {
    const char *name;
    sb_wire wire;
    float weight, sign;
} sb_term;

// What the core keeps for a node that is a learner.
typedef struct {
    sb_optimiser_settings settings;
    sb_optimiser *optimiser;
    sb_term *terms;
    int term_count, samples;
    bool has_learnt; // so its gradients are known to reach its nodes

    sb_draw *draws; // of the episodes being played
    int draw_count, draw_capacity;
} sb_trainer;

// What the core keeps for a node that is a population.
typedef struct {
    int count, tested, playing;
} sb_members;

struct sb_node {
    const char *name;
    sb_graph *graph;
    sb_value *written;
    sb_loaded loaded;
    const sb_plugin *plugin;
    void *state, *fresh_state; // the second has the options alone
    sb_arena *arena;           // made on demand
    sb_node_settings settings;
    sb_scope scope;

    sb_input_port *inputs;
    sb_output *outputs;
    int input_count, output_count;

    enum { SB_UNSEEN, SB_VISITING, SB_PLACED } visit[2]; // an environment observes, and later steps
    bool is_set_up, is_per_episode;
    bool is_rerun,
        needs_step;        // in a rollout: whether it runs on stored rows, and whether it waits for outcomes
    const sb_output *pool; // if the node reads nothing else: its outputs are then a pool too
    sb_node *learner;      // the one that trains this node
    sb_trainer *trainer;   // of a learner

    sb_node *population; // the one that this node belongs to
    void **copies;       // its state, for each member; `state` is that of the one that is playing
    sb_members members;  // of a population

    sb_random stream; // keyed by the node's name
    int calls, group; // on this tick
};

// What all the graphs of a run share.
typedef struct {
    sb_arena *arena;
    sb_store *store;
    sb_texts search_path;
    sb_value *inputs;     // a list of the files that the run depends on
    struct sb_kept *kept; // what sb_once made and sb_map_file mapped
} sb_workspace;

void sb_unmap_files(sb_workspace *workspace);

// Which rows a tick has, once some episodes have ended.
typedef struct {
    sb_tensor *episodes; // I32 [rows]; NULL while all play
    sb_tensor *kept;     // I32 [rows], of the tick before; NULL if none ended there
} sb_tick_rows;

// A plain environment's batch.
typedef struct {
    uint8_t *slots;
    const int *playing; // each row's slot; NULL if row i has slot i
    sb_ending *endings; // of each row, after a step
    int reward;         // the output
} sb_instances;

// Sees each message as it is sent, and may replace it.
typedef struct {
    void (*call)(void *context, const sb_output *output, sb_message *message);
    void *context;
} sb_tap;

struct sb_graph {
    sb_workspace *workspace;
    sb_arena *arena;
    const sb_graph_plan *plan;
    sb_schedule *schedules;

    sb_node *nodes; // all of the recipe's, then the learners
    int node_count;
    sb_node **order; // those that something needs, each after its inputs; the environment at its step
    int order_count;
    sb_node *environment, **learners, **metrics;
    int learner_count, metric_count;
    sb_term *logged;
    int logged_count;
    int rows, ticks, slots;
    int most_episodes; // of an evaluation, or 0 for no limit

    // While episodes are played.
    sb_message *trace;       // [ticks, slots], on the tape
    sb_tick_rows *tick_rows; // [ticks], on the tape
    int tick, ticks_played;
    int wanted_rows; // an evaluation's last batch may be smaller than `rows`
    uint64_t batch;  // keys the random streams

    int episodes;        // at the first tick
    int64_t rows_played; // over all ticks
    sb_instances instances;

    sb_rollout *rollout; // if the learner drives
    int pass;            // of its iteration; keys the random streams in the place of the tick
    bool is_collecting;

    sb_tap tap; // while a plugin is verified
    sb_means *means;
    struct sb_results *results; // of an evaluation
};

// Builds and checks a graph; any fault in the recipe is refused here. `steps` is the length of the stage, and
// `stream` the root of the nodes' random streams.
SB_API sb_graph *sb_graph_new(sb_workspace *workspace, const sb_graph_plan *plan, int steps,
                              sb_random stream);
SB_API void sb_graph_free(sb_graph *graph);

SB_API sb_node *sb_find_node(const sb_graph *graph, const char *name); // or NULL
sb_node *sb_named_node(const sb_graph *graph, const sb_value *name);   // or refuses

// The options of every learner, with this one's presets.
SB_API const sb_option *sb_learner_options(sb_arena *arena, const sb_plugin *plugin);

// The steps of building, in order.
void sb_wire_graph(sb_graph *graph);
void sb_set_up_nodes(sb_graph *graph);
void sb_set_up_learners(sb_graph *graph);

// Makes a node as it was after setup, and frees all that it has gathered since.
void sb_renew_node(sb_node *node);

// For people: "reals [216]", and "speaker.message".
SB_API const char *sb_type_text(sb_arena *arena, const sb_type *type);
SB_API const char *sb_kinds_text(sb_arena *arena, unsigned kinds);
SB_API const char *sb_output_name(const sb_output *output);

static inline bool sb_is_environment(const sb_plugin *plugin) {
    return plugin->observe || plugin->environment;
}

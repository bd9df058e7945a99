// What a plugin asks of the core about its own node. Ports are numbered as in the plugin's tables.
#pragma once

#include <sabir/message.h>
#include <sabir/nn.h>

typedef struct sb_node sb_node;

// ---- At any time

SB_API const char *sb_node_name(const sb_node *node);
SB_API sb_arena *sb_node_arena(sb_node *node); // lives as long as the node's state

// How many wires an input has: 0 or 1, or any number with SB_MANY.
SB_API int sb_wires(const sb_node *node, int input);

// Whether anything reads an output. One that nothing reads need not be sent.
SB_API bool sb_is_read(const sb_node *node, int output);

// In setup, an environment's actions have no type yet, nor have wires from the previous tick unless their
// senders declare them (plugin.h): use sb_expect.
SB_API const sb_type *sb_input_type(const sb_node *node, int input);
SB_API const sb_type *sb_nth_input_type(const sb_node *node, int input, int wire);

// The output at a wire's other end, as NODE.PORT.
SB_API const char *sb_wire_name(const sb_node *node, int input, int wire);

// How many features sb_joined gives for an input.
SB_API int sb_joined_width(const sb_node *node, int input);

// Refuses the recipe (exit status 2), pointing at the line of an option or an input, or with NULL of the
// node.
SB_API _Noreturn void sb_reject(const sb_node *node, const char *key, const char *format, ...) SB_PRINTF(3);

// ---- In setup

SB_API sb_scope *sb_node_scope(sb_node *node);

// Every output that is read needs a type.
SB_API void sb_set_type(sb_node *node, int output, sb_type type);

// Requires an input to have this type. The core checks it when all nodes are set up.
SB_API void sb_expect(sb_node *node, int input, sb_type type);

// The type that an environment expects of this output, or NULL: how a policy learns the action space.
SB_API const sb_type *sb_expected_type(const sb_node *node, int output);

// An environment's batch: up to `rows` episodes at once, each of `ticks` ticks.
SB_API void sb_set_episodes(sb_node *node, int rows, int ticks);

// An evaluation plays no more episodes than this: for an environment that takes each of its items in turn.
SB_API void sb_limit_episodes(sb_node *node, int episodes);

// Notes that the run depends on this file, so that its hash is recorded.
SB_API void sb_depends_on(sb_node *node, const char *path);

// The same for a folder, or anything else that the plugin has hashed itself.
SB_API void sb_depends_on_hash(sb_node *node, const char *path, uint64_t hash);

// A file's bytes, mapped until the run ends. The run depends on it; a file that cannot be read is a mistake.
SB_API const char *sb_map_file(sb_node *node, const char *path, size_t *size);

// Makes something once a run, although every stage and evaluation sets its nodes up anew: all nodes of a
// plugin get the same result for the same key. `arena` lasts until the run ends.
typedef const void *sb_maker(sb_node *node, sb_arena *arena, const void *context);
SB_API const void *sb_once(sb_node *node, const char *key, sb_maker *make, const void *context);

// ---- While running

// NULL if the input is unwired. If one input has several samples for each episode, the core repeats the
// rows of the others to match. On an episode's first tick, a wire from the previous tick holds zeros,
// or is NULL if its type has an SB_ANY axis.
SB_API const sb_message *sb_input(sb_node *node, int input);
SB_API const sb_message *sb_nth_input(sb_node *node, int input, int wire);

// All of an input's wires as features (sb_features), side by side: F32 [rows, sb_joined_width].
SB_API sb_tensor *sb_joined(sb_node *node, int input);

// The same for sb_dense_stack or sb_apply alone: where all wires hold choices, the places of the ones.
SB_API sb_tensor *sb_joined_for_layers(sb_node *node, int input);

// What an input held on an earlier tick of these episodes; NULL if nothing was sent.
SB_API const sb_message *sb_input_at(sb_node *node, int input, int tick);

// What this node sent on the previous tick: recurrent memory. NULL on the first.
SB_API const sb_message *sb_previous_output(sb_node *node, int output);

// The tensors are checked against the output's type. A loss term need not send on every tick.
SB_API void sb_send(sb_node *node, int output, sb_tensor *value);
SB_API void sb_send_message(sb_node *node, int output, sb_message message);

// How many episodes are being played: an environment's `rows`, or fewer at the end of an evaluation. Those of
// a plain environment drop out as they end; a learner's `loss` counts them all.
SB_API int sb_episodes(const sb_node *node);

// I32 [rows]: which of the batch's episodes each row of a tick belongs to.
SB_API sb_tensor *sb_tick_episodes(const sb_node *node, int tick);

// How many episodes the earlier batches of this stage or evaluation have had.
SB_API int64_t sb_earlier_episodes(const sb_node *node);

SB_API int sb_tick(const sb_node *node); // from 0
SB_API bool sb_is_last_tick(const sb_node *node);

// Whether a learner trains this node now. If not, use no dropout and fixed batch statistics.
SB_API bool sb_is_training(const sb_node *node);

// A new stream on every call, keyed by the seed, the node's name, the stage, the evaluation, the step,
// the tick and the number of the call.
SB_API sb_random sb_node_random(sb_node *node);

// Adds to the mean that is logged as `name` for this stretch of training, or this evaluation.
SB_API void sb_log_mean(sb_node *node, const char *name, double sum, double count);

// ---- Choosing. The learner that trains the node decides what these do; a node that nobody trains takes
// the likeliest value or draws one, as its `act` key says.

typedef struct {
    sb_tensor *ids;       // I32 [rows]
    sb_tensor *log_probs; // [rows, n]
    sb_tensor *relaxed;   // [rows, n]: a differentiable one-hot form, or NULL
} sb_choice;

// `logits` is [rows, n]. Rows where `live` (U8 [rows], or NULL for all) is 0 earn no credit or blame.
SB_API sb_choice sb_sample(sb_node *node, sb_tensor *logits, sb_tensor *live);

// `mean` is [rows, n]; `log_deviation` has that shape or is [n].
SB_API sb_tensor *sb_sample_gaussian(sb_node *node, sb_tensor *mean, sb_tensor *log_deviation);

// Repeats each row once for each sample that the learner wants. Call it before the first sb_sample, after
// all work that the samples can share.
SB_API sb_tensor *sb_repeat_for_samples(sb_node *node, sb_tensor *x);

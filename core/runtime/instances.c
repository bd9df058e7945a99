#include "runtime/instances.h"

#include <string.h>

typedef struct {
    int ticks;
    float reward;
    bool is_under_way;
    _Alignas(max_align_t) uint8_t instance[];
} episode;

size_t sb_slot_size(const sb_node *environment) {
    const size_t unit = _Alignof(episode);
    return sizeof(episode) + (environment->plugin->environment->instance_size + unit - 1) / unit * unit;
}

static episode *episode_in(const sb_node *environment, int slot) {
    return (episode *)(environment->graph->instances.slots + slot * sb_slot_size(environment));
}

static episode *episode_of(const sb_node *environment, int row) {
    const int *playing = environment->graph->instances.playing;
    return episode_in(environment, playing ? playing[row] : row);
}

int sb_most_ticks_left(const sb_node *environment, int slot) {
    const episode *e = episode_in(environment, slot);
    return e->is_under_way ? environment->graph->ticks - e->ticks : 0;
}

void sb_type_reward(sb_node *environment) {
    const sb_port *ports = environment->plugin->outputs;
    int reward = 0;
    while (reward < environment->output_count && strcmp(ports[reward].name, "reward") != 0)
        reward++;
    SB_REQUIRE(reward < environment->output_count && (ports[reward].flags & SB_OUTCOME),
               "%s is a plain environment, so it needs an output named 'reward' with SB_OUTCOME",
               environment->loaded.name);
    sb_set_type(environment, reward, sb_real_type(SB_SCALAR));
    environment->graph->instances.reward = reward;
}

typedef struct {
    const sb_node *environment;
    int output;
    uint8_t *rows;
    size_t row_bytes;
} observation;

static void observe_rows(void *context, int begin, int end, int part) {
    (void)part;
    const observation *o = context;
    for (int row = begin; row < end; row++)
        o->environment->plugin->environment->observe(o->environment->state,
                                                     episode_of(o->environment, row)->instance, o->output,
                                                     o->rows + row * o->row_bytes);
}

// `when` is SB_PER_EPISODE, SB_OUTCOME or neither.
static void send_outputs(sb_node *environment, unsigned when) {
    enum { COST_OF_A_BYTE = 16 };
    const sb_graph *graph = environment->graph;
    for (int i = 0; i < environment->output_count; i++) {
        const sb_output *output = &environment->outputs[i];
        if (!output->is_read || i == graph->instances.reward ||
            (output->port->flags & (SB_PER_EPISODE | SB_OUTCOME)) != when)
            continue;
        sb_tensor *value =
            sb_zeros(sb_kind_dtype(output->type.kind), sb_with_rows(graph->wanted_rows, output->type.shape));
        observation o = {environment, i, value->u8,
                         value->size / graph->wanted_rows * sb_dtype_size(value->dtype)};
        sb_parallel(graph->wanted_rows, COST_OF_A_BYTE * o.row_bytes, observe_rows, &o);
        sb_send(environment, i, value);
    }
}

void sb_start_episodes(sb_node *environment) {
    const sb_random stream = sb_node_random(environment);
    for (int row = 0; row < environment->graph->wanted_rows; row++) {
        episode *fresh = memset(episode_of(environment, row), 0, sb_slot_size(environment));
        sb_random random = sb_fork(stream, row);
        fresh->is_under_way = true;
        environment->plugin->environment->reset(environment->state, fresh->instance, &random);
    }
    send_outputs(environment, SB_PER_EPISODE);
}

void sb_observe_instances(sb_node *environment) {
    send_outputs(environment, 0);
}

static sb_ending advance(sb_node *environment, episode *e, sb_transition transition) {
    e->reward += transition.reward;
    if (++e->ticks < environment->graph->ticks && !transition.terminated)
        return SB_GOES_ON;
    e->is_under_way = false;
    sb_log_mean(environment, "episode_reward", e->reward, 1);
    sb_log_mean(environment, "episode_length", e->ticks, 1);
    return transition.terminated ? SB_TERMINATED : SB_TRUNCATED;
}

void sb_step_instances(sb_node *environment) {
    sb_graph *graph = environment->graph;
    const int rows = graph->wanted_rows, ports = environment->input_count;
    if (environment->group > 1)
        sb_reject(environment, NULL,
                  "it takes one action for each episode; set the learner's `samples` to 1");
    const uint8_t **inputs = sb_scratch(ports, sizeof *inputs);
    size_t *row_bytes = sb_scratch(ports, sizeof *row_bytes);
    for (int i = 0; i < ports; i++) {
        const sb_message *message =
            environment->plugin->inputs[i].kinds == SB_SOURCE ? NULL : sb_input(environment, i);
        inputs[i] = message ? message->value->u8 : NULL;
        row_bytes[i] = message ? message->value->size / rows * sb_dtype_size(message->value->dtype) : 0;
    }

    const sb_random stream = sb_node_random(environment);
    sb_tensor *rewards = sb_empty(SB_F32, SB_SHAPE(rows));
    graph->instances.endings = sb_scratch(rows, sizeof(sb_ending));
    for (int row = 0; row < rows; row++) {
        episode *e = episode_of(environment, row);
        sb_random random = sb_fork(stream, row);
        const sb_transition transition = environment->plugin->environment->step(
            environment->state, e->instance, (const void *const *)inputs, &random);
        rewards->f32[row] = transition.reward;
        graph->instances.endings[row] = advance(environment, e, transition);
        for (int i = 0; i < ports; i++)
            if (inputs[i])
                inputs[i] += row_bytes[i];
    }
    sb_send(environment, graph->instances.reward, rewards);
    send_outputs(environment, SB_OUTCOME);
}

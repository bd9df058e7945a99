#include "runtime/learn.h"
#include "runtime/play.h"
#include "runtime/rollout.h"

#include <math.h>

static void assign_nodes(sb_node *learner) {
    sb_graph *graph = learner->graph;
    const sb_value *names = sb_as_list(graph->arena, sb_get(learner->written, "trains"));
    if (!*sb_items(names))
        sb_refuse(learner->written->place, "the learner '%s' needs `trains`, a list of nodes", learner->name);
    SB_EACH (name, names) {
        sb_node *node = sb_named_node(graph, name);
        if (node->learner)
            sb_refuse(name->place, "%s is already trained by '%s'; a node has one learner", node->name,
                      node->learner->name);
        if (!node->is_set_up)
            sb_refuse(
                name->place,
                "%s is trained, but nothing in this stage reads it; wire it in, or take it out of `trains`",
                node->name);
        node->learner = learner;
    }
}

// Nodes that share weights list the same entries, which must be updated once and by one learner.
static bool is_listed_earlier(const sb_node *node, const sb_entry *entry) {
    for (const sb_node *other = node->graph->nodes; other < node; other++) {
        for (int i = 0; other->learner && i < other->scope.count; i++) {
            if (other->scope.entries[i] != entry)
                continue;
            if (other->learner != node->learner)
                sb_refuse(node->written->place, "%s and %s share weights, so one learner must train both",
                          other->name, node->name);
            return true;
        }
    }
    return false;
}

static void make_optimiser(sb_node *learner) {
    sb_graph *graph = learner->graph;
    int most = 0, count = 0;
    for (int n = 0; n < graph->node_count; n++)
        most += graph->nodes[n].scope.count;
    sb_entry **parameters = sb_arena_alloc(graph->arena, most, sizeof(sb_entry *));
    for (const sb_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        for (int i = 0; node->learner == learner && i < node->scope.count; i++)
            if (node->scope.entries[i]->is_parameter && !is_listed_earlier(node, node->scope.entries[i]))
                parameters[count++] = node->scope.entries[i];
    learner->trainer->optimiser =
        sb_optimiser_new(graph->arena, &learner->scope, &learner->trainer->settings, parameters, count);
}

void sb_set_up_learners(sb_graph *graph) {
    for (int i = 0; i < graph->learner_count; i++)
        assign_nodes(graph->learners[i]);
    for (int i = 0; i < graph->learner_count; i++)
        make_optimiser(graph->learners[i]);
    if (graph->rollout)
        sb_plan_rollout(graph);
}

static sb_tensor *total_loss(sb_node *learner, sb_tensor *loss) {
    const sb_trainer *trainer = learner->trainer;
    for (const sb_term *term = trainer->terms; term < trainer->terms + trainer->term_count; term++) {
        sb_tensor *mean = sb_wire_mean(&term->wire);
        if (!mean)
            continue;
        sb_log_mean(learner, term->name, mean->f32[0], 1);
        loss = sb_add_term(loss, term->sign * term->weight, mean);
    }
    if (!loss)
        sb_reject(learner, NULL, "it has no loss; wire one in, or add a term under `minimise`");
    return loss;
}

static bool is_sound(const sb_message *message) {
    return !message ||
           (sb_is_finite(message->value) && (!message->log_probs || sb_is_finite(message->log_probs)) &&
            (!message->relaxed || sb_is_finite(message->relaxed)));
}

static bool has_sound_gradients(const sb_node *node) {
    for (int i = 0; i < node->scope.count; i++) {
        const sb_tensor *x = node->scope.entries[i]->tensor;
        const float *gradient = sb_leaf_grad(x);
        if (gradient && !isfinite(sb_sum(sb_square(sb_wrap(SB_F32, x->shape, gradient)))->f32[0]))
            return false;
    }
    return true;
}

// Blames the first node to send a bad value, or else the last to get a bad gradient: the others only passed
// it on.
static _Noreturn void fail_not_finite(const sb_node *learner, const char *what) {
    static const char advice[] = "try a lower `rate`, or `max_norm`";
    const sb_graph *graph = learner->graph;
    for (int tick = 0; tick < graph->ticks_played; tick++)
        for (sb_node *const *node = graph->order; node < graph->order + graph->order_count; node++)
            for (const sb_output *output = (*node)->outputs;
                 output < (*node)->outputs + (*node)->output_count; output++)
                if (!is_sound(sb_traced(output, tick)))
                    sb_fail("the %s of '%s' is not finite at step %llu, starting from node '%s' (%s); %s",
                            what, learner->name, (unsigned long long)graph->batch + 1, (*node)->name,
                            sb_output_name(output), advice);
    const sb_node *blamed = learner;
    for (int i = 0; i < graph->order_count; i++)
        if (graph->order[i]->learner == learner && !has_sound_gradients(graph->order[i]))
            blamed = graph->order[i];
    sb_fail("the %s of '%s' is not finite at step %llu, starting from node '%s'; %s", what, learner->name,
            (unsigned long long)graph->batch + 1, blamed->name, advice);
}

static void check_gradients_arrive(const sb_node *learner) {
    SB_EACH (name, sb_as_list(learner->graph->arena, sb_get(learner->written, "trains"))) {
        const sb_node *node = sb_named_node(learner->graph, name);
        bool has_parameters = false, reached = false;
        for (int i = 0; i < node->scope.count; i++) {
            has_parameters |= node->scope.entries[i]->is_parameter;
            reached |= sb_leaf_grad(node->scope.entries[i]->tensor) != NULL;
        }
        if (has_parameters && !reached)
            sb_refuse(name->place,
                      "no gradient of '%s' reaches %s, so it would never learn; give the learner a loss that "
                      "depends on it, or take it out of `trains`",
                      learner->name, node->name);
    }
}

static double differentiate(sb_node *learner, sb_tensor *own_loss) {
    sb_trainer *trainer = learner->trainer;
    sb_tensor *loss = total_loss(learner, own_loss);
    if (!sb_is_finite(loss))
        fail_not_finite(learner, "loss");
    sb_backward(loss, sb_optimiser_leaves(trainer->optimiser));
    if (!isfinite(sb_optimiser_collect(trainer->optimiser)))
        fail_not_finite(learner, "gradient");
    if (!trainer->has_learnt)
        check_gradients_arrive(learner);
    trainer->has_learnt = true;
    return loss->f32[0];
}

void sb_learn(sb_node *learner, sb_tensor *loss) {
    sb_log_mean(learner, "loss", differentiate(learner, loss), 1);
    sb_optimiser_step(learner->trainer->optimiser);
}

double sb_find_gradients(sb_graph *graph) {
    double total = 0;
    for (int i = 0; i < graph->learner_count; i++) {
        sb_node *learner = graph->learners[i];
        sb_tensor *(*own)(sb_node *, void *) = learner->plugin->learner->loss;
        total += differentiate(learner, own ? own(learner, learner->state) : NULL);
    }
    return total;
}

void sb_apply_gradients(sb_graph *graph) {
    for (int i = 0; i < graph->learner_count; i++)
        sb_optimiser_step(graph->learners[i]->trainer->optimiser);
}

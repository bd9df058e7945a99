// One node's gradients against central differences.
//
// The episodes are played again and again with every other node's messages pinned to those of the first play,
// so the node is tried alone, over all ticks, and never sees another's choice flip. The objective is a random
// weighting of all the reals that it sends.
#include "runtime/play.h"
#include "verify/checks.h"

#include <float.h>
#include <glib.h>
#include <math.h>
#include <string.h>

typedef struct {
    const sb_output *output;
    sb_message message;                // a lasting copy
    sb_tensor *weights[SB_PART_COUNT]; // of the node's own message, in the objective; or NULL
} pin;

// A parameter, or all that one wire carries over the ticks.
typedef struct {
    const char *name;
    sb_tensor **tensors;
    int count;
    size_t size;
    float *origin, *gradient; // [size]
} variable;

typedef struct {
    sb_node *node;
    sb_arena *arena;
    sb_random random;
    GArray *pins;
    GPtrArray *lasting; // pairs: a variable of the node, and its value before the first play

    // Of the latest play.
    guint sent;
    bool has_flipped; // a choice differs from the first play's, so the objective has jumped
    sb_tensor *objective;
    double sum, squares; // of the objective's terms
} probe;

static sb_tensor *lasting_copy(sb_arena *arena, const sb_tensor *x) {
    sb_tensor *copy = sb_lasting(arena, x->dtype, x->shape);
    memcpy(copy->data, x->data, sb_bytes_of(x));
    return copy;
}

static bool has_tracked_parameters(const sb_node *node) {
    for (int i = 0; i < node->scope.count; i++)
        if (node->scope.entries[i]->tensor->tracked)
            return true;
    return false;
}

static bool reads(const sb_node *node, const sb_output *output) {
    for (const sb_input_port *input = node->inputs; input < node->inputs + node->input_count; input++)
        for (int w = 0; w < input->count; w++)
            if (input->wires[w].from == output)
                return true;
    return false;
}

// Huge values, such as masked logits, would drown the rest in their rounding.
static sb_tensor *random_weights(probe *p, const sb_tensor *x) {
    sb_tensor *weights = sb_lasting(p->arena, SB_F32, x->shape);
    for (size_t i = 0; i < x->size; i++)
        weights->f32[i] = fabsf(x->f32[i]) < 1e4F ? sb_normal(&p->random) : 0;
    return weights;
}

// A reward need pass no gradient, but all that a trained agent sends must.
static void add_pin(probe *p, const sb_output *output, const sb_message *message) {
    pin fresh = {.output = output, .message = *message};
    const bool is_own = output->node == p->node;
    const bool must_pass = !sb_is_environment(p->node->plugin) && has_tracked_parameters(p->node);
    sb_tensor **parts[] = SB_PARTS(&fresh.message);
    for (int i = 0; i < SB_PART_COUNT; i++) {
        const sb_tensor *x = *parts[i];
        if (!x)
            continue;
        *parts[i] = lasting_copy(p->arena, x);
        (*parts[i])->tracked = x->dtype == SB_F32 && !is_own && reads(p->node, output);
        if (x->dtype == SB_F32 && is_own && (x->tracked || must_pass))
            fresh.weights[i] = random_weights(p, x);
    }
    g_array_append_val(p->pins, fresh);
}

static void weigh(probe *p, pin *first, sb_message *message) {
    sb_tensor **now[] = SB_PARTS(message), **then[] = SB_PARTS(&first->message);
    for (int i = 0; i < SB_PART_COUNT; i++) {
        sb_tensor *x = *now[i], *before = *then[i], *weights = first->weights[i];
        if (!x || !before)
            continue;
        p->has_flipped |= !sb_same_shape(x->shape, before->shape) ||
                          (x->dtype != SB_F32 && memcmp(x->data, before->data, sb_bytes_of(x)) != 0);
        if (!weights || p->has_flipped)
            continue;
        p->objective = sb_add_term(p->objective, 1, sb_sum(sb_mul(x, weights)));
        for (size_t at = 0; at < x->size; at++) {
            const double term = (double)x->f32[at] * weights->f32[at];
            p->sum += term;
            p->squares += term * term;
        }
    }
}

static void intercept(void *context, const sb_output *output, sb_message *message) {
    probe *p = context;
    if (p->sent == p->pins->len)
        add_pin(p, output, message);
    pin *first = &g_array_index(p->pins, pin, p->sent++);
    if (first->output != output)
        p->has_flipped = true;
    else if (output->node == p->node)
        weigh(p, first, message);
    else
        *message = first->message;
}

static void play(probe *p) {
    sb_graph *graph = p->node->graph;
    for (guint i = 0; i < p->lasting->len; i += 2) {
        sb_tensor *x = p->lasting->pdata[i], *before = p->lasting->pdata[i + 1];
        memcpy(x->data, before->data, sb_bytes_of(x));
    }
    p->sent = 0;
    p->has_flipped = false;
    p->objective = NULL;
    p->sum = p->squares = 0;
    sb_play(graph, SB_MIN(graph->rows, SB_ODD_ROWS), 0);
}

static void move(const variable *v, const float *direction, double step) {
    size_t at = 0;
    for (int t = 0; t < v->count; t++)
        for (size_t i = 0; i < v->tensors[t]->size; i++, at++)
            v->tensors[t]->f32[i] = (float)(v->origin[at] + step * direction[at]);
}

// NaN if a choice flips.
static double slope(probe *p, const variable *v, const float *direction, double step) {
    double difference = 0;
    for (int sign = -1; sign <= 1; sign += 2) {
        move(v, direction, sign * step);
        play(p);
        difference += p->has_flipped ? NAN : sign * p->sum;
    }
    move(v, direction, 0);
    return difference / (2 * step);
}

static double dot(const float *a, const float *b, size_t size) {
    double total = 0;
    for (size_t i = 0; i < size; i++)
        total += (double)a[i] * b[i];
    return total;
}

// Large steps cross kinks and small ones drown in rounding, so any step may confirm the gradient, and only
// two that agree with each other can refute it.
static bool is_confirmed(probe *p, const variable *v, const float *direction, double rounding) {
    static const double steps[] = {1e-1, 3e-2, 1e-2, 3e-3, 1e-3, 3e-4};
    const double length = sqrt(dot(direction, direction, v->size));
    if (length == 0)
        return true;
    const double claimed = dot(v->gradient, direction, v->size) / length;
    const double scale = fmax(fabs(claimed), sqrt(dot(v->gradient, v->gradient, v->size) / (double)v->size));
    double before = NAN, steady = NAN;
    for (int i = 0; i < SB_COUNT(steps); i++) {
        const double found = slope(p, v, direction, steps[i] / length) / length,
                     error = fabs(found - claimed);
        if (error <= 0.02 * scale + rounding / steps[0])
            return true;
        if (fabs(found - before) <= 0.05 * error && error > 0.1 * scale + rounding / steps[i])
            steady = found;
        before = found;
    }
    SB_REQUIRE(
        isnan(steady),
        "%s (%s): along one direction of %s, the gradient gives a slope of %.4g and finite differences "
        "give %.4g; look for a wrong backward function, arithmetic on raw floats, or an sb_detach",
        p->node->name, p->node->loaded.name, v->name, claimed, steady);
    return false;
}

// Along the gradient, a wrong scale stands out; along a random direction, a missing part.
static void verify_variable(probe *p, variable v, sb_gradient_tally *tally) {
    play(p);
    if (!v.count || !p->objective)
        return;
    sb_backward(p->objective, (sb_tensors){v.tensors, v.count});
    for (int t = 0; t < v.count; t++)
        v.size += v.tensors[t]->size;
    g_autofree float *memory = g_new0(float, 3 * v.size);
    float *anywhere = memory + 2 * v.size;
    v.origin = memory;
    v.gradient = memory + v.size;
    for (size_t t = 0, at = 0; t < (size_t)v.count; at += v.tensors[t++]->size) {
        const float *gradient = sb_leaf_grad(v.tensors[t]);
        memcpy(v.origin + at, v.tensors[t]->f32, sb_bytes_of(v.tensors[t]));
        if (gradient)
            memcpy(v.gradient + at, gradient, sb_bytes_of(v.tensors[t]));
    }
    SB_REQUIRE(isfinite(dot(v.gradient, v.gradient, v.size)), "%s (%s): the gradient of %s is not finite",
               p->node->name, p->node->loaded.name, v.name);
    sb_fill_normal(&p->random, anywhere, v.size, 1);
    const double rounding = 4 * FLT_EPSILON * sqrt(p->squares);
    const bool is_right_along = is_confirmed(p, &v, v.gradient, rounding);
    ++*(is_confirmed(p, &v, anywhere, rounding) && is_right_along ? &tally->agreed : &tally->undecided);
}

static variable carried_by(probe *p, const sb_output *output) {
    variable v = {.name = sb_output_name(output),
                  .tensors =
                      sb_arena_alloc(p->arena, (size_t)p->pins->len * SB_PART_COUNT, sizeof(sb_tensor *))};
    for (guint n = 0; n < p->pins->len; n++) {
        pin *each = &g_array_index(p->pins, pin, n);
        sb_tensor **parts[] = SB_PARTS(&each->message);
        for (int i = 0; each->output == output && i < SB_PART_COUNT; i++)
            if (*parts[i] && (*parts[i])->tracked)
                v.tensors[v.count++] = *parts[i];
    }
    return v;
}

// A bias of 0 on an input of 0 sits exactly on a ReLU's kink, so the parameters are nudged off their start.
static void prepare_scope(probe *p) {
    for (int i = 0; i < p->node->scope.count; i++) {
        const sb_entry *entry = p->node->scope.entries[i];
        for (size_t at = 0; entry->is_parameter && at < entry->tensor->size; at++)
            entry->tensor->f32[at] += 0.01F * sb_normal(&p->random);
        if (!entry->is_parameter) {
            g_ptr_array_add(p->lasting, entry->tensor);
            g_ptr_array_add(p->lasting, lasting_copy(p->arena, entry->tensor));
        }
    }
}

static void verify_variables(probe *p, sb_gradient_tally *tally) {
    const sb_graph *graph = p->node->graph;
    play(p);
    for (int i = 0; i < p->node->scope.count; i++) {
        sb_entry *entry = p->node->scope.entries[i];
        verify_variable(p, (variable){.name = entry->name, &entry->tensor, entry->tensor->tracked}, tally);
    }
    for (const sb_node *other = graph->nodes; other < graph->nodes + graph->node_count; other++)
        for (int i = 0; i < other->output_count; i++)
            if (reads(p->node, &other->outputs[i]))
                verify_variable(p, carried_by(p, &other->outputs[i]), tally);
}

static void sample_smoothly(sb_node *learner, void *state, sb_draw *draw, sb_random *random) {
    (void)learner, (void)state;
    if (draw->log_probs)
        draw->relaxed = sb_gumbel_softmax(draw->log_probs, 1, false, random, &draw->value);
    else
        sb_draw_reparameterised(draw, random);
}

void sb_verify_gradients(sb_node *node, sb_gradient_tally *tally) {
    // Other estimators are biased on purpose, so for now the node's draws are the relaxed ones.
    sb_node *learner = node->learner;
    const sb_plugin *real = learner ? learner->plugin : NULL;
    const sb_plugin smooth = {.learner = &(sb_learner){.sample = sample_smoothly}};
    if (learner)
        learner->plugin = &smooth;

    probe p = {
        .node = node, sb_arena_new(), sb_seed(0), g_array_new(FALSE, FALSE, sizeof(pin)), g_ptr_array_new()};
    node->graph->tap = (sb_tap){intercept, &p};
    prepare_scope(&p);
    verify_variables(&p, tally);

    node->graph->tap = (sb_tap){0};
    if (learner)
        learner->plugin = real;
    g_ptr_array_unref(p.lasting);
    g_array_unref(p.pins);
    sb_arena_free(p.arena);
}

// The errors that training minimises: in meeting goals, and in guessing them.
#include "world.h"

#include <string.h>

attempt attempt_at(const layout *l, motion now, int world, int holder) {
    const goal *g = &agents_of(l, world)[holder].goal;
    const size_t doer = (size_t)world * l->agent_count + g->addressee;
    return (attempt){
        g, doer, points(now.position)[doer] + (g->action == LOOK_AT ? points(now.gaze)[doer] : (point){0}),
        g->action == DO_NOTHING ? l->agents[doer].start : landmarks_of(l, world)[g->landmark].at};
}

typedef struct {
    const layout *layout;
    motion now;
} moment;

static void errors_backward(const sb_op *op) {
    const moment *m = op->saved;
    point *d_position = (point *)sb_grad(op->inputs.items[0]),
          *d_gaze = (point *)sb_grad(op->inputs.items[1]);
    const float *d_error = sb_grad(op->outputs.items[0]);
    for (int world = 0; world < m->layout->worlds; world++) {
        for (int holder = 0; holder < m->layout->holder_count; holder++) {
            const attempt a = attempt_at(m->layout, m->now, world, holder);
            const point d = 2 * *d_error++ * (a.reached - a.aim);
            if (d_position)
                d_position[a.doer] += d;
            if (d_gaze && a.goal->action == LOOK_AT)
                d_gaze[a.doer] += d;
        }
    }
}

sb_tensor *goal_errors(const layout *l, motion now) {
    sb_tensor *errors = sb_empty(SB_F32, SB_SHAPE(l->worlds, l->holder_count));
    float *error = errors->f32;
    for (int world = 0; world < l->worlds; world++) {
        for (int holder = 0; holder < l->holder_count; holder++) {
            const attempt a = attempt_at(l, now, world, holder);
            *error++ = squared(a.reached - a.aim);
        }
    }
    // A gaze that cannot matter is left out, to spare the backward pass all that made it.
    sb_tensor *gaze = is_listed(l->rules->actions, LOOK_AT) ? now.gaze : NULL;
    sb_record((sb_op){errors_backward, SB_TENSORS(now.position, gaze), SB_TENSORS(errors),
                      sb_scratch_copy(&(moment){l, now}, sizeof(moment))});
    return errors;
}

// ---- Guessing the goals of others

static const int part_widths[] = {
    [TOPIC_ACTION] = ACTIONS, [TOPIC_LOCATION] = 2, [TOPIC_COLOUR] = RGB, [TOPIC_ADDRESSEE] = RGB};

int topic_width(const rules *r) {
    int width = 0;
    for (int i = 0; i < r->topic.count; i++)
        width += part_widths[r->topic.items[i]];
    return width;
}

// `seen` is the goal as its holder sees it.
static void write_topic(const layout *l, int world, const goal *g, const float *seen, float *topic) {
    float colour[RGB] = {0};
    if (g->landmark != NONE)
        write_colour(colour, landmarks_of(l, world)[g->landmark].colour);
    const float *parts[] = {[TOPIC_ACTION] = seen + GOAL_ACTION,
                            [TOPIC_LOCATION] = seen + GOAL_LOCATION,
                            [TOPIC_COLOUR] = colour,
                            [TOPIC_ADDRESSEE] = seen + GOAL_ADDRESSEE};
    for (const int *part = l->rules->topic.items; part < l->rules->topic.items + l->rules->topic.count;
         part++) {
        memcpy(topic, parts[*part], part_widths[*part] * sizeof *topic);
        topic += part_widths[*part];
    }
}

static bool is_guessed(const layout *l, int world, int holder, int guesser) {
    const agent *agents = agents_of(l, world);
    const int addressee = agents[holder].goal.addressee;
    if (l->rules->guessed == GUESS_FOR_GUESSER)
        return addressee != NONE && agents[addressee].colour == agents[guesser].colour;
    return l->rules->guessed == GUESS_ALL || addressee != holder;
}

sb_tensor *prediction_errors(const layout *l, const sb_tensor *goals, sb_tensor *guess) {
    const int others = l->agent_count - 1, width = topic_width(l->rules);
    sb_tensor *truth = sb_zeros(SB_F32, SB_SHAPE(l->worlds, l->agent_count, others, width));
    float *topic = truth->f32;
    for (int world = 0; world < l->worlds; world++) {
        for (int pair = 0; pair < l->agent_count * others; pair++, topic += width) {
            const int holder = (pair / others + 1 + pair % others) % l->agent_count;
            const size_t row = (size_t)world * l->agent_count + holder;
            if (is_guessed(l, world, holder, pair / others))
                write_topic(l, world, &l->agents[row].goal, goals->f32 + row * GOAL_WIDTH, topic);
        }
    }
    sb_tensor *misses = sb_square(sb_sub(guess, truth));
    return sb_sum_axis(sb_reshape(misses, SB_SHAPE(l->worlds, l->agent_count, others * width)), -1);
}

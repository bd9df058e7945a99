// What each agent observes, in its private frame. A view is linear in the motion, so one walk over it
// serves both to make the view and to carry its gradient back.
#include "world.h"

#include <math.h>

// The columns of an entity. A landmark's shape follows if there are several, and then its nearness.
enum { AT = 0, VELOCITY = 2, GAZE = 4, COLOUR = 6, IS_AGENT = 9, IS_SELF = 10, SHAPE = 11 };

int entity_width(const rules *r) {
    return SHAPE + (r->shapes > 1 ? r->shapes : 0) + r->nearness;
}

static int seen_agents(const layout *l) {
    return l->rules->sees.count ? l->agent_count : 1;
}

static bool watches(const layout *l, int observer) {
    return l->rules->watchers == ALL_WATCH || observer < l->holder_count;
}

// One agent's part of a view, or of its gradient.
typedef struct {
    const layout *layout;
    int world, observer;
    float *entities, *goal;
    point *position, *velocity, *gaze; // of the whole batch; NULL where a gradient is not wanted
    bool is_backward;
} walk;

// Adds sign x values[body] to the pair of columns at `seen`.
static inline void link(const walk *w, float *seen, float sign, point *values, int body) {
    if (!values)
        return;
    const point heading = agents_of(w->layout, w->world)[w->observer].heading;
    point *value = &values[(size_t)w->world * w->layout->agent_count + body];
    if (w->is_backward)
        *value += sign * to_world(heading, *(point *)seen);
    else
        *(point *)seen += sign * to_frame(heading, *value);
}

static void link_offset(const walk *w, float *seen, int body) {
    link(w, seen, 1, w->position, body);
    link(w, seen, -1, w->position, w->observer);
}

static void link_other(const walk *w, float *row, int other) {
    const sb_ints sees = w->layout->rules->sees;
    if (is_listed(sees, SEES_POSITION))
        link_offset(w, row + AT, other);
    if (is_listed(sees, SEES_VELOCITY))
        link(w, row + VELOCITY, 1, w->velocity, other);
    if (is_listed(sees, SEES_GAZE)) {
        link_offset(w, row + GAZE, other);
        link(w, row + GAZE, 1, w->gaze, other);
    }
}

static void link_motion(const walk *w) {
    const layout *l = w->layout;
    const int width = entity_width(l->rules);
    float *row = w->entities;
    link(w, row + VELOCITY, 1, w->velocity, w->observer);
    link(w, row + GAZE, 1, w->gaze, w->observer);
    row += width;
    for (int k = 1; k < seen_agents(l); k++, row += width)
        if (watches(l, w->observer))
            link_other(w, row, (w->observer + k) % l->agent_count);
    for (int k = 0; k < l->landmark_count; k++, row += width)
        link(w, row + AT, -1, w->position, w->observer);
    if (agents_of(l, w->world)[w->observer].goal.landmark != NONE)
        link(w, w->goal + GOAL_LOCATION, -1, w->position, w->observer);
}

// The part of a view that does not depend on the motion.
static void write_constants(const walk *w) {
    const layout *l = w->layout;
    const agent *agents = agents_of(l, w->world), *self = &agents[w->observer];
    const landmark *marks = landmarks_of(l, w->world);
    const landmark *target = self->goal.landmark == NONE ? NULL : &marks[self->goal.landmark];
    const int width = entity_width(l->rules);
    float *row = w->entities;
    row[IS_SELF] = 1;
    for (int k = 0; k < seen_agents(l); k++, row += width) {
        write_colour(row + COLOUR, agents[(w->observer + k) % l->agent_count].colour);
        row[IS_AGENT] = 1;
    }
    for (const landmark *mark = marks; mark < marks + l->landmark_count; mark++, row += width) {
        *(point *)(row + AT) = to_frame(self->heading, mark->at);
        write_colour(row + COLOUR, mark->colour);
        if (l->rules->shapes > 1)
            row[SHAPE + mark->shape] = 1;
        if (l->rules->nearness && target)
            row[width - 1] = expf(-10 * sqrtf(squared(mark->at - target->at)));
    }
    if (target)
        *(point *)(w->goal + GOAL_LOCATION) = to_frame(self->heading, target->at);
    if (self->goal.action != NONE) {
        w->goal[GOAL_ACTION + self->goal.action] = 1;
        write_colour(w->goal + GOAL_ADDRESSEE, agents[self->goal.addressee].colour);
    }
}

static void walk_all(walk w) {
    const layout *l = w.layout;
    const size_t stride = (size_t)(seen_agents(l) + l->landmark_count) * entity_width(l->rules);
    for (w.world = 0; w.world < l->worlds; w.world++) {
        for (w.observer = 0; w.observer < l->agent_count; w.observer++) {
            if (!w.is_backward)
                write_constants(&w);
            link_motion(&w);
            w.entities += stride;
            w.goal += GOAL_WIDTH;
        }
    }
}

static void view_backward(const sb_op *op) {
    sb_tensor *const *in = op->inputs.items, *const *out = op->outputs.items;
    walk_all((walk){op->saved, 0, 0, sb_grad(out[0]), sb_grad(out[1]), (point *)sb_grad(in[0]),
                    (point *)sb_grad(in[1]), (point *)sb_grad(in[2]), true});
}

view look_around(const layout *l, motion now) {
    const int entities = seen_agents(l) + l->landmark_count;
    const view v = {sb_zeros(SB_F32, SB_SHAPE(l->worlds, l->agent_count, entities, entity_width(l->rules))),
                    sb_zeros(SB_F32, SB_SHAPE(l->worlds, l->agent_count, GOAL_WIDTH))};
    walk_all((walk){l, 0, 0, v.entities->f32, v.goals->f32, points(now.position), points(now.velocity),
                    points(now.gaze), false});
    sb_record((sb_op){view_backward, SB_TENSORS(now.position, now.velocity, now.gaze),
                      SB_TENSORS(v.entities, v.goals), (void *)l});
    return v;
}

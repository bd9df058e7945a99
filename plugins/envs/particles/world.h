// A batch of particle worlds. Every array runs over worlds first, then agents or landmarks.
#pragma once

#include <sabir/plugin.h>

typedef float point __attribute__((vector_size(8), aligned(4), may_alias));

enum { MOST_BODIES = 64, COLOURS = 7, SHAPES = 3, RGB = 3, NONE = -1 };
#define COLOUR_NAMES "red", "green", "blue", "olive", "teal", "purple", "grey"

enum { GO_TO, LOOK_AT, DO_NOTHING, ACTIONS };
#define ACTION_NAMES "go_to", "look_at", "do_nothing"

enum { SEES_POSITION, SEES_VELOCITY, SEES_GAZE };
enum { TOPIC_ACTION, TOPIC_LOCATION, TOPIC_COLOUR, TOPIC_ADDRESSEE };

// The columns of a goal as its holder sees it.
enum { GOAL_ACTION = 0, GOAL_LOCATION = ACTIONS, GOAL_ADDRESSEE = GOAL_LOCATION + 2, GOAL_WIDTH = 8 };

typedef struct {
    sb_ints agents, landmarks, actions, sees, topic;
    int batch, ticks, holders, agent_colours, landmark_colours, shapes, distractors;
    enum { NEXT, ANYONE } addressees;
    enum { ALL_WATCH, HOLDERS_WATCH } watchers;
    enum { GUESS_ALL, GUESS_FOR_OTHERS, GUESS_FOR_GUESSER } guessed;
    bool conflicts, nearness, show_held_out;
    sb_texts held_out;
    float dt, damping, radius, stiffness, softness;

    bool is_held_out[COLOURS][ACTIONS][COLOURS]; // by addressee's colour, action and landmark's colour
} rules;

typedef struct {
    int addressee, action, landmark; // all NONE for no goal; DO_NOTHING has no landmark
} goal;

typedef struct {
    point start, heading; // the second is the x axis of its private frame
    int colour;
    goal goal; // that it holds
} agent;

typedef struct {
    point at;
    int colour, shape;
} landmark;

// What is fixed for an episode.
typedef struct {
    const rules *rules;
    int worlds, agent_count, holder_count, landmark_count; // the first agents hold the goals
    agent *agents;
    landmark *landmarks;
} layout;

// Each [worlds, agents, 2], in the world's frame. An agent looks at its position plus its gaze.
typedef struct {
    sb_tensor *position, *velocity, *gaze;
} motion;

// layout.c
void read_held_out(sb_node *node, rules *r);
layout draw_layout(const rules *r, int worlds, sb_random random);
void write_colour(float *rgb, int colour);

// physics.c. `force` and `gaze` are in each agent's own frame.
motion at_rest(const layout *l);
motion advance(const layout *l, motion now, sb_tensor *force, sb_tensor *gaze);

// views.c
typedef struct {
    sb_tensor *entities; // [worlds, agents, entities, entity_width]; an agent itself comes first
    sb_tensor *goals;    // [worlds, agents, GOAL_WIDTH]
} view;

int entity_width(const rules *r);
view look_around(const layout *l, motion now);

// particles.c
typedef struct {
    rules rules; // first, since the options are its fields
    layout layout;
    motion now;
    view view;
} state;

// goals.c

// A goal as it stands: the addressee's position or the place that it looks at, and where that should be.
typedef struct {
    const goal *goal;
    size_t doer; // among all the agents of the batch
    point reached, aim;
} attempt;

attempt attempt_at(const layout *l, motion now, int world, int holder);
int topic_width(const rules *r);
sb_tensor *goal_errors(const layout *l, motion now);                                     // [worlds, holders]
sb_tensor *prediction_errors(const layout *l, const sb_tensor *goals, sb_tensor *guess); // [worlds, agents]

// scores.c
void log_scores(sb_node *node, const layout *l, motion now);

static inline point *points(const sb_tensor *x) {
    return x->data;
}

static inline float dot(point a, point b) {
    return a[0] * b[0] + a[1] * b[1];
}

static inline float squared(point a) {
    return dot(a, a);
}

static inline point to_world(point heading, point p) {
    return p[0] * heading + p[1] * (point){-heading[1], heading[0]};
}

static inline point to_frame(point heading, point p) {
    return to_world((point){heading[0], -heading[1]}, p);
}

static inline agent *agents_of(const layout *l, int world) {
    return l->agents + (size_t)world * l->agent_count;
}

static inline landmark *landmarks_of(const layout *l, int world) {
    return l->landmarks + (size_t)world * l->landmark_count;
}

static inline bool is_listed(sb_ints list, int value) {
    for (int i = 0; i < list.count; i++)
        if (list.items[i] == value)
            return true;
    return false;
}

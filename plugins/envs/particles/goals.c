// How well goals are met and guessed: the errors that training minimises, and the scores that are logged.
#include "world.h"

#include <math.h>
#include <string.h>

// A goal as it stands: the addressee's position or the place that it looks at, and where that should be.
typedef struct {
    const goal *goal;
    size_t doer; // among all the agents of the batch
    point reached, aim;
} attempt;

static attempt attempt_at(const layout *l, motion now, int world, int holder) {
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

// ---- Scores at the end of an episode

enum {
    REWARD,
    ERROR,
    DISTANCE,
    RIGHT,
    RIGHT_HELD_OUT,
    BY_ACTION,
    AT_DISTRACTOR = BY_ACTION + ACTIONS,
    AT_MIDDLE,
    HOLDER_GOES,
    HOLDER_LOOKS,
    SCORES
};

static const char *const score_names[SCORES] = {"reward",
                                                "final_error",
                                                "final_distance",
                                                "right_landmark",
                                                "right_landmark_held_out",
                                                "final_error/go_to",
                                                "final_error/look_at",
                                                "final_error/do_nothing",
                                                "at_distractor",
                                                "at_middle",
                                                "holder_goes",
                                                "holder_looks"};

typedef struct {
    double sum, count;
} tally;

static void add(tally *t, double value) {
    t->sum += value;
    t->count++;
}

static int nearest_landmark(const layout *l, int world, point place) {
    const landmark *marks = landmarks_of(l, world);
    int nearest = 0;
    for (int i = 1; i < l->landmark_count; i++)
        if (squared(marks[i].at - place) < squared(marks[nearest].at - place))
            nearest = i;
    return nearest;
}

// Whether the doer may take a landmark to be meant: a goal of the same action, for an agent of its colour,
// is at a landmark of that colour.
static bool may_be_meant(const layout *l, int world, const attempt *a, const landmark *mark) {
    const agent *agents = agents_of(l, world);
    for (const agent *holder = agents; holder < agents + l->holder_count; holder++)
        if (holder->goal.action == a->goal->action &&
            agents[holder->goal.addressee].colour == l->agents[a->doer].colour &&
            landmarks_of(l, world)[holder->goal.landmark].colour == mark->colour)
            return true;
    return false;
}

// If several landmarks may be meant: whether the doer is nearer to their middle than to any of them.
static void score_ambiguity(const layout *l, int world, const attempt *a, tally *at_middle) {
    point sum = {0};
    float count = 0, least = INFINITY;
    for (const landmark *mark = landmarks_of(l, world); mark < landmarks_of(l, world + 1); mark++) {
        if (!may_be_meant(l, world, a, mark))
            continue;
        sum += mark->at;
        count++;
        least = fminf(least, squared(mark->at - a->reached));
    }
    if (count > 1)
        add(at_middle, squared(sum / count - a->reached) < least);
}

static void score_landmark(const layout *l, int world, const attempt *a, tally *scores) {
    const rules *r = l->rules;
    const int nearest = nearest_landmark(l, world, a->reached);
    const int colour = landmarks_of(l, world)[a->goal->landmark].colour;
    const bool is_held_out = r->is_held_out[l->agents[a->doer].colour][a->goal->action][colour];
    add(&scores[is_held_out ? RIGHT_HELD_OUT : RIGHT], nearest == a->goal->landmark);
    if (r->distractors)
        add(&scores[AT_DISTRACTOR], nearest >= l->landmark_count - r->distractors);
    score_ambiguity(l, world, a, &scores[AT_MIDDLE]);
}

// Whether a holder that others can see itself ends at its goal's landmark, as a guide would, or looks at it.
static void score_cues(const layout *l, motion now, int world, int holder, tally *scores) {
    const size_t at = (size_t)world * l->agent_count + holder;
    const point position = points(now.position)[at];
    const int mark = l->agents[at].goal.landmark;
    add(&scores[HOLDER_GOES], nearest_landmark(l, world, position) == mark);
    add(&scores[HOLDER_LOOKS], nearest_landmark(l, world, position + points(now.gaze)[at]) == mark);
}

void log_scores(sb_node *node, const layout *l, motion now) {
    tally scores[SCORES] = {0};
    for (int world = 0; world < l->worlds; world++) {
        for (int holder = 0; holder < l->holder_count; holder++) {
            const attempt a = attempt_at(l, now, world, holder);
            const float error = squared(a.reached - a.aim);
            add(&scores[ERROR], error);
            add(&scores[DISTANCE], sqrtf(error));
            if (l->rules->actions.count > 1)
                add(&scores[BY_ACTION + a.goal->action], error);
            if (a.goal->landmark != NONE)
                score_landmark(l, world, &a, scores);
            if (a.goal->landmark != NONE && l->rules->sees.count)
                score_cues(l, now, world, holder, scores);
        }
    }
    scores[REWARD] = (tally){-scores[ERROR].sum, l->worlds};
    for (int i = 0; i < SCORES; i++)
        if (scores[i].count > 0)
            sb_log_mean(node, score_names[i], scores[i].sum, scores[i].count);
}

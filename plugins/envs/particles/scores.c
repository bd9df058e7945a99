// The scores that are logged at the end of an episode.
#include "world.h"

#include <math.h>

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

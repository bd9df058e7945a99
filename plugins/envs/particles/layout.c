// Drawing new worlds: bodies, colours, private frames and goals.
#include "world.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

// Equally bright, so that a colour never seen in training is a blend of known ones.
void write_colour(float *rgb, int colour) {
    static const float palette[COLOURS][RGB] = {{1, 0, 0},
                                                {0, 1, 0},
                                                {0, 0, 1},
                                                {0.5F, 0.5F, 0},
                                                {0, 0.5F, 0.5F},
                                                {0.5F, 0, 0.5F},
                                                {1 / 3.0F, 1 / 3.0F, 1 / 3.0F}};
    memcpy(rgb, palette[colour], sizeof *palette);
}

static int place_of(const char *word, const char *const *names, int count) {
    while (count-- && strcmp(word, names[count]) != 0)
        continue;
    return count;
}

static bool has_goal_left(const rules *r, int addressee, int colours) {
    for (int i = 0; i < r->actions.count; i++)
        for (int colour = 0; colour < colours; colour++)
            if (!r->is_held_out[addressee][r->actions.items[i]][colour])
                return true;
    return false;
}

void read_held_out(sb_node *node, rules *r) {
    static const char *const colours[] = {COLOUR_NAMES}, *const actions[] = {ACTION_NAMES};
    int fewest = r->landmark_colours;
    for (int i = 0; i < r->landmarks.count; i++)
        fewest = SB_MIN(fewest, r->landmarks.items[i]);
    for (int i = 0; i < r->held_out.count; i++) {
        char words[4][16] = {0};
        const int count =
            sscanf(r->held_out.items[i], "%15s %15s %15s %1s", words[0], words[1], words[2], words[3]);
        const int addressee = place_of(words[0], colours, r->agent_colours),
                  action = place_of(words[1], actions, DO_NOTHING),
                  colour = place_of(words[2], colours, r->landmark_colours);
        if (count != 3 || addressee == NONE || action == NONE || colour == NONE)
            sb_reject(node, "held_out",
                      "'%s' is not an agent's colour, then go_to or look_at, then a landmark's colour, as in "
                      "'red go_to blue'",
                      r->held_out.items[i]);
        r->is_held_out[addressee][action][colour] = true;
        if (!has_goal_left(r, addressee, fewest))
            sb_reject(node, "held_out", "no goal is left for a %s agent", words[0]);
    }
}

static point anywhere(sb_random *random) {
    const float x = sb_uniform(random), y = sb_uniform(random);
    return 2 * (point){x, y} - 1;
}

static void permute(sb_random *random, int *items, int count) {
    for (int i = 0; i < count; i++)
        items[i] = i;
    sb_shuffle(random, items, count, count);
}

// Colours repeat only when they run out.
static void draw_bodies(const layout *l, int world, sb_random *random) {
    const rules *r = l->rules;
    int colours[COLOURS];
    permute(random, colours, r->agent_colours);
    for (int i = 0; i < l->agent_count; i++) {
        const float angle = 2 * (float)M_PI * sb_uniform(random);
        agents_of(l, world)[i] = (agent){
            anywhere(random), {cosf(angle), sinf(angle)}, colours[i % r->agent_colours], {NONE, NONE, NONE}};
    }
    const int known = l->landmark_count - r->distractors;
    for (int i = 0; i < l->landmark_count; i++) {
        landmark *mark = &landmarks_of(l, world)[i];
        mark->at = anywhere(random);
        mark->colour =
            i < known ? i % r->landmark_colours : sb_between(random, r->landmark_colours, COLOURS - 1);
        mark->shape = sb_between(random, 0, r->shapes - 1);
    }
}

static goal draw_goal(const layout *l, int world, int addressee, sb_random *random) {
    const rules *r = l->rules;
    const int colour = agents_of(l, world)[addressee].colour;
    for (;;) {
        const int action = r->actions.items[sb_between(random, 0, r->actions.count - 1)];
        const int mark = sb_between(random, 0, l->landmark_count - r->distractors - 1);
        if (r->show_held_out || !r->is_held_out[colour][action][landmarks_of(l, world)[mark].colour])
            return (goal){addressee, action, action == DO_NOTHING ? NONE : mark};
    }
}

static void draw_goals(const layout *l, int world, sb_random *random) {
    agent *agents = agents_of(l, world);
    int shuffled[MOST_BODIES];
    permute(random, shuffled, l->agent_count);
    const goal *for_colour[COLOURS] = {0};
    for (int i = 0; i < l->holder_count; i++) {
        const int addressee = l->rules->addressees == ANYONE ? shuffled[i] : (i + 1) % l->agent_count;
        const goal **earlier = &for_colour[agents[addressee].colour];
        agents[i].goal = *earlier && !l->rules->conflicts
                             ? (goal){addressee, (*earlier)->action, (*earlier)->landmark}
                             : draw_goal(l, world, addressee, random);
        *earlier = &agents[i].goal;
    }
}

static int one_of(sb_ints counts, sb_random *random) {
    return counts.items[sb_between(random, 0, counts.count - 1)];
}

layout draw_layout(const rules *r, int worlds, sb_random random) {
    layout l = {r, worlds, .agent_count = one_of(r->agents, &random)};
    l.holder_count = r->holders ? SB_MIN(r->holders, l.agent_count) : l.agent_count;
    l.landmark_count = one_of(r->landmarks, &random) + r->distractors;
    l.agents = sb_scratch((size_t)worlds * l.agent_count, sizeof(agent));
    l.landmarks = sb_scratch((size_t)worlds * l.landmark_count, sizeof(landmark));
    for (int world = 0; world < worlds; world++) {
        draw_bodies(&l, world, &random);
        draw_goals(&l, world, &random);
    }
    return l;
}

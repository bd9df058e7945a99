// Choices: an agent's call is handed to its learner, and kept for the learner's loss.
#include "runtime/rollout.h"

#include <math.h>

static sb_tensor *gaussian_value(sb_tensor *mean, sb_tensor *log_deviation, sb_random *random) {
    sb_tensor *noise = sb_empty(SB_F32, mean->shape);
    sb_fill_normal(random, noise->f32, noise->size, 1);
    return sb_add(mean, sb_mul(noise, sb_exp(log_deviation)));
}

void sb_draw_plainly(sb_draw *draw, sb_random *random) {
    draw->value = draw->log_probs
                      ? sb_categorical(draw->log_probs, random)
                      : gaussian_value(sb_detach(draw->mean), sb_detach(draw->log_deviation), random);
}

void sb_draw_reparameterised(sb_draw *draw, sb_random *random) {
    draw->value = gaussian_value(draw->mean, draw->log_deviation, random);
}

static sb_tensor *where_live(const sb_draw *draw, sb_tensor *x) {
    if (!draw->live)
        return x;
    return sb_mul(x, sb_reshape(sb_features(&(sb_type){.kind = SB_MASK}, &(sb_message){.value = draw->live}),
                                x->shape));
}

static const float HALF_LOG_TWO_PI = 0.9189385332F;

sb_tensor *sb_draw_log_prob(const sb_draw *draw) {
    if (draw->log_probs)
        return where_live(draw, sb_pick(draw->log_probs, draw->value));
    sb_tensor *z =
        sb_mul(sb_sub(sb_detach(draw->value), draw->mean), sb_exp(sb_affine(draw->log_deviation, -1, 0)));
    sb_tensor *each = sb_sub(sb_affine(sb_square(z), -0.5F, -HALF_LOG_TWO_PI), draw->log_deviation);
    return where_live(draw, sb_sum_axis(each, -1));
}

sb_tensor *sb_draw_entropy(const sb_draw *draw) {
    if (draw->log_probs)
        return where_live(draw, sb_entropy(draw->log_probs));
    sb_tensor *each = sb_add(sb_zeros(SB_F32, draw->mean->shape),
                             sb_affine(draw->log_deviation, 1, 0.5F + HALF_LOG_TWO_PI));
    return where_live(draw, sb_sum_axis(each, -1));
}

static void keep(sb_node *learner, sb_draw draw) {
    sb_trainer *trainer = learner->trainer;
    if (trainer->draw_count == trainer->draw_capacity) {
        trainer->draw_capacity = 2 * trainer->draw_capacity + 16;
        sb_draw *draws = sb_arena_alloc(learner->graph->arena, trainer->draw_capacity, sizeof *draws);
        for (int i = 0; i < trainer->draw_count; i++)
            draws[i] = trainer->draws[i];
        trainer->draws = draws;
    }
    trainer->draws[trainer->draw_count++] = draw;
}

static sb_draw choose(sb_node *node, sb_draw draw) {
    sb_node *learner = node->learner;
    sb_random random = sb_node_random(node);
    draw.tick = node->graph->tick;
    draw.per_episode = node->is_per_episode;
    draw.group = node->group;
    sb_tensor *stored = sb_stored_choice(node);
    if (stored)
        draw.value = stored;
    else if (learner && learner->plugin->learner->sample)
        learner->plugin->learner->sample(learner, learner->state, &draw, &random);
    else if (learner || node->settings.act == SB_SAMPLED)
        sb_draw_plainly(&draw, &random);
    else
        draw.value = draw.log_probs ? sb_argmax(draw.log_probs) : draw.mean;
    if (learner)
        keep(learner, draw);
    return draw;
}

sb_choice sb_sample(sb_node *node, sb_tensor *logits, sb_tensor *live) {
    const sb_draw draw = choose(node, (sb_draw){.log_probs = sb_log_softmax(logits), .live = live});
    return (sb_choice){draw.value, draw.log_probs, draw.relaxed};
}

sb_tensor *sb_sample_gaussian(sb_node *node, sb_tensor *mean, sb_tensor *log_deviation) {
    return choose(node, (sb_draw){.mean = mean, .log_deviation = log_deviation}).value;
}

sb_tensor *sb_repeat_for_samples(sb_node *node, sb_tensor *x) {
    if (!node->learner || node->group > 1)
        return x;
    node->group = node->learner->trainer->samples;
    return sb_repeat(x, 0, node->group);
}

void sb_set_samples(sb_node *learner, int samples) {
    if (samples > 1 && learner->graph->ticks > 1)
        sb_reject(learner, "samples", "several samples of a choice need a game of one tick");
    learner->trainer->samples = samples;
}

const sb_draw *sb_draws(const sb_node *learner, int *count) {
    *count = learner->trainer->draw_count;
    return learner->trainer->draws;
}

int sb_ticks_played(const sb_node *learner) {
    return learner->graph->ticks_played;
}

sb_tensor *sb_mean_entropy(sb_node *learner) {
    sb_tensor *sum = NULL;
    size_t live = 0;
    for (int i = 0; i < learner->trainer->draw_count; i++) {
        const sb_draw *draw = &learner->trainer->draws[i];
        sb_tensor *entropy = sb_draw_entropy(draw);
        sum = sb_add_term(sum, 1, sb_sum(entropy));
        for (size_t row = 0; row < entropy->size; row++)
            live += !draw->live || draw->live->u8[row];
    }
    if (!live)
        return NULL;
    sb_log_mean(learner, "entropy", sum->f32[0], (double)live);
    return sb_affine(sum, 1.0F / (float)live, 0);
}

#include "nn/optimiser.h"
#include "nn/kernels.h"

#include <sabir/tape.h>
#include <sabir/threads.h>

#include <math.h>

// Threads share out chunks, so that one large parameter does not fall to one of them.
enum { CHUNK = 4096 };

// One cost for measuring and updating, so that both give a thread the same chunks, and they stay in its
// cache.
enum { WEIGHT_COST = 16 };

typedef struct {
    sb_tensor *value, *mean, *square, *steps;
    const float *gradient;
    sb_update update;
} slot;

typedef struct {
    slot *slot;
    size_t start, count;
    double sum_of_squares;
} chunk;

struct sb_optimiser {
    const sb_optimiser_settings *settings;
    sb_tensor **leaves;
    slot *slots;
    chunk *chunks;
    int count, chunk_count;
    size_t mean_chunk_size;
    double norm;
};

static sb_tensor *state_for(sb_arena *arena, sb_scope *scope, const sb_entry *parameter, const char *name,
                            sb_dtype dtype, sb_shape shape) {
    const sb_entry wanted = {
        .name = sb_arena_printf(arena, "optimiser/%s/%s/%s", scope->owner, parameter->name, name),
        .owner = parameter->owner,
        .member = parameter->member,
    };
    return sb_store_entry(scope, wanted, dtype, shape)->tensor;
}

static void cut_into_chunks(sb_arena *arena, sb_optimiser *self) {
    size_t total = 0;
    for (int i = 0; i < self->count; i++)
        total += self->leaves[i]->size;
    self->chunks = sb_arena_alloc(arena, total / CHUNK + self->count, sizeof(chunk));
    for (int i = 0; i < self->count; i++)
        for (size_t start = 0, size = self->leaves[i]->size; start < size; start += CHUNK)
            self->chunks[self->chunk_count++] =
                (chunk){&self->slots[i], start, SB_MIN(CHUNK, size - start), 0};
    self->mean_chunk_size = total / SB_MAX(self->chunk_count, 1);
}

sb_optimiser *sb_optimiser_new(sb_arena *arena, sb_scope *scope, const sb_optimiser_settings *settings,
                               sb_entry *const *parameters, int count) {
    sb_optimiser *self = sb_arena_zeros(arena, 1, sizeof *self);
    self->settings = settings;
    self->count = count;
    self->leaves = sb_arena_alloc(arena, count, sizeof(sb_tensor *));
    self->slots = sb_arena_zeros(arena, count, sizeof(slot));
    for (int i = 0; i < count; i++) {
        slot *s = &self->slots[i];
        s->value = self->leaves[i] = parameters[i]->tensor;
        if (settings->optimiser == SB_SGD) {
            s->mean = state_for(arena, scope, parameters[i], "velocity", SB_F32, s->value->shape);
            continue;
        }
        s->mean = state_for(arena, scope, parameters[i], "mean", SB_F32, s->value->shape);
        s->square = state_for(arena, scope, parameters[i], "square", SB_F32, s->value->shape);
        s->steps = state_for(arena, scope, parameters[i], "steps", SB_I32, SB_SCALAR);
    }
    cut_into_chunks(arena, self);
    return self;
}

sb_tensors sb_optimiser_leaves(const sb_optimiser *self) {
    return (sb_tensors){self->leaves, self->count};
}

static void measure_chunks(void *context, int begin, int end, int part) {
    (void)part;
    sb_optimiser *self = context;
    for (chunk *c = self->chunks + begin; c < self->chunks + end; c++)
        c->sum_of_squares =
            c->slot->gradient ? nn_kernels()->sum_of_squares(c->slot->gradient + c->start, c->count) : 0;
}

double sb_optimiser_collect(sb_optimiser *self) {
    for (int i = 0; i < self->count; i++)
        self->slots[i].gradient = sb_leaf_grad(self->leaves[i]);
    sb_parallel(self->chunk_count, WEIGHT_COST * self->mean_chunk_size, measure_chunks, self);
    double sum = 0;
    for (int i = 0; i < self->chunk_count; i++)
        sum += self->chunks[i].sum_of_squares;
    return self->norm = sqrt(sum);
}

static void update_chunks(void *context, int begin, int end, int part) {
    (void)part;
    const sb_optimiser *self = context;
    for (const chunk *c = self->chunks + begin; c < self->chunks + end; c++) {
        const slot *s = c->slot;
        if (!s->gradient)
            continue;
        float *x = s->value->f32 + c->start, *mean = s->mean->f32 + c->start;
        if (s->square)
            nn_kernels()->adam(&s->update, x, s->gradient + c->start, mean, s->square->f32 + c->start,
                               c->count);
        else
            nn_kernels()->sgd(&s->update, x, s->gradient + c->start, mean, c->count);
    }
}

// `steps` counts this one, and matters to Adam alone.
static sb_update plan_update(const sb_optimiser_settings *settings, double norm, int steps) {
    sb_update update = {
        .gradient_scale = settings->max_norm > 0 ? (float)fmin(1, settings->max_norm / (norm + 1e-6)) : 1,
        .shrink = 1 - settings->rate * settings->weight_decay,
        .step_size = settings->rate,
        .beta1 = settings->momentum,
    };
    if (settings->optimiser == SB_ADAM) {
        update.step_size = (float)(settings->rate / (1 - pow(settings->beta1, steps)));
        update.root_scale = (float)(1 / sqrt(1 - pow(settings->beta2, steps)));
        update.beta1 = settings->beta1;
        update.beta2 = settings->beta2;
        update.epsilon = settings->epsilon;
    }
    return update;
}

static int count_step(int *steps) {
    return *steps = SB_MIN(SB_MAX(*steps, 0), INT32_MAX - 1) + 1;
}

void sb_optimiser_step(sb_optimiser *self) {
    sb_update update = {0};
    int planned_for = -1;
    for (slot *s = self->slots; s < self->slots + self->count; s++) {
        if (!s->gradient)
            continue;
        const int steps = s->steps ? count_step(s->steps->i32) : 0;
        if (steps != planned_for)
            update = plan_update(self->settings, self->norm, planned_for = steps);
        s->update = update;
    }
    sb_parallel(self->chunk_count, WEIGHT_COST * self->mean_chunk_size, update_chunks, self);
}

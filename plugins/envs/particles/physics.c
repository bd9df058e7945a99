// p' = p + v dt, and v' = damping v + (u + f) dt, where u is an agent's own force and f that of contacts.
#include "world.h"

#include <math.h>

static void turn_backward(const sb_op *op) {
    const layout *l = op->saved;
    point *dx = (point *)sb_grad(op->inputs.items[0]);
    const point *dy = (point *)sb_grad(op->outputs.items[0]);
    for (size_t i = 0; i < op->inputs.items[0]->size / 2; i++)
        dx[i] += to_frame(l->agents[i].heading, dy[i]);
}

static sb_tensor *turned_to_world(const layout *l, sb_tensor *x) {
    SB_REQUIRE(sb_same_shape(x->shape, SB_SHAPE(l->worlds, l->agent_count, 2)),
               "envs/particles needs one action for each of its %d agents", l->agent_count);
    sb_tensor *y = sb_empty(SB_F32, x->shape);
    for (size_t i = 0; i < x->size / 2; i++)
        points(y)[i] = to_world(l->agents[i].heading, points(x)[i]);
    sb_record((sb_op){turn_backward, SB_TENSORS(x), SB_TENSORS(y), (void *)l});
    return y;
}

// The force on a body is `strength` times its offset from the other; `slope` is the derivative of the
// strength by the distance, over the distance.
typedef struct {
    float strength, slope;
} contact;

static contact contact_at(const rules *r, point offset) {
    const float distance = sqrtf(squared(offset) + 1e-6F); // never 0, so all is finite when bodies coincide
    const float depth = (2 * r->radius - distance) / r->softness, tail = expf(-fabsf(depth));
    const float softplus = fmaxf(depth, 0) + log1pf(tail), sigmoid = (depth > 0 ? 1 : tail) / (1 + tail);
    const float strength = r->stiffness * r->softness * softplus / distance;
    return (contact){strength, -(r->stiffness * sigmoid + strength) / (distance * distance)};
}

// Adds the forces to `sum`; or, given the forces' gradient, adds that of the positions.
static void add_contacts(const layout *l, const point *position, const point *d_force, point *sum) {
    for (size_t first = 0; first < (size_t)l->worlds * l->agent_count; first += l->agent_count) {
        for (size_t i = first; i < first + l->agent_count; i++) {
            for (size_t j = first; j < i; j++) {
                const point offset = position[i] - position[j];
                const contact c = contact_at(l->rules, offset);
                point term = c.strength * offset;
                if (d_force) {
                    const point d = d_force[i] - d_force[j];
                    term = c.strength * d + c.slope * dot(d, offset) * offset;
                }
                sum[i] += term;
                sum[j] -= term;
            }
        }
    }
}

static void contacts_backward(const sb_op *op) {
    sb_tensor *position = op->inputs.items[0];
    add_contacts(op->saved, points(position), (point *)sb_grad(op->outputs.items[0]),
                 (point *)sb_grad(position));
}

static sb_tensor *contact_forces(const layout *l, sb_tensor *position) {
    if (l->rules->stiffness == 0)
        return NULL;
    sb_tensor *force = sb_zeros(SB_F32, position->shape);
    add_contacts(l, points(position), NULL, points(force));
    sb_record((sb_op){contacts_backward, SB_TENSORS(position), SB_TENSORS(force), (void *)l});
    return force;
}

motion at_rest(const layout *l) {
    const sb_shape shape = SB_SHAPE(l->worlds, l->agent_count, 2);
    motion start = {sb_empty(SB_F32, shape), sb_zeros(SB_F32, shape), sb_zeros(SB_F32, shape)};
    for (size_t i = 0; i < start.position->size / 2; i++)
        points(start.position)[i] = l->agents[i].start;
    return start;
}

motion advance(const layout *l, motion now, sb_tensor *force, sb_tensor *gaze) {
    const rules *r = l->rules;
    sb_tensor *total = sb_add_term(turned_to_world(l, force), 1, contact_forces(l, now.position));
    return (motion){sb_add_term(now.position, r->dt, now.velocity),
                    sb_add_term(sb_affine(now.velocity, r->damping, 0), r->dt, total),
                    gaze ? turned_to_world(l, gaze) : now.gaze};
}

#include "tensor/multiply.h"

#include <sabir/threads.h>

#include <string.h>

#include "tensor/kernels/pointwise.h"

static void multiply_rows(void *context, int begin, int end, int part) {
    (void)part;
    sb_product p = *(const sb_product *)context;
    p.rows = end - begin;
    p.a.data += begin * p.a.down;
    p.c.data += begin * p.c_stride;
    sb_products()->multiply(&p);
}

static void multiply_panels(void *context, int begin, int end, int part) {
    (void)part;
    sb_product p = *(const sb_product *)context;
    int first = sb_panel_start(begin, p.columns);
    p.columns = sb_panel_start(end, p.columns) - first;
    p.c.data += first;
    if (p.packed)
        p.packed += (size_t)first * p.depth;
    else
        p.b.data += first * p.b.across;
    if (p.bias)
        p.bias += first;
    sb_products()->multiply(&p);
}

// Threads that share out the rows each read all of b, so a wide product is cut into columns.
void sb_multiply(const sb_product *p) {
    if (!p->c.data)
        return;
    int panels = sb_panels(p->columns);
    bool shares_evenly = panels >= 8 * sb_threads() || p->columns % (SB_PANEL * sb_threads()) == 0;
    if (p->rows < p->columns && (shares_evenly || p->rows < 8 * sb_threads()))
        sb_parallel(panels, (size_t)p->rows * p->depth * SB_PANEL, multiply_panels, (void *)p);
    else
        sb_parallel(p->rows, (size_t)p->depth * p->columns, multiply_rows, (void *)p);
}

// ---- Transposes

typedef struct {
    const float *weight;
    float *packed;
    int inputs, outputs;
} transpose;

static size_t packed_size(const transpose *t) {
    return sb_packed_size(t->outputs, t->inputs);
}

static void pack_panels(void *context, int begin, int end, int part) {
    (void)part;
    const transpose *t = context;
    int first = sb_panel_start(begin, t->inputs);
    size_t offset = (size_t)first * t->outputs;
    sb_products()->pack(t->packed + offset, sb_transposed(t->weight + offset, t->outputs), t->outputs,
                        sb_panel_start(end, t->inputs) - first);
}

static void drop_transpose(void *note) {
    transpose *t = note;
    sb_give_back(t->packed, packed_size(t));
}

const float *sb_packed_transpose(const sb_tensor *weight) {
    transpose *t = sb_pass_note(weight->data, sizeof *t, drop_transpose);
    if (t->inputs != sb_rows(weight) || t->outputs != sb_width(weight) || !t->packed) {
        *t = (transpose){weight->f32, NULL, sb_rows(weight), sb_width(weight)};
        t->packed = sb_borrow(packed_size(t));
        sb_parallel(sb_panels(t->inputs), (size_t)t->outputs * SB_PANEL * SB_COPY_COST, pack_panels, t);
    }
    return t->packed;
}

// ---- Weight gradients

enum { MOST_USES = 32, ENOUGH_ROWS = 256 };

typedef struct {
    sb_tensor *weight, *bias;
    sb_use uses[MOST_USES];
    int count, rows;
} pending_uses;

typedef struct {
    const sb_use *uses;
    int count, inputs, outputs;
    sb_sink d_weight;
    float *d_bias;
    // The uses that have an x, end to end.
    int depth;
    const float *x, *dy; // dy is NULL if there are several
    float *panels;       // then, for each part, room for one panel of it
} weight_job;

static void add_rows(const weight_job *job, const sb_use *use, int first, int columns) {
    const sb_pointwise_kernels *kernels = sb_pointwise();
    size_t stride = job->outputs;
    if (job->d_bias)
        kernels->add_columns(job->d_bias + first, use->dy + first, stride, use->rows, columns);
    if (job->d_weight.data && use->ids)
        kernels->scatter(job->d_weight.data + first, use->ids, use->dy + first, stride, use->rows, columns);
}

static void join_panel(const weight_job *job, float *panel, int first, int columns) {
    for (const sb_use *use = job->uses; use < job->uses + job->count; use++) {
        if (!use->x)
            continue;
        sb_job copy = {.out = {panel, false},
                       .out_stride = SB_PANEL,
                       .x = use->dy + first,
                       .x_stride = job->outputs,
                       .width = columns};
        sb_pointwise()->copy_rows(&copy, 0, use->rows);
        panel += (size_t)use->rows * SB_PANEL;
    }
}

static void weight_panels(void *context, int begin, int end, int part) {
    const weight_job *job = context;
    for (int step = job->dy ? end - begin : 1; begin < end; begin += step) {
        int first = sb_panel_start(begin, job->outputs);
        int columns = sb_panel_start(begin + step, job->outputs) - first;
        for (int i = 0; i < job->count; i++)
            add_rows(job, &job->uses[i], first, columns);
        if (!job->depth)
            continue;
        sb_product p = {job->inputs,
                        job->depth,
                        columns,
                        sb_transposed(job->x, job->inputs),
                        .c = {job->d_weight.data + first, job->d_weight.add},
                        .c_stride = job->outputs};
        if (job->dy) {
            p.b = sb_by_rows(job->dy + first, job->outputs);
        } else {
            float *panel = job->panels + (size_t)part * job->depth * SB_PANEL;
            join_panel(job, panel, first, columns);
            p.b = sb_by_rows(panel, SB_PANEL);
        }
        sb_products()->multiply(&p);
    }
}

static const float *join_inputs(const weight_job *job, float *joined) {
    float *next = joined;
    for (const sb_use *use = job->uses; use < job->uses + job->count; use++)
        if (use->x)
            next = mempcpy(next, use->x, (size_t)use->rows * job->inputs * sizeof(float));
    return joined;
}

static void add_uses(sb_tensor *weight, sb_tensor *bias, const sb_use *uses, int count) {
    weight_job job = {uses, count, sb_rows(weight), sb_width(weight), .d_bias = sb_grad(bias)};
    size_t rows = 0;
    for (int i = 0; i < count; i++) {
        rows += uses[i].rows;
        if (uses[i].ids)
            job.d_weight = (sb_sink){sb_grad(weight), true};
        if (uses[i].x && sb_wants_grad(weight))
            job.depth += uses[i].rows;
    }
    if (job.depth)
        job.d_weight = sb_grad_sink(weight);

    int panels = sb_panels(job.outputs);
    size_t cost = ((size_t)job.depth * job.inputs + rows * SB_COPY_COST) * SB_PANEL;
    size_t x_size = (size_t)job.depth * job.inputs;
    size_t room = x_size + (size_t)sb_parts(panels, cost) * job.depth * SB_PANEL;
    if (count == 1) {
        job.x = uses->x;
        job.dy = uses->dy;
    } else {
        job.panels = sb_borrow(room);
        job.x = job.depth ? join_inputs(&job, job.panels + room - x_size) : NULL;
    }
    sb_parallel(panels, cost, weight_panels, &job);
    sb_give_back(job.panels, room);
}

static void settle(void *note) {
    pending_uses *pending = note;
    if (pending->count)
        add_uses(pending->weight, pending->bias, pending->uses, pending->count);
    pending->count = pending->rows = 0;
}

// Only a leaf's gradient can wait: any other is read by the op that made the tensor.
static bool can_wait(const sb_tensor *x) {
    return sb_is_leaf(x) || !sb_wants_grad(x);
}

void sb_add_weight_grads(sb_tensor *weight, sb_tensor *bias, sb_use use, bool defer) {
    if (!sb_wants_grad(weight) && !sb_wants_grad(bias))
        return;
    if (!defer || !can_wait(weight) || !can_wait(bias)) {
        add_uses(weight, bias, &use, 1);
        return;
    }
    pending_uses *pending = sb_pass_note(weight->data, sizeof *pending, settle);
    if (pending->weight != weight || pending->bias != bias || pending->count == MOST_USES ||
        pending->rows >= ENOUGH_ROWS)
        settle(pending);
    pending->weight = weight;
    pending->bias = bias;
    pending->uses[pending->count++] = use;
    pending->rows += use.rows;
}

#include "tensor/multiply.h"

#include <string.h>

#include "tensor/kernels/pointwise.h"
#include "tensor/share.h"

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
        sb_share(panels, (size_t)p->rows * p->depth * SB_PANEL, multiply_panels, (void *)p);
    else
        sb_share(p->rows, (size_t)p->depth * p->columns, multiply_rows, (void *)p);
}

// ---- Packed weights

typedef struct {
    sb_matrix b;
    int depth, columns;
    float *packed;
    bool lasts;
} packing;

static void pack_panels(void *context, int begin, int end, int part) {
    (void)part;
    const packing *p = context;
    int first = sb_panel_start(begin, p->columns);
    sb_matrix b = {p->b.data + first * p->b.across, p->b.down, p->b.across};
    sb_products()->pack(p->packed + (size_t)first * p->depth, b, p->depth,
                        sb_panel_start(end, p->columns) - first);
}

static void drop_packings(void *note) {
    for (packing *p = note; p < (packing *)note + 2; p++)
        sb_give_back(p->packed, sb_packed_size(p->depth, p->columns));
}

static const float *packed(packing wanted, bool is_transposed) {
    packing *kept = (packing *)sb_pass_note(wanted.b.data, 2 * sizeof *kept, drop_packings) + is_transposed;
    const bool fits = kept->packed && kept->depth == wanted.depth && kept->columns == wanted.columns;
    if (fits && kept->lasts)
        return kept->packed;
    wanted.packed = fits ? kept->packed : sb_borrow(sb_packed_size(wanted.depth, wanted.columns));
    *kept = wanted;
    sb_share(sb_panels(kept->columns), (size_t)kept->depth * SB_PANEL * SB_COPY_COST, pack_panels, kept);
    return kept->packed;
}

const float *sb_packed_weight(const float *weight, int inputs, int outputs, bool is_recorded) {
    return packed((packing){sb_by_rows(weight, outputs), inputs, outputs, .lasts = is_recorded}, false);
}

const float *sb_packed_transpose(const float *weight, int inputs, int outputs) {
    return packed((packing){sb_transposed(weight, outputs), outputs, inputs, .lasts = true}, true);
}

// ---- Gradients in parts

typedef struct {
    float *total, *others;
    size_t size, stride;
    int count; // of the others
} part_sums;

static void join_range(void *context, int begin, int end, int part) {
    (void)part;
    const part_sums *sums = context;
    sb_pointwise()->add_columns(sums->total + begin, sums->others + begin, sums->stride, sums->count,
                                end - begin);
}

static void join_sums(void *note) {
    part_sums *sums = note;
    if (!sums->count)
        return;
    sb_share((int)sums->size, ((size_t)sums->count + 1) * SB_COPY_COST, join_range, sums);
    sb_give_back(sums->others, sums->count * sums->stride);
    sums->count = 0;
}

sb_split_sink sb_split_grad(sb_tensor *x, int parts) {
    sb_sink first = sb_grad_sink(x);
    if (parts == 1 || !first.data)
        return (sb_split_sink){.first = first};
    part_sums *sums = sb_pass_note(first.data, sizeof *sums, join_sums);
    if (parts - 1 > sums->count)
        join_sums(sums);
    const int begun = sums->count;
    if (!begun) {
        const size_t stride = (x->size + 15) / 16 * 16;
        *sums = (part_sums){first.data, sb_borrow((parts - 1) * stride), x->size, stride, parts - 1};
    }
    return (sb_split_sink){first, sums->others, sums->stride, begun};
}

// Only a leaf's gradient can wait for the end of the pass: any other is read by the op that made the tensor.
static bool can_wait(const sb_tensor *x) {
    return sb_is_leaf(x) || !sb_wants_grad(x);
}

void sb_join_grad(sb_tensor *x) {
    if (!can_wait(x))
        join_sums(sb_pass_note(sb_grad_if_any(x), sizeof(part_sums), join_sums));
}

void sb_put_bias_grad(sb_sink sink, const float *dy, int rows, int outputs) {
    if (sink.data)
        sb_pointwise()->sum_items(&(sb_job){sink, dy, .width = outputs, .items = rows}, 0, 1);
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
    sb_share(panels, cost, weight_panels, &job);
    sb_give_back(job.panels, room);
}

static void settle(void *note) {
    pending_uses *pending = note;
    if (pending->count)
        add_uses(pending->weight, pending->bias, pending->uses, pending->count);
    pending->count = pending->rows = 0;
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

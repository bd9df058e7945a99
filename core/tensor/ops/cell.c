// One step of a recurrent cell.
#include "tensor/kernels/cell.h"
#include "tensor/multiply.h"
#include "tensor/ops/common.h"

#include <string.h>

// Up to FEW_ROWS, reading the weights costs about as much as multiplying by them. Threads then share out the
// units, so that each keeps its own weights in cache, and work on the weights is pooled over the steps.
// With more, each thread takes its own rows through the whole step, a block at a time, and adds to the
// weights' gradients once for each stretch of blocks.
enum { FEW_ROWS = 2 * SB_LEAST_ROWS, BLOCK_ROWS = 66, STRETCH_ROWS = 4 * BLOCK_ROWS };

enum { INPUT, HIDDEN, MEMORY, LIVE, INPUT_WEIGHT, STATE_WEIGHT, INPUT_BIAS, STATE_BIAS, OPERANDS };

typedef struct {
    sb_cell_kind kind;
    int rows, inputs, units, gate_count;
    size_t width, gates_width; // gate_count x units, and that of `gates`
    const float *x;
    const int *ids;
    const sb_tensor *live;
    const float *input_weight, *state_weight, *state_bias;
    sb_cell_row first; // row 0
    // While a pass runs.
    const float *packed_input_weight, *packed_state_weight; // or NULL; going backward, of the transposes
    float *room;                                            // what the parts work in
    size_t part_room;
} step;

static const float *floats_of(const sb_tensor *x) {
    return x ? x->f32 : NULL;
}

#define ADVANCE(pointer, offset) ((pointer) = (pointer) ? (pointer) + (offset) : NULL)

static float reach_of(const step *s, size_t row) {
    if (!s->live)
        return 1;
    return s->live->dtype == SB_F32 ? s->live->f32[row] : (float)(s->live->u8[row] != 0);
}

static sb_cell_row row_of(const step *s, size_t row) {
    sb_cell_row r = s->first;
    size_t at = row * s->units;
    r.reach = reach_of(s, row);
    ADVANCE(r.hidden, at);
    ADVANCE(r.memory, at);
    ADVANCE(r.new_hidden, at);
    ADVANCE(r.new_memory, at);
    ADVANCE(r.gates, row * s->gates_width);
    ADVANCE(r.d_new_hidden, at);
    ADVANCE(r.d_new_memory, at);
    ADVANCE(r.d_hidden.data, at);
    ADVANCE(r.d_memory.data, at);
    return r;
}

// Units [unit, unit + units) of `from`, or zeros if it is NULL.
static void pass_on(sb_sink to, const float *from, int unit, int units) {
    if (to.data && from)
        sb_pointwise()->affine(&(sb_job){to, from, .scale = 1}, unit, (size_t)unit + units);
    else if (to.data && !to.add)
        memset(to.data + unit, 0, units * sizeof(float));
}

// ---- Sharing the work

// Some units of some rows.
typedef struct {
    int row, rows, unit, units;
} patch;

static bool shares_units(const step *s) {
    return s->rows <= FEW_ROWS && s->units >= 2 * SB_PANEL;
}

static patch some_units(const step *s, int first_panel, int end) {
    const int unit = sb_panel_start(first_panel, s->units);
    return (patch){0, s->rows, unit, sb_panel_start(end, s->units) - unit};
}

static patch some_rows(const step *s, int row, int end, int most) {
    return (patch){row, SB_MIN(most, end - row), 0, s->units};
}

// That of one row, the same in both passes so that a row stays with its thread.
static size_t row_cost(const step *s) {
    return ((size_t)(s->x ? s->inputs : 0) + s->units + SB_EXP_COST) * s->width;
}

// The gates of the block after this one.
static sb_region next_gates(const step *s, patch at, int end) {
    const int next = at.row + at.rows;
    return (sb_region){s->first.gates + next * s->gates_width,
                       SB_MIN(BLOCK_ROWS, end - next) * s->gates_width};
}

// ---- Forward

// Does `whole` for the patch's units of each gate.
static void multiply_gates(const step *s, const sb_product *whole, patch at) {
    if (at.units == s->units) {
        sb_products()->multiply(whole);
        return;
    }
    for (size_t column = at.unit; column < s->width; column += s->units) {
        sb_product p = *whole;
        p.columns = at.units;
        p.b.data += column;
        p.c.data += column;
        ADVANCE(p.bias, column);
        sb_products()->multiply(&p);
    }
}

// `from_input` has room for the patch's rows.
static void forward_patch(const step *s, patch at, float *from_input) {
    const sb_cell_row top = row_of(s, at.row);
    if (top.hidden) {
        sb_product p = {at.rows,
                        s->units,
                        (int)s->width,
                        sb_by_rows(top.hidden, s->units),
                        sb_by_rows(s->state_weight, s->width),
                        s->packed_state_weight,
                        .bias = s->state_bias,
                        {top.gates, false},
                        s->gates_width};
        if (s->rows > FEW_ROWS)
            p.upcoming = (sb_region){top.gates, at.rows * s->gates_width};
        multiply_gates(s, &p, at);
    }
    if (s->x) {
        sb_product p = {at.rows,
                        s->inputs,
                        (int)s->width,
                        sb_by_rows(s->x + (size_t)at.row * s->inputs, s->inputs),
                        sb_by_rows(s->input_weight, s->width),
                        s->packed_input_weight,
                        .c = {from_input, false},
                        s->width};
        multiply_gates(s, &p, at);
    }
    sb_cell_kernel *kernel = sb_cells()->forward[s->kind];
    for (int i = at.row; i < at.row + at.rows; i++) {
        sb_cell_row r = row_of(s, i);
        r.from_input = s->x ? from_input + (i - at.row) * s->width : s->input_weight + s->ids[i] * s->width;
        r.from_state = r.hidden ? r.gates : s->state_bias;
        if (r.reach != 0) {
            kernel(&r, at.unit, (size_t)at.unit + at.units);
        } else {
            pass_on((sb_sink){r.new_hidden, false}, r.hidden, at.unit, at.units);
            pass_on((sb_sink){r.new_memory, false}, r.memory, at.unit, at.units);
        }
    }
}

static void forward_units(void *context, int begin, int end, int part) {
    (void)part;
    const step *s = context;
    forward_patch(s, some_units(s, begin, end), s->room);
}

static void forward_rows(void *context, int begin, int end, int part) {
    const step *s = context;
    for (int row = begin; row < end; row += BLOCK_ROWS)
        forward_patch(s, some_rows(s, row, end, BLOCK_ROWS), s->room + part * s->part_room);
}

static void forward(step s, bool is_recorded) {
    if (s.rows > FEW_ROWS && s.x)
        s.packed_input_weight = sb_packed_weight(s.input_weight, s.inputs, (int)s.width, is_recorded);
    if (s.rows > FEW_ROWS && s.first.hidden)
        s.packed_state_weight = sb_packed_weight(s.state_weight, s.units, (int)s.width, is_recorded);
    s.part_room = s.x ? (shares_units(&s) ? s.rows : SB_MIN(s.rows, BLOCK_ROWS)) * s.width : 0;
    const size_t room = s.part_room * (shares_units(&s) ? 1 : sb_parts(s.rows, row_cost(&s)));
    s.room = sb_borrow(room);
    if (shares_units(&s))
        sb_share(sb_panels(s.units), row_cost(&s) / s.units * s.rows * SB_PANEL, forward_units, &s);
    else
        sb_share(s.rows, row_cost(&s), forward_rows, &s);
    sb_give_back(s.room, room);
}

// ---- Backward

// Writes the gradient of the input's share of the gates. `d` starts at the patch's first row.
static void backward_patch(const step *s, patch at, float *d) {
    sb_cell_kernel *kernel = sb_cells()->backward[s->kind];
    for (int i = at.row; i < at.row + at.rows; i++, d += s->width) {
        sb_cell_row r = row_of(s, i);
        r.d_from_input = d;
        if (r.reach != 0) {
            kernel(&r, at.unit, (size_t)at.unit + at.units);
            continue;
        }
        pass_on(r.d_hidden, r.d_new_hidden, at.unit, at.units);
        pass_on(r.d_memory, r.d_new_memory, at.unit, at.units);
        for (int gate = 0; gate < s->gate_count; gate++)
            pass_on((sb_sink){d, false}, NULL, gate * s->units + at.unit, at.units);
    }
}

// In a GRU, turns that into the gradient of the state's share. `to` may be `d`.
static void reset_patch(const step *s, patch at, const float *d, float *to) {
    const size_t fresh = 2 * (size_t)s->units;
    for (int i = at.row; i < at.row + at.rows; i++, d += s->width, to += s->width) {
        for (int gate = 0; gate < s->gate_count && to != d; gate++)
            pass_on((sb_sink){to, false}, d, gate * s->units + at.unit, at.units);
        const sb_job job = {{to + fresh, false}, d + fresh, .y = s->first.gates + i * s->gates_width};
        if (reach_of(s, i) != 0)
            sb_pointwise()->mul(&job, at.unit, (size_t)at.unit + at.units);
    }
}

// One of the gates' two shares, x weight + bias, where x may be NULL or ids.
typedef struct {
    sb_tensor *x, *weight, *bias;
    sb_sink dx;
    const float *packed;
    sb_split_sink d_weight, d_bias;
} linear;

static linear read_linear(sb_tensor *x, sb_tensor *weight, sb_tensor *bias) {
    linear l = {x, weight, bias, .dx = sb_grad_sink(x)};
    if (l.dx.data)
        l.packed = sb_packed_transpose(weight->f32, sb_rows(weight), sb_width(weight));
    return l;
}

static sb_product input_grad(const linear *l, patch at, const float *dy) {
    const int inputs = sb_rows(l->weight), width = sb_width(l->weight);
    return (sb_product){at.rows,
                        width,
                        inputs,
                        sb_by_rows(dy, width),
                        .packed = l->packed,
                        .c = {l->dx.data + (size_t)at.row * inputs, l->dx.add},
                        inputs};
}

static sb_use use_of(const linear *l, patch at, const float *dy) {
    const bool looks_up = l->x && l->x->dtype == SB_I32;
    const float *x = l->x && !looks_up ? l->x->f32 + (size_t)at.row * sb_rows(l->weight) : NULL;
    return (sb_use){at.rows, x, looks_up ? l->x->i32 + at.row : NULL, dy};
}

typedef struct {
    step step;
    linear state, input;
} backward_job;

static void backward_gates(void *context, int begin, int end, int part) {
    (void)part;
    const step *s = context;
    const patch at = shares_units(s) ? some_units(s, begin, end) : some_rows(s, begin, end, end);
    float *d = s->room + at.row * s->width;
    backward_patch(s, at, d);
    if (s->kind == SB_GRU)
        reset_patch(s, at, d, d + s->rows * s->width);
}

static void backward_whole_linear(const step *s, const linear *l, const float *dy) {
    const patch all = some_rows(s, 0, s->rows, s->rows);
    if (l->dx.data) {
        const sb_product p = input_grad(l, all, dy);
        sb_multiply(&p);
    }
    sb_add_weight_grads(l->weight, l->bias, use_of(l, all, dy), s->rows <= FEW_ROWS);
}

// The threads share each product in turn.
static void backward_in_turns(backward_job *job) {
    step *s = &job->step;
    const size_t size = s->rows * s->width, both = s->kind == SB_GRU ? 2 * size : size;
    s->room = sb_borrow(both);
    if (shares_units(s))
        sb_share(sb_panels(s->units), (size_t)SB_EXP_COST * s->gate_count * s->rows * SB_PANEL,
                 backward_gates, s);
    else
        sb_share(s->rows, SB_EXP_COST * s->width, backward_gates, s);
    backward_whole_linear(s, &job->state, s->room + both - size);
    backward_whole_linear(s, &job->input, s->room);
    if (s->rows > FEW_ROWS)
        sb_give_back(s->room, both);
}

// A thread's rows. Its sums are begun by the first of them.
typedef struct {
    int begin, end, part;
} own_rows;

static void add_weight_grad(const linear *l, own_rows own, patch at, const float *dy) {
    const int inputs = sb_rows(l->weight), width = sb_width(l->weight);
    const sb_sink sink = sb_part_sink(l->d_weight, own.part, at.row > own.begin);
    const sb_use use = use_of(l, at, dy);
    if (sink.data && use.x) {
        sb_products()->multiply(&(sb_product){inputs, at.rows, width, sb_transposed(use.x, inputs),
                                              sb_by_rows(dy, width), .c = sink, width});
    } else if (sink.data) {
        if (!sink.add)
            memset(sink.data, 0, l->weight->size * sizeof(float));
        sb_pointwise()->scatter(sink.data, use.ids, dy, width, at.rows, width);
    }
}

static void add_bias_and_input_grads(const linear *l, own_rows own, patch at, const float *dy,
                                     sb_region upcoming) {
    sb_put_bias_grad(sb_part_sink(l->d_bias, own.part, at.row > own.begin), dy, at.rows, sb_width(l->weight));
    if (l->dx.data) {
        sb_product p = input_grad(l, at, dy);
        p.upcoming = upcoming;
        sb_products()->multiply(&p);
    }
}

// Leaves the gradient of the state's share in `d`.
static void backward_block(const backward_job *job, own_rows own, patch at, float *d) {
    const step *s = &job->step;
    backward_patch(s, at, d);
    add_bias_and_input_grads(&job->input, own, at, d, (sb_region){0});
    add_weight_grad(&job->input, own, at, d);
    if (s->kind == SB_GRU)
        reset_patch(s, at, d, d);
    add_bias_and_input_grads(&job->state, own, at, d, next_gates(s, at, own.end));
}

static void backward_rows(void *context, int begin, int end, int part) {
    const backward_job *job = context;
    const step *s = &job->step;
    const own_rows own = {begin, end, part};
    float *d = s->room + part * s->part_room;
    for (int first = begin; first < end; first += STRETCH_ROWS) {
        const patch stretch = some_rows(s, first, end, STRETCH_ROWS);
        for (int row = first; row < first + stretch.rows; row += BLOCK_ROWS)
            backward_block(job, own, some_rows(s, row, end, BLOCK_ROWS), d + (row - first) * s->width);
        add_weight_grad(&job->state, own, stretch, d);
    }
}

static void backward_by_rows(backward_job *job, int parts) {
    step *s = &job->step;
    linear *const both[] = {&job->state, &job->input};
    for (int i = 0; i < 2; i++) {
        both[i]->d_weight = sb_split_grad(both[i]->x ? both[i]->weight : NULL, parts);
        both[i]->d_bias = sb_split_grad(both[i]->bias, parts);
    }
    s->part_room = s->width * SB_MIN((s->rows - 1) / parts + 1, STRETCH_ROWS);
    s->room = sb_borrow(parts * s->part_room);
    sb_parallel(s->rows, row_cost(s), backward_rows, job);
    sb_give_back(s->room, parts * s->part_room);
    for (int i = 0; i < 2; i++) {
        sb_join_grad(both[i]->weight);
        sb_join_grad(both[i]->bias);
    }
}

static void cell_backward(const sb_op *op) {
    sb_tensor *const *in = op->inputs.items;
    backward_job job = {.step = *(const step *)op->saved};
    step *s = &job.step;
    s->first.d_new_hidden = sb_grad_if_any(op->outputs.items[0]);
    s->first.d_new_memory = sb_grad_if_any(op->outputs.items[1]);
    s->first.d_hidden = sb_grad_sink(in[HIDDEN]);
    s->first.d_memory = sb_grad_sink(in[MEMORY]);
    job.input = read_linear(in[INPUT], in[INPUT_WEIGHT], in[INPUT_BIAS]);
    job.state = read_linear(in[HIDDEN], in[STATE_WEIGHT], in[STATE_BIAS]);
    const int parts = sb_parts(s->rows, row_cost(s));
    if (s->rows > FEW_ROWS && s->rows / parts >= SB_LEAST_ROWS)
        backward_by_rows(&job, parts);
    else
        backward_in_turns(&job);
}

// ---- The op

static void check_step(const step *s, sb_tensor *const *in) {
    const char *op = "sb_cell_step";
    int width = (int)s->width;
    sb_check_shape(op, "the state weight", in[STATE_WEIGHT], SB_F32, SB_SHAPE(s->units, width));
    sb_check_shape(op, "the input weight", in[INPUT_WEIGHT], SB_F32, SB_SHAPE(s->inputs, width));
    sb_check_shape(op, "the state bias", in[STATE_BIAS], SB_F32, SB_SHAPE(width));
    sb_check_shape(op, "the input bias", in[INPUT_BIAS], SB_F32, SB_SHAPE(width));
    if (in[INPUT]->dtype == SB_I32) {
        sb_check_shape(op, "the input", in[INPUT], SB_I32, SB_SHAPE(s->rows));
        sb_check_ids(op, in[INPUT], s->inputs);
    } else {
        sb_check_shape(op, "the input", in[INPUT], SB_F32, SB_SHAPE(s->rows, s->inputs));
    }
    for (int i = HIDDEN; i <= MEMORY; i++)
        if (in[i])
            sb_check_shape(op, "the state", in[i], SB_F32, SB_SHAPE(s->rows, s->units));
    if (in[LIVE])
        sb_check_shape(op, "live", in[LIVE], in[LIVE]->dtype == SB_F32 ? SB_F32 : SB_U8, SB_SHAPE(s->rows));
}

static step read_step(sb_cell_kind kind, sb_tensor *const *in) {
    sb_check_floats("sb_cell_step", in[INPUT_WEIGHT], 2);
    sb_check_floats("sb_cell_step", in[STATE_WEIGHT], 2);
    step s = {kind, sb_rows(in[INPUT]), sb_rows(in[INPUT_WEIGHT]), sb_rows(in[STATE_WEIGHT]),
              .gate_count = kind == SB_LSTM  ? 4
                            : kind == SB_GRU ? 3
                                             : 1};
    s.width = (size_t)s.gate_count * s.units;
    s.gates_width = (size_t)(kind == SB_RNN ? 1 : 4) * s.units;
    check_step(&s, in);
    s.x = in[INPUT]->dtype == SB_F32 ? in[INPUT]->f32 : NULL;
    s.ids = in[INPUT]->i32;
    s.live = in[LIVE];
    s.input_weight = in[INPUT_WEIGHT]->f32;
    s.state_weight = in[STATE_WEIGHT]->f32;
    s.state_bias = in[STATE_BIAS]->f32;
    s.first = (sb_cell_row){s.units, floats_of(in[HIDDEN]), floats_of(in[MEMORY]),
                            .input_bias = in[INPUT_BIAS]->f32};
    return s;
}

sb_cell_state sb_cell_step(const sb_cell *cell, sb_tensor *input, sb_cell_state state, sb_tensor *live) {
    bool remembers = cell->kind == SB_LSTM;
    sb_tensor *in[OPERANDS] = {input,
                               state.hidden,
                               remembers ? state.memory : NULL,
                               live && live->tracked ? sb_detach(live) : live,
                               cell->input_weight,
                               cell->state_weight,
                               cell->input_bias,
                               cell->state_bias};
    step s = read_step(cell->kind, in);
    sb_shape shape = SB_SHAPE(s.rows, s.units);
    sb_cell_state next = {sb_empty(SB_F32, shape), remembers ? sb_empty(SB_F32, shape) : NULL};
    s.first.new_hidden = next.hidden->f32;
    s.first.new_memory = remembers ? next.memory->f32 : NULL;
    s.first.gates = sb_borrow(s.rows * s.gates_width);
    sb_tensors inputs = {in, OPERANDS};
    forward(s, sb_will_record(inputs));
    if (sb_will_record(inputs))
        sb_record((sb_op){cell_backward, inputs, SB_TENSORS(next.hidden, next.memory),
                          sb_scratch_copy(&s, sizeof s)});
    else
        sb_give_back(s.first.gates, s.rows * s.gates_width);
    return next;
}

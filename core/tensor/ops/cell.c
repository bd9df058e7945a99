// One step of a recurrent cell.
#include "tensor/kernels/cell.h"
#include "tensor/multiply.h"
#include "tensor/ops/common.h"

#include <string.h>

// Up to FEW_ROWS, reading the weights costs about as much as multiplying by them. Threads then share out the
// units, so that each keeps its own weights in cache, and work on the weights is pooled over the steps.
enum { FEW_ROWS = 96, BLOCK_ROWS = 132 };

enum { INPUT, HIDDEN, MEMORY, LIVE, INPUT_WEIGHT, STATE_WEIGHT, INPUT_BIAS, STATE_BIAS, OPERANDS };

typedef struct {
    sb_cell_kind kind;
    int rows, inputs, units, gate_count;
    size_t width, gates_width; // gate_count x units, and that of `gates`
    const float *x;
    const int *ids;
    const uint8_t *live;
    const float *input_weight, *state_weight, *state_bias;
    sb_cell_row first; // row 0
    float *from_input; // [rows, width], for an x
    void (*work)(const void *step, int row, int rows, int unit, int units);
} step;

static const float *floats_of(const sb_tensor *x) {
    return x ? x->f32 : NULL;
}

#define ADVANCE(pointer, offset) ((pointer) = (pointer) ? (pointer) + (offset) : NULL)

static sb_cell_row row_of(const step *s, size_t row) {
    sb_cell_row r = s->first;
    size_t at = row * s->units;
    ADVANCE(r.hidden, at);
    ADVANCE(r.memory, at);
    ADVANCE(r.new_hidden, at);
    ADVANCE(r.new_memory, at);
    ADVANCE(r.gates, row * s->gates_width);
    ADVANCE(r.d_new_hidden, at);
    ADVANCE(r.d_new_memory, at);
    ADVANCE(r.d_hidden.data, at);
    ADVANCE(r.d_memory.data, at);
    ADVANCE(r.d_from_input, row * s->width);
    ADVANCE(r.d_from_state, row * s->width);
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

static void some_rows(void *context, int begin, int end, int part) {
    (void)part;
    const step *s = context;
    for (int row = begin; row < end; row += BLOCK_ROWS)
        s->work(s, row, SB_MIN(BLOCK_ROWS, end - row), 0, s->units);
}

static void some_units(void *context, int begin, int end, int part) {
    (void)part;
    const step *s = context;
    int unit = sb_panel_start(begin, s->units);
    s->work(s, 0, s->rows, unit, sb_panel_start(end, s->units) - unit);
}

// `cost` is that of one gate of one unit in one row.
static void share(step *s, size_t cost) {
    if (s->rows <= FEW_ROWS && s->units >= 2 * SB_PANEL)
        sb_parallel(sb_panels(s->units), cost * s->gate_count * s->rows * SB_PANEL, some_units, s);
    else
        sb_parallel(s->rows, cost * s->width, some_rows, s);
}

// ---- Forward

// Does `whole` for the given units of each gate.
static void multiply_gates(const step *s, const sb_product *whole, int unit, int units) {
    if (units == s->units) {
        sb_products()->multiply(whole);
        return;
    }
    for (size_t column = unit; column < s->width; column += s->units) {
        sb_product p = *whole;
        p.columns = units;
        p.b.data += column;
        p.c.data += column;
        ADVANCE(p.bias, column);
        sb_products()->multiply(&p);
    }
}

static void forward_block(const void *context, int row, int rows, int unit, int units) {
    const step *s = context;
    sb_cell_row top = row_of(s, row);
    if (s->x) {
        sb_product p = {rows,
                        s->inputs,
                        (int)s->width,
                        sb_by_rows(s->x + (size_t)row * s->inputs, s->inputs),
                        sb_by_rows(s->input_weight, s->width),
                        .c = {s->from_input + row * s->width, false},
                        s->width};
        multiply_gates(s, &p, unit, units);
    }
    if (top.hidden) {
        sb_product p = {rows,
                        s->units,
                        (int)s->width,
                        sb_by_rows(top.hidden, s->units),
                        sb_by_rows(s->state_weight, s->width),
                        .bias = s->state_bias,
                        {top.gates, false},
                        s->gates_width};
        multiply_gates(s, &p, unit, units);
    }
    sb_cell_kernel *kernel = sb_cells()->forward[s->kind];
    for (int i = row; i < row + rows; i++) {
        sb_cell_row r = row_of(s, i);
        r.from_input = s->x ? s->from_input + i * s->width : s->input_weight + s->ids[i] * s->width;
        r.from_state = r.hidden ? r.gates : s->state_bias;
        if (!s->live || s->live[i]) {
            kernel(&r, unit, (size_t)unit + units);
        } else {
            pass_on((sb_sink){r.new_hidden, false}, r.hidden, unit, units);
            pass_on((sb_sink){r.new_memory, false}, r.memory, unit, units);
        }
    }
}

// ---- Backward

static void backward_block(const void *context, int row, int rows, int unit, int units) {
    const step *s = context;
    sb_cell_kernel *kernel = sb_cells()->backward[s->kind];
    for (int i = row; i < row + rows; i++) {
        sb_cell_row r = row_of(s, i);
        if (!s->live || s->live[i]) {
            kernel(&r, unit, (size_t)unit + units);
            continue;
        }
        pass_on(r.d_hidden, r.d_new_hidden, unit, units);
        pass_on(r.d_memory, r.d_new_memory, unit, units);
        for (int gate = 0; gate < s->gate_count; gate++) {
            pass_on((sb_sink){r.d_from_input, false}, NULL, gate * s->units + unit, units);
            pass_on((sb_sink){r.d_from_state, false}, NULL, gate * s->units + unit, units);
        }
    }
}

// The gradients of x weight + bias, where x may be NULL or ids.
static void linear_backward(const step *s, sb_tensor *x, sb_tensor *weight, sb_tensor *bias,
                            const float *dy) {
    int inputs = sb_rows(weight);
    if (sb_wants_grad(x))
        sb_multiply(&(sb_product){s->rows, (int)s->width, inputs, sb_by_rows(dy, s->width),
                                  .packed = sb_packed_transpose(weight), .c = sb_grad_sink(x), inputs});
    bool looks_up = x && x->dtype == SB_I32;
    sb_use use = {s->rows, looks_up ? NULL : floats_of(x), looks_up ? x->i32 : NULL, dy};
    sb_add_weight_grads(weight, bias, use, s->rows <= FEW_ROWS);
}

static void cell_backward(const sb_op *op) {
    sb_tensor *const *in = op->inputs.items;
    step s = *(const step *)op->saved;
    size_t size = s.rows * s.width, both = s.kind == SB_GRU ? 2 * size : size;
    s.first.d_new_hidden = sb_grad_if_any(op->outputs.items[0]);
    s.first.d_new_memory = sb_grad_if_any(op->outputs.items[1]);
    s.first.d_hidden = sb_grad_sink(in[HIDDEN]);
    s.first.d_memory = sb_grad_sink(in[MEMORY]);
    s.first.d_from_input = sb_borrow(both);
    s.first.d_from_state = s.first.d_from_input + both - size;
    s.work = backward_block;
    share(&s, SB_EXP_COST);

    linear_backward(&s, in[HIDDEN], in[STATE_WEIGHT], in[STATE_BIAS], s.first.d_from_state);
    linear_backward(&s, in[INPUT], in[INPUT_WEIGHT], in[INPUT_BIAS], s.first.d_from_input);
    if (s.rows > FEW_ROWS)
        sb_give_back(s.first.d_from_input, both);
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
        sb_check_shape(op, "live", in[LIVE], SB_U8, SB_SHAPE(s->rows));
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
    s.live = in[LIVE] ? in[LIVE]->u8 : NULL;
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
                               live,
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
    s.from_input = s.x ? sb_borrow(s.rows * s.width) : NULL;
    s.work = forward_block;
    share(&s, (size_t)(s.x ? s.inputs : 0) + (state.hidden ? s.units : 0) + SB_EXP_COST);
    sb_give_back(s.from_input, s.rows * s.width);

    sb_tensors inputs = {in, OPERANDS};
    if (sb_will_record(inputs))
        sb_record((sb_op){cell_backward, inputs, SB_TENSORS(next.hidden, next.memory),
                          sb_scratch_copy(&s, sizeof s)});
    else
        sb_give_back(s.first.gates, s.rows * s.gates_width);
    return next;
}

#include "tensor/kernels/cell.h"
#include "tensor/kernels/loops.h"

INLINE vfloat get_or_zero(const float *array, span s) {
    return array ? get(array, s) : splat(0);
}

// The same units in another gate.
INLINE span gate(const sb_cell_row *r, span s, int number) {
    return (span){s.at + number * r->units, s.lanes};
}

INLINE vfloat input_share(const sb_cell_row *r, span s) {
    return get(r->from_input, s) + get(r->input_bias, s);
}

INLINE vfloat both_shares(const sb_cell_row *r, span s) {
    return input_share(r, s) + get(r->from_state, s);
}

// Compiles a kernel twice, so that whole vectors need no masks. It gets a copy of the row, which the compiler
// knows that no store can change.
#define CELL_KERNEL(name)                                                                \
    INLINE void name##_units(const sb_cell_row *r, size_t begin, size_t end, int lanes); \
    static void name(const sb_cell_row *row, size_t begin, size_t end) {                 \
        const sb_cell_row r = *row;                                                      \
        const size_t rest = (end - begin) % LANES;                                       \
        name##_units(&r, begin, end - rest, LANES);                                      \
        if (rest)                                                                        \
            name##_units(&r, end - rest, end, (int)rest);                                \
    }                                                                                    \
    INLINE void name##_units(const sb_cell_row *r, size_t begin, size_t end, int lanes)

#define EACH_VECTOR(s) for (span s = {begin, lanes}; (s).at < end; (s).at += LANES)

// Exactly `after` for a reach of 1.
INLINE vfloat moved(const sb_cell_row *r, vfloat before, vfloat after) {
    return r->reach * after + (1 - r->reach) * before;
}

// Takes the gradient of a new state, and gives the old one its part, with `through_gates`.
INLINE void put_bypass(const sb_cell_row *r, sb_sink sink, span s, vfloat d_new, vfloat through_gates) {
    if (sink.data)
        put(sink, s, through_gates + (1 - r->reach) * d_new);
}

CELL_KERNEL(rnn_forward) {
    EACH_VECTOR (s) {
        vfloat h = vtanh(both_shares(r, s));
        set(r->gates, s, h);
        set(r->new_hidden, s, moved(r, get_or_zero(r->hidden, s), h));
    }
}

CELL_KERNEL(rnn_backward) {
    EACH_VECTOR (s) {
        vfloat h = get(r->gates, s), d_new = get(r->d_new_hidden, s);
        set(r->d_from_input, s, r->reach * d_new * (1 - h * h));
        put_bypass(r, r->d_hidden, s, d_new, splat(0));
    }
}

// Here and in the LSTM there are two loops, since the processor overlaps short chains better than long ones.
CELL_KERNEL(gru_forward) {
    EACH_VECTOR (s) {
        vfloat reset = vsigmoid(both_shares(r, s)), update = vsigmoid(both_shares(r, gate(r, s, 1)));
        set(r->gates, s, reset);
        set(r->gates, gate(r, s, 1), update);
    }
    EACH_VECTOR (s) {
        vfloat update = get(r->gates, gate(r, s, 1)), recalled = get(r->from_state, gate(r, s, 2));
        vfloat fresh = vtanh(input_share(r, gate(r, s, 2)) + get(r->gates, s) * recalled);
        set(r->gates, gate(r, s, 2), recalled);
        set(r->gates, gate(r, s, 3), fresh);
        vfloat before = get_or_zero(r->hidden, s);
        set(r->new_hidden, s, moved(r, before, fresh + update * (before - fresh)));
    }
}

CELL_KERNEL(gru_backward) {
    EACH_VECTOR (s) {
        vfloat reset = get(r->gates, s), update = get(r->gates, gate(r, s, 1));
        vfloat recalled = get(r->gates, gate(r, s, 2)), fresh = get(r->gates, gate(r, s, 3));
        vfloat d_new = get(r->d_new_hidden, s), dh = r->reach * d_new;
        vfloat d_fresh = dh * (1 - update) * (1 - fresh * fresh);
        vfloat d_reset = d_fresh * recalled * reset * (1 - reset);
        vfloat d_update = dh * (get_or_zero(r->hidden, s) - fresh) * update * (1 - update);
        set(r->d_from_input, s, d_reset);
        set(r->d_from_input, gate(r, s, 1), d_update);
        set(r->d_from_input, gate(r, s, 2), d_fresh);
        put_bypass(r, r->d_hidden, s, d_new, dh * update);
    }
}

CELL_KERNEL(lstm_forward) {
    EACH_VECTOR (s) {
        vfloat input = vsigmoid(both_shares(r, s)), forget = vsigmoid(both_shares(r, gate(r, s, 1)));
        vfloat fresh = vtanh(both_shares(r, gate(r, s, 2))), output = vsigmoid(both_shares(r, gate(r, s, 3)));
        set(r->gates, s, input);
        set(r->gates, gate(r, s, 1), forget);
        set(r->gates, gate(r, s, 2), fresh);
        set(r->gates, gate(r, s, 3), output);
        set(r->new_memory, s, forget * get_or_zero(r->memory, s) + input * fresh);
    }
    EACH_VECTOR (s) {
        vfloat memory = get(r->new_memory, s), h = get(r->gates, gate(r, s, 3)) * vtanh(memory);
        set(r->new_hidden, s, moved(r, get_or_zero(r->hidden, s), h));
        set(r->new_memory, s, moved(r, get_or_zero(r->memory, s), memory));
    }
}

CELL_KERNEL(lstm_backward) {
    EACH_VECTOR (s) {
        vfloat input = get(r->gates, s), forget = get(r->gates, gate(r, s, 1));
        vfloat fresh = get(r->gates, gate(r, s, 2)), output = get(r->gates, gate(r, s, 3));
        vfloat before = get_or_zero(r->memory, s), shown = vtanh(forget * before + input * fresh);
        vfloat d_new_hidden = get_or_zero(r->d_new_hidden, s), d_new_memory = get_or_zero(r->d_new_memory, s);
        vfloat dh = r->reach * d_new_hidden, dc = r->reach * d_new_memory + dh * output * (1 - shown * shown);
        set(r->d_from_input, s, dc * fresh * input * (1 - input));
        set(r->d_from_input, gate(r, s, 1), dc * before * forget * (1 - forget));
        set(r->d_from_input, gate(r, s, 2), dc * input * (1 - fresh * fresh));
        set(r->d_from_input, gate(r, s, 3), dh * shown * output * (1 - output));
        put_bypass(r, r->d_hidden, s, d_new_hidden, splat(0));
        put_bypass(r, r->d_memory, s, d_new_memory, dc * forget);
    }
}

const sb_cell_kernels SB_FOR_ISA(sb_cells) = {
    {rnn_forward, gru_forward, lstm_forward},
    {rnn_backward, gru_backward, lstm_backward},
};

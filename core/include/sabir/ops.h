// Differentiable operations. Tensors are SB_F32 unless stated; a wrong shape fails the run.
// In shapes, `...` is any leading axes. A row's result never depends on the other rows, except in
// sb_batch_norm during training and in the reductions.
#pragma once

#include <sabir/random.h>
#include <sabir/tensor.h>

// ---- Element by element

// b has a's shape, or that of a's last axes (a scalar included), and is repeated over the rest.
SB_API sb_tensor *sb_add(sb_tensor *a, sb_tensor *b);
SB_API sb_tensor *sb_sub(sb_tensor *a, sb_tensor *b);
SB_API sb_tensor *sb_mul(sb_tensor *a, sb_tensor *b);
SB_API sb_tensor *sb_affine(sb_tensor *x, float scale, float offset);
SB_API sb_tensor *sb_scale_rows(sb_tensor *x, sb_tensor *scales); // [..., n], [...] -> [..., n]

// total + weight x term, where either may be NULL for nothing.
static inline sb_tensor *sb_add_term(sb_tensor *total, float weight, sb_tensor *term) {
    if (term && weight != 1)
        term = sb_affine(term, weight, 0);
    return total && term ? sb_add(total, term) : total ?: term;
}

typedef enum { SB_IDENTITY, SB_RELU, SB_TANH, SB_ELU, SB_SIGMOID } sb_activation;
#define SB_ACTIVATION_NAMES "identity|relu|tanh|elu|sigmoid"

SB_API sb_tensor *sb_activate(sb_tensor *x, sb_activation activation);
SB_API sb_tensor *sb_exp(sb_tensor *x);
SB_API sb_tensor *sb_log(sb_tensor *x);
SB_API sb_tensor *sb_square(sb_tensor *x);

// ---- Reductions

SB_API sb_tensor *sb_sum(sb_tensor *x);  // -> a scalar
SB_API sb_tensor *sb_mean(sb_tensor *x); // -> a scalar
SB_API sb_tensor *sb_sum_axis(sb_tensor *x, int axis);

// ---- Rearranging, for any dtype. A negative axis counts from the end.

SB_API sb_tensor *sb_slice(sb_tensor *x, int axis, int start, int length);
SB_API sb_tensor *sb_concat(sb_tensors parts, int axis);
SB_API sb_tensor *sb_stack(sb_tensors parts, int axis);         // along a new axis
SB_API sb_tensor *sb_repeat(sb_tensor *x, int axis, int times); // a b -> a a b b
SB_API sb_tensor *sb_gather(sb_tensor *x, sb_tensor *rows);     // [n, ...], I32 [k...] -> [k..., ...]

// ---- Distributions, over the last axis

SB_API sb_tensor *sb_softmax(sb_tensor *logits);
SB_API sb_tensor *sb_log_softmax(sb_tensor *logits);
SB_API sb_tensor *sb_entropy(sb_tensor *log_probs);                     // [..., n] -> [...], in nats
SB_API sb_tensor *sb_pick(sb_tensor *x, sb_tensor *ids);                // [..., n], I32 [...] -> [...]
SB_API sb_tensor *sb_cross_entropy(sb_tensor *logits, sb_tensor *ids);  // [..., n], I32 [...] -> [...]
SB_API sb_tensor *sb_argmax(sb_tensor *x);                              // -> I32 [...]; the first of equals
SB_API sb_tensor *sb_one_hot(sb_tensor *ids, int n);                    // I32 [...] -> [..., n]
SB_API sb_tensor *sb_categorical(sb_tensor *logits, sb_random *random); // a draw -> I32 [...]

// softmax((logits + Gumbel noise) / temperature), and in *ids its argmax, which is the draw that
// sb_categorical makes from the same stream. With `hard`, the value is one-hot and the gradient unchanged.
SB_API sb_tensor *sb_gumbel_softmax(sb_tensor *logits, float temperature, bool hard, sb_random *random,
                                    sb_tensor **ids);

// For each feature, the sum over items of x softmax(x). [..., items, n] -> [..., n]
SB_API sb_tensor *sb_softmax_pool(sb_tensor *x);

// ---- Products

SB_API sb_tensor *sb_matmul(sb_tensor *a, sb_tensor *b);   // [..., k], [k, n] -> [..., n]
SB_API sb_tensor *sb_matmul_t(sb_tensor *a, sb_tensor *b); // [..., k], [n, k] -> [..., n]
SB_API sb_tensor *sb_unit_rows(sb_tensor *x);              // x / max(|x|, 1e-12) over the last axis

// Each query against its own candidates. [rows, d], [pool, d], I32 [rows, c] -> [rows, c]
SB_API sb_tensor *sb_match(sb_tensor *queries, sb_tensor *pool, sb_tensor *index);

// ---- Layers, each one op

typedef struct {
    sb_tensor *weight; // [inputs, outputs]
    sb_tensor *bias;   // [outputs], or NULL
    sb_activation activation;
    float dropout; // the share of this layer's outputs that is zeroed, the rest being scaled up
} sb_dense;

// The layers in turn. [..., inputs] -> [..., outputs]. Dropout needs `random`; NULL turns it off.
// An I32 x, [rows, ones], stands for rows of zeros with a 1 at each of these places.
SB_API sb_tensor *sb_dense_stack(sb_tensor *x, const sb_dense *layers, int count, sb_random *random);

// sb_dense_stack, then sb_softmax_pool of the first `pooled` outputs, while they are in cache.
// [..., items, inputs] -> [..., pooled], and in *rest (unless NULL) the others, [..., items, outputs -
// pooled].
SB_API sb_tensor *sb_pooled_stack(sb_tensor *x, const sb_dense *layers, int count, sb_random *random,
                                  int pooled, sb_tensor **rest);

typedef struct {
    const sb_dense *items;
    int count;
} sb_dense_layers;

// One or more stacks of the same x, each into its place in `results`. Small ones run side by side on separate
// threads, so no two may share a weight.
SB_API void sb_dense_stacks(sb_tensor *x, const sb_dense_layers *stacks, int count, sb_random *random,
                            sb_tensor **results);

typedef struct {
    sb_tensor *scale, *shift;   // [n]
    sb_tensor *mean, *variance; // [n], running; not differentiated
} sb_norm;

// [rows, n] -> [rows, n], with PyTorch's defaults (momentum 0.1, epsilon 1e-5). In training it uses the
// batch's statistics and moves the running ones; a batch of one row has none, and uses the running ones.
SB_API sb_tensor *sb_batch_norm(sb_tensor *x, const sb_norm *norm, bool training);

typedef enum { SB_RNN, SB_GRU, SB_LSTM } sb_cell_kind;
#define SB_CELL_NAMES "rnn|gru|lstm"

// Equations and gate order are PyTorch's: one gate (tanh), three (r, z, n) or four (i, f, g, o).
typedef struct {
    sb_cell_kind kind;
    sb_tensor *input_weight;            // [inputs, gates x hidden]
    sb_tensor *state_weight;            // [hidden, gates x hidden]
    sb_tensor *input_bias, *state_bias; // [gates x hidden]
} sb_cell;

typedef struct {
    sb_tensor *hidden, *memory; // [rows, hidden]; only an LSTM has memory; NULL stands for zeros
} sb_cell_state;

// One step. `input` is [rows, inputs], or I32 [rows], which stands for one-hot rows. Where `live` (U8 [rows],
// or NULL for all) is 0, the row keeps its state. If `live` is F32, each row's state moves that share of the
// way; the shares get no gradient.
SB_API sb_cell_state sb_cell_step(const sb_cell *cell, sb_tensor *input, sb_cell_state state,
                                  sb_tensor *live);

// A convolution, a ReLU, and a max-pool if `pool` is not 0.
typedef struct {
    sb_tensor *weight; // [kernel, kernel, inputs, outputs]
    sb_tensor *bias;   // [outputs]
    int stride, padding;
    int pool, pool_stride;
} sb_conv;

// The side of a layer's output for an input of `side`; below 1 if the input is too small.
SB_API int sb_conv_side(int side, int kernel, const sb_conv *layer);

// The layers in turn, on pixels / 255. U8 [rows, height, width, channels] -> [rows, height', width', outputs]
SB_API sb_tensor *sb_conv_stack(sb_tensor *images, const sb_conv *layers, int count);

// Reverse-mode differentiation, and how to add an op.
//
// An op computes its outputs at once, then records how to carry gradients back:
//
//     static void double_backward(const sb_op *op) {
//         float *dx = sb_grad(op->inputs.items[0]), *dy = sb_grad(op->outputs.items[0]);
//         for (size_t i = 0; i < op->inputs.items[0]->size; i++)
//             dx[i] += 2 * dy[i];
//     }
//     ...
//     sb_record((sb_op){double_backward, SB_TENSORS(x), SB_TENSORS(y), NULL});
#pragma once

#include <sabir/tensor.h>

typedef struct sb_op {
    void (*backward)(const struct sb_op *op);
    sb_tensors inputs; // NULL items are allowed
    sb_tensors outputs;
    void *saved; // whatever else backward needs, in sb_scratch memory
} sb_op;

// Whether sb_record would keep an op with these inputs: ask before saving work for the backward pass.
SB_API bool sb_will_record(sb_tensors inputs);

// If an input is tracked, copies the op and its lists to the tape and makes the outputs tracked.
// Backward is called only if an output has a gradient and an input wants one. It may run once for each
// sb_backward, so it leaves `saved` and all values as it found them.
SB_API void sb_record(sb_op op);

// In a backward function: x's gradient so far, to read (an output's) or add to (an input's). NULL if x is
// NULL or this pass has no use for its gradient. Call it outside sb_parallel.
SB_API float *sb_grad(sb_tensor *x);

// Memory that lasts until the tape is reset. Not cleared.
SB_API void *sb_scratch(size_t count, size_t size);
SB_API void *sb_scratch_copy(const void *data, size_t size);

// Differentiates the one-element `loss` with respect to `leaves`, and to nothing else. Several passes may
// run over one tape. Each replaces the gradients of its own leaves and leaves those of others alone.
SB_API void sb_backward(sb_tensor *loss, sb_tensors leaves);

// What the last sb_backward over `leaf` gave it, or NULL if none reached it. Valid until the tape is reset.
SB_API float *sb_leaf_grad(const sb_tensor *leaf);

// The core keeps a tape current whenever it calls a plugin; only programs that embed the library need these.
typedef struct sb_tape sb_tape;
SB_API sb_tape *sb_tape_new(void);
SB_API void sb_tape_free(sb_tape *tape);
SB_API sb_tape *sb_tape_use(sb_tape *tape); // for this thread; returns the one that was current
SB_API void sb_tape_reset(void);            // drops every tensor and op, and keeps the memory
SB_API bool sb_tape_recording(bool on);     // returns the former setting; a new tape records

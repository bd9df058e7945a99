// What the library's own ops may ask of the tape, beyond <sabir/tape.h>.
#pragma once

#include <sabir/tape.h>

// Working memory that goes back to the tape for the next op, while it is still in cache. Not cleared.
float *sb_borrow(size_t count);
void sb_give_back(float *memory, size_t count); // NULL is allowed

// Where a gradient goes. Unless `add` is set, `data` holds nothing yet and the op must write all of it.
typedef struct {
    float *data; // NULL if the pass has no use for it
    bool add;
} sb_sink;

// Like sb_grad, without clearing a new buffer. Two inputs may be one tensor, so fill sinks in the order in
// which they were asked for.
sb_sink sb_grad_sink(sb_tensor *x);

bool sb_wants_grad(const sb_tensor *x);
bool sb_is_leaf(const sb_tensor *x);

// An output's gradient, or NULL if none reached it.
float *sb_grad_if_any(const sb_tensor *x);

// Zeroed memory that all ops of this pass share under one key and one `finish`, which is called with it
// after the last op. A note made between passes belongs to the next, and lapses if the tape is reset first.
typedef void sb_finisher(void *note);
void *sb_pass_note(const void *key, size_t size, sb_finisher *finish);

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "tensor/memory.h"
#include "tensor/pass.h"
#include "tensor/poison.h"

typedef struct entry {
    sb_op op;
    struct entry *previous, *next;
    bool wanted; // by the pass under way
    sb_tensor *tensors[];
} entry;

typedef struct note {
    const void *key;
    sb_finisher *finish;
    void *memory;
    struct note *next;
} note;

typedef struct spare {
    struct spare *next;
} spare;

// Buffers for reuse are sorted into four sizes an octave.
enum { SMALLEST_SPARE = 64, SPARE_CLASSES = 4 * 64 };

struct sb_tape {
    sb_arena *arena;
    size_t limit, room; // in bytes
    entry *first, *last;
    bool recording;
    uint64_t era;  // from one reset to the next
    uint64_t pass; // 0 outside sb_backward
    note *notes;
    int classes_used;
    spare *spares[SPARE_CLASSES];
};

static _Thread_local sb_tape *current __attribute__((tls_model("initial-exec")));

// Eras and passes are never numbered alike, even on different tapes, since those share their leaves.
static uint64_t new_stamp(void) {
    static atomic_uint_fast64_t last;
    return atomic_fetch_add_explicit(&last, 1, memory_order_relaxed) + 1;
}

static sb_tape *this_tape(void) {
    SB_REQUIRE(current, "this thread has no tape; see sb_tape_use");
    return current;
}

sb_tape *sb_tape_new(void) {
    sb_tape *tape = calloc(1, sizeof *tape);
    SB_REQUIRE(tape, "out of memory");
    tape->arena = sb_arena_new();
    tape->room = tape->limit = sb_memory_limit();
    tape->recording = true;
    tape->era = new_stamp();
    return tape;
}

void sb_tape_free(sb_tape *tape) {
    if (!tape)
        return;
    if (current == tape)
        current = NULL;
    sb_arena_free(tape->arena);
    free(tape);
}

sb_tape *sb_tape_use(sb_tape *tape) {
    sb_tape *former = current;
    current = tape;
    return former;
}

void sb_tape_reset(void) {
    sb_tape *tape = this_tape();
    sb_arena_reset(tape->arena);
    tape->room = tape->limit;
    memset(tape->spares, 0, (size_t)tape->classes_used * sizeof(spare *));
    tape->classes_used = 0;
    tape->first = tape->last = NULL;
    tape->notes = NULL;
    tape->pass = 0;
    tape->era = new_stamp();
}

bool sb_tape_recording(bool on) {
    bool former = this_tape()->recording;
    current->recording = on;
    return former;
}

// ---- Memory

void *sb_scratch(size_t count, size_t size) {
    sb_tape *tape = this_tape();
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || __builtin_sub_overflow(tape->room, bytes, &tape->room))
        sb_mistake("the activations of one batch pass " SB_MEMORY_LIMIT
                   "; use a smaller batch or smaller sizes",
                   sb_gib(tape->limit));
    return sb_arena_alloc(tape->arena, count, size);
}

void *sb_scratch_copy(const void *data, size_t size) {
    void *copy = sb_scratch(size, 1);
    return size ? memcpy(copy, data, size) : copy;
}

// Rounds *count up to its class's size.
static int spare_class(size_t *count) {
    size_t last = SB_MAX(*count, (size_t)SMALLEST_SPARE) - 1;
    int shift = 61 - __builtin_clzll(last);
    *count = ((last >> shift) + 1) << shift;
    return 4 * shift + (int)(last >> shift) - 4;
}

float *sb_borrow(size_t count) {
    size_t capacity = count;
    spare **spares = &this_tape()->spares[spare_class(&capacity)];
    void *memory = *spares;
    if (memory)
        *spares = (*spares)->next;
    else
        memory = sb_scratch(SB_MAX(capacity, count), sizeof(float));
    SB_POISON(memory, capacity * sizeof(float));
    SB_UNPOISON(memory, count * sizeof(float));
    return memory;
}

void sb_give_back(float *memory, size_t count) {
    if (!memory)
        return;
    int class = spare_class(&count);
    spare *freed = (spare *)memory;
    SB_POISON(memory, count * sizeof(float));
    SB_UNPOISON(freed, sizeof *freed);
    freed->next = current->spares[class];
    current->spares[class] = freed;
    current->classes_used = SB_MAX(current->classes_used, class + 1);
}

// ---- Recording

bool sb_will_record(sb_tensors inputs) {
    if (!this_tape()->recording || current->pass)
        return false;
    for (int i = 0; i < inputs.count; i++)
        if (inputs.items[i] && inputs.items[i]->tracked)
            return true;
    return false;
}

void sb_record(sb_op op) {
    if (!sb_will_record(op.inputs))
        return;
    size_t tensors = (size_t)op.inputs.count + (size_t)op.outputs.count;
    entry *added = sb_scratch(1, sizeof *added + tensors * sizeof(sb_tensor *));
    sb_tensor **inputs = added->tensors, **outputs = inputs + op.inputs.count;
    // A parameter that is frozen here takes no gradient from this op, even if it is trained elsewhere.
    for (int i = 0; i < op.inputs.count; i++) {
        sb_tensor *x = op.inputs.items[i];
        inputs[i] = x && !x->tracked ? sb_detach(x) : x;
    }
    for (int i = 0; i < op.outputs.count; i++) {
        outputs[i] = op.outputs.items[i];
        if (outputs[i])
            outputs[i]->tracked = outputs[i]->dtype == SB_F32;
    }
    op.inputs.items = inputs;
    op.outputs.items = outputs;
    *added = (entry){.op = op, .previous = current->last};
    *(current->last ? &current->last->next : &current->first) = added;
    current->last = added;
}

// ---- Gradients

static sb_tensor *owner(const sb_tensor *x) {
    return x->tape.base ? x->tape.base : (sb_tensor *)x;
}

bool sb_wants_grad(const sb_tensor *x) {
    return x && this_tape()->pass && owner(x)->tape.pass == current->pass;
}

bool sb_is_leaf(const sb_tensor *x) {
    return sb_wants_grad(x) && owner(x)->tape.era;
}

float *sb_grad_if_any(const sb_tensor *x) {
    return sb_wants_grad(x) ? owner(x)->tape.grad : NULL;
}

sb_sink sb_grad_sink(sb_tensor *x) {
    if (!sb_wants_grad(x))
        return (sb_sink){0};
    x = owner(x);
    bool begun = x->tape.grad;
    if (!begun)
        x->tape.grad = sb_borrow(x->size);
    return (sb_sink){x->tape.grad, begun};
}

float *sb_grad(sb_tensor *x) {
    sb_sink sink = sb_grad_sink(x);
    if (sink.data && !sink.add)
        memset(sink.data, 0, x->size * sizeof(float));
    return sink.data;
}

float *sb_leaf_grad(const sb_tensor *leaf) {
    return owner(leaf)->tape.era == this_tape()->era ? owner(leaf)->tape.grad : NULL;
}

void *sb_pass_note(const void *key, size_t size, sb_finisher *finish) {
    for (note *each = current->notes; each; each = each->next)
        if (each->key == key && each->finish == finish)
            return each->memory;
    note *added = sb_scratch(1, sizeof *added);
    *added = (note){key, finish, sb_arena_zeros(current->arena, 1, size), current->notes};
    current->notes = added;
    return added->memory;
}

// ---- The backward pass

static void want(sb_tensor *x, uint64_t leaf_era) {
    if (!x || x->dtype != SB_F32 || sb_wants_grad(x))
        return;
    x = owner(x);
    x->tape.grad = NULL;
    x->tape.pass = current->pass;
    x->tape.era = leaf_era;
}

static void mark_dependents(entry *first) {
    for (entry *each = first; each; each = each->next) {
        each->wanted = false;
        for (int i = 0; i < each->op.inputs.count && !each->wanted; i++)
            each->wanted = sb_wants_grad(each->op.inputs.items[i]);
        for (int i = 0; i < each->op.outputs.count && each->wanted; i++)
            want(each->op.outputs.items[i], 0);
    }
}

static bool any_has_grad(sb_tensors tensors) {
    for (int i = 0; i < tensors.count; i++)
        if (sb_grad_if_any(tensors.items[i]))
            return true;
    return false;
}

static void recycle_grads(sb_tensors tensors) {
    for (int i = 0; i < tensors.count; i++) {
        sb_tensor *x = tensors.items[i];
        if (sb_grad_if_any(x) && !sb_is_leaf(x)) {
            sb_give_back(owner(x)->tape.grad, x->size);
            owner(x)->tape.grad = NULL;
        }
    }
}

void sb_backward(sb_tensor *loss, sb_tensors leaves) {
    sb_tape *tape = this_tape();
    SB_REQUIRE(loss->dtype == SB_F32 && loss->size == 1, "sb_backward: the loss must be one number, not %zu",
               loss->size);
    SB_REQUIRE(!tape->pass, "sb_backward: called from a backward function");
    tape->pass = new_stamp();
    for (int i = 0; i < leaves.count; i++)
        want(leaves.items[i], tape->era);
    mark_dependents(tape->first);

    if (sb_wants_grad(loss))
        *sb_grad(loss) = 1;
    for (entry *each = tape->last; each; each = each->previous) {
        if (each->wanted && any_has_grad(each->op.outputs)) {
            each->op.backward(&each->op);
            recycle_grads(each->op.outputs);
        }
    }
    for (; tape->notes; tape->notes = tape->notes->next)
        tape->notes->finish(tape->notes->memory);
    tape->pass = 0;
}

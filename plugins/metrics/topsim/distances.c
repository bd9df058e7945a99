// A block of the corpus's distinct pairs lies across vector lanes, and each later pair is compared with all
// of them at once. Edit distances use the bit-parallel method of Myers (1999), with a message cut into 16-bit
// words so that short ones fill their lanes and long ones need no other code.
#include "distances.h"

#include <sabir/threads.h>

#include <string.h>

enum { WORD_BITS = 16, VECTOR_LANES = 8, VECTORS = 4, LANES = VECTORS * VECTOR_LANES };
enum { COPIES = 4 }; // of the table, so that neighbouring lanes need not wait for one counter

typedef uint16_t vector __attribute__((vector_size(2 * VECTOR_LANES)));

typedef union {
    vector part[VECTORS];
    uint16_t lane[LANES];
} lanes;

// In the table of prefix distances, the cells that are one more, or one less, than their neighbour.
typedef struct {
    vector plus, minus;
} deltas;

// One thread's block and counts.
typedef struct {
    int words;                // that the block's longest message takes
    lanes *matches;           // [word, symbol]: the positions that hold the symbol
    lanes *used;              // [word]: the positions inside the message
    int (*attributes)[LANES]; // [field]
    uint64_t weights[LANES];
    deltas (*carries)[VECTORS]; // [position of the other message]: what one word hands to the next
    uint64_t *counts;           // [cell, COPIES]
} workspace;

typedef struct {
    const sb_corpus *corpus;
    int fields, longest, symbols, blocks;
    workspace *spaces;
} job;

static int words_for(int length) {
    return (length + WORD_BITS - 1) / WORD_BITS;
}

// Flips the block's bits, so that a second call leaves the tables clear.
static void toggle_block(const job *work, workspace *space, int block) {
    const sb_corpus *corpus = work->corpus;
    space->words = 0;
    memset(space->weights, 0, sizeof space->weights);
    for (int lane = 0; lane < SB_MIN(LANES, corpus->pair_count - block * LANES); lane++) {
        sb_pair pair = corpus->pairs[block * LANES + lane];
        sb_phrase message = corpus->messages[pair.message];
        space->weights[lane] = pair.count;
        space->words = SB_MAX(space->words, words_for(message.length));
        for (int field = 0; field < work->fields; field++)
            space->attributes[field][lane] = corpus->meanings[pair.meaning].values[field];
        for (int i = 0; i < message.length; i++) {
            size_t word = i / WORD_BITS;
            space->matches[word * work->symbols + message.values[i]].lane[lane] ^= 1 << i % WORD_BITS;
            space->used[word].lane[lane] ^= 1 << i % WORD_BITS;
        }
    }
}

// Moves a word's column on by one symbol. `carry` is the horizontal delta above the word; the one at its
// bottom is returned.
static inline deltas advance(deltas *column, vector match, deltas carry) {
    vector vertical = match | column->minus;
    match |= carry.minus;
    vector horizontal = (((match & column->plus) + column->plus) ^ column->plus) | match;
    vector plus = column->minus | ~(horizontal | column->plus), minus = column->plus & horizontal;
    deltas out = {plus >> (WORD_BITS - 1), minus >> (WORD_BITS - 1)};
    plus = plus << 1 | carry.plus;
    minus = minus << 1 | carry.minus;
    *column = (deltas){minus | ~(vertical | plus), plus & vertical};
    return out;
}

static inline vector count_bits(vector x) {
    x -= x >> 1 & 0x5555;
    x = (x & 0x3333) + (x >> 2 & 0x3333);
    x = (x + (x >> 4)) & 0x0F0F;
    return (x + (x >> 8)) & 0x1F;
}

// Adds the deltas of one word's last column to `edits`. With constant flags, the carries compile away.
__attribute__((always_inline)) static inline void add_word(const job *work, workspace *space, size_t word,
                                                           sb_phrase other, bool first, bool last,
                                                           lanes *edits) {
    const vector zero = {0};
    const lanes *matches = space->matches + word * work->symbols;
    deltas column[VECTORS];
    for (int v = 0; v < VECTORS; v++)
        column[v] = (deltas){~zero, zero};
    for (int i = 0; i < other.length; i++)
        for (int v = 0; v < VECTORS; v++) {
            deltas carry = first ? (deltas){zero + 1, zero} : space->carries[i][v];
            carry = advance(&column[v], matches[other.values[i]].part[v], carry);
            if (!last)
                space->carries[i][v] = carry;
        }
    for (int v = 0; v < VECTORS; v++) {
        vector used = space->used[word].part[v];
        edits->part[v] += count_bits(column[v].plus & used) - count_bits(column[v].minus & used);
    }
}

static void edit_distances(const job *work, workspace *space, sb_phrase other, lanes *edits) {
    for (int lane = 0; lane < LANES; lane++)
        edits->lane[lane] = (uint16_t)other.length;
    if (space->words == 1)
        add_word(work, space, 0, other, true, true, edits);
    else
        for (int word = 0; word < space->words; word++)
            add_word(work, space, word, other, word == 0, false, edits);
}

static void compare_with_block(const job *work, workspace *space, sb_pair other, uint64_t weight) {
    lanes edits;
    edit_distances(work, space, work->corpus->messages[other.message], &edits);
    const int *meaning = work->corpus->meanings[other.meaning].values;
    int cells[LANES], columns = work->longest + 1;
    for (int lane = 0; lane < LANES; lane++)
        cells[lane] = edits.lane[lane];
    for (int field = 0; field < work->fields; field++)
        for (int lane = 0; lane < LANES; lane++)
            cells[lane] += -(space->attributes[field][lane] != meaning[field]) & columns;
    uint64_t *restrict counts = space->counts;
#pragma GCC unroll 32
    for (int lane = 0; lane < LANES; lane++)
        counts[(size_t)cells[lane] * COPIES + lane % COPIES] += weight * space->weights[lane];
}

// Counts ordered pairs: those inside the block are met in both orders, the others once for both.
static void count_block(const job *work, workspace *space, int block) {
    toggle_block(work, space, block);
    for (int i = block * LANES; i < work->corpus->pair_count; i++) {
        sb_pair other = work->corpus->pairs[i];
        compare_with_block(work, space, other, other.count * (i / LANES == block ? 1 : 2));
    }
    toggle_block(work, space, block);
}

// An item is an early block and a late one, which makes all items cost the same.
static void count_blocks(void *context, int begin, int end, int part) {
    const job *work = context;
    for (int early = begin; early < end; early++) {
        int late = work->blocks - 1 - early;
        count_block(work, &work->spaces[part], early);
        if (late != early)
            count_block(work, &work->spaces[part], late);
    }
}

static job measure(const sb_corpus *corpus) {
    job work = {.corpus = corpus,
                .fields = corpus->meanings[0].length,
                .blocks = (corpus->pair_count + LANES - 1) / LANES};
    for (const sb_phrase *message = corpus->messages; message < corpus->messages + corpus->message_count;
         message++) {
        work.longest = SB_MAX(work.longest, message->length);
        for (int i = 0; i < message->length; i++)
            work.symbols = SB_MAX(work.symbols, message->values[i] + 1);
    }
    return work;
}

static workspace new_workspace(sb_arena *arena, const job *work, size_t cells) {
    size_t words = words_for(work->longest);
    return (workspace){.matches = sb_arena_zeros(arena, words * work->symbols, sizeof(lanes)),
                       .used = sb_arena_zeros(arena, words, sizeof(lanes)),
                       .attributes = sb_arena_zeros(arena, work->fields, sizeof(int[LANES])),
                       .carries = sb_arena_alloc(arena, work->longest, sizeof(deltas[VECTORS])),
                       .counts = sb_arena_zeros(arena, cells * COPIES, sizeof(uint64_t))};
}

distance_table count_distances(sb_arena *arena, const sb_corpus *corpus) {
    job work = measure(corpus);
    size_t cells = (size_t)(work.fields + 1) * (work.longest + 1);
    size_t cost = (size_t)corpus->pair_count * LANES * (work.fields + work.longest);
    int items = (work.blocks + 1) / 2, parts = sb_parts(items, cost);
    work.spaces = sb_arena_alloc(arena, parts, sizeof *work.spaces);
    for (int part = 0; part < parts; part++)
        work.spaces[part] = new_workspace(arena, &work, cells);
    sb_parallel(items, cost, count_blocks, &work);

    uint64_t *counts = sb_arena_zeros(arena, cells, sizeof *counts);
    for (int part = 0; part < parts; part++)
        for (size_t i = 0; i < cells * COPIES; i++)
            counts[i / COPIES] += work.spaces[part].counts[i];
    counts[0] -= corpus->total; // nothing is paired with itself
    for (size_t cell = 0; cell < cells; cell++)
        counts[cell] /= 2;
    return (distance_table){work.fields + 1, work.longest + 1, counts};
}

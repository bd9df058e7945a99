// A block of the corpus's distinct pairs lies across vector lanes, and each later pair is compared with all
// of them at once. Edit distances use the bit-parallel method of Myers (1999), with a message cut into 16-bit
// words so that short ones fill their lanes and long ones need no other code.
#include "distances.h"

#include <sabir/threads.h>

#include <math.h>
#include <string.h>

#define INLINE __attribute__((always_inline)) static inline

enum { WORD_BITS = 16, LANES = 64 };
enum { COPIES = 4 }; // of the table, so that neighbouring lanes need not wait for one counter

typedef uint16_t lanes[LANES];

// In the table of prefix distances, the cells that are one more, or one less, than their neighbour.
typedef struct {
    lanes plus, minus;
} deltas;

// One thread's block and counts.
typedef struct {
    int words;                // that the block's longest message takes
    lanes *matches;           // [symbol, word]: the positions that hold the symbol
    lanes *used;              // [word]: the positions inside the message
    int (*attributes)[LANES]; // [field]
    double (*points)[LANES];  // [field]
    uint64_t weights[LANES];
    lanes lengths;
    deltas *column;   // [word]
    uint64_t *counts; // [cell, COPIES]
} workspace;

typedef struct {
    const sb_corpus *corpus;
    distances kinds;
    int fields, longest, symbols, blocks;
    workspace *spaces;
} job;

static int words_for(int length) {
    return (length + WORD_BITS - 1) / WORD_BITS;
}

// Flips the block's bits, so that a second call leaves the tables clear.
static void toggle_block(const job *work, workspace *space, int block) {
    const sb_corpus *corpus = work->corpus;
    const sb_pair *pairs = corpus->pairs + (size_t)block * LANES;
    int count = SB_MIN(LANES, corpus->pair_count - block * LANES);
    space->words = 0;
    for (int lane = 0; lane < count; lane++)
        space->words = SB_MAX(space->words, words_for(corpus->messages[pairs[lane].message].length));
    memset(space->weights, 0, sizeof space->weights);
    for (int lane = 0; lane < count; lane++) {
        sb_pair pair = pairs[lane];
        sb_phrase message = corpus->messages[pair.message];
        space->weights[lane] = pair.count;
        space->lengths[lane] = message.length;
        for (int field = 0; field < work->fields; field++)
            space->attributes[field][lane] = corpus->meanings[pair.meaning].values[field];
        for (int field = 0; work->kinds.points && field < work->fields; field++)
            space->points[field][lane] = work->kinds.points[(size_t)pair.meaning * work->fields + field];
        for (int i = 0; i < message.length; i++) {
            size_t word = i / WORD_BITS;
            space->matches[(size_t)message.values[i] * space->words + word][lane] ^= 1 << i % WORD_BITS;
            space->used[word][lane] ^= 1 << i % WORD_BITS;
        }
    }
}

// Moves a word's column on by one symbol. `carry` comes in as the horizontal delta above the word, and leaves
// as the one at its bottom.
INLINE void advance(deltas *restrict column, const uint16_t *restrict matches, deltas *restrict carry) {
    for (int i = 0; i < LANES; i++) {
        uint16_t vertical = matches[i] | column->minus[i], match = matches[i] | carry->minus[i];
        uint16_t horizontal = (((match & column->plus[i]) + column->plus[i]) ^ column->plus[i]) | match;
        uint16_t plus = column->minus[i] | ~(horizontal | column->plus[i]),
                 minus = column->plus[i] & horizontal;
        uint16_t plus_above = plus << 1 | carry->plus[i], minus_above = minus << 1 | carry->minus[i];
        carry->plus[i] = plus >> (WORD_BITS - 1);
        carry->minus[i] = minus >> (WORD_BITS - 1);
        column->plus[i] = minus_above | ~(vertical | plus_above);
        column->minus[i] = plus_above & vertical;
    }
}

INLINE void fill(deltas *out, uint16_t plus) {
    for (int i = 0; i < LANES; i++) {
        out->plus[i] = plus;
        out->minus[i] = 0;
    }
}

INLINE uint16_t count_bits(uint16_t x) {
    x -= x >> 1 & 0x5555;
    x = (x & 0x3333) + (x >> 2 & 0x3333);
    x = (x + (x >> 4)) & 0x0F0F;
    return (x + (x >> 8)) & 0x1F;
}

// A distance is the top of the last column, which is the other message's length, plus that column's deltas.
INLINE void edit_distances(const workspace *space, deltas *restrict column, size_t words, sb_phrase other,
                           uint16_t *restrict edits) {
    for (size_t word = 0; word < words; word++)
        fill(&column[word], UINT16_MAX);
    for (int i = 0; i < other.length; i++) {
        deltas carry;
        fill(&carry, 1);
        for (size_t word = 0; word < words; word++)
            advance(&column[word], space->matches[other.values[i] * words + word], &carry);
    }
    for (int i = 0; i < LANES; i++)
        edits[i] = (uint16_t)other.length;
    for (size_t word = 0; word < words; word++)
        for (int i = 0; i < LANES; i++)
            edits[i] += count_bits(column[word].plus[i] & space->used[word][i]) -
                        count_bits(column[word].minus[i] & space->used[word][i]);
}

// A position that only one of the two reaches counts as differing.
INLINE void differing_positions(const workspace *space, sb_phrase other, uint16_t *restrict differing) {
    for (int lane = 0; lane < LANES; lane++)
        differing[lane] = SB_MAX(space->lengths[lane], other.length);
    for (int i = 0; i < SB_MIN(other.length, space->words * WORD_BITS); i++) {
        const uint16_t *matches = space->matches[(size_t)other.values[i] * space->words + i / WORD_BITS];
        for (int lane = 0; lane < LANES; lane++)
            differing[lane] -= matches[lane] >> i % WORD_BITS & 1;
    }
}

INLINE void message_distances(const job *work, workspace *space, sb_phrase message, uint16_t *restrict out) {
    deltas one_word;
    if (work->kinds.message == DIFFERING_POSITIONS)
        differing_positions(space, message, out);
    else if (space->words == 1) // the usual case, in which the carries compile away
        edit_distances(space, &one_word, 1, message, out);
    else
        edit_distances(space, space->column, space->words, message, out);
}

// ---- Distances that are small whole numbers, and so index a table

SB_VECTORISED static void compare_with_block(const job *work, workspace *space, sb_pair other,
                                             uint64_t weight) {
    lanes edits;
    message_distances(work, space, work->corpus->messages[other.message], edits);
    const int *meaning = work->corpus->meanings[other.meaning].values;
    int cells[LANES], columns = work->longest + 1;
    for (int lane = 0; lane < LANES; lane++)
        cells[lane] = edits[lane];
    for (int field = 0; field < work->fields; field++)
        for (int lane = 0; lane < LANES; lane++)
            cells[lane] += -(space->attributes[field][lane] != meaning[field]) & columns;
    uint64_t *restrict counts = space->counts;
#pragma GCC unroll 64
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

static workspace new_workspace(sb_arena *arena, const job *work, size_t cells) {
    size_t words = words_for(work->longest);
    return (workspace){.matches = sb_arena_zeros(arena, words * work->symbols, sizeof(lanes)),
                       .used = sb_arena_zeros(arena, words, sizeof(lanes)),
                       .attributes = sb_arena_zeros(arena, work->fields, sizeof(int[LANES])),
                       .points = sb_arena_zeros(arena, work->fields, sizeof(double[LANES])),
                       .column = sb_arena_alloc(arena, words, sizeof(deltas)),
                       .counts = sb_arena_zeros(arena, cells * COPIES, sizeof(uint64_t))};
}

static void count_in_table(sb_arena *arena, job *work, cell_table *table) {
    const size_t columns = work->longest + 1, cells = (work->fields + 1) * columns;
    size_t cost = (size_t)work->corpus->pair_count * LANES * (work->fields + work->longest);
    int items = (work->blocks + 1) / 2, parts = sb_parts(items, cost);
    work->spaces = sb_arena_alloc(arena, parts, sizeof *work->spaces);
    for (int part = 0; part < parts; part++)
        work->spaces[part] = new_workspace(arena, work, cells);
    sb_parallel(items, cost, count_blocks, work);

    for (size_t i = 0; i < cells; i++) {
        uint64_t count = i ? 0 : -work->corpus->total; // nothing is paired with itself
        for (int copy = 0; copy < parts * COPIES; copy++)
            count += work->spaces[copy / COPIES].counts[i * COPIES + copy % COPIES];
        const size_t attributes = i / columns;
        add_cell(table, (cell){(float)attributes, (float)(i % columns), count / 2});
    }
}

// ---- Any other distances

// Floats merge distances that differ only by the rounding of doubles. Cosines are moved away from 0 for that.
INLINE void meaning_distances(const job *work, const workspace *space, int meaning, float *restrict out) {
    const int *values = work->corpus->meanings[meaning].values;
    double sums[LANES] = {0};
    for (int field = 0; field < work->fields; field++) {
        const double own =
            work->kinds.points ? work->kinds.points[(size_t)meaning * work->fields + field] : 0;
        const double *others = space->points[field];
        if (work->kinds.meaning == DIFFERING_ATTRIBUTES)
            for (int lane = 0; lane < LANES; lane++)
                sums[lane] += space->attributes[field][lane] != values[field];
        else if (work->kinds.meaning == MANHATTAN)
            for (int lane = 0; lane < LANES; lane++)
                sums[lane] += fabs(others[lane] - own);
        else // between points of length 1, this rises with the cosine distance
            for (int lane = 0; lane < LANES; lane++)
                sums[lane] += (others[lane] - own) * (others[lane] - own);
    }
    for (int lane = 0; lane < LANES; lane++)
        out[lane] = (float)(sums[lane] + (work->kinds.meaning == COSINE));
}

// `earlier` lanes come before `other` in the corpus; if that is not all of them, the next is `other` itself.
SB_VECTORISED static void hash_with_block(const job *work, workspace *space, sb_pair other, int earlier,
                                          cell_table *table) {
    const sb_phrase message = work->corpus->messages[other.message];
    lanes edits;
    float meanings[LANES], messages[LANES];
    message_distances(work, space, message, edits);
    meaning_distances(work, space, other.meaning, meanings);
    for (int lane = 0; lane < LANES; lane++)
        messages[lane] = (float)edits[lane] / (float)(work->kinds.message == NORMALISED_EDIT
                                                          ? SB_MAX(space->lengths[lane] + message.length, 1)
                                                          : 1);
    for (int lane = 0; lane < earlier; lane++)
        add_cell(table, (cell){meanings[lane], messages[lane], other.count * space->weights[lane]});
    if (earlier < LANES)
        add_cell(table, (cell){meanings[earlier], 0, other.count * (other.count - 1) / 2});
}

static bool count_by_hashing(sb_arena *arena, const job *work, cell_table *table) {
    workspace space = new_workspace(arena, work, 0);
    for (int block = 0; block < work->blocks; block++) {
        toggle_block(work, &space, block);
        for (int i = block * LANES; i < work->corpus->pair_count; i++) {
            hash_with_block(work, &space, work->corpus->pairs[i], SB_MIN(i - block * LANES, LANES), table);
            if (table->used > MOST_CELLS)
                return false;
        }
        toggle_block(work, &space, block);
    }
    return true;
}

// ---- Choosing between them

static job measure(const sb_corpus *corpus, distances kinds) {
    job work = {.corpus = corpus,
                .kinds = kinds,
                .fields = corpus->meanings[0].length,
                .blocks = (corpus->pair_count + LANES - 1) / LANES};
    bool is_ragged = false;
    for (const sb_phrase *message = corpus->messages; message < corpus->messages + corpus->message_count;
         message++) {
        is_ragged |= message->length != corpus->messages->length;
        work.longest = SB_MAX(work.longest, message->length);
        for (int i = 0; i < message->length; i++)
            work.symbols = SB_MAX(work.symbols, message->values[i] + 1);
    }
    if (kinds.message == NORMALISED_EDIT && !is_ragged) // the ranks are the same
        work.kinds.message = EDIT;
    return work;
}

const char *count_distances(sb_arena *arena, const sb_corpus *corpus, distances kinds, cell_table *table) {
    enum { MOST_MATCH_WORDS = 1 << 22, MOST_INDEXED_CELLS = 1 << 18 };
    job work = measure(corpus, kinds);
    if ((size_t)words_for(work.longest) * work.symbols > MOST_MATCH_WORDS)
        return "the longest message times the vocabulary passes the limit of 67 million";
    if (kinds.meaning == DIFFERING_ATTRIBUTES && work.kinds.message != NORMALISED_EDIT &&
        (size_t)work.fields * work.longest < MOST_INDEXED_CELLS)
        count_in_table(arena, &work, table);
    else if (!count_by_hashing(arena, &work, table))
        return "the distances pass the limit of 16 million different values; use fewer messages";
    return NULL;
}

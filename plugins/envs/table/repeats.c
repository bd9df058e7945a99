// Finds cells that repeat an earlier one byte for byte, so that each spelling is read as a value only a few
// times. Each thread remembers recent cells in a table of fixed size for each column.
#include "grid.h"

#include <sabir/dataset.h>
#include <sabir/heap.h>
#include <sabir/threads.h>

#include <string.h>

enum { MOST_SLOTS_A_COLUMN = 1 << 12, MOST_SLOTS = 1 << 17, ROWS_AT_ONCE = 128 };

// The top byte of a key says what the rest is. A free slot has neither mark.
static const uint64_t BYTES = 1ULL << 56, HASH = 2ULL << 56;

typedef struct {
    uint64_t low, high;
} key;

typedef struct {
    key key;
    const char *bytes;
    int item;
} slot;

typedef struct {
    const grid *grid;
    const repeats *columns;
    int count, first_item;
} matching;

// All ones up to the first byte that is NUL, and throughout if there is none.
static uint64_t before_nul(uint64_t bytes) {
    const uint64_t nuls = (bytes - 0x0101010101010101) & ~bytes & 0x8080808080808080;
    return (nuls & -nuls) - 1;
}

static inline key key_of_word(const char *word) {
    uint64_t low, high;
    memcpy(&low, word, sizeof low);
    memcpy(&high, word + sizeof low, sizeof high);
    const uint64_t in_low = before_nul(low), in_high = before_nul(high) & -(in_low >> 63);
    return in_high >> 63 ? (key){sb_hash(word, strlen(word), 0), HASH}
                         : (key){low & in_low, (high & in_high) | BYTES};
}

static inline key key_of_element(const char *element, size_t size) {
    uint64_t low = 0;
    if (size > sizeof low)
        return (key){sb_hash(element, size, 0), HASH};
    if (size == sizeof low)
        memcpy(&low, element, sizeof low);
    else
        for (size_t i = 0; i < size; i++)
            low = low << 8 | (uint8_t)element[i];
    return (key){low, BYTES};
}

// `size` is 0 for words.
static inline bool holds(const slot *s, key k, const char *bytes, size_t size) {
    return s->key.low == k.low && s->key.high == k.high &&
           (k.high != HASH || !(size ? memcmp(s->bytes, bytes, size) : strcmp(s->bytes, bytes)));
}

// A key may be in either slot of a pair.
static inline int recall(slot *slots, int bits, key k, const char *bytes, size_t size, int item) {
    const unsigned __int128 product =
        (unsigned __int128)(k.low ^ 0xBF58476D1CE4E5B9) * (k.high ^ 0x9E3779B97F4A7C15);
    const size_t place = (uint64_t)(product ^ product >> 64) >> (64 - bits);
    slot *own = &slots[place], *other = &slots[place ^ 1];
    if (__builtin_expect(holds(own, k, bytes, size), 1))
        return own->item;
    if (holds(other, k, bytes, size))
        return other->item;
    *(own->bytes && !other->bytes ? other : own) = (slot){k, bytes, item};
    return item;
}

static void match_words(const matching *m, repeats r, slot *slots, int bits, int begin, int end) {
    const size_t columns = m->grid->columns;
    const char *const *word = m->grid->sheet.cells + begin * columns + r.column;
    for (int item = m->first_item + begin, last = m->first_item + end; item < last; item++, word += columns)
        r.earlier[item] = recall(slots, bits, key_of_word(*word), *word, 0, item);
}

static void match_elements(const matching *m, repeats r, slot *slots, int bits, int begin, int end) {
    const grid g = *m->grid;
    for (int row = begin, item = m->first_item + begin; row < end; row++, item++) {
        const char *element = element_at(&g, row, r.column);
        r.earlier[item] =
            recall(slots, bits, key_of_element(element, g.numbers.size), element, g.numbers.size, item);
    }
}

static void match_rows(void *context, int begin, int end, int part) {
    (void)part;
    const matching *m = context;
    const int bits =
        (int)g_bit_storage(MIN(MIN(MOST_SLOTS / m->count, MOST_SLOTS_A_COLUMN), end - begin) / 2);
    SB_LOCAL slot *slots = sb_allocate((size_t)m->count << bits, sizeof *slots);
    for (int first = begin; first < end; first += ROWS_AT_ONCE)
        for (int i = 0; i < m->count; i++)
            (m->grid->sheet.cells ? match_words : match_elements)(
                m, m->columns[i], slots + ((size_t)i << bits), bits, first, MIN(first + ROWS_AT_ONCE, end));
}

void find_repeats(const grid *g, int first_item, const repeats *columns, int count) {
    if (count)
        sb_parallel(g->rows, (size_t)count * 16, match_rows, &(matching){g, columns, count, first_item});
}

#include <sabir/dataset.h>
#include <sabir/heap.h>

#include <glib.h>
#include <string.h>
#include <xxhash.h>

// Where the library can choose its instruction set at run time, this header makes it do so.
#if defined(__x86_64__) && __has_include(<xxh_x86dispatch.h>)
#include <xxh_x86dispatch.h>
#endif

uint64_t sb_hash(const void *bytes, size_t size, uint64_t seed) {
    return XXH3_64bits_withSeed(bytes, size, seed);
}

int sb_number_rows(const void *rows, size_t size, int count, int *numbers) {
    const char *bytes = rows;
    const size_t mask = ((size_t)2 << g_bit_storage(count)) - 1;
    SB_LOCAL int *firsts = sb_allocate(mask + 1, sizeof(int)); // open addressing: 1 + a row, or 0
    int distinct = 0;
    for (int row = 0; row < count; row++) {
        const char *own = bytes + row * size;
        size_t slot = sb_hash(own, size, 0) & mask;
        while (firsts[slot] && memcmp(own, bytes + (firsts[slot] - 1) * size, size) != 0)
            slot = (slot + 1) & mask;
        numbers[row] = firsts[slot] ? numbers[firsts[slot] - 1] : distinct++;
        firsts[slot] = firsts[slot] ?: row + 1;
    }
    return distinct;
}

#include <sabir/heap.h>

void *sb_allocate(size_t count, size_t size) {
    void *memory = calloc(count ?: 1, size ?: 1);
    SB_REQUIRE(memory, "out of memory: could not get %zu x %zu bytes", count, size);
    return memory;
}

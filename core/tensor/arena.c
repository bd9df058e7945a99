#include <sabir/base.h>

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "tensor/memory.h"
#include "tensor/poison.h"

enum { ALIGNMENT = 64, FIRST_CHUNK = 1 << 16, HUGE_PAGE = 1 << 21, FEWEST_LAZY_BYTES = 32 * HUGE_PAGE };

// After an array, so that a prefetcher that runs past its end takes no lines from another thread. It is an
// odd number of lines, so that arrays of one size start in different sets of the cache.
enum { LEAST_STREAMED = 2048, GAP = 49 * ALIGNMENT };

// Far more than any machine has, and small enough that sums of sizes cannot overflow.
static const size_t largest_request = (size_t)1 << 46;

typedef struct chunk {
    struct chunk *older;
    size_t capacity;
    _Alignas(ALIGNMENT) char bytes[];
} chunk;

struct sb_arena {
    chunk *newest;
    size_t used;     // of the newest chunk
    size_t capacity; // of all chunks
    size_t spent;    // of the older chunks
};

static size_t round_up(size_t size, size_t unit) {
    return (size + unit - 1) / unit * unit;
}

static void add_chunk(sb_arena *arena, size_t capacity) {
    size_t alignment = capacity >= HUGE_PAGE ? HUGE_PAGE : ALIGNMENT;
    size_t size = round_up(sizeof(chunk) + capacity, alignment);
    chunk *fresh = aligned_alloc(alignment, size);
    SB_REQUIRE(fresh, "out of memory: could not get %zu more bytes", size);
    if (alignment == HUGE_PAGE)
        madvise(fresh, size, MADV_HUGEPAGE);
    fresh->older = arena->newest;
    fresh->capacity = size - sizeof(chunk);
    SB_POISON(fresh->bytes, fresh->capacity);
    arena->newest = fresh;
    arena->spent += arena->used;
    arena->used = 0;
    arena->capacity += fresh->capacity;
}

static void free_chunks(sb_arena *arena) {
    for (chunk *each = arena->newest, *older; each; each = older) {
        older = each->older;
        free(each);
    }
    *arena = (sb_arena){0};
}

sb_arena *sb_arena_new(void) {
    sb_arena *arena = calloc(1, sizeof *arena);
    SB_REQUIRE(arena, "out of memory");
    add_chunk(arena, FIRST_CHUNK);
    return arena;
}

void sb_arena_free(sb_arena *arena) {
    if (arena)
        free_chunks(arena);
    free(arena);
}

// Several chunks become one, so that the same requests fit again in any order.
void sb_arena_reset(sb_arena *arena) {
    if (arena->newest->older) {
        size_t capacity = arena->capacity;
        free_chunks(arena);
        add_chunk(arena, capacity);
    }
    SB_POISON(arena->newest->bytes, arena->used);
    arena->used = 0;
}

void *sb_arena_alloc(sb_arena *arena, size_t count, size_t size) {
    size_t bytes;
    SB_REQUIRE(!__builtin_mul_overflow(count, size, &bytes) && bytes <= largest_request,
               "out of memory: %zu items of %zu bytes are too many", count, size);
    size_t taken = round_up(bytes + SB_GUARD_BYTES + (bytes >= LEAST_STREAMED ? GAP : 0), ALIGNMENT);
    if (taken > arena->newest->capacity - arena->used)
        add_chunk(arena, SB_MAX(taken, arena->capacity / 2));
    void *memory = arena->newest->bytes + arena->used;
    arena->used += taken;
    SB_UNPOISON(memory, bytes);
    return memory;
}

// The system clears whole pages when they are first used, so a model that is only checked, or is refused for
// its size, takes no memory.
void *sb_arena_zeros(sb_arena *arena, size_t count, size_t size) {
    char *memory = sb_arena_alloc(arena, count, size);
    const size_t bytes = count * size, head = round_up((uintptr_t)memory, HUGE_PAGE) - (uintptr_t)memory;
    const size_t pages = bytes < FEWEST_LAZY_BYTES ? 0 : (bytes - head) / HUGE_PAGE * HUGE_PAGE;
    if (!pages || madvise(memory + head, pages, MADV_DONTNEED))
        return memset(memory, 0, bytes);
    memset(memory + head + pages, 0, bytes - head - pages);
    return memset(memory, 0, head);
}

size_t sb_arena_size(const sb_arena *arena) {
    return arena->spent + arena->used;
}

char *sb_arena_printf(sb_arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    SB_REQUIRE(length >= 0, "could not format '%s'", format);

    char *text = sb_arena_alloc(arena, (size_t)length + 1, 1);
    va_start(arguments, format);
    vsnprintf(text, (size_t)length + 1, format, arguments);
    va_end(arguments);
    return text;
}

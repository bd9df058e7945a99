// Failure and memory, for every other header.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SB_API __attribute__((visibility("default")))
#define SB_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define SB_COUNT(array) ((int)(sizeof(array) / sizeof *(array)))
#define SB_MIN(a, b) ((a) < (b) ? (a) : (b))
#define SB_MAX(a, b) ((a) > (b) ? (a) : (b))

// Compiles a function of plain loops a second time, for processors with AVX2. Both give the same results.
#ifdef __x86_64__
#define SB_VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define SB_VECTORISED
#endif

// The process's exit status.
typedef enum { SB_DONE = 0, SB_FAILURE = 1, SB_MISTAKE = 2 } sb_status;

// Both print the message and exit. A mistake is a fault in the user's input; a failure is anything else.
SB_API _Noreturn void sb_fail(const char *format, ...) SB_PRINTF(1);
SB_API _Noreturn void sb_mistake(const char *format, ...) SB_PRINTF(1);

// Checks a caller's side of a contract, in every build.
#define SB_REQUIRE(condition, ...) (__builtin_expect(!!(condition), 1) ? (void)0 : sb_fail(__VA_ARGS__))

// Runs once, before the message is printed. It may leave by longjmp. NULL removes it.
typedef void sb_failure_handler(sb_status status, const char *message, void *context);
SB_API void sb_on_failure(sb_failure_handler *handler, void *context);

// An arena hands out 64-byte-aligned memory and takes it all back at once. Allocation fails the run
// rather than return NULL. One thread at a time may use an arena.
typedef struct sb_arena sb_arena;
SB_API sb_arena *sb_arena_new(void);
SB_API void sb_arena_free(sb_arena *arena);
SB_API void sb_arena_reset(sb_arena *arena);                             // keeps the memory for reuse
SB_API void *sb_arena_alloc(sb_arena *arena, size_t count, size_t size); // not cleared
SB_API void *sb_arena_zeros(sb_arena *arena, size_t count, size_t size);
SB_API char *sb_arena_printf(sb_arena *arena, const char *format, ...) SB_PRINTF(2);

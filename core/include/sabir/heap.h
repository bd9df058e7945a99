// Memory for less than an arena's life, such as the working space of a loader.
#pragma once

#include <sabir/base.h>

#include <stdlib.h>

// As calloc, but it fails the run rather than return NULL. Any thread may call it.
SB_API void *sb_allocate(size_t count, size_t size);

static inline void sb_free_local(void *variable) {
    free(*(void **)variable);
}

// Frees a pointer when its scope ends:  SB_LOCAL int *counts = sb_allocate(n, sizeof *counts);
#define SB_LOCAL __attribute__((cleanup(sb_free_local)))

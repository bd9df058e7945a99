// The store: all of a run's lasting tensors, by name.
#pragma once

#include "tensor/shape_text.h"

#include <sabir/nn.h>

typedef struct sb_entry {
    const char *name;  // OWNER.NAME
    const char *owner; // the node that it is reset and loaded with
    sb_tensor *tensor;
    sb_init init;
    bool is_parameter;
    int member;            // of the owner's population; after the first, the name is OWNER.MEMBER.NAME
    struct sb_entry *next; // in the order of their making
} sb_entry;

typedef struct sb_store sb_store;

struct sb_scope {
    sb_store *store;
    const char *owner;
    const char *place;  // starts an error's message
    sb_entry **entries; // the parameters and variables asked for through this scope
    int count;
    int member; // that is being set up
};

SB_API sb_store *sb_store_new(void);
SB_API void sb_store_free(sb_store *store);
SB_API sb_entry *sb_store_first(const sb_store *store);
SB_API sb_entry *sb_store_find(const sb_store *store, const char *name);

// The entry with `wanted`'s name, made like `wanted` if there is none. Another shape or dtype is a mistake.
SB_API sb_entry *sb_store_entry(sb_scope *scope, sb_entry wanted, sb_dtype dtype, sb_shape shape);

// Sets the starting values, from a fork of `random` that the entry's name decides.
SB_API void sb_initialise(sb_entry *entry, sb_random random);

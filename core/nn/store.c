#include "nn/store.h"
#include "tensor/memory.h"

#include <glib.h>

struct sb_store {
    sb_arena *arena;
    GHashTable *by_name;
    sb_entry *first, **end;
    size_t bytes;
};

sb_store *sb_store_new(void) {
    sb_arena *arena = sb_arena_new();
    sb_store *store = sb_arena_zeros(arena, 1, sizeof *store);
    *store = (sb_store){arena, g_hash_table_new(g_str_hash, g_str_equal), NULL, &store->first, 0};
    return store;
}

void sb_store_free(sb_store *store) {
    g_hash_table_destroy(store->by_name);
    sb_arena_free(store->arena);
}

sb_entry *sb_store_first(const sb_store *store) {
    return store->first;
}

sb_entry *sb_store_find(const sb_store *store, const char *name) {
    return g_hash_table_lookup(store->by_name, name);
}

static sb_entry *add_entry(sb_scope *scope, sb_entry wanted, sb_dtype dtype, sb_shape shape) {
    sb_store *store = scope->store;
    const size_t limit = sb_memory_limit();
    if (sb_shape_size(shape) > (limit - store->bytes) / sb_dtype_size(dtype))
        sb_mistake("%s: with %s %s, the model and its optimisers pass " SB_MEMORY_LIMIT "; use smaller sizes",
                   scope->place, wanted.name, sb_shape_text(store->arena, shape), sb_gib(limit));
    store->bytes += sb_shape_size(shape) * sb_dtype_size(dtype);

    sb_entry *entry = sb_arena_alloc(store->arena, 1, sizeof *entry);
    *entry = wanted;
    entry->name = sb_arena_printf(store->arena, "%s", wanted.name);
    entry->owner = sb_arena_printf(store->arena, "%s", wanted.owner);
    entry->tensor = sb_lasting(store->arena, dtype, shape);
    g_hash_table_insert(store->by_name, (char *)entry->name, entry);
    *store->end = entry;
    store->end = &entry->next;
    return entry;
}

sb_entry *sb_store_entry(sb_scope *scope, sb_entry wanted, sb_dtype dtype, sb_shape shape) {
    sb_arena *arena = scope->store->arena;
    sb_entry *entry = sb_store_find(scope->store, wanted.name);
    if (!entry)
        return add_entry(scope, wanted, dtype, shape);
    if (entry->tensor->dtype != dtype || !sb_same_shape(entry->tensor->shape, shape))
        sb_mistake("%s: %s is %s here but %s in another stage or evaluation; keep the sizes that shape a "
                   "node's weights the same, or give the new node another name",
                   scope->place, entry->name, sb_shape_text(arena, shape),
                   sb_shape_text(arena, entry->tensor->shape));
    return entry;
}

static sb_tensor *scoped(sb_scope *scope, const char *name, sb_entry wanted, sb_dtype dtype, sb_shape shape) {
    sb_arena *arena = scope->store->arena;
    wanted.name = scope->member ? sb_arena_printf(arena, "%s.%d.%s", scope->owner, scope->member, name)
                                : sb_arena_printf(arena, "%s.%s", scope->owner, name);
    wanted.member = scope->member;
    wanted.owner = scope->owner;
    sb_entry *entry = sb_store_entry(scope, wanted, dtype, shape);

    sb_entry **entries = sb_arena_alloc(arena, scope->count + 1, sizeof(sb_entry *));
    for (int i = 0; i < scope->count; i++) {
        SB_REQUIRE(scope->entries[i] != entry, "%s: the plugin makes two tensors named %s", scope->place,
                   name);
        entries[i] = scope->entries[i];
    }
    entries[scope->count++] = entry;
    scope->entries = entries;
    return entry->tensor;
}

sb_tensor *sb_parameter(sb_scope *scope, const char *name, sb_shape shape, sb_init init) {
    return scoped(scope, name, (sb_entry){.init = init, .is_parameter = true}, SB_F32, shape);
}

sb_tensor *sb_variable(sb_scope *scope, const char *name, sb_dtype dtype, sb_shape shape, float start) {
    return scoped(scope, name, (sb_entry){.init = SB_INIT(SB_CONSTANT, start)}, dtype, shape);
}

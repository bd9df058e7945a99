#include <sabir/corpus.h>

#include <glib.h>

// Numbers distinct lists of integers in order of first occurrence.
typedef struct {
    GHashTable *places; // GBytes -> place
    GArray *items;
} catalogue;

typedef struct {
    sb_corpus shown;
    catalogue meanings, messages, pairs;
    int per_meaning;
} store;

// g_bytes_hash multiplies by 33 a byte at a time, which sends pairs of small numbers to few buckets.
static guint hash_integers(gconstpointer bytes) {
    gsize size;
    const guint *values = g_bytes_get_data((GBytes *)bytes, &size);
    uint64_t hash = size;
    for (size_t i = 0; i < size / sizeof *values; i++)
        hash = (hash + values[i]) * 0x9E3779B97F4A7C15u;
    return (guint)(hash >> 32);
}

static catalogue catalogue_new(size_t item_size) {
    return (catalogue){
        g_hash_table_new_full(hash_integers, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL),
        g_array_new(false, true, item_size)};
}

static void catalogue_free(catalogue *list) {
    g_hash_table_unref(list->places);
    g_array_unref(list->items);
}

// The place of a key, with a zeroed item if it is new. `kept` is set to the catalogue's own copy of the key.
static int find_or_add(catalogue *list, const int *key, int length, const int **kept) {
    g_autoptr(GBytes) wanted = g_bytes_new(key, (size_t)length * sizeof *key);
    gpointer found, place;
    if (!g_hash_table_lookup_extended(list->places, wanted, &found, &place)) {
        found = g_bytes_ref(wanted);
        place = GUINT_TO_POINTER(list->items->len);
        g_hash_table_insert(list->places, found, place);
        g_array_set_size(list->items, list->items->len + 1);
    }
    if (kept)
        *kept = g_bytes_get_data(found, NULL);
    return GPOINTER_TO_INT(place);
}

static sb_phrase *find_phrase(catalogue *list, sb_phrase phrase, int *place) {
    const int *kept;
    *place = find_or_add(list, phrase.values, phrase.length, &kept);
    sb_phrase *entry = &g_array_index(list->items, sb_phrase, *place);
    *entry = (sb_phrase){kept, phrase.length, entry->count};
    return entry;
}

sb_corpus *sb_corpus_new(int per_meaning) {
    store *all = g_new(store, 1);
    *all = (store){.meanings = catalogue_new(sizeof(sb_phrase)),
                   .messages = catalogue_new(sizeof(sb_phrase)),
                   .pairs = catalogue_new(sizeof(sb_pair)),
                   .per_meaning = per_meaning};
    return &all->shown;
}

void sb_corpus_free(sb_corpus *corpus) {
    store *all = (store *)corpus;
    if (!all)
        return;
    catalogue_free(&all->meanings);
    catalogue_free(&all->messages);
    catalogue_free(&all->pairs);
    g_free(all);
}

static void show(store *all, int64_t total) {
    all->shown = (sb_corpus){.meanings = (sb_phrase *)all->meanings.items->data,
                             .messages = (sb_phrase *)all->messages.items->data,
                             .pairs = (sb_pair *)all->pairs.items->data,
                             .meaning_count = (int)all->meanings.items->len,
                             .message_count = (int)all->messages.items->len,
                             .pair_count = (int)all->pairs.items->len,
                             .total = total};
}

int sb_corpus_add(sb_corpus *corpus, sb_phrase meaning, sb_phrase message, int64_t times) {
    SB_REQUIRE(times > 0, "sb_corpus_add: a pair must occur at least once");
    store *all = (store *)corpus;
    int places[2];
    sb_phrase *known = find_phrase(&all->meanings, meaning, &places[0]);
    if (all->per_meaning)
        times = SB_MIN(times, all->per_meaning - known->count);
    if (times == 0)
        return places[0];
    known->count += times;
    find_phrase(&all->messages, message, &places[1])->count += times;
    int place = find_or_add(&all->pairs, places, 2, NULL);
    sb_pair *pair = &g_array_index(all->pairs.items, sb_pair, place);
    *pair = (sb_pair){places[0], places[1], pair->count + times};
    show(all, corpus->total + times);
    return places[0];
}

void sb_corpus_add_rows(sb_corpus *corpus, const sb_message *meanings, const sb_message *messages) {
    for (int row = 0; row < sb_rows(meanings->value); row++)
        sb_corpus_add(corpus, sb_row_phrase(meanings, row), sb_row_phrase(messages, row), 1);
}

const char *sb_value_name(sb_arena *arena, const sb_field *field, int value) {
    return field->values ? field->values[value] : sb_arena_printf(arena, "%d", value);
}

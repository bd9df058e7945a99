#include <sabir/corpus.h>

#include <glib.h>
#include <math.h>
#include <string.h>

// Numbers distinct lists of integers in order of first occurrence.
typedef struct {
    GHashTable *keys;
    GArray *items;
} catalogue;

typedef struct {
    const int *values;
    int length, place;
} key;

typedef struct {
    sb_corpus shown;
    catalogue meanings, messages, pairs;
    int per_meaning;
} store;

static guint hash_key(gconstpointer item) {
    const key *k = item;
    uint64_t hash = k->length;
    for (int i = 0; i < k->length; i++)
        hash = (hash + (guint)k->values[i]) * 0x9E3779B97F4A7C15u;
    return (guint)(hash >> 32);
}

static gboolean same_key(gconstpointer left, gconstpointer right) {
    const key *a = left, *b = right;
    return a->length == b->length && (!a->length || !memcmp(a->values, b->values, a->length * sizeof(int)));
}

static catalogue catalogue_new(size_t item_size) {
    return (catalogue){g_hash_table_new_full(hash_key, same_key, g_free, NULL),
                       g_array_new(false, true, item_size)};
}

static void catalogue_free(catalogue *list) {
    g_hash_table_unref(list->keys);
    g_array_unref(list->items);
}

// The catalogue's own copy of a key. A new one gets a zeroed item.
static const key *find_or_add(catalogue *list, const int *values, int length) {
    key *found = g_hash_table_lookup(list->keys, &(key){values, length, 0});
    if (found)
        return found;
    found = g_malloc(sizeof *found + length * sizeof *values);
    *found = (key){(int *)(found + 1), length, (int)list->items->len};
    if (length)
        memcpy(found + 1, values, length * sizeof *values);
    g_hash_table_add(list->keys, found);
    g_array_set_size(list->items, list->items->len + 1);
    return found;
}

static sb_phrase *find_phrase(catalogue *list, sb_phrase phrase, int *place) {
    const key *kept = find_or_add(list, phrase.values, phrase.length);
    *place = kept->place;
    sb_phrase *entry = &g_array_index(list->items, sb_phrase, *place);
    *entry = (sb_phrase){kept->values, phrase.length, entry->count};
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
    int place = find_or_add(&all->pairs, places, 2)->place;
    sb_pair *pair = &g_array_index(all->pairs.items, sb_pair, place);
    *pair = (sb_pair){places[0], places[1], pair->count + times};
    show(all, corpus->total + times);
    return places[0];
}

void sb_corpus_add_rows(sb_corpus *corpus, const sb_message *meanings, const sb_message *messages) {
    for (int row = 0; row < sb_rows(meanings->value); row++)
        sb_corpus_add(corpus, sb_row_phrase(meanings, row), sb_row_phrase(messages, row), 1);
}

double sb_phrase_entropy(const sb_phrase *phrases, int count) {
    double total = 0, bits = 0;
    for (int i = 0; i < count; i++)
        total += (double)phrases[i].count;
    for (int i = 0; i < count; i++)
        bits += (double)phrases[i].count / total * log2(total / (double)phrases[i].count);
    return bits;
}

const char *sb_why_meaningless(const sb_corpus *corpus) {
    return !corpus->total                ? "there are no messages"
           : !corpus->meanings[0].length ? "the messages have no meanings"
                                         : NULL;
}

// A stable counting sort, by the slot or by the value. It frees `tokens`.
static sb_token *sorted_by(sb_token *tokens, size_t count, bool by_slot) {
    size_t keys = 0;
    for (size_t i = 0; i < count; i++)
        keys = SB_MAX(keys, (size_t)(by_slot ? tokens[i].slot : tokens[i].value) + 1);
    size_t *starts = g_new0(size_t, keys + 1);
    for (size_t i = 0; i < count; i++)
        starts[(by_slot ? tokens[i].slot : tokens[i].value) + 1]++;
    for (size_t i = 1; i < keys; i++)
        starts[i] += starts[i - 1];
    sb_token *sorted = g_new0(sb_token, count);
    for (size_t i = 0; i < count; i++)
        sorted[starts[by_slot ? tokens[i].slot : tokens[i].value]++] = tokens[i];
    g_free(starts);
    g_free(tokens);
    return sorted;
}

// Turns tokens whose slot is their word into one for each word of a pair, with its count. Returns how many.
static size_t merge_repeats(sb_token *tokens, size_t count) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (kept && tokens[kept - 1].slot == tokens[i].slot && tokens[kept - 1].pair == tokens[i].pair)
            tokens[kept - 1].value++;
        else
            tokens[kept++] = tokens[i];
    }
    return kept;
}

sb_token *sb_corpus_tokens(const sb_corpus *corpus, sb_reading reading, size_t *count) {
    *count = 0;
    for (int pair = 0; pair < corpus->pair_count; pair++)
        *count += corpus->messages[corpus->pairs[pair].message].length;
    sb_token *tokens = g_new0(sb_token, *count), *next = tokens;
    for (int pair = 0; pair < corpus->pair_count; pair++) {
        const sb_phrase message = corpus->messages[corpus->pairs[pair].message];
        for (int i = 0; i < message.length; i++)
            *next++ = reading == SB_AS_BAG ? (sb_token){message.values[i], 1, pair}
                                           : (sb_token){i, message.values[i], pair};
    }
    if (reading == SB_AS_BAG) {
        tokens = sorted_by(tokens, *count, true);
        *count = merge_repeats(tokens, *count);
    }
    return sorted_by(sorted_by(tokens, *count, false), *count, true);
}

const char *sb_value_name(sb_arena *arena, const sb_field *field, int value) {
    return field->values ? field->values[value] : sb_arena_printf(arena, "%d", value);
}

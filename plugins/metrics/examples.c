// Shows a language: the commonest message of each meaning, and sample images beside their messages.
#include <sabir/corpus.h>
#include <sabir/plugin.h>

#include <stdlib.h>
#include <string.h>

enum { MEANING, MESSAGE, VIEW };

// A meaning and its commonest message.
typedef struct {
    sb_phrase meaning;
    int place; // in the corpus
    sb_pair commonest;
} entry;

typedef struct {
    int rows, terminal_rows, pictured_meanings, pictures, picture_side;

    sb_arena *arena;
    const sb_field *fields;
    int field_count;
    sb_corpus *corpus;
    sb_picture *gallery; // [pictured_meanings, pictures] by place in the corpus; NULL without images
} state;

static const sb_option options[] = {
    SB_INT(state, rows, 100, 1, 10000, "the most meanings in the table; the first to occur are kept"),
    SB_INT(state, terminal_rows, 6, 0, 100, "how many the terminal shows; they are varied, and come first"),
    SB_INT(state, pictured_meanings, 20, 0, 1000, "the most meanings in the gallery"),
    SB_INT(state, pictures, 3, 1, 100, "images of each meaning in the gallery"),
    SB_INT(state, picture_side, 64, 8, 1024, "larger images are shrunk to at most this many pixels a side"),
    {0},
};

static void setup(sb_node *node, void *context) {
    state *s = context;
    const sb_type *meaning = sb_input_type(node, MEANING);
    const sb_type *view = sb_wires(node, VIEW) ? sb_input_type(node, VIEW) : NULL;
    s->arena = sb_node_arena(node);
    s->fields = meaning->fields;
    s->field_count = meaning->shape.dim[0];
    s->corpus = sb_corpus_new(0);
    if (view && view->kind == SB_IMAGE && s->pictured_meanings > 0)
        s->gallery = sb_arena_zeros(s->arena, (size_t)s->pictured_meanings * s->pictures, sizeof *s->gallery);
}

static void destroy(sb_node *node, void *context) {
    (void)node;
    sb_corpus_free(((state *)context)->corpus);
}

// ---- Collecting

static const char *spell(sb_arena *arena, sb_phrase message) {
    if (message.length == 0)
        return "(empty)";
    size_t room = (size_t)message.length * sizeof " -2147483648", used = 0;
    char *text = sb_arena_alloc(arena, room, 1);
    for (int i = 0; i < message.length; i++)
        used += snprintf(text + used, room - used, i ? " %d" : "%d", message.values[i]);
    return text;
}

// The mean of one channel over a square of pixels, cut off at the image's edges.
static uint8_t block_mean(const sb_picture *image, int top, int left, int side, int channel) {
    size_t sum = 0, count = 0;
    for (int y = top; y < SB_MIN(top + side, image->height); y++)
        for (int x = left; x < SB_MIN(left + side, image->width); x++, count++)
            sum += image->pixels[((size_t)y * image->width + x) * image->channels + channel];
    return (uint8_t)((sum + count / 2) / SB_MAX(count, 1));
}

// An agent's channels are all signal, so none becomes opacity: the result is RGB, or the first as grey.
static sb_picture thumbnail(const state *s, const sb_tensor *views, int row) {
    const int *dim = views->shape.dim;
    sb_picture full = {.pixels = views->u8 + views->size / dim[0] * row,
                       .height = dim[1],
                       .width = dim[2],
                       .channels = dim[3]};
    int step = (SB_MAX(full.height, full.width) - 1) / s->picture_side + 1;
    sb_picture small = {.height = (full.height - 1) / step + 1,
                        .width = (full.width - 1) / step + 1,
                        .channels = full.channels < 3 ? 1 : 3};
    uint8_t *out = sb_arena_alloc(s->arena, (size_t)small.height * small.width, small.channels);
    small.pixels = out;
    for (int y = 0; y < full.height; y += step)
        for (int x = 0; x < full.width; x += step)
            for (int channel = 0; channel < small.channels; channel++)
                *out++ = block_mean(&full, y, x, step, channel);
    return small;
}

static void forward(sb_node *node, void *context) {
    state *s = context;
    if (!sb_is_final(node))
        return;
    const sb_message *meanings = sb_input(node, MEANING), *messages = sb_input(node, MESSAGE);
    for (int row = 0; row < sb_rows(meanings->value); row++) {
        sb_phrase message = sb_row_phrase(messages, row);
        int place = sb_corpus_add(s->corpus, sb_row_phrase(meanings, row), message, 1);
        int64_t seen = s->corpus->meanings[place].count;
        if (!s->gallery || place >= s->pictured_meanings || seen > s->pictures)
            continue;
        sb_picture *picture = &s->gallery[(size_t)place * s->pictures + seen - 1];
        *picture = thumbnail(s, sb_input(node, VIEW)->value, row);
        picture->caption = spell(s->arena, message);
    }
}

// ---- Showing

static int by_meaning(const void *left, const void *right) {
    const sb_phrase *a = &((const entry *)left)->meaning, *b = &((const entry *)right)->meaning;
    for (int i = 0; i < a->length; i++)
        if (a->values[i] != b->values[i])
            return a->values[i] < b->values[i] ? -1 : 1;
    return 0;
}

// The first `count` meanings to have occurred, sorted.
static entry *list_entries(const state *s, int count) {
    entry *entries = sb_arena_alloc(s->arena, count, sizeof *entries);
    for (int place = 0; place < count; place++)
        entries[place] = (entry){.meaning = s->corpus->meanings[place], .place = place};
    for (int i = 0; i < s->corpus->pair_count; i++) {
        sb_pair pair = s->corpus->pairs[i];
        if (pair.meaning < count && pair.count > entries[pair.meaning].commonest.count)
            entries[pair.meaning].commonest = pair;
    }
    qsort(entries, count, sizeof *entries, by_meaning);
    return entries;
}

static int shared_values(const entry *candidate, const entry *others, int count) {
    int shared = 0;
    for (int i = 0; i < count; i++)
        for (int field = 0; field < candidate->meaning.length; field++)
            shared += candidate->meaning.values[field] == others[i].meaning.values[field];
    return shared;
}

// Moves to the front, one by one, the entry that has least in common with those already there.
static void put_varied_first(entry *entries, int count, int varied) {
    for (int front = 1; front < SB_MIN(varied, count); front++) {
        int best = front, least = INT32_MAX;
        for (int i = front; i < count; i++) {
            int shared = shared_values(&entries[i], entries, front);
            if (shared < least) {
                least = shared;
                best = i;
            }
        }
        entry moved = entries[best];
        memmove(entries + front + 1, entries + front, (size_t)(best - front) * sizeof *entries);
        entries[front] = moved;
    }
}

static const char *title(const state *s, const char *subject, int shown) {
    int all = s->corpus->meaning_count;
    return shown == all ? subject : sb_arena_printf(s->arena, "%s (%d of %d meanings)", subject, shown, all);
}

static void show_table(sb_node *node, const state *s) {
    int rows = SB_MIN(s->rows, s->corpus->meaning_count), columns = s->field_count + 2;
    entry *entries = list_entries(s, rows);
    put_varied_first(entries, rows, s->terminal_rows);
    const char **cells = sb_arena_alloc(s->arena, (size_t)(1 + rows) * columns, sizeof *cells),
               **cell = cells;
    for (int field = 0; field < s->field_count; field++)
        *cell++ = s->fields[field].name;
    *cell++ = "message";
    *cell++ = "share";
    for (const entry *row = entries; row < entries + rows; row++) {
        for (int field = 0; field < s->field_count; field++)
            *cell++ = sb_value_name(s->arena, &s->fields[field], row->meaning.values[field]);
        *cell++ = spell(s->arena, s->corpus->messages[row->commonest.message]);
        *cell++ = sb_arena_printf(s->arena, "%.0f%%",
                                  100.0 * (double)row->commonest.count / (double)row->meaning.count);
    }
    sb_show_table(node, &(sb_table){title(s, "The commonest message of each meaning", rows), rows, columns,
                                    cells, SB_MIN(s->terminal_rows, rows)});
}

static const char *describe(const state *s, sb_phrase meaning) {
    const char *text = "";
    for (int field = 0; field < s->field_count; field++)
        text = sb_arena_printf(s->arena, "%s%s%s", text, field ? ", " : "",
                               sb_value_name(s->arena, &s->fields[field], meaning.values[field]));
    return text;
}

static void show_gallery(sb_node *node, const state *s) {
    int meanings = SB_MIN(s->pictured_meanings, s->corpus->meaning_count), count = 0;
    const entry *entries = list_entries(s, meanings);
    sb_picture *pictures = sb_arena_alloc(s->arena, (size_t)meanings * s->pictures, sizeof *pictures);
    for (const entry *row = entries; row < entries + meanings; row++) {
        const char *group = describe(s, row->meaning);
        for (int i = 0; i < SB_MIN(s->pictures, row->meaning.count); i++) {
            pictures[count] = s->gallery[(size_t)row->place * s->pictures + i];
            pictures[count++].group = group;
        }
    }
    sb_show_gallery(node, title(s, "Images and their messages", meanings), pictures, count);
}

static void finish(sb_node *node, void *context) {
    const state *s = context;
    if (s->corpus->total == 0)
        return;
    if (s->gallery)
        show_gallery(node, s);
    show_table(node, s);
}

static const sb_port inputs[] = {
    [MEANING] = {"meaning", SB_CHOICE, 0, "what each message is about"},
    [MESSAGE] = {"message", SB_SYMBOLS, 0, "what was said"},
    [VIEW] = {"view", SB_DATA, SB_OPTIONAL, "what the speaker saw; shown if it is an image"},
    {0},
};

SB_PLUGIN(.doc = "A table of meanings with their messages, and sample images", .state_size = sizeof(state),
          .options = options, .inputs = inputs, .setup = setup, .destroy = destroy, .forward = forward,
          .finish = finish);

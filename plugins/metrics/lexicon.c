// What each word of a stream goes with, how purely, and when it is said. Symbol 0 is silence.
#include <sabir/corpus.h>
#include <sabir/plugin.h>

enum { MEANING, SPEECH };
enum { LABELS };
enum { MOST_TICKS = 32 }; // later ones are counted with the last

// A concept is one value of one attribute.
typedef struct {
    int field;
    const char *name;
    double count; // of the symbols, silence included, whose speaker meant it
} concept;

typedef struct {
    double count, at_tick[MOST_TICKS];
    double *with; // how often it came with each concept
} word;

typedef struct {
    float active_share;

    const sb_field *fields;
    int field_count, concept_count, vocabulary, ticks;
    concept *concepts;
    word *words;
    double symbols;
    sb_field label; // a concept, or after those a word that has none
} state;

static void setup(sb_node *node, void *self) {
    state *s = self;
    sb_arena *arena = sb_node_arena(node);
    const sb_type *meaning = sb_input_type(node, MEANING);
    if (meaning->shape.rank != 2)
        sb_reject(node, "meaning", "it needs a meaning for each of several speakers");
    s->fields = meaning->fields;
    s->field_count = meaning->shape.dim[1];
    s->vocabulary = sb_input_type(node, SPEECH)->vocabulary;
    for (int field = 0; field < s->field_count; field++)
        s->concept_count += s->fields[field].count;
    s->concepts = sb_arena_alloc(arena, s->concept_count, sizeof(concept));
    const char **labels = sb_arena_alloc(arena, s->concept_count + s->vocabulary, sizeof *labels);
    for (int field = 0, c = 0; field < s->field_count; field++) {
        for (int value = 0; value < s->fields[field].count; value++, c++) {
            labels[c] = sb_arena_printf(arena, "%s %s", s->fields[field].name,
                                        sb_value_name(arena, &s->fields[field], value));
            s->concepts[c] = (concept){field, labels[c], 0};
        }
    }
    s->words = sb_arena_zeros(arena, s->vocabulary, sizeof(word));
    for (int w = 0; w < s->vocabulary; w++) {
        s->words[w].with = sb_arena_zeros(arena, s->concept_count, sizeof(double));
        labels[s->concept_count + w] = w ? sb_arena_printf(arena, "word %d", w) : "";
    }
    s->label = (sb_field){"label", s->concept_count + s->vocabulary, labels};
    sb_set_type(node, LABELS, (sb_type){SB_CHOICE, SB_SHAPE(SB_ANY, 1), .fields = &s->label});
}

// Whether it tells anything: a concept that always holds, or never, needs no word.
static bool varies(const state *s, int c) {
    return s->concepts[c].count > 0 && s->concepts[c].count < s->symbols;
}

// The concept that a word takes furthest from its usual share towards certainty, or -1 if none goes half way.
static int concept_of(const state *s, const word *w) {
    int best = -1;
    double most = 0.5;
    for (int c = 0; c < s->concept_count && w->count > 0; c++) {
        const double usual = s->concepts[c].count / s->symbols;
        const double gain = varies(s, c) ? (w->with[c] / w->count - usual) / (1 - usual) : 0;
        if (gain > most) {
            most = gain;
            best = c;
        }
    }
    return best;
}

static sb_tensor *labelled(const state *s, const sb_tensor *ids) {
    int *label_of = sb_scratch(s->vocabulary, sizeof(int));
    for (int w = 0; w < s->vocabulary; w++) {
        const int c = w ? concept_of(s, &s->words[w]) : -1;
        label_of[w] = c < 0 ? s->concept_count + w : c;
    }
    sb_tensor *labels = sb_empty(SB_I32, SB_SHAPE(sb_rows(ids), sb_width(ids), 1));
    for (size_t i = 0; i < ids->size; i++)
        labels->i32[i] = label_of[ids->i32[i]];
    return labels;
}

static void forward(sb_node *node, void *self) {
    state *s = self;
    const sb_tensor *meanings = sb_input(node, MEANING)->value, *ids = sb_input(node, SPEECH)->value;
    if (meanings->size != ids->size * s->field_count)
        sb_reject(node, "speech", "it needs one symbol for each meaning");
    const int tick = SB_MIN(sb_tick(node), MOST_TICKS - 1), *value = meanings->i32;
    s->ticks = SB_MAX(s->ticks, tick + 1);
    s->symbols += (double)ids->size;
    for (size_t i = 0; i < ids->size; i++) {
        word *w = &s->words[ids->i32[i]];
        w->count++;
        w->at_tick[tick]++;
        for (int field = 0, first = 0; field < s->field_count; first += s->fields[field++].count, value++) {
            w->with[first + *value]++;
            s->concepts[first + *value].count++;
        }
    }
    if (sb_is_read(node, LABELS))
        sb_send(node, LABELS, labelled(s, ids));
}

// ---- Results

static double spoken(const state *s) {
    return s->symbols - s->words[0].count;
}

static double tick_sum(const word *w) {
    double sum = 0;
    for (int tick = 0; tick < MOST_TICKS; tick++)
        sum += tick * w->at_tick[tick];
    return sum;
}

// The active words, the commonest first.
typedef struct {
    const word **items;
    int count;
} word_list;

static word_list active_words(sb_arena *arena, const state *s) {
    word_list active = {sb_arena_alloc(arena, s->vocabulary, sizeof(word *)), 0};
    for (const word *w = s->words + 1; w < s->words + s->vocabulary; w++) {
        if (w->count == 0 || w->count / spoken(s) < s->active_share)
            continue;
        int at = active.count++;
        for (; at && active.items[at - 1]->count < w->count; at--)
            active.items[at] = active.items[at - 1];
        active.items[at] = w;
    }
    return active;
}

// 1 if each of an attribute's values has exactly one word; not given for one that does not vary.
static void give_one_word_each(sb_node *node, const state *s, word_list active, int field) {
    int values = 0, named_once = 0;
    for (int c = 0; c < s->concept_count; c++) {
        if (s->concepts[c].field != field || !varies(s, c))
            continue;
        int words = 0;
        for (int i = 0; i < active.count; i++)
            words += concept_of(s, active.items[i]) == c;
        values++;
        named_once += words == 1;
    }
    if (values)
        sb_result(node, sb_arena_printf(sb_node_arena(node), "one_word_each/%s", s->fields[field].name),
                  named_once == values);
}

static void give_attribute_results(sb_node *node, const state *s, word_list active, int field) {
    sb_arena *arena = sb_node_arena(node);
    double words = 0, uses = 0, ticks = 0;
    for (const word **w = active.items; w < active.items + active.count; w++) {
        const int c = concept_of(s, *w);
        if (c >= 0 && s->concepts[c].field == field) {
            words++;
            uses += (*w)->count;
            ticks += tick_sum(*w);
        }
    }
    sb_result(node, sb_arena_printf(arena, "active_words/%s", s->fields[field].name), words);
    if (sb_is_final(node))
        give_one_word_each(node, s, active, field);
    if (sb_is_final(node) && words > 0)
        sb_result(node, sb_arena_printf(arena, "mean_tick/%s", s->fields[field].name), ticks / uses);
}

static void give_results(sb_node *node, const state *s, word_list active) {
    sb_result(node, "active_words", active.count);
    sb_result(node, "speaking", spoken(s) / s->symbols);
    double pure = 0;
    for (const word *w = s->words + 1; w < s->words + s->vocabulary; w++)
        pure += concept_of(s, w) < 0 ? 0 : w->with[concept_of(s, w)];
    if (spoken(s) > 0)
        sb_result(node, "purity", pure / spoken(s));
    for (int field = 0; field < s->field_count; field++)
        give_attribute_results(node, s, active, field);
    for (int c = 0; c < s->concept_count && sb_is_final(node); c++)
        if (varies(s, c))
            sb_result(node, sb_arena_printf(sb_node_arena(node), "speaking/%s", s->concepts[c].name),
                      1 - s->words[0].with[c] / s->concepts[c].count);
}

static void show_table(sb_node *node, const state *s, word_list active) {
    static const char *const headings[] = {"word", "goes with", "purity", "share of words", "mean tick"};
    sb_arena *arena = sb_node_arena(node);
    const char **cells = sb_arena_alloc(arena, 1 + active.count, sizeof headings), **cell = cells;
    for (int i = 0; i < SB_COUNT(headings); i++)
        *cell++ = headings[i];
    for (const word **w = active.items; w < active.items + active.count; w++) {
        const int c = concept_of(s, *w);
        *cell++ = sb_arena_printf(arena, "%td", *w - s->words);
        *cell++ = c < 0 ? "nothing clear" : s->concepts[c].name;
        *cell++ = c < 0 ? "" : sb_arena_printf(arena, "%.0f%%", 100 * (*w)->with[c] / (*w)->count);
        *cell++ = sb_arena_printf(arena, "%.0f%%", 100 * (*w)->count / spoken(s));
        *cell++ = sb_arena_printf(arena, "%.1f", tick_sum(*w) / (*w)->count);
    }
    sb_show_table(node, &(sb_table){"Lexicon", active.count, SB_COUNT(headings), cells, active.count});
}

// How each word's uses are shared among the ticks, or among the concepts that vary.
static void show_shares(sb_node *node, const state *s, word_list active, bool by_tick) {
    sb_arena *arena = sb_node_arena(node);
    const int most = by_tick ? s->ticks : s->concept_count;
    const char **columns = sb_arena_alloc(arena, active.count, sizeof *columns);
    const char **rows = sb_arena_alloc(arena, most, sizeof *rows);
    double *shares = sb_arena_alloc(arena, (size_t)most * active.count, sizeof *shares), *share = shares;
    for (int i = 0; i < active.count; i++)
        columns[i] = sb_arena_printf(arena, "%td", active.items[i] - s->words);
    int count = 0;
    for (int at = 0; at < most; at++) {
        if (!by_tick && !varies(s, at))
            continue;
        rows[count++] = by_tick ? sb_arena_printf(arena, "%d", at) : s->concepts[at].name;
        for (const word **w = active.items; w < active.items + active.count; w++)
            *share++ = (by_tick ? (*w)->at_tick[at] : (*w)->with[at]) / (*w)->count;
    }
    sb_show_heatmap(node, &(sb_heatmap){by_tick ? "When each word is said" : "What each word goes with",
                                        by_tick ? "tick" : "meaning", "share of the word's uses", count,
                                        active.count, rows, columns, shares});
}

static void finish(sb_node *node, void *self) {
    const state *s = self;
    const word_list active = active_words(sb_node_arena(node), s);
    give_results(node, s, active);
    if (!active.count)
        return;
    show_table(node, s, active);
    show_shares(node, s, active, false);
    show_shares(node, s, active, true);
}

static const sb_option options[] = {
    SB_FLOAT(state, active_share, 0.01, 0, 1, "the least share of all spoken words that makes a word active"),
    {0}};

static const sb_port inputs[] = {
    [MEANING] = {"meaning", SB_CHOICE, SB_ANY_SIZE, "[speakers, attributes]: what each has to tell"},
    [SPEECH] = {"speech", SB_SYMBOLS, SB_ANY_SIZE, "[speakers]: the symbol of each on this tick"},
    {0},
};

static const sb_port outputs[] = {
    [LABELS] = {"labels", SB_CHOICE, 0, "[speakers, 1]: what each symbol has gone with so far"}, {0}};

SB_PLUGIN(.doc = "The active words of a stream: what each goes with, how purely, and when it is said",
          .state_size = sizeof(state), .options = options, .inputs = inputs, .outputs = outputs,
          .setup = setup, .forward = forward, .finish = finish);

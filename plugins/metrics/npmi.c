// A lexicon: for each word, the attribute's value that it goes with most, by normalised pointwise mutual
// information (Bouma, 2009). With w for "the message has the word" and v for "the meaning has the value",
// NPMI = log(p(w, v) / (p(w) p(v))) / -log p(w, v): 1 if they only occur together, and 0 if they are
// independent.
#include <sabir/language.h>

#include <math.h>
#include <stdlib.h>

typedef struct {
    int word, position, field, value;
    double count, npmi; // the count is of messages
} entry;

typedef struct {
    sb_listening heard;
    bool by_position;
    int rows, terminal_rows;

    double **in_all, **with_word; // [field][value]: counts of messages
} state;

static void count_values(sb_arena *arena, state *s) {
    const sb_corpus *corpus = s->heard.corpus;
    const int fields = s->heard.meaning->shape.dim[0];
    s->in_all = sb_arena_alloc(arena, fields, sizeof *s->in_all);
    s->with_word = sb_arena_alloc(arena, fields, sizeof *s->with_word);
    for (int field = 0; field < fields; field++) {
        s->in_all[field] = sb_arena_zeros(arena, s->heard.meaning->fields[field].count, sizeof(double));
        s->with_word[field] = sb_arena_zeros(arena, s->heard.meaning->fields[field].count, sizeof(double));
        for (int i = 0; i < corpus->meaning_count; i++)
            s->in_all[field][corpus->meanings[i].values[field]] += (double)corpus->meanings[i].count;
    }
}

// Its `npmi` stays infinite only if the word and each value are in every message.
static entry best_sense(const state *s, const sb_token *first, const sb_token *end) {
    const sb_corpus *corpus = s->heard.corpus;
    const double total = (double)corpus->total;
    entry best = {s->by_position ? first->value : first->slot, first->slot, .npmi = -INFINITY};
    for (const sb_token *token = first; token < end; token++)
        best.count += (double)corpus->pairs[token->pair].count;
    for (int field = 0; field < s->heard.meaning->shape.dim[0]; field++) {
        double *together = s->with_word[field];
        for (const sb_token *token = first; token < end; token++) {
            const sb_pair pair = corpus->pairs[token->pair];
            together[corpus->meanings[pair.meaning].values[field]] += (double)pair.count;
        }
        for (const sb_token *token = first; token < end; token++) {
            const int value = corpus->meanings[corpus->pairs[token->pair].meaning].values[field];
            const double both = together[value];
            together[value] = 0;
            if (both == 0 || both == total)
                continue;
            const double npmi =
                log(both * total / (best.count * s->in_all[field][value])) / log(total / both);
            if (npmi > best.npmi)
                best = (entry){best.word, best.position, field, value, best.count, npmi};
        }
    }
    return best;
}

static int clearest_first(const void *left, const void *right) {
    const entry *a = left, *b = right;
    return a->npmi != b->npmi ? (a->npmi < b->npmi ? 1 : -1)
                              : (a->position - b->position ?: a->word - b->word);
}

static void show_lexicon(sb_node *node, const state *s, entry *entries, int count) {
    sb_arena *arena = sb_node_arena(node);
    qsort(entries, count, sizeof *entries, clearest_first);
    const int rows = SB_MIN(count, s->rows);
    struct row {
        const char *word, *attribute, *value, *npmi, *messages;
    } *cells = sb_arena_alloc(arena, rows + 1, sizeof *cells);
    cells[0] = (struct row){"word", "attribute", "value", "NPMI", "messages"};
    for (int i = 0; i < rows; i++) {
        const entry e = entries[i];
        const sb_field *field = &s->heard.meaning->fields[e.field];
        const char *word = sb_word_name(arena, s->heard.message, e.word);
        cells[i + 1] =
            (struct row){s->by_position ? sb_arena_printf(arena, "%s at %d", word, e.position + 1) : word,
                         field->name, sb_value_name(arena, field, e.value),
                         sb_arena_printf(arena, "%.3f", e.npmi), sb_arena_printf(arena, "%.0f", e.count)};
    }
    const char *title = s->by_position ? "Lexicon, by word and position" : "Lexicon, by word";
    sb_show_table(node, &(sb_table){title, rows, 5, (const char **)cells, s->terminal_rows});
}

// Fills `entries`, unless it is NULL. Returns how many words have a sense, or with NULL at most how many.
static int list_senses(const state *s, const sb_token *tokens, size_t count, entry *entries) {
    int listed = 0;
    for (size_t at = 0; at < count;) {
        const sb_token *end = sb_run_end(tokens + at, tokens + count, s->by_position);
        if (entries)
            entries[listed] = best_sense(s, tokens + at, end);
        listed += !entries || isfinite(entries[listed].npmi);
        at = end - tokens;
    }
    return listed;
}

static void finish(sb_node *node, void *self) {
    state *s = self;
    const char *name = s->by_position ? "positional_npmi" : "npmi",
               *reason = sb_why_meaningless(s->heard.corpus);
    if (!reason && s->heard.corpus->meaning_count == 1)
        reason = "all meanings are the same";
    if (reason) {
        sb_undefined(node, name, reason);
        return;
    }
    count_values(sb_node_arena(node), s);
    size_t token_count;
    sb_token *tokens =
        sb_corpus_tokens(s->heard.corpus, s->by_position ? SB_BY_POSITION : SB_AS_BAG, &token_count);
    entry *entries =
        sb_arena_alloc(sb_node_arena(node), list_senses(s, tokens, token_count, NULL), sizeof *entries);
    const int count = list_senses(s, tokens, token_count, entries);
    free(tokens);
    double sum = 0, uses = 0;
    for (int i = 0; i < count; i++) {
        sum += entries[i].count * entries[i].npmi;
        uses += entries[i].count;
    }
    sb_result_unless(node, name, count ? NULL : "all messages are empty", sum / uses);
    show_lexicon(node, s, entries, count);
}

static const sb_option options[] = {
    SB_BOOL(state, by_position, false, "count a word at each position apart, and give positional_npmi"),
    SB_INT(state, rows, 100, 1, 1 << 20, "the most words in the table; the clearest come first"),
    SB_INT(state, terminal_rows, 0, 0, 1 << 20, "how many of them the terminal shows"),
    {0},
};

SB_PLUGIN(.doc = "A lexicon: the attribute's value that each word goes with most, by NPMI",
          .state_size = sizeof(state), .options = options, SB_LISTENS, .finish = finish);

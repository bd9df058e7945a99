// Positional and bag-of-symbols disentanglement (Chaabouni et al., 2020). A slot is a position, which holds a
// word or nothing, or else a word, which occurs some number of times. Its gap is how much more it tells about
// one attribute than about the next, over its own entropy; the score is the mean gap of the slots that vary.
//
// Only the messages that fill a slot are visited, so the time grows with the corpus and not with the
// vocabulary.
#include <sabir/language.h>

#include <math.h>
#include <stdlib.h>

// For each value of one attribute, how many messages there are.
typedef struct {
    double *in_all, *in_slot, *in_run;
} tally;

typedef struct {
    const sb_corpus *corpus;
    int fields;
    tally *tallies;
} survey;

static double n_log_n(double n) {
    return n > 0 ? n * log2(n) : 0;
}

static int attribute(const sb_corpus *corpus, int pair, int field) {
    return corpus->meanings[corpus->pairs[pair].meaning].values[field];
}

static survey survey_of(sb_arena *arena, const sb_listening *heard) {
    survey s = {heard->corpus, heard->meaning->shape.dim[0], NULL};
    s.tallies = sb_arena_alloc(arena, s.fields, sizeof *s.tallies);
    for (int field = 0; field < s.fields; field++) {
        const size_t values = heard->meaning->fields[field].count;
        double *counts = sb_arena_zeros(arena, 3 * values, sizeof *counts);
        s.tallies[field] = (tally){counts, counts + values, counts + 2 * values};
        for (int pair = 0; pair < s.corpus->pair_count; pair++)
            counts[attribute(s.corpus, pair, field)] += (double)s.corpus->pairs[pair].count;
    }
    return s;
}

// 0 exactly if the slot never varies.
static double slot_entropy(const sb_corpus *corpus, const sb_token *first, const sb_token *end) {
    double empty = (double)corpus->total, sum = 0;
    while (first < end) {
        double count = 0;
        for (const sb_token *run_end = sb_run_end(first, end, true); first < run_end; first++)
            count += (double)corpus->pairs[first->pair].count;
        sum += n_log_n(count);
        empty -= count;
    }
    return (n_log_n((double)corpus->total) - sum - n_log_n(empty)) / (double)corpus->total;
}

// The slot's entropy given an attribute. It leaves the tally as it found it.
static double entropy_given(const survey *s, int field, const sb_token *first, const sb_token *end) {
    const tally t = s->tallies[field];
    double sum = 0;
    for (const sb_token *run = first, *run_end; run < end; run = run_end) {
        run_end = sb_run_end(run, end, true);
        for (const sb_token *token = run; token < run_end; token++)
            t.in_run[attribute(s->corpus, token->pair, field)] += (double)s->corpus->pairs[token->pair].count;
        for (const sb_token *token = run; token < run_end; token++) {
            const int value = attribute(s->corpus, token->pair, field);
            sum -= n_log_n(t.in_run[value]);
            t.in_slot[value] += t.in_run[value];
            t.in_run[value] = 0;
        }
    }
    for (const sb_token *token = first; token < end; token++) {
        const int value = attribute(s->corpus, token->pair, field);
        if (t.in_slot[value] > 0)
            sum += n_log_n(t.in_all[value]) - n_log_n(t.in_all[value] - t.in_slot[value]);
        t.in_slot[value] = 0;
    }
    return sum / (double)s->corpus->total;
}

static double information_gap(const survey *s, const sb_token *first, const sb_token *end) {
    double least = INFINITY, next = INFINITY;
    for (int field = 0; field < s->fields; field++) {
        const double left = entropy_given(s, field, first, end);
        next = fmin(next, fmax(least, left));
        least = fmin(least, left);
    }
    return next - least;
}

static void give_score(sb_node *node, const char *name, const survey *s, sb_reading reading) {
    const char *reason = sb_why_meaningless(s->corpus)
                             ?: s->fields < 2 ? "it needs two or more attributes"
                                              : NULL;
    size_t count = 0;
    sb_token *tokens = reason ? NULL : sb_corpus_tokens(s->corpus, reading, &count);
    double gaps = 0, varying = 0;
    for (size_t at = 0; at < count;) {
        const sb_token *end = sb_run_end(tokens + at, tokens + count, false);
        const double entropy = slot_entropy(s->corpus, tokens + at, end);
        if (entropy > 0) {
            gaps += information_gap(s, tokens + at, end) / entropy;
            varying++;
        }
        at = end - tokens;
    }
    free(tokens);
    if (!reason && varying == 0)
        reason = reading == SB_AS_BAG ? "all messages have the same words" : "all messages are the same";
    sb_result_unless(node, name, reason, gaps / varying);
}

static void finish(sb_node *node, void *self) {
    const survey s = survey_of(sb_node_arena(node), self);
    give_score(node, "posdis", &s, SB_BY_POSITION);
    give_score(node, "bosdis", &s, SB_AS_BAG);
}

SB_PLUGIN(.doc = "PosDis and BosDis: how far each position, or each word, speaks of one attribute alone",
          .state_size = sizeof(sb_listening), SB_LISTENS, .finish = finish);

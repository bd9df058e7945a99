// The entropy of whole messages, and how much they tell about their meanings, in bits. These are the plug-in
// estimates, so the mutual information is too high where most messages occur only once or twice.
#include <sabir/language.h>

#include <math.h>

static double mutual_information(const sb_corpus *corpus) {
    double bits = 0;
    for (const sb_pair *pair = corpus->pairs; pair < corpus->pairs + corpus->pair_count; pair++) {
        const double by_chance =
            (double)corpus->meanings[pair->meaning].count * (double)corpus->messages[pair->message].count;
        bits += (double)pair->count * log2((double)pair->count * (double)corpus->total / by_chance);
    }
    return fmax(0, bits / (double)corpus->total);
}

static double information_about(const sb_corpus *corpus, int field) {
    sb_corpus *narrowed = sb_corpus_new(0);
    for (const sb_pair *pair = corpus->pairs; pair < corpus->pairs + corpus->pair_count; pair++)
        sb_corpus_add(narrowed, (sb_phrase){corpus->meanings[pair->meaning].values + field, 1, 1},
                      (sb_phrase){&pair->message, 1, 1}, pair->count);
    const double bits = mutual_information(narrowed);
    sb_corpus_free(narrowed);
    return bits;
}

static void finish(sb_node *node, void *self) {
    const sb_listening *heard = self;
    const sb_corpus *corpus = heard->corpus;
    const char *meaningless = sb_why_meaningless(corpus);
    sb_result_unless(node, "entropy", corpus->total ? NULL : meaningless,
                     sb_phrase_entropy(corpus->messages, corpus->message_count));
    sb_result_unless(node, "meaning_entropy", meaningless,
                     sb_phrase_entropy(corpus->meanings, corpus->meaning_count));
    sb_result_unless(node, "mutual_information", meaningless, mutual_information(corpus));
    for (int field = 0; !meaningless && field < heard->meaning->shape.dim[0]; field++)
        sb_result(
            node,
            sb_arena_printf(sb_node_arena(node), "mutual_information/%s", heard->meaning->fields[field].name),
            information_about(corpus, field));
}

SB_PLUGIN(.doc = "The entropy of messages, and their mutual information with meanings",
          .state_size = sizeof(sb_listening), SB_LISTENS, .finish = finish);

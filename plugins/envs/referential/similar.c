#include "similar.h"

// A catalogue of more meanings than WIDEST_SEARCH is searched in a random part, so that a draw's time is
// bounded.
enum { GUESSES_EACH = 32, WIDEST_SEARCH = 4096 };

int shared_attributes(const catalogue *c, const int *a, const int *b) {
    int shared = 0;
    for (int i = 0; i < c->source->meaning.shape.dim[0]; i++)
        shared += a[i] == b[i];
    return shared;
}

static bool is_among(int meaning, const int *meanings, int count) {
    for (int i = 0; i < count; i++)
        if (meanings[i] == meaning)
            return true;
    return false;
}

// Gives a random meaning some of the target's values and looks the result up, which in a dense space soon
// works.
static int guess(const catalogue *c, const int *target, int shared, sb_random *random, int *meanings,
                 int count) {
    const int fields = c->source->meaning.shape.dim[0];
    int *order = counting(fields), *mixed = sb_scratch(fields, sizeof *mixed), found = 0;
    for (int guesses = 0; found < count && guesses < GUESSES_EACH * (found + 1); guesses++) {
        const int *other = meaning_at(c, sb_between(random, 0, c->count - 1));
        sb_shuffle(random, order, fields, shared);
        for (int i = 0; i < fields; i++)
            mixed[order[i]] = (i < shared ? target : other)[order[i]];
        const int meaning = shared_attributes(c, mixed, target) < fields ? find_meaning(c, mixed) : -1;
        if (meaning >= 0 && !is_among(meaning, meanings, found))
            meanings[found++] = meaning;
    }
    return found;
}

void deal_similar(catalogue *c, const int *target, int shared, sb_random *random, int *meanings, int count) {
    const int guessed = shared ? guess(c, target, shared, random, meanings, count) : 0;
    if (guessed == count)
        return;
    const int searched = SB_MIN(c->count, count + 1 + (shared ? WIDEST_SEARCH : 0));
    int *dealt = sb_scratch(searched, sizeof *dealt), found = guessed;
    deal_meanings(c, random, dealt, searched);
    for (int level = shared; found < count; level--) {
        for (int i = 0; i < searched && found < count; i++) {
            const int common = shared_attributes(c, meaning_at(c, dealt[i]), target);
            if (SB_MIN(common, shared) == level && common < c->source->meaning.shape.dim[0] &&
                !is_among(dealt[i], meanings, guessed))
                meanings[found++] = dealt[i];
        }
    }
}

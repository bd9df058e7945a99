// The referential game: a speaker sees a target, and a listener must find it among candidates.
//
// A batch is made of rounds. A round is `candidates` items of different meanings; each of its targets is a
// distractor for the others, so an image is encoded once however many episodes it is in. Where the
// candidates depend on the target, or targets follow the data's frequencies, a round has one target.
#include "similar.h"

#include <string.h>

enum { SOURCE, SCORES };
enum { TARGET, CANDIDATES, OTHER_VIEW, MEANING, REWARD, CROSS_ENTROPY, GUESS };
enum { SPEAKER, LISTENER };
enum { USUAL_CANDIDATES = 10 };

typedef struct {
    int batch, candidates, shared;
    bool own_trials;
    enum { BY_MEANING, BY_ITEM, IN_TURN } draw;
    enum { FROM_SPLIT, FROM_ALL } distractors;
    sb_texts swap;

    const sb_source *source;
    catalogue own, others; // what targets are drawn from, and where the rest of a round comes from
    int targets;           // in a round
    bool is_singly;        // each round is drawn for its one target
    int *swapped;          // with `swap`: for each of `own`, its counterpart in `others`

    const int *pool; // items: [rounds, candidates]
    sb_tensor *answers;
} state;

// Settles `candidates`, given how many meanings they can come from.
static void count_candidates(sb_node *node, state *s, int meanings) {
    const char *origin = s->source->origin ?: "the source";
    if (meanings < 2)
        sb_reject(node, "source", "a choice needs two different meanings, and this split of %s has one",
                  origin);
    s->candidates = s->candidates ?: SB_MIN(meanings, USUAL_CANDIDATES);
    if (s->candidates > meanings)
        sb_reject(node, "candidates",
                  "%d candidates need as many different meanings, and there are %d in this split of %s; "
                  "lower `candidates`",
                  s->candidates, meanings, origin);
}

// With `distractors: all`, each round is filled in the proportion that the split has of all meanings.
static void set_up_rounds(sb_node *node, state *s) {
    if (s->distractors == FROM_ALL)
        s->others = catalogue_of_rest(sb_node_arena(node), &s->own);
    const int64_t all = s->own.count + s->others.count;
    count_candidates(node, s, (int)all);
    s->targets = (int)((s->candidates * (int64_t)s->own.count + all - 1) / all);
}

static void set_up_single_rounds(sb_node *node, state *s) {
    sb_arena *arena = sb_node_arena(node);
    const int fields = s->source->meaning.shape.dim[0];
    if (s->shared >= fields)
        sb_reject(node, "shared",
                  "a distractor must differ from its target, so it can share at most %d of the %d attributes",
                  fields - 1, fields);
    s->others = s->distractors == FROM_ALL ? catalogue_of_all(arena, s->source) : s->own;
    count_candidates(node, s, s->others.count);
    s->is_singly = true;
}

static void set_up_own_trials(sb_node *node, state *s) {
    if ((s->candidates && s->candidates != s->source->lineup) || s->shared || s->swap.count)
        sb_reject(
            node,
            s->shared       ? "shared"
            : s->swap.count ? "swap"
                            : "candidates",
            "%s has its own trials, of %d candidates; play them with `candidates: 0` and no `shared` or "
            "`swap`, or draw new ones with `own_trials: false`",
            s->source->origin ?: "the source", s->source->lineup);
    s->candidates = s->source->lineup;
    s->is_singly = true;
}

static int field_named(sb_node *node, const sb_type *meaning, const char *name) {
    for (int i = 0; i < meaning->shape.dim[0]; i++)
        if (!strcmp(meaning->fields[i].name, name))
            return i;
    sb_reject(node, "swap", "the source has no attribute '%s'; `sabir check` shows those that it has", name);
}

static int counterpart(const state *s, int meaning, int a, int b, int *scratch) {
    const int *attributes = meaning_at(&s->own, meaning);
    memcpy(scratch, attributes, s->source->meaning.shape.dim[0] * sizeof(int));
    scratch[a] = attributes[b];
    scratch[b] = attributes[a];
    return attributes[a] == attributes[b] ? -1 : find_meaning(&s->others, scratch);
}

static void set_up_swap(sb_node *node, state *s) {
    sb_arena *arena = sb_node_arena(node);
    s->candidates = 2;
    if (s->swap.count != 2 || s->shared || s->draw != BY_MEANING)
        sb_reject(node, "swap", "`swap` takes two attributes, and does not go with `shared` or `draw`");
    const int a = field_named(node, &s->source->meaning, s->swap.items[0]);
    const int b = field_named(node, &s->source->meaning, s->swap.items[1]);
    s->others = catalogue_of_all(arena, s->source);
    s->swapped = sb_arena_alloc(arena, s->own.count, sizeof(int));
    int *scratch = sb_arena_alloc(arena, s->source->meaning.shape.dim[0], sizeof(int));
    int *items = sb_arena_alloc(arena, s->source->chosen_count, sizeof(int)), count = 0, kept = 0;
    for (int meaning = 0; meaning < s->own.count; meaning++) {
        if ((s->swapped[kept] = counterpart(s, meaning, a, b, scratch)) < 0)
            continue;
        kept++;
        for (int i = s->own.starts[meaning]; i < s->own.starts[meaning + 1]; i++)
            items[count++] = s->own.items[i];
    }
    if (!kept)
        sb_reject(node, "swap",
                  "no meaning of this split becomes another when these attributes are exchanged");
    s->own = catalogue_of(arena, s->source, items, count);
}

static void setup(sb_node *node, void *self) {
    state *s = self;
    s->source = sb_input_type(node, SOURCE)->source;
    if (!s->source->chosen_count)
        sb_reject(node, "source", "the source's split has no items");
    s->targets = 1;
    s->own_trials &= s->source->lineup > 0;
    if (!s->own_trials)
        s->own = catalogue_of(sb_node_arena(node), s->source, s->source->chosen, s->source->chosen_count);
    if (s->candidates == 1)
        sb_reject(node, "candidates",
                  "a choice needs 2 or more candidates; 0 suits their number to the data");
    if (s->own_trials)
        set_up_own_trials(node, s);
    else if (s->swap.count)
        set_up_swap(node, s);
    else if (s->shared || s->draw != BY_MEANING)
        set_up_single_rounds(node, s);
    else
        set_up_rounds(node, s);

    sb_type pool = s->source->view;
    pool.lineup = s->candidates;
    sb_set_episodes(node, s->batch, 1);
    if (s->draw == IN_TURN)
        sb_limit_episodes(node, s->source->chosen_count);
    sb_set_type(node, TARGET, s->source->view);
    sb_set_type(node, OTHER_VIEW, s->source->view);
    sb_set_type(node, CANDIDATES, pool);
    sb_set_type(node, MEANING, s->source->meaning);
    if (!sb_wires(node, SCORES))
        return;
    sb_expect(node, SCORES, sb_real_type(SB_SHAPE(s->candidates)));
    sb_set_type(node, REWARD, sb_real_type(SB_SCALAR));
    sb_set_type(node, CROSS_ENTROPY, sb_real_type(SB_SCALAR));
    sb_set_type(node, GUESS, s->source->meaning);
}

// Puts the round's items in random seats, targets in seats[0], seats[1], ...
static void seat_round(state *s, const int *targets, int *items, int *seats, sb_random *random) {
    const int rest = s->candidates - s->targets;
    int *others = sb_scratch(rest, sizeof *others);
    if (s->swapped)
        others[0] = s->swapped[targets[0]];
    else if (rest)
        deal_meanings(&s->others, random, others, rest);
    sb_shuffle(random, seats, s->candidates, s->candidates);
    for (int i = 0; i < s->candidates; i++)
        items[seats[i]] = i < s->targets ? any_item(&s->own, targets[i], random)
                                         : any_item(&s->others, others[i - s->targets], random);
}

// Rounds come from one deal for as long as it lasts, so a batch repeats a meaning only when it must.
static void draw_rounds(state *s, int rounds, sb_random *random) {
    const int rows = sb_rows(s->answers), rounds_a_deal = SB_MIN(rounds, s->own.count / s->targets);
    int *pool = sb_scratch((size_t)rounds * s->candidates, sizeof *pool), *seats = counting(s->candidates);
    int *dealt = sb_scratch((size_t)rounds_a_deal * s->targets, sizeof *dealt);
    for (size_t round = 0; round < (size_t)rounds; round++) {
        if (round % rounds_a_deal == 0)
            deal_meanings(&s->own, random, dealt, rounds_a_deal * s->targets);
        seat_round(s, dealt + round % rounds_a_deal * s->targets, pool + round * s->candidates, seats,
                   random);
        for (int row = (int)round * s->targets, i = 0; i < s->targets && row < rows; i++, row++)
            s->answers->i32[row] = seats[i];
    }
    s->pool = pool;
}

// Returns the target's seat.
static int seat_distractors(sb_node *node, state *s, int target, int *items, sb_random *random) {
    const int *meaning = sb_attributes(s->source, target), rest = s->candidates - 1;
    deal_similar(&s->others, meaning, s->shared, random, items, rest);
    for (int i = 0; i < rest; i++) {
        if (s->shared)
            sb_log_mean(node, "shared_attributes",
                        shared_attributes(&s->others, meaning, meaning_at(&s->others, items[i])), 1);
        items[i] = any_item(&s->others, items[i], random);
    }
    sb_shuffle(random, items, rest, rest);
    const int seat = sb_between(random, 0, rest);
    items[rest] = items[seat];
    items[seat] = target;
    return seat;
}

static int draw_target(const sb_node *node, const state *s, int row, sb_random *random) {
    const int count = s->source->chosen_count;
    if (s->draw == IN_TURN)
        return s->source->chosen[sb_place_in_turn(sb_earlier_episodes(node) + row, count)];
    if (s->own_trials || s->draw == BY_ITEM)
        return s->source->chosen[sb_between(random, 0, count - 1)];
    return any_item(&s->own, sb_between(random, 0, s->own.count - 1), random);
}

static void draw_single_rounds(sb_node *node, state *s, sb_random *random) {
    int *pool = sb_scratch((size_t)sb_rows(s->answers) * s->candidates, sizeof *pool);
    s->pool = pool;
    for (int row = 0; row < sb_rows(s->answers); row++, pool += s->candidates) {
        const int target = draw_target(node, s, row, random);
        const int seat =
            s->own_trials ? target % s->candidates : seat_distractors(node, s, target, pool, random);
        for (int i = 0; s->own_trials && i < s->candidates; i++)
            pool[i] = target - seat + i;
        s->answers->i32[row] = seat;
    }
}

static int place_in_pool(const state *s, int row, int seat) {
    return row / s->targets * s->candidates + seat;
}

static void observe(sb_node *node, void *self) {
    state *s = self;
    const int rows = sb_episodes(node), rounds = (rows + s->targets - 1) / s->targets,
              pooled = rounds * s->candidates;
    sb_random dealing = sb_node_random(node), showing = sb_node_random(node);
    s->answers = sb_empty(SB_I32, SB_SHAPE(rows));
    if (s->is_singly)
        draw_single_rounds(node, s, &dealing);
    else
        draw_rounds(s, rounds, &dealing);

    int *items = sb_scratch(rows, sizeof *items), *showings = sb_scratch(rows, sizeof *showings);
    for (int row = 0; row < rows; row++) {
        showings[row] = place_in_pool(s, row, s->answers->i32[row]);
        items[row] = s->pool[showings[row]];
    }
    sb_send(node, MEANING, sb_meanings(s->source, items, rows));
    if (sb_is_read(node, TARGET))
        sb_send(node, TARGET, sb_views(s->source, items, showings, rows, showing, SPEAKER));
    if (sb_is_read(node, OTHER_VIEW))
        sb_send(node, OTHER_VIEW, sb_views(s->source, items, showings, rows, showing, LISTENER));
    if (!sb_is_read(node, CANDIDATES))
        return;
    sb_tensor *index = sb_empty(SB_I32, SB_SHAPE(rows, s->candidates));
    for (int row = 0; row < rows; row++)
        for (int seat = 0; seat < s->candidates; seat++)
            index->i32[(size_t)row * s->candidates + seat] = place_in_pool(s, row, seat);
    sb_send_message(
        node, CANDIDATES,
        (sb_message){.value = sb_views(s->source, s->pool, counting(pooled), pooled, showing, LISTENER),
                     .index = index});
}

static void step(sb_node *node, void *self) {
    const state *s = self;
    const sb_message *scores = sb_input(node, SCORES);
    if (!scores)
        return;
    const int rows = sb_rows(scores->value);
    sb_tensor *answers = sb_repeat(s->answers, 0, scores->group), *chosen = sb_argmax(scores->value);
    sb_tensor *reward = sb_empty(SB_F32, SB_SHAPE(rows));
    int *items = sb_scratch(rows, sizeof *items);
    for (int row = 0; row < rows; row++) {
        reward->f32[row] = chosen->i32[row] == answers->i32[row] ? 1 : 0;
        items[row] = s->pool[place_in_pool(s, row / scores->group, chosen->i32[row])];
    }
    sb_send(node, REWARD, reward);
    sb_send(node, CROSS_ENTROPY, sb_cross_entropy(scores->value, answers));
    sb_send(node, GUESS, sb_meanings(s->source, items, rows));
}

static const sb_option options[] = {
    SB_INT(state, batch, 32, 1, 1 << 14, "episodes played at once"),
    SB_INT(state, candidates, 0, 0, 1 << 14,
           "how many the listener chooses among, the target included; 0: as in the data's own trials, or "
           "else 10, or as many as there are meanings"),
    SB_BOOL(state, own_trials, true, "play the data's own trials, if it has any"),
    SB_ENUM(state, draw, "meanings", "meanings|items|in_turn",
            "targets: each meaning is equally likely, or each item, or each item comes in turn and an "
            "evaluation ends after the last"),
    SB_INT(state, shared, 0, 0, 1 << 14,
           "each distractor shares this many attributes with the target, or as many as the data allows"),
    SB_ENUM(state, distractors, "split", "split|all",
            "whether distractors come from the target's split or from all items"),
    SB_TEXTS(
        state, swap, "[]",
        "two attributes: whatever `candidates` says, the one distractor is the target with these exchanged"),
    {0},
};

static const sb_port inputs[] = {
    [SOURCE] = {"source", SB_SOURCE, 0, "the items to play with"},
    [SCORES] = {"scores", SB_REAL, SB_OPTIONAL,
                "the listener's score for each candidate; the highest is its choice"},
    {0},
};

static const sb_port outputs[] = {
    [TARGET] = {"target", SB_DATA, 0, "the speaker's view of the target"},
    [CANDIDATES] = {"candidates", SB_DATA, SB_POOL, "the listener's views of the candidates"},
    [OTHER_VIEW] = {"other_view", SB_DATA, 0,
                    "the listener's view of the target alone, for contrastive losses"},
    [MEANING] = {"meaning", SB_CHOICE, 0, "the target's attributes"},
    [REWARD] = {"reward", SB_REAL, SB_OUTCOME, "1 if the listener chose the target, else 0; needs `scores`"},
    [CROSS_ENTROPY] = {"cross_entropy", SB_REAL, SB_OUTCOME,
                       "of the scores against the target; needs `scores`"},
    [GUESS] = {"guess", SB_CHOICE, SB_OUTCOME, "the attributes of the chosen candidate; needs `scores`"},
    {0},
};

SB_PLUGIN(.doc = "The referential game: find the speaker's target among candidates",
          .state_size = sizeof(state), .options = options, .inputs = inputs, .outputs = outputs,
          .setup = setup, .observe = observe, .step = step);

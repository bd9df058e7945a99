// The reconstruction game: a speaker sees an item, and a listener must name each of its attributes. With an
// encoder wired straight to the listener's head, it is plain classification.
#include <sabir/corpus.h>
#include <sabir/plugin.h>

#include <string.h>

enum { SOURCE, SCORES };
enum { TARGET, MEANING, REWARD, CROSS_ENTROPY, GUESS };
enum { SPEAKER };

typedef struct {
    int batch;
    enum { ATTRIBUTES, COMBINATION } predict;
    enum { RANDOM, IN_TURN } order;

    const sb_source *source;
    sb_type labels;       // what the scores are of: the attributes, or one field that numbers the classes
    sb_corpus *classes;   // for a combination: the split's distinct meanings
    int *class_of_chosen; // for a combination

    sb_tensor *answers; // I32 [rows, labels]
} state;

static void number_classes(sb_node *node, state *s) {
    const sb_source *source = s->source;
    const int fields = source->meaning.shape.dim[0];
    s->classes = sb_corpus_new(0);
    s->class_of_chosen = sb_arena_alloc(sb_node_arena(node), source->chosen_count, sizeof(int));
    for (int i = 0; i < source->chosen_count; i++) {
        const sb_phrase meaning = {source->attributes + (size_t)source->chosen[i] * fields, fields, 1};
        s->class_of_chosen[i] = sb_corpus_add(s->classes, meaning, (sb_phrase){0}, 1);
    }
    sb_field *field = sb_arena_alloc(sb_node_arena(node), 1, sizeof *field);
    *field = (sb_field){"combination", s->classes->meaning_count, NULL};
    s->labels = sb_choice_type(field, 1);
}

static void setup(sb_node *node, void *self) {
    state *s = self;
    s->source = sb_input_type(node, SOURCE)->source;
    if (!s->source->chosen_count)
        sb_reject(node, "source", "the source's split has no items");
    s->labels = s->source->meaning;
    if (s->predict == COMBINATION)
        number_classes(node, s);
    sb_set_episodes(node, s->batch, 1);
    if (s->order == IN_TURN)
        sb_limit_episodes(node, s->source->chosen_count);
    sb_set_type(node, TARGET, s->source->view);
    sb_set_type(node, MEANING, s->source->meaning);
    if (!sb_wires(node, SCORES))
        return;
    sb_expect(node, SCORES, sb_real_type(SB_SHAPE(sb_feature_count(&s->labels))));
    sb_set_type(node, REWARD, sb_real_type(SB_SCALAR));
    sb_set_type(node, CROSS_ENTROPY, sb_real_type(SB_SCALAR));
    sb_set_type(node, GUESS, s->source->meaning);
}

static void destroy(sb_node *node, void *self) {
    (void)node;
    sb_corpus_free(((state *)self)->classes);
}

static void observe(sb_node *node, void *self) {
    state *s = self;
    const int rows = sb_episodes(node), count = s->source->chosen_count;
    sb_random dealing = sb_node_random(node), showing = sb_node_random(node);
    int *items = sb_scratch(rows, sizeof *items), *showings = sb_scratch(rows, sizeof *showings);
    sb_tensor *classes = sb_empty(SB_I32, SB_SHAPE(rows, 1));
    for (int row = 0; row < rows; row++) {
        const int place = s->order == IN_TURN ? sb_place_in_turn(sb_earlier_episodes(node) + row, count)
                                              : sb_between(&dealing, 0, count - 1);
        items[row] = s->source->chosen[place];
        showings[row] = row;
        if (s->classes)
            classes->i32[row] = s->class_of_chosen[place];
    }
    sb_tensor *meanings = sb_meanings(s->source, items, rows);
    s->answers = s->classes ? classes : meanings;
    sb_send(node, MEANING, meanings);
    if (sb_is_read(node, TARGET))
        sb_send(node, TARGET, sb_views(s->source, items, showings, rows, showing, SPEAKER));
}

static sb_tensor *attributes_of_classes(const state *s, const sb_tensor *classes) {
    const size_t fields = s->source->meaning.shape.dim[0];
    sb_tensor *attributes = sb_empty(SB_I32, SB_SHAPE(sb_rows(classes), (int)fields));
    for (size_t row = 0; row < classes->size; row++)
        memcpy(attributes->i32 + row * fields, s->classes->meanings[classes->i32[row]].values,
               fields * sizeof(int));
    return attributes;
}

static sb_tensor *rows_that_match(const sb_tensor *a, const sb_tensor *b) {
    const size_t width = sb_width(a);
    sb_tensor *match = sb_empty(SB_F32, SB_SHAPE(sb_rows(a)));
    for (size_t row = 0; row < match->size; row++)
        match->f32[row] = memcmp(a->i32 + row * width, b->i32 + row * width, width * sizeof(int)) ? 0 : 1;
    return match;
}

static void step(sb_node *node, void *self) {
    const state *s = self;
    const sb_message *scores = sb_input(node, SCORES);
    if (!scores)
        return;
    const int count = s->labels.shape.dim[0];
    sb_tensor *answers = sb_repeat(s->answers, 0, scores->group), *loss = NULL;
    sb_tensor **chosen = sb_scratch(count, sizeof(sb_tensor *));
    for (int i = 0, start = 0; i < count; start += s->labels.fields[i++].count) {
        sb_tensor *logits = sb_slice(scores->value, 1, start, s->labels.fields[i].count);
        loss = sb_add_term(loss, 1,
                           sb_cross_entropy(logits, sb_reshape(sb_slice(answers, 1, i, 1), SB_SHAPE(-1))));
        chosen[i] = sb_argmax(logits);
    }
    sb_tensor *guess = sb_stack((sb_tensors){chosen, count}, 1);
    sb_send(node, REWARD, rows_that_match(guess, answers));
    sb_send(node, CROSS_ENTROPY, sb_affine(loss, 1.0F / (float)count, 0));
    sb_send(node, GUESS, s->classes ? attributes_of_classes(s, guess) : guess);
}

static const sb_option options[] = {
    SB_INT(state, batch, 32, 1, 1 << 14, "episodes played at once"),
    SB_ENUM(state, order, "random", "random|in_turn",
            "draw items at random, or take each in turn; an evaluation then ends after the last"),
    SB_ENUM(state, predict, "attributes", "attributes|combination",
            "score each attribute's values, or each distinct meaning of the split as one class"),
    {0},
};

static const sb_port inputs[] = {
    [SOURCE] = {"source", SB_SOURCE, 0, "the items to play with"},
    [SCORES] = {"scores", SB_REAL, SB_OPTIONAL,
                "a logit for each value of each attribute in turn, or for each combination"},
    {0},
};

static const sb_port outputs[] = {
    [TARGET] = {"target", SB_DATA, 0, "the speaker's view of the item"},
    [MEANING] = {"meaning", SB_CHOICE, 0, "the item's attributes"},
    [REWARD] = {"reward", SB_REAL, SB_OUTCOME, "1 if every attribute is right, else 0; needs `scores`"},
    [CROSS_ENTROPY] = {"cross_entropy", SB_REAL, SB_OUTCOME, "the mean over attributes; needs `scores`"},
    [GUESS] = {"guess", SB_CHOICE, SB_OUTCOME, "the attributes with the highest scores; needs `scores`"},
    {0},
};

SB_PLUGIN(.doc = "The reconstruction game, or classification: name the attributes of an item",
          .state_size = sizeof(state), .options = options, .inputs = inputs, .outputs = outputs,
          .setup = setup, .destroy = destroy, .observe = observe, .step = step);

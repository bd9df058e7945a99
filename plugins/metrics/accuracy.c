// How often the guess is right, in all and for each attribute, and what is taken for what.
#include <sabir/corpus.h>
#include <sabir/plugin.h>

enum { MEANING, GUESS, CORRECT };
enum { MOST_CONFUSED_VALUES = 32 }; // a larger grid cannot be read

typedef struct {
    double right;
    double *confusion; // [target's value, guessed value], or NULL
} tally;

typedef struct {
    bool confusion;

    const sb_field *fields;
    int field_count;
    double trials, right;
    tally *tallies; // of each field
} state;

static const sb_option options[] = {
    SB_BOOL(state, confusion, true, "show a confusion heatmap for each attribute of up to 32 values"),
    {0},
};

static void setup(sb_node *node, void *context) {
    state *s = context;
    const sb_type *meaning = sb_input_type(node, MEANING);
    sb_expect(node, GUESS, *meaning);
    if (sb_wires(node, CORRECT))
        sb_expect(node, CORRECT, sb_real_type(SB_SCALAR));
    s->fields = meaning->fields;
    s->field_count = meaning->shape.dim[0];
    s->tallies = sb_arena_zeros(sb_node_arena(node), s->field_count, sizeof *s->tallies);
    for (int field = 0; field < s->field_count; field++) {
        size_t values = s->fields[field].count;
        if (s->confusion && values <= MOST_CONFUSED_VALUES)
            s->tallies[field].confusion =
                sb_arena_zeros(sb_node_arena(node), values * values, sizeof(double));
    }
}

static void forward(sb_node *node, void *context) {
    state *s = context;
    const sb_message *meanings = sb_input(node, MEANING), *guesses = sb_input(node, GUESS);
    const sb_message *correct = sb_input(node, CORRECT);
    for (int row = 0; row < sb_rows(meanings->value); row++) {
        const int *meaning = sb_row_phrase(meanings, row).values, *guess = sb_row_phrase(guesses, row).values;
        bool all_match = true;
        for (int field = 0; field < s->field_count; field++) {
            tally *counts = &s->tallies[field];
            all_match &= meaning[field] == guess[field];
            counts->right += meaning[field] == guess[field];
            if (counts->confusion)
                counts->confusion[meaning[field] * s->fields[field].count + guess[field]]++;
        }
        s->right += correct ? correct->value->f32[row] : (float)all_match;
        s->trials++;
    }
}

// Turns each row of counts into shares. A value that was never the target has none: 0 / 0.
static void show_confusion(sb_node *node, const sb_field *field, double *counts) {
    const char *names[MOST_CONFUSED_VALUES];
    for (int target = 0; target < field->count; target++) {
        double *row = counts + (size_t)target * field->count, total = 0;
        for (int guess = 0; guess < field->count; guess++)
            total += row[guess];
        for (int guess = 0; guess < field->count; guess++)
            row[guess] /= total;
        names[target] = sb_value_name(sb_node_arena(node), field, target);
    }
    sb_show_heatmap(node,
                    &(sb_heatmap){.title = sb_arena_printf(sb_node_arena(node), "Confusion: %s", field->name),
                                  .row_title = "target",
                                  .column_title = "share of guesses",
                                  .rows = field->count,
                                  .columns = field->count,
                                  .row_names = names,
                                  .column_names = names,
                                  .values = counts});
}

static void finish(sb_node *node, void *context) {
    state *s = context;
    if (s->trials == 0) {
        sb_undefined(node, "accuracy", "there were no trials");
        return;
    }
    sb_result(node, "accuracy", s->right / s->trials);
    for (int field = 0; field < s->field_count; field++) {
        const char *name = sb_arena_printf(sb_node_arena(node), "accuracy/%s", s->fields[field].name);
        sb_result(node, name, s->tallies[field].right / s->trials);
        if (s->tallies[field].confusion)
            show_confusion(node, &s->fields[field], s->tallies[field].confusion);
    }
}

static const sb_port inputs[] = {
    [MEANING] = {"meaning", SB_CHOICE, 0, "the target's attributes"},
    [GUESS] = {"guess", SB_CHOICE, 0, "the attributes of what was chosen"},
    [CORRECT] = {"correct", SB_REAL, SB_OPTIONAL,
                 "1 or 0; without it, a guess is right if all attributes match"},
    {0},
};

SB_PLUGIN(.doc = "The share of right guesses, in all and for each attribute", .state_size = sizeof(state),
          .options = options, .inputs = inputs, .setup = setup, .forward = forward, .finish = finish);

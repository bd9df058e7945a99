// Episodes of objects on a grid that play back in the report, beside the target and the message about it.
#include <sabir/corpus.h>
#include <sabir/plugin.h>

#include <string.h>

enum { BEFORE, AFTER, VIEW, MEANING, MESSAGE };
enum { X, Y, SHAPE, OBJECT_FIELDS };

typedef struct {
    int episodes;

    sb_clip *clips;
    sb_frame **frames; // of each clip
    int *capacities;
    int count, batches;
} state;

static void setup(sb_node *node, void *self) {
    state *s = self;
    const sb_type *objects = sb_input_type(node, BEFORE);
    if (objects->shape.rank != 1 || objects->shape.dim[0] % OBJECT_FIELDS)
        sb_reject(node, "before", "it needs the x, y and shape of each object in turn");
    sb_expect(node, AFTER, *objects);
    s->clips = sb_arena_zeros(sb_node_arena(node), s->episodes, sizeof *s->clips);
    s->frames = sb_arena_zeros(sb_node_arena(node), s->episodes, sizeof(sb_frame *));
    s->capacities = sb_arena_zeros(sb_node_arena(node), s->episodes, sizeof(int));
}

static sb_mark_shape shape_of(const sb_field *field, int value) {
    static const char *const names[] = {"circle", "triangle", "square", "star", "cross"};
    for (int shape = 0; field->values && shape < SB_COUNT(names); shape++)
        if (!strcmp(field->values[value], names[shape]))
            return shape;
    return value % SB_COUNT(names);
}

static sb_frame frame_of(sb_node *node, int input, int row, int steps) {
    static const uint32_t colours[] = {0x2f6fb5, 0xd9822b, 0x3a9a5c, 0x9a4fa3};
    const sb_field *fields = sb_input_type(node, input)->fields;
    const sb_phrase objects = sb_row_phrase(sb_input(node, input), row);
    const int count = objects.length / OBJECT_FIELDS;
    const float cell = 1 / (float)fields[X].count;
    sb_mark *marks = sb_arena_alloc(sb_node_arena(node), count, sizeof *marks);
    for (int i = 0; i < count; i++) {
        const int *object = objects.values + (size_t)i * OBJECT_FIELDS;
        marks[i] = (sb_mark){shape_of(&fields[i * OBJECT_FIELDS + SHAPE], object[SHAPE]),
                             cell * ((float)object[X] + 0.5F), 1 - cell * ((float)object[Y] + 0.5F),
                             0.7F * cell, .colour = colours[i % SB_COUNT(colours)]};
    }
    return (sb_frame){marks, count,
                      steps ? sb_arena_printf(sb_node_arena(node), "after step %d", steps) : "at the start"};
}

static void add_frame(sb_node *node, state *s, int episode, sb_frame frame) {
    sb_clip *clip = &s->clips[episode];
    if (clip->count == s->capacities[episode]) {
        s->capacities[episode] = 2 * clip->count + 8;
        s->frames[episode] = sb_arena_alloc(sb_node_arena(node), s->capacities[episode], sizeof frame);
        for (int i = 0; i < clip->count; i++)
            s->frames[episode][i] = clip->frames[i];
        clip->frames = s->frames[episode];
    }
    s->frames[episode][clip->count++] = frame;
}

static const char *caption_of(sb_node *node, int row) {
    sb_arena *arena = sb_node_arena(node);
    const sb_message *meaning = sb_input(node, MEANING), *message = sb_input(node, MESSAGE);
    const char *text = "";
    for (int i = 0; meaning && i < sb_width(meaning->value); i++) {
        const sb_field *field = &sb_input_type(node, MEANING)->fields[i];
        text = sb_arena_printf(arena, "%s%s%s %s", text, i ? ", " : "", field->name,
                               sb_value_name(arena, field, sb_row_phrase(meaning, row).values[i]));
    }
    for (int i = 0; message && i < message->lengths->i32[row]; i++)
        text = sb_arena_printf(arena, "%s%s %d", text,
                               i ? "" : "\nmessage:", sb_row_phrase(message, row).values[i]);
    return text;
}

static const sb_picture *picture_of(sb_node *node, int row) {
    const sb_message *views = sb_input(node, VIEW);
    if (!views)
        return NULL;
    const sb_shape shape = sb_input_type(node, VIEW)->shape;
    const size_t bytes = sb_shape_size(shape);
    sb_picture *picture = sb_arena_alloc(sb_node_arena(node), 1, sizeof *picture);
    *picture = (sb_picture){
        memcpy(sb_arena_alloc(sb_node_arena(node), bytes, 1), views->value->u8 + row * bytes, bytes),
        shape.dim[0], shape.dim[1], shape.dim[2], .caption = "the target"};
    return picture;
}

// It keeps the first episodes of the first batch: none is picked for its looks.
static void forward(sb_node *node, void *self) {
    state *s = self;
    const int tick = sb_tick(node);
    s->batches += tick == 0;
    if (!sb_is_final(node) || s->batches > 1)
        return;
    const sb_tensor *episodes = sb_tick_episodes(node, tick);
    for (int row = 0; row < sb_rows(episodes) && episodes->i32[row] < s->episodes; row++) {
        if (tick == 0) {
            s->clips[s->count++] = (sb_clip){.caption = caption_of(node, row),
                                             .grid = sb_input_type(node, BEFORE)->fields[X].count,
                                             .picture = picture_of(node, row)};
            add_frame(node, s, row, frame_of(node, BEFORE, row, 0));
        }
        add_frame(node, s, episodes->i32[row], frame_of(node, AFTER, row, tick + 1));
    }
}

static void finish(sb_node *node, void *self) {
    const state *s = self;
    sb_show_clips(node, "Episodes", s->clips, s->count);
}

static const sb_option options[] = {SB_INT(state, episodes, 6, 1, 64, "how many to show"), {0}};

static const sb_port inputs[] = {
    [BEFORE] = {"before", SB_CHOICE, 0, "the x, y (upwards) and shape of each object, before the step"},
    [AFTER] = {"after", SB_CHOICE, 0, "the same after the step"},
    [VIEW] = {"view", SB_IMAGE, SB_OPTIONAL, "shown beside the episode"},
    [MEANING] = {"meaning", SB_CHOICE, SB_OPTIONAL, "for the caption"},
    [MESSAGE] = {"message", SB_SYMBOLS, SB_OPTIONAL, "for the caption"},
    {0},
};

SB_PLUGIN(.doc = "Episodes of objects on a grid that play back in the report", .state_size = sizeof(state),
          .options = options, .inputs = inputs, .setup = setup, .forward = forward, .finish = finish);

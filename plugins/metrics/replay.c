// Episodes of moving bodies that play back in the report, with what each speaker means and says.
#include <sabir/corpus.h>
#include <sabir/plugin.h>

#include <math.h>

enum { BODIES, MEANING, LABELS };
enum { AT = 0, GAZE = 2, COLOUR = 4, RADIUS = 7, SHAPE = 8, BODY_WIDTH = 9 };

typedef struct {
    int episodes;
    float reach;
    bool gaze;

    struct episode {
        sb_frame *frames;
        const char *caption;
    } * kept;
    int count, ticks, capacity;
    bool is_full;
} state;

static void setup(sb_node *node, void *self) {
    state *s = self;
    sb_expect(node, BODIES, sb_real_type(SB_SHAPE(SB_ANY, BODY_WIDTH)));
    for (int input = MEANING; input <= LABELS; input++)
        if (sb_wires(node, input) && sb_input_type(node, input)->shape.rank != 2)
            sb_reject(node, input == MEANING ? "meaning" : "labels",
                      "it needs a choice for each of several speakers");
    s->kept = sb_arena_zeros(sb_node_arena(node), s->episodes, sizeof *s->kept);
}

// Softened, so that pure red, green and blue are pleasant on a light ground.
static uint32_t screen_colour(const float *rgb) {
    uint32_t colour = 0;
    for (int i = 0; i < 3; i++)
        colour = colour << 8 | (uint32_t)(50 + 160 * fminf(fmaxf(rgb[i], 0), 1));
    return colour;
}

// A speaker's row of a choice, or NULL if the body does not speak.
static const int *choice_of(sb_node *node, int input, int row, int body) {
    const sb_message *all = sb_input(node, input);
    if (!all || body >= all->value->shape.dim[1])
        return NULL;
    return all->value->i32 + ((size_t)row * all->value->shape.dim[1] + body) * sb_width(all->value);
}

static const char *meanings_text(sb_node *node, int row) {
    sb_arena *arena = sb_node_arena(node);
    const char *text = "";
    const int *values;
    for (int body = 0; (values = choice_of(node, MEANING, row, body)); body++) {
        const sb_type *type = sb_input_type(node, MEANING);
        text = sb_arena_printf(arena, "%s%s%d:", text, body ? "\n" : "", body + 1);
        for (int i = 0; i < type->shape.dim[1]; i++)
            text = sb_arena_printf(arena, "%s%s %s %s", text, i ? "," : "", type->fields[i].name,
                                   sb_value_name(arena, &type->fields[i], values[i]));
    }
    return text;
}

static const char *speaker_text(sb_node *node, int row, int body) {
    sb_arena *arena = sb_node_arena(node);
    const int *label = choice_of(node, LABELS, row, body);
    const char *said = label ? sb_value_name(arena, sb_input_type(node, LABELS)->fields, *label) : "";
    if (*said)
        return sb_arena_printf(arena, "%d: \u201c%s\u201d", body + 1, said);
    return choice_of(node, MEANING, row, body) ? sb_arena_printf(arena, "%d", body + 1) : NULL;
}

// Each body is a line of gaze and a shape. The first bodies are drawn last, on top.
static sb_frame frame_of(sb_node *node, const state *s, const sb_tensor *bodies, int row) {
    const int count = bodies->shape.dim[1];
    const float scale = 0.5F / s->reach;
    sb_mark *marks = sb_arena_alloc(sb_node_arena(node), count, 2 * sizeof *marks), *mark = marks;
    for (int body = count - 1; body >= 0; body--) {
        const float *b = bodies->f32 + ((size_t)row * count + body) * BODY_WIDTH;
        const float x = 0.5F + scale * b[AT], y = 0.5F - scale * b[AT + 1];
        const uint32_t colour = screen_colour(b + COLOUR);
        if (s->gaze)
            *mark++ =
                (sb_mark){SB_LINE, x, y, 0, x + scale * b[GAZE], y - scale * b[GAZE + 1], .colour = colour};
        *mark++ = (sb_mark){(sb_mark_shape)fminf(fmaxf(b[SHAPE], 0), SB_CROSS),
                            x,
                            y,
                            2 * scale * b[RADIUS],
                            .colour = colour,
                            .hollow = choice_of(node, MEANING, row, body),
                            .label = speaker_text(node, row, body)};
    }
    return (sb_frame){marks, (int)(mark - marks),
                      sb_arena_printf(sb_node_arena(node), "after tick %d", sb_tick(node))};
}

static void make_room(sb_arena *arena, state *s) {
    s->capacity = 2 * s->capacity + 8;
    for (struct episode *e = s->kept; e < s->kept + s->episodes; e++) {
        sb_frame *frames = sb_arena_zeros(arena, s->capacity, sizeof *frames);
        for (int tick = 0; tick < s->ticks; tick++)
            frames[tick] = e->frames[tick];
        e->frames = frames;
    }
}

// It keeps the first episodes of the first batch: none is picked for its looks.
static void forward(sb_node *node, void *self) {
    state *s = self;
    if (!sb_is_final(node) || s->is_full)
        return;
    const sb_tensor *bodies = sb_input(node, BODIES)->value;
    if (s->ticks == s->capacity)
        make_room(sb_node_arena(node), s);
    s->count = SB_MIN(s->episodes, sb_rows(bodies));
    for (int row = 0; row < s->count; row++) {
        s->kept[row].frames[s->ticks] = frame_of(node, s, bodies, row);
        s->kept[row].caption = s->kept[row].caption ?: meanings_text(node, row);
    }
    s->ticks++;
    s->is_full = sb_is_last_tick(node);
}

static void finish(sb_node *node, void *self) {
    const state *s = self;
    sb_clip *clips = sb_arena_alloc(sb_node_arena(node), s->episodes, sizeof *clips);
    for (int i = 0; i < s->count; i++)
        clips[i] = (sb_clip){s->kept[i].frames, s->ticks, .caption = s->kept[i].caption};
    sb_show_clips(node, "Episodes", clips, s->count);
}

static const sb_option options[] = {
    SB_INT(state, episodes, 4, 1, 64, "how many to show"),
    SB_FLOAT(state, reach, 1.3, 1e-6, 1e6, "the distance from the origin to a frame's edge"),
    SB_BOOL(state, gaze, true, "draw a line to where each body looks"),
    {0},
};

static const sb_port inputs[] = {
    [BODIES] = {"bodies", SB_REAL, SB_ANY_SIZE,
                "[bodies, 9]: position, gaze, colour, radius and shape; speakers first"},
    [MEANING] = {"meaning", SB_CHOICE, SB_ANY_SIZE | SB_OPTIONAL, "[speakers, attributes], for the caption"},
    [LABELS] = {"labels", SB_CHOICE, SB_ANY_SIZE | SB_OPTIONAL, "[speakers, 1]: a name for what each says"},
    {0},
};

SB_PLUGIN(.doc = "Episodes of moving bodies that play back in the report", .state_size = sizeof(state),
          .options = options, .inputs = inputs, .setup = setup, .forward = forward, .finish = finish);

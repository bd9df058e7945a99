// Images of two shapes in a positional relation: the generator of Appendix B in "Learning Multi-Object
// Positional Relationships via Emergent Communication". An item is a combination (first, second, relation),
// and the relation says where the second shape lies, seen from the first.
#include "draw.h"

#include <sabir/plugin.h>

#include <math.h>
#include <string.h>

enum { FIRST, SECOND, RELATION, FIELDS };
enum { MOST_VALUES = 5, MOST_ITEMS = 5 * 5 * 4, PAPER_SIDE = 128 };

static const char *const shape_names[] = {"circle", "triangle", "square", "star", "cross"};
static const char *const relation_names[] = {"right", "top_right", "top", "top_left"};
static const int directions[][2] = {{1, 0}, {1, 1}, {0, 1}, {-1, 1}}; // of each relation: x, y

typedef struct {
    float low, high;
} range;

typedef struct {
    enum { FIXED, VARIATION, RANDOM } dataset;
    enum { TRAIN, TEST, ALL } split;
    bool separate_noise;
    int split_seed, held_out, side, channels;
    sb_ints shapes, relations, sizes, far_offsets, near_offsets;
    float noise;

    range size, far, near;
    const char *names[FIELDS][MOST_VALUES];
    sb_field fields[FIELDS];
    int attributes[MOST_ITEMS][FIELDS];
    int chosen[MOST_ITEMS];
    sb_source source;
} state;

static const sb_option options[] = {
    SB_ENUM(state, dataset, "random", "fixed|variation|random",
            "fixed: one layout for each combination; variation: a new layout at each showing, the same for "
            "all viewers; random: a new layout for each viewer"),
    SB_BOOL(state, separate_noise, false, "in fixed and variation, each viewer gets its own noise"),
    SB_ENUM(state, split, "train", "train|test|all", "which combinations to use"),
    SB_INT(state, split_seed, 0, 0, INT32_MAX, "decides which combinations are held out"),
    SB_INT(state, held_out, 20, 0, MOST_ITEMS, "how many combinations are kept for the test split"),
    SB_ENUMS(state, shapes, "[circle, triangle, square, star, cross]", "circle|triangle|square|star|cross",
             "the shapes that occur"),
    SB_ENUMS(state, relations, "[right, top_right, top, top_left]", "right|top_right|top|top_left",
             "where the second shape may lie, seen from the first"),
    SB_INT(state, side, 128, 16, 4096, "the image's width and height in pixels"),
    SB_INT(state, channels, 3, 1, 4, "channels of a pixel, each with its own noise"),
    SB_INTS(state, sizes, "[]", 2, 4096,
            "[least, most] diameter of a shape's enclosing circle; [] is [28, 40] times side / 128"),
    SB_INTS(state, far_offsets, "[]", 1, 4096,
            "[least, most] offset on an axis that the relation names; [] is [50, 88] times side / 128"),
    SB_INTS(state, near_offsets, "[]", -4096, 4096,
            "[least, most] offset on the other axis; [] is [-5, 5] times side / 128"),
    SB_FLOAT(state, noise, 16, 0, 255, "standard deviation of the noise on each byte"),
    {0},
};

// ---- Images

// A uniform value, or without a stream the middle one.
static float pick(sb_random *random, range from) {
    return from.low + (from.high - from.low) * (random ? sb_uniform(random) : 0.5f);
}

// Places the two centres on one axis, anywhere that keeps both enclosing circles inside the image.
static void place(const state *s, sb_random *random, int direction, const placed_shape pair[2], float *first,
                  float *second) {
    float offset = direction ? (float)direction * pick(random, s->far) : pick(random, s->near);
    float before = fmaxf(pair[0].radius, pair[1].radius - offset);
    float after = fmaxf(pair[0].radius, pair[1].radius + offset);
    *first = pick(random, (range){before, (float)s->side - after});
    *second = *first + offset;
}

static void lay_out(const state *s, const int *meaning, sb_random *random, placed_shape pair[2]) {
    for (int i = 0; i < 2; i++) {
        pair[i].kind = s->shapes.items[meaning[FIRST + i]];
        pair[i].radius = pick(random, s->size) / 2;
        pair[i].degrees = random ? sb_between(random, 0, 359) : 0;
    }
    const int *direction = directions[s->relations.items[meaning[RELATION]]];
    place(s, random, direction[0], pair, &pair[0].x, &pair[1].x);
    place(s, random, direction[1], pair, &pair[0].y, &pair[1].y);
}

static void render(const sb_source *source, int item, sb_random showing, int viewer, void *out) {
    const state *s = source->context;
    bool own_layout = s->dataset == RANDOM, own_noise = own_layout || s->separate_noise;
    sb_random layout = sb_fork(sb_fork(showing, 0), own_layout ? viewer : 0);
    sb_random noise = sb_fork(sb_fork(showing, 1), own_noise ? viewer : 0);
    placed_shape pair[2];
    lay_out(s, s->attributes[item], s->dataset == FIXED ? NULL : &layout, pair);

    canvas image = {out, s->side, s->channels};
    size_t bytes = (size_t)s->side * s->side * s->channels;
    memset(out, 0, bytes);
    draw_shape(&image, &pair[0]);
    draw_shape(&image, &pair[1]);
    if (s->noise > 0)
        sb_add_pixel_noise(&noise, out, bytes, s->noise);
}

// ---- Setup

static range read_range(sb_node *node, const char *key, sb_ints given, range paper, int side) {
    float scale = (float)side / PAPER_SIDE;
    if (given.count == 0)
        return (range){paper.low * scale, paper.high * scale};
    if (given.count != 2 || given.items[0] > given.items[1])
        sb_reject(node, key, "%s takes two numbers, the least first, such as [%g, %g]", key, paper.low,
                  paper.high);
    return (range){(float)given.items[0], (float)given.items[1]};
}

static void set_geometry(sb_node *node, state *s) {
    s->size = read_range(node, "sizes", s->sizes, (range){28, 40}, s->side);
    s->far = read_range(node, "far_offsets", s->far_offsets, (range){50, 88}, s->side);
    s->near = read_range(node, "near_offsets", s->near_offsets, (range){-5, 5}, s->side);
    if (s->size.high + s->far.high > (float)s->side)
        sb_reject(
            node, s->sizes.count ? "sizes" : "far_offsets",
            "shapes of size %g at an offset of %g need a side of %g, not %d; lower sizes or far_offsets",
            s->size.high, s->far.high, s->size.high + s->far.high, s->side);
    float widest = fmaxf(-s->near.low, s->near.high);
    if (widest >= s->far.low)
        sb_reject(node, s->near_offsets.count ? "near_offsets" : "far_offsets",
                  "near_offsets reach %g and far_offsets start at %g, so one image could show two relations",
                  widest, s->far.low);
}

static void set_field(sb_node *node, state *s, int field, const char *name, sb_ints used) {
    bool relation = field == RELATION;
    if (used.count == 0)
        sb_reject(node, relation ? "relations" : "shapes", "the list is empty; name at least one");
    for (int i = 0; i < used.count; i++)
        s->names[field][i] = (relation ? relation_names : shape_names)[used.items[i]];
    s->fields[field] = (sb_field){name, used.count, s->names[field]};
}

static int list_items(state *s) {
    int count = 0;
    for (int first = 0; first < s->shapes.count; first++)
        for (int second = 0; second < s->shapes.count; second++)
            for (int relation = 0; relation < s->relations.count; relation++)
                memcpy(s->attributes[count++], (int[]){first, second, relation}, sizeof *s->attributes);
    return count;
}

// Marks items in random order, passing over any that is the last in training to have one of its values.
static void hold_out(sb_node *node, const state *s, int items, bool *held) {
    int order[MOST_ITEMS], gone[FIELDS][MOST_VALUES] = {0}, count = 0;
    for (int i = 0; i < items; i++)
        order[i] = i;
    sb_random random = sb_fork_named(sb_seed(s->split_seed), "split");
    sb_shuffle(&random, order, items, items);
    for (int i = 0; i < items && count < s->held_out; i++) {
        const int *meaning = s->attributes[order[i]];
        bool spare = true;
        for (int field = 0; field < FIELDS; field++)
            spare &= gone[field][meaning[field]] + 1 < items / s->fields[field].count;
        for (int field = 0; field < FIELDS; field++)
            gone[field][meaning[field]] += spare;
        held[order[i]] = spare;
        count += spare;
    }
    if (count < s->held_out)
        sb_reject(node, "held_out",
                  "holding out %d of the %d combinations leaves a shape or a relation out of training; "
                  "set held_out to %d or less",
                  s->held_out, items, count);
}

// A hash of the held-out combinations, whatever the order in which a recipe lists shapes and relations.
static uint64_t split_id(const state *s, const bool *held) {
    uint64_t id = 0;
    for (int item = 0; item < s->source.items; item++) {
        sb_random hash = sb_seed(0);
        for (int field = 0; field < FIELDS; field++)
            hash = sb_fork_named(hash, s->names[field][s->attributes[item][field]]);
        id += held[item] ? sb_bits(&hash) : 0;
    }
    return id;
}

static void choose_items(sb_node *node, state *s) {
    bool held[MOST_ITEMS] = {0};
    hold_out(node, s, s->source.items, held);
    s->source.split_id = split_id(s, held);
    for (int item = 0; item < s->source.items; item++)
        if (s->split == ALL || held[item] == (s->split == TEST))
            s->chosen[s->source.chosen_count++] = item;
    if (s->source.chosen_count == 0)
        sb_reject(node, "held_out", "the test split is empty; raise held_out, or set split to all");
}

static void setup(sb_node *node, void *context) {
    state *s = context;
    set_geometry(node, s);
    set_field(node, s, FIRST, "first", s->shapes);
    set_field(node, s, SECOND, "second", s->shapes);
    set_field(node, s, RELATION, "relation", s->relations);
    s->source = (sb_source){
        .view = {.kind = SB_IMAGE, .shape = SB_SHAPE(s->side, s->side, s->channels)},
        .meaning = sb_choice_type(s->fields, FIELDS),
        .items = list_items(s),
        .attributes = (const int *)s->attributes,
        .chosen = s->chosen,
        .render = render,
        .context = s,
    };
    choose_items(node, s);
    sb_set_type(node, 0, (sb_type){.kind = SB_SOURCE, .source = &s->source});
}

static const sb_port outputs[] = {
    {"source", SB_SOURCE, 0, "the combinations and their images"},
    {0},
};

SB_PLUGIN(.doc = "Images of two shapes in a positional relation", .state_size = sizeof(state),
          .options = options, .outputs = outputs, .setup = setup);

// Shows the data in the report: what was read, and some items as the agents see them.
#include <sabir/corpus.h>
#include <sabir/dataset.h>
#include <sabir/plugin.h>

enum { SOURCE };
enum { SPEAKER, LISTENER, VIEWERS };
enum { SHOWN_FEATURES = 6, LARGEST_GALLERY = 1 << 22 };

typedef struct {
    int count;

    sb_arena *arena;
    const sb_source *source;
} state;

static void setup(sb_node *node, void *self) {
    state *s = self;
    s->arena = sb_node_arena(node);
    s->source = sb_input_type(node, SOURCE)->source;
    const sb_type *view = &s->source->view;
    const size_t fitting =
        view->kind == SB_IMAGE ? 1 + LARGEST_GALLERY / VIEWERS / sb_shape_size(view->shape) : SIZE_MAX;
    s->count = (int)SB_MIN((size_t)SB_MIN(s->count, s->source->chosen_count), fitting);
}

// Spread evenly over the split.
static int item_at(const state *s, int place) {
    return s->source->chosen[(int64_t)place * s->source->chosen_count / s->count];
}

static const char *value_of(const state *s, int item, int field) {
    return sb_value_name(s->arena, &s->source->meaning.fields[field], sb_attributes(s->source, item)[field]);
}

static sb_tensor *view_of(const state *s, int item, int viewer) {
    return sb_views(s->source, &item, &item, 1, sb_seed(0), viewer);
}

static void show_images(sb_node *node, const state *s) {
    const int *dim = s->source->view.shape.dim;
    sb_picture *pictures = sb_arena_alloc(s->arena, s->count, VIEWERS * sizeof *pictures);
    for (int place = 0; place < s->count; place++) {
        const int item = item_at(s, place);
        const char *meaning = value_of(s, item, 0);
        for (int field = 1; field < s->source->meaning.shape.dim[0]; field++)
            meaning = sb_arena_printf(s->arena, "%s, %s", meaning, value_of(s, item, field));
        for (int viewer = 0; viewer < VIEWERS; viewer++)
            pictures[place * VIEWERS + viewer] = (sb_picture){view_of(s, item, viewer)->u8,
                                                              dim[0],
                                                              dim[1],
                                                              dim[2],
                                                              meaning,
                                                              viewer == SPEAKER ? "speaker" : "listener"};
    }
    sb_show_gallery(node, "Samples, as each agent sees them", pictures, s->count * VIEWERS);
}

static const char *list_features(const state *s, int item) {
    const sb_tensor *view = view_of(s, item, SPEAKER);
    const char *text = "";
    for (size_t i = 0; i < SB_MIN(view->size, SHOWN_FEATURES); i++)
        text = sb_arena_printf(s->arena, "%s%s%.3g", text, i ? ", " : "", view->f32[i]);
    return view->size > SHOWN_FEATURES ? sb_arena_printf(s->arena, "%s, ...", text) : text;
}

static void show_rows(sb_node *node, const state *s) {
    const bool has_features = s->source->view.kind == SB_REAL;
    const int fields = s->source->meaning.shape.dim[0], columns = fields + has_features;
    const char **cells = sb_arena_alloc(s->arena, (size_t)(1 + s->count) * columns, sizeof *cells),
               **cell = cells;
    for (int column = 0; column < columns; column++)
        *cell++ = column < fields ? s->source->meaning.fields[column].name : "features";
    for (int place = 0; place < s->count; place++)
        for (int column = 0, item = item_at(s, place); column < columns; column++)
            *cell++ = column < fields ? value_of(s, item, column) : list_features(s, item);
    sb_show_table(node, &(sb_table){"Samples", s->count, columns, cells, 0});
}

static void finish(sb_node *node, void *self) {
    const state *s = self;
    if (!sb_is_final(node))
        return;
    const sb_table summary = sb_describe(s->arena, s->source);
    sb_show_table(node, &summary);
    (s->source->view.kind == SB_IMAGE ? show_images : show_rows)(node, s);
}

static const sb_option options[] = {SB_INT(state, count, 12, 1, 1000, "how many items to show"), {0}};
static const sb_port inputs[] = {[SOURCE] = {"source", SB_SOURCE, 0, "the data"}, {0}};

SB_PLUGIN(.doc = "What a data source read, and samples of it", .state_size = sizeof(state),
          .options = options, .inputs = inputs, .setup = setup, .finish = finish);

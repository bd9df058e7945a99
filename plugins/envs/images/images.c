// A folder of PNG and JPEG images, labelled by its sub-folders or by a sheet of attributes.
#include "album.h"

#include <sabir/heap.h>
#include <sabir/plugin.h>

#include <string.h>

// The items of one meaning and split lie side by side in `items`.
typedef struct {
    int *items;
    struct classmates {
        int start, count, own; // `own` is the item's place among them
    } * of;
} classes;

typedef struct {
    image_options options;
    const album *album;
    const classes *classes; // NULL unless the listener sees another image
} state;

// ---- Views

static int classmate(const classes *c, int item, sb_random *random) {
    const struct classmates m = c->of[item];
    return m.count == 1 ? item : c->items[m.start + (m.own + sb_between(random, 1, m.count - 1)) % m.count];
}

// Moves `count` cells along by `shift`; the edge cell fills the gap.
static void shift_cells(uint8_t *cells, int count, size_t size, int shift) {
    const size_t gap = abs(shift), kept = count - gap;
    memmove(cells + (shift > 0 ? gap * size : 0), cells + (shift > 0 ? 0 : gap * size), kept * size);
    const uint8_t *edge = cells + (shift > 0 ? gap : kept - 1) * size;
    for (size_t i = 0; i < gap; i++)
        memcpy(cells + (shift > 0 ? i : kept + i) * size, edge, size);
}

static void mirror(uint8_t *row, extent size) {
    for (uint8_t *left = row, *right = row + (size_t)(size.width - 1) * size.channels; left < right;
         left += size.channels, right -= size.channels) {
        for (int channel = 0; channel < size.channels; channel++) {
            const uint8_t held = left[channel];
            left[channel] = right[channel];
            right[channel] = held;
        }
    }
}

static void vary(const image_options *o, extent size, sb_random *random, uint8_t *pixels) {
    const int most_x = (int)(o->crop * (float)size.width), most_y = (int)(o->crop * (float)size.height);
    const int x = sb_between(random, -most_x, most_x), y = sb_between(random, -most_y, most_y);
    const bool mirrors = o->flip && sb_between(random, 0, 1);
    const size_t row_bytes = (size_t)size.width * size.channels;
    shift_cells(pixels, size.height, row_bytes, y);
    for (uint8_t *row = pixels; row < pixels + bytes_of(size); row += row_bytes) {
        shift_cells(row, size.width, size.channels, x);
        if (mirrors)
            mirror(row, size);
    }
    if (o->noise > 0)
        sb_add_pixel_noise(random, pixels, bytes_of(size), o->noise);
}

static void render(const sb_source *source, int item, sb_random showing, int viewer, void *out) {
    const state *s = source->context;
    sb_random random = sb_fork(showing, s->options.dataset == RANDOM ? viewer : 0);
    fetch_image(s->album, s->classes && viewer ? classmate(s->classes, item, &random) : item, out);
    if (s->options.dataset != FIXED)
        vary(&s->options, s->album->size, &random, out);
}

// ---- Setup

static const void *sort_into_classes(sb_node *node, sb_arena *arena, const void *context) {
    (void)node;
    const sb_source *source = context;
    const sb_groups *by_meaning = sb_group_by_meaning(arena, source);
    const int meanings = by_meaning->count;
    SB_LOCAL int *groups = sb_allocate(source->items, sizeof(int));
    SB_LOCAL int *starts = sb_allocate((size_t)meanings * SB_ALL + 1, sizeof(int));
    classes *c = sb_arena_alloc(arena, 1, sizeof *c);
    *c = (classes){sb_arena_alloc(arena, source->items, sizeof *c->items),
                   sb_arena_alloc(arena, source->items, sizeof *c->of)};
    for (int item = 0; item < source->items; item++) {
        groups[item] = by_meaning->meanings[item] * SB_ALL + source->splits[item];
        c->of[item].own = starts[groups[item] + 1]++;
    }
    for (int group = 0; group < meanings * SB_ALL; group++)
        starts[group + 1] += starts[group];
    for (int item = 0; item < source->items; item++) {
        c->of[item].start = starts[groups[item]];
        c->of[item].count = starts[groups[item] + 1] - starts[groups[item]];
        c->items[c->of[item].start + c->of[item].own] = item;
    }
    return c;
}

static const void *load(sb_node *node, sb_arena *arena, const void *context) {
    g_autoptr(GPtrArray) images = g_ptr_array_new();
    g_autoptr(GPtrArray) sheets = g_ptr_array_new();
    g_autoptr(GStringChunk) names = g_string_chunk_new(1 << 16);
    album *a = sb_arena_zeros(arena, 1, sizeof *a);
    const loading l = {node, context, arena, sb_arena_new(), a, images, sheets, names};
    list_folder(&l);
    label_images(&l);
    const uint64_t *hashes = store_images(&l);

    sb_source *source = &a->dataset.source;
    const size_t items = source->items;
    if (!source->meaning.shape.dim[0])
        sb_mean_themselves(arena, source, hashes);
    source->view =
        (sb_type){.kind = SB_IMAGE, .shape = SB_SHAPE(a->size.height, a->size.width, a->size.channels)};
    source->render = render;
    source->origin = sb_arena_printf(arena, "%s", l.options->path);
    for (size_t item = 0; item < items; item++) // by name, so that it is the same data at any size
        source->data_id = sb_hash(images->pdata[item], strlen(images->pdata[item]), source->data_id);
    sb_depends_on_hash(node, source->origin, sb_hash(hashes, items * sizeof *hashes, source->data_id));
    sb_arena_free(l.scratch);
    return a;
}

// All the options that `load` reads.
static char *key_of(const image_options *o) {
    GString *key = g_string_new(NULL);
    g_string_printf(key, "%s\n%s\n%s\n%u %u %u %d %d %d", o->path, o->labels_path, o->encoding, o->label_by,
                    o->header, o->fit, o->side, o->channels, o->background);
    for (int i = 0; i < o->ignore.count; i++)
        g_string_append_printf(key, "\n%s", o->ignore.items[i]);
    return g_string_free(key, FALSE);
}

static void setup(sb_node *node, void *self) {
    state *s = self;
    const image_options *o = &s->options;
    if (o->channels == 2)
        sb_reject(node, "channels", "`channels` is 1 for grey, 3 for colour, or 0 for what the images have");
    g_autofree char *key = key_of(o);
    s->album = sb_once(node, key, load, o);
    sb_source *source = sb_offer(node, &s->album->dataset, &o->splitting);
    source->context = s;
    if (o->dataset == RANDOM && o->other_image)
        s->classes =
            sb_once(node, sb_arena_printf(sb_node_arena(node), "classes %p", (const void *)source->splits),
                    sort_into_classes, source);
}

static const sb_option options[] = {
    SB_PATH(image_options, path, NULL, "the folder"),
    SB_ENUM(image_options, label_by, "auto", "auto|folders|none",
            "auto: by a .csv or .tsv file at the top of the folder, or else by its sub-folders"),
    SB_PATH(image_options, labels_path, "", "a CSV or TSV file with each image's name and attributes"),
    SB_TEXTS(image_options, ignore, "[]", "columns of that file to leave out"),
    SB_ENUM(image_options, header, "auto", SB_HEADER_NAMES, "whether its first row names the columns"),
    SB_TEXT(image_options, encoding, "UTF-8", "of that file"),
    SB_INT(image_options, side, 0, 0, 2048,
           "the width and height that agents see; 0: the images' own if they have one size of up to 128, or "
           "else 64"),
    SB_ENUM(image_options, fit, "stretch", "stretch|centre",
            "how an image of other proportions becomes square"),
    SB_INT(image_options, channels, 0, 0, 3, "1 for grey, 3 for colour; 0: grey if every image is"),
    SB_INT(image_options, background, 255, 0, 255, "the grey level behind transparent pixels"),
    SB_ENUM(image_options, dataset, "random", "fixed|variation|random",
            "fixed: the image as it is; variation: varied at each showing, the same for all viewers; random: "
            "varied for each viewer"),
    SB_BOOL(image_options, other_image, true,
            "in random, the listener sees another image of the same meaning and split"),
    SB_FLOAT(image_options, crop, 0.1, 0, 0.5,
             "a variation is cropped off-centre by up to this share of the side"),
    SB_BOOL(image_options, flip, false, "half of the variations are mirrored left to right"),
    SB_FLOAT(image_options, noise, 0, 0, 255, "standard deviation of a variation's noise on each byte"),
    SB_SPLIT_OPTIONS,
    {0},
};

static const sb_port outputs[] = {{"source", SB_SOURCE, 0, "the images"}, {0}};

SB_PLUGIN(.doc = "A folder of PNG and JPEG images, labelled by sub-folder or by a CSV file",
          .state_size = sizeof(state), .options = options, .outputs = outputs, .setup = setup);

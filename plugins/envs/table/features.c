// Views made of a row's numbers: vectors of features, or images where an array has their shape.
#include "table.h"

#include <sabir/heap.h>
#include <sabir/progress.h>

#include <math.h>
#include <string.h>

typedef struct {
    const table *table;
    const float *means, *scales;
} scaling;

static const part *part_with(const table *t, int item) {
    const part *p = t->parts;
    while (item >= p->first + p->data.rows)
        p++;
    return p;
}

static void read_item(const table *t, int item, float *out) {
    const part *p = part_with(t, item);
    read_row(&p->data, item - p->first, t->features, t->feature_count, out);
}

static void render_features(const sb_source *source, int item, sb_random showing, int viewer, void *out) {
    (void)showing, (void)viewer;
    read_item(source->context, item, out);
}

static void render_scaled(const sb_source *source, int item, sb_random showing, int viewer, void *out) {
    (void)showing, (void)viewer;
    const scaling *s = source->context;
    float *restrict features = out;
    read_item(s->table, item, features);
    for (int i = 0; i < s->table->feature_count; i++)
        features[i] = (features[i] - s->means[i]) * s->scales[i];
}

static void render_pixels(const sb_source *source, int item, sb_random showing, int viewer, void *out) {
    (void)showing, (void)viewer;
    const part *p = part_with(source->context, item);
    const char *start = element_at(&p->data, item - p->first, 0);
    for (int i = 0; i < p->data.columns; i++)
        ((char *)out)[i] = start[p->data.offsets[i]];
}

// Bytes of shape [items, height, width] or [items, height, width, 1 to 4 channels], in every part.
static bool holds_images(const table *t) {
    const array *first = &t->parts->data.numbers;
    for (const part *p = t->parts; p < t->parts + t->part_count; p++) {
        const array *a = &p->data.numbers;
        if (a->kind != 'u' || a->size != 1 || p->lineup || a->rank < 3 || a->shape[3] > 4 ||
            memcmp(a->shape + 1, first->shape + 1, (MOST_AXES - 1) * sizeof(int)) != 0)
            return false;
    }
    return t->feature_count == t->parts->data.columns;
}

static void check_finite(const table *t, int item, const float *features) {
    int faults = 0;
    for (int i = 0; i < t->feature_count; i++)
        faults |= !(fabsf(features[i]) <= G_MAXFLOAT);
    for (int i = 0; faults && i < t->feature_count; i++)
        if (!isfinite(features[i]))
            refuse_cell(&part_with(t, item)->data, item - part_with(t, item)->first, t->features[i],
                        "%s; every feature must be a finite 32-bit number",
                        isnan(features[i]) ? "there is a NaN" : "the value is infinite or too large");
}

void view_features(const loading *l) {
    const table *t = l->table;
    sb_source *source = &l->table->dataset.source;
    uint64_t *hashes = sb_arena_alloc(l->scratch, source->items, sizeof *hashes);
    float *features = sb_arena_alloc(l->scratch, t->feature_count, sizeof *features);
    sb_progress progress = sb_progress_start("reading", "rows", 0, source->items);
    for (int item = 0; item < source->items; item++) {
        read_item(t, item, features);
        check_finite(t, item, features);
        hashes[item] = sb_hash(features, t->feature_count * sizeof *features, 0);
        sb_progress_update(&progress, item);
    }
    sb_progress_end(&progress);
    if (!source->meaning.shape.dim[0])
        sb_mean_themselves(l->arena, source, hashes);
    const int *shape = t->parts->data.numbers.shape;
    const bool images = l->options->numbers == NUMBERS_AUTO && holds_images(t);
    source->view = images ? (sb_type){.kind = SB_IMAGE, .shape = SB_SHAPE(shape[1], shape[2], shape[3] ?: 1)}
                          : sb_real_type(SB_SHAPE(t->feature_count));
    source->render = images ? render_pixels : render_features;
    source->context = t;
    source->data_id = sb_hash(hashes, source->items * sizeof *hashes, 0);
}

// Welford's method, over the training split alone. A feature that is constant there is only shifted.
static const void *measure(sb_node *node, sb_arena *arena, const void *context) {
    (void)node;
    const sb_source *source = context;
    const table *t = source->context;
    const int width = t->feature_count;
    SB_LOCAL double *running = sb_allocate(width, sizeof(double)),
                    *squares = sb_allocate(width, sizeof(double));
    float *means = sb_arena_alloc(arena, width, sizeof *means),
          *scales = sb_arena_alloc(arena, width, sizeof *scales);
    double count = 0;
    for (int item = 0; item < source->items; item++) {
        if (source->splits[item] != SB_TRAIN)
            continue;
        read_item(t, item, means);
        const double weight = 1 / ++count;
        for (int i = 0; i < width; i++) {
            const double change = means[i] - running[i];
            running[i] += change * weight;
            squares[i] += change * (means[i] - running[i]);
        }
    }
    for (int i = 0; i < width; i++) {
        means[i] = (float)running[i];
        scales[i] = squares[i] > 1e-60 ? (float)sqrt(count / squares[i]) : 1;
    }
    scaling *made = sb_arena_alloc(arena, 1, sizeof *made);
    *made = (scaling){t, means, scales};
    return made;
}

void standardise(sb_node *node, sb_source *source) {
    g_autofree char *key = g_strdup_printf("scaling %p", (const void *)source->splits);
    const scaling *made = sb_once(node, key, measure, source);
    const size_t bytes = sb_shape_size(source->view.shape) * sizeof(float);
    source->coding_id = sb_hash(made->means, bytes, sb_hash(made->scales, bytes, 0));
    source->context = made;
    source->render = render_scaled;
}

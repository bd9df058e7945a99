// Views made of a row's numbers: vectors of features, or images where an array has their shape.
#include "table.h"

#include <sabir/heap.h>
#include <sabir/progress.h>
#include <sabir/threads.h>

#include <math.h>
#include <string.h>

enum { FEATURES_A_BATCH = 1 << 24, GAP = 256 }; // the gap keeps threads off each other's cache lines

typedef struct {
    const table *table;
    float *means, *scales;
} scaling;

static const part *part_with(const table *t, int item) {
    const part *p = t->parts;
    while (item >= p->first + p->data.rows)
        p++;
    return p;
}

static void read_features(const table *t, int item, int first, int count, float *out) {
    const part *p = part_with(t, item);
    read_row(&p->data, item - p->first, t->features + first, count, out);
}

static void read_item(const table *t, int item, float *out) {
    read_features(t, item, 0, t->feature_count, out);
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
    if (p->data.numbers.strides[p->data.numbers.rank - 1] == 1)
        memcpy(out, start, p->data.columns);
    else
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

SB_VECTORISED static bool are_finite(const float *features, int count) {
    int faults = 0;
    for (int i = 0; i < count; i++)
        faults |= !(fabsf(features[i]) <= G_MAXFLOAT);
    return !faults;
}

static void check_finite(const table *t, int item, float *features) {
    read_item(t, item, features);
    for (int i = 0; i < t->feature_count; i++)
        if (!isfinite(features[i]))
            refuse_cell(&part_with(t, item)->data, item - part_with(t, item)->first, t->features[i],
                        "%s; every feature must be a finite 32-bit number",
                        isnan(features[i]) ? "there is a NaN" : "the value is infinite or too large");
}

typedef struct {
    const table *table;
    uint64_t *hashes;
    float *features[SB_MAX_THREADS];
} hashing;

// True if it has a feature that is not finite.
static bool hash_item(const void *context, int item, int thread) {
    const hashing *h = context;
    read_item(h->table, item, h->features[thread]);
    h->hashes[item] = sb_hash(h->features[thread], h->table->feature_count * sizeof(float), 0);
    return !are_finite(h->features[thread], h->table->feature_count);
}

static const uint64_t *hash_items(const loading *l) {
    const table *t = l->table;
    const int items = t->dataset.source.items, batch = SB_MAX(FEATURES_A_BATCH / t->feature_count, 1);
    hashing h = {.table = t, .hashes = sb_arena_alloc(l->scratch, items, sizeof(uint64_t))};
    for (int thread = 0; thread < sb_parts(SB_MIN(items, batch), t->feature_count); thread++)
        h.features[thread] = sb_arena_alloc(l->scratch, t->feature_count + GAP, sizeof(float));
    sb_progress progress = sb_progress_start("reading", "rows", 0, items);
    for (int first = 0, end; first < items; first = end) {
        end = SB_MIN(first + batch, items);
        const int faulty = sb_find_first(first, end, t->feature_count, hash_item, &h);
        if (faulty < end)
            check_finite(t, faulty, h.features[0]);
        sb_progress_update(&progress, end);
    }
    sb_progress_end(&progress);
    return h.hashes;
}

void view_features(const loading *l) {
    const table *t = l->table;
    sb_source *source = &l->table->dataset.source;
    const uint64_t *hashes = hash_items(l);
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

SB_VECTORISED static void add_to_moments(const float *features, int width, double weight,
                                         double *restrict means, double *restrict squares) {
    for (int i = 0; i < width; i++) {
        const double change = features[i] - means[i];
        means[i] += change * weight;
        squares[i] += change * (features[i] - means[i]);
    }
}

typedef struct {
    const uint8_t *splits;
    const scaling *made;
} measuring;

// Welford's method, over the training split alone. A feature that is constant there is only shifted. Threads
// share out the features, so their number does not change the result.
static void measure_features(void *context, int begin, int end, int thread) {
    (void)thread;
    const measuring *m = context;
    const table *t = m->made->table;
    const int width = end - begin;
    SB_LOCAL double *means = sb_allocate(width, sizeof(double)),
                    *squares = sb_allocate(width, sizeof(double));
    SB_LOCAL float *features = sb_allocate(width, sizeof(float));
    double count = 0;
    for (int item = 0; item < t->dataset.source.items; item++) {
        if (m->splits[item] != SB_TRAIN)
            continue;
        read_features(t, item, begin, width, features);
        add_to_moments(features, width, 1 / ++count, means, squares);
    }
    for (int i = 0; i < width; i++) {
        m->made->means[begin + i] = (float)means[i];
        m->made->scales[begin + i] = squares[i] > 1e-60 ? (float)sqrt(count / squares[i]) : 1;
    }
}

static const void *measure(sb_node *node, sb_arena *arena, const void *context) {
    (void)node;
    const sb_source *source = context;
    const table *t = source->context;
    scaling *made = sb_arena_alloc(arena, 1, sizeof *made);
    *made = (scaling){t, sb_arena_alloc(arena, t->feature_count, sizeof(float)),
                      sb_arena_alloc(arena, t->feature_count, sizeof(float))};
    sb_parallel(t->feature_count, source->items, measure_features, &(measuring){source->splits, made});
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

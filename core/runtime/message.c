// Messages as features, and a source's items as messages.
#include "runtime/play.h"

#include <sabir/ops.h>
#include <sabir/source.h>
#include <sabir/threads.h>

#include <limits.h>
#include <string.h>

sb_dtype sb_kind_dtype(sb_kind kind) {
    return kind == SB_REAL ? SB_F32 : kind & (SB_SYMBOLS | SB_CHOICE) ? SB_I32 : SB_U8;
}

int sb_feature_count(const sb_type *type) {
    size_t count = type->kind == SB_CHOICE
                       ? 0
                       : sb_shape_size(type->shape) * (type->kind == SB_SYMBOLS ? type->vocabulary : 1);
    for (int i = 0; type->kind == SB_CHOICE && i < type->shape.dim[0]; i++)
        count += type->fields[i].count;
    if (count > INT_MAX)
        sb_mistake("an input of %zu features passes the limit of %d; use smaller sizes", count, INT_MAX);
    return (int)count;
}

static void mark_ids(const sb_type *type, const sb_message *message, sb_tensor *features) {
    const int columns = sb_width(message->value);
    for (size_t row = 0; row < (size_t)sb_rows(features); row++) {
        float *out = features->f32 + row * sb_width(features);
        const int *ids = message->value->i32 + row * columns;
        for (int i = 0; i < (message->lengths ? message->lengths->i32[row] : columns); i++) {
            const int count = type->kind == SB_SYMBOLS ? type->vocabulary : type->fields[i].count;
            out[sb_checked_id(ids[i], count)] = 1;
            out += count;
        }
    }
}

// Symbols past a row's length count for nothing.
static sb_tensor *within_lengths(const sb_message *message) {
    sb_tensor *counts = sb_empty(SB_F32, message->value->shape);
    const size_t length = sb_width(counts);
    for (size_t i = 0; i < counts->size; i++)
        counts->f32[i] = (int)(i % length) < message->lengths->i32[i / length] ? 1 : 0;
    return sb_scale_rows(message->relaxed, counts);
}

sb_tensor *sb_features(const sb_type *type, const sb_message *message) {
    sb_tensor *value = message->value;
    const sb_shape flat = SB_SHAPE(sb_rows(value), -1);
    if (type->kind == SB_REAL)
        return sb_reshape(value, flat);
    if (message->relaxed)
        return sb_reshape(within_lengths(message), flat);
    if (value->dtype == SB_I32) {
        SB_REQUIRE(value->shape.rank == 2, "only one choice for each row can be made into features");
        sb_type sized = *type;
        sized.shape = sb_row_shape(value->shape); // with no SB_ANY
        sb_tensor *features = sb_zeros(SB_F32, SB_SHAPE(sb_rows(value), sb_feature_count(&sized)));
        mark_ids(type, message, features);
        return features;
    }
    sb_tensor *features = sb_empty(SB_F32, value->shape);
    const float scale = type->kind == SB_IMAGE ? 1.0F / 255 : 1;
    const uint8_t *restrict bytes = value->u8;
    float *restrict out = features->f32;
    for (size_t i = 0, size = value->size; i < size; i++)
        out[i] = scale * (float)bytes[i];
    return sb_reshape(features, flat);
}

typedef struct {
    const sb_source *source;
    const int *items, *showings;
    sb_random random;
    int viewer;
    uint8_t *out;
    size_t bytes;
} rendering;

static void render_rows(void *context, int begin, int end, int part) {
    (void)part;
    const rendering *r = context;
    for (int i = begin; i < end; i++)
        r->source->render(r->source, r->items[i], sb_fork(r->random, r->showings[i]), r->viewer,
                          r->out + i * r->bytes);
}

sb_tensor *sb_views(const sb_source *source, const int *items, const int *showings, int count,
                    sb_random random, int viewer) {
    sb_tensor *views = sb_empty(sb_kind_dtype(source->view.kind), sb_with_rows(count, source->view.shape));
    const size_t bytes = sb_shape_size(source->view.shape) * sb_dtype_size(views->dtype);
    sb_parallel(count, 16 * bytes, render_rows,
                &(rendering){source, items, showings, random, viewer, views->u8, bytes});
    return views;
}

sb_tensor *sb_meanings(const sb_source *source, const int *items, int count) {
    const size_t fields = source->meaning.shape.dim[0];
    sb_tensor *meanings = sb_empty(SB_I32, SB_SHAPE(count, (int)fields));
    for (int i = 0; i < count; i++)
        memcpy(meanings->i32 + i * fields, source->attributes + items[i] * fields, fields * sizeof(int));
    return meanings;
}

static int common_divisor(int a, int b) {
    return b ? common_divisor(b, a % b) : a;
}

int sb_place_in_turn(int64_t turn, int count) {
    int stride = (int)(0.618034 * count);
    while (common_divisor(stride, count) != 1)
        stride++;
    return (int)(turn % count * stride % count);
}

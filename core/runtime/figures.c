// Turns a metric's figures into JSON.
#include "figures.h"

#include <sabir/metric.h>

#include <glib.h>
#include <math.h>
#include <png.h>

// JSON holds only UTF-8, which a label from a user's data need not be.
static json_t *text(const char *bytes) {
    g_autofree char *valid = g_utf8_make_valid(bytes ? bytes : "", -1);
    return json_string(valid);
}

static json_t *texts(const char *const *items, int count) {
    json_t *list = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(list, text(items[i]));
    return list;
}

void sb_show_table(sb_node *node, const sb_table *table) {
    if (!sb_is_final(node))
        return;
    json_t *rows = json_array();
    for (int row = 1; row <= table->rows; row++)
        json_array_append_new(rows, texts(table->cells + (size_t)row * table->columns, table->columns));
    sb_add_figure(node, json_pack("{ss so so so si}", "type", "table", "title", text(table->title),
                                  "headings", texts(table->cells, table->columns), "rows", rows,
                                  "terminal_rows", table->terminal_rows));
}

static json_t *numbers(const double *values, int count) {
    json_t *list = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(list, isfinite(values[i]) ? json_real(values[i]) : json_null());
    return list;
}

void sb_show_heatmap(sb_node *node, const sb_heatmap *heatmap) {
    if (!sb_is_final(node))
        return;
    json_t *values = json_array();
    for (int row = 0; row < heatmap->rows; row++)
        json_array_append_new(values,
                              numbers(heatmap->values + (size_t)row * heatmap->columns, heatmap->columns));
    json_t *figure = json_pack("{ss so}", "type", "heatmap", "title", text(heatmap->title));
    json_object_set_new(figure, "row_title", text(heatmap->row_title));
    json_object_set_new(figure, "column_title", text(heatmap->column_title));
    json_object_set_new(figure, "row_names", texts(heatmap->row_names, heatmap->rows));
    json_object_set_new(figure, "column_names", texts(heatmap->column_names, heatmap->columns));
    json_object_set_new(figure, "values", values);
    sb_add_figure(node, figure);
}

static json_t *base64_png(sb_node *node, const sb_picture *picture) {
    static const png_uint_32 formats[] = {PNG_FORMAT_GRAY, PNG_FORMAT_GA, PNG_FORMAT_RGB, PNG_FORMAT_RGBA};
    SB_REQUIRE(picture->channels >= 1 && picture->channels <= 4 && picture->width > 0 && picture->height > 0,
               "node '%s' shows a picture of %d x %d x %d; it needs pixels, and 1 to 4 channels",
               sb_node_name(node), picture->height, picture->width, picture->channels);
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = picture->width,
                       .height = picture->height,
                       .format = formats[picture->channels - 1]};
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
    g_autofree guchar *png = g_malloc(size);
    SB_REQUIRE(png_image_write_to_memory(&image, png, &size, 0, picture->pixels, 0, NULL),
               "cannot encode a picture of node '%s': %s", sb_node_name(node), image.message);
    g_autofree char *encoded = g_base64_encode(png, size);
    return json_string(encoded);
}

static json_t *picture_object(sb_node *node, const sb_picture *picture) {
    return json_pack("{so so si si so}", "group", text(picture->group), "caption", text(picture->caption),
                     "width", picture->width, "height", picture->height, "png", base64_png(node, picture));
}

void sb_show_gallery(sb_node *node, const char *title, const sb_picture *pictures, int count) {
    if (!sb_is_final(node))
        return;
    json_t *list = json_array();
    for (const sb_picture *picture = pictures; picture < pictures + count; picture++)
        json_array_append_new(list, picture_object(node, picture));
    sb_add_figure(node, json_pack("{ss so so}", "type", "gallery", "title", text(title), "pictures", list));
}

// JSON has no NaN, and far outside the frame one place is as good as another.
static double place(float x) {
    return round(1e4 * fmin(fmax(x, -100), 100)) / 1e4;
}

static json_t *frame_object(const sb_frame *frame) {
    json_t *marks = json_array();
    for (const sb_mark *m = frame->marks; m < frame->marks + frame->count; m++)
        json_array_append_new(marks, json_pack("[i fffff i b o]", m->shape, place(m->x), place(m->y),
                                               place(m->size), place(m->to_x), place(m->to_y),
                                               (int)(m->colour & 0xFFFFFF), m->hollow, text(m->label)));
    return json_pack("{so so}", "caption", text(frame->caption), "marks", marks);
}

void sb_show_clips(sb_node *node, const char *title, const sb_clip *clips, int count) {
    if (!sb_is_final(node))
        return;
    json_t *list = json_array();
    for (const sb_clip *clip = clips; clip < clips + count; clip++) {
        json_t *frames = json_array();
        for (int i = 0; i < clip->count; i++)
            json_array_append_new(frames, frame_object(&clip->frames[i]));
        json_array_append_new(list, json_pack("{so si so so*}", "caption", text(clip->caption), "grid",
                                              clip->grid, "frames", frames, "picture",
                                              clip->picture ? picture_object(node, clip->picture) : NULL));
    }
    sb_add_figure(node, json_pack("{ss so so}", "type", "clips", "title", text(title), "clips", list));
}

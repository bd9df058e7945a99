#include <sabir/corpus.h>

#include "sources.h"

#include <ftw.h>
#include <png.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static char *folder;

int begin_data_test(void **state) {
    folder = g_dir_make_tmp("sabir-test-XXXXXX", NULL);
    return chdir(folder) ?: begin_core_test(state);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

int end_data_test(void **state) {
    const int failed =
        end_core_test(state) || chdir("/") || nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    g_free(folder);
    return failed;
}

void save_bytes(const char *path, const void *bytes, size_t size) {
    g_autofree char *above = g_path_get_dirname(path);
    assert_int_equal(g_mkdir_with_parents(above, 0777), 0);
    assert_true(g_file_set_contents_full(path, bytes, (gssize)size,
                                         G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING,
                                         0666, NULL));
}

void save(const char *path, const char *text) {
    remove(path);
    save_bytes(path, text, strlen(text));
}

void save_png(const char *path, int width, int height, int channels, const uint8_t *pixels) {
    save(path, "");
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = width,
                       .height = height,
                       .format = channels == 1 ? PNG_FORMAT_GRAY : PNG_FORMAT_RGB};
    assert_true(png_image_write_to_file(&image, path, 0, pixels, 0, NULL));
}

sb_graph *open_graph(const char *recipe, const char *const *settings) {
    const char *all[32] = {"nodes.speaker.hidden=2", "nodes.ears.hidden=2",
                           "nodes.listener={width: 2, layers: []}"};
    for (int i = 0; settings[i]; i++)
        all[3 + i] = settings[i];
    return open_experiment(recipe, all)->stages->training;
}

const sb_source *source_of(const sb_graph *graph) {
    return sb_find_node(graph, "data")->outputs[0].type.source;
}

const char *meaning_text(const sb_source *source, int item) {
    const char *text = "";
    for (int i = 0; i < source->meaning.shape.dim[0]; i++) {
        const sb_field *field = &source->meaning.fields[i];
        text = sb_arena_printf(arena, "%s%s%s=%s", text, i ? " " : "", field->name,
                               sb_value_name(arena, field, sb_attributes(source, item)[i]));
    }
    return text;
}

const char *all_meanings(const sb_source *source) {
    const char *text = "";
    for (int item = 0; item < source->items; item++)
        text = sb_arena_printf(arena, "%s%s\n", text, meaning_text(source, item));
    return text;
}

sb_tensor *view_of(const sb_source *source, int item, int showing, int viewer) {
    return sb_views(source, &item, &showing, 1, sb_seed(0), viewer);
}

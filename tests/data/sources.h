// Opens data sources in this process, through the shipped recipes.
#pragma once

#include "core/support.h"

#include <sabir/dataset.h>

#include <glib.h>

#define FIXTURES SOURCE_DIR "/tests/fixtures/data/"

// A core test that has an empty working folder.
#define DATA_TEST(test) cmocka_unit_test_setup_teardown(test, begin_data_test, end_data_test)
int begin_data_test(void **state);
int end_data_test(void **state);

// These make the folders too.
void save_bytes(const char *path, const void *bytes, size_t size);
void save(const char *path, const char *text);
void save_png(const char *path, int width, int height, int channels, const uint8_t *pixels);

// The training graph, and its source. Each call ends the last one's life.
sb_graph *open_graph(const char *recipe, const char *const *settings);
const sb_source *source_of(const sb_graph *graph);
#define TABLES "recipes/symbolic/discrimination.yaml"
#define IMAGES "recipes/images/folder.yaml"
#define NO_TEST "stages.train.evaluate=null", "nodes.data.test_share=0"
#define open_table(...) source_of(open_graph(TABLES, SETTINGS(__VA_ARGS__)))
#define open_images(...) source_of(open_graph(IMAGES, SETTINGS(__VA_ARGS__)))

// "colour=red shape=star", and the same for all items, a line each.
const char *meaning_text(const sb_source *source, int item);
const char *all_meanings(const sb_source *source);

sb_tensor *view_of(const sb_source *source, int item, int showing, int viewer);

// The steps of loading a folder: list its images, label them, and decode them into a store.
#pragma once

#include "picture.h"

#include <sabir/dataset.h>
#include <sabir/sheet.h>

#include <glib.h>

typedef struct {
    sb_splitting splitting;
    const char *path, *labels_path, *encoding;
    enum { LABELS_AUTO, BY_FOLDERS, NO_LABELS } label_by;
    sb_header header;
    sb_texts ignore;
    int side, channels, background;
    fitting fit;

    enum { FIXED, VARIATION, RANDOM } dataset;
    bool other_image, flip;
    float crop, noise;
} image_options;

typedef struct {
    sb_dataset dataset;
    extent size;
    int store; // a nameless temporary file of all the pixels, so that memory does not grow with them
} album;

typedef struct {
    sb_node *node;
    const image_options *options;
    sb_arena *arena, *scratch; // for the run, and for the time of loading
    album *album;
    GPtrArray *images,
        *sheets; // sorted paths within the folder; the sheets are the .csv and .tsv files at its top
    GStringChunk *names;
} loading;

// listing.c
void list_folder(const loading *l);

// labels.c: sets the items, the splits that the folder gives and, if it has any, the attributes.
void label_images(const loading *l);

// store.c: returns each image's hash.
const uint64_t *store_images(const loading *l);
void fetch_image(const album *a, int item, uint8_t *out);

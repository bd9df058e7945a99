// Decoding image files and bringing them to one size. Any thread may call these.
#pragma once

#include <sabir/base.h>

typedef struct {
    int width, height, channels;
} extent;

static inline size_t bytes_of(extent size) {
    return (size_t)size.width * size.height * size.channels;
}

typedef struct {
    extent size; // as stored, with 1 or 3 channels
    uint8_t *pixels;
    sb_arena *arena; // holds them, and the working memory
    int orientation; // Exif's, from 1 (upright) to 8
    char fault[256]; // empty, unless decoding failed
} picture;

static inline bool is_sideways(const picture *p) {
    return p->orientation > 4;
}

// PNG or JPEG, whatever the name says. A JPEG may come out smaller, with both sides still `least_side` or
// more. What is transparent is laid over the grey level `background`.
void decode_picture(sb_arena *arena, const char *path, int least_side, int background, picture *out);

typedef enum { STRETCH, CENTRE } fitting;

// Turns it upright, and gives it the wanted size and channels.
void fit_picture(const picture *p, extent wanted, fitting fit, uint8_t *out);

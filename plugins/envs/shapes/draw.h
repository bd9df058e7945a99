// Draws white shapes on a square image.
#pragma once

#include <stdint.h>

typedef enum { CIRCLE, TRIANGLE, SQUARE, STAR, CROSS } shape_kind;

// In pixels from the image's bottom left corner, y up. The radius is that of the enclosing circle.
typedef struct {
    shape_kind kind;
    float x, y, radius;
    int degrees; // anticlockwise from upright
} placed_shape;

typedef struct {
    uint8_t *pixels; // [side, side, channels], the top row first
    int side, channels;
} canvas;

// Whitens the pixels whose centres lie inside the shape.
void draw_shape(const canvas *image, const placed_shape *figure);

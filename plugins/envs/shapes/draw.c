// A scanline rasteriser: each row of a shape is a few runs of white bytes.
#include "draw.h"

#include <sabir/base.h>

#include <math.h>
#include <string.h>

enum { MOST_CORNERS = 12 };

typedef struct {
    float x, y;
} point;

// A polygon in the unit circle: the corners of one sector, repeated around the centre.
typedef struct {
    int sectors, corners;
    point corner[3];
} outline;

static const outline outlines[] = {
    [TRIANGLE] = {3, 1, {{0, 1}}},
    [SQUARE] = {4, 1, {{M_SQRT1_2, M_SQRT1_2}}},
    [STAR] = {5, 2, {{0, 1}, {-0.224514f, 0.309017f}}}, // a pentagram
    [CROSS] = {4, 3, {{0.28f, 0.96f}, {-0.28f, 0.96f}, {-0.28f, 0.28f}}},
};

// The first pixel whose centre is at or past `at`.
static int pixel_from(const canvas *image, float at) {
    int whole = (int)(at + 0.5f);
    whole -= (float)whole == at + 0.5f;
    return SB_MIN(SB_MAX(whole, 0), image->side);
}

static void fill_run(const canvas *image, int y, float left, float right) {
    int begin = pixel_from(image, left), end = pixel_from(image, right);
    size_t at = (size_t)(image->side - 1 - y) * image->side + begin;
    memset(image->pixels + at * image->channels, 255, (size_t)(end - begin) * image->channels);
}

static point turned(point p, point turn) {
    return (point){p.x * turn.x - p.y * turn.y, p.x * turn.y + p.y * turn.x};
}

static point turn_of(float degrees) {
    float radians = degrees * (float)(M_PI / 180);
    return (point){cosf(radians), sinf(radians)};
}

// Writes the corners in order, the first again at the end, and returns the number of edges.
static int place_corners(const placed_shape *figure, point *corners) {
    const outline *unit = &outlines[figure->kind];
    point turn = turn_of((float)figure->degrees), step = turn_of(360.0f / (float)unit->sectors);
    int count = 0;
    for (int sector = 0; sector < unit->sectors; sector++, turn = turned(turn, step))
        for (int i = 0; i < unit->corners; i++) {
            point p = turned(unit->corner[i], turn);
            corners[count++] = (point){figure->x + figure->radius * p.x, figure->y + figure->radius * p.y};
        }
    corners[count] = corners[0];
    return count;
}

static void fill_polygon_row(const canvas *image, int y, const point *corners, int edges) {
    float centre = (float)y + 0.5f, crossings[MOST_CORNERS];
    int count = 0;
    for (int i = 0; i < edges; i++) {
        point a = corners[i], b = corners[i + 1];
        if ((a.y <= centre) == (b.y <= centre))
            continue;
        float x = a.x + (centre - a.y) / (b.y - a.y) * (b.x - a.x);
        for (int k = 0; k < count; k++) { // inserts x in order
            float other = crossings[k];
            crossings[k] = SB_MIN(x, other);
            x = SB_MAX(other, x);
        }
        crossings[count++] = x;
    }
    for (int i = 0; i + 1 < count; i += 2)
        fill_run(image, y, crossings[i], crossings[i + 1]);
}

static void fill_circle_row(const canvas *image, int y, const placed_shape *circle) {
    float rise = (float)y + 0.5f - circle->y;
    float half = sqrtf(SB_MAX(circle->radius * circle->radius - rise * rise, 0));
    fill_run(image, y, circle->x - half, circle->x + half);
}

void draw_shape(const canvas *image, const placed_shape *figure) {
    int bottom = pixel_from(image, figure->y - figure->radius);
    int top = pixel_from(image, figure->y + figure->radius);
    if (figure->kind == CIRCLE) {
        for (int y = bottom; y < top; y++)
            fill_circle_row(image, y, figure);
        return;
    }
    point corners[MOST_CORNERS + 1];
    int edges = place_corners(figure, corners);
    for (int y = bottom; y < top; y++)
        fill_polygon_row(image, y, corners, edges);
}

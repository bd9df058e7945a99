// Resampling with a triangle filter that widens as the image shrinks, so that no pixel is passed over.
#include "picture.h"

#include <sabir/heap.h>

#include <glib.h>
#include <math.h>
#include <string.h>

typedef float pixel __attribute__((vector_size(4 * sizeof(float))));

// For each output place on one axis, `taps` weights of the input places from its start.
typedef struct {
    int taps;
    int *starts;
    float *weights;
} filter;

// `used` is the length of the input's middle part that is kept.
static filter make_filter(int inputs, double used, int outputs) {
    const double step = used / outputs, reach = fmax(step, 1);
    filter f = {SB_MIN(2 * (int)ceil(reach) + 1, inputs), sb_allocate(outputs, sizeof(int)), NULL};
    f.weights = sb_allocate((size_t)outputs * f.taps, sizeof(float));
    for (int out = 0; out < outputs; out++) {
        const double centre = (inputs - used) / 2 + (out + 0.5) * step;
        const int start = f.starts[out] = CLAMP((int)floor(centre - reach + 0.5), 0, inputs - f.taps);
        float *weights = f.weights + (size_t)out * f.taps, total = 0;
        for (int i = 0; i < f.taps; i++)
            total += weights[i] = (float)fmax(1 - fabs(start + i + 0.5 - centre) / reach, 0);
        for (int i = 0; i < f.taps; i++)
            weights[i] /= total;
    }
    return f;
}

static void free_filter(filter *f) {
    free(f->starts);
    free(f->weights);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(filter, free_filter)

// Two rows at a time, as storing the sums costs most.
SB_VECTORISED static void blend_rows(const picture *p, const filter *down, int y, float *restrict line) {
    const size_t length = (size_t)p->size.width * p->size.channels;
    const float *weights = down->weights + (size_t)y * down->taps;
    memset(line, 0, length * sizeof *line);
    for (int tap = 0; tap < down->taps; tap += 2) {
        const bool is_pair = tap + 1 < down->taps;
        const uint8_t *row = p->pixels + (down->starts[y] + tap) * length, *next = row + is_pair * length;
        const float weight = weights[tap], next_weight = is_pair ? weights[tap + 1] : 0;
        if (weight + next_weight > 0)
            for (size_t i = 0; i < length; i++)
                line[i] = line[i] + weight * (float)(int)row[i] + next_weight * (float)(int)next[i];
    }
}

// A vector holds a pixel's channels, and whatever follows them.
static void blend_pixel(const float *line, int channels, const filter *across, size_t x, uint8_t *out) {
    const float *in = line + (size_t)across->starts[x] * channels,
                *weights = across->weights + x * across->taps;
    pixel sum = {0.5F, 0.5F, 0.5F, 0.5F}, each;
    for (int tap = 0; tap < across->taps; tap++, in += channels) {
        memcpy(&each, in, sizeof each);
        sum += weights[tap] * each;
    }
    for (int channel = 0; channel < SB_MIN(channels, 3); channel++)
        out[channel] = (uint8_t)SB_MIN((int)sum[channel], 255);
}

static void resample(const picture *p, extent size, fitting fit, uint8_t *out) {
    const extent from = p->size;
    const double scale = fmin((double)from.width / size.width, (double)from.height / size.height);
    g_auto(filter) across =
        make_filter(from.width, fit == CENTRE ? size.width * scale : from.width, size.width);
    g_auto(filter) down =
        make_filter(from.height, fit == CENTRE ? size.height * scale : from.height, size.height);
    SB_LOCAL float *line = sb_allocate((size_t)from.width * from.channels + 3, sizeof(float));
    for (int y = 0; y < size.height; y++) {
        blend_rows(p, &down, y, line);
        for (int x = 0; x < size.width; x++, out += from.channels)
            blend_pixel(line, from.channels, &across, x, out);
    }
}

// Where the upright image's pixel (x, y) is stored.
static size_t stored_at(extent stored, int orientation, int x, int y) {
    const bool mirrors_x = orientation == 2 || orientation == 3 || orientation >= 7;
    const bool mirrors_y = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
    const int column = orientation > 4 ? y : x, row = orientation > 4 ? x : y;
    return (size_t)(mirrors_y ? stored.height - 1 - row : row) * stored.width +
           (mirrors_x ? stored.width - 1 - column : column);
}

void fit_picture(const picture *p, extent wanted, fitting fit, uint8_t *out) {
    const extent stored = {is_sideways(p) ? wanted.height : wanted.width,
                           is_sideways(p) ? wanted.width : wanted.height, p->size.channels};
    SB_LOCAL uint8_t *resampled = NULL;
    if (stored.width != p->size.width || stored.height != p->size.height)
        resample(p, stored, fit, resampled = sb_allocate(bytes_of(stored), 1));
    const uint8_t *pixels = resampled ?: p->pixels;
    if (p->orientation == 1 && stored.channels == wanted.channels) {
        memcpy(out, pixels, bytes_of(wanted));
        return;
    }
    for (int y = 0; y < wanted.height; y++) {
        for (int x = 0; x < wanted.width; x++) {
            const uint8_t *in = pixels + stored_at(stored, p->orientation, x, y) * stored.channels;
            if (stored.channels > wanted.channels) // the luma of ITU-R BT.601
                *out++ = (uint8_t)((299 * in[0] + 587 * in[1] + 114 * in[2] + 500) / 1000);
            else
                for (int channel = 0; channel < wanted.channels; channel++)
                    *out++ = in[channel % stored.channels];
        }
    }
}

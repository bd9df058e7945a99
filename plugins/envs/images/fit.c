// Resampling with a triangle filter that widens as the image shrinks, so that no pixel is passed over.
#include "picture.h"

#include <sabir/heap.h>

#include <glib.h>
#include <math.h>
#include <string.h>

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

static void blend_rows(const picture *p, const filter *down, int y, float *restrict line) {
    const size_t length = (size_t)p->size.width * p->size.channels;
    memset(line, 0, length * sizeof *line);
    for (int tap = 0; tap < down->taps; tap++) {
        const uint8_t *restrict row = p->pixels + (down->starts[y] + tap) * length;
        const float weight = down->weights[(size_t)y * down->taps + tap];
        for (size_t i = 0; weight > 0 && i < length; i++)
            line[i] += weight * (float)row[i];
    }
}

static void resample(const picture *p, extent size, fitting fit, uint8_t *out) {
    const extent from = p->size;
    const double scale = fmin((double)from.width / size.width, (double)from.height / size.height);
    g_auto(filter) across =
        make_filter(from.width, fit == CENTRE ? size.width * scale : from.width, size.width);
    g_auto(filter) down =
        make_filter(from.height, fit == CENTRE ? size.height * scale : from.height, size.height);
    SB_LOCAL float *line = sb_allocate((size_t)from.width * from.channels, sizeof(float));
    for (int y = 0; y < size.height; y++) {
        blend_rows(p, &down, y, line);
        for (size_t x = 0; x < (size_t)size.width; x++) {
            for (int channel = 0; channel < from.channels; channel++) {
                float sum = 0.5F;
                for (size_t tap = 0; tap < (size_t)across.taps; tap++)
                    sum += across.weights[x * across.taps + tap] *
                           line[(across.starts[x] + tap) * from.channels + channel];
                *out++ = (uint8_t)SB_MIN((int)sum, 255);
            }
        }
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

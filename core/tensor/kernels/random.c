#include "tensor/kernels/random.h"

#include "tensor/kernels/math.h"
#include "tensor/kernels/random_words.h"

enum { BLOCK = 16 }; // the widest vector, so that values land in the same places on each instruction set

typedef int16_t vshort __attribute__((vector_size(4 * LANES)));
typedef uint16_t vushort __attribute__((vector_size(4 * LANES)));

typedef struct {
    vfloat x, y;
} vpoint;

INLINE vfloat square_root(vfloat x) {
    vfloat root;
    for (int lane = 0; lane < LANES; lane++)
        root[lane] = __builtin_sqrtf(x[lane]);
    return root;
}

// Stores the lanes that fall below out[count].
INLINE void store_within(float *out, size_t at, size_t count, vfloat v) {
    if (at + LANES <= count)
        store(out + at, v);
    else if (at < count)
        store_part(out + at, v, (int)(count - at));
}

// The point at `radius` and an angle of `quarter_turns`, from -1 to 1, mirrored if the top bit of `mirror` is
// set.
INLINE vpoint on_circle(vfloat radius, vfloat quarter_turns, vuint mirror) {
    vfloat t = quarter_turns * quarter_turns;
    vfloat cosine = 0.999993296F + t * (-1.2334845F + t * (0.252580195F - t * 0.0190956834F));
    vfloat sine =
        quarter_turns * (1.57079101F + t * (-0.645892839F + t * (0.0794343166F - t * 0.00433307454F)));
    radius = (vfloat)((vuint)radius ^ (mirror & 0x80000000U));
    return (vpoint){radius * cosine, radius * sine};
}

static void fill_uniform(uint64_t key, float *out, size_t count, float low, float high) {
    word_stream words = words_from(key, 0);
    for (size_t i = 0; i < count; i += LANES)
        store_within(out, i, count, low + (high - low) * next_uniforms(&words));
}

static void fill_gumbel(uint64_t key, float *out, size_t count) {
    word_stream words = words_from(key, 0);
    for (size_t i = 0; i < count; i += LANES)
        store_within(out, i, count, -vlog_normal(-vlog_normal(next_uniforms(&words))));
}

// Box and Muller's method: each point gives a value to each of two blocks.
static void fill_normal(uint64_t key, float *out, size_t count, float deviation) {
    word_stream radii = words_from(key, 0), angles = words_from(key, LONGEST_DRAW);
    for (size_t block = 0; block < count; block += (size_t)2 * BLOCK)
        for (size_t i = block; i < block + BLOCK; i += LANES) {
            vfloat radius = deviation * square_root(-2 * vlog_normal(next_uniforms(&radii)));
            vuint angle = next_words(&angles);
            vpoint point =
                on_circle(radius, __builtin_convertvector((vint)(angle << 1), vfloat) * 0x1p-31F, angle);
            store_within(out, i, count, point.x);
            store_within(out, i + BLOCK, count, point.y);
        }
}

// -log2(odd / 2^20), to four digits, which is more than a byte can show.
INLINE vfloat coarse_surprise(vint odd) {
    const int32_t root_half = 0x3f3504f3;
    vint bits = (vint) __builtin_convertvector(odd, vfloat) - (root_half + (20 << 23));
    vfloat f = (vfloat)((bits & 0x7fffff) + root_half) - 1;
    vfloat slope =
        -1.44265584F + f * (0.720462412F + f * (-0.484648217F + f * (0.392463858F - f * 0.261176334F)));
    return f * slope - __builtin_convertvector(bits >> 23, vfloat);
}

// Two rounded normal values.
INLINE vshort noise_pair(vuint word, vfloat radius) {
    vpoint point = on_circle(radius, __builtin_convertvector((vint)word, vfloat) * 0x1p-31F, word << 31);
    const float rounder = 0x1.8p23F; // adding it leaves the nearest integer in the low bits
    return (vshort)(((vuint)(point.x + rounder) & 0xffff) | (vuint)(point.y + rounder) << 16);
}

INLINE vushort clamp_to_byte(vshort x) {
#ifdef __clang__
    return (vushort)__builtin_elementwise_min(__builtin_elementwise_max(x, (vshort){0}), (vshort){0} + 255);
#else
    vshort clamped;
    for (int i = 0; i < 2 * LANES; i++) {
        int16_t positive = SB_MAX(x[i], 0);
        clamped[i] = SB_MIN(positive, 255);
    }
    return (vushort)clamped;
#endif
}

enum { NOISE_VECTORS = 32, NOISE_BYTES = NOISE_VECTORS / 2 * sizeof(vuint) };

// A word gives 19 bits to a radius, which reaches 5.3 deviations, and 13 to an angle. The steps are separate
// loops because their whole chain is longer than a processor can overlap.
static void add_noise_to_run(uint8_t *pixels, word_stream streams[2], float scale) {
    vuint words[NOISE_VECTORS];
    vfloat surprises[NOISE_VECTORS];
    vshort noise[NOISE_VECTORS];
    for (int i = 0; i < NOISE_VECTORS; i += 2) {
        words[i] = next_words(&streams[0]);
        words[i + 1] = next_words(&streams[1]);
    }
    for (int i = 0; i < NOISE_VECTORS; i++)
        surprises[i] = coarse_surprise((vint)((words[i] & 0xfffff) | 1));
    for (int i = 0; i < NOISE_VECTORS; i++)
        noise[i] = noise_pair(words[i], scale * square_root(surprises[i]));
    for (int i = 0; i < NOISE_VECTORS; i += 2, pixels += sizeof(vushort)) {
        vushort pairs;
        memcpy(&pairs, pixels, sizeof pairs);
        pairs = clamp_to_byte((vshort)(pairs & 255) + noise[i]) |
                clamp_to_byte((vshort)(pairs >> 8) + noise[i + 1]) << 8;
        memcpy(pixels, &pairs, sizeof pairs);
    }
}

static void add_pixel_noise(uint64_t key, uint8_t *pixels, size_t count, float deviation) {
    word_stream streams[2] = {words_from(key, 0), words_from(key, LONGEST_DRAW)};
    float scale = deviation * 1.17741002F; // sqrt(2 ln 2)
    for (; count >= NOISE_BYTES; count -= NOISE_BYTES, pixels += NOISE_BYTES)
        add_noise_to_run(pixels, streams, scale);
    if (count) {
        uint8_t last[NOISE_BYTES] = {0};
        memcpy(last, pixels, count);
        add_noise_to_run(last, streams, scale);
        memcpy(pixels, last, count);
    }
}

const random_kernel_table SB_FOR_ISA(random_kernels) = {fill_uniform, fill_normal, fill_gumbel,
                                                        add_pixel_noise};

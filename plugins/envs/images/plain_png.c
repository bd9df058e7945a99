// The commonest PNGs, unpacked in one call of libdeflate, which is several times as fast as libpng's zlib.
// The format is at https://www.w3.org/TR/png-3/
#include "picture.h"

#include <glib.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>

enum { SIGNATURE = 8, FRAME = 12, HEADER = 13, LONGEST_SIDE = 1 << 16, LANES = 8, DENSEST_PACKING = 1032 };
enum { NONE, SUB, UP, AVERAGE, PAETH };

typedef struct {
    const uint8_t *name, *data;
    size_t size;
} chunk;

static uint32_t number_at(const uint8_t *bytes) {
    uint32_t number;
    memcpy(&number, bytes, sizeof number);
    return GUINT32_FROM_BE(number);
}

// False if it is cut short or damaged.
static bool next_chunk(contents *rest, chunk *c) {
    if (rest->size < FRAME || number_at(rest->bytes) > rest->size - FRAME)
        return false;
    *c = (chunk){rest->bytes + 4, rest->bytes + 8, number_at(rest->bytes)};
    *rest = (contents){rest->bytes + FRAME + c->size, rest->size - FRAME - c->size};
    return libdeflate_crc32(0, c->name, 4 + c->size) == number_at(c->data + c->size);
}

static bool is_named(chunk c, const char *name) {
    return !memcmp(c.name, name, 4);
}

static bool leaves_pixels_alone(chunk c) {
    return g_ascii_islower(c.name[0]) && g_ascii_isalpha(c.name[1]) && g_ascii_isalpha(c.name[2]) &&
           g_ascii_isalpha(c.name[3]) && !is_named(c, "tRNS");
}

static bool read_header(contents *rest, extent *size) {
    static const int channels[] = {[0] = 1, [2] = 3, [4] = 2, [6] = 4}; // of each colour type
    chunk c;
    if (!next_chunk(rest, &c) || !is_named(c, "IHDR") || c.size != HEADER || c.data[8] != 8 ||
        c.data[9] >= SB_COUNT(channels) || c.data[10] || c.data[11] || c.data[12])
        return false;
    const uint64_t width = number_at(c.data), height = number_at(c.data + 4);
    *size = (extent){(int)width, (int)height, channels[c.data[9]]};
    return width <= LONGEST_SIDE && height <= LONGEST_SIDE && width * height <= MOST_PIXELS &&
           bytes_of(*size);
}

// Joins the IDAT chunks, and returns their size; 0 if the chunks are not as expected.
static size_t join_data(contents rest, uint8_t *out) {
    size_t size = 0;
    bool has_ended = false;
    for (chunk c; next_chunk(&rest, &c);) {
        if (is_named(c, "IEND"))
            return size;
        if (is_named(c, "IDAT") && !has_ended) {
            memcpy(out + size, c.data, c.size);
            size += c.size;
        } else if (leaves_pixels_alone(c)) {
            has_ended = size > 0;
        } else {
            break;
        }
    }
    return 0;
}

static bool unpack(sb_arena *arena, contents rest, uint8_t *out, size_t size) {
    uint8_t *packed = sb_arena_alloc(arena, rest.size, 1);
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    SB_REQUIRE(inflater, "out of memory");
    const enum libdeflate_result result =
        libdeflate_zlib_decompress(inflater, packed, join_data(rest, packed), out, size, NULL);
    libdeflate_free_decompressor(inflater);
    return result == LIBDEFLATE_SUCCESS;
}

// A pixel's channels and whatever follows them, widened.
typedef int16_t pixel __attribute__((vector_size(2 * LANES)));
typedef uint8_t pixel_bytes __attribute__((vector_size(LANES)));

#define INLINE __attribute__((always_inline)) static inline

INLINE pixel pixel_at(const uint8_t *bytes) {
    pixel_bytes loaded;
    memcpy(&loaded, bytes, sizeof loaded);
    return __builtin_convertvector(loaded, pixel);
}

INLINE pixel either(pixel is_first, pixel first, pixel second) {
    return (first & is_first) | (second & ~is_first);
}

INLINE pixel magnitude(pixel value) {
    for (int i = 0; i < LANES; i++)
        value[i] = (int16_t)abs(value[i]);
    return value;
}

// The neighbour that is nearest to left + above - corner.
INLINE pixel paeth(pixel left, pixel above, pixel corner) {
    const pixel to_left = magnitude(above - corner), to_above = magnitude(left - corner),
                to_corner = magnitude(left + (above - 2 * corner));
    return either((to_left > to_above) | (to_left > to_corner), either(to_above > to_corner, corner, above),
                  left);
}

// It reads and writes up to LANES bytes past the row.
INLINE void add_predictions(int filter, const uint8_t *in, const uint8_t *previous, size_t length,
                            int channels, uint8_t *out) {
    pixel left = {0}, corner = {0};
    for (size_t at = 0; at < length; at += channels) {
        const pixel above = pixel_at(previous + at);
        left = filter == SUB ? left : filter == AVERAGE ? (left + above) >> 1 : paeth(left, above, corner);
        left = (left + pixel_at(in + at)) & 0xFF;
        corner = above;
        const pixel_bytes made = __builtin_convertvector(left, pixel_bytes);
        memcpy(out + at, &made, sizeof made);
    }
}

// Each row of `in` starts with its filter. `zeros` stands above the first.
SB_VECTORISED static bool unfilter(const uint8_t *in, const uint8_t *zeros, extent size, uint8_t *out) {
    const size_t length = (size_t)size.width * size.channels;
    for (const uint8_t *previous = zeros, *end = out + bytes_of(size); out < end;
         previous = out, out += length, in += length) {
        const int filter = *in++;
        if (filter == NONE)
            memcpy(out, in, length);
        else if (filter == UP)
            for (size_t i = 0; i < length; i++)
                out[i] = in[i] + previous[i];
        else if (filter <= PAETH)
            add_predictions(filter, in, previous, length, size.channels, out);
        else
            return false;
    }
    return true;
}

bool decode_plain_png(contents file, picture *p) {
    if (file.size < SIGNATURE || memcmp(file.bytes, "\x89PNG\r\n\x1A\n", SIGNATURE) != 0)
        return false;
    contents rest = {file.bytes + SIGNATURE, file.size - SIGNATURE};
    extent size;
    if (!read_header(&rest, &size) || bytes_of(size) / DENSEST_PACKING > rest.size)
        return false;
    const size_t filtered = bytes_of(size) + size.height;
    uint8_t *rows = sb_arena_alloc(p->arena, filtered + LANES, 1),
            *zeros = sb_arena_zeros(p->arena, (size_t)size.width * size.channels + LANES, 1),
            *pixels = sb_arena_alloc(p->arena, bytes_of(size) + LANES, 1);
    if (!unpack(p->arena, rest, rows, filtered) || !unfilter(rows, zeros, size, pixels))
        return false;
    p->size = size;
    p->pixels = pixels;
    return true;
}

#include "tensor/kernels/conv_product.h"

#include "tensor/kernels/bf16.h"

// The rows of a tile are read from two pointers, with an offset register for each pair of them.
enum { MOST_ROWS = 16, HALF = MOST_ROWS / 2 };

INLINE int tile_rows(int vectors) {
    return SB_MIN((REGISTERS - 1) / vectors - 1, vectors == 1 ? MOST_ROWS : HALF);
}

INLINE void multiply_tile(int rows, int vectors, bool in_bf16, const conv_product *product, const char *a,
                          float *out) {
    const ptrdiff_t row_stride = product->row_stride, step_stride = product->step_stride,
                    out_stride = product->out_stride;
    const float *b = product->b;
    vfloat sums[MOST_ROWS][MOST_VECTORS];
    UNROLLED (row, rows)
        UNROLLED (v, vectors)
            sums[row][v] = splat(0);
    int runs = product->runs;
    do {
        const char *window = a;
        const float *end = b + (ptrdiff_t)product->steps * vectors * LANES;
        do {
            vfloat right[MOST_VECTORS];
            UNROLLED (v, vectors)
                right[v] = load(b + (ptrdiff_t)v * LANES);
            const char *halves[] = {opaque(window), rows > HALF ? opaque(window + HALF * row_stride) : NULL};
            UNROLLED (row, rows) {
                uint32_t bits;
                memcpy(&bits, halves[row / HALF] + row % HALF * row_stride, sizeof bits);
                vfloat left = (vfloat)((vuint){0} + bits);
                UNROLLED (v, vectors)
                    sums[row][v] = in_bf16 ? add_paired_products(sums[row][v], left, right[v])
                                           : sums[row][v] + left * right[v];
            }
            window += step_stride;
        } while ((b += (ptrdiff_t)vectors * LANES) < end);
        a += product->run_stride;
    } while (--runs);
    const bool adds = product->adds;
    UNROLLED (row, rows)
        UNROLLED (v, vectors) {
            float *to = out + row * out_stride + (ptrdiff_t)v * LANES;
            store(to, adds ? load(to) + sums[row][v] : sums[row][v]);
        }
}

typedef void tile_function(const conv_product *product, const char *a, float *out);

#define TILE(rows, vectors)                                                                       \
    static void tile_##rows##_##vectors(const conv_product *product, const char *a, float *out) { \
        if ((rows) > tile_rows(vectors))                                                          \
            return;                                                                               \
        if (HAS_BF16 && product->in_bf16)                                                         \
            multiply_tile(rows, vectors, true, product, a, out);                                  \
        else                                                                                      \
            multiply_tile(rows, vectors, false, product, a, out);                                 \
    }
#define TILE_NAME(rows, vectors) tile_##rows##_##vectors,
#define UP_TO_8(X, v) X(1, v) X(2, v) X(3, v) X(4, v) X(5, v) X(6, v) X(7, v) X(8, v)
#define UP_TO_16(X, v) UP_TO_8(X, v) X(9, v) X(10, v) X(11, v) X(12, v) X(13, v) X(14, v) X(15, v) X(16, v)

UP_TO_16(TILE, 1)
UP_TO_8(TILE, 2)
UP_TO_8(TILE, 3)

static tile_function *const tiles[MOST_VECTORS][MOST_ROWS] = {
    {UP_TO_16(TILE_NAME, 1)}, {UP_TO_8(TILE_NAME, 2)}, {UP_TO_8(TILE_NAME, 3)}};

void conv_multiply(const conv_product *product) {
    even_cuts cuts = cut_evenly(product->rows, tile_rows(product->vectors));
    for (int row = 0, rows; row < product->rows; row += rows) {
        rows = piece_at(cuts, row);
        tiles[product->vectors - 1][rows - 1](product, product->a + row * product->row_stride,
                                              product->out + row * product->out_stride);
    }
}

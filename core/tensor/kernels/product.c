#include "tensor/kernels/product.h"
#include "tensor/kernels/bf16.h"
#include "tensor/kernels/vector.h"

#ifdef __aarch64__
#include <arm_neon.h>
#endif

// A tile of the result stays in registers. A panel of b, one tile wide, serves a block of a's rows.
enum {
    TILE_ROWS = 6,
    TILE_VECTORS = REGISTERS / 8,
    WIDTH = TILE_VECTORS * LANES,
    BLOCK_DEPTH = 512,
    BLOCK_ROWS = 288,
    LEAST_BF16_DEPTH = 16, // below it, rounding the factors costs more than it saves
};

// Spelled out, since a compiler may fuse one loop and not another, and all must round alike.
INLINE vfloat add_product(vfloat sum, vfloat a, vfloat b) {
#if defined(__AVX512F__)
    return _mm512_fmadd_ps(a, b, sum);
#elif defined(__AVX2__)
    return _mm256_fmadd_ps(a, b, sum);
#elif defined(__aarch64__)
    return vfmaq_f32(sum, a, b);
#else
    return sum + a * b;
#endif
}

// ---- Packing

#if defined(__AVX512F__)
#define ZIP(from) PAIRS(from, 16), PAIRS((from) + 2, 16), PAIRS((from) + 4, 16), PAIRS((from) + 6, 16)
#elif defined(__AVX2__)
#define ZIP(from) PAIRS(from, 8), PAIRS((from) + 2, 8)
#else
#define ZIP(from) PAIRS(from, 4)
#endif
#define PAIRS(lane, lanes) (lane), (lane) + (lanes), (lane) + 1, (lane) + 1 + (lanes)

INLINE void transpose(vfloat square[LANES]) {
    UNROLLED (round, __builtin_ctz(LANES)) {
        vfloat zipped[LANES];
        UNROLLED (i, LANES / 2) {
            vfloat upper = square[i], lower = square[i + LANES / 2];
            zipped[i + i] = __builtin_shufflevector(upper, lower, ZIP(0));
            zipped[i + i + 1] = __builtin_shufflevector(upper, lower, ZIP(LANES / 2));
        }
        UNROLLED (i, LANES)
            square[i] = zipped[i];
    }
}

// Up to LANES columns, each contiguous, into `depth` rows of a panel.
static void pack_columns(float *panel, const float *b, size_t across, int depth, int columns) {
    for (int k = 0; k < depth; k += LANES) {
        vfloat square[LANES];
        UNROLLED (j, LANES)
            square[j] = load_part(b + (size_t)SB_MIN(j, columns - 1) * across + k, depth - k);
        transpose(square);
        UNROLLED (i, LANES)
            if (k + i < depth)
                store(panel + (size_t)(k + i) * WIDTH, square[i]);
    }
}

static void pack_panel(float *panel, sb_matrix b, int depth, int columns) {
    if (b.across != 1) {
        for (int j = 0; j < columns; j += LANES)
            pack_columns(panel + j, b.data + j * b.across, b.across, depth, columns - j);
        return;
    }
    for (size_t k = 0; k < (size_t)depth; k++) {
        UNROLLED (v, TILE_VECTORS) {
            int j = v * LANES;
            if (j < columns)
                store(panel + k * WIDTH + j, load_part(b.data + k * b.down + j, columns - j));
        }
    }
}

static sb_matrix from(sb_matrix matrix, int row, int column) {
    matrix.data += row * matrix.down + column * matrix.across;
    return matrix;
}

static void pack(float *packed, sb_matrix b, int depth, int columns) {
    for (int j = 0; j < columns; j += WIDTH)
        pack_panel(packed + (size_t)j * depth, from(b, 0, j), depth, SB_MIN(WIDTH, columns - j));
}

// ---- Tiles

// Some rows of a times one panel of b.
typedef struct {
    int rows, depth;
    int last_lanes; // in use in the last vector
    sb_matrix a, b;
    sb_matrix start; // what the sums start from; NULL data for zeros
    float *c;
    size_t c_stride;
    sb_matrix next_b; // the panel to be packed next, or NULL data
} strip;

// Lines that a whole tile asks for, one of each matrix at each step, so that later tiles need not wait for
// them. They may lie outside the matrices, so they are numbers and not pointers.
typedef struct {
    uintptr_t a_offset, a_row, b, b_step;
} lookahead;

INLINE lookahead look_ahead(const strip *s, size_t row) {
    enum { LINE = 64 };
    lookahead ahead = {LINE + TILE_ROWS * sizeof(float), 0, (uintptr_t)s->b.data, 0};
    if (s->a.across == 1) {
        ahead.a_row = s->a.down * sizeof(float);
        ahead.a_offset = TILE_ROWS * ahead.a_row;
    }
    size_t line = row / TILE_ROWS * LINE;
    if (s->next_b.data && line < WIDTH * sizeof(float)) {
        ahead.b = (uintptr_t)s->next_b.data + line;
        ahead.b_step = s->next_b.down * sizeof(float);
    }
    return ahead;
}

INLINE void fetch(uintptr_t address) {
    __builtin_prefetch((const void *)address, 0, 2); // NOLINT(performance-no-int-to-ptr)
}

// All but `s` and `row` are constants wherever this is inlined.
INLINE void tile(const strip *s, size_t row, int rows, int vectors, bool ragged, bool paired) {
    vfloat sums[TILE_ROWS][TILE_VECTORS];
    int lanes[TILE_VECTORS];
    float *c = s->c + row * s->c_stride;
    UNROLLED (v, vectors)
        lanes[v] = ragged && v == vectors - 1 ? s->last_lanes : LANES;
    UNROLLED (i, rows) {
        UNROLLED (v, vectors)
            sums[i][v] =
                s->start.data
                    ? load_part(s->start.data + (row + i) * s->start.down + (size_t)v * LANES, lanes[v])
                    : splat(0);
    }

    const float *a = s->a.data + row * s->a.down, *b = s->b.data;
    lookahead ahead = look_ahead(s, row);
    for (int k = s->depth; k > 0; k--, a += s->a.across, b += s->b.down) {
        if (rows == TILE_ROWS && !ragged) {
            fetch((uintptr_t)a + ahead.a_offset + (k & 7) * ahead.a_row);
            fetch(ahead.b);
            ahead.b += ahead.b_step;
        }
        vfloat right[TILE_VECTORS];
        UNROLLED (v, vectors)
            right[v] = load_part(b + (size_t)v * LANES, lanes[v]);
        UNROLLED (i, rows) {
            vfloat left = splat(a[i * s->a.down]);
            UNROLLED (v, vectors)
                sums[i][v] = paired ? add_paired_products(sums[i][v], left, right[v])
                                    : add_product(sums[i][v], left, right[v]);
        }
    }

    size_t stride = s->c_stride;
    UNROLLED (i, rows) {
        UNROLLED (v, vectors)
            store_part(c + i * stride + (size_t)v * LANES, sums[i][v], lanes[v]);
    }
}

INLINE void tiles(const strip *s, int vectors, bool ragged, bool paired) {
    int row = 0;
    // Eight rows go faster as 4 + 4 than as 6 + 2.
    for (; s->rows - row >= TILE_ROWS && s->rows - row != 8; row += TILE_ROWS)
        tile(s, row, TILE_ROWS, vectors, ragged, paired);
    for (; s->rows - row >= 4; row += 4)
        tile(s, row, 4, vectors, ragged, paired);
    for (; s->rows - row >= 2; row += 2)
        tile(s, row, 2, vectors, ragged, paired);
    if (row < s->rows)
        tile(s, row, 1, vectors, ragged, paired);
}

// Each shape is a function of its own, which has all the registers to itself.
#define STRIP(name, vectors, ragged, paired)                      \
    static __attribute__((noinline)) void name(const strip *s) {  \
        if ((vectors) <= TILE_VECTORS && (HAS_BF16 || !(paired))) \
            tiles(s, vectors, ragged, paired);                    \
    }
STRIP(whole_strip, TILE_VECTORS, false, false)
STRIP(strip_of_1, 1, true, false)
STRIP(strip_of_2, 2, true, false)
STRIP(strip_of_3, 3, true, false)
STRIP(strip_of_4, 4, true, false)
STRIP(whole_paired_strip, TILE_VECTORS, false, true)
STRIP(paired_strip_of_1, 1, true, true)
STRIP(paired_strip_of_2, 2, true, true)
STRIP(paired_strip_of_3, 3, true, true)
STRIP(paired_strip_of_4, 4, true, true)

static void run_strip(strip *s, int columns, bool paired) {
    static void (*const shapes[2][5])(const strip *) = {
        {whole_strip, strip_of_1, strip_of_2, strip_of_3, strip_of_4},
        {whole_paired_strip, paired_strip_of_1, paired_strip_of_2, paired_strip_of_3, paired_strip_of_4}};
    s->last_lanes = (columns - 1) % LANES + 1;
    shapes[paired][columns == WIDTH ? 0 : 1 + (columns - 1) / LANES](s);
}

// ---- Blocks

// `pairs` is the block of a in bf16, or NULL data to multiply in full precision.
static void multiply_block(const sb_product *p, int row, int rows, int k, int depth, sb_matrix pairs) {
    _Alignas(64) float panel[BLOCK_DEPTH * WIDTH];
    // Rows of b that lie far apart compete for a few sets of the cache.
    bool worth_packing = p->b.across != 1 || (!pairs.data && p->b.down > WIDTH && rows > 2 * TILE_ROWS);
    for (int j = 0; j < p->columns; j += WIDTH) {
        int columns = SB_MIN(WIDTH, p->columns - j);
        strip s = {rows, depth, .a = from(p->a, row, k), .c = p->c.data + row * p->c_stride + j,
                   .c_stride = p->c_stride};
        if (k || p->c.add)
            s.start = sb_by_rows(s.c, s.c_stride);
        else if (p->bias)
            s.start = sb_by_rows(p->bias + j, 0);

        if (p->packed) {
            s.b = sb_by_rows(p->packed + (size_t)j * p->depth + (size_t)k * WIDTH, WIDTH);
        } else if (worth_packing) {
            pack_panel(panel, from(p->b, k, j), depth, columns);
            s.b = sb_by_rows(panel, WIDTH);
            if (p->b.across == 1 && j + WIDTH < p->columns)
                s.next_b = from(p->b, k, j + WIDTH);
        } else {
            s.b = from(p->b, k, j);
        }
        if (pairs.data) {
            if (s.b.data != panel && j + WIDTH < p->columns)
                s.next_b = sb_by_rows(s.b.data + (p->packed ? (size_t)WIDTH * p->depth : WIDTH), s.b.down);
            pair_rows(panel, WIDTH, s.b, depth, columns);
            s.a = pairs;
            s.b = sb_by_rows(panel, WIDTH);
            s.depth = (depth + 1) / 2;
        }
        run_strip(&s, columns, pairs.data);
    }
}

static __attribute__((noinline)) void multiply_block_in_bf16(const sb_product *p, int row, int rows, int k,
                                                             int depth) {
    // One line longer than they need be, so that rows do not compete for a few sets of the cache.
    enum { ACROSS = BLOCK_DEPTH / 2 + LANES, DOWN = BLOCK_ROWS + LANES };
    _Alignas(64) float pairs[ACROSS * DOWN];
    const sb_matrix a = from(p->a, row, k);
    if (a.across == 1)
        pair_columns(pairs, ACROSS, a, rows, depth);
    else
        pair_rows(pairs, DOWN, sb_by_rows(a.data, a.across), depth, rows);
    multiply_block(p, row, rows, k, depth,
                   a.across == 1 ? sb_by_rows(pairs, ACROSS) : sb_transposed(pairs, DOWN));
}

// The length of the fewest equal pieces of `total` that are at most `limit`, a multiple of `unit`.
static int even_piece(int total, int limit, int unit) {
    if (total <= limit)
        return limit;
    int pieces = (total - 1) / limit + 1;
    return ((total - 1) / pieces / unit + 1) * unit;
}

static void multiply(const sb_product *p) {
    int rows = even_piece(p->rows, BLOCK_ROWS, TILE_ROWS), depth = even_piece(p->depth, BLOCK_DEPTH, 16);
    const bool in_bf16 = HAS_BF16 && p->depth >= LEAST_BF16_DEPTH && sb_uses_bf16();
    for (int row = 0; row < p->rows; row += rows) {
        for (int k = 0; k == 0 || k < p->depth; k += depth) {
            const int some_rows = SB_MIN(rows, p->rows - row), some_depth = SB_MIN(depth, p->depth - k);
            if (in_bf16)
                multiply_block_in_bf16(p, row, some_rows, k, some_depth);
            else
                multiply_block(p, row, some_rows, k, some_depth, (sb_matrix){0});
        }
    }
}

// ---- Dot products, one pair to a lane, so that they round exactly as `multiply` does

static void pairs(const sb_pairs *p, size_t begin, size_t end) {
    for (size_t first = begin; first < end; first += LANES) {
        const float *queries[LANES], *candidates[LANES];
        for (int lane = 0; lane < LANES; lane++) {
            size_t pair = SB_MIN(first + lane, end - 1);
            queries[lane] = p->queries + pair / p->each * p->depth;
            candidates[lane] = p->pool + (size_t)p->index[pair] * p->depth;
        }
        vfloat sums = splat(0);
        for (int k = 0; k < p->depth; k += LANES) {
            vfloat left[LANES], right[LANES];
            UNROLLED (i, LANES)
                left[i] = load_part(queries[i] + k, p->depth - k);
            transpose(left);
            UNROLLED (i, LANES)
                right[i] = load_part(candidates[i] + k, p->depth - k);
            transpose(right);
            UNROLLED (i, LANES)
                sums = add_product(sums, left[i], right[i]);
        }
        store_part(p->out + first, sums, (int)SB_MIN(end - first, (size_t)LANES));
    }
}

const sb_product_kernels SB_FOR_ISA(sb_products) = {multiply, pack, pairs};

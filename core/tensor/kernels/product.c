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
    LINE = 64, // bytes
    BLOCK_DEPTH = 512,
    BLOCK_ROWS = 288,
    WAY_FLOATS = 1024,     // in each of the first-level cache's eight or more ways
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

static bool is_paired(int depth) {
    return HAS_BF16 && depth >= LEAST_BF16_DEPTH && sb_uses_bf16();
}

INLINE int steps_of(int depth, bool paired) {
    return paired ? (depth + 1) / 2 : depth;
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

// Up to LANES columns, each contiguous, into rows that are `stride` apart.
INLINE void pack_columns(float *to, size_t stride, const float *b, size_t across, int depth, int columns,
                         bool paired) {
    const int steps = steps_of(depth, paired);
    for (int step = 0; step < steps; step += LANES) {
        vfloat square[LANES];
        UNROLLED (j, LANES) {
            const float *column = b + (size_t)SB_MIN(j, columns - 1) * across;
            square[j] = paired ? load_pairs(column + 2 * (size_t)step, depth - 2 * step)
                               : load_part(column + step, depth - step);
        }
        transpose(square);
        UNROLLED (i, LANES)
            if (step + i < steps)
                store(to + (step + i) * stride, square[i]);
    }
}

static void pack_panel(float *panel, sb_matrix b, int depth, int columns, bool paired) {
    if (b.across != 1) {
        for (int j = 0; j < columns; j += LANES) {
            if (HAS_BF16 && paired)
                pack_columns(panel + j, WIDTH, b.data + j * b.across, b.across, depth, columns - j, true);
            else
                pack_columns(panel + j, WIDTH, b.data + j * b.across, b.across, depth, columns - j, false);
        }
        return;
    }
    if (HAS_BF16 && paired) {
        pair_rows(panel, WIDTH, b, depth, columns);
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
        pack_panel(packed + (size_t)j * depth, from(b, 0, j), depth, SB_MIN(WIDTH, columns - j),
                   is_paired(depth));
}

// ---- Tiles

// Memory to be fetched, a share by each whole tile. It may run past its array, so it is not a pointer.
typedef struct {
    uintptr_t start, tile_bytes;
} errand;

// Some rows of a times one panel of b.
typedef struct {
    int rows, depth;
    int last_lanes; // in use in the last vector
    sb_matrix a, b;
    sb_matrix start; // what the sums start from; NULL data for zeros
    float *c;
    size_t c_stride;
    sb_matrix next_b; // the next panel, or NULL data
    errand errand;
} strip;

// Lines that a whole tile asks for, one of each matrix at each step, so that later tiles need not wait for
// them. They may lie outside the matrices, so they are numbers and not pointers.
typedef struct {
    uintptr_t a_offset, a_row, b, b_step;
} lookahead;

INLINE lookahead look_ahead(const strip *s, size_t row) {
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

// For a whole tile: its share of the errand, and the sums that the next tile adds to.
INLINE void fetch_for_later(const strip *s, size_t row) {
    const uintptr_t share = s->errand.start + row / TILE_ROWS * s->errand.tile_bytes;
    for (uintptr_t at = 0; at < s->errand.tile_bytes; at += LINE)
        fetch(share + at);
    if (!s->start.down)
        return;
    UNROLLED (i, TILE_ROWS)
        for (size_t at = 0; at < WIDTH * sizeof(float); at += LINE)
            fetch((uintptr_t)s->c + (row + TILE_ROWS + i) * s->c_stride * sizeof(float) + at);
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
    if (rows == TILE_ROWS && !ragged)
        fetch_for_later(s, row);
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

// Rows [row, row + rows) of a, from depth k on.
typedef struct {
    int row, rows, k, depth;
    sb_matrix a;
    bool paired;
} block;

// Sets the strip's b to the block's panel at column j, which may have to be packed into `room`.
static void choose_panel(const sb_product *p, const block *b, int j, float *room, strip *s) {
    const bool is_last = j + WIDTH >= p->columns;
    if (p->packed) {
        s->b =
            sb_by_rows(p->packed + (size_t)j * p->depth + (size_t)steps_of(b->k, b->paired) * WIDTH, WIDTH);
        if (!is_last)
            s->next_b = sb_by_rows(s->b.data + (size_t)WIDTH * p->depth, WIDTH);
        return;
    }
    s->b = from(p->b, b->k, j);
    // Rows of b that lie far apart compete for a few sets of the cache.
    if (b->paired || p->b.across != 1 || (p->b.down > WIDTH && b->rows > 2 * TILE_ROWS)) {
        pack_panel(room, s->b, b->depth, SB_MIN(WIDTH, p->columns - j), b->paired);
        if (p->b.across == 1 && !is_last)
            s->next_b = from(s->b, 0, WIDTH);
        s->b = sb_by_rows(room, WIDTH);
    }
}

static void multiply_block(const sb_product *p, const block *b, errand *to_fetch) {
    _Alignas(64) float room[BLOCK_DEPTH * WIDTH];
    for (int j = 0; j < p->columns; j += WIDTH) {
        strip s = {b->rows, steps_of(b->depth, b->paired), .a = b->a,
                   .c = p->c.data + b->row * p->c_stride + j, .c_stride = p->c_stride};
        if (b->k || p->c.add)
            s.start = sb_by_rows(s.c, s.c_stride);
        else if (p->bias)
            s.start = sb_by_rows(p->bias + j, 0);
        choose_panel(p, b, j, room, &s);
        s.errand = *to_fetch;
        to_fetch->start += b->rows / TILE_ROWS * to_fetch->tile_bytes;
        run_strip(&s, SB_MIN(WIDTH, p->columns - j), b->paired);
    }
}

static __attribute__((noinline)) void multiply_block_in_bf16(const sb_product *p, block b, errand *to_fetch) {
    // One line longer than they need be, so that rows do not compete for a few sets of the cache.
    enum { ACROSS = BLOCK_DEPTH / 2 + LANES, DOWN = BLOCK_ROWS + LANES };
    _Alignas(64) float pairs[ACROSS * DOWN];
    if (b.a.across == 1) {
        const size_t stride = (size_t)((b.depth - 1) / (2 * LANES) + 1) * LANES | LANES;
        pair_columns(pairs, stride, b.a, b.rows, b.depth);
        b.a = sb_by_rows(pairs, stride);
    } else {
        pair_rows(pairs, DOWN, sb_by_rows(b.a.data, b.a.across), b.depth, b.rows);
        b.a = sb_transposed(pairs, DOWN);
    }
    multiply_block(p, &b, to_fetch);
}

// A narrow tile waits for its rows of a if they are transposed and outgrow the first-level cache, or if they
// all fall into one of its sets.
static bool is_worth_copying(const sb_product *p, const block *b) {
    if (LANES >= 16 || p->columns <= 2 * WIDTH)
        return false;
    return b->a.across == 1 ? b->a.down % WAY_FLOATS == 0 && b->rows > TILE_ROWS
                            : b->depth * b->a.across > (size_t)8 * WAY_FLOATS;
}

static __attribute__((noinline)) void multiply_copy_of_block(const sb_product *p, block b, errand *to_fetch) {
    _Alignas(64) float copy[BLOCK_ROWS * (BLOCK_DEPTH + 16)];
    const size_t stride = (size_t)(b.depth + 15) / 16 * 16 | 16; // an odd number of lines
    if (b.a.across == 1)
        for (int row = 0; row < b.rows; row++)
            memcpy(copy + row * stride, from(b.a, row, 0).data, b.depth * sizeof(float));
    else
        for (int k = 0; k < b.depth; k += LANES)
            pack_columns(copy + k, stride, from(b.a, 0, k).data, b.a.across, b.rows, b.depth - k, false);
    b.a = sb_by_rows(copy, stride);
    multiply_block(p, &b, to_fetch);
}

// The length of the fewest equal pieces of `total` that are at most `limit`, a multiple of `unit`.
static int even_piece(int total, int limit, int unit) {
    if (total <= limit)
        return limit;
    int pieces = (total - 1) / limit + 1;
    return ((total - 1) / pieces / unit + 1) * unit;
}

static errand plan_errand(const sb_product *p, int block_depth) {
    if (!p->upcoming.size || !p->depth)
        return (errand){0};
    size_t whole_tiles =
        (size_t)(p->rows / TILE_ROWS) * (p->columns / WIDTH) * ((p->depth - 1) / block_depth + 1);
    // At most a line for every other step, or the tiles would wait for it.
    const size_t most = (size_t)SB_MIN(p->depth, block_depth) * LINE / 2;
    return (errand){(uintptr_t)p->upcoming.data,
                    whole_tiles ? SB_MIN(most, p->upcoming.size * sizeof(float) / whole_tiles) : 0};
}

static void multiply(const sb_product *p) {
    int rows = even_piece(p->rows, BLOCK_ROWS, TILE_ROWS), depth = even_piece(p->depth, BLOCK_DEPTH, 16);
    const bool paired = is_paired(p->depth);
    errand to_fetch = plan_errand(p, depth);
    for (int row = 0; row < p->rows; row += rows) {
        for (int k = 0; k == 0 || k < p->depth; k += depth) {
            const block b = {
                row, SB_MIN(rows, p->rows - row), k, SB_MIN(depth, p->depth - k), from(p->a, row, k), paired};
            if (HAS_BF16 && paired)
                multiply_block_in_bf16(p, b, &to_fetch);
            else if (is_worth_copying(p, &b))
                multiply_copy_of_block(p, b, &to_fetch);
            else
                multiply_block(p, &b, &to_fetch);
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

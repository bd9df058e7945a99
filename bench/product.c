// Sabir's matrix product beside OpenBLAS's, in GFLOP/s. Usage:
//     env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE build/bench/bench_product [THREADS]
#include <sabir/random.h>
#include <sabir/threads.h>

#include <cblas.h>
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>

#include "tensor/multiply.h"

static void openblas_multiply(const sb_product *p) {
    cblas_sgemm(CblasRowMajor, p->a.across == 1 ? CblasNoTrans : CblasTrans,
                p->b.across == 1 ? CblasNoTrans : CblasTrans, p->rows, p->columns, p->depth, 1, p->a.data,
                (int)SB_MAX(p->a.down, p->a.across), p->b.data, (int)SB_MAX(p->b.down, p->b.across), 0,
                p->c.data, p->columns);
}

// The best of three rounds.
static double gigaflops(void multiply(const sb_product *), const sb_product *p) {
    double work = 2.0 * p->rows * p->depth * p->columns, best = 0;
    int repeats = 1 + (int)(1e9 / (work + 1e5));
    for (int round = 0; round < 3; round++) {
        gint64 start = g_get_monotonic_time();
        for (int i = 0; i < repeats; i++)
            multiply(p);
        double rate = work * repeats / 1e3 / (double)(g_get_monotonic_time() - start);
        best = SB_MAX(best, rate);
    }
    return best;
}

static float *random_matrix(sb_arena *arena, size_t rows, size_t columns) {
    float *matrix = sb_arena_alloc(arena, rows * columns, sizeof(float));
    sb_random random = sb_seed(100);
    sb_fill_normal(&random, matrix, rows * columns, 1);
    return matrix;
}

int main(int argc, char **argv) {
    static const int layers[][3] = {{1, 64, 64},        {64, 64, 64},      {32, 64, 192},   {32, 128, 512},
                                    {32, 256, 1024},    {1024, 64, 64},    {2048, 11, 256}, {2048, 552, 256},
                                    {8192, 256, 256},   {2048, 256, 296},  {2048, 256, 56}, {512, 512, 1536},
                                    {1000, 1000, 1000}, {2048, 2048, 2048}};
    int threads = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 1;
    sb_set_threads(threads);
    openblas_set_num_threads(threads);
    printf("Sabir (%s) / OpenBLAS (%s), threads: %d\n", sb_isa_name(sb_current_isa()),
           openblas_get_corename(), threads);
    printf(" rows inputs outputs %19s %19s %19s\n", "x w", "dy w'", "x' dy");
    for (int i = 0; i < SB_COUNT(layers); i++) {
        sb_arena *arena = sb_arena_new();
        int m = layers[i][0], k = layers[i][1], n = layers[i][2];
        float *x = random_matrix(arena, m, k), *w = random_matrix(arena, k, n),
              *dy = random_matrix(arena, m, n);
        sb_sink out = {random_matrix(arena, SB_MAX(m, k), SB_MAX(k, n)), false};
        const sb_product products[] = {{m, k, n, sb_by_rows(x, k), sb_by_rows(w, n), .c = out, n},
                                       {m, n, k, sb_by_rows(dy, n), sb_transposed(w, n), .c = out, k},
                                       {k, m, n, sb_transposed(x, k), sb_by_rows(dy, n), .c = out, n}};
        printf("%5d %6d %7d", m, k, n);
        for (int j = 0; j < SB_COUNT(products); j++) {
            double ours = gigaflops(sb_multiply, &products[j]),
                   theirs = gigaflops(openblas_multiply, &products[j]);
            printf("   %3.0f / %3.0f = %4.2fx", ours, theirs, ours / theirs);
        }
        printf("\n");
        sb_arena_free(arena);
    }
    return 0;
}

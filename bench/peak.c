// The GFLOP/s of nothing but multiply-adds in registers, on each core that it may use. Usage: bench_peak
// fp32|bf16
#include <sabir/threads.h>

#include <glib.h>
#include <stdio.h>

#include "tensor/isa.h"
#include "tensor/kernels/bf16.h"

enum { SUMS = REGISTERS - 2, REPEATS = 1 << 20, ROUNDS = 20 };

static volatile float unknown = 1e-3F; // so that the compiler can neither fold the sums nor drop them

INLINE float multiply_add(bool paired) {
    const vfloat a = splat(unknown), b = splat(unknown);
    vfloat sums[SUMS], total = {0};
    UNROLLED (i, SUMS)
        sums[i] = splat(unknown);
    for (int repeat = 0; repeat < REPEATS; repeat++)
        UNROLLED (i, SUMS)
            sums[i] = paired ? add_paired_products(sums[i], a, b) : sums[i] * a + b;
    UNROLLED (i, SUMS)
        total += sums[i];
    return sum_lanes(total);
}

static void keep_busy(void *results, int begin, int end, int part) {
    for (int i = begin; i < end; i++)
        ((float *)results)[part] = sb_uses_bf16() ? multiply_add(true) : multiply_add(false);
}

int main(int argc, char **argv) {
    sb_allow_bf16(HAS_BF16 && argc > 1 && !strcmp(argv[1], "bf16"));
    sb_set_threads(sb_cores());
    const double work = 2.0 * (1 + sb_uses_bf16()) * LANES * SUMS * REPEATS * sb_threads();
    float results[SB_MAX_THREADS];
    double best = 0;
    for (int round = 0; round < ROUNDS; round++) {
        const gint64 start = g_get_monotonic_time();
        sb_parallel(sb_threads(), SIZE_MAX, keep_busy, results);
        const double rate = work / 1e3 / (double)(g_get_monotonic_time() - start);
        best = SB_MAX(best, rate);
    }
    printf("%.0f\n", best);
    return 0;
}

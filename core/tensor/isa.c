#include "tensor/isa.h"

#include <stdlib.h>
#include <string.h>

static const char *const names[] = {"baseline", "avx2", "avx512"};
static sb_isa current;
static bool bf16_allowed;

const char *sb_isa_name(sb_isa isa) {
    return names[isa];
}

sb_isa sb_best_isa(void) {
#ifdef __x86_64__
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
        return SB_AVX512;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return SB_AVX2;
#endif
    return SB_BASELINE;
}

sb_isa sb_current_isa(void) {
    return current;
}

void sb_use_isa(sb_isa isa) {
    if (isa > sb_best_isa())
        sb_mistake("this processor cannot run %s; its best is %s", names[isa], names[sb_best_isa()]);
    current = isa;
}

void sb_allow_bf16(bool allowed) {
    bf16_allowed = allowed;
}

bool sb_uses_bf16(void) {
#ifdef __x86_64__
    return bf16_allowed && current == SB_AVX512 && __builtin_cpu_supports("avx512bf16");
#else
    return false;
#endif
}

__attribute__((constructor)) static void choose_isa(void) {
    const char *wanted = getenv("SABIR_ISA");
    current = sb_best_isa();
    if (!wanted || !*wanted)
        return;
    for (int isa = 0; isa < SB_COUNT(names); isa++) {
        if (!strcmp(wanted, names[isa])) {
            sb_use_isa(isa);
            return;
        }
    }
    sb_mistake("SABIR_ISA is '%s'; it takes baseline, avx2 or avx512", wanted);
}

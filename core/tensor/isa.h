// Instruction sets. Each file in kernels/ is compiled once for each, and one is chosen at run time.
#pragma once

#include <sabir/base.h>

// On aarch64 the baseline is NEON, and the only one.
typedef enum { SB_BASELINE, SB_AVX2, SB_AVX512 } sb_isa;

SB_API const char *sb_isa_name(sb_isa isa);
SB_API sb_isa sb_best_isa(void); // the processor's

// The processor's best, unless SABIR_ISA or sb_use_isa asks for less.
SB_API sb_isa sb_current_isa(void);
SB_API void sb_use_isa(sb_isa isa);

// Lets matrix products and convolutions round their factors to bfloat16, which doubles the peak speed; sums
// stay in fp32. It takes effect only with AVX-512 on a processor that has its BF16 extension.
SB_API void sb_allow_bf16(bool allowed);
SB_API bool sb_uses_bf16(void);

// A kernel file defines one table of functions, `const T SB_FOR_ISA(name) = {...}`. Its header declares the
// table with SB_DECLARE_KERNELS(T, name), and callers reach the current one as `name()->function(...)`.
#define SB_PASTE_(a, b) a##_##b
#define SB_PASTE(a, b) SB_PASTE_(a, b)
#define SB_FOR_ISA(name) SB_PASTE(name, SB_ISA)

#ifdef __x86_64__
#define SB_DECLARE_KERNELS(type, name)                                                        \
    extern const type name##_baseline, name##_avx2, name##_avx512;                            \
    static inline const type *name(void) {                                                    \
        static const type *const tables[] = {&name##_baseline, &name##_avx2, &name##_avx512}; \
        return tables[sb_current_isa()];                                                      \
    }
#else
#define SB_DECLARE_KERNELS(type, name)     \
    extern const type name##_baseline;     \
    static inline const type *name(void) { \
        return &name##_baseline;           \
    }
#endif

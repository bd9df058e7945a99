// Lets AddressSanitizer see the edges and lifetimes of memory that is handed out without malloc.
#pragma once

#ifndef __has_feature
#define __has_feature(feature) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
#define SB_POISON(memory, size) __asan_poison_memory_region(memory, size)
#define SB_UNPOISON(memory, size) __asan_unpoison_memory_region(memory, size)
#define SB_GUARD_BYTES 64
#else
#define SB_POISON(memory, size) ((void)(memory), (void)(size))
#define SB_UNPOISON(memory, size) ((void)(memory), (void)(size))
#define SB_GUARD_BYTES 0
#endif

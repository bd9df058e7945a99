#include "tensor/memory.h"

#include <glib.h>

enum { USUAL_GIB = 16, MOST_GIB = 1 << 16 };

size_t sb_memory_limit(void) {
    const char *text = g_getenv("SABIR_MEMORY_GIB");
    char *end = "";
    const double gib = text && *text ? g_ascii_strtod(text, &end) : USUAL_GIB;
    if (*end || !(gib > 0 && gib <= MOST_GIB))
        sb_mistake("SABIR_MEMORY_GIB must be a number above 0 and up to %d, not '%s'", MOST_GIB, text);
    return (size_t)(gib * (1 << 30));
}

#include "tensor/shape_text.h"

#include <sabir/message.h>
#include <sabir/tape.h>

#include <stdio.h>

enum { ROOM = 16 * SB_MAX_RANK };

static const char *print_shape(char *text, sb_shape shape) {
    int length = snprintf(text, ROOM, "[");
    for (int axis = 0; axis < shape.rank; axis++)
        length += snprintf(text + length, ROOM - length, shape.dim[axis] == SB_ANY ? "%sany" : "%s%d",
                           axis ? ", " : "", shape.dim[axis]);
    snprintf(text + length, ROOM - length, "]");
    return text;
}

const char *sb_shape_text(sb_arena *arena, sb_shape shape) {
    return print_shape(sb_arena_alloc(arena, ROOM, 1), shape);
}

const char *sb_printed_shape(sb_shape shape) {
    return print_shape(sb_scratch(ROOM, 1), shape);
}

// Shapes in messages, as in "[any, 3]".
#pragma once

#include <sabir/tensor.h>

SB_API const char *sb_shape_text(sb_arena *arena, sb_shape shape);
const char *sb_printed_shape(sb_shape shape); // on the tape

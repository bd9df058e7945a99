// Reading tensors as PyTorch names them and lays them out.
#pragma once

#include <sabir/tensor.h>

// Other names that PyTorch gives a recurrent cell's tensor, for choices 0, 1, ...; NULL when there are no
// more.
const char *sb_pytorch_name(sb_arena *arena, const char *name, int choice);

// The shape that PyTorch gives the tensor of this name and shape.
sb_shape sb_pytorch_shape(const char *name, sb_shape shape);

// Fills x from the bytes of a tensor of that shape.
void sb_copy_from_pytorch(const char *name, sb_tensor *x, const uint8_t *bytes);

// NumPy's .npy and .npz files, from bytes to a played batch.
#include "fuzz.h"

void prepare_target(void) {
    prepare_recipe("table");
}

void read_input(sb_arena *arena, const char *bytes, size_t size) {
    const char *path = size && *bytes == 'P' ? "data.npz" : "data.npy";
    save_files((const char *[]){path, "labels.npy", "test.npy", "options", NULL}, bytes, size);
    read_table(arena, path);
}

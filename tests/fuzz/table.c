// Text tables: CSV, TSV and EGG's files, from bytes to a played batch.
#include "fuzz.h"

void prepare_target(void) {
    prepare_recipe("table");
}

// Blanks part the cells only outside .csv and .tsv files, so the input may be either kind.
void read_input(sb_arena *arena, const char *bytes, size_t size) {
    save_files((const char *[]){"data.txt", "data.csv", "labels.csv", "test.csv", "options", NULL}, bytes,
               size);
    read_table(arena, g_file_test("data.csv", G_FILE_TEST_EXISTS) ? "data.csv" : "data.txt");
}

// TensorBoard's event files, byte for byte.
#include "runtime/events.h"

#include <glib.h>
#include <setjmp.h>
#include <unistd.h>

#include <cmocka.h>

// From TensorBoard 2.20's RecordWriter: the version at wall time 1e9, and 2.5 s later one scalar at step 300.
static const char theirs[] =
    "GAAAAAAAAACjf0siCQAAAABlzc1BGg1icmFpbi5FdmVudDoy9OsZXikAAAAAAAAAN/9fAAkAAEABZc3NQRCsAiob"
    "ChkKEnR1bmUvdGVzdC9hY2N1cmFjeRUAAEA/1HlayQ==";

static void a_file_written_anew_has_the_bytes_that_tensorboard_writes(void **state) {
    (void)state;
    gsize size, written_size;
    g_autofree char *expected = (char *)g_base64_decode(theirs, &size), *path = NULL, *written = NULL;
    close(g_file_open_tmp(NULL, &path, NULL));
    assert_true(g_file_set_contents(path, expected, (gssize)size - 7, NULL)); // as a killed run leaves it

    const sb_events events = sb_open_events(path, true);
    sb_add_event(&events, "tune", 300, 2.5, "test/accuracy", 0.75F);
    sb_close_events(&events, "");
    assert_true(g_file_get_contents(path, &written, &written_size, NULL));
    remove(path);
    assert_int_equal(written_size, size);
    assert_memory_equal(written, expected, size);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_written_anew_has_the_bytes_that_tensorboard_writes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

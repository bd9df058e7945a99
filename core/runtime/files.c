#include "runtime/files.h"

#include <sabir/dataset.h>

#include <errno.h>
#include <glib.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_FOR_SHA = 16 << 20 };

// GLib alone would leave PATH.XXXXXX after a kill, which cannot be told from a user's PATH.BACKUP.
static void write_draft_and_rename(const char *path, const void *bytes, size_t size,
                                   GFileSetContentsFlags flags) {
    g_autofree char *draft = g_strconcat(path, SB_DRAFT, NULL);
    GError *error = NULL;
    if (!g_file_set_contents_full(draft, bytes, (gssize)size, flags, 0666, &error))
        sb_fail("cannot write %s: %s", path, error->message);
    // If the draft is gone, another process that wrote the same page has renamed it.
    SB_REQUIRE(!rename(draft, path) || errno == ENOENT, "cannot write %s: %m", path);
}

void sb_write_file(const char *path, const void *bytes, size_t size) {
    write_draft_and_rename(path, bytes, size, G_FILE_SET_CONTENTS_CONSISTENT);
}

void sb_write_derived_file(const char *path, const void *bytes, size_t size) {
    write_draft_and_rename(path, bytes, size,
                           G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING);
}

void sb_remove_drafts(const char *folder) {
    g_autoptr(GDir) files = g_dir_open(folder, 0, NULL);
    for (const char *name; files && (name = g_dir_read_name(files));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (strstr(name, SB_DRAFT))
            remove(path);
    }
}

void sb_write_json(const char *path, const json_t *json) {
    char *text = json_dumps(json, JSON_INDENT(1) | JSON_REAL_PRECISION(7));
    SB_REQUIRE(text, "cannot write %s: out of memory", path);
    g_autofree char *line = g_strconcat(text, "\n", NULL);
    free(text);
    sb_write_file(path, line, strlen(line));
}

json_t *sb_text_json(const char *bytes) {
    g_autofree char *valid = g_utf8_make_valid(bytes, -1);
    return json_string(valid);
}

json_t *sb_read_json(const char *path) {
    json_error_t error;
    json_t *json = json_load_file(path, 0, &error);
    if (!json && error.line > 0)
        sb_mistake("%s:%d: this is damaged: %s", path, error.line, error.text);
    if (!json)
        sb_mistake("%s", error.text);
    return json;
}

char *sb_file_hash(const char *path) {
    GError *error = NULL;
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, &error);
    if (!file)
        sb_mistake("%s", error->message);
    const char *bytes = g_mapped_file_get_contents(file);
    const size_t size = g_mapped_file_get_length(file);
    return size > LARGEST_FOR_SHA
               ? g_strdup_printf("xxh3:%016" PRIx64, sb_hash(bytes, size, 0))
               : g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)bytes, size);
}

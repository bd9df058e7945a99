// The .npz format: a ZIP archive of .npy files.
#include "array.h"

#include <sabir/progress.h>

#include <archive.h>
#include <archive_entry.h>
#include <glib.h>
#include <string.h>

enum { MOST_MEMBERS = 256 };
static const int64_t MOST_UNPACKED = (int64_t)4 << 30;

typedef struct {
    struct archive *zip;
    sb_arena *arena;
    const char *bytes; // of the whole file
    size_t size;
    int64_t unpacked;
} unpacker;

static _Noreturn void refuse(const unpacker *u, const char *place) {
    sb_mistake(
        "%s is cut short or damaged: %s", place,
        g_strchomp(sb_arena_printf(u->arena, "%s", archive_error_string(u->zip) ?: "its size is wrong")));
}

// Whether there was another block. Reading past the last one checks the member's CRC.
static bool read_block(const unpacker *u, const char *place, const void **block, size_t *length) {
    la_int64_t offset;
    const int status = archive_read_data_block(u->zip, block, length, &offset);
    if (status != ARCHIVE_OK && status != ARCHIVE_EOF)
        refuse(u, place);
    return status == ARCHIVE_OK;
}

static const char *read_member(unpacker *u, const char *place, size_t size) {
    const void *block;
    size_t length = 0, done = 0;
    bool has_block = read_block(u, place, &block, &length);
    if (has_block && length == size && (uintptr_t)block - (uintptr_t)u->bytes < u->size) {
        const char *in_place = block;
        while (read_block(u, place, &block, &length)) {
        }
        return in_place;
    }
    if (size > (size_t)MOST_UNPACKED || (u->unpacked += (int64_t)size) > MOST_UNPACKED)
        sb_mistake("%s: unpacked, the file passes the limit of 4 GiB; save it with numpy.savez, which Sabir "
                   "reads in place",
                   place);
    char *copy = sb_arena_alloc(u->arena, size, 1);
    sb_progress progress = sb_progress_start("unpacking", "MB", 0, (int64_t)size / 1000000);
    for (; has_block && length <= size - done; has_block = read_block(u, place, &block, &length)) {
        if (length)
            memcpy(copy + done, block, length);
        sb_progress_update(&progress, (int64_t)(done += length) / 1000000);
    }
    sb_progress_end(&progress);
    if (has_block || done != size)
        refuse(u, place);
    return copy;
}

int read_npz(sb_arena *arena, const char *path, const char *bytes, size_t size, member **members) {
    unpacker u = {archive_read_new(), arena, bytes, size, 0};
    archive_read_support_format_zip_seekable(u.zip);
    if (archive_read_open_memory(u.zip, bytes, size) != ARCHIVE_OK)
        sb_mistake("%s is cut short, or is not a .npz file: it does not end as a ZIP archive does", path);
    *members = sb_arena_alloc(arena, MOST_MEMBERS, sizeof **members);
    struct archive_entry *entry;
    int count = 0, status;
    while ((status = archive_read_next_header(u.zip, &entry)) == ARCHIVE_OK || status == ARCHIVE_WARN) {
        if (count == MOST_MEMBERS)
            sb_mistake("%s passes the limit of %d arrays", path, MOST_MEMBERS);
        char *name = sb_arena_printf(arena, "%s", archive_entry_pathname(entry) ?: "?");
        if (g_str_has_suffix(name, ".npy"))
            name[strlen(name) - strlen(".npy")] = '\0';
        const char *place = sb_arena_printf(arena, "%s, array '%s'", path, name);
        const size_t length = archive_entry_size(entry);
        (*members)[count++] = (member){name, read_npy(place, read_member(&u, place, length), length)};
    }
    if (status != ARCHIVE_EOF)
        refuse(&u, path);
    archive_read_free(u.zip);
    return count;
}

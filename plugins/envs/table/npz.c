// The .npz format: a ZIP archive of .npy files. minizip finds the members, and libdeflate unpacks them.
#include "array.h"

#include <sabir/threads.h>

#include <glib.h>
#include <libdeflate.h>
#include <string.h>
#include <unzip.h>

enum { MOST_MEMBERS = 256, LONGEST_NAME = 1023, STORED = 0, ENCRYPTED = 1, CHECKED_BLOCK = 1 << 16 };
static const uint64_t MOST_UNPACKED = (uint64_t)4 << 30;

typedef struct {
    unzFile zip;
    sb_arena *arena;
    const char *bytes; // of the whole file
    size_t size;
    uint64_t unpacked;
} unpacker;

typedef struct {
    const char *bytes;
    size_t size;
    struct {
        uint32_t crc;
        size_t size;
    } parts[SB_MAX_THREADS];
} checksum;

static _Noreturn void refuse(const char *place, const char *cause) {
    sb_mistake("%s is cut short or damaged: %s", place, cause);
}

static void sum_blocks(void *context, int begin, int end, int part) {
    checksum *c = context;
    const size_t start = (size_t)begin * CHECKED_BLOCK;
    c->parts[part].size = SB_MIN((size_t)end * CHECKED_BLOCK, c->size) - start;
    c->parts[part].crc = libdeflate_crc32(0, c->bytes + start, c->parts[part].size);
}

static uLong crc_of(const char *bytes, size_t size) {
    checksum c = {.bytes = bytes, .size = size};
    sb_parallel((int)((size + CHECKED_BLOCK - 1) / CHECKED_BLOCK), CHECKED_BLOCK / 4, sum_blocks, &c);
    uLong crc = 0;
    for (int part = 0; part < sb_threads(); part++)
        crc = crc32_combine(crc, c.parts[part].crc, (z_off_t)c.parts[part].size);
    return crc;
}

static const char *unpack(unpacker *u, const char *place, const char *packed, const unz_file_info64 *info) {
    const uint64_t size = info->uncompressed_size;
    if (size > MOST_UNPACKED || (u->unpacked += size) > MOST_UNPACKED)
        sb_mistake("%s: unpacked, the file passes the limit of 4 GiB; save it with numpy.savez, which Sabir "
                   "reads in place",
                   place);
    char *copy = sb_arena_alloc(u->arena, size, 1);
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    SB_REQUIRE(inflater, "out of memory");
    const enum libdeflate_result result =
        libdeflate_deflate_decompress(inflater, packed, info->compressed_size, copy, size, NULL);
    libdeflate_free_decompressor(inflater);
    if (result != LIBDEFLATE_SUCCESS)
        refuse(place, result == LIBDEFLATE_BAD_DATA ? "it cannot be unpacked" : "its size is wrong");
    return copy;
}

static const char *read_member(unpacker *u, const char *place, const unz_file_info64 *info) {
    const bool is_stored = info->compression_method == STORED;
    if (info->flag & ENCRYPTED || (!is_stored && info->compression_method != Z_DEFLATED))
        sb_mistake("%s is encrypted, or packed in a way that NumPy does not write; save it with numpy.savez",
                   place);
    if (unzOpenCurrentFile2(u->zip, NULL, NULL, true) != UNZ_OK)
        refuse(place, "its header is not as the archive's directory says");
    const uint64_t start = unzGetCurrentFileZStreamPos64(u->zip);
    unzCloseCurrentFile(u->zip);
    if (start > u->size || info->compressed_size > u->size - start ||
        (is_stored && info->compressed_size != info->uncompressed_size))
        refuse(place, "its size is wrong");
    const char *bytes = is_stored ? u->bytes + start : unpack(u, place, u->bytes + start, info);
    if (crc_of(bytes, info->uncompressed_size) != info->crc)
        refuse(place, "its checksum is wrong");
    return bytes;
}

static member next_member(unpacker *u, const char *path) {
    char *name = sb_arena_zeros(u->arena, LONGEST_NAME + 1, 1);
    unz_file_info64 info;
    if (unzGetCurrentFileInfo64(u->zip, &info, name, LONGEST_NAME, NULL, 0, NULL, 0) != UNZ_OK)
        refuse(path, "its directory cannot be read");
    if (g_str_has_suffix(name, ".npy"))
        name[strlen(name) - strlen(".npy")] = '\0';
    const char *place = sb_arena_printf(u->arena, "%s, array '%s'", path, name);
    return (member){name, read_npy(place, read_member(u, place, &info), info.uncompressed_size)};
}

int read_npz(sb_arena *arena, const char *path, const char *bytes, size_t size, member **members) {
    unpacker u = {unzOpen64(path), arena, bytes, size, 0};
    unz_global_info64 archive;
    if (unzGetGlobalInfo64(u.zip, &archive) != UNZ_OK)
        sb_mistake("%s is cut short, or is not a .npz file: it does not end as a ZIP archive does", path);
    if (archive.number_entry > MOST_MEMBERS)
        sb_mistake("%s passes the limit of %d arrays", path, MOST_MEMBERS);
    const int count = (int)archive.number_entry;
    *members = sb_arena_alloc(arena, count, sizeof **members);
    for (int i = 0; i < count; i++) {
        if (i && unzGoToNextFile(u.zip) != UNZ_OK)
            refuse(path, "its directory cannot be read");
        (*members)[i] = next_member(&u, path);
    }
    unzClose(u.zip);
    return count;
}

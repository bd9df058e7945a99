// The .npz format: a ZIP archive of .npy files. libzip finds the members, and libdeflate unpacks them.
#include "array.h"

#include <sabir/threads.h>

#include <glib.h>
#include <libdeflate.h>
#include <string.h>
#include <zip.h>
#include <zlib.h>

enum { MOST_MEMBERS = 256, CHECKED_BLOCK = 1 << 16 };
enum { DENSEST_PACKING = 1032 }; // that deflate can reach
static const uint64_t MOST_UNPACKED = (uint64_t)4 << 30;

typedef struct {
    zip_source_t *source;
    zip_t *zip;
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

static const char *unpack(unpacker *u, const char *place, const char *packed, const zip_stat_t *info) {
    const uint64_t size = info->size;
    if (size > MOST_UNPACKED || (u->unpacked += size) > MOST_UNPACKED)
        sb_mistake("%s: unpacked, the file passes the limit of 4 GiB; save it with numpy.savez, which Sabir "
                   "reads in place",
                   place);
    if (size / DENSEST_PACKING > info->comp_size)
        refuse(place, "its size is wrong");
    char *copy = sb_arena_alloc(u->arena, size, 1);
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    SB_REQUIRE(inflater, "out of memory");
    const enum libdeflate_result result =
        libdeflate_deflate_decompress(inflater, packed, info->comp_size, copy, size, NULL);
    libdeflate_free_decompressor(inflater);
    if (result != LIBDEFLATE_SUCCESS)
        refuse(place, result == LIBDEFLATE_BAD_DATA ? "it cannot be unpacked" : "its size is wrong");
    return copy;
}

// libzip does not say where a member's bytes lie, but reading the first of them moves the source there.
static uint64_t start_of(const unpacker *u, const char *place, const zip_stat_t *info) {
    zip_file_t *file = zip_fopen_index(u->zip, info->index, ZIP_FL_COMPRESSED);
    char first;
    if (!file || zip_fread(file, &first, 1) != 1)
        refuse(place, "it is not where the archive's directory says");
    const uint64_t start = zip_source_tell(u->source) - 1;
    zip_fclose(file);
    return start;
}

static const char *read_member(unpacker *u, const char *place, const zip_stat_t *info) {
    const bool is_stored = info->comp_method == ZIP_CM_STORE;
    if (info->encryption_method != ZIP_EM_NONE || (!is_stored && info->comp_method != ZIP_CM_DEFLATE))
        sb_mistake("%s is encrypted, or packed in a way that NumPy does not write; save it with numpy.savez",
                   place);
    const uint64_t start = start_of(u, place, info);
    if (start > u->size || info->comp_size > u->size - start || (is_stored && info->comp_size != info->size))
        refuse(place, "its size is wrong");
    const char *bytes = is_stored ? u->bytes + start : unpack(u, place, u->bytes + start, info);
    if (crc_of(bytes, info->size) != info->crc)
        refuse(place, "its checksum is wrong");
    return bytes;
}

static member member_at(unpacker *u, const char *path, int index) {
    zip_stat_t info;
    if (zip_stat_index(u->zip, index, 0, &info))
        refuse(path, "its directory cannot be read");
    char *name = sb_arena_printf(u->arena, "%s", info.name);
    if (g_str_has_suffix(name, ".npy"))
        name[strlen(name) - strlen(".npy")] = '\0';
    const char *place = sb_arena_printf(u->arena, "%s, array '%s'", path, name);
    return (member){name, read_npy(place, read_member(u, place, &info), info.size)};
}

int read_npz(sb_arena *arena, const char *path, const char *bytes, size_t size, member **members) {
    zip_source_t *source = zip_source_buffer_create(bytes, size, false, NULL);
    SB_REQUIRE(source, "out of memory");
    unpacker u = {source, zip_open_from_source(source, ZIP_RDONLY, NULL), arena, bytes, size, 0};
    if (!u.zip || !size)
        sb_mistake("%s is cut short, or is not a .npz file: it does not end as a ZIP archive does", path);
    if (zip_get_num_entries(u.zip, 0) > MOST_MEMBERS)
        sb_mistake("%s passes the limit of %d arrays", path, MOST_MEMBERS);
    const int count = (int)zip_get_num_entries(u.zip, 0);
    *members = sb_arena_alloc(arena, count, sizeof **members);
    for (int i = 0; i < count; i++)
        (*members)[i] = member_at(&u, path, i);
    zip_discard(u.zip);
    return count;
}

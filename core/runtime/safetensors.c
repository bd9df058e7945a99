#include "runtime/safetensors.h"
#include "runtime/files.h"

#include <sabir/dataset.h>
#include <sabir/heap.h>

#include <glib.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "safetensors is little-endian");

enum { LONGEST_HEADER = 100 << 20 };

static const char CHECKSUM[] = "sabir_checksum";
static const char *const dtype_names[] = {[SB_F32] = "F32", [SB_I32] = "I32", [SB_U8] = "U8"};

struct sb_safetensors {
    char *path;
    GMappedFile *mapping;
    json_t *header;
    char *data;
    size_t size;
};

static size_t bytes_of(const sb_tensor *x) {
    return x->size * sb_dtype_size(x->dtype);
}

static json_t *describe(const sb_tensor *x, size_t start) {
    json_t *shape = json_array();
    for (int axis = 0; axis < x->shape.rank; axis++)
        json_array_append_new(shape, json_integer(x->shape.dim[axis]));
    return json_pack("{ss so s[II]}", "dtype", dtype_names[x->dtype], "shape", shape, "data_offsets",
                     (json_int_t)start, (json_int_t)start + (json_int_t)bytes_of(x));
}

// The checksum is a sum of these, for each tensor and each other item of metadata, so their order is free.
static uint64_t hash_named(const char *name, const void *bytes, size_t size) {
    return sb_hash(bytes, size, sb_hash(name, strlen(name), 0));
}

static json_t *checksum_of(json_t *metadata, uint64_t of_tensors) {
    const char *key;
    json_t *text;
    json_object_foreach (metadata, key, text)
        if (strcmp(key, CHECKSUM) != 0)
            of_tensors += hash_named(key, json_string_value(text), json_string_length(text));
    return json_sprintf("%016" PRIx64, of_tensors);
}

// Bytes come last, so that the rest stay aligned.
#define EACH_SAVED(entry, store)                                                        \
    for (sb_dtype dtype = SB_F32; dtype <= SB_U8; dtype++)                              \
        for (const sb_entry *entry = sb_store_first(store); entry; entry = entry->next) \
            if (entry->tensor->dtype == dtype)

void sb_write_safetensors(const char *path, const sb_store *store, json_t *metadata) {
    json_auto_t *header = json_pack("{sO}", "__metadata__", metadata);
    uint64_t sum = 0;
    size_t size = 0;
    EACH_SAVED (entry, store) {
        json_object_set_new(header, entry->name, describe(entry->tensor, size));
        sum += hash_named(entry->name, entry->tensor->data, bytes_of(entry->tensor));
        size += bytes_of(entry->tensor);
    }
    json_object_set_new(metadata, CHECKSUM, checksum_of(metadata, sum));
    const uint64_t length = (json_dumpb(header, NULL, 0, JSON_COMPACT) + 7) / 8 * 8;
    SB_LOCAL char *bytes = sb_allocate(sizeof length + length + size, 1);
    char *end = memset(mempcpy(bytes, &length, sizeof length), ' ', length);
    SB_REQUIRE(json_dumpb(header, end, length, JSON_COMPACT), "cannot write %s: out of memory", path);
    end += length;
    EACH_SAVED (entry, store) {
        end = mempcpy(end, entry->tensor->data, bytes_of(entry->tensor));
    }
    sb_write_file(path, bytes, end - bytes);
}

static _Noreturn void damaged(const sb_safetensors *file, const char *cause, const char *name) {
    sb_mistake("%s is damaged, or is not a safetensors file: %s%s", file->path, cause, name);
}

static size_t start_of(const sb_safetensors *file, const char *name, json_t *description, size_t *bytes) {
    json_int_t start, end;
    if (json_unpack(description, "{s[II!]}", "data_offsets", &start, &end) || start < 0 || end < start ||
        (size_t)end > file->size)
        damaged(file, "it ends before the data of ", name);
    *bytes = end - start;
    return start;
}

static void check_contents(const sb_safetensors *file) {
    json_t *metadata = json_object_get(file->header, "__metadata__"), *description;
    const json_t *recorded = json_object_get(metadata, CHECKSUM);
    const char *name;
    uint64_t sum = 0;
    size_t bytes, total = 0;
    json_object_foreach (file->header, name, description) {
        if (!strcmp(name, "__metadata__"))
            continue;
        const size_t start = start_of(file, name, description, &bytes);
        if ((total += bytes) > file->size)
            damaged(file, "other tensors overlap ", name);
        sum += recorded ? hash_named(name, file->data + start, bytes) : 0;
    }
    json_auto_t *found = checksum_of(metadata, sum);
    if (recorded && !json_equal(recorded, found))
        sb_mistake(
            "%s is damaged: it does not match its checksum; use a copy or a step under history/, or if "
            "you edited it, leave %s out of its metadata",
            file->path, CHECKSUM);
}

sb_safetensors *sb_open_safetensors(const char *path) {
    GError *error = NULL;
    sb_safetensors *file = g_new0(sb_safetensors, 1);
    file->path = g_strdup(path);
    file->mapping = g_mapped_file_new(path, FALSE, &error);
    if (!file->mapping)
        sb_mistake("%s", error->message);
    char *bytes = g_mapped_file_get_contents(file->mapping);
    const size_t size = g_mapped_file_get_length(file->mapping);
    uint64_t length = UINT64_MAX;
    if (size >= sizeof length)
        memcpy(&length, bytes, sizeof length);
    if (length > LONGEST_HEADER || length > size - sizeof length)
        damaged(file, "it ends before its header does", "");
    json_error_t syntax;
    file->header = json_loadb(bytes + sizeof length, length, JSON_REJECT_DUPLICATES, &syntax);
    if (!json_is_object(file->header))
        damaged(file, "its header is not a JSON object: ", syntax.text);
    file->data = bytes + sizeof length + length;
    file->size = size - sizeof length - length;
    check_contents(file);
    return file;
}

void sb_close_safetensors(sb_safetensors *file) {
    json_decref(file->header);
    g_mapped_file_unref(file->mapping);
    g_free(file->path);
    g_free(file);
}

const char *sb_safetensors_metadata(const sb_safetensors *file, const char *key) {
    return json_string_value(json_object_get(json_object_get(file->header, "__metadata__"), key));
}

static sb_dtype read_dtype(const sb_safetensors *file, const char *name, const json_t *description) {
    const char *text = json_string_value(json_object_get(description, "dtype")) ?: "no dtype";
    for (int dtype = 0; dtype < SB_COUNT(dtype_names); dtype++)
        if (!strcmp(text, dtype_names[dtype]))
            return dtype;
    sb_mistake("%s: %s is %s; save it as F32", file->path, name, text);
}

bool sb_find_tensor(const sb_safetensors *file, const char *name, sb_tensor *view) {
    json_t *description = json_object_get(file->header, name);
    if (!description)
        return false;
    size_t bytes;
    *view = (sb_tensor){.data = file->data + start_of(file, name, description, &bytes), .size = 1};
    view->dtype = read_dtype(file, name, description);
    const json_t *shape = json_object_get(description, "shape");
    if (!json_is_array(shape) || json_array_size(shape) > SB_MAX_RANK)
        damaged(file, "there is no usable shape for ", name);
    for (size_t axis = 0; axis < json_array_size(shape); axis++) {
        const json_int_t length = json_integer_value(json_array_get(shape, axis));
        if (length < 0 || length > INT_MAX || __builtin_mul_overflow(view->size, (size_t)length, &view->size))
            damaged(file, "there is no usable shape for ", name);
        view->shape.dim[view->shape.rank++] = (int)length;
    }
    if (view->size > bytes || bytes_of(view) != bytes)
        damaged(file, "the shape does not match the data of ", name);
    return true;
}

const char *sb_next_tensor_name(const sb_safetensors *file, const char *after) {
    void *at = after ? json_object_iter_next(file->header, json_object_iter_at(file->header, after))
                     : json_object_iter(file->header);
    const char *name = json_object_iter_key(at);
    return name && !strcmp(name, "__metadata__") ? sb_next_tensor_name(file, name) : name;
}

// The attributes and splits of images, from their folders or from a sheet.
#include "album.h"

#include <string.h>

enum { NO_IMAGE = -1, SEVERAL_IMAGES = -2 };

static const char *image_at(const loading *l, int item) {
    return l->images->pdata[item];
}

// `words` is [count, items].
static void set_attributes(const loading *l, const char *const *names, const char *const *words, int count) {
    const size_t items = l->images->len;
    sb_field *fields = sb_arena_alloc(l->arena, count, sizeof *fields);
    int *attributes = sb_arena_alloc(l->arena, items * count, sizeof *attributes);
    for (int i = 0; i < count; i++)
        fields[i] =
            sb_number_values(l->arena, names[i], words + i * items, (int)items, attributes + i, count);
    l->album->dataset.source.meaning = sb_choice_type(fields, count);
    l->album->dataset.source.attributes = attributes;
}

// ---- Folders

// The folders above an image, without one that names a split, which goes to `split`. Free with g_strfreev.
static char **folders_above(const char *image, uint8_t *split) {
    char **parts = g_strsplit(image, "/", 0), **kept = parts, **part = parts;
    bool has_split = false;
    for (; part[1]; part++) {
        if (has_split || sb_split_named(*part) == SB_ALL) {
            *kept++ = *part;
            continue;
        }
        has_split = true;
        *split = sb_split_named(*part);
        g_free(*part);
    }
    g_free(*part);
    *kept = NULL;
    return parts;
}

// A class may be called "train": folders are splits only if every image is in one.
static bool take_folder_splits(const loading *l, uint8_t *given) {
    memset(given, SB_ALL, l->images->len);
    for (guint item = 0; item < l->images->len; item++)
        g_strfreev(folders_above(image_at(l, (int)item), &given[item]));
    const bool has_splits = !memchr(given, SB_ALL, l->images->len) && memchr(given, SB_TRAIN, l->images->len);
    if (!has_splits)
        memset(given, SB_TRAIN, l->images->len);
    return has_splits;
}

static char **class_folders(const char *image, bool has_splits) {
    if (has_splits)
        return folders_above(image, &(uint8_t){0});
    g_autofree char *folder = g_path_get_dirname(image);
    return g_strsplit(strchr(image, '/') ? folder : "", "/", 0);
}

// Each level of folders is an attribute, unless it has one name throughout.
static void label_by_folders(const loading *l, bool has_splits) {
    const size_t items = l->images->len;
    g_auto(GStrv) first = class_folders(image_at(l, 0), has_splits);
    const int depth = (int)g_strv_length(first);
    const char **words = sb_arena_alloc(l->scratch, items * depth, sizeof *words);
    bool *varies = sb_arena_zeros(l->scratch, depth, sizeof *varies);
    for (int item = 0; item < (int)items; item++) {
        g_auto(GStrv) folders = class_folders(image_at(l, item), has_splits);
        if ((int)g_strv_length(folders) != depth)
            sb_mistake(
                "%s: %s and %s are not equally deep, so their folders cannot be their labels; move one, or "
                "set `label_by: none`",
                l->options->path, image_at(l, 0), image_at(l, item));
        for (int level = 0; level < depth; level++) {
            words[level * items + item] = g_string_chunk_insert_const(l->names, folders[level]);
            varies[level] |= strcmp(folders[level], first[level]) != 0;
        }
    }
    const char **names = sb_arena_alloc(l->scratch, depth, sizeof *names);
    int count = 0;
    for (int level = 0; level < depth; level++) {
        if (!varies[level])
            continue;
        memmove(words + count * items, words + level * items, items * sizeof *words);
        names[count] = count ? sb_arena_printf(l->scratch, "subclass_%d", count) : "class";
        count++;
    }
    set_attributes(l, names, words, count);
}

// ---- A sheet

// macOS and Windows spell the same path with other accents and slashes. Free the result with g_free.
static char *plain_path(const char *path) {
    g_autofree char *valid = g_utf8_make_valid(path + (g_str_has_prefix(path, "./") ? 2 : 0), -1);
    return g_strdelimit(g_utf8_normalize(valid, -1, G_NORMALIZE_NFC), "\\", '/');
}

static void add_name(GHashTable *index, const char *name, size_t length, int item) {
    char *key = g_strndup(name, length);
    g_hash_table_insert(index, key,
                        GINT_TO_POINTER(g_hash_table_contains(index, key) ? SEVERAL_IMAGES : item));
}

// An image goes by its path or by its name, each with or without the extension. A whole path comes first.
static GHashTable *index_images(const loading *l) {
    GHashTable *index = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (int item = 0; item < (int)l->images->len; item++) {
        g_autofree char *path = plain_path(image_at(l, item));
        const char *slash = strrchr(path, '/'), *dot = strrchr(path, '.');
        add_name(index, path, dot - path, item);
        if (slash) {
            add_name(index, slash + 1, strlen(slash + 1), item);
            add_name(index, slash + 1, dot - slash - 1, item);
        }
    }
    for (int item = 0; item < (int)l->images->len; item++)
        g_hash_table_insert(index, plain_path(image_at(l, item)), GINT_TO_POINTER(item));
    return index;
}

static int find_image(const loading *l, GHashTable *index, const char *cell) {
    const char *top = l->options->path;
    g_autofree char *path =
        plain_path(g_str_has_prefix(cell, top) && cell[strlen(top)] == '/' ? cell + strlen(top) + 1 : cell);
    void *item;
    return g_hash_table_lookup_extended(index, path, NULL, &item) ? GPOINTER_TO_INT(item) : NO_IMAGE;
}

static const char *cell_at(const sb_sheet *sheet, size_t row, int column) {
    return sheet->cells[row * sheet->columns + column];
}

// The one in which the first rows name the most different images; of equals, the one with the longest names.
static int file_column(const loading *l, GHashTable *index, const sb_sheet *sheet) {
    int best = 0;
    size_t most = 0;
    for (int column = 0; column < sheet->columns; column++) {
        g_autoptr(GHashTable) found = g_hash_table_new(g_str_hash, g_str_equal);
        for (int row = 0; row < SB_MIN(sheet->rows, 100); row++)
            if (find_image(l, index, cell_at(sheet, row, column)) != NO_IMAGE)
                g_hash_table_add(found, (void *)cell_at(sheet, row, column));
        const size_t score = (size_t)g_hash_table_size(found) << 32 | strlen(cell_at(sheet, 0, column));
        if (score > most)
            best = column, most = score;
    }
    if (!(most >> 32))
        sb_mistake("%s:%d: no column names an image, such as %s; correct it, or set `label_by: folders`",
                   sheet->path, sheet->lines[0], image_at(l, 0));
    return best;
}

// Drops the images that have no row, and returns the row of each of the rest.
static const int *match_rows(const loading *l, GHashTable *index, const sb_sheet *sheet, int column) {
    int *rows =
        memset(sb_arena_alloc(l->scratch, l->images->len, sizeof *rows), -1, l->images->len * sizeof *rows);
    for (int row = 0; row < sheet->rows; row++) {
        const char *name = cell_at(sheet, row, column);
        const int item = find_image(l, index, name);
        if (item < 0)
            sb_mistake("%s:%d: %s has %s '%s'", sheet->path, sheet->lines[row], l->options->path,
                       item == NO_IMAGE ? "no image" : "several images named", name);
        if (rows[item] >= 0)
            sb_mistake("%s:%d: '%s' has a row already, on line %d", sheet->path, sheet->lines[row], name,
                       sheet->lines[rows[item]]);
        rows[item] = row;
    }
    int kept = 0;
    for (int item = 0; item < (int)l->images->len; item++) {
        if (rows[item] < 0 && item == kept)
            sb_note("%s has no row for %d of the images, such as %s; they are left out", sheet->path,
                    (int)l->images->len - sheet->rows, image_at(l, item));
        if (rows[item] < 0)
            continue;
        l->images->pdata[kept] = l->images->pdata[item];
        rows[kept++] = rows[item];
    }
    g_ptr_array_set_size(l->images, kept);
    return rows;
}

static bool *ignored_columns(const loading *l, const sb_sheet *sheet) {
    bool *ignored = sb_arena_zeros(l->scratch, sheet->columns, sizeof *ignored);
    for (int i = 0; i < l->options->ignore.count; i++) {
        const char *name = l->options->ignore.items[i];
        int column = 0;
        while (column < sheet->columns &&
               g_ascii_strcasecmp(sb_column_name(l->scratch, sheet, column), name) != 0)
            column++;
        if (column == sheet->columns)
            sb_reject(l->node, "ignore", "%s has no column '%s'", sheet->path, name);
        ignored[column] = true;
    }
    return ignored;
}

static void take_columns(const loading *l, const sb_sheet *sheet, int files, const int *rows,
                         uint8_t *given) {
    const size_t items = l->images->len;
    const bool *ignored = ignored_columns(l, sheet);
    const char **names = sb_arena_alloc(l->scratch, sheet->columns, sizeof *names);
    const char **words = sb_arena_alloc(l->scratch, items * sheet->columns, sizeof *words);
    int count = 0;
    for (int column = 0; column < sheet->columns; column++) {
        const char *name = names[count] = sb_column_name(l->scratch, sheet, column);
        if (column == files || ignored[column] || sb_is_row_index(sheet, column))
            continue;
        const bool is_split = sb_is_split_column(sheet, column);
        for (size_t item = 0; item < items; item++) {
            const char *word = words[count * items + item] = cell_at(sheet, rows[item], column);
            if (!*word)
                sb_mistake("%s:%d: in column '%s', the value is missing; fill it in, or list the column "
                           "under `ignore`",
                           sheet->path, sheet->lines[rows[item]], name);
            if (is_split)
                given[item] = sb_split_in_cell(sheet, rows[item], column);
        }
        count += !is_split;
    }
    set_attributes(l, names, words, count);
}

static const char *sheet_path(const loading *l) {
    const image_options *o = l->options;
    if (*o->labels_path && o->label_by != LABELS_AUTO)
        sb_reject(l->node, "label_by", "with `labels_path`, leave `label_by` at auto");
    if (*o->labels_path || !l->sheets->len)
        return o->labels_path;
    if (l->sheets->len > 1)
        sb_reject(l->node, "path",
                  "%s has both %s and %s; name one in `labels_path`, or set `label_by: folders`", o->path,
                  (const char *)l->sheets->pdata[0], (const char *)l->sheets->pdata[1]);
    return sb_arena_printf(l->scratch, "%s/%s", o->path, (const char *)l->sheets->pdata[0]);
}

static void label_by_sheet(const loading *l, const char *path, uint8_t *given) {
    const image_options *o = l->options;
    g_autoptr(GHashTable) index = index_images(l);
    sb_sheet sheet = sb_read_sheet(l->node, l->scratch, path, o->encoding, o->header);
    const int files = file_column(l, index, &sheet);
    if (o->header == SB_HEADER_AUTO && sheet.headings &&
        find_image(l, index, sheet.headings[files]) != NO_IMAGE)
        sheet = sb_read_sheet(l->node, l->scratch, path, o->encoding, SB_HEADER_NO);
    const int *rows = match_rows(l, index, &sheet, files);
    const bool has_splits = take_folder_splits(l, given);
    take_columns(l, &sheet, files, rows, given);
    if (!l->album->dataset.source.meaning.shape.dim[0]) // the sheet only lists or splits the images
        label_by_folders(l, has_splits);
}

void label_images(const loading *l) {
    uint8_t *given = sb_arena_alloc(l->arena, l->images->len, 1);
    const char *path = sheet_path(l);
    if (*path) {
        label_by_sheet(l, path, given);
    } else {
        const bool has_splits = take_folder_splits(l, given);
        if (l->options->label_by != NO_LABELS)
            label_by_folders(l, has_splits);
    }
    l->album->dataset.given = given;
    l->album->dataset.source.items = (int)l->images->len;
}

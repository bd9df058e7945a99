// Which files of a folder are its images.
#include "album.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

enum { DEEPEST = 16 };

typedef struct {
    const loading *l;
    GPtrArray *others; // what is left out
} walker;

static bool ends_in(const char *name, const char *extension) {
    const char *dot = strrchr(name, '.');
    return dot && !g_ascii_strcasecmp(dot + 1, extension);
}

// Links are followed. A broken one counts as a file, so that an image's is refused when it is read.
static unsigned kind_of(DIR *folder, const struct dirent *entry) {
    struct stat status;
    if (entry->d_type != DT_LNK && entry->d_type != DT_UNKNOWN)
        return entry->d_type;
    return fstatat(dirfd(folder), entry->d_name, &status, 0) ? DT_REG : IFTODT(status.st_mode);
}

static GPtrArray *list_for(const walker *w, const char *name, int depth) {
    if (ends_in(name, "png") || ends_in(name, "jpg") || ends_in(name, "jpeg"))
        return w->l->images;
    const bool wants_sheets = !depth && w->l->options->label_by == LABELS_AUTO;
    return wants_sheets && (ends_in(name, "csv") || ends_in(name, "tsv")) ? w->l->sheets : w->others;
}

static void walk(const walker *w, const char *within, int depth) {
    const char *top = w->l->options->path;
    g_autofree char *path = g_build_filename(top, within, NULL);
    if (depth > DEEPEST)
        sb_mistake("%s passes the limit of %d nested folders; does a link lead back up?", path, DEEPEST);
    DIR *folder = opendir(path);
    if (!folder)
        sb_mistake("cannot read the folder %s: %s", path, strerror(errno));
    int entries = 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        const char *name = entry->d_name;
        if (!strcmp(name, ".") || !strcmp(name, ".."))
            continue;
        entries++;
        g_autofree char *inner = g_build_filename(within, name, NULL);
        const unsigned kind = *name == '.' || !strcmp(name, "__MACOSX") ? DT_UNKNOWN : kind_of(folder, entry);
        if (kind == DT_DIR)
            walk(w, inner, depth + 1);
        else
            g_ptr_array_add(kind == DT_REG ? list_for(w, name, depth) : w->others,
                            g_string_chunk_insert(w->l->names, inner));
        if (w->l->images->len > SB_MAX_ITEMS)
            sb_mistake("%s passes the limit of %d images", top, SB_MAX_ITEMS);
    }
    closedir(folder);
    if (!entries && depth)
        sb_note("%s: left out, as it is empty", path);
}

static int by_name(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void note_others(const char *top, const GPtrArray *others) {
    enum { NAMED = 3 };
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < SB_MIN(others->len, NAMED); i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "", (const char *)others->pdata[i]);
    if (others->len > NAMED)
        g_string_append_printf(names, " and %u more", others->len - NAMED);
    if (others->len)
        sb_note("%s: left out, as hidden or not PNG or JPEG: %s", top, names->str);
}

void list_folder(const loading *l) {
    const char *top = l->options->path;
    if (!g_file_test(top, G_FILE_TEST_IS_DIR))
        sb_reject(l->node, "path", "it needs a folder of images%s%s%s",
                  *top ? ", and " : "; in the shipped recipe, give data=FOLDER", top,
                  *top ? " is not a folder" : "");
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    walk(&(walker){l, others}, "", 0);
    g_ptr_array_sort(l->images, by_name);
    g_ptr_array_sort(l->sheets, by_name);
    g_ptr_array_sort(others, by_name);
    note_others(top, others);
    if (!l->images->len)
        sb_mistake("%s has no .png, .jpg or .jpeg files", top);
}

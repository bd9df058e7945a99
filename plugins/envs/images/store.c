// Decodes every image once, in parallel, into a temporary file that the system caches as memory allows.
#include "album.h"

#include <sabir/heap.h>
#include <sabir/progress.h>
#include <sabir/threads.h>

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

enum { SAMPLED = 16, LARGEST_KEPT_SIDE = 128, SHRUNK_SIDE = 64, BATCH_A_THREAD = 64, COSTLY = 1 << 20 };

typedef struct {
    const loading *l;
    uint64_t *hashes;
    sb_arena *const *arenas; // one a thread
    int first, count;        // the batch
    uint8_t *pixels;         // [count, size]
    picture *decoded;        // [count], without their pixels
    _Atomic int next;
} batch;

static void decode(const loading *l, sb_arena *arena, int item, int least_side, picture *out) {
    sb_arena_reset(arena);
    g_autofree char *path = g_build_filename(l->options->path, l->images->pdata[item], NULL);
    decode_picture(arena, path, least_side, l->options->background, out);
}

static void check_decoded(const loading *l, int item, const picture *p) {
    if (*p->fault)
        sb_mistake("%s/%s: %s", l->options->path, (const char *)l->images->pdata[item], p->fault);
}

typedef struct {
    const loading *l;
    sb_arena *const *arenas;
    int count;
    picture decoded[SAMPLED]; // without their pixels
} sample;

static int sampled_item(const sample *s, int i) {
    return (int)((int64_t)i * s->l->images->len / s->count);
}

static void decode_sample(void *context, int begin, int end, int part) {
    sample *s = context;
    for (int i = begin; i < end; i++)
        decode(s->l, s->arenas[part], sampled_item(s, i), LARGEST_KEPT_SIDE + 1, &s->decoded[i]);
}

// Small images of one size keep it. Others become squares, no larger than the largest of them.
static extent choose_size(const loading *l, sb_arena *const *arenas) {
    sample s = {.l = l, .arenas = arenas, .count = (int)SB_MIN(l->images->len, SAMPLED)};
    sb_parallel(s.count, COSTLY, decode_sample, &s);
    extent size = {0, 0, 1};
    bool is_uniform = true;
    for (int i = 0; i < s.count; i++) {
        const picture p = s.decoded[i];
        check_decoded(l, sampled_item(&s, i), &p);
        const int width = is_sideways(&p) ? p.size.height : p.size.width,
                  height = is_sideways(&p) ? p.size.width : p.size.height;
        is_uniform &= !i || (width == size.width && height == size.height);
        size = (extent){SB_MAX(size.width, width), SB_MAX(size.height, height),
                        SB_MAX(size.channels, p.size.channels)};
    }
    const int longest = SB_MAX(size.width, size.height);
    if (l->options->side || !is_uniform || longest > LARGEST_KEPT_SIDE)
        size.width = size.height = l->options->side ?: SB_MIN(longest, SHRUNK_SIDE);
    size.channels = l->options->channels ?: size.channels;
    return size;
}

// Images differ in cost, so each thread takes the next as it comes free.
static void decode_batch(void *context, int begin, int end, int part) {
    (void)begin, (void)end;
    batch *b = context;
    const extent size = b->l->album->size;
    for (int i; (i = b->next++) < b->count;) {
        picture *p = &b->decoded[i];
        uint8_t *out = b->pixels + i * bytes_of(size);
        decode(b->l, b->arenas[part], b->first + i, 2 * SB_MAX(size.width, size.height), p);
        if (!*p->fault) {
            fit_picture(p, size, b->l->options->fit, out);
            b->hashes[b->first + i] = sb_hash(out, bytes_of(size), 0);
        }
    }
}

static void check_room(const loading *l, int error) {
    if (error)
        sb_mistake(
            "%s: cannot keep %.0f MB of decoded images in %s (%s); lower `side`, or point TMPDIR at a folder "
            "with room",
            l->options->path, (double)bytes_of(l->album->size) * l->images->len / 1e6, g_get_tmp_dir(),
            strerror(error));
}

// False if it met colour after the sample had shown none.
static bool fill_store(const loading *l, sb_arena *const *arenas, uint64_t *hashes) {
    const size_t bytes = bytes_of(l->album->size);
    const int items = (int)l->images->len;
    const int most = sb_threads() * (int)CLAMP((1 << 22) / (bytes + 1), 1, BATCH_A_THREAD);
    check_room(l, posix_fallocate(l->album->store, 0, (off_t)(items * bytes)));
    SB_LOCAL uint8_t *pixels = sb_allocate(most, bytes);
    SB_LOCAL picture *decoded = sb_allocate(most, sizeof(picture));
    sb_progress progress = sb_progress_start("reading", "images", 0, items);
    for (int first = 0; first < items; first += most) {
        batch b = {l, hashes, arenas, first, SB_MIN(most, items - first), pixels, decoded, 0};
        sb_parallel(b.count, COSTLY, decode_batch, &b);
        for (int i = 0; i < b.count; i++) {
            const bool loses_colour =
                !l->options->channels && decoded[i].size.channels > l->album->size.channels;
            if (*decoded[i].fault || loses_colour)
                sb_progress_end(&progress);
            check_decoded(l, first + i, &decoded[i]);
            if (loses_colour)
                return false;
        }
        errno = ENOSPC;
        if (pwrite(l->album->store, pixels, b.count * bytes, (off_t)(first * bytes)) !=
            (ssize_t)(b.count * bytes))
            check_room(l, errno);
        sb_progress_update(&progress, first + b.count);
    }
    sb_progress_end(&progress);
    return true;
}

const uint64_t *store_images(const loading *l) {
    album *a = l->album;
    sb_arena *arenas[SB_MAX_THREADS] = {0};
    for (int i = 0; i < sb_threads(); i++)
        arenas[i] = sb_arena_new();
    a->size = choose_size(l, arenas);
    g_autofree char *name = g_build_filename(g_get_tmp_dir(), "sabir-XXXXXX", NULL);
    if ((a->store = mkostemp(name, O_CLOEXEC)) < 0 || unlink(name) != 0)
        check_room(l, errno);
    uint64_t *hashes = sb_arena_alloc(l->scratch, l->images->len, sizeof *hashes);
    while (!fill_store(l, arenas, hashes))
        a->size.channels = 3;
    for (int i = 0; i < sb_threads(); i++)
        sb_arena_free(arenas[i]);
    return hashes;
}

void fetch_image(const album *a, int item, uint8_t *out) {
    const size_t bytes = bytes_of(a->size);
    SB_REQUIRE(pread(a->store, out, bytes, (off_t)(item * bytes)) == (ssize_t)bytes,
               "cannot read a decoded image back: %s", strerror(errno));
}

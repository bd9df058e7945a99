#include "picture.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <libexif/exif-data.h>
#include <png.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <jpeglib.h> // after stdio.h

#include <jerror.h> // after jpeglib.h

enum { MOST_PIXELS = 1 << 26, MOST_JPEG_SCANS = 500, LARGEST_FILE = 1 << 30 };

typedef struct {
    uint8_t *bytes;
    size_t size;
} contents;

static bool is_within_limit(picture *p, size_t width, size_t height) {
    if (width * height > MOST_PIXELS)
        g_snprintf(p->fault, sizeof p->fault, "%zu x %zu pixels pass the limit of %d; shrink the image",
                   width, height, MOST_PIXELS);
    return !*p->fault;
}

static uint8_t scale_byte(int value, int share) {
    return (uint8_t)((value * share + 127) / 255);
}

// ---- PNG

static void fail_png(png_structp png, png_const_charp cause) {
    picture *p = png_get_error_ptr(png);
    g_snprintf(p->fault, sizeof p->fault, "this PNG is cut short or damaged (%s)", cause);
    png_longjmp(png, 1);
}

// libpng warns only of chunks that do not affect the pixels.
static void pass_warning(png_structp png, png_const_charp text) {
    (void)png, (void)text;
}

static void feed_png(png_structp png, png_bytep out, size_t size) {
    contents *rest = png_get_io_ptr(png);
    if (size > rest->size)
        png_error(png, "Read Error");
    memcpy(out, rest->bytes, size);
    *rest = (contents){rest->bytes + size, rest->size - size};
}

static void lay_over(picture *p, int background) {
    const int colours = --p->size.channels;
    uint8_t *out = p->pixels;
    const uint8_t *in = p->pixels;
    for (size_t left = (size_t)p->size.width * p->size.height; left--; in += colours + 1)
        for (int i = 0, alpha = in[colours]; i < colours; i++)
            *out++ = (uint8_t)((in[i] * alpha + background * (255 - alpha) + 127) / 255);
}

static void read_png(png_structp png, png_infop info, picture *p) {
    png_read_info(png, info);
    if (!is_within_limit(p, png_get_image_width(png, info), png_get_image_height(png, info)))
        return;
    png_set_expand(png);
    png_set_scale_16(png);
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    p->size = (extent){(int)png_get_image_width(png, info), (int)png_get_image_height(png, info),
                       png_get_channels(png, info)};
    p->pixels = sb_arena_alloc(p->arena, bytes_of(p->size), 1);
    for (int pass = 0; pass < passes; pass++)
        for (int y = 0; y < p->size.height; y++)
            png_read_row(png, p->pixels + y * png_get_rowbytes(png, info), NULL);
    png_read_end(png, NULL);
}

static void decode_png(contents file, int background, picture *p) {
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, p, fail_png, pass_warning);
    png_infop info = png_create_info_struct(png);
    SB_REQUIRE(info, "out of memory");
    png_set_read_fn(png, &file, feed_png);
    if (!setjmp(png_jmpbuf(png)))
        read_png(png, info, p);
    png_destroy_read_struct(&png, &info, NULL);
    if (!*p->fault && p->size.channels % 2 == 0)
        lay_over(p, background);
}

// ---- JPEG

typedef struct {
    struct jpeg_error_mgr manager;
    jmp_buf escape;
    picture *picture;
} jpeg_faults;

static void fail_jpeg(j_common_ptr jpeg) {
    jpeg_faults *faults = (jpeg_faults *)jpeg->err;
    char cause[JMSG_LENGTH_MAX];
    faults->manager.format_message(jpeg, cause);
    g_snprintf(faults->picture->fault, sizeof faults->picture->fault,
               "this JPEG is cut short or damaged (%s)", cause);
    longjmp(faults->escape, 1);
}

// libjpeg only warns of lost data, and paints it grey. A few bytes of padding, as cameras leave, lose
// nothing.
static void judge_warning(j_common_ptr jpeg, int level) {
    const int code = jpeg->err->msg_code;
    if (level < 0 && code != JWRN_JFIF_MAJOR &&
        !(code == JWRN_EXTRANEOUS_DATA && jpeg->err->msg_parm.i[0] <= 8))
        fail_jpeg(jpeg);
}

static void limit_scans(j_common_ptr jpeg) {
    if (((j_decompress_ptr)jpeg)->input_scan_number > MOST_JPEG_SCANS)
        ERREXIT(jpeg, JERR_BAD_PROG_SCRIPT);
}

static int orientation_of(jpeg_saved_marker_ptr marker) {
    int orientation = 1;
    for (; marker; marker = marker->next) {
        ExifData *exif = exif_data_new_from_data(marker->data, marker->data_length);
        const ExifEntry *entry =
            exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : NULL;
        if (entry && entry->format == EXIF_FORMAT_SHORT && entry->size >= 2)
            orientation = exif_get_short(entry->data, exif_data_get_byte_order(exif));
        exif_data_unref(exif);
    }
    return orientation >= 1 && orientation <= 8 ? orientation : 1;
}

// CMYK files hold their inks inverted.
static void mix_inks(picture *p) {
    p->size.channels = 3;
    for (size_t pixel = 0; pixel < (size_t)p->size.width * p->size.height; pixel++)
        for (int i = 0, black = p->pixels[4 * pixel + 3]; i < 3; i++)
            p->pixels[3 * pixel + i] = scale_byte(p->pixels[4 * pixel + i], black);
}

static void read_jpeg(j_decompress_ptr jpeg, int least_side, picture *p) {
    jpeg_save_markers(jpeg, JPEG_APP0 + 1, UINT16_MAX);
    jpeg_read_header(jpeg, TRUE);
    if (!is_within_limit(p, jpeg->image_width, jpeg->image_height))
        return;
    p->orientation = orientation_of(jpeg->marker_list);
    while (jpeg->scale_denom < 8 &&
           SB_MIN(jpeg->image_width, jpeg->image_height) / (2 * jpeg->scale_denom) >= (unsigned)least_side)
        jpeg->scale_denom *= 2;
    jpeg_start_decompress(jpeg);
    p->size = (extent){(int)jpeg->output_width, (int)jpeg->output_height, jpeg->output_components};
    p->pixels = sb_arena_alloc(p->arena, bytes_of(p->size), 1);
    while (jpeg->output_scanline < jpeg->output_height) {
        JSAMPROW row = p->pixels + (size_t)jpeg->output_scanline * p->size.width * p->size.channels;
        jpeg_read_scanlines(jpeg, &row, 1);
    }
    jpeg_finish_decompress(jpeg);
    if (p->size.channels == 4)
        mix_inks(p);
    else if (p->size.channels != 1 && p->size.channels != 3)
        ERREXIT(jpeg, JERR_BAD_J_COLORSPACE);
}

static void decode_jpeg(contents file, int least_side, picture *p) {
    jpeg_faults faults = {.picture = p};
    struct jpeg_progress_mgr progress = {.progress_monitor = limit_scans};
    struct jpeg_decompress_struct jpeg = {.err = jpeg_std_error(&faults.manager)};
    faults.manager.error_exit = fail_jpeg;
    faults.manager.emit_message = judge_warning;
    if (!setjmp(faults.escape)) {
        jpeg_create_decompress(&jpeg);
        jpeg.progress = &progress;
        jpeg_mem_src(&jpeg, file.bytes, file.size);
        read_jpeg(&jpeg, least_side, p);
    }
    jpeg_destroy_decompress(&jpeg);
}

// All at once, as libjpeg takes a slower path near the end of its buffer.
static contents read_file(const char *path, picture *p) {
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    contents file = {0};
    ssize_t size = -1;
    if (descriptor >= 0 && !fstat(descriptor, &status)) {
        errno = EFBIG;
        if (status.st_size <= LARGEST_FILE)
            size = read(descriptor, file.bytes = sb_arena_alloc(p->arena, status.st_size, 1), status.st_size);
    }
    if (size <= 0)
        g_strlcpy(p->fault,
                  !size            ? "the file is empty"
                  : errno == EFBIG ? "the file passes the limit of 1 GiB"
                                   : g_strerror(errno),
                  sizeof p->fault);
    if (descriptor >= 0)
        close(descriptor);
    return (contents){file.bytes, SB_MAX(size, 0)};
}

void decode_picture(sb_arena *arena, const char *path, int least_side, int background, picture *out) {
    *out = (picture){.arena = arena, .orientation = 1};
    const contents file = read_file(path, out);
    if (file.size && *file.bytes == 0x89)
        decode_png(file, background, out);
    else if (file.size && *file.bytes == 0xFF)
        decode_jpeg(file, least_side, out);
    else if (file.size)
        g_strlcpy(out->fault, "this is neither a PNG nor a JPEG", sizeof out->fault);
}

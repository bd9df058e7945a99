// The file is a series of TFRecords, each holding an Event in the wire format of Protocol Buffers.
#include "runtime/events.h"

#include <glib.h>
#include <string.h>

_Static_assert(G_BYTE_ORDER == G_LITTLE_ENDIAN, "numbers are written as they lie in memory");

// A field's number times 8, plus its wire type.
enum {
    WALL_TIME = 1 << 3 | 1,
    STEP = 2 << 3,
    FILE_VERSION = 3 << 3 | 2,
    SUMMARY = 5 << 3 | 2
};                                                    // of an Event
enum { VALUE = 1 << 3 | 2 };                          // of a Summary
enum { TAG = 1 << 3 | 2, SIMPLE_VALUE = 2 << 3 | 5 }; // of a Value

enum { FIRST_WALL_TIME = sizeof(uint64_t) + sizeof(uint32_t) + 1 }; // its offset in the file

static void add_varint(GString *out, uint64_t number) {
    for (; number >= 0x80; number >>= 7)
        g_string_append_c(out, (char)(number | 0x80));
    g_string_append_c(out, (char)number);
}

static void add_fixed(GString *out, int field, const void *bytes, size_t size) {
    add_varint(out, field);
    g_string_append_len(out, bytes, (gssize)size);
}

static void add_bytes(GString *out, int field, const char *bytes, size_t size) {
    add_varint(out, field);
    add_varint(out, size);
    g_string_append_len(out, bytes, (gssize)size);
}

// The bytes, and then their CRC-32C, masked as TFRecord asks.
static void write_checked(FILE *file, const void *bytes, size_t size) {
    uint32_t crc = ~0U;
    for (size_t i = 0; i < size; i++) {
        crc ^= ((const uint8_t *)bytes)[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0x82f63b78U : 0);
    }
    const uint32_t masked = (~crc >> 15 | ~crc << 17) + 0xa282ead8U;
    fwrite(bytes, 1, size, file);
    fwrite(&masked, sizeof masked, 1, file);
}

static void write_event(FILE *file, double wall_time, long long step, int field, const char *bytes,
                        size_t size) {
    g_autoptr(GString) event = g_string_new(NULL);
    add_fixed(event, WALL_TIME, &wall_time, sizeof wall_time);
    if (step) {
        add_varint(event, STEP);
        add_varint(event, (uint64_t)step);
    }
    add_bytes(event, field, bytes, size);
    write_checked(file, &(uint64_t){event->len}, sizeof(uint64_t));
    write_checked(file, event->str, event->len);
}

static double origin_of(const char *path) {
    double origin = 0;
    FILE *old = fopen(path, "rbe");
    const bool is_known =
        old && !fseek(old, FIRST_WALL_TIME, SEEK_SET) && fread(&origin, sizeof origin, 1, old);
    if (old)
        fclose(old);
    return is_known && origin > 0 ? origin : (double)g_get_real_time() / G_USEC_PER_SEC;
}

sb_events sb_open_events(const char *path, bool name_stages) {
    static const char version[] = "brain.Event:2";
    sb_events events = {.origin = origin_of(path), .name_stages = name_stages};
    events.file = fopen(path, "wbe");
    SB_REQUIRE(events.file, "cannot write %s: %m", path);
    write_event(events.file, events.origin, 0, FILE_VERSION, version, strlen(version));
    return events;
}

void sb_add_event(const sb_events *events, const char *stage, long long step, double seconds,
                  const char *name, float value) {
    g_autofree char *tag = events->name_stages ? g_strconcat(stage, "/", name, NULL) : g_strdup(name);
    g_autoptr(GString) scalar = g_string_new(NULL), summary = g_string_new(NULL);
    add_bytes(scalar, TAG, tag, strlen(tag));
    add_fixed(scalar, SIMPLE_VALUE, &value, sizeof value);
    add_bytes(summary, VALUE, scalar->str, scalar->len);
    write_event(events->file, events->origin + seconds, step, SUMMARY, summary->str, summary->len);
}

void sb_close_events(const sb_events *events, const char *folder) {
    const bool had_failed = ferror(events->file);
    if (fclose(events->file) || had_failed)
        fprintf(stderr, "warning: %s/" SB_EVENTS " is incomplete; `sabir resume` writes it again\n", folder);
}

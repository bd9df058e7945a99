// The .npy format: https://numpy.org/doc/stable/reference/generated/numpy.lib.format.html
#include "array.h"

#include <glib.h>
#include <math.h>
#include <string.h>

static const char MAGIC[] = "\x93NUMPY";
enum { LONGEST_HEADER = 1 << 16 };

// The header is a Python dictionary. Free the result with g_free.
static char *entry(const char *place, const char *header, const char *key, const char *pattern) {
    g_autofree char *whole = g_strdup_printf("['\"]%s['\"]\\s*:\\s*%s", key, pattern);
    g_autoptr(GRegex) regex = g_regex_new(whole, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex, header, 0, &match))
        sb_mistake("%s: the header is damaged: it has no valid '%s'", place, key);
    return g_match_info_fetch(match, 1);
}

static void read_type(array *a, const char *header) {
    g_autofree char *type = entry(a->place, header, "descr", "['\"]?(\\[|[^'\"]+)");
    if (*type == '[')
        sb_mistake("%s is an array of records; save a plain array, or a CSV file", a->place);
    if (type[1] == 'O')
        sb_mistake("%s holds pickled Python objects; save numbers or strings, as with .astype(str)",
                   a->place);
    if (!g_regex_match_simple("^[<>|=](b1|[iu][1248]|f[248]|[SU][1-9][0-9]{0,4})$", type, G_REGEX_RAW, 0))
        sb_mistake("%s has the dtype '%s'; save integers, floats of up to 64 bits, booleans or strings",
                   a->place, type);
    a->kind = type[1];
    a->size = g_ascii_strtoull(type + 2, NULL, 10) * (a->kind == 'U' ? sizeof(gunichar) : 1);
    a->is_swapped = *type == (G_BYTE_ORDER == G_LITTLE_ENDIAN ? '>' : '<');
}

// Returns how many bytes the elements take.
static double read_shape(array *a, const char *header) {
    g_autofree char *shape = entry(a->place, header, "shape", "\\(([0-9L, ]*)\\)");
    g_autofree char *fortran = entry(a->place, header, "fortran_order", "(True|False)");
    double bytes = (double)a->size;
    for (char *rest = shape; *(rest += strspn(rest, "L, "));) {
        const guint64 length = g_ascii_strtoull(rest, &rest, 10);
        if (a->rank == MOST_AXES || length > INT32_MAX)
            sb_mistake("%s has the shape (%s), past the limit of %d axes of %d", a->place, shape, MOST_AXES,
                       INT32_MAX);
        a->shape[a->rank++] = (int)length;
        bytes *= (double)length;
    }
    size_t stride = a->size;
    for (int i = 0; i < a->rank; i++) {
        const int axis = *fortran == 'T' ? i : a->rank - 1 - i;
        a->strides[axis] = stride;
        stride *= a->shape[axis];
    }
    return bytes;
}

array read_npy(const char *place, const char *bytes, size_t size) {
    const size_t version_at = strlen(MAGIC), length_at = version_at + 2;
    if (size < length_at + 4 || memcmp(bytes, MAGIC, version_at) != 0)
        sb_mistake("%s is not a NumPy array: it does not start as a .npy file does", place);
    const size_t header_at = length_at + (bytes[version_at] == 1 ? 2 : 4);
    size_t length = 0;
    for (size_t i = header_at; i-- > length_at;)
        length = length << 8 | (uint8_t)bytes[i];
    if (length > size - header_at || length > LONGEST_HEADER)
        sb_mistake("%s is cut short or damaged: its header claims %zu of its %zu bytes", place, length, size);
    g_autofree char *header = g_strndup(bytes + header_at, length);
    array a = {.place = place, .bytes = bytes + header_at + length};
    read_type(&a, header);
    const double wanted = read_shape(&a, header), there = (double)(size - header_at - length);
    if (wanted != there)
        sb_mistake("%s %s: its shape needs %.0f bytes of data, and it has %.0f", place,
                   wanted > there ? "is cut short" : "has more than its one array", wanted, there);
    return a;
}

static uint64_t bits_at(const char *bytes, size_t size, bool is_swapped) {
    const bool is_little = (G_BYTE_ORDER == G_LITTLE_ENDIAN) != is_swapped;
    uint64_t bits = 0;
    if (size == sizeof bits && !is_swapped)
        return memcpy(&bits, bytes, sizeof bits), bits;
    for (size_t i = 0; i < size; i++)
        bits = bits << 8 | (uint8_t)bytes[is_little ? size - 1 - i : i];
    return bits;
}

static double from_half(uint64_t bits) {
    const int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
    const double size =
        exponent == 31 ? (fraction ? NAN : INFINITY)
                       : (double)((int64_t)(exponent ? fraction + 1024 : 2 * fraction) << exponent) * 0x1p-25;
    return bits >> 15 ? -size : size;
}

double number_at(const array *a, const char *element) {
    const uint64_t bits = bits_at(element, a->size, a->is_swapped);
    const int unused = (64 - 8 * (int)a->size) & 63;
    if (a->kind != 'f')
        return a->kind == 'i' ? (double)((int64_t)(bits << unused) >> unused) : (double)bits;
    if (a->size == 2)
        return from_half(bits);
    const union {
        uint32_t bits;
        float value;
    } single = {(uint32_t)bits};
    const union {
        uint64_t bits;
        double value;
    } twice = {bits};
    return a->size == 4 ? single.value : twice.value;
}

char *word_at(const array *a, const char *element) {
    if (a->kind == 'S')
        return g_utf8_make_valid(element, (gssize)strnlen(element, a->size));
    if (a->kind != 'U') {
        char text[G_ASCII_DTOSTR_BUF_SIZE];
        const char *format = a->kind != 'f' ? "%.0f" : a->size == 8 ? "%.15g" : "%.8g";
        return g_strdup(g_ascii_formatd(text, sizeof text, format, number_at(a, element)));
    }
    GString *word = g_string_new(NULL);
    for (size_t at = 0; at < a->size; at += sizeof(gunichar)) {
        const gunichar c = (gunichar)bits_at(element + at, sizeof c, a->is_swapped);
        if (!c)
            break;
        g_string_append_unichar(word, g_unichar_validate(c) ? c : 0xFFFD);
    }
    return g_string_free(word, FALSE);
}

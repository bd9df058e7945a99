#include "text.h"

#include <math.h>
#include <string.h>

void sb_markup(GString *out, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);
    // GLib writes a control character as a reference, which XML, and so an SVG file, does not allow.
    const char *rest = text;
    for (const char *control; (control = strstr(rest, "&#x")); rest = strchr(control, ';') + 1)
        g_string_append_printf(out, "%.*s ", (int)(control - rest), rest);
    g_string_append(out, rest);
}

gunichar sb_harmless(const char *at) {
    const gunichar letter = g_utf8_get_char(at);
    return g_unichar_iscntrl(letter) ? ' ' : letter;
}

void sb_print_text(FILE *out, const char *text) {
    for (char bytes[6]; *text; text = g_utf8_next_char(text))
        fwrite(bytes, 1, g_unichar_to_utf8(sb_harmless(text), bytes), out);
}

const char *sb_text_of(const json_t *value) {
    return json_is_string(value) ? json_string_value(value) : "";
}

const char *sb_text_at(const json_t *object, const char *key) {
    return sb_text_of(json_object_get(object, key));
}

sb_numeral sb_format_number(double value) {
    sb_numeral out;
    double size = fabs(value);
    if (size >= 1e9 || (size < 0.1 && size > 0))
        snprintf(out.text, sizeof out.text, "%.3g", value);
    else
        snprintf(out.text, sizeof out.text, "%.*f", size >= 1000 || (size > 1 && size == floor(size)) ? 0 : 3,
                 value);
    return out;
}

sb_numeral sb_format_metric(const json_t *value) {
    return json_is_number(value) ? sb_format_number(json_number_value(value)) : (sb_numeral){"undefined"};
}

sb_numeral sb_format_duration(double seconds) {
    sb_numeral out;
    if (seconds < 120)
        snprintf(out.text, sizeof out.text, "%.1f s", seconds);
    else if (seconds < 7200)
        snprintf(out.text, sizeof out.text, "%.1f min", seconds / 60);
    else
        snprintf(out.text, sizeof out.text, "%.1f h", seconds / 3600);
    return out;
}

const char *sb_measure_of(const char *name) {
    const char *slash = strchr(name, '/');
    return slash ? slash + 1 : name;
}

bool sb_is_detail(const char *name) {
    return strchr(sb_measure_of(name), '/') != NULL;
}

// Text for people. Everything that comes from a run folder reaches HTML and SVG through sb_markup.
#pragma once

#include <sabir/base.h>

#include <glib.h>
#include <jansson.h>

// Appends the format as it is, and its arguments, which are UTF-8, escaped. GLib misreads a precision of *.
void sb_markup(GString *out, const char *format, ...) SB_PRINTF(2);

// The letter at `at`, or a space for one that would move the cursor or recolour a terminal.
gunichar sb_harmless(const char *at);
void sb_print_text(FILE *out, const char *text);

// A JSON string's text, or "" for anything else.
const char *sb_text_of(const json_t *value);
const char *sb_text_at(const json_t *object, const char *key);

typedef struct {
    char text[32];
} sb_numeral;

// Whole numbers in full, and others to at least three significant digits.
sb_numeral sb_format_number(double value);
// A JSON number, or "undefined".
sb_numeral sb_format_metric(const json_t *value);
sb_numeral sb_format_duration(double seconds);

// A metric's name is EVALUATION/MEASURE. It is a detail if the measure has a slash of its own.
const char *sb_measure_of(const char *name);
bool sb_is_detail(const char *name);

// A plugin's option table. The core parses, checks and documents options from it, and writes each value
// into the field of the plugin's state that has the option's name.
#pragma once

#include <sabir/base.h>

typedef struct {
    const int *items;
    int count;
} sb_ints;

typedef struct {
    const char *const *items;
    int count;
} sb_texts;

typedef enum {
    SB_OPTION_INT,       // int
    SB_OPTION_REAL,      // float
    SB_OPTION_SCHEDULED, // float, which a recipe may make follow a schedule: read it afresh on every call
    SB_OPTION_BOOL,      // bool
    SB_OPTION_ENUM,      // an enum: the value's place in `choices`
    SB_OPTION_TEXT,      // const char *
    SB_OPTION_PATH,      // const char *: absolute, or "" for none
    SB_OPTION_INTS,      // sb_ints
    SB_OPTION_TEXTS,     // sb_texts
    SB_OPTION_ENUMS,     // sb_ints: places in `choices`, none twice
} sb_option_type;

typedef struct {
    const char *name; // NULL ends a table
    sb_option_type type;
    size_t offset;
    const char *preset;  // the default, as a recipe would spell it; NULL if the option is required
    double low, high;    // of numbers; both included
    const char *choices; // "a|b|c"
    const char *help;
} sb_option;

#define SB_OPTION_(state, field, type, c_type, preset, low, high, choices, help) \
    {                                                                            \
#field, type,                                                            \
            _Generic(((state *)0)->field, c_type                                 \
                     : offsetof(state, field)),                                  \
            preset, low, high, choices, help                                     \
    }

// Rows of a table. A field of the wrong C type does not compile.
#define SB_INT(state, field, preset, low, high, help) \
    SB_OPTION_(state, field, SB_OPTION_INT, int, #preset, low, high, NULL, help)
#define SB_FLOAT(state, field, preset, low, high, help) \
    SB_OPTION_(state, field, SB_OPTION_REAL, float, #preset, low, high, NULL, help)
#define SB_SCHEDULED(state, field, preset, low, high, help) \
    SB_OPTION_(state, field, SB_OPTION_SCHEDULED, float, #preset, low, high, NULL, help)
#define SB_BOOL(state, field, preset, help) \
    SB_OPTION_(state, field, SB_OPTION_BOOL, bool, #preset, 0, 0, NULL, help)
#define SB_ENUM(state, field, preset, choices, help) \
    SB_OPTION_(state, field, SB_OPTION_ENUM, unsigned, preset, 0, 0, choices, help)
#define SB_TEXT(state, field, preset, help) \
    SB_OPTION_(state, field, SB_OPTION_TEXT, const char *, preset, 0, 0, NULL, help)
#define SB_PATH(state, field, preset, help) \
    SB_OPTION_(state, field, SB_OPTION_PATH, const char *, preset, 0, 0, NULL, help)
#define SB_INTS(state, field, preset, low, high, help) \
    SB_OPTION_(state, field, SB_OPTION_INTS, sb_ints, preset, low, high, NULL, help)
#define SB_TEXTS(state, field, preset, help) \
    SB_OPTION_(state, field, SB_OPTION_TEXTS, sb_texts, preset, 0, 0, NULL, help)
#define SB_ENUMS(state, field, preset, choices, help) \
    SB_OPTION_(state, field, SB_OPTION_ENUMS, sb_ints, preset, 0, 0, choices, help)

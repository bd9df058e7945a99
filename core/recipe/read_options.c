#include "recipe/read_options.h"
#include "recipe/load.h"
#include "recipe/vars.h"
#include "recipe/yaml_text.h"

#include <glib.h>
#include <math.h>
#include <string.h>

const sb_option *sb_find_option(const sb_option *table, const char *name) {
    for (; table && table->name; table++)
        if (!strcmp(table->name, name))
            return table;
    return NULL;
}

void sb_add_option_names(sb_names *names, const sb_option *table) {
    for (; table && table->name; table++)
        sb_add_name(names, table->name);
}

// Digits may be grouped, as in 10_000. NAN if the text is not a finite number followed by `suffix`.
static double parse_number(const char *text, const char *suffix) {
    g_autoptr(GString) digits = g_string_new(text);
    g_string_replace(digits, "_", "", 0);
    char *end;
    const double number = g_ascii_strtod(digits->str, &end);
    return end != digits->str && !strcmp(end, suffix) && isfinite(number) ? number : NAN;
}

static double read_number(const sb_option *option, const sb_value *value, bool whole) {
    const char *text = sb_as_text(value);
    const double number = parse_number(text, "");
    if (isnan(number) || (whole && number != floor(number)) || number < option->low || number > option->high)
        sb_refuse(value->place, "'%s' must be a %snumber from %.10g to %.10g, not '%s'", option->name,
                  whole ? "whole " : "", option->low, option->high, text);
    return number;
}

static bool read_bool(const sb_option *option, const sb_value *value) {
    static const char *const spellings[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    for (int i = 0; i < SB_COUNT(spellings); i++)
        if (!g_ascii_strcasecmp(sb_as_text(value), spellings[i]))
            return i % 2;
    sb_refuse(value->place, "'%s' must be true or false, not '%s'", option->name, value->text);
}

static int read_enum(sb_arena *arena, const sb_option *option, const sb_value *value) {
    sb_names names = {0};
    char *rest = sb_arena_printf(arena, "%s", option->choices);
    for (const char *choice; (choice = strsep(&rest, "|"));) {
        if (!strcmp(choice, sb_as_text(value)))
            return names.count;
        sb_add_name(&names, choice);
    }
    sb_refuse_name(value->place, sb_arena_printf(arena, "'%s' cannot be", option->name), value->text, &names);
}

static const char *read_path(sb_arena *arena, sb_value *value) {
    if (!*sb_as_text(value))
        return "";
    const char *path = sb_absolute_path(arena, value);
    if (value->original)
        value->original->text = sb_literal(arena, path);
    return path;
}

static sb_ints read_ints(sb_arena *arena, const sb_option *option, sb_value *value) {
    const sb_value *list = sb_as_list(arena, value);
    int *items = sb_arena_alloc(arena, list->count, sizeof *items);
    for (int i = 0; i < list->count; i++) {
        const bool named = option->type == SB_OPTION_ENUMS;
        items[i] =
            named ? read_enum(arena, option, list->items[i]) : (int)read_number(option, list->items[i], true);
        for (int j = 0; named && j < i; j++)
            if (items[j] == items[i])
                sb_refuse(list->items[i]->place, "'%s' lists '%s' twice", option->name, list->items[i]->text);
    }
    return (sb_ints){items, list->count};
}

static sb_texts read_texts(sb_arena *arena, sb_value *value) {
    const sb_value *list = sb_as_list(arena, value);
    const char **items = sb_arena_alloc(arena, list->count, sizeof *items);
    for (int i = 0; i < list->count; i++)
        items[i] = sb_as_text(list->items[i]);
    return (sb_texts){items, list->count};
}

static _Noreturn void refuse_schedule(const sb_option *option, const sb_value *value) {
    sb_refuse(value->place,
              "'%s' must be a number, or a schedule of STEP: VALUE points in rising order, such as "
              "[0: 1e-3, 50%%: 1e-3, 100%%: 0]",
              option->name);
}

static void read_schedule(sb_option_reader *reader, const sb_option *option, const sb_value *list,
                          float *target) {
    if (list->kind != SB_LIST || !list->count)
        refuse_schedule(option, list);
    sb_point *points = sb_arena_alloc(reader->arena, list->count, sizeof *points);
    double latest[2] = {0, 0}; // in steps and in percent, which only the stage's length can put in order
    for (int i = 0; i < list->count; i++) {
        if (list->items[i]->kind != SB_MAP || list->items[i]->count != 1)
            refuse_schedule(option, list->items[i]);
        const sb_value *point = list->items[i]->items[0];
        const bool percent = g_str_has_suffix(point->key, "%");
        const double when = parse_number(point->key, percent ? "%" : "");
        if (!(when >= latest[percent]))
            refuse_schedule(option, point);
        latest[percent] = when;
        const double step = percent ? when / 100 * reader->steps : when;
        points[i] = (sb_point){i ? fmax(step, points[i - 1].step) : step, read_number(option, point, false)};
    }
    sb_schedule *schedule = sb_arena_alloc(reader->arena, 1, sizeof *schedule);
    *schedule = (sb_schedule){target, points, list->count, reader->schedules};
    reader->schedules = schedule;
    *target = (float)points[0].value;
}

void sb_follow_schedules(const sb_schedule *schedule, int step) {
    for (; schedule; schedule = schedule->next) {
        const sb_point *from = schedule->points, *last = from + schedule->count - 1;
        while (from < last && from[1].step <= step)
            from++;
        const sb_point *to = from < last && from->step <= step ? from + 1 : from;
        const double share = to == from ? 0 : (step - from->step) / (to->step - from->step);
        *schedule->target = (float)(from->value + share * (to->value - from->value));
    }
}

void sb_read_option(sb_option_reader *reader, const sb_option *option, sb_value *value, void *state) {
    void *field = (char *)state + option->offset;
    switch (option->type) {
    case SB_OPTION_INT:
        *(int *)field = (int)read_number(option, value, true);
        break;
    case SB_OPTION_SCHEDULED:
    case SB_OPTION_REAL:
        if (option->type == SB_OPTION_SCHEDULED && value->kind != SB_STRING)
            read_schedule(reader, option, value, field);
        else
            *(float *)field = (float)read_number(option, value, false);
        break;
    case SB_OPTION_BOOL:
        *(bool *)field = read_bool(option, value);
        break;
    case SB_OPTION_ENUM:
        *(int *)field = read_enum(reader->arena, option, value);
        break;
    case SB_OPTION_TEXT:
        *(const char **)field = sb_as_text(value);
        break;
    case SB_OPTION_PATH:
        *(const char **)field = read_path(reader->arena, value);
        break;
    case SB_OPTION_INTS:
    case SB_OPTION_ENUMS:
        *(sb_ints *)field = read_ints(reader->arena, option, value);
        break;
    case SB_OPTION_TEXTS:
        *(sb_texts *)field = read_texts(reader->arena, value);
        break;
    }
}

// Defaults belong to a plugin, so they are not saved under a `use` that a var may change.
static bool may_save_defaults(const sb_value *map) {
    const sb_value *use = sb_get(map, "use"), *saved = sb_get(map->original, "use");
    return map->original && map->original->kind == SB_MAP &&
           (!use || (saved && saved->kind == SB_STRING && !strcmp(use->text, saved->text)));
}

static sb_value *default_of(sb_arena *arena, const sb_option *option, sb_value *map) {
    const char *preset = option->preset;
    if (!preset)
        sb_refuse(map->place, "'%s' needs '%s': %s", map->key, option->name, option->help);
    const sb_place place = {sb_arena_printf(arena, "the default of %s", option->name), 0};
    sb_value *value = *preset == '[' ? sb_parse_yaml(arena, preset, strlen(preset), place)
                                     : sb_text_new(arena, preset, place);
    if (may_save_defaults(map) && !sb_get(map->original, option->name))
        sb_put(arena, map->original, option->name, value);
    return sb_value_copy(arena, value);
}

void sb_read_options(sb_option_reader *reader, const sb_option *table, sb_value *map, void *state) {
    for (; table && table->name; table++) {
        sb_value *value = sb_get(map, table->name);
        sb_read_option(reader, table, value ? value : default_of(reader->arena, table, map), state);
    }
}

void sb_read_lasting_options(sb_option_reader *reader, const sb_option *table, sb_value *map, void *state) {
    sb_value *defaults = sb_submap(reader->arena, map, "defaults", map->place);
    sb_names names = {0};
    sb_add_option_names(&names, table);
    sb_check_keys(defaults, "`defaults` has no key", &names);
    defaults->original =
        may_save_defaults(map) ? sb_submap(reader->arena, map->original, "defaults", map->place) : NULL;
    for (; table->name; table++) {
        sb_value *value = sb_get(map, table->name) ?: sb_get(defaults, table->name);
        sb_read_option(reader, table, value ?: default_of(reader->arena, table, defaults), state);
    }
}

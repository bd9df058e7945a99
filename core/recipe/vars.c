#include "recipe/vars.h"
#include "recipe/complain.h"
#include "recipe/yaml_text.h"

#include <glib.h>
#include <string.h>

enum { LONGEST_TEXT = 8192 };

typedef struct {
    sb_arena *arena;
    const sb_value *recipe;
    int values;
} expansion;

typedef struct {
    const char *name;
    int length;
    const char *end; // what follows the reference
} reference;

// `dollar` points at a dollar sign. The name is empty for $$ and for a stray one.
static reference read_reference(const char *dollar) {
    if (dollar[1] == '$')
        return (reference){dollar, 0, dollar + 2};
    const bool braced = dollar[1] == '{';
    const char *name = dollar + 1 + braced;
    const int length = (int)strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_");
    if (!length || (braced && name[length] != '}'))
        return (reference){dollar, 0, dollar + 1};
    return (reference){name, length, name + length + braced};
}

static sb_value *expand(expansion *e, sb_value *value, int depth);

static sb_value *look_up(expansion *e, reference found, sb_place place, int depth) {
    const char *name = sb_arena_printf(e->arena, "%.*s", found.length, found.name);
    sb_value *vars = sb_get(e->recipe, "vars");
    sb_value *var = strcmp(name, "seed") != 0 ? sb_get(vars, name) : sb_get(e->recipe, "seed");
    if (!var) {
        sb_names names = {0};
        sb_add_name(&names, "seed");
        sb_add_keys(&names, vars);
        sb_refuse_name(place, "'$' starts a var ('$$' is a dollar sign), but `vars` has no", name, &names);
    }
    if (depth > 2 * SB_MOST_DEPTH)
        sb_refuse(place, "the var '%s' is defined in terms of itself; give it a value", name);
    return expand(e, var, depth + 1);
}

static const char *expand_text(expansion *e, const sb_value *value, int depth) {
    char done[LONGEST_TEXT];
    size_t length = 0;
    for (const char *rest = value->text; *rest;) {
        const char *piece = rest;
        size_t size = strcspn(rest, "$");
        rest += size;
        if (!size) {
            const reference found = read_reference(rest);
            piece = found.length ? sb_as_text(look_up(e, found, value->place, depth)) : "$";
            size = strlen(piece);
            rest = found.end;
        }
        if (length + size >= sizeof done)
            sb_refuse(value->place, "with its vars filled in, this value passes the limit of %d bytes",
                      LONGEST_TEXT);
        memcpy(done + length, piece, size);
        length += size;
    }
    return sb_arena_printf(e->arena, "%.*s", (int)length, done);
}

static sb_value *expand(expansion *e, sb_value *value, int depth) {
    e->values += 1 + sb_text_weight(value->text) + sb_text_weight(value->key);
    if (e->values > SB_MOST_VALUES)
        sb_refuse(value->place, "with its vars filled in, the recipe passes the limit of %d values",
                  SB_MOST_VALUES);
    if (value->kind == SB_STRING && value->text[0] == '$') {
        const reference found = read_reference(value->text);
        if (found.length && !*found.end) {
            sb_value *var = look_up(e, found, value->place, depth);
            var->key = value->key;
            return var;
        }
    }
    sb_value *copy = sb_value_new(e->arena, (int)value->kind, value->place);
    copy->key = value->key;
    copy->is_inherited = value->is_inherited;
    copy->original = value->original ? value->original : value;
    if (value->kind == SB_STRING)
        copy->text = strchr(value->text, '$') ? expand_text(e, value, depth) : value->text;
    SB_EACH (item, value)
        sb_append(e->arena, copy, expand(e, item, depth + 1));
    return copy;
}

sb_value *sb_expand(sb_arena *arena, const sb_value *recipe, sb_value *value) {
    return value ? expand(&(expansion){arena, recipe, 0}, value, 0) : NULL;
}

bool sb_mentions(const sb_value *value, const char *name) {
    for (const char *rest = value->kind == SB_STRING ? value->text : ""; (rest = strchr(rest, '$'));) {
        const reference found = read_reference(rest);
        if (found.length == (int)strlen(name) && !strncmp(found.name, name, found.length))
            return true;
        rest = found.end;
    }
    SB_EACH (item, value)
        if (sb_mentions(item, name))
            return true;
    return false;
}

const char *sb_literal(sb_arena *arena, const char *text) {
    g_autoptr(GString) escaped = g_string_new(text);
    g_string_replace(escaped, "$", "$$", 0);
    return sb_arena_printf(arena, "%s", escaped->str);
}

#include "recipe/complain.h"
#include "recipe/yaml_text.h"

#include <errno.h>
#include <glib.h>
#include <string.h>
#include <yaml.h>

// libyaml's events are gathered first and its memory freed, so that a refusal leaks nothing.
typedef struct event {
    yaml_event_type_t type;
    const char *text, *anchor;
    bool plain;
    sb_place place;
    struct event *next;
} event;

typedef struct {
    sb_arena *arena;
    const event *next;
    sb_value *anchors;
    int values;
} reader;

static sb_place place_of(sb_place start, yaml_mark_t mark) {
    return (sb_place){start.file, start.line ? start.line + (int)mark.line : 0};
}

static const char *keep(sb_arena *arena, const yaml_char_t *text) {
    return text ? sb_arena_printf(arena, "%s", (const char *)text) : NULL;
}

static event *keep_event(sb_arena *arena, const yaml_event_t *from, sb_place start) {
    event *e = sb_arena_alloc(arena, 1, sizeof *e);
    *e = (event){.type = from->type, .place = place_of(start, from->start_mark)};
    if (from->type == YAML_SCALAR_EVENT) {
        e->text = keep(arena, from->data.scalar.value);
        e->anchor = keep(arena, from->data.scalar.anchor);
        e->plain = from->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    } else if (from->type == YAML_ALIAS_EVENT) {
        e->text = keep(arena, from->data.alias.anchor);
    } else if (from->type == YAML_SEQUENCE_START_EVENT) {
        e->anchor = keep(arena, from->data.sequence_start.anchor);
    } else if (from->type == YAML_MAPPING_START_EVENT) {
        e->anchor = keep(arena, from->data.mapping_start.anchor);
    }
    return e;
}

// What an editor or a paste has most likely left near the fault, which libyaml's message would not name.
static const char *likely_cause(const char *text, size_t size, size_t line) {
    g_autofree char *whole = g_strndup(text, size);
    g_auto(GStrv) lines = g_strsplit(whole, "\n", 0);
    for (size_t at = line ? line - 1 : 0; at <= line && at < g_strv_length(lines); at++) {
        if (lines[at][strspn(lines[at], " ")] == '\t')
            return "indent with spaces, not tabs";
        if (strstr(lines[at], "\u00A0"))
            return "replace the no-break space here or just above with a plain one";
        if (g_str_has_prefix(lines[at], "```"))
            return "remove the ``` lines";
    }
    return "check the indentation, brackets and quotes";
}

static _Noreturn void refuse_syntax(yaml_parser_t *parser, const char *text, size_t size, sb_place start) {
    const yaml_parser_t failed = *parser; // its messages are string literals
    yaml_parser_delete(parser);
    SB_REQUIRE(failed.problem, "out of memory");
    if (failed.error == YAML_READER_ERROR) {
        yaml_mark_t mark = {0};
        for (size_t i = 0; i < failed.problem_offset; i++)
            mark.line += text[i] == '\n';
        sb_refuse(place_of(start, mark), "this is not UTF-8 text (%s); save it as UTF-8", failed.problem);
    }
    const sb_place place = place_of(start, failed.problem_mark);
    const char *fix = likely_cause(text, size, failed.problem_mark.line);
    if (failed.context && failed.context_mark.line != failed.problem_mark.line)
        sb_refuse(place, "this is not valid YAML (%s, %s from line %d); %s", failed.problem, failed.context,
                  place_of(start, failed.context_mark).line, fix);
    sb_refuse(place, "this is not valid YAML (%s); %s", failed.problem, fix);
}

static const event *gather_events(sb_arena *arena, const char *text, size_t size, sb_place start) {
    yaml_parser_t parser;
    SB_REQUIRE(yaml_parser_initialize(&parser), "out of memory");
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, size);
    event head = {0}, *last = &head;
    for (int depth = 0; last->type != YAML_STREAM_END_EVENT;) {
        yaml_event_t raw;
        if (!yaml_parser_parse(&parser, &raw))
            refuse_syntax(&parser, text, size, start);
        last = last->next = keep_event(arena, &raw, start);
        yaml_event_delete(&raw);
        depth += last->type == YAML_SEQUENCE_START_EVENT || last->type == YAML_MAPPING_START_EVENT;
        depth -= last->type == YAML_SEQUENCE_END_EVENT || last->type == YAML_MAPPING_END_EVENT;
        if (depth > SB_MOST_DEPTH) {
            yaml_parser_delete(&parser);
            sb_refuse(last->place, "values are nested past the limit of %d levels", SB_MOST_DEPTH);
        }
    }
    yaml_parser_delete(&parser);
    return head.next;
}

static const event *take(reader *r) {
    const event *e = r->next;
    SB_REQUIRE(e, "libyaml's events end too soon");
    r->next = e->next;
    return e;
}

static sb_value *counted(reader *r, int kind, sb_place place) {
    if (++r->values > SB_MOST_VALUES)
        sb_refuse(place, "with its aliases expanded, the file passes the limit of %d values", SB_MOST_VALUES);
    return sb_value_new(r->arena, kind, place);
}

// Unlike sb_value_copy, this makes a value in its own right.
static sb_value *repeat_value(reader *r, const sb_value *value, sb_place alias, int depth) {
    if (depth > SB_MOST_DEPTH)
        sb_refuse(alias, "this alias nests values past the limit of %d levels", SB_MOST_DEPTH);
    r->values += sb_text_weight(value->text) + sb_text_weight(value->key);
    sb_value *again = counted(r, (int)value->kind, alias);
    again->text = value->text;
    SB_EACH (item, value) {
        sb_value *child = repeat_value(r, item, alias, depth + 1);
        child->key = item->key;
        sb_append(r->arena, again, child);
    }
    return again;
}

static sb_value *read_value(reader *r, int depth);

static void read_pair(reader *r, sb_value *map, int depth) {
    const event *key = take(r);
    if (key->type != YAML_SCALAR_EVENT)
        sb_refuse(key->place, "a key must be a plain name");
    if (strstr(key->text, "\u00A0"))
        sb_refuse(key->place, "'%s' has a no-break space in it; replace that with a plain one", key->text);
    const sb_value *earlier = sb_get(map, key->text);
    if (earlier)
        sb_refuse(key->place, "'%s' is given twice, first on line %d; keep one", key->text,
                  earlier->place.line);
    if (map->count == SB_MOST_KEYS)
        sb_refuse(key->place, "this map passes the limit of %d keys", SB_MOST_KEYS);
    sb_put(r->arena, map, key->text, read_value(r, depth + 1))->place = key->place;
}

static void remember_anchor(reader *r, const event *e, sb_value *value) {
    if (r->anchors->count == SB_MOST_KEYS)
        sb_refuse(e->place, "the file passes the limit of %d anchors", SB_MOST_KEYS);
    sb_value *holder = sb_value_new(r->arena, SB_LIST, e->place);
    sb_append(r->arena, holder, value);
    sb_put(r->arena, r->anchors, e->anchor, holder);
}

static sb_value *read_value(reader *r, int depth) {
    static const char *const nulls[] = {"", "~", "null", "Null", "NULL", NULL};
    const event *e = take(r);
    sb_value *value;
    if (e->type == YAML_ALIAS_EVENT) {
        const sb_value *holder = sb_get(r->anchors, e->text);
        if (!holder)
            sb_refuse(e->place, "there is no anchor '&%s' before this alias", e->text);
        return repeat_value(r, holder->items[0], e->place, depth);
    }
    if (e->type == YAML_SCALAR_EVENT) {
        value = counted(r, e->plain && g_strv_contains(nulls, e->text) ? SB_NULL : SB_STRING, e->place);
        value->text = e->text;
    } else if (e->type == YAML_SEQUENCE_START_EVENT) {
        value = counted(r, SB_LIST, e->place);
        while (r->next->type != YAML_SEQUENCE_END_EVENT)
            sb_append(r->arena, value, read_value(r, depth + 1));
        take(r);
    } else {
        value = counted(r, SB_MAP, e->place);
        while (r->next->type != YAML_MAPPING_END_EVENT)
            read_pair(r, value, depth);
        take(r);
    }
    if (e->anchor)
        remember_anchor(r, e, value);
    return value;
}

sb_value *sb_parse_yaml(sb_arena *arena, const char *text, size_t size, sb_place start) {
    reader r = {arena, gather_events(arena, text, size, start)->next, sb_value_new(arena, SB_MAP, start), 0};
    sb_value *root = sb_value_new(arena, SB_NULL, start);
    while (take(&r)->type == YAML_DOCUMENT_START_EVENT) {
        sb_value *document = read_value(&r, 0);
        if (document->kind != SB_NULL && root->kind != SB_NULL)
            sb_refuse(document->place, "a second YAML document starts here; remove the '---' before it");
        if (document->kind != SB_NULL)
            root = document;
        take(&r);
    }
    return root;
}

sb_value *sb_read_yaml(sb_arena *arena, const char *path, sb_place asked_at) {
    char *text = sb_arena_alloc(arena, SB_MOST_RECIPE_BYTES + 1, 1);
    FILE *file = fopen(path, "rbe");
    const size_t size = file ? fread(text, 1, SB_MOST_RECIPE_BYTES + 1, file) : 0;
    const int error = !file || ferror(file) ? errno : 0;
    if (file)
        fclose(file);
    if (error)
        sb_refuse(asked_at, "cannot read %s: %s", path, strerror(error));
    if (size > SB_MOST_RECIPE_BYTES)
        sb_refuse(asked_at, "%s passes a recipe's limit of %d MiB", path, SB_MOST_RECIPE_BYTES >> 20);
    return sb_parse_yaml(arena, text, size, (sb_place){path, 1});
}

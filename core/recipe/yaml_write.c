#include "recipe/complain.h"
#include "recipe/yaml_text.h"

#include <glib.h>
#include <yaml.h>

// libyaml answers 0 if it could not add something, and would then write the rest without it.
static int added(int answer) {
    SB_REQUIRE(answer, "out of memory");
    return answer;
}

static int add_text(yaml_document_t *document, const char *text, sb_place place) {
    const bool reads_as_null = !*text || !strcmp(text, "~") || !g_ascii_strcasecmp(text, "null");
    if (!g_utf8_validate(text, -1, NULL))
        sb_refuse(place, "'%s' is not UTF-8 text, so a recipe cannot hold it", text);
    return added(
        yaml_document_add_scalar(document, NULL, (const yaml_char_t *)text, -1,
                                 reads_as_null ? YAML_DOUBLE_QUOTED_SCALAR_STYLE : YAML_ANY_SCALAR_STYLE));
}

// Lists and short maps of single values read best on one line.
static bool fits_a_line(const sb_value *map) {
    SB_EACH (item, map)
        if (item->kind == SB_MAP || item->kind == SB_LIST)
            return false;
    return map->count <= 3;
}

static int add_value(yaml_document_t *document, const sb_value *value) {
    if (value->kind == SB_NULL)
        return added(yaml_document_add_scalar(document, NULL, (const yaml_char_t *)"null", -1,
                                              YAML_PLAIN_SCALAR_STYLE));
    if (value->kind == SB_STRING)
        return add_text(document, value->text, value->place);
    if (value->kind == SB_LIST) {
        const int id = added(yaml_document_add_sequence(document, NULL, YAML_FLOW_SEQUENCE_STYLE));
        SB_EACH (item, value)
            added(yaml_document_append_sequence_item(document, id, add_value(document, item)));
        return id;
    }
    const int id = added(yaml_document_add_mapping(
        document, NULL, fits_a_line(value) ? YAML_FLOW_MAPPING_STYLE : YAML_BLOCK_MAPPING_STYLE));
    SB_EACH (item, value) {
        const int key = add_text(document, item->key, item->place);
        added(yaml_document_append_mapping_pair(document, id, key, add_value(document, item)));
    }
    return id;
}

static int append(void *out, unsigned char *bytes, size_t size) {
    g_string_append_len(out, (const char *)bytes, (gssize)size);
    return 1;
}

const char *sb_yaml_text(sb_arena *arena, const sb_value *value) {
    yaml_document_t document;
    yaml_emitter_t emitter;
    SB_REQUIRE(yaml_document_initialize(&document, NULL, NULL, NULL, 1, 1), "out of memory");
    add_value(&document, value);

    g_autoptr(GString) out = g_string_new(NULL);
    SB_REQUIRE(yaml_emitter_initialize(&emitter), "out of memory");
    yaml_emitter_set_output(&emitter, append, out);
    yaml_emitter_set_unicode(&emitter, 1);
    yaml_emitter_set_width(&emitter, -1);
    SB_REQUIRE(yaml_emitter_dump(&emitter, &document) && yaml_emitter_close(&emitter) &&
                   yaml_emitter_flush(&emitter),
               "cannot write YAML: %s", emitter.problem ?: "out of memory");
    yaml_emitter_delete(&emitter);
    return sb_arena_printf(arena, "%s", out->str);
}

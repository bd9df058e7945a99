#include "recipe/guides.h"

static sb_level read_level(sb_arena *arena, sb_value *written) {
    sb_option number = SB_FLOAT(sb_level, value, 0, -1e30, 1e30, "");
    sb_level level = {.label = number.name = written->key};
    sb_read_option(&(sb_option_reader){.arena = arena}, &number, written, &level);
    return level;
}

static sb_guide read_guide(sb_arena *arena, sb_value *written) {
    sb_names keys = {0};
    sb_add_names(&keys, (const char *[]){"lines", "below", "above", NULL});
    sb_check_keys(sb_as_map(written), "a guide has no key", &keys);
    sb_value *lines = sb_as_map(sb_get(written, "lines"));
    sb_value *below = sb_get(written, "below"), *above = sb_get(written, "above");
    if (below && above)
        sb_refuse(above->place, "a guide has one threshold; remove `above` or `below`");

    sb_guide guide = {written->key, sb_arena_alloc(arena, (lines ? lines->count : 0) + 1, sizeof(sb_level)),
                      .side = below   ? SB_BELOW
                              : above ? SB_ABOVE
                                      : SB_NO_THRESHOLD};
    SB_EACH (line, lines)
        guide.levels[guide.level_count++] = read_level(arena, line);
    if (guide.side)
        guide.levels[guide.level_count++] = (sb_level){"threshold", read_level(arena, below ?: above).value};
    return guide;
}

sb_guides sb_read_guides(sb_arena *arena, sb_value *written) {
    sb_guides guides = {sb_arena_alloc(arena, sb_as_map(written) ? written->count : 0, sizeof(sb_guide)), 0};
    SB_EACH (guide, written)
        guides.items[guides.count++] = read_guide(arena, guide);
    return guides;
}

#include "runtime/provenance.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    uint64_t data, split, coding;
} ids;

const char *sb_provenance(const sb_graph *graph) {
    for (sb_node *const *node = graph->order; node < graph->order + graph->order_count; node++) {
        for (int i = 0; i < (*node)->output_count; i++) {
            const sb_source *source = (*node)->outputs[i].type.source;
            if (source && (source->split_id || source->coding_id))
                return sb_arena_printf(graph->arena, "%016" PRIx64 ":%016" PRIx64 ":%016" PRIx64,
                                       source->data_id, source->split_id, source->coding_id);
        }
    }
    return NULL;
}

static ids read_ids(const char *text) {
    uint64_t read[3];
    for (int i = 0; i < SB_COUNT(read); i++) {
        char *end;
        read[i] = strtoull(text, &end, 16);
        text = end + (*end == ':');
    }
    return (ids){read[0], read[1], read[2]};
}

const char *sb_provenance_clash(const char *trained, const char *now) {
    if (!trained || !now)
        return NULL;
    const ids a = read_ids(trained), b = read_ids(now);
    if (a.data == b.data && a.split && b.split && a.split != b.split)
        return "another split of this data, and so on some of the test items; use the split of that training";
    if (a.coding && b.coding && a.coding != b.coding)
        return "data whose values were numbered or scaled differently; give both files to one source in "
               "training, "
               "so that they are read alike";
    return NULL;
}

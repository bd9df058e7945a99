#include "runtime/checkpoint.h"

#include <stdlib.h>
#include <string.h>

static json_t *as_text(json_t *json) {
    char *text = json_dumps(json, JSON_COMPACT);
    json_t *string = json_string(text);
    free(text);
    return string;
}

void sb_save_checkpoint(const char *path, const sb_experiment *experiment, const sb_position *at) {
    for (const sb_entry *entry = sb_store_first(experiment->workspace.store); entry; entry = entry->next)
        SB_REQUIRE(sb_is_finite(entry->tensor),
                   "%s of node '%s' is not finite at step %d; try a lower `rate`, or `max_norm`", entry->name,
                   entry->owner, at->step);
    json_t *means = json_object();
    for (const sb_running_mean *mean = at->means.first; mean; mean = mean->next)
        json_object_set_new(means, mean->name, json_pack("[o?f]", json_real(mean->sum), mean->count));
    json_auto_t *position =
        json_pack("{si si si sI si sO sO so}", "stage", at->stage, "step", at->step, "reported", at->reported,
                  "rows", (json_int_t)at->rows, "threads", at->threads, "metrics", at->metrics, "undefined",
                  at->undefined, "means", means);
    json_auto_t *metadata = json_pack("{so so so}", "format_version", json_sprintf("%d", SB_FORMAT_VERSION),
                                      "position", as_text(position), "splits", as_text(experiment->splits));
    sb_write_safetensors(path, experiment->workspace.store, metadata);
}

json_t *sb_splits_of(const sb_safetensors *file) {
    return json_loads(sb_safetensors_metadata(file, "splits") ?: "", 0, NULL) ?: json_object();
}

static json_t *read_position(const sb_safetensors *file, const char *path) {
    const char *version = sb_safetensors_metadata(file, "format_version");
    if (!version)
        sb_mistake("%s is not a Sabir checkpoint: it has no format version", path);
    if (strtol(version, NULL, 10) > SB_FORMAT_VERSION)
        sb_mistake("%s has format version %s, and this Sabir reads up to %d; use a newer one", path, version,
                   SB_FORMAT_VERSION);
    json_t *position = json_loads(sb_safetensors_metadata(file, "position") ?: "", 0, NULL);
    if (!json_is_integer(json_object_get(position, "stage")))
        sb_mistake("%s is damaged: it does not say how far the run had come", path);
    return position;
}

int sb_checkpoint_stage(const char *path) {
    sb_safetensors *file = sb_open_safetensors(path);
    json_auto_t *position = read_position(file, path);
    sb_close_safetensors(file);
    return (int)json_integer_value(json_object_get(position, "stage"));
}

static void restore_position(json_t *position, const char *path, const sb_plan *plan, sb_position *at) {
    json_int_t rows;
    json_t *metrics, *undefined, *means, *mean;
    if (json_unpack(position, "{si si si sI si so so so}", "stage", &at->stage, "step", &at->step, "reported",
                    &at->reported, "rows", &rows, "threads", &at->threads, "metrics", &metrics, "undefined",
                    &undefined, "means", &means) ||
        at->stage < 0 || at->step < 0 || at->reported < -1 || at->reported > at->step || rows < 0 ||
        at->threads < 1 || at->threads > SB_MAX_THREADS)
        sb_mistake("%s is damaged: it does not say how far the run had come", path);
    if (at->stage > plan->stage_count ||
        (at->stage < plan->stage_count && at->step > plan->stages[at->stage].settings.steps))
        sb_mistake("%s is further on than the recipe beside it goes; undo any change to recipe.yaml", path);
    at->rows = rows;
    json_object_update(at->metrics, metrics);
    json_object_update(at->undefined, undefined);
    const char *name;
    json_object_foreach (means, name, mean)
        sb_add_to_mean(&at->means, name,
                       json_is_null(json_array_get(mean, 0)) ? __builtin_nan("")
                                                             : json_number_value(json_array_get(mean, 0)),
                       json_number_value(json_array_get(mean, 1)));
}

void sb_restore_checkpoint(const char *path, sb_experiment *experiment, sb_position *at) {
    sb_safetensors *file = sb_open_safetensors(path);
    json_auto_t *position = read_position(file, path);
    json_auto_t *splits = sb_splits_of(file);
    restore_position(position, path, experiment->plan, at);
    json_object_update(experiment->splits, splits);
    for (const sb_entry *entry = sb_store_first(experiment->workspace.store); entry; entry = entry->next) {
        sb_tensor *x = entry->tensor, found;
        if (!sb_find_tensor(file, entry->name, &found) || found.dtype != x->dtype ||
            !sb_same_shape(found.shape, x->shape))
            sb_mistake("%s has no %s of shape %s; undo any change to recipe.yaml or to the plugin of '%s'",
                       path, entry->name, sb_shape_text(experiment->workspace.arena, x->shape), entry->owner);
        memcpy(x->data, found.data, x->size * sb_dtype_size(x->dtype));
        if (!sb_is_finite(x))
            sb_mistake("%s is damaged: %s is not finite", path, entry->name);
    }
    sb_close_safetensors(file);
}

// Checkpoints and other safetensors files: every tensor is read, and then the file is loaded as weights or,
// if it says how far a run had come, resumed for one step.
#include "fuzz.h"

#include "recipe/merge.h"
#include "runtime/checkpoint.h"
#include "runtime/turns.h"
#include "runtime/weights.h"

#include <sabir/dataset.h>

#include <string.h>

#define FILE_NAME "input.safetensors"

void prepare_target(void) {
    prepare_recipe("checkpoint");
}

// An input that starts with a brace is a line of header and then the data, and gets the header's length put
// before it. Otherwise nearly every change to a header would only make that length wrong.
static void save_input(const char *bytes, size_t size) {
    g_autoptr(GString) file = g_string_new_len(bytes, (gssize)size);
    const char *end = size && *bytes == '{' ? memchr(bytes, '\n', size) : NULL;
    if (end)
        g_string_prepend_len(file, (const char *)&(uint64_t){end + 1 - bytes}, sizeof(uint64_t));
    save_file(FILE_NAME, file->str, file->len);
}

// Returns whether the file has a position.
static bool read_every_tensor(void) {
    sb_safetensors *file = sb_open_safetensors(FILE_NAME);
    sb_tensor x;
    for (const char *name = NULL; (name = sb_next_tensor_name(file, name));) {
        SB_REQUIRE(sb_find_tensor(file, name, &x), "a listed tensor is missing");
        sb_hash(x.data, sb_shape_size(x.shape) * sb_dtype_size(x.dtype), 0);
    }
    const bool has_position = sb_safetensors_metadata(file, "position");
    sb_close_safetensors(file);
    return has_position;
}

// Any weights are sound input, but large ones rightly fail a run.
static void shrink_weights(const sb_experiment *experiment) {
    for (sb_entry *entry = sb_store_first(experiment->workspace.store); entry; entry = entry->next)
        for (size_t i = 0; entry->tensor->dtype == SB_F32 && i < entry->tensor->size; i++)
            entry->tensor->f32[i] = 0.25F;
}

static void resume(sb_arena *arena, sb_experiment *experiment) {
    json_auto_t *metrics = json_object();
    json_auto_t *undefined = json_object();
    sb_position at = {.metrics = metrics, .undefined = undefined, .means = {.arena = arena}};
    sb_checkpoint_stage(FILE_NAME);
    sb_restore_checkpoint(FILE_NAME, experiment, &at);
    shrink_weights(experiment);
    if (!at.stage && at.step < experiment->plan->stages->settings.steps)
        at.step = sb_take_turn(experiment->stages, at.step, &at.means);
}

void read_input(sb_arena *arena, const char *bytes, size_t size) {
    save_input(bytes, size);
    const bool has_position = read_every_tensor();
    char *load = "stages.train.load.it={from: " FILE_NAME ", nodes: [speaker, ears]}";
    sb_experiment *experiment = build_experiment(arena, sb_parse_settings(arena, &load, 1));
    if (has_position)
        resume(arena, experiment);
    sb_check_beginnings(experiment, 0);
    sb_begin_stage(experiment, experiment->stages);
    sb_experiment_free(experiment);
}

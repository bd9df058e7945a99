#include "runtime/thresholds.h"

#include <glib.h>

static char *steps_name(const sb_evaluation_plan *plan, const sb_guide *guide) {
    return g_strconcat(plan->name, "/steps_to_", guide->measure, NULL);
}

static void note_threshold(const sb_evaluation_plan *plan, const sb_guide *guide, const sb_position *at,
                           sb_results *results) {
    g_autofree char *measure = g_strconcat(plan->name, "/", guide->measure, NULL);
    g_autofree char *name = steps_name(plan, guide);
    if (json_is_number(json_object_get(at->metrics, name)))
        return;
    const json_t *value = json_object_get(results->values, measure);
    const float threshold = guide->levels[guide->level_count - 1].value,
                now = (float)json_number_value(value);
    if (json_is_number(value) && (guide->side == SB_BELOW ? now < threshold : now > threshold))
        json_object_set_new(results->values, name, json_real(at->step));
    else if (results->is_final)
        json_object_set_new(
            results->values, name,
            value ? json_sprintf("it was never %s %g", guide->side == SB_BELOW ? "below" : "above", threshold)
                  : json_string("the evaluation has no such measure"));
}

void sb_note_thresholds(const sb_evaluation_plan *plan, const sb_position *at, sb_results *results) {
    for (int i = 0; i < plan->guides.count; i++)
        if (plan->guides.items[i].side)
            note_threshold(plan, &plan->guides.items[i], at, results);
}

void sb_forget_thresholds(const sb_stage_plan *stage, sb_position *at) {
    for (const sb_evaluation_plan *e = stage->evaluations; e < stage->evaluations + stage->evaluation_count;
         e++) {
        for (int i = 0; i < e->guides.count; i++) {
            g_autofree char *name = steps_name(e, &e->guides.items[i]);
            json_object_del(at->metrics, name);
        }
    }
}

static json_t *object_in(json_t *parent, const char *key) {
    if (!json_object_get(parent, key))
        json_object_set_new(parent, key, json_object());
    return json_object_get(parent, key);
}

static void add_levels(json_t *all, const char *stage, const sb_guides *guides) {
    for (const sb_guide *guide = guides->items; guide < guides->items + guides->count; guide++)
        for (int i = 0; i < guide->level_count; i++)
            json_object_set_new(object_in(object_in(all, stage), guide->measure), guide->levels[i].label,
                                json_real(guide->levels[i].value));
}

json_t *sb_guide_levels(const sb_plan *plan) {
    json_t *all = json_object();
    for (const sb_stage_plan *stage = plan->stages; stage < plan->stages + plan->stage_count; stage++)
        for (int i = 0; i < stage->evaluation_count; i++)
            add_levels(all, stage->name, &stage->evaluations[i].guides);
    return all;
}

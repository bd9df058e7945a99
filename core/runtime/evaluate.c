#include "runtime/evaluate.h"
#include "runtime/figures.h"
#include "runtime/files.h"
#include "runtime/members.h"
#include "runtime/play.h"

#include <errno.h>
#include <glib.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

typedef struct sb_result_file {
    char *path, *draft;
    FILE *stream;
    const sb_node *node;
    const char *evaluation;
    struct sb_result_file *next;
} result_file;

sb_results sb_results_new(const char *folder, const char *stage, bool is_final) {
    return (sb_results){folder, stage, NULL, is_final, json_object(), json_array(), NULL};
}

void sb_results_close(sb_results *results, bool keep) {
    for (result_file *file = results->files, *next; file; file = next) {
        const bool is_on_disk =
            keep && !fflush(file->stream) && !ferror(file->stream) && !fdatasync(fileno(file->stream));
        const bool is_closed = !fclose(file->stream);
        if (keep && (!is_on_disk || !is_closed || rename(file->draft, file->path)))
            sb_fail("cannot write %s: %s", file->path, strerror(errno));
        if (!keep)
            remove(file->draft);
        next = file->next;
        g_free(file->path);
        g_free(file->draft);
        g_free(file);
    }
    json_decref(results->values);
    json_decref(results->figures);
}

static void add_value(sb_results *results, const char *prefix, const char *name, json_t *value) {
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    g_autofree char *full =
        g_strconcat(prefix, "/", g_strdelimit(valid, ",\"\r\n", '_'), NULL); // so CSV needs no quotes
    json_object_set_new(results->values, full, value ?: json_string(SB_NOT_FINITE));
}

void sb_take_means(sb_results *results, const char *prefix, sb_means *means) {
    for (sb_running_mean *mean = means->first; mean; mean = mean->next) {
        if (mean->count > 0)
            add_value(results, prefix, mean->name, json_real(mean->sum / mean->count));
        mean->sum = mean->count = 0;
    }
}

static sb_results *results_of(const sb_node *node) {
    SB_REQUIRE(node->graph->results, "%s gives a result outside an evaluation", node->name);
    return node->graph->results;
}

// The first metric to give a name keeps it; a later one's goes by NODE.NAME.
static void add_result(sb_node *node, const char *name, json_t *value) {
    sb_results *results = results_of(node);
    g_autofree char *plain = g_strconcat(results->evaluation, "/", name, NULL);
    g_autofree char *own = g_strconcat(node->name, ".", name, NULL);
    add_value(results, results->evaluation, json_object_get(results->values, plain) ? own : name, value);
}

void sb_result(sb_node *node, const char *name, double value) {
    add_result(node, name, json_real(value));
}

void sb_undefined(sb_node *node, const char *name, const char *reason) {
    add_result(node, name, json_string(reason));
}

bool sb_is_final(const sb_node *node) {
    return node->graph->results && node->graph->results->is_final;
}

FILE *sb_result_file(sb_node *node, const char *name) {
    sb_results *results = node->graph->results;
    if (!results || !results->folder)
        return NULL;
    char *path = g_build_filename(results->folder, name, NULL);
    for (const result_file *other = results->files; other; other = other->next) {
        if (other->node == node && other->evaluation == results->evaluation &&
            g_str_has_suffix(other->path, name)) {
            g_free(path);
            return other->stream;
        }
        if (!strcmp(other->path, path)) { // the first evaluation to ask keeps the plain name
            g_free(path);
            path = g_strdup_printf("%s/%s.%s.%s", results->folder, results->evaluation, node->name, name);
        }
    }
    result_file *file = g_new(result_file, 1);
    *file = (result_file){path,          g_strconcat(path, SB_DRAFT, NULL), NULL, node, results->evaluation,
                          results->files};
    file->stream = fopen(file->draft, "we");
    SB_REQUIRE(file->stream, "cannot write %s: %s", file->draft, strerror(errno));
    results->files = file;
    return file->stream;
}

void sb_add_figure(sb_node *node, json_t *figure) {
    sb_results *results = results_of(node);
    json_object_update_new(figure, json_pack("{ss ss ss}", "stage", results->stage, "evaluation",
                                             results->evaluation, "node", node->name));
    if (results->is_final)
        json_array_append(results->figures, figure);
    json_decref(figure);
}

// Every evaluation of a stage plays the same episodes, so its curve shows the agents and not the luck of the
// draw.
void sb_evaluate(sb_stage *stage, int index, int step, sb_results *results,
                 const volatile sig_atomic_t *stop) {
    const sb_evaluation_plan *plan = &stage->plan->evaluations[index];
    sb_graph *graph = stage->graphs[index];
    sb_means means = {.arena = graph->arena};
    results->evaluation = plan->name;
    graph->results = results;
    graph->means = &means;
    sb_follow_schedules(graph->schedules, step);

    int left = results->is_final ? plan->settings.final_episodes : plan->settings.episodes;
    left = SB_MIN(left, graph->most_episodes ?: left);
    for (uint64_t batch = 0; left > 0 && !*stop; batch++, left -= graph->rows) {
        for (int pairing = 0; pairing < sb_pairings(graph) && !*stop; pairing++) {
            sb_use_pairing(graph, pairing);
            sb_play(graph, SB_MIN(left, graph->rows), batch);
        }
    }
    sb_take_means(results, plan->name, &means);
    for (int i = 0; i < graph->metric_count; i++) {
        if (!*stop)
            graph->metrics[i]->plugin->finish(graph->metrics[i], graph->metrics[i]->state);
        sb_renew_node(graph->metrics[i]);
    }
    graph->results = NULL;
    graph->means = NULL;
}

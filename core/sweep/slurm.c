#include "sweep/slurm.h"
#include "recipe/complain.h"
#include "runtime/files.h"

#include <glib.h>
#include <stdio.h>
#include <string.h>

enum { MOST_TASKS = 1000 }; // in one array: Slurm's default MaxArraySize allows no more

static const char SCRIPT[] =
    "#!/bin/sh\n"
    "# sbatch slurm.sh SABIR FOLDER [JOB...]: task N runs the Nth job. With no jobs, it writes the report.\n"
    "sabir=$1 folder=$2\n"
    "shift 2\n"
    "[ $# -gt 0 ] || exec \"$sabir\" report \"$folder\"\n"
    "shift \"$SLURM_ARRAY_TASK_ID\"\n"
    "\"$sabir\" resume \"$folder\" --only \"$1\" &\n"
    "# Slurm sends TERM to pre-empt or cancel, and USR1 shortly before the time limit.\n"
    "trap 'kill $!; wait $!; exit' TERM\n"
    "trap 'kill $!; wait $! || scontrol requeue \"${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID\"; exit' USR1\n"
    "wait $!\n";

json_t *sb_slurm_arguments(const sb_value *resources) {
    static const char *const ours[] = {"array",     "dependency", "output", "parsable",
                                       "test-only", "wrap",       NULL};
    SB_EACH (option, resources) {
        const char *key = option->key;
        if (!g_ascii_islower(*key) || key[strspn(key, G_CSET_a_2_z "-")])
            sb_refuse(option->place,
                      "'%s' is not the long name of an sbatch option, such as time or mem-per-cpu", key);
        if (!strcmp(key, "cpus-per-task"))
            sb_refuse(option->place, "a job gets a CPU for each of its threads; set sweep.threads instead");
        if (g_strv_contains(ours, key))
            sb_refuse(option->place, "Sabir sets sbatch's --%s itself; remove it", key);
        if (!g_utf8_validate(sb_as_text(option), -1, NULL))
            sb_refuse(option->place, "this is not UTF-8 text");
    }
    json_t *arguments = json_array();
    SB_EACH (option, resources)
        if (strcmp(option->text, "false") != 0)
            json_array_append_new(arguments, strcmp(option->text, "true") != 0
                                                 ? json_sprintf("--%s=%s", option->key, option->text)
                                                 : json_sprintf("--%s", option->key));
    return arguments;
}

#define ADD(command, ...) g_ptr_array_add(command, g_strdup_printf(__VA_ARGS__))

// The recipe's options follow the defaults, and so override them.
static GPtrArray *start_sbatch(const json_t *arguments, int threads) {
    GPtrArray *command = g_ptr_array_new_with_free_func(g_free);
    ADD(command, "sbatch");
    ADD(command, "--parsable");
    ADD(command, "--job-name=sabir");
    ADD(command, "--requeue");
    ADD(command, "--open-mode=append");
    ADD(command, "--cpus-per-task=%d", threads);
    for (size_t i = 0; i < json_array_size(arguments); i++)
        ADD(command, "%s", json_string_value(json_array_get(arguments, i)) ?: "");
    return command;
}

// Frees the command, and returns its output.
static char *call(GPtrArray *command) {
    char *output = NULL, *complaint = NULL, message[2048] = "";
    int status;
    GError *error = NULL;
    g_ptr_array_add(command, NULL);
    const char *program = command->pdata[0];
    if (!g_spawn_sync(NULL, (char **)command->pdata, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &output,
                      &complaint, &status, &error))
        g_snprintf(message, sizeof message, "%s; is this a machine of the cluster?", error->message);
    else if (status)
        g_snprintf(message, sizeof message, "%s refused: %s", program, g_strchomp(complaint));
    g_ptr_array_unref(command);
    g_clear_error(&error);
    g_free(complaint);
    if (!*message)
        return output;
    g_free(output);
    sb_mistake("%s", message);
}

void sb_try_slurm(const json_t *arguments, int threads) {
    GPtrArray *command = start_sbatch(arguments, threads);
    ADD(command, "--test-only");
    ADD(command, "--wrap=true");
    g_free(call(command));
}

// ---- Submitting

typedef struct {
    sb_queue *queue;
    const char *folder; // absolute
    json_t *ids;        // in sweep.json
} submission;

// In a name for --output, % starts a pattern, unless there is a backslash anywhere.
static void add_output(GPtrArray *command, const char *folder, const char *name) {
    g_autoptr(GString) pattern = g_string_new(folder);
    g_string_replace(pattern, "%", "%%", 0);
    if (strchr(folder, '\\'))
        ADD(command, "--output=sabir-%s", name);
    else
        ADD(command, "--output=%s/slurm/%s", pattern->str, name);
}

// An array of `count` jobs, or with none the report. It waits for the first `after` submissions.
static void submit(const submission *s, sb_queued_job *const *jobs, int count, size_t after) {
    const sb_queue *queue = s->queue;
    GPtrArray *command = start_sbatch(json_object_get(queue->record, "slurm"), queue->threads);
    g_autoptr(GString) dependency = g_string_new("--dependency=afterany");
    for (size_t i = 0; i < after; i++)
        g_string_append_printf(dependency, ":%s", json_string_value(json_array_get(s->ids, i)));
    if (after)
        ADD(command, "%s", dependency->str);
    if (count) {
        ADD(command, "--array=0-%d%%%d", count - 1, queue->at_once ?: count);
        ADD(command, "--signal=B:USR1@30");
    }
    add_output(command, s->folder, count ? "%A_%a.txt" : "report.txt");
    ADD(command, "%s/slurm/slurm.sh", s->folder);
    g_ptr_array_add(command, g_file_read_link("/proc/self/exe", NULL) ?: g_strdup("sabir"));
    ADD(command, "%s", s->folder);
    for (int i = 0; i < count; i++)
        ADD(command, "%s", jobs[i]->name);

    g_autofree char *id = call(command);
    id[strspn(id, G_CSET_DIGITS)] = '\0';
    json_array_append_new(s->ids, json_string(id));
    sb_save_queue(queue);
    if (count)
        printf("Submitted %d job%s as array %s.\n", count, count == 1 ? "" : "s", id);
    else
        printf("Job %s will then write %s/report.html.\n", id, queue->path);
}

// A job's wave is 0 if it needs no job that is waiting, and else one more than any of theirs.
static int *waves_of(const sb_queue *queue) {
    int *waves = sb_arena_zeros(queue->arena, queue->job_count, sizeof *waves);
    for (int i = 0; i < queue->job_count; i++) {
        for (size_t n = 0; n < json_array_size(queue->jobs[i].needs); n++)
            waves[i] = SB_MAX(waves[i], waves[sb_needed_job(queue, &queue->jobs[i], n) - queue->jobs] + 1);
        waves[i] = queue->jobs[i].state == SB_JOB_WAITING ? waves[i] : -1;
    }
    return waves;
}

void sb_submit_queue(sb_queue *queue) {
    g_autofree char *absolute = realpath(queue->path, NULL);
    const char *own = sb_arena_printf(queue->arena, "%s/slurm", queue->path);
    SB_REQUIRE(absolute && !g_mkdir_with_parents(own, 0777), "cannot make %s: %m", own);
    sb_write_file(sb_arena_printf(queue->arena, "%s/slurm.sh", own), SCRIPT, strlen(SCRIPT));
    const submission s = {queue, absolute, json_array()};
    json_object_set_new(queue->record, "submitted", s.ids);

    const int *waves = waves_of(queue);
    sb_queued_job **jobs = sb_arena_alloc(queue->arena, queue->job_count, sizeof(sb_queued_job *));
    for (int wave = 0, count = 1; count; wave++) {
        const size_t earlier = json_array_size(s.ids);
        count = 0;
        for (int i = 0; i < queue->job_count; i++)
            if (waves[i] == wave)
                jobs[count++] = &queue->jobs[i];
        for (int first = 0; first < count; first += MOST_TASKS)
            submit(&s, jobs + first, SB_MIN(count - first, MOST_TASKS), earlier);
    }
    submit(&s, NULL, 0, json_array_size(s.ids));
}

void sb_refuse_if_submitted(const sb_queue *queue) {
    const json_t *ids = json_object_get(queue->record, "submitted");
    g_autofree char *squeue = g_find_program_in_path("squeue"); // without it, the folder has left the cluster
    if (!json_array_size(ids) || !squeue)
        return;
    GPtrArray *command = g_ptr_array_new_with_free_func(g_free);
    ADD(command, "squeue");
    ADD(command, "--me");
    ADD(command, "--noheader");
    ADD(command, "--format=%%F");
    g_autofree char *output = call(command);
    g_auto(GStrv) queued = g_strsplit(output, "\n", 0);
    const char *held = "";
    for (size_t i = 0; i < json_array_size(ids); i++) {
        const char *id = json_string_value(json_array_get(ids, i)) ?: "?";
        if (g_strv_contains((const char *const *)queued, id))
            held = sb_arena_printf(queue->arena, "%s %s", held, id);
    }
    if (*held)
        sb_mistake("Slurm still holds jobs of %s; wait for them, or end them with: scancel%s", queue->path,
                   held);
}

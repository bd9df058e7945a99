#include "sweep/board.h"
#include "report/tables.h"
#include "report/text.h"

#include <sabir/progress.h>

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static const double REDRAW_SECONDS = 0.15;
enum { BAR_CELLS = 16, USUAL_LINES = 24, TAIL_BYTES = 8192 };

typedef struct {
    const char *label;
    int jobs, in_state[SB_JOB_STATES];
    double finished;    // in jobs, with parts of those that are running
    char activity[128]; // of one that is running
} row;

struct sb_board {
    const sb_queue *queue;
    const char *headline; // the metric that is shown of a running job
    row *rows;
    int row_count, *row_of;
    int ended, lines_drawn;
    double drawn;
    sb_progress progress;
};

sb_board *sb_board_new(const sb_queue *queue, int to_run) {
    sb_board *board = g_new(sb_board, 1);
    const char *first = json_string_value(json_array_get(json_object_get(queue->record, "metrics"), 0));
    *board = (sb_board){queue, first ?: "train/loss", g_new0(row, queue->job_count),
                        .row_of = g_new(int, queue->job_count),
                        .progress = sb_progress_start("sweep", "jobs", 0, to_run)};
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    for (int i = 0; i < queue->job_count; i++) {
        row *r = g_hash_table_lookup(known, queue->jobs[i].row) ?: &board->rows[board->row_count++];
        r->label = queue->jobs[i].row;
        g_hash_table_insert(known, (char *)r->label, r);
        board->row_of[i] = (int)(r - board->rows);
    }
    return board;
}

static void erase(sb_board *board, FILE *out) {
    if (board->lines_drawn)
        fprintf(out, "\r\033[%dA\033[J", board->lines_drawn);
    board->lines_drawn = 0;
}

void sb_board_free(sb_board *board) {
    erase(board, stderr);
    g_free(board->rows);
    g_free(board->row_of);
    g_free(board);
}

// ---- A running job is watched through the end of its metrics.csv

static char **last_lines(const sb_queued_job *job) {
    char tail[TAIL_BYTES + 1] = "";
    g_autofree char *path = g_build_filename(job->folder, "metrics.csv", NULL);
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file >= 0) {
        const off_t size = lseek(file, 0, SEEK_END);
        const ssize_t got = pread(file, tail, TAIL_BYTES, SB_MAX(0, size - TAIL_BYTES));
        tail[SB_MAX(got, 0)] = '\0';
        close(file);
    }
    return g_strsplit(tail, "\n", 0);
}

static double share_done(const sb_queued_job *job, const char *stage, double step) {
    double all = 0, done = 0;
    const char *name;
    json_t *steps;
    json_object_foreach (job->stages, name, steps) {
        done = strcmp(name, stage) != 0 ? done : all + step;
        all += json_number_value(steps);
    }
    return all > 0 ? SB_MIN(done / all, 1) : 0;
}

static void watch(const sb_board *board, const sb_queued_job *job, row *r) {
    g_auto(GStrv) lines = last_lines(job);
    char stage[65] = "", step[21] = "0", name[128], value[32], latest[64] = "";
    for (guint i = 1; i + 1 < g_strv_length(lines);
         i++) // the first is the header or cut short, as is the last
        if (sscanf(lines[i], "%64[^,],%20[^,],%*[^,],%127[^,],%31s", stage, step, name, value) == 4 &&
            !strcmp(name, board->headline))
            g_snprintf(latest, sizeof latest, "%s", sb_format_number(g_ascii_strtod(value, NULL)).text);
    const json_t *steps = json_object_get(job->stages, stage);
    r->finished += share_done(job, stage, g_ascii_strtod(step, NULL));
    if (steps && !*r->activity)
        g_snprintf(r->activity, sizeof r->activity, "seed %d: %s %s/%.0f  %s %s", job->seed, stage, step,
                   json_number_value(steps), *latest ? board->headline : "", latest);
}

// ---- Drawing

// Returns the row of totals.
static row tally(sb_board *board) {
    row total = {.label = "all"};
    for (row *r = board->rows; r < board->rows + board->row_count; r++)
        *r = (row){.label = r->label};
    for (int i = 0; i < board->queue->job_count; i++) {
        const sb_queued_job *job = &board->queue->jobs[i];
        row *r = &board->rows[board->row_of[i]];
        const double before = r->finished;
        if (job->state == SB_JOB_RUNNING)
            watch(board, job, r);
        else
            r->finished += job->state != SB_JOB_WAITING;
        r->jobs++;
        r->in_state[job->state]++;
        total.jobs++;
        total.in_state[job->state]++;
        total.finished += r->finished - before;
    }
    return total;
}

static json_t *cells_of(const row *r) {
    g_autoptr(GString) bar = g_string_new(NULL), others = g_string_new(NULL);
    for (int cell = 0; cell < BAR_CELLS; cell++)
        g_string_append(bar, (cell + 0.5) * r->jobs <= r->finished * BAR_CELLS ? "█" : "░");
    for (int state = SB_JOB_RUNNING; state < SB_JOB_STATES; state++)
        if (r->in_state[state] && state != SB_JOB_WAITING)
            g_string_append_printf(others, "%s%d %s", others->len ? ", " : "", r->in_state[state],
                                   sb_job_state_names[state]);
    g_autofree char *activity = g_utf8_make_valid(r->activity, -1);
    return json_pack("[ssoss]", r->label, bar->str, json_sprintf("%d/%d", r->in_state[SB_JOB_DONE], r->jobs),
                     others->str, activity);
}

// As many rows as the terminal has room for, starting no later than the first that is running.
static json_t *table_of(sb_board *board, int room) {
    row total = tally(board);
    const double spent = sb_clock() - board->progress.started;
    const double left = total.jobs - total.finished, made = (double)board->progress.total - left;
    if (made > 0)
        g_snprintf(total.activity, sizeof total.activity, "%s, about %s left", sb_format_duration(spent).text,
                   sb_format_duration(spent * left / made).text);
    int first = 0;
    while (first + room < board->row_count && !board->rows[first].in_state[SB_JOB_RUNNING])
        first++;
    json_t *table = json_array();
    for (int i = first; i < SB_MIN(board->row_count, first + room); i++)
        json_array_append_new(table, cells_of(&board->rows[i]));
    json_array_append_new(table, cells_of(&total));
    return table;
}

// In one write, so that it does not flicker, and with wrapping off, so that a row is a line.
static void draw(sb_board *board) {
    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    json_auto_t *table = table_of(board, SB_MAX((window.ws_row ?: USUAL_LINES) - 4, 0));
    g_autofree char *frame = NULL;
    size_t size;
    FILE *out = open_memstream(&frame, &size);
    SB_REQUIRE(out, "out of memory");
    erase(board, out);
    fputs("\033[?7l", out);
    sb_print_aligned(out, table);
    fputs("\033[?7h", out);
    fclose(out);
    fputs(frame, stderr);
    board->lines_drawn = (int)json_array_size(table) + 1;
    board->drawn = sb_clock();
}

void sb_board_update(sb_board *board) {
    if (!board->progress.on_terminal && board->progress.total > 1)
        sb_progress_update(&board->progress, board->ended);
    else if (board->progress.on_terminal && sb_clock() - board->drawn >= REDRAW_SECONDS)
        draw(board);
}

void sb_board_note(sb_board *board, const sb_queued_job *job, const char *error) {
    board->ended++;
    if (job->state != SB_JOB_FAILED && job->state != SB_JOB_SKIPPED)
        return;
    erase(board, stderr);
    fprintf(stderr, "%s %s: ", job->name, sb_job_state_names[job->state]);
    sb_print_text(stderr, error);
    fputc('\n', stderr);
}

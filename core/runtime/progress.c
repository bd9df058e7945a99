#include <sabir/progress.h>

#include <glib.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

static const double REDRAW_SECONDS = 0.1, LINE_SECONDS = 10;
enum { BAR_CELLS = 20, USUAL_COLUMNS = 80 };

double sb_clock(void) {
    return (double)g_get_monotonic_time() / G_USEC_PER_SEC;
}

sb_progress sb_progress_start(const char *label, const char *unit, int64_t done, int64_t total) {
    const double now = sb_clock();
    const bool on_terminal = isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    return (sb_progress){label, unit, total, done, NULL, now, now, on_terminal, false};
}

static void add_pace(GString *line, const sb_progress *p, int64_t done) {
    const double rate = (double)(done - p->first) / (sb_clock() - p->started);
    g_string_append_printf(line, " %lld/%lld", (long long)done, (long long)p->total);
    if (!(rate > 0))
        return;
    const long left = (long)((double)(p->total - done) / rate + 0.5);
    if (rate < 1)
        g_string_append_printf(line, "  %.1f s each  ", 1 / rate);
    else
        g_string_append_printf(line, "  %.*f %s/s  ", rate < 10, rate, p->unit);
    if (left >= 3600)
        g_string_append_printf(line, "%ld:%02ld:%02ld left", left / 3600, left / 60 % 60, left % 60);
    else
        g_string_append_printf(line, "%ld:%02ld left", left / 60, left % 60);
}

static void draw_bar(sb_progress *p, int64_t done) {
    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    const int columns = window.ws_col ?: USUAL_COLUMNS, cells = columns < 110 ? BAR_CELLS / 2 : BAR_CELLS;
    g_autoptr(GString) line = g_string_new(p->label);
    g_string_append_c(line, ' ');
    for (int cell = 0; cell < cells; cell++)
        g_string_append(line, (cell + 0.5) * (double)p->total <= (double)done * cells ? "█" : "░");
    add_pace(line, p, done);
    // The status is cut between its items, so that no number loses digits.
    g_auto(GStrv) items = g_strsplit(p->status ?: "", "  ", 0);
    for (char **item = items; *item && g_utf8_strlen(line->str, -1) + g_utf8_strlen(*item, -1) + 2 < columns;
         item++)
        g_string_append_printf(line, "  %s", *item);
    g_autofree char *fitted =
        g_utf8_substring(line->str, 0, SB_MIN(g_utf8_strlen(line->str, -1), columns - 1));
    fprintf(stderr, "\r%s\033[K", fitted);
    p->is_drawn = true;
}

void sb_progress_note(sb_progress *p, int64_t done, const char *text) {
    sb_progress_end(p);
    g_autoptr(GString) line = g_string_new(p->label);
    if (p->on_terminal)
        g_string_append_printf(line, " %*lld", snprintf(NULL, 0, "%lld", (long long)p->total),
                               (long long)done);
    else
        add_pace(line, p, done);
    fprintf(stderr, "%s  %s\n", line->str, text);
    p->shown = p->on_terminal ? 0 : sb_clock();
}

void sb_progress_update(sb_progress *p, int64_t done) {
    const double now = sb_clock();
    if (now - p->shown < (p->on_terminal ? REDRAW_SECONDS : LINE_SECONDS))
        return;
    if (p->on_terminal)
        draw_bar(p, done);
    else
        sb_progress_note(p, done, p->status ?: "");
    p->shown = now;
}

void sb_progress_end(sb_progress *p) {
    if (p->is_drawn)
        fputs("\r\033[K", stderr);
    p->is_drawn = false;
}

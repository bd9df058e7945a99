// A long curve is cut into stretches of steps whose length is a power of two. So runs can be read one by one,
// whatever their steps, and still line up. The error is that of the runs' means over a stretch.
#include "bands.h"
#include "folder.h"
#include "mean.h"

#include <sabir/threads.h>

enum { POINTS_A_PLOT = 2500, FEWEST_POINTS = 60 };

// A run's series are kept in this form: x and y are sums, and low is how many points went into them.
static void add_point(sb_point *sum, const sb_point *more) {
    *sum = (sb_point){sum->x + more->x, sum->y + more->y, sum->low + more->low, 0};
}

static double stretch_length(double last_step, int most) {
    double length = 1;
    while (last_step >= length * most)
        length *= 2;
    return length;
}

static void condense(sb_series *series) {
    const sb_point *points = (sb_point *)series->points->data, *end = points + series->points->len;
    double last_step = 0;
    for (const sb_point *point = points; point < end; point++)
        last_step = MAX(last_step, point->x);
    const double length = stretch_length(last_step, SB_MOST_PLOTTED);
    sb_point sums[SB_MOST_PLOTTED] = {{0}};
    for (const sb_point *point = points; point < end; point++)
        if (isfinite(point->y))
            add_point(&sums[(int)(point->x / length)], &(sb_point){point->x, point->y, 1, 0});
    g_array_unref(series->points);
    series->points = g_array_new(false, false, sizeof(sb_point));
    for (int i = 0; i < SB_MOST_PLOTTED; i++)
        if (sums[i].low)
            g_array_append_val(series->points, sums[i]);
}

typedef struct {
    GPtrArray *runs;    // those that count, variant by variant
    GPtrArray **series; // of each
} reading;

static void read_runs(void *context, int begin, int end, int part) {
    (void)part;
    const reading *r = context;
    for (int i = begin; i < end; i++) {
        r->series[i] = sb_read_series(((const sb_compared_run *)r->runs->pdata[i])->folder);
        for (guint s = 0; s < r->series[i]->len; s++)
            condense(r->series[i]->pdata[s]);
    }
}

// `seeds` holds each run's condensed points.
static GArray *average(const GPtrArray *seeds, int most) {
    double last_step = 0;
    for (guint i = 0; i < seeds->len; i++) {
        const GArray *sums = seeds->pdata[i];
        const sb_point *last = &g_array_index(sums, sb_point, sums->len - 1);
        last_step = MAX(last_step, last->x / last->low);
    }
    const double length = stretch_length(last_step, most);
    sb_seed_mean steps[SB_MOST_PLOTTED] = {{0}}, values[SB_MOST_PLOTTED] = {{0}};
    for (guint i = 0; i < seeds->len; i++) {
        const GArray *sums = seeds->pdata[i];
        sb_point joined[SB_MOST_PLOTTED] = {{0}};
        for (const sb_point *sum = (sb_point *)sums->data; sum < (sb_point *)sums->data + sums->len; sum++)
            add_point(&joined[MIN((int)(sum->x / sum->low / length), most - 1)], sum);
        for (int at = 0; at < most; at++) {
            if (joined[at].low) {
                sb_add_seed(&steps[at], joined[at].x / joined[at].low);
                sb_add_seed(&values[at], joined[at].y / joined[at].low);
            }
        }
    }
    GArray *line = g_array_new(false, false, sizeof(sb_point));
    for (int at = 0; at < most; at++) {
        const double y = values[at].value, error = values[at].count > 1 ? sb_standard_error(values[at]) : 0;
        if (values[at].count)
            g_array_append_vals(line, &(sb_point){steps[at].value, y, y - error, y + error}, 1);
    }
    return line;
}

static void free_plot(gpointer item) {
    sb_banded_plot *plot = item;
    for (guint i = 0; i < plot->lines->len; i++)
        g_free((gpointer)g_array_index(plot->lines, sb_line, i).points);
    g_array_unref(plot->lines);
    g_free(plot->stage);
    g_free(plot->name);
    g_free(plot);
}

typedef struct {
    GPtrArray *all;
    GHashTable *by_name;
} plots;

static sb_banded_plot *plot_for(const plots *p, const sb_series *series) {
    g_autofree char *key = g_strjoin(",", series->stage, series->name, NULL);
    sb_banded_plot *plot = g_hash_table_lookup(p->by_name, key);
    if (!plot) {
        plot = g_new(sb_banded_plot, 1);
        *plot = (sb_banded_plot){g_strdup(series->stage), g_strdup(series->name),
                                 g_array_new(false, false, sizeof(sb_line))};
        g_hash_table_insert(p->by_name, g_steal_pointer(&key), plot);
        g_ptr_array_add(p->all, plot);
    }
    return plot;
}

// Gives each plot the variant's line, from the series of its runs.
static void add_lines(const plots *p, sb_line line, GPtrArray *const *runs, guint count, int most) {
    g_autoptr(GHashTable) seeds_of =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (guint run = 0; run < count; run++) {
        for (guint i = 0; i < runs[run]->len; i++) {
            const sb_series *series = runs[run]->pdata[i];
            if (!series->points->len)
                continue;
            sb_banded_plot *plot = plot_for(p, series);
            if (!g_hash_table_contains(seeds_of, plot))
                g_hash_table_insert(seeds_of, plot, g_ptr_array_new());
            g_ptr_array_add(g_hash_table_lookup(seeds_of, plot), series->points);
        }
    }
    GHashTableIter each;
    g_hash_table_iter_init(&each, seeds_of);
    for (gpointer plot, seeds; g_hash_table_iter_next(&each, &plot, &seeds);) {
        GArray *points = average(seeds, most);
        line.count = points->len;
        line.points = (sb_point *)g_array_free(points, false);
        g_array_append_val(((sb_banded_plot *)plot)->lines, line);
    }
}

static bool has_curve(const sb_banded_plot *plot) {
    for (guint i = 0; i < plot->lines->len; i++)
        if (g_array_index(plot->lines, sb_line, i).count > 1)
            return true;
    return false;
}

GPtrArray *sb_read_bands(const sb_comparison *c) {
    g_autoptr(GPtrArray) runs = g_ptr_array_new();
    guint *starts = g_new0(guint, c->variants->len + 1);
    for (guint i = 0; i < c->variants->len; starts[++i] = runs->len) {
        const GPtrArray *own = ((const sb_variant *)c->variants->pdata[i])->runs;
        for (guint run = 0; run < own->len; run++)
            if (!((const sb_compared_run *)own->pdata[run])->is_repeat)
                g_ptr_array_add(runs, own->pdata[run]);
    }
    const reading r = {runs, g_new(GPtrArray *, runs->len)};
    sb_parallel((int)runs->len, SIZE_MAX, read_runs, (void *)&r);

    const plots p = {g_ptr_array_new_with_free_func(free_plot),
                     g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    const int most = CLAMP(POINTS_A_PLOT / MAX((int)c->variants->len, 1), FEWEST_POINTS, SB_MOST_PLOTTED);
    for (guint i = 0; i < c->variants->len; i++)
        add_lines(&p, (sb_line){.label = ((const sb_variant *)c->variants->pdata[i])->label, .style = (int)i},
                  r.series + starts[i], starts[i + 1] - starts[i], most);
    for (guint i = p.all->len; i-- > 0;)
        if (!has_curve(p.all->pdata[i]))
            g_ptr_array_remove_index(p.all, i);
    for (guint i = 0; i < runs->len; i++)
        g_ptr_array_unref(r.series[i]);
    g_free(r.series);
    g_free(starts);
    g_hash_table_unref(p.by_name);
    return p.all;
}

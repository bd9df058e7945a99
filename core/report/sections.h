// The larger parts of the page, as HTML. Each appends nothing if it has nothing to show.
#pragma once

#include <glib.h>
#include <jansson.h>

// All that comes before the body.
void sb_append_head(GString *page, const char *title);

// Of sb_read_series.
void sb_append_curves(GString *page, const GPtrArray *series, const json_t *guides);

// Of sb_read_figures.
void sb_append_figures(GString *page, const json_t *figures);

// One figure of the type "clips".
void sb_append_clips(GString *page, const json_t *figure);

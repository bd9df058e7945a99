// A table in each format. It is an array of rows of strings, with the headings first; a cell stays text.
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdio.h>

void sb_append_csv(GString *out, const json_t *table);
void sb_append_markdown(GString *out, const json_t *table);
void sb_append_latex(GString *out, const json_t *table); // a tabular that needs no package
void sb_append_html(GString *out, const json_t *table);

// In aligned columns, and then an empty line. This table need not have headings.
void sb_print_aligned(FILE *out, const json_t *table);

// As several tables if it is too wide for a terminal, each with the first `labels` columns.
void sb_print_folded(FILE *out, const json_t *table, size_t labels);

// What a person sees of a run, made from its folder alone. The run need not have finished. A folder that
// cannot be read is a mistake (sb_mistake).
#pragma once

#include <jansson.h>
#include <stdio.h>

// Writes FOLDER/report.html, one self-contained page, atomically.
void sb_write_report(const char *folder);

// The closing text of a run: its final metrics, the first rows of its tables, and the page's path.
void sb_print_results(const char *folder, FILE *out);

// The same without the path, from what summary.json and figures.json would hold.
void sb_print_findings(const json_t *summary, const json_t *figures, FILE *out);

// Figures on their way from a metric to the run folder's figures.json. Each is an object with `type` and
// `title`, and by type:
//
//     table     headings [text], rows [[text]], terminal_rows
//     heatmap   row_title, column_title, row_names [text], column_names [text], values [[number or null]]
//     gallery   pictures [{group, caption, width, height, png (base64)}]
//     clips     clips [{caption, grid, frames [{caption, marks [[the fields of an sb_mark, in order]]}]}]
#pragma once

#include <sabir/node.h>

#include <jansson.h>

// Steals the reference.
void sb_add_figure(sb_node *node, json_t *figure);

#include "runtime/footprint.h"
#include "tensor/memory.h"

static double bytes_of_a_row(const sb_output *output) {
    const sb_type *type = &output->type;
    if (!output->is_read || output->is_pool || !(type->kind & SB_DATA))
        return 0;
    const bool has_distributions = type->kind == SB_SYMBOLS && output->node->learner;
    double bytes = (double)sb_dtype_size(sb_kind_dtype(type->kind));
    bytes += has_distributions ? (double)type->vocabulary * sizeof(float) : 0;
    for (int axis = 0; axis < type->shape.rank; axis++)
        bytes *= SB_MAX(type->shape.dim[axis], 1);
    return bytes;
}

// A plain environment's episodes may all end at once, and any environment may send on one tick alone.
static int fewest_ticks(const sb_graph *graph, const sb_output *output) {
    const bool may_be_one = graph->environment->plugin->environment || output->node == graph->environment ||
                            output->is_per_episode;
    return may_be_one ? 1 : graph->ticks;
}

void sb_check_footprint(const sb_graph *graph, int rows) {
    const sb_output *largest = NULL;
    double total = 0, most = 0;
    for (sb_node *const *node = graph->order; node < graph->order + graph->order_count; node++) {
        for (const sb_output *out = (*node)->outputs; out < (*node)->outputs + (*node)->output_count; out++) {
            const double bytes = bytes_of_a_row(out) * rows * fewest_ticks(graph, out);
            total += bytes;
            largest = bytes > most ? out : largest;
            most = SB_MAX(most, bytes);
        }
    }
    if (largest && total > (double)sb_memory_limit())
        sb_reject(largest->node, NULL,
                  "with %.3g GiB for %s, the activations of a batch of %d pass " SB_MEMORY_LIMIT
                  "; use a smaller batch or smaller sizes",
                  most / (1 << 30), sb_output_name(largest), rows, sb_gib(sb_memory_limit()));
}

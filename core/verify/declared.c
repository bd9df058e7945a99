// A plugin against its own word: its tables, and the types that it gave its outputs.
#include "recipe/merge.h"
#include "verify/checks.h"

#include <glib.h>
#include <math.h>
#include <string.h>

// Adds the name to those that are taken.
static void verify_row(sb_loaded loaded, const char *what, const char *name, const char *help,
                       sb_names *taken) {
    SB_REQUIRE(help && *help, "%s: the %s '%s' has no help text", loaded.name, what, name);
    for (int i = 0; i < taken->count; i++)
        SB_REQUIRE(strcmp(taken->items[i], name) != 0,
                   "%s: the %s '%s' has the name of another, or of one of the core's; rename it", loaded.name,
                   what, name);
    sb_add_name(taken, name);
}

static void verify_ports(sb_loaded loaded, const char *what, const sb_port *table) {
    sb_names taken = {0};
    for (const sb_port *port = table; port && port->name; port++) {
        verify_row(loaded, what, port->name, port->help, &taken);
        SB_REQUIRE(port->kinds, "%s: the %s '%s' lists no kind, such as SB_REAL", loaded.name, what,
                   port->name);
    }
}

void sb_verify_tables(sb_loaded loaded) {
    const sb_plugin *plugin = loaded.descriptor;
    SB_REQUIRE(plugin->doc && *plugin->doc && !strchr(plugin->doc, '\n'), "%s needs a .doc of one line",
               loaded.name);
    sb_names taken = {0};
    sb_add_option_names(&taken, plugin->learner ? sb_optimiser_options : sb_node_options);
    sb_add_names(&taken, plugin->learner ? sb_learner_keys : sb_node_keys);
    for (const sb_option *option = plugin->options; option && option->name; option++)
        verify_row(loaded, "option", option->name, option->help, &taken);
    verify_ports(loaded, "input", plugin->inputs);
    verify_ports(loaded, "output", plugin->outputs);
}

static _Noreturn SB_PRINTF(2) void blame(const sb_output *output, const char *format, ...) {
    char fault[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault, sizeof fault, format, arguments);
    va_end(arguments);
    sb_fail("%s (%s), on tick %d: %s", sb_output_name(output), output->node->loaded.name,
            output->node->graph->tick, fault);
}

static int row_of(const sb_tensor *x, size_t at) {
    return (int)(at / (x->size / sb_rows(x)));
}

static void verify_finite(const sb_output *output, const char *part, const sb_tensor *x) {
    for (size_t i = 0; x && x->dtype == SB_F32 && i < x->size; i++)
        if (!isfinite(x->f32[i]))
            blame(output,
                  "row %d of its %s holds %g; look for a division by 0, a log of 0, or memory left unset",
                  row_of(x, i), part, x->f32[i]);
}

static void verify_below(const sb_output *output, const char *what, const sb_tensor *x, size_t at, int end) {
    const int value = x->dtype == SB_U8 ? x->u8[at] : x->i32[at];
    if (value < 0 || value >= end)
        blame(output, "%s in row %d is %d, and its type allows 0 to %d", what, row_of(x, at), value, end - 1);
}

static void verify_symbols(const sb_output *output, const sb_message *message) {
    const int length = sb_width(message->value), vocabulary = output->type.vocabulary;
    const double least_total = output->type.is_ragged ? 0 : 0.999; // the rest is the chance of ending
    for (size_t row = 0; row < message->lengths->size; row++) {
        verify_below(output, "the length", message->lengths, row, length + 1);
        for (size_t at = row * length; at < row * length + message->lengths->i32[row]; at++) {
            verify_below(output, "a symbol", message->value, at, vocabulary);
            double total = 0;
            for (int symbol = 0; message->log_probs && symbol < vocabulary; symbol++)
                total += expf(message->log_probs->f32[at * vocabulary + symbol]);
            if (message->log_probs && (total > 1.001 || total < least_total))
                blame(output,
                      "the probabilities of a symbol in row %zu sum to %g; send log_probs, not logits", row,
                      total);
        }
    }
}

void sb_verify_values(const sb_output *output, const sb_message *message) {
    const sb_type *type = &output->type;
    verify_finite(output, "value", message->value);
    verify_finite(output, "log_probs", message->log_probs);
    verify_finite(output, "relaxed form", message->relaxed);
    if (type->kind == SB_SYMBOLS)
        verify_symbols(output, message);
    for (size_t i = 0; type->kind == SB_CHOICE && type->fields && i < message->value->size; i++) {
        const sb_field *field = &type->fields[i % sb_width(message->value)];
        verify_below(output, field->name, message->value, i, field->count);
    }
    for (size_t i = 0; type->kind == SB_MASK && i < message->value->size; i++)
        verify_below(output, "the mask", message->value, i, 2);
    for (size_t i = 0; message->index && i < message->index->size; i++)
        verify_below(output, "the index into the pool", message->index, i, sb_rows(message->value));
}

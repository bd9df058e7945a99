#include "cli/cli.h"

#include <glib.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *choices_of(sb_arena *arena, const sb_option *option) {
    g_autoptr(GString) choices = g_string_new(option->choices);
    g_string_replace(choices, "|", ", ", 0);
    return sb_arena_printf(arena, "%s", choices->str);
}

const char *option_values(sb_arena *arena, const sb_option *option) {
    const char *range = sb_arena_printf(arena, "%.10g to %.10g", option->low, option->high);
    switch (option->type) {
    case SB_OPTION_INT:
        return sb_arena_printf(arena, "a whole number, %s", range);
    case SB_OPTION_REAL:
        return range;
    case SB_OPTION_SCHEDULED:
        return sb_arena_printf(arena, "%s, or a schedule", range);
    case SB_OPTION_BOOL:
        return "true or false";
    case SB_OPTION_ENUM:
        return choices_of(arena, option);
    case SB_OPTION_TEXT:
        return "text";
    case SB_OPTION_PATH:
        return "a path";
    case SB_OPTION_INTS:
        return sb_arena_printf(arena, "a list of whole numbers, %s", range);
    case SB_OPTION_TEXTS:
        return "a list of text";
    case SB_OPTION_ENUMS:
        return sb_arena_printf(arena, "a list of %s", choices_of(arena, option));
    }
    return "";
}

static void print_options(sb_arena *arena, const char *title, const sb_option *table) {
    for (const sb_option *option = table; option && option->name; option++) {
        if (option == table)
            printf("\n%s\n", title);
        const char *preset = !option->preset ? "(required)" : *option->preset ? option->preset : "\"\"";
        printf("  %s: %s\n      %s (%s)\n", option->name, preset, option->help, option_values(arena, option));
    }
}

const char *port_traits(sb_arena *arena, const sb_port *port) {
    static const char *const flags[] = {"optional", "one wire or a list", "a pool", "after the step",
                                        "once an episode"};
    const char *text = sb_kinds_text(arena, port->kinds);
    for (int bit = 0; bit < SB_COUNT(flags); bit++)
        if (port->flags & (1U << bit))
            text = sb_arena_printf(arena, "%s, %s", text, flags[bit]);
    return text;
}

static void print_ports(sb_arena *arena, const char *title, const sb_port *table) {
    for (const sb_port *port = table; port && port->name; port++) {
        if (port == table)
            printf("\n%s\n", title);
        printf("  %s: %s\n      %s\n", port->name, port_traits(arena, port), port->help);
    }
}

// Opening a library runs its code, so each is opened in a child process, where it can spoil only its own
// line.
static void list_plugin(sb_arena *arena, sb_texts path, const char *name) {
    fflush(stdout);
    const pid_t child = fork();
    if (!child) {
        printf("%-26s %s\n", name, sb_open_plugin(arena, path, name, (sb_place){name, 0}).descriptor->doc);
        fflush(stdout);
        _exit(SB_DONE);
    }
    int status;
    SB_REQUIRE(child > 0 && waitpid(child, &status, 0) == child, "cannot start a process: %m");
    if (status)
        printf("%-26s (broken: %s)\n", name,
               WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it does not load");
}

sb_status plugins_command(const arguments *args) {
    sb_arena *arena = args->arena;
    const sb_texts path = sb_search_path(arena, (sb_texts){0});
    if (!args->operand_count) {
        const sb_texts names = sb_list_plugins(arena, path);
        for (int i = 0; i < names.count; i++)
            list_plugin(arena, path, names.items[i]);
        return SB_DONE;
    }
    const sb_loaded loaded = sb_open_plugin(arena, path, args->operands[0], (sb_place){args->operands[0], 0});
    printf("%s: %s\n", loaded.name, loaded.descriptor->doc);
    print_options(arena, "Options", loaded.descriptor->options);
    if (loaded.descriptor->learner)
        print_options(arena, "Options of every learner", sb_learner_options(arena, loaded.descriptor));
    print_ports(arena, "Inputs", loaded.descriptor->inputs);
    print_ports(arena, "Outputs", loaded.descriptor->outputs);
    return SB_DONE;
}

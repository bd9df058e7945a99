// The reference of options and ports, as Markdown, from the same tables that recipes are checked against.
#include "cli/cli.h"

#include <stdio.h>
#include <string.h>

static void print_text(const char *text) {
    for (; text && *text; text++)
        printf(strchr("|<", *text) ? "\\%c" : "%c", *text);
}

static void print_row(const char *name, const char *const *cells, int count) {
    printf("| `%s` |", name);
    for (int i = 0; i < count; i++) {
        putchar(' ');
        print_text(cells[i]);
        fputs(" |", stdout);
    }
    putchar('\n');
}

static void print_options(sb_arena *arena, const sb_option *table) {
    for (const sb_option *option = table; option && option->name; option++) {
        if (option == table)
            puts("\n| Option | Default | Values | Meaning |\n|---|---|---|---|");
        const char *preset = option->preset
                                 ? sb_arena_printf(arena, "`%s`", *option->preset ? option->preset : "\"\"")
                                 : "required";
        print_row(option->name, (const char *[]){preset, option_values(arena, option), option->help}, 3);
    }
}

static void print_ports(sb_arena *arena, const char *title, const sb_port *table) {
    for (const sb_port *port = table; port && port->name; port++) {
        if (port == table)
            printf("\n| %s | Carries | Meaning |\n|---|---|---|\n", title);
        print_row(port->name, (const char *[]){port_traits(arena, port), port->help}, 2);
    }
}

static void print_core_options(sb_arena *arena) {
    static const struct {
        const char *title;
        const sb_option *table;
    } sections[] = {
        {"A recipe", sb_recipe_options},          {"A stage", sb_stage_options},
        {"An evaluation", sb_evaluation_options}, {"A load", sb_load_options},
        {"Every node", sb_node_options},          {"Every learner", sb_optimiser_options},
    };
    puts("\n## The core");
    for (int i = 0; i < SB_COUNT(sections); i++) {
        printf("\n### %s\n", sections[i].title);
        print_options(arena, sections[i].table);
    }
}

sb_status reference_command(const arguments *args) {
    sb_arena *arena = args->arena;
    const sb_texts path = sb_search_path(arena, (sb_texts){0}), names = sb_list_plugins(arena, path);
    const sb_plugin **plugins = sb_arena_alloc(arena, names.count, sizeof(sb_plugin *));
    for (int i = 0; i < names.count; i++)
        plugins[i] = sb_open_plugin(arena, path, names.items[i], (sb_place){names.items[i], 0}).descriptor;

    puts("# Options and ports\n\nThis page is the output of `sabir reference`, which reads the plugins' own "
         "tables.\n"
         "`sabir plugins NAME` shows one plugin.\n\n| Plugin | Purpose |\n|---|---|");
    for (int i = 0; i < names.count; i++) {
        const char *name = names.items[i], *slash = strchr(name, '/');
        printf("| [%s](#%.*s%s) | ", name, (int)(slash - name), name, slash + 1);
        print_text(plugins[i]->doc);
        puts(" |");
    }
    print_core_options(arena);
    puts("\n## Plugins");
    for (int i = 0; i < names.count; i++) {
        printf("\n### %s\n\n", names.items[i]);
        print_text(plugins[i]->doc);
        puts(".");
        print_options(arena, plugins[i]->options);
        print_ports(arena, "Input", plugins[i]->inputs);
        print_ports(arena, "Output", plugins[i]->outputs);
    }
    return SB_DONE;
}

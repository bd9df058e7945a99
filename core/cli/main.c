#include "cli/cli.h"
#include "recipe/sweep.h"

#include <glib.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

enum {
    OUT = 1 << 0,
    STEPS = 1 << 1,
    THREADS = 1 << 2,
    JSON = 1 << 3,
    JOBS = 1 << 4,
    SLURM = 1 << 5,
    ONLY = 1 << 6,
    DESPITE_CHANGES = 1 << 7
};

typedef struct {
    const char *name, *operands;
    int fewest, most; // operands
    unsigned flags;
    sb_status (*run)(const arguments *args);
    const char *help;
} command;

static const command commands[] = {
    {"run", "RECIPE [KEY=VALUE...]", 1, INT_MAX, OUT | STEPS | THREADS, run_command, "Run a recipe"},
    {"eval", "DIR [KEY=VALUE...]", 1, INT_MAX, OUT | THREADS, eval_command, "Test a run's checkpoint again"},
    {"sweep", "RECIPE [KEY=A,B,C...]", 1, INT_MAX, OUT | STEPS | THREADS | JOBS | SLURM, sweep_command,
     "Run a recipe's variants and seeds, and compare them"},
    {"resume", "DIR", 1, 1, JOBS | SLURM | ONLY | DESPITE_CHANGES, resume_command,
     "Continue a stopped run or sweep"},
    {"report", "DIR...", 1, INT_MAX, OUT, report_command, "Write one page that compares runs"},
    {"check", "RECIPE [KEY=VALUE...]", 1, INT_MAX, STEPS, check_command,
     "Check a recipe and print its wiring"},
    {"check", "KIND/NAME [RECIPE]", 1, INT_MAX, STEPS, check_command, "Try a plugin for common faults"},
    {"analyze", "FILE [KEY=VALUE...]", 1, INT_MAX, THREADS | JSON, analyze_command,
     "Measure the language of a corpus"},
    {"plugins", "[NAME]", 0, 1, 0, plugins_command, "List the plugins, or one's options and ports"},
    {"reference", "", 0, 0, 0, reference_command, "Print all options and ports, as Markdown"},
    {"new", "KIND/NAME DIR", 2, 2, 0, new_command, "Start a plugin project"},
};

static void print_usage(FILE *out) {
    fputs("Sabir: neural agents invent a language by playing games.\n\n", out);
    for (const command *c = commands; c < commands + SB_COUNT(commands); c++)
        fprintf(out, "  sabir %-9s %-23s %s\n", c->name, c->operands, c->help);
    fputs("\nKEY is `seed`, one of the recipe's vars, or a dotted path such as nodes.speaker.length.\n"
          "`sabir COMMAND --help` lists a command's flags.\n",
          out);
}

static const command *find_command(const char *name) {
    sb_names names = {0};
    for (const command *c = commands; c < commands + SB_COUNT(commands); c++) {
        if (!strcmp(c->name, name))
            return c;
        sb_add_name(&names, c->name);
    }
    sb_refuse_name((sb_place){name, 0}, "there is no command", name, &names);
}

static const char *read_text(sb_arena *arena, char *text) {
    const char *kept = text ? sb_arena_printf(arena, "%s", text) : NULL;
    g_free(text);
    return kept;
}

static int read_count(sb_arena *arena, const char *flag, char *text, int low, int high, int absent) {
    if (!text)
        return absent;
    int count;
    sb_value *value = sb_text_new(arena, text, (sb_place){sb_arena_printf(arena, "%s %s", flag, text), 0});
    g_free(text);
    sb_read_option(&(sb_option_reader){.arena = arena},
                   &(sb_option){flag, SB_OPTION_INT, .low = low, .high = high}, value, &count);
    return count;
}

// `argv` starts at the command's name.
static arguments parse(const command *c, int argc, char **argv) {
    char *out = NULL, *steps = NULL, *threads = NULL, *jobs = NULL, *only = NULL;
    gboolean json = false, slurm = false, despite_changes = false;
    const GOptionEntry flags[] = {
        {"out", 0, 0, G_OPTION_ARG_FILENAME, &out, "The folder to write; by default a new one under runs/",
         "DIR"},
        {"steps", 0, 0, G_OPTION_ARG_FILENAME, &steps, "The length of each stage", "N"},
        {"threads", 0, 0, G_OPTION_ARG_FILENAME, &threads, "For each run; by default its share of the cores",
         "N"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print one flat JSON object", NULL},
        {"jobs", 0, 0, G_OPTION_ARG_FILENAME, &jobs, "How many of a sweep's jobs run at once", "N"},
        {"slurm", 0, 0, G_OPTION_ARG_NONE, &slurm, "Submit a sweep's jobs to Slurm", NULL},
        {"only", 0, 0, G_OPTION_ARG_FILENAME, &only, "Run one job of a sweep", "JOB"},
        {"despite-changes", 0, 0, G_OPTION_ARG_NONE, &despite_changes,
         "Go on even if data files or your own plugins have changed", NULL},
    };
    arguments args = {.arena = sb_arena_new()};
    g_set_prgname(sb_arena_printf(args.arena, "sabir %s", c->name));
    g_autoptr(GOptionContext) context = g_option_context_new(c->operands);
    g_option_context_set_summary(context, c->help);
    for (int i = 0; i < SB_COUNT(flags); i++)
        if (c->flags & (1U << i))
            g_option_context_add_main_entries(context, (GOptionEntry[]){flags[i], {0}}, NULL);
    GError *error = NULL;
    if (!g_option_context_parse(context, &argc, &argv, &error))
        sb_mistake("%s; see `sabir %s --help`", error->message, c->name);
    if (argc - 1 < c->fewest || argc - 1 > c->most)
        sb_mistake("usage: sabir %s %s; see `sabir %s --help`", c->name, c->operands, c->name);

    args.operands = argv + 1;
    args.operand_count = argc - 1;
    args.out = read_text(args.arena, out);
    args.only = read_text(args.arena, only);
    args.slurm = slurm;
    args.despite_changes = despite_changes;
    args.jobs = read_count(args.arena, "--jobs", jobs, 1, SB_MOST_JOBS, 0);
    args.json = json;
    args.steps = read_count(args.arena, "--steps", steps, 0, 2000000000, -1);
    args.threads = read_count(args.arena, "--threads", threads, 1, SB_MAX_THREADS, 0);
    sb_set_threads(args.threads ?: sb_usual_threads()); // for loading data; a run then sets its own number
    return args;
}

int main(int argc, char **argv) {
    if (argc < 2) {
        print_usage(stderr);
        return SB_MISTAKE;
    }
    if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
        print_usage(stdout);
        return SB_DONE;
    }
    if (!strcmp(argv[1], "--version")) {
        puts("sabir " SB_VERSION);
        return SB_DONE;
    }
    explain_crashes();
    const command *c = find_command(argv[1]);
    const arguments args = parse(c, argc - 1, argv + 1);
    const sb_status status = c->run(&args);
    sb_arena_free(args.arena);
    return (int)status;
}

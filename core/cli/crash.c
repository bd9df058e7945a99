// A crash says whose code it was in, and exits like any other failure. Files are written atomically, so what
// a run has saved is whole.
#include "cli/cli.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <glib.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FRAMES = 64, STACK_BYTES = 1 << 17, LAST_WORDS_SECONDS = 5 };

// The innermost plugin on the stack, or NULL.
static const char *plugin_among(void *const *frames, int count) {
    for (int i = 0; i < count; i++) {
        Dl_info place;
        void *library = dladdr(frames[i], &place) ? dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
        if (library && dlsym(library, "sabir_plugin"))
            return place.dli_fname;
    }
    return NULL;
}

// Little of this is safe in a handler, but the process is lost anyway, and the alarm ends any deadlock.
static void report_crash(int number) {
    alarm(LAST_WORDS_SECONDS);
    void *frames[FRAMES];
    const int count = backtrace(frames, FRAMES);
    const char *plugin = plugin_among(frames, count);
    dprintf(STDERR_FILENO, "\n");
    backtrace_symbols_fd(frames + 1, count - 1, STDERR_FILENO);
    dprintf(STDERR_FILENO, "error: %s in %s%s; a run keeps its last checkpoint, for `sabir resume`\n",
            strsignal(number), plugin ? "or under the plugin " : "Sabir", plugin ?: "");
    if (number == SIGBUS)
        dprintf(STDERR_FILENO,
                "The likeliest cause is a data file or a plugin that was overwritten during the run.\n");
    _exit(SB_FAILURE);
}

// Jansson would go on without the value, and so could save a file with parts missing.
static void *allocate_or_fail(size_t size) {
    void *memory = malloc(size ?: 1);
    SB_REQUIRE(memory, "out of memory: could not get %zu bytes", size);
    return memory;
}

// GLib would trap. Its errors, unlike its warnings, are nearly all allocations that failed.
static void fail_for_glib(const char *domain, GLogLevelFlags level, const char *message, void *context) {
    (void)domain, (void)level, (void)context;
    sb_fail("%s%s", strstr(message, "alloc") ? "out of memory: " : "", message);
}

void explain_crashes(void) {
    static char stack[STACK_BYTES]; // so that a stack overflow is reported too
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    const struct sigaction action = {.sa_handler = report_crash,
                                     .sa_flags = (int)(SA_ONSTACK | SA_RESETHAND)};
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP};
    for (int i = 0; i < SB_COUNT(fatal); i++)
        sigaction(fatal[i], &action, NULL);
    json_set_alloc_funcs(allocate_or_fail, free);
    g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL | G_LOG_FLAG_RECURSION, fail_for_glib,
                      NULL);
    signal(SIGXFSZ, SIG_IGN); // a write past a quota then fails like one to a full disk
}

#include <sabir/base.h>

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

static sb_failure_handler *handler;
static void *handler_context;

void sb_on_failure(sb_failure_handler *new_handler, void *context) {
    handler = new_handler;
    handler_context = context;
}

// Failing must not need the heap, which may be what ran out.
enum { LONGEST_MESSAGE = 8192 };

static _Noreturn void stop(sb_status status, const char *message) {
    sb_failure_handler *once = handler;
    handler = NULL;
    if (once)
        once(status, message, handler_context);
    fprintf(stderr, "error: %s\n", message);
    fflush(NULL);
    _exit((int)status); // no exit handlers: other threads may be at work, and memory is still in use
}

void sb_fail(const char *format, ...) {
    char message[LONGEST_MESSAGE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    stop(SB_FAILURE, message);
}

void sb_mistake(const char *format, ...) {
    char message[LONGEST_MESSAGE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    stop(SB_MISTAKE, message);
}

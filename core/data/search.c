#include <sabir/dataset.h>
#include <sabir/threads.h>

#include <stdatomic.h>

typedef struct {
    int begin;
    sb_test *test;
    const void *context;
    _Atomic int found;
} search;

static void search_part(void *context, int begin, int end, int part) {
    search *s = context;
    for (int i = s->begin + begin; i < s->begin + end && i < s->found; i++) {
        if (!s->test(s->context, i, part))
            continue;
        for (int found = s->found; i < found && !atomic_compare_exchange_weak(&s->found, &found, i);) {
        }
    }
}

int sb_find_first(int begin, int end, size_t cost, sb_test *test, const void *context) {
    search s = {begin, test, context, end};
    sb_parallel(end - begin, cost, search_part, &s);
    return s.found;
}

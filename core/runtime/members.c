#include "runtime/members.h"

#include <string.h>

enum { MOST_PAIRINGS = SB_MOST_MEMBERS * SB_MOST_MEMBERS };

sb_node *sb_population_of(const sb_node *node) {
    if (node->trainer || !*node->settings.population)
        return NULL;
    const sb_value *name = sb_get(node->written, "population");
    sb_node *population = sb_named_node(node->graph, name);
    if (!population->plugin->pick)
        sb_refuse(name->place, "%s (%s) is not a population; name a node that picks members",
                  population->name, population->loaded.name);
    if (!node->plugin->forward || node->plugin->finish || node->plugin->pick)
        sb_refuse(name->place, "%s (%s) is not an agent, so it cannot belong to a population", node->name,
                  node->loaded.name);
    return population;
}

void sb_set_members(sb_node *population, int count, int tested) {
    SB_REQUIRE(count >= 1 && count <= SB_MOST_MEMBERS && tested >= SB_ALL_MEMBERS && tested < count,
               "%s asks for %d members, and to test number %d", population->loaded.name, count, tested);
    population->members = (sb_members){count, tested, 0};
    if (!population->graph->learner_count && sb_pairings(population->graph) > MOST_PAIRINGS)
        sb_reject(population, NULL, "the combinations of members pass the limit of %d; test fewer",
                  MOST_PAIRINGS);
}

int sb_member(const sb_node *population) {
    return population->members.playing;
}

void sb_set_up_copies(sb_node *node) {
    const int count = node->population ? node->population->members.count : 1;
    const size_t size = node->plugin->state_size;
    SB_REQUIRE(count, "%s must call sb_set_members in its setup", node->population->loaded.name);
    node->copies = node->copies ?: sb_arena_alloc(node->graph->arena, count, sizeof *node->copies);
    for (int i = 0; i < count; i++)
        node->copies[i] =
            i ? memcpy(sb_arena_alloc(node->graph->arena, 1, size), node->state, size) : node->state;
    for (int i = 0; node->plugin->setup && i < count; i++) {
        node->scope.member = i;
        node->plugin->setup(node, node->copies[i]);
    }
    node->scope.member = 0;
}

void sb_destroy_copies(sb_node *node) {
    for (int i = 0; node->plugin->destroy && i < (node->population ? node->population->members.count : 1);
         i++)
        node->plugin->destroy(node, node->copies[i]);
}

void sb_reset_member(sb_node *population, int member, sb_random random) {
    const sb_graph *graph = population->graph;
    for (sb_node *const *node = graph->order; node < graph->order + graph->order_count; node++) {
        if ((*node)->population != population)
            continue;
        for (sb_entry *entry = sb_store_first(graph->workspace->store); entry; entry = entry->next)
            if (entry->member == member && !strcmp(entry->owner, (*node)->scope.owner))
                sb_initialise(entry, random);
    }
}

// Schedules write to the first copy alone.
static void bring_in_copies(sb_graph *graph) {
    for (int i = 0; i < graph->order_count; i++) {
        sb_node *node = graph->order[i];
        if (!node->population)
            continue;
        node->state = node->copies[sb_member(node->population)];
        for (const sb_option *option = node->plugin->options; option && option->name; option++)
            if (option->type == SB_OPTION_SCHEDULED)
                memmove((char *)node->state + option->offset, (char *)node->copies[0] + option->offset,
                        sizeof(float));
    }
}

void sb_pick_members(sb_graph *graph, int step) {
    for (int i = 0; i < graph->order_count; i++) {
        sb_node *node = graph->order[i];
        if (!node->plugin->pick)
            continue;
        const int member =
            node->plugin->pick(node, node->state, sb_fork(sb_fork_named(node->stream, "/pick"), step));
        SB_REQUIRE(member >= 0 && member < node->members.count, "%s picks member %d of %d", node->name,
                   member, node->members.count);
        node->members.playing = member;
    }
    bring_in_copies(graph);
}

static int tested_count(const sb_node *node) {
    return node->members.tested == SB_ALL_MEMBERS ? node->members.count : 1;
}

int sb_pairings(const sb_graph *graph) {
    int count = 1;
    for (int i = 0; i < graph->order_count; i++)
        count *= tested_count(graph->order[i]);
    return count;
}

void sb_use_pairing(sb_graph *graph, int pairing) {
    for (int i = 0; i < graph->order_count; pairing /= tested_count(graph->order[i++])) {
        sb_members *members = &graph->order[i]->members;
        members->playing = members->tested == SB_ALL_MEMBERS ? pairing % members->count : members->tested;
    }
    bring_in_copies(graph);
}

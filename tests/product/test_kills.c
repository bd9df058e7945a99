// SIGKILL at random moments loses nothing. SABIR_TEST_KILLS sets how many must land in all, and
// SABIR_TEST_SEED picks the moments.
#include "recovery.h"

#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define RUN(recipe, threads) LIST("run", ENDURANCE recipe, "--threads", threads, "--out", "run")

enum { SCENARIOS = 5, USUAL_KILLS = 20, MOST_TRIES_A_KILL = 20 };

typedef enum { STARTING, SAVING, EVALUATING, REPORTING, TRAINING, MOMENTS } moment;
static const char *const moment_names[] = {"before the first checkpoint", "while saving one",
                                           "in an evaluation that writes files", "before the report was out",
                                           "in training or another evaluation"};
static int landed[MOMENTS], landed_on_resumes;

static bool has(const char *pattern) {
    glob_t found;
    const bool any = !glob(text("run/{,*/,history/*/}%s", pattern), GLOB_BRACE, NULL, &found);
    globfree(&found);
    return any;
}

// Going by what was left.
static moment moment_of_kill(void) {
    if (has("checkpoint.safetensors?*"))
        return SAVING;
    if (!has("checkpoint.safetensors"))
        return STARTING;
    if (has("messages.jsonl?*"))
        return EVALUATING;
    return exists("run/summary.json") && strstr(read_text("run/summary.json"), "\"done\"") ? REPORTING
                                                                                           : TRAINING;
}

static void lead_a_group(void *context) {
    (void)context;
    setpgid(0, 0);
}

// Whether the kill came before the end. A sweep's jobs die with it, or are left to notice that it has gone.
static bool kill_after(const char *const *command, gint64 microseconds, bool with_jobs) {
    GSubprocess *process = start_sabir_in((surroundings){.prepare = lead_a_group}, command);
    g_usleep(microseconds);
    const char *id = g_subprocess_get_identifier(process);
    const pid_t group = id && with_jobs ? (pid_t)strtol(id, NULL, 10) : 0;
    if (group > 1)
        kill(-group, SIGKILL);
    g_subprocess_force_exit(process);
    const outcome result = wait_for(process);
    if (result.status != 128 + SIGKILL)
        expect_status(result, 0);
    return result.status && !exists("run/report.html");
}

static void survives_kills(void **state, const char *const *command) {
    (void)state;
    g_autoptr(GRand) random =
        g_rand_new_with_seed(number_from("SABIR_TEST_SEED", 1) + g_str_hash(command[1]));
    const gint64 start = g_get_monotonic_time();
    run_unbroken(command);
    double span = (double)(g_get_monotonic_time() - start);
    const int wanted = (number_from("SABIR_TEST_KILLS", USUAL_KILLS) + SCENARIOS - 1) / SCENARIOS;
    for (int kills = 0, tries = 0, in_a_row = 0; kills < wanted; tries++) {
        assert_true(tries < MOST_TRIES_A_KILL * wanted);
        const char *const *next = way_on(command);
        // A resume has less left to do.
        const double share = g_rand_double(random) / (next == command ? 1 : 1 + in_a_row);
        const bool has_landed = kill_after(next, (gint64)(share * span), g_rand_boolean(random));
        if (has_landed) {
            kills++, in_a_row++;
            landed[moment_of_kill()]++;
            landed_on_resumes += next != command;
        } else if (next == command) {
            span *= 0.9; // the machine was busier when it was measured
        }
        if (!has_landed || kills == wanted || g_rand_int_range(random, 0, 3) == 0) {
            assert_recovers(command);
            in_a_row = 0;
        }
    }
}

static void reinforce_and_then_bptt(void **state) {
    survives_kills(state, RUN("stages.yaml", "2"));
}

static void ppo_in_turns_with_reinforce(void **state) {
    survives_kills(state, RUN("turns.yaml", "1"));
}

static void populations(void **state) {
    survives_kills(state, RUN("population.yaml", "1"));
}

static void episodes_of_several_ticks(void **state) {
    survives_kills(state, RUN("particles.yaml", "3"));
}

static void a_sweep_whose_jobs_need_others(void **state) {
    survives_kills(state, LIST("sweep", ENDURANCE "sweep.yaml", "--jobs", "2", "--out", "run"));
}

static int tally(void **state) {
    (void)state;
    for (moment m = 0; m < MOMENTS; m++)
        printf("%4d kills %s\n", landed[m], moment_names[m]);
    printf("%4d of all these were of a resume\n", landed_on_resumes);
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[SCENARIOS] = {
        PRODUCT_TEST(reinforce_and_then_bptt),
        PRODUCT_TEST(ppo_in_turns_with_reinforce),
        PRODUCT_TEST(populations),
        PRODUCT_TEST(episodes_of_several_ticks),
        PRODUCT_TEST(a_sweep_whose_jobs_need_others),
    };
    return cmocka_run_group_tests(tests, NULL, tally);
}

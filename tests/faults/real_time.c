/* What a prepared run may not do: allocate, on any backend; and on cpu with one thread, lock or
 * make a system call. */
#include "imports.h"
#include "injector.h"
#include "scenarios.h"

#include <fnmatch.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum outcome { RAN_CLEANLY, WRONG_RESULT, CALLED_THE_C_LIBRARY, NO_SECCOMP, MADE_A_SYSTEM_CALL };

/* Validation copies every operand. Those scenarios prepare by a first run. */
static scenario without_validation(const scenario *script)
{
    scenario plain = *script;
    plain.validate = EPI_OFF;
    int count = step_count(script);
    if (script->validate == EPI_ON) plain.steps[count] = plain.steps[count - 1];
    return plain;
}

static scene prepared_scene(const scenario *script, const char *backend, int steps_left)
{
    scene s = scene_create(script);
    EXPECT_OK(scene_open(&s, backend));
    for (int i = 0; i < step_count(script) - steps_left; i++) EXPECT_OK(script->steps[i](&s));
    scene_set_input(&s, 0);
    return s;
}

static epi_status take_last_step(scene *s)
{
    return s->script->steps[step_count(s->script) - 1](s);
}

TEST_EACH(a_prepared_run_allocates_nothing, scenarios_to_run() - FIRST_RUN)
{
    injector_install();
    const scenario script = without_validation(&scenarios[FIRST_RUN + _i]);
    scene s = prepared_scene(&script, NULL, 1);
    long before = acquisitions();
    EXPECT_OK(take_last_step(&s));
    EXPECT(before > 0 && acquisitions() == before, "%s: the run acquired %ld things", script.name,
           acquisitions() - before);
    scene_destroy(&s);
}

static void forbidden(void)
{
    _exit(CALLED_THE_C_LIBRARY);
}

/* All but functions that only compute. */
static void *forbid(void *library, const char *name)
{
    (void)library;
    const char *pure = "@(mem@(cpy|move|set|cmp)|__tls_get_addr|@(sqrt|fma|fmin|fmax|ldexp|logb|"
                       "round|trunc|floor|ceil|nearbyint|rint|sincos)?(f|l))";
    return fnmatch(pure, name, FNM_EXTMATCH) == 0 ? NULL : (void *)forbidden;
}

static bool forbid_system_calls(void)
{
    struct sock_filter only_exit[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    struct sock_fprog program = {COUNT_OF(only_exit), only_exit};
    return prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program, 0, 0) == 0;
}

/* Takes a step in a child process that ends at the first thing forbidden. */
static enum outcome confined(scene *s, step *take)
{
    float *expected = expected_result(s->script, 0);
    pid_t child = fork();
    if (child == 0) {
        redirect_imports(epicycle_library(), forbid);
        if (!forbid_system_calls()) _exit(NO_SECCOMP);
        _exit(take(s) == EPI_OK && result_matches(s, expected) ? RAN_CLEANLY : WRONG_RESULT);
    }
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    free(expected);
    if (WIFEXITED(status)) return (enum outcome)WEXITSTATUS(status);
    ck_assert_int_eq(WTERMSIG(status), SIGSYS);
    return MADE_A_SYSTEM_CALL;
}

TEST_EACH(on_cpu_it_takes_no_lock_and_makes_no_system_call, SCENARIO_COUNT - FIRST_RUN)
{
    scenario script = without_validation(&scenarios[FIRST_RUN + _i]);
    script.threads = 1;
    scene s = prepared_scene(&script, "cpu", 1);
    enum outcome outcome = confined(&s, take_last_step);
    scene_destroy(&s);
    if (outcome == NO_SECCOMP) SKIP("this system has no seccomp filters");
    ck_assert_int_eq(outcome, RAN_CLEANLY);
}

static epi_status ask_for_the_parent(scene *s)
{
    (void)s;
    return getppid() ? EPI_OK : EPI_ERROR_ARGUMENT;
}

TEST(on_cpu_an_unprepared_run_and_a_system_call_are_seen)
{
    scene s = prepared_scene(find_scenario("a transform of pointers"), "cpu", 2);
    enum outcome unprepared = confined(&s, take_last_step),
                 asked = confined(&s, ask_for_the_parent);
    scene_destroy(&s);
    if (asked == NO_SECCOMP) SKIP("this system has no seccomp filters");
    ck_assert_int_eq(unprepared, CALLED_THE_C_LIBRARY);
    ck_assert_int_eq(asked, MADE_A_SYSTEM_CALL);
}

#include "tracee/isolation/runs.h"

#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "tracee/isolation/descendants.h"
#include "tracee/isolation/descriptors.h"
#include "tracee/isolation/guard.h"
#include "tracee/isolation/sandbox.h"

static const int handled[] = { SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGXFSZ };

struct hs_runs {
	char **program;
	bool is_repeatable, has_taken_effect;
	struct hs_child_setup setup;
	struct sigaction dispositions[G_N_ELEMENTS(handled)];
	struct rlimit open_files;
	struct hs_descriptors *descriptors;
	struct hs_fifos *fifos;
	struct hs_sandbox *sandbox;
	struct hs_guard *guard;
	struct hs_drain *drain;
	GByteArray *errors;
	char *refusal, *why_no_sandbox;
};

static volatile sig_atomic_t interruption;
static volatile sig_atomic_t real_child = -1; /* a pidfd, while a run has real effects */

static void on_signal(int number, siginfo_t *info, G_GNUC_UNUSED void *context)
{
	static const char notice[] = "hwsamp: the command is left to finish, so that its output is "
				     "whole; signal again to end it\n";
	int saved_errno = errno;

	/* A write that fails is to be reported, not to kill us. */
	if (number == SIGPIPE || number == SIGXFSZ)
		return;
	/* A terminal has signalled the command too. */
	if (real_child >= 0 && info->si_code != SI_KERNEL) {
		if (interruption)
			pidfd_send_signal(real_child, number, NULL, 0);
		else
			(void)!write(STDERR_FILENO, notice, sizeof(notice) - 1);
	}
	interruption = number;
	errno = saved_errno;
}

static void restore_dispositions(const struct hs_runs *runs)
{
	for (size_t i = 0; i < G_N_ELEMENTS(handled); i++)
		sigaction(handled[i], &runs->dispositions[i], NULL);
}

static int prepare_child(void *context)
{
	const struct hs_runs *runs = context;

	restore_dispositions(runs);
	if (runs->sandbox && hs_sandbox_enter(runs->sandbox))
		return -1;
	if (runs->setup.is_disposable)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (hs_descriptors_install(runs->descriptors) < 0 ||
	    (runs->guard && hs_guard_install(runs->guard)))
		return -1;
	return setrlimit(RLIMIT_NOFILE, &runs->open_files); /* sampling raises ours */
}

static void note_child(void *context, int pid)
{
	struct hs_runs *runs = context;

	if (!runs->setup.is_disposable)
		real_child = pidfd_open(pid, 0);
	runs->has_taken_effect |= !runs->drain;
}

struct hs_runs *hs_runs_new(char **program, bool is_repeatable)
{
	struct sigaction action = { .sa_sigaction = on_signal,
				    .sa_flags = SA_SIGINFO | SA_RESTART };
	struct hs_runs *runs = g_new(struct hs_runs, 1);

	*runs = (struct hs_runs){
		.program = program,
		.is_repeatable = is_repeatable,
		.setup = { runs, prepare_child, note_child, false },
		.descriptors = hs_descriptors_new(),
		.fifos = hs_fifos_new(),
		.errors = g_byte_array_new(),
	};
	getrlimit(RLIMIT_NOFILE, &runs->open_files);
	signal(SIGCHLD, SIG_DFL);
	interruption = 0;
	for (size_t i = 0; i < G_N_ELEMENTS(handled); i++)
		if (!sigaction(handled[i], NULL, &runs->dispositions[i]) &&
		    runs->dispositions[i].sa_handler != SIG_IGN) /* nohup keeps its meaning */
			sigaction(handled[i], &action, NULL);
	return runs;
}

void hs_runs_free(struct hs_runs *runs)
{
	if (!runs)
		return;
	hs_sandbox_close(runs->sandbox);
	hs_fifos_free(runs->fifos);
	hs_descriptors_free(runs->descriptors);
	restore_dispositions(runs);
	g_byte_array_unref(runs->errors);
	g_free(runs->refusal);
	g_free(runs->why_no_sandbox);
	g_free(runs);
}

static int fail_if_interrupted(struct hs_err *err)
{
	return interruption ? hs_fail(err, EINTR, NULL, "interrupted") : 0;
}

static int contain(struct hs_runs *runs, struct hs_err *err)
{
	struct hs_err why;

	if (!runs->why_no_sandbox && hs_sandbox_open(runs->program, &runs->sandbox, &why))
		runs->why_no_sandbox = g_strdup(why.cause);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	int ret = hs_guard_start(runs->sandbox ? HS_GUARD_SANDBOX : HS_GUARD_EVERYTHING,
				 runs->fifos, &interruption, &runs->guard, err);

	if (ret && !err->remedy)
		err->remedy = HS_REPEATABLE_REMEDY;
	return ret;
}

int hs_runs_begin_rehearsal(struct hs_runs *runs, const struct hs_child_setup **setup,
			    struct hs_err *err)
{
	*setup = &runs->setup;
	runs->setup.is_disposable = !runs->is_repeatable;
	g_clear_pointer(&runs->sandbox, hs_sandbox_close);
	g_byte_array_set_size(runs->errors, 0);
	int ret = fail_if_interrupted(err) ?: runs->setup.is_disposable ? contain(runs, err) : 0;

	ret = ret ?: hs_drain_start(&runs->drain, err);
	hs_fifos_begin(runs->fifos, runs->drain);
	return ret ?: hs_descriptors_begin(runs->descriptors, runs->drain, runs->errors, err);
}

int hs_runs_begin_real(struct hs_runs *runs, const struct hs_child_setup **setup,
		       struct hs_err *err)
{
	int ret = fail_if_interrupted(err);

	*setup = &runs->setup;
	runs->setup.is_disposable = false;
	g_clear_pointer(&runs->sandbox, hs_sandbox_close);
	hs_fifos_begin(runs->fifos, NULL);
	if (!ret && hs_fifos_were_read(runs->fifos))
		ret = hs_guard_start(HS_GUARD_FIFOS, runs->fifos, &interruption, &runs->guard, err);
	return ret ?: hs_descriptors_begin(runs->descriptors, NULL, runs->errors, err);
}

int hs_runs_end(struct hs_runs *runs, struct hs_err *err)
{
	hs_auto_fd int G_GNUC_UNUSED child = real_child;

	real_child = -1;
	if (runs->setup.is_disposable) {
		hs_end_guarded_descendants();
		prctl(PR_SET_CHILD_SUBREAPER, 0);
	}
	char *refusal = hs_guard_stop(g_steal_pointer(&runs->guard));

	if (refusal) {
		g_free(runs->refusal);
		runs->refusal = refusal;
	}
	int ret = hs_descriptors_end(runs->descriptors, runs->errors, err);

	ret = hs_fifos_end(runs->fifos, err) ?: ret;
	g_clear_pointer(&runs->drain, hs_drain_free);
	return (runs->has_taken_effect ? 0 : fail_if_interrupted(err)) ?: ret;
}

struct hs_runs_state hs_runs_state(const struct hs_runs *runs)
{
	return (struct hs_runs_state){
		.has_taken_effect = runs->has_taken_effect,
		.interruption = interruption,
		.why_no_sandbox = runs->why_no_sandbox,
		.root = runs->sandbox ? hs_sandbox_root(runs->sandbox) : "",
		.refusal = runs->refusal,
		.errors = runs->errors,
		.input = hs_descriptors_input_copy(runs->descriptors),
	};
}

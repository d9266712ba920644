#include "regions/counted/run_series.h"

#include "regions/counted/counting.h"
#include "regions/model/regions_directory.h"

void hs_series_init(struct hs_run_series *command, const struct hs_regions_request *request,
		    const char *workspace)
{
	*command = (struct hs_run_series){
		.request = request,
		.workspace = workspace,
		.recording = g_build_filename(workspace, HS_SAMPLING_FILE, NULL),
		.runs = hs_runs_new(request->program, request->is_repeatable),
		.run_count = 1,
	};
}

void hs_series_release(struct hs_run_series *command)
{
	hs_runs_free(command->runs);
	g_free(command->recording);
}

static int run(struct hs_run_series *command, bool is_real, hs_run_function *function,
	       void *context, struct hs_err *err)
{
	struct hs_target target = { .kind = HS_TARGET_COMMAND,
				    .program = command->request->program };
	struct hs_err at_end;
	int ret = is_real ? hs_runs_begin_real(command->runs, &target.setup, err)
			  : hs_runs_begin_rehearsal(command->runs, &target.setup, err);

	command->request->messages->progress(0);
	if (!ret && !is_real && command->mask)
		target.setup = hs_cpu_mask_setup(command->mask, target.setup);
	ret = ret ?: function(context, &target, err);
	int end = hs_runs_end(command->runs, &at_end);

	/* An interruption, or input that was cut short, is the cause of all else. */
	if (end)
		*err = at_end;
	return end ?: ret;
}

int hs_series_run(struct hs_run_series *command, const char *purpose, hs_run_function *function,
		  void *context, struct hs_err *err)
{
	struct hs_err cause;

	command->request->messages->say("run %d of %d: %s", ++command->run, command->run_count,
					purpose);
	int ret = run(command, command->run == command->run_count, function, context, &cause);

	command->has_misbehaved = ret == -ECANCELED;
	return ret ? hs_fail(err, -ret, cause.remedy, "run %d: %s", command->run, cause.cause) : 0;
}

int hs_series_check_status(const struct hs_run_series *command, int status, struct hs_err *err)
{
	g_autofree char *text = hs_status_text(status);

	if (status == command->request->expected_status)
		return 0;
	return hs_fail(err, ECANCELED,
		       "make it succeed; or, if that is its way, give --expect-status",
		       "the command ended with %s", text);
}

int hs_series_run_plainly(void *command, const struct hs_target *target, struct hs_err *err)
{
	struct hs_child *child = NULL;
	int ret = hs_child_spawn(target->program, target->setup, &child, err)
			  ?: hs_child_release(child, err);

	if (!ret) {
		hs_child_wait(child);
		ret = hs_series_check_status(command, child->status, err);
	}
	hs_child_free(child);
	return ret;
}

void hs_series_finish_after(struct hs_run_series *command, struct hs_err *err)
{
	struct hs_runs_state state = hs_runs_state(command->runs);
	struct hs_err cause = *err, ignored;
	bool needs_outside = false, is_contained = !command->request->is_repeatable;

	if (!state.has_taken_effect && !state.interruption) {
		command->request->messages->say(
			"there will be no regions; the command now runs once as it is");
		needs_outside = !run(command, true, hs_series_run_plainly, command, &ignored) &&
				command->has_misbehaved && command->run == 1;
	}
	if (state.interruption && !state.has_taken_effect && is_contained)
		hs_err_set(err, NULL, "%s; the command has had no effect", cause.cause);
	else if (state.refusal && (command->has_misbehaved || command->run == 1))
		hs_err_set(err, HS_REPEATABLE_REMEDY, "%s. A rehearsal may not %s%s%s%s",
			   cause.cause, state.refusal,
			   state.why_no_sandbox ? " (no sandbox here: " : "",
			   state.why_no_sandbox ?: "", state.why_no_sandbox ? ")" : "");
	else if (needs_outside && command->mask && !command->mask->is_of_host)
		hs_err_set(
			err,
			"if it needs a newer CPU, give --same-cpu; or else, " HS_REPEATABLE_REMEDY,
			"%s on the simulator's CPU, but it succeeds as it is", cause.cause);
	else if (needs_outside && is_contained)
		hs_err_set(err, HS_REPEATABLE_REMEDY, "%s in its sandbox, but it succeeds outside",
			   cause.cause);
}

#include "regions/counted/worker.h"

#include <fcntl.h>
#include <sys/sendfile.h>

#include "regions/model/regions_directory.h"

/* Returns the copy's path, or NULL. */
static const char *keep_input(const struct hs_run_series *command, struct hs_regions *regions,
			      int from, off_t offset)
{
	g_autofree char *path = g_build_filename(command->workspace, HS_INPUT_FILE, NULL);
	hs_auto_fd int to = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, HS_PRIVATE);
	ssize_t sent;

	while ((sent = sendfile(to, from, &offset, INT32_MAX)) > 0)
		continue;
	if (!sent)
		return hs_regions_text(regions, path);
	hs_regions_note(regions, "its input could not be kept (%s): give it to the simulator",
			g_strerror(errno));
	unlink(path);
	return NULL;
}

void hs_worker_keep_evidence(const struct hs_run_series *command, struct hs_regions *regions)
{
	struct hs_runs_state state = hs_runs_state(command->runs);
	g_autofree char *path = g_build_filename(command->workspace, HS_RERUN_LOG, NULL);

	if (state.input >= 0)
		keep_input(command, regions, state.input, 0);
	if (state.errors->len)
		g_file_set_contents_full(path, (const char *)state.errors->data, state.errors->len,
					 G_FILE_SET_CONTENTS_NONE, HS_PRIVATE, NULL);
}

static const char *worker_input(const struct hs_run_series *command,
				const struct hs_process_start *start, struct hs_regions *regions)
{
	int piped = hs_runs_state(command->runs).input;

	if (start->input == HS_STDIN_FILE)
		return hs_regions_text(regions, start->input_path);
	if (start->input == HS_STDIN_UNNAMED)
		return keep_input(command, regions, fileno(start->unnamed_input),
				  ftello(start->unnamed_input));
	if (start->input == HS_STDIN_INHERITED && piped >= 0)
		return keep_input(command, regions, piped, 0);
	if (start->input == HS_STDIN_PIPED)
		hs_regions_note(regions,
				"its input is a pipe from another process, which no export holds: "
				"save that in a file, and redirect the program's input from there");
	return NULL;
}

void hs_worker_describe(const struct hs_run_series *command, const struct hs_process_start *start,
			struct hs_regions *regions)
{
	const char *refusal = hs_runs_state(command->runs).refusal;

	regions->provenance.command = g_strdupv(start->argv);
	regions->provenance.directory = hs_regions_text(regions, start->directory);
	regions->provenance.standard_input = worker_input(command, start, regions);
	regions->provenance.is_forked = start->is_forked;
	hs_regions_keep_environment(regions, start->environment);
	if (start->is_forked)
		hs_regions_note(regions, "the process was forked without exec, so its markers "
					 "count from that fork");
	if (refusal)
		hs_regions_note(regions, "only the last run was allowed to %s", refusal);
}

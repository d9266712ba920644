#include "regions/programs/build.h"

#include <fcntl.h>

#include "regions/programs/engine.h"
#include "regions/programs/program_file.h"
#include "tracee/program_code.h"

void hs_job_note_lacking(struct hs_program_job *job, const u8 *code, size_t size)
{
	struct hs_decoded decoded = { .size = 1 };

	for (size_t at = 0; at < size && decoded.size; at += decoded.size) {
		decoded = hs_arch_decode_at(code + at, size - at, 0);
		if (decoded.lacking && !g_ptr_array_find(job->lacking, decoded.lacking, NULL))
			g_ptr_array_add(job->lacking, (char *)decoded.lacking);
	}
}

static void note_lacking(const struct hs_window *window, struct hs_program_job *job)
{
	hs_for_each(const struct hs_window_block, block, window->blocks) {
		g_autofree u8 *code = g_malloc(block->size);
		size_t size = block->executions[0]
				      ? hs_window_copy(window, block->address, code, block->size)
				      : 0;

		hs_job_note_lacking(job, code, size);
	}
}

static void add_stops(struct hs_engine_job *run, const struct hs_window *window,
		      const struct hs_patches *patches)
{
	hs_engine_site(run, &patches->probe, 1); /* the first site, whose executions are reported */
	for (int role = 0; role <= ENGINE_END; role++) {
		const GArray *addresses = patches->markers[role];
		/* One that is the program's start has no count. */
		struct engine_stop stop = { .role = role,
					    .count = MAX(window->reached[role].execution, 1) };

		if (!g_array_index(addresses, u64, 0))
			continue;
		stop.site = hs_engine_site(run, (const u64 *)addresses->data, addresses->len);
		g_array_append_val(run->stops, stop);
	}
}

/* Without a probe, it also sees the program exit. *@passes are the probe's, up to the end. */
static int count(const struct hs_program_build *build, struct hs_program_job *job, const char *path,
		 struct hs_engine_job *run, u64 *passes, struct hs_err *err)
{
	g_autoptr(GBytes) report = NULL;
	struct engine_totals totals[ENGINE_END + 1] = {};
	struct engine_record record;
	const u8 *payload;
	int status;

	run->cpu_seconds = build->cpu_seconds;
	int ret = hs_engine_run(run, path, &report, &status, err);

	if (ret)
		return ret;
	struct hs_cursor records =
		hs_cursor_over(g_bytes_get_data(report, NULL), g_bytes_get_size(report));

	while (hs_engine_next_record(&records, &record, &payload))
		if (record.kind == ENGINE_REACHED || !job->addresses[ENGINE_END])
			memcpy(&totals[record.kind == ENGINE_REACHED ? record.a : ENGINE_END],
			       payload, sizeof(*totals));
	for (int role = 0; role <= ENGINE_END; role++)
		job->instructions[role] = totals[role].instructions;
	*passes = totals[ENGINE_END].first_site_executions;
	job->is_done = !status && job->instructions[ENGINE_START] &&
		       job->instructions[ENGINE_START] < job->instructions[ENGINE_END];
	if (job->is_done)
		job->probe_share =
			(double)HS_PROBE_INSTRUCTIONS *
			(*passes - totals[ENGINE_START].first_site_executions) /
			(job->instructions[ENGINE_END] - job->instructions[ENGINE_START]);
	else
		hs_job_fail(job, "its program left the recorded path in the engine (status %d)",
			    status);
	return 0;
}

int hs_program_set_passes(const char *path, u64 offset, u64 passes, struct hs_err *err)
{
	hs_auto_fd int fd = open(path, O_WRONLY | O_CLOEXEC);

	if (pwrite(fd, &passes, sizeof(passes), offset) != sizeof(passes))
		return hs_fail_errno(err, NULL, "cannot write %s", path);
	return 0;
}

void hs_program_check_natively(const struct hs_program_build *build, struct hs_program_job *job,
			       char *path)
{
	int status = hs_run_quietly((char *[]){ path, NULL }, NULL, NULL, build->cpu_seconds);

	job->is_done = !status;
	if (status < 0)
		hs_job_fail(job, "its program cannot be run in %s: %m; set TMPDIR",
			    g_get_tmp_dir());
	else if (status)
		hs_job_fail(job, "its program left the recorded path on this CPU (status %d)",
			    status);
}

static int make(const struct hs_program_build *build, struct hs_program_job *job,
		struct hs_window *window, bool prefers_probe, char *path, struct hs_err *err)
{
	g_autoptr(GArray) symbols = hs_symbols_of_window(build->symbols, window, job->mappings);
	hs_auto_patches struct hs_patches patches = {};
	hs_auto_engine_job struct hs_engine_job run;
	u64 passes, passes_offset = 0;
	struct hs_err why;

	hs_engine_job_init(&run);
	if (hs_patches_make(window, job->addresses, prefers_probe, &patches, &why)) {
		hs_job_fail(job, "%s", why.cause);
		return 0;
	}
	add_stops(&run, window, &patches);
	run.header.runs_to_exit = !patches.probe;
	int ret = hs_program_write(&(struct hs_program_contents){ window, &patches, symbols,
								  build->reach_bytes,
								  job->unseen_bytes },
				   path, &passes_offset, err)
			  ?: count(build, job, path, &run, &passes, err);

	if (!ret && job->is_done && patches.probe)
		ret = hs_program_set_passes(path, passes_offset, passes, err);
	if (!ret && job->is_done)
		hs_program_check_natively(build, job, path);
	return ret;
}

int hs_program_build(const struct hs_program_build *build, struct hs_program_job *job,
		     struct hs_err *err)
{
	hs_auto_fd int fd = hs_steal_fd(&job->window_fd);
	hs_auto(hs_window) struct hs_window *window = fd < 0 ? NULL : hs_window_read(fd);
	g_autofree char *path = g_strdup_printf("%s/%u", build->directory, job->id);

	if (fd >= 0 && !window)
		hs_job_fail(job, "the engine could not follow the native run to its end");
	int ret = window ? make(build, job, window, false, path, err) : 0;

	/* The tail is past the log, so nothing has shown that the engine ran it as the CPU does. */
	if (!ret && window && !job->is_done) {
		hs_window_free(window);
		window = hs_window_read(fd);
		ret = window ? make(build, job, window, true, path, err) : 0;
	}
	g_clear_pointer(&job->mappings, g_array_unref);
	if (ret || !window || !job->is_done) {
		unlink(path);
		return ret;
	}
	const struct engine_totals *start = &window->reached[ENGINE_START].totals;

	job->work = window->reached[ENGINE_END].totals;
	job->work.instructions -= start->instructions;
	job->work.near_misses -= start->near_misses;
	for (int i = 0; i < ENGINE_CACHES; i++)
		job->work.misses[i] -= start->misses[i];
	note_lacking(window, job);
	return 0;
}

#include "regions/programs/programs.h"

#include "base/parallel.h"
#include "regions/counted/counted_markers.h"
#include "regions/model/error_bound.h"
#include "regions/programs/build.h"
#include "regions/programs/calibration.h"
#include "regions/programs/capture.h"
#include "regions/programs/program_file.h"
#include "regions/programs/threaded/calibration.h"
#include "regions/programs/threaded/capture.h"
#include "regions/programs/threaded/lookback.h"

/* The engine takes some twelve times as long, so this costs about a second a region. */
#define USUAL_LOOKBACK_NS (80 * HS_NS_PER_MS)
#define MOST_CAPTURES 3
#define INTERLEAVING_PERCENT 5.0 /* of error, when threads meet in another order than they did */
#define MOST_SLOWDOWN 200
#define LEAST_PATIENCE_S 60
#define NOTABLE_PROBE_SHARE 0.02
#define NAMES_IN_NOTE 8

struct hs_programs {
	struct hs_programs_request request;
	GPtrArray *jobs;
	char *directory, *empty_program;
	bool watches_all;
	u32 captures;
	struct engine_totals totals;
};

static struct hs_marker marker_of(const struct hs_counter_plan *plan,
				  const struct hs_boundary *boundary)
{
	for (u32 i = 0; boundary->kind == HS_AT_MARKER && i < plan->count; i++)
		if (plan->counters[i].binary == boundary->image &&
		    plan->counters[i].address == boundary->address)
			return (struct hs_marker){ i, boundary->count };
	return (struct hs_marker){};
}

static void free_job(void *data)
{
	struct hs_program_job *job = data;

	hs_close_fd(&job->window_fd);
	g_clear_pointer(&job->mappings, g_array_unref);
	g_ptr_array_unref(job->lacking);
	g_free(job->hits);
	g_free(job->failure);
	g_free(job);
}

static bool has_threads(const struct hs_programs_request *request)
{
	return request->run->cutting.is_threaded || request->run->threads > 1;
}

struct hs_programs *hs_programs_new(const struct hs_programs_request *request,
				    const struct hs_regions *regions)
{
	struct hs_programs *programs = g_new(struct hs_programs, 1);
	u64 lookback_ns = request->options.lookback_ns == UINT64_MAX ? USUAL_LOOKBACK_NS
								     : request->options.lookback_ns;

	*programs = (struct hs_programs){
		.request = *request,
		.jobs = g_ptr_array_new_with_free_func(free_job),
		.directory = g_build_filename(request->workspace, HS_PROGRAMS_FOLDER, NULL),
		.empty_program = g_build_filename(request->workspace, "empty", NULL),
		.watches_all = !has_threads(request) &&
			       request->run->work_ns / regions->regions->len <= lookback_ns,
	};
	for (u32 i = 0; i < regions->regions->len; i++) {
		const struct hs_region *region = hs_region_at(regions, i);
		struct hs_program_job job = {
			.id = region->id,
			.stops = { marker_of(request->plan,
					     region->has_warmup ? &region->warmup : &region->start),
				   marker_of(request->plan, &region->start),
				   marker_of(request->plan, &region->end) },
			.window_fd = -1,
			.lacking = g_ptr_array_new(),
		};

		if (!lookback_ns)
			job.lookback = job.stops[ENGINE_OPEN];
		else if (!programs->watches_all)
			job.lookback.execution = hs_marker_before(
				request->run, region->interval, lookback_ns, &job.lookback.counter);
		if (lookback_ns && has_threads(request))
			hs_lookback_fit_threads(&job, request->run, region->interval, lookback_ns);
		g_ptr_array_add(programs->jobs, g_memdup2(&job, sizeof(job)));
	}
	return programs;
}

void hs_programs_free(struct hs_programs *programs)
{
	if (!programs)
		return;
	unlink(programs->empty_program);
	g_ptr_array_unref(programs->jobs);
	g_free(programs->directory);
	g_free(programs->empty_program);
	g_free(programs);
}

static GPtrArray *missing_jobs(const struct hs_programs *programs)
{
	GPtrArray *jobs = g_ptr_array_new();

	for (u32 i = 0; i < programs->jobs->len; i++)
		if (!((struct hs_program_job *)programs->jobs->pdata[i])->is_done)
			g_ptr_array_add(jobs, programs->jobs->pdata[i]);
	return jobs;
}

u32 hs_programs_missing(const struct hs_programs *programs)
{
	g_autoptr(GPtrArray) jobs = missing_jobs(programs);

	return jobs->len;
}

u32 hs_programs_unwritten(const struct hs_programs *programs)
{
	return has_threads(&programs->request) ? 0 : hs_programs_missing(programs);
}

static u64 patience_s(u64 native_ns)
{
	return LEAST_PATIENCE_S + MOST_SLOWDOWN * native_ns / HS_NS_PER_S;
}

static int capture_threads(const struct hs_programs *programs,
			   const struct hs_program_capture *capture, struct hs_child *child,
			   struct hs_err *err)
{
	const struct hs_programs_request *request = &programs->request;
	const struct hs_cutting *cutting = &request->run->cutting;
	hs_auto(hs_symbol_source) struct hs_symbol_source *symbols =
		hs_symbol_source_new(request->root);
	struct hs_threaded_build build = {
		.common = { programs->directory, symbols, capture->reach_bytes,
			    capture->cpu_seconds },
		.interval_ns = cutting->interval_ns,
		.window_ns = cutting->interval_ns * (cutting->warmup_intervals + 1),
		.threads = request->run->threads,
	};

	if (g_mkdir_with_parents(programs->directory, 0700))
		return hs_fail_errno(err, NULL, "cannot create %s", programs->directory);
	return hs_threaded_programs_capture(capture, &build, request->threads, child, err);
}

/*
 * What stops a replay also spoils the later regions that share it. So the first of each such series
 * is captured alone, without a lookback, and the others keep theirs as far as it lies after that
 * one. Threads share no replay, and just get another chance. The last try looks back for none.
 */
static void plan_retry(const struct hs_programs *programs, const GPtrArray *jobs)
{
	bool is_last = programs->captures + 1 == MOST_CAPTURES;
	u32 previous = 0;

	hs_for_each(struct hs_program_job, job, jobs) {
		job->is_alone = !is_last && !has_threads(&programs->request) &&
				(!previous || job->id != previous + 1);
		if (is_last || job->is_alone) {
			job->lookback = job->stops[ENGINE_OPEN];
			job->slack = 0;
		}
		previous = job->id;
	}
}

bool hs_programs_can_retry(const struct hs_programs *programs)
{
	u32 missing = hs_programs_missing(programs);

	/* One that is missing on its own has had the last try's treatment already. */
	return missing && programs->captures + (missing == 1 && !has_threads(&programs->request)) <
				  MOST_CAPTURES;
}

int hs_programs_capture_from(struct hs_programs *programs, struct hs_child *child,
			     struct hs_err *err)
{
	const struct hs_programs_request *request = &programs->request;
	g_autoptr(GPtrArray) jobs = missing_jobs(programs);
	struct hs_program_capture capture = {
		.process = request->process,
		.plan = request->plan,
		.mask = request->mask,
		.jobs = jobs,
		.reach_bytes = request->options.reach_bytes,
		.cpu_seconds = patience_s(request->run->work_ns),
		.empty_program = programs->empty_program,
		.follows_to_exit = programs->watches_all && !programs->captures,
		.progress = request->progress,
	};

	if (programs->captures)
		plan_retry(programs, jobs);
	int ret = has_threads(request) ? capture_threads(programs, &capture, child, err) : hs_program_write_empty(programs->empty_program, err)
			  ?: hs_programs_capture(&capture, child, err);

	if (!programs->captures++)
		programs->totals = capture.totals;
	return ret;
}

struct batch {
	struct hs_program_build build;
	GPtrArray *jobs;
	int failure;
	struct hs_err *err;
};

static void build_one(size_t index, void *context)
{
	struct batch *batch = context;
	struct hs_err err;
	int ret = g_atomic_int_get(&batch->failure)
			  ?: hs_program_build(&batch->build, batch->jobs->pdata[index], &err);

	if (ret && g_atomic_int_compare_and_exchange(&batch->failure, 0, ret))
		*batch->err = err;
}

int hs_programs_write(struct hs_programs *programs, const char *root, struct hs_err *err)
{
	const struct hs_programs_request *request = &programs->request;
	const struct hs_cutting *cutting = &request->run->cutting;
	hs_auto(hs_symbol_source) struct hs_symbol_source *symbols = hs_symbol_source_new(root);
	g_autoptr(GPtrArray) jobs = missing_jobs(programs);
	struct batch batch = { { programs->directory, symbols, request->options.reach_bytes,
				 patience_s(cutting->interval_ns *
					    (cutting->warmup_intervals + 1)) },
			       jobs,
			       0,
			       err };

	if (g_mkdir_with_parents(programs->directory, 0700))
		return hs_fail_errno(err, NULL, "cannot create %s", programs->directory);
	hs_parallel_for(jobs->len, request->threads, build_one, &batch);
	return batch.failure;
}

static void note_lacking(const struct hs_programs *programs, struct hs_regions *regions)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(0, NULL, true);
	u32 count = 0;

	for (u32 i = 0; i < programs->jobs->len; i++) {
		const GPtrArray *lacking =
			((struct hs_program_job *)programs->jobs->pdata[i])->lacking;

		count += !!lacking->len;
		for (u32 j = 0; j < lacking->len; j++)
			if (!g_ptr_array_find(names, lacking->pdata[j], NULL))
				g_ptr_array_add(names, lacking->pdata[j]);
	}
	if (!count || programs->request.mask->is_for_traces)
		return;
	u32 more = names->len - MIN(names->len, NAMES_IN_NOTE);
	g_autofree char *rest = more ? g_strdup_printf(" and %u more", more) : NULL;

	g_ptr_array_set_size(names, names->len - more);
	g_autofree char *list = g_strjoinv(", ", (char **)names->pdata);

	hs_regions_note(
		regions,
		"%u of the programs run instructions that gem5 24.0 lacks (%s%s): for gem5, %s",
		count, list, rest ?: "",
		programs->request.mask->is_of_host
			? "leave out --same-cpu"
			: "build the program without them, or tell it not to use them");
}

static void describe_job(const struct hs_program_job *job, struct hs_regions *regions,
			 struct hs_region *region)
{
	g_autofree char *path = g_strdup_printf(HS_PROGRAMS_FOLDER "/%u", job->id);

	if (!job->is_done) {
		hs_regions_note(regions, "region %u has no program: %s", job->id, job->failure);
		return;
	}
	region->program = (struct hs_region_program){
		.path = hs_regions_text(regions, path),
		.warmup_instruction = job->instructions[ENGINE_OPEN],
		.start_instruction = job->instructions[ENGINE_START],
		.end_instruction = job->instructions[ENGINE_END],
		.warmup_marker = job->markers[ENGINE_OPEN],
		.start_marker = job->markers[ENGINE_START],
		.end_marker = job->markers[ENGINE_END],
	};
	if (job->probe_share > NOTABLE_PROBE_SHARE)
		hs_regions_note(
			regions,
			"%.0f%% of region %u's instructions are the probe that ends its program",
			100 * job->probe_share, job->id);
}

/* Programs that had no lookback can only guess what the caches held. */
static double unwarmed_share(const struct hs_programs *programs, const struct hs_regions *regions)
{
	double share = 0;

	for (u32 i = 0; i < programs->jobs->len; i++) {
		const struct hs_program_job *job = programs->jobs->pdata[i];
		struct hs_marker opening = job->stops[ENGINE_OPEN];

		if (job->is_done && opening.execution &&
		    (!programs->request.options.reach_bytes ||
		     (job->lookback.counter == opening.counter &&
		      job->lookback.execution == opening.execution)))
			share += hs_region_at(regions, i)->weight;
	}
	return share;
}

int hs_programs_describe(const struct hs_programs *programs, struct hs_regions *regions,
			 struct hs_err *err)
{
	g_autofree struct engine_totals *work = g_new(struct engine_totals, programs->jobs->len);
	g_autofree const u64 **hits = g_new(const u64 *, programs->jobs->len);

	if (hs_programs_missing(programs) == programs->jobs->len)
		return hs_fail(
			err, ENOTSUP,
			"without --programs and --for gem5, the regions are given as markers",
			"no region could be made a program; of the first, %s",
			((struct hs_program_job *)programs->jobs->pdata[0])->failure);
	for (u32 i = 0; i < programs->jobs->len; i++) {
		const struct hs_program_job *job = programs->jobs->pdata[i];

		describe_job(job, regions, hs_region_at(regions, i));
		work[i] = job->work;
		hits[i] = job->is_done ? job->hits : NULL;
	}
	note_lacking(programs, regions);
	if (has_threads(&programs->request))
		hs_calibrate_by_counters(regions, hits, programs->request.run);
	else if (programs->totals.instructions)
		hs_calibrate(regions, work, &programs->totals);
	hs_regions_set_error_bound(regions);
	regions->error_bound_percent +=
		unwarmed_share(programs, regions) * regions->cold_start_percent;
	regions->error_bound_percent += has_threads(&programs->request) ? INTERLEAVING_PERCENT : 0;
	return 0;
}

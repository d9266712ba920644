#include "regions/counted/counting.h"

#include <math.h>
#include <sys/resource.h>

#include "regions/counted/counted_check.h"
#include "regions/counted/counted_markers.h"
#include "regions/counted/counted_regions.h"
#include "regions/model/error_bound.h"

#define SLOWDOWN 1.15 /* a counted run's CPU time over the user time of a sampled one */
#define SLICES_PER_INTERVAL 8
#define CHECK_SLICES_PER_INTERVAL 3
#define SHORTEST_SLICE_NS 25000
#define LONGEST_SLICE_NS HS_NS_PER_MS
#define LEAST_SAMPLES_TO_BLAME_CODE 10 /* fewer can all be in the loader */
#define LEAST_SAMPLES_TO_COMPARE 100
#define MOST_MISSING_SAMPLES 0.2
/* CPU time is rough: the same work can take twice as long on a busy machine. Counts are exact. */
#define MOST_SPEEDUP 5
#define MOST_SLOWDOWN 3
#define MOST_GROWTH 1.25
/* Generous costs of counting, and what a sampler can miss of a thread or of a whole short run. */
#define HIT_NS 4
#define SLICE_NS 10000
#define UNSAMPLED_THREAD_NS HS_NS_PER_MS
#define UNSAMPLED_RUN_NS (30 * HS_NS_PER_MS)
#define REPEATABLE "make it repeat itself: fix its seeds, and the number of its steps and threads"
#define ROOMIER \
	"raise ulimit -v, as counters add up to 140 MiB and 100 KiB a thread; or " REPEATABLE

/* Leaves out the time in wait loops. */
static u64 expected_work_ns(const struct hs_counting *counting)
{
	double working = counting->process->samples;

	for (u32 i = 0; i < counting->plan->count; i++)
		if (counting->plan->counters[i].use == HS_COUNTER_SPIN)
			working -= counting->plan->counters[i].samples;
	return MAX(working, 1) / counting->process->samples * counting->process->work;
}

int hs_counting_prepare(struct hs_counting *counting, const struct hs_selection *selection,
			const char *consumer, bool same_cpu, struct hs_err *err)
{
	bool is_for_gem5 = !g_strcmp0(consumer, "gem5");
	struct hs_marker_rules rules = { .main_only = is_for_gem5 && !counting->makes_programs,
					 .prefers_main = is_for_gem5,
					 .same_cpu = same_cpu || counting->makes_programs };
	int ret = hs_sampled_sites_plan(&counting->process->sites, counting->survey->sites,
					counting->process->name.executable, counting->root, &rules,
					&counting->plan, err);

	if (ret == -ENODATA && counting->process->samples < LEAST_SAMPLES_TO_BLAME_CODE)
		return hs_fail(err, ENODATA, "give it more work, or simulate all of it",
			       "the command ended before a sample fell where a marker can go");
	if (ret)
		return ret;
	counting->cutting = hs_cutting_for(selection, SLOWDOWN * expected_work_ns(counting),
					   counting->process->threads);
	if (counting->makes_programs &&
	    counting->cutting.fits_warmup) { /* they warm the caches themselves */
		counting->cutting.fits_warmup = false;
		counting->cutting.warmup_intervals = HS_LEAST_WARMUP_INTERVALS;
	}
	if (counting->makes_programs && !selection->interval)
		hs_cutting_fit_threads(&counting->cutting, counting->process->threads);
	counting->cutting.prefers_int_counts = is_for_gem5;
	if (rules.main_only)
		counting->cutting.max_count = INT32_MAX; /* gem5 keeps counts in an int */
	return 0;
}

void hs_counting_release(struct hs_counting *counting)
{
	hs_counted_run_free(counting->run);
	hs_counter_plan_free(counting->plan);
}

char *hs_status_text(int status)
{
	if (status > 128 && sigdescr_np(status - 128))
		return g_strdup_printf("signal %d (%s)", status - 128, sigdescr_np(status - 128));
	return g_strdup_printf("exit status %d", status);
}

struct pass {
	const struct hs_counting *counting;
	struct hs_counter_plan *plan;
	u64 slice_ns;
	struct hs_counted_check *check; /* NULL in the first counted run */
	u64 cpu_ns;
	u64 excused_ns; /* the most of that which the sampling run cannot have shown */
};

static u64 excused_ns(const struct hs_counter_plan *plan, const struct hs_slice *slice)
{
	u64 sum = slice->kernel_ns + SLICE_NS;

	if (slice->next_counter < 0) /* it does not say how much of it was in the kernel */
		return slice->cpu_ns + UNSAMPLED_THREAD_NS;
	for (const struct hs_hits *hit = slice->hits; hit < slice->hits + slice->hit_count; hit++) {
		if (plan->counters[hit->counter].use == HS_COUNTER_SPIN)
			return slice->cpu_ns;
		sum += HIT_NS * hit->count;
	}
	return sum;
}

static void take_slice(void *context, const struct hs_slice *slice)
{
	struct pass *pass = context;

	if (pass->check)
		hs_counted_check_add(pass->check, slice);
	else
		hs_counted_run_add(pass->counting->run, slice);
	pass->cpu_ns += slice->cpu_ns;
	pass->excused_ns += excused_ns(pass->plan, slice);
	pass->counting->progress(pass->cpu_ns / (SLOWDOWN * pass->counting->process->work));
}

static u64 slice_length(const struct hs_counting *counting, u32 per_interval)
{
	return CLAMP(counting->cutting.interval_ns / per_interval, SHORTEST_SLICE_NS,
		     LONGEST_SLICE_NS);
}

static bool has_address_limit(void)
{
	struct rlimit limit;

	return !getrlimit(RLIMIT_AS, &limit) && limit.rlim_cur != RLIM_INFINITY;
}

static int run_pass(struct pass *pass, const struct hs_target *target, struct hs_err *err)
{
	const struct hs_counting *counting = pass->counting;
	struct hs_count_request request = {
		.process = counting->process->name,
		.plan = pass->plan,
		.threads = counting->process->threads,
		.expected_ns = counting->process->work,
		.slice_ns = pass->slice_ns,
		.sink = { take_slice, pass },
		.start = counting->start,
		.mask = counting->mask,
		.keeps_counters = pass->check,
	};
	struct hs_child *child = NULL;
	bool found = false;
	int ret = hs_child_spawn(target->program, target->setup, &child, err)
			  ?: hs_count_in_child(child, &request, &found, err);
	int status = ret ? 0 : child->status;
	g_autofree char *now = hs_status_text(status), *before = hs_status_text(counting->status);

	hs_child_free(child);
	if (!ret && status != counting->status)
		return hs_fail(err, ECANCELED, has_address_limit() ? ROOMIER : REPEATABLE,
			       "the runs diverged: this one ended with %s, the first with %s", now,
			       before);
	if (!ret && !found)
		return hs_fail(err, ECANCELED, REPEATABLE,
			       "the runs diverged: this one did not start %s",
			       request.process.executable);
	return ret;
}

/* A sample proves that its block ran, so the block's counter must have been hit. */
static int compare_with_samples(const struct hs_counting *counting, struct hs_err *err)
{
	const struct hs_counted_run *run = counting->run;
	double samples = 0, missing = 0;

	if (counting->process->samples < LEAST_SAMPLES_TO_COMPARE)
		return 0;
	for (u32 i = 0; i < run->counter_count; i++) {
		if (run->counters[i].use == HS_COUNTER_SPIN)
			continue;
		samples += run->counters[i].own_samples;
		missing += run->totals[i] ? 0 : run->counters[i].own_samples;
	}
	if (missing > MOST_MISSING_SAMPLES * samples)
		return hs_fail(err, ECANCELED, REPEATABLE,
			       "the runs diverged: this one never reached code in which the first "
			       "spent %.0f%% of its time",
			       100 * missing / samples);
	return 0;
}

/* Waiting in loops takes as long as the machine's load makes it, so it counts neither way. */
static int compare_times(const struct pass *pass, struct hs_err *err)
{
	const struct hs_counting *counting = pass->counting;
	double least_ns = (double)pass->cpu_ns - pass->excused_ns - UNSAMPLED_RUN_NS;
	bool is_longer = least_ns > MOST_SLOWDOWN * counting->process->work;
	bool is_shorter = counting->process->samples >= LEAST_SAMPLES_TO_COMPARE &&
			  MOST_SPEEDUP * pass->cpu_ns < expected_work_ns(counting);

	if (!is_longer && !is_shorter)
		return 0;
	return hs_fail(err, ECANCELED, REPEATABLE,
		       "the runs diverged: this one took %.2f s of CPU time, the first %.2f s",
		       1e-9 * pass->cpu_ns, 1e-9 * counting->process->work);
}

int hs_counting_run(struct hs_counting *counting, const struct hs_target *target,
		    struct hs_err *err)
{
	counting->cutting.slice_ns = slice_length(counting, SLICES_PER_INTERVAL);
	counting->run = hs_counted_run_new(counting->plan->counters, counting->plan->count,
					   &counting->cutting);
	struct pass pass = { .counting = counting,
			     .plan = counting->plan,
			     .slice_ns = counting->cutting.slice_ns };
	int ret = run_pass(&pass, target, err);

	hs_counted_run_finish(counting->run);
	return ret ?: compare_with_samples(counting, err) ?: compare_times(&pass, err);
}

int hs_counting_check(struct hs_counting *counting, const struct hs_target *target, u32 *drifting,
		      struct hs_err *err)
{
	u64 slice_ns = slice_length(counting, CHECK_SLICES_PER_INTERVAL);
	hs_auto(hs_counted_check) struct hs_counted_check *check =
		hs_counted_check_new(counting->run, slice_ns);
	g_autofree struct hs_counter_plan *plan = g_memdup2(counting->plan, sizeof(*plan));
	struct pass pass = {
		.counting = counting, .plan = plan, .slice_ns = slice_ns, .check = check
	};

	for (u32 i = 0; i < plan->count; i++)
		plan->counters[i].retired = !hs_check_needs(&plan->counters[i]);
	int ret = run_pass(&pass, target, err);

	if (ret)
		return ret;
	double growth = hs_counted_check_growth(check);

	*drifting = hs_counted_check_finish(check);
	if (growth > MOST_GROWTH || growth < 1 / MOST_GROWTH)
		return hs_fail(err, ECANCELED, REPEATABLE,
			       "the runs diverged: this one did %.0f%% %s work than the one before",
			       100 * fabs(growth - 1), growth > 1 ? "more" : "less");
	return compare_times(&pass, err); /* new work may be in code without counters */
}

static void add_images(const struct hs_counting *counting, struct hs_regions *regions)
{
	hs_for_each(const struct hs_binary, binary, counting->plan->binaries) {
		struct hs_region_image image = {
			.path = hs_regions_text(regions, binary->path),
			.build_id = binary->build_id,
			.base = binary->load_address,
			.entry = binary->entry,
			.main = !strcmp(binary->path, counting->process->name.executable),
		};

		g_array_append_val(regions->images, image);
	}
}

static void name_functions(const struct hs_counting *counting, const GArray *busiest,
			   struct hs_regions *regions)
{
	for (u32 i = 0; i < counting->plan->binaries->len; i++)
		hs_binary_add_debug_symbols(counting->plan->binaries->pdata[i]);
	for (u32 i = 0; i < busiest->len; i++) {
		if (g_array_index(busiest, u32, i) == HS_NO_MARKER)
			continue;
		const struct hs_counter *counter =
			&counting->plan->counters[g_array_index(busiest, u32, i)];
		const struct hs_binary *binary = counting->plan->binaries->pdata[counter->binary];
		g_autofree char *name = hs_binary_function_name(binary, counter->address);

		hs_region_at(regions, i)->function = hs_regions_text(regions, name);
		hs_region_at(regions, i)->code =
			(struct hs_region_code){ binary->build_id,
						 hs_regions_text(regions, binary->path),
						 hs_binary_offset(binary, counter->address) };
	}
}

int hs_counting_regions(const struct hs_counting *counting, const struct hs_selection *selection,
			struct hs_regions *regions, struct hs_err *err)
{
	g_autoptr(GArray) busiest = g_array_new(false, false, sizeof(u32));
	struct hs_provenance *provenance = &regions->provenance;
	int ret = hs_counted_regions_choose(counting->run, selection, regions, busiest, err);

	if (ret)
		return ret;
	add_images(counting, regions);
	name_functions(counting, busiest, regions);
	provenance->comm = hs_regions_text(regions, counting->process->comm);
	provenance->pid = counting->process->pid;
	provenance->threads = counting->run->threads;
	provenance->evidence = hs_evidence_name(HS_EVIDENCE_TIMER);
	provenance->counting = "Executions of an address were counted in the program's memory, "
			       "over all threads, from its start.";
	return 0;
}

#include "regions/programs/threaded/build.h"

#include "regions/programs/threaded/count.h"

#define WHOLE_PAGES ((UINT64_C(16) << 20) / HS_PAGE) /* so few are all kept */
#define WHOLE_MAPPING_PAGES ((UINT64_C(2) << 20) / HS_PAGE)
#define WHOLE_UNUSED_PAGES ((UINT64_C(256) << 10) / HS_PAGE) /* the loader's code is less */
#define NEIGHBOURHOOD (UINT64_C(64) << 10)
#define NS_PER_STEP_INSTRUCTION 16 /* makes the step about a fiftieth of a region */
#define MOST_INSTRUCTIONS_PER_NS 16
#define LEAST_STEP 4000
#define LEAST_PATIENCE_S 10
#define PATIENT_SLOWDOWN 2000
#define SPARE_THREADS 64
#define NATIVE_CHECKS 3

struct maker {
	const struct hs_threaded_build *build;
	struct hs_program_job *job;
	const u64 *counters; /* their addresses */
	struct hs_memory_image *image;
	struct hs_survey survey;
	GArray *symbols;
	char *path;
};

static void release_maker(struct maker *maker)
{
	hs_memory_image_free(maker->image);
	hs_survey_release(&maker->survey);
	g_clear_pointer(&maker->symbols, g_array_unref);
	g_free(maker->path);
}

static u32 patience_s(const struct hs_threaded_build *build)
{
	return LEAST_PATIENCE_S + PATIENT_SLOWDOWN * build->window_ns / HS_NS_PER_S;
}

static u32 most_threads(const struct hs_threaded_build *build)
{
	return 2 * build->threads + SPARE_THREADS;
}

static GHashTable *files_that_ran(const struct maker *maker)
{
	GHashTable *paths = g_hash_table_new(g_str_hash, g_str_equal);

	hs_for_each(const struct hs_window_block, block, maker->survey.window.blocks) {
		const struct hs_remote_mapping *mapping =
			hs_memory_image_mapping_at(maker->image, block->address);

		if (mapping)
			g_hash_table_add(paths, mapping->path);
	}
	return paths;
}

/* A library that does not run is still searched for symbols, whose tables are at its start. */
static u64 most_whole_pages(const struct hs_remote_mapping *mapping, GHashTable *running)
{
	return mapping && *mapping->path == '/' && mapping->offset && !mapping->is_writable &&
			       !g_hash_table_contains(running, mapping->path)
		       ? WHOLE_UNUSED_PAGES
		       : WHOLE_MAPPING_PAGES;
}

/* Only a large mapping of a large process loses pages: those far from any that the survey used. */
static void sort_pages(const struct maker *maker, GArray *held, GArray *missing)
{
	g_autoptr(GArray) filled = hs_memory_image_filled_pages(maker->image);
	g_autoptr(GHashTable) running = files_that_ran(maker);
	const GArray *used = maker->survey.used_pages;
	const u64 *pages = (const u64 *)filled->data;
	struct hs_u64map wanted = {};

	hs_for_each(const u64, page, used)
		*hs_u64map_at(&wanted, *page / NEIGHBOURHOOD) = 1;
	for (u32 first = 0, end; first < filled->len; first = end) {
		const struct hs_remote_mapping *mapping =
			hs_memory_image_mapping_at(maker->image, pages[first]);

		for (end = first + 1;
		     end < filled->len &&
		     (mapping ? pages[end] < mapping->end
			      : pages[end] == pages[end - 1] + HS_PAGE &&
					!hs_memory_image_mapping_at(maker->image, pages[end]));)
			end++;
		bool is_whole = filled->len <= WHOLE_PAGES ||
				end - first <= most_whole_pages(mapping, running);

		for (u32 i = first; i < end; i++)
			g_array_append_vals(
				is_whole || hs_u64map_get(&wanted, pages[i] / NEIGHBOURHOOD)
					? held
					: missing,
				&pages[i], 1);
	}
	hs_u64map_release(&wanted);
	g_array_append_vals(held, used->data, used->len); /* zeros too, since they are warmed */
	hs_addresses_settle(held);
}

static int write_program(struct maker *maker, const struct hs_placed_probe *probe,
			 u64 *passes_offset, struct hs_err *err)
{
	g_autoptr(GArray) held = g_array_new(false, false, sizeof(u64));
	g_autoptr(GArray) missing = g_array_new(false, false, sizeof(u64));

	sort_pages(maker, held, missing);
	return hs_restart_write(
		&(struct hs_restart){
			.image = maker->image,
			.registers = maker->survey.registers,
			.held = held,
			.missing = missing,
			.generation = 1,
			.patience_s = patience_s(maker->build),
			.probe = probe->address,
			.passes = probe->probe.passes,
			.window = &maker->survey.window,
			.contents = { .symbols = maker->symbols,
				      .reach_bytes = maker->build->common.reach_bytes,
				      .unseen_bytes = maker->job->unseen_bytes },
		},
		maker->path, passes_offset, err);
}

/* It also gives the job its hits. */
static int count_program(const struct maker *maker, const struct hs_placed_probe *probe,
			 struct hs_program_count *count, struct hs_err *err)
{
	struct hs_program_job *job = maker->job;
	const struct hs_program_count_request request = {
		.path = maker->path,
		.cpu_seconds = maker->build->common.cpu_seconds,
		.most_threads = most_threads(maker->build),
		.probe = probe,
		.markers = job->addresses,
		.counters = maker->counters,
		.counts = maker->survey.counts,
	};
	int ret = hs_threaded_program_count(&request, count, err);

	job->is_done = count->instructions;
	hs_job_fail(job, "its program did not reach its end in the engine (status %d)",
		    count->status);
	g_free(job->hits);
	job->hits = g_memdup2(count->hits, sizeof(count->hits));
	return ret;
}

/* A region with no warm-up starts as the threads are let go. */
static struct hs_program_marker own_marker(const struct maker *maker, enum engine_role role)
{
	if (maker->survey.counts[role] <= 0)
		return (struct hs_program_marker){ THREADS_RELEASE, 1 };
	return (struct hs_program_marker){ maker->job->addresses[role],
					   maker->survey.counts[role] };
}

static void check(const struct maker *maker)
{
	for (int i = 0; i < NATIVE_CHECKS && maker->job->is_done; i++)
		hs_program_check_natively(&maker->build->common, maker->job, maker->path);
}

static int make_with_probe(struct maker *maker, const struct hs_placed_probe *probe,
			   struct hs_err *err)
{
	struct hs_program_job *job = maker->job;
	struct hs_program_count count = {};
	u64 offset = 0;
	int ret = write_program(maker, probe, &offset, err)
			  ?: count_program(maker, probe, &count, err);
	u64 before = count.passes[ENGINE_START], passes = count.passes[ENGINE_END];

	if (ret || !job->is_done)
		return ret;
	job->markers[ENGINE_START] = own_marker(maker, ENGINE_START);
	job->markers[ENGINE_END] = (struct hs_program_marker){ probe->address, passes + 1 };
	if (probe->marks_start && maker->survey.counts[ENGINE_START] > 0)
		job->markers[ENGINE_START] =
			(struct hs_program_marker){ probe->address, before + 1 };
	job->probe_share = (double)HS_SHARED_PROBE_INSTRUCTIONS * probe->probe.batch *
			   (double)(passes - before) / (double)count.instructions;
	ret = hs_program_set_passes(maker->path, offset, passes, err);
	if (!ret)
		check(maker);
	return ret;
}

static int make_to_marker(struct maker *maker, struct hs_err *err)
{
	struct hs_probe_place places[2];
	int ret = 0;

	hs_probe_choose(maker->image, &maker->survey, maker->job->addresses, &places[0],
			&places[1]);
	hs_job_fail(maker->job, "there is no room for the probe that ends its program");
	for (size_t i = 0; i < G_N_ELEMENTS(places) && !ret && !maker->job->is_done; i++) {
		struct hs_placed_probe probe;

		if (!places[i].address)
			continue;
		if (hs_probe_place(maker->image, &places[i], &probe))
			ret = make_with_probe(maker, &probe, err);
		hs_probe_remove(maker->image, &probe);
	}
	return ret;
}

static int make_to_exit(struct maker *maker, struct hs_err *err)
{
	const struct hs_placed_probe none = {};
	u64 unused;
	int ret = write_program(maker, &none, &unused, err)
			  ?: count_program(maker, &none, &(struct hs_program_count){}, err);

	maker->job->markers[ENGINE_START] = own_marker(maker, ENGINE_START);
	if (!ret)
		check(maker);
	return ret;
}

static void note_lacking(const struct maker *maker)
{
	hs_for_each(const struct hs_window_block, block, maker->survey.window.blocks) {
		g_autofree u8 *code = g_malloc(block->size);

		if (!block->executions[ENGINE_AT_END])
			continue;
		hs_memory_image_read(maker->image, block->address, code, block->size);
		hs_job_note_lacking(maker->job, code, block->size);
	}
}

static int make(struct maker *maker, struct hs_threads_snapshot *snapshot, struct hs_err *err)
{
	const struct hs_threaded_build *build = maker->build;
	struct hs_program_job *job = maker->job;
	bool is_whole = false;
	struct hs_err why;

	if (hs_restart_prepare(maker->image, snapshot, &why)) {
		hs_job_fail(job, "%s", why.cause);
		return 0;
	}
	g_autoptr(GArray) filled = hs_memory_image_filled_pages(maker->image);
	struct hs_survey_request request = {
		.path = maker->path,
		.reach_bytes = build->common.reach_bytes,
		.cpu_seconds = build->common.cpu_seconds,
		.step = CLAMP(build->interval_ns / NS_PER_STEP_INSTRUCTION, LEAST_STEP, UINT32_MAX),
		.longest_warmup = MOST_INSTRUCTIONS_PER_NS * build->window_ns,
		.most_threads = most_threads(build),
		.patience_s = patience_s(build),
		.has_long_tail = filled->len > WHOLE_PAGES,
	};
	int ret = hs_survey_run(&request, snapshot, maker->image, &maker->survey, &is_whole, err);

	if (ret || !is_whole)
		return ret;
	job->markers[ENGINE_OPEN] = (struct hs_program_marker){ THREADS_START, 1 };
	job->unseen_bytes = job->lookback.execution ? filled->len * HS_PAGE : 0;
	maker->symbols = hs_symbols_of_window(build->common.symbols, &maker->survey.window,
					      snapshot->copy.mappings);
	ret = job->addresses[ENGINE_END] ? make_to_marker(maker, err) : make_to_exit(maker, err);
	if (!ret && job->is_done)
		note_lacking(maker);
	return ret;
}

int hs_threaded_program_build(const struct hs_threaded_build *build,
			      struct hs_threads_snapshot *snapshot, struct hs_err *err)
{
	__attribute__((cleanup(release_maker))) struct maker maker = {
		.build = build,
		.job = snapshot->job,
		.counters = snapshot->counters,
		.image = hs_memory_image_new(&snapshot->copy.remote, snapshot->copy.mappings),
		.path = g_strdup_printf("%s/%u", build->common.directory, snapshot->job->id),
	};
	int ret = make(&maker, snapshot, err);

	if (ret || !maker.job->is_done)
		unlink(maker.path);
	return ret;
}

/* For gem5 24: a configuration that runs region programs, or else restores checkpoints. */
#include "simulators/gem5/gem5.h"

#include "simulators/markers.h"

static bool has_checkpoint(const struct hs_regions *regions, const GArray *marked, u32 id)
{
	for (size_t i = 0; i < marked->len; i++)
		if (hs_marker_region(marked, i)->id == id)
			return true;
	return hs_counts_instructions(regions);
}

/* Such as "region 3" or "regions 3, 7"; NULL if no region has just those ways to be run. */
static const char *regions_with(struct hs_export *export, const GArray *marked, bool program,
				bool checkpoint)
{
	g_autoptr(GString) ids = g_string_new("");
	u32 count = 0;

	for (size_t i = 0; i < export->regions->regions->len; i++) {
		const struct hs_region *region = hs_region_at(export->regions, i);

		if (!!region->program.path == program &&
		    has_checkpoint(export->regions, marked, region->id) == checkpoint)
			g_string_append_printf(ids, "%s%u", count++ ? ", " : "", region->id);
	}
	return count ? hs_export_text(export, "region%s %s", count > 1 ? "s" : "", ids->str) : NULL;
}

/* Returns whether checkpoints are needed all the same. */
static bool describe_programs(struct hs_export *export, const GArray *marked)
{
	const char *only_program = regions_with(export, marked, true, false);
	const char *only_checkpoint = regions_with(export, marked, false, true);
	const char *neither = regions_with(export, marked, false, false);

	if (!g_strcmp0(export->regions->provenance.consumer, "champsim"))
		hs_export_warn(export, "make others with 'hwsamp regions --for gem5'",
			       "these programs were made for ChampSim, and may use instructions "
			       "that gem5 lacks");
	if (neither)
		hs_export_warn(export, "'hwsamp regions' with another --seed chooses others",
			       "gem5 cannot run %s: there is no program, and no marker that it can "
			       "count to",
			       neither);
	if (only_program)
		hs_export_next(export, "# Only a program, and no checkpoint, can run %s",
			       only_program);
	if (only_checkpoint)
		hs_export_next(export, "# Only a checkpoint can run %s", only_checkpoint);
	hs_export_next(export, "# For a script of your own, the counts are in %s",
		       hs_export_path(export, "programs.csv"));
	return only_checkpoint;
}

static void export_markers(struct hs_export *export)
{
	GString *csv = g_string_assign(hs_export_file(export, "programs.csv"),
				       "region,program,warmup_address,warmup_count,start_address,"
				       "start_count,end_address,end_count\n");

	for (size_t i = 0; i < export->regions->regions->len; i++) {
		const struct hs_region *region = hs_region_at(export->regions, i);
		const struct hs_region_program *at = &region->program;
		const struct hs_program_marker markers[] = { at->warmup_marker, at->start_marker,
							     at->end_marker };

		if (!at->path)
			continue;
		g_string_append_printf(csv, "%u,%s", region->id, at->path);
		for (size_t j = 0; j < G_N_ELEMENTS(markers); j++)
			if (markers[j].count)
				g_string_append_printf(csv, ",%#" PRIx64 ",%" PRIu64,
						       markers[j].address, markers[j].count);
			else
				g_string_append(csv, ",,");
		g_string_append_c(csv, '\n');
	}
}

static bool has_threaded_programs(const struct hs_regions *regions)
{
	for (size_t i = 0; i < regions->regions->len; i++)
		if (hs_has_threads(&hs_region_at(regions, i)->program))
			return true;
	return false;
}

static void export_counts(struct hs_export *export)
{
	GString *csv = g_string_assign(
		hs_export_file(export, "programs.csv"),
		"region,program,warmup_instruction,start_instruction,end_instruction\n");

	for (size_t i = 0; i < export->regions->regions->len; i++) {
		const struct hs_region *region = hs_region_at(export->regions, i);
		const struct hs_region_program *program = &region->program;

		if (program->path)
			g_string_append_printf(
				csv, "%u,%s,%" PRIu64 ",%" PRIu64 ",%" PRIu64 "\n", region->id,
				program->path, program->warmup_instruction,
				program->start_instruction, program->end_instruction);
	}
}

static int make(struct hs_export *export, struct hs_err *err)
{
	g_autoptr(GArray) marked = g_array_new(false, false, sizeof(struct hs_region));
	const char *script = hs_export_path(export, "simulate.py");
	const char *results = hs_export_path(export, "results");
	bool has_programs = hs_has_programs(export->regions);
	const char *command = has_programs ? "" : hs_export_missing_command(export);
	int ret = hs_gem5_export_checkpoints(export, marked, err);

	if (ret)
		return ret;
	export->runs_programs = has_programs;
	export->has_checkpoints_too = has_programs && marked->len;
	hs_gem5_export_configuration(export, marked);
	hs_export_next(export, "# Describe the machine that you study in %s",
		       hs_export_path(export, "machine.py"));
	if (has_programs)
		(has_threaded_programs(export->regions) ? export_markers : export_counts)(export);
	if (!has_programs || describe_programs(export, marked))
		hs_export_next(export, "gem5.opt %s checkpoint%s", script, command);
	hs_export_next(export, "seq %u | parallel -q gem5.opt -d %s/{} %s {}%s",
		       export->regions->regions->len, results, script, command);
	hs_export_next_estimate(export, results);
	return 0;
}

const struct hs_consumer hs_gem5_consumer = {
	.name = "gem5",
	.make = make,
	.outdated = (const char *const[]){ "looppoint.json", "restore-*.json", "run.simpoints",
					   "run.weights", "programs.csv", NULL },
	.users_file = "machine.py",
};

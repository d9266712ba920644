/* PinPoints' two CSV forms, and the controller arguments of Sniper and SDE. */
#include "simulators/markers.h"
#include "simulators/script.h"

#define PLAIN_NAME G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-+."
#define SNIPER_PURPOSE                                                                          \
	"# Simulates one region in Sniper, into results/REGION. SNIPER names run-sniper, and\n" \
	"# SNIPER_OPTIONS adds options such as '-c gainestown'."
#define SNIPER_TOOL "${SNIPER:-run-sniper}"
/*
 * Sniper joins the command, and the path of its output, into lines for `bash -c` (record-trace and
 * run-sniper). So the words are quoted once more, and an odd path gets a plain stand-in.
 */
#define SNIPER(options)                                                                                        \
	"for word; do\n"                                                                                       \
	"\tshift\n"                                                                                            \
	"\tcase $word in '' | *[!A-Za-z0-9_+./:=,-]*)\n"                                                       \
	"\t\tword=$(printf '%s\\n' \"$word\" | LC_ALL=C sed \"s/'/'\\\\\\\\''/g; 1s/^/'/; \\$s/\\$/'/\") ;;\n" \
	"\tesac\n"                                                                                             \
	"\tset -- \"$@\" \"$word\"\n"                                                                          \
	"done\n"                                                                                               \
	"case $(cd \"$results\" && pwd -P) in\n"                                                               \
	"*[!A-Za-z0-9_+./:=,-]*)\n"                                                                            \
	"\toutput=$(mktemp -d /tmp/sniper-XXXXXX)\n"                                                           \
	"\ttrap 'cp -R \"$output/.\" \"$results\" && rm -r \"$output\"' EXIT ;;\n"                             \
	"*) output=$results ;;\n"                                                                              \
	"esac\n"                                                                                               \
	"status=0\n"                                                                                           \
	"launch -n \"$cores\" -d \"$output\" ${SNIPER_OPTIONS-} --roi-script --no-cache-warming \\\n"          \
	"\t" options " -- \"$@\" || status=$?\n"                                                               \
	"[ ! -s \"$output/sim.out\" ] || echo \"$label\" >>\"$output/sim.out\"\n"                              \
	"exit $status\n"
/* Its defaults for how often roi-icount looks at the count (config/base.cfg). */
#define SNIPER_GLOBAL_STEP 1000000
#define SNIPER_CORE_STEP 10000
#define STEPS_PER_REGION 200

/* Pin knows a library by the name that the loader opened, not by the target of that link. */
static const char *image_name(const struct hs_regions *regions, u32 index)
{
	const struct hs_region_image *image = hs_region_image_at(regions, index);
	const char *slash = strrchr(image->path, '/');

	return image->loaded_name ?: slash ? slash + 1 : image->path;
}

static u64 offset_of(const struct hs_regions *regions, const struct hs_boundary *marker)
{
	return marker->address - hs_region_image_at(regions, marker->image)->base;
}

static int check_marker(const struct hs_regions *regions, const struct hs_boundary *marker,
			struct hs_err *err)
{
	const char *name = image_name(regions, marker->image);

	if (!*name || name[strspn(name, PLAIN_NAME)])
		return hs_fail(
			err, EINVAL,
			"copy it to a name of letters, digits and _-+. and choose regions again",
			"PinPoints files have no quoting, so they cannot name '%s'", name);
	for (u32 i = 0; i < regions->images->len; i++)
		if (i != marker->image && !strcmp(name, image_name(regions, i)))
			return hs_fail(
				err, EINVAL, "--for gem5 keeps markers in the main program",
				"two images are called %s, and PinPoints knows only that name",
				name);
	if (offset_of(regions, marker) > UINT32_MAX)
		return hs_fail(err, ERANGE, "choose regions again with another --seed",
			       "a marker lies over 4 GiB into %s, past PinPoints' offsets", name);
	return 0;
}

static const char *marker_fields(struct hs_export *export, const struct hs_boundary *marker)
{
	return hs_export_text(export, "0x%" PRIx64 ",%s,0x%" PRIx64 ",%" PRIu64, marker->address,
			      image_name(export->regions, marker->image),
			      offset_of(export->regions, marker), marker->count);
}

/* gem5 splits these rows on spaces first, so the comments must have exactly these words. */
static void append_marker_rows(struct hs_export *export, GString *csv,
			       const struct hs_region *region, u32 warmup_id)
{
	bool has_lengths = export->regions->unit == HS_UNIT_INSTRUCTIONS;

	g_string_append_printf(
		csv,
		"cluster %u from slice %" PRIu64 ",global,%u,%s,%s,%" PRIu64 ",%" PRIu64
		",%.8f,%.8f,simulation\n",
		region->id - 1, region->interval, region->id, marker_fields(export, &region->start),
		marker_fields(export, &region->end), region->end.since_start,
		has_lengths ? region->length : 0, region->weight, region->multiplier);
	if (region->has_warmup)
		g_string_append_printf(
			csv,
			"Warmup for regionid %u,global,%u,%s,%s,%" PRIu64 ",%" PRIu64
			",0.00000,0.000,warmup:%u\n",
			region->id, warmup_id, marker_fields(export, &region->warmup),
			marker_fields(export, &region->start), region->start.since_warmup,
			has_lengths ? region->warmup_length : 0, region->id);
}

static const char *event(struct hs_export *export, const struct hs_boundary *marker)
{
	return hs_export_text(export, "address:%s+0x%" PRIx64 ":count%" PRIu64 ":global",
			      image_name(export->regions, marker->image),
			      offset_of(export->regions, marker), marker->count);
}

static const char *cores(struct hs_export *export)
{
	return hs_export_text(export, "cores=%u", MAX(export->regions->provenance.threads, 1));
}

static const char *marker_settings(struct hs_export *export, size_t index, const void *marked)
{
	const struct hs_region *region = hs_marker_region(marked, index);

	return hs_export_text(export, "%s warmup=%s%s start=start:%s end=stop:%s", cores(export),
			      region->has_warmup ? "warmup-start:" : "",
			      region->has_warmup ? event(export, &region->warmup) : "",
			      event(export, &region->start), event(export, &region->end));
}

static void export_marker_scripts(struct hs_export *export, const GArray *marked)
{
	struct hs_script script = {
		.name = "sniper.sh",
		.purpose = SNIPER_PURPOSE
		"\n# For a Sniper built on Pin, not on SDE, set SNIPER_CONTROL=-pinplay:control.",
		.tool = SNIPER_TOOL,
		.settings = marker_settings,
		.context = marked,
		.runs_program = true,
		.has_results = true,
		/* Its recorder passes on the controller's events only with -v (sift_recorder.cc).
		 */
		.body = "control=${SNIPER_CONTROL:--control}\n" SNIPER(
			"-v -ssimuserroi ${warmup:+\"--trace-args=$control $warmup\"} \\\n"
			"\t--trace-args=\"$control $start\" --trace-args=\"$control $end\""),
	};

	hs_export_script(export, &script);
	script.name = "sde.sh";
	script.purpose = "# Runs SDE with its controller set to one region. SDE names the program, "
			 "and\n# SDE_OPTIONS says what to do there, such as '-log' or '-mix'.";
	script.tool = "${SDE:-sde64}";
	script.has_results = false;
	script.body = "launch ${SDE_OPTIONS-} -control \"$start\" -control \"$end\" -- \"$@\"\n";
	hs_export_script(export, &script);
}

static int export_markers(struct hs_export *export, struct hs_err *err)
{
	const struct hs_regions *regions = export->regions;
	u32 last_id = hs_region_at(regions, regions->regions->len - 1)->id;
	GString *csv = hs_export_file(export, "regions.csv");
	g_autoptr(GArray) marked = NULL;
	bool suits_gem5 = true;
	int ret = hs_marker_regions(export, &marked, err);

	g_string_append(csv, "comment,thread-id,region-id,start-pc,start-image-name,"
			     "start-image-offset,start-pc-count,end-pc,end-image-name,"
			     "end-image-offset,end-pc-count,end-pc-relative-count,region-length,"
			     "region-weight,region-multiplier,region-type\n");
	for (size_t i = 0; !ret && i < marked->len; i++) {
		const struct hs_region *region = hs_marker_region(marked, i);
		const struct hs_boundary *used[] = { hs_checkpoint_of(region), &region->start,
						     &region->end };

		for (size_t m = 0; !ret && m < G_N_ELEMENTS(used); m++) {
			ret = check_marker(regions, used[m], err);
			suits_gem5 &= hs_region_image_at(regions, used[m]->image)->main &&
				      used[m]->count <= INT32_MAX;
		}
		append_marker_rows(export, csv, region, last_id + region->id);
	}
	if (ret)
		return ret;
	if (!suits_gem5)
		hs_export_warn(export, "for gem5, choose regions with --for gem5",
			       "Sniper and SDE can use this file but gem5 cannot: a marker is in a "
			       "library, or has a count of 2^31 or more");
	export_marker_scripts(export, marked);
	hs_export_next(export,
		       "# For Pin or SDE: -pcregions:in regions.csv -pcregions:image_offset "
		       "-pcregions:merge_warmup -pcregions:rid REGION");
	return 0;
}

static const char *instruction_settings(struct hs_export *export, size_t index,
					G_GNUC_UNUSED const void *context)
{
	struct hs_instruction_span span =
		hs_region_span(export->regions, hs_region_at(export->regions, index));
	u64 step = CLAMP(span.length / STEPS_PER_REGION, 1, SNIPER_GLOBAL_STEP);

	return hs_export_text(export,
			      "%s span=%" PRIu64 ":%" PRIu64 ":%" PRIu64 " step=%" PRIu64
			      " core_step=%" PRIu64,
			      cores(export), span.start - span.warmup, span.warmup, span.length,
			      step, MIN(step, SNIPER_CORE_STEP));
}

static const struct hs_script instruction_script = {
	.name = "sniper.sh",
	.purpose = SNIPER_PURPOSE,
	.tool = SNIPER_TOOL,
	.settings = instruction_settings,
	.runs_program = true,
	.has_results = true,
	.body = SNIPER(
		"-g \"core/hook_periodic_ins/ins_global=$step\" \\\n"
		"\t-g \"core/hook_periodic_ins/ins_per_core=$core_step\" -s \"roi-icount:$span\""),
};

static int export_instructions(struct hs_export *export, struct hs_err *err)
{
	const struct hs_regions *regions = export->regions;
	bool is_global = regions->provenance.threads > 1 || regions->provenance.sums_threads;
	GString *csv = hs_export_file(export, "regions.csv");
	u64 warmup = 0;

	g_string_append(csv, "comment,thread-id,region-id,simulation-region-start-icount,"
			     "simulation-region-end-icount,region-weight\n");
	hs_for_each(const struct hs_region, region, regions->regions) {
		struct hs_instruction_span span = hs_region_span(regions, region);

		if (span.length < 2)
			return hs_fail(err, EINVAL, "choose regions with a longer --interval",
				       "region %u is too short for PinPoints", region->id);
		warmup = MAX(warmup, span.warmup);
		g_string_append_printf(
			csv,
			"cluster %u from slice %" PRIu64 ",%s,%u,%" PRIu64 ",%" PRIu64 ",%.8f\n",
			region->id - 1, region->interval, is_global ? "global" : "0", region->id,
			span.start + 1, span.start + span.length, region->weight);
	}
	hs_export_script(export, &instruction_script);
	const char *knob = is_global ? "iregions" : "regions";

	/* Without overlap-ok, a region whose warm-up touches another is dropped in silence. */
	hs_export_next(export,
		       "# For Pin or SDE (not gem5): -%s:in regions.csv -%s:warmup %" PRIu64
		       " -%s:overlap-ok",
		       knob, knob, warmup, knob);
	return 0;
}

static int make(struct hs_export *export, struct hs_err *err)
{
	int ret = hs_require_counted(export->regions, "LoopPoint", err);

	if (!ret)
		ret = hs_counts_instructions(export->regions) ? export_instructions(export, err)
							      : export_markers(export, err);
	hs_export_next(export, "seq %u | parallel -q %s {}%s", export->regions->regions->len,
		       hs_export_path(export, "sniper.sh"), hs_export_missing_command(export));
	hs_export_next_estimate(export, hs_export_path(export, "results"));
	return ret;
}

const struct hs_consumer hs_looppoint_consumer = {
	.name = "looppoint",
	.make = make,
	.outdated = (const char *const[]){ "sde.sh", NULL },
};

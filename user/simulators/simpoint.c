/* SimPoint 3.2's files. Its reader drops much in silence: see docs/reference/exports.md. */
#include "simulators/simpoint.h"

#include "regions/model/bb.h"
#include "regions/model/regions_json.h"

#define LONGEST_LINE ((1 << 20) - 64) /* its buffer, less room for one more pair */
#define LARGEST_KEPT_ID 10000000 /* its projection has a row for every id up to the largest */

struct rewriter {
	u64 least_id, largest_id;
	bool renumbers;
	struct hs_u64map ids;
	u64 spare_id; /* for an interval with no work, and for what a line has no room for */
	size_t crowded_lines;
	GString *text;
};

static void survey_row(const struct hs_bb_row *row, G_GNUC_UNUSED void *item, void *context)
{
	struct rewriter *rewriter = context;

	for (size_t i = 0; i < row->count; i++) {
		rewriter->least_id = MIN(rewriter->least_id, row->blocks[i]);
		rewriter->largest_id = MAX(rewriter->largest_id, row->blocks[i]);
	}
}

static u64 id_for(struct rewriter *rewriter, u64 block)
{
	if (!rewriter->renumbers)
		return block;
	u64 *id = hs_u64map_at(&rewriter->ids, block);

	if (!*id)
		*id = rewriter->spare_id + rewriter->ids.count;
	return *id;
}

/* Appends the blocks with work above @floor, and returns the work of the rest. */
static double append_above(struct rewriter *rewriter, const struct hs_bb_row *row, double floor)
{
	double rest = 0;

	for (size_t i = 0; i < row->count; i++) {
		if (row->values[i] > floor)
			hs_bb_append_block(rewriter->text, id_for(rewriter, row->blocks[i]),
					   row->values[i]);
		else
			rest += row->values[i];
	}
	return rest;
}

static void rewrite_row(const struct hs_bb_row *row, G_GNUC_UNUSED void *item, void *context)
{
	struct rewriter *rewriter = context;
	size_t start = g_string_append_c(rewriter->text, 'T')->len;
	double floor = 0, rest = append_above(rewriter, row, floor);

	rewriter->crowded_lines += rewriter->text->len - start > LONGEST_LINE;
	while (rewriter->text->len - start > LONGEST_LINE) {
		floor = MAX(2 * floor, row->sum / row->count / 16);
		g_string_truncate(rewriter->text, start);
		rest = append_above(rewriter, row, floor);
	}
	if (rest || rewriter->text->len == start)
		hs_bb_append_block(rewriter->text, rewriter->spare_id, rest ? rest : 1);
	g_string_append_c(rewriter->text, '\n');
}

static int export_vectors(struct hs_export *export, struct hs_err *err)
{
	const struct hs_regions *regions = export->regions;
	struct rewriter rewriter = { .least_id = UINT64_MAX };
	struct hs_bb_reading reading = { hs_export_text(export, "%s/vectors.bb", export->result), 1,
					 survey_row, &rewriter, .threads = 1 };
	g_autoptr(GArray) surveyed = NULL, written = NULL;
	bool is_same = g_bytes_get_size(regions->vectors) == regions->vectors_bytes;
	int ret = is_same ? hs_bb_read(regions->vectors, &reading, &surveyed, err) : 0;

	if (ret)
		return ret;
	if (!is_same || surveyed->len != regions->intervals->len)
		return hs_fail(err, EINVAL, "choose the regions again",
			       "%s is not the file that the regions were chosen from: it, or the "
			       "input that it is a link to, has been written since",
			       reading.name);
	rewriter.renumbers = !rewriter.least_id || rewriter.largest_id > LARGEST_KEPT_ID;
	rewriter.spare_id = rewriter.renumbers ? 1 : rewriter.largest_id + 1;
	rewriter.text = hs_export_file(export, "run.bb");
	reading.convert = rewrite_row;
	ret = hs_bb_read(regions->vectors, &reading, &written, err);
	hs_u64map_release(&rewriter.ids);
	if (rewriter.renumbers)
		hs_export_warn(export, NULL,
			       "blocks were renumbered: SimPoint needs small ids from 1");
	if (rewriter.crowded_lines)
		hs_export_warn(export, NULL,
			       "in %zu intervals the coldest blocks were merged into one: SimPoint "
			       "reads lines of up to 1 MiB",
			       rewriter.crowded_lines);
	return ret;
}

void hs_export_simpoints(struct hs_export *export)
{
	GString *points = hs_export_file(export, "run.simpoints");
	GString *weights = hs_export_file(export, "run.weights");

	hs_for_each(const struct hs_region, region, export->regions->regions) {
		g_string_append_printf(points, "%" PRIu64 " %u\n", region->interval,
				       region->id - 1);
		g_string_append_printf(weights, "%.10f %u\n", region->weight, region->id - 1);
	}
}

bool hs_intervals_are_equal(const struct hs_regions *regions)
{
	hs_for_each(const struct hs_region, region, regions->regions)
		if (hs_region_span(regions, region).start !=
		    region->interval * regions->interval_length)
			return false;
	return regions->interval_length > 0;
}

static void export_labels(struct hs_export *export)
{
	GString *labels = hs_export_file(export, "run.labels");
	GString *lengths = hs_export_file(export, "run.lengths");

	hs_for_each(const struct hs_region_interval, interval, export->regions->intervals) {
		g_string_append_printf(labels, "%u %g\n", interval->cluster, interval->distance);
		g_string_append_printf(lengths, "%" PRIu64 "\n", interval->length);
	}
}

static const char *measure_of(const struct hs_regions *regions)
{
	if (regions->unit == HS_UNIT_INSTRUCTIONS)
		return "estimated instructions";
	return regions->unit == HS_UNIT_NANOSECONDS ? "time" : hs_length_unit_names[regions->unit];
}

static void warn_of_misreading(struct hs_export *export)
{
	const struct hs_regions *regions = export->regions;

	if (!hs_counts_instructions(regions))
		hs_export_warn(
			export,
			hs_regions_use(regions, HS_AT_MARKER)
				? "--format gem5 or --format looppoint gives these regions' markers"
				: "'hwsamp regions -o DIR -- COMMAND' counts markers, for gem5 and "
				  "LoopPoint; with '--for simpoint' and a PMU it counts instructions",
			"these intervals are in %s, not in counted instructions: they suit SimPoint "
			"itself, but a simulator needs instruction counts or markers to find a region",
			measure_of(regions));
	else if (!hs_intervals_are_equal(regions))
		hs_export_warn(export,
			       "take the boundaries from regions.csv, or from another format",
			       "the intervals differ in length, so a simulator that multiplies an "
			       "index by one length would start elsewhere");
}

static int make(struct hs_export *export, struct hs_err *err)
{
	const struct hs_regions *regions = export->regions;

	if (!regions->vectors)
		return hs_fail(err, ENOENT, "write it again with 'hwsamp regions'",
			       "%s has no vectors.bb, which run.bb is made from", export->result);
	hs_export_simpoints(export);
	export_labels(export);
	g_string_assign(hs_export_file(export, "run.notes"), hs_export_notes(export));
	warn_of_misreading(export);
	hs_export_next(export,
		       "# run.simpoints and run.weights are hwsamp's choice; for SimPoint's:");
	hs_export_next(export,
		       "simpoint -loadFVFile %s -maxK 30%s -saveSimpoints own.simpoints "
		       "-saveSimpointWeights own.weights",
		       hs_export_path(export, "run.bb"),
		       regions->interval_length
			       ? ""
			       : hs_export_text(export, " -loadVectorWeights %s",
						hs_export_path(export, "run.lengths")));
	return export_vectors(export, err);
}

const struct hs_consumer hs_simpoint_consumer = { .name = "simpoint", .make = make };

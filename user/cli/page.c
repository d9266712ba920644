#include "cli/page.h"

#include "cli/messages.h"
#include "cli/output.h"
#include "cli/recording.h"
#include "regions/model/regions_directory.h"
#include "regions/sampled/recording_regions.h"
#include "report/html/page.h"
#include "topdown/top_down.h"
#include "trace/perf/perf_directory.h"

#define ROWS_FOR_REGIONS 10

int hs_page_of_report(const struct hs_aggregator *aggregator, u32 rows, const char *path)
{
	const struct hs_input *input = aggregator->input;
	struct hs_regions_request request = { .file = input->path,
					      .selection = HS_USUAL_SELECTION,
					      .symfs = aggregator->options.symfs,
					      .filter = aggregator->options.filter,
					      .messages = &hs_terminal_messages };
	hs_auto(hs_regions) struct hs_regions *regions = NULL;
	struct hs_err err;
	u32 programs;

	g_autofree char *remark =
		hs_regions_of_recording(input->path, input->is_mapped ? NULL : input->contents,
					&request, &regions, &programs, &err)
			? g_strdup_printf("None could be chosen: %s.", err.cause)
			: g_strdup(
				  "These are what 'hwsamp regions' chooses from this recording by default.");
	g_autoptr(GArray) gaps = hs_gaps_of(aggregator);
	g_autoptr(GString) html =
		hs_page_html(&(struct hs_page_subject){ aggregator, regions, remark, rows, gaps });

	return hs_output_write(path, html->str, html->len);
}

/* NULL for vectors, and for a pipe, which cannot be read again. */
static struct hs_aggregator *read_recording(const struct hs_regions_request *request, GArray *pids)
{
	struct hs_aggregator_options analysis = { .finds_phases = true,
						  .symfs = request->symfs,
						  .filter = request->filter };
	g_autofree char *path =
		g_strdup(request->file)
			?: g_build_filename(request->directory, HS_SAMPLING_FILE, NULL);
	hs_auto(hs_aggregator) struct hs_aggregator *aggregator = NULL;
	struct hs_err ignored;

	analysis.lacks_code = !request->file && !request->needs_instructions;
	analysis.filter.pids = pids->len ? pids : NULL;
	if (!(g_file_test(path, G_FILE_TEST_IS_REGULAR) || hs_is_perf_directory(path)) ||
	    hs_aggregator_open_file(path, &analysis, &aggregator, &ignored))
		return NULL;
	hs_top_down_attach(aggregator, 0);
	if (hs_aggregator_finish(aggregator, &ignored))
		return NULL;
	return g_steal_pointer(&aggregator);
}

void hs_page_of_regions(const struct hs_regions *regions, const struct hs_regions_request *request,
			struct hs_draft *draft)
{
	g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(struct hs_number_range));
	struct hs_number_range process = { regions->provenance.pid, regions->provenance.pid };

	/* The phases of every process of a busy host might not fit in memory. */
	g_array_append_vals(pids, &process, !!process.first);
	hs_auto(hs_aggregator) struct hs_aggregator *aggregator = read_recording(request, pids);
	g_autoptr(GArray) gaps = aggregator ? hs_gaps_of(aggregator) : NULL;
	g_autoptr(GString) html = hs_page_html(
		&(struct hs_page_subject){ aggregator, regions, NULL, ROWS_FOR_REGIONS, gaps });
	struct hs_err err;

	if (hs_draft_write(draft, HS_PAGE_FILE, html->str, html->len, HS_PRIVATE, &err) ||
	    hs_draft_commit(draft, &err))
		hs_report_warning(&err);
	else
		hs_say("to look at: %s/" HS_PAGE_FILE, request->directory);
}

#include "report/report.h"
#include "topdown/top_down.h"
#include "trace/perf/perf_header.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct hs_aggregator_options options = { .finds_phases = true };
	g_autoptr(GBytes) contents = g_bytes_new_static(data, size);
	struct hs_input *input;
	static FILE *nowhere;
	struct hs_err err;

	if (!hs_perf_header_recognises(hs_cursor_over(data, size)) ||
	    hs_input_open_bytes("input", contents, &input, &err))
		return 0;
	hs_auto(hs_aggregator) struct hs_aggregator *aggregator =
		hs_aggregator_of_input(input, &options);

	hs_top_down_attach(aggregator, 0);
	/* So that no path in the input leads to a file. */
	aggregator->profile->images.origin = HS_CODE_RECORDED;
	nowhere = nowhere ?: fopen("/dev/null", "we");
	if (!hs_aggregator_finish(aggregator, &err))
		hs_report_print_json(nowhere, &(struct hs_report){ .aggregator = aggregator });
	return 0;
}

#include "results_reader.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

static int read_stats(struct hs_results *results, const char *text, G_GNUC_UNUSED size_t size,
		      struct hs_err *err)
{
	return hs_results_add_output(results, "input", text, 1, (char *[]){ "*Misses*", NULL },
				     err);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	return read_and_estimate(read_stats, data, size);
}

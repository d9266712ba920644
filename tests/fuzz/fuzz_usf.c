#include "report/reuse.h"
#include "reuse/usf.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	static FILE *nowhere;
	hs_auto(hs_reuse_result) struct hs_reuse_result *result = NULL;
	hs_auto(hs_usf) struct hs_usf *usf = NULL;
	struct hs_err err;

	nowhere = nowhere ?: fopen("/dev/null", "we");
	if (hs_usf_read("input", hs_cursor_over(data, size), 0, &usf, &err) ||
	    hs_usf_analyse("input", usf, 0, &result, &err))
		return 0;
	g_autoptr(GArray) curve = hs_reuse_curve(result, &result->whole);
	double before = 1;

	for (u32 i = 0; i < curve->len; i++) {
		double ratio = g_array_index(curve, struct hs_curve_point, i).miss_ratio;

		if (!(ratio >= 0 && ratio <= before))
			abort();
		before = ratio;
	}
	hs_reuse_print(nowhere, result, 3);
	hs_usf_write(nowhere, usf);
	return 0;
}

#include "simulators/consumer.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct hs_region_image image = { "/a 'b'\n", .entry = 0x1020, .main = true };
	struct hs_region region = { .id = 1, .end = { HS_AT_MARKER, 9, .address = 0x1140 } };
	g_autofree char *template = g_strndup(size ? (const char *)data : "", size);
	hs_auto(hs_regions) struct hs_regions *regions = hs_regions_new();
	hs_auto(hs_export) struct hs_export *export = NULL;
	struct hs_err err;

	g_array_append_val(regions->images, image);
	g_array_append_val(regions->regions, region);
	regions->provenance.command = g_strsplit("a|$b\n", "|", 0);
	if (hs_export_make(&hs_jobs_consumer, regions, "/a result", template, &export, &err))
		return 0;
	const GString *jobs = g_hash_table_lookup(export->files, "jobs.txt");

	g_assert(strchr(jobs->str, '\n') == jobs->str + jobs->len - 1);
	return 0;
}

/* `hwsamp regions FILE` */
#include "base/file.h"
#include "regions/model/bb.h"
#include "regions/sampled/bb_regions.h"
#include "regions/sampled/recording_regions.h"
#include "simulators/consumer.h"
#include "trace/perf/perf_directory.h"

#define SNIFFED_BYTES 64

static int from_vectors(GBytes *contents, const struct hs_regions_options *options,
			struct hs_regions **regions, struct hs_err *err)
{
	if (options->pid || options->comm || hs_filter_is_set(&options->filter))
		return hs_fail(err, EINVAL, "leave out --pid, --comm and the filters",
			       "%s holds the vectors of one program, and no processes",
			       options->file);
	int ret = hs_regions_from_bb(contents, options->file, &options->selection, regions, err);

	if (ret || !options->consumer || !strcmp(options->consumer, "simpoint"))
		return ret;
	return hs_require_counted(*regions, options->consumer, err);
}

/* Profilers name their files freely, so the contents decide: every recording starts in binary. */
static bool holds_vectors(const char *path, GBytes *contents)
{
	size_t size;
	const void *data = g_bytes_get_data(contents, &size);

	return g_str_has_suffix(path, ".bb") || hs_bb_is_gzip(contents) ||
	       (size && !memchr(data, 0, MIN(size, SNIFFED_BYTES)));
}

static int choose(const char *path, const struct hs_regions_options *options,
		  struct hs_regions **regions, struct hs_err *err)
{
	g_autoptr(GBytes) contents = NULL;
	u32 programs;

	if (hs_is_perf_directory(path))
		return hs_regions_of_recording(path, NULL, options, regions, &programs, err);
	int ret = hs_file_load(path, "name a recording, a perf.data or a .bb file", &contents, err);

	if (ret)
		return ret;
	bool is_file = g_file_test(path, G_FILE_TEST_IS_REGULAR);

	if (!holds_vectors(path, contents))
		return hs_regions_of_recording(path, is_file ? NULL : contents, options, regions,
					       &programs, err);
	ret = from_vectors(contents, options, regions, err);
	if (!ret && is_file)
		(*regions)->vectors_file = path;
	return ret;
}

int hs_regions_of_file(const struct hs_regions_options *options)
{
	const char *path = strcmp(options->file, "-") ? options->file : "/dev/stdin";
	g_autofree char *absolute = g_canonicalize_filename(path, NULL);
	hs_auto(hs_regions) struct hs_regions *regions = NULL;
	struct hs_err err;

	if (choose(path, options, &regions, &err))
		return hs_report_failure(&err);
	regions->provenance.input = hs_regions_text(regions, absolute);
	return hs_regions_deliver(regions, options);
}

#include "regions/sampled/file_regions.h"

#include "base/file.h"
#include "regions/model/bb.h"
#include "regions/sampled/bb_regions.h"
#include "regions/sampled/recording_regions.h"
#include "trace/perf/perf_directory.h"

#define SNIFFED_BYTES 64

static int from_vectors(GBytes *contents, const struct hs_regions_request *request,
			struct hs_regions **regions, struct hs_err *err)
{
	if (request->pid || request->comm || hs_filter_is_set(&request->filter))
		return hs_fail(err, EINVAL, "leave out --pid, --comm and the filters",
			       "%s holds the vectors of one program, and no processes",
			       request->file);
	int ret = hs_regions_from_bb(contents, request->file, &request->selection, regions, err);

	if (ret || !request->consumer || !strcmp(request->consumer, "simpoint"))
		return ret;
	return request->check_for_consumer(*regions, request->consumer, err);
}

/* Profilers name their files freely, so the contents decide: every recording starts in binary. */
static bool holds_vectors(const char *path, GBytes *contents)
{
	size_t size;
	const void *data = g_bytes_get_data(contents, &size);

	return g_str_has_suffix(path, ".bb") || hs_bb_is_gzip(contents) ||
	       (size && !memchr(data, 0, MIN(size, SNIFFED_BYTES)));
}

static int choose(const char *path, const struct hs_regions_request *request,
		  struct hs_regions **regions, struct hs_err *err)
{
	g_autoptr(GBytes) contents = NULL;
	u32 programs;

	if (hs_is_perf_directory(path))
		return hs_regions_of_recording(path, NULL, request, regions, &programs, err);
	int ret = hs_file_load(path, "name a recording, a perf.data or a .bb file", &contents, err);

	if (ret)
		return ret;
	bool is_file = g_file_test(path, G_FILE_TEST_IS_REGULAR);

	if (!holds_vectors(path, contents))
		return hs_regions_of_recording(path, is_file ? NULL : contents, request, regions,
					       &programs, err);
	ret = from_vectors(contents, request, regions, err);
	if (!ret && is_file)
		(*regions)->vectors_file = path;
	return ret;
}

int hs_regions_of_file(const struct hs_regions_request *request, struct hs_regions **out,
		       struct hs_err *err)
{
	const char *path = strcmp(request->file, "-") ? request->file : "/dev/stdin";
	g_autofree char *absolute = g_canonicalize_filename(path, NULL);
	int ret = choose(path, request, out, err);

	if (!ret)
		(*out)->provenance.input = hs_regions_text(*out, absolute);
	return ret;
}

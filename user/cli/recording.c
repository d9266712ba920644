#include "cli/recording.h"

#include <elf.h>
#include <fcntl.h>

#include "code/unnamed.h"

#define KEY_SYMFS 0x5f00

void hs_parse_recording_path(struct argp_state *state, const char *text, const char **path)
{
	if (*path)
		hs_usage_error(state, "give one recording, not also '%s'", text);
	*path = text;
}

/* By its contents, because on some file systems every file is executable. */
static bool is_program(const char *path)
{
	char start[SELFMAG] = "";

	if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) || access(path, X_OK))
		return false;
	hs_auto_fd int fd = open(path, O_RDONLY | O_CLOEXEC);

	return fd >= 0 && pread(fd, start, sizeof(start), 0) > 0 &&
	       (!memcmp(start, ELFMAG, SELFMAG) || !memcmp(start, "#!", 2));
}

void hs_parse_file_or_program(struct argp_state *state, const char *text, const char **path)
{
	g_autofree char *command = access(text, F_OK) ? g_find_program_in_path(text) : NULL;
	struct hs_err err;

	if (*path)
		hs_usage_error(state, "give one FILE, not also '%s'; a command goes after '--'",
			       text);
	if (command)
		hs_usage_error(state, "there is no file %s; to run %s, put '--' before it", text,
			       command);
	if (is_program(text)) {
		hs_err_set(&err, "to run it, put '--' before it, after hwsamp's own options",
			   "%s is a program, not a recording", text);
		exit(hs_report_failure(&err));
	}
	*path = text;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): argp's signature */
static error_t parse_symfs(int key, char *text, struct argp_state *state)
{
	if (key != KEY_SYMFS)
		return ARGP_ERR_UNKNOWN;
	if (!g_file_test(text, G_FILE_TEST_IS_DIR))
		hs_usage_error(state, "--symfs takes a directory, and '%s' is none", text);
	*(const char **)state->input = text;
	return 0;
}

const struct argp hs_symfs_argp = {
	.options =
		(const struct argp_option[]){
			{ "symfs", KEY_SYMFS, "DIR", 0,
			  "Find binaries, debug files and JIT names in DIR, by path, name or build id",
			  0 },
			{},
		},
	.parser = parse_symfs,
};

static void add_gaps_of_binaries(GArray *gaps, const struct hs_images *images)
{
	const struct hs_image *busiest = NULL;
	u32 missing = 0;
	struct hs_err warning;

	hs_for_each(const struct hs_image, image, images->all) {
		if (image->key.name[0] != '/')
			continue;
		if (hs_explain_refusal(image, &warning)) {
			g_array_append_vals(gaps, &warning, 1);
		} else if (image->samples && !image->provider && images->origin == HS_CODE_FILES) {
			missing++;
			busiest = busiest && busiest->samples >= image->samples ? busiest : image;
		}
	}
	if (hs_debuginfod_failure(images->search.debuginfod))
		g_array_append_vals(gaps, hs_debuginfod_failure(images->search.debuginfod), 1);
	if (!busiest)
		return;
	hs_warn(gaps, "copy the binaries to a directory, and give --symfs DIR",
		"sampled binaries not found: %u, of which the busiest is %s", missing,
		busiest->key.name);
}

GArray *hs_gaps_of(const struct hs_aggregator *aggregator)
{
	GArray *gaps = g_array_new(FALSE, FALSE, sizeof(struct hs_err));
	struct hs_err warning;

	if (hs_input_explain_damage(aggregator->input, &warning))
		g_array_append_vals(gaps, &warning, 1);
	if (aggregator->filtered_samples && !aggregator->profile->samples) {
		hs_warn(gaps, "see what there is with 'hwsamp report' and no filter",
			"the filter keeps none of the %" PRIu64 " samples",
			aggregator->filtered_samples);
	}
	add_gaps_of_binaries(gaps, &aggregator->profile->images);
	return gaps;
}

void hs_warn_of_gaps(const struct hs_aggregator *aggregator)
{
	g_autoptr(GArray) gaps = hs_gaps_of(aggregator);

	for (u32 i = 0; i < gaps->len; i++)
		hs_report_warning(&g_array_index(gaps, struct hs_err, i));
}

int hs_read_to_end(struct hs_aggregator *aggregator, struct hs_err *err)
{
	int ret = hs_aggregator_finish(aggregator, err);

	if (!ret)
		hs_warn_of_gaps(aggregator);
	return ret;
}

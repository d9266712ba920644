/* `regions --config FILE`: takes the command from LoopPoint's file, and runs it where that lies. */
#include <fcntl.h>

#include "base/file.h"
#include "cli/regions.h"
#include "simulators/looppoint_config.h"

static int enter(const char *path, const struct hs_looppoint_config *config, struct hs_err *err)
{
	g_autofree char *directory = g_path_get_dirname(path);

	if (chdir(directory))
		return hs_fail_errno(err, NULL, "cannot enter %s", directory);
	if (!config->input)
		return 0;
	hs_auto_fd int input = open(config->input, O_RDONLY | O_CLOEXEC);

	if (input < 0 || dup2(input, STDIN_FILENO) < 0)
		return hs_fail_errno(err, "its path starts from that file's directory",
				     "cannot read %s, which %s names", config->input, path);
	return 0;
}

int hs_regions_of_config(struct hs_regions_options *given,
			 int (*run)(struct hs_regions_options *options))
{
	__attribute__((
		cleanup(hs_looppoint_config_release))) struct hs_looppoint_config config = {};
	g_autofree char *directory = g_canonicalize_filename(given->directory, NULL), *text = NULL;
	struct hs_err err;

	if (hs_file_read(given->config, HS_LOOPPOINT_CONFIG_LIMIT, &text, NULL, &err) ||
	    hs_looppoint_config_parse(text, given->config, &config, &err) ||
	    enter(given->config, &config, &err))
		return hs_report_failure(&err);
	given->directory = directory;
	given->program = config.program;
	return run(given);
}

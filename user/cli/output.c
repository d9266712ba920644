#include "cli/output.h"

#include <fcntl.h>

#include "base/draft.h"
#include "base/file.h"
#include "cli/command.h"

int hs_output_check(const char *option, const char *path, const char *recording, struct hs_err *err)
{
	if (!hs_is_same_file(path, recording))
		return 0;
	return hs_fail(err, EINVAL, "name another file", "%s %s is the recording itself", option,
		       path);
}

static int write_file(const char *path, const void *data, size_t size, struct hs_err *err)
{
	int fd = strcmp(path, "-")
			 ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, HS_PRIVATE)
			 : dup(STDOUT_FILENO);

	if (fd < 0)
		return hs_fail_errno(err, "name a file in a directory that you can write to",
				     "cannot create %s", path);

	bool failed = hs_write_all(fd, data, size);

	if (close(fd) || failed)
		return hs_fail_errno(err, "free some space, or write elsewhere", "cannot write %s",
				     path);
	return 0;
}

int hs_output_write(const char *path, const void *data, size_t size)
{
	struct hs_err err;

	if (write_file(path, data, size, &err))
		return hs_report_failure(&err);
	if (strcmp(path, "-") != 0)
		hs_say("wrote %s", path);
	return HS_EXIT_DONE;
}

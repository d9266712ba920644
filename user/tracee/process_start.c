#include "tracee/process_start.h"

#include <sys/stat.h>

#include "base/file.h"

void hs_process_start_release(struct hs_process_start *start)
{
	g_strfreev(start->argv);
	g_strfreev(start->environment);
	g_free(start->directory);
	g_free(start->input_path);
	g_free(start->root_input);
	if (start->unnamed_input)
		fclose(start->unnamed_input);
	*start = (struct hs_process_start){};
}

static char *read_link(int pid, const char *name)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);

	return g_file_read_link(path, NULL);
}

static char **read_strings(int pid, const char *name)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name), *text = NULL;
	g_autoptr(GStrvBuilder) strings = g_strv_builder_new();
	size_t size = 0;

	g_file_get_contents(path, &text, &size, NULL);
	for (size_t at = 0; at < size; at += strlen(text + at) + 1)
		g_strv_builder_add(strings, text + at);
	return g_strv_builder_end(strings);
}

void hs_process_start_note_root(struct hs_process_start *start, int pid)
{
	hs_process_start_release(start);
	start->root_input = read_link(pid, "fd/0");
}

static void read_input(struct hs_process_start *start, int pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/fd/0", pid);
	g_autofree char *info = hs_file_line("/proc/%d/fdinfo/0", pid);
	struct stat status;

	start->input_path = read_link(pid, "fd/0");
	if (!info || !start->input_path || stat(path, &status))
		return;
	off_t offset = strtoll(info + strlen("pos:"), NULL, 10);

	if (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)) {
		start->input = g_strcmp0(start->input_path, start->root_input) ? HS_STDIN_PIPED
									       : HS_STDIN_INHERITED;
	} else if (S_ISREG(status.st_mode) && status.st_nlink && !offset) {
		start->input = HS_STDIN_FILE;
	} else if (S_ISREG(status.st_mode) && (start->unnamed_input = fopen(path, "re"))) {
		start->input = HS_STDIN_UNNAMED;
		fseeko(start->unnamed_input, offset, SEEK_SET);
	}
}

/* A wrapper may give any name as argv[0], or one that only its own PATH knows. */
static void name_executable(struct hs_process_start *start, int pid)
{
	g_autofree char *executable = read_link(pid, "exe");
	const char *name = start->argv[0];

	if (!name || !executable || !start->directory)
		return;
	g_autofree char *found = strchr(name, '/') ? g_canonicalize_filename(name, start->directory)
						   : g_find_program_in_path(name);

	if (found && (!strcmp(found, executable) || hs_is_same_file(found, executable)))
		return;
	g_free(start->argv[0]);
	start->argv[0] = g_steal_pointer(&executable);
}

void hs_process_start_read(struct hs_process_start *start, int pid, bool is_forked)
{
	start->argv = read_strings(pid, "cmdline");
	start->environment = read_strings(pid, "environ");
	start->directory = read_link(pid, "cwd");
	start->is_forked = is_forked;
	name_executable(start, pid);
	read_input(start, pid);
}

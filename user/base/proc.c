#include "base/proc.h"

#include <fcntl.h>

#include "base/file.h"

u64 hs_proc_field(const char *text, const char *label, int base)
{
	char *at = text ? strstr(text, label) : NULL;
	u64 number = 0;

	for (at = at ? at + strlen(label) : NULL; at && *at == '\t';)
		number = g_ascii_strtoull(at + 1, &at, base);
	return number;
}

u64 hs_proc_status(int tid, const char *label, int base)
{
	g_autofree char *status = hs_file_line("/proc/%d/status", tid);

	return hs_proc_field(status, label, base);
}

char hs_proc_state(int tid)
{
	g_autofree char *status = hs_file_line("/proc/%d/status", tid);
	const char *line = strstr(status ?: "", "\nState:\t") ?: "\nState:\tX";

	return line[strlen("\nState:\t")];
}

GArray *hs_proc_numbered_entries(const char *directory)
{
	GArray *numbers = g_array_new(FALSE, FALSE, sizeof(int));
	g_autoptr(GDir) entries = g_dir_open(directory, 0, NULL);

	for (const char *name; entries && (name = g_dir_read_name(entries));)
		if (g_ascii_isdigit(*name))
			g_array_append_vals(numbers, &(int){ g_ascii_strtoull(name, NULL, 10) }, 1);
	return numbers;
}

GArray *hs_proc_threads(int pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);

	return hs_proc_numbered_entries(path);
}

void hs_proc_add_children(GArray *children, int pid, int tid)
{
	g_autofree char *list = hs_file_line("/proc/%d/task/%d/children", pid, tid);
	char *at = list;

	for (int child; at && (child = g_ascii_strtoull(at, &at, 10));)
		g_array_append_val(children, child);
}

int hs_proc_open(int flags, const char *path_format, ...)
{
	va_list arguments;

	va_start(arguments, path_format);
	g_autofree char *path = g_strdup_vprintf(path_format, arguments);

	va_end(arguments);
	return open(path, flags | O_CLOEXEC);
}

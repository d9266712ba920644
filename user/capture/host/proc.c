#include "capture/host/proc.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/feeds/bpf_rings.h"

#define START_TIME_FIELD 20 /* of /proc/PID/stat, counting from the name */

int hs_proc_process_of(int tid)
{
	return hs_proc_status(tid, "\nTgid:", 10);
}

bool hs_proc_thread_lives(int tid)
{
	return !strchr("ZX", hs_proc_state(tid));
}

bool hs_proc_is_ours(void)
{
	g_autofree char *status = hs_file_line("/proc/self/status");
	g_autofree char *only_id = g_strdup_printf("\nNStgid:\t%d\n", getpid());

	return status && (strstr(status, only_id) || !strstr(status, "\nNStgid:"));
}

/* On the clock that also counts suspension; 0 if @stat does not say. */
static u64 start_since_boot_ns(const char *stat)
{
	const char *name_end = stat ? strrchr(stat, ')') : NULL;
	g_auto(GStrv) fields = g_strsplit(name_end ?: "", " ", START_TIME_FIELD + 2);

	if (g_strv_length(fields) <= START_TIME_FIELD)
		return 0;
	return g_ascii_strtoull(fields[START_TIME_FIELD], NULL, 10) *
	       (HS_NS_PER_S / sysconf(_SC_CLK_TCK));
}

void hs_proc_read_facts(int pid, struct hs_proc_facts *facts)
{
	g_autofree char *status = hs_file_line("/proc/%d/status", pid);
	g_autofree char *stat = hs_file_line("/proc/%d/stat", pid);

	if (status && stat && hs_proc_is_ours())
		*facts = (struct hs_proc_facts){
			.uid = hs_proc_field(status, "\nUid:", 10),
			.inner_pid = hs_proc_field(status, "\nNStgid:", 10) ?: (u32)pid,
			.age_ns = hs_clock_ns(CLOCK_BOOTTIME) - start_since_boot_ns(stat),
		};
}

int hs_proc_open_root(int pid)
{
	g_autoptr(GArray) threads = hs_proc_threads(pid);
	int fd = -1;

	for (u32 i = 0; fd < 0 && i < threads->len; i++)
		fd = hs_proc_open(O_PATH | O_DIRECTORY, "/proc/%d/root",
				  g_array_index(threads, int, i));
	return fd;
}

size_t hs_proc_path_length(const char *path)
{
	static const char suffix[] = " (deleted)";

	return strlen(path) - (g_str_has_suffix(path, suffix) ? strlen(suffix) : 0);
}

/* 0 if it is ours, in which case the task has only one id. */
static u64 pid_namespace_of(const char *status, u32 tid)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/ns/pid", tid);
	g_autofree char *first_id = g_strdup_printf("\nNSpid:\t%u\t", tid);
	struct stat link;

	return status && strstr(status, first_id) && !stat(path, &link) ? link.st_ino : 0;
}

static void add_facts(struct hs_event event, struct hs_merger *merger)
{
	g_autofree char *status = hs_file_line("/proc/%u/task/%u/status", event.pid, event.tid);
	g_autofree char *cgroups = hs_file_line("/proc/%u/task/%u/cgroup", event.pid, event.tid);
	/* The line of cgroup v2 comes last. */
	const char *unified = cgroups ? g_strrstr(cgroups, "0::/") : NULL;

	event.type = HS_EVENT_TASK;
	event.restated = true;
	event.task.cgroup = unified ? unified + strlen("0::") : "";
	event.task.inner_pid = hs_proc_field(status, "\nNStgid:", 10);
	event.task.inner_tid = hs_proc_field(status, "\nNSpid:", 10);
	event.task.pid_namespace = pid_namespace_of(status, event.tid);
	hs_merger_add(merger, &event);
}

void hs_proc_describe_after_exec(const struct hs_event *exec, struct hs_merger *merger)
{
	add_facts((struct hs_event){ .cpu = exec->cpu,
				     .pid = exec->pid,
				     .tid = exec->tid,
				     .time_ns = exec->time_ns },
		  merger);
}

static void describe_thread(struct hs_event event, const struct hs_proc_scan *scan)
{
	g_autofree char *stat = hs_file_line("/proc/%u/task/%u/stat", event.pid, event.tid);
	char *name = stat ? strchr(stat, '(') : NULL, *name_end = stat ? strrchr(stat, ')') : NULL;

	if (!name || !name_end)
		return;
	if (!scan->is_repair)
		event.task.start_ns = start_since_boot_ns(stat);
	*name_end = 0;
	event.task.comm = name + 1;
	add_facts(event, scan->merger);
}

/* "START-END PERMISSIONS OFFSET MAJOR:MINOR INODE   PATH" */
static void describe_mapping(struct hs_event event, char *line, struct hs_merger *merger)
{
	struct hs_map *map = &event.map;
	char *at;

	map->start = g_ascii_strtoull(line, &at, 16);
	if (*at != '-')
		return;
	map->size = g_ascii_strtoull(at + 1, &at, 16) - map->start;
	if (strnlen(at, 6) < 6 || at[3] != 'x' || hs_is_kernel_address(map->start))
		return;
	map->offset = g_ascii_strtoull(at + 5, &at, 16);
	u32 device_major = g_ascii_strtoull(at, &at, 16);

	map->device = makedev(device_major, g_ascii_strtoull(at + 1, &at, 16));
	map->inode = g_ascii_strtoull(at, &at, 10);
	at += strspn(at, " ");
	g_autoptr(GString) path = g_string_new_len(at, hs_proc_path_length(at));

	g_string_replace(path, "\\012", "\n", 0);
	map->path = path->len && !g_str_has_prefix(at, "[anon:") ? path->str : "//anon";
	event.type = HS_EVENT_MAP;
	hs_merger_add(merger, &event);
}

static void describe_one(int pid, const struct hs_proc_scan *scan)
{
	struct hs_event event = {
		.restated = true, .cpu = HS_NO_CPU, .pid = pid, .time_ns = scan->time_ns
	};
	g_autoptr(GArray) threads = hs_proc_threads(pid);
	g_autofree char *maps = NULL;

	for (u32 i = 0; i < threads->len; i++) {
		event.tid = g_array_index(threads, int, i);
		describe_thread(event, scan);
		/* A leader that has exited shows no mappings, but its threads do. */
		if (!maps || !*maps) {
			g_free(maps);
			maps = hs_file_line("/proc/%d/task/%u/maps", pid, event.tid);
		}
	}
	for (char *rest = maps; rest;)
		describe_mapping(event, strsep(&rest, "\n"), scan->merger);
}

static void add_children(GArray *pids, GHashTable *seen, int pid)
{
	g_autoptr(GArray) threads = hs_proc_threads(pid);
	g_autoptr(GArray) children = g_array_new(FALSE, FALSE, sizeof(int));

	hs_for_each(int, tid, threads)
		hs_proc_add_children(children, pid, *tid);
	hs_for_each(int, child, children)
		if (g_hash_table_add(seen, GINT_TO_POINTER(*child)))
			g_array_append_val(pids, *child);
}

GArray *hs_proc_with_descendants(const GArray *pids)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	GArray *family = g_array_copy((GArray *)pids);

	g_hash_table_add(seen, GINT_TO_POINTER(getpid()));
	for (u32 i = 0; i < pids->len; i++)
		g_hash_table_add(seen, GINT_TO_POINTER(g_array_index(pids, int, i)));
	for (u32 i = 0; i < family->len; i++)
		add_children(family, seen, g_array_index(family, int, i));
	return family;
}

void hs_proc_describe_processes(const GArray *pids, const struct hs_proc_scan *scan)
{
	g_autoptr(GArray) family = hs_proc_with_descendants(pids);

	for (u32 i = 0; i < family->len; i++)
		describe_one(g_array_index(family, int, i), scan);
}

void hs_proc_describe_all(const struct hs_proc_scan *scan)
{
	g_autoptr(GArray) pids = hs_proc_numbered_entries("/proc");
	/* The kernel gives pid 0 to every task that our namespace cannot see. */
	struct hs_event pid_zero = {
		.type = HS_EVENT_TASK,
		.restated = true,
		.cpu = HS_NO_CPU,
		.time_ns = scan->time_ns,
		.task.comm = hs_bpf_pid_namespace() ? "[outside this pid namespace]" : "swapper",
	};

	hs_merger_add(scan->merger, &pid_zero);
	for (u32 i = 0; i < pids->len; i++)
		describe_one(g_array_index(pids, int, i), scan);
}

#include "capture/feeds/jit_files.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/u64map.h"
#include "capture/feeds/jit_log.h"
#include "capture/feeds/jit_watch.h"
#include "code/image.h"
#include "trace/merger.h"
#include "trace/perf/perf_data.h"

#define FILE_TIME_SLACK_NS HS_NS_PER_S

/* What is known of a process. */
enum {
	BEGAN_IN_RECORDING = 1,
	WAS_LOOKED_UP = 2,
};

struct hs_jit_files {
	const char *path, *symfs;
	struct hs_merger *events;
	u64 waiting;
	struct hs_u64map processes; /* by pid */
	GHashTable *dumps; /* "PID PATH" of those that have been read */
	char *beside; /* the directory of the recording; NULL if it was piped */
	u64 began_unix_ns; /* of the recording; 0 if unknown */
	bool is_of_this_host, has_monotonic_clock;
};

/* One file while it is read. */
struct reading {
	struct hs_jit_files *files;
	const struct hs_event *cause;
	struct hs_jit_table named; /* without the bytes, for code that is moved */
	GPtrArray *undated; /* of struct hs_event */
	u64 entries;
};

static void add(struct hs_jit_files *files, const struct hs_event *event)
{
	hs_merger_add(files->events, event);
	files->waiting++;
}

static void add_caveat(const struct reading *reading, const char *path, const char *why)
{
	g_autofree char *text = g_strdup_printf("JIT code of process %u lacks names from %s: %s",
						reading->cause->pid, path, why);

	add(reading->files, &(struct hs_event){ .type = HS_EVENT_NOTE,
						.cpu = HS_NO_CPU,
						.time_ns = reading->cause->time_ns,
						.note = { HS_CAVEAT_TOPIC "jit", text } });
}

static void on_entry(void *context, struct hs_jit_entry *entry, u64 moved_from)
{
	struct reading *reading = context;
	const struct hs_jit_entry *moved = hs_jit_table_find(&reading->named, moved_from, 1);
	g_autofree char *name = g_strdup(entry->name ?: moved ? moved->name : NULL);
	bool is_dated = entry->since_ns && reading->files->has_monotonic_clock;
	u64 since_ns = is_dated ? entry->since_ns : reading->cause->time_ns;
	struct hs_event event = { .type = HS_EVENT_JIT,
				  .cpu = HS_NO_CPU,
				  .pid = reading->cause->pid,
				  .tid = reading->cause->pid,
				  .time_ns = MAX(since_ns, reading->cause->time_ns),
				  .jit = { since_ns,
					   entry->address,
					   entry->size,
					   name,
					   { entry->bytes, entry->bytes ? entry->size : 0 } } };

	if (!name || ++reading->entries > HS_MAX_JIT_ENTRIES)
		return;
	hs_jit_table_put(&reading->named, &(struct hs_jit_entry){ entry->address, entry->size, 0,
								  name, NULL, NULL });
	if (is_dated)
		add(reading->files, &event);
	else
		g_ptr_array_add(reading->undated, hs_event_dup(&event));
}

static int compare_code(const void *left, const void *right)
{
	const struct hs_jit *a = &(*(struct hs_event *const *)left)->jit;
	const struct hs_jit *b = &(*(struct hs_event *const *)right)->jit;

	return HS_COMPARE(a->address, b->address) ?: HS_COMPARE(a->size, b->size) ?:
						     strcmp(a->name, b->name);
}

/* Without times, nothing says which of two at one address was sampled. Returns how many are so. */
static u32 add_unambiguous(const struct reading *reading)
{
	void **all = reading->undated->pdata;
	u32 count = reading->undated->len, ambiguous = 0;
	u64 earlier_end = 0;

	g_ptr_array_sort(reading->undated, compare_code);
	for (u32 i = 0; i < count; i++) {
		const struct hs_event *event = all[i], *next = all[MIN(i + 1, count - 1)];
		bool is_last = i + 1 == count;
		u64 end = event->jit.address + event->jit.size;

		if (!is_last && !compare_code(&all[i], &all[i + 1]))
			continue;
		if (event->jit.address < earlier_end || (!is_last && next->jit.address < end))
			ambiguous++;
		else
			add(reading->files, event);
		earlier_end = MAX(earlier_end, end);
	}
	return ambiguous;
}

static void read_file(struct reading *reading, const char *path, hs_jit_parse_fn *parse,
		      const struct hs_jit_author *author)
{
	hs_auto_fd int root_fd = open("/", O_PATH | O_CLOEXEC);
	struct hs_jit_log *log =
		hs_jit_log_open(root_fd, path, parse,
				&(struct hs_jit_parser){ .found = on_entry, .context = reading });
	struct hs_err err;

	if (log && hs_jit_log_read(log, author, true, &err))
		add_caveat(reading, path, err.cause);
	hs_jit_log_free(log);
	if (reading->entries > HS_MAX_JIT_ENTRIES)
		add_caveat(reading, path, "it has more than the limit of entries");
	u32 ambiguous = add_unambiguous(reading);
	g_autofree char *why = g_strdup_printf(
		"%u of its entries overlap, and have no times to tell them apart (a jitdump has, with 'perf record -k mono')",
		ambiguous);

	if (ambiguous)
		add_caveat(reading, path, why);
}

/* Where the user has put it; for g_free(), or NULL. */
static char *find_copy(const struct hs_jit_files *files, const char *path)
{
	const char *symfs = files->symfs, *name = strrchr(path, '/');
	const char *const places[][2] = {
		{ symfs, path }, { symfs, name }, { files->path, name }, { files->beside, name }
	};
	char *found = NULL;

	for (size_t i = 0; !found && i < G_N_ELEMENTS(places); i++) {
		g_autofree char *copy =
			places[i][0] ? g_strconcat(places[i][0], places[i][1], NULL) : NULL;

		found = copy ? realpath(copy, NULL) : NULL;
	}
	return found;
}

/* Any user can put a file in /tmp, and pids are used again. NULL if it is believed. */
static const char *doubt_about(const struct hs_jit_files *files, const struct statx *status,
			       u32 pid)
{
	if (hs_u64map_get(&files->processes, pid) & BEGAN_IN_RECORDING &&
	    hs_file_time_ns(status->stx_mtime) + FILE_TIME_SLACK_NS < files->began_unix_ns)
		return "it is older than the recording; if it is the right one, give its directory with --symfs";
	if (status->stx_uid && status->stx_uid != geteuid())
		return "it belongs to another user; if it is the right one, give its directory with --symfs";
	return NULL;
}

static void look_up(struct hs_jit_files *files, const struct hs_event *cause, const char *path,
		    hs_jit_parse_fn *parse)
{
	g_autofree char *copy = find_copy(files, path);
	struct statx status;

	if ((!copy && !files->is_of_this_host) ||
	    statx(AT_FDCWD, copy ?: path, AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS, &status))
		return;
	g_autoptr(GPtrArray) undated = g_ptr_array_new_with_free_func(g_free);
	struct reading reading = { .files = files, .cause = cause, .undated = undated };
	/* A recording in /tmp has every perf map beside it. */
	bool is_vouched_for = copy && (strcmp(copy, path) != 0 || files->symfs);
	const char *doubt = is_vouched_for || parse == hs_jitdump_parse
				    ? NULL
				    : doubt_about(files, &status, cause->pid);

	if (doubt)
		add_caveat(&reading, path, doubt);
	else
		read_file(&reading, copy ?: path, parse,
			  &(struct hs_jit_author){ .uid = status.stx_uid });
	hs_jit_table_clear(&reading.named);
}

static void look_up_perf_map(struct hs_jit_files *files, const struct hs_event *cause)
{
	u64 *known = hs_u64map_at(&files->processes, cause->pid);

	if (*known & WAS_LOOKED_UP)
		return;
	*known |= WAS_LOOKED_UP;
	g_autofree char *path = g_strdup_printf("/tmp/perf-%u.map", cause->pid);

	look_up(files, cause, path, hs_perf_map_parse);
}

static void on_map(struct hs_jit_files *files, const struct hs_event *event)
{
	const char *path = event->map.path;

	if (hs_may_hold_jit_code(path))
		look_up_perf_map(files, event);
	else if (hs_is_jitdump(path) &&
		 g_hash_table_add(files->dumps, g_strdup_printf("%u %s", event->pid, path)))
		look_up(files, event, path, hs_jitdump_parse);
}

/* A child has its parent's anonymous code, and no record of mapping it. */
static void on_fork(struct hs_jit_files *files, const struct hs_event *event)
{
	bool inherits_code =
		hs_u64map_get(&files->processes, (u32)event->fork.parent_pid) & WAS_LOOKED_UP;

	if (event->fork.inherits_no_maps || event->pid == event->fork.parent_pid)
		return;
	*hs_u64map_at(&files->processes, event->pid) = BEGAN_IN_RECORDING;
	if (inherits_code)
		look_up_perf_map(files, event);
}

bool hs_jit_files_notice(struct hs_jit_files *files, const struct hs_event *event)
{
	if (event->type == HS_EVENT_MAP)
		on_map(files, event);
	else if (event->type == HS_EVENT_FORK)
		on_fork(files, event);
	else if (event->type == HS_EVENT_COMM && event->comm.is_exec)
		*hs_u64map_at(&files->processes, event->pid) = BEGAN_IN_RECORDING;
	else if (event->type == HS_EVENT_SESSION)
		files->is_of_this_host = !g_strcmp0(event->session.host, g_get_host_name());
	else if (event->type == HS_EVENT_NOTE &&
		 !strcmp(event->note.topic, HS_NOTE_MONOTONIC_CLOCK))
		files->has_monotonic_clock = true;
	return files->waiting;
}

struct hs_jit_files *hs_jit_files_new(const struct hs_input *input, const char *symfs)
{
	struct hs_jit_files *files = g_new0(struct hs_jit_files, 1);
	g_autofree char *path = realpath(input->path, NULL);
	struct statx status;

	files->path = input->path;
	files->symfs = symfs;
	files->events = hs_merger_new();
	files->dumps = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	if (path && !statx(AT_FDCWD, path, 0, STATX_BTIME, &status)) {
		files->beside = g_path_get_dirname(path);
		files->began_unix_ns =
			status.stx_mask & STATX_BTIME ? hs_file_time_ns(status.stx_btime) : 0;
	}
	return files;
}

void hs_jit_files_free(struct hs_jit_files *files)
{
	if (!files)
		return;
	hs_merger_free(files->events);
	hs_u64map_release(&files->processes);
	g_hash_table_unref(files->dumps);
	g_free(files->beside);
	g_free(files);
}

const struct hs_event *hs_jit_files_due(struct hs_jit_files *files, u64 time_ns)
{
	const struct hs_event *event =
		files->waiting ? hs_merger_next(files->events, time_ns) : NULL;

	files->waiting -= !!event;
	return event;
}

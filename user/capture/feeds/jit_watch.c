#include "capture/feeds/jit_watch.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/pidfd.h>

#include "base/clock.h"
#include "capture/feeds/jit_log.h"
#include "capture/host/proc.h"
#include "profile/jit_code.h"

/* Files are dated by a clock that only moves at each tick. */
#define FILE_TIME_SLACK_NS (20 * HS_NS_PER_MS)
#define MAX_KEPT_CODE_BYTES (256 << 20) /* of one process; past it, only names are kept */

struct process {
	struct hs_jit_watch *watch;
	u32 pid;
	bool has_own_pids; /* it is in another pid namespace */
	int pid_fd; /* -1 if it had ended before we looked */
	u64 start_ns; /* of the watching */
	struct hs_jit_author author;
	struct hs_jit_log *map, *dump; /* either may be NULL */
	struct hs_jit_table named; /* without the bytes */
	u64 entries, code_bytes;
};

struct hs_jit_watch {
	struct hs_merger *merger;
	struct hs_merger *sightings;
	GHashTable *processes; /* by pid */
	u64 last_poll_ns;
};

static void free_process(void *data)
{
	struct process *process = data;

	hs_close_fd(&process->pid_fd);
	hs_jit_log_free(process->map);
	hs_jit_log_free(process->dump);
	hs_jit_table_clear(&process->named);
	g_free(process);
}

struct hs_jit_watch *hs_jit_watch_new(struct hs_merger *merger)
{
	struct hs_jit_watch *watch = g_new(struct hs_jit_watch, 1);

	*watch = (struct hs_jit_watch){ merger, hs_merger_new(),
					g_hash_table_new_full(NULL, NULL, NULL, free_process),
					hs_now_ns() };
	return watch;
}

void hs_jit_watch_free(struct hs_jit_watch *watch)
{
	if (!watch)
		return;
	hs_merger_free(watch->sightings);
	g_hash_table_unref(watch->processes);
	g_free(watch);
}

void hs_jit_watch_notice(struct hs_jit_watch *watch, const struct hs_event *event)
{
	if ((event->type == HS_EVENT_COMM && event->comm.is_exec) ||
	    (event->type == HS_EVENT_MAP &&
	     (hs_may_hold_jit_code(event->map.path) || hs_is_jitdump(event->map.path))))
		hs_merger_add(watch->sightings, event);
}

static void add_caveat(struct hs_jit_watch *watch, const char *text)
{
	hs_merger_add(watch->merger, &(struct hs_event){ .type = HS_EVENT_NOTE,
							 .cpu = HS_NO_CPU,
							 .time_ns = hs_now_ns(),
							 .note = { HS_CAVEAT_TOPIC "jit", text } });
}

/*
 * An entry without a time came after the last poll if it replaces another. If not, it may have
 * been written long after its code, and is taken to have held all along.
 */
static u64 date(const struct process *process, const struct hs_jit_entry *entry)
{
	u64 since_ns = entry->since_ns;

	if (since_ns > hs_now_ns())
		since_ns = 0; /* it is of some other clock */
	if (!since_ns && hs_jit_table_find(&process->named, entry->address, entry->size))
		since_ns = process->watch->last_poll_ns;
	return MAX(since_ns, process->start_ns);
}

static void on_entry(void *context, struct hs_jit_entry *entry, u64 moved_from)
{
	struct process *process = context;
	const struct hs_jit_entry *moved = hs_jit_table_find(&process->named, moved_from, 1);
	g_autofree char *name = g_strdup(entry->name ?: moved ? moved->name : NULL);
	struct hs_jit_entry named = { entry->address, entry->size, date(process, entry),
				      name,	      NULL,	   NULL };

	if (!name || ++process->entries > HS_MAX_JIT_ENTRIES ||
	    (!hs_jit_table_put(&process->named, &named) && !entry->bytes))
		return;
	process->code_bytes += entry->bytes ? entry->size : 0;
	bool has_bytes = entry->bytes && process->code_bytes <= MAX_KEPT_CODE_BYTES;

	hs_merger_add(
		process->watch->merger,
		&(struct hs_event){ .type = HS_EVENT_JIT,
				    .cpu = HS_NO_CPU,
				    .pid = process->pid,
				    .tid = process->pid,
				    /* Nothing later than the last poll has been handed out. */
				    .time_ns = MAX(named.since_ns, process->watch->last_poll_ns),
				    .jit = { named.since_ns,
					     named.address,
					     named.size,
					     name,
					     { entry->bytes, has_bytes ? entry->size : 0 } } });
}

static void read_log(struct process *process, struct hs_jit_log *log, bool is_last_time)
{
	struct hs_err err;

	if (!log || !log->parse)
		return;
	int ret = hs_jit_log_read(log, &process->author, is_last_time, &err);

	if (!ret && process->entries > HS_MAX_JIT_ENTRIES) {
		ret = hs_fail(&err, E2BIG, NULL, "it has more than the limit of %d entries",
			      HS_MAX_JIT_ENTRIES);
		log->parse = NULL;
	}
	if (!ret)
		return;
	g_autofree char *text = g_strdup_printf("JIT code of process %u lacks names from %s: %s",
						process->pid, log->path, err.cause);

	add_caveat(process->watch, text);
}

/* A jitdump says all that a perf map does, and more exactly. */
static void read_logs(struct process *process, bool is_last_time)
{
	read_log(process, process->dump, is_last_time);
	if (!process->dump || !process->dump->parser.has_header)
		read_log(process, process->map, is_last_time);
}

/* The directory stays open, since /proc leads into a container only while its process lives. */
static struct hs_jit_log *open_log(struct process *process, const char *path,
				   hs_jit_parse_fn *parse)
{
	hs_auto_fd int root_fd = hs_proc_open_root(process->pid);

	if (root_fd < 0 && !process->has_own_pids)
		root_fd = open("/", O_PATH | O_CLOEXEC);
	return hs_jit_log_open(root_fd, path, parse,
			       &(struct hs_jit_parser){ .found = on_entry, .context = process });
}

static struct process *begin_watching(struct hs_jit_watch *watch, const struct hs_event *event)
{
	struct hs_proc_facts facts = { .uid = geteuid(),
				       .inner_pid = event->pid,
				       .age_ns = hs_now_ns() - watch->last_poll_ns };
	struct process *process = g_new(struct process, 1);

	hs_proc_read_facts(event->pid, &facts);
	*process = (struct process){
		.watch = watch,
		.pid = event->pid,
		.has_own_pids = facts.inner_pid != event->pid,
		.pid_fd = pidfd_open(event->pid, 0),
		.start_ns = MAX(event->time_ns, 1),
		.author = { facts.uid,
			    hs_clock_ns(CLOCK_REALTIME) - facts.age_ns - FILE_TIME_SLACK_NS },
	};
	g_autofree char *map_path = g_strdup_printf("/tmp/perf-%u.map", facts.inner_pid);

	process->map = open_log(process, map_path, hs_perf_map_parse);
	g_hash_table_insert(watch->processes, GUINT_TO_POINTER(event->pid), process);
	return process;
}

static void follow_sighting(struct hs_jit_watch *watch, const struct hs_event *event)
{
	struct process *process =
		g_hash_table_lookup(watch->processes, GUINT_TO_POINTER(event->pid));

	/* What the files say by now may be the next program's. */
	if (event->type == HS_EVENT_COMM) {
		g_hash_table_remove(watch->processes, GUINT_TO_POINTER(event->pid));
		return;
	}
	if (!process && g_hash_table_size(watch->processes) >= HS_MAX_JIT_PROCESSES) {
		add_caveat(watch, "JIT code lacks names: more than " G_STRINGIFY(
					  HS_MAX_JIT_PROCESSES) " processes had some at once");
		return;
	}
	process = process ?: begin_watching(watch, event);
	if (hs_is_jitdump(event->map.path) &&
	    (!process->dump || strcmp(process->dump->path, event->map.path) != 0)) {
		read_log(process, process->dump, true);
		hs_jit_log_free(process->dump);
		process->dump = open_log(process, event->map.path, hs_jitdump_parse);
	}
}

void hs_jit_watch_poll(struct hs_jit_watch *watch, bool is_last_time)
{
	u64 now_ns = hs_now_ns();
	GHashTableIter processes;
	void *value;

	for (const struct hs_event *event; (event = hs_merger_next(watch->sightings, UINT64_MAX));)
		follow_sighting(watch, event);
	g_hash_table_iter_init(&processes, watch->processes);
	while (g_hash_table_iter_next(&processes, NULL, &value)) {
		struct process *process = value;
		bool is_over = is_last_time || process->pid_fd < 0 ||
			       poll(&(struct pollfd){ process->pid_fd, POLLIN, 0 }, 1, 0) > 0;

		read_logs(process, is_over);
		if (is_over)
			g_hash_table_iter_remove(&processes);
	}
	watch->last_poll_ns = now_ns;
}

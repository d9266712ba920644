#include "capture/scope.h"

#include "base/clock.h"
#include "capture/host/cgroups.h"
#include "capture/host/proc.h"
#include "capture/pmu/perf_open.h"

/* Giving up takes both. */
#define PATIENCE_ATTEMPTS 4
#define PATIENCE_NS (250 * HS_NS_PER_MS)

#define ID(ids, index) g_array_index(ids, int, index)

static GArray *new_ids(void)
{
	return g_array_new(FALSE, FALSE, sizeof(int));
}

HS_DEFINE_ORDER(compare_ids, int, HS_COMPARE(*a, *b))

static bool has_id(GArray *ids, int id)
{
	return g_array_binary_search(ids, &id, compare_ids, NULL);
}

/* Ids mostly come in ascending order, so their place is looked for from the end. */
static void add_id(GArray *ids, int id)
{
	u32 place = ids->len;

	if (has_id(ids, id))
		return;
	while (place && ID(ids, place - 1) > id)
		place--;
	g_array_insert_val(ids, place, id);
}

/* As one that runs a set-user-ID program is. */
static bool is_refused(int pid)
{
	const struct perf_event_attr attr = { .size = sizeof(attr),
					      .type = PERF_TYPE_SOFTWARE,
					      .config = PERF_COUNT_SW_DUMMY,
					      .disabled = 1,
					      .exclude_kernel = 1 };
	hs_auto_fd int fd = hs_perf_open(&attr, pid, -1, -1, 0);

	return fd == -EACCES || fd == -EPERM;
}

/* From all that are known, because one whose parent has exited is no longer its descendant. */
static void find_descendants(const struct hs_scope *scope)
{
	g_autoptr(GArray) family = hs_proc_with_descendants(scope->pids);

	for (u32 i = 0; i < family->len; i++) {
		int pid = ID(family, i);

		if (!has_id(scope->pids, pid))
			add_id(is_refused(pid) ? scope->refused_pids : scope->pids, pid);
	}
}

void hs_scope_renew(const struct hs_scope *scope)
{
	if (!scope->doubtful_tids)
		return;
	if (scope->reach == HS_REACH_DESCENDANTS)
		find_descendants(scope);
	g_array_set_size(scope->tids, 0);
	for (u32 i = 0; i < scope->pids->len; i++) {
		g_autoptr(GArray) threads = hs_proc_threads(ID(scope->pids, i));

		g_array_append_vals(scope->tids, threads->data, threads->len);
	}
	g_array_sort(scope->tids, compare_ids);
}

static GArray *find_newcomers(const struct hs_scope *scope)
{
	g_autoptr(GArray) known = g_array_copy(scope->tids);
	GArray *newcomers = new_ids();

	hs_scope_renew(scope);
	for (u32 i = 0; i < scope->tids->len; i++)
		if (!has_id(known, ID(scope->tids, i)))
			g_array_append_val(newcomers, ID(scope->tids, i));
	return newcomers;
}

static void init_tasks(struct hs_scope *scope, enum hs_reach reach)
{
	*scope = (struct hs_scope){ .reach = reach,
				    .named = new_ids(),
				    .pids = new_ids(),
				    .tids = new_ids(),
				    .cgroup_fd = -1 };
}

static int init_processes(struct hs_scope *scope, enum hs_reach reach,
			  const struct hs_target *target, struct hs_err *err)
{
	init_tasks(scope, reach);
	scope->doubtful_tids = new_ids();
	scope->refused_pids = new_ids();
	for (u32 i = 0; i < target->id_count; i++) {
		int pid = hs_proc_process_of(target->ids[i]);

		if (!pid && target->kind == HS_TARGET_THREAD)
			return hs_fail(err, ESRCH, "look the id up with 'ps -eT'",
				       "there is no thread %d", target->ids[i]);
		if (!pid)
			return hs_fail(err, ESRCH, "look the pid up with ps or pgrep",
				       "there is no process %d", target->ids[i]);
		add_id(scope->named, pid);
		add_id(scope->pids, pid);
	}
	hs_scope_renew(scope);
	return 0;
}

static int init_threads(struct hs_scope *scope, const struct hs_target *target, struct hs_err *err)
{
	init_tasks(scope, HS_REACH_THREADS);
	scope->processes = g_new(struct hs_scope, 1);
	int ret = init_processes(scope->processes, HS_REACH_PROCESSES, target, err);

	g_array_append_vals(scope->pids, scope->processes->pids->data, scope->processes->pids->len);
	for (u32 i = 0; i < target->id_count; i++) {
		add_id(scope->named, target->ids[i]);
		add_id(scope->tids, target->ids[i]);
	}
	return ret;
}

int hs_scope_init(struct hs_scope *scope, const struct hs_target *target, int child_pid,
		  struct hs_err *err)
{
	*scope = (struct hs_scope){ .cgroup_fd = -1 };
	if (target->kind != HS_TARGET_COMMAND && !hs_proc_is_ours())
		return hs_fail(
			err, EINVAL, "mount one of its own, as 'unshare --mount-proc' does",
			"/proc does not show this pid namespace, so what is already running cannot be found");
	switch (target->kind) {
	case HS_TARGET_CGROUP:
		scope->cgroup_fd = hs_cgroup_open(target->cgroup, err);
		return MIN(scope->cgroup_fd, 0);
	case HS_TARGET_PID:
		return init_processes(scope, HS_REACH_DESCENDANTS, target, err);
	case HS_TARGET_THREAD:
		return init_threads(scope, target, err);
	case HS_TARGET_COMMAND:
		init_tasks(scope, HS_REACH_DESCENDANTS);
		add_id(scope->named, child_pid);
		add_id(scope->pids, child_pid);
		add_id(scope->tids, child_pid);
		scope->from_exec = true;
		return 0;
	default:
		return 0;
	}
}

void hs_scope_release(struct hs_scope *scope)
{
	if (scope->processes)
		hs_scope_release(scope->processes);
	g_clear_pointer(&scope->processes, g_free);
	g_clear_pointer(&scope->named, g_array_unref);
	g_clear_pointer(&scope->pids, g_array_unref);
	g_clear_pointer(&scope->tids, g_array_unref);
	g_clear_pointer(&scope->doubtful_tids, g_array_unref);
	g_clear_pointer(&scope->refused_pids, g_array_unref);
	hs_close_fd(&scope->cgroup_fd);
}

int hs_scope_attach(const struct hs_scope *scope, const struct hs_attachment *attachment,
		    struct hs_err *err)
{
	u64 deadline_ns = hs_now_ns() + PATIENCE_NS;

	if (!scope->doubtful_tids)
		return attachment->open(attachment->context, err);
	for (int attempts = 1;; attempts++) {
		hs_scope_renew(scope);
		int ret = attachment->open(attachment->context, err);
		g_autoptr(GArray) newcomers = find_newcomers(scope);

		if (ret || !newcomers->len)
			return ret;
		if (attempts >= PATIENCE_ATTEMPTS && hs_now_ns() >= deadline_ns) {
			for (u32 i = 0; i < newcomers->len; i++)
				add_id(scope->doubtful_tids, ID(newcomers, i));
			return 0;
		}
		ret = attachment->undo(attachment->context, err);
		if (ret)
			return ret;
	}
}

void hs_scope_warn_of_doubts(const struct hs_scope *scope, GArray *warnings)
{
	u32 alive = 0;

	if (!scope->doubtful_tids)
		return;
	for (u32 i = 0; i < scope->doubtful_tids->len; i++)
		alive += hs_proc_thread_lives(ID(scope->doubtful_tids, i));
	if (alive)
		hs_warn(warnings, "--cgroup, -a and '-- COMMAND' miss none",
			"the target kept starting threads during the attaching, and %u of them may not be sampled",
			alive);
	if (scope->refused_pids->len)
		hs_warn(warnings, "run as root",
			"this user may not sample %u of the target's descendants, such as process %d",
			scope->refused_pids->len, ID(scope->refused_pids, 0));
}

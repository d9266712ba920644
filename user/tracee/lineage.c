#include "tracee/lineage.h"

#include "base/proc.h"

#define ODD_MULTIPLIER UINT64_C(0x9e3779b97f4a7c15)

struct process {
	u64 lineage;
	u32 forks;
};

struct hs_process_finder {
	struct hs_process_name name;
	GHashTable *processes; /* by pid */
	u32 births;
};

u64 hs_lineage_of_child(u64 parent, u32 fork)
{
	return ((parent ^ parent >> 31) + fork + 2) * ODD_MULTIPLIER;
}

u64 hs_lineage_after_exec(u64 before)
{
	return ((before ^ before >> 31) + 1) * ODD_MULTIPLIER;
}

static void add_process(struct hs_process_finder *finder, int pid, u64 lineage)
{
	struct process process = { .lineage = lineage };

	g_hash_table_insert(finder->processes, GINT_TO_POINTER(pid),
			    g_memdup2(&process, sizeof(process)));
}

struct hs_process_finder *hs_process_finder_new(const struct hs_process_name *name, int root)
{
	struct hs_process_finder *finder = g_new(struct hs_process_finder, 1);

	*finder = (struct hs_process_finder){
		.name = *name, .processes = g_hash_table_new_full(NULL, NULL, NULL, g_free)
	};
	add_process(finder, root, 0);
	return finder;
}

void hs_process_finder_free(struct hs_process_finder *finder)
{
	g_hash_table_unref(finder->processes);
	g_free(finder);
}

static bool is_born(struct hs_process_finder *finder, int pid, u64 lineage)
{
	g_autofree char *link = g_strdup_printf("/proc/%d/exe", pid);
	g_autofree char *executable = g_file_read_link(link, NULL);

	add_process(finder, pid, lineage);
	if (g_strcmp0(executable, finder->name.executable) != 0)
		return false;
	return finder->name.goes_by_lineage ? lineage == finder->name.lineage
					    : finder->births++ == finder->name.birth;
}

static struct process *process_of(const struct hs_process_finder *finder, int tid)
{
	int pid = (int)hs_proc_status(tid, "\nTgid:", 10) ?: tid;

	return g_hash_table_lookup(finder->processes, GINT_TO_POINTER(pid));
}

bool hs_process_finder_fork(struct hs_process_finder *finder, int parent_tid, int child)
{
	struct process *parent = process_of(finder, parent_tid);

	return parent &&
	       is_born(finder, child, hs_lineage_of_child(parent->lineage, parent->forks++));
}

bool hs_process_finder_exec(struct hs_process_finder *finder, int pid)
{
	const struct process *before = process_of(finder, pid);

	return before && is_born(finder, pid, hs_lineage_after_exec(before->lineage));
}

#include "hotspots/scope.h"

#include <math.h>

#include "hotspots/summary.h"

static struct hs_scope *empty_scope(const struct hs_profile *profile)
{
	struct hs_scope *scope = g_new0(struct hs_scope, 1);

	scope->profile = profile;
	scope->pieces = g_array_new(FALSE, FALSE, sizeof(struct hs_piece));
	return scope;
}

static void add_piece(struct hs_scope *scope, const struct hs_task *task, char label,
		      const struct hs_interval *sum)
{
	struct hs_piece piece = { task, label, sum,
				  scope->task || !isnan(hs_task_percent(scope->profile, task)) };

	g_array_append_val(scope->pieces, piece);
}

struct hs_scope *hs_scope_of_run(const struct hs_profile *profile)
{
	struct hs_scope *scope = empty_scope(profile);

	hs_for_each_linked(const struct hs_task, task, profile->tasks.all.head) {
		add_piece(scope, task, 0, &task->interval);
		if (!task->timeline)
			continue;
		add_piece(scope, task, 0, &task->timeline->held);
		hs_for_each(const struct hs_phase, phase, task->timeline->phases)
			add_piece(scope, task, phase->label, &phase->sum);
	}
	return scope;
}

struct hs_scope *hs_scope_of_phase(const struct hs_profile *profile, const struct hs_task *task,
				   const struct hs_phase *phase)
{
	struct hs_scope *scope = empty_scope(profile);

	scope->task = task;
	scope->label = phase->label;
	add_piece(scope, task, phase->label, &phase->sum);
	return scope;
}

int hs_scope_of_label(const struct hs_profile *profile, char label, struct hs_scope **out,
		      struct hs_err *err)
{
	g_autoptr(GPtrArray) tasks = hs_summary_tasks(profile);
	g_autoptr(GString) labels = g_string_new(NULL);

	hs_for_each(const struct hs_task, task, tasks) {
		if (!task->timeline || hs_task_is_idle(task))
			continue;
		hs_for_each(const struct hs_phase, phase, task->timeline->phases) {
			if (phase->label == label) {
				*out = hs_scope_of_phase(profile, task, phase);
				return 0;
			}
			if (!strchr(labels->str, phase->label))
				g_string_append_printf(labels, " %c", phase->label);
		}
	}
	return hs_fail(
		err, ENOENT, "'hwsamp report' with the same filters shows each task's phases",
		"no task has a phase %c%s%s", label, labels->len ? ", only" : "", labels->str);
}

void hs_scope_free(struct hs_scope *scope)
{
	if (!scope)
		return;
	g_array_unref(scope->pieces);
	g_free(scope);
}

GPtrArray *hs_scope_parts(const struct hs_scope *scope)
{
	GPtrArray *parts = g_ptr_array_new();

	hs_for_each(const struct hs_piece, piece, scope->pieces)
		if (piece->is_in_shares && piece->sum->samples)
			g_ptr_array_add(parts, (void *)piece->sum);
	return parts;
}

char *hs_scope_text(const struct hs_scope *scope)
{
	const struct hs_task *task = scope->task;

	return task ? g_strdup_printf("phase %c of %s (W%u.T%d)", scope->label, hs_task_name(task),
				      task->key.workload, (s32)task->key.tid)
		    : g_strdup("the whole run");
}

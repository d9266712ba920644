#include "hotspots/run_part.h"

#include <math.h>

#include "hotspots/summary.h"

static struct hs_run_part *empty_part(const struct hs_profile *profile)
{
	struct hs_run_part *part = g_new0(struct hs_run_part, 1);

	part->profile = profile;
	part->pieces = g_array_new(FALSE, FALSE, sizeof(struct hs_piece));
	return part;
}

static void add_piece(struct hs_run_part *part, const struct hs_task *task, char label,
		      const struct hs_interval *sum)
{
	struct hs_piece piece = { task, label, sum,
				  part->task || !isnan(hs_task_percent(part->profile, task)) };

	g_array_append_val(part->pieces, piece);
}

struct hs_run_part *hs_whole_run(const struct hs_profile *profile)
{
	struct hs_run_part *part = empty_part(profile);

	hs_for_each_linked(const struct hs_task, task, profile->tasks.all.head) {
		add_piece(part, task, 0, &task->interval);
		if (!task->timeline)
			continue;
		add_piece(part, task, 0, &task->timeline->held);
		hs_for_each(const struct hs_phase, phase, task->timeline->phases)
			add_piece(part, task, phase->label, &phase->sum);
	}
	return part;
}

struct hs_run_part *hs_run_part_of_phase(const struct hs_profile *profile,
					 const struct hs_task *task, const struct hs_phase *phase)
{
	struct hs_run_part *part = empty_part(profile);

	part->task = task;
	part->label = phase->label;
	add_piece(part, task, phase->label, &phase->sum);
	return part;
}

int hs_run_part_of_label(const struct hs_profile *profile, char label, struct hs_run_part **out,
			 struct hs_err *err)
{
	g_autoptr(GPtrArray) tasks = hs_summary_tasks(profile);
	g_autoptr(GString) labels = g_string_new(NULL);

	hs_for_each(const struct hs_task, task, tasks) {
		if (!task->timeline || hs_task_is_idle(task))
			continue;
		hs_for_each(const struct hs_phase, phase, task->timeline->phases) {
			if (phase->label == label) {
				*out = hs_run_part_of_phase(profile, task, phase);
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

void hs_run_part_free(struct hs_run_part *part)
{
	if (!part)
		return;
	g_array_unref(part->pieces);
	g_free(part);
}

GPtrArray *hs_run_part_intervals(const struct hs_run_part *part)
{
	GPtrArray *parts = g_ptr_array_new();

	hs_for_each(const struct hs_piece, piece, part->pieces)
		if (piece->is_in_shares && piece->sum->samples)
			g_ptr_array_add(parts, (void *)piece->sum);
	return parts;
}

char *hs_run_part_text(const struct hs_run_part *part)
{
	const struct hs_task *task = part->task;

	return task ? g_strdup_printf("phase %c of %s (W%u.T%d)", part->label, hs_task_name(task),
				      task->key.workload, (s32)task->key.tid)
		    : g_strdup("the whole run");
}

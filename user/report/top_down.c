#include "report/top_down.h"

#include <math.h>

#include "base/text.h"
#include "hotspots/hot_code.h"
#include "hotspots/summary.h"

#define NAME_COLUMNS 16
/* Tasks with a smaller share of all samples, and phases of their task's, get no text. */
#define LEAST_SHARE 0.01

/* A task or one of its phases that has a tree. */
struct subject {
	const struct hs_task *task;
	const struct hs_phase *phase;
	struct hs_tma_result result;
};

static void release_subject(void *subject)
{
	hs_tma_result_release(&((struct subject *)subject)->result);
}

static bool add_subject(GArray *subjects, const struct hs_aggregator *aggregator,
			const struct hs_task *task, const struct hs_phase *phase)
{
	struct subject subject = { task, phase, {} };
	struct hs_err ignored;

	if (hs_top_down_of(aggregator, task, phase, &subject.result, &ignored))
		return false;
	g_array_append_val(subjects, subject);
	return true;
}

/* Each task is followed by its phases. For @people, only what matters: a lone phase does not. */
static GArray *list_subjects(const struct hs_aggregator *aggregator, u32 max_tasks, bool people)
{
	g_autoptr(GPtrArray) tasks = hs_summary_tasks(aggregator->profile);
	GArray *subjects = g_array_new(FALSE, FALSE, sizeof(struct subject));
	double least = people ? LEAST_SHARE : 0;

	g_array_set_clear_func(subjects, release_subject);
	for (u32 t = 0; t < MIN(tasks->len, max_tasks); t++) {
		const struct hs_task *task = tasks->pdata[t];
		const GPtrArray *phases = task->timeline ? task->timeline->phases : NULL;

		if (hs_task_percent(aggregator->profile, task) < 100 * least ||
		    (people && hs_task_is_idle(task)) ||
		    !add_subject(subjects, aggregator, task, NULL))
			continue;
		for (u32 i = 0; phases && phases->len > people && i < phases->len; i++) {
			const struct hs_phase *phase = phases->pdata[i];

			if (hs_phase_percent(task, phase) >= 100 * least)
				add_subject(subjects, aggregator, task, phase);
		}
	}
	return subjects;
}

#define SUBJECT(subjects, i) (&g_array_index(subjects, struct subject, i))

static json_t *trees_json(const struct hs_aggregator *aggregator, const struct hs_task *task,
			  const struct hs_phase *phase)
{
	hs_auto_tma_result struct hs_tma_result result = {};
	struct hs_err ignored;

	return hs_top_down_of(aggregator, task, phase, &result, &ignored)
		       ? NULL
		       : hs_export_tma_trees(&result, true);
}

static json_t *phases_json(const struct hs_aggregator *aggregator, const struct hs_task *task)
{
	json_t *list = json_array();

	for (u32 i = 0; task->timeline && i < task->timeline->phases->len; i++) {
		const struct hs_phase *phase = task->timeline->phases->pdata[i];
		json_t *trees = trees_json(aggregator, task, phase);

		if (trees)
			json_array_append_new(list, json_pack("{ss# so}", "label", &phase->label, 1,
							      "trees", trees));
	}
	return list;
}

void hs_export_put_task_trees(struct hs_json_stream *stream, const struct hs_aggregator *aggregator)
{
	g_autoptr(GPtrArray) tasks = hs_summary_tasks(aggregator->profile);

	hs_json_open_list(stream, "tasks");
	for (u32 i = 0; i < tasks->len; i++) {
		const struct hs_task *task = tasks->pdata[i];
		json_t *trees = trees_json(aggregator, task, NULL);

		if (trees)
			hs_json_put(stream, NULL,
				    json_pack("{sI si si so so so}", "workload",
					      (json_int_t)task->key.workload, "pid", task->key.pid,
					      "tid", task->key.tid, "comm",
					      hs_json_text(task->comm), "trees", trees, "phases",
					      phases_json(aggregator, task)));
	}
	hs_json_close(stream);
}

void hs_export_task_trees_csv(FILE *out, const struct hs_aggregator *aggregator,
			      const char *separator)
{
	g_autoptr(GArray) subjects = list_subjects(aggregator, UINT32_MAX, false);

	for (guint i = 0; i < subjects->len; i++) {
		const struct subject *subject = SUBJECT(subjects, i);
		const struct hs_task *task = subject->task;
		char label[2] = { subject->phase ? subject->phase->label : 0 };
		struct hs_tma_scope part = { NAN, task->key.pid, task->key.tid, task->comm, label };

		hs_export_tma_csv(out, &subject->result, &part, separator);
	}
}

/* Of a phase: the function that it spends most in. */
static char *subject_name(const struct hs_profile *profile, const struct subject *subject)
{
	if (!subject->phase)
		return hs_text_safe(subject->task->comm);
	g_autofree char *name = hs_hottest_function_label(&profile->sites, &subject->phase->sum);

	return hs_text_safe(name ?: "");
}

void hs_export_task_trees_text(FILE *out, const struct hs_aggregator *aggregator, bool verbose)
{
	g_autoptr(GArray) subjects = list_subjects(aggregator, UINT32_MAX, true);

	for (guint i = 0; i < subjects->len; i++) {
		const struct subject *subject = SUBJECT(subjects, i);
		g_autofree char *name = subject_name(aggregator->profile, subject);

		if (subject->phase)
			fprintf(out, "\n    Phase %c, whose hottest function is %s\n",
				subject->phase->label, name);
		else
			fprintf(out, "\nTask %s (tid %u)\n", name, subject->task->key.tid);
		hs_export_tma_text(out, &subject->result, subject->phase ? "    " : "", verbose);
	}
}

void hs_export_task_lines(FILE *out, const struct hs_aggregator *aggregator, u32 max_tasks)
{
	g_autoptr(GArray) subjects = list_subjects(aggregator, max_tasks, true);

	for (guint i = 0; subjects->len > 1 && i < subjects->len; i++) {
		const struct subject *subject = SUBJECT(subjects, i);
		const struct hs_tma_tree *tree = hs_tma_main_tree(&subject->result);
		g_autofree char *name = subject_name(aggregator->profile, subject);
		g_autofree char *fitted = hs_text_fit(name, NAME_COLUMNS);
		g_autofree char *summary = hs_export_tma_summary(tree);

		if (!i)
			fputs("\nBy task and phase:\n", out);
		if (subject->phase)
			fprintf(out, "%8c", subject->phase->label);
		else
			fprintf(out, "%-8u", subject->task->key.tid);
		fprintf(out, " %s %6.2f s on CPU  %s\n", fitted, tree->time_ns / HS_NS_PER_S,
			summary);
	}
}

u32 hs_export_top_down_workload(const struct hs_aggregator *aggregator)
{
	GHashTable *workloads = aggregator->profile->workloads;

	if (g_hash_table_size(workloads) == 1 && g_hash_table_contains(workloads, NULL))
		return 0;
	g_autoptr(GPtrArray) tasks = hs_summary_tasks(aggregator->profile);
	const struct hs_tma_setup *setup;
	struct hs_err ignored;

	for (u32 i = 0; i < tasks->len; i++) {
		u32 workload = ((struct hs_task *)tasks->pdata[i])->key.workload;

		if (!hs_top_down_setup(aggregator, workload, &setup, &ignored))
			return workload;
	}
	return 0;
}

void hs_export_add_top_down(json_t *object, const struct hs_aggregator *aggregator,
			    const struct hs_task *task, const struct hs_phase *phase)
{
	json_object_set_new(object, "top_down", trees_json(aggregator, task, phase) ?: json_null());
}

json_t *hs_export_top_down_json(const struct hs_aggregator *aggregator)
{
	hs_auto_tma_result struct hs_tma_result result = {};
	struct hs_err why;

	if (hs_top_down_of_workload(aggregator, hs_export_top_down_workload(aggregator), &result,
				    &why))
		return json_pack("{sn so so}", "trees", "cause", hs_json_text(why.cause), "remedy",
				 hs_json_text(why.remedy));
	return hs_export_tma_json(&result);
}

void hs_export_top_down_text(FILE *out, const struct hs_aggregator *aggregator, u32 max_tasks)
{
	hs_auto_tma_result struct hs_tma_result result = {};
	struct hs_err why;

	fputs("\nTop-down: ", out);
	if (hs_top_down_of_workload(aggregator, hs_export_top_down_workload(aggregator), &result,
				    &why)) {
		fprintf(out, "not available, as %s\n", why.cause);
		if (why.remedy)
			fprintf(out, "  try: %s\n", why.remedy);
		return;
	}
	hs_export_tma_heading(out, &result);
	hs_export_tma_text(out, &result, "", false);
	hs_export_task_lines(out, aggregator, max_tasks);
}

#include "regions/sampled/process_survey.h"
#include "profile/comm.h"

#define SUGGESTIONS 5
#define NAMES_IN_MESSAGE 8
#define LONGEST_PERIOD (UINT64_C(1) << 40) /* hours of work: a longer one is damage */
#define MOST_WORK (UINT64_C(1) << 62)

static void free_process(void *process)
{
	hs_sampled_sites_release(&((struct hs_surveyed_process *)process)->sites);
	g_free(process);
}

struct hs_process_survey *hs_process_survey_new(void)
{
	struct hs_process_survey *survey = g_new0(struct hs_process_survey, 1);

	survey->processes = g_ptr_array_new_with_free_func(free_process);
	return survey;
}

void hs_process_survey_free(struct hs_process_survey *survey)
{
	if (!survey)
		return;
	g_ptr_array_unref(survey->processes);
	hs_u64map_release(&survey->by_serial);
	hs_u64map_release(&survey->by_pid);
	hs_u64map_release(&survey->births);
	hs_u64map_release(&survey->races);
	g_free(survey);
}

static struct hs_surveyed_process *process_of(struct hs_process_survey *survey,
					      const struct hs_task *task)
{
	u64 *known = hs_u64map_at(&survey->by_serial, task->process->serial);

	if (*known)
		return GSIZE_TO_POINTER(*known);
	struct hs_surveyed_process *process = g_new0(struct hs_surveyed_process, 1);

	process->serial = task->process->serial;
	process->workload = task->key.workload;
	process->pid = task->key.pid;
	g_strlcpy(process->comm, task->comm, sizeof(process->comm));
	g_ptr_array_add(survey->processes, process);
	*known = GPOINTER_TO_SIZE(process);
	return process;
}

static enum hs_unit unit_of(const struct hs_sample *sample, const struct hs_stream *stream)
{
	if (sample->flags & HS_SAMPLE_TIMER)
		return HS_UNIT_NANOSECONDS;
	return stream->unit <= HS_UNIT_TAKEN_BRANCHES ? stream->unit : HS_UNIT_OTHER;
}

/* A counter of user mode alone can interrupt late, in the kernel. Its period is still user work. */
static bool is_kernel_work(const struct hs_attribution *attribution)
{
	u64 modes = attribution->stream->flags & (HS_STREAM_USER | HS_STREAM_KERNEL);

	return attribution->site->is_kernel && modes != HS_STREAM_USER;
}

u64 hs_user_work(const struct hs_surveyed_process *process, const struct hs_sample *sample,
		 const struct hs_attribution *attribution)
{
	if (attribution->stream->flags & HS_STREAM_AUXILIARY || is_kernel_work(attribution) ||
	    unit_of(sample, attribution->stream) != process->unit)
		return 0;
	return CLAMP(sample->period, 1, LONGEST_PERIOD);
}

static void add_sample(struct hs_process_survey *survey, struct hs_surveyed_process *process,
		       const struct hs_sample *sample, const struct hs_attribution *attribution)
{
	const struct hs_stream *stream = attribution->stream;

	if (stream->flags & HS_STREAM_AUXILIARY)
		return;
	if (!process->samples) {
		const struct hs_session *session = hs_workload_session(attribution->workload);

		process->unit = unit_of(sample, stream);
		process->has_fixed_period = stream->period && !stream->frequency;
		process->counts_per_task = stream->flags & HS_STREAM_PER_TASK;
		process->evidence = session->evidence;
		process->was_sampled_by_bpf = !g_strcmp0(session->source, "bpf");
	}
	u64 work = hs_user_work(process, sample, attribution);

	process->kernel_samples += is_kernel_work(attribution);
	process->samples += work > 0;
	survey->samples += work > 0;
	if (survey->sites && work)
		hs_sampled_sites_add(&process->sites, attribution, sample);
	process->work = MIN(process->work + work, MOST_WORK);
}

/* Processes that are alive together may be born in either order, so their births are no names. */
static void note_birth(struct hs_process_survey *survey, struct hs_surveyed_process *process,
		       const char *executable)
{
	u64 *slot = hs_u64map_at(&survey->births, GPOINTER_TO_SIZE(executable));
	const struct hs_surveyed_process *last = GSIZE_TO_POINTER(*slot);

	if (last && !last->has_ended)
		*hs_u64map_at(&survey->races, GPOINTER_TO_SIZE(executable)) = true;
	process->name.executable = executable;
	process->name.birth = last ? last->name.birth + 1 : 0;
	*slot = GPOINTER_TO_SIZE(process);
}

static void follow_lineage(struct hs_process_survey *survey, struct hs_surveyed_process *process,
			   const struct hs_event *event, const struct hs_task *task)
{
	bool is_exec = event->type == HS_EVENT_COMM && event->comm.is_exec;
	bool is_fork = event->type == HS_EVENT_FORK && event->pid != event->fork.parent_pid;
	u64 workload = (u64)process->workload << 32;
	struct hs_surveyed_process *before = GSIZE_TO_POINTER(hs_u64map_get(
		&survey->by_pid, workload | (is_fork ? event->fork.parent_pid : process->pid)));

	if (is_exec) {
		process->programs = (before ? before->programs : 0) + 1;
		process->name.lineage = hs_lineage_after_exec(before ? before->name.lineage : 0);
		if (before)
			before->has_ended = true;
	} else if (is_fork && before) {
		process->name.lineage = hs_lineage_of_child(before->name.lineage, before->forks++);
		note_birth(survey, process, before->name.executable);
	} else if (event->type == HS_EVENT_MAP && process->programs && !process->name.executable) {
		note_birth(survey, process, g_intern_string(event->map.path)); /* mapped first */
	} else if (event->type == HS_EVENT_EXIT) {
		process->has_ended = !task->process->living_threads;
	}
	if (is_exec || is_fork)
		*hs_u64map_at(&survey->by_pid, workload | process->pid) = GPOINTER_TO_SIZE(process);
}

void hs_process_survey_add(void *context, const struct hs_event *event,
			   const struct hs_attribution *attribution)
{
	struct hs_process_survey *survey = context;
	const struct hs_task *task = attribution->task;

	if (!task)
		return;
	struct hs_surveyed_process *process = process_of(survey, task);
	bool is_sample = event->type == HS_EVENT_SAMPLE;

	if (is_sample)
		add_sample(survey, process, &event->sample, attribution);
	if (event->type == HS_EVENT_FORK ||
	    (is_sample && (task->samples == 1 || !process->threads)))
		process->threads = MAX(process->threads, MAX(task->process->living_threads, 1));
	if (!is_sample && *task->comm && (task->key.tid == task->key.pid || !*process->comm))
		g_strlcpy(process->comm, task->comm, sizeof(process->comm));
	if (!is_sample && !event->restated)
		follow_lineage(survey, process, event, task);
}

static int by_falling_samples(const void *a, const void *b)
{
	const struct hs_surveyed_process *const *first = a, *const *second = b;

	return HS_COMPARE((*second)->samples, (*first)->samples)
		       ?: HS_COMPARE((*first)->serial, (*second)->serial);
}

static const char *suggestions(const GPtrArray *processes)
{
	g_autoptr(GString) text = g_string_new("the busiest are");

	for (size_t i = 0; i < MIN(processes->len, SUGGESTIONS); i++) {
		const struct hs_surveyed_process *process = processes->pdata[i];

		if (process->samples)
			g_string_append_printf(text, "%s %s (pid %u)", i ? "," : "", process->comm,
					       process->pid);
	}
	return g_intern_string(text->str);
}

static int refuse_command(const struct hs_process_survey *survey, const char *comm,
			  struct hs_err *err)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(NAMES_IN_MESSAGE, NULL, true);

	if (!comm || !survey->samples)
		return hs_fail(err, ENODATA, "give it more work, or simulate all of it",
			       "the command ended before a sample was taken");
	for (u32 i = 0; i < survey->processes->len && names->len < NAMES_IN_MESSAGE; i++) {
		struct hs_surveyed_process *process = survey->processes->pdata[i];

		if (process->samples &&
		    !g_ptr_array_find_with_equal_func(names, process->comm, g_str_equal, NULL))
			g_ptr_array_add(names, process->comm);
	}
	g_autofree char *list = g_strjoinv(", ", (char **)names->pdata);

	return hs_fail(err, ESRCH, "give --comm one of those names",
		       "no process called %s was sampled, only %s", comm, list);
}

int hs_process_survey_choose(struct hs_process_survey *survey, u32 pid, const char *comm,
			     const struct hs_surveyed_process **chosen, struct hs_err *err)
{
	GPtrArray *processes = survey->processes;

	g_ptr_array_sort(processes, by_falling_samples);
	hs_for_each(struct hs_surveyed_process, process, processes) {
		if (process->samples && (!pid || process->pid == pid) &&
		    (!comm || hs_comm_matches(process->comm, comm)) &&
		    (!survey->sites || process->name.executable)) {
			process->name.goes_by_lineage = hs_u64map_get(
				&survey->races, GPOINTER_TO_SIZE(process->name.executable));
			*chosen = process;
			return 0;
		}
	}
	if (survey->sites)
		return refuse_command(survey, comm, err);
	if (!survey->samples)
		return hs_fail(err, ENODATA, "record a program that computes for a second or more",
			       "no process has samples in user mode");
	if (comm)
		return hs_fail(err, ESRCH, suggestions(processes),
			       "no process called '%s' has samples in user mode", comm);
	return hs_fail(err, ESRCH, suggestions(processes), "process %u has no samples in user mode",
		       pid);
}

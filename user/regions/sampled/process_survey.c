#include "regions/sampled/process_survey.h"
#include "profile/comm.h"

#define SUGGESTIONS 5
#define LONGEST_PERIOD (UINT64_C(1) << 40) /* hours of work: a longer one is damage */
#define MOST_WORK (UINT64_C(1) << 62)

struct hs_process_survey *hs_process_survey_new(void)
{
	struct hs_process_survey *survey = g_new0(struct hs_process_survey, 1);

	survey->processes = g_ptr_array_new_with_free_func(g_free);
	return survey;
}

void hs_process_survey_free(struct hs_process_survey *survey)
{
	if (!survey)
		return;
	g_ptr_array_unref(survey->processes);
	hs_u64map_release(&survey->by_serial);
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

static void add_sample(struct hs_surveyed_process *process, const struct hs_sample *sample,
		       const struct hs_attribution *attribution)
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
	process->work = MIN(process->work + work, MOST_WORK);
}

/* How many programs the process of @next had run before it. */
static u32 earlier_programs(const struct hs_process_survey *survey,
			    const struct hs_surveyed_process *next)
{
	const u32 searched = 1000; /* an exec follows soon; the count matters only for the first */

	for (u32 i = survey->processes->len; i-- && survey->processes->len - i < searched;) {
		const struct hs_surveyed_process *process = survey->processes->pdata[i];

		if (process != next && process->pid == next->pid &&
		    process->workload == next->workload)
			return process->programs;
	}
	return 0;
}

void hs_process_survey_add(void *survey, const struct hs_event *event,
			   const struct hs_attribution *attribution)
{
	const struct hs_task *task = attribution->task;

	if (!task)
		return;
	struct hs_surveyed_process *process = process_of(survey, task);
	bool is_sample = event->type == HS_EVENT_SAMPLE;

	if (is_sample)
		add_sample(process, &event->sample, attribution);
	if (event->type == HS_EVENT_FORK ||
	    (is_sample && (task->samples == 1 || !process->threads)))
		process->threads = MAX(process->threads, MAX(task->process->living_threads, 1));
	if (!is_sample && *task->comm && (task->key.tid == task->key.pid || !*process->comm))
		g_strlcpy(process->comm, task->comm, sizeof(process->comm));
	if (event->type == HS_EVENT_COMM && event->comm.is_exec && !event->restated)
		process->programs = earlier_programs(survey, process) + 1;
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

int hs_process_survey_choose(struct hs_process_survey *survey, u32 pid, const char *comm,
			     const struct hs_surveyed_process **chosen, struct hs_err *err)
{
	GPtrArray *processes = survey->processes;

	g_ptr_array_sort(processes, by_falling_samples);
	if (!processes->len || !((struct hs_surveyed_process *)processes->pdata[0])->samples)
		return hs_fail(err, ENODATA, "record a program that computes for a second or more",
			       "no process has samples in user mode");
	for (size_t i = 0; i < processes->len; i++) {
		*chosen = processes->pdata[i];
		if ((*chosen)->samples && (!pid || (*chosen)->pid == pid) &&
		    (!comm || hs_comm_matches((*chosen)->comm, comm)))
			return 0;
	}
	if (comm)
		return hs_fail(err, ESRCH, suggestions(processes),
			       "no process called '%s' has samples in user mode", comm);
	return hs_fail(err, ESRCH, suggestions(processes), "process %u has no samples in user mode",
		       pid);
}

#include "capture/sink.h"

#include <sys/epoll.h>

#include "base/clock.h"

/* By edge, because the event of a task that has exited stays signalled for good. */
void hs_sink_watch(const struct hs_sink *sink, int fd)
{
	struct epoll_event wanted = { .events = EPOLLIN | EPOLLET, .data.fd = fd };

	/* If this fails, the rings are still drained on time. */
	epoll_ctl(sink->epoll_fd, EPOLL_CTL_ADD, fd, &wanted);
}

void hs_sink_report_loss(const struct hs_sink *sink, enum hs_loss_kind kind, u32 cpu, u64 total,
			 u64 *reported)
{
	if (total <= *reported)
		return;
	hs_merger_add(sink->merger, &(struct hs_event){ .type = HS_EVENT_LOSS,
							.cpu = cpu,
							.time_ns = hs_now_ns(),
							.loss = { kind, total - *reported } });
	*reported = total;
}

void hs_sink_report_evictions(const struct hs_sink *sink, u32 count)
{
	hs_sink_report_loss(sink, HS_LOSS_THROTTLED, HS_NO_CPU, count, &(u64){ 0 });
}

/* The perf core fills in zero, or "not available", where the PMU gave nothing. */
static void keep_measured_fields(struct hs_sample *sample, const struct hs_stream *stream)
{
	bool is_access = stream->flags & HS_STREAM_MEMORY && sample->address;
	union perf_mem_data_src source = { .val = sample->data_source };

	if (!is_access)
		sample->flags &= ~HWSAMP_SAMPLE_ADDRESS;
	if (!is_access || !sample->weight)
		sample->flags &= ~HWSAMP_SAMPLE_WEIGHT;
	if (!is_access || !source.val || (source.mem_op & source.mem_lvl & PERF_MEM_OP_NA))
		sample->flags &= ~HWSAMP_SAMPLE_DATA_SOURCE;
}

static bool is_in_wanted_mode(const struct hs_sample *sample, const struct hs_stream *stream)
{
	return stream->flags &
	       (hs_is_kernel_address(sample->ip) ? HS_STREAM_KERNEL : HS_STREAM_USER);
}

/* A perf ring has no handler to drop them. In a pid namespace, pid 0 is also any task outside. */
static bool is_idle(const struct hs_sink *sink, const struct hs_event *event)
{
	return !event->pid && !event->tid && sink->sees_all_pids;
}

void hs_sink_add_sample(const struct hs_sink *sink, const struct hs_sampled_event *sampled,
			struct hs_event *event)
{
	struct hs_sample *sample = &event->sample;

	if (is_idle(sink, event) ||
	    (hs_pmu_is_ibs(sampled->pmu) && !is_in_wanted_mode(sample, &sampled->stream)))
		return;
	sample->stream = sampled->stream.index;
	sample->flags |= sampled->stream.unit == HS_UNIT_NANOSECONDS ? HS_SAMPLE_TIMER : 0;
	/* A timer fires microseconds late, so finer digits are noise that fills files. */
	if (sample->flags & HS_SAMPLE_TIMER)
		event->time_ns = (event->time_ns + HS_NS_PER_US - 1) / HS_NS_PER_US * HS_NS_PER_US;
	keep_measured_fields(sample, &sampled->stream);
	hs_merger_add(sink->merger, event);
}

static void add_reuse(const struct hs_sink *sink, const struct hwsamp_reuse *record, u32 cpu)
{
	const struct hwsamp_header *header = &record->header;
	struct hs_event event = {
		.type = HS_EVENT_REUSE,
		.cpu = cpu,
		.pid = header->pid,
		.tid = header->tid,
		.time_ns = header->time_ns,
		.reuse = { .outcome = record->outcome,
			   .flags = header->flags,
			   .period = record->period,
			   .weight = record->weight,
			   .address = record->address,
			   .use_ip = record->use_ip,
			   .reuse_ip = record->reuse_ip,
			   .use_clock = record->use_clock,
			   .end_clock = record->end_clock,
			   .elapsed_ns =
				   header->time_ns - MIN(record->use_time_ns, header->time_ns) },
	};

	hs_merger_add(sink->merger, &event);
}

void hs_sink_add_record(const struct hs_sink *sink, const struct hwsamp_header *record, u32 cpu,
			const struct hs_sampling *sampling)
{
	const struct hwsamp_sample *sample = (const struct hwsamp_sample *)record;

	if (sink->stack_pieces && hs_stack_pieces_take(sink->stack_pieces, record, cpu))
		return;
	if (record->type == HWSAMP_RECORD_REUSE)
		add_reuse(sink, (const void *)record, cpu);
	if (record->type != HWSAMP_RECORD_SAMPLE || sample->stream >= sampling->count)
		return;
	struct hs_event event = {
		.type = HS_EVENT_SAMPLE,
		.cpu = cpu,
		.pid = record->pid,
		.tid = record->tid,
		.time_ns = record->time_ns,
		.sample = { .ip = sample->ip,
			    .period = sample->period,
			    .flags = record->flags & ~HWSAMP_SAMPLE_THROTTLED,
			    .address = sample->address,
			    .weight = sample->weight,
			    .data_source = sample->data_source,
			    .branch_count = sample->branch_count,
			    .branches = (const struct hwsamp_branch *)(sample + 1) },
	};

	if (sampling->events[sample->stream].stream.flags & HS_STREAM_STACKS)
		hs_stack_pieces_attach(sink->stack_pieces, &event);
	hs_sink_add_sample(sink, &sampling->events[sample->stream], &event);
	if (record->flags & HWSAMP_SAMPLE_THROTTLED) {
		event.type = HS_EVENT_LOSS;
		event.loss = (struct hs_loss){ HS_LOSS_THROTTLED, 1 };
		hs_merger_add(sink->merger, &event);
	}
}

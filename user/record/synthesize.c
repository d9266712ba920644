#include "record/synthesize.h"

static struct hs_event header_of(enum hs_event_type type, const struct hs_event *cause)
{
	return (struct hs_event){ .type = type,
				  .restated = true,
				  .workload = cause->workload,
				  .cpu = HS_NO_CPU,
				  .pid = cause->pid,
				  .tid = cause->tid,
				  .time_ns = cause->time_ns };
}

static void repeat(const struct hs_event_sink *sink, const struct hs_event *kept, u64 time_ns)
{
	if (!kept)
		return;
	struct hs_event event = *kept;

	if (event.type == HS_EVENT_SESSION && event.session.unix_time_ns)
		event.session.unix_time_ns += time_ns - event.time_ns;
	event.restated = true;
	event.time_ns = time_ns;
	sink->add(sink->context, &event);
}

void hs_synthesize_workload(const struct hs_workload *workload, u64 time_ns,
			    const struct hs_event_sink *sink)
{
	GHashTableIter notes;
	void *note;

	repeat(sink, workload->session, time_ns);
	for (u32 i = 0; i < workload->streams->len; i++)
		repeat(sink, workload->streams->pdata[i], time_ns);
	g_hash_table_iter_init(&notes, workload->notes);
	while (g_hash_table_iter_next(&notes, NULL, &note))
		repeat(sink, note, time_ns);
}

void hs_synthesize_sessions(const struct hs_profile *profile, u64 time_ns,
			    const struct hs_event_sink *sink)
{
	GHashTableIter workloads;
	void *workload;

	g_hash_table_iter_init(&workloads, profile->workloads);
	while (g_hash_table_iter_next(&workloads, NULL, &workload))
		hs_synthesize_workload(workload, time_ns, sink);
}

static void synthesize_task(const struct hs_event_sink *sink, const struct hs_event *cause,
			    const struct hs_task *task)
{
	struct hs_event event = header_of(HS_EVENT_TASK, cause);

	event.task = (struct hs_task_facts){ .start_ns = task->start_ns,
					     .comm = task->comm,
					     .cgroup = task->cgroup,
					     .inner_pid = task->inner_pid,
					     .inner_tid = task->inner_tid,
					     .pid_namespace = task->pid_namespace };
	sink->add(sink->context, &event);
}

static void synthesize_mapping(const struct hs_event_sink *sink, const struct hs_event *cause,
			       const struct hs_mapping *mapping)
{
	const struct hs_image_key *key = &mapping->image->key;
	struct hs_event event = header_of(HS_EVENT_MAP, cause);

	event.map = (struct hs_map){ .start = mapping->start,
				     .size = mapping->end - mapping->start,
				     .offset = mapping->offset,
				     .path = key->name,
				     .build_id = key->build_id,
				     .device = key->device,
				     .inode = key->inode,
				     .generation = key->generation };
	sink->add(sink->context, &event);
}

void hs_synthesize_task_and_mappings(const struct hs_profile *profile, const struct hs_event *cause,
				     struct hs_task *task, const struct hs_event_sink *sink)
{
	if (task->epoch != profile->epoch)
		synthesize_task(sink, cause, task);
	task->epoch = profile->epoch;
	for (u32 i = 0; i < profile->first_used_mappings->len; i++)
		synthesize_mapping(
			sink, cause,
			&g_array_index(profile->first_used_mappings, struct hs_mapping, i));
}

struct hs_event hs_synthesize_function(const struct hs_event *cause, const struct hs_site *site)
{
	const struct hs_function *function = hs_site_function(site);
	const struct hs_image_key *key = &site->image->key;
	struct hs_event event = header_of(function->since_ns ? HS_EVENT_JIT : HS_EVENT_CODE, cause);
	struct hs_bytes bytes = { function->bytes, function->bytes ? function->size : 0 };

	if (event.type == HS_EVENT_JIT) {
		event.jit = (struct hs_jit){ function->since_ns, function->address, function->size,
					     function->name ?: "", bytes };
		return event;
	}
	event.code =
		(struct hs_code){ .path = key->name,
				  .build_id = key->build_id,
				  .device = key->device,
				  .inode = key->inode,
				  .generation = key->generation,
				  .start = function->start,
				  .size = function->size,
				  .address = function->address,
				  .name = function->name,
				  .bytes = bytes,
				  .lines = { function->lines.data, function->lines.size },
				  .inlines = { function->inlines.data, function->inlines.size } };
	return event;
}

#include "capture/session.h"

#include "base/clock.h"
#include "capture/host/machine.h"
#include "code/provider.h"

static char *describe_ids(const char *noun, const struct hs_target *target)
{
	GString *text = g_string_new(noun);

	for (u32 i = 0; i < target->id_count; i++)
		g_string_append_printf(text, "%c%d", i ? ',' : ' ', target->ids[i]);
	return g_string_free(text, FALSE);
}

static char *describe_target(const struct hs_target *target)
{
	switch (target->kind) {
	case HS_TARGET_PID:
		return describe_ids(target->id_count == 1 ? "process" : "processes", target);
	case HS_TARGET_THREAD:
		return describe_ids(target->id_count == 1 ? "thread" : "threads", target);
	case HS_TARGET_CGROUP:
		return g_strdup_printf("cgroup %s", target->cgroup);
	case HS_TARGET_COMMAND:
		return g_strjoinv(" ", target->program);
	default:
		return g_strdup("all CPUs");
	}
}

void hs_session_announce(const struct hs_target *target, const char *source,
			 const struct hs_sampling *sampling, struct hs_merger *merger)
{
	g_autofree char *description = describe_target(target);
	/* Back to back, because hosts are aligned by the difference. */
	u64 now_ns = hs_now_ns(), unix_time_ns = hs_clock_ns(CLOCK_REALTIME);
	struct hs_event event = { .type = HS_EVENT_SESSION, .cpu = HS_NO_CPU, .time_ns = now_ns };
	struct hs_machine machine;

	hs_machine_read(&machine);
	event.session = (struct hs_session){ .source = source,
					     .evidence = sampling->evidence,
					     .target = description,
					     .host = machine.system.nodename,
					     .kernel = machine.system.release,
					     .arch = machine.system.machine,
					     .cpu_name = machine.cpu_name,
					     .cpuid = machine.cpuid,
					     .cpu_count = machine.online_cpus,
					     .unix_time_ns = unix_time_ns,
					     .kernel_build_id = hs_kernel_build_id(),
					     .run_id = unix_time_ns };
	hs_merger_add(merger, &event);

	event.type = HS_EVENT_STREAM;
	for (u32 i = 0; i < sampling->count; i++) {
		event.stream = sampling->events[i].stream;
		hs_merger_add(merger, &event);
	}

	event.type = HS_EVENT_NOTE;
	for (u32 better = 0; better < HS_EVIDENCE_TIMER; better++) {
		g_autofree char *topic = g_strconcat("evidence.", hs_evidence_name(better), NULL);

		event.note = (struct hs_note){ topic, sampling->shortfalls[better] };
		if (event.note.text)
			hs_merger_add(merger, &event);
	}
}

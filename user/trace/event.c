#include "trace/event.h"

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are member names */
#define FIELD(kind, part, name) { #name, HS_FIELD_##kind, offsetof(struct hs_event, part.name) }
#define LAYOUT(name, ...) { name, (const struct hs_field[]){ __VA_ARGS__, {} } }
/* NOLINTEND(bugprone-macro-parentheses) */

/* Fields are stored in this order, so new ones go at the end. */
const struct hs_event_layout hs_event_layouts[HS_EVENT_TYPES] = {
	[HS_EVENT_SAMPLE] = LAYOUT("sample", {}),
	[HS_EVENT_SESSION] = LAYOUT("session",
		FIELD(TEXT, session, source), FIELD(COUNT, session, evidence),
		FIELD(TEXT, session, target), FIELD(TEXT, session, host),
		FIELD(TEXT, session, kernel), FIELD(TEXT, session, arch),
		FIELD(TEXT, session, cpu_name), FIELD(TEXT, session, cpuid),
		FIELD(COUNT, session, cpu_count), FIELD(COUNT, session, unix_time_ns),
		FIELD(BUILD_ID, session, kernel_build_id), FIELD(COUNT, session, run_id)),
	[HS_EVENT_STREAM] = LAYOUT("stream",
		FIELD(COUNT, stream, index), FIELD(TEXT, stream, name), FIELD(COUNT, stream, unit),
		FIELD(ADDRESS, stream, flags), FIELD(COUNT, stream, period),
		FIELD(COUNT, stream, frequency), FIELD(COUNT, stream, precise_ip),
		FIELD(ADDRESS, stream, branch_sample_type)),
	[HS_EVENT_NOTE] = LAYOUT("note", FIELD(TEXT, note, topic), FIELD(TEXT, note, text)),
	[HS_EVENT_FORK] = LAYOUT("fork",
		FIELD(COUNT, fork, parent_pid), FIELD(COUNT, fork, parent_tid),
		FIELD(COUNT, fork, inherits_no_maps)),
	[HS_EVENT_COMM] = LAYOUT("comm", FIELD(TEXT, comm, name), FIELD(COUNT, comm, is_exec)),
	[HS_EVENT_EXIT] = LAYOUT("exit", {}),
	[HS_EVENT_TASK] = LAYOUT("task",
		FIELD(COUNT, task, start_ns), FIELD(TEXT, task, comm), FIELD(TEXT, task, cgroup),
		FIELD(COUNT, task, inner_pid), FIELD(COUNT, task, inner_tid),
		FIELD(COUNT, task, pid_namespace), FIELD(COUNT, task, moves_process)),
	[HS_EVENT_MAP] = LAYOUT("map",
		FIELD(ADDRESS, map, start), FIELD(ADDRESS, map, size), FIELD(ADDRESS, map, offset),
		FIELD(TEXT, map, path), FIELD(BUILD_ID, map, build_id), FIELD(COUNT, map, device),
		FIELD(COUNT, map, inode), FIELD(COUNT, map, generation)),
	[HS_EVENT_CODE] = LAYOUT("code",
		FIELD(TEXT, code, path), FIELD(BUILD_ID, code, build_id), FIELD(COUNT, code, device),
		FIELD(COUNT, code, inode), FIELD(ADDRESS, code, start), FIELD(COUNT, code, size),
		FIELD(ADDRESS, code, address), FIELD(TEXT, code, name), FIELD(BYTES, code, bytes),
		FIELD(BYTES, code, lines), FIELD(COUNT, code, generation),
		FIELD(BYTES, code, inlines)),
	[HS_EVENT_LOSS] = LAYOUT("loss", FIELD(COUNT, loss, kind), FIELD(COUNT, loss, count)),
	[HS_EVENT_CPU] = LAYOUT("cpu", FIELD(COUNT, cpu_state, online)),
	[HS_EVENT_JIT] = LAYOUT("jit",
		FIELD(COUNT, jit, since_ns), FIELD(ADDRESS, jit, address), FIELD(COUNT, jit, size),
		FIELD(TEXT, jit, name), FIELD(BYTES, jit, bytes)),
	[HS_EVENT_COUNTS] = LAYOUT("counts",
		FIELD(COUNT, counts, group), FIELD(COUNT, counts, enabled_ns),
		FIELD(COUNT, counts, running_ns), FIELD(WORDS, counts, counts)),
	[HS_EVENT_REUSE] = LAYOUT("reuse",
		FIELD(COUNT, reuse, outcome), FIELD(ADDRESS, reuse, flags),
		FIELD(COUNT, reuse, period), FIELD(COUNT, reuse, weight),
		FIELD(ADDRESS, reuse, address), FIELD(ADDRESS, reuse, use_ip),
		FIELD(ADDRESS, reuse, reuse_ip), FIELD(COUNT, reuse, use_clock),
		FIELD(COUNT, reuse, end_clock), FIELD(COUNT, reuse, elapsed_ns)),
	[HS_EVENT_RUN_TIME] = LAYOUT("run_time",
		FIELD(COUNT, run_time, cpu_ns), FIELD(COUNT, run_time, elapsed_ns)),
	[HS_EVENT_WALL_TIME] = LAYOUT("wall_time",
		FIELD(COUNT, wall_time, running_ns), FIELD(COUNT, wall_time, waiting_ns),
		FIELD(COUNT, wall_time, blocked_ns), FIELD(COUNT, wall_time, is_cut),
		FIELD(FRAMES, wall_time, stack)),
	[HS_EVENT_SWITCH] = LAYOUT("switch", FIELD(COUNT, task_switch, kind)),
};
/* clang-format on */

size_t hs_event_copy_size(const struct hs_event *event)
{
	size_t size = sizeof(*event);

	if (event->type == HS_EVENT_SAMPLE)
		return size + hs_sample_tail_size(&event->sample);
	for (const struct hs_field *field = hs_event_layouts[event->type].fields; field->name;
	     field++) {
		if (field->kind == HS_FIELD_TEXT)
			size += strlen(*HS_FIELD_OF(event, field, const char *) ?: "") + 1;
		else if (field->kind == HS_FIELD_BYTES)
			size += HS_FIELD_OF(event, field, struct hs_bytes)->size;
		else if (field->kind == HS_FIELD_FRAMES)
			size += HS_FIELD_OF(event, field, struct hs_call_stack)->count *
				sizeof(u64);
	}
	return (size + 7) & ~(size_t)7;
}

static const void *append(u8 **end, const void *bytes, size_t size)
{
	u8 *start = *end;

	if (size)
		memcpy(start, bytes, size);
	*end += size;
	return start;
}

void hs_sample_move_tail(struct hs_sample *sample, void *room)
{
	u8 *end = room;

	sample->branches =
		append(&end, sample->branches, sample->branch_count * sizeof(*sample->branches));
	sample->callers =
		append(&end, sample->callers, sample->caller_count * sizeof(*sample->callers));
	if (!sample->dump)
		return;
	struct hs_stack_dump *dump = (struct hs_stack_dump *)end;

	sample->dump = append(&end, sample->dump, sizeof(*dump));
	dump->chain = append(&end, dump->chain, dump->chain_length * sizeof(*dump->chain));
	dump->bytes = append(&end, dump->bytes, dump->size);
}

struct hs_event *hs_event_copy_to(void *room, const struct hs_event *event)
{
	struct hs_event *copy = room;
	u8 *end = (u8 *)(copy + 1);

	*copy = *event;
	if (event->type == HS_EVENT_SAMPLE)
		hs_sample_move_tail(&copy->sample, end);
	for (const struct hs_field *field = hs_event_layouts[event->type].fields; field->name;
	     field++) {
		if (field->kind == HS_FIELD_TEXT) {
			const char **text = HS_FIELD_OF(copy, field, const char *);

			*text = append(&end, *text ?: "", strlen(*text ?: "") + 1);
		} else if (field->kind == HS_FIELD_BYTES) {
			struct hs_bytes *bytes = HS_FIELD_OF(copy, field, struct hs_bytes);

			bytes->data = append(&end, bytes->data, bytes->size);
		} else if (field->kind == HS_FIELD_FRAMES) {
			struct hs_call_stack *frames =
				HS_FIELD_OF(copy, field, struct hs_call_stack);

			frames->addresses =
				append(&end, frames->addresses, frames->count * sizeof(u64));
		}
	}
	return copy;
}

struct hs_event *hs_event_dup(const struct hs_event *event)
{
	return hs_event_copy_to(g_malloc(hs_event_copy_size(event)), event);
}

const char *hs_evidence_name(u64 evidence)
{
	static const char *const names[] = { "branches", "precise", "instructions", "cycles",
					     "timer" };

	return evidence < G_N_ELEMENTS(names) ? names[evidence] : "unknown";
}

bool hs_evidence_weighs_time(u64 evidence)
{
	return evidence >= HS_EVIDENCE_CYCLES;
}

#include "capture/host/thread_state.h"

#include <fcntl.h>

#include "base/file.h"
#include "capture/host/proc.h"

#define STACK_BYTES (32 << 10) /* of each of what may be thousands */

/* The line of a thread that is blocked ends with its stack pointer and its IP. */
static bool read_registers(int tid, struct hs_registers *registers)
{
	g_autofree char *line = hs_file_line("/proc/%d/syscall", tid);
	g_auto(GStrv) words = g_strsplit(line ?: "", " ", 0);
	u32 count = g_strv_length(words);

	if (count < 3)
		return false;
	hs_register_set(registers, HS_REGISTER_STACK, g_ascii_strtoull(words[count - 2], NULL, 16));
	hs_register_set(registers, HS_REGISTER_IP, g_ascii_strtoull(words[count - 1], NULL, 16));
	return true;
}

static void add_stack(struct hs_event event, struct hs_merger *merger)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/mem", event.tid);
	hs_auto_fd int fd = open(path, O_RDONLY | O_CLOEXEC);
	u8 bytes[STACK_BYTES];
	struct hs_stack_dump dump = { .bytes = bytes };

	if (!read_registers(event.tid, &dump.registers))
		return;
	dump.start = dump.registers.values[HS_REGISTER_STACK];
	ssize_t size = pread(fd, bytes, sizeof(bytes), dump.start);

	dump.size = MAX(size, 0);
	event.type = HS_EVENT_SAMPLE;
	event.sample = (struct hs_sample){ .ip = dump.registers.values[HS_REGISTER_IP],
					   .flags = HS_SAMPLE_BLOCKS | HS_SAMPLE_STACK,
					   .dump = &dump };
	hs_merger_add(merger, &event);
}

void hs_thread_state_describe(int tid, bool with_stack, u64 time_ns, struct hs_merger *merger)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/stat", tid, tid), *stat = NULL;
	/* The state follows the name, which may hold any character. */
	const char *name_end =
		g_file_get_contents(path, &stat, NULL, NULL) ? strrchr(stat, ')') : NULL;
	struct hs_event event = { .type = HS_EVENT_SWITCH,
				  .cpu = HS_NO_CPU,
				  .pid = hs_proc_process_of(tid),
				  .tid = tid,
				  .time_ns = time_ns };

	if (!event.pid || !name_end || !name_end[1] || strchr("ZX", name_end[2]))
		return;
	event.task_switch.kind = name_end[2] == 'R' ? HS_SWITCH_FOUND_RUNNABLE : HS_SWITCH_BLOCKED;
	if (with_stack && event.task_switch.kind == HS_SWITCH_BLOCKED)
		add_stack(event, merger);
	hs_merger_add(merger, &event);
}

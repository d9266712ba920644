/*
 * usage: wide_run threads|processes|functions COUNT OUT
 * Writes a made-up recording with so many of one of these, and four samples in each.
 */
#include "trace/hws/writer.h"

#define TEXT 0x400000
#define FUNCTION_BYTES 64
#define FIRST_PID 100
#define SAMPLES_EACH 4

static struct hs_writer *writer;

static void add(u32 pid, u32 tid, struct hs_event event)
{
	static u64 time_ns;

	event.pid = pid;
	event.tid = tid;
	event.time_ns = time_ns += HS_NS_PER_MS;
	hs_writer_add(writer, &event);
}

static void add_function(u64 start)
{
	g_autofree char *name = g_strdup_printf("function_%" PRIx64, start);

	add(0, 0,
	    (struct hs_event){
		    .type = HS_EVENT_CODE,
		    .code = {
			    .path = "/p", .start = start, .size = FUNCTION_BYTES, .name = name } });
}

static void add_one(const char *kind, u32 number)
{
	bool is_function = !strcmp(kind, "functions");
	u32 tid = FIRST_PID + (is_function ? 0 : number + 1);
	u32 pid = strcmp(kind, "processes") ? FIRST_PID : tid;
	u64 start = is_function ? (u64)number * FUNCTION_BYTES : 0;

	if (is_function || !number)
		add_function(start);
	if (!is_function)
		add(pid, tid,
		    (struct hs_event){ .type = HS_EVENT_FORK, .fork = { FIRST_PID, FIRST_PID } });
	for (int i = 0; i < SAMPLES_EACH; i++)
		add(pid, tid,
		    (struct hs_event){ .sample = { TEXT + start + i, HS_NS_PER_MS,
						   .flags = HS_SAMPLE_TIMER } });
	if (!is_function)
		add(pid, tid, (struct hs_event){ .type = HS_EVENT_EXIT });
}

int main(int argc, char **argv)
{
	struct hs_err err;

	if (argc != 4 || hs_writer_open(argv[3], &writer, &err))
		return 2;
	add(FIRST_PID, FIRST_PID,
	    (struct hs_event){ .type = HS_EVENT_MAP,
			       .map = { .start = TEXT, .size = 1 << 30, .path = "/p" } });
	for (u32 i = 0; i < strtoul(argv[2], NULL, 10); i++) {
		add_one(argv[1], i);
		if (i % 1000 == 999 && hs_writer_flush(writer, &err))
			return 1;
	}
	return !!hs_writer_finish(writer, &err);
}

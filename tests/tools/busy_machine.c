/*
 * usage: busy_machine FILE THREADS SECONDS SAMPLES_PER_SECOND
 *
 * Writes the recording of an invented machine, for replays whose every moment is known. Thread n,
 * from 1000, is "worker-n", and four make a process. Thread 1000 has half of the samples. All go
 * from alpha() to beta() to gamma(), 20 s each. Every second, a process "brief" comes and goes.
 */
#include "trace/hws/writer.h"

#define START_NS (100 * HS_NS_PER_S)
#define FIRST_TID 1000
#define THREADS_PER_PROCESS 4
#define BRIEF_PID 500
#define PHASE_S 20
#define TEXT 0x400000
#define FUNCTION_BYTES 0x100
#define PROGRAM "/invented/server"

static const char *const functions[] = { "alpha", "beta", "gamma" };
static struct hs_writer *writer;

static void add(struct hs_event event, u32 tid, u64 time_ns)
{
	event.tid = tid;
	event.pid = tid - tid % THREADS_PER_PROCESS;
	event.time_ns = time_ns;
	hs_writer_add(writer, &event);
}

static void add_session(u64 period_ns)
{
	add((struct hs_event){ .type = HS_EVENT_SESSION,
			       .session = { .source = "perf",
					    .evidence = HS_EVIDENCE_TIMER,
					    .host = "invented",
					    .cpu_count = 2 } },
	    0, START_NS);
	add((struct hs_event){ .type = HS_EVENT_STREAM,
			       .stream = { .name = "cpu-clock",
					   .unit = HS_UNIT_NANOSECONDS,
					   .period = period_ns } },
	    0, START_NS);
	for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
		add((struct hs_event){ .type = HS_EVENT_CODE,
				       .code = { .path = PROGRAM,
						 .start = i * FUNCTION_BYTES,
						 .size = FUNCTION_BYTES,
						 .name = functions[i] } },
		    0, START_NS);
}

static void add_task(u32 tid, const char *comm, u64 time_ns)
{
	g_autofree char *cgroup =
		g_strdup_printf("/services/pool%u", tid / THREADS_PER_PROCESS % 2);

	add((struct hs_event){ .type = HS_EVENT_TASK,
			       .task = { .start_ns = time_ns, .comm = comm, .cgroup = cgroup } },
	    tid, time_ns);
	add((struct hs_event){ .type = HS_EVENT_MAP,
			       .map = { .start = TEXT, .size = 0x1000, .path = PROGRAM } },
	    tid, time_ns);
}

static void add_second(u64 second, u32 threads, u64 rate)
{
	u64 start_ns = START_NS + second * HS_NS_PER_S, gap_ns = HS_NS_PER_S / rate;
	u64 function = TEXT + second / PHASE_S % G_N_ELEMENTS(functions) * FUNCTION_BYTES;

	add_task(BRIEF_PID, "brief", start_ns);
	for (u64 i = 0; i < rate; i++) {
		u32 other = FIRST_TID + 1 + (second * rate + i) / 2 % MAX(threads - 1, 1);
		struct hs_sample sample = { .ip = function + (i % 5 ? 0x10 : 0x40),
					    .period = 2 * gap_ns,
					    .flags = HS_SAMPLE_TIMER };

		add((struct hs_event){ .type = HS_EVENT_SAMPLE, .cpu = i % 2, .sample = sample },
		    !i	    ? BRIEF_PID
		    : i % 2 ? FIRST_TID
			    : other,
		    start_ns + (i + 1) * gap_ns);
		if (!i)
			add((struct hs_event){ .type = HS_EVENT_EXIT }, BRIEF_PID,
			    start_ns + gap_ns);
	}
}

static int write_recording(const char *path, u32 threads, u64 seconds, u64 rate, struct hs_err *err)
{
	int ret = hs_writer_open(path, &writer, err);

	if (ret)
		return ret;
	add_session(2 * HS_NS_PER_S / rate);
	for (u32 tid = FIRST_TID; tid < FIRST_TID + threads; tid++) {
		g_autofree char *comm = g_strdup_printf("worker-%u", tid);

		add_task(tid, comm, START_NS);
	}
	for (u64 second = 0; !ret && second < seconds; second++) {
		add_second(second, threads, rate);
		ret = hs_writer_flush(writer, err);
	}
	return ret ?: hs_writer_finish(writer, err);
}

int main(int argc, char **argv)
{
	u64 threads, seconds, rate;
	struct hs_err err;

	if (argc != 5 || !g_ascii_string_to_unsigned(argv[2], 10, 2, 1000000, &threads, NULL) ||
	    !g_ascii_string_to_unsigned(argv[3], 10, 1, 1000000, &seconds, NULL) ||
	    !g_ascii_string_to_unsigned(argv[4], 10, 2, 1000000, &rate, NULL)) {
		fputs("usage: busy_machine FILE THREADS SECONDS SAMPLES_PER_SECOND\n", stderr);
		return 2;
	}
	int ret = write_recording(argv[1], threads, seconds, rate, &err);

	if (ret)
		fprintf(stderr, "busy_machine: %s\n", err.cause);
	hs_writer_free(writer);
	return !!ret;
}

/*
 * usage: long_run FILE [NAME=NUMBER...]
 * Writes a made-up recording of "solver" (pid 100), which spends 50%, 30% and 20% of its samples
 * in phase_a, phase_b and phase_c, in that order. "logger" (pid 200) has a tenth as many samples.
 * The names are those of `settings` below.
 */
#include <err.h>

#include "trace/hws/writer.h"

#define SOLVER 100
#define LOGGER 200
#define CODE 0x400000
#define PHASE_BYTES (1 << 20)
#define KERNEL_CODE UINT64_C(0xffffffff81000000)

static u64 samples = 2000, threads = 1, blocks = 20, period = 1000000, instructions, frequency,
	   shared, attached, lost, kernel, imbalance;

static const struct {
	const char *name;
	u64 *value;
} settings[] = {
	{ "samples", &samples },
	{ "threads", &threads },
	{ "blocks", &blocks }, /* in each phase */
	{ "period", &period },
	{ "instructions", &instructions }, /* 1: the period counts them, and not time */
	{ "frequency", &frequency },
	{ "shared", &shared }, /* 1: the counters are per CPU */
	{ "attached", &attached }, /* 1: there is no exec */
	{ "lost", &lost },
	{ "kernel", &kernel }, /* 1: a kernel sample follows each of the solver's */
	{ "imbalance",
	  &imbalance }, /* 1: all is in phase_a, and in the last half only one thread */
};

static struct hs_writer *writer;
static u64 now_ns = HS_NS_PER_S;

static void add(u32 pid, u32 tid, struct hs_event event)
{
	struct hs_err err;

	event.pid = pid;
	event.tid = tid;
	event.time_ns = now_ns += 100000;
	hs_writer_add(writer, &event);
	if (hs_writer_is_full(writer) && hs_writer_flush(writer, &err))
		errx(1, "%s", err.cause);
}

static void add_sample(u32 pid, u32 tid, u64 ip)
{
	struct hs_sample sample = { ip, period, .flags = instructions ? 0 : HS_SAMPLE_TIMER };

	add(pid, tid, (struct hs_event){ .type = HS_EVENT_SAMPLE, .sample = sample });
}

static void add_session(void)
{
	struct hs_session session = { .source = "perf",
				      .evidence = instructions ? HS_EVIDENCE_INSTRUCTIONS
							       : HS_EVIDENCE_TIMER };
	struct hs_stream stream = {
		.name = instructions ? "instructions" : "cpu-clock",
		.unit = instructions ? HS_UNIT_INSTRUCTIONS : HS_UNIT_NANOSECONDS,
		.flags = HS_STREAM_USER | (kernel ? HS_STREAM_KERNEL : 0) |
			 (shared ? 0 : HS_STREAM_PER_TASK),
		.period = frequency ? 0 : period,
		.frequency = frequency,
	};

	add(0, 0, (struct hs_event){ .type = HS_EVENT_SESSION, .session = session });
	add(0, 0, (struct hs_event){ .type = HS_EVENT_STREAM, .stream = stream });
	if (lost)
		add(0, 0,
		    (struct hs_event){ .type = HS_EVENT_LOSS, .loss = { HS_LOSS_SAMPLES, lost } });
}

static void add_process(u32 pid, const char *comm, u64 thread_count)
{
	static const char *const names[] = { "phase_a", "phase_b", "phase_c" };
	struct hs_map map = { CODE, 3 * PHASE_BYTES, .path = "/made/up" };

	add(pid, pid, (struct hs_event){ .type = HS_EVENT_COMM, .comm = { comm, !attached } });
	add(pid, pid, (struct hs_event){ .type = HS_EVENT_MAP, .map = map });
	for (u64 i = 0; i < G_N_ELEMENTS(names); i++) {
		struct hs_code code = { map.path, .start = i * PHASE_BYTES, .size = PHASE_BYTES,
					.name = names[i] };

		add(pid, pid, (struct hs_event){ .type = HS_EVENT_CODE, .code = code });
	}
	for (u32 i = 1; i < thread_count; i++)
		add(pid, pid + i,
		    (struct hs_event){ .type = HS_EVENT_FORK, .fork = { pid, .parent_tid = pid } });
}

static void add_samples(void)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (u64 i = 0; i < samples; i++) {
		u64 phase = imbalance ? 0 : (i >= samples / 2) + (i >= samples * 8 / 10);
		u32 thread = imbalance && i >= samples / 2 ? 0 : i % threads;

		add_sample(SOLVER, SOLVER + thread,
			   CODE + phase * PHASE_BYTES + 8 * (g_rand_int(random) % blocks));
		if (kernel)
			add_sample(SOLVER, SOLVER + thread, KERNEL_CODE);
		if (i % 10 == 0)
			add_sample(LOGGER, LOGGER, CODE);
	}
}

static void apply(const char *setting)
{
	for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
		size_t length = strlen(settings[i].name);

		if (!strncmp(setting, settings[i].name, length) && setting[length] == '=') {
			*settings[i].value = g_ascii_strtoull(setting + length + 1, NULL, 10);
			return;
		}
	}
	errx(2, "unknown setting %s", setting);
}

int main(int argc, char **argv)
{
	struct hs_err err;

	for (int i = 2; i < argc; i++)
		apply(argv[i]);
	if (argc < 2 || !threads || !blocks)
		errx(2, "usage: long_run FILE [NAME=NUMBER...]");
	if (hs_writer_open(argv[1], &writer, &err))
		errx(1, "%s", err.cause);
	add_session();
	add_process(SOLVER, "solver", threads);
	add_process(LOGGER, "logger", 1);
	add_samples();
	if (hs_writer_finish(writer, &err))
		errx(1, "%s", err.cause);
	hs_writer_free(writer);
	return 0;
}

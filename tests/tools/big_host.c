/*
 * usage: big_host SAMPLES_FROM CPUS SECONDS OUT
 * Simulates a large host sampled at 1 kHz: each CPU's ring replays the samples of a recording,
 * branch stacks and all, through the real merger, profile and writer. Prints the samples that
 * went in, those that came out, and the CPU seconds taken.
 */
#include "base/clock.h"
#include "record/recorder.h"
#include "trace/merger.h"

#define SAMPLE_NS HS_NS_PER_MS
#define DRAIN_NS (100 * HS_NS_PER_MS)

struct host {
	GPtrArray *samples;
	struct hs_merger *merger;
	u32 cpus;
	u64 now_ns, end_ns, produced;
};

static void drain_rings(struct host *host)
{
	for (u32 cpu = 0; cpu < host->cpus; cpu++) {
		for (u64 time_ns = host->now_ns; time_ns < host->now_ns + DRAIN_NS;
		     time_ns += SAMPLE_NS) {
			/* Hashed, so that no CPU's stream predicts another's. */
			u64 noise = hs_mix64(++host->produced);
			struct hs_event event =
				*(struct hs_event *)
					 host->samples->pdata[noise % host->samples->len];

			event.cpu = cpu;
			event.tid = event.pid + 1000000 + cpu;
			event.time_ns = time_ns + cpu * SAMPLE_NS / host->cpus + (noise >> 54);
			hs_merger_add(host->merger, &event);
		}
	}
	host->now_ns += DRAIN_NS;
}

static int next_event(struct hs_input *input, const struct hs_event **event,
		      G_GNUC_UNUSED struct hs_err *err)
{
	struct host *host = input->reader;

	while (host->now_ns < host->end_ns) {
		*event = hs_merger_next(host->merger, host->now_ns - DRAIN_NS);
		if (*event)
			return 1;
		drain_rings(host);
	}
	*event = hs_merger_next(host->merger, UINT64_MAX);
	return *event != NULL;
}

static void close_host(void *reader)
{
	struct host *host = reader;

	hs_merger_free(host->merger);
	g_ptr_array_unref(host->samples);
}

static const struct hs_input_format host_format = { .next = next_event,
						    .close = close_host,
						    .holds_code = true };

/* Keeps the samples, and lets the tasks and mappings take effect before the first of them. */
static int load(struct host *host, const char *path, struct hs_err *err)
{
	hs_auto(hs_input) struct hs_input *input = NULL;
	const struct hs_event *event;
	int ret = hs_input_open(path, &input, err);

	while (ret >= 0 && (ret = hs_input_next(input, &event, err)) > 0) {
		struct hs_event early = *event;

		early.time_ns = 1;
		if (event->type == HS_EVENT_SAMPLE)
			g_ptr_array_add(host->samples, hs_event_dup(event));
		else if (event->type != HS_EVENT_EXIT)
			hs_merger_add(host->merger, &early);
	}
	return ret
		       ?: host->samples->len
			  ? 0
			  : hs_fail(err, EINVAL, NULL, "%s has no samples", path);
}

static int simulate(struct host *host, const char *path, struct hs_err *err)
{
	struct hs_input *input = g_new(struct hs_input, 1);

	*input = (struct hs_input){ .format = &host_format, .reader = host };
	hs_auto(hs_aggregator) struct hs_aggregator *aggregator = hs_aggregator_of_input(
		input, &(struct hs_aggregator_options){ .skips_vectors = true });
	hs_auto(hs_recorder) struct hs_recorder *recorder = NULL;

	u64 start_ns = hs_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	int ret = hs_recorder_open(aggregator, path, &recorder, err)
			  ?: hs_aggregator_finish(aggregator, err);

	printf("%" PRIu64 " %" PRIu64 " %.4f\n", host->produced, aggregator->profile->samples,
	       (double)(hs_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - start_ns) / HS_NS_PER_S);
	return ret;
}

int main(int argc, char **argv)
{
	struct hs_err err;

	if (argc != 5)
		return 2;
	struct host host = { .samples = g_ptr_array_new_with_free_func(g_free),
			     .merger = hs_merger_new(),
			     .cpus = strtoul(argv[2], NULL, 10),
			     .now_ns = HS_NS_PER_S,
			     .end_ns = (1 + strtod(argv[3], NULL)) * HS_NS_PER_S };

	if (!load(&host, argv[1], &err) && !simulate(&host, argv[4], &err))
		return 0;
	fprintf(stderr, "big_host: %s\n", err.cause);
	return 1;
}

/*
 * usage: reuse_trace SAMPLES SEED <TRACE
 * Reads the accesses that Valgrind's lackey prints, and writes into the current directory:
 *   exact.json          the curve of an LRU cache with 64-byte lines, simulated access by access
 *   line.usf, word.usf  about SAMPLES of them, each followed to its reuse
 *   line.hws, word.hws  as many, followed with only four watchpoints
 */
#include <err.h>

#include "base/json.h"
#include "reuse/usf.h"
#include "tests/unit/support/watch_model.h"
#include "trace/hws/writer.h"

#define LINE_SHIFT 6
#define WORD_SHIFT 3
#define SMALLEST_CACHE_LINES 16

struct trace {
	const u64 *addresses;
	u32 count;
	u64 period;
	GRand *random;
};

/* A modify is one access, as it is one instruction. */
static GArray *read_addresses(void)
{
	GArray *addresses = g_array_new(FALSE, FALSE, sizeof(u64));
	char line[256];

	while (fgets(line, sizeof(line), stdin)) {
		if (line[0] != ' ' || !strchr("LSM", line[1]) || strlen(line) < 4)
			continue;
		u64 address = strtoull(line + 3, NULL, 16);

		g_array_append_val(addresses, address);
	}
	return addresses;
}

/* A Fenwick tree over times from 1, which marks the latest access to each line. */
static void mark(u32 *tree, u32 size, u32 time, int change)
{
	for (; time <= size; time += time & -time)
		tree[time] += change;
}

static u32 marks_up_to(const u32 *tree, u32 time)
{
	u32 sum = 0;

	for (; time; time -= time & -time)
		sum += tree[time];
	return sum;
}

/* Returns how many lines there are, and counts hits by their depth in the LRU stack. */
static u32 simulate(const struct trace *trace, u32 *hits)
{
	g_autofree u32 *tree = g_new0(u32, trace->count + 1);
	__attribute__((cleanup(hs_u64map_release))) struct hs_u64map latest = {};

	for (u32 time = 1; time <= trace->count; time++) {
		u64 *last = hs_u64map_at(&latest, trace->addresses[time - 1] >> LINE_SHIFT);

		if (*last) {
			hits[latest.count - marks_up_to(tree, *last)]++;
			mark(tree, trace->count, *last, -1);
		}
		mark(tree, trace->count, time, 1);
		*last = time;
	}
	return latest.count;
}

/* Four sizes an octave. It stops where everything fits: the flat rest would flatter the model. */
static void write_exact_curve(const struct trace *trace)
{
	g_autofree u32 *hits = g_new0(u32, trace->count);
	u32 all_lines = simulate(trace, hits), misses = trace->count, depth = 0;
	json_t *curve = json_array();

	for (u32 lines = SMALLEST_CACHE_LINES; lines <= all_lines;
	     lines += 1U << (g_bit_storage(lines) - 3)) {
		while (depth < lines)
			misses -= hits[depth++];
		json_array_append_new(curve,
				      json_pack("{sI sf}", "bytes", (json_int_t)lines << LINE_SHIFT,
						"miss_ratio", (double)misses / trace->count));
	}
	json_auto_t *json = json_pack("{si so}", "accesses", trace->count, "curve", curve);

	if (json_dump_file(json, "exact.json", 0))
		err(1, "exact.json");
}

static void write_usf(const struct trace *trace, u32 shift, const char *path)
{
	__attribute__((cleanup(hs_u64map_release))) struct hs_u64map watched = {};
	hs_auto(hs_usf) struct hs_usf *usf = hs_usf_new();
	FILE *out = fopen(path, "we");

	for (u32 time = 0; time < trace->count; time++) {
		u64 address = trace->addresses[time],
		    *number = hs_u64map_at(&watched, address >> shift);
		struct hs_usf_sample sample = { .address = address,
						.use_clock = time,
						.copies = 1,
						.line_shift = shift,
						.dangles = true };

		if (*number) {
			hs_usf_sample(usf, *number - 1)->end_clock = time;
			hs_usf_sample(usf, *number - 1)->dangles = false;
		}
		*number = g_rand_int(trace->random) % trace->period
				  ? 0
				  : g_array_append_val(usf->samples, sample)->len;
	}
	if (!out)
		err(1, "%s", path);
	hs_usf_write(out, usf);
	fclose(out);
}

static void record(void *writer, const struct hs_reuse *reuse)
{
	struct hs_err error;

	hs_writer_add(writer, &(struct hs_event){ .type = HS_EVENT_REUSE,
						  .pid = 1,
						  .tid = 1,
						  .time_ns = reuse->end_clock,
						  .reuse = *reuse });
	if (hs_writer_is_full(writer) && hs_writer_flush(writer, &error))
		errx(1, "%s", error.cause);
}

static void write_recording(const struct trace *trace, u32 shift, const char *path)
{
	hs_auto(hs_writer) struct hs_writer *writer = NULL;
	struct hs_err error;

	if (hs_writer_open(path, &writer, &error))
		errx(1, "%s", error.cause);
	struct watch_model model = { .slot_count = HWSAMP_MAX_WATCHPOINTS,
				     .unit_shift = shift,
				     .period = trace->period,
				     .random = trace->random,
				     .report = record,
				     .context = writer };

	for (u32 i = 0; i < trace->count; i++)
		watch_model_access(&model, trace->addresses[i]);
	watch_model_exit(&model);
	if (hs_writer_finish(writer, &error))
		errx(1, "%s", error.cause);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: reuse_trace SAMPLES SEED <TRACE");
	g_autoptr(GArray) addresses = read_addresses();
	g_autoptr(GRand) random = g_rand_new_with_seed(strtoul(argv[2], NULL, 10));
	struct trace trace = { (const u64 *)addresses->data, addresses->len,
			       addresses->len / MAX(strtoul(argv[1], NULL, 10), 1) + 1, random };

	if (!trace.count)
		errx(1, "the trace is empty");
	write_exact_curve(&trace);
	write_usf(&trace, LINE_SHIFT, "line.usf");
	write_usf(&trace, WORD_SHIFT, "word.usf");
	write_recording(&trace, LINE_SHIFT, "line.hws");
	write_recording(&trace, WORD_SHIFT, "word.hws");
	return 0;
}

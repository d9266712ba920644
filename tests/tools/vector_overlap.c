/*
 * usage: vector_overlap INTERVAL COUNT <TRACE
 * Samples a true instruction trace as a PMU with a 32-deep LBR would, passes the samples through
 * the profile, and prints how far each kind of estimate overlaps the exact block vector of each of
 * the first COUNT intervals. tests/vectors/overlap runs it.
 */
#include <linux/perf_event.h>
#include <math.h>

#include "base/json.h"
#include "profile/profile.h"
#include "tests/vectors/trace_format.h"

#define DEPTH 32
#define SAMPLES_PER_INTERVAL 1000
#define METHODS_END (methods + G_N_ELEMENTS(methods))

static struct method {
	const char *name;
	enum hs_unit unit;
	bool has_stack, has_cycle_counts, is_tenfold;
	u64 period, next_sample, interval_start;
	float look_back;
	struct hs_u64map vector;
	double overlap_sum, least_overlap;
} methods[] = {
	{ .name = "ip_instructions", .unit = HS_UNIT_INSTRUCTIONS },
	{ .name = "lbr_instructions", .unit = HS_UNIT_INSTRUCTIONS, .has_stack = true },
	{ .name = "lbr_taken_branches", .unit = HS_UNIT_TAKEN_BRANCHES, .has_stack = true },
	{ .name = "ip_cycles", .unit = HS_UNIT_CYCLES },
	{ .name = "lbr_cycles", .unit = HS_UNIT_CYCLES, .has_stack = true },
	{ .name = "lbr_timed_cycles",
	  .unit = HS_UNIT_CYCLES,
	  .has_stack = true,
	  .has_cycle_counts = true },
	{ .name = "lbr_tenfold",
	  .unit = HS_UNIT_INSTRUCTIONS,
	  .has_stack = true,
	  .is_tenfold = true },
};

struct machine {
	struct hs_profile *profile;
	struct hs_task *task;
	u64 counts[HS_UNIT_TAKEN_BRANCHES + 1];
	struct hwsamp_branch ring[DEPTH];
	u64 cycles_at_branch;
	struct hs_u64map executions; /* by address, in this interval */
	u64 blocks_seen;
};

static struct hs_attribution feed(struct machine *machine, struct hs_event event)
{
	struct hs_attribution attribution;

	event.pid = event.tid = 1;
	hs_profile_add(machine->profile, &event, &attribution);
	return attribution;
}

static void map(struct machine *machine, const struct trace_mapping *mapping)
{
	struct hs_event event = { .type = HS_EVENT_MAP,
				  .map = { .start = mapping->start,
					   .size = mapping->end - mapping->start,
					   .offset = mapping->offset,
					   .path = mapping->path } };

	machine->task = feed(machine, event).task;
}

static void take_sample(struct machine *machine, struct method *method, u64 ip)
{
	u64 taken = machine->counts[HS_UNIT_TAKEN_BRANCHES];
	struct hwsamp_branch stack[DEPTH];
	struct hs_sample sample = { .ip = ip,
				    .period = method->period,
				    .stream = method - methods,
				    .branch_count = method->has_stack ? MIN(taken, DEPTH) : 0,
				    .branches = stack };

	for (u32 i = 0; i < sample.branch_count; i++) {
		stack[i] = machine->ring[(taken - 1 - i) % DEPTH];
		stack[i].flags *= method->has_cycle_counts;
	}
	/* Each method stands for a run of its own, and learns nothing from the others. */
	machine->task->look_back = method->look_back;
	if (!method->has_cycle_counts)
		machine->profile->timed_cycles = machine->profile->timed_instructions = 0;
	struct hs_attribution found = feed(machine, (struct hs_event){ .sample = sample });

	for (u32 i = 0; i < found.vector_size; i++)
		*hs_u64map_at(&method->vector, found.vector[i].key) += found.vector[i].value;
	method->look_back = machine->task->look_back;
	method->next_sample += method->period;
}

static void take_branch(struct machine *machine, u64 from, u64 to)
{
	u64 cycles = machine->counts[HS_UNIT_CYCLES] - machine->cycles_at_branch;

	machine->ring[machine->counts[HS_UNIT_TAKEN_BRANCHES]++ % DEPTH] =
		(struct hwsamp_branch){ from, to, MIN(cycles, 0xffff) << 4 };
	machine->cycles_at_branch += cycles;
}

/* A made-up cost: one cycle, and one instruction in 32 stalls for 100 more every fourth time. */
static u64 cycles_of(u64 address, u64 instructions)
{
	return hs_mix64(address) % 32 || hs_mix64(instructions) % 4 ? 1 : 101;
}

static void execute(struct machine *machine, u64 address)
{
	(*hs_u64map_at(&machine->executions, address))++;
	machine->counts[HS_UNIT_CYCLES] +=
		cycles_of(address, ++machine->counts[HS_UNIT_INSTRUCTIONS]);
	for (struct method *method = methods; method < METHODS_END; method++)
		while (machine->counts[method->unit] >= method->next_sample)
			take_sample(machine, method, address);
}

/* 1 - half the Manhattan distance of the two, each scaled to sum to 1. */
static double overlap_of(const struct hs_u64map *exact, u64 exact_sum,
			 const struct hs_u64map *estimate)
{
	double sum = 0, overlap = 0;

	hs_u64map_for_each(estimate, block)
		sum += block->value;
	if (sum == 0) /* fmin() would pass over the NaN, and find a perfect match. */
		return 0;
	hs_u64map_for_each(estimate, block)
		overlap += fmin(block->value / sum,
				(double)hs_u64map_get(exact, block->key) / exact_sum);
	return overlap;
}

static u64 prime_from(u64 number)
{
	for (u64 divisor = 2; divisor * divisor <= number; divisor++)
		if (number % divisor == 0)
			return prime_from(number + 1);
	return MAX(number, 2);
}

/* Like the kernel's frequency mode, it goes by the rate that was last seen. */
static void set_period(const struct machine *machine, struct method *method, u64 events)
{
	method->period = prime_from(events / SAMPLES_PER_INTERVAL / (method->is_tenfold ? 10 : 1));
	method->interval_start = machine->counts[method->unit];
	method->next_sample = method->interval_start + method->period;
}

static void end_interval(struct machine *machine, u64 length)
{
	struct hs_u64map exact = {};

	hs_u64map_for_each(&machine->executions, place) {
		const struct hs_site *site =
			hs_profile_site(machine->profile, machine->task, place->key);

		*hs_u64map_at(&exact, site->block_id) += place->value;
	}
	for (struct method *method = methods; method < METHODS_END; method++) {
		double overlap = overlap_of(&exact, length, &method->vector);

		method->overlap_sum += overlap;
		method->least_overlap = fmin(method->least_overlap, overlap);
		hs_u64map_clear(&method->vector);
		set_period(machine, method, machine->counts[method->unit] - method->interval_start);
	}
	machine->blocks_seen += exact.count;
	hs_u64map_release(&exact);
	hs_u64map_clear(&machine->executions);
}

/* Returns how many intervals there were. */
static u64 run_trace(struct machine *machine, u64 length, u64 most)
{
	u64 word, last = 0, fall_through = 0, intervals = 0, left = length;
	struct trace_mapping mapping;

	while (intervals < most && fread_unlocked(&word, sizeof(word), 1, stdin)) {
		u64 address = word >> TRACE_LENGTH_BITS;

		if (!word && fread(&mapping, sizeof(mapping), 1, stdin))
			map(machine, &mapping);
		if (!word || address == last)
			continue; /* Valgrind runs a REP instruction as a loop */
		if (last && address != fall_through)
			take_branch(machine, last, address);
		execute(machine, address);
		last = address;
		fall_through = address + word % (1 << TRACE_LENGTH_BITS);
		if (--left)
			continue;
		end_interval(machine, length);
		left = length;
		intervals++;
	}
	return intervals;
}

static void start(struct machine *machine, u64 length)
{
	machine->profile = hs_profile_new(HS_CODE_FILES, NULL);
	for (struct method *method = methods; method < METHODS_END; method++) {
		struct hs_stream stream = { .index = method - methods, .unit = method->unit };

		stream.branch_sample_type = method->has_stack ? PERF_SAMPLE_BRANCH_ANY : 0;
		feed(machine, (struct hs_event){ .type = HS_EVENT_STREAM, .stream = stream });
		set_period(machine, method,
			   method->unit == HS_UNIT_TAKEN_BRANCHES ? length / 10 : length);
		method->least_overlap = 1;
	}
}

static void print_result(const struct machine *machine, u64 intervals)
{
	const struct hs_branch_totals *totals = &machine->profile->branches.totals;
	json_auto_t *result = json_pack("{sI sI sI sI}", "intervals", intervals,
					"blocks_per_interval", machine->blocks_seen / intervals,
					"ranges", totals->pairs[HS_PAIR_VALID], "rejected",
					totals->impossible + totals->duplicates +
						totals->pairs[HS_PAIR_BACKWARDS]);

	for (const struct method *method = methods; method < METHODS_END; method++)
		json_object_set_new(result, method->name,
				    json_pack("{sf sf}", "mean",
					      100 * method->overlap_sum / intervals, "least",
					      100 * method->least_overlap));
	hs_json_print(stdout, result, true);
}

int main(int argc, char **argv)
{
	u64 length = argc == 3 ? strtoull(argv[1], NULL, 10) : 0;
	struct machine machine = {};

	if (!length) {
		fputs("usage: vector_overlap INTERVAL COUNT <TRACE\n", stderr);
		return 2;
	}
	start(&machine, length);
	u64 intervals = run_trace(&machine, length, strtoull(argv[2], NULL, 10));

	if (intervals)
		print_result(&machine, intervals);
	else
		fputs("vector_overlap: the trace is shorter than one interval\n", stderr);
	hs_profile_free(machine.profile);
	hs_u64map_release(&machine.executions);
	return !intervals;
}

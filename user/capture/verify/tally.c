#include "capture/verify/tally.h"

#include "trace/perf/perf_record.h"

/* Longer than any load that hits the cache, even one that waits for an interrupt. */
#define MOST_LATENCY 10000

static bool is_inside(const struct hs_known_loop *loop, u64 address)
{
	return address >= loop->start && address < loop->end;
}

static void score(struct hs_score *score, bool right)
{
	score->right += right;
	score->total++;
}

static int jump_index(const struct hs_known_loop *loop, const struct hwsamp_branch *branch)
{
	for (int i = 0; i < HS_LOOP_JUMPS; i++)
		if (loop->jumps[i].from == branch->from && loop->jumps[i].to == branch->to)
			return i;
	return -1;
}

/* Entries to or from elsewhere are interrupts. Skylake may repeat its newest entry. */
static void tally_stack(struct hs_score *branches, const struct hs_known_loop *loop,
			const struct hs_sample *sample)
{
	int newer = -1;

	for (u32 i = 0; i < sample->branch_count; i++) {
		const struct hwsamp_branch *branch = &sample->branches[i];
		int index = jump_index(loop, branch);

		if (hs_branch_is_wrong_path(branch) || (i == 1 && index >= 0 && index == newer))
			continue;
		if (is_inside(loop, branch->to) && is_inside(loop, branch->from))
			score(branches,
			      index >= 0 && (newer < 0 || (index + 1) % HS_LOOP_JUMPS == newer));
		newer = index;
	}
}

void hs_tally_instruction_sample(struct hs_loop_tally *tally, const struct hs_known_loop *loop,
				 const struct hs_sample *sample)
{
	if (!is_inside(loop, sample->ip))
		return;
	tally->sampled_instructions += sample->period;
	tally_stack(&tally->branches, loop, sample);
}

void hs_tally_load_sample(struct hs_loop_tally *tally, const struct hs_known_loop *loop,
			  const struct hs_sample *sample)
{
	int by_ip = -1, by_address = -1;

	if (!is_inside(loop, sample->ip) || !(sample->flags & HWSAMP_SAMPLE_ADDRESS))
		return;
	for (int i = 0; i < HS_LOOP_LOADS; i++) {
		by_ip = loop->loads[i].ip == sample->ip ? i : by_ip;
		by_address = loop->loads[i].address == sample->address ? i : by_address;
	}
	if (sample->flags & HWSAMP_SAMPLE_EXACT)
		score(&tally->load_ips, by_ip >= 0);
	score(&tally->load_addresses, by_address >= 0 && (by_ip < 0 || by_ip == by_address));
	if (sample->flags & HWSAMP_SAMPLE_WEIGHT)
		score(&tally->latencies, (u32)sample->weight <= MOST_LATENCY);
}

/*
 * A sample stands for one period of its event. Its stack shows a stretch of execution that holds
 * some amount of that event, so the stretch is taken to have run period / amount times.
 */
#include "profile/vector.h"

#include "trace/perf/perf_record.h"

#define TYPICAL_BLOCK_INSTRUCTIONS 5
#define SHORT_STACK_SHARE 0.15 /* of stacks that end before the look-back does */
#define LOOK_BACK_STEP (1.0 / 32)
#define LEAST_LOOK_BACK 32
#define MAX_PERIOD (UINT64_C(1) << 36) /* beyond any real one; keeps the weights in range */

static bool counts_branches(enum hs_unit unit)
{
	return unit == HS_UNIT_BRANCHES || unit == HS_UNIT_TAKEN_BRANCHES;
}

enum hs_unit hs_vector_unit(const struct hs_profile *profile, const struct hs_stream *stream)
{
	bool has_timed_ranges = stream->unit == HS_UNIT_CYCLES && profile->timed_cycles &&
				hs_branch_stack_is_complete(stream->branch_sample_type);

	return counts_branches(stream->unit) || has_timed_ranges ? HS_UNIT_INSTRUCTIONS
								 : stream->unit;
}

static inline struct hs_pair *make_room(struct hs_profile *profile, u32 count)
{
	if (profile->vector->len < count)
		g_array_set_size(profile->vector, count);
	return (struct hs_pair *)profile->vector->data;
}

/* Weight per unit of the period, where a sample shows no stretch that tells it. */
static inline double usual_rate(const struct hs_profile *profile, const struct hs_stream *stream)
{
	return stream->unit == HS_UNIT_CYCLES && hs_vector_unit(profile, stream) != HS_UNIT_CYCLES
		       ? (double)profile->timed_instructions / profile->timed_cycles
		       : 1;
}

/* An IP falls in a block in proportion to the block's share of what the period counts. */
static void estimate_from_ip(struct hs_profile *profile, u64 period,
			     struct hs_attribution *attribution)
{
	const struct hs_site *site = attribution->site;
	double rate = counts_branches(attribution->stream->unit)
			      ? site->block_instructions ?: TYPICAL_BLOCK_INSTRUCTIONS
			      : usual_rate(profile, attribution->stream);

	*make_room(profile, 1) = (struct hs_pair){ site->block_id, MAX(period * rate, 1) };
	attribution->vector_size = 1;
}

struct stretch {
	u64 instructions, branches;
	u32 blocks;
};

static struct stretch measure(const struct hs_stack *stack)
{
	struct stretch stretch = {};

	for (u32 i = 0; i < stack->range_count; i++) {
		stretch.instructions += stack->ranges[i]->instructions;
		stretch.branches += stack->ranges[i]->branches;
		stretch.blocks += stack->ranges[i]->block_count;
	}
	return stretch;
}

/*
 * Whole stacks would favour code that comes before long blocks, since more samples look back on
 * it. So all of a task's samples look back equally far: as far as most of its stacks reach.
 */
static u64 look_back(struct hs_task *task, u64 reach)
{
	double window = task->look_back ?: MAX(reach, 4 * LEAST_LOOK_BACK);
	double step = (reach < window ? SHORT_STACK_SHARE - 1 : SHORT_STACK_SHARE) * LOOK_BACK_STEP;

	task->look_back = MAX(window * (1 + step), LEAST_LOOK_BACK);
	return MIN((u64)window, reach);
}

/*
 * Gives each of the newest @instructions the weight @runs. Rounding is carried from block to
 * block, so the weights add up even for a short period.
 */
static u32 spread(const struct hs_stack *stack, s64 instructions, double runs,
		  struct hs_pair *vector)
{
	s64 covered = 0, given = 0;
	u32 size = 0;

	for (u32 i = stack->range_count; i-- && covered < instructions;) {
		const struct hs_range *range = stack->ranges[i];

		for (u32 j = range->block_count; j--;) {
			covered = MIN(covered + range->blocks[j].instructions, instructions);
			/* NOLINTNEXTLINE(bugprone-incorrect-roundings): never negative, and hot */
			s64 due = covered * runs + 0.5;

			vector[size] = (struct hs_pair){ range->blocks[j].id, due - given };
			size += due > given;
			given = due;
		}
	}
	return size;
}

static G_GNUC_NO_INLINE void estimate_from_ranges(struct hs_profile *profile,
						  const struct hs_sample *sample, u64 period,
						  struct hs_attribution *attribution)
{
	const struct hs_stack *stack = &profile->branches.stack;
	enum hs_unit unit = attribution->stream->unit;
	bool is_timed = unit == HS_UNIT_CYCLES && stack->cycles;

	if (!is_timed && !counts_branches(unit))
		hs_branches_extend_to_ip(profile, attribution->task, sample);
	struct stretch stretch = measure(stack);
	double amount;

	if (is_timed) {
		amount = stack->cycles;
		profile->timed_cycles += stack->cycles;
		profile->timed_instructions += stretch.instructions;
	} else if (counts_branches(unit)) {
		amount = unit == HS_UNIT_BRANCHES ? stretch.branches : stack->range_count;
	} else {
		stretch.instructions = look_back(attribution->task, stretch.instructions);
		amount = stretch.instructions / usual_rate(profile, attribution->stream);
	}
	attribution->vector_size = spread(stack, stretch.instructions, period / amount,
					  make_room(profile, stretch.blocks));
}

/* A stack of user branches says nothing of the kernel's work. */
static bool stack_is_of_use(const struct hs_profile *profile, const struct hs_sample *sample)
{
	return profile->branches.stack.range_count &&
	       (!hs_is_kernel_address(sample->ip) ||
		hs_is_kernel_address(profile->branches.stack.newest_target));
}

void hs_vector_estimate(struct hs_profile *profile, const struct hs_sample *sample,
			struct hs_attribution *attribution)
{
	u64 period = CLAMP(sample->period, 1, MAX_PERIOD);

	if (profile->skips_vectors || attribution->stream->flags & HS_STREAM_AUXILIARY)
		return;
	if (stack_is_of_use(profile, sample))
		estimate_from_ranges(profile, sample, period, attribution);
	if (!attribution->vector_size)
		estimate_from_ip(profile, period, attribution);
	attribution->vector = (const struct hs_pair *)profile->vector->data;
}

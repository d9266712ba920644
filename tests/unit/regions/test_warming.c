#include "unit.h"

#include "base/u64map.h"
#include "regions/programs/warming.h"
#include "tracee/program_code.h"

#define SPARE (UINT64_C(1) << 44)
#define LIST (UINT64_C(1) << 45)
#define REACH_LINES 65536

/* What the runtime's accesses leave in an LRU stack. No line is touched twice, but for the list. */
struct stack {
	struct hs_u64map times, dirty;
	u64 clock;
};

static void use(struct stack *stack, u64 address, bool is_store)
{
	u64 *time = hs_u64map_at(&stack->times, address / ENGINE_LINE);

	if (address < LIST)
		assert_int_equal(*time, 0);
	*time = *time ?: ++stack->clock;
	*hs_u64map_at(&stack->dirty, address / ENGINE_LINE) = is_store;
}

static void play(const struct hs_buffer *list, struct stack *stack)
{
	struct hs_warming_run run;

	for (size_t at = 0; memcpy(&run, list->data + at, sizeof(run)), run.lines; at += -at % 8) {
		at += sizeof(run);
		for (u32 i = 0; i < run.lines; i++) {
			u16 line = 0;

			if (!(run.flags & HS_WARM_SWEEP)) {
				memcpy(&line, list->data + at, sizeof(line));
				at += sizeof(line);
			}
			use(stack, LIST + at, false);
			use(stack, run.base + (run.flags & HS_WARM_SWEEP ? i : line) * ENGINE_LINE,
			    run.flags & HS_WARM_DIRTY);
		}
	}
}

static GArray *random_lines(GRand *random)
{
	GArray *lines = g_array_new(false, false, sizeof(struct hs_window_line));
	double share = pow(10, g_rand_double_range(random, -3, -0.2));

	for (u64 depth = 0; depth < 2 * (u64)REACH_LINES; depth++)
		if (g_rand_double(random) < share)
			g_array_append_vals(lines,
					    &(struct hs_window_line){
						    (1 + depth * 7919 % 1000003) * ENGINE_LINE,
						    depth, g_rand_boolean(random) },
					    1);
	return lines;
}

TEST(each_line_ends_up_as_deep_as_it_was_and_as_dirty)
{
	for (u32 seed = 0; seed < 12; seed++) {
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);
		g_autoptr(GArray) lines = random_lines(random);
		struct hs_warming warming = {
			lines,	  REACH_LINES, 2 * (u64)REACH_LINES, g_rand_double(random),
			seed % 2, SPARE
		};
		struct hs_buffer list = {};
		struct stack stack = {};

		assert_true(hs_warming_encode(&warming, &list) <= REACH_LINES * ENGINE_LINE);
		play(&list, &stack);
		hs_for_each(const struct hs_window_line, line, lines) {
			u64 time = hs_u64map_get(&stack.times, line->address / ENGINE_LINE);

			assert_int_equal(!time, line->depth >= REACH_LINES);
			if (!time)
				continue;
			assert_near((double)(stack.clock - time), (double)line->depth,
				    0.05 * line->depth + 300);
			assert_int_equal(hs_u64map_get(&stack.dirty, line->address / ENGINE_LINE),
					 line->is_dirty);
		}
		if (warming.evicts_all)
			assert_near((double)stack.clock, REACH_LINES, 0.01 * REACH_LINES);
		hs_u64map_release(&stack.times);
		hs_u64map_release(&stack.dirty);
		hs_buffer_release(&list);
	}
}

TEST(a_window_that_needs_nothing_costs_nothing)
{
	g_autoptr(GArray) lines = g_array_new(false, false, sizeof(struct hs_window_line));
	struct hs_buffer list = {};

	assert_int_equal(hs_warming_encode(&(struct hs_warming){ lines, REACH_LINES, REACH_LINES, 0,
								 false, SPARE },
					   &list),
			 0);
	assert_int_equal(list.size, sizeof(struct hs_warming_run));
	hs_buffer_release(&list);
}

static double share_deeper_than(struct hs_unseen_lines unseen, u64 depth)
{
	double share = 0;

	for (u64 line = 0; line < 10000; line++) {
		u64 guess = hs_guess_depth(&unseen, line * ENGINE_LINE);

		assert_in_range(guess, unseen.seen, MAX(unseen.all, unseen.seen));
		share += guess > depth ? 1e-4 : 0;
	}
	return share;
}

TEST(unseen_lines_lie_as_deep_as_the_seen_ones_suggest)
{
	struct hs_unseen_lines unseen = {
		.count = 300, .seen = 1000, .all = 1001000, .in_older_half = 100
	};

	assert_near(share_deeper_than(unseen, 2000), 2.0 / 3, 0.02);
	assert_near(share_deeper_than(unseen, 8000), 0, 0);
	for (unseen.in_older_half = 0; unseen.in_older_half < 2; unseen.in_older_half++)
		assert_near(share_deeper_than(unseen, 751000), 0.5, 0.02);
	unseen.all = 10;
	assert_near(share_deeper_than(unseen, 1000), 0, 0);
}

RUN_TESTS(cmocka_unit_test(unseen_lines_lie_as_deep_as_the_seen_ones_suggest),
	  cmocka_unit_test(each_line_ends_up_as_deep_as_it_was_and_as_dirty),
	  cmocka_unit_test(a_window_that_needs_nothing_costs_nothing))

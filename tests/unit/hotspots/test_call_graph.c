/* Call trees and their sums, against counting the stacks one by one. A stack is a word: "abac". */
#include "hotspots/call_graph.h"
#include "tui/flame.h"
#include "unit.h"

#define LETTERS 4
#define STACKS 40

struct example {
	char stacks[STACKS][12];
	u64 amounts[STACKS];
	struct hs_frames *frames;
	struct hs_call_tree *tree;
};

static u32 frame_of(struct hs_frames *frames, char letter)
{
	return hs_frames_label(frames, (char[]){ letter, 0 });
}

static struct example make_example(u32 seed)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	struct example example = { .frames = hs_frames_new() };

	example.tree = hs_call_tree_new(example.frames);
	for (int i = 0; i < STACKS; i++) {
		u32 call = 0;

		for (int at = 0, depth = g_rand_int_range(random, 1, 12); at < depth; at++) {
			example.stacks[i][at] = 'a' + g_rand_int_range(random, 0, LETTERS);
			call = hs_call_tree_child(example.tree, call,
						  frame_of(example.frames, example.stacks[i][at]));
		}
		example.amounts[i] = g_rand_int_range(random, 1, 1000);
		hs_weight_add(&hs_call_at(example.tree, call)->self,
			      (struct hs_weight){ example.amounts[i], 1 });
	}
	hs_call_tree_finish(example.tree);
	return example;
}

static void release_example(struct example *example)
{
	hs_call_tree_free(example->tree);
	hs_frames_free(example->frames);
}

/* Of the stacks that match a regular expression. */
__attribute__((format(printf, 2, 3))) static u64 amount_of(const struct example *example,
							   const char *format, ...)
{
	va_list arguments;
	u64 amount = 0;

	va_start(arguments, format);
	g_autofree char *pattern = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);

	for (int i = 0; i < STACKS; i++)
		amount +=
			g_regex_match(regex, example->stacks[i], 0, NULL) ? example->amounts[i] : 0;
	return amount;
}

static GString *path_of(const struct hs_call_tree *tree, u32 call)
{
	GString *path = g_string_new(NULL);

	for (; call; call = hs_call_at(tree, call)->parent)
		g_string_prepend(path, hs_call_frame(tree, call)->name);
	return path;
}

TEST(calls_are_in_order_and_weigh_what_their_stacks_do)
{
	for (u32 seed = 0; seed < 10; seed++) {
		struct example example = make_example(seed);
		g_autoptr(GString) last = g_string_new(NULL);

		hs_for_each(const struct hs_call, call, example.tree->calls) {
			g_autoptr(GString) path = path_of(example.tree, call_index);
			u64 below = 0;

			hs_call_for_each_child(example.tree, call_index, child)
				below += hs_call_at(example.tree, child)->total.amount;
			assert_int_equal(call->total.amount, amount_of(&example, "^%s", path->str));
			assert_int_equal(call->self.amount + below, call->total.amount);
			assert_int_equal(call->depth, path->len);
			assert_true(!call_index || strcmp(last->str, path->str) < 0);
			g_string_assign(last, path->str);
		}
		release_example(&example);
	}
}

static void check_function(const struct example *example, const struct hs_callee *function)
{
	const char *name = function->frame->name;
	hs_auto(hs_call_tree) struct hs_call_tree *callers =
		hs_callers_tree(example->tree, function->frame->id, 2);

	assert_int_equal(function->total.amount, amount_of(example, "%s", name));
	assert_int_equal(function->self.amount, amount_of(example, "%s$", name));
	hs_for_each(const struct hs_link, link, function->callees)
		assert_int_equal(link->weight.amount,
				 amount_of(example, "%s%s", name, link->other->frame->name));
	hs_for_each(const struct hs_link, link, function->callers)
		assert_int_equal(link->weight.amount,
				 amount_of(example, "%s%s", link->other->frame->name, name));
	for (u32 i = 1; i < callers->calls->len; i++) {
		g_autoptr(GString) path = path_of(callers, i);

		assert_int_equal(hs_call_at(callers, i)->total.amount,
				 amount_of(example, "%s%c+%s", path->str + 1, *path->str, name));
	}
}

TEST(recursion_counts_a_stack_once)
{
	for (u32 seed = 0; seed < 20; seed++) {
		struct example example = make_example(seed);
		hs_auto(hs_call_graph) struct hs_call_graph *graph = hs_call_graph_of(example.tree);

		assert_int_equal(graph->functions->len, LETTERS);
		hs_for_each(const struct hs_callee, function, graph->functions)
			check_function(&example, function);
		release_example(&example);
	}
}

TEST(a_very_deep_stack_takes_no_recursion)
{
	hs_auto(hs_frames) struct hs_frames *frames = hs_frames_new();
	hs_auto(hs_call_tree) struct hs_call_tree *tree = hs_call_tree_new(frames);
	u32 call = 0, frame = frame_of(frames, 'a');

	for (int depth = 0; depth < 200000; depth++)
		call = hs_call_tree_child(tree, call, frame);
	hs_call_at(tree, call)->self.amount = 7;
	hs_auto(hs_call_graph) struct hs_call_graph *graph =
		hs_call_graph_of(hs_call_tree_finish(tree));
	hs_auto(hs_call_tree) struct hs_call_tree *callers = hs_callers_tree(tree, frame, 8);

	assert_int_equal(hs_call_graph_find(graph, "a")->total.amount, 7);
	assert_int_equal(callers->calls->len, 2);
}

static void check_boxes(const struct hs_flame *flame, int columns)
{
	const struct hs_call_tree *tree = flame->tree;

	for (u32 call = flame->zoomed; call < hs_call_at(tree, flame->zoomed)->end; call++) {
		int edge, first, width = hs_flame_columns(flame, call, columns, &edge),
				 end = edge + width;

		assert_near(width,
			    (double)columns * hs_call_at(tree, call)->total.amount /
				    hs_call_at(tree, flame->zoomed)->total.amount,
			    1);
		hs_call_for_each_child(tree, call, child) {
			width = hs_flame_columns(flame, child, columns, &first);
			assert_int_equal(first, edge);
			edge += width;
		}
		assert_true(edge <= end && end <= columns);
	}
}

TEST(boxes_tile_their_caller_and_the_place_outlasts_a_tree)
{
	struct example first = make_example(1), second = make_example(2);
	struct hs_flame flame = {};

	hs_flame_attach(&flame, first.tree);
	for (u32 call = first.tree->calls->len; call-- > 0;) {
		hs_flame_select(&flame, call);
		hs_flame_zoom(&flame, call);
		check_boxes(&flame, 80);
	}
	g_autofree bool *matches = hs_frames_matching(first.frames, "C||d");

	assert_int_equal(hs_flame_matched(&flame, matches).amount, amount_of(&first, "[cd]"));
	hs_flame_go_to_depth(&flame, 100);
	g_autoptr(GString) wanted = path_of(first.tree, flame.selected);
	u32 selected = flame.selected;

	hs_flame_detach(&flame);
	hs_flame_attach(&flame, second.tree);
	g_autoptr(GString) nearest = path_of(second.tree, flame.selected);

	assert_true(nearest->len && g_str_has_prefix(wanted->str, nearest->str));
	hs_flame_detach(&flame);
	hs_flame_attach(&flame, first.tree);
	assert_int_equal(flame.selected, selected);
	hs_flame_release(&flame);
	release_example(&first);
	release_example(&second);
}

RUN_TESTS(cmocka_unit_test(calls_are_in_order_and_weigh_what_their_stacks_do),
	  cmocka_unit_test(recursion_counts_a_stack_once),
	  cmocka_unit_test(a_very_deep_stack_takes_no_recursion),
	  cmocka_unit_test(boxes_tile_their_caller_and_the_place_outlasts_a_tree))

#include "hotspots/names.h"
#include "hotspots/summary.h"
#include "report/calls.h"

#define CALLER_DEPTH 8
#define LEAST_FAR_CALLER_PERCENT 5 /* of the function's total */
#define STACK_COLUMNS 76
#define SECONDS_COLUMN(title) \
	{                     \
		title, 1, 10  \
	}

static struct hs_column weight_column(const struct hs_calls *calls)
{
	return calls->measure == HS_ON_CPU ? (struct hs_column)HS_SAMPLES_COLUMN
					   : (struct hs_column)SECONDS_COLUMN("SECONDS");
}

static void add_seconds(struct hs_outline *outline, u64 duration_ns)
{
	hs_outline_cell(outline, "%.3f", (double)duration_ns / HS_NS_PER_S);
}

static void add_weighed_row(struct hs_outline *outline, const struct hs_calls *calls,
			    struct hs_weight weight)
{
	hs_outline_row(outline, hs_call_percent(calls->tree, weight));
	if (calls->measure == HS_ON_CPU)
		hs_outline_cell(outline, "%" PRIu64, weight.samples);
	else
		add_seconds(outline, weight.amount);
}

static void add_frame(struct hs_outline *outline, const struct hs_frame *frame, int indent)
{
	g_autofree char *text = hs_frame_text(frame);

	hs_outline_cell(outline, "%*s%s", indent, "", text);
}

HS_DEFINE_ORDER(compare_selves, struct hs_callee *,
		HS_COMPARE((*b)->self.amount, (*a)->self.amount))

void hs_outline_self_shares(struct hs_outline *outline, const struct hs_calls *calls)
{
	const struct hs_column columns[] = {
		weight_column(calls), { "TOTAL", 2, 6 }, { "FUNCTION", 2, 0 }, {}
	};
	g_autoptr(GPtrArray) ranked = g_ptr_array_new();

	hs_for_each(struct hs_callee, function, calls->graph->functions)
		if (function->self.amount)
			g_ptr_array_add(ranked, function);
	g_ptr_array_sort(ranked, compare_selves);
	for (u32 i = 0, rows = hs_outline_table(outline, columns, ranked->len); i < rows; i++) {
		const struct hs_callee *function = ranked->pdata[i];

		add_weighed_row(outline, calls, function->self);
		hs_outline_number(outline, hs_call_percent(calls->tree, function->total), 1, "%");
		add_frame(outline, function->frame, 0);
	}
	hs_outline_share_title(outline, "SELF");
}

/* Such as _start: its row would repeat that of its one callee. */
static bool only_passes_on(const struct hs_callee *function)
{
	return !function->self.amount && function->callees->len == 1 &&
	       !hs_frame_is_cut(function->frame) &&
	       g_array_index(function->callees, struct hs_link, 0).other->total.amount ==
		       function->total.amount;
}

void hs_outline_total_shares(struct hs_outline *outline, const struct hs_calls *calls)
{
	const struct hs_column columns[] = { weight_column(calls),
					     { "SELF", 2, 6 },
					     { "FUNCTION, with all that it calls", 2, 0 },
					     {} };
	const GPtrArray *functions = calls->graph->functions;
	u32 rows = hs_outline_table(outline, columns, functions->len);

	hs_outline_share_title(outline, "TOTAL");
	for (u32 i = 0; rows; i++) {
		const struct hs_callee *function = functions->pdata[i];

		if (functions->len - i > rows && only_passes_on(function))
			continue;
		add_weighed_row(outline, calls, function->total);
		hs_outline_number(outline, hs_call_percent(calls->tree, function->self), 1, "%");
		add_frame(outline, function->frame, 0);
		rows--;
	}
}

/* The recursion is at most CALLER_DEPTH deep. NOLINTNEXTLINE(misc-no-recursion) */
static void add_callers_of(struct hs_outline *outline, const struct hs_calls *calls,
			   const struct hs_call_tree *callers, u32 callee)
{
	g_autoptr(GArray) ranked = hs_call_children_by_total(callers, callee);

	for (u32 i = 0; i < MIN(ranked->len, outline->most_rows); i++) {
		u32 index = g_array_index(ranked, u32, i);
		const struct hs_call *call = hs_call_at(callers, index);

		if (callee && hs_call_percent(callers, call->total) < LEAST_FAR_CALLER_PERCENT)
			break;
		add_weighed_row(outline, calls, call->total);
		add_frame(outline, hs_call_frame(callers, index), 2 * (call->depth - 1));
		add_callers_of(outline, calls, callers, index);
	}
}

void hs_outline_callers(struct hs_outline *outline, const struct hs_calls *calls,
			const struct hs_callee *function)
{
	const struct hs_column above[] = { weight_column(calls),
					   { "CALLER, each with its own callers below it", 2, 0 },
					   {} };
	const struct hs_column below[] = { weight_column(calls), { "CALLEE", 2, 0 }, {} };
	hs_auto(hs_call_tree) struct hs_call_tree *callers =
		hs_callers_tree(calls->tree, function->frame->id, CALLER_DEPTH);
	g_autofree char *text = hs_frame_text(function->frame);

	hs_outline_fact(outline, "Function", "%s", text);
	hs_outline_fact(outline, "Share", "%.1f%% with all that it calls, and %.1f%% itself",
			hs_call_percent(calls->tree, function->total),
			hs_call_percent(calls->tree, function->self));
	if (function->callers->len) {
		hs_outline_table(outline, above, function->callers->len);
		add_callers_of(outline, calls, callers, 0);
	}
	if (!function->callees->len)
		return;
	for (u32 i = 0, rows = hs_outline_table(outline, below, function->callees->len); i < rows;
	     i++) {
		const struct hs_link *link = &g_array_index(function->callees, struct hs_link, i);

		add_weighed_row(outline, calls, link->weight);
		add_frame(outline, link->other->frame, 0);
	}
}

/* Every blocked task is in these, on its way out of the CPU. */
static bool is_scheduler(const struct hs_frame *frame)
{
	return hs_frame_is_kernel(frame) &&
	       (strstr(frame->name, "schedule") || strstr(frame->name, "trace") ||
		g_str_has_prefix(frame->name, "bpf_") || g_str_has_prefix(frame->name, "perf_"));
}

static bool is_in_c_library(const struct hs_frame *frame)
{
	return frame->object &&
	       (strstr(frame->object, "/libc.so") || strstr(frame->object, "/libc-") ||
		strstr(frame->object, "/libpthread"));
}

/* The kernel's inner frames and the C library's only lead from what was asked to the wait. */
static bool leads_to_wait(const struct hs_call_tree *tree, u32 call)
{
	const struct hs_frame *frame = hs_call_frame(tree, call);
	u32 caller = hs_call_at(tree, call)->parent;

	return caller && (hs_frame_is_kernel(frame) ||
			  (is_in_c_library(frame) && is_in_c_library(hs_call_frame(tree, caller))));
}

/* What is waited for, and then who asked. */
static char *stack_text(const struct hs_call_tree *tree, u32 call)
{
	GString *text = g_string_new(NULL);

	while (hs_call_at(tree, call)->parent && is_scheduler(hs_call_frame(tree, call)))
		call = hs_call_at(tree, call)->parent;
	for (int shown = 0; call && text->len <= STACK_COLUMNS; shown++) {
		g_autofree char *name =
			hs_short_name(hs_call_frame(tree, call)->name, HS_NAME_COLUMNS / 2);

		g_string_append_printf(text, "%s%s", shown ? ", " : "", name);
		call = hs_call_at(tree, call)->parent;
		while (!shown && call && leads_to_wait(tree, call))
			call = hs_call_at(tree, call)->parent;
	}
	return g_string_free(g_string_append(text, call ? ", ..." : ""), FALSE);
}

struct stack_row {
	const char *text;
	struct hs_weight weight;
};

HS_DEFINE_ORDER(compare_stack_rows, struct stack_row,
		HS_COMPARE(b->weight.amount, a->weight.amount))

/* Stacks that read the same are one row. */
void hs_outline_stacks(struct hs_outline *outline, const struct hs_calls *calls)
{
	const struct hs_column columns[] = { weight_column(calls),
					     { "BLOCKED IN, from the innermost frame out", 2, 0 },
					     {} };
	g_autoptr(GArray) ends = hs_call_stack_ends(calls->tree);
	g_autoptr(GArray) stacks = g_array_new(FALSE, FALSE, sizeof(struct stack_row));
	g_autoptr(GHashTable) numbers =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	hs_for_each(const u32, end, ends) {
		char *text = stack_text(calls->tree, *end);
		struct stack_row fresh = { .text = text };
		u32 number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, text))
				     ?: g_array_append_val(stacks, fresh)->len;

		g_hash_table_insert(numbers, text,
				    GUINT_TO_POINTER(number)); /* keeps the first key */
		hs_weight_add(&g_array_index(stacks, struct stack_row, number - 1).weight,
			      hs_call_at(calls->tree, *end)->self);
	}
	g_array_sort(stacks, compare_stack_rows);
	for (u32 i = 0, rows = hs_outline_table(outline, columns, stacks->len); i < rows; i++) {
		const struct stack_row *stack = &g_array_index(stacks, struct stack_row, i);

		add_weighed_row(outline, calls, stack->weight);
		hs_outline_cell(outline, "%s", stack->text);
	}
}

void hs_outline_wall_times(struct hs_outline *outline, const struct hs_profile *profile)
{
	static const struct hs_column columns[] = { SECONDS_COLUMN("SECONDS"),
						    SECONDS_COLUMN("RUNNING"),
						    SECONDS_COLUMN("WAITING"),
						    SECONDS_COLUMN("BLOCKED"),
						    { "THREAD", 2, -12 },
						    { "TASK", 2, 0 },
						    {} };
	g_autoptr(GPtrArray) tasks = hs_summary_timed_tasks(profile);

	hs_outline_fact(outline, "Off CPU",
			"each thread's clock time is running, waiting for a CPU, or blocked");
	for (u32 i = 0, rows = hs_outline_table(outline, columns, tasks->len); i < rows; i++) {
		const struct hs_task *task = tasks->pdata[i];
		const struct hs_wall_time *time = &task->wall_time;

		hs_outline_row(outline, hs_percent(time->waiting_ns + time->blocked_ns,
						   hs_wall_time_ns(time)));
		add_seconds(outline, hs_wall_time_ns(time));
		add_seconds(outline, time->running_ns);
		add_seconds(outline, time->waiting_ns);
		add_seconds(outline, time->blocked_ns);
		hs_outline_cell(outline, "W%u.T%d", task->key.workload, (s32)task->key.tid);
		hs_outline_cell(outline, "%s", hs_task_name(task));
	}
	hs_outline_share_title(outline, "OFF");
}

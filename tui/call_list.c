#include "tui/call_list.h"

static const char *subject_of(const struct hs_call_list *list)
{
	return list->subjects->pdata[list->subjects->len - 1];
}

bool hs_call_list_shows_all(const struct hs_call_list *list)
{
	return !*subject_of(list);
}

static bool has_key(const struct hs_callee *function, const char *wanted)
{
	g_autofree char *key = hs_frame_key(function->frame);

	return !strcmp(key, wanted);
}

static void add_line(struct hs_call_list *list, const struct hs_callee *function,
		     enum hs_call_role role, struct hs_weight weight)
{
	g_array_append_vals(list->lines, &(struct hs_call_line){ function, role, weight }, 1);
}

HS_DEFINE_ORDER(by_falling_self, struct hs_call_line,
		HS_COMPARE(b->function->self.amount, a->function->self.amount))

/* The heaviest callers and callees are next to it. */
static void add_subject(struct hs_call_list *list, const struct hs_callee *function)
{
	for (u32 i = function->callers->len; i-- > 0;) {
		const struct hs_link *link = &g_array_index(function->callers, struct hs_link, i);

		add_line(list, link->other, HS_CALLER, link->weight);
	}
	add_line(list, function, HS_SUBJECT, function->total);
	hs_for_each(const struct hs_link, link, function->callees)
		add_line(list, link->other, HS_CALLEE, link->weight);
}

int hs_call_list_fill(struct hs_call_list *list, const struct hs_call_tree *tree)
{
	int selected = 0;

	list->graph = list->graph ?: hs_call_graph_of(tree);
	list->lines = g_array_new(FALSE, FALSE, sizeof(struct hs_call_line));
	hs_for_each(const struct hs_callee, function, list->graph->functions) {
		if (hs_call_list_shows_all(list))
			add_line(list, function, HS_LISTED, function->total);
		else if (has_key(function, subject_of(list)))
			add_subject(list, function);
	}
	if (list->is_by_self && hs_call_list_shows_all(list))
		g_array_sort(list->lines, by_falling_self);
	hs_for_each(const struct hs_call_line, line, list->lines) {
		if (list->selected && has_key(line->function, list->selected) &&
		    (list->selected_role == HS_LISTED || list->selected_role == line->role))
			return line_index;
		selected = line->role == HS_SUBJECT ? (int)line_index : selected;
	}
	return selected;
}

static void forget_lines(struct hs_call_list *list)
{
	g_clear_pointer(&list->lines, g_array_unref);
}

void hs_call_list_detach(struct hs_call_list *list)
{
	forget_lines(list);
	g_clear_pointer(&list->graph, hs_call_graph_free);
}

void hs_call_list_release(struct hs_call_list *list)
{
	hs_call_list_detach(list);
	g_clear_pointer(&list->subjects, g_ptr_array_unref);
	g_clear_pointer(&list->selected, g_free);
}

void hs_call_list_enter(struct hs_call_list *list, const struct hs_frame *frame)
{
	list->subjects = list->subjects ?: g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(list->subjects, frame ? hs_frame_key(frame) : g_strdup(""));
	g_clear_pointer(&list->selected, g_free);
	forget_lines(list);
}

bool hs_call_list_leave(struct hs_call_list *list)
{
	g_free(list->selected);
	list->selected = g_ptr_array_steal_index(list->subjects, list->subjects->len - 1);
	list->selected_role = HS_LISTED;
	forget_lines(list);
	return list->subjects->len;
}

void hs_call_list_select(struct hs_call_list *list, int line)
{
	g_free(list->selected);
	list->selected = hs_frame_key(hs_call_list_line(list, line)->function->frame);
	list->selected_role = hs_call_list_line(list, line)->role;
}

void hs_call_list_toggle_order(struct hs_call_list *list)
{
	list->is_by_self = !list->is_by_self;
	g_clear_pointer(&list->selected, g_free);
	forget_lines(list);
}

#include "tma/plan.h"

struct planner {
	struct hs_tma_plan *plan;
	const struct hs_tma_capacity *capacity;
	/* Groups that count whenever the siblings being placed are wanted: their room is free. */
	GArray *open;
};

static void free_needs(void *groups)
{
	if (groups)
		g_array_unref(groups);
}

void hs_tma_plan_free(struct hs_tma_plan *plan)
{
	if (!plan)
		return;
	g_array_unref(plan->groups);
	g_ptr_array_unref(plan->needs);
	g_free(plan);
}

static void add_once(GArray *set, guint number)
{
	for (guint i = 0; i < set->len; i++)
		if (g_array_index(set, guint, i) == number)
			return;
	g_array_append_val(set, number);
}

static bool add_all(const struct planner *planner, struct hs_tma_group *group, void *const *events,
		    guint count)
{
	struct hs_tma_group larger = *group;

	for (guint i = 0; i < count; i++)
		if (!hs_tma_group_add(&larger, events[i], planner->plan->unit, planner->capacity))
			return false;
	*group = larger;
	return true;
}

/* How many events @group lacks of @events; -1 if they do not fit it. */
static int growth(const struct planner *planner, struct hs_tma_group group, void *const *events,
		  guint count)
{
	int before = group.event_count;

	return add_all(planner, &group, events, count) ? group.event_count - before : -1;
}

/* Puts @events, which fit an empty group, where they add least. Returns that group. */
static guint place_together(struct planner *planner, void *const *events, guint count)
{
	struct hs_tma_plan *plan = planner->plan;
	guint best = plan->groups->len;
	int least = INT_MAX;

	for (guint i = 0; i < planner->open->len; i++) {
		guint index = g_array_index(planner->open, guint, i);
		int added = growth(planner, *hs_tma_plan_group(plan, index), events, count);

		if (added >= 0 && added < least) {
			least = added;
			best = index;
		}
	}
	for (guint i = 0; best == plan->groups->len && i < plan->groups->len; i++)
		if (!growth(planner, *hs_tma_plan_group(plan, i), events, count))
			best = i;
	if (best == plan->groups->len)
		g_array_set_size(plan->groups, best + 1);
	add_all(planner, hs_tma_plan_group(plan, best), events, count);
	add_once(planner->open, best);
	return best;
}

static bool fits_one_group(const struct planner *planner, void *const *events, guint count)
{
	return growth(planner, (struct hs_tma_group){}, events, count) >= 0;
}

static GArray *place_events(struct planner *planner, const struct hs_tma_metric *metric)
{
	g_autoptr(GPtrArray) counted = g_ptr_array_new();
	GArray *groups = g_array_new(FALSE, FALSE, sizeof(guint));

	for (guint i = 0; i < metric->events->len; i++) {
		void **event = &metric->events->pdata[i];

		if (!hs_tma_event_is_counted(*event))
			continue;
		if (!fits_one_group(planner, event, 1))
			return groups;
		g_ptr_array_add(counted, *event);
	}
	guint step = fits_one_group(planner, counted->pdata, counted->len) ? counted->len : 1;

	for (guint i = 0; i < counted->len; i += step)
		add_once(groups, place_together(planner, counted->pdata + i, step));
	return groups;
}

/* A threshold does without the nodes below the deepest level that was asked for. */
static void place(struct planner *planner, const struct hs_tma_metric *metric)
{
	GPtrArray *needs = planner->plan->needs;

	if (!metric || needs->pdata[metric->index])
		return;
	needs->pdata[metric->index] = place_events(planner, metric);
	hs_for_each(const struct hs_tma_metric, node, metric->nodes) {
		if (!metric->level && node->level > planner->plan->max_level)
			continue;
		place(planner, node);
		const GArray *groups = needs->pdata[node->index];

		for (guint k = 0; k < groups->len; k++)
			add_once(needs->pdata[metric->index], g_array_index(groups, guint, k));
	}
}

static GPtrArray *children_of(const struct hs_tma_plan *plan, const struct hs_tma_metric *parent)
{
	GPtrArray *children = g_ptr_array_new();

	hs_for_each(struct hs_tma_metric, node, plan->unit->nodes)
		if (node->parent == parent && node->level <= plan->max_level)
			g_ptr_array_add(children, node);
	return children;
}

static void want(const struct hs_tma_plan *plan, const struct hs_tma_metric *metric, bool *wanted)
{
	const GArray *groups = metric ? plan->needs->pdata[metric->index] : NULL;

	for (guint i = 0; groups && i < groups->len; i++)
		wanted[g_array_index(groups, guint, i)] = true;
}

static void want_children(const struct hs_tma_plan *plan, const struct hs_tma_metric *parent,
			  bool *wanted)
{
	g_autoptr(GPtrArray) children = children_of(plan, parent);

	if (!parent)
		want(plan, plan->unit->ipc, wanted);
	hs_for_each(const struct hs_tma_metric, child, children) {
		want(plan, child, wanted);
		want(plan, child->threshold, wanted);
	}
}

static int most_events_first(const void *a, const void *b)
{
	const struct hs_tma_metric *left = *(void *const *)a, *right = *(void *const *)b;

	return HS_COMPARE(right->events->len, left->events->len);
}

static void place_children(struct planner *planner, const struct hs_tma_metric *parent)
{
	const struct hs_tma_plan *plan = planner->plan;
	g_autoptr(GPtrArray) children = children_of(plan, parent);
	g_autofree bool *wanted = g_new0(bool, plan->groups->len + 1);

	for (const struct hs_tma_metric *above = parent; above; above = above->parent)
		want_children(plan, above->parent, wanted);
	want_children(plan, parent, wanted);
	g_array_set_size(planner->open, 0);
	for (guint i = 0; i < plan->groups->len; i++)
		if (wanted[i])
			g_array_append_val(planner->open, i);
	g_ptr_array_sort(children, most_events_first);
	for (guint i = 0; i < children->len; i++)
		place(planner, children->pdata[i]);
	if (!parent)
		place(planner, plan->unit->ipc);
	for (guint i = 0; i < children->len; i++)
		place(planner, ((struct hs_tma_metric *)children->pdata[i])->threshold);
}

struct hs_tma_plan *hs_tma_plan_new(const struct hs_tma_unit *unit,
				    const struct hs_tma_capacity *capacity, int max_level)
{
	struct hs_tma_plan *plan = g_new(struct hs_tma_plan, 1);
	g_autoptr(GArray) open = g_array_new(FALSE, FALSE, sizeof(guint));
	struct planner planner = { plan, capacity, open };

	*plan = (struct hs_tma_plan){
		.unit = unit,
		.max_level = max_level,
		.groups = g_array_new(FALSE, TRUE, sizeof(struct hs_tma_group)),
		.needs = g_ptr_array_new_with_free_func(free_needs),
	};
	g_ptr_array_set_size(plan->needs, unit->metrics->len);
	place_children(&planner, NULL);
	for (int level = 1; level < max_level; level++)
		for (guint i = 0; i < unit->nodes->len; i++)
			if (((struct hs_tma_metric *)unit->nodes->pdata[i])->level == level)
				place_children(&planner, unit->nodes->pdata[i]);
	return plan;
}

/* Each round of steering takes a while, so one that finds new children looks a level further. */
static bool children_are_wanted(const struct hs_tma_metric *metric, const struct hs_tma_tree *tree)
{
	if (!tree || tree->verdict == HS_TMA_UNDETERMINED)
		return metric->level == 1;
	for (const struct hs_tma_node *node = tree->nodes; node < tree->nodes + tree->node_count;
	     node++)
		if (node->name == metric->name)
			return node->on_path ||
			       (node->parent == tree->limit && node->status == HS_TMA_NOT_COUNTED);
	return false;
}

void hs_tma_plan_focus(const struct hs_tma_plan *plan, const struct hs_tma_tree *tree, bool *wanted)
{
	want_children(plan, NULL, wanted);
	for (guint i = 0; i < plan->unit->nodes->len; i++)
		if (children_are_wanted(plan->unit->nodes->pdata[i], tree))
			want_children(plan, plan->unit->nodes->pdata[i], wanted);
}

#include "tma/evaluate.h"

#include <math.h>

#include "tma/advice.h"
#include "tma/plausible.h"

/* Multiplexing moves a share a little. Beyond these it is simply wrong. */
#define LEAST_PERCENT (-5.0)
#define MOST_PERCENT 105.0

/* A group that saw much less of the run than another would only bias what that one found. */
#define LEAST_RELATIVE_COVER 0.9

struct value {
	bool known;
	double number;
	double measured; /* infinite if it rests on no counter */
	const struct hs_tma_event *missing;
	bool is_stuck; /* @missing was counted, and cannot have been 0 */
};

struct evaluation {
	const struct hs_tma_readings *readings;
	struct value *values; /* by index of metric */
	double activity;
};

/* The evaluation of one metric and its helpers. */
struct scope {
	struct evaluation *evaluation;
	GPtrArray *together; /* the readings that hold all its events */
	struct value value;
};

void hs_tma_readings_init(struct hs_tma_readings *readings)
{
	readings->groups = g_array_new(FALSE, FALSE, sizeof(struct hs_tma_reading));
	readings->time_ns = NAN;
}

void hs_tma_readings_release(struct hs_tma_readings *readings)
{
	g_clear_pointer(&readings->groups, g_array_unref);
}

void hs_tma_readings_add(struct hs_tma_readings *readings, const struct hs_tma_event *event,
			 double count, double measured)
{
	struct hs_tma_reading reading = { 1, { event }, { count }, measured, 1 };

	g_array_append_val(readings->groups, reading);
}

static const double *count_in(const struct hs_tma_reading *reading,
			      const struct hs_tma_event *event)
{
	for (int i = 0; i < reading->event_count; i++)
		if (reading->events[i] == event)
			return &reading->counts[i];
	return NULL;
}

static GPtrArray *readings_with(const struct hs_tma_readings *readings, void *const *events,
				guint count, bool clocks_too)
{
	GPtrArray *found = g_ptr_array_new();

	hs_for_each(struct hs_tma_reading, reading, readings->groups) {
		guint held = 0;

		while (held < count && (count_in(reading, events[held]) ||
					(!clocks_too && !hs_tma_event_is_counted(events[held]))))
			held++;
		if (held == count)
			g_ptr_array_add(found, reading);
	}
	return found;
}

/* The mean of what @readings say of @event, each weighted by how long it ran. */
static double pool(const GPtrArray *readings, const struct hs_tma_event *event, double *measured)
{
	double widest = 0, sum = 0, weights = 0;

	for (guint i = 0; i < readings->len; i++)
		widest = MAX(widest, ((struct hs_tma_reading *)readings->pdata[i])->covered);
	*measured = 0;
	hs_for_each(const struct hs_tma_reading, reading, readings) {
		double weight = reading->measured > 0 ? reading->measured : 1;

		if (reading->covered < LEAST_RELATIVE_COVER * widest)
			continue;
		sum += weight * *count_in(reading, event);
		weights += weight;
		*measured += reading->measured;
	}
	return sum / weights;
}

/* Once unknown, a share stays unknown. */
static void lower_measured(struct value *value, double measured)
{
	if (isnan(measured) || measured < value->measured)
		value->measured = measured;
}

static void note_missing(struct value *value, const struct hs_tma_event *event, bool is_stuck)
{
	if (value->missing)
		return;
	value->missing = event;
	value->is_stuck = is_stuck;
}

static double event_value(struct scope *scope, const struct hs_tma_event *event)
{
	bool counted = hs_tma_event_is_counted(event);
	g_autoptr(GPtrArray) readings = counted && scope->together->len
						? g_ptr_array_ref(scope->together)
						: readings_with(scope->evaluation->readings,
								(void *const *)&event, 1, true);
	double measured;

	if (!readings->len) {
		note_missing(&scope->value, event, false);
		return NAN;
	}
	double count = pool(readings, event, &measured);

	if (count == 0 && scope->evaluation->activity * (measured > 0 ? MIN(measured, 1) : 1) >=
				  hs_tma_event_sure_after(event)) {
		note_missing(&scope->value, event, true);
		return NAN;
	}
	if (counted)
		lower_measured(&scope->value, measured);
	return count;
}

static const struct value *metric_value(struct evaluation *evaluation,
					const struct hs_tma_metric *metric);

static double leaf_value(const struct hs_expr *leaf, void *context)
{
	const struct hs_tma_metric *metric = leaf->metric;
	struct scope *scope = context;

	if (!metric)
		return event_value(scope, leaf->event);
	if (!metric->level)
		return hs_expr_evaluate(metric->formula, leaf_value, scope);
	const struct value *node = metric_value(scope->evaluation, metric);

	lower_measured(&scope->value, node->measured);
	note_missing(&scope->value, node->missing, node->is_stuck);
	return node->missing ? NAN : node->number;
}

static const struct value *metric_value(struct evaluation *evaluation,
					const struct hs_tma_metric *metric)
{
	struct value *value = &evaluation->values[metric->index];

	if (value->known)
		return value;
	g_autoptr(GPtrArray) together = readings_with(evaluation->readings, metric->events->pdata,
						      metric->events->len, false);
	struct scope scope = { evaluation, together, { .known = true, .measured = INFINITY } };
	double number = metric->fault ? NAN : hs_expr_evaluate(metric->formula, leaf_value, &scope);

	*value = scope.value;
	value->number = number;
	return value;
}

static void set_value(struct evaluation *evaluation, const struct hs_tma_metric *metric,
		      struct hs_tma_node *node)
{
	const struct value *value = metric_value(evaluation, metric);
	double percent = value->number * metric->scale;

	if (metric->fault) {
		node->status = HS_TMA_UNUSABLE;
		node->fault = metric->fault;
	} else if (value->missing) {
		node->status = HS_TMA_NOT_COUNTED;
		node->fault =
			hs_tma_text(value->is_stuck ? "%s stayed 0, as when a hypervisor filters it"
						    : "%s was not counted",
				    value->missing->label);
	} else if (!isfinite(percent)) {
		node->status = HS_TMA_ZERO_DIVISOR;
		node->fault = "a divisor was counted as 0";
	} else {
		node->status = percent < LEAST_PERCENT || percent > MOST_PERCENT
				       ? HS_TMA_MISMEASURED
				       : HS_TMA_MEASURED;
		node->percent = percent;
		node->measured = isfinite(value->measured) ? MIN(value->measured, 1) : NAN;
	}
	node->over = node->status == HS_TMA_MEASURED && metric->threshold &&
		     metric_value(evaluation, metric->threshold)->number > 0;
}

static void add_node(struct evaluation *evaluation, const struct hs_tma_metric *metric,
		     struct hs_tma_tree *tree)
{
	struct hs_tma_node *node = &tree->nodes[tree->node_count];
	int parent = metric->parent ? tree->node_count - 1 : HS_TMA_NO_NODE;

	while (parent != HS_TMA_NO_NODE && tree->nodes[parent].name != metric->parent->name)
		parent--;
	*node = (struct hs_tma_node){
		.name = metric->name,
		.title = hs_tma_title(metric->name),
		.advice = hs_tma_advice(metric->name),
		.basis = metric->basis,
		.sample_with = metric->sample_with,
		.level = metric->level,
		.parent = parent,
		.percent = NAN,
		.measured = NAN,
		.has_threshold = metric->threshold && !metric->threshold->fault,
	};
	set_value(evaluation, metric, node);
	tree->node_count++;
}

/* The largest count, which is about that of the cycles, instructions or slots. */
static double activity_of(const struct hs_tma_readings *readings)
{
	double largest = 0;

	hs_for_each(const struct hs_tma_reading, reading, readings->groups)
		for (int k = 0; k < reading->event_count; k++)
			if (hs_tma_event_is_counted(reading->events[k]))
				largest = MAX(largest, reading->counts[k]);
	return largest;
}

void hs_tma_evaluate(const struct hs_tma_model *model, const struct hs_tma_unit *unit,
		     const struct hs_tma_readings *readings, int max_level,
		     struct hs_tma_result *result)
{
	g_autofree struct value *values = g_new0(struct value, unit->metrics->len);
	struct evaluation evaluation = { readings, values, activity_of(readings) };
	struct hs_tma_tree *tree = &result->trees[result->tree_count++];

	result->cpuid = model->cpuid;
	result->cpu = model->cpu;
	result->model = model->origin;
	result->built_in = model->built_in;
	memcpy(result->caveats, model->caveats, sizeof(result->caveats));
	*tree = (struct hs_tma_tree){
		.pmu = unit->pmu,
		.nodes = g_new(struct hs_tma_node, unit->nodes->len),
		.ipc = metric_value(&evaluation, unit->ipc)->number,
		.time_ns = readings->time_ns,
	};
	hs_for_each(const struct hs_tma_metric, metric, unit->nodes)
		if (metric->level <= max_level)
			add_node(&evaluation, metric, tree);
	tree->contradiction = hs_tma_contradiction(tree);
	hs_tma_judge(tree);
}

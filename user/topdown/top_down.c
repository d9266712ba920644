#include "topdown/top_down.h"

#define BRIEF_NS (200 * HS_NS_PER_MS)

/* What one workload's note came to. */
struct account {
	char *note;
	struct hs_tma_setup *setup; /* NULL if there are no counts, and then these say why */
	int failure;
	struct hs_err why;
};

struct hs_top_down {
	GHashTable *accounts; /* workload: struct account; made when first asked for */
	int max_level;
};

static void free_account(void *data)
{
	struct account *account = data;

	hs_tma_setup_free(account->setup);
	g_free(account->note);
	g_free(account);
}

static void on_event(void *context, const struct hs_event *event,
		     const struct hs_attribution *attribution)
{
	struct hs_top_down *top_down = context;

	if (event->type == HS_EVENT_COUNTS) {
		hs_tma_tally(&attribution->task->interval.tallies[HS_TALLY_COUNTS], &event->counts);
	} else if (event->type == HS_EVENT_NOTE && !strcmp(event->note.topic, HS_TMA_TOPIC)) {
		void *workload = GUINT_TO_POINTER(event->workload);
		const struct account *account = g_hash_table_lookup(top_down->accounts, workload);

		if (!account || !g_strcmp0(account->note, event->note.text))
			return;
		/* A new table, as snapshots may hold the old one. */
		g_hash_table_unref(top_down->accounts);
		top_down->accounts = g_hash_table_new_full(NULL, NULL, NULL, free_account);
	}
}

static void free_top_down(void *context)
{
	struct hs_top_down *top_down = context;

	g_hash_table_unref(top_down->accounts);
	g_free(top_down);
}

void hs_top_down_attach(struct hs_aggregator *aggregator, int max_level)
{
	struct hs_top_down *top_down = g_new0(struct hs_top_down, 1);

	top_down->accounts = g_hash_table_new_full(NULL, NULL, NULL, free_account);
	top_down->max_level = max_level ?: HS_TMA_MAX_LEVEL;
	hs_aggregator_observe(aggregator,
			      (struct hs_observer){ top_down, on_event, .free = free_top_down,
						    .needs_no_samples = true });
}

static struct hs_top_down *attached_to(const struct hs_aggregator *aggregator)
{
	const struct hs_observer *observer = (const void *)aggregator->observers->data;

	for (u32 i = 0; i < aggregator->observers->len; i++)
		if (observer[i].event == on_event)
			return observer[i].context;
	g_assert_not_reached();
}

static int explain_no_note(const struct hs_aggregator *aggregator, struct hs_err *err)
{
	if (aggregator->capture)
		return hs_fail(err, EAGAIN, NULL, "nothing has been counted yet");
	return hs_fail(err, ENODATA, "record with hwsamp, on a machine that has a PMU",
		       "the recording holds no Top-down counts");
}

/* The note speaks of the recorder's machine, which need not be the reader's. */
static void quote_recorder(struct hs_err *why)
{
	struct hs_err said = *why;

	hs_err_set(why, said.remedy,
		   "the recording holds no Top-down counts (its recorder said: %s)", said.cause);
}

static void open_account(const struct hs_aggregator *aggregator, u32 workload)
{
	struct hs_top_down *top_down = attached_to(aggregator);
	void *key = GUINT_TO_POINTER(workload);

	if (g_hash_table_contains(top_down->accounts, key))
		return;
	const struct hs_workload *known = g_hash_table_lookup(aggregator->profile->workloads, key);
	struct account *account = g_new0(struct account, 1);

	account->note = g_strdup(known ? hs_workload_note(known, HS_TMA_TOPIC) : NULL);
	account->failure =
		account->note ? hs_tma_setup_parse(account->note, &account->setup, &account->why)
			      : explain_no_note(aggregator, &account->why);
	if (account->note && account->failure == -ENODATA && !aggregator->capture)
		quote_recorder(&account->why);
	if (account->setup)
		account->setup->max_level = MIN(account->setup->max_level, top_down->max_level);
	g_hash_table_insert(top_down->accounts, key, account);
}

GHashTable *hs_top_down_setups(const struct hs_aggregator *aggregator)
{
	g_autoptr(GList) workloads = g_hash_table_get_keys(aggregator->profile->workloads);

	for (const GList *link = workloads; link; link = link->next)
		open_account(aggregator, GPOINTER_TO_UINT(link->data));
	return g_hash_table_ref(attached_to(aggregator)->accounts);
}

int hs_top_down_setup_in(GHashTable *setups, u32 workload, const struct hs_tma_setup **setup,
			 struct hs_err *err)
{
	const struct account *account = g_hash_table_lookup(setups, GUINT_TO_POINTER(workload));

	*setup = account->setup;
	if (account->failure)
		*err = account->why;
	return account->failure;
}

int hs_top_down_setup(const struct hs_aggregator *aggregator, u32 workload,
		      const struct hs_tma_setup **setup, struct hs_err *err)
{
	open_account(aggregator, workload);
	return hs_top_down_setup_in(attached_to(aggregator)->accounts, workload, setup, err);
}

static void free_tally(void *tally)
{
	hs_u64map_release(tally);
	g_free(tally);
}

static struct hs_u64map *add_tally(GPtrArray *tallies)
{
	g_ptr_array_add(tallies, g_new0(struct hs_u64map, 1));
	return tallies->pdata[tallies->len - 1];
}

static void add_phase(GPtrArray *tallies, const struct hs_phase *phase)
{
	hs_tma_tally_of_phase(add_tally(tallies), &phase->sum.tallies[HS_TALLY_COUNTS],
			      &phase->steady_counts);
}

/* Each of its phases, and what is in none yet. */
static void add_task(GPtrArray *tallies, const struct hs_task *task)
{
	struct hs_u64map *rest = add_tally(tallies);

	hs_u64map_add_all(rest, &task->interval.tallies[HS_TALLY_COUNTS]);
	if (!task->timeline)
		return;
	hs_u64map_add_all(rest, &task->timeline->held.tallies[HS_TALLY_COUNTS]);
	for (u32 i = 0; i < task->timeline->phases->len; i++)
		add_phase(tallies, task->timeline->phases->pdata[i]);
}

static int evaluate(const struct hs_tma_setup *setup, const GPtrArray *tallies,
		    struct hs_tma_result *result, struct hs_err *err)
{
	return hs_tma_setup_evaluate(setup, (const struct hs_u64map *const *)tallies->pdata,
				     tallies->len, result, err);
}

int hs_top_down_of(const struct hs_aggregator *aggregator, const struct hs_task *task,
		   const struct hs_phase *phase, struct hs_tma_result *result, struct hs_err *err)
{
	g_autoptr(GPtrArray) tallies = g_ptr_array_new_with_free_func(free_tally);
	const struct hs_tma_setup *setup;
	int ret = hs_top_down_setup(aggregator, task->key.workload, &setup, err);

	if (ret)
		return ret;
	if (phase)
		add_phase(tallies, phase);
	else
		add_task(tallies, task);
	return evaluate(setup, tallies, result, err);
}

int hs_top_down_of_workload(const struct hs_aggregator *aggregator, u32 workload,
			    struct hs_tma_result *result, struct hs_err *err)
{
	g_autoptr(GPtrArray) tallies = g_ptr_array_new_with_free_func(free_tally);
	const struct hs_tma_setup *setup;
	int ret = hs_top_down_setup(aggregator, workload, &setup, err);

	if (ret)
		return ret;
	/* Tasks too short for a turn of every group cannot be scaled alone, so they are pooled. */
	struct hs_u64map *brief = add_tally(tallies);

	for (const GList *link = aggregator->profile->tasks.all.head; link; link = link->next) {
		const struct hs_task *task = link->data;
		guint first = tallies->len;

		if (task->key.workload != workload)
			continue;
		add_task(tallies, task);
		for (guint i = tallies->len; i-- > first;) {
			if (hs_tma_tally_time_ns(tallies->pdata[i]) >= BRIEF_NS)
				continue;
			hs_u64map_add_all(brief, tallies->pdata[i]);
			g_ptr_array_remove_index_fast(tallies, i);
		}
	}
	return evaluate(setup, tallies, result, err);
}

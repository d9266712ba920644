/* Whether Top-down analysis works here, and whether Linux's tables would take it further. */
#include "cli/doctor.h"
#include "topdown/bank.h"

#define INSTALL_TABLES \
	"'hwsamp tables install', after 'apt-get install linux-source-6.12' (or newer)"

static int deepest_level(const struct hs_tma_unit *unit)
{
	int level = 0;

	for (guint i = 0; i < unit->nodes->len; i++)
		level = MAX(level, ((struct hs_tma_metric *)unit->nodes->pdata[i])->level);
	return level;
}

/* Only Intel's tables, the ones with thresholds, go deeper than the built-in models. */
static void check_tables(GArray *checks, const struct hs_tma_model *model)
{
	const struct hs_tma_unit *unit = model->units;

	if (model->built_in && !((struct hs_tma_metric *)unit->nodes->pdata[0])->threshold)
		return;
	struct hs_check *check = hs_check_add(checks, "top_down_tables", "full-depth Top-down");

	check->is_available = !model->built_in;
	if (model->built_in)
		hs_err_set(&check->detail, INSTALL_TABLES,
			   "the built-in model has only %u nodes; Linux's tables have the rest",
			   unit->nodes->len);
	else
		hs_err_set(&check->detail, NULL, "%u nodes, down to level %d", unit->nodes->len,
			   deepest_level(unit));
}

void hs_check_top_down(GArray *checks)
{
	struct hs_check *check = hs_check_add(checks, "top_down", "Top-down");
	hs_auto(hs_counter_bank) struct hs_counter_bank *bank = NULL;

	check->is_available =
		!hs_counter_bank_open(&(struct hs_tma_request){}, 0, &bank, &check->detail);
	if (!check->is_available)
		return;
	const struct hs_tma_capacity *capacity = &bank->lanes[0].capacity;
	g_autofree char *caveats = g_strjoinv(" ", (char **)bank->model->caveats);

	hs_err_set(&check->detail, NULL, "%s, %s, on %d general and %d fixed counters%s%s",
		   bank->model->cpu, bank->model->origin, capacity->general,
		   __builtin_popcountll(capacity->fixed), *caveats ? ". " : "", caveats);
	check_tables(checks, bank->model);
}

#include "topdown/bank.h"

#include "capture/counters/constants.h"
#include "capture/host/machine.h"
#include "tma/cpuid.h"
#include "topdown/plain_tables.h"

#define VIRTUAL_PMU_REMEDY \
	"enable the virtual PMU on the host (QEMU/KVM: -cpu host), or run on bare metal"

G_STATIC_ASSERT(HS_TMA_MAX_TREES <= HS_MAX_LANES);

static void release_lanes(struct hs_counter_bank *bank)
{
	while (bank->lane_count) {
		struct hs_tma_lane *lane = &bank->lanes[--bank->lane_count];

		hs_tma_plan_free(lane->plan);
		hs_pmu_free(lane->pmu);
	}
	hs_tma_model_free(g_steal_pointer(&bank->model));
	g_clear_pointer(&bank->set.groups, g_free);
}

void hs_counter_bank_free(struct hs_counter_bank *bank)
{
	if (bank)
		release_lanes(bank);
	g_free(bank);
}

/* A hybrid CPU without its E-cores has a plain "cpu". Arm's PMUs have many names. */
static struct hs_pmu *find_pmu(const struct hs_tma_unit *unit, const GPtrArray *cores)
{
	const struct hs_pmu *first = cores->pdata[0];
	bool is_main = !strcmp(unit->pmu, "cpu") || !strcmp(unit->pmu, "cpu_core");

	if (is_main && !g_str_has_prefix(first->name, "cpu_"))
		return hs_pmu_find(HS_PMU_DIRECTORY, first->name);
	for (guint i = 0; i < cores->len; i++)
		if (!strcmp(((const struct hs_pmu *)cores->pdata[i])->name, unit->pmu))
			return hs_pmu_find(HS_PMU_DIRECTORY, unit->pmu);
	return NULL;
}

static int explain_uncountable(const struct hs_tma_lane *lane, const struct hs_tma_event *event,
			       struct hs_err *err)
{
	if (event->kind != HS_TMA_COUNTER)
		return hs_fail(err, ENOTSUP, "run on bare metal: hypervisors seldom pass these on",
			       "level 1 needs the slots and topdown events, which this PMU lacks");
	return hs_fail(err, EBUSY,
		       "stop other profilers, or the NMI watchdog (sysctl kernel.nmi_watchdog=0)",
		       "no counter is free for %s: %d can be had, and sampling takes %d",
		       event->label, lane->capacity.general, lane->capacity.reserved);
}

static int check_countable(const struct hs_tma_lane *lane, const struct hs_tma_unit *unit,
			   const struct hs_tma_metric *metric, struct hs_err *err)
{
	if (metric->fault)
		return hs_fail(err, EINVAL, "use --tables " HS_TABLES_BUILT_IN,
			       "%s cannot be used: %s", metric->name, metric->fault);
	hs_for_each(const struct hs_tma_event, event, metric->events) {
		if (!hs_tma_event_is_counted(event))
			continue;
		if (!hs_tma_group_add(&(struct hs_tma_group){}, event, unit, &lane->capacity))
			return explain_uncountable(lane, event, err);
		if (hs_tma_lane_is_stuck(lane, event))
			return hs_fail(
				err, ENODATA,
				"have the host's event filter allow it, or run on bare metal",
				"the counter of %s runs but stays 0, as when a hypervisor filters it",
				event->label);
	}
	return 0;
}

static int check_level_one(const struct hs_tma_lane *lane, const struct hs_tma_unit *unit,
			   struct hs_err *err)
{
	int ret = 0;

	for (guint i = 0; !ret && i < unit->nodes->len; i++)
		if (((const struct hs_tma_metric *)unit->nodes->pdata[i])->level == 1)
			ret = check_countable(lane, unit, unit->nodes->pdata[i], err);
	return ret;
}

static bool uses_any_thread(const struct hs_tma_unit *unit)
{
	for (guint i = 0; i < unit->events->len; i++)
		if (hs_tma_term(&((struct hs_tma_event *)unit->events->pdata[i])->terms, "any"))
			return true;
	return false;
}

struct builder {
	const struct hs_tma_request *request;
	int reserved;
	const GPtrArray *cores;
	struct hs_counter_bank *bank;
	bool lacks_any_thread, is_ipc_only;
};

static int add_lane(struct builder *builder, const struct hs_tma_unit *unit, struct hs_err *err)
{
	struct hs_counter_bank *bank = builder->bank;
	struct hs_tma_lane *lane = &bank->lanes[bank->lane_count];

	*lane = (struct hs_tma_lane){ .pmu = find_pmu(unit, builder->cores) };
	if (!lane->pmu)
		return 0;
	bank->lane_count++;
	int ret = hs_tma_lane_probe(lane, unit, builder->request, err);

	if (ret)
		return ret;
	lane->capacity.reserved = builder->reserved;
	builder->lacks_any_thread |= !lane->capacity.any_thread;
	ret = builder->is_ipc_only ? check_countable(lane, unit, unit->ipc, err)
				   : check_level_one(lane, unit, err);
	if (ret)
		return ret;
	lane->plan = hs_tma_plan_new(unit, &lane->capacity,
				     builder->request->max_level ?: HS_TMA_MAX_LEVEL);
	if (uses_any_thread(unit))
		hs_tma_model_caveat(bank->model,
				    "With SMT on, this CPU's figures for one task are estimates.");
	if (!lane->kernel || !lane->user)
		hs_tma_model_caveat(bank->model, lane->user ? "Only user mode was counted."
							    : "Only kernel mode was counted.");
	return 0;
}

/* A kind of core that cannot be probed, such as one outside our cpuset, spoils only itself. */
static int build(struct builder *builder, const struct hs_table *table, const json_t *constants,
		 struct hs_err *err)
{
	struct hs_counter_bank *bank = builder->bank;
	int ret = hs_tma_model_new(table, constants, &bank->model, err);

	if (ret)
		return ret;
	ret = hs_fail(err, ENODEV, "leave out --cpuid, or name this machine's CPU",
		      "the model of %s is for other PMUs than this machine's", bank->model->cpu);
	for (int i = 0; i < bank->model->unit_count; i++) {
		int failure = add_lane(builder, &bank->model->units[i], err);

		if (!failure)
			continue;
		hs_pmu_free(bank->lanes[--bank->lane_count].pmu);
		hs_tma_model_caveat(bank->model,
				    hs_tma_text("Nothing was counted on %s: %s.",
						bank->model->units[i].pmu, err->cause));
		ret = failure;
	}
	return bank->lane_count ? 0 : ret;
}

static void encode_plans(struct hs_counter_bank *bank)
{
	struct hs_counter_set *set = &bank->set;

	set->is_hybrid = bank->model->unit_count > 1 && bank->lanes[0].pmu->cpus;
	for (; set->lane_count < bank->lane_count; set->lane_count++) {
		const struct hs_tma_lane *lane = &bank->lanes[set->lane_count];
		guint count = lane->plan->groups->len;

		set->lanes[set->lane_count] =
			(struct hs_counter_lane){ lane->pmu, set->group_count, count };
		set->groups =
			g_renew(struct hs_counter_group, set->groups, set->group_count + count);
		for (guint i = 0; i < count; i++)
			hs_tma_lane_encode(lane, hs_tma_plan_group(lane->plan, i),
					   &set->groups[set->group_count++]);
	}
}

/* Leaves *@cpuid as it is, if the user has named one. */
static int identify_cpu(const GPtrArray *cores, const char **cpuid, struct hs_err *err)
{
	struct hs_machine machine;

	hs_machine_read(&machine);
	if (!cores->len && machine.is_virtual)
		return hs_fail(err, ENODEV, VIRTUAL_PMU_REMEDY,
			       "this virtual machine exposes no PMU, so it has no counters");
	if (!cores->len)
		return hs_fail(
			err, ENODEV,
			"use a kernel that knows this CPU; 'dmesg | grep -i \"Performance Events\"' tells why",
			"the kernel found no PMU, so there are no counters");
	if (!*cpuid && hs_cpuid_parse(machine.cpuid, cpuid, err))
		return hs_fail(err, ENOTSUP, "name it with --cpuid",
			       "cannot tell which CPU this is");
	return 0;
}

static int build_on_table(struct builder *builder, const struct hs_table *table, struct hs_err *err)
{
	json_auto_t *constants = hs_counters_constants(builder->cores->pdata[0]);

	release_lanes(builder->bank);
	json_object_update(constants, builder->request->choice.constants);
	int ret = build(builder, table, constants, err);

	if (!ret || !builder->lacks_any_thread)
		return ret;
	release_lanes(builder->bank);
	json_object_set_new(constants, "smt_on", json_integer(0));
	ret = build(builder, table, constants, err);
	if (!ret)
		hs_tma_model_caveat(
			builder->bank->model,
			"SMT is on, but counting both threads of a core is not allowed (it needs CAP_PERFMON), so the figures take the other thread to be idle.");
	return ret;
}

/* Returns whether something less than the CPU's own model, which failed for @why, can be had. */
static bool fall_back(struct builder *builder, const char *cpuid, const struct hs_err *why)
{
	hs_auto(hs_table) struct hs_table *level_one = hs_level_one_table(cpuid, builder->cores);
	hs_auto(hs_table) struct hs_table *ipc = hs_ipc_table(cpuid, builder->cores, why);
	struct hs_err ignored;

	if (level_one && !build_on_table(builder, level_one, &ignored)) {
		hs_tma_model_caveat(builder->bank->model,
				    hs_tma_text("Only level 1 was counted: %s.", why->cause));
		return true;
	}
	builder->is_ipc_only = true;
	return builder->request->accepts_ipc && ipc && !build_on_table(builder, ipc, &ignored);
}

int hs_counter_bank_open(const struct hs_tma_request *request, int reserved,
			 struct hs_counter_bank **out, struct hs_err *err)
{
	hs_auto(hs_counter_bank) struct hs_counter_bank *bank = g_new0(struct hs_counter_bank, 1);
	g_autoptr(GPtrArray) cores = hs_pmu_list_cores(HS_PMU_DIRECTORY);
	struct builder builder = { request, reserved, cores, bank, false, false };
	hs_auto(hs_table) struct hs_table *table = NULL;
	const char *cpuid = request->choice.cpuid;
	int ret = identify_cpu(cores, &cpuid, err);

	if (ret)
		return ret;
	ret = hs_table_load(request->choice.tables, cpuid, &table, err)
		      ?: build_on_table(&builder, table, err);
	/* What was asked for by name never falls back. */
	if (ret &&
	    (request->choice.cpuid || request->choice.tables || !fall_back(&builder, cpuid, err)))
		return ret;
	encode_plans(bank);
	*out = g_steal_pointer(&bank);
	return 0;
}

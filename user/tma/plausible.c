#include "tma/plausible.h"

#include <math.h>

#define BRIEF_RUN 1e6
#define RUN_WITH_INTERRUPTS 1e8
#define RUN_WITH_MISPREDICTS 1e11
/* Multiplexing moves the sum of level 1 by a few points. */
#define SUM_TOLERANCE_POINTS 25.0
/* With every instruction fused to another, on a core twice as wide as any. */
#define MOST_INSTRUCTIONS_PER_CYCLE 40.0
#define METRICS_STEP_PERCENT (100.0 / 255) /* PERF_METRICS has eight bits for a node */

double hs_tma_event_sure_after(const struct hs_tma_event *event)
{
	static const char *const by_any_code[] = {
		/* From sysfs */
		"cycles", "instructions", "total_slots", "slots_issued", "slots_retired",
		/* Intel */
		"inst_retired.any", "cpu_clk_unhalted.thread", "cpu_clk_unhalted.thread_any",
		"cpu_clk_unhalted.core", "topdown.slots", "uops_issued.any",
		"uops_retired.retire_slots", "topdown_retiring.all",
		/* AMD */
		"ls_not_halted_cyc", "ex_ret_instr", "ex_ret_ops", "de_src_op_disp.all",
		/* Arm */
		"cpu_cycles", "inst_retired", "op_retired", "op_spec", NULL
	};
	/* A tight loop may do without these, until an interrupt empties the pipeline. */
	static const char *const by_a_flush[] = {
		/* From sysfs */
		"fetch_bubbles",
		/* Intel */
		"idq_uops_not_delivered.core", "cycle_activity.stalls_total",
		"topdown_fe_bound.all", "topdown_be_bound.all",
		/* AMD */
		"de_no_dispatch_per_slot.no_ops_from_frontend",
		"de_no_dispatch_per_slot.backend_stalls", "ex_no_retire.not_complete",
		/* Arm */
		"stall_slot", "stall_slot_frontend", "stall_slot_backend", NULL
	};

	if (g_strv_contains(by_any_code, event->key))
		return BRIEF_RUN;
	if (g_str_has_prefix(event->key, "int_misc.recovery_cycles") ||
	    !strcmp(event->key, "topdown_bad_speculation.all"))
		return RUN_WITH_MISPREDICTS;
	return g_strv_contains(by_a_flush, event->key) ? RUN_WITH_INTERRUPTS : INFINITY;
}

const char *hs_tma_contradiction(const struct hs_tma_tree *tree)
{
	const struct hs_tma_node *retiring = hs_tma_find(tree, "retiring");
	double sum = 0;
	int roots = 0;

	for (const struct hs_tma_node *node = tree->nodes; node < tree->nodes + tree->node_count;
	     node++) {
		if (node->level != 1)
			continue;
		if (node->status == HS_TMA_MISMEASURED)
			return hs_tma_text("%s is below 0 or above 100%%", node->title);
		sum += node->percent;
		roots++;
	}
	if (roots >= 4 && fabs(sum - 100) > SUM_TOLERANCE_POINTS)
		return "level 1 is far from adding up to 100%";
	if (retiring && tree->ipc > MOST_INSTRUCTIONS_PER_CYCLE *
					    (retiring->percent + METRICS_STEP_PERCENT) / 100)
		return "more instructions were counted than the retiring slots can hold";
	return NULL;
}

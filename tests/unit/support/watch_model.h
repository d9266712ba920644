/* The module's watchpoints, run on accesses that a test supplies, with the module's own draw. */
#pragma once

#include "kmod/reservoir.h"
#include "trace/event.h"

struct watch_model {
	u32 slot_count, unit_shift;
	u64 period; /* on average: samples are taken at random */
	GRand *random;
	void (*report)(void *context, const struct hs_reuse *reuse);
	void *context;

	struct hwsamp_use slots[HWSAMP_MAX_WATCHPOINTS];
	u64 clock;
};

static inline void watch_model_report(const struct watch_model *model, const struct hwsamp_use *use,
				      u64 outcome, u64 weight)
{
	model->report(model->context, &(struct hs_reuse){ .outcome = outcome,
							  .period = use->period,
							  .weight = weight,
							  .address = use->address,
							  .use_clock = use->clock,
							  .end_clock = model->clock });
}

static inline void watch_model_sample(struct watch_model *model, u64 address)
{
	struct hwsamp_use use = { .weight = model->period,
				  .period = model->period,
				  .clock = model->clock,
				  .address = address };

	for (u32 i = 0; i < model->slot_count; i++) {
		if (!model->slots[i].weight) {
			model->slots[i] = use;
			return;
		}
	}
	u64 random = (u64)g_rand_int(model->random) << 32;
	struct hwsamp_duel duel = hwsamp_reservoir_draw(model->slots, model->slot_count, &use,
							random | g_rand_int(model->random));

	watch_model_report(model, duel.loser, HWSAMP_REUSE_EVICTED, duel.loser->weight);
	watch_model_report(model, duel.heir, HWSAMP_REUSE_HEIR, duel.loser->weight);
	duel.heir->weight += duel.loser->weight;
	*duel.loser = use;
}

static inline void watch_model_access(struct watch_model *model, u64 address)
{
	model->clock++;
	for (u32 i = 0; i < model->slot_count; i++) {
		struct hwsamp_use *use = &model->slots[i];

		if (use->weight && !((use->address ^ address) >> model->unit_shift)) {
			watch_model_report(model, use, HWSAMP_REUSE_REUSED, use->weight);
			use->weight = 0;
		}
	}
	if (g_rand_int(model->random) % model->period == 0)
		watch_model_sample(model, address);
}

static inline void watch_model_exit(const struct watch_model *model)
{
	for (u32 i = 0; i < model->slot_count; i++)
		if (model->slots[i].weight)
			watch_model_report(model, &model->slots[i], HWSAMP_REUSE_NEVER,
					   model->slots[i].weight);
}

/* This machine's counters, the Top-down model for them, and the groups that fit them. */
#pragma once

#include "topdown/probe.h"

struct hs_counter_bank {
	struct hs_tma_model *model;
	struct hs_tma_lane lanes[HS_TMA_MAX_TREES];
	int lane_count;
	struct hs_counter_set set; /* the lanes' plans, encoded */
};

/*
 * Finds out by trial what this user can count, leaving @reserved general counters to a sampler.
 * Fails, with the cause and its remedy, unless that is enough for level 1 of the CPU's model or of
 * the kernel's, or for the IPC if @request accepts that.
 */
int hs_counter_bank_open(const struct hs_tma_request *request, int reserved,
			 struct hs_counter_bank **out, struct hs_err *err);
void hs_counter_bank_free(struct hs_counter_bank *bank);
HS_DEFINE_AUTO(hs_counter_bank, hs_counter_bank_free)

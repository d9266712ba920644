/* From the addresses of a stack in a task to its node. */
#include "profile/profile.h"

/* How many frames of the last stack may be taken over, if their addresses are the same. */
static u32 renew_last_stack(struct hs_profile *profile, const struct hs_task *task, u32 root)
{
	struct hs_stacks *stacks = &profile->stacks;
	u64 space = hs_task_space(task, false);
	bool is_alike = stacks->last_space == space && stacks->last_root == root &&
			stacks->last_epoch == profile->epoch;

	stacks->last_space = space;
	stacks->last_root = root;
	stacks->last_epoch = profile->epoch;
	return is_alike ? stacks->last_frames->len : 0;
}

u32 hs_profile_stack(struct hs_profile *profile, struct hs_task *task, u64 ip, const u64 *callers,
		     u32 caller_count, bool is_cut)
{
	struct hs_stacks *stacks = &profile->stacks;
	u32 id = is_cut ? HS_STACK_CUT : HS_STACK_WHOLE, depth = 0;
	u32 alike = renew_last_stack(profile, task, id);
	struct hs_last_frame *frames =
		(struct hs_last_frame *)g_array_set_size(stacks->last_frames, caller_count)->data;

	while (depth < MIN(alike, caller_count) &&
	       frames[depth].address == callers[caller_count - 1 - depth])
		id = frames[depth++].stack;
	for (; depth < caller_count; depth++) {
		u64 address = callers[caller_count - 1 - depth];

		id = hs_stacks_child(stacks, id, hs_profile_frame_site(profile, task, address));
		frames[depth] = (struct hs_last_frame){ address, id };
	}
	return hs_stacks_child(stacks, id, hs_profile_frame_site(profile, task, ip));
}

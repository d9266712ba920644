/* Follows the events, and attributes each sample to a task and a place in the code. */
#pragma once

#include "profile/branches.h"
#include "profile/sites.h"
#include "profile/stacks.h"
#include "profile/tasks.h"
#include "profile/workload.h"

struct hs_profile {
	GHashTable *workloads; /* ordinal: struct hs_workload */
	struct hs_workload *last_workload;
	struct hs_tasks tasks;
	struct hs_images images;
	struct hs_sites sites;
	struct hs_stacks stacks;
	struct hs_image *unknown_image;
	struct hs_located *located, *located_frames; /* caches; see locate.c */

	/* See main_event.h. Set the first two before the first sample. */
	const char *wanted_event; /* as the user named it; or NULL */
	bool prefers_time; /* cycles or a clock, to the event that makes the best vectors */
	const struct hs_stream *main_event; /* NULL until the first sample */
	struct hs_portion portion; /* all of it */

	u64 samples; /* of every event */
	u64 losses[HS_LOSS_KINDS];
	u64 start_ns, end_ns; /* of the events so far */
	GArray *vector; /* of struct hs_pair; see struct hs_attribution */
	bool skips_vectors, skips_annotations; /* set them if nobody looks at those */
	u64 timed_instructions, timed_cycles; /* in the stacks of cycle samples */
	struct hs_branches branches;

	/*
	 * A recorder numbers its chunks here, from 1. The mappings and sites that the current event
	 * is the first of its epoch to use are listed, so that the chunk can restate them.
	 */
	u32 epoch;
	GArray *first_used_mappings;
	GPtrArray *first_used_sites;
};

/* What the profile made of one event. Valid until the next. */
struct hs_attribution {
	struct hs_workload *workload;
	struct hs_task *task; /* NULL for events about no task */
	struct hs_site *reuse_site; /* for a word that was reused; @site is then that of the use */
	bool comes_late; /* for JIT code: see hs_jit_code_add() */
	/* For samples: */
	const struct hs_stream *stream;
	struct hs_site *site; /* of the IP */
	const struct hs_pair
		*vector; /* (site id of a block, weight): its part of the block vector */
	u32 vector_size;
	u32 stack; /* its id, also for blocked time; 0 if it has none */
};

struct hs_profile *hs_profile_new(enum hs_code_origin origin, const char *symfs);
void hs_profile_free(struct hs_profile *profile);
HS_DEFINE_AUTO(hs_profile, hs_profile_free)

void hs_profile_add(struct hs_profile *profile, const struct hs_event *event,
		    struct hs_attribution *attribution);

/* If the event is a sample of another event than the wanted one, notes it as left out. */
bool hs_profile_passes_over(struct hs_profile *profile, const struct hs_event *event);

/* What @address is in @task right now. Never NULL: unmapped addresses are in HS_UNKNOWN_NAME. */
struct hs_site *hs_profile_site(struct hs_profile *profile, struct hs_task *task, u64 address);
/* The same through a cache; but with sites.skips_blocks, the function's start if it is known. */
struct hs_site *hs_profile_sampled_site(struct hs_profile *profile, struct hs_task *task,
					u64 address);
/* As hs_profile_site(), through a cache. */
struct hs_site *hs_profile_frame_site(struct hs_profile *profile, struct hs_task *task,
				      u64 address);
/* The same for a mere look: no recorder is told, and it is NULL where no code is mapped. */
struct hs_site *hs_profile_code_at(struct hs_profile *profile, struct hs_task *task, u64 address);
/* The id of the stack that has these frames, which are as in struct hs_sample. */
u32 hs_profile_stack(struct hs_profile *profile, struct hs_task *task, u64 ip, const u64 *callers,
		     u32 caller_count, bool is_cut);
struct hs_image *hs_profile_kernel(struct hs_profile *profile, u32 ordinal);

struct hs_workload *hs_profile_find_workload(struct hs_profile *profile, u32 ordinal);

/* Is made if it is new. */
static inline struct hs_workload *hs_profile_workload(struct hs_profile *profile, u32 ordinal)
{
	struct hs_workload *last = profile->last_workload;

	return last && last->ordinal == ordinal ? last : hs_profile_find_workload(profile, ordinal);
}

/* Of the workloads that have samples, that with the weakest evidence; then the first. */
const struct hs_session *hs_profile_session(const struct hs_profile *profile);
/* Samples and other records that the kernel had to drop. */
u64 hs_profile_lost(const struct hs_profile *profile);

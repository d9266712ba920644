/* The main event's samples, summed by keys of the user's choice. */
#pragma once

#include "profile/profile.h"

/* Those before HS_GROUP_CPU are properties of a task. */
enum hs_group_key {
	HS_GROUP_COMMAND,
	HS_GROUP_PID,
	HS_GROUP_THREAD,
	HS_GROUP_TASK,
	HS_GROUP_CGROUP,
	HS_GROUP_WORKLOAD,
	HS_GROUP_CPU,
	HS_GROUP_OBJECT,
	HS_GROUP_FUNCTION,
	HS_GROUP_LINE,
	HS_GROUP_KEYS,
};

struct hs_grouping {
	enum hs_group_key keys[HS_GROUP_KEYS]; /* each at most once */
	u32 count;
};

extern const char *const hs_group_key_names[HS_GROUP_KEYS];
/* Also knows perf's names. HS_GROUP_KEYS if there is none such. */
enum hs_group_key hs_group_key_named(const char *name);
bool hs_grouping_has(const struct hs_grouping *grouping, enum hs_group_key key);
/* For a key that is a property of a task. Untrusted text, for g_free(); "" if unknown. */
char *hs_group_value_of_task(const struct hs_task *task, enum hs_group_key key);

struct hs_group {
	char **values; /* one for each key. Untrusted text; "" if unknown */
	struct hs_portion portion;
	const struct hs_task *task; /* these two are of one of its samples */
	const struct hs_site *site;
};

struct hs_groups;

struct hs_groups *hs_groups_new(const struct hs_grouping *grouping);
void hs_groups_free(struct hs_groups *groups);
HS_DEFINE_AUTO(hs_groups, hs_groups_free)

/* An observer of a profile that forgets no task, with the groups as its context. */
void hs_groups_take(void *context, const struct hs_event *event,
		    const struct hs_attribution *attribution);

const struct hs_grouping *hs_groups_grouping(const struct hs_groups *groups);
/* Of struct hs_group, the largest first. The caller unrefs it. */
GArray *hs_groups_ranked(const struct hs_groups *groups);

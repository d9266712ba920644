/* A hardware event that a formula names: its spelling, encoding, and where it can be counted. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "trace/event_syntax.h"

#define HS_TMA_MAX_TERMS 12

struct hs_tma_term {
	char name[24];
	u64 value;
};

/* In order of name. */
struct hs_tma_terms {
	struct hs_tma_term items[HS_TMA_MAX_TERMS];
	int count;
};

/* Bits for where an event counts, from its modifiers u, k and G. */
enum {
	HS_TMA_USER_MODE = 1,
	HS_TMA_KERNEL_MODE = 2,
	HS_TMA_BOTH_MODES = HS_TMA_USER_MODE | HS_TMA_KERNEL_MODE,
	HS_TMA_GUEST_ONLY = 4,
};

/* "cpu_core/UOPS_RETIRED.MS,cmask=0x1,edge/k" taken apart, in lower case. */
struct hs_tma_event_name {
	char pmu[HS_MAX_EVENT_NAME]; /* may be empty */
	char base[HS_MAX_EVENT_NAME]; /* empty if the terms say it all */
	struct hs_tma_terms terms;
	unsigned int mode; /* 0 for the hypervisor alone */
	bool kernel_only, retire_latency;
};

bool hs_tma_event_name_parse(const char *text, struct hs_tma_event_name *name);
/* Turns a raw code (r19c, config=0x19c) into terms. False if it has bits that no term names. */
bool hs_tma_event_name_expand_raw(struct hs_tma_event_name *name, bool is_arm);
/* One spelling for all the ways to write @name, less its PMU. For g_free(). */
char *hs_tma_event_name_key(const struct hs_tma_event_name *name);

enum hs_tma_event_kind {
	HS_TMA_COUNTER,
	HS_TMA_SLOTS,
	HS_TMA_SLOTS_FRACTION, /* topdown-*: takes no counter, and needs slots as its leader */
	HS_TMA_TSC,
	HS_TMA_DURATION, /* seconds */
	HS_TMA_RETIRE_LATENCY,
};

/* A register that all the events of a group share. */
enum hs_tma_register {
	HS_TMA_NO_REGISTER,
	HS_TMA_OFFCORE, /* there are two of these */
	HS_TMA_FRONTEND,
	HS_TMA_LOAD_LATENCY,
};

/* Counters are bits: general ones from 0, and fixed ones from 32. */
#define HS_TMA_GENERAL_COUNTERS UINT64_C(0xffffffff)
#define HS_TMA_FIXED_COUNTER(n) (UINT64_C(1) << (32 + (n)))

struct hs_tma_event {
	int index; /* within its unit */
	const char *key; /* hs_tma_event_name_key(), interned */
	const char *label; /* as the table spells it */
	enum hs_tma_event_kind kind;
	struct hs_tma_terms terms; /* those of the PMU's format directory; none is 0 */
	u64 counters;
	enum hs_tma_register shared_register;
	u64 config1; /* that register's value */
	bool kernel_only;
};

/* Encodes @name, whose entry in the table is @entry or NULL. Fails if it is no known event. */
int hs_tma_event_encode(const struct hs_tma_event_name *name, const json_t *entry,
			struct hs_tma_event *event, struct hs_err *err);

u64 hs_tma_term(const struct hs_tma_terms *terms, const char *name);
bool hs_tma_event_same_encoding(const struct hs_tma_event *a, const struct hs_tma_event *b);

/* Whether a PMU counts it. The others are clocks and constants. */
static inline bool hs_tma_event_is_counted(const struct hs_tma_event *event)
{
	return event->kind <= HS_TMA_SLOTS_FRACTION;
}

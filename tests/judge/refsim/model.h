/* The simulated machine: caches and branch predictors, fed with batches of events.
   Every thread has its own Core; the last-level cache is shared. No coherence, no prefetch. */

enum {
	LINE_BITS = 6,
	L1_SETS = 64,
	L1_WAYS = 8, /* 32 KiB */
	LLC_SETS = 4096,
	LLC_WAYS = 16, /* 4 MiB */
	GSHARE_SIZE = 1 << 14, /* two-bit counters, 14 bits of history */
	TARGETS_SIZE = 1 << 12 /* indirect targets, indexed by site and recent targets */
};

typedef struct {
	ULong instructions, l1d_misses, llc_misses, branches, mispredicts;
	ULong small_llc_misses, large_llc_misses; /* were it a quarter of the size, or four times */
} Counters;

typedef struct {
	ULong l1[L1_SETS][L1_WAYS]; /* line numbers, most recently used first */
	ULong targets[TARGETS_SIZE];
	UChar gshare[GSHARE_SIZE];
	UInt history, path;
} Core;

static ULong llc[LLC_SETS][LLC_WAYS];
static ULong small_llc[LLC_SETS / 4][LLC_WAYS], large_llc[LLC_SETS * 4][LLC_WAYS];

/* A branch event is  site << 1 | taken  or  INDIRECT | site << SITE_SHIFT | target. */
#define INDIRECT (1ULL << 63)
#define SITE_SHIFT 48

static UInt branch_site(Addr pc)
{
	return (pc ^ pc >> 14) & (GSHARE_SIZE - 1);
}

/* Moves the line to the front of its LRU set and says whether it was there. */
static inline Bool touch(ULong *set, Int ways, ULong line)
{
	ULong carried = line;
#pragma GCC unroll 16
	for (Int way = 0; way < ways; way++) {
		ULong resident = set[way];
		set[way] = carried;
		if (resident == line)
			return True;
		carried = resident;
	}
	return False;
}

/* An access touches the line of its first byte. Address 0 stands for a masked-off access. */
static void simulate_accesses(Core *core, Counters *total, const ULong *at, const ULong *end)
{
	for (; at < end; at++) {
		ULong line = *at >> LINE_BITS;
		ULong *set = core->l1[line % L1_SETS];
		if (LIKELY(set[0] == line) || line == 0 || touch(set, L1_WAYS, line))
			continue;
		total->l1d_misses++;
		total->llc_misses += !touch(llc[line % LLC_SETS], LLC_WAYS, line);
		total->small_llc_misses += !touch(small_llc[line % (LLC_SETS / 4)], LLC_WAYS, line);
		total->large_llc_misses +=
			!touch(large_llc[line % (LLC_SETS * 4UL)], LLC_WAYS, line);
	}
}

static void simulate_branches(Core *core, Counters *total, const ULong *at, const ULong *end)
{
	static const UChar next_state[2][4] = { { 0, 0, 1, 2 }, { 1, 2, 3, 3 } };
	UInt history = core->history, path = core->path;
	ULong wrong = 0;

	total->branches += end - at;
	for (; at < end; at++) {
		ULong event = *at;
		if (UNLIKELY(event & INDIRECT)) {
			ULong *slot = &core->targets[(event >> SITE_SHIFT ^ path) % TARGETS_SIZE];
			ULong target = event & ((1ULL << SITE_SHIFT) - 1);
			wrong += *slot != target;
			*slot = target;
			path = path << 4 ^ (target * 0x9E3779B97F4A7C15ULL) >> 52;
		} else {
			UInt taken = event & 1;
			UChar *state = &core->gshare[(event >> 1 ^ history) % GSHARE_SIZE];
			wrong += *state >> 1 ^ taken;
			*state = next_state[taken][*state];
			history = history << 1 | taken;
		}
	}
	core->history = history;
	core->path = path;
	total->mispredicts += wrong;
}

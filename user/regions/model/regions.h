/*
 * The regions that stand for one run: all that `hwsamp regions` finds and every export needs.
 * See docs/reference/result-directory.md. Unless stated, 0 and NULL mean unknown.
 */
#pragma once

#include "base/build_id.h"
#include "trace/event.h"

enum hs_boundary_kind {
	HS_AT_START, /* of the program */
	HS_AT_EXIT,
	HS_AT_ESTIMATE, /* after about @count of the run's unit: sampled, so not repeatable */
	HS_AT_INSTRUCTIONS, /* just after @count instructions */
	HS_AT_MARKER, /* just before execution @count of @address, from 1, over all threads */
};

struct hs_boundary {
	enum hs_boundary_kind kind;
	u64 count;
	/* The rest is for markers. */
	u32 image; /* index into hs_regions.images */
	u64 address; /* as in the ELF file, with no load bias */
	/*
	 * @count less the executions up to and including the region's warm-up boundary, and its
	 * start: what a simulator counts after restoring a checkpoint taken there. They may be
	 * left 0 where both boundaries use one address, or the earlier is the program's start.
	 */
	u64 since_warmup, since_start;
};

struct hs_region_image {
	const char *path;
	const char *loaded_name; /* of a library: the base name by which the loader opened it */
	struct hs_build_id build_id;
	u64 base; /* the ELF address of its lowest segment: 0 in a PIE or library */
	u64 entry; /* the ELF entry point; exports use it to name the program's start and exit */
	bool main;
};

struct hs_region_metric {
	const char *name; /* a Top-down node */
	double percent;
};

/* Just before that execution of an address in a program's memory, from 1, over all threads. */
struct hs_program_marker {
	u64 address, count; /* both 0 for the program's entry or exit */
};

/* An executable that resumes the process at a region's warm-up. Counts run from its entry. */
struct hs_region_program {
	const char *path; /* relative to the result directory; NULL if there is none */
	u64 warmup_instruction; /* before it, the program only sets itself up and warms the caches
				 */
	u64 start_instruction, end_instruction;
	/* With threads, these stand in place of the counts. */
	struct hs_program_marker warmup_marker, start_marker, end_marker;
};

static inline bool hs_has_threads(const struct hs_region_program *program)
{
	return program->warmup_marker.count;
}

struct hs_region_code {
	struct hs_build_id build_id;
	const char *path; /* tells files apart that have no build id */
	u64 offset;
};

struct hs_region {
	u32 id; /* from 1, in order of the run; its cluster is @id - 1 */
	u64 interval; /* which interval it is, from 0 */
	bool has_warmup;
	struct hs_boundary warmup, start, end; /* warm-up runs from @warmup to @start */
	u64 length, warmup_length; /* in hs_regions.unit */
	double weight; /* its cluster's share of the run; all sum to 1 */
	double multiplier; /* a whole-run total is the sum of multiplier x the region's count */
	const char *function; /* where it spends most */
	struct hs_region_code code; /* a place in that function, if counted; not saved */
	const char *bottleneck;
	GArray *top_down; /* of struct hs_region_metric, owned; or NULL */
	u64 suggested_warmup; /* instructions, from reuse distances */
	struct hs_region_program program;
};

struct hs_region_interval {
	u64 length; /* in hs_regions.unit */
	u32 cluster;
	float distance; /* to the cluster's centre, not squared */
};

/* Where the regions came from, so that a simulation can repeat the run. */
struct hs_provenance {
	const char *input; /* the recording or .bb file, if there was one */
	char **command; /* owned, like @environment; either may be NULL */
	char **environment; /* NAME=VALUE; see hs_regions_keep_environment() */
	const char *directory;
	const char *standard_input; /* a file to feed to the command */
	const char *comm;
	bool is_forked; /* from the command's process, without exec: markers count from the fork */
	u32 pid, threads;
	bool sums_threads; /* counts are over all threads, though @threads is unknown */
	const char *evidence; /* as in `report --json`, or "vectors" for a .bb file */
	const char *counting; /* one sentence: how boundaries were counted */
	const char *consumer; /* --for */
	u64 seed;
};

struct hs_regions {
	struct hs_provenance provenance;
	enum hs_unit unit;
	u64 interval_length; /* what intervals were cut to; 0 if they vary freely */
	/* These three are errors of CPI, and NaN if unknown. See error_bound.h. */
	double expected_error_percent; /* the mean, from the selection alone */
	double cold_start_percent; /* what a simulator adds that starts at a warm-up, without a
				      program */
	double error_bound_percent; /* that nine recordings in ten stay under, all told */
	double covered_percent; /* the share of the command's CPU time that they stand for, or NaN
				 */
	GArray *images; /* of struct hs_region_image */
	GArray *regions; /* of struct hs_region */
	GArray *intervals; /* of struct hs_region_interval: the whole run, in order */
	GPtrArray *notes; /* of text: losses, fallbacks and limits that a user should know of */
	GBytes *vectors; /* owned: the intervals as .bb text (regions/model/bb.h), for SimPoint; or
			    NULL */
	const char
		*vectors_file; /* a file that holds just those bytes, so that they need no copy */
	u64 vectors_bytes; /* as regions.json states them */
	GStringChunk *texts;
};

/* What the user asks of a selection. */
struct hs_selection {
	double budget_percent; /* of the run that may be simulated, without warm-up */
	u32 most_regions; /* however many the budget would allow */
	u32 max_k; /* if not 0, k is chosen by SimPoint's rule and the budget does not apply */
	u64 interval; /* 0 chooses one that suits the run */
	bool interval_is_time; /* ns; else it is in the run's own unit */
	u64 warmup; /* the same; 0 chooses */
	bool warmup_is_time;
	u64 seed;
	u32 threads; /* for the analysis; 0 is one per CPU */
};

struct hs_regions *hs_regions_new(void);
void hs_regions_free(struct hs_regions *regions);
HS_DEFINE_AUTO(hs_regions, hs_regions_free)

/* A copy of @text that lives as long as @regions, for every `const char *` above. NULL stays. */
const char *hs_regions_text(struct hs_regions *regions, const char *text);
__attribute__((format(printf, 2, 3))) void hs_regions_note(struct hs_regions *regions,
							   const char *format, ...);
/*
 * Keeps the variables known to steer a run, and those that a wrapper set: that differ from our own.
 * The rest may hold secrets, and results get shared.
 */
void hs_regions_keep_environment(struct hs_regions *regions, char *const *environment);

static inline struct hs_region *hs_region_at(const struct hs_regions *regions, size_t index)
{
	return &g_array_index(regions->regions, struct hs_region, index);
}

static inline struct hs_region_image *hs_region_image_at(const struct hs_regions *regions,
							 size_t index)
{
	return &g_array_index(regions->images, struct hs_region_image, index);
}

static inline struct hs_region_interval *hs_region_interval_at(const struct hs_regions *regions,
							       size_t index)
{
	return &g_array_index(regions->intervals, struct hs_region_interval, index);
}

/* Whether any boundary, of warm-up too, is of @kind. */
bool hs_regions_use(const struct hs_regions *regions, enum hs_boundary_kind kind);
/* How many instructions a simulator must find in @region, without its warm-up; 0 if unknown. */
u64 hs_region_instructions(const struct hs_regions *regions, const struct hs_region *region);

#define HS_WHY_CHAMPSIM_HAS_NO_THREADS \
	"a ChampSim trace holds one: its cores share no memory, and never wait for each other"

#define HS_FINGERPRINT_LENGTH 12
/* In a result, this is followed by the fingerprint and perhaps " region ID". */
#define HS_RESULT_LABEL "# hwsamp regions "
/* In a result of a simulator that could have run the region's program. */
#define HS_NO_PROGRAM_LABEL "# hwsamp ran no program"

struct hs_fingerprint {
	char text[HS_FINGERPRINT_LENGTH + 1];
};

/* Names a set of regions. Users' results hold it, so it must not change for a stored set. */
struct hs_fingerprint hs_regions_fingerprint(const struct hs_regions *regions);

/* The length of the whole run, in its unit. */
u64 hs_regions_run_length(const struct hs_regions *regions);
/* The regions' share of the run, without warm-up; NaN if unknown. */
double hs_regions_simulated_percent(const struct hs_regions *regions);

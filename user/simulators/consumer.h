/*
 * Regions in the form that one simulator or scheduler takes. A consumer builds its files in
 * memory, so one that refuses leaves nothing half written.
 */
#pragma once

#include "base/draft.h"
#include "base/instruction_trace.h"
#include "regions/model/regions.h"

struct hs_export {
	const struct hs_consumer *consumer;
	const struct hs_regions *regions;
	char *result; /* the absolute path of the regions directory */
	char *directory; /* and of the consumer's, inside it */
	const char *job_template; /* or NULL */
	/* How its simulator gets to a region. A consumer sets these first. */
	bool runs_programs, has_checkpoints_too;
	GHashTable *files; /* name -> GString */
	GArray *warnings; /* of struct hs_err */
	GPtrArray *next; /* commands to run next, and "# comments" */
	GPtrArray *scratch; /* text that lives as long as this */
	/* For hs_export_write(), from its caller. Progress is in instructions that were traced. */
	hs_tracer *tracer;
	void (*progress)(u64 done, u64 all);
};

struct hs_consumer {
	const char *name;
	int (*make)(struct hs_export *export, struct hs_err *err);
	/* Adds the files that are too large for memory; or NULL. */
	int (*write)(struct hs_export *export, struct hs_draft *draft, struct hs_err *err);
	const char *const *outdated; /* patterns for the files that it writes only sometimes */
	const char *users_file; /* one that is written only if absent; or NULL */
};

extern const struct hs_consumer hs_simpoint_consumer, hs_gem5_consumer, hs_looppoint_consumer,
	hs_champsim_consumer, hs_dynamorio_consumer, hs_jobs_consumer;

/* By name, in any letter case; or NULL. */
const struct hs_consumer *hs_consumer_find(const char *name);

/* One that would not refuse @regions. */
const struct hs_consumer *hs_consumer_suggest(const struct hs_regions *regions);

/* Makes the files for @regions, whose directory is @result, with warnings and next commands. */
int hs_export_make(const struct hs_consumer *consumer, const struct hs_regions *regions,
		   const char *result, const char *job_template, struct hs_export **out,
		   struct hs_err *err);
int hs_export_write(struct hs_export *export, struct hs_err *err);
/* The bound on the error that holds for this export, and then hs_regions_caveats(). */
GPtrArray *hs_export_caveats(const struct hs_export *export);
void hs_export_free(struct hs_export *export);
HS_DEFINE_AUTO(hs_export, hs_export_free)

/* The rest is for consumers. Returned text belongs to @export. */

/* An empty file to fill. A name that ends in ".sh" is made executable. */
GString *hs_export_file(struct hs_export *export, const char *name);
__attribute__((format(printf, 2, 3))) const char *hs_export_text(struct hs_export *export,
								 const char *format, ...);
const char *hs_export_word(struct hs_export *export, const char *text);
/* The path of one of its files, as a word of a shell command. */
const char *hs_export_path(struct hs_export *export, const char *name);
/* The caveats as comment lines. */
const char *hs_export_notes(struct hs_export *export);
/* " COMMAND..." if the user has to supply the program, else "". */
const char *hs_export_missing_command(const struct hs_export *export);
/* The line that says how to turn the results under @name into an estimate. */
void hs_export_next_estimate(struct hs_export *export, const char *name);

#define hs_export_next(export, ...) \
	g_ptr_array_add((export)->next, (char *)hs_export_text(export, __VA_ARGS__))

#define hs_export_warn(export, ...) hs_warn((export)->warnings, __VA_ARGS__)

/* Whether any region has one. */
bool hs_has_programs(const struct hs_regions *regions);
/* Whether every boundary is an instruction count. */
bool hs_counts_instructions(const struct hs_regions *regions);
/* Fails, with the remedy, unless they are. @what is the consumer as users spell it. */
int hs_require_instructions(const struct hs_regions *regions, const char *what, struct hs_err *err);
/* Fails for sampled boundaries, which no second run can find again. */
int hs_require_counted(const struct hs_regions *regions, const char *what, struct hs_err *err);

/* Of a region whose boundaries are instruction counts. Warm-up lies just before @start. */
struct hs_instruction_span {
	u64 start, length, warmup;
};

struct hs_instruction_span hs_region_span(const struct hs_regions *regions,
					  const struct hs_region *region);

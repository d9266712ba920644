/* The directory that `hwsamp regions` fills and `export` and `estimate` read. */
#pragma once

#include "base/draft.h"
#include "regions/model/regions.h"

#define HS_REGIONS_FILE "regions.json"
#define HS_EARLIER_FOLDER "earlier" /* FINGERPRINT/regions.json, of regions that were exported */
#define HS_SAMPLING_FILE "sampling.hws"
#define HS_INPUT_FILE "stdin"
#define HS_RERUN_LOG "rerun.stderr"
#define HS_PROGRAM_FILES "programs/[0-9]*"
#define HS_PAGE_FILE "report.html"

/* Every file enters the directory through a draft. @place is as for hs_draft_open(). */
int hs_regions_open_draft(const char *directory, const char *place, struct hs_draft **out,
			  struct hs_err *err);

/* Fails if a file of the user's is in the way of the regions of a command, or of a file. */
int hs_regions_check_room(const struct hs_draft *draft, bool of_command, struct hs_err *err);

/* Moves the files of a run from @workspace into @draft, and tells @regions where they will be. */
int hs_regions_take_files(struct hs_regions *regions, const char *workspace, struct hs_draft *draft,
			  struct hs_err *err);

/*
 * Adds regions.json; regions.csv, unless a boundary is an estimate; and the vectors, if any. Then
 * commits @draft. Where there is none to write, that file of an earlier result is removed.
 */
int hs_regions_save(const struct hs_regions *regions, struct hs_draft *draft, struct hs_err *err);

/*
 * Commits what a failed run left in @draft: its samples, input and stderr. The first two become
 * failed.NAME if the directory holds a result. Returns a sentence on where they are, or NULL.
 */
char *hs_regions_save_failure(struct hs_draft *draft);

/* Reads regions.json, of at most 256 MiB, and maps the vectors if they are there. */
int hs_regions_load(const char *directory, struct hs_regions **out, struct hs_err *err);

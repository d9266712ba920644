#include "regions/pipeline.h"

#include "base/remove_tree.h"
#include "regions/command_regions.h"
#include "regions/counted/image_names.h"
#include "regions/instruction_regions.h"
#include "regions/model/regions_directory.h"
#include "regions/sampled/file_regions.h"
#include "tracee/isolation/scratch.h"

static int check_room(const struct hs_regions_request *request, struct hs_err *err)
{
	hs_auto(hs_draft) struct hs_draft *draft = NULL;

	return hs_regions_open_draft(request->directory, "", &draft, err) ?:
	       hs_regions_check_room(draft, request->program, err) ?:
	       request->makes_programs ? hs_draft_check(draft, HS_PROGRAM_FILES, err) : 0;
}

/* Its files gather elsewhere, so that no run sees one of ours that another did not. */
static int from_command(const struct hs_regions_request *request, struct hs_regions_result *result,
			struct hs_err *err)
{
	g_autofree char *workspace = g_dir_make_tmp("hwsamp-XXXXXX", NULL);
	struct hs_err later;

	if (!workspace)
		return hs_fail_errno(err, HS_SCRATCH_REMEDY, "cannot write in %s", g_get_tmp_dir());
	struct hs_run_series command;

	hs_series_init(&command, request, workspace);
	result->regions = hs_regions_new();
	int ret = request->needs_instructions
			  ? hs_regions_by_instructions(&command, &result->regions, err)
			  : hs_regions_by_markers(&command, result->regions, err);

	result->interruption = hs_runs_state(command.runs).interruption;
	hs_series_release(&command);
	int taken =
		hs_regions_open_draft(request->directory, "", &result->draft, ret ? &later : err)
			?: hs_regions_take_files(result->regions, workspace, result->draft,
						 ret ? &later : err);

	if (ret && result->draft)
		result->remains = hs_regions_save_failure(result->draft);
	hs_remove_tree(workspace);
	return ret ?: taken;
}

static int from_file(const struct hs_regions_request *request, struct hs_regions_result *result,
		     struct hs_err *err)
{
	return hs_regions_of_file(request, &result->regions, err)
		       ?: hs_regions_open_draft(request->directory, "", &result->draft, err);
}

int hs_regions_make(const struct hs_regions_request *request, struct hs_regions_result *result,
		    struct hs_err *err)
{
	int ret = check_room(request, err);

	if (!ret && request->program)
		ret = hs_program_check(*request->program, err)
			      ?: from_command(request, result, err);
	else if (!ret)
		ret = from_file(request, result, err);
	if (ret)
		return ret;
	result->regions->provenance.seed = request->selection.seed;
	result->regions->provenance.consumer = request->consumer;
	hs_regions_name_libraries(result->regions);
	return hs_regions_save(result->regions, result->draft, err);
}

void hs_regions_result_release(struct hs_regions_result *result)
{
	hs_regions_free(result->regions);
	hs_draft_free(result->draft);
	g_free(result->remains);
}

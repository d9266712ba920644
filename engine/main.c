/* The engine: a Valgrind tool that counts a program, or replays a native run. See hwsamp_engine.h.
 */
#include "engine.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_clientstate.h"
#include "pub_tool_libcprint.h"
#include "pub_tool_mallocfree.h"
#include "pub_tool_options.h"

#define LONGEST_BLOCK 60
#define MOST_SEGMENTS 256
#define ABOVE_VALGRIND (1UL << 40)

static Long job_fd = -1;

/*
 * The kernel's first stack and the vDSO's data may lie where the recorded process had pages, and
 * always do where addresses are not randomised. Valgrind has by now copied all else that it needs.
 */
static void vacate_high_addresses(void)
{
	Addr starts[MOST_SEGMENTS];
	Int count = VG_(am_get_segment_starts)(SkAnonV | SkFileV, starts, MOST_SEGMENTS);

	VG_(args_the_exename) = VG_(strdup)("hwsamp", VG_(args_the_exename));
	for (Int i = 0; i < count; i++) {
		SizeT size = VG_(am_find_nsegment)(starts[i])->end + 1 - starts[i];

		if (starts[i] >= ABOVE_VALGRIND && starts[i] < END_OF_USER_SPACE)
			VG_(am_munmap_valgrind)(starts[i], size);
	}
}

static void start(void)
{
	vacate_high_addresses();
	/* Chasing speculates past branches, and unrolling copies instructions: neither is exact. */
	VG_(clo_vex_control).guest_chase = False;
	VG_(clo_vex_control).iropt_unroll_thresh = 0;
	VG_(clo_vex_control).guest_max_insns = LONGEST_BLOCK;
	tl_assert(read_fully(job_fd, &job, sizeof(job)));
	/* A replay reads and sets the registers between any two instructions. */
	VG_(clo_px_file_backed) = VG_(clo_vex_control).iropt_register_updates_default =
		is_replay() ? VexRegUpdAllregsAtEachInsn : VexRegUpdSpAtMemAccess;
	sites_read(job_fd);
	memory_flush_filters();
	if (job.counts_rounds)
		rounds_begin();
	if (is_survey()) {
		survey_begin();
		before_report = survey_finish;
	}
}

static void finish(UNUSED Int status)
{
	trace_close();
	report_totals(True);
}

static Bool take_option(const HChar *argument)
{
	return VG_INT_CLO(argument, "--job", job_fd);
}

static void print_usage(void)
{
	VG_(printf)("    --job=<descriptor>\n");
}

static void register_tool(void)
{
	VG_(details_name)("hwsamp");
	VG_(details_version)(NULL);
	VG_(details_description)("counts and replays for region programs");
	VG_(details_copyright_author)("");
	VG_(details_bug_reports_to)("the hwsamp project");
	VG_(details_avg_translation_sizeB)(600);
	VG_(basic_tool_funcs)(start, instrument, finish);
	VG_(needs_command_line_options)(take_option, print_usage, print_usage);
}

VG_DETERMINE_INTERFACE_VERSION(register_tool)

#include "cli/messages.h"

#include "base/clock.h"
#include "cli/recording.h"

#define PROGRESS_NS (10 * HS_NS_PER_S)

/* Ever more seldom, so that a run of hours does not fill the screen. 0 begins a run. */
static void show_progress(double share)
{
	static u64 next_ns;

	if (share && hs_now_ns() < next_ns)
		return;
	if (share)
		hs_say("about %.0f%% done", 100 * MIN(share, 0.99));
	next_ns = hs_now_ns() + PROGRESS_NS * (1 + 5 * MIN(share, 1));
}

const struct hs_messages hs_terminal_messages = { hs_say, hs_report_warning, hs_warn_of_gaps,
						  show_progress };

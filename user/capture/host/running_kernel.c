#include "capture/host/running_kernel.h"

#include <sys/utsname.h>

#include "capture/feeds/kernel_symbols.h"
#include "trace/perf/perf_data.h"

#define LOAD_ALIGNMENT (2 << 20)
#define LARGEST_KERNEL (128 << 20)

static bool is_this_machine(const struct hs_session *session)
{
	struct utsname system;

	return !uname(&system) && !strcmp(session->host, system.nodename) &&
	       !strcmp(session->kernel, system.release);
}

static bool has_code_at(struct hs_provider *kernel, u64 address)
{
	struct hs_function *function = kernel->load(kernel, address);
	bool found = function;

	hs_function_free(function);
	return found;
}

/* Each boot loads the kernel at another address. Its code has holes, so one look is too few. */
static bool is_loaded_at(u64 start)
{
	struct hs_provider *kernel = hs_kernel_symbols_open();
	bool starts_there = has_code_at(kernel, start);

	for (u64 below = LOAD_ALIGNMENT; starts_there && below <= LARGEST_KERNEL;
	     below += LOAD_ALIGNMENT)
		starts_there = !has_code_at(kernel, start - below);
	kernel->close(kernel);
	return starts_there;
}

void hs_running_kernel_notice(void *context, const struct hs_event *event,
			      const struct hs_attribution *attribution)
{
	struct hs_profile *profile = context;

	if (event->type == HS_EVENT_SESSION && event->session.host && *event->session.host)
		profile->images.is_of_other_host =
			strcmp(event->session.host, g_get_host_name()) != 0;
	if (event->type != HS_EVENT_NOTE || strcmp(event->note.topic, HS_NOTE_KERNEL_START) != 0)
		return;
	const struct hs_session *session = hs_workload_session(attribution->workload);
	struct hs_build_id running = hs_kernel_build_id();

	profile->images.kernel_start = g_ascii_strtoull(event->note.text, NULL, 16);
	if (is_this_machine(session) &&
	    (!session->kernel_build_id.size ||
	     hs_build_id_equal(&session->kernel_build_id, &running)) &&
	    is_loaded_at(profile->images.kernel_start))
		profile->images.open_kernel = hs_kernel_symbols_open;
}

#include "cli/doctor.h"

#include <sched.h>

#include "base/json.h"
#include "base/text.h"
#include "capture/capture.h"
#include "capture/host/machine.h"
#include "capture/pmu/perf_open.h"
#include "cli/command.h"
#include "cli/reuse_live.h"

enum {
	KEY_JSON = 0x100,
	KEY_VERIFY
};

struct doctor_options {
	bool json, verify;
};

struct diagnosis {
	struct hs_machine machine;
	const char *source, *evidence; /* what `record` would choose; NULL if it cannot sample */
	GArray *checks;
};

static error_t parse_option(int key, G_GNUC_UNUSED char *text, struct argp_state *state)
{
	struct doctor_options *options = state->input;

	options->json |= key == KEY_JSON;
	options->verify |= key == KEY_VERIFY;
	return key == KEY_JSON || key == KEY_VERIFY ? 0 : ARGP_ERR_UNKNOWN;
}

static const struct argp doctor_argp = {
	.options =
		(const struct argp_option[]){
			{ "json", KEY_JSON, NULL, 0, "Print JSON", 0 },
			{ "verify", KEY_VERIFY, NULL, 0,
			  "Count and sample a known loop through each source, and check the answers. Exits 1 if one is wrong, or if there are no counters",
			  0 },
			{},
		},
	.parser = parse_option,
	.doc = "Say what this machine and user can do, and how to get the rest. Each answer comes from trying it.\v"
	       "Examples:\n"
	       "  hwsamp doctor\n"
	       "  sudo hwsamp doctor --json\n"
	       "  sudo hwsamp doctor --verify",
};

static void check_source(struct diagnosis *diagnosis, const char *source)
{
	struct hs_capture_config config = {
		.target = { .kind = HS_TARGET_PID, .ids = &(int){ getpid() }, .id_count = 1 },
		.source = source
	};
	g_autofree char *title = g_strconcat("source ", source, NULL);
	struct hs_check *check = hs_check_add(diagnosis->checks, source, g_intern_string(title));
	hs_auto(hs_capture) struct hs_capture *capture = NULL;

	check->is_available = !hs_capture_open(&config, &capture, &check->detail);
	if (!check->is_available)
		return;
	const struct hs_sampling *sampling = hs_capture_sampling(capture);

	hs_err_set(&check->detail, NULL, "samples %s", sampling->events[0].stream.name);
	if (!diagnosis->source) {
		diagnosis->source = source;
		diagnosis->evidence = hs_evidence_name(sampling->evidence);
	}
}

/* The event is opened disabled, so nothing is counted. */
static int probe(u32 type, u64 config, bool with_kernel, int pid)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = type,
					.config = config,
					.disabled = 1,
					.exclude_kernel = !with_kernel };
	hs_auto_fd int fd = hs_perf_open(&attr, pid, pid < 0 ? sched_getcpu() : -1, -1, 0);

	return MIN(fd, 0);
}

static void check_privileges(GArray *checks)
{
	struct hs_check *check = hs_check_add(checks, "system_wide", "whole system");
	int ret = probe(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY, false, -1);

	check->is_available = !ret;
	if (ret)
		hs_perf_explain(-ret, "whole CPUs", -1, &check->detail);

	check = hs_check_add(checks, "kernel_samples", "kernel code");
	check->is_available = !probe(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY, true, 0);
	if (!check->is_available)
		hs_err_set(&check->detail,
			   "run as root, or 'sudo sysctl kernel.perf_event_paranoid=1'",
			   "this user may not sample the kernel");
}

static void check_counters(struct diagnosis *diagnosis)
{
	struct hs_check *check = hs_check_add(diagnosis->checks, "pmu", "hardware counters");
	int ret = probe(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, false, 0);

	check->is_available = !ret;
	if (ret == -ENOENT && diagnosis->machine.is_virtual)
		hs_err_set(
			&check->detail,
			"enable the virtual PMU on the host (QEMU/KVM: -cpu host), or run on bare metal",
			"this virtual machine exposes no PMU, so code is weighed by time");
	else if (ret == -ENOENT)
		hs_err_set(&check->detail,
			   "use a kernel that knows this CPU; see 'dmesg | grep -i pmu'",
			   "the kernel has no PMU driver for this CPU, so code is weighed by time");
	else if (ret)
		hs_perf_explain(-ret, "instructions", 0, &check->detail);
}

static void diagnose(struct diagnosis *diagnosis)
{
	hs_machine_read(&diagnosis->machine);
	for (size_t i = 0; hs_capture_source_name(i); i++)
		check_source(diagnosis, hs_capture_source_name(i));
	check_privileges(diagnosis->checks);
	check_counters(diagnosis);
	hs_reuse_check(diagnosis->checks);
	hs_check_hardware_sampling(diagnosis->checks);
	hs_check_top_down(diagnosis->checks);
}

static void print_json(const struct diagnosis *diagnosis)
{
	const struct hs_machine *machine = &diagnosis->machine;
	json_t *checks = json_array();

	hs_for_each(const struct hs_check, check, diagnosis->checks)
		json_array_append_new(
			checks,
			json_pack("{ss sb so so}", "name", check->name, "available",
				  check->is_available, "detail",
				  hs_json_text(*check->detail.cause ? check->detail.cause : NULL),
				  "remedy", hs_json_text(check->detail.remedy)));
	json_auto_t *json =
		json_pack("{ss so so so si sb ss? ss? so}", "version", HS_VERSION, "kernel",
			  hs_json_text(machine->system.release), "cpu",
			  hs_json_text(machine->cpu_name), "cpuid", hs_json_text(machine->cpuid),
			  "cpus", machine->online_cpus, "virtual", machine->is_virtual, "source",
			  diagnosis->source, "evidence", diagnosis->evidence, "checks", checks);

	hs_json_print(stdout, json, false);
}

static void print_text(const struct diagnosis *diagnosis)
{
	const struct hs_machine *machine = &diagnosis->machine;

	printf("hwsamp %s on %s, %u CPUs, Linux %s\n\n", HS_VERSION, machine->cpu_name,
	       machine->online_cpus, machine->system.release);
	hs_for_each(const struct hs_check, check, diagnosis->checks) {
		g_autofree char *detail = hs_text_safe(check->detail.cause);

		printf("%-4s %-*s%s\n", check->is_available ? "yes" : "no", *detail ? 21 : 0,
		       check->title, detail);
		if (check->detail.remedy)
			printf("%26stry: %s\n", "", check->detail.remedy);
	}
	if (diagnosis->source)
		printf("\nhwsamp will use source %s, with evidence %s.\n", diagnosis->source,
		       diagnosis->evidence);
	else
		puts("\nNothing can be sampled here, but recordings made elsewhere can be read.");
}

static int run(const struct hs_invocation *invocation)
{
	g_autoptr(GArray) checks = g_array_new(FALSE, FALSE, sizeof(struct hs_check));
	struct diagnosis diagnosis = { .checks = checks };
	struct doctor_options options = {};

	hs_parse_arguments(&doctor_argp, invocation, &options);
	if (options.verify)
		return hs_doctor_verify(options.json);
	diagnose(&diagnosis);
	if (options.json)
		print_json(&diagnosis);
	else
		print_text(&diagnosis);
	return HS_EXIT_DONE;
}

const struct hs_command hs_doctor_command = {
	.name = "doctor",
	.summary = "Say what this machine and user can do, and how to get the rest",
	.run = run,
};

#include "capture/pmu/event_name.h"

#include <linux/perf_event.h>

#define REMEDY \
	"name one event, as in instructions, cycles:u, r20c4:pp or cpu/event=0xc4,umask=0x20/"
#define MOST_PRECISE 3

static const struct {
	const char *name;
	enum hs_event_form form;
	u64 code;
} known_events[] = {
	{ "cpu-clock", HS_FORM_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK },
	{ "task-clock", HS_FORM_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK },
	{ "cycles", HS_FORM_GENERIC, PERF_COUNT_HW_CPU_CYCLES },
	{ "cpu-cycles", HS_FORM_GENERIC, PERF_COUNT_HW_CPU_CYCLES },
	{ "ref-cycles", HS_FORM_GENERIC, PERF_COUNT_HW_REF_CPU_CYCLES },
	{ "instructions", HS_FORM_GENERIC, PERF_COUNT_HW_INSTRUCTIONS },
	{ "branches", HS_FORM_GENERIC, PERF_COUNT_HW_BRANCH_INSTRUCTIONS },
	{ "branch-instructions", HS_FORM_GENERIC, PERF_COUNT_HW_BRANCH_INSTRUCTIONS },
	{ "branch-misses", HS_FORM_GENERIC, PERF_COUNT_HW_BRANCH_MISSES },
	{ "cache-references", HS_FORM_GENERIC, PERF_COUNT_HW_CACHE_REFERENCES },
	{ "cache-misses", HS_FORM_GENERIC, PERF_COUNT_HW_CACHE_MISSES },
};

/* perf has these, and they would otherwise be blamed on the PMU. */
static const char *const kernel_events[] = {
	"page-faults", "faults",	 "minor-faults", "major-faults", "context-switches",
	"cs",	       "cpu-migrations", "migrations",	 NULL,
};

static void classify(struct hs_event_name *name)
{
	const char *digits = hs_event_raw_digits(name->base);

	for (size_t i = 0; i < G_N_ELEMENTS(known_events); i++) {
		if (!strcmp(known_events[i].name, name->base)) {
			name->form = known_events[i].form;
			name->code = known_events[i].code;
			return;
		}
	}
	name->form = HS_FORM_TERMS;
	if (digits)
		snprintf(name->terms, sizeof(name->terms), "config=0x%s", digits);
	else
		g_strlcpy(name->terms, name->base, sizeof(name->terms));
}

static bool take_modifiers(const char *text, struct hs_event_name *name)
{
	for (; *text; text++) {
		if (g_ascii_tolower(*text) == 'u')
			name->user = true;
		else if (g_ascii_tolower(*text) == 'k')
			name->kernel = true;
		else if (*text == 'p')
			name->precise_ip++;
		else if (*text == 'P')
			name->most_precise = true;
		else if (*text != ':' && !g_ascii_isspace(*text))
			return false;
	}
	return name->precise_ip <= MOST_PRECISE;
}

int hs_event_name_parse(const char *text, struct hs_event_name *name, struct hs_err *err)
{
	struct hs_event_parts parts;

	*name = (struct hs_event_name){};
	if (!hs_event_split(text, &parts))
		return hs_fail(err, E2BIG, REMEDY, "an event's name has more than %d characters",
			       HS_MAX_EVENT_NAME - 1);
	g_strlcpy(name->pmu, parts.pmu, sizeof(name->pmu));
	g_strlcpy(name->base, parts.body, sizeof(name->base));
	if (strchr(text, '/') ? !name->pmu[0] : !name->base[0] || strchr(text, ','))
		return hs_fail(err, EINVAL, REMEDY, "'%s' is not the name of one event", text);
	if (!take_modifiers(parts.modifiers, name))
		return hs_fail(err, EINVAL, "use u, k, p, pp, ppp or P",
			       "the event '%s' has an unknown modifier", text);
	if (!name->pmu[0] && g_strv_contains(kernel_events, name->base))
		return hs_fail(
			err, EINVAL, "sample it with 'perf record': hwsamp reads perf.data",
			"%s is the kernel's event, and hwsamp samples only the CPU's and the timers",
			name->base);
	classify(name);
	return 0;
}

#include "tma/event.h"

#include <math.h>

#include "tma/table.h"

#define FIRST_FRACTION_UMASK 0x80
#define MSR_LOAD_LATENCY 0x3f6
#define MSR_FRONTEND 0x3f7
/* USR, OS, INT and EN: libpfm's codes have them, and Linux drops them. */
#define X86_KERNEL_OWNED_BITS UINT64_C(0x530000)

static const struct {
	const char *key, *term;
} fields[] = {
	{ "EventCode", "event" }, { "UMask", "umask" }, { "CounterMask", "cmask" },
	{ "EdgeDetect", "edge" }, { "Invert", "inv" },	{ "AnyThread", "any" },
	{ "Equal", "eq" },
};

/* Intel's tables give these pseudo-codes, and older ones number the fixed counters from 1. */
static const struct fixed_event {
	const char *name;
	u64 event, umask, counters;
} fixed_events[] = {
	{ "inst_retired.any", 0xc0, 0, HS_TMA_FIXED_COUNTER(0) | HS_TMA_GENERAL_COUNTERS },
	{ "cpu_clk_unhalted.thread", 0x3c, 0, HS_TMA_FIXED_COUNTER(1) | HS_TMA_GENERAL_COUNTERS },
	{ "cpu_clk_unhalted.thread_any", 0x3c, 0,
	  HS_TMA_FIXED_COUNTER(1) | HS_TMA_GENERAL_COUNTERS },
	{ "cpu_clk_unhalted.core", 0x3c, 0, HS_TMA_FIXED_COUNTER(1) | HS_TMA_GENERAL_COUNTERS },
	{ "cpu_clk_unhalted.ref_tsc", 0, 3, HS_TMA_FIXED_COUNTER(2) },
	{ "topdown.slots", 0, 4, HS_TMA_FIXED_COUNTER(3) },
	{ "cpu_cycles", 0x11, 0, HS_TMA_FIXED_COUNTER(1) | HS_TMA_GENERAL_COUNTERS }, /* Arm */
};

/* In the order of their umasks. */
static const char *const slots_fractions[] = {
	"topdown-retiring",  "topdown-bad-spec",      "topdown-fe-bound",  "topdown-be-bound",
	"topdown-heavy-ops", "topdown-br-mispredict", "topdown-fetch-lat", "topdown-mem-bound",
};

u64 hs_tma_term(const struct hs_tma_terms *terms, const char *name)
{
	for (int i = 0; i < terms->count; i++)
		if (!strcmp(terms->items[i].name, name))
			return terms->items[i].value;
	return 0;
}

static bool set_term(struct hs_tma_terms *terms, const char *name, u64 value)
{
	struct hs_tma_term *at = terms->items, *end = at + terms->count, term = { .value = value };

	if (g_strlcpy(term.name, name, sizeof(term.name)) >= sizeof(term.name))
		return false;
	while (at < end && strcmp(at->name, name) < 0)
		at++;
	if (at == end || strcmp(at->name, name) != 0) {
		if (terms->count == HS_TMA_MAX_TERMS)
			return false;
		memmove(at + 1, at, (end - at) * sizeof(*at));
		terms->count++;
	}
	*at = term;
	return true;
}

/* The first of a list of decimal or hexadecimal numbers. */
static u64 first_number(const char *text)
{
	return text ? g_ascii_strtoull(text, NULL, strpbrk(text, "xX") ? 16 : 10) : 0;
}

static bool parse_term(char *text, struct hs_tma_event_name *name)
{
	static const char *const flags[] = { "edge", "inv", "any", "eq", "pc", NULL };
	static const char *const ignored[] = {
		"cpu", "name", "metric-id", "period", "percore", NULL
	};
	char *value = strchr(text, '=');

	if (value)
		*value++ = 0;
	g_strstrip(text);
	if (g_strv_contains(ignored, text))
		return true;
	if (value)
		return g_ascii_isdigit(*value) && set_term(&name->terms, text, first_number(value));
	if (hs_event_raw_digits(text))
		return set_term(&name->terms, "config", g_ascii_strtoull(text + 1, NULL, 16));
	if (*name->base || g_strv_contains(flags, text))
		return set_term(&name->terms, text, 1);
	g_strlcpy(name->base, text, sizeof(name->base));
	return true;
}

static bool is_core_pmu(const char *name)
{
	return g_strv_contains(
		(const char *[]){ "cpu", "cpu_core", "cpu_atom", "cpu_lowpower", NULL }, name);
}

/* As in perf, naming one of u, k and h leaves out the others. H is the host, and G its guests. */
static unsigned int parse_mode(const char *modifiers)
{
	unsigned int mode = (strpbrk(modifiers, "uU") ? HS_TMA_USER_MODE : 0) |
			    (strpbrk(modifiers, "kK") ? HS_TMA_KERNEL_MODE : 0);

	if (!mode && strchr(modifiers, 'h'))
		return 0;
	return (mode ?: HS_TMA_BOTH_MODES) |
	       (strchr(modifiers, 'G') && !strchr(modifiers, 'H') ? HS_TMA_GUEST_ONLY : 0);
}

bool hs_tma_event_name_parse(const char *text, struct hs_tma_event_name *name)
{
	/* perf stat --no-merge writes "EVENT [PMU]". */
	const char *suffix = strstr(text, " [");
	g_autofree char *event = g_strndup(text, suffix ? (size_t)(suffix - text) : strlen(text));
	g_autofree char *pmu = g_ascii_strdown(suffix ? suffix + 2 : "", -1);
	struct hs_event_parts parts;
	char *body = parts.body;

	*name = (struct hs_tma_event_name){};
	if (strlen(text) >= HS_MAX_EVENT_NAME || !hs_event_split(event, &parts))
		return false;
	g_strlcpy(name->pmu, *parts.pmu ? parts.pmu : g_strdelimit(pmu, "]", 0), sizeof(name->pmu));
	name->mode = parse_mode(parts.modifiers);
	name->kernel_only = (name->mode & HS_TMA_BOTH_MODES) == HS_TMA_KERNEL_MODE;
	name->retire_latency = strpbrk(parts.modifiers, "rR");
	for (char *term; (term = strsep(&body, ","));)
		if (!parse_term(term, name))
			return false;
	/* In EVENT/terms/, what looked like a PMU is the event. */
	if (!*name->base && *name->pmu && !hs_tma_term(&name->terms, "event") &&
	    !hs_tma_term(&name->terms, "config") && !is_core_pmu(name->pmu)) {
		g_strlcpy(name->base, name->pmu, sizeof(name->base));
		*name->pmu = 0;
	}
	if (!strcmp(name->base, "slots"))
		g_strlcpy(name->base, "topdown.slots", sizeof(name->base));
	return *name->base || name->terms.count;
}

/*
 * The layouts are the format attributes in Linux's arch/x86/events/{intel,amd}/core.c and
 * drivers/perf/arm_pmuv3.c. A term that is given as well is added to the code, as in perf.
 */
bool hs_tma_event_name_expand_raw(struct hs_tma_event_name *name, bool is_arm)
{
	static const struct {
		const char *term;
		int bit, width, bit_in_term;
	} x86_fields[] = {
		{ "event", 0, 8, 0 },  { "umask", 8, 8, 0 },  { "edge", 18, 1, 0 },
		{ "pc", 19, 1, 0 },    { "any", 21, 1, 0 },   { "inv", 23, 1, 0 },
		{ "cmask", 24, 8, 0 }, { "event", 32, 4, 8 }, { "eq", 36, 1, 0 },
		{ "umask", 40, 8, 8 },
	};
	struct hs_tma_terms *terms = &name->terms;
	u64 code = hs_tma_term(terms, "config");

	if (!code)
		return true;
	bool fits = set_term(terms, "config", 0);

	if (is_arm)
		return fits && set_term(terms, "event", code);
	code &= ~X86_KERNEL_OWNED_BITS;
	for (size_t i = 0; i < G_N_ELEMENTS(x86_fields); i++) {
		u64 value = code >> x86_fields[i].bit & ((1 << x86_fields[i].width) - 1);
		const char *term = x86_fields[i].term;

		code ^= value << x86_fields[i].bit;
		if (value)
			fits &= set_term(terms, term,
					 hs_tma_term(terms, term) |
						 value << x86_fields[i].bit_in_term);
	}
	return fits && !code;
}

char *hs_tma_event_name_key(const struct hs_tma_event_name *name)
{
	GString *key = g_string_new(name->base);

	for (int i = 0; i < name->terms.count; i++)
		g_string_append_printf(key, "%s%s=%#" PRIx64, key->len ? "," : "",
				       name->terms.items[i].name, name->terms.items[i].value);
	g_string_append(key, name->kernel_only ? ":k" : "");
	g_string_append(key, name->retire_latency ? ":R" : "");
	return g_string_free(key, FALSE);
}

static u64 parse_counters(const char *text)
{
	g_auto(GStrv) items = g_strsplit(text ?: "", ",", 0);
	u64 counters = 0;

	for (char **item = items; *item; item++) {
		u64 number = first_number(*item + strcspn(*item, "0123456789"));

		if (g_str_has_prefix(*item, "Fixed"))
			number += 32;
		if (number < 64)
			counters |= UINT64_C(1) << number;
	}
	return counters ?: HS_TMA_GENERAL_COUNTERS;
}

static void encode_entry(const json_t *entry, struct hs_tma_event *event)
{
	u64 msr = first_number(hs_table_text(entry, "MSRIndex"));

	for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
		set_term(&event->terms, fields[i].term,
			 first_number(hs_table_text(entry, fields[i].key)));
	set_term(&event->terms, "umask",
		 hs_tma_term(&event->terms, "umask") |
			 first_number(hs_table_text(entry, "UMaskExt")) << 8);
	event->counters = parse_counters(hs_table_text(entry, "Counter"));
	if (!msr)
		return;
	event->config1 = first_number(hs_table_text(entry, "MSRValue"));
	event->shared_register = msr == MSR_FRONTEND	   ? HS_TMA_FRONTEND
				 : msr == MSR_LOAD_LATENCY ? HS_TMA_LOAD_LATENCY
							   : HS_TMA_OFFCORE;
}

/* Events that the kernel defines, whatever a table says. */
static bool encode_known(const char *base, struct hs_tma_event *event)
{
	for (size_t i = 0; i < G_N_ELEMENTS(fixed_events); i++) {
		if (strcmp(base, fixed_events[i].name) != 0)
			continue;
		set_term(&event->terms, "event", fixed_events[i].event);
		set_term(&event->terms, "umask", fixed_events[i].umask);
		event->counters = fixed_events[i].counters;
		if (event->counters == HS_TMA_FIXED_COUNTER(3))
			event->kind = HS_TMA_SLOTS;
		return true;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(slots_fractions); i++) {
		if (strcmp(base, slots_fractions[i]) != 0)
			continue;
		set_term(&event->terms, "umask", FIRST_FRACTION_UMASK + i);
		event->kind = HS_TMA_SLOTS_FRACTION;
		event->counters = 0;
		return true;
	}
	if (!strcmp(base, "tsc"))
		event->kind = HS_TMA_TSC;
	if (!strcmp(base, "duration_time"))
		event->kind = HS_TMA_DURATION;
	return event->kind != HS_TMA_COUNTER;
}

/* These terms are all names for config1. */
static bool set_register(const struct hs_tma_term *term, struct hs_tma_event *event)
{
	static const char *const names[] = { [HS_TMA_NO_REGISTER] = "config1",
					     [HS_TMA_OFFCORE] = "offcore_rsp",
					     [HS_TMA_FRONTEND] = "frontend",
					     [HS_TMA_LOAD_LATENCY] = "ldlat" };

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		if (strcmp(term->name, names[i]) != 0)
			continue;
		event->shared_register = i;
		event->config1 = term->value;
		return true;
	}
	return false;
}

static void drop_zero_terms(struct hs_tma_terms *terms)
{
	struct hs_tma_terms kept = {};

	for (int i = 0; i < terms->count; i++)
		if (terms->items[i].value)
			kept.items[kept.count++] = terms->items[i];
	*terms = kept;
}

int hs_tma_event_encode(const struct hs_tma_event_name *name, const json_t *entry,
			struct hs_tma_event *event, struct hs_err *err)
{
	*event = (struct hs_tma_event){ .kernel_only = name->kernel_only };
	encode_entry(entry, event);
	if (!encode_known(name->base, event) && !entry && *name->base)
		return hs_fail(err, ENOENT, NULL, "the table has no event or metric %s",
			       name->base);
	if (name->retire_latency)
		event->kind = HS_TMA_RETIRE_LATENCY;
	for (int i = 0; i < name->terms.count; i++) {
		const struct hs_tma_term *term = &name->terms.items[i];

		if (event->kind != HS_TMA_COUNTER ||
		    !(set_register(term, event) ||
		      set_term(&event->terms, term->name, term->value)))
			return hs_fail(err, EINVAL, NULL, "%s cannot take the term %s", name->base,
				       term->name);
		/* A fixed counter has no mask, edge or inversion. */
		if (strcmp(term->name, "any") != 0)
			event->counters &= HS_TMA_GENERAL_COUNTERS;
	}
	drop_zero_terms(&event->terms);
	return 0;
}

bool hs_tma_event_same_encoding(const struct hs_tma_event *a, const struct hs_tma_event *b)
{
	return a->kind == b->kind && a->config1 == b->config1 && a->kernel_only == b->kernel_only &&
	       a->terms.count == b->terms.count &&
	       !memcmp(a->terms.items, b->terms.items, sizeof(a->terms.items));
}

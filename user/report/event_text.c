#include "report/event_text.h"

#include "base/text.h"
#include "trace/perf/perf_record.h"

/* Quoted where need be, so that a line always splits into its fields. */
static void print_text(FILE *out, const char *name, const char *text)
{
	g_autofree char *safe = hs_text_safe(text);
	g_autofree char *quoted = !*safe || strpbrk(safe, " '\"\\") ? g_shell_quote(safe) : NULL;

	fprintf(out, " %s=%s", name, quoted ?: safe);
}

static const char *const unit_names[] = {
	[HS_UNIT_OTHER] = "other",	 [HS_UNIT_NANOSECONDS] = "nanoseconds",
	[HS_UNIT_CYCLES] = "cycles",	 [HS_UNIT_INSTRUCTIONS] = "instructions",
	[HS_UNIT_BRANCHES] = "branches", [HS_UNIT_TAKEN_BRANCHES] = "taken-branches",
};

static const char *const loss_names[HS_LOSS_KINDS] = {
	[HS_LOSS_SAMPLES] = "samples",
	[HS_LOSS_RECORDS] = "records",
	[HS_LOSS_THROTTLED] = "throttled",
	[HS_LOSS_LATE] = "late",
};

static const char *const outcome_names[HWSAMP_REUSE_OUTCOMES] = {
	[HWSAMP_REUSE_REUSED] = "reused",
	[HWSAMP_REUSE_NEVER] = "never",
	[HWSAMP_REUSE_UNFINISHED] = "unfinished",
	[HWSAMP_REUSE_EVICTED] = "evicted",
	[HWSAMP_REUSE_DISORDERED] = "disordered",
	[HWSAMP_REUSE_MISSED] = "missed",
	[HWSAMP_REUSE_HEIR] = "heir",
	[HWSAMP_REUSE_UNWATCHED] = "unwatched",
};

#define NAME_IN(names, value) ((value) < G_N_ELEMENTS(names) ? (names)[value] : NULL)

/* NULL for a plain number, and for a choice that a later version has added. */
static const char *name_of_choice(const struct hs_event *event, const u64 *value)
{
	if (event->type == HS_EVENT_SESSION && value == &event->session.evidence)
		return hs_evidence_name(*value);
	if (event->type == HS_EVENT_STREAM && value == &event->stream.unit)
		return NAME_IN(unit_names, *value);
	if (event->type == HS_EVENT_LOSS && value == &event->loss.kind)
		return NAME_IN(loss_names, *value);
	if (event->type == HS_EVENT_REUSE && value == &event->reuse.outcome)
		return NAME_IN(outcome_names, *value);
	return NULL;
}

static void print_count(FILE *out, const struct hs_event *event, const struct hs_field *field)
{
	const u64 *value = HS_FIELD_OF(event, field, u64);
	const char *name = name_of_choice(event, value);

	if (name)
		fprintf(out, " %s=%s", field->name, name);
	else
		fprintf(out, " %s=%" PRIu64, field->name, *value);
}

static void print_field(FILE *out, const struct hs_event *event, const struct hs_field *field)
{
	const struct hs_words *words = HS_FIELD_OF(event, field, struct hs_words);
	struct hs_build_id_text id;

	switch (field->kind) {
	case HS_FIELD_COUNT:
		print_count(out, event, field);
		break;
	case HS_FIELD_ADDRESS:
		fprintf(out, " %s=0x%" PRIx64, field->name, *HS_FIELD_OF(event, field, u64));
		break;
	case HS_FIELD_TEXT:
		print_text(out, field->name, *HS_FIELD_OF(event, field, const char *) ?: "");
		break;
	case HS_FIELD_BUILD_ID:
		id = hs_build_id_text(HS_FIELD_OF(event, field, struct hs_build_id));
		print_text(out, field->name, id.hex);
		break;
	case HS_FIELD_BYTES:
		fprintf(out, " %s=[%" PRIu64 "]", field->name,
			HS_FIELD_OF(event, field, struct hs_bytes)->size);
		break;
	case HS_FIELD_WORDS:
		fprintf(out, " %s=", field->name);
		for (u64 i = 0; i < words->count; i++)
			fprintf(out, "%s%" PRIu64, i ? "," : "", words->values[i]);
		break;
	case HS_FIELD_FRAMES:
		break; /* by name, after all fields */
	}
}

static void print_sample(FILE *out, const struct hs_sample *sample,
			 const struct hs_attribution *attribution)
{
	g_autofree char *label = hs_site_label(attribution->site);

	fprintf(out, " ip=0x%" PRIx64 " period=%" PRIu64, sample->ip, sample->period);
	print_text(out, "event", attribution->stream->name);
	print_text(out, "comm", attribution->task->comm);
	print_text(out, "at", label);
	print_text(out, "object", attribution->site->image->key.name);
	if (sample->flags & HWSAMP_SAMPLE_EXACT)
		fputs(" exact=1", out);
	if (sample->flags & HWSAMP_SAMPLE_ADDRESS)
		fprintf(out, " address=0x%" PRIx64, sample->address);
	if (sample->flags & HWSAMP_SAMPLE_WEIGHT)
		fprintf(out, " latency=%u", (u32)sample->weight);
	if (sample->flags & HWSAMP_SAMPLE_DATA_SOURCE)
		fprintf(out, " data_source=0x%" PRIx64, sample->data_source);
	for (u32 i = 0; i < sample->branch_count; i++) {
		const struct hwsamp_branch *branch = &sample->branches[i];

		fprintf(out, "%s0x%llx/0x%llx/%c/%u", i ? "," : " branches=", branch->from,
			branch->to, hs_branch_was_mispredicted(branch) ? 'M' : '-',
			hs_branch_cycles(branch));
	}
}

/* Innermost first, and without inlined functions. */
static void print_stack(FILE *out, const struct hs_stacks *stacks, u32 id)
{
	g_autoptr(GString) text = g_string_new(NULL);

	hs_stack_for_each_frame(stacks, id, node) {
		g_autofree char *label = hs_site_label(node->site);

		g_string_append_printf(text, "%s%s", text->len ? ";" : "", label);
	}
	print_text(out, "stack", text->str);
}

void hs_event_print(FILE *out, const struct hs_profile *profile, const struct hs_event *event,
		    const struct hs_attribution *attribution)
{
	const struct hs_event_layout *layout = &hs_event_layouts[event->type];

	fprintf(out, "%" PRIu64 ".%09" PRIu64, event->time_ns / HS_NS_PER_S,
		event->time_ns % HS_NS_PER_S);
	if (event->cpu == HS_NO_CPU)
		fputs(" cpu-", out);
	else
		fprintf(out, " cpu%u", event->cpu);
	fprintf(out, " W%u.T%d %s pid=%d", event->workload, (s32)event->tid, layout->name,
		(s32)event->pid);
	if (event->type == HS_EVENT_SAMPLE)
		print_sample(out, &event->sample, attribution);
	for (const struct hs_field *field = layout->fields; field->name; field++)
		print_field(out, event, field);
	if (attribution->stack)
		print_stack(out, &profile->stacks, attribution->stack);
	if (event->type == HS_EVENT_SAMPLE &&
	    hs_stack_by_id(&profile->stacks, attribution->stack)->is_cut)
		fputs(" is_cut=1", out);
	fputs(event->restated ? " restated=1\n" : "\n", out);
}

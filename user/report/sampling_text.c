#include "report/sampling_text.h"

#define MOST_STREAMS 8

char *hs_machine_text(const struct hs_session *session)
{
	const char *cpu = *session->cpu_name ? session->cpu_name : session->arch;
	GString *text = g_string_new(NULL);

	if (*session->host)
		g_string_append_printf(text, "%s, ", session->host);
	if (*cpu)
		g_string_append_printf(text, "%s, ", cpu);
	if (session->cpu_count)
		g_string_append_printf(text, "%" PRIu64 " CPU%s, ", session->cpu_count,
				       session->cpu_count == 1 ? "" : "s");
	if (*session->kernel)
		g_string_append_printf(text, "Linux %s, ", session->kernel);
	return g_string_free(g_string_truncate(text, text->len - MIN(text->len, strlen(", "))),
			     FALSE);
}

static char *describe_stream(const struct hs_stream *stream)
{
	GString *text = g_string_new(stream->name);
	u64 modes = stream->flags & (HS_STREAM_USER | HS_STREAM_KERNEL);

	if (stream->frequency)
		g_string_append_printf(text, " at %" PRIu64 " Hz", stream->frequency);
	else if (stream->period)
		g_string_append_printf(text, " every %" PRIu64 "%s", stream->period,
				       stream->unit == HS_UNIT_NANOSECONDS ? " ns" : "");
	if (modes == HS_STREAM_USER || modes == HS_STREAM_KERNEL)
		g_string_append(text,
				modes == HS_STREAM_USER ? ", user mode only" : ", kernel only");
	if (stream->precise_ip)
		g_string_append_printf(text, ", precise level %" PRIu64, stream->precise_ip);
	if (stream->branch_sample_type)
		g_string_append(text, ", with branch stacks");
	if (stream->flags & HS_STREAM_MEMORY)
		g_string_append(text, ", with addresses");
	return g_string_free(text, FALSE);
}

/* The reason next above what was obtained: those further up mostly repeat it. */
static void add_shortfall(struct hs_outline *outline, const struct hs_workload *workload)
{
	for (u32 better = HS_EVIDENCE_TIMER; better-- > 0;) {
		g_autofree char *topic = g_strconcat("evidence.", hs_evidence_name(better), NULL);
		const char *reason = hs_workload_note(workload, topic);

		if (reason) {
			hs_outline_fact(outline, "", "no better evidence: %s", reason);
			return;
		}
	}
}

void hs_outline_sampling(struct hs_outline *outline, const struct hs_workload *workload)
{
	u32 count = workload->streams->len;

	add_shortfall(outline, workload);
	for (u32 i = 0; i < MIN(count, MOST_STREAMS); i++) {
		g_autofree char *text = describe_stream(hs_workload_stream(workload, i));

		hs_outline_fact(outline, i ? "" : "Sampled", "%s", text);
	}
	if (count > MOST_STREAMS)
		hs_outline_fact(outline, "", "and %u more events", count - MOST_STREAMS);
}

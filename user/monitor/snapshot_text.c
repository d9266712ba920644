/* The words that the screen and batch mode share. */
#include <math.h>

#include "monitor/snapshot.h"

char *hs_snapshot_machine_text(const struct hs_snapshot *snapshot)
{
	const struct hs_session *session = snapshot->session;
	const char *cpu = *session->cpu_name ? session->cpu_name : session->arch;
	GString *text = g_string_new(session->host);

	if (*cpu)
		g_string_append_printf(text, "  %s", cpu);
	if (session->cpu_count)
		g_string_append_printf(text, "  %" PRIu64 " CPU%s", session->cpu_count,
				       session->cpu_count == 1 ? "" : "s");
	if (*session->kernel)
		g_string_append_printf(text, "  Linux %.*s", (int)strcspn(session->kernel, "-+"),
				       session->kernel);
	return g_strchug(g_string_free(text, FALSE));
}

static void append_rate(GString *text, double per_s)
{
	if (isnan(per_s))
		g_string_append(text, "  -");
	else if (per_s < 999.5)
		g_string_append_printf(text, "  %.0f", per_s);
	else
		g_string_append_printf(text, "  %.1fk", per_s / 1000);
}

static void append_loss(GString *text, const struct hs_snapshot *snapshot)
{
	double percent =
		100.0 * snapshot->lost / MAX((double)snapshot->lost + snapshot->samples, 1);

	if (!snapshot->lost)
		g_string_append(text, "  lost 0%");
	else if (percent < 0.01)
		g_string_append(text, "  lost <0.01%");
	else
		g_string_append_printf(text, "  lost %.2f%%", percent);
	if (snapshot->times_throttled)
		g_string_append(text, ", throttled");
}

static u64 frequency_of(const struct hs_stream *stream)
{
	if (stream->unit == HS_UNIT_NANOSECONDS && stream->period)
		return (HS_NS_PER_S + stream->period / 2) / stream->period;
	return stream->frequency;
}

static char *trust_text(const struct hs_snapshot *snapshot, bool is_terse)
{
	const struct hs_session *session = snapshot->session;
	GString *text = g_string_new(is_terse ? "" : "source ");

	g_string_append_printf(text, "%s %s", *session->source ? session->source : "-",
			       *session->source ? hs_evidence_name(session->evidence) : "-");
	if (!is_terse && frequency_of(snapshot->stream))
		g_string_append_printf(text, " %" PRIu64 " Hz", frequency_of(snapshot->stream));
	append_rate(text, hs_snapshot_samples_per_s(snapshot));
	g_string_append(text, is_terse ? "/s" : " samples/s");
	append_loss(text, snapshot);
	if (!isnan(snapshot->overhead_percent))
		g_string_append_printf(text, "  overhead %.1f%%%s", snapshot->overhead_percent,
				       is_terse ? "" : " CPU");
	return g_string_free(text, FALSE);
}

char *hs_snapshot_trust_text(const struct hs_snapshot *snapshot, int columns)
{
	g_autofree char *full = trust_text(snapshot, false);

	return (int)strlen(full) <= columns ? g_steal_pointer(&full) : trust_text(snapshot, true);
}

const char *hs_snapshot_load_title(const struct hs_snapshot *snapshot)
{
	if (!snapshot->knows_cpu_time)
		return "SHARE%";
	return snapshot->lacks_kernel_time ? "USER%" : "CPU%";
}

char *hs_snapshot_counters_text(const struct hs_snapshot *snapshot)
{
	if (isnan(snapshot->counted_percent))
		return NULL;
	if (snapshot->counted_percent >= 99.5)
		return g_strdup("not multiplexed");
	if (snapshot->counted_percent < 1)
		return g_strdup("multiplexed: min <1%");
	return g_strdup_printf("multiplexed: min %.0f%%", snapshot->counted_percent);
}

char *hs_duration_text(u64 duration_ns)
{
	u64 seconds = duration_ns / HS_NS_PER_S;

	if (!seconds)
		return g_strdup_printf("%" PRIu64 "ms", duration_ns / HS_NS_PER_MS);
	if (seconds < 10)
		return g_strdup_printf("%.2gs", (double)duration_ns / HS_NS_PER_S);
	if (seconds < 180)
		return g_strdup_printf("%" PRIu64 "s", seconds);
	return seconds < 10800 ? g_strdup_printf("%" PRIu64 "m", seconds / 60)
			       : g_strdup_printf("%" PRIu64 "h", seconds / 3600);
}

char *hs_position_text(u64 duration_ns)
{
	u64 seconds = duration_ns / HS_NS_PER_S;
	int minute = seconds / 60 % 60, second = seconds % 60;

	return seconds < 3600
		       ? g_strdup_printf("%d:%02d", minute, second)
		       : g_strdup_printf("%" PRIu64 ":%02d:%02d", seconds / 3600, minute, second);
}

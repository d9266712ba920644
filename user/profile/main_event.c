#include "profile/main_event.h"

#include "profile/profile.h"
#include "trace/perf/perf_record.h"

#define MODES (HS_STREAM_USER | HS_STREAM_KERNEL)
#define MOST_SUGGESTIONS 8

static struct hs_stream *stream_at(const struct hs_workload *workload, u32 index)
{
	struct hs_event *event = workload->streams->pdata[index];

	return event ? &event->stream : NULL;
}

/* Of "cpu_core/cycles/u", the length of "cpu_core/". In "page-faults/period=1/", there is none. */
static size_t pmu_length(const char *name)
{
	bool is_core = g_str_has_prefix(name, "cpu/") || g_str_has_prefix(name, "cpu_") ||
		       g_str_has_prefix(name, "armv");

	return is_core && strchr(name, '/') ? strcspn(name, "/") + 1 : 0;
}

static bool is_modifiers(const char *text)
{
	return !text[strspn(text, "ukhIGHpPSDWeb")];
}

/* Without PMU, settings and modifiers. A tracepoint keeps its colon, and a raw event its terms. */
static char *bare_name(const char *name)
{
	name += pmu_length(name);
	char *bare = g_strndup(name, strcspn(name, "/"));
	char *colon = strrchr(bare, ':');

	if (colon && is_modifiers(colon + 1))
		*colon = 0;
	if (bare[strcspn(bare, ",=")] == ',')
		bare[strcspn(bare, ",")] = 0;
	return bare;
}

static bool is_called(const struct hs_stream *stream, const char *name)
{
	g_autofree char *bare = bare_name(stream->name);

	return !g_ascii_strcasecmp(bare, name);
}

bool hs_streams_count_the_same(const struct hs_stream *a, const struct hs_stream *b)
{
	if (a->unit != b->unit || a->unit != HS_UNIT_OTHER)
		return a->unit == b->unit;
	g_autofree char *bare = bare_name(a->name);

	return is_called(b, bare);
}

/* Whether no execution is sampled by both: they are of two modes, or of two kinds of core. */
static bool are_apart(const struct hs_stream *a, const struct hs_stream *b)
{
	size_t length = pmu_length(a->name);

	return !(a->flags & b->flags & MODES) ||
	       (length && pmu_length(b->name) && strncmp(a->name, b->name, length) != 0);
}

static bool tells_time(const struct hs_stream *stream)
{
	return stream->unit == HS_UNIT_CYCLES || stream->unit == HS_UNIT_NANOSECONDS;
}

/* A member of a group that is only read has neither period nor frequency. */
static bool is_empty(const struct hs_stream *stream)
{
	return stream->flags & HS_STREAM_EMPTY ||
	       (stream->flags & HS_STREAM_AUXILIARY && !stream->period && !stream->frequency);
}

/* Higher is better, and 0 will not do. */
static int merit_of(const struct hs_profile *profile, const struct hs_stream *stream)
{
	if (!stream || is_empty(stream))
		return 0;
	if (profile->wanted_event)
		return !strcmp(stream->name, profile->wanted_event)
			       ? 2
			       : is_called(stream, profile->wanted_event);
	if (!profile->prefers_time)
		return !(stream->flags & HS_STREAM_AUXILIARY);
	if (profile->main_event && hs_streams_count_the_same(stream, profile->main_event))
		return 3;
	return 1 + tells_time(stream);
}

static struct hs_stream *best_of(const struct hs_profile *profile,
				 const struct hs_workload *workload)
{
	struct hs_stream *best = NULL;

	for (u32 i = 0; i < workload->streams->len; i++)
		if (merit_of(profile, stream_at(workload, i)) > merit_of(profile, best))
			best = stream_at(workload, i);
	return best;
}

HS_DEFINE_ORDER(compare_ordinals, struct hs_workload, HS_COMPARE(a->ordinal, b->ordinal))

static GList *workloads_in_order(const struct hs_profile *profile)
{
	return g_list_sort(g_hash_table_get_values(profile->workloads), compare_ordinals);
}

static const struct hs_stream *best_of_all(const struct hs_profile *profile)
{
	g_autoptr(GList) workloads = workloads_in_order(profile);
	const struct hs_stream *best = NULL;

	for (const GList *link = workloads; link; link = link->next) {
		const struct hs_stream *own = best_of(profile, link->data);

		if (merit_of(profile, own) > merit_of(profile, best))
			best = own;
	}
	return best;
}

static enum hs_evidence evidence_of(const struct hs_stream *stream)
{
	if (hs_branch_stack_is_complete(stream->branch_sample_type))
		return HS_EVIDENCE_BRANCHES;
	if (stream->unit == HS_UNIT_NANOSECONDS)
		return HS_EVIDENCE_TIMER;
	if (stream->unit == HS_UNIT_CYCLES)
		return HS_EVIDENCE_CYCLES;
	if (stream->precise_ip)
		return HS_EVIDENCE_PRECISE;
	return stream->unit == HS_UNIT_OTHER ? HS_EVIDENCE_CYCLES : HS_EVIDENCE_INSTRUCTIONS;
}

static bool joins(const struct hs_profile *profile, const GPtrArray *chosen,
		  const struct hs_stream *stream)
{
	const struct hs_stream *first = chosen->pdata[0];

	if (is_empty(stream) || !hs_streams_count_the_same(stream, first) ||
	    (profile->wanted_event && merit_of(profile, stream) < merit_of(profile, first)))
		return false;
	for (u32 i = 0; i < chosen->len; i++)
		if (!are_apart(stream, chosen->pdata[i]))
			return false;
	return true;
}

static void mark_streams(const struct hs_profile *profile, struct hs_workload *workload)
{
	struct hs_stream *first = workload->main_event;
	/* The writer of the file knew more than names, so what it joined stays so. */
	bool keeps_marks = first && !profile->wanted_event && !(first->flags & HS_STREAM_AUXILIARY);
	g_autoptr(GPtrArray) chosen = g_ptr_array_new();

	if (keeps_marks && (!profile->prefers_time || first->unit != HS_UNIT_OTHER))
		return;
	if (first && workload->session &&
	    (first->flags & HS_STREAM_AUXILIARY ||
	     (profile->wanted_event && workload->streams->len > 1)))
		workload->session->session.evidence = evidence_of(first);
	if (first)
		g_ptr_array_add(chosen, first);
	for (u32 i = 0; i < workload->streams->len; i++) {
		struct hs_stream *stream = stream_at(workload, i);

		if (!stream)
			continue;
		if (stream == first || (first && joins(profile, chosen, stream))) {
			stream->flags &= ~(u64)HS_STREAM_AUXILIARY;
			g_ptr_array_add(chosen, stream);
		} else if (!keeps_marks) {
			stream->flags |= HS_STREAM_AUXILIARY;
		}
	}
}

static u32 first_timer(const struct hs_workload *workload)
{
	u32 best = HS_MAX_STREAMS;

	for (u32 i = workload->streams->len; i--;) {
		const struct hs_stream *stream = stream_at(workload, i);

		if (stream && stream->unit == HS_UNIT_NANOSECONDS && !is_empty(stream))
			best = i;
	}
	return best;
}

/* A timer of which nothing is known is taken to. */
static bool timer_sees_kernel(const struct hs_workload *workload)
{
	u64 modes = 0;

	for (u32 i = 0; i < workload->streams->len; i++) {
		const struct hs_stream *stream = hs_workload_stream(workload, i);

		if (stream->unit == HS_UNIT_NANOSECONDS &&
		    (!(stream->flags & HS_STREAM_AUXILIARY) || i == workload->spare_timer))
			modes |= stream->flags & MODES;
	}
	return modes != HS_STREAM_USER;
}

void hs_main_event_choose(struct hs_profile *profile, struct hs_workload *workload)
{
	if (!profile->main_event && best_of(profile, workload))
		profile->main_event = best_of_all(profile);
	workload->main_event = workload->main_event ?: best_of(profile, workload);
	mark_streams(profile, workload);
	workload->is_in_shares =
		workload->main_event && profile->main_event
			? hs_streams_count_the_same(workload->main_event, profile->main_event)
			: !profile->main_event && !profile->wanted_event;
	workload->spare_timer =
		workload->main_event && workload->main_event->unit == HS_UNIT_NANOSECONDS
			? HS_MAX_STREAMS
			: first_timer(workload);
	workload->timer_sees_kernel = timer_sees_kernel(workload);
	workload->streams_are_marked = true;
}

static bool is_in_shares(const struct hs_workload *workload, const struct hs_stream *stream)
{
	return workload->is_in_shares && !(stream->flags & HS_STREAM_AUXILIARY);
}

/* Of struct hs_other_event. */
static GArray *list_sampled(const struct hs_profile *profile, bool in_shares)
{
	g_autoptr(GList) workloads = workloads_in_order(profile);
	g_autoptr(GHashTable) rows = g_hash_table_new(g_str_hash, g_str_equal); /* from 1 */
	GArray *events = g_array_new(FALSE, FALSE, sizeof(struct hs_other_event));

	hs_for_each_linked(const struct hs_workload, workload, workloads) {
		for (u32 i = 0; i < workload->streams->len; i++) {
			const struct hs_stream *stream = hs_workload_stream(workload, i);
			struct hs_other_event event = { stream->name, 0 };
			u64 samples = g_array_index(workload->stream_samples, u64, i);

			if (!samples || !*event.name || is_in_shares(workload, stream) != in_shares)
				continue;
			u32 row = GPOINTER_TO_UINT(g_hash_table_lookup(rows, event.name))
					  ?: g_array_append_val(events, event)->len;

			g_hash_table_insert(rows, (char *)event.name, GUINT_TO_POINTER(row));
			g_array_index(events, struct hs_other_event, row - 1).samples += samples;
		}
	}
	return events;
}

GArray *hs_other_events(const struct hs_profile *profile)
{
	return list_sampled(profile, false);
}

static char *join_names(const GArray *events, const char *separator)
{
	GString *text = g_string_new(NULL);

	for (u32 i = 0; i < MIN(events->len, MOST_SUGGESTIONS); i++)
		g_string_append_printf(text, "%s%s", i ? separator : "",
				       g_array_index(events, struct hs_other_event, i).name);
	if (events->len > MOST_SUGGESTIONS)
		g_string_append_printf(text, "%s...", separator);
	return g_string_free(text, FALSE);
}

char *hs_main_event_name(const struct hs_profile *profile)
{
	g_autoptr(GArray) events = list_sampled(profile, true);

	return events->len ? join_names(events, " + ") : NULL;
}

int hs_main_event_check(const struct hs_profile *profile, struct hs_err *err)
{
	if (!profile->wanted_event || profile->main_event || best_of_all(profile))
		return 0;
	g_autoptr(GArray) others = hs_other_events(profile);
	g_autofree char *names = join_names(others, ", ");

	return hs_fail(err, ENOENT, "name an event that was sampled, or leave out --event",
		       "there are no samples of '%s'%s%s", profile->wanted_event,
		       others->len ? ", only of " : "", names);
}

#include "trace/perf/perf_streams.h"

#include "trace/perf/perf_stack.h"
#include "trace/unit.h"

/* Of an x86 event select: all but the privilege, interrupt and enable bits, which perf ignores. */
#define X86_EVENT_BITS (~UINT64_C(0x530000))

static const char *const generic_names[] = {
	[PERF_COUNT_HW_CPU_CYCLES] = "cycles",
	[PERF_COUNT_HW_INSTRUCTIONS] = "instructions",
	[PERF_COUNT_HW_CACHE_REFERENCES] = "cache-references",
	[PERF_COUNT_HW_CACHE_MISSES] = "cache-misses",
	[PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = "branches",
	[PERF_COUNT_HW_BRANCH_MISSES] = "branch-misses",
	[PERF_COUNT_HW_BUS_CYCLES] = "bus-cycles",
	[PERF_COUNT_HW_STALLED_CYCLES_FRONTEND] = "stalled-cycles-frontend",
	[PERF_COUNT_HW_STALLED_CYCLES_BACKEND] = "stalled-cycles-backend",
	[PERF_COUNT_HW_REF_CPU_CYCLES] = "ref-cycles",
};

/* On a hybrid CPU, the upper half of a generic event's config names the PMU. */
static const char *generic_name_of(const struct perf_event_attr *attr)
{
	u32 number = attr->config;

	return attr->type == PERF_TYPE_HARDWARE && number < G_N_ELEMENTS(generic_names)
		       ? generic_names[number]
		       : NULL;
}

static const char *pmu_name(const struct hs_perf_header *header, u32 type)
{
	return g_hash_table_lookup(header->pmu_names, GUINT_TO_POINTER(type)) ?: "";
}

static bool is_raw_core_event(const struct hs_perf_header *header, u32 type)
{
	const char *pmu = pmu_name(header, type);

	return type == PERF_TYPE_RAW || g_str_has_prefix(pmu, "cpu_") ||
	       g_str_has_prefix(pmu, "armv");
}

static enum hs_unit raw_unit(const struct hs_session *session, u64 config)
{
	const char *cpuid = session->cpuid ?: "", *arch = session->arch ?: "";
	bool is_arm = !strcmp(arch, "aarch64") || g_str_has_prefix(arch, "arm");
	bool is_amd = strstr(cpuid, "AMD") || strstr(cpuid, "Hygon");

	return hs_raw_event_unit(is_arm	  ? HS_ARM
				 : is_amd ? HS_AMD
					  : HS_INTEL,
				 config & X86_EVENT_BITS);
}

static enum hs_unit unit_of(const struct hs_perf_header *header, const struct perf_event_attr *attr)
{
	if (hs_perf_attr_is_timer(attr))
		return HS_UNIT_NANOSECONDS;
	if (generic_name_of(attr))
		return hs_generic_event_unit((u32)attr->config);
	if (is_raw_core_event(header, attr->type))
		return raw_unit(&header->session, attr->config);
	return !strcmp(pmu_name(header, attr->type), "ibs_op") && !attr->config ? HS_UNIT_CYCLES
										: HS_UNIT_OTHER;
}

static const char *name_of(struct hs_perf_header *header, const struct hs_perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	if (event->name && *event->name)
		return event->name;
	if (generic_name_of(attr))
		return generic_name_of(attr);
	if (hs_perf_attr_is_timer(attr))
		return attr->config == PERF_COUNT_SW_CPU_CLOCK ? "cpu-clock" : "task-clock";
	g_autofree char *name = g_strdup_printf("type=%u,config=0x%llx", attr->type, attr->config);

	return g_string_chunk_insert(header->texts, name);
}

static struct hs_stream stream_of(struct hs_perf_header *header, u32 index)
{
	const struct hs_perf_event *event = hs_perf_event_at(header, index);
	const struct perf_event_attr *attr = &event->attr;

	return (struct hs_stream){
		.index = index,
		.name = name_of(header, event),
		.unit = unit_of(header, attr),
		.flags = (attr->exclude_user ? 0 : HS_STREAM_USER) |
			 (attr->exclude_kernel ? 0 : HS_STREAM_KERNEL) |
			 (attr->sample_type & PERF_SAMPLE_DATA_SRC ? HS_STREAM_MEMORY : 0) |
			 (hs_perf_attr_has_stacks(attr) ? HS_STREAM_STACKS : 0) |
			 (event->samples ? 0 : HS_STREAM_EMPTY) |
			 (attr->enable_on_exec ? HS_STREAM_PER_TASK : 0),
		.period = attr->freq ? 0 : attr->sample_period,
		.frequency = attr->freq ? attr->sample_freq : 0,
		.precise_ip = attr->precise_ip,
		.branch_sample_type = attr->sample_type & PERF_SAMPLE_BRANCH_STACK
					      ? attr->branch_sample_type ?: PERF_SAMPLE_BRANCH_ANY
					      : 0,
	};
}

/* An event that counts something else gets the name of the evidence that it comes closest to. */
static enum hs_evidence evidence_of(const struct hs_stream *stream, u32 type)
{
	if (hs_branch_stack_is_complete(stream->branch_sample_type))
		return HS_EVIDENCE_BRANCHES;
	if (stream->unit == HS_UNIT_CYCLES)
		return HS_EVIDENCE_CYCLES;
	if (type == PERF_TYPE_SOFTWARE || type == PERF_TYPE_TRACEPOINT)
		return HS_EVIDENCE_TIMER;
	if (stream->precise_ip)
		return HS_EVIDENCE_PRECISE;
	return stream->unit == HS_UNIT_OTHER ? HS_EVIDENCE_CYCLES : HS_EVIDENCE_INSTRUCTIONS;
}

/* Higher is better: what has samples, what all code causes, then by evidence and by unit. */
static int merit_of(const struct hs_perf_event *event, const struct hs_stream *stream)
{
	static const int by_unit[] = { [HS_UNIT_NANOSECONDS] = 1,
				       [HS_UNIT_CYCLES] = 2,
				       [HS_UNIT_BRANCHES] = 3,
				       [HS_UNIT_TAKEN_BRANCHES] = 4,
				       [HS_UNIT_INSTRUCTIONS] = 5 };
	int evidence = evidence_of(stream, event->attr.type);
	bool counts_branches =
		stream->unit == HS_UNIT_BRANCHES || stream->unit == HS_UNIT_TAKEN_BRANCHES;
	bool covers_code = stream->unit != HS_UNIT_OTHER &&
			   (!counts_branches || evidence == HS_EVIDENCE_BRANCHES);

	return (event->samples > 0) << 7 | covers_code << 6 | (HS_EVIDENCE_TIMER - evidence) << 3 |
	       by_unit[stream->unit];
}

/* Whether both may sample the same execution, rather than two kinds of core or two modes. */
static bool overlap(const struct hs_perf_header *header, const struct hs_stream *streams, u32 a,
		    u32 b)
{
	const struct perf_event_attr *first = &hs_perf_event_at(header, a)->attr;
	const struct perf_event_attr *second = &hs_perf_event_at(header, b)->attr;
	u32 first_pmu = generic_name_of(first) ? first->config >> 32 : first->type;
	u32 second_pmu = generic_name_of(second) ? second->config >> 32 : second->type;
	bool on_other_cores = first_pmu != second_pmu && first_pmu >= PERF_TYPE_RAW &&
			      second_pmu >= PERF_TYPE_RAW;

	return !on_other_cores &&
	       streams[a].flags & streams[b].flags & (HS_STREAM_USER | HS_STREAM_KERNEL);
}

/* An event joins the best one if it counts the same, somewhere else. */
static bool joins(const struct hs_perf_header *header, const struct hs_stream *streams, u32 best,
		  u32 index)
{
	if (streams[index].unit != streams[best].unit ||
	    (streams[index].unit == HS_UNIT_OTHER &&
	     !(streams[index].flags & streams[best].flags & HS_STREAM_MEMORY)) ||
	    !hs_perf_event_at(header, index)->samples)
		return false;
	for (u32 i = 0; i < header->events->len; i++)
		if (!(streams[i].flags & HS_STREAM_AUXILIARY) && overlap(header, streams, i, index))
			return false;
	return true;
}

enum hs_evidence hs_perf_streams_describe(struct hs_perf_header *header, struct hs_stream *streams)
{
	u32 best = 0;

	for (u32 i = 0; i < header->events->len; i++) {
		streams[i] = stream_of(header, i);
		streams[i].flags |= HS_STREAM_AUXILIARY;
		if (merit_of(hs_perf_event_at(header, i), &streams[i]) >
		    merit_of(hs_perf_event_at(header, best), &streams[best]))
			best = i;
	}
	streams[best].flags &= ~HS_STREAM_AUXILIARY;
	for (u32 i = 0; i < header->events->len; i++)
		if (joins(header, streams, best, i))
			streams[i].flags &= ~HS_STREAM_AUXILIARY;
	return evidence_of(&streams[best], hs_perf_event_at(header, best)->attr.type);
}

#include "capture/pmu/sampled_event.h"

#include "base/file.h"
#include "trace/unit.h"

#define MEMORY_FIELDS (PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT_STRUCT | PERF_SAMPLE_DATA_SRC)
#define INTEL_MEM_LOADS 0x01cd
#define INTEL_EVENLY_SPREAD_INSTRUCTIONS 0x01c0 /* INST_RETIRED.PREC_DIST */
#define IBS_PERIOD_STEP 16
#define MIN_TIMER_PERIOD_NS 10000 /* the kernel's own floor */

bool hs_pmu_is_ibs(const struct hs_pmu *pmu)
{
	return pmu && !strcmp(pmu->name, "ibs_op");
}

/* Only AMD's event codes have twelve bits. */
static bool is_amd_core(const struct hs_pmu *pmu)
{
	g_autofree char *format = hs_file_line("%s/format/event", pmu->path);

	return format && strstr(format, "32-35");
}

static enum hs_unit raw_unit(const struct hs_pmu *pmu, u64 config)
{
	if (hs_pmu_is_ibs(pmu))
		return config ? HS_UNIT_OTHER : HS_UNIT_CYCLES;
	if (!g_str_has_prefix(pmu->name, "cpu"))
		return HS_UNIT_OTHER;
	return hs_raw_event_unit(is_amd_core(pmu) ? HS_AMD : HS_INTEL, config);
}

/* These favour instructions after a stall unless asked by a code of their own. Later ones don't. */
static bool needs_code_for_even_spread(const struct hs_pmu *pmu)
{
	static const char *const models[] = { "ivybridge", "haswell", "broadwell", "skylake" };

	for (size_t i = 0; pmu->model && i < G_N_ELEMENTS(models); i++)
		if (g_str_has_suffix(pmu->model, models[i]))
			return true;
	return false;
}

static void encode_generic(u64 code, struct hs_sampled_event *event)
{
	struct perf_event_attr *attr = &event->attr;

	event->stream.unit = hs_generic_event_unit(code);
	if (hs_pmu_is_ibs(event->pmu)) {
		attr->type = event->pmu->type; /* it counts cycles unless told otherwise */
	} else if (code == PERF_COUNT_HW_INSTRUCTIONS && attr->precise_ip &&
		   needs_code_for_even_spread(event->pmu)) {
		attr->type = event->pmu->type;
		attr->config = INTEL_EVENLY_SPREAD_INSTRUCTIONS;
	} else {
		hs_pmu_encode_generic(event->pmu, code, attr);
	}
}

static void encode_timer(u64 code, struct hs_sampled_event *event)
{
	struct perf_event_attr *attr = &event->attr;
	u64 period_ns = attr->freq ? HS_NS_PER_S / attr->sample_freq : attr->sample_period;

	attr->type = PERF_TYPE_SOFTWARE;
	attr->config = code;
	attr->exclude_idle = 1;
	attr->freq = attr->pinned = 0;
	attr->sample_period = MAX(period_ns, MIN_TIMER_PERIOD_NS);
	event->stream.unit = HS_UNIT_NANOSECONDS;
}

static int encode(const struct hs_event_name *name, struct hs_sampled_event *event,
		  struct hs_err *err)
{
	if (name->form == HS_FORM_SOFTWARE) {
		encode_timer(name->code, event);
		return 0;
	}
	if (name->form == HS_FORM_GENERIC) {
		encode_generic(name->code, event);
		return 0;
	}
	int ret = hs_pmu_encode(event->pmu, name->terms, &event->attr, err);

	event->stream.unit = raw_unit(event->pmu, event->attr.config);
	return ret;
}

static void apply_settings(const struct hs_event_settings *settings, struct perf_event_attr *attr)
{
	attr->size = sizeof(*attr);
	attr->freq = !settings->period;
	attr->sample_period = settings->period ? settings->period : settings->frequency;
	attr->sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_PERIOD |
			    (settings->memory ? MEMORY_FIELDS : 0);
	attr->precise_ip = settings->precise_ip;
	attr->exclude_user = !settings->user;
	attr->exclude_kernel = !settings->kernel;
	/* Taking turns with other counters would cost samples without a trace. */
	attr->pinned = 1;
	if (!settings->branches)
		return;
	attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
	attr->branch_sample_type =
		PERF_SAMPLE_BRANCH_ANY | (settings->user ? PERF_SAMPLE_BRANCH_USER : 0) |
		(settings->kernel && !settings->only_user_branches ? PERF_SAMPLE_BRANCH_KERNEL : 0);
}

static void adapt_to_ibs(struct perf_event_attr *attr)
{
	attr->exclude_user = attr->exclude_kernel = 0;
	attr->precise_ip = 0;
	if (!attr->freq)
		attr->sample_period =
			MAX(attr->sample_period / IBS_PERIOD_STEP, 1) * IBS_PERIOD_STEP;
}

/* Golden Cove gives a load's data source only while a second event is counting. */
static int add_leader_if_needed(struct hs_sampled_event *event, struct hs_err *err)
{
	struct perf_event_attr *attr = &event->attr;

	if (!(attr->sample_type & PERF_SAMPLE_DATA_SRC) || attr->config != INTEL_MEM_LOADS ||
	    !hs_pmu_has_event(event->pmu, "mem-loads-aux"))
		return 0;
	event->has_leader = true;
	event->leader = (struct perf_event_attr){ .size = sizeof(*attr),
						  .pinned = 1,
						  .exclude_user = attr->exclude_user,
						  .exclude_kernel = attr->exclude_kernel,
						  .exclude_guest = attr->exclude_guest };
	attr->pinned = 0;
	return hs_pmu_encode(event->pmu, "mem-loads-aux", &event->leader, err);
}

static const char *stream_name(const struct hs_event_name *name, const struct hs_pmu *pmu)
{
	bool is_plain = !pmu || (!strcmp(pmu->name, "cpu") && !name->pmu[0]);
	g_autofree char *full = is_plain ? NULL : g_strdup_printf("%s/%s/", pmu->name, name->base);

	return g_intern_string(full ? full : name->base);
}

int hs_sampled_event_build(const struct hs_event_name *name, const struct hs_pmu *pmu,
			   const struct hs_event_settings *settings, struct hs_sampled_event *event,
			   struct hs_err *err)
{
	struct perf_event_attr *attr = &event->attr;
	struct hs_stream *stream = &event->stream;

	*event = (struct hs_sampled_event){ .pmu = pmu };
	apply_settings(settings, attr);
	int ret = encode(name, event, err);

	if (ret)
		return ret;
	if (hs_pmu_is_ibs(pmu))
		adapt_to_ibs(attr);
	/* A guest's addresses would be taken for the host's. IBS can exclude nothing. */
	attr->exclude_guest = pmu && !g_str_has_prefix(pmu->name, "ibs_");
	stream->name = stream_name(name, pmu);
	stream->flags = (settings->user ? HS_STREAM_USER : 0) |
			(settings->kernel ? HS_STREAM_KERNEL : 0) |
			(settings->memory ? HS_STREAM_MEMORY : 0);
	stream->period = attr->freq ? 0 : attr->sample_period;
	stream->frequency = attr->freq ? attr->sample_freq : 0;
	stream->precise_ip = attr->precise_ip;
	stream->branch_sample_type = attr->branch_sample_type;
	return pmu ? add_leader_if_needed(event, err) : 0;
}

#include "capture/pmu/pmu.h"

#include <sched.h>

#include "base/file.h"
#include "capture/host/cpus.h"

#define MAX_TERMS_LENGTH 1024

static u32 read_number(const char *path, const char *name)
{
	g_autofree char *text = hs_file_line("%s/%s", path, name);

	return text ? strtoul(text, NULL, 10) : 0;
}

struct hs_pmu *hs_pmu_find(const char *directory, const char *name)
{
	g_autofree char *path = g_build_filename(directory, name, NULL);
	u32 type = read_number(path, "type");

	if (!type)
		return NULL;
	struct hs_pmu *pmu = g_new0(struct hs_pmu, 1);

	pmu->name = g_strdup(name);
	pmu->model = hs_file_line("%s/caps/pmu_name", path);
	pmu->type = type;
	pmu->cpus = hs_file_line("%s/cpus", path);
	pmu->max_precise = read_number(path, "caps/max_precise");
	pmu->branch_depth = read_number(path, "caps/branches");
	pmu->path = g_steal_pointer(&path);
	return pmu;
}

void hs_pmu_free(struct hs_pmu *pmu)
{
	if (!pmu)
		return;
	g_free(pmu->name);
	g_free(pmu->path);
	g_free(pmu->model);
	g_free(pmu->cpus);
	g_free(pmu);
}

HS_DEFINE_ORDER(compare_types, struct hs_pmu *, HS_COMPARE((*a)->type, (*b)->type))

/* Uncore PMUs have a cpumask file instead of cpus. That of cores which are all off is empty. */
GPtrArray *hs_pmu_list_cores(const char *directory)
{
	GPtrArray *cores = g_ptr_array_new_with_free_func((GDestroyNotify)hs_pmu_free);
	g_autoptr(GDir) entries = g_dir_open(directory, 0, NULL);

	for (const char *name; entries && (name = g_dir_read_name(entries));) {
		hs_auto(hs_pmu) struct hs_pmu *pmu = hs_pmu_find(directory, name);

		if (pmu && (pmu->cpus ? *pmu->cpus : !strcmp(name, "cpu")))
			g_ptr_array_add(cores, g_steal_pointer(&pmu));
	}
	g_ptr_array_sort(cores, compare_types);
	return cores;
}

bool hs_pmu_serves(const struct hs_pmu *pmu, int cpu)
{
	const char *list = pmu->cpus;

	for (u64 first, last; list && hs_next_range(&list, &first, &last);)
		if ((u64)cpu >= first && (u64)cpu <= last)
			return true;
	return !list;
}

bool hs_pmu_move_thread_to(const struct hs_pmu *pmu)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (hs_pmu_serves(pmu, cpu))
			CPU_SET(cpu, &cpus);
	return !pmu->cpus || !sched_setaffinity(0, sizeof(cpus), &cpus);
}

static char *read_entry(const struct hs_pmu *pmu, const char *directory, const char *name)
{
	return strchr(name, '/') ? NULL : hs_file_line("%s/%s/%s", pmu->path, directory, name);
}

bool hs_pmu_has_event(const struct hs_pmu *pmu, const char *name)
{
	g_autofree char *terms = read_entry(pmu, "events", name);

	return terms;
}

static __u64 *config_named(struct perf_event_attr *attr, const char *name)
{
	if (!strcmp(name, "config"))
		return &attr->config;
	if (!strcmp(name, "config1"))
		return &attr->config1;
	return !strcmp(name, "config2") ? &attr->config2 : NULL;
}

/* Spreads @value over the bits that a format like "config:0-7,32-35" names, if it fits. */
static bool place_field(struct perf_event_attr *attr, const char *format, u64 value)
{
	g_auto(GStrv) parts = g_strsplit(format, ":", 2);
	__u64 *config = parts[0] && parts[1] ? config_named(attr, parts[0]) : NULL;

	if (!config)
		return false;
	const char *bits = parts[1];

	for (u64 first, last; hs_next_range(&bits, &first, &last);)
		for (u64 bit = first; bit <= MIN(last, 63); bit++, value >>= 1)
			*config = (*config & ~(UINT64_C(1) << bit)) | (value & 1) << bit;
	return !value;
}

static int encode_field(const struct hs_pmu *pmu, const char *term, struct perf_event_attr *attr,
			struct hs_err *err)
{
	g_autofree char *name = g_strndup(term, strcspn(term, "="));
	const char *text = term[strlen(name)] ? term + strlen(name) + 1 : "1";
	g_autofree char *format = config_named(attr, name) ? g_strconcat(name, ":0-63", NULL)
							   : read_entry(pmu, "format", name);
	bool is_hex = !g_ascii_strncasecmp(text, "0x", 2);
	guint64 value;

	if (!format)
		return hs_fail(
			err, ENOENT,
			"give a vendor's event by the code that 'perf list --details' prints; "
			"other names are in the events and format directories in " HS_PMU_DIRECTORY,
			"the PMU %s has no event or field '%s'", pmu->name, name);
	if (!g_ascii_string_to_unsigned(text + (is_hex ? 2 : 0), is_hex ? 16 : 10, 0, UINT64_MAX,
					&value, NULL))
		return hs_fail(err, EINVAL, "write it like 60 or 0x3c", "'%s' is no value for %s",
			       text, name);
	if (!place_field(attr, format, value))
		return hs_fail(err, ERANGE, NULL, "%s does not fit the field %s (%s) of the PMU %s",
			       text, name, format, pmu->name);
	return 0;
}

int hs_pmu_encode(const struct hs_pmu *pmu, const char *terms, struct perf_event_attr *attr,
		  struct hs_err *err)
{
	if (strlen(terms) > MAX_TERMS_LENGTH)
		return hs_fail(err, E2BIG, NULL, "an event has more than %d characters",
			       MAX_TERMS_LENGTH);
	g_auto(GStrv) list = g_strsplit(terms, ",", 0);

	attr->type = pmu->type;
	attr->config = attr->config1 = attr->config2 = 0;
	for (char **term = list; *term; term++) {
		g_autofree char *event = read_entry(pmu, "events", g_strstrip(*term));
		g_auto(GStrv) fields = g_strsplit(event ? event : *term, ",", 0);

		for (char **field = fields; *field; field++) {
			int ret = encode_field(pmu, *field, attr, err);

			if (ret)
				return ret;
		}
	}
	return 0;
}

/* With no type in the upper half, the kernel would count on one kind of core only. */
void hs_pmu_encode_generic(const struct hs_pmu *pmu, u64 event, struct perf_event_attr *attr)
{
	attr->type = PERF_TYPE_HARDWARE;
	attr->config = event | (pmu->cpus ? (u64)pmu->type << PERF_PMU_TYPE_SHIFT : 0);
	attr->config1 = attr->config2 = 0;
}

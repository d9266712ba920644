/* Numbers and layouts are those of tools/perf/util/header.[ch] in Linux. */
#include "trace/perf/perf_features.h"

#define MISC_BUILD_ID_SIZE (1 << 15)

enum feature {
	FEATURE_BUILD_IDS = 2,
	FEATURE_HOST = 3,
	FEATURE_KERNEL = 4,
	FEATURE_ARCH = 6,
	FEATURE_CPU_COUNT = 7,
	FEATURE_CPU_NAME = 8,
	FEATURE_CPUID = 9,
	FEATURE_COMMAND = 11,
	FEATURE_EVENT_NAMES = 12,
	FEATURE_PMU_NAMES = 16,
	FEATURE_CLOCK = 29,
};

static struct hs_cursor get_padded(struct hs_cursor *in)
{
	return hs_cursor_part(in, hs_cursor_u32(in));
}

static const char *get_text(struct hs_perf_header *header, struct hs_cursor *in)
{
	struct hs_cursor padded = get_padded(in);

	return g_string_chunk_insert(header->texts, hs_cursor_string(&padded));
}

/* x86 is "GenuineIntel,6,85,4" here, and "GenuineIntel-6-55-4" everywhere else. */
static const char *get_cpuid(struct hs_perf_header *header, struct hs_cursor *in)
{
	const char *text = get_text(header, in);
	g_auto(GStrv) parts = g_strsplit(text, ",", 5);

	if (g_strv_length(parts) != 4)
		return text;
	g_autofree char *cpuid =
		g_strdup_printf("%s-%s-%lX-%lX", parts[0], parts[1], strtoul(parts[2], NULL, 10),
				strtoul(parts[3], NULL, 10));

	return g_string_chunk_insert(header->texts, cpuid);
}

void hs_perf_build_id_read(struct hs_perf_header *header, u16 misc, struct hs_cursor in)
{
	u16 mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;

	hs_cursor_bytes(&in, sizeof(u32)); /* the machine's pid */
	const void *bytes = hs_cursor_bytes(&in, HS_BUILD_ID_MAX);
	u8 size = hs_cursor_u32(&in);
	const char *path = hs_cursor_string(&in);
	struct hs_build_id id =
		hs_build_id_from(bytes, misc & MISC_BUILD_ID_SIZE ? size : HS_BUILD_ID_MAX);

	if (in.overrun || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
	    mode == PERF_RECORD_MISC_GUEST_USER)
		return;
	if (g_str_has_prefix(path, HS_PERF_KERNEL_PATH) ||
	    (mode == PERF_RECORD_MISC_KERNEL && strstr(path, "vmlinux")))
		header->session.kernel_build_id = id;
	else
		hs_perf_build_ids_add(header->build_ids, path, &id);
}

static void get_build_ids(struct hs_perf_header *header, struct hs_cursor *in)
{
	while (hs_cursor_left(in)) {
		hs_cursor_bytes(in, sizeof(u32)); /* the record's type */
		u16 misc = hs_cursor_u16(in);
		u64 size = hs_cursor_u16(in);

		hs_perf_build_id_read(header, misc,
				      hs_cursor_part(in, size - sizeof(struct perf_event_header)));
	}
}

static void get_command(struct hs_perf_header *header, struct hs_cursor *in)
{
	g_autoptr(GString) command = g_string_new(NULL);

	for (u32 words = hs_cursor_u32(in); words && hs_cursor_left(in); words--) {
		struct hs_cursor word = get_padded(in);

		g_string_append(command, command->len ? " " : "");
		g_string_append(command, hs_cursor_string(&word));
	}
	header->session.target = g_string_chunk_insert(header->texts, command->str);
}

static void get_event_names(struct hs_perf_header *header, struct hs_cursor *in)
{
	u32 count = hs_cursor_u32(in), attr_size = hs_cursor_u32(in);

	for (u32 i = 0; i < MIN(count, HS_MAX_STREAMS); i++) {
		hs_cursor_bytes(in, attr_size);
		u32 id_count = hs_cursor_u32(in);
		const char *name = get_text(header, in);
		struct hs_cursor ids = hs_cursor_part(in, id_count * sizeof(u64));
		u64 number = hs_u64map_get(&header->event_by_id, hs_cursor_u64(&ids)) ?: i + 1;

		if (in->overrun)
			return;
		if (number <= header->events->len)
			hs_perf_event_at(header, number - 1)->name = name;
	}
}

static void get_pmu_names(struct hs_perf_header *header, struct hs_cursor *in)
{
	for (u32 count = hs_cursor_u32(in); count && hs_cursor_left(in); count--) {
		u32 type = hs_cursor_u32(in);

		g_hash_table_replace(header->pmu_names, GUINT_TO_POINTER(type),
				     (char *)get_text(header, in));
	}
}

void hs_perf_feature_read(struct hs_perf_header *header, u64 feature, struct hs_cursor in)
{
	struct hs_session *session = &header->session;

	switch (feature) {
	case FEATURE_BUILD_IDS:
		get_build_ids(header, &in);
		break;
	case FEATURE_HOST:
		session->host = get_text(header, &in);
		break;
	case FEATURE_KERNEL:
		session->kernel = get_text(header, &in);
		break;
	case FEATURE_ARCH:
		session->arch = get_text(header, &in);
		break;
	case FEATURE_CPU_COUNT:
		hs_cursor_bytes(&in, sizeof(u32)); /* those present; those online follow */
		session->cpu_count = hs_cursor_u32(&in);
		break;
	case FEATURE_CPU_NAME:
		session->cpu_name = get_text(header, &in);
		break;
	case FEATURE_CPUID:
		session->cpuid = get_cpuid(header, &in);
		break;
	case FEATURE_COMMAND:
		get_command(header, &in);
		break;
	case FEATURE_EVENT_NAMES:
		get_event_names(header, &in);
		break;
	case FEATURE_PMU_NAMES:
		get_pmu_names(header, &in);
		break;
	case FEATURE_CLOCK:
		hs_cursor_bytes(&in, sizeof(u64)); /* version and clock id */
		session->run_id = session->unix_time_ns = hs_cursor_u64(&in);
		header->clock_ns = hs_cursor_u64(&in);
		break;
	default:
		break;
	}
}

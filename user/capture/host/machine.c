#include "capture/host/machine.h"

#include "base/file.h"

/* Only the first CPU's paragraph: the rest is slow to read on a large machine. */
static GHashTable *read_cpuinfo(void)
{
	GHashTable *fields = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	FILE *file = fopen("/proc/cpuinfo", "re");
	g_autofree char *line = NULL;
	size_t capacity;

	while (file && getline(&line, &capacity, file) > 0 && strchr(line, ':')) {
		char *value = line, *name = strsep(&value, ":");

		g_hash_table_insert(fields, g_strdup(g_strstrip(name)),
				    g_strdup(g_strstrip(value)));
	}
	if (file)
		fclose(file);
	return fields;
}

static const char *field(GHashTable *cpuinfo, const char *name)
{
	return g_hash_table_lookup(cpuinfo, name) ?: "";
}

static unsigned number(GHashTable *cpuinfo, const char *name)
{
	return g_ascii_strtoull(field(cpuinfo, name), NULL, 10);
}

void hs_machine_read(struct hs_machine *machine)
{
	g_autoptr(GHashTable) cpuinfo = read_cpuinfo();
	g_autofree char *midr =
		hs_file_line("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1");

	*machine =
		(struct hs_machine){ .is_virtual = strstr(field(cpuinfo, "flags"), " hypervisor"),
				     .online_cpus = sysconf(_SC_NPROCESSORS_ONLN) };
	uname(&machine->system);
	g_strlcpy(machine->cpu_name, field(cpuinfo, "model name"), sizeof(machine->cpu_name));
	if (midr)
		g_strlcpy(machine->cpuid, midr, sizeof(machine->cpuid));
	else
		snprintf(machine->cpuid, sizeof(machine->cpuid), "%s-%u-%X-%X",
			 field(cpuinfo, "vendor_id"), number(cpuinfo, "cpu family"),
			 number(cpuinfo, "model"), number(cpuinfo, "stepping"));
}

s64 hs_kernel_setting(const char *name, s64 fallback)
{
	g_autofree char *text = hs_file_line("/proc/sys/kernel/%s", name);

	return text ? g_ascii_strtoll(text, NULL, 10) : fallback;
}

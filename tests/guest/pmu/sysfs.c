// SPDX-License-Identifier: GPL-2.0
/* format/, events/, caps/ and cpus, as the real drivers show them for each model. */
#include <linux/device.h>

#include "pmu.h"

enum audience {
	SKYLAKE = 1,
	BIG_CORE = 2,
	ATOM = 4,
	AMD = 8,
	IBS = 16,
	INTEL = SKYLAKE | BIG_CORE | ATOM,
	CORES = INTEL | AMD,
	NEEDS_PEBS = 32,
	NEEDS_BRS = 64,
};

struct text_file {
	struct device_attribute attribute;
	enum audience audience;
	const char *text;
};

static const struct unit *unit_of_device(struct device *device)
{
	return container_of((struct pmu *)dev_get_drvdata(device), struct unit, pmu);
}

static enum audience audience_of(const struct unit *unit)
{
	if (unit->kind != UNIT_CORE)
		return unit->kind == UNIT_ATOM ? ATOM : IBS;
	if (pmu_model.amd)
		return AMD;
	return pmu_model.metrics ? BIG_CORE : SKYLAKE;
}

static ssize_t show_text(struct device *device, struct device_attribute *attribute, char *page)
{
	return sysfs_emit(page, "%s\n", container_of(attribute, struct text_file, attribute)->text);
}

static umode_t text_mode(struct kobject *object, struct attribute *attribute, int index)
{
	const struct text_file *file = container_of(attribute, struct text_file, attribute.attr);

	if ((file->audience & NEEDS_PEBS && !pmu_model.max_precise) ||
	    (file->audience & NEEDS_BRS && !pmu_model.brs))
		return 0;
	return file->audience & audience_of(unit_of_device(kobj_to_dev(object))) ? 0444 : 0;
}

#define TEXT(audience, name, text) \
	(&((struct text_file){ { { name, 0444 }, show_text }, audience, text }).attribute.attr)

static struct attribute *formats[] = {
	TEXT(INTEL, "event", "config:0-7"),
	TEXT(AMD, "event", "config:0-7,32-35"),
	TEXT(CORES, "umask", "config:8-15"),
	TEXT(CORES, "edge", "config:18"),
	TEXT(INTEL, "pc", "config:19"),
	TEXT(SKYLAKE, "any", "config:21"),
	TEXT(CORES, "inv", "config:23"),
	TEXT(CORES, "cmask", "config:24-31"),
	TEXT(INTEL, "offcore_rsp", "config1:0-63"),
	TEXT(INTEL, "ldlat", "config1:0-15"),
	TEXT(SKYLAKE | BIG_CORE, "frontend", "config1:0-23"),
	TEXT(IBS, "cnt_ctl", "config:19"),
	NULL,
};

static struct attribute *events[] = {
	TEXT(INTEL, "cpu-cycles", "event=0x3c"),
	TEXT(AMD, "cpu-cycles", "event=0x76"),
	TEXT(CORES, "instructions", "event=0xc0"),
	TEXT(INTEL, "branch-instructions", "event=0xc4"),
	TEXT(AMD, "branch-instructions", "event=0xc2"),
	TEXT(INTEL, "branch-misses", "event=0xc5"),
	TEXT(AMD, "branch-misses", "event=0xc3"),
	TEXT(INTEL, "cache-references", "event=0x2e,umask=0x4f"),
	TEXT(INTEL, "cache-misses", "event=0x2e,umask=0x41"),
	TEXT(INTEL, "ref-cycles", "event=0x00,umask=0x03"),
	TEXT(SKYLAKE | BIG_CORE | NEEDS_PEBS, "mem-loads", "event=0xcd,umask=0x1,ldlat=3"),
	TEXT(ATOM | NEEDS_PEBS, "mem-loads", "event=0xd0,umask=0x5,ldlat=3"),
	TEXT(BIG_CORE | NEEDS_PEBS, "mem-loads-aux", "event=0x03,umask=0x82"),
	TEXT(SKYLAKE | NEEDS_PEBS, "mem-stores", "event=0xd0,umask=0x82"),
	TEXT(BIG_CORE | NEEDS_PEBS, "mem-stores", "event=0xcd,umask=0x2"),
	TEXT(ATOM | NEEDS_PEBS, "mem-stores", "event=0xd0,umask=0x6"),
	TEXT(AMD | NEEDS_BRS, "branch-brs", "event=0xc4"),
	TEXT(ATOM, "topdown-retiring", "event=0xc2,umask=0x0"),
	TEXT(ATOM, "topdown-bad-spec", "event=0x73,umask=0x0"),
	TEXT(ATOM, "topdown-fe-bound", "event=0x71,umask=0x0"),
	TEXT(ATOM, "topdown-be-bound", "event=0x74,umask=0x0"),
	TEXT(BIG_CORE, "slots", "event=0x00,umask=0x4"),
	TEXT(BIG_CORE, "topdown-retiring", "event=0x00,umask=0x80"),
	TEXT(BIG_CORE, "topdown-bad-spec", "event=0x00,umask=0x81"),
	TEXT(BIG_CORE, "topdown-fe-bound", "event=0x00,umask=0x82"),
	TEXT(BIG_CORE, "topdown-be-bound", "event=0x00,umask=0x83"),
	TEXT(BIG_CORE, "topdown-heavy-ops", "event=0x00,umask=0x84"),
	TEXT(BIG_CORE, "topdown-br-mispredict", "event=0x00,umask=0x85"),
	TEXT(BIG_CORE, "topdown-fetch-lat", "event=0x00,umask=0x86"),
	TEXT(BIG_CORE, "topdown-mem-bound", "event=0x00,umask=0x87"),
	NULL,
};

static ssize_t max_precise_show(struct device *device, struct device_attribute *file, char *page)
{
	return sysfs_emit(page, "%d\n", pmu_model.max_precise);
}

static ssize_t branches_show(struct device *device, struct device_attribute *file, char *page)
{
	return sysfs_emit(page, "%d\n", pmu_model.branches);
}

static ssize_t pmu_name_show(struct device *device, struct device_attribute *file, char *page)
{
	return sysfs_emit(page, "emulated_%s\n", pmu_model.name);
}

static ssize_t cpus_show(struct device *device, struct device_attribute *file, char *page)
{
	int cpu = unit_of_device(device)->only_cpu;

	if (cpu == NO_CPU)
		return sysfs_emit(page, "\n");
	return cpumap_print_to_pagebuf(true, page, cpu < 0 ? cpu_present_mask : cpumask_of(cpu));
}

static DEVICE_ATTR_RO(max_precise);
static DEVICE_ATTR_RO(branches);
static DEVICE_ATTR_RO(pmu_name);
static DEVICE_ATTR_RO(cpus);

static struct attribute *capabilities[] = { &dev_attr_max_precise.attr, &dev_attr_branches.attr,
					    &dev_attr_pmu_name.attr, NULL };
static struct attribute *cpus[] = { &dev_attr_cpus.attr, NULL };

static umode_t cpus_mode(struct kobject *object, struct attribute *attribute, int index)
{
	return pmu_model.hybrid ? 0444 : 0;
}

static const struct attribute_group format_group = { "format", text_mode, .attrs = formats };
static const struct attribute_group event_group = { "events", text_mode, .attrs = events };
static const struct attribute_group capability_group = { "caps", .attrs = capabilities };
static const struct attribute_group cpus_group = { .is_visible = cpus_mode, .attrs = cpus };

const struct attribute_group *pmu_core_attributes[] = { &format_group, &event_group,
							&capability_group, &cpus_group, NULL };
const struct attribute_group *pmu_ibs_attributes[] = { &format_group, NULL };

#include "mock_sysfs.h"

#include "base/file.h"
#include "unit.h"

static const char intel_core[] = "format/event config:0-7;format/umask config:8-15;"
				 "format/inv config:23;format/cmask config:24-31;"
				 "format/ldlat config1:0-15;caps/max_precise 3;caps/branches 32;"
				 "events/instructions event=0xc0";

/* @files is "PATH TEXT;PATH TEXT..." */
static void add(const char *directory, const char *pmu, const char *files)
{
	g_auto(GStrv) list = g_strsplit(files, ";", 0);
	struct hs_err err;

	for (char **file = list; *file; file++) {
		g_auto(GStrv) parts = g_strsplit(*file, " ", 2);
		g_autofree char *path = g_build_filename(directory, pmu, parts[0], NULL);
		g_autofree char *parent = g_path_get_dirname(path);

		assert_ok(hs_file_write(parent, strrchr(path, '/') + 1, parts[1], strlen(parts[1]),
					&err));
	}
}

static const char *make_machine(const char *name)
{
	const char *directory = scratch_path(name);

	add(directory, "software", "type 1");
	add(directory, "uncore_imc", "type 14;cpumask 0");
	return directory;
}

const char *mock_sysfs_skylake(void)
{
	const char *directory = make_machine("skylake");

	add(directory, "cpu", intel_core);
	add(directory, "cpu",
	    "type 4;caps/pmu_name skylake;events/mem-loads event=0xcd,umask=0x1,ldlat=3");
	return directory;
}

const char *mock_sysfs_alder_lake(void)
{
	const char *directory = make_machine("alder_lake");

	add(directory, "cpu_core", intel_core);
	add(directory, "cpu_core",
	    "type 4;cpus 0-3,8;events/mem-loads event=0xcd,umask=0x1,ldlat=3;"
	    "events/mem-loads-aux event=0x03,umask=0x82");
	add(directory, "cpu_atom", intel_core);
	add(directory, "cpu_atom",
	    "type 10;cpus 4-7;events/mem-loads event=0xd0,umask=0x5,ldlat=3");
	return directory;
}

const char *mock_sysfs_haswell(bool smt)
{
	const char *directory = make_machine(smt ? "haswell_smt" : "haswell");

	add(directory, "cpu", intel_core);
	add(directory, "cpu",
	    "type 4;events/cpu-cycles event=0x3c;events/topdown-total-slots event=0x3c,umask=0x0;"
	    "events/topdown-total-slots.scale 4;events/topdown-slots-issued event=0xe,umask=0x1;"
	    "events/topdown-slots-retired event=0xc2,umask=0x2;"
	    "events/topdown-fetch-bubbles event=0x9c,umask=0x1;"
	    "events/topdown-recovery-bubbles event=0xd,umask=0x3,cmask=1;"
	    "events/topdown-recovery-bubbles.scale 4");
	if (smt)
		add(directory, "cpu", "events/topdown-total-slots event=0x3c,umask=0x0,any=1");
	return directory;
}

const char *mock_sysfs_zen4(void)
{
	const char *directory = make_machine("zen4");

	add(directory, "cpu",
	    "type 4;format/event config:0-7,32-35;format/umask config:8-15;caps/max_precise 0;"
	    "caps/branches 16");
	add(directory, "ibs_op", "type 11;format/cnt_ctl config:19");
	return directory;
}

const char *mock_sysfs_empty(void)
{
	return make_machine("empty");
}

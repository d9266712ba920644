/* Finds and reads the events and metrics of one CPU, from Linux's tables or the built-in models. */
#pragma once

#include "base/error.h"
#include "base/json.h"

#define HS_TABLE_MAX_FILE_SIZE (16 << 20)
#define HS_TABLE_MAX_MAPFILE_SIZE (64 << 10)

/* A field of our own, in place of a formula: why a node can have no value. */
#define HS_TABLE_UNAVAILABLE "Unavailable"

struct hs_table {
	const char *cpuid; /* interned, as are @origin and @caveat */
	const char *origin; /* "built-in model", or "skylake table v59" */
	const char *caveat; /* why tables that exist were passed over, or NULL */
	bool built_in;
	bool too_old; /* the tables that were passed over lack thresholds */
	json_t *entries; /* pmu-events objects; of two with one unit and name, the first counts */
};

/* As @directory, asks for the built-in model although tables may be installed. */
#define HS_TABLES_BUILT_IN "built-in"

/*
 * Reads the table for @cpuid under @directory or, if that is NULL, from the installed tables.
 * The built-in model fills its gaps, and stands in if there is none.
 */
int hs_table_load(const char *directory, const char *cpuid, struct hs_table **out,
		  struct hs_err *err);
void hs_table_free(struct hs_table *table);
HS_DEFINE_AUTO(hs_table, hs_table_free)

/* Where under @directory the mapfile.csv of @arch is, for g_free(); or NULL. */
char *hs_table_arch_directory(const char *directory, const char *arch);

/* The directory of the installed tables, for g_free(); or NULL. */
char *hs_table_installed(void);
/* Where `hwsamp tables install` puts them, for g_free(). */
char *hs_table_install_directory(bool system_wide);

/* A field of an entry; NULL if it is absent, empty or not text. */
const char *hs_table_text(const json_t *entry, const char *key);
/* "cpu" for an entry that names none. */
const char *hs_table_unit(const json_t *entry);
/* Its level in the Top-down tree, or 0. */
int hs_table_level(const json_t *entry);

/* The file at @path under user/tma/models as it was at build time, or NULL. */
const char *hs_table_built_in_file(const char *path);

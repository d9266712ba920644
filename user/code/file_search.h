/* The places, beside its own path, that may hold a binary or its debug file. */
#pragma once

#include "code/debuginfod.h"
#include "code/elf_file.h"

struct hs_file_search {
	char *symfs; /* or NULL */
	bool reads_installed_files; /* this machine's debug packages, and debug links */
	bool reads_build_id_caches; /* perf's */
	struct hs_debuginfod *debuginfod; /* or NULL */
};

/* @name without the " (deleted)" that the kernel adds to it, for g_free(). */
char *hs_path_before_deletion(const char *name);

/* Each returns a file of the build @id, or NULL. */
struct hs_elf_file *hs_search_binary(const struct hs_file_search *search,
				     const struct hs_build_id *id);
/* It need not hold the code. @name is that of the binary. */
struct hs_elf_file *hs_search_symbols(const struct hs_file_search *search,
				      const struct hs_build_id *id, const char *name);

/* The path of perf's copy of that kernel's symbols, for g_free(); or NULL. */
char *hs_search_kallsyms(const struct hs_file_search *search, const struct hs_build_id *id);

/* The separate debug file of @file, which its users call @name; or NULL. */
struct hs_elf_file *hs_search_debug_file(const struct hs_file_search *search,
					 const struct hs_elf_file *file, const char *name);

/* Something on this machine that can say what code an image holds. */
#pragma once

#include "base/build_id.h"
#include "code/extents.h"
#include "code/file_search.h"
#include "code/function.h"

struct hs_frame_rule;

struct hs_provider {
	/* A new function that holds @offset, or NULL. Those it returns never overlap. */
	struct hs_function *(*load)(struct hs_provider *provider, u64 offset);
	void (*close)(struct hs_provider *provider);
	struct hs_build_id build_id;
	/* For functions that name it as their lines_provider, or their inlines_provider. */
	void (*load_lines)(struct hs_provider *provider, struct hs_function *function);
	void (*load_inlines)(struct hs_provider *provider, struct hs_function *function);
	void (*expect_lines)(struct hs_provider *provider); /* a hint; may be NULL */
	bool has_packaged_lines; /* they come from the distribution's debug package */
	/* As hs_frame_table_find(); may be NULL. */
	const struct hs_frame_rule *(*frame_rule)(struct hs_provider *provider, u64 offset,
						  bool is_call);
	/* For a function from a recording; the kernel has neither. False if its code differs. */
	bool (*may_hold)(struct hs_provider *provider, const struct hs_function *recorded);
	/* A new function for its byte at @offset, with what name and lines there are. Never NULL.
	 */
	struct hs_function *(*complete)(struct hs_provider *provider,
					const struct hs_function *recorded, u64 offset);
};

/* Takes @file, which its users call @name. @search is for its debug file, and must outlive it. */
struct hs_provider *hs_elf_provider_new(struct hs_elf_file *file, const char *name,
					const struct hs_file_search *search);

/* A way to name the running kernel's addresses. A symbol is valid until the next call. */
struct hs_kernel_symbols {
	void *context;
	bool (*find)(void *context, u64 address, struct hs_extent *symbol);
	void (*destroy)(void *context);
};

struct hs_kernel_symbols hs_kallsyms_read(void);
/* From a copy made in any boot, for one in which the kernel's code began at @kernel_start. */
struct hs_kernel_symbols hs_kallsyms_read_copy(const char *path, u64 kernel_start);
/* A kernel that is not running, so without its code. Takes @symbols. */
struct hs_provider *hs_kernel_names_provider_open(struct hs_kernel_symbols symbols);
/* The running kernel. Takes @symbols. */
struct hs_provider *hs_kernel_provider_open(struct hs_kernel_symbols symbols);
struct hs_build_id hs_kernel_build_id(void);

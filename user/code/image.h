/* An image is one build of one file, or the kernel. Code is (image, offset), never an address. */
#pragma once

#include "base/error.h"
#include "base/u64map.h"
#include "code/provider.h"

#define HS_KERNEL_NAME "[kernel]"
#define HS_ANON_NAME "[anon]"
#define HS_JIT_NAME "[jit]"
#define HS_VDSO_NAME "[vdso]"
#define HS_UNKNOWN_NAME "[unknown]"
#define HS_GUEST_NAME "[guest]"

/* Whether a mapping of this name has no ordinary file behind it. */
static inline bool hs_may_hold_jit_code(const char *path)
{
	static const char *const prefixes[] = {
		"//anon", HS_ANON_NAME, "/memfd:", "/dev/zero", "/anon_hugepage", "/SYSV", "[heap]"
	};

	/* It is asked of every mapping, and most differ in their second character. */
	for (size_t i = 0; *path && i < G_N_ELEMENTS(prefixes); i++)
		if (path[1] == prefixes[i][1] && g_str_has_prefix(path, prefixes[i]))
			return true;
	return false;
}

struct hs_image_key {
	const char *name;
	struct hs_build_id build_id;
	u64 device, inode; /* count only without a build id */
	u64 scope; /* tells apart images that are not the same in every process or workload */
	u64 generation; /* of the inode; 0 if unknown */
};

/* Why a file of an image's name was not used. */
enum hs_refusal {
	HS_NOT_REFUSED,
	HS_REFUSED_BUILD_ID,
	HS_REFUSED_INODE,
	HS_REFUSED_REWRITTEN,
	HS_REFUSED_HOST,
	HS_REFUSED_CODE,
	HS_REFUSED_DEBUG_FILE,
	HS_REFUSED_UNREADABLE,
};

/* Where code comes from. */
enum hs_code_origin {
	HS_CODE_RECORDED, /* the recording's own, and files only if the user asks for them */
	HS_CODE_FILES, /* files on this machine whose build id fits */
	HS_CODE_LIVE, /* the running system, by way of the process that maps it */
};

struct hs_image {
	struct hs_image_key key;
	enum hs_code_origin origin;
	GTree *functions; /* those known so far */
	struct hs_provider *provider; /* or NULL */
	struct hs_image *identified; /* the same file, once its build id has been read */
	struct hs_image *successor; /* live: what has since been written over its file */
	u64 first_sampled_unix_ns; /* live */
	bool was_sought; /* for a recording, where a second look would find no more */
	bool has_code; /* in the recording */
	enum hs_refusal refusal; /* see code/unnamed.h */
	struct hs_u64map sites; /* by offset; the profile's */
	u64 samples;
};

/* Finds the function that holds @offset, loading it if need be. NULL if none is known. */
struct hs_function *hs_image_function_at(struct hs_image *image, u64 offset);
/* Takes @function. If one that is known overlaps it, only what that one lacks is kept. */
void hs_image_add_function(struct hs_image *image, struct hs_function *function);

struct hs_images {
	GHashTable *by_key;
	GPtrArray *all;
	enum hs_code_origin origin;
	struct hs_file_search search;
	bool names_afterwards; /* files may add to the code in a recording */
	u64 recorded_unix_ns; /* a file that changed later is not the one that ran; 0 if unknown */
	bool is_of_other_host;
	u64 kernel_start; /* in a perf.data; 0 if unknown */
	struct hs_provider *(*open_kernel)(void); /* for HS_CODE_LIVE; may be NULL */
};

void hs_images_init(struct hs_images *images, enum hs_code_origin origin, const char *symfs);
void hs_images_release(struct hs_images *images);
/* Touches no file. Images live as long as @images. */
struct hs_image *hs_images_get(struct hs_images *images, const struct hs_image_key *key);

struct hs_mapped_at {
	u32 pid;
	u64 start, end;
	u64 sampled_ns;
};

/* Looks for the image's code, and returns the image to use from now on: see @identified. */
struct hs_image *hs_images_locate(struct hs_images *images, struct hs_image *image,
				  const struct hs_mapped_at *where);
/* Takes @function from a recording, and adds the names and lines that files have for it. */
void hs_images_add_recorded(struct hs_images *images, struct hs_image *image,
			    struct hs_function *function);

#include "code/unnamed.h"

#define GIVE_THE_BUILD "put the build that ran in a directory, and give --symfs DIR"
#define VOUCH "if it is a copy of the file that ran, give --symfs /; else " GIVE_THE_BUILD

static const struct {
	const char *phrase, *cause, *remedy;
} refusals[] = {
	[HS_REFUSED_BUILD_ID] = { "its file is now another build", "its build id differs",
				  GIVE_THE_BUILD },
	[HS_REFUSED_INODE] = { "its file has been replaced, or is another machine's",
			       "no build id was recorded, and its inode differs", VOUCH },
	[HS_REFUSED_REWRITTEN] = { "its file has been written anew since it ran",
				   "no build id was recorded, and it has been written anew since it ran",
				   VOUCH },
	[HS_REFUSED_HOST] = { "its file is another machine's",
			      "no build id was recorded, and it ran on another machine", VOUCH },
	[HS_REFUSED_CODE] = { "the file that was found for it has other code",
			      "its code differs from that in the recording", GIVE_THE_BUILD },
	[HS_REFUSED_DEBUG_FILE] = { "only its debug file was found",
				    "what was found is only its debug file",
				    "put the binary under --symfs too, and call its debug file NAME.debug" },
	[HS_REFUSED_UNREADABLE] = { "its file is not ELF, or may not be read",
				    "it is not an ELF file, or may not be read",
				    "check its permissions, or " GIVE_THE_BUILD },
};

static const char *why_no_file(const struct hs_image *image)
{
	const char *name = image->key.name;

	if (!strcmp(name, HS_UNKNOWN_NAME))
		return "no mapping of its address was recorded";
	if (!strcmp(name, HS_JIT_NAME))
		return "its JIT compiler gave it none";
	if (!strcmp(name, HS_KERNEL_NAME))
		return image->origin == HS_CODE_FILES && !image->provider
			       ? "the kernel hides its symbols, or is of another boot and not in perf's cache"
			       : "the kernel had no symbol for it, or hid its symbols";
	if (!strcmp(name, HS_VDSO_NAME))
		return image->provider || image->has_code ? NULL : "that vDSO was not found";
	if (hs_may_hold_jit_code(name) && !image->provider && !image->has_code)
		return "it has no file, and no perf map or jitdump names it";
	return name[0] == '/' ? NULL : "it has no file on the machine that recorded it";
}

const char *hs_why_unnamed(const struct hs_image *image, const struct hs_function *function)
{
	if (function && function->name)
		return NULL;
	const char *why = why_no_file(image);

	if (why || image->refusal)
		return why ?: refusals[image->refusal].phrase;
	if (function)
		return image->origin == HS_CODE_RECORDED && !image->provider
			       ? "its file had no symbol for it; --symfs can add them"
			       : "its file has no symbol for it, and no debug file gave one";
	if (image->origin == HS_CODE_RECORDED)
		return "its code is not in the recording; --symfs can add it";
	return image->provider ? "it lies outside the code of its file" : "its file was not found";
}

bool hs_explain_refusal(const struct hs_image *image, struct hs_err *warning)
{
	const struct hs_image_key *key = &image->key;

	if (!image->refusal || (image->refusal == HS_REFUSED_UNREADABLE && !image->samples))
		return false;
	g_autofree char *recorded = image->refusal == HS_REFUSED_BUILD_ID
					    ? g_strdup_printf(" from %s, which was recorded",
							      hs_build_id_text(&key->build_id).hex)
					    : NULL;

	hs_err_set(warning, refusals[image->refusal].remedy, "refused %s: %s%s", key->name,
		   refusals[image->refusal].cause, recorded ?: "");
	return true;
}

/* The library is loaded on first use: with libcurl, it would double hwsamp's start-up time. */
#include "code/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>

#define LIBRARY "libdebuginfod.so.1"
#define FUNCTION_OF(library, name) ((typeof(name) *)dlsym(library, #name))

struct hs_debuginfod {
	void *library;
	debuginfod_client *client;
	bool has_failed;
	struct hs_err failure;
};

struct hs_debuginfod *hs_debuginfod_new(void)
{
	const char *urls = g_getenv(DEBUGINFOD_URLS_ENV_VAR) ?: "";

	return urls[strspn(urls, " ")] ? g_new0(struct hs_debuginfod, 1) : NULL;
}

void hs_debuginfod_free(struct hs_debuginfod *debuginfod)
{
	if (debuginfod && debuginfod->client)
		FUNCTION_OF(debuginfod->library, debuginfod_end)(debuginfod->client);
	g_free(debuginfod);
}

static void begin(struct hs_debuginfod *debuginfod)
{
	debuginfod->library = dlopen(LIBRARY, RTLD_LAZY);
	if (debuginfod->library)
		debuginfod->client = FUNCTION_OF(debuginfod->library, debuginfod_begin)();
	debuginfod->has_failed = !debuginfod->client;
	if (debuginfod->has_failed)
		hs_err_set(&debuginfod->failure, "install libdebuginfod1, or unset DEBUGINFOD_URLS",
			   "debuginfod was not asked for names: " LIBRARY " cannot be loaded");
}

char *hs_debuginfod_fetch(struct hs_debuginfod *debuginfod, const struct hs_build_id *id,
			  enum hs_debuginfod_file kind)
{
	char *path = NULL;

	if (!debuginfod || !id->size)
		return NULL;
	if (!debuginfod->client && !debuginfod->has_failed)
		begin(debuginfod);
	if (debuginfod->has_failed)
		return NULL;
	typeof(debuginfod_find_debuginfo) *find =
		kind == HS_DEBUGINFOD_EXECUTABLE
			? FUNCTION_OF(debuginfod->library, debuginfod_find_executable)
			: FUNCTION_OF(debuginfod->library, debuginfod_find_debuginfo);
	hs_auto_fd int fd = find(debuginfod->client, id->bytes, id->size, &path);

	if (fd >= 0)
		return path;
	/* A server that is down would cost its timeout for every file. */
	debuginfod->has_failed = fd != -ENOENT && fd != -EFBIG;
	hs_err_set(&debuginfod->failure, "check the servers in DEBUGINFOD_URLS, or unset it",
		   "debuginfod gave no more names after an error: %s", g_strerror(-fd));
	return NULL;
}

const struct hs_err *hs_debuginfod_failure(const struct hs_debuginfod *debuginfod)
{
	return debuginfod && debuginfod->has_failed ? &debuginfod->failure : NULL;
}

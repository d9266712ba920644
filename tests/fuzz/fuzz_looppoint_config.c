#include "simulators/looppoint_config.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
	struct hs_looppoint_config config = {};
	struct hs_err err;

	if (!hs_looppoint_config_parse(text, "input", &config, &err))
		g_assert(config.program[0]);
	hs_looppoint_config_release(&config);
	return 0;
}

/* The options of the commands that can sample call stacks. */
#include "cli/live.h"
#include "cli/units.h"

enum {
	KEY_OFF_CPU = 0x1100,
	KEY_STACK_SIZE
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct hs_capture_config *config = &((struct hs_live_options *)state->input)->config;

	switch (key) {
	case KEY_STACK_SIZE:
		config->stack_bytes =
			hs_parse_bytes(state, "--stack-size", text, HWSAMP_STACK_PAGE_BYTES,
				       HWSAMP_MAX_STACK_BYTES);
		return 0;
	case KEY_OFF_CPU:
	case 'g':
		config->off_cpu |= key == KEY_OFF_CPU;
		config->stack_bytes = config->stack_bytes ?: HS_DEFAULT_STACK_BYTES;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp hs_stacks_argp = {
	.options =
		(const struct argp_option[]){
			{ "call-graph", 'g', NULL, 0,
			  "Also sample call stacks; the program needs no frame pointers", 11 },
			{ "off-cpu", KEY_OFF_CPU, NULL, 0,
			  "Also measure how long threads wait for a CPU or are blocked, and as root "
			  "in which stacks; implies -g",
			  11 },
			{ "stack-size", KEY_STACK_SIZE, "BYTES", 0,
			  "Unwind at most so much of a stack, 4Ki to 1Mi (default: 512Ki; source perf "
			  "has at most 64Ki); implies -g",
			  11 },
			{},
		},
	.parser = parse_option,
};

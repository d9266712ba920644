#include "capture/feeds/kernel_symbols.h"

#include <bpf/bpf.h>
#include <symbols.skel.h>

#include "capture/feeds/bpf_rings.h"

static bool find(void *context, u64 address, struct hs_extent *symbol)
{
	struct symbols_bpf *skeleton = context;
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &address, .ctx_size_in = sizeof(address));
	char *answer = skeleton->bss->answer, *rest;

	if (bpf_prog_test_run_opts(bpf_program__fd(skeleton->progs.look_up), &run) ||
	    (int)run.retval <= 0 || !(rest = strchr(answer, '+')))
		return false;
	*rest = 0;
	symbol->name = answer;
	symbol->start = address - g_ascii_strtoull(rest + 1, &rest, 16);
	symbol->end = symbol->start + (*rest == '/' ? g_ascii_strtoull(rest + 1, NULL, 16) : 0);
	return address < symbol->end;
}

static void destroy(void *skeleton)
{
	symbols_bpf__destroy(skeleton);
}

struct hs_provider *hs_kernel_symbols_open(void)
{
	hs_bpf_prepare();
	struct symbols_bpf *skeleton = symbols_bpf__open_and_load();

	return hs_kernel_provider_open(
		skeleton ? (struct hs_kernel_symbols){ skeleton, find, destroy }
			 : hs_kallsyms_read());
}

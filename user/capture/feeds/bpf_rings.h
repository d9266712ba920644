/* Loads a BPF object that includes bpf/rings.h, and reads its per-CPU rings. */
#pragma once

#include <bpf/libbpf.h>

#include "base/error.h"
#include "capture/sink.h"

struct hs_bpf_rings;

struct hs_bpf_rings_spec {
	size_t ring_bytes;
	const struct hs_sink *sink;
	enum hs_loss_kind loss_kind;
	void (*consume)(void *context, const struct hwsamp_header *record, u32 cpu);
	void *context;
};

/* The options for opening a skeleton. Also silences libbpf: a refusal is explained by us. */
const struct bpf_object_open_opts *hs_bpf_prepare(void);
/* The value for pid_namespace in bpf/ids.h. */
u32 hs_bpf_pid_namespace(void);
/* Fills @err for a failure of libbpf to @verb a program. */
int hs_bpf_explain(int errnum, const char *verb, struct hs_err *err);

/* Loads @skeleton, and gives each online CPU a ring. */
int hs_bpf_rings_open(struct bpf_object_skeleton *skeleton, const struct hs_bpf_rings_spec *spec,
		      struct hs_bpf_rings **out, struct hs_err *err);
void hs_bpf_rings_close(struct hs_bpf_rings *rings);
HS_DEFINE_AUTO(hs_bpf_rings, hs_bpf_rings_close)

/* Does nothing if the CPU has a ring already. */
int hs_bpf_rings_add_cpu(struct hs_bpf_rings *rings, int cpu, struct hs_err *err);
void hs_bpf_rings_drain(struct hs_bpf_rings *rings);

/* Enters @ids, a GArray of int, in a program's table of whom it follows. 0 or a negative errno. */
int hs_bpf_follow(struct bpf_map *followed, const GArray *ids);

/* Attaches @program to the perf event @fd, for as long as the table of @links lasts. */
GHashTable *hs_bpf_links_new(void);
int hs_bpf_link_event(GHashTable *links, const struct bpf_program *program, int fd, u64 cookie,
		      struct hs_err *err);

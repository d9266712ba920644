/* refsim's Valgrind tool. The `refsim` script writes its plan and reads its report.

   Instrumented code only counts instructions and appends to two event buffers, which drain()
   feeds to the model in batches. The unit of bookkeeping is the Run: straight-line code that
   starts at a block's entry, a marker or just after a branch. Near an instruction-count boundary
   the buffers are drained before every Run, so the boundary can be placed exactly inside it. */

#include "pub_tool_aspacemgr.h"
#include "pub_tool_basics.h"
#include "pub_tool_libcassert.h"
#include "pub_tool_libcbase.h"
#include "pub_tool_libcfile.h"
#include "pub_tool_libcprint.h"
#include "pub_tool_libcproc.h"
#include "pub_tool_machine.h"
#include "pub_tool_mallocfree.h"
#include "pub_tool_options.h"
#include "pub_tool_threadstate.h"
#include "pub_tool_tooliface.h"
#include "pub_tool_vki.h"

#include "model.h"

#define UNUSED __attribute__((unused))

enum {
	MAX_RUN = 60, /* instructions in a Run */
	MAX_ACCESSES = 64, /* accesses recorded for one instruction */
	BATCH = 2048 /* instructions between drains */
};

/* One record of the plan, which is sorted by all four fields in turn. */
typedef struct {
	/* The marker's place in its file. All 0: an instruction count; 0, 1, address: in memory. */
	ULong device, inode, offset;
	ULong count;
} Boundary;

/* The boundaries plan[next .. end) that are still to come at one place. */
typedef struct {
	ULong executions;
	ULong due; /* plan[next] lies before the execution that follows this many */
	UInt first, next, end;
} Site;

typedef struct {
	UInt length;
	UShort accesses_before[]; /* for each instruction */
} Run;

static const HChar *plan_path, *report_path;
static Boundary *plan;
static Counters *snapshots;
static Site by_count, *sites;
static UInt n_sites, n_threads, n_forks;
static Int first_pid;

static Core **cores, *core;
static Counters total;
static const Run *last_run;

static ULong accesses[(BATCH + MAX_RUN) * MAX_ACCESSES], branches[BATCH + MAX_RUN];

/* What instrumented code updates. Instructions retired so far = horizon - fuel. */
static struct {
	Long fuel, horizon;
	ULong *access, *branch;
} live = { 0, 0, accesses, branches };

/*---------------------------------- Run time ----------------------------------*/

static void drain(void)
{
	const ULong retired = live.horizon - live.fuel, run_start = total.instructions;
	const ULong *done = accesses;

	for (; by_count.next < by_count.end && plan[by_count.next].count < retired;
	     by_count.next++) {
		total.instructions = plan[by_count.next].count;
		tl_assert(total.instructions - run_start < last_run->length);
		const ULong *split =
			accesses + last_run->accesses_before[total.instructions - run_start];
		simulate_accesses(core, &total, done, split);
		done = split;
		snapshots[by_count.next] = total; /* a Run's only branch is its last instruction */
	}
	Bool on_boundary = by_count.next < by_count.end && plan[by_count.next].count == retired;
	total.instructions = retired;
	if (on_boundary && last_run && retired - run_start < last_run->length) {
		/* The Run went on into an instruction that has not retired, such as a REP
		 * iteration. */
		const ULong *split = VG_MIN(
			live.access, accesses + last_run->accesses_before[retired - run_start]);
		simulate_accesses(core, &total, done, split);
		done = split;
		snapshots[by_count.next++] = total;
		on_boundary = False;
	}
	simulate_accesses(core, &total, done, live.access);
	simulate_branches(core, &total, branches, live.branch);
	if (on_boundary)
		snapshots[by_count.next++] = total;

	live.access = accesses;
	live.branch = branches;
	live.fuel = BATCH;
	if (by_count.next < by_count.end)
		live.fuel = VG_MIN(BATCH, (Long)(plan[by_count.next].count - retired) - MAX_RUN);
	live.horizon = retired + live.fuel;
}

static void on_fuel_spent(const Run *next)
{
	drain();
	last_run = next;
}

static void arm(Site *site)
{
	site->due = site->next < site->end ? plan[site->next].count - 1 : ~0ULL;
}

static void on_marker_due(Site *site)
{
	drain();
	snapshots[site->next++] = total;
	arm(site);
}

static void on_thread_created(UNUSED ThreadId parent, ThreadId child)
{
	if (!cores[child])
		cores[child] = VG_(calloc)("refsim.core", 1, sizeof(Core));
	n_threads++;
}

static void on_thread_resumed(ThreadId tid, UNUSED ULong blocks_done)
{
	if (core && core != cores[tid])
		drain();
	core = cores[tid];
}

static void on_fork(UNUSED ThreadId tid)
{
	n_forks++;
}

/*------------------------------- Instrumentation -------------------------------*/

typedef enum {
	PLAIN,
	CONDITIONAL,
	INDIRECT_JUMP,
	REPEATED
} Kind;

/* Looks at the machine code, as the IR has already lost branches that VEX could fold. */
static Kind classify(const UChar *code, UInt length)
{
	static const HChar prefixes[] = "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3";
	const UChar *last = code + length - 1;
	Bool rep = False;

	for (; code < last && ((*code & 0xf0) == 0x40 || (*code && VG_(strchr)(prefixes, *code)));
	     code++)
		rep |= *code == 0xf2 || *code == 0xf3;
	UChar op = code[0], next = code < last ? code[1] : 0;
	if ((op & 0xf0) == 0x70 || (op & 0xfc) == 0xe0 || (op == 0x0f && (next & 0xf0) == 0x80))
		return CONDITIONAL;
	if (op == 0xff && ((next >> 3 & 7) == 2 || (next >> 3 & 7) == 4))
		return INDIRECT_JUMP;
	if (rep && op >= 0xa4 && op <= 0xaf && op != 0xa8 && op != 0xa9)
		return REPEATED;
	return PLAIN;
}

static Int compare_places(const Boundary *a, const Boundary *b)
{
	if (a->device != b->device)
		return a->device < b->device ? -1 : 1;
	if (a->inode != b->inode)
		return a->inode < b->inode ? -1 : 1;
	return (a->offset > b->offset) - (a->offset < b->offset);
}

static Site *find_site(Boundary place)
{
	for (UInt low = 0, high = n_sites; low < high;) {
		UInt middle = (low + high) / 2;
		Int order = compare_places(&place, &plan[sites[middle].first]);
		if (order == 0)
			return &sites[middle];
		if (order < 0)
			high = middle;
		else
			low = middle + 1;
	}
	return NULL;
}

static Site *site_at(Addr pc)
{
	Site *site = find_site((Boundary){ 0, 1, pc, 0 });
	const NSegment *segment = n_sites && !site ? VG_(am_find_nsegment)(pc) : NULL;
	if (!segment || segment->kind != SkFileC)
		return site;
	return find_site(
		(Boundary){ segment->dev, segment->ino, pc - segment->start + segment->offset, 0 });
}

typedef struct {
	IRSB *out;
	/* The current Run. */
	Run *run;
	IRExpr *fuel, *access; /* live.fuel and live.access at its start */
	UInt n_accesses, saved_accesses, saved_retired;
	/* The current instruction. */
	Addr pc, next_pc;
	Kind kind;
	Site *site;
	IRExpr *last_address;
	Bool branch_recorded;
} Builder;

#define WORD(value) mkIRExpr_HWord((HWord)(value))

static IRExpr *bind(Builder *b, IRExpr *value)
{
	IRTemp temp = newIRTemp(b->out->tyenv, typeOfIRExpr(b->out->tyenv, value));
	addStmtToIRSB(b->out, IRStmt_WrTmp(temp, value));
	return IRExpr_RdTmp(temp);
}

static IRExpr *binop(Builder *b, IROp op, IRExpr *left, IRExpr *right)
{
	return bind(b, IRExpr_Binop(op, left, right));
}

static IRExpr *plus(Builder *b, IRExpr *value, Long amount)
{
	return amount ? binop(b, Iop_Add64, value, WORD(amount)) : value;
}

static IRExpr *load(Builder *b, void *variable)
{
	return bind(b, IRExpr_Load(Iend_LE, Ity_I64, WORD(variable)));
}

static void store(Builder *b, IRExpr *address, IRExpr *value)
{
	addStmtToIRSB(b->out, IRStmt_Store(Iend_LE, address, value));
}

static void add_to(Builder *b, void *variable, Long amount)
{
	store(b, WORD(variable), plus(b, load(b, variable), amount));
}

static void call_if(Builder *b, IRExpr *guard, const HChar *name, void *callee, void *argument)
{
	IRDirty *call = unsafeIRDirty_0_N(0, name, VG_(fnptr_to_fnentry)(callee),
					  mkIRExprVec_1(WORD(argument)));
	call->guard = guard;
	call->mFx = Ifx_Modify; /* keeps VEX from moving loads of `live` across the call */
	call->mAddr = WORD(&live);
	call->mSize = sizeof live;
	addStmtToIRSB(b->out, IRStmt_Dirty(call));
}

/* Brings `live` up to date, given how many of the Run's instructions have retired. */
static void save(Builder *b, UInt retired)
{
	if (retired != b->saved_retired)
		store(b, WORD(&live.fuel), plus(b, b->fuel, -(Long)retired));
	if (b->n_accesses != b->saved_accesses)
		store(b, WORD(&live.access), plus(b, b->access, b->n_accesses * sizeof(ULong)));
	b->saved_retired = retired;
	b->saved_accesses = b->n_accesses;
}

static void begin_run(Builder *b, UInt capacity)
{
	b->run = VG_(calloc)("refsim.run", 1, sizeof(Run) + capacity * sizeof(UShort));
	call_if(b, binop(b, Iop_CmpLE64S, load(b, &live.fuel), WORD(0)), "on_fuel_spent",
		on_fuel_spent, b->run);
	b->fuel = load(b, &live.fuel);
	b->access = load(b, &live.access);
	b->n_accesses = b->saved_accesses = b->saved_retired = 0;
}

static void record_access(Builder *b, IRExpr *address, IRExpr *guard)
{
	if (b->last_address && eqIRAtom(b->last_address, address))
		return; /* read-modify-write */
	if (b->n_accesses - b->run->accesses_before[b->run->length - 1] == MAX_ACCESSES)
		return;
	b->last_address = guard ? NULL : address;
	if (guard)
		address = bind(b, IRExpr_ITE(guard, address, WORD(0)));
	store(b, plus(b, b->access, b->n_accesses++ * sizeof(ULong)), address);
}

static void record_branch(Builder *b, IRExpr *event)
{
	IRExpr *slot = load(b, &live.branch);
	store(b, slot, event);
	store(b, WORD(&live.branch), plus(b, slot, sizeof(ULong)));
	b->branch_recorded = True;
}

/* Accounts for control leaving the block for `target`, if `guard` holds (NULL: always). */
static void leave(Builder *b, IRExpr *guard, IRExpr *target, IRJumpKind how)
{
	Addr to = target->tag == Iex_Const ? target->Iex.Const.con->Ico.U64 : 0;
	ULong site = branch_site(b->pc);

	if (b->kind == CONDITIONAL && !b->branch_recorded) {
		IRExpr *event = WORD(site << 1 | (to != b->next_pc));
		if (guard)
			event = binop(b, Iop_Xor64, bind(b, IRExpr_Unop(Iop_1Uto64, guard)),
				      WORD(site << 1 | (to == b->next_pc)));
		record_branch(b, event);
	} else if (b->kind == INDIRECT_JUMP && !guard) {
		record_branch(b, binop(b, Iop_Or64, target, WORD(INDIRECT | site << SITE_SHIFT)));
	}

	/* Going back to the same instruction is a REP iteration, a retry or a fault, not a
	   retirement, unless it is a branch to itself. */
	Bool is_branch = b->kind == CONDITIONAL ||
			 (b->kind != REPEATED && !guard && (how == Ijk_Boring || how == Ijk_Call));
	Bool retires = to != b->pc || is_branch;
	save(b, b->run->length - !retires);
	if (b->kind == REPEATED && b->site && retires) {
		IRExpr *step = guard ? bind(b, IRExpr_Unop(Iop_1Uto64, guard)) : WORD(1);
		store(b, WORD(&b->site->executions),
		      binop(b, Iop_Add64, load(b, &b->site->executions), step));
	}
}

static void begin_instruction(Builder *b, const IRStmt *mark, UInt left_in_block)
{
	if (b->run && b->kind != PLAIN) { /* VEX carries on past JRCXZ and LOOP; a Run does not */
		leave(b, NULL, WORD(b->next_pc), Ijk_Boring);
		b->run = NULL;
	}
	b->pc = mark->Ist.IMark.addr;
	b->next_pc = b->pc + mark->Ist.IMark.len;
	b->kind = mark->Ist.IMark.len ? classify((const UChar *)b->pc, mark->Ist.IMark.len) : PLAIN;
	b->site = site_at(b->pc);
	b->last_address = NULL;
	b->branch_recorded = False;

	if (b->site) {
		if (b->run)
			save(b, b->run->length);
		call_if(b,
			binop(b, Iop_CmpEQ64, load(b, &b->site->executions),
			      load(b, &b->site->due)),
			"on_marker_due", on_marker_due, b->site);
		if (b->kind != REPEATED)
			add_to(b, &b->site->executions, 1);
	}
	if (b->site || !b->run)
		begin_run(b, left_in_block);
	if (b->kind == REPEATED) {
		/* An iteration fills the buffer without retiring anything, so it burns fuel too. */
		add_to(b, &live.horizon, -1);
		b->fuel = plus(b, b->fuel, -1);
		b->saved_retired = ~0U;
	}
	b->run->accesses_before[b->run->length++] = b->n_accesses;
}

static IRSB *instrument(UNUSED VgCallbackClosure *closure, IRSB *in,
			UNUSED const VexGuestLayout *layout, UNUSED const VexGuestExtents *extents,
			UNUSED const VexArchInfo *host, UNUSED IRType guest_word,
			UNUSED IRType host_word)
{
	Builder b = { .out = deepCopyIRSBExceptStmts(in) };
	UInt left = 0;

	for (Int i = 0; i < in->stmts_used; i++)
		left += in->stmts[i]->tag == Ist_IMark;
	tl_assert(left <= MAX_RUN);

	for (Int i = 0; i < in->stmts_used; i++) {
		IRStmt *s = in->stmts[i];
		if (s->tag == Ist_IMark) {
			addStmtToIRSB(b.out, s);
			begin_instruction(&b, s, left--);
			continue;
		}
		switch (b.run ? s->tag
			      : Ist_NoOp) { /* Valgrind's own preamble comes before any Run */
		case Ist_WrTmp:
			if (s->Ist.WrTmp.data->tag == Iex_Load)
				record_access(&b, s->Ist.WrTmp.data->Iex.Load.addr, NULL);
			break;
		case Ist_Store:
			record_access(&b, s->Ist.Store.addr, NULL);
			break;
		case Ist_LoadG:
			record_access(&b, s->Ist.LoadG.details->addr, s->Ist.LoadG.details->guard);
			break;
		case Ist_StoreG:
			record_access(&b, s->Ist.StoreG.details->addr,
				      s->Ist.StoreG.details->guard);
			break;
		case Ist_CAS:
			record_access(&b, s->Ist.CAS.details->addr, NULL);
			break;
		case Ist_Dirty:
			if (s->Ist.Dirty.details->mFx != Ifx_None)
				record_access(&b, s->Ist.Dirty.details->mAddr,
					      s->Ist.Dirty.details->guard);
			break;
		case Ist_Exit:
			leave(&b, s->Ist.Exit.guard, IRExpr_Const(s->Ist.Exit.dst), s->Ist.Exit.jk);
			break;
		default:
			break;
		}
		addStmtToIRSB(b.out, s);
	}
	if (b.run)
		leave(&b, NULL, in->next, in->jumpkind);
	return b.out;
}

/*------------------------------- Start and finish -------------------------------*/

static void read_plan(void)
{
	struct vg_stat info;
	Int fd = plan_path && report_path ? VG_(fd_open)(plan_path, VKI_O_RDONLY, 0) : -1;
	if (fd < 0 || VG_(fstat)(fd, &info) != 0) {
		VG_(fmsg)("refsim needs a readable --plan and a --report\n");
		VG_(exit)(1);
	}
	UInt n = info.size / sizeof(Boundary);
	plan = VG_(calloc)("refsim.plan", n + 1, sizeof *plan);
	snapshots = VG_(calloc)("refsim.snapshots", n + 1, sizeof *snapshots);
	sites = VG_(calloc)("refsim.sites", n + 1, sizeof *sites);
	Int got = VG_(read)(fd, plan, n * sizeof *plan);
	tl_assert(got == info.size);
	VG_(close)(fd);

	for (UInt first = 0, end = 0; first < n; first = end) {
		while (end < n && compare_places(&plan[first], &plan[end]) == 0)
			end++;
		Site *site = plan[first].inode ? &sites[n_sites++] : &by_count;
		*site = (Site){ .first = first, .next = first, .end = end };
		arm(site);
	}
}

/* Takes Valgrind's own library, which this tool does not need, out of LD_PRELOAD, so that the
   program and its loader do the same work as in a native run. */
static void hide_preload(void)
{
	static const HChar name[] = "LD_PRELOAD=";
	HChar **entry = VG_(client_envp);
	while (*entry && !VG_STREQN(sizeof name - 1, *entry, name))
		entry++;
	if (!*entry)
		return;
	HChar *others = VG_(strchr)(*entry, ':');
	if (others) {
		VG_(memmove)(*entry + sizeof name - 1, others + 1, VG_(strlen)(others));
		return;
	}
	UWord *end = (UWord *)entry; /* drop the entry; the auxiliary vector moves down with envp */
	while (*end++)
		;
	while (end[0])
		end += 2;
	VG_(memmove)(entry, entry + 1, (HChar *)(end + 2) - (HChar *)(entry + 1));
}

static void start(void)
{
	/* Chasing speculates past branches and unrolling copies instructions: neither is exact. */
	VG_(clo_vex_control).guest_chase = False;
	VG_(clo_vex_control).iropt_unroll_thresh = 0;
	VG_(clo_vex_control).guest_max_insns = MAX_RUN;
	cores = VG_(calloc)("refsim.cores", VG_N_THREADS, sizeof *cores);
	first_pid = VG_(getpid)();
	read_plan();
	hide_preload();
}

static void report_counters(VgFile *file, const Counters *c)
{
	VG_(fprintf)
	(file, "%llu %llu %llu %llu %llu %llu %llu\n", c->instructions, c->l1d_misses,
	 c->llc_misses, c->branches, c->mispredicts, c->small_llc_misses, c->large_llc_misses);
}

/* One line per boundary: the site's executions, then the counters if it was reached. */
static void report_site(VgFile *file, const Site *site)
{
	for (UInt i = site->first; i < site->end; i++) {
		VG_(fprintf)(file, "%llu%c", site->executions, i < site->next ? ' ' : '\n');
		if (i < site->next)
			report_counters(file, &snapshots[i]);
	}
}

static void finish(UNUSED Int exit_code)
{
	if (VG_(getpid)() != first_pid)
		return;
	drain();
	by_count.executions = total.instructions;
	VgFile *file = VG_(fopen)(report_path, VKI_O_WRONLY | VKI_O_CREAT | VKI_O_TRUNC, 0600);
	tl_assert(file);
	VG_(fprintf)(file, "%u %u ", n_threads, n_forks);
	report_counters(file, &total);
	report_site(file, &by_count);
	for (UInt i = 0; i < n_sites; i++)
		report_site(file, &sites[i]);
	VG_(fclose)(file);
}

static Bool option(const HChar *arg)
{
	return VG_STR_CLO(arg, "--plan", plan_path) || VG_STR_CLO(arg, "--report", report_path);
}

static void usage(void)
{
	VG_(printf)("    --plan=<file> --report=<file>   supplied by the refsim script\n");
}

static void register_tool(void)
{
	VG_(details_name)("refsim");
	VG_(details_version)(NULL);
	VG_(details_description)("a reference simulator for judging simulation regions");
	VG_(details_copyright_author)("");
	VG_(details_bug_reports_to)("the hwsamp project");
	VG_(details_avg_translation_sizeB)(400);
	VG_(basic_tool_funcs)(start, instrument, finish);
	VG_(needs_command_line_options)(option, usage, usage);
	VG_(track_pre_thread_ll_create)(on_thread_created);
	VG_(track_start_client_code)(on_thread_resumed);
	VG_(atfork)(NULL, on_fork, NULL);
	VG_(clo_vex_control).iropt_register_updates_default = VexRegUpdSpAtMemAccess;
	VG_(clo_px_file_backed) = VexRegUpdSpAtMemAccess;
}

VG_DETERMINE_INTERFACE_VERSION(register_tool)

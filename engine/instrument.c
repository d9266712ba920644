/*
 * Adds to Valgrind's translations. Instructions are counted as they retire, and a REP instruction
 * once, as gem5 and the CPU's own counter do. A replay also watches memory, and takes over inputs.
 */
#include "engine.h"

#include "pub_tool_machine.h"

#define WORD(value) mkIRExpr_HWord((HWord)(value))

struct builder {
	IRSB *out;
	struct block *block;
	UInt uncounted; /* instructions since the total was brought up to date, this one included */
	Addr pc;
	Bool is_branch;
};

static IRExpr *bind(struct builder *builder, IRExpr *value)
{
	IRTemp temporary = newIRTemp(builder->out->tyenv, typeOfIRExpr(builder->out->tyenv, value));

	addStmtToIRSB(builder->out, IRStmt_WrTmp(temporary, value));
	return IRExpr_RdTmp(temporary);
}

static IRExpr *apply(struct builder *builder, IROp operation, IRExpr *left, IRExpr *right)
{
	return bind(builder, IRExpr_Binop(operation, left, right));
}

static IRExpr *load(struct builder *builder, IRExpr *address)
{
	return bind(builder, IRExpr_Load(Iend_LE, Ity_I64, address));
}

static void add_to(struct builder *builder, void *variable, Long amount)
{
	IRExpr *sum = apply(builder, Iop_Add64, load(builder, WORD(variable)), WORD(amount));

	addStmtToIRSB(builder->out, IRStmt_Store(Iend_LE, WORD(variable), sum));
}

/* @guard may be NULL. */
static IRDirty *call(struct builder *builder, IRExpr *guard, void *function, IRExpr **arguments)
{
	IRDirty *dirty = unsafeIRDirty_0_N(0, "hwsamp", VG_(fnptr_to_fnentry)(function), arguments);

	dirty->guard = guard ?: dirty->guard;
	dirty->mFx = Ifx_Modify; /* keeps loads from being moved across it */
	dirty->mAddr = WORD(&totals);
	dirty->mSize = sizeof(totals);
	if (arguments[0] && arguments[0]->tag == Iex_GSPTR) {
		dirty->nFxState = 1;
		dirty->fxState[0] = (typeof(*dirty->fxState)){ .fx = Ifx_Modify,
							       .size = sizeof(VexGuestAMD64State) };
	}
	addStmtToIRSB(builder->out, IRStmt_Dirty(dirty));
	return dirty;
}

/* Leaves @pending instructions for later. */
static void count_instructions(struct builder *builder, UInt pending)
{
	if (builder->uncounted != pending)
		add_to(builder, &totals.instructions, (Long)builder->uncounted - pending);
	builder->uncounted = pending;
}

/* Going back to the same instruction is a REP iteration, a retry or a fault, unless it branches. */
static void leave(struct builder *builder, const IRConst *target)
{
	count_instructions(builder,
			   target && target->Ico.U64 == builder->pc && !builder->is_branch);
}

/* The filter is indexed by the first line and compared with the last, so a split access misses. */
static void watch_access(struct builder *builder, IRExpr *address, Int size, Bool is_store,
			 IRExpr *guard)
{
	IRExpr *line_bits = IRExpr_Const(IRConst_U8(__builtin_ctz(ENGINE_LINE)));
	IRExpr *last = size == 1 ? address : apply(builder, Iop_Add64, address, WORD(size - 1));
	IRExpr *offset = apply(builder, Iop_And64,
			       apply(builder, Iop_Shr64, address, IRExpr_Const(IRConst_U8(3))),
			       WORD((FILTER_LINES - 1) * sizeof(ULong)));
	IRExpr *slot =
		apply(builder, Iop_Add64, offset, WORD(is_store ? store_filter : load_filter));
	IRExpr *misses = apply(builder, Iop_CmpNE64, load(builder, slot),
			       apply(builder, Iop_Shr64, last, line_bits));

	call(builder, guard ?: misses, is_survey() ? survey_access : on_access,
	     mkIRExprVec_3(address, WORD(size), WORD(is_store)));
}

static void watch_statement(struct builder *builder, const IRStmt *statement)
{
	const IRTypeEnv *types = builder->out->tyenv;

	if (statement->tag == Ist_WrTmp && statement->Ist.WrTmp.data->tag == Iex_Load) {
		const IRExpr *data = statement->Ist.WrTmp.data;

		watch_access(builder, data->Iex.Load.addr, sizeofIRType(data->Iex.Load.ty), False,
			     NULL);
	} else if (statement->tag == Ist_Store) {
		watch_access(builder, statement->Ist.Store.addr,
			     sizeofIRType(typeOfIRExpr(types, statement->Ist.Store.data)), True,
			     NULL);
	} else if (statement->tag == Ist_LoadG) {
		const IRLoadG *access = statement->Ist.LoadG.details;

		watch_access(builder, access->addr, sizeofIRType(typeOfIRTemp(types, access->dst)),
			     False, access->guard);
	} else if (statement->tag == Ist_StoreG) {
		const IRStoreG *access = statement->Ist.StoreG.details;

		watch_access(builder, access->addr, sizeofIRType(typeOfIRExpr(types, access->data)),
			     True, access->guard);
	} else if (statement->tag == Ist_CAS) {
		const IRCAS *access = statement->Ist.CAS.details;

		watch_access(builder, access->addr,
			     sizeofIRType(typeOfIRExpr(types, access->dataLo)) << !!access->dataHi,
			     True, NULL);
	} else if (statement->tag == Ist_Dirty && statement->Ist.Dirty.details->mFx != Ifx_None) {
		const IRDirty *access = statement->Ist.Dirty.details;

		watch_access(builder, access->mAddr, access->mSize, access->mFx != Ifx_Read,
			     access->guard);
	}
}

/* From the machine code, because the IR has lost the branches that VEX could fold. */
static Bool is_branch(const UChar *code, UInt size)
{
	const UChar *last = code + size - 1;

	while (code < last && (*code == 0x2e || *code == 0x3e || *code == 0x67 || *code == 0xf2))
		code++;
	return (*code & 0xf0) == 0x70 || (*code & 0xf4) == 0xe0 ||
	       (*code == 0x0f && (code[1] & 0xf0) == 0x80);
}

/* Returns its size, or 0 if it is none. Where cpuid cannot fault, hwsamp has made it a ud2. */
static UInt input_at(const UChar *code, ULong *kind)
{
	if (code[0] != 0x0f)
		return 0;
	*kind = code[1] == 0x05			     ? ENGINE_SYSCALL
		: code[1] == 0xa2 || code[1] == 0x0b ? ENGINE_CPUID
		: code[1] == 0x31		     ? ENGINE_RDTSC
		: code[1] == 0x01 && code[2] == 0xf9 ? ENGINE_RDTSCP
						     : ENGINE_BEGINNING;
	return *kind == ENGINE_BEGINNING ? 0 : 2 + (*kind == ENGINE_RDTSCP);
}

static void end_with_input(struct builder *builder, ULong kind, UInt size)
{
	IRTemp next = newIRTemp(builder->out->tyenv, Ity_I64);

	builder->block->size = builder->pc + size - builder->block->address;
	count_instructions(builder, 0);
	call(builder, NULL, on_input,
	     mkIRExprVec_4(IRExpr_GSPTR(), WORD(kind), WORD(builder->pc), WORD(size)))
		->tmp = next;
	builder->out->next = IRExpr_RdTmp(next);
	builder->out->jumpkind = Ijk_InvalICache;
}

static void begin_block(struct builder *builder)
{
	if (!builder->block)
		call(builder,
		     apply(builder, Iop_CmpLE64U, load(builder, WORD(&next_stage)),
			   load(builder, WORD(&totals.instructions))),
		     on_stage, mkIRExprVec_0());
	builder->block = block_new(builder->pc);
	add_to(builder, &builder->block->executions, 1);
}

static void begin_instruction(struct builder *builder, Addr pc, UInt size)
{
	struct site *site = site_at(pc);

	builder->pc = pc;
	builder->is_branch = size && is_branch((const UChar *)pc, size);
	if (is_survey() && !builder->block)
		call(builder,
		     apply(builder, Iop_CmpLE64U, load(builder, WORD(&survey_due)),
			   load(builder, WORD(&totals.instructions))),
		     survey_step, mkIRExprVec_1(WORD(pc)));
	if (site) {
		count_instructions(builder, 0);
		call(builder,
		     apply(builder, Iop_CmpEQ64, load(builder, WORD(&site->executions)),
			   load(builder, WORD(&site->due))),
		     on_site_due, mkIRExprVec_3(IRExpr_GSPTR(), WORD(site), WORD(pc)));
		add_to(builder, &site->executions, 1);
	}
	if ((is_replay() || is_survey()) && (site || !builder->block))
		begin_block(builder);
	if (builder->block)
		builder->block->size = pc + size - builder->block->address;
	builder->uncounted++;
}

IRSB *instrument(UNUSED VgCallbackClosure *closure, IRSB *in, UNUSED const VexGuestLayout *layout,
		 UNUSED const VexGuestExtents *extents, UNUSED const VexArchInfo *host,
		 UNUSED IRType guest_word, UNUSED IRType host_word)
{
	/* A program that asks whether it runs in Valgrind, as GLib does, must do as it did
	 * natively. */
	if (in->jumpkind == Ijk_ClientReq)
		in->jumpkind = Ijk_Boring;
	if (job.trace_fd)
		return trace_instrument(in);
	struct builder builder = { .out = deepCopyIRSBExceptStmts(in) };
	ULong kind;

	for (Int i = 0; i < in->stmts_used; i++) {
		IRStmt *statement = in->stmts[i];

		/* Valgrind's own preamble comes before the first instruction. */
		if (builder.pc && statement->tag == Ist_Exit)
			leave(&builder, statement->Ist.Exit.dst);
		else if (builder.pc && (is_replay() || is_survey()))
			watch_statement(&builder, statement);
		addStmtToIRSB(builder.out, statement);
		if (statement->tag != Ist_IMark)
			continue;
		begin_instruction(&builder, statement->Ist.IMark.addr, statement->Ist.IMark.len);
		UInt size = is_replay() ? input_at((const UChar *)builder.pc, &kind) : 0;

		if (size) {
			end_with_input(&builder, kind, size);
			return builder.out;
		}
	}
	leave(&builder, in->next->tag == Iex_Const ? in->next->Iex.Const.con : NULL);
	return builder.out;
}

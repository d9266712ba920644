/* Tracing: each instruction that a program executes, and each address that it uses. */
#include "engine.h"

#include "pub_tool_machine.h"

#define WORD(value) mkIRExpr_HWord((HWord)(value))

static struct output *steps;

static void put_step(ULong kind, ULong value)
{
	ULong step = value << ENGINE_STEP_KIND_BITS | kind;

	steps = steps ?: output_open(job.trace_fd);
	output_bytes(steps, &step, sizeof(step));
}

void trace_close(void)
{
	if (steps)
		output_close(steps);
}

/* Code that is translated again gets new numbers, because it may have been rewritten. */
static ULong announce(Addr pc, UInt size)
{
	static ULong count;
	struct engine_code code = { .size = VG_MIN(size, sizeof(code.bytes)) };

	VG_(memcpy)(code.bytes, (const void *)pc, code.size);
	put_step(ENGINE_STEP_CODE, pc);
	output_bytes(steps, &code, sizeof(code));
	return count++;
}

/* @guard may be NULL. */
static void add_step(IRSB *out, enum engine_step_kind kind, IRExpr *value, IRExpr *guard)
{
	IRDirty *call = unsafeIRDirty_0_N(0, "put_step", VG_(fnptr_to_fnentry)(put_step),
					  mkIRExprVec_2(WORD(kind), value));

	call->guard = guard ?: call->guard;
	addStmtToIRSB(out, IRStmt_Dirty(call));
}

static void add_effect(IRSB *out, IREffect effect, IRExpr *address, IRExpr *guard)
{
	if (effect == Ifx_Read || effect == Ifx_Modify)
		add_step(out, ENGINE_STEP_LOAD, address, guard);
	if (effect == Ifx_Write || effect == Ifx_Modify)
		add_step(out, ENGINE_STEP_STORE, address, guard);
}

static void add_steps(IRSB *out, const IRStmt *statement)
{
	const typeof(statement->Ist) *of = &statement->Ist;

	if (statement->tag == Ist_IMark)
		add_step(out, ENGINE_STEP_EXECUTE, WORD(announce(of->IMark.addr, of->IMark.len)),
			 NULL);
	else if (statement->tag == Ist_WrTmp && of->WrTmp.data->tag == Iex_Load)
		add_effect(out, Ifx_Read, of->WrTmp.data->Iex.Load.addr, NULL);
	else if (statement->tag == Ist_Store)
		add_effect(out, Ifx_Write, of->Store.addr, NULL);
	else if (statement->tag == Ist_LoadG)
		add_effect(out, Ifx_Read, of->LoadG.details->addr, of->LoadG.details->guard);
	else if (statement->tag == Ist_StoreG)
		add_effect(out, Ifx_Write, of->StoreG.details->addr, of->StoreG.details->guard);
	else if (statement->tag == Ist_CAS)
		add_effect(out, Ifx_Modify, of->CAS.details->addr, NULL);
	else if (statement->tag == Ist_Dirty)
		add_effect(out, of->Dirty.details->mFx, of->Dirty.details->mAddr,
			   of->Dirty.details->guard);
}

IRSB *trace_instrument(const IRSB *in)
{
	IRSB *out = deepCopyIRSBExceptStmts(in);
	Bool is_past_preamble = False; /* which is Valgrind's own */

	for (Int i = 0; i < in->stmts_used; i++) {
		is_past_preamble |= in->stmts[i]->tag == Ist_IMark;
		addStmtToIRSB(out, in->stmts[i]);
		if (is_past_preamble)
			add_steps(out, in->stmts[i]);
	}
	return out;
}

/* A stack machine (DWARF 5, 2.5.1), without the jumps, which no unwind table is known to use. */
#include "code/frame_expression.h"

#include <dwarf.h>

#define STACK_WORDS 16

static bool add_to_register(const struct hs_frame_state *state, u64 number, u64 offset, u64 *value)
{
	if (!hs_register_is_known(state->registers, number))
		return false;
	*value = state->registers->values[number] + offset;
	return true;
}

/* Whether @op takes nothing from the stack, and gives a @value. */
static bool is_operand(const Dwarf_Op *op, const struct hs_frame_state *state, u64 *value)
{
	if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		return add_to_register(state, op->atom - DW_OP_breg0, op->number, value);
	if (op->atom == DW_OP_bregx)
		return add_to_register(state, op->number, op->number2, value);
	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		*value = op->atom - DW_OP_lit0;
	else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		*value = op->number;
	else if (op->atom == DW_OP_call_frame_cfa)
		*value = state->cfa;
	else
		return false;
	return true;
}

static bool combine(u8 atom, u64 *left, u64 right)
{
	switch (atom) {
	case DW_OP_plus:
		*left += right;
		return true;
	case DW_OP_minus:
		*left -= right;
		return true;
	case DW_OP_mul:
		*left *= right;
		return true;
	case DW_OP_and:
		*left &= right;
		return true;
	case DW_OP_or:
		*left |= right;
		return true;
	case DW_OP_shl:
		*left <<= right % 64;
		return right < 64;
	case DW_OP_shr:
		*left >>= right % 64;
		return right < 64;
	case DW_OP_ge:
		*left = (s64)*left >= (s64)right;
		return true;
	case DW_OP_lt:
		*left = (s64)*left < (s64)right;
		return true;
	default:
		return false;
	}
}

static bool execute(const Dwarf_Op *op, const struct hs_frame_state *state, u64 *stack, u32 *depth)
{
	if (*depth == STACK_WORDS)
		return false;
	if (is_operand(op, state, &stack[*depth]))
		return ++*depth;
	if (!*depth)
		return false;
	u64 *top = &stack[*depth - 1];

	switch (op->atom) {
	case DW_OP_deref:
		return hs_stack_dump_read(state->dump, *top, top);
	case DW_OP_plus_uconst:
		*top += op->number;
		return true;
	case DW_OP_dup:
		stack[(*depth)++] = *top;
		return true;
	case DW_OP_drop:
		--*depth;
		return true;
	default:
		return --*depth && combine(op->atom, top - 1, *top);
	}
}

bool hs_frame_expression_evaluate(const Dwarf_Op *ops, size_t length,
				  const struct hs_frame_state *state, u64 *result)
{
	u64 stack[STACK_WORDS] = {};
	u32 depth = 0;

	for (size_t i = 0; i < length; i++)
		if (!execute(&ops[i], state, stack, &depth))
			return false;
	*result = depth ? stack[depth - 1] : 0;
	return depth;
}

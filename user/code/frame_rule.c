#include "code/frame_rule.h"

#include <dwarf.h>

#include "code/frame_expression.h"

const struct hs_frame_rule hs_frame_of_root = { .kind = HS_FRAME_ROOT };

const struct hs_frame_rule hs_frame_by_pointer = {
	.keeps_frame_pointer = true,
	.count = 2,
	.cfa = { .base = HS_REGISTER_FRAME, .offset = 16 },
	.saved = { { .target = HS_REGISTER_FRAME,
		     .base = HS_BASE_CFA,
		     .loads = true,
		     .offset = -16 },
		   { .target = HS_REGISTER_IP, .base = HS_BASE_CFA, .loads = true, .offset = -8 } },
};

void hs_frame_rule_save_at(struct hs_frame_rule *rule, u32 target, u32 base, s64 offset)
{
	rule->saved[rule->count++] = (struct hs_recipe){
		.target = target, .base = base, .loads = true, .offset = offset
	};
}

/* libdw states even the plain rules as expressions, in a buffer that does not last. */
static bool is_plain(const Dwarf_Op *ops, size_t length, struct hs_recipe *recipe)
{
	if (ops[0].atom == DW_OP_call_frame_cfa &&
	    (length == 1 || (length == 2 && ops[1].atom == DW_OP_plus_uconst))) {
		recipe->base = HS_BASE_CFA;
		recipe->offset = length == 2 ? ops[1].number : 0;
		return true;
	}
	if (length != 1 || (ops[0].atom != DW_OP_bregx && ops[0].atom != DW_OP_regx))
		return false;
	recipe->base = ops[0].number < HS_REGISTERS ? ops[0].number : UINT8_MAX;
	recipe->offset = ops[0].atom == DW_OP_bregx ? ops[0].number2 : 0;
	recipe->loads &= ops[0].atom == DW_OP_bregx;
	return true;
}

static struct hs_recipe recipe_of(const Dwarf_Op *ops, size_t length, u32 target, bool is_address)
{
	bool is_value = length > 1 && ops[length - 1].atom == DW_OP_stack_value;
	struct hs_recipe recipe = { .target = target, .loads = is_address && !is_value };

	if (!is_plain(ops, length - is_value, &recipe)) {
		recipe.expression = ops;
		recipe.length = length - is_value;
	}
	return recipe;
}

bool hs_frame_rule_compile(Dwarf_Frame *row, struct hs_frame_rule *rule)
{
	Dwarf_Op room[3], *ops;
	bool is_signal;
	size_t length;

	if (dwarf_frame_info(row, NULL, NULL, &is_signal) != HS_REGISTER_IP ||
	    dwarf_frame_register(row, HS_REGISTER_IP, room, &ops, &length))
		return false;
	if (!length) {
		rule->kind = HS_FRAME_ROOT;
		return ops != NULL; /* undefined, rather than unchanged */
	}
	if (dwarf_frame_cfa(row, &ops, &length) || !length)
		return false;
	rule->kind = is_signal ? HS_FRAME_SIGNAL : HS_FRAME_CALLED;
	rule->cfa = recipe_of(ops, length, HS_REGISTER_STACK, false);
	rule->keeps_frame_pointer = !rule->cfa.expression && rule->cfa.base == HS_REGISTER_FRAME &&
				    rule->cfa.offset == hs_frame_by_pointer.cfa.offset;
	/* An undefined register is taken as unchanged: libdw's defaults make %rbx one. */
	for (u32 target = 0; target < HS_REGISTERS; target++) {
		if (dwarf_frame_register(row, target, room, &ops, &length) || !length)
			continue;
		struct hs_recipe recipe = recipe_of(ops, length, target, true);

		if (target != HS_REGISTER_STACK || recipe.loads || recipe.expression ||
		    recipe.base != HS_BASE_CFA || recipe.offset)
			rule->saved[rule->count++] = recipe;
	}
	return true;
}

static inline bool locate(const struct hs_recipe *recipe, const struct hs_frame_state *state,
			  u64 *value)
{
	if (G_UNLIKELY(recipe->expression))
		return hs_frame_expression_evaluate(recipe->expression, recipe->length, state,
						    value);
	if (recipe->base == HS_BASE_CFA)
		*value = state->cfa + recipe->offset;
	else if (hs_register_is_known(state->registers, recipe->base))
		*value = state->registers->values[recipe->base] + recipe->offset;
	else
		return false;
	return true;
}

static inline bool restore(const struct hs_recipe *recipe, const struct hs_frame_state *state,
			   u64 *value)
{
	const struct hs_registers *registers = state->registers;

	*value = 0;
	if (!locate(recipe, state, value))
		return false;
	if (!recipe->loads || hs_stack_dump_read(state->dump, *value, value))
		return true;
	/* In an epilogue, GCC's rows still name the slots of registers that have been popped. */
	bool was_popped =
		*value < registers->values[HS_REGISTER_STACK] && recipe->target != HS_REGISTER_IP;

	*value = registers->values[recipe->target];
	return was_popped && hs_register_is_known(registers, recipe->target);
}

bool hs_frame_rule_apply(const struct hs_frame_rule *rule, const struct hs_stack_dump *dump,
			 struct hs_registers *registers)
{
	const u32 needed = 1U << HS_REGISTER_IP | 1U << HS_REGISTER_STACK;
	struct hs_frame_state state = { .dump = dump, .registers = registers };
	u32 known = registers->known;
	u64 values[HS_REGISTERS], *frame_pointer = &registers->values[HS_REGISTER_FRAME];

	if (!locate(&rule->cfa, &state, &state.cfa))
		return false;
	for (u32 i = 0; i < rule->count; i++) {
		u32 bit = 1U << rule->saved[i].target;

		known = restore(&rule->saved[i], &state, &values[i]) ? known | bit : known & ~bit;
	}
	/* Only a signal handler may run on another stack. So garbage cannot lead in a circle. */
	if ((known & needed) != needed ||
	    (state.cfa < registers->values[HS_REGISTER_STACK] && rule->kind != HS_FRAME_SIGNAL))
		return false;
	if (rule->may_have_pushed_frame_pointer &&
	    *frame_pointer == state.cfa - hs_frame_by_pointer.cfa.offset)
		hs_stack_dump_read(dump, *frame_pointer, frame_pointer);
	registers->values[HS_REGISTER_STACK] = state.cfa;
	for (u32 i = 0; i < rule->count; i++)
		if (known >> rule->saved[i].target & 1)
			registers->values[rule->saved[i].target] = values[i];
	registers->known = known;
	return true;
}

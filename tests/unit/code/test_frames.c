#include <dwarf.h>

#include "code/frame_expression.h"
#include "code/frame_guess.h"
#include "unit.h"

#define STACK 0x7000
#define RBX 3
#define CODE(...) (const u8[]){ __VA_ARGS__ }, sizeof((const u8[]){ __VA_ARGS__ })

/* Word n of the stack holds 100 + n. */
static struct hs_stack_dump numbered_stack(u64 frame_pointer)
{
	static u64 words[32];
	struct hs_stack_dump dump = { .start = STACK, .size = sizeof(words), .bytes = (u8 *)words };

	for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
		words[i] = 100 + i;
	dump.registers.known = HS_ALL_REGISTERS;
	dump.registers.values[HS_REGISTER_STACK] = STACK;
	dump.registers.values[HS_REGISTER_FRAME] = frame_pointer;
	return dump;
}

static struct hs_registers caller_by_guess(const u8 *code, size_t size, size_t offset)
{
	struct hs_stack_dump dump = numbered_stack(STACK + 64);
	struct hs_registers registers = dump.registers;
	struct hs_frame_rule rule = {};

	assert_true(hs_frame_rule_guess(code, size, offset, &rule));
	assert_true(hs_frame_rule_apply(&rule, &dump, &registers));
	return registers;
}

TEST(a_guess_holds_at_every_instruction_of_a_function)
{
	/* push %rbp; push %rbx; sub $16,%rsp; nop; add $16,%rsp; pop %rbx; pop %rbp; ret */
	static const u8 code[] = { 0x55, 0x53, 0x48, 0x83, 0xec, 16,   0x90,
				   0x48, 0x83, 0xc4, 16,   0x5b, 0x5d, 0xc3 };
	static const struct {
		size_t offset;
		u64 words, rbx, rbp;
	} places[] = { { 0, 0, 0, STACK + 64 }, { 1, 1, 0, 100 },    { 2, 2, 100, 101 },
		       { 6, 4, 102, 103 },	{ 11, 2, 100, 101 }, { 12, 1, 0, 100 },
		       { 13, 0, 0, STACK + 64 } };

	for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
		struct hs_registers caller = caller_by_guess(code, sizeof(code), places[i].offset);

		assert_int_equal(caller.values[HS_REGISTER_IP], 100 + places[i].words);
		assert_int_equal(caller.values[HS_REGISTER_STACK], STACK + 8 * places[i].words + 8);
		assert_int_equal(caller.values[RBX], places[i].rbx);
		assert_int_equal(caller.values[HS_REGISTER_FRAME], places[i].rbp);
	}
}

TEST(a_guess_follows_the_frame_pointer_and_the_path_that_returns)
{
	/* and $-32,%rsp; leave; ret */
	struct hs_registers caller = caller_by_guess(CODE(0x48, 0x83, 0xe4, 0xe0, 0xc9, 0xc3), 0);

	assert_int_equal(caller.values[HS_REGISTER_IP], 109);
	assert_int_equal(caller.values[HS_REGISTER_FRAME], 108);
	/* jz 1f; ud2; 1: pop %rbx; ret */
	caller = caller_by_guess(CODE(0x74, 2, 0x0f, 0x0b, 0x5b, 0xc3), 0);
	assert_int_equal(caller.values[HS_REGISTER_IP], 101);
}

TEST(nothing_is_guessed_of_a_stack_pointer_that_is_lost_or_of_an_endless_loop)
{
	struct hs_frame_rule rule = {};

	assert_false(
		hs_frame_rule_guess(CODE(0x48, 0x89, 0xc4, 0xc3), 0, &rule)); /* mov %rax,%rsp */
	assert_false(hs_frame_rule_guess(CODE(0xeb, 0xfe), 0, &rule));
	assert_false(hs_frame_rule_guess(CODE(0xff, 0xe0, 0xc3), 0, &rule)); /* jmp *%rax */
}

TEST(a_signal_trampoline_restores_the_interrupted_registers)
{
	struct hs_registers caller =
		caller_by_guess(CODE(0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05), 0);

	/* Five words of a ucontext_t come before %r8. */
	assert_int_equal(caller.values[8], 105);
	assert_int_equal(caller.values[HS_REGISTER_STACK], 120);
	assert_int_equal(caller.values[HS_REGISTER_IP], 121);
}

TEST(a_frame_outside_the_copy_or_below_its_callee_is_refused)
{
	const u64 frame_pointers[] = { 0, STACK - 32, STACK + 31 * 8, UINT64_MAX - 7 };

	for (size_t i = 0; i < G_N_ELEMENTS(frame_pointers); i++) {
		struct hs_stack_dump dump = numbered_stack(frame_pointers[i]);
		struct hs_registers registers = dump.registers;

		assert_false(hs_frame_rule_apply(&hs_frame_by_pointer, &dump, &registers));
		assert_memory_equal(registers.values, dump.registers.values,
				    sizeof(registers.values));
	}
}

TEST(the_expression_of_a_plt_counts_the_push_in_each_stub)
{
	static const Dwarf_Op ops[] = { { .atom = DW_OP_breg7, .number = 8 },
					{ .atom = DW_OP_breg16 },
					{ .atom = DW_OP_lit15 },
					{ .atom = DW_OP_and },
					{ .atom = DW_OP_lit11 },
					{ .atom = DW_OP_ge },
					{ .atom = DW_OP_lit3 },
					{ .atom = DW_OP_shl },
					{ .atom = DW_OP_plus } };
	struct hs_stack_dump dump = numbered_stack(0);
	struct hs_frame_state frame = { .dump = &dump, .registers = &dump.registers };
	u64 cfa;

	for (u64 ip = 0x1020; ip < 0x1040; ip++) {
		dump.registers.values[HS_REGISTER_IP] = ip;
		assert_true(hs_frame_expression_evaluate(ops, G_N_ELEMENTS(ops), &frame, &cfa));
		assert_int_equal(cfa, STACK + (ip % 16 < 11 ? 8 : 16));
	}
	assert_false(hs_frame_expression_evaluate(ops + 2, 2, &frame, &cfa));
	dump.registers.known = 0;
	assert_false(hs_frame_expression_evaluate(ops, G_N_ELEMENTS(ops), &frame, &cfa));
}

/* Under the sanitizers, this also shows that they stay inside their arrays. */
TEST(rules_from_random_code_never_lead_down_the_stack)
{
	static const u8 common[] = { 0x55, 0x5d, 0x5b, 0x5c, 0xc3, 0xc9,
				     0x48, 0x83, 0xc4, 0xec, 0x74, 0x08 };
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct hs_stack_dump dump = numbered_stack(STACK + 64);
	u32 applied = 0;

	for (int round = 0; round < 3000; round++) {
		struct hs_registers registers = dump.registers;
		struct hs_frame_rule rule = {};
		u8 code[24];

		for (size_t i = 0; i < sizeof(code); i++)
			code[i] = i % 5 == 4 ? g_rand_int(random)
					     : common[g_rand_int(random) % sizeof(common)];
		if (!hs_frame_rule_guess(code, sizeof(code), 0, &rule) ||
		    !hs_frame_rule_apply(&rule, &dump, &registers))
			continue;
		applied++;
		assert_true(registers.values[HS_REGISTER_STACK] >= STACK);
	}
	assert_true(applied > 300);
}

RUN_TESTS(
	cmocka_unit_test(a_guess_holds_at_every_instruction_of_a_function),
	cmocka_unit_test(a_guess_follows_the_frame_pointer_and_the_path_that_returns),
	cmocka_unit_test(nothing_is_guessed_of_a_stack_pointer_that_is_lost_or_of_an_endless_loop),
	cmocka_unit_test(a_signal_trampoline_restores_the_interrupted_registers),
	cmocka_unit_test(a_frame_outside_the_copy_or_below_its_callee_is_refused),
	cmocka_unit_test(the_expression_of_a_plt_counts_the_push_in_each_stub),
	cmocka_unit_test(rules_from_random_code_never_lead_down_the_stack))

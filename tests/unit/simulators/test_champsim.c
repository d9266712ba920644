#include "unit.h"

#include "simulators/champsim/records.h"
#include "simulators/champsim/trace_file.h"
#include "tracee/dataflow.h"

#define PC 0x401000
#define RECORD_OF(code) record_of(code, sizeof(code) - 1, PC + sizeof(code) - 1)

/* What ChampSim calls 6, 25 and 26, and names for the other registers that the cases use. */
static const char *const names[256] = {
	[6] = "sp",  [25] = "flags", [26] = "ip", [27] = "any", [35] = "ax",
	[36] = "cx", [37] = "dx",    [38] = "bx", [41] = "si",	[42] = "di",
	[51] = "v0", [52] = "v1",    [53] = "v2",
};

static struct hs_champsim_record record_of(const char *code, size_t size, u64 next)
{
	struct hs_traced_instruction instruction = hs_arch_dataflow((const u8 *)code, size, PC);
	struct hs_champsim_recorder recorder = {};

	hs_champsim_open(&recorder, &instruction);
	return hs_champsim_close(&recorder, next);
}

static void append_registers(GString *text, const u8 *registers, size_t count)
{
	for (size_t i = 0; i < count && registers[i]; i++)
		g_string_append_printf(text, "%s ", names[registers[i]] ?: "?");
}

static void assert_flow(struct hs_champsim_record record, const char *expected)
{
	g_autoptr(GString) text = g_string_new("");

	append_registers(text, record.source_registers, 4);
	g_string_append(text, "> ");
	append_registers(text, record.destination_registers, 2);
	assert_string_equal(g_strchomp(text->str), expected);
	assert_int_equal(record.is_branch, !!memchr(record.destination_registers, 26, 2));
}

TEST(each_kind_of_branch_has_the_registers_that_champsim_knows_it_by)
{
	assert_flow(RECORD_OF("\x74\x10"), "ip flags > ip"); /* je */
	assert_flow(RECORD_OF("\xe3\x10"), "ip cx > ip"); /* jrcxz */
	assert_flow(RECORD_OF("\xe2\x10"), "ip cx > ip cx"); /* loop */
	assert_flow(RECORD_OF("\xeb\x10"), "ip > ip");
	assert_flow(RECORD_OF("\x3e\xff\xe0"), "ax > ip"); /* notrack jmp *%rax */
	assert_flow(RECORD_OF("\xff\x25\0\0\0\0"), "any > ip"); /* jmp *0(%rip) */
	assert_flow(RECORD_OF("\xff\x24\x24"), "any > ip"); /* jmp *(%rsp) */
	assert_flow(RECORD_OF("\xe8\0\0\0\0"), "ip sp > ip sp");
	assert_flow(RECORD_OF("\xff\x14\xc3"), "ip sp bx ax > ip sp"); /* call *(%rbx,%rax,8) */
	assert_flow(RECORD_OF("\xff\x15\0\0\0\0"), "ip sp any > ip sp");
	assert_flow(RECORD_OF("\xff\x54\x24\x08"), "ip sp any > ip sp"); /* call *8(%rsp) */
	assert_flow(RECORD_OF("\xf3\xc3"), "sp > ip sp"); /* repz ret */
	assert_false(RECORD_OF("\x0f\x05").is_branch); /* syscall */
}

TEST(only_a_conditional_branch_can_fall_through)
{
	assert_false(RECORD_OF("\x74\x10").branch_taken);
	assert_true(record_of("\x74\x10", 2, PC + 0x12).branch_taken);
	assert_true(RECORD_OF("\xe8\0\0\0\0").branch_taken);
	assert_false(record_of("\x90", 1, 0).branch_taken);
}

TEST(dependences_are_those_of_a_real_core)
{
	assert_flow(RECORD_OF("\x01\xd8"), "ax bx > ax flags"); /* add %ebx, %eax */
	assert_flow(RECORD_OF("\x31\xc0"), "> ax flags"); /* xor %eax, %eax */
	assert_flow(RECORD_OF("\x30\xc0"), "ax > ax flags"); /* xor %al, %al */
	assert_flow(RECORD_OF("\xc5\xf1\xef\xc1"), "> v0"); /* vpxor %xmm1, %xmm1, %xmm0 */
	assert_flow(RECORD_OF("\xc5\xf5\xef\xc2"), "v1 v2 > v0"); /* vpxor %ymm2, %ymm1, %ymm0 */
	assert_flow(RECORD_OF("\x88\xdc"), "ax bx > ax"); /* mov %bl, %ah */
	assert_flow(RECORD_OF("\x0f\x44\xc3"), "ax bx flags > ax"); /* cmove %ebx, %eax */
	assert_flow(RECORD_OF("\x48\xf7\xe3"), "bx ax > ax dx"); /* mul %rbx */
	assert_flow(RECORD_OF("\x48\x8d\x05\0\0\0\0"), "> ax"); /* lea 0(%rip), %rax */
	assert_flow(RECORD_OF("\x5b"), "sp > bx sp"); /* pop %rbx */
	assert_flow(RECORD_OF("\x0f\x1f\x04\x00"), ">"); /* nopl (%rax,%rax) */
}

static u64 take_addresses(GArray *expected, u64 taken, const u64 *slots, size_t count)
{
	for (size_t i = 0; i < count && slots[i]; i++) {
		assert_true(taken < expected->len);
		assert_int_equal(slots[i], g_array_index(expected, u64, taken++));
	}
	return taken;
}

TEST(a_string_instruction_gives_each_line_once_and_in_order)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct hs_champsim_recorder recorder = {};

	for (int round = 0; round < 200; round++) {
		g_autoptr(GArray) lines = g_array_new(false, false, sizeof(u64));
		u64 start = g_rand_int_range(random, 4096, 1 << 30), loads = 0, stores = 0;
		u64 end = start + g_rand_int_range(random, 1, 3000);

		hs_champsim_open(&recorder, &(struct hs_traced_instruction){ .address = PC });
		for (u64 at = start; at < end; at++) {
			if (at == start || !(at % HS_CHAMPSIM_LINE))
				g_array_append_val(lines, at);
			hs_champsim_access(&recorder, at, false);
			hs_champsim_access(&recorder, at, true);
		}
		for (u32 i = 0; i < (lines->len + 1) / 2; i++) {
			struct hs_champsim_record record = hs_champsim_close(&recorder, PC);

			loads = take_addresses(lines, loads, record.source_memory, 4);
			stores = take_addresses(lines, stores, record.destination_memory, 2);
			hs_champsim_open(&recorder,
					 &(struct hs_traced_instruction){ .address = PC });
		}
		assert_int_equal(loads, lines->len);
		assert_int_equal(stores, lines->len);
	}
	assert_int_equal(recorder.lost, 0);
	hs_champsim_recorder_release(&recorder);
}

TEST(lines_beyond_the_queue_are_counted_and_the_latest_stay)
{
	struct hs_champsim_recorder recorder = {};
	const u64 lost = 7;

	for (u64 line = 1; line <= 2 + HS_CHAMPSIM_MOST_WAITING + lost; line++)
		hs_champsim_access(&recorder, line * HS_CHAMPSIM_LINE, true);
	assert_int_equal(recorder.lost, lost);
	hs_champsim_open(&recorder, &(struct hs_traced_instruction){ .address = PC });
	assert_int_equal(hs_champsim_close(&recorder, PC).destination_memory[0],
			 (3 + lost) * HS_CHAMPSIM_LINE);
	hs_champsim_recorder_release(&recorder);
}

static int trace_a_loop(G_GNUC_UNUSED const char *path, G_GNUC_UNUSED u64 least, u64 most,
			const struct hs_trace_sink *sink, G_GNUC_UNUSED struct hs_err *err)
{
	const struct hs_traced_instruction jump = { .address = PC, .branch = HS_BRANCH_JUMP };

	while (most && sink->execute(sink->context, &jump))
		most--;
	return 0;
}

static bool go_on(G_GNUC_UNUSED void *context, G_GNUC_UNUSED u64 records)
{
	return true;
}

TEST(a_full_disk_is_an_error)
{
	struct hs_champsim_trace trace = {
		.span = &(struct hs_region_program){ .end_instruction = 1 },
		.path = "/dev/full",
		.final_path = "out/1.xz",
		.tracer = trace_a_loop,
		.threads = 1,
		.advance = go_on,
	};
	struct hs_err err;

	assert_int_equal(hs_champsim_trace_write(&trace, &err), -ENOSPC);
	assert_contains(err.cause, "cannot write out/1.xz");
}

RUN_TESTS(cmocka_unit_test(a_full_disk_is_an_error),
	  cmocka_unit_test(each_kind_of_branch_has_the_registers_that_champsim_knows_it_by),
	  cmocka_unit_test(only_a_conditional_branch_can_fall_through),
	  cmocka_unit_test(dependences_are_those_of_a_real_core),
	  cmocka_unit_test(a_string_instruction_gives_each_line_once_and_in_order),
	  cmocka_unit_test(lines_beyond_the_queue_are_counted_and_the_latest_stay))

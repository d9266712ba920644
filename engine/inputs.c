/* Gives a replay, in place of each system call and the like, what the native run got. */
#include "engine.h"

static ULong inputs_taken;

/* Translations of it are then discarded: see end_with_input(). */
static void note_changed_code(VexGuestAMD64State *state, const struct engine_effect *effect)
{
	ULong end =
		VG_MAX(effect->address + effect->size, state->guest_CMSTART + state->guest_CMLEN);

	state->guest_CMSTART = state->guest_CMLEN ? VG_MIN(state->guest_CMSTART, effect->address)
						  : effect->address;
	state->guest_CMLEN = end - state->guest_CMSTART;
}

static void apply_effect(VexGuestAMD64State *state)
{
	struct engine_effect effect;

	tl_assert(read_fully(job.log_fd, &effect, sizeof(effect)));
	if (effect.kind != ENGINE_WRITE) {
		memory_apply(&effect, inputs_taken);
		if (effect.kind >= ENGINE_FIXED_CODE)
			note_changed_code(state, &effect);
		return;
	}
	for (Addr at = effect.address & -ENGINE_PAGE; at < effect.address + effect.size;
	     at += ENGINE_PAGE)
		memory_use_page(at);
	tl_assert(read_fully(job.log_fd, (void *)effect.address, effect.size));
	windows_note_write(effect.address, effect.size);
}

static void set_results(VexGuestAMD64State *state, const struct engine_input *input)
{
	struct engine_registers registers;

	if (input->outcome == ENGINE_JUMPS) {
		tl_assert(read_fully(job.log_fd, &registers, sizeof(registers)));
		registers_set(state, &registers);
		return;
	}
	state->guest_RAX = input->results[0];
	if (input->kind == ENGINE_CPUID || input->kind == ENGINE_RDTSCP)
		state->guest_RCX = input->results[1];
	if (input->kind != ENGINE_SYSCALL)
		state->guest_RDX = input->results[2];
	if (input->kind == ENGINE_CPUID)
		state->guest_RBX = input->results[3];
}

Addr on_input(VexGuestAMD64State *state, ULong kind, Addr pc, ULong size)
{
	struct engine_input met = { .kind = kind, .outcome = ENGINE_EXITS }, input;
	Bool is_logged = read_fully(job.log_fd, &input, sizeof(input));

	met.number = kind == ENGINE_SYSCALL ? state->guest_RAX : 0;
	is_logged =
		is_logged && (!inputs_taken || (input.kind == kind && input.number == met.number));
	Bool exits = is_logged && input.outcome == ENGINE_EXITS;

	windows_close_at_input(pc, &met, state, exits);
	if (!is_logged || exits)
		end_job(exits);
	stops_check_done();
	state->guest_RIP = pc + size;
	state->guest_CMSTART = state->guest_CMLEN = 0;
	set_results(state, &input);
	windows_note_input(++inputs_taken, pc, &input, state);
	for (UInt i = 0; i < input.effect_count; i++)
		apply_effect(state);
	if (input.kind == ENGINE_BEGINNING) {
		totals.instructions = 0;
		stops_begin(state);
	}
	return state->guest_RIP;
}

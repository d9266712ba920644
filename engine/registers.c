#include "engine.h"

#define MXCSR_OFFSET 24
#define ROUNDING_BITS 0x6000

/* Valgrind keeps only the rounding mode. A program must have the rest, such as flush-to-zero. */
static UInt native_mxcsr;

void registers_get(VexGuestAMD64State *state, struct engine_registers *registers)
{
	UChar fxsave[sizeof(registers->fxsave)] __attribute__((aligned(16))) = {};
	UInt *mxcsr = (UInt *)(fxsave + MXCSR_OFFSET);

	*registers = (struct engine_registers){ .pc = state->guest_RIP,
						.flags = LibVEX_GuestAMD64_get_rflags(state),
						.thread_pointer = state->guest_FS_CONST };
	VG_(memcpy)(registers->general, &state->guest_RAX, sizeof(registers->general));
	LibVEX_GuestAMD64_fxsave(state, (HWord)fxsave);
	*mxcsr = (*mxcsr & ROUNDING_BITS) | (native_mxcsr & ~ROUNDING_BITS);
	VG_(memcpy)(registers->fxsave, fxsave, sizeof(fxsave));
	for (int i = 0; i < 16; i++)
		VG_(memcpy)(registers->upper_halves[i], &(&state->guest_YMM0)[i][4], 16);
}

void registers_set(VexGuestAMD64State *state, const struct engine_registers *registers)
{
	VG_(memcpy)(&state->guest_RAX, registers->general, sizeof(registers->general));
	state->guest_RIP = registers->pc;
	state->guest_FS_CONST = registers->thread_pointer;
	LibVEX_GuestAMD64_put_rflags(registers->flags, state);
	LibVEX_GuestAMD64_fxrstor((HWord)registers->fxsave, state);
	VG_(memcpy)(&native_mxcsr, registers->fxsave + MXCSR_OFFSET, sizeof(native_mxcsr));
	for (int i = 0; i < 16; i++)
		VG_(memcpy)(&(&state->guest_YMM0)[i][4], registers->upper_halves[i], 16);
}

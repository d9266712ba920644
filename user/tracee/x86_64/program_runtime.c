/*
 * The code of a region program that is our own: see program_code.h for the lists that it reads. It
 * makes only calls that every simulator has, and never uses the program's stack.
 */
#include "tracee/program_code.h"

#define SAVED_RAX (HS_RUNTIME_PARAMETERS + 32)

_Static_assert(sizeof(struct hs_runtime_parameters) == 32 &&
		       sizeof(struct hs_replayed_event) == 32 &&
		       offsetof(struct engine_registers, fxsave) == 160 && HS_EXIT == 4,
	       "the runtime spells out the layout of its lists");

/* clang-format off */
__asm__(
"	.pushsection .rodata\n"
"	.set PLACEMENTS, program_runtime + 4096; .set WARMING, PLACEMENTS + 8\n"
"	.set EVENTS, PLACEMENTS + 16; .set LINES, PLACEMENTS + 24; .set SAVED_RAX, PLACEMENTS + 32\n"
"	.set SAVED_RSP, PLACEMENTS + 40; .set RESUME, PLACEMENTS + 48\n"
"	.set STACK, PLACEMENTS + 1024; .set SIGNAL_STACK, PLACEMENTS + 4096\n"
"	.macro system number\n"
"	mov $\\number, %eax; syscall\n"
"	.endm\n"
"program_runtime:\n"
"	lea STACK(%rip), %rsp\n"
	/* A fault means that the program has gone where it has no page, or to a disarmed call. */
"	lea SIGNAL_STACK(%rip), %rax\n"
"	push $16384; push $0; push %rax\n"
"	mov %rsp, %rdi; xor %esi, %esi; system 131\n"		/* sigaltstack */
"	lea diverge(%rip), %rax\n"
"	push $0; push %rax; push $0x0c000000; push %rax\n"	/* SA_ONSTACK | SA_RESTORER */
"	mov %rsp, %rsi; xor %edx, %edx; mov $8, %r10d\n"
"	.irp signal, 4, 5, 7, 8, 11\n"
"	mov $\\signal, %edi; system 13\n"			/* rt_sigaction */
"	.endr\n"

"	mov PLACEMENTS(%rip), %rbx\n"
"place:	mov 16(%rbx), %rsi\n"
"	cmpq $2, (%rbx); ja 2f; je 1f\n"
"	cmpq $0, (%rbx); je unpack\n"
"	mov 8(%rbx), %rdi; system 11\n"	/* munmap: gem5's mremap would leave its own stack there */
"	mov %rdi, %r8; mov 24(%rbx), %rdi; mov %rsi, %rdx; mov $3, %r10d\n"
"	system 25\n"						/* mremap(MAYMOVE | FIXED) */
"	cmp %rax, %r8; je 3f\n"
"1:	mov 8(%rbx), %rdi; mov $7, %edx; mov $0x4032, %r10d; mov $-1, %r8; xor %r9d, %r9d\n"
"	system 9\n"				/* mmap(PRIVATE | FIXED | ANONYMOUS | NORESERVE) */
"	cmp %rax, %rdi; jne evict\n"
"2:	mov %rsi, %rcx; shr $3, %rcx; mov 8(%rbx), %rdi; mov 24(%rbx), %rsi\n"
"	test %rsi, %rsi; jz 3f\n"
"	rep movsq\n"
"3:	add $32, %rbx\n"
"	jmp place\n"

	/*
	 * The kernel splits neither the vDSO nor its data, which are in the way where addresses are not
	 * randomised. The least range that can be unmapped has up to 15 more pages at either end.
	 */
"evict:	xor %ebp, %ebp\n"
"1:	mov %ebp, %eax; shr $4, %eax; shl $12, %eax\n"
"	mov 8(%rbx), %rdi; sub %rax, %rdi\n"
"	mov %ebp, %esi; and $15, %esi; shl $12, %esi; add %rax, %rsi; add 16(%rbx), %rsi\n"
"	system 11\n"						/* munmap */
"	test %rax, %rax; jz 2f\n"
"	inc %bpl; jnz 1b\n"
"2:	test %ebp, %ebp; jnz place\n"
"	jmp diverge\n"

"unpack:	mov LINES(%rip), %rsi\n"
"	jmp 2f\n"
"1:	.irp at, 0, 16, 32, 48\n"
"	movups 8 + \\at(%rsi), %xmm0; movups %xmm0, \\at(%rdi)\n"
"	.endr\n"
"	add $72, %rsi\n"
"2:	mov (%rsi), %rdi; test %rdi, %rdi; jnz 1b\n"

	/* Loads add to %dl, or Valgrind would drop them. */
"	mov WARMING(%rip), %rsi\n"
"1:	mov (%rsi), %rdi; mov 8(%rsi), %ecx; mov 12(%rsi), %eax\n"
"	add $16, %rsi\n"
"	test %ecx, %ecx; jz begin\n"
"	cmp $2, %eax; ja 5f; je 4f\n"
"	lea (%rsi, %rcx, 2), %rbx; lea 7(%rbx), %rsi; and $-8, %rsi\n"
"	neg %rcx\n"
"	test %eax, %eax; jnz 3f\n"
"2:	movzwl (%rbx, %rcx, 2), %eax; shl $6, %eax; add (%rdi, %rax), %dl\n"
"	inc %rcx; jnz 2b\n"
"	jmp 1b\n"
"3:	movzwl (%rbx, %rcx, 2), %eax; shl $6, %eax; orb $0, (%rdi, %rax)\n"
"	inc %rcx; jnz 3b\n"
"	jmp 1b\n"
"4:	add (%rdi), %dl; add 64(%rdi), %dl; add 128(%rdi), %dl; add 192(%rdi), %dl\n"
"	add $256, %rdi; sub $4, %ecx; jnz 4b\n"
"	jmp 1b\n"
"5:	movb $0, (%rdi); movb $0, 64(%rdi); movb $0, 128(%rdi); movb $0, 192(%rdi)\n"
"	add $256, %rdi; sub $4, %ecx; jnz 5b\n"
"	jmp 1b\n"
"begin:	mov EVENTS(%rip), %rsi\n"
"	jmp write\n"

	/* A stub has saved rax, and put its site there. */
"program_replay:\n"
"	mov %rsp, SAVED_RSP(%rip)\n"
"	lea STACK(%rip), %rsp\n"
"	pushf; push %rsi; push %rdi; push %rcx; push %rdx\n"
"	mov EVENTS(%rip), %rsi\n"
"	cmp (%rsi), %eax; jne diverge\n"
"	mov SAVED_RAX(%rip), %eax\n"
"	and 8(%rsi), %eax\n"
"	cmp 4(%rsi), %eax; jne diverge\n"
"write:	mov %rsi, %rdx\n"
"	add $32, %rsi\n"
"1:	mov (%rsi), %rdi\n"
"	add $8, %rsi\n"
"	test %rdi, %rdi; jnz 2f\n"
"	mov 12(%rdx), %ecx\n"
"	test %ecx, %ecx; jnz registers\n"
"	mov %rsi, EVENTS(%rip)\n"
"	mov 24(%rdx), %rax; mov %rax, RESUME(%rip)\n"
"	mov 16(%rdx), %rax\n"
"	pop %rdx; pop %rcx; pop %rdi; pop %rsi; popf\n"
"	mov SAVED_RSP(%rip), %rsp\n"
"	jmp *RESUME(%rip)\n"
"2:	mov (%rsi), %rax\n"
"	add $8, %rsi\n"
"	mov %eax, %ecx; shr $3, %ecx\n"
"	test %rax, %rax; js 3f\n"
"	rep movsq\n"
"	and $7, %eax; jz 1b\n"
"	mov %eax, %ecx; lea 8(%rsi), %rax\n"
"	rep movsb\n"
"	mov %rax, %rsi\n"
"	jmp 1b\n"
"3:	xor %eax, %eax\n"					/* zeros are whole pages */
"	rep stosq\n"
"	jmp 1b\n"

"registers:\n"
"	cmp $4, %ecx; je program_exit\n"
"	lea 15(%rsi), %rbx; and $-16, %rbx\n"
"	lea 160(%rbx), %rbp\n"
"	cmp $2, %ecx; jb 2f\n"
"	fxrstor64 160(%rbx)\n"
"	lea 928(%rbx), %rbp\n"
"	je 1f\n"
"	.irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
"	vinsertf128 $1, 672 + 16 * \\n(%rbx), %ymm\\n, %ymm\\n\n"
"	.endr\n"
"1:	mov $0x1002, %edi; mov 144(%rbx), %rsi; system 158\n"	/* arch_prctl(ARCH_SET_FS) */
"2:	mov %rbp, EVENTS(%rip)\n"
"	mov 128(%rbx), %rax; mov %rax, RESUME(%rip)\n"
"	push 136(%rbx); popf\n"
"	.set offset, 0\n"
"	.irp name, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15\n"
"	.ifnc \\name, rbx\n"
"	mov offset(%rbx), %\\name\n"
"	.endif\n"
"	.set offset, offset + 8\n"
"	.endr\n"
"	mov 24(%rbx), %rbx\n"
"	jmp *RESUME(%rip)\n"

"diverge:\n"
"	mov $" G_STRINGIFY(HS_DIVERGED_STATUS) ", %edi; system 231\n"
"program_exit:\n"
"	xor %edi, %edi; system 231\n"
"program_runtime_end:\n"
"	.popsection\n");
/* clang-format on */

extern const u8 program_runtime[] G_GNUC_INTERNAL, program_replay[] G_GNUC_INTERNAL,
	program_exit[] G_GNUC_INTERNAL, program_runtime_end[] G_GNUC_INTERNAL;

static u64 offset_of(const u8 *label)
{
	return (uintptr_t)label - (uintptr_t)program_runtime;
}

void hs_arch_emit_runtime_page(struct hs_buffer *page)
{
	hs_buffer_bytes(page, program_runtime, offset_of(program_runtime_end));
}

static void emit_far_jump(struct hs_assembly *out, const u8 *label)
{
	hs_buffer_bytes(&out->code, "\xff\x25\0\0\0\0", 6); /* jmp *0(%rip) */
	hs_buffer_integer(&out->code, HS_RUNTIME_ADDRESS + offset_of(label), 8);
}

void hs_arch_emit_input_stub(struct hs_assembly *out, u32 site)
{
	hs_buffer_bytes(&out->code, "\x48\xa3", 2); /* movabs %rax, SAVED_RAX */
	hs_buffer_integer(&out->code, SAVED_RAX, 8);
	hs_buffer_integer(&out->code, 0xb8, 1); /* mov $site, %eax */
	hs_buffer_integer(&out->code, site, 4);
	emit_far_jump(out, program_replay);
}

void hs_arch_emit_exit_stub(struct hs_assembly *out)
{
	emit_far_jump(out, program_exit);
}

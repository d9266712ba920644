/* The ways into and out of the runtime. hwsamp_threads.h and runtime.h give the layouts. */
	.set PC, 128; .set FLAGS, 136; .set THREAD_POINTER, 144; .set FXSAVE, 160
	.set UNUSED, 152; .set UPPER_HALVES, 672
	.set SYS_CLONE, 56; .set SYS_EXIT, 60; .set SYS_ARCH_PRCTL, 158; .set SYS_FUTEX, 202
	.set SYS_RT_SIGRETURN, 15
	.set WAIT, 128; .set WAKE, 129; .set SET_GS, 0x1001; .set SET_FS, 0x1002

	.globl clone_at_boot, clone_from_frame, release, leave_thread, leave_handler
	.section .entry, "ax"
	jmp start

	.org 16
	lea -128(%rsp), %rsp
	pushf
	.irp name, r15, r14, r13, r12, rbp, rbx, rcx, rax, r9, r8, r10, rdx, rsi, rdi
	push %\name
	.endr
	mov %rsp, %rdi
	mov %rsp, %rbx
	and $-16, %rsp
	cld
	call on_syscall
	mov %rbx, %rsp
leave_call:
	.irp name, rdi, rsi, rdx, r10, r8, r9, rcx, rcx, rbx, rbp, r12, r13, r14, r15
	pop %\name
	.endr
	popf
	lea 128(%rsp), %rsp
	jmp *%rcx

	.org 128
released:
	mov $WAKE, %esi; mov $0x7fffffff, %edx; mov $SYS_FUTEX, %eax; syscall

	/* From the registers at %rbx. Only below the red zone does it use the thread's stack. */
resume:	mov $SET_FS, %edi; mov THREAD_POINTER(%rbx), %rsi; mov $SYS_ARCH_PRCTL, %eax; syscall
	mov $SET_GS, %edi; lea UNUSED(%rbx), %rsi; mov $SYS_ARCH_PRCTL, %eax; syscall
	fxrstor64 FXSAVE(%rbx)
	xor %eax, %eax
	mov $32, %ecx
1:	or UPPER_HALVES - 8(%rbx, %rcx, 8), %rax
	dec %ecx; jnz 1b
	test %rax, %rax; jz 2f
	.irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
	vinsertf128 $1, UPPER_HALVES + 16 * \n(%rbx), %ymm\n, %ymm\n
	.endr
2:	mov 32(%rbx), %rsp
	lea -128(%rsp), %rsp
	push PC(%rbx)
	push FLAGS(%rbx)
	.set offset, 0
	.irp name, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
	.if offset != 24 && offset != 32
	mov offset(%rbx), %\name
	.endif
	.set offset, offset + 8
	.endr
	mov 24(%rbx), %rbx
	popf
	ret $128

release:
	mov %rdi, %rbx
	mov %rsi, %rdi
	movl $1, (%rdi)
	jmp released

clone_at_boot:
	mov %rsi, %r9
	mov 32(%r9), %rsi
	mov $SYS_CLONE, %eax; syscall
	test %rax, %rax; jz 1f
	ret
1:	mov %r9, %rbx
	mov %rdx, %rdi
2:	cmpl $0, (%rdi); jne resume
	mov $WAIT, %esi; xor %edx, %edx; xor %r10d, %r10d; mov $SYS_FUTEX, %eax; syscall
	jmp 2b

clone_from_frame:
	mov %rdx, %r8
	mov %rcx, %r9
	mov $SYS_CLONE, %eax; syscall
	test %rax, %rax; jz 1f
	ret
1:	mov $SET_GS, %edi; mov %r9, %rsi; mov $SYS_ARCH_PRCTL, %eax; syscall
	jmp leave_call

leave_thread:
	test %rdi, %rdi; jz 1f
	movl $0, (%rdi)
	mov $WAKE, %esi; mov $0x7fffffff, %edx; mov $SYS_FUTEX, %eax; syscall
1:	xor %edi, %edi; mov $SYS_EXIT, %eax; syscall
	jmp 1b

leave_handler:
	mov $SYS_RT_SIGRETURN, %eax; syscall

	.section .note.GNU-stack, "", @progbits

// void sim_switch_stack(void*** save, void** load): see fiber.h.
#ifdef __x86_64__
	.text
	.globl	sim_switch_stack
	.hidden	sim_switch_stack
	.type	sim_switch_stack, @function
sim_switch_stack:
	.irp	register, rbp, rbx, r12, r13, r14, r15
	push	%\register
	.endr
	mov	%rsp, (%rdi)
	mov	%rsi, %rsp
	.irp	register, r15, r14, r13, r12, rbx, rbp
	pop	%\register
	.endr
	ret
	.size	sim_switch_stack, . - sim_switch_stack
#endif

	.section .note.GNU-stack, "", %progbits

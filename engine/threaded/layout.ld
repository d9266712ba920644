/* Bare, position-independent code with the entry points first. The runtime has no variables. */
OUTPUT_FORMAT(binary)
SECTIONS {
	.text 0 : { *(.entry) *(.text*) *(.rodata*) }
	.data : { *(.data*) *(.bss*) }
	/DISCARD/ : { *(.comment) *(.note*) *(.eh_frame) }
}
ASSERT(SIZEOF(.data) == 0, "variables belong in struct threads_state")

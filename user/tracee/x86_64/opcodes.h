/* The first bytes of the instructions that are written into a process's code. */
#pragma once

enum {
	CALL = 0xe8,
	JUMP = 0xe9,
	SHORT_JUMP = 0xeb,
	SHORT_BRANCH = 0x70,
	ESCAPE = 0x0f,
	BRANCH = 0x80,
	TRAP = 0xcc,
};

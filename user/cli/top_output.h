/* Keeps a program that `top` starts off the screen: its output is shown when the screen is gone. */
#pragma once

#include "tracee/child.h"

struct hs_held_output {
	int fd, nothing_fd;
	struct hs_child_setup
		setup; /* for the program, which keeps the streams that are no terminal */
};

int hs_held_output_open(struct hs_held_output *held, struct hs_err *err);
/* Drops all but the last MiB. */
void hs_held_output_trim(const struct hs_held_output *held);
/* Prints it on stdout, and closes it. */
void hs_held_output_show(struct hs_held_output *held);

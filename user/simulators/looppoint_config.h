/* LoopPoint's description of a program and its input: INI, as Python's configparser reads it. */
#pragma once

#include "base/error.h"

#define HS_LOOPPOINT_CONFIG_LIMIT (1 << 20)

struct hs_looppoint_config {
	char **program;
	char *input; /* the file after '<', or NULL */
};

/* @text is NUL-terminated; @name is for messages. As in LoopPoint, the command ends at '>'. */
int hs_looppoint_config_parse(const char *text, const char *name,
			      struct hs_looppoint_config *config, struct hs_err *err);
void hs_looppoint_config_release(struct hs_looppoint_config *config);

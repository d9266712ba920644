/* Puts together the records in which the module and the BPF programs send a call stack. */
#pragma once

#include "trace/event.h"

struct hs_stack_pieces;

struct hs_stack_pieces *hs_stack_pieces_new(void);
void hs_stack_pieces_free(struct hs_stack_pieces *pieces);

/* Returns whether @record is such a piece. */
bool hs_stack_pieces_take(struct hs_stack_pieces *pieces, const struct hwsamp_header *record,
			  u32 cpu);
/* Gives a sample the stack that came before it, or marks it as cut. Valid until the next piece. */
void hs_stack_pieces_attach(struct hs_stack_pieces *pieces, struct hs_event *event);

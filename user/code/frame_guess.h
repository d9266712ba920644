/* Rules for code that has no unwind table, from its instructions. */
#pragma once

#include "code/frame_rule.h"

/* For the instruction at @offset in @code. False if it cannot be told. */
bool hs_frame_rule_guess(const u8 *code, size_t size, size_t offset, struct hs_frame_rule *rule);

/* Whether a call may end just before @offset, as one does before every return address. */
bool hs_code_follows_call(const u8 *code, size_t offset);

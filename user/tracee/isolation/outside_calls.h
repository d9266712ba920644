/* The guard's answers to calls that may reach servers or other people's processes. */
#pragma once

#include "tracee/isolation/call.h"

/* connect and sendto. */
struct hs_answer hs_answer_connect(const struct hs_call *call);
/* Asked only where there is no sandbox. */
struct hs_answer hs_answer_socket(const struct hs_call *call);
/* kill, and the other calls that act on a process by its id. */
struct hs_answer hs_answer_process(const struct hs_call *call);

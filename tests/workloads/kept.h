/* For a function that is to be on the stack under its own name: not inlined, cloned or merged. */
#pragma once

#if __has_attribute(noipa)
#define KEPT __attribute__((noipa))
#else
#define KEPT __attribute__((noinline))
#endif

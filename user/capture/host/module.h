/* Finding hwsamp.ko's device. */
#pragma once

#include "base/error.h"

/* Returns a descriptor of a module that speaks our ABI; -EPROTO for one that does not. */
int hs_module_open(struct hs_err *err);

#pragma once

/* A symbol's name as its source spells it, without parameters or version. For g_free(). */
char *hs_demangle(const char *symbol);

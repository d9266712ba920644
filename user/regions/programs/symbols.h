/* Names the functions that a window runs, at their addresses in memory. */
#pragma once

#include "regions/programs/window.h"

struct hs_symbol_source;

/* Files are looked for first under @root. */
struct hs_symbol_source *hs_symbol_source_new(const char *root);
void hs_symbol_source_free(struct hs_symbol_source *source);
HS_DEFINE_AUTO(hs_symbol_source, hs_symbol_source_free)

/* A GArray of struct hs_program_symbol, whose names are @source's. Thread-safe. */
GArray *hs_symbols_of_window(struct hs_symbol_source *source, const struct hs_window *window,
			     const GArray *mappings);

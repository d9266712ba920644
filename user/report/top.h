/* One update of `top` for scripts. The caller checks the stream for errors. */
#pragma once

#include "base/json_stream.h"
#include "monitor/rows.h"

void hs_export_top_json(FILE *out, const struct hs_snapshot *snapshot, struct hs_rows *rows);
/* Each timeline has a letter for each @column_ns. */
void hs_export_top_text(FILE *out, const struct hs_snapshot *snapshot, struct hs_rows *rows,
			bool by_process, u64 column_ns);

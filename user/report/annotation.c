#include "report/annotation.h"

#include <math.h>

#include "base/text.h"
#include "hotspots/summary.h"

static void add_percent(GString *text, double percent)
{
	if (percent > 0)
		g_string_append_printf(text, "%6.1f ", percent);
	else
		g_string_append_printf(text, "%7s", "");
}

void hs_annotation_print(FILE *out, const struct hs_site *site,
			 const struct hs_annotation *annotation, const char *subject)
{
	g_autofree char *name = hs_summary_function_label(site);
	g_autoptr(GString) shares = g_string_new(NULL);

	hs_print_line(out, "Function   %s", name);
	hs_print_line(out, "Object     %s", site->image->key.name);
	hs_print_line(out, "Share      %.1f%% of the %" PRIu64 " samples of %s",
		      annotation->percent, annotation->all_samples, subject);
	fputs("\nBLOCK%  SAMP%  SOURCE AND CODE (> starts a block)\n", out);
	hs_for_each(const struct hs_annotated_line, line, annotation->lines) {
		add_percent(g_string_truncate(shares, 0), line->block_percent);
		add_percent(shares, line->percent);
		if (line->is_source)
			hs_print_line(out, "%s %s", shares->str, line->text);
		else
			hs_print_line(out, "%s %c %" PRIx64 "  %s", shares->str,
				      line->starts_block ? '>' : ' ', line->address, line->text);
	}
}

void hs_annotation_put(struct hs_json_stream *stream, const struct hs_site *site,
		       const struct hs_annotation *annotation)
{
	g_autofree char *name = hs_summary_function_label(site);
	const char *source = NULL;

	hs_json_put(stream, "name", hs_json_text(name));
	hs_json_put(stream, "object", hs_json_text(site->image->key.name));
	hs_json_put(stream, "percent", hs_json_real(annotation->percent));
	hs_json_open_list(stream, "instructions");
	hs_for_each(const struct hs_annotated_line, line, annotation->lines) {
		if (line->is_source) {
			source = line->text;
			continue;
		}
		hs_json_put(
			stream, NULL,
			json_pack("{so so so so so}", "address", hs_json_address(line->address),
				  "code", hs_json_text(line->text), "source", hs_json_text(source),
				  "percent", hs_json_real(line->percent), "block_percent",
				  hs_json_real(line->starts_block ? line->block_percent : NAN)));
	}
	hs_json_close(stream);
}

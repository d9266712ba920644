#include "simulators/script.h"

static void append_regions(struct hs_export *export, const struct hs_script *script, GString *text)
{
	const struct hs_regions *regions = export->regions;

	g_string_append(text, "region=${1-}\ncase $region in\n");
	for (size_t i = 0; i < regions->regions->len; i++)
		g_string_append_printf(text, "%u) %s ;;\n", hs_region_at(regions, i)->id,
				       script->settings(export, i, script->context));
	g_string_append(text, "*) stop 2 \"there is no region '$region'\" ;;\nesac\nshift\n");
}

/* The tool is found first: the program may have another directory and PATH. */
static void append_tool(const struct hs_script *script, GString *text)
{
	g_string_append_printf(text,
			       "tool=$(command -v -- \"%s\") || stop 1 \"cannot find %s\"\n"
			       "case $tool in /*) ;; *) tool=$from/$tool ;; esac\n"
			       "launch() { \"$tool\" \"$@\"; }\n",
			       script->tool, script->tool);
}

/* Through env, because a variable may have a name that sh refuses, or that this script uses. */
static void append_program(struct hs_export *export, GString *text)
{
	const struct hs_provenance *run = &export->regions->provenance;

	g_string_append(text, "if [ $# -eq 0 ]; then\n");
	if (run->directory)
		g_string_append_printf(text, "\tcd -- %s\n",
				       hs_export_word(export, run->directory));
	if (run->standard_input)
		g_string_append_printf(text, "\texec <%s\n",
				       hs_export_word(export, run->standard_input));
	g_string_append(text, "\tlaunch() { env --");
	for (char **variable = run->environment; variable && *variable; variable++)
		g_string_append_printf(text, " %s", hs_export_word(export, *variable));
	g_string_append(text, " \"$tool\" \"$@\"; }\n\tset --");
	for (char **word = run->command; *word; word++)
		g_string_append_printf(text, " %s", hs_export_word(export, *word));
	g_string_append(text, "\nfi\n");
}

static void append_results(GString *text)
{
	g_string_append(text, "results=$here/results/$region\n"
			      "label=\"" HS_RESULT_LABEL "$fingerprint region $region\"\n"
			      "if [ -d \"$results\" ] && ! rmdir \"$results\" 2>/dev/null; then\n"
			      "\tkept=$(mktemp -d \"$here/replaced-XXXXXX\")\n"
			      "\tmv \"$results\" \"$kept\"\n"
			      "\techo \"$0: the earlier result is now in $kept\" >&2\n"
			      "fi\n"
			      "mkdir -p -m 700 \"$results\"\n");
}

void hs_export_script(struct hs_export *export, const struct hs_script *script)
{
	struct hs_fingerprint fingerprint = hs_regions_fingerprint(export->regions);
	GString *text = hs_export_file(export, script->name);
	bool lacks_program = script->runs_program && *hs_export_missing_command(export);

	g_string_append_printf(text,
			       "#!/bin/sh\n# usage: %s%s %s\n%s\n%sset -eu\n"
			       "stop() { printf '%%s\\n' \"$0: $2\" >&2; exit \"$1\"; }\n"
			       "here=$(CDPATH='' cd -- \"$(dirname -- \"$0\")\" && pwd)\n"
			       "from=$PWD fingerprint=%s\n",
			       script->name, script->settings ? " REGION" : "",
			       script->runs_program ? "[COMMAND...]" : "[OPTION...]",
			       script->purpose, hs_export_notes(export), fingerprint.text);
	if (script->settings)
		append_regions(export, script, text);
	if (lacks_program)
		g_string_append(text, "[ $# -gt 0 ] || stop 2 'give the command that was "
				      "profiled, as the last arguments'\n");
	append_tool(script, text);
	if (script->runs_program && !lacks_program)
		append_program(export, text);
	if (script->has_results)
		append_results(text);
	g_string_append(text, script->body);
}

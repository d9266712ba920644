/*
 * One shell command per region, from the user's template. A value that is not a plain word never
 * enters the template: it is assigned to a variable first, so whatever quoting surrounds the
 * field, the shell cannot take it for code.
 */
#include "simulators/job_fields.h"
#include "simulators/markers.h"

#define LONGEST_TEMPLATE 65536
#define NEWLINE_SETUP "hwsamp_newline=$(printf '\\n_'); hwsamp_newline=${hwsamp_newline%_}; "

struct job {
	struct hs_export *export;
	const struct hs_region *region;
	GString *setup, *body;
	char quote; /* that the template has open here, or 0 */
	size_t fields;
};

/* A job stays on one line, because parallel reads one per line. */
static void append_setup_word(struct job *job, const char *text)
{
	g_autoptr(GString) word = g_string_new(hs_export_word(job->export, text));

	if (g_string_replace(word, "\n", "'\"$hwsamp_newline\"'", 0) &&
	    !g_str_has_prefix(job->setup->str, NEWLINE_SETUP))
		g_string_prepend(job->setup, NEWLINE_SETUP);
	g_string_append(job->setup, word->str);
}

static void append_expansion(struct job *job, const char *parameter)
{
	const char *open = job->quote == '"' ? "" : job->quote ? "'\"" : "\"";
	const char *close = job->quote == '"' ? "" : job->quote ? "\"'" : "\"";

	g_string_append_printf(job->body, "%s${%s}%s", open, parameter, close);
}

static void append_value(struct job *job, const char *name, const char *value)
{
	const char *variable = hs_export_text(job->export, "hwsamp_%s", name);

	if (!strcmp(hs_export_word(job->export, value), value)) {
		g_string_append(job->body, value);
		return;
	}
	g_string_append_printf(job->setup, "%s=", variable);
	append_setup_word(job, value);
	g_string_append(job->setup, "; ");
	append_expansion(job, variable);
}

static void append_step(struct job *job, const char *step, const char *word)
{
	if (!word)
		return;
	g_string_append(job->setup, step);
	append_setup_word(job, word);
	g_string_append(job->setup, " || exit; ");
}

/* The command means the same only in its directory, and with its variables and input. */
static void append_command(struct job *job)
{
	const struct hs_provenance *run = &job->export->regions->provenance;

	append_step(job, "cd -- ", run->directory);
	append_step(job, "exec <", run->standard_input);
	for (char **variable = run->environment; variable && *variable; variable++)
		if (g_regex_match_simple("^[A-Za-z_]\\w*=", *variable, G_REGEX_RAW, 0))
			append_step(job, "export ", *variable);
	g_string_append(job->setup, "set --");
	for (char **word = job->export->regions->provenance.command; *word; word++) {
		g_string_append_c(job->setup, ' ');
		append_setup_word(job, *word);
	}
	g_string_append(job->setup, "; ");
	append_expansion(job, job->quote ? "*" : "@");
}

static const char *remedy_fields(const struct job *job)
{
	return g_intern_string(hs_export_text(job->export, "these regions have %s",
					      hs_job_field_names(job->export, job->region)));
}

static int append_field(struct job *job, const char *name, struct hs_err *err)
{
	const char *value = hs_job_field(job->export, job->region, name);

	job->fields++;
	if (value)
		append_value(job, name, value);
	else if (!strcmp(name, "command") && !*hs_export_missing_command(job->export))
		append_command(job);
	else
		return hs_fail(err, EINVAL, remedy_fields(job), "there is no value for {%s}", name);
	return 0;
}

/* The name of the field at @at, or NULL. In quotes other names are left for awk and its kin. */
static const char *field_at(const struct job *job, const char *at)
{
	if (*at != '{' || (at > job->export->job_template && at[-1] == '$'))
		return NULL;
	int length = strspn(at + 1, G_CSET_a_2_z G_CSET_A_2_Z "_");

	if (!length || at[1 + length] != '}')
		return NULL;
	const char *name = hs_export_text(job->export, "%.*s", length, at + 1);

	return !job->quote || hs_is_job_field(name) ? name : NULL;
}

static int expand(struct job *job, struct hs_err *err)
{
	const char *at = job->export->job_template;

	for (; *at; at++) {
		const char *name = field_at(job, at);

		if (name) {
			if (append_field(job, name, err))
				return -EINVAL;
			at += strlen(name) + 1;
			continue;
		}
		if (*at == '\\' && job->quote != '\'' && !at[1])
			break;
		if (*at == '\\' && job->quote != '\'')
			g_string_append_c(job->body, *at++);
		else if (*at == job->quote || (!job->quote && strchr("'\"", *at)))
			job->quote ^= *at;
		g_string_append_c(job->body, *at);
	}
	if (job->quote || *at)
		return hs_fail(err, EINVAL, "the template is a shell command, as sh reads it",
			       "the template ends inside a quote or after a backslash");
	if (!job->fields)
		return hs_fail(err, EINVAL, remedy_fields(job),
			       "the template has no field, so every job would be the same");
	return 0;
}

static int make_job(struct hs_export *export, const struct hs_region *region, const char **line,
		    struct hs_err *err)
{
	g_autoptr(GString) setup = g_string_new(""), body = g_string_new("");
	struct job job = { .export = export, .region = region, .setup = setup, .body = body };
	int ret = expand(&job, err);

	*line = hs_export_text(export, "%s%s", setup->str, body->str);
	return ret;
}

static int export_jobs(struct hs_export *export, const GArray *list, struct hs_err *err)
{
	GString *lines = hs_export_file(export, "jobs.txt");
	GString *array = hs_export_file(export, "slurm.sh");

	g_string_printf(array,
			"#!/bin/bash\n#SBATCH --job-name=hwsamp\n#SBATCH --array=1-%u\n"
			"%scase ${SLURM_ARRAY_TASK_ID-} in\n",
			list->len, hs_export_notes(export));
	for (size_t i = 0; i < list->len; i++) {
		const char *line;

		if (make_job(export, hs_marker_region(list, i), &line, err))
			return -EINVAL;
		g_string_append_printf(lines, "%s\n", line);
		g_string_append_printf(array, "%zu)\n\t%s\n\t;;\n", i + 1, line);
	}
	g_string_append(array,
			"*)\n\techo \"$0: submit this with sbatch\" >&2\n\texit 2\n\t;;\nesac\n");
	return 0;
}

static bool template_has(const struct hs_export *export, const char *fields)
{
	g_autofree char *pattern = g_strdup_printf("(?<!\\$)\\{(%s)\\}", fields);

	return g_regex_match_simple(pattern, export->job_template, G_REGEX_RAW, 0);
}

/* Those for gem5 and ChampSim use the programs without a field to say so. */
static bool runs_other_export(const struct hs_export *export)
{
	return g_regex_match_simple(
		"simulate\\.py(?!.*\\brestore\\b)|\\.champsimtrace|programs/\\{",
		export->job_template, G_REGEX_RAW, 0);
}

static GArray *only_with_programs(struct hs_export *export, const GArray *list)
{
	GArray *kept = g_array_new(false, false, sizeof(struct hs_region));

	for (size_t i = 0; i < list->len; i++) {
		const struct hs_region *region = hs_marker_region(list, i);

		if (region->program.path)
			g_array_append_vals(kept, region, 1);
		else
			hs_export_warn(export, NULL, "region %u has no program, and so no job",
				       region->id);
	}
	return kept;
}

static int make(struct hs_export *export, struct hs_err *err)
{
	const struct hs_regions *regions = export->regions;
	g_autoptr(GArray) marked = NULL, runnable = NULL;

	if (strpbrk(export->job_template, "\r\n") ||
	    strlen(export->job_template) > LONGEST_TEMPLATE)
		return hs_fail(err, EINVAL, "put the commands in a script, and call that",
			       "the template must be one line of at most 64 KiB");
	if (hs_regions_use(regions, HS_AT_MARKER) &&
	    template_has(export, "\\w+_(file|address|count)") &&
	    hs_marker_regions(export, &marked, err))
		return -EINVAL;
	export->runs_programs =
		hs_has_programs(regions) && template_has(export, "program|\\w+_instruction");
	if (export->runs_programs)
		runnable = only_with_programs(export, marked ?: regions->regions);
	export->runs_programs |= hs_has_programs(regions) && runs_other_export(export);
	hs_export_next(export, "parallel --joblog jobs.log < %s",
		       hs_export_path(export, "jobs.txt"));
	hs_export_next(export, "# or: sbatch %s", hs_export_path(export, "slurm.sh"));
	hs_export_next_estimate(export, "RESULTS.csv");
	return export_jobs(export, runnable ?: marked ?: regions->regions, err);
}

const struct hs_consumer hs_jobs_consumer = { .name = "jobs", .make = make };

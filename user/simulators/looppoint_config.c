#include "simulators/looppoint_config.h"
#include "base/text.h"

#define EXAMPLE "write [Parameters], and under it a line such as 'command: ./demo 8 < in.txt'"

/* The value of @key under [Parameters], with the indented lines that continue it; or NULL. */
static char *find_value(char **lines, const char *key)
{
	bool in_section = false, in_value = false;
	size_t key_indent = SIZE_MAX;
	GString *value = NULL;

	for (; *lines; lines++) {
		size_t indent = strspn(*lines, " \t");
		g_autofree char *line = g_strstrip(g_strdup(*lines));
		char *separator = line + strcspn(line, ":=");

		if (!*line || *line == '#' || *line == ';')
			continue;
		if (indent > key_indent) {
			if (in_value)
				g_string_append_printf(value, " %s", line);
		} else if (*line == '[') {
			in_section =
				!g_ascii_strncasecmp(line, "[Parameters]", strlen("[Parameters]"));
			key_indent = SIZE_MAX;
		} else if (*separator) {
			*separator = 0;
			key_indent = indent;
			in_value =
				in_section && !value && !g_ascii_strcasecmp(g_strchomp(line), key);
			if (in_value)
				value = g_string_new(g_strchug(separator + 1));
		}
	}
	return value ? g_string_free(value, false) : NULL;
}

/* The first of @characters outside quotes, or the end of @command. */
static char *find_unquoted(char *command, const char *characters)
{
	for (char quote = 0; *command && (quote || !strchr(characters, *command)); command++) {
		if (*command == '\\' && quote != '\'' && command[1])
			command++;
		else if (*command == quote)
			quote = 0;
		else if (!quote && (*command == '"' || *command == '\''))
			quote = *command;
	}
	return command;
}

static void cut_output(char *command)
{
	char *end = find_unquoted(command, ">");

	if (*end && end - command >= 2 && strchr("12&", end[-1]) && g_ascii_isspace(end[-2]))
		end--;
	*end = 0;
}

static int split_command(char *command, const char *name, struct hs_looppoint_config *config,
			 struct hs_err *err)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	g_auto(GStrv) before = NULL, after = NULL;
	char *input = find_unquoted(command, "<");
	bool has_input = *input;

	if (*find_unquoted(command, "|;&$`") || (has_input && *find_unquoted(input + 1, "<")))
		return hs_fail(err, EINVAL, "put it in a script, and name that as the command",
			       "the command in %s needs a shell", name);
	*input = 0;
	if (!g_shell_parse_argv(command, NULL, &before, &error) ||
	    (has_input && !g_shell_parse_argv(input + 1, NULL, &after, &error)))
		return hs_fail(err, EINVAL, EXAMPLE, "cannot read the command in %s: %s", name,
			       error->message);
	g_strv_builder_addv(words, (const char **)before);
	if (after)
		g_strv_builder_addv(words, (const char **)after + 1);
	*config = (struct hs_looppoint_config){ g_strv_builder_end(words),
						after ? g_strdup(after[0]) : NULL };
	return 0;
}

int hs_looppoint_config_parse(const char *text, const char *name,
			      struct hs_looppoint_config *config, struct hs_err *err)
{
	if (g_str_has_prefix(text, "\xff\xfe") || g_str_has_prefix(text, "\xfe\xff"))
		return hs_fail(err, EINVAL, "save it as UTF-8", "%s is in UTF-16", name);
	text += hs_byte_order_mark_size(text, SIZE_MAX);
	g_auto(GStrv) lines = g_strsplit_set(text, "\r\n", -1);
	g_autofree char *value = find_value(lines, "command");

	if (!value)
		return hs_fail(err, EINVAL, EXAMPLE, "%s has no command under [Parameters]", name);
	if (strstr(value, "%(") && !strstr(value, "%%("))
		return hs_fail(err, EINVAL, "write the value in its place",
			       "the command in %s refers to another key with %%(...)s", name);
	g_auto(GStrv) pieces = g_strsplit(value, "%%", -1);
	g_autofree char *command = g_strjoinv("%", pieces);

	cut_output(command);
	return split_command(command, name, config, err);
}

void hs_looppoint_config_release(struct hs_looppoint_config *config)
{
	g_strfreev(config->program);
	g_free(config->input);
	*config = (struct hs_looppoint_config){};
}

#include "simulators/looppoint_config.h"
#include "unit.h"

static void expect(const char *text, const char *words, const char *input)
{
	struct hs_looppoint_config config;
	struct hs_err err;

	assert_ok(hs_looppoint_config_parse(text, "a.cfg", &config, &err));
	g_autofree char *joined = g_strjoinv("|", config.program);

	assert_string_equal(joined, words);
	assert_string_equal(config.input ?: "", input);
	hs_looppoint_config_release(&config);
}

static void refuse(const char *text, const char *cause)
{
	struct hs_looppoint_config config;
	struct hs_err err;

	assert_true(hs_looppoint_config_parse(text, "a.cfg", &config, &err) < 0);
	assert_contains(err.cause, cause);
}

TEST(the_command_is_read_however_the_file_was_saved)
{
	expect("[Parameters]\nprogram_name: demo\ncommand: ./demo 8 < in.txt\n", "./demo|8",
	       "in.txt");
	expect("\xef\xbb\xbf[parameters]\r\n\r\n; note\r\nCommand = ./demo a:b=c", "./demo|a:b=c",
	       "");
	expect("Title\n[Other]\ncommand: no\n[Parameters]\n  command: ./demo\n    -n 5\n  x: y\n",
	       "./demo|-n|5", "");
}

TEST(redirections_quotes_and_percent_signs)
{
	expect("[Parameters]\ncommand: ./demo 2 > out 2>> err", "./demo|2", "");
	expect("[Parameters]\ncommand: ./demo 2> err", "./demo", "");
	expect("[Parameters]\ncommand: ./demo <'a b' '>' 5%% 1>out", "./demo|>|5%", "a b");
}

TEST(what_cannot_be_run_is_refused_with_its_cause)
{
	refuse("command: ./demo", "no command under [Parameters]");
	refuse("[Parameters]\ncommand:", "cannot read the command");
	refuse("[Parameters]\ncommand: ./demo 'open", "cannot read the command");
	refuse("[Parameters]\ncommand: ./demo <", "cannot read the command");
	refuse("[Parameters]\ncommand: ./a | ./b", "needs a shell");
	refuse("[Parameters]\ncommand: ./%(program_name)s", "another key");
	refuse("\xff\xfe[", "UTF-16");
}

RUN_TESTS(cmocka_unit_test(the_command_is_read_however_the_file_was_saved),
	  cmocka_unit_test(redirections_quotes_and_percent_signs),
	  cmocka_unit_test(what_cannot_be_run_is_refused_with_its_cause))

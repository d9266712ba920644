#include "tma/import.h"
#include "tma_support.h"

/* Its node "share" is A in percent of cycles, and "ghz" is the TSC's frequency. */
static const char table[] =
	"[{'EventName':'A','EventCode':'0x9c','UMask':'1'},{'EventName':'CPU_CLK_UNHALTED.THREAD'},"
	"{'MetricName':'share','MetricExpr':'cpu@A\\\\,cmask\\\\=4@ / CPU_CLK_UNHALTED.THREAD','MetricGroup':'TopdownL1'},"
	"{'MetricName':'ghz','MetricExpr':'TSC / duration_time / 1e9','MetricGroup':'TopdownL1','ScaleUnit':'1'}]";

static struct hs_tma_node import_node(const char *text, const char *name)
{
	hs_auto(hs_tma_model) struct hs_tma_model *model = model_of(table);
	hs_auto(hs_perf_stat) struct hs_perf_stat *stat = NULL;
	hs_auto_tma_result struct hs_tma_result result = {};
	struct hs_err err;

	assert_ok(hs_perf_stat_parse("text", text, strlen(text), &stat, &err));
	hs_tma_import(model, stat, 0, stat->rows->len, HS_TMA_MAX_LEVEL, &result);
	return *hs_tma_find(result.trees, name);
}

TEST(all_the_forms_of_one_file_agree)
{
	static const char *const forms[] = {
		"1000,,cpu/A,cmask=4/,500,62.50,,\n4000,,CPU_CLK_UNHALTED.THREAD,800,100.00,,\n",
		"1000;;cpu/a,cmask=0x4/u;500;62,50;;\r\n4000;;cpu_clk_unhalted.thread:u;800;100,00;;",
		"1000\t\tcpu/A,cmask=4/\t500\t62.5\r4000\t\tcycles\t800\t100\r",
		"1000|| cpu/A,cmask=4/u |500|62.50\n4000||cycles:u|800|100.00\n",
		"1000  cpu/A,cmask=4/ 500 62.50  \n<not supported>  x 0 100.00\n4000  cycles 800 100.00  \n",
		"12,50,msec,task-clock,800,100,00,,\n1000,,cpu/A,cmask=4/,500,62,50,,\n4000,,cycles,800,100,00,,\n",
		"\xef\xbb\xbf\"1,000\",\"\",\"cpu/A,cmask=4/\",\"500\",\"62.50\"\n4E+03,,cycles,800,100\n",
		"1000;;cpu/A;cmask=4/;500;62,50;;\n4000;;cycles;800;100,00;;;\n",
		"\"1000\",\"\",\"cpu/event=0x9c\",\"umask=1\",\"cmask=4/u\",\"500\",\"62.50\"\n4000,,cycles:u,800,100\n",
		"1000, , cpu/A, cmask=4/, 500, 62.50, , \n4000, , cycles, 800, 100.00, , \n",
		"a/b-12,1000,,cpu/A,cmask=4/,500,62.50\na/b-12,4000,,cycles,800,100\n",
		"My run\n\nvalue,unit,event,run,percent\n# 9,,cycles,1,1\n,,,,\n1000,,cpu/A,cmask=4/,500,62.50,,\n,,,,,0.25,ratio\n4000,,cycles,800,100.00,,\n",
		"1000,,cpu/A,cmask=4/,1.20%,500,62.50,,\n4000,,cycles,0.00%,800,100.00,,\n",
		"1000,,cpu/A,cmask=4/,1,20%,500,62,50,,\n4000,,cycles,0,00%,800,100,00,,\n",
		"1000,,cpu/A,cmask=4/,/system.slice/a.service,500,62.50,,\n4000,,cycles,/system.slice/a.service,800,100.00,,\n",
		"1000,,cpu/event=0x9c,umask=1,cmask=4/,500,62.50,,\n4000,,cpu/event=0x3c/,800,100.00,,\n",
		"500,,cpu/A,cmask=4/,500,62.50\n1500,,cpu/A,cmask=4/,500,62.50\n9,,cycles,800,100\n4000,,CPU_CLK_UNHALTED.THREAD,800,100\n",
		"CPU0,100,,cpu/A,cmask=4/,500,62.50\nCPU1,900,,cpu/A,cmask=4/,500,62.50\nCPU0,1000,,cycles,800,100\nCPU1,3000,,cycles,800,100\n",
		"1000,,A/cmask=4/u,500,62.50,,\n4000,,CPU_CLK_UNHALTED.THREAD/u,800,100.00,,\n",
		"1000,,r400019c,500,62.50\n4000,,r003C,800,100\n",
		"1000,,r453019c:u,500,62.50\n4000,,r0x53003c:u,800,100\n",
		"1000,,cpu/config=0x19c,cmask=4/,500,62.50\n7,,r19c,8,100\n4000,,cpu/r3c/,800,100\n",
		"1000,,cpu/A,cmask=4/k,500,62.50\n4000,,cycles:k,800,100\n",
		"1000,,cpu/A,cmask=4/,500,62.50\n4000,,cycles [cpu],800,100\n",
		"1000,,cpu/A,cmask=4/,500,62.50\n4000,,cycles,800,100\n9,,cycles:u,800,100\n7,,cycles:G,8,100\n",
		"1000,,cpu/A,cmask=4/,500,62.50\n3000,,cycles:u,800,100\n1000,,r3c:k,800,100\n",
		"1,,r400019c:k,500,62.50\n999,,r400019c:u,500,62.50\n3000,,cycles:u,800,100\n1000,,cycles:k,800,100\n",
		"S0-D0-C0,2,1000,,cpu/A,cmask=4/,500,62.50\nS0-D0-C0,2,4000,,cycles,800,100\n",
		"kworker/0:1-12,1000,,cpu/A,cmask=4/,500,62.50\nkworker/0:1-12,4000,,cycles,800,100\n",
		"  1.0001,400,,cpu/A,cmask=4/,500,62.50\n  1.0001,1000,,cycles,800,100\n2.0002,600,,cpu/A,cmask=4/,500,62.50\n2.0002,3000,,cycles,800,100\n3.0003,<not counted>,,cpu/A,cmask=4/,0,100.00\n3.0003,<not counted>,,cycles,0,100.00\nsummary,7,,cycles,800,100\n",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
		struct hs_tma_node node = import_node(forms[i], "share");

		if (node.percent != 25 || node.measured != 0.625)
			fail_msg("%g%% measured for %g from:\n%s", node.percent, node.measured,
				 forms[i]);
	}
}

TEST(so_do_the_forms_of_json)
{
#define A "'event' : 'cpu/A,cmask=4/', 'event-runtime' : 500, 'pcnt-running' : "
#define CYCLES "'event' : 'cycles', 'event-runtime' : 800, 'pcnt-running' : 100.00"
	static const char *const forms[] = {
		"# started on Monday\n\n{'counter-value' : '1000.000000', 'unit' : '', " A
		"62.50, 'metric-value' : -nan, 'metric-unit' : '(null)'}\n"
		"{'metric-value' : 1.0, 'metric-unit' : 'x'}\n{'counter-value' : '4000.000000', " CYCLES
		"}\n",
		"{'counter-value' : '1000,000000', " A
		"62,50, \n{'counter-value' : '4000,000000', " CYCLES ", \n",
		"[\r\n {\r\n  " A "62.5,\r\n  'counter-value': 1e3\r\n },\r\n {" CYCLES
		",'counter-value':4000}]",
		"the program's own {'event': 'cycles'} line\n{'counter-value' : '1000', " A
		"62.50}\n{'counter-value' : '4000', " CYCLES
		"}\n{'counter-value' : '7', 'event' : 'cycles",
		"{'thread' : 'a'{#-1', 'counter-value' : '100', " A
		"62.50}\n{'thread' : 'a'{#-2', 'counter-value' : '900', " A "62.50}\n"
		"{'thread' : 'a'{#-1', 'counter-value' : '1000', " CYCLES
		"}\n{'thread' : 'a'{#-2', 'counter-value' : '3000', " CYCLES "}\n",
		"{'core' : 'S0-D0-C0''counter-value' : '1000', " A
		"62.50}\n{'core' : 'S0-D0-C0''counter-value' : '4000', " CYCLES "}\n",
		"{'interval' : 1.0001, 'counter-value' : '1000', " A
		"62.50}\n{'interval' : 1.0001, 'counter-value' : '4000', " CYCLES "}\n"
		"{'interval' : 2.0001, 'counter-value' : '<not counted>', " CYCLES
		"}\n{'counter-value' : '7', " CYCLES "}\n",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
		g_autofree char *text = g_strdelimit(g_strdup(forms[i]), "'", '"');
		struct hs_tma_node node = import_node(text, "share");

		if (node.percent != 25 || node.measured != 0.625)
			fail_msg("%g%% measured for %g from:\n%s", node.percent, node.measured,
				 text);
	}
}

TEST(modes_are_not_mixed)
{
	static const char *const forms[] = {
		"1000,,cpu/A,cmask=4/u,8,100\n4000,,cycles,8,100\n",
		"1000,,cpu/A,cmask=4/u,8,100\n4000,,cycles:k,8,100\n",
		"1000,,cpu/A,cmask=4/,8,100\n4000,,cycles:G,8,100\n",
		"1000,,cpu/A,cmask=4/,8,100\n4000,,cycles:h,8,100\n",
		"1000,,cpu/A,cmask=4/,8,100\n4000,,cycles:u,8,100\n<not counted>,,cycles:k,0,0\n",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(forms); i++)
		assert_int_equal(import_node(forms[i], "share").status, HS_TMA_NOT_COUNTED);
}

TEST(a_raw_code_is_the_event_of_its_terms)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (int i = 0; i < 1000; i++) {
		u64 bits = g_rand_int(random), event = (bits & 0xfff) | 1,
		    umask = bits >> 12 & 0xff;
		u64 cmask = bits >> 20 & 0xff, edge = bits >> 28 & 1, inv = bits >> 29 & 1;
		bool is_arm = bits >> 31;
		u64 x86 = (event & 0xff) | umask << 8 | edge << 18 | inv << 23 | cmask << 24 |
			  event >> 8 << 32;
		g_autofree char *code = g_strdup_printf("r%" PRIx64, is_arm ? event : x86);
		g_autofree char *terms =
			g_strdup_printf(is_arm ? "armv8_pmuv3_0/event=%d/"
					       : "cpu/event=%d,umask=%d,cmask=%d,edge=%d,inv=%d/",
					(int)event, (int)umask, (int)cmask, (int)edge, (int)inv);
		struct hs_tma_event_name name;
		struct hs_tma_event raw, spelt;
		struct hs_err err;

		assert_true(hs_tma_event_name_parse(code, &name));
		assert_true(hs_tma_event_name_expand_raw(&name, is_arm));
		assert_ok(hs_tma_event_encode(&name, NULL, &raw, &err));
		assert_true(hs_tma_event_name_parse(terms, &name));
		assert_ok(hs_tma_event_encode(&name, NULL, &spelt, &err));
		assert_true(hs_tma_event_same_encoding(&raw, &spelt));
	}
}

TEST(an_event_that_was_not_counted_is_not_zero)
{
	struct hs_tma_node node =
		import_node("<not counted>,,cpu/A,cmask=4/,0,0.00\n40,,cycles,8,100\n", "share");

	assert_int_equal(node.status, HS_TMA_NOT_COUNTED);
	assert_true(isnan(node.percent));
	node = import_node("1.0,10,,cpu/A,cmask=4/,8,100\n1.0,40,,cycles,8,100\n"
			   "2.0,<not counted>,,cpu/A,cmask=4/,0,0.00\n2.0,40,,cycles,8,100\n",
			   "share");
	assert_near(node.percent, 25, 1e-9);
	assert_near(node.measured, 0.5, 1e-9);
}

TEST(the_tsc_frequency_is_that_of_one_cpu)
{
	static const char *const forms[] = {
		"6000,,TSC,2000,100.00\n2000,ns,duration_time,2000,100.00\n",
		"48000,,msr/tsc/,16000,100.00\n2000,ns,duration_time,2000,100.00\n",
		"600,,msr/tsc/,200,100.00\n2000,ns,duration_time,2000,100.00\n",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(forms); i++)
		assert_near(import_node(forms[i], "ghz").percent, 3, 1e-9);
}

TEST(a_spoilt_count_names_its_line)
{
	static const char *const forms[] = {
		"1,,A,8,100\r\n12x4,,cycles,8,100\r\n",
		"1,,A,8,100\n-5,,cycles,8,100\n",
		"{\"counter-value\" : \"1\", \"event\" : \"A\"}\n{\"counter-value\" : \"-\", \"event\" : \"B\"}\n",
		"1;;A;8;100\n1,2.3;;cycles;8;100\n",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
		struct hs_perf_stat *stat;
		struct hs_err err;

		assert_true(hs_perf_stat_parse("f", forms[i], strlen(forms[i]), &stat, &err) < 0);
		assert_contains(err.cause, "f, line 2");
	}
}

RUN_TESTS(cmocka_unit_test(all_the_forms_of_one_file_agree),
	  cmocka_unit_test(so_do_the_forms_of_json), cmocka_unit_test(modes_are_not_mixed),
	  cmocka_unit_test(a_raw_code_is_the_event_of_its_terms),
	  cmocka_unit_test(an_event_that_was_not_counted_is_not_zero),
	  cmocka_unit_test(the_tsc_frequency_is_that_of_one_cpu),
	  cmocka_unit_test(a_spoilt_count_names_its_line))

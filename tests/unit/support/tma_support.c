#include "tma_support.h"

const char *const modelled_cpus[] = {
	"GenuineIntel-6-9E-A",
	"GenuineIntel-6-55-4",
	"GenuineIntel-6-55-7",
	"GenuineIntel-6-7E-5",
	"GenuineIntel-6-6A-6",
	"GenuineIntel-6-8C-1",
	"GenuineIntel-6-8F-8",
	"GenuineIntel-6-CF-2",
	"GenuineIntel-6-97-2",
	"GenuineIntel-6-B7-1",
	"GenuineIntel-6-BE-0",
	"AuthenticAMD-25-61-2",
	"AuthenticAMD-26-44-0",
	"0x00000000410fd490",
	"0x00000000410fd493",
	"0x00000000410fd4f0",
	NULL,
};

struct hs_tma_model *load_model(const char *tables, const char *cpuid, int scope)
{
	json_auto_t *constants = json_pack("{sisi}", "smt_on", scope > 0, "core_wide", scope < 2);
	hs_auto(hs_table) struct hs_table *table = NULL;
	struct hs_tma_model *model = NULL;
	struct hs_err err;

	assert_ok(hs_table_load(tables, cpuid, &table, &err));
	assert_ok(hs_tma_model_new(table, constants, &model, &err));
	return model;
}

struct hs_tma_model *model_of(const char *entries)
{
	g_autofree char *text = g_strdelimit(g_strdup(entries), "'", '"');
	json_auto_t *parsed = json_loads(text, 0, NULL);
	struct hs_table table = { "GenuineIntel-6-9E-A", "test table", .entries = parsed };
	struct hs_tma_model *model = NULL;
	struct hs_err err;

	assert_ok(hs_tma_model_new(&table, NULL, &model, &err));
	return model;
}

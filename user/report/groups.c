#include "report/groups.h"

static char *cell_text(const struct hs_grouping *grouping, const struct hs_group *group, u32 column)
{
	const char *value = group->values[column];

	if (grouping->keys[column] == HS_GROUP_OBJECT && grouping->count > 1)
		return g_path_get_basename(value);
	return hs_outline_shown_cell(*value ? value : "-");
}

static int width_of(const struct hs_grouping *grouping, const GArray *ranked, u32 rows, u32 column)
{
	size_t width = strlen(hs_group_key_names[grouping->keys[column]]);

	for (u32 i = 0; i < MIN(rows, ranked->len); i++) {
		g_autofree char *text =
			cell_text(grouping, &g_array_index(ranked, struct hs_group, i), column);

		width = MAX(width, strlen(text));
	}
	return width;
}

void hs_outline_groups(struct hs_outline *outline, const struct hs_profile *profile,
		       const struct hs_groups *groups)
{
	const struct hs_grouping *grouping = hs_groups_grouping(groups);
	g_autoptr(GArray) ranked = hs_groups_ranked(groups);
	struct hs_column columns[HS_GROUP_KEYS + 2] = { HS_SAMPLES_COLUMN };

	for (u32 i = 0; i < grouping->count; i++) {
		g_autofree char *title = g_ascii_strup(hs_group_key_names[grouping->keys[i]], -1);

		columns[i + 1] =
			(struct hs_column){ g_intern_string(title), 2,
					    -width_of(grouping, ranked, outline->most_rows, i) };
	}
	for (u32 i = 0, rows = hs_outline_table(outline, columns, ranked->len); i < rows; i++) {
		const struct hs_group *group = &g_array_index(ranked, struct hs_group, i);

		hs_outline_row(outline, hs_portion_percent(group->portion, profile->portion));
		hs_outline_cell(outline, "%" PRIu64, group->portion.samples);
		for (u32 column = 0; column < grouping->count; column++) {
			g_autofree char *text = cell_text(grouping, group, column);

			hs_outline_cell(outline, "%s", text);
		}
	}
}

static json_t *value_json(enum hs_group_key key, const char *value)
{
	bool is_number = key == HS_GROUP_PID || key == HS_GROUP_WORKLOAD || key == HS_GROUP_CPU;

	return is_number && *value ? json_integer(g_ascii_strtoll(value, NULL, 10))
				   : hs_json_known_text(value);
}

void hs_report_put_groups(struct hs_json_stream *stream, const struct hs_profile *profile,
			  const struct hs_groups *groups)
{
	const struct hs_grouping *grouping = hs_groups_grouping(groups);
	g_autoptr(GArray) ranked = hs_groups_ranked(groups);

	hs_json_open_list(stream, "groups");
	hs_for_each(const struct hs_group, group, ranked) {
		json_t *row = json_object();

		for (u32 i = 0; i < grouping->count; i++)
			json_object_set_new(row, hs_group_key_names[grouping->keys[i]],
					    value_json(grouping->keys[i], group->values[i]));
		json_object_set_new(row, "samples", hs_json_count(group->portion.samples));
		json_object_set_new(
			row, "percent",
			hs_json_real(hs_portion_percent(group->portion, profile->portion)));
		hs_json_put(stream, NULL, row);
	}
	hs_json_close(stream);
}

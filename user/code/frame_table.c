#include "code/frame_table.h"

#include "base/u64map.h"
#include "code/dwarf.h"
#include "code/frame_guess.h"
#include "code/go_functions.h"
#include "code/instruction.h"

#define ENTRY_STUB_BYTES 128 /* the dynamic loader's has no table */
#define GUESS_REACH_BYTES 8192 /* to either side */

struct hs_frame_table {
	const struct hs_elf_file *file;
	Dwarf_CFI *eh_frame; /* or NULL */
	struct hs_dwarf *debug_frame; /* or NULL */
	struct hs_go_table go;
	GHashTable *rules; /* a set: a large program has a few hundred that differ */
};

static bool recipes_equal(const struct hs_recipe *a, const struct hs_recipe *b)
{
	return a->target == b->target && a->base == b->base && a->loads == b->loads &&
	       a->offset == b->offset && a->expression == b->expression;
}

static gboolean rules_equal(const void *left, const void *right)
{
	const struct hs_frame_rule *a = left, *b = right;
	bool are_equal = a->kind == b->kind && a->keeps_frame_pointer == b->keeps_frame_pointer &&
			 a->is_guessed == b->is_guessed &&
			 a->may_have_pushed_frame_pointer == b->may_have_pushed_frame_pointer &&
			 a->count == b->count && recipes_equal(&a->cfa, &b->cfa);

	for (u32 i = 0; are_equal && i < a->count; i++)
		are_equal = recipes_equal(&a->saved[i], &b->saved[i]);
	return are_equal;
}

static guint hash_rule(const void *data)
{
	const struct hs_frame_rule *rule = data;

	return hs_mix64((u64)rule->cfa.offset << 8 | rule->count);
}

struct hs_frame_table *hs_frame_table_new(const struct hs_elf_file *file,
					  const struct hs_elf_file *debug)
{
	struct hs_frame_table *table = g_new0(struct hs_frame_table, 1);

	table->file = file;
	table->eh_frame = dwarf_getcfi_elf(file->elf);
	table->debug_frame = hs_dwarf_new_for_frames(file)
				     ?: debug ? hs_dwarf_new_for_frames(debug)
					      : NULL;
	table->go = hs_elf_go_table(file);
	table->rules = g_hash_table_new_full(hash_rule, rules_equal, g_free, NULL);
	return table;
}

void hs_frame_table_free(struct hs_frame_table *table)
{
	if (!table)
		return;
	g_hash_table_unref(table->rules);
	hs_dwarf_free(table->debug_frame);
	dwarf_cfi_end(table->eh_frame);
	g_free(table);
}

static bool from_cfi(Dwarf_CFI *cfi, u64 address, struct hs_frame_rule *rule)
{
	Dwarf_Frame *row;

	if (!cfi || dwarf_cfi_addrframe(cfi, address, &row))
		return false;
	bool is_usable = hs_frame_rule_compile(row, rule);

	free(row);
	if (!is_usable)
		*rule = (struct hs_frame_rule){};
	return is_usable;
}

static bool is_in_runtime(const char *name, const char *const *names)
{
	return g_str_has_prefix(name, "runtime.") &&
	       g_strv_contains(names, name + strlen("runtime."));
}

/* As Go's own runtime/traceback.go, but for a change of stacks it follows the frame pointer. */
static void from_go_frame(const struct hs_go_frame *frame, struct hs_frame_rule *rule)
{
	/* mcall and morestack leave their goroutine, which may then run elsewhere or be moved. */
	static const char *const roots[] = { "goexit", "mstart",    "rt0_go",
					     "mcall",  "morestack", NULL };
	static const char *const injected[] = { "asyncPreempt", "sigpanic", "sigpanic0", NULL };

	if (is_in_runtime(frame->name, roots)) {
		*rule = hs_frame_of_root;
	} else if (frame->changes_stack) {
		*rule = hs_frame_by_pointer;
	} else {
		rule->kind =
			is_in_runtime(frame->name, injected) ? HS_FRAME_INJECTED : HS_FRAME_CALLED;
		rule->keeps_frame_pointer = rule->may_have_pushed_frame_pointer = true;
		rule->cfa = (struct hs_recipe){ .base = HS_REGISTER_STACK,
						.offset = frame->size + (s64)sizeof(u64) };
		hs_frame_rule_save_at(rule, HS_REGISTER_IP, HS_BASE_CFA, -(s64)sizeof(u64));
	}
}

static bool from_code(const struct hs_frame_table *table, const GElf_Phdr *segment, u64 offset,
		      u64 reach, struct hs_frame_rule *rule)
{
	u64 start = offset - MIN(offset - segment->p_offset, reach);
	u64 end = MIN(offset + reach, segment->p_offset + segment->p_filesz);
	g_autofree u8 *code = hs_elf_file_read(table->file, start, end - start);

	return code && hs_frame_rule_guess(code, end - start, offset - start, rule);
}

static bool is_trampoline(const struct hs_frame_table *table, const GElf_Phdr *segment, u64 offset,
			  struct hs_frame_rule *rule)
{
	if (from_code(table, segment, offset, HS_MAX_INSTRUCTION_BYTES, rule) &&
	    rule->kind == HS_FRAME_SIGNAL)
		return true;
	*rule = (struct hs_frame_rule){};
	return false;
}

static bool make_rule(struct hs_frame_table *table, u64 offset, bool is_call,
		      struct hs_frame_rule *rule)
{
	struct hs_go_frame go_frame;
	GElf_Phdr segment;
	GElf_Ehdr header;

	if (!hs_elf_segment_at_offset(table->file, offset, &segment))
		return false;
	u64 address = offset - segment.p_offset + segment.p_vaddr;

	if (from_cfi(table->eh_frame, address, rule) ||
	    is_trampoline(table, &segment, offset + is_call, rule))
		return true;
	if (hs_go_frame_at(&table->go, address, &go_frame)) {
		from_go_frame(&go_frame, rule);
		return true;
	}
	Dwarf *dwarf = table->debug_frame ? hs_dwarf_get(table->debug_frame) : NULL;

	if (dwarf && from_cfi(dwarf_getcfi(dwarf), address, rule))
		return true;
	if (from_code(table, &segment, offset + is_call, GUESS_REACH_BYTES, rule))
		return true;
	rule->kind = HS_FRAME_ROOT;
	return gelf_getehdr(table->file->elf, &header) && header.e_entry &&
	       address - header.e_entry < ENTRY_STUB_BYTES;
}

const struct hs_frame_rule *hs_frame_table_find(struct hs_frame_table *table, u64 offset,
						bool is_call)
{
	struct hs_frame_rule rule = {};

	if (!make_rule(table, offset, is_call, &rule))
		return NULL;
	struct hs_frame_rule *kept = g_hash_table_lookup(table->rules, &rule);

	if (!kept)
		g_hash_table_add(table->rules, kept = g_memdup2(&rule, sizeof(rule)));
	return kept;
}

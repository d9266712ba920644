/*
 * Each site's rule is looked up once. So a frame costs the profile's cached lookup of its address,
 * and the few loads of the rule.
 *
 * The copy may end before the stack does, or the stack may go on elsewhere, as Go's does. If the
 * code there keeps frame pointers, the chain that the kernel followed has the rest.
 */
#include "profile/unwinder.h"

#include "code/frame_guess.h"

struct hs_unwinder {
	struct hs_profile *profile;
	GPtrArray *rules; /* by site id; NULL until it is looked up */
	struct hs_event event;
	struct hs_task *task;
	u64 callers[HS_MAX_CALLERS];
};

static const struct hs_frame_rule no_rule;

struct hs_unwinder *hs_unwinder_new(struct hs_profile *profile)
{
	struct hs_unwinder *unwinder = g_new0(struct hs_unwinder, 1);

	unwinder->profile = profile;
	unwinder->rules = g_ptr_array_new();
	return unwinder;
}

void hs_unwinder_free(struct hs_unwinder *unwinder)
{
	if (!unwinder)
		return;
	g_ptr_array_unref(unwinder->rules);
	g_free(unwinder);
}

static const struct hs_frame_rule *look_up_rule(const struct hs_site *site, bool is_call)
{
	struct hs_provider *provider = site->image->provider;
	const char *name = site->image->key.name;

	/* JIT compilers write no tables, and those that care for profilers keep frame pointers. */
	if (!strcmp(name, HS_JIT_NAME) || (!provider && hs_may_hold_jit_code(name)))
		return &hs_frame_by_pointer;
	if (!provider || !provider->frame_rule)
		return NULL; /* its file may yet be found, by way of another process */
	return provider->frame_rule(provider, site->offset, is_call) ?: &no_rule;
}

static inline const struct hs_frame_rule *rule_of(struct hs_unwinder *unwinder,
						  const struct hs_site *site, bool is_call)
{
	GPtrArray *rules = unwinder->rules;

	if (site->id >= rules->len)
		g_ptr_array_set_size(rules, site->id + 1);
	if (!rules->pdata[site->id])
		rules->pdata[site->id] = (void *)look_up_rule(site, is_call);
	return rules->pdata[site->id] ?: &no_rule;
}

static inline const struct hs_site *site_of(const struct hs_unwinder *unwinder, u64 address)
{
	return hs_is_kernel_address(address)
		       ? NULL
		       : hs_profile_code_at(unwinder->profile, unwinder->task, address);
}

static inline bool add_caller(struct hs_unwinder *unwinder, u64 address)
{
	u32 *count = &unwinder->event.sample.caller_count;

	if (*count == HS_MAX_CALLERS)
		return false;
	unwinder->callers[(*count)++] = address;
	return true;
}

/* Where in the kernel's chain is the return address beside @frame_pointer; else past its end. */
static u32 place_in_chain(const struct hs_stack_dump *dump, u64 frame_pointer)
{
	u64 at = dump->registers.values[HS_REGISTER_FRAME];
	u32 place = 0;

	for (; place < dump->chain_length && at != frame_pointer; place++)
		if (!hs_stack_dump_read(dump, at, &at))
			return dump->chain_length;
	return place;
}

static bool follow_chain(struct hs_unwinder *unwinder, const struct hs_stack_dump *dump,
			 const struct hs_registers *registers)
{
	if (!hs_register_is_known(registers, HS_REGISTER_FRAME))
		return false;
	for (u32 i = place_in_chain(dump, registers->values[HS_REGISTER_FRAME]);
	     i < dump->chain_length; i++) {
		const struct hs_site *site = site_of(unwinder, dump->chain[i] - 1);

		if (!site || !add_caller(unwinder, dump->chain[i] - 1))
			return false;
		const struct hs_frame_rule *rule = rule_of(unwinder, site, true);

		if (!rule->keeps_frame_pointer)
			return rule->kind == HS_FRAME_ROOT;
	}
	return false;
}

static bool may_be_call(const struct hs_site *site)
{
	const struct hs_function *function = hs_site_function(site);

	return function && function->bytes &&
	       hs_code_follows_call(function->bytes, site->offset + 1 - function->start);
}

/* Returns whether it reaches the root. */
static bool walk(struct hs_unwinder *unwinder, const struct hs_stack_dump *dump,
		 const struct hs_site *site)
{
	const struct hs_frame_rule *rule = rule_of(unwinder, site, false);
	struct hs_registers registers = dump->registers;

	while (rule->kind != HS_FRAME_ROOT) {
		if (rule == &no_rule || !hs_register_is_known(&registers, HS_REGISTER_STACK))
			return false;
		if (!hs_frame_rule_apply(rule, dump, &registers))
			return rule->keeps_frame_pointer &&
			       follow_chain(unwinder, dump, &registers);
		bool is_call = rule->kind == HS_FRAME_CALLED, was_guessed = rule->is_guessed;
		u64 address = registers.values[HS_REGISTER_IP] - is_call;

		site = site_of(unwinder, address);
		if (!site)
			return false;
		rule = rule_of(unwinder, site, is_call);
		/* Nothing called a signal trampoline, so its own first byte stands for it. */
		if (rule->kind == HS_FRAME_SIGNAL)
			address += is_call;
		else if (was_guessed && !may_be_call(site))
			return false;
		if (!add_caller(unwinder, address))
			return false;
	}
	return true;
}

/* As a thread exits or execs, it gives up its user stack, and the kernel's is all that it has. */
static bool has_left_its_program(const struct hs_unwinder *unwinder, u32 kernel_count)
{
	static const char *const names[] = { "do_exit", "load_elf_binary", NULL };

	for (u32 i = 0; i <= kernel_count; i++) {
		const struct hs_site *site = hs_profile_code_at(
			unwinder->profile, unwinder->task,
			i < kernel_count ? unwinder->callers[i] : unwinder->event.sample.ip);
		const struct hs_function *function = site ? hs_site_function(site) : NULL;

		if (function && function->name && g_strv_contains(names, function->name))
			return true;
	}
	return false;
}

static bool add_user_callers(struct hs_unwinder *unwinder, const struct hs_stack_dump *dump)
{
	struct hs_sample *sample = &unwinder->event.sample;
	bool in_kernel = hs_is_kernel_address(sample->ip);
	u64 ip = dump->registers.values[HS_REGISTER_IP];
	u32 kernel_count = sample->caller_count;
	const struct hs_site *site = hs_register_is_known(&dump->registers, HS_REGISTER_IP)
					     ? site_of(unwinder, ip)
					     : NULL;

	if (site && (!in_kernel || add_caller(unwinder, ip)) && walk(unwinder, dump, site))
		return true;
	/* The kernel's own helpers in a process, as io_uring's are, have never been in user code.
	 */
	if (in_kernel && !ip)
		return true;
	if (!in_kernel || !has_left_its_program(unwinder, kernel_count))
		return false;
	sample->caller_count = kernel_count;
	return true;
}

const struct hs_event *hs_unwind(struct hs_unwinder *unwinder, const struct hs_event *event)
{
	struct hs_profile *profile = unwinder->profile;
	struct hs_sample *sample = &unwinder->event.sample;

	unwinder->event = *event;
	unwinder->task = hs_tasks_get(&profile->tasks, event);
	profile->end_ns = MAX(profile->end_ns, event->time_ns); /* files are sought as of then */
	if (sample->caller_count)
		memcpy(unwinder->callers, sample->callers, sample->caller_count * sizeof(u64));
	sample->callers = unwinder->callers;
	if (!add_user_callers(unwinder, g_steal_pointer(&sample->dump)))
		sample->flags |= HS_SAMPLE_STACK_CUT;
	return &unwinder->event;
}

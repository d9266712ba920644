#include "profile/profile.h"

#include "profile/main_event.h"
#include "profile/vector.h"

static void free_workload(void *workload)
{
	hs_workload_free(workload);
}

struct hs_profile *hs_profile_new(enum hs_code_origin origin, const char *symfs)
{
	struct hs_profile *profile = g_new0(struct hs_profile, 1);

	profile->workloads = g_hash_table_new_full(NULL, NULL, NULL, free_workload);
	hs_tasks_init(&profile->tasks);
	hs_images_init(&profile->images, origin, symfs);
	hs_sites_init(&profile->sites);
	hs_stacks_init(&profile->stacks);
	profile->unknown_image =
		hs_images_get(&profile->images, &(struct hs_image_key){ .name = HS_UNKNOWN_NAME });
	profile->vector = g_array_new(FALSE, FALSE, sizeof(struct hs_pair));
	profile->first_used_mappings = g_array_new(FALSE, FALSE, sizeof(struct hs_mapping));
	profile->first_used_sites = g_ptr_array_new();
	return profile;
}

void hs_profile_free(struct hs_profile *profile)
{
	if (!profile)
		return;
	g_hash_table_unref(profile->workloads);
	hs_tasks_release(&profile->tasks);
	hs_branches_release(&profile->branches);
	hs_stacks_release(&profile->stacks);
	hs_sites_release(&profile->sites);
	hs_images_release(&profile->images);
	g_aligned_free(profile->located);
	g_aligned_free(profile->located_frames);
	g_array_unref(profile->vector);
	g_array_unref(profile->first_used_mappings);
	g_ptr_array_unref(profile->first_used_sites);
	g_free(profile);
}

static int compare_claims(const struct hs_workload *a, const struct hs_workload *b)
{
	return HS_COMPARE(!a->session, !b->session) ?: HS_COMPARE(!a->samples, !b->samples) ?:
	       HS_COMPARE(hs_workload_session(b)->evidence, hs_workload_session(a)->evidence) ?:
	       HS_COMPARE(a->ordinal, b->ordinal);
}

const struct hs_session *hs_profile_session(const struct hs_profile *profile)
{
	static const struct hs_workload none = { .ordinal = UINT32_MAX };
	const struct hs_workload *first = &none;
	GHashTableIter workloads;
	void *workload;

	g_hash_table_iter_init(&workloads, profile->workloads);
	while (g_hash_table_iter_next(&workloads, NULL, &workload))
		if (compare_claims(workload, first) < 0)
			first = workload;
	return hs_workload_session(first);
}

u64 hs_profile_lost(const struct hs_profile *profile)
{
	return profile->losses[HS_LOSS_SAMPLES] + profile->losses[HS_LOSS_RECORDS];
}

static inline const struct hs_stream *
stream_of(struct hs_profile *profile, struct hs_workload *workload, const struct hs_sample *sample)
{
	if (G_UNLIKELY(!workload->streams_are_marked))
		hs_main_event_choose(profile, workload);
	return hs_workload_stream(workload, sample->stream);
}

/* What a sample tells, whether or not its event is shown. */
static inline void count_sample(struct hs_workload *workload, struct hs_task *task,
				const struct hs_sample *sample, const struct hs_stream *stream)
{
	if (sample->stream < workload->stream_samples->len)
		g_array_index(workload->stream_samples, u64, sample->stream)++;
	if (hs_sample_tells_cpu_time(workload, stream, sample))
		task->cpu_time.sampled_ns += sample->period;
}

bool hs_profile_passes_over(struct hs_profile *profile, const struct hs_event *event)
{
	if (event->type != HS_EVENT_SAMPLE)
		return false;
	struct hs_workload *workload = hs_profile_workload(profile, event->workload);
	const struct hs_stream *stream = stream_of(profile, workload, &event->sample);

	if (workload->is_in_shares && !(stream->flags & HS_STREAM_AUXILIARY))
		return false;
	count_sample(workload, hs_tasks_get(&profile->tasks, event), &event->sample, stream);
	workload->end_ns = event->time_ns;
	profile->end_ns = MAX(profile->end_ns, event->time_ns);
	return true;
}

static inline void add_portion(struct hs_profile *profile, const struct hs_sample *sample,
			       const struct hs_attribution *attribution)
{
	struct hs_portion one = { 1, hs_sample_period(sample) };

	hs_portion_add(&attribution->task->portion, one);
	hs_portion_add(&attribution->workload->portion, one);
	if (!attribution->workload->is_in_shares)
		return;
	hs_portion_add(&attribution->site->portion, one);
	hs_portion_add(&profile->portion, one);
}

static G_GNUC_NO_INLINE void add_stack(struct hs_profile *profile, const struct hs_sample *sample,
				       struct hs_attribution *attribution)
{
	struct hs_stacks *stacks = &profile->stacks;
	/* In a mix, a workload may lack the stacks that the others have. */
	bool is_cut = sample->flags & HS_SAMPLE_STACK ? sample->flags & HS_SAMPLE_STACK_CUT
						      : stacks->are_recorded;

	attribution->stack = hs_profile_stack(profile, attribution->task, sample->ip,
					      sample->callers, sample->caller_count, is_cut);
	if (attribution->stream->flags & HS_STREAM_AUXILIARY ||
	    !attribution->workload->is_in_shares)
		return;
	struct hs_stack_node *node = hs_stack_by_id(stacks, attribution->stack);

	hs_portion_add(&node->portion, (struct hs_portion){ 1, hs_sample_period(sample) });
	stacks->count++;
	stacks->cut_count += node->is_cut;
}

static void on_sample(struct hs_profile *profile, const struct hs_event *event,
		      struct hs_attribution *attribution)
{
	const struct hs_sample *sample = &event->sample;
	struct hs_task *task = attribution->task = hs_tasks_get(&profile->tasks, event);
	struct hs_site *site = attribution->site =
		hs_profile_sampled_site(profile, task, sample->ip);

	profile->samples++;
	attribution->workload->samples++;
	site->samples++;
	site->image->samples++;
	if (!task->samples++)
		task->first_sample_ns = event->time_ns;
	task->last_sample_ns = event->time_ns;
	task->user_samples += !site->is_kernel;

	attribution->stream = stream_of(profile, attribution->workload, sample);
	count_sample(attribution->workload, task, sample, attribution->stream);
	if (!(attribution->stream->flags & HS_STREAM_AUXILIARY))
		add_portion(profile, sample, attribution);
	if (sample->flags & HS_SAMPLE_STACK || profile->stacks.are_recorded ||
	    profile->stacks.include_bare_samples)
		add_stack(profile, sample, attribution);
	hs_branches_add(profile, task, attribution->stream, sample);
	hs_vector_estimate(profile, sample, attribution);
}

static bool is_anonymous(const char *path)
{
	return !strcmp(path, "//anon") || !strcmp(path, HS_ANON_NAME);
}

/* Without a build id, nothing says that two machines' files are the same. */
static u64 file_scope(const struct hs_build_id *id, u32 ordinal)
{
	return id->size ? 0 : ordinal;
}

static void on_map(struct hs_profile *profile, const struct hs_map *map, struct hs_process *process)
{
	struct hs_image_key key = { map->path,
				    map->build_id,
				    map->device,
				    map->inode,
				    file_scope(&map->build_id, process->key.workload),
				    map->generation };
	struct hs_mapping mapping = { .start = map->start,
				      .end = map->start + MIN(map->size, UINT64_MAX - map->start),
				      .offset = map->offset,
				      .may_hold_jit_code = hs_may_hold_jit_code(map->path) };

	if (is_anonymous(map->path)) {
		key = (struct hs_image_key){ .name = HS_ANON_NAME, .scope = process->serial };
		mapping.offset = map->start;
	}
	mapping.image = hs_images_get(&profile->images, &key);
	hs_address_space_map(&process->space, &mapping);
}

static void on_code(struct hs_profile *profile, const struct hs_event *event)
{
	const struct hs_code *code = &event->code;
	struct hs_image_key key = { code->path,
				    code->build_id,
				    code->device,
				    code->inode,
				    file_scope(&code->build_id, event->workload),
				    code->generation };

	if (!code->size || code->size > HS_MAX_FUNCTION_BYTES ||
	    code->start + code->size < code->start)
		return;
	struct hs_function *function = g_new0(struct hs_function, 1);

	function->start = code->start;
	function->size = code->size;
	function->address = code->address;
	function->name = *code->name ? g_strdup(code->name) : NULL;
	if (code->bytes.size == code->size)
		function->bytes = g_memdup2(code->bytes.data, code->size);
	hs_buffer_bytes(&function->lines, code->lines.data, code->lines.size);
	hs_buffer_bytes(&function->inlines, code->inlines.data, code->inlines.size);
	hs_images_add_recorded(&profile->images,
			       strcmp(code->path, HS_KERNEL_NAME)
				       ? hs_images_get(&profile->images, &key)
				       : hs_profile_kernel(profile, event->workload),
			       function);
}

static void on_reuse(struct hs_profile *profile, const struct hs_event *event,
		     struct hs_attribution *attribution)
{
	struct hs_task *task = attribution->task = hs_tasks_get(&profile->tasks, event);

	if (event->reuse.outcome != HWSAMP_REUSE_REUSED)
		return;
	struct hs_site *next = hs_profile_site(profile, task, event->reuse.reuse_ip);

	attribution->site = hs_profile_site(profile, task, event->reuse.use_ip);
	/* A trap comes after its instruction. If that was a call, only the callee is known. */
	attribution->reuse_site =
		next->id == next->function_id
			? next
			: hs_profile_site(profile, task, event->reuse.reuse_ip - 1);
}

static void on_wall_time(struct hs_profile *profile, const struct hs_event *event,
			 struct hs_attribution *attribution)
{
	const struct hs_wall_times *times = &event->wall_time;
	const struct hs_call_stack *frames = &times->stack;
	struct hs_stacks *stacks = &profile->stacks;
	struct hs_task *task = attribution->task = hs_tasks_get(&profile->tasks, event);

	stacks->has_wall_times = true;
	hs_wall_time_add(
		&task->wall_time,
		&(struct hs_wall_time){ times->running_ns, times->waiting_ns, times->blocked_ns });
	if (!times->blocked_ns || (!frames->count && !times->is_cut))
		return;
	/* A stack that was lost altogether is in unknown code, so that the times still add up. */
	attribution->stack = frames->count ? hs_profile_stack(profile, task, frames->addresses[0],
							      frames->addresses + 1,
							      frames->count - 1, times->is_cut)
					   : hs_profile_stack(profile, task, 0, NULL, 0, true);
	struct hs_stack_node *node = hs_stack_by_id(stacks, attribution->stack);

	node->blocked_ns += times->blocked_ns;
	stacks->blocked_ns += times->blocked_ns;
	stacks->cut_blocked_ns += node->is_cut ? times->blocked_ns : 0;
}

/* Out of line, so that samples do not pay for its stack frame. */
static G_GNUC_NO_INLINE void on_other(struct hs_profile *profile, const struct hs_event *event,
				      struct hs_attribution *attribution)
{
	attribution->workload->start_ns = attribution->workload->start_ns ?: event->time_ns;
	switch (event->type) {
	case HS_EVENT_SESSION:
	case HS_EVENT_STREAM:
	case HS_EVENT_NOTE:
		hs_workload_update(attribution->workload, event);
		profile->stacks.are_recorded |=
			event->type == HS_EVENT_STREAM && event->stream.flags & HS_STREAM_STACKS;
		break;
	case HS_EVENT_FORK:
	case HS_EVENT_COMM:
	case HS_EVENT_EXIT:
	case HS_EVENT_TASK:
		attribution->task = hs_tasks_update(&profile->tasks, event);
		break;
	case HS_EVENT_MAP:
		attribution->task = hs_tasks_get(&profile->tasks, event);
		on_map(profile, &event->map, attribution->task->process);
		break;
	case HS_EVENT_CODE:
		on_code(profile, event);
		break;
	case HS_EVENT_JIT:
		attribution->task = hs_tasks_get(&profile->tasks, event);
		attribution->comes_late =
			hs_jit_code_add(&attribution->task->process->jit, &event->jit);
		attribution->task->process->space.changes++;
		break;
	case HS_EVENT_LOSS:
		profile->losses[event->loss.kind < HS_LOSS_KINDS ? event->loss.kind
								 : HS_LOSS_RECORDS] +=
			event->loss.count;
		break;
	case HS_EVENT_REUSE:
		on_reuse(profile, event, attribution);
		break;
	case HS_EVENT_COUNTS:
		attribution->task = hs_tasks_get(&profile->tasks, event);
		attribution->task->cpu_time.counted_ns += event->counts.enabled_ns;
		break;
	case HS_EVENT_WALL_TIME:
		on_wall_time(profile, event, attribution);
		break;
	case HS_EVENT_RUN_TIME:
		attribution->task = hs_tasks_get(&profile->tasks, event);
		hs_cpu_time_add_reading(&attribution->task->cpu_time, &event->run_time);
		break;
	default:
		break;
	}
}

void hs_profile_add(struct hs_profile *profile, const struct hs_event *event,
		    struct hs_attribution *attribution)
{
	*attribution = (struct hs_attribution){ .workload = hs_profile_workload(profile,
										event->workload) };
	profile->first_used_mappings->len = profile->first_used_sites->len = 0;
	profile->start_ns = profile->start_ns ?: event->time_ns;
	profile->end_ns = MAX(profile->end_ns, event->time_ns);
	attribution->workload->end_ns = event->time_ns;
	if (event->type == HS_EVENT_SAMPLE)
		on_sample(profile, event, attribution);
	else
		on_other(profile, event, attribution);
}

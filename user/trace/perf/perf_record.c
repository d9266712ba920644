/* The layouts are those in the comments of enum perf_event_type in linux/perf_event.h. */
#include "trace/perf/perf_record.h"

#include <sys/sysmacros.h>

#define BRANCH_COUNTERS (UINT64_C(1) << 19) /* PERF_SAMPLE_BRANCH_COUNTERS, from Linux 6.8 */
#define WEIGHT_STRUCT_MASK ((UINT64_C(1) << 48) - 1) /* Linux 6.1 leaves the third part unset */
#define SAMPLE_ID_FIELDS                                                               \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)
#define SAMPLE_HEAD_FIELDS \
	(SAMPLE_ID_FIELDS | PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD)

bool hs_perf_attr_is_timer(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config <= PERF_COUNT_SW_TASK_CLOCK;
}

/* Few bits are set, and the compiler's own count is a call on baseline x86-64. */
static inline int count_fields(u64 bits)
{
	int count = 0;

	for (; bits; bits &= bits - 1)
		count++;
	return count;
}

static inline void skip_words(struct hs_cursor *in, u64 count)
{
	hs_cursor_array(in, count, sizeof(u64));
}

static void get_ids(struct hs_cursor *in, struct hs_event *event)
{
	event->pid = hs_cursor_u32(in);
	event->tid = hs_cursor_u32(in);
}

static void skip_read_values(struct hs_cursor *in, u64 format)
{
	u64 values = format & PERF_FORMAT_GROUP ? hs_cursor_u64(in) : 1;
	int words_each = 1 + count_fields(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));

	skip_words(in, count_fields(format & (PERF_FORMAT_TOTAL_TIME_ENABLED |
					      PERF_FORMAT_TOTAL_TIME_RUNNING)));
	hs_cursor_array(in, values, words_each * sizeof(u64));
}

static void get_branches(struct hs_cursor *in, u64 branch_sample_type, struct hs_sample *sample)
{
	u64 count = hs_cursor_u64(in);

	skip_words(in, !!(branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX));
	sample->branches = hs_cursor_array(in, count, sizeof(*sample->branches));
	sample->branch_count = count;
	if (count > HS_MAX_BRANCHES || (uintptr_t)sample->branches % sizeof(u64))
		hs_cursor_fail(in);
	if (branch_sample_type & BRANCH_COUNTERS)
		skip_words(in, count);
}

static void skip_user_state(struct hs_cursor *in, const struct perf_event_attr *attr)
{
	if (attr->sample_type & PERF_SAMPLE_REGS_USER && hs_cursor_u64(in))
		skip_words(in, count_fields(attr->sample_regs_user));
	if (attr->sample_type & PERF_SAMPLE_STACK_USER) {
		u64 size = hs_cursor_u64(in);

		hs_cursor_bytes(in, size);
		skip_words(in, size > 0);
	}
}

/* These fields are a word each, so one check covers them. */
static void get_sample_head(struct hs_cursor *in, const struct perf_event_attr *attr,
			    struct hs_event *event)
{
	struct hs_sample *sample = &event->sample;
	u64 type = attr->sample_type;
	const u64 *word = hs_cursor_array(in, count_fields(type & SAMPLE_HEAD_FIELDS), sizeof(u64));

	sample->period = attr->freq ? 1 : attr->sample_period;
	if (!word)
		return;
	word += !!(type & PERF_SAMPLE_IDENTIFIER);
	if (type & PERF_SAMPLE_IP)
		sample->ip = *word++;
	if (type & PERF_SAMPLE_TID) {
		event->pid = *word;
		event->tid = *word++ >> 32;
	}
	if (type & PERF_SAMPLE_TIME)
		event->time_ns = *word++;
	if (type & PERF_SAMPLE_ADDR) {
		sample->flags |= HWSAMP_SAMPLE_ADDRESS;
		sample->address = *word++;
	}
	word += !!(type & PERF_SAMPLE_ID) + !!(type & PERF_SAMPLE_STREAM_ID);
	if (type & PERF_SAMPLE_CPU)
		event->cpu = *word++;
	if (type & PERF_SAMPLE_PERIOD)
		sample->period = *word;
}

static void get_sample(struct hs_cursor *in, const struct perf_event_attr *attr, u16 misc,
		       struct hs_event *event)
{
	struct hs_sample *sample = &event->sample;
	u64 type = attr->sample_type;

	sample->flags = (misc & PERF_RECORD_MISC_EXACT_IP ? HWSAMP_SAMPLE_EXACT : 0) |
			(hs_perf_attr_is_timer(attr) ? HS_SAMPLE_TIMER : 0);
	get_sample_head(in, attr, event);
	if (!(type & ~SAMPLE_HEAD_FIELDS))
		return;
	if (type & PERF_SAMPLE_READ)
		skip_read_values(in, attr->read_format);
	if (type & PERF_SAMPLE_CALLCHAIN)
		skip_words(in, hs_cursor_u64(in));
	if (type & PERF_SAMPLE_RAW)
		hs_cursor_bytes(in, hs_cursor_u32(in));
	if (type & PERF_SAMPLE_BRANCH_STACK)
		get_branches(in, attr->branch_sample_type, sample);
	skip_user_state(in, attr);
	if (type & PERF_SAMPLE_WEIGHT_TYPE) {
		sample->flags |= HWSAMP_SAMPLE_WEIGHT;
		sample->weight = hs_cursor_u64(in) & WEIGHT_STRUCT_MASK;
	}
	if (type & PERF_SAMPLE_DATA_SRC) {
		sample->flags |= HWSAMP_SAMPLE_DATA_SOURCE;
		sample->data_source = hs_cursor_u64(in);
	}
}

static inline bool is_from_guest(u16 misc)
{
	u16 mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;

	return mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER;
}

/* Flattened, so that the cursor lives in registers; and only the sample's own part is cleared. */
__attribute__((flatten)) int hs_perf_sample_decode(const struct perf_event_attr *attr, u16 misc,
						   const void *body, size_t size,
						   struct hs_event *event)
{
	struct hs_cursor in = hs_cursor_over(body, size);

	memset(event, 0, offsetof(struct hs_event, sample));
	event->sample = (struct hs_sample){};
	event->cpu = HS_NO_CPU;
	get_sample(&in, attr, misc, event);
	if (G_UNLIKELY(is_from_guest(misc))) {
		event->sample.ip = HS_GUEST_IP;
		event->sample.branch_count = 0;
	}
	return in.overrun ? -EBADMSG : 1;
}

void hs_perf_sample_find_stack(const struct perf_event_attr *attr, struct hs_cursor body,
			       struct hs_perf_stack *stack)
{
	u64 type = attr->sample_type;
	struct hs_sample ignored;

	*stack = (struct hs_perf_stack){};
	skip_words(&body, count_fields(type & SAMPLE_HEAD_FIELDS));
	if (type & PERF_SAMPLE_READ)
		skip_read_values(&body, attr->read_format);
	if (type & PERF_SAMPLE_CALLCHAIN) {
		stack->chain_length = hs_cursor_u64(&body);
		stack->chain = hs_cursor_array(&body, stack->chain_length, sizeof(u64));
	}
	if (type & PERF_SAMPLE_RAW)
		hs_cursor_bytes(&body, hs_cursor_u32(&body));
	if (type & PERF_SAMPLE_BRANCH_STACK)
		get_branches(&body, attr->branch_sample_type, &ignored);
	if (type & PERF_SAMPLE_REGS_USER && (stack->abi = hs_cursor_u64(&body)))
		stack->registers =
			hs_cursor_part(&body, count_fields(attr->sample_regs_user) * sizeof(u64));
	if (type & PERF_SAMPLE_STACK_USER) {
		u64 room = hs_cursor_u64(&body);

		stack->bytes = hs_cursor_bytes(&body, room);
		stack->size = room ? hs_cursor_u64(&body) : 0;
		stack->size = MIN(stack->size, room);
	}
	if (body.overrun)
		*stack = (struct hs_perf_stack){};
}

/* Takes the struct sample_id off the end of @body. */
static void get_trailer(struct hs_cursor *body, u64 type, struct hs_event *event)
{
	size_t size = count_fields(type & SAMPLE_ID_FIELDS) * sizeof(u64);

	if (size > hs_cursor_left(body)) {
		hs_cursor_fail(body);
		return;
	}
	body->end -= size;
	struct hs_cursor in = hs_cursor_over(body->end, size);

	if (type & PERF_SAMPLE_TID)
		get_ids(&in, event);
	if (type & PERF_SAMPLE_TIME)
		event->time_ns = hs_cursor_u64(&in);
	skip_words(&in, count_fields(type & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)));
	if (type & PERF_SAMPLE_CPU)
		event->cpu = hs_cursor_u32(&in);
}

u64 hs_perf_record_id(const struct perf_event_attr *attr, const struct perf_event_header *header,
		      struct hs_cursor body)
{
	const u64 before = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
	const u64 after = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
	u64 type = attr->sample_type & PERF_SAMPLE_IDENTIFIER ? PERF_SAMPLE_ID : attr->sample_type;

	if (!(type & PERF_SAMPLE_ID))
		return 0;
	if (header->type == PERF_RECORD_SAMPLE)
		skip_words(&body, count_fields(type & before));
	else if (attr->sample_id_all)
		hs_cursor_bytes(&body, hs_cursor_left(&body) -
					       (1 + count_fields(type & after)) * sizeof(u64));
	else
		return 0;
	return hs_cursor_u64(&body);
}

static void get_file_identity(struct hs_cursor *in, u16 misc, struct hs_map *map)
{
	if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		u8 size = hs_cursor_u32(in);

		map->build_id = hs_build_id_from(hs_cursor_bytes(in, HS_BUILD_ID_MAX), size);
		return;
	}
	u32 device_major = hs_cursor_u32(in), device_minor = hs_cursor_u32(in);

	map->device = makedev(device_major, device_minor);
	map->inode = hs_cursor_u64(in);
	map->generation = hs_cursor_u64(in);
}

static void get_map(struct hs_cursor *in, const struct perf_event_header *header,
		    struct hs_event *event)
{
	struct hs_map *map = &event->map;

	event->type = HS_EVENT_MAP;
	get_ids(in, event);
	map->start = hs_cursor_u64(in);
	map->size = hs_cursor_u64(in);
	map->offset = hs_cursor_u64(in);
	if (header->type == PERF_RECORD_MMAP2) {
		get_file_identity(in, header->misc, map);
		skip_words(in, 1); /* protection and flags */
	}
	map->path = hs_cursor_string(in);
}

static void get_fork_or_exit(struct hs_cursor *in, const struct perf_event_header *header,
			     struct hs_event *event)
{
	event->type = header->type == PERF_RECORD_FORK ? HS_EVENT_FORK : HS_EVENT_EXIT;
	event->pid = hs_cursor_u32(in);
	event->fork.parent_pid = hs_cursor_u32(in);
	event->tid = hs_cursor_u32(in);
	event->fork.parent_tid = hs_cursor_u32(in);
	event->fork.inherits_no_maps = !!(header->misc & PERF_RECORD_MISC_FORK_EXEC);
}

static void set_loss(struct hs_event *event, enum hs_loss_kind kind, u64 count)
{
	event->type = HS_EVENT_LOSS;
	event->loss = (struct hs_loss){ kind, count };
}

int hs_perf_record_decode(const struct perf_event_attr *attr,
			  const struct perf_event_header *header, struct hs_cursor body,
			  struct hs_event *event)
{
	if (header->type == PERF_RECORD_SAMPLE)
		return hs_perf_sample_decode(attr, header->misc, body.at, hs_cursor_left(&body),
					     event);
	memset(event, 0, sizeof(*event));
	event->cpu = HS_NO_CPU;
	if (attr->sample_id_all)
		get_trailer(&body, attr->sample_type, event);

	switch (header->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		if (is_from_guest(header->misc))
			return 0;
		get_map(&body, header, event);
		break;
	case PERF_RECORD_COMM:
		event->type = HS_EVENT_COMM;
		get_ids(&body, event);
		event->comm.name = hs_cursor_string(&body);
		event->comm.is_exec = !!(header->misc & PERF_RECORD_MISC_COMM_EXEC);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		get_fork_or_exit(&body, header, event);
		break;
	case PERF_RECORD_LOST:
		skip_words(&body, 1);
		set_loss(event, HS_LOSS_RECORDS, hs_cursor_u64(&body));
		break;
	case PERF_RECORD_LOST_SAMPLES:
		set_loss(event, HS_LOSS_SAMPLES, hs_cursor_u64(&body));
		break;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		event->type = HS_EVENT_SWITCH;
		event->task_switch.kind =
			!(header->misc & PERF_RECORD_MISC_SWITCH_OUT)	     ? HS_SWITCH_IN
			: header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? HS_SWITCH_PREEMPTED
									     : HS_SWITCH_BLOCKED;
		break;
	case PERF_RECORD_THROTTLE:
		set_loss(event, HS_LOSS_THROTTLED, 1);
		break;
	default:
		return 0;
	}
	return body.overrun ? -EBADMSG : 1;
}

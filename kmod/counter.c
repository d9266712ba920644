// SPDX-License-Identifier: GPL-2.0
/* Turns requests into kernel counters, and keeps per-CPU ones alive across CPU hotplug. */
#include <linux/cpuhotplug.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "client.h"

#define MAX_FREQUENCY 100000
#define PRIVILEGE_FLAGS (HWSAMP_COUNT_USER | HWSAMP_COUNT_KERNEL)

static enum cpuhp_state hotplug_state;

/* Kernel counters skip the checks that perf_event_open() makes, so they are made here. */
static bool is_valid(const struct hwsamp_counter *request)
{
	bool on_cpu =
		request->tid == -1 && (u32)request->cpu < nr_cpu_ids && cpu_possible(request->cpu);
	bool on_task = request->cpu == -1 && request->tid > 0;
	u64 most = request->flags & HWSAMP_COUNT_FREQUENCY ? MAX_FREQUENCY : S64_MAX;

	/* Tracepoints, probes and breakpoints could fire inside the handler. */
	if (request->type == PERF_TYPE_TRACEPOINT || request->type == PERF_TYPE_BREAKPOINT ||
	    (request->type == PERF_TYPE_SOFTWARE && request->config > PERF_COUNT_SW_TASK_CLOCK))
		return false;
	return (on_cpu || on_task) && request->period && request->period <= most &&
	       (request->flags & PRIVILEGE_FLAGS) && !(request->flags & ~HWSAMP_COUNT_FLAGS) &&
	       request->precise_ip <= 3 && request->branch_sample_type < PERF_SAMPLE_BRANCH_MAX &&
	       request->stack_bytes <= HWSAMP_MAX_STACK_BYTES &&
	       !memchr_inv(request->reserved, 0, sizeof(request->reserved));
}

/*
 * perf_event_enable() does not reach the copies that new tasks have inherited. So a task's event
 * is on from its opening or its exec until it is closed, and the handler ignores it while stopped.
 */
static bool is_switched(const struct hwsamp_counter *request)
{
	return request->tid < 0;
}

static void fill_attributes(struct perf_event_attr *attr, const struct hwsamp_counter *request)
{
	*attr = (struct perf_event_attr){
		.size = sizeof(*attr),
		.type = request->type,
		.config = request->config,
		.config1 = request->config1,
		.config2 = request->config2,
		.sample_period = request->period,
		.freq = !!(request->flags & HWSAMP_COUNT_FREQUENCY),
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_PERIOD,
		.precise_ip = request->precise_ip,
		.exclude_user = !(request->flags & HWSAMP_COUNT_USER),
		.exclude_kernel = !(request->flags & HWSAMP_COUNT_KERNEL),
		.exclude_idle = request->type == PERF_TYPE_SOFTWARE,
		/* A guest's addresses would be taken for the host's. */
		.exclude_guest = request->type != PERF_TYPE_SOFTWARE,
		.disabled = is_switched(request) || request->flags & HWSAMP_COUNT_FROM_EXEC,
		/* Taking turns with other counters would cost samples without a trace. */
		.pinned = request->type != PERF_TYPE_SOFTWARE,
		.inherit = request->tid > 0 && !(request->flags & HWSAMP_COUNT_THREAD_ONLY),
		.enable_on_exec = !!(request->flags & HWSAMP_COUNT_FROM_EXEC),
		/* Rules out large PEBS, whose batched records never reach a handler. */
		.wakeup_events = 1,
		/* Newer kernels cut branch stacks to this, and give kernel counters no default. */
		.sample_max_stack = PERF_MAX_STACK_DEPTH,
	};
	if (request->flags & HWSAMP_COUNT_MEMORY)
		attr->sample_type |= PERF_SAMPLE_ADDR | HWSAMP_PERF_WEIGHT | PERF_SAMPLE_DATA_SRC;
	if (request->branch_sample_type) {
		attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
		attr->branch_sample_type = request->branch_sample_type;
	}
}

static int open_event(struct hwsamp_source *source, struct task_struct *task)
{
	struct perf_event_attr attr;
	struct perf_event *event;

	fill_attributes(&attr, &source->request);
	event = perf_event_create_kernel_counter(&attr, source->request.cpu, task,
						 hwsamp_on_overflow, source);
	/* AMD's IBS can exclude nothing. */
	if (event == ERR_PTR(-EINVAL) && attr.exclude_guest) {
		attr.exclude_guest = 0;
		event = perf_event_create_kernel_counter(&attr, source->request.cpu, task,
							 hwsamp_on_overflow, source);
	}
	if (IS_ERR(event))
		return PTR_ERR(event);
	/* Only now is it known what a type from sysfs stands for: kprobe and uprobe are refused. */
	if (source->request.type != PERF_TYPE_SOFTWARE && is_software_event(event)) {
		perf_event_release_kernel(event);
		return -EINVAL;
	}
	source->event = event;
	if (source->client->running && is_switched(&source->request))
		perf_event_enable(event);
	return 0;
}

static void close_event(struct hwsamp_source *source)
{
	if (source->event)
		perf_event_release_kernel(source->event);
	source->event = NULL;
}

static int open_on_task(struct hwsamp_source *source)
{
	struct pid *pid = find_get_pid(source->request.tid);
	struct task_struct *task = get_pid_task(pid, PIDTYPE_PID);
	int ret;

	put_pid(pid);
	if (!task)
		return -ESRCH;
	ret = open_event(source, task);
	put_task_struct(task);
	return ret;
}

/* The CPU is offline, or on a hybrid machine it is of another kind than the event's PMU. */
static bool is_not_for_this_cpu(int error)
{
	return error == -ENODEV || error == -ENOENT;
}

static int open_on_cpu(struct hwsamp_source *source)
{
	int ret = open_event(source, NULL);

	return is_not_for_this_cpu(ret) && !cpu_active(source->request.cpu) ? 0 : ret;
}

int hwsamp_counter_add(struct hwsamp_client *client, const struct hwsamp_counter *request)
{
	struct hwsamp_source *source;
	int ret;

	lockdep_assert_held(&client->lock);
	if (!is_valid(request))
		return -EINVAL;
	if (client->source_count == HWSAMP_MAX_COUNTERS)
		return -EMFILE;
	source = kzalloc(sizeof(*source), GFP_KERNEL_ACCOUNT);
	if (!source)
		return -ENOMEM;
	source->client = client;
	source->request = *request;

	ret = request->tid > 0 ? open_on_task(source) : open_on_cpu(source);
	if (ret) {
		kfree(source);
		return ret;
	}
	list_add_tail(&source->node, &client->sources);
	client->source_count++;
	return 0;
}

void hwsamp_counters_run(struct hwsamp_client *client, bool running)
{
	struct hwsamp_source *source;

	lockdep_assert_held(&client->lock);
	WRITE_ONCE(client->running, running);
	list_for_each_entry(source, &client->sources, node) {
		if (!source->event || !is_switched(&source->request))
			continue;
		if (running)
			perf_event_enable(source->event);
		else
			perf_event_disable(source->event);
	}
}

/* A pinned event that once finds no free counter stays off until it is enabled again. */
int hwsamp_counters_revive(struct hwsamp_client *client)
{
	struct hwsamp_source *source;
	int revived = 0;

	lockdep_assert_held(&client->lock);
	list_for_each_entry(source, &client->sources, node) {
		if (client->running && source->event &&
		    READ_ONCE(source->event->state) == PERF_EVENT_STATE_ERROR) {
			perf_event_enable(source->event);
			revived++;
		}
	}
	return revived;
}

/* An event stays dead once its CPU has been offline, so it is replaced. */
static void reopen_cpu(struct hwsamp_client *client, int cpu)
{
	struct hwsamp_source *source;

	list_for_each_entry(source, &client->sources, node) {
		int ret;

		if (source->request.cpu != cpu)
			continue;
		close_event(source);
		ret = open_event(source, NULL);
		if (ret && !is_not_for_this_cpu(ret))
			pr_warn_ratelimited("hwsamp: cannot sample CPU %d again: error %d\n", cpu,
					    ret);
	}
}

static void reopen_cpus(struct work_struct *work)
{
	struct hwsamp_client *client = container_of(work, struct hwsamp_client, reopen_work);
	int cpu;

	mutex_lock(&client->lock);
	for_each_possible_cpu(cpu)
		if (cpumask_test_and_clear_cpu(cpu, client->cpus_to_reopen))
			reopen_cpu(client, cpu);
	mutex_unlock(&client->lock);
}

/* Opening an event can take the hotplug lock, which is held here: hence the work item. */
static int on_cpu_online(unsigned int cpu, struct hlist_node *node)
{
	struct hwsamp_client *client = hlist_entry(node, struct hwsamp_client, hotplug_node);

	cpumask_set_cpu(cpu, client->cpus_to_reopen);
	queue_work(system_long_wq, &client->reopen_work);
	return 0;
}

int hwsamp_counters_init(struct hwsamp_client *client)
{
	int ret;

	INIT_LIST_HEAD(&client->sources);
	INIT_WORK(&client->reopen_work, reopen_cpus);
	if (!zalloc_cpumask_var(&client->cpus_to_reopen, GFP_KERNEL))
		return -ENOMEM;
	ret = cpuhp_state_add_instance_nocalls(hotplug_state, &client->hotplug_node);
	if (ret)
		free_cpumask_var(client->cpus_to_reopen);
	return ret;
}

void hwsamp_counters_destroy(struct hwsamp_client *client)
{
	struct hwsamp_source *source, *next;

	cpuhp_state_remove_instance_nocalls(hotplug_state, &client->hotplug_node);
	cancel_work_sync(&client->reopen_work);
	free_cpumask_var(client->cpus_to_reopen);
	list_for_each_entry_safe(source, next, &client->sources, node) {
		close_event(source);
		kfree(source);
	}
}

int hwsamp_hotplug_init(void)
{
	int ret =
		cpuhp_setup_state_multi(CPUHP_AP_ONLINE_DYN, "hwsamp:online", on_cpu_online, NULL);

	if (ret < 0)
		return ret;
	hotplug_state = ret;
	return 0;
}

void hwsamp_hotplug_exit(void)
{
	cpuhp_remove_multi_state(hotplug_state);
}

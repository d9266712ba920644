/* SPDX-License-Identifier: GPL-2.0 */
/* The few kernel types we read. CO-RE finds their real layout when a program is loaded. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define RELOCATED __attribute__((preserve_access_index))

struct ns_common {
	unsigned int inum;
} RELOCATED;

struct pid_namespace {
	struct ns_common ns;
} RELOCATED;

struct upid {
	int nr;
	struct pid_namespace *ns;
} RELOCATED;

struct pid {
	unsigned int level;
	struct upid numbers[1];
} RELOCATED;

struct kernfs_node {
	__u64 id;
} RELOCATED;

struct cgroup_root {
	int hierarchy_id;
} RELOCATED;

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
} RELOCATED;

struct cgroup {
	struct cgroup_subsys_state self;
	struct kernfs_node *kn;
	struct cgroup_root *root;
} RELOCATED;

struct css_set {
	struct cgroup *dfl_cgrp;
} RELOCATED;

struct signal_struct {
	struct {
		int counter;
	} RELOCATED live;
} RELOCATED;

struct mm_struct {
	unsigned long start_stack;
} RELOCATED;

struct thread_struct {
	unsigned long fsbase;
} RELOCATED;

struct task_struct {
	unsigned int __state, flags;
	int pid, tgid;
	struct mm_struct *mm;
	struct thread_struct thread;
	struct signal_struct *signal;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	struct css_set *cgroups;
	__u64 start_time;
} RELOCATED;

struct perf_sample_data {
	__u64 sample_flags;
	__u64 addr;
	union {
		__u64 full;
	} RELOCATED weight;
	union {
		__u64 val;
	} RELOCATED data_src;
} RELOCATED;

struct hw_perf_event {
	__u64 interrupts;
} RELOCATED;

struct perf_event {
	struct hw_perf_event hw;
	struct perf_event *parent;
	__u64 bpf_cookie;
} RELOCATED;

struct bpf_perf_event_data_kern {
	struct perf_sample_data *data;
	struct perf_event *event;
} RELOCATED;

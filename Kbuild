# SPDX-License-Identifier: GPL-2.0
obj-m := hwsamp.o
hwsamp-y := kmod/device.o kmod/counter.o kmod/sampler.o kmod/stack.o kmod/ring.o \
	kmod/watch.o kmod/watcher.o
hwsamp-version := $(shell sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' $(src)/dkms.conf)
ccflags-y := -I$(src)/include -DHWSAMP_VERSION=\"$(hwsamp-version)\"
# The kernel's own dialect since Linux 5.18.
ccflags-y += -std=gnu11
ccflags-y += $(shell grep -qw sample_flags $(srctree)/include/linux/perf_event.h && echo -DHWSAMP_HAS_SAMPLE_FLAGS)

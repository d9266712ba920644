#include "capture/host/cpus.h"

#include <linux/netlink.h>
#include <sys/socket.h>

#include "base/file.h"

#define MAX_CPU 65535
#define KERNEL_UEVENTS 1
#define CPU_DEVICE "@/devices/system/cpu/cpu"

bool hs_next_range(const char **list, u64 *first, u64 *last)
{
	char *rest;

	if (!g_ascii_isdigit(**list))
		return false;
	*first = g_ascii_strtoull(*list, &rest, 10);
	*last = *rest == '-' ? g_ascii_strtoull(rest + 1, &rest, 10) : *first;
	*list = rest + (*rest == ',');
	return true;
}

GArray *hs_cpus_parse(const char *list)
{
	GArray *cpus = g_array_new(FALSE, FALSE, sizeof(int));

	for (u64 first, last; hs_next_range(&list, &first, &last);)
		for (u64 cpu = first; cpu <= MIN(last, MAX_CPU); cpu++)
			g_array_append_vals(cpus, &(int){ cpu }, 1);
	return cpus;
}

GArray *hs_cpus_read(const char *state)
{
	g_autofree char *list = hs_file_line("/sys/devices/system/cpu/%s", state);

	if (!list) /* a container without /sys */
		list = g_strdup_printf("0-%ld", sysconf(_SC_NPROCESSORS_CONF) - 1);
	return hs_cpus_parse(list);
}

int hs_cpus_limit(void)
{
	g_autoptr(GArray) possible = hs_cpus_read("possible");

	return possible->len ? g_array_index(possible, int, possible->len - 1) + 1 : 1;
}

/* Polling sysfs would miss a CPU that goes off and on between two looks. */
int hs_cpus_watch(void)
{
	struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = KERNEL_UEVENTS };
	hs_auto_fd int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC,
				   NETLINK_KOBJECT_UEVENT);

	return fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)) ? -1
										: hs_steal_fd(&fd);
}

bool hs_cpus_next_change(int watch_fd, int *cpu, bool *online)
{
	char message[128];
	ssize_t size;

	while ((size = recv(watch_fd, message, sizeof(message) - 1, 0)) > 0) {
		message[size] = 0;
		*online = g_str_has_prefix(message, "online" CPU_DEVICE);
		if (*online || g_str_has_prefix(message, "offline" CPU_DEVICE)) {
			*cpu = g_ascii_strtoull(strchr(message, '@') + strlen(CPU_DEVICE), NULL,
						10);
			return true;
		}
	}
	return false;
}

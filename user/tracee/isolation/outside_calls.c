#include "tracee/isolation/outside_calls.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <netdb.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/vfs.h>

#include "base/file.h"
#include "tracee/isolation/descendants.h"

#define DNS_PORT 53

union address {
	struct sockaddr any;
	struct sockaddr_un local;
	struct sockaddr_in ip4;
	struct sockaddr_in6 ip6;
	char terminated[sizeof(struct sockaddr_un) + 1];
};

/* The C library tries these by itself, and does without them. */
static bool is_system_service(const char *path)
{
	static const char *const parts[] = { "/run/nscd/", "/run/systemd/", "/sss/pipes/",
					     "/dev/log" };

	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
		if (strstr(path, parts[i]))
			return true;
	return false;
}

static bool table_holds(const char *table, const char *pattern)
{
	g_autofree char *text = hs_file_line("/proc/self/net/%s", table);

	return text && g_regex_match_simple(pattern, text, G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}

static struct hs_answer connect_locally(const struct hs_call *call, const union address *address,
					u64 where)
{
	const char *name = address->local.sun_path;

	if (!*name) { /* abstract names belong to the network namespace */
		g_autofree char *quoted = g_regex_escape_string(name + 1, -1);
		g_autofree char *pattern = g_strconcat(" @", quoted, NULL);

		return call->is_sandboxed && !table_holds("unix", pattern)
			       ? HS_PROCEED
			       : HS_REFUSE(-ECONNREFUSED, "connect to @%s", name + 1);
	}
	g_autofree char *path =
		hs_call_path(call, AT_FDCWD, where + offsetof(struct sockaddr_un, sun_path));
	hs_auto_fd int inside = path ? hs_call_resolve(call, path, 0) : -1;
	struct stat ours, theirs;

	if (inside < 0 || fstat(inside, &theirs))
		return HS_RETURN(-ENOENT);
	/* One that the command has bound is not there outside, or is of another time. */
	if (call->is_sandboxed && (stat(path, &ours) || memcmp(&ours.st_ctim, &theirs.st_ctim,
							       sizeof(ours.st_ctim)) != 0))
		return HS_PROCEED;
	return is_system_service(path) ? HS_RETURN(-ECONNREFUSED)
				       : HS_REFUSE(-ECONNREFUSED, "connect to %s", path);
}

static bool is_port_taken(int port)
{
	g_autofree char *listening = g_strdup_printf("^ *\\d+: \\w+:%04X 0+:0000 ", port);

	return table_holds("tcp", listening) || table_holds("tcp6", listening) ||
	       table_holds("udp", listening) || table_holds("udp6", listening);
}

static struct hs_answer connect_by_ip(const union address *address)
{
	int port = ntohs(address->ip4.sin_port);
	char host[NI_MAXHOST] = "";

	getnameinfo(&address->any, sizeof(*address), host, sizeof(host), NULL, 0, NI_NUMERICHOST);
	bool is_loopback = g_str_has_prefix(host, "127.") ||
			   g_str_has_prefix(host, "::ffff:127.") || !strcmp(host, "::1") ||
			   !strcmp(host, "0.0.0.0") || !strcmp(host, "::");

	/* The sandbox's own loopback answers for servers that the command starts itself. */
	if (!port || port == DNS_PORT || (is_loopback && !is_port_taken(port)))
		return HS_PROCEED;
	return HS_REFUSE(-ECONNREFUSED, "connect to %s port %d", host, port);
}

struct hs_answer hs_answer_connect(const struct hs_call *call)
{
	const u64 *arguments = call->arguments + (call->number == SYS_sendto ? 4 : 1);
	union address address = {};

	hs_call_read(call, arguments[0], &address, MIN((u32)arguments[1], sizeof(address.local)));
	switch (address.any.sa_family) {
	case AF_UNIX:
		return connect_locally(call, &address, arguments[0]);
	case AF_INET:
	case AF_INET6:
		return connect_by_ip(&address);
	case AF_UNSPEC:
	case AF_NETLINK:
		return HS_PROCEED;
	default:
		return HS_REFUSE(-ECONNREFUSED, "connect to a socket of family %d",
				 address.any.sa_family);
	}
}

/* A stream can reach nothing but by connect(). Datagrams have other ways. */
struct hs_answer hs_answer_socket(const struct hs_call *call)
{
	int family = call->arguments[0],
	    type = call->arguments[1] & ~(SOCK_CLOEXEC | SOCK_NONBLOCK);

	if (family == AF_UNIX && type == SOCK_STREAM)
		return HS_PROCEED;
	return family == AF_UNIX || family == AF_NETLINK ? HS_RETURN(-EACCES)
							 : HS_REFUSE(-EACCES, "use the network");
}

static int process_of_pidfd(const struct hs_call *call)
{
	g_autofree char *info =
		hs_file_line("/proc/%d/fdinfo/%d", call->tid, (int)*call->arguments);
	const char *field = info ? strstr(info, "\nPid:") : NULL;

	return field ? strtol(field + strlen("\nPid:"), NULL, 10) : -1;
}

struct hs_answer hs_answer_process(const struct hs_call *call)
{
	bool is_second = call->number == SYS_ptrace || call->number == SYS_setpriority;
	int pid = call->number == SYS_pidfd_send_signal ? process_of_pidfd(call)
							: (int)call->arguments[is_second];

	if (call->number == SYS_kill) {
		if (!call->arguments[1]) /* only asks whether it exists */
			return HS_PROCEED;
		pid = pid ?: -getpgid(call->tid);
	}
	/* A group counts as its leader, if that is still there. */
	bool is_gone = pid > 0 && kill(pid, 0) && errno == ESRCH;

	if (!pid || is_gone || hs_is_guarded_descendant(abs(pid)))
		return HS_PROCEED;
	return HS_REFUSE(0, "act on process %d, which it did not start", abs(pid));
}

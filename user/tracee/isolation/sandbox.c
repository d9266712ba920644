#include "tracee/isolation/sandbox.h"

#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/remove_tree.h"
#include "tracee/isolation/overlay.h"

#define NAMESPACES (CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS)

/* The user namespace is first: it gives the right to enter the others. */
static const char *const namespace_names[] = { "user", "mnt", "net", "ipc", "uts" };

struct hs_sandbox {
	char *scratch, *directory, *root_path;
	int namespaces[G_N_ELEMENTS(namespace_names)];
	int root;
};

struct outcome {
	int ret;
	bool has_user_namespace;
	struct hs_err err;
};

static bool write_own(const char *name, const char *text)
{
	g_autofree char *path = g_strconcat("/proc/self/", name, NULL);
	hs_auto_fd int fd = open(path, O_WRONLY | O_CLOEXEC);

	return !hs_write_all(fd, text, strlen(text));
}

/* The command keeps its ids. Root needs no user namespace, and would lose its rights in one. */
static bool become_privileged(void)
{
	g_autofree char *user = g_strdup_printf("%u %u 1", geteuid(), geteuid());
	g_autofree char *group = g_strdup_printf("%u %u 1", getegid(), getegid());

	return !unshare(CLONE_NEWUSER | NAMESPACES) && write_own("setgroups", "deny") &&
	       write_own("uid_map", user) && write_own("gid_map", group);
}

static bool raise_loopback(void)
{
	hs_auto_fd int any = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	return !ioctl(any, SIOCSIFFLAGS, &(struct ifreq){ .ifr_name = "lo", .ifr_flags = IFF_UP });
}

static void add_directory_of(GStrvBuilder *directories, const char *path)
{
	g_autofree char *real = path ? realpath(path, NULL) : NULL;
	g_autofree char *parent = path ? g_path_get_dirname(real ?: path) : NULL;

	if (real && g_file_test(real, G_FILE_TEST_IS_DIR))
		g_strv_builder_add(directories, real);
	else if (path && strcmp(parent, path) != 0 && strcmp(parent, ".") != 0)
		add_directory_of(directories, parent);
}

static char **busy_directories(char *const *program)
{
	const char *usual[] = {
		".", "/tmp", "/var/tmp", g_get_tmp_dir(), getenv("HOME"), getenv("XDG_RUNTIME_DIR")
	};
	g_autoptr(GStrvBuilder) directories = g_strv_builder_new();

	for (size_t i = 0; i < G_N_ELEMENTS(usual); i++)
		add_directory_of(directories, usual[i]);
	for (; *program; program++)
		add_directory_of(directories,
				 strchr(*program, '=') ? strchr(*program, '=') + 1 : *program);
	return g_strv_builder_end(directories);
}

static struct outcome build(const struct hs_sandbox *sandbox, char *const *program)
{
	g_auto(GStrv) busy = busy_directories(program);
	struct outcome outcome = { .has_user_namespace = unshare(NAMESPACES) != 0 };

	if ((outcome.has_user_namespace && !become_privileged()) || !raise_loopback())
		outcome.ret = hs_fail_errno(&outcome.err, NULL, "cannot make namespaces");
	else
		outcome.ret = hs_overlay_enter(sandbox->scratch, busy, outcome.has_user_namespace,
					       &outcome.err);
	if (!outcome.ret && chdir(sandbox->directory))
		outcome.ret = hs_fail_errno(&outcome.err, NULL, "cannot enter %s in an overlay",
					    sandbox->directory);
	return outcome;
}

/* Open descriptors keep the namespaces alive once their maker has gone. */
static int hold(struct hs_sandbox *sandbox, int maker, bool has_user_namespace, struct hs_err *err)
{
	g_autofree char *root = g_strdup_printf("/proc/%d/root", maker);

	for (size_t i = !has_user_namespace; i < G_N_ELEMENTS(namespace_names); i++) {
		g_autofree char *path =
			g_strdup_printf("/proc/%d/ns/%s", maker, namespace_names[i]);

		sandbox->namespaces[i] = open(path, O_RDONLY | O_CLOEXEC);
		if (sandbox->namespaces[i] < 0)
			return hs_fail_errno(err, NULL, "cannot open %s", path);
	}
	sandbox->root = open(root, O_PATH | O_CLOEXEC);
	sandbox->root_path = g_strdup_printf("/proc/self/fd/%d", sandbox->root);
	return sandbox->root < 0 ? hs_fail_errno(err, NULL, "cannot open %s", root) : 0;
}

static int make(struct hs_sandbox *sandbox, char *const *program, struct hs_err *err)
{
	struct outcome outcome;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return hs_fail_errno(err, NULL, "cannot make a socket");
	int maker = fork();

	close(ends[!!maker]);
	hs_auto_fd int end = ends[!maker];

	if (!maker) {
		outcome = build(sandbox, program);
		send(end, &outcome, sizeof(outcome), MSG_NOSIGNAL);
		_exit(TEMP_FAILURE_RETRY(read(end, &outcome, 1)));
	}
	if (maker < 0)
		return hs_fail_errno(err, NULL, "cannot start a process");
	if (TEMP_FAILURE_RETRY(read(end, &outcome, sizeof(outcome))) != sizeof(outcome))
		outcome.ret = hs_fail(&outcome.err, EPERM, NULL, "namespaces are forbidden");
	*err = outcome.err;
	int ret = outcome.ret ?: hold(sandbox, maker, outcome.has_user_namespace, err);

	hs_close_fd(&end);
	TEMP_FAILURE_RETRY(waitpid(maker, NULL, 0));
	return ret;
}

int hs_sandbox_open(char *const *program, struct hs_sandbox **out, struct hs_err *err)
{
	struct hs_sandbox *sandbox = g_new(struct hs_sandbox, 1);

	*sandbox = (struct hs_sandbox){
		.scratch = g_dir_make_tmp("hwsamp-XXXXXX", NULL),
		.directory = g_get_current_dir(),
		.namespaces = { -1, -1, -1, -1, -1 },
		.root = -1,
	};
	int ret = sandbox->scratch
			  ? make(sandbox, program, err)
			  : hs_fail_errno(err, NULL, "cannot write in %s", g_get_tmp_dir());

	if (ret)
		hs_sandbox_close(sandbox);
	*out = ret ? NULL : sandbox;
	return ret;
}

void hs_sandbox_close(struct hs_sandbox *sandbox)
{
	if (!sandbox)
		return;
	hs_close_fd(&sandbox->root);
	for (size_t i = 0; i < G_N_ELEMENTS(namespace_names); i++)
		hs_close_fd(&sandbox->namespaces[i]);
	if (sandbox->scratch)
		hs_remove_tree(sandbox->scratch);
	g_free(sandbox->scratch);
	g_free(sandbox->directory);
	g_free(sandbox->root_path);
	g_free(sandbox);
}

int hs_sandbox_enter(const struct hs_sandbox *sandbox)
{
	for (size_t i = 0; i < G_N_ELEMENTS(namespace_names); i++)
		if (sandbox->namespaces[i] >= 0 && setns(sandbox->namespaces[i], 0))
			return -1;
	return chdir(sandbox->directory);
}

const char *hs_sandbox_root(const struct hs_sandbox *sandbox)
{
	return sandbox->root_path;
}

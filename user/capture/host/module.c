#include "capture/host/module.h"

#include <fcntl.h>
#include <sys/ioctl.h>

#include "base/file.h"
#include "hwsamp.h"

static bool kernel_wants_signed_modules(void)
{
	g_autofree char *enforced = hs_file_line("/sys/module/module/parameters/sig_enforce");
	g_autofree char *lockdown = hs_file_line("/sys/kernel/security/lockdown");

	return !g_strcmp0(enforced, "Y") || (lockdown && !strstr(lockdown, "[none]"));
}

static int explain_absence(struct hs_err *err)
{
	if (g_file_test("/sys/module/hwsamp", G_FILE_TEST_EXISTS))
		return hs_fail(err, ENOENT,
			       "in a container, pass the device in: --device " HWSAMP_DEVICE,
			       "the module is loaded, but " HWSAMP_DEVICE " is missing");
	if (!g_file_test("/proc/modules", G_FILE_TEST_EXISTS) ||
	    !g_file_test("/proc/sys/kernel/modules_disabled", G_FILE_TEST_EXISTS))
		return hs_fail(err, ENOENT,
			       "use --source bpf or --source perf, which need no module",
			       "the module is not loaded, and this kernel cannot load modules");
	if (kernel_wants_signed_modules())
		return hs_fail(
			err, ENOENT,
			"enrol DKMS's key with 'sudo mokutil --import /var/lib/dkms/mok.pub', reboot and 'sudo modprobe hwsamp'; or use --source bpf",
			"the module is not loaded, and this kernel takes only signed modules (Secure Boot or lockdown)");
	return hs_fail(
		err, ENOENT,
		"'sudo modprobe hwsamp', or in the source tree 'make kmod && sudo insmod build/kmod/hwsamp.ko'",
		"the module is not loaded");
}

int hs_module_open(struct hs_err *err)
{
	hs_auto_fd int fd = open(HWSAMP_DEVICE, O_RDWR | O_CLOEXEC);
	u32 version = 0;

	if (fd < 0 && (errno == ENOENT || errno == ENODEV))
		return explain_absence(err);
	if (fd < 0)
		return hs_fail_errno(err, "run as root", "cannot open " HWSAMP_DEVICE);
	if (ioctl(fd, HWSAMP_IOC_VERSION, &version) || version != HWSAMP_ABI_VERSION)
		return hs_fail(err, EPROTO,
			       "reload it: 'sudo rmmod hwsamp && sudo modprobe hwsamp'",
			       "the loaded module has ABI version %u, and this hwsamp needs %d",
			       version, HWSAMP_ABI_VERSION);
	return hs_steal_fd(&fd);
}

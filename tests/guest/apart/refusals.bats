#!/usr/bin/env bats
# Modules that hwsamp or the kernel refuses. `make test-refusals` gives these tests a guest of
# their own, because neither lockdown nor signature enforcement can be turned off. Order matters.
load ../../common
load ../../cli/stress

SECURITY=/sys/kernel/security

# usage: expect_source SOURCE   It is the one that is chosen, and it works.
expect_source() {
	hwsamp record -a -o r.hws -- "$SPINNER_A" 0.2 2>log
	hwsamp report r.hws --json >r.json
	expect r ".source == \"$1\" and in(\"spin_a\") > 30"
}

expect_advice_on_signing() {
	run -1 hwsamp record --source kmod -o r.hws -- true
	[[ $output == *"only signed modules"*"mokutil --import"*"--source bpf"* ]]
}

@test "a module of another ABI is refused with the remedy, which works" {
	insmod "$TOP/build/guest/$HWSAMP_GUEST/other-abi/kmod/hwsamp.ko"
	run -1 hwsamp record --source kmod -o r.hws -- true
	[[ $output == *"has ABI version 999, and this hwsamp needs"*"rmmod hwsamp"* ]]
	expect_source bpf
	grep 'warning: the loaded module has ABI version 999' log
	rmmod hwsamp
	insmod "$HWSAMP_KO"
	expect_source kmod
	rmmod hwsamp
}

@test "under lockdown, as Secure Boot sets it, the key is named and BPF samples" {
	mount -t securityfs none $SECURITY
	echo integrity >$SECURITY/lockdown
	run ! insmod "$HWSAMP_KO"
	expect_advice_on_signing
	expect_source bpf
}

@test "where signatures are enforced, the same holds" {
	echo 1 >/sys/module/module/parameters/sig_enforce
	umount $SECURITY # so that the lockdown cannot be what is noticed
	run ! insmod "$HWSAMP_KO"
	[[ $output == *"Key was rejected"* ]]
	expect_advice_on_signing
	expect_source bpf
}

@test "where BPF may not read the kernel either, perf's ring samples" {
	mount -t securityfs none $SECURITY
	echo confidentiality >$SECURITY/lockdown
	expect_source perf
}

#!/usr/bin/env bats
# What `make install` and `make install-dkms` leave, used from outside the checkout.
load ../common

setup_file() {
	export ROOT="$BATS_FILE_TMPDIR/a root"
	env -u MAKEFLAGS make -s -C "$TOP" install DESTDIR="$ROOT" PREFIX=/opt/x
}

commands() {
	hwsamp --help | sed -n 's/^  \([a-z][a-z]*\)  .*/\1/p'
}

@test "the installed program has the version of dkms.conf, and names no path of the checkout" {
	expect_same "$("$ROOT/opt/x/bin/hwsamp" --version)" "hwsamp $(sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' "$TOP/dkms.conf")"
	readelf -p .rodata "$ROOT/opt/x/bin/hwsamp" | grep -av 'bpf/\|include/\|\.\./' >texts
	run -1 grep -aF "$TOP/" texts
}

@test "every command of the contract has help with examples, and a man page" {
	for command in doctor top record report diff view regions export estimate tma merge reuse; do
		commands | grep -x "$command"
	done
	listed=$(commands)
	for command in $listed; do
		hwsamp "$command" --help | grep -A1 '^Examples:' | grep "hwsamp $command"
		grep -x "\.SH EXAMPLES" "$ROOT/opt/x/share/man/man1/hwsamp-$command.1"
		grep "^hwsamp-$command \\\\- [a-z]" "$ROOT/opt/x/share/man/man1/hwsamp-$command.1"
	done
}

# usage: complete_in_bash LINE
complete_in_bash() {
	# shellcheck disable=SC2016
	bash -c 'source /usr/share/bash-completion/bash_completion; source "$1"
		COMP_LINE=$2 COMP_POINT=${#2} COMP_WORDS=($2) COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
		_hwsamp hwsamp; echo "${COMPREPLY[*]}"' \
		bash "$ROOT/opt/x/share/bash-completion/completions/hwsamp" "$1"
}

@test "bash completes commands, options and their values" {
	[[ $(complete_in_bash 'hwsamp doc') == doctor ]]
	[[ $(complete_in_bash 'hwsamp record --dur') == --duration ]]
	[[ $(complete_in_bash 'hwsamp record --source k') == kmod ]]
	[[ $(complete_in_bash 'hwsamp export dir --format g') == gem5 ]]
}

@test "zsh completes commands and options" {
	screen() { tmux -S socket capture-pane -p | grep -F "$1"; }
	echo "fpath+=('$ROOT/opt/x/share/zsh/site-functions'); autoload compinit; compinit -u -D; PS1='ready> '" >.zshrc
	tmux -S socket new-session -d "PATH='$PATH' ZDOTDIR='$PWD' zsh -d" 3>&-
	eventually 30 screen 'ready>'
	tmux -S socket send-keys 'hwsamp reco' Tab '--dur' Tab
	eventually 30 screen 'hwsamp record --duration' || failed=1
	tmux -S socket kill-server
	[[ -z ${failed-} ]]
}

@test "uninstall removes every file" {
	cp -r "$ROOT" copy
	env -u MAKEFLAGS make -s -C "$TOP" uninstall DESTDIR="$PWD/copy" PREFIX=/opt/x
	[[ -z $(find copy -type f) ]]
}

# usage: dkms_build KERNEL_RELEASE KDIR
dkms_build() {
	PATH=$PATH:/usr/sbin env -u MAKEFLAGS dkms build "hwsamp/$version" -k "$1" --kernelsourcedir "$2" \
		--sourcetree "$PWD/usr/src" --dkmstree "$PWD/tree"
}

@test "DKMS builds for the kernel it is told, not the running one, and fails without headers" {
	version=$(hwsamp --version | cut -d' ' -f2)
	env -u MAKEFLAGS make -s -C "$TOP" install-dkms DESTDIR="$PWD"
	mkdir tree
	for series in 6.1 6.12; do
		kernel=$("$TOP/tests/guest/fetch-kernel" $series)
		release=$(basename "$(realpath "$kernel/modules")")
		dkms_build "$release" "$kernel/build"
		PATH=$PATH:/usr/sbin modinfo tree/hwsamp/"$version/$release"/*/module/hwsamp.ko* >info
		grep "^vermagic: *$release " info
		grep -x "version: *$version" info
	done
	run ! dkms_build 6.2.0-absent "$PWD/absent"
	[[ $output == *headers* ]]
}

# shellcheck shell=bash
# For the stress cases, on the host and in the guest.
export SPINNER_A=$WORKLOADS/spinner_a SPINNER_B=$WORKLOADS/spinner_b SPINNER_C=$WORKLOADS/spinner_c
export LIVES=$WORKLOADS/lives

# usage: record_report NAME RECORD_ARGUMENT...   Leaves NAME.hws and NAME.json.
record_report() {
	hwsamp record --user -e cpu-clock -o "$1.hws" "${@:2}" &&
		hwsamp report "$1.hws" --json >"$1.json"
}

# usage: expect NAME EXPRESSION   In it, in(F) is the number of samples in the function F.
expect() {
	# shellcheck disable=SC2016
	expect_json "$1.json" 'def in($name): [.functions[] | select(.name == $name).samples] | add // 0;
		def object($name): [.objects[] | select(.object == $name).samples] | add // 0;'"$2"
}

# The recorder has written more than the file's header, so it is sampling.
is_recording() {
	[[ -s $1 && $(stat -c %s "$1") -gt 16 ]]
}

# Code that only /proc leads to is safe once the recorder has got this far.
has_named() {
	hwsamp view "$1" 2>/dev/null | grep " at=$2+" >/dev/null
}

is_zombie() {
	[[ $(cut -d ' ' -f 3 "/proc/$1/stat") == Z ]]
}

runs() {
	[[ $(readlink "/proc/$1/exe") == *$2* ]]
}

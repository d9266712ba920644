# shellcheck shell=bash
# For guest tests that load the emulated PMU. docs/internals/emulated-pmu.md lists its parameters.
PMU_PARAMETERS=/sys/module/emulated_pmu/parameters
MAX_RATE=/proc/sys/kernel/perf_event_max_sample_rate
DEFAULT_MAX_RATE=100000

# usage: limit_sample_rate HERTZ
# The kernel throttles above it, until the PMU is next loaded or unloaded.
limit_sample_rate() {
	echo "$1" >$MAX_RATE
}

unload_pmu() {
	limit_sample_rate $DEFAULT_MAX_RATE
	[[ ! -d $PMU_PARAMETERS ]] || eventually 10 rmmod emulated_pmu
}

# usage: load_pmu [PARAMETER=VALUE...]
load_pmu() {
	unload_pmu
	insmod "$HWSAMP_PMU_KO" "$@"
}

pmu_set() {
	echo "$2" >"$PMU_PARAMETERS/$1"
}

pmu_get() {
	cat "$PMU_PARAMETERS/$1"
}

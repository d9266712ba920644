# Unit tests (plain and sanitised), command tests on the host, and tests in the guests.
UNIT_SOURCES := $(sort $(shell find tests/unit -name 'test_*.c'))
UNIT_SUPPORT := $(wildcard tests/unit/support/*.c)
UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(UNIT_SOURCES))
WORKLOADS := $(patsubst tests/workloads/%.c,$(BUILD)/workloads/%,$(wildcard tests/workloads/*.c))
TEST_TOOLS := $(patsubst tests/tools/%.c,$(BUILD)/tools/%,$(wildcard tests/tools/*.c))
CLI_TESTS := $(patsubst tests/cli/%.bats,test-cli-%,$(wildcard tests/cli/*.bats))
GUEST_KERNELS := 6.1 6.12
# No test asks the user's servers.
unexport DEBUGINFOD_URLS

.PHONY: test test-unit test-sanitized test-instrumented test-cli test-guest test-programs \
	test-headers demo

# One queue for all cores, with the longest jobs first.
test:
	@scripts/install-packages build test
	@$(MAKE) $(JOBS) test-programs $(UNIT_TESTS)
	@$(MAKE) $(JOBS) --output-sync=target GUEST_ONCE=tests/guest/top.bats \
		$(GUEST_KERNELS:%=test-guest-%) test-instrumented \
		test-cli test-unit

test-programs: all $(WORKLOADS) $(TEST_TOOLS)

test-unit: $(UNIT_TESTS:%=%.run)

$(BUILD)/unit/%.run: $(BUILD)/unit/%
	@$<

# Under ASan and UBSan, with the library that is built for the fuzzers.
test-sanitized:
	@$(MAKE) $(INSTRUMENTED) test-unit

# In turn, because both build that library.
test-instrumented: test-fuzz
	@$(MAKE) test-sanitized

test-cli: $(CLI_TESTS)

test-cli-%: test-programs
	bats --timing --print-output-on-failure tests/cli/$*.bats

test-guest: test-programs
	@$(MAKE) $(JOBS) --output-sync=target $(GUEST_KERNELS:%=test-guest-%)

# The tests of the screen are slow, and are the same on any kernel: GUEST_ONCE runs only on the last.
test-guest-%:
	HWSAMP_GUEST_TIMEOUT=3000 tests/guest/run --kernel $* -- \
		bats --tap --timing --print-output-on-failure \
		$(filter-out $(if $(filter $*,$(lastword $(GUEST_KERNELS))),,$(GUEST_ONCE)),$(sort $(wildcard tests/guest/*.bats)))

# The module against the oldest and the newest kernel that Debian offers.
test-headers:
	@for suite in bullseye unstable; do tests/guest/build-for-suite $$suite || exit 1; done

demo:
	@scripts/install-packages build demo
	@$(MAKE) $(JOBS) all
	@scripts/demo $(BUILD)

$(BUILD)/obj/tests/unit/%.o $(BUILD)/tidy/tests/unit/%.ok: HS_CPPFLAGS += -Itests/unit/support

$(BUILD)/unit/%: $(call objects,tests/unit/%.c $(UNIT_SUPPORT)) $(BUILD)/libhwsamp.a
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS) -lcmocka

# Tools are test programs that use hwsamp's own library.
$(BUILD)/tools/%: $(call objects,tests/tools/%.c) $(BUILD)/libhwsamp.a
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

# Workloads are what tests sample, so their flags do not follow CFLAGS.
$(BUILD)/workloads/%: tests/workloads/%.c $(wildcard tests/workloads/*.h)
	@mkdir -p $(@D)
	@$(CC) -std=gnu11 -D_GNU_SOURCE -O2 -g -Wall -Wextra -Werror -Iinclude -I. -pthread -o $@ $<

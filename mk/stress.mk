# Programs for the stress cases, and the long form of those that run in the guests.
SPINNERS := $(addprefix $(BUILD)/workloads/,spinner_a spinner_b spinner_c spinner_a.so spinner_b.so)
SPINNER_FLAGS = -std=gnu11 -O2 -g -Wall -Wextra -Werror -DSPIN_NAME=spin_$*
SOAK_ROUNDS ?= 200
SOAK_STACK_SECONDS ?= 15
# Owners are tracked only where the module allocates, and ACPI is spared: else booting takes minutes.
SOAK_KERNEL_OPTIONS := slub_debug=FZP;FZPU,kmalloc-cg-*,perf_event;-,Acpi* page_poison=1 acpi=noirq

.PHONY: soak test-refusals

test-programs: $(SPINNERS)

# Not position-independent, so that they all run at the same addresses.
$(BUILD)/workloads/spinner_%: tests/workloads/spinner.c $(wildcard tests/workloads/*.h)
	@mkdir -p $(@D)
	@$(CC) $(SPINNER_FLAGS) -static -o $@ $<

$(BUILD)/workloads/spinner_%.so: tests/workloads/spinner.c $(wildcard tests/workloads/*.h)
	@mkdir -p $(@D)
	@$(CC) $(SPINNER_FLAGS) -shared -fPIC -o $@ $<

$(BUILD)/workloads/clumsy_client: tests/workloads/clumsy_client.c include/hwsamp.h
	@mkdir -p $(@D)
	@$(CC) -std=gnu11 -O2 -g -Wall -Wextra -Werror -Iinclude -static -o $@ $<

soak: $(addprefix soak-,6.1 6.12)

soak-%:
	HWSAMP_GUEST_TIMEOUT=3600 tests/guest/run --kernel $* --parallel \
		--append '$(SOAK_KERNEL_OPTIONS)' -- tests/guest/soak $(SOAK_ROUNDS)
	tests/guest/run --kernel $* --parallel -- tests/guest/stack-soak $(SOAK_STACK_SECONDS)

test-refusals: $(addprefix test-refusals-,6.1 6.12)

test-refusals-%:
	tests/guest/build-other-abi $*
	tests/guest/run --kernel $* -- bats --timing --print-output-on-failure tests/guest/apart

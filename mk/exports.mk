# The gem5 configuration is built into the program.
$(BUILD)/obj/user/simulators/gem5/configuration.o: $(wildcard user/simulators/gem5/*.py)

.PHONY: test-consumers

# Runs the consumers themselves: tests/consumers/README.md says how to get them.
test-consumers: test-programs
	bats --print-output-on-failure tests/consumers

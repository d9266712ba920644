# Speed and size beside peers, for docs/reference/performance.md. Run it on an idle machine.
.PHONY: bench bench-speed

bench: bench-speed bench-phases bench-cold bench-regions bench-drift

.PHONY: bench-phases
bench-phases:
	@scripts/install-packages build test judge
	@$(MAKE) $(JOBS) test-programs
	tests/bench/phases

bench-speed:
	@scripts/install-packages build test bench
	@$(MAKE) $(JOBS) test-programs
	tests/bench/recorder
	tests/bench/report
	tests/bench/stacks
	tests/bench/diff
	tests/bench/top
	tests/bench/regions-memory
	tests/bench/regions-scaling
	tests/bench/handlers
	$(if $(SIMPOINT),tests/bench/cluster,@echo "Clustering: skipped; SIMPOINT=PATH names SimPoint 3.2")

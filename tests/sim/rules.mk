# The deterministic simulator: docs/replication.md says what it does and checks.

SIM_SOURCES := $(filter-out tests/sim/main.c tests/sim/test_%,$(call sources_in,tests/sim))
SIMULATOR := $(BUILD)/tests/simulator
SCENES := $(BUILD)/tests/test_replica $(BUILD)/tests/test_reads $(BUILD)/tests/test_drafts
SEEDS := 10000
FIRST_SEED := 1

$(SIMULATOR): $(call objects_of,tests/sim/main.c $(SIM_SOURCES)) $(ARCHIVE)
	@mkdir -p $(@D)
	@$(LINK)

$(SCENES): $(BUILD)/tests/%: $(call objects_of,tests/sim/%.c $(SIM_SOURCES)) $(ARCHIVE)
	@mkdir -p $(@D)
	@$(LINK) -lcmocka

$(BUILD)/tests/fuzz/peer_messages: $(call objects_of,$(SIM_SOURCES))

.PHONY: test-sim sim run-replica-tests
TEST_TARGETS += test-sim

test-sim: test-packages ## run the replica's tests and a few thousand simulator seeds
	@$(MAKE) sim SEEDS=4000
	@$(MAKE) run-replica-tests sim SEEDS=400 FIRST_SEED=4001 VARIANT=asan

run-replica-tests: $(SCENES)
	@set -e; for program in $^; do $$program; done

sim: $(SIMULATOR) ## run SEEDS simulator seeds from FIRST_SEED, or trace the one SEED
	@ASAN_OPTIONS=abort_on_error=1 UBSAN_OPTIONS=abort_on_error=1 \
		$(SIMULATOR) $(or $(SEED),$(FIRST_SEED) $(SEEDS))

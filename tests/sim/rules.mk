# The deterministic simulator: docs/replication.md says what it does and checks.

SIM_SOURCES := $(filter-out tests/sim/main.c,$(call sources_in,tests/sim))
SIMULATOR := $(BUILD)/tests/simulator
SEEDS := 10000
FIRST_SEED := 1

$(SIMULATOR): $(call objects_of,tests/sim/main.c $(SIM_SOURCES)) $(ARCHIVE)
	@mkdir -p $(@D)
	@$(LINK)

.PHONY: test-sim sim
TEST_TARGETS += test-sim

test-sim: ## run a few thousand simulator seeds, some under ASan and UBSan
	@$(MAKE) sim SEEDS=3000
	@$(MAKE) sim SEEDS=300 FIRST_SEED=3001 VARIANT=asan

sim: $(SIMULATOR) ## run SEEDS simulator seeds from FIRST_SEED, or trace the one SEED
	@ASAN_OPTIONS=abort_on_error=1 UBSAN_OPTIONS=abort_on_error=1 \
		$(SIMULATOR) $(or $(SEED),$(FIRST_SEED) $(SEEDS))

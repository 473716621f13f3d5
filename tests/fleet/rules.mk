# Many clients of three members: that they keep their locks, and what they cost.

FLEET_PROGRAMS := $(BUILD)/tests/fleet/crowd $(BUILD)/tests/fleet/fan_out

$(BUILD)/tests/fleet/crowd: $(call objects_of,tests/fleet/crowd.c) $(ARCHIVE)
$(BUILD)/tests/fleet/fan_out: $(call objects_of,tests/fleet/fan_out.c) $(ARCHIVE)
$(FLEET_PROGRAMS):
	@mkdir -p $(@D)
	@$(LINK)

.PHONY: fleet test-fleet run-fleet
TEST_TARGETS += test-fleet

fleet: test-packages ## 200 client mounts and 2,000 simulated ones through failures; prints their cost
	@$(MAKE) run-fleet FULL=1 VERBOSE=1

test-fleet: test-packages ## the same with a few, under ASan and UBSan
	@$(MAKE) run-fleet VARIANT=asan

run-fleet: $(BUILD)/quorumfs $(FLEET_PROGRAMS)
	@$(RUN_TESTS) tests/fleet/fleet.sh

# Real members under faults, with a checker that judges what their clients saw.

CHAOS := $(BUILD)/tests/chaos/programs
CHAOS_PROGRAMS := $(CHAOS)/checker $(CHAOS)/protocol $(CHAOS)/fcntl_lock
RUN_CHAOS = CHAOS_PROGRAMS=$(abspath $(CHAOS)) $(RUN_TESTS)

$(CHAOS)/checker: $(call objects_of,$(wildcard tests/chaos/checker/*.c)) $(ARCHIVE)
$(CHAOS)/protocol: $(call objects_of,$(wildcard tests/chaos/protocol/*.c)) $(ARCHIVE)
$(CHAOS)/fcntl_lock: $(call objects_of,tests/chaos/fcntl_lock.c) $(ARCHIVE)
$(CHAOS_PROGRAMS):
	@mkdir -p $(@D)
	@$(LINK)

.PHONY: chaos test-chaos run-chaos run-checker
TEST_TARGETS += test-chaos

chaos: test-packages ## partitions, kills and full disks for DURATION=1800 seconds; SEED=N, VOTERS=5
	@$(MAKE) run-chaos DURATION=$(or $(DURATION),1800)

test-chaos: test-packages ## test the checker, and run a little chaos under ASan and UBSan
	@$(MAKE) run-checker run-chaos VARIANT=asan

run-checker: $(CHAOS)/checker
	@$(RUN_CHAOS) tests/chaos/checker.sh

run-chaos: $(BUILD)/quorumfs $(BUILD)/tests/lib/relay $(CHAOS_PROGRAMS)
	@VERBOSE=1 HISTORY=$(or $(HISTORY),$(abspath $(BUILD))/chaos-history) \
		$(RUN_CHAOS) tests/chaos/run.sh

.PHONY: test-tsan
# Every folder's run-* target that starts daemons.
TSAN_TARGETS := run-mount run-cluster run-everyday run-zookeeper run-operations run-storage \
	run-history run-clients run-connect run-chaos

# Some storage tests measure memory, and take the release build for that.
test-tsan: test-packages $(BUILD)/quorumfs $(BUILD)/tests/storage/bulk ## run the tests of real processes under ThreadSanitizer
	@set -e; for target in $(TSAN_TARGETS); do $(MAKE) $$target VARIANT=tsan; done

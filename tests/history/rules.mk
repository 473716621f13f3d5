# `log`, `pull`, `watch --since` and `purge`, on real members.

TEST_PACKAGES += python3-kazoo bsdutils strace
HISTORY_TESTS := tests/history/*.sh

.PHONY: test-history test-history-full run-history
TEST_TARGETS += test-history

test-history: test-packages ## test log, pull and watch --since, under ASan and UBSan
	@$(MAKE) run-history VARIANT=asan

test-history-full: test-packages ## the same with full counts, then 100,000 files and 10 million writes
	@FULL=1 JOBS=1 VERBOSE=1 $(MAKE) run-history HISTORY_TESTS='$(HISTORY_TESTS) tests/history/slow/*.sh'

run-history: $(BUILD)/quorumfs $(BUILD)/tests/storage/bulk
	@$(RUN_TESTS) $(HISTORY_TESTS)

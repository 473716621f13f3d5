# Large numbers of clients, watches and nodes. They run one at a time, since an election that is due
# to another test's load would say nothing.

$(BUILD)/tests/load/crowd: $(call objects_of,tests/load/crowd.c) $(ARCHIVE)
	@mkdir -p $(@D)
	@$(LINK)

.PHONY: load test-load
TEST_TARGETS += test-load

load: ## 10,000 clients, a million children and more, in bounded memory and with no election
	@FULL=1 VERBOSE=1 $(MAKE) test-load

test-load: test-packages $(BUILD)/quorumfs $(BUILD)/tests/load/crowd ## test the limits, and a small load
	@$(RUN_TESTS) tests/load/limits.sh
	@JOBS=1 VARIANT=$(VARIANT) CROWD=$(abspath $(BUILD)/tests/load/crowd) \
		$(RUN_TESTS) tests/load/load.sh

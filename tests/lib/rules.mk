# What the tests of real processes share. In a recipe, $(RUN_TESTS) FILE... runs them on this
# variant's binary, so the target should depend on $(BUILD)/quorumfs.

TEST_PACKAGES += util-linux procps iproute2 nftables jq inotify-tools attr
RUN_TESTS = QUORUMFS=$(BUILD)/quorumfs tests/lib/run

# For a cluster with --relays.
$(BUILD)/tests/lib/relay: $(call objects_of,tests/lib/relay.c) $(ARCHIVE)
	@mkdir -p $(@D)
	@$(LINK)

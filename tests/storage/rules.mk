# Data directories on real disks: damage, full filesystems, backups and recovery.

TEST_PACKAGES += bsdutils strace e2fsprogs

# The store's unit tests run on the simulated disk.
$(BUILD)/tests/unit/helpers.a: $(call objects_of,tests/sim/disk.c)

$(BUILD)/tests/storage/bulk: $(call objects_of,tests/storage/bulk.c) $(ARCHIVE)
	@mkdir -p $(@D)
	@$(LINK)

STORAGE_TESTS := tests/storage/*.sh

.PHONY: test-storage test-storage-full test-flat test-upgrade run-storage
TEST_TARGETS += test-storage

test-storage: test-packages $(BUILD)/quorumfs $(BUILD)/tests/storage/bulk ## test damage, full disks, backup and recovery, under ASan and UBSan
	@$(MAKE) run-storage VARIANT=asan

test-storage-full: test-packages ## the same with a million nodes, ext4 and more offsets, on the release build
	@FULL=1 JOBS=1 $(MAKE) run-storage

test-flat: test-packages ## check that memory and disk use stay flat over 10 million writes
	@VERBOSE=1 $(MAKE) run-storage STORAGE_TESTS=tests/storage/slow/flat.sh

# Release 0.1.0, and then 0.2.0 and 0.2.1, by their commits.
OLD_BUILD := build/old/186b7d4/build/quorumfs
PREVIOUS_BUILDS := $(patsubst %,build/old/%/build/quorumfs,75d57f4 79bc1ee)

build/old/%/build/quorumfs:
	@rm -rf build/old/$* && mkdir -p build/old/$*
	@git archive $* | tar -x -C build/old/$*
	@$(MAKE) -C build/old/$* VARIANT=

test-upgrade: test-packages $(OLD_BUILD) $(PREVIOUS_BUILDS) ## build earlier releases from git, and upgrade clusters of them
	@OLD_QUORUMFS=$(CURDIR)/$(OLD_BUILD) $(MAKE) run-storage STORAGE_TESTS=tests/storage/slow/upgrade.sh
	@for previous in $(PREVIOUS_BUILDS); do \
		PREVIOUS_QUORUMFS=$(CURDIR)/$$previous \
			$(MAKE) run-storage STORAGE_TESTS=tests/storage/slow/rolling.sh || exit; \
	done

run-storage: $(BUILD)/quorumfs $(BUILD)/tests/storage/bulk
	@$(RUN_TESTS) $(STORAGE_TESTS)

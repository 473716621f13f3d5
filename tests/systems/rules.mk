# Other systems than this one: their libraries, processors, package managers and monitoring.

.PHONY: test-systems test-libraries test-arm64 test-alerts
TEST_TARGETS += test-systems

test-systems: test-packages $(BUILD)/quorumfs ## test installing packages elsewhere, and the alerts' metrics
	@$(RUN_TESTS) tests/systems/*.sh

test-libraries: test-packages ## run the mount tests on the oldest and newest libraries
	+@tests/systems/libraries oldest
	+@tests/systems/libraries newest

test-arm64: test-packages ## cross-compile for arm64, and run the unit tests under qemu
	@tools/dev/install-packages mmdebstrap gcc-aarch64-linux-gnu qemu-user
	+@tests/systems/arm64 $(filter lib%,$(BUILD_PACKAGES)) libcmocka-dev

# Debian 12 has it only in the server's package, and installing that would start the server.
build/promtool:
	@mkdir -p $@.unpacked
	@cd $@.unpacked && { apt-get download -qq promtool 2>/dev/null || apt-get download -qq prometheus; }
	@dpkg-deb -x $@.unpacked/*.deb $@.unpacked
	@mv $@.unpacked/usr/bin/promtool $@ && rm -r $@.unpacked

test-alerts: build/promtool ## check with promtool when each alert fires
	@$< check rules tools/packaging/alerts.yml
	@$< test rules tests/systems/alerts.yml

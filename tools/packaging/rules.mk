# Installing, and the Debian package.

PREFIX := /usr/local
# mount(8) looks for its helpers in /sbin only. A private PREFIX keeps its own.
HELPER_DIR := $(if $(filter /usr /usr/local,$(PREFIX)),/sbin,$(PREFIX)/sbin)
INSTALLER = VERSION=$(VERSION) QUORUMFS=$(BUILD)/quorumfs DESTDIR='$(DESTDIR)' PREFIX='$(PREFIX)' \
	HELPER_DIR='$(HELPER_DIR)' tools/packaging/install

.PHONY: install uninstall deb

install: $(BUILD)/quorumfs ## install under PREFIX (/usr/local), and under DESTDIR if given
	@$(INSTALLER)

uninstall: ## remove what `make install` put there; data directories stay
	@$(INSTALLER) --remove

deb: $(BUILD)/quorumfs ## build a Debian package in build/
	@tools/dev/install-packages dpkg-dev binutils
	@VERSION=$(VERSION) QUORUMFS=$< tools/packaging/build-deb $(BUILD)

# Trying it out. PLAYGROUND=DIR chooses where the mounts and their data go.

.PHONY: run demo stop

# These packages only serve the commands that it suggests, and RHEL has inotify-tools only in EPEL.
run: $(BUILD)/quorumfs ## mount a tree on this host, and say what to try
	@for package in attr inotify-tools; do \
		tools/dev/install-packages $$package || echo "Going on without $$package."; done
	@QUORUMFS=$< tools/run/one-host

demo: $(BUILD)/quorumfs ## show a write, a watch, a lock and a leader's death on three mounts
	@tools/dev/install-packages attr inotify-tools
	@QUORUMFS=$< tools/run/demo

stop: ## end what `make run` or `make demo` started
	@tools/run/stop

# Trying it out. PLAYGROUND=DIR chooses where the mounts and their data go.

.PHONY: run demo stop try-packages

try-packages: packages
	@tools/dev/install-packages attr inotify-tools

run: $(BUILD)/quorumfs try-packages ## mount a tree on this host, and say what to try
	@QUORUMFS=$< tools/run/one-host

demo: $(BUILD)/quorumfs try-packages ## show a write, a watch, a lock and a leader's death on three mounts
	@QUORUMFS=$< tools/run/demo

stop: ## end what `make run` or `make demo` started
	@tools/run/stop

# Proof that the checks bite: each patch here is a deliberate bug that they must find.

MUTANT_SEEDS := 100000

.PHONY: mutants mutants-fs

mutants: ## show that the simulator finds each bug in tests/mutants/; ONLY=text picks some
	@tests/mutants/run build/mutants $(MUTANT_SEEDS) tests/mutants/*$(ONLY)*.patch

mutants-fs: test-packages ## show that the tests find each bug in tests/mutants/fs/; ONLY=text picks some
	@tests/mutants/fs/run build/mutants-fs tests/mutants/fs/*$(ONLY)*.patch

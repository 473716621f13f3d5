# Proof that the simulator's checks bite: each patch here is a deliberate bug that it must find.

MUTANT_SEEDS := 100000

.PHONY: mutants

mutants: ## show that the simulator finds each bug in tests/mutants/; ONLY=text picks some
	@tests/mutants/run build/mutants $(MUTANT_SEEDS) tests/mutants/*$(ONLY)*.patch

# Uses the fleetgen on PATH, or else installs the one that requirements.txt names into .venv.
PYTHON ?= python3
BASE ?= HEAD
FORMAT ?= text
FLEETGEN ?= $(or $(shell command -v fleetgen),.venv/bin/fleetgen)
INSTALLED := $(filter .venv/%,$(FLEETGEN))

.PHONY: render check diff

render: $(INSTALLED) ## Write rendered/ from the policy
	'$(FLEETGEN)' render

check: $(INSTALLED) ## Fail on a warning, or if rendered/ is out of date
	'$(FLEETGEN)' lint --strict --format $(FORMAT)
	'$(FLEETGEN)' render --check

diff: $(INSTALLED) ## What the policy changes, against the output at BASE
	@'$(FLEETGEN)' diff --format $(FORMAT) '$(BASE)'

.venv/bin/fleetgen: requirements.txt
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --requirement requirements.txt
	@touch -c $@

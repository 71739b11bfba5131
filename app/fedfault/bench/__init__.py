"""The papers' experiments, on the same strategy and ClientApp as a real federation. docs/results.md describes them."""

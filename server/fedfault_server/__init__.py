"""The coordinator: strategy, enrolment and checkpoints. Nothing here can open a recording."""

"""Windows, references and alert state. Is handed the time and its storage, and does no I/O."""

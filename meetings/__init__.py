"""Running meetings durably: the ledger, the clerk, records and audit."""

__all__: list[str] = []

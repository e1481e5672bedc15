from tests.support.bank import bank

__all__ = ["bank"]

"""Telling people. A notification is a row until it is delivered, so a crash loses none.

`staff` and `customers` say who is told what, `outbox` writes the rows, and `delivery` hands each
to its `transport`.
"""

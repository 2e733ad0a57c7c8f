"""`signed_user`: the tokens that say who asked, and the keys that sign them."""
